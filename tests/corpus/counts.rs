//! The numbers of parses that come with the CommandTalk grammar.

use pleach::{Count, Input, Options, Parse, Parser, Status, rules};

use crate::shared;

#[test]
#[ignore = "needs the corpora"]
fn commandtalk_sentences_have_their_stated_counts() {
    let read = |name: &str| std::fs::read(shared(&format!("data/grammars/{name}"))).unwrap();
    let grammar = rules::compile(&read("commandtalk.cfg"), "commandtalk", drop).unwrap();
    let mut options = Options::default();
    options.k_best = Options::MOST_TREES;
    let mut parser = Parser::new(&grammar, &options).unwrap();
    let (mut input, mut parse) = (Input::default(), Parse::default());
    let text = read("commandtalk_sentences.txt");
    let text = String::from_utf8_lossy(&text);
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let cases: Vec<_> = lines.filter_map(|line| line.split_once(" : ")).collect();
    assert_eq!(cases.len(), 162);
    for (count, words) in cases {
        let count: u64 = count.parse().unwrap();
        input.sentence.set_tokens(words.split_whitespace()).unwrap();
        parser.count(&input, &mut parse).unwrap();
        assert_eq!(parse.count(), Some(Count::Exact(count)), "{words}");
        parser.parse(&input, &mut parse).unwrap();
        let listed = parse.alternatives().filter(|_| parse.status() == Status::Parsed);
        assert_eq!(listed.count() as u64, count, "{words}");
    }
}
