//! CoNLL-U, the dependencies and function tags of trees, and the scores of dependencies.

use std::fmt::Write;

use pleach::eval::{DependencyScores, score_dependencies};
use pleach::tree::{ConlluSentence, ReadOptions, Sentence, Tree, read_conllu};
use pleach::{ErrorKind, Result};
use proptest::prelude::*;

const OWLS: &str = include_str!("../../fuzz/seeds/conllu/owls.conllu");
const OWLS_TREE: &str = "(S (NP-SBJ (NNS Owls)) (VP (VBP do) (RB n't) (VP (VB sing))) (. .))";

fn write_to_string(write: impl FnOnce(&mut String) -> std::fmt::Result) -> String {
    let mut output = String::new();
    write(&mut output).unwrap();
    output
}

/// Reads rows of `ID FORM HEAD DEPREL`, separated by commas. A semicolon ends a sentence.
fn read_rows(rows: &str) -> Result<Vec<ConlluSentence>> {
    let mut text = String::new();
    for sentence in rows.split("; ") {
        for row in sentence.split(", ") {
            let columns: Vec<_> = row.split(' ').chain(["_", "_"]).collect();
            let [id, form, head, relation] = columns[..4] else { unreachable!() };
            writeln!(text, "{id}\t{form}\t_\tX\t_\t_\t{head}\t{relation}\t_\t_").unwrap();
        }
        text.push('\n');
    }
    read_conllu(text.as_bytes(), "rows")
}

fn score_rows(gold: &str, test: &str) -> Result<DependencyScores> {
    score_dependencies((&read_rows(gold)?, "gold"), (&read_rows(test)?, "test"))
}

fn read_tagged_tree(text: &str) -> Tree {
    let options = ReadOptions { store_function_tags: true, ..ReadOptions::default() };
    Tree::from_penn_with(text, options).unwrap()
}

fn create_owls_tree() -> Tree {
    let mut tree = read_tagged_tree(OWLS_TREE);
    tree.set_dependencies(&read_conllu(OWLS.as_bytes(), "owls").unwrap()[0]).unwrap();
    tree
}

#[test]
fn reader_separates_words_from_multiword_tokens_and_empty_nodes() {
    let [sentence] = &read_conllu(OWLS.as_bytes(), "owls").unwrap()[..] else { panic!() };
    assert_eq!(sentence.get_metadata("sent_id"), Some("owls-1"));
    assert_eq!((sentence.rows().count(), sentence.word_count()), (7, 5));
    assert!(sentence.surface_tokens().map(|row| row.form).eq(["Owls", "don't", "sing", "."]));
    let mut words = Sentence::default();
    sentence.copy_words_to(&mut words).unwrap();
    assert_eq!(words.text(), "Owls don't sing.");
    assert!(words.words().eq(["Owls", "do", "n't", "sing", "."]));
}

#[test]
fn reader_errors_name_the_line_and_the_cause() {
    for (rows, expected) in [
        ("1 a, 3 b", "rows:2: ID must be 2, got 3"),
        ("1 a, 1 b", "rows:2: ID must be 2, got 1; a blank line must separate sentences"),
        ("1 a; x b", "rows:3: ID must be of the form 3, 3-4 or 3.1, got \"x\""),
        ("1 a -1", "rows:1: HEAD must be a word's ID, 0 or `_`, got \"-1\""),
        ("1 a\tb", "rows:1: a CoNLL-U line must have 10 tab-separated columns, got 11"),
        ("1 ", "rows:1: FORM must be a value or `_`, got an empty column"),
        ("1 a; 1-2 ab, 1 a; 1 a", "rows:3: a multiword token must end at or before the last word"),
        ("1-2 ab, 1 a, 2-3 bc", "rows:3: a multiword token must start at the next word, 2, and"),
        ("0.1 a", "rows:1: the sentence has no word"),
    ] {
        let message = read_rows(rows).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
    let long_sentence = "# comment\n".repeat(200_000);
    assert_eq!(read_conllu(long_sentence.as_bytes(), "long").unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn heads_must_form_a_tree() {
    for (rows, expected) in [
        ("1 a 0, 2 b 0", "a sentence must have one root, got 2"),
        ("1 a 0, 2 b 3, 3 c 2", "the heads form a cycle at word 2"),
        ("1 a 0, 2 b 7", "HEAD must be between 0 and 2, got 7"),
        ("1 a 0, 2 b", "HEAD of word 2 must be a number, got `_`"),
    ] {
        assert_eq!(read_rows(rows).unwrap()[0].validate_tree().unwrap_err().to_string(), expected);
    }
}

#[test]
fn annotating_a_sentence_with_its_own_tree_reproduces_it() {
    let sentences = read_conllu(OWLS.as_bytes(), "owls").unwrap();
    let tree = create_owls_tree();
    assert_eq!(write_to_string(|out| sentences[0].write_with_tree(&tree, 7, out)), OWLS);
    let verb = tree.get_dependency(0).unwrap().head().unwrap();
    assert_eq!((verb.word(), verb.upos(), verb.relation()), ("sing", "VERB", "root"));
    assert!(
        verb.dependents().map(|token| token.relation()).eq(["nsubj", "aux", "advmod", "punct"])
    );
}

#[test]
fn writer_normalizes_white_space_control_characters_and_composition() {
    let tree =
        Tree::from_penn("(S (A a-U+0009--U+000A-b) (B -SPC-) (C e\u{301}-U+001B-\u{fffd}) #)")
            .unwrap();
    let expected = "# sent_id = s\n# text = a b _ é␛␚ #\n\
        1\ta b\t_\t_\tA\t_\t_\t_\t_\t_\n2\t_\t_\t_\tB\t_\t_\t_\t_\t_\n\
        3\té␛␚\t_\t_\tC\t_\t_\t_\t_\t_\n4\t#\t_\t_\t_\t_\t_\t_\t_\t_\n\n";
    assert_eq!(write_to_string(|out| tree.write_conllu("s", out)), expected);
    assert_eq!(write_to_string(|out| Tree::default().write_conllu("s", out)), "");
}

#[cfg(all(feature = "english", feature = "markdown"))]
#[test]
fn markup_between_tokens_is_not_a_space() {
    use pleach::{Grammar, Input, Options, Parse, Parser, text::MarkdownDocument};

    let (grammar, mut input, mut parse) =
        (Grammar::english().unwrap(), Input::default(), Parse::default());
    let document = MarkdownDocument::new("*Kim*'s `Owl`s **hunt**, [mice](a.html) hide.").unwrap();
    document.tokenize_sentence(0, grammar.conventions(), &mut input.sentence).unwrap();
    Parser::new(&grammar, &Options::default()).unwrap().parse(&input, &mut parse).unwrap();
    let tree = Tree::from_bytes(&parse.tree().to_bytes().unwrap()).unwrap();
    let conllu = write_to_string(|out| tree.write_conllu(1, out));
    assert!(conllu.contains("# text = Kim's Owls hunt, mice hide.\n1-2\tKim's\t"), "{conllu}");
}

#[test]
fn function_tags_are_separate_from_labels() {
    let tree =
        read_tagged_tree("(S (NP-SBJ-1 (NP-TTL (N a))) (PP-CLR-LOC=2 (P b) (NP-XYZ (N c))))");
    assert_eq!(tree.to_string(), "(ROOT (S (NP-TTL-SBJ (N a)) (PP-LOC-CLR (P b) (NP (N c)))))");
    assert!(tree.labels().unwrap().iter().all(|label| !label.contains('-')));
    for (query, expected) in [("NP", &["a", "c"][..]), ("NP-SBJ", &["a"]), ("NP-SBJ-TMP", &[])] {
        assert_eq!(Vec::from_iter(tree.phrases(query).map(|phrase| phrase.text)), expected);
        assert_eq!(Vec::from_iter(tree.find_phrases(&[query]).map(|phrase| phrase.text)), expected);
    }
    assert!(write_to_string(|out| tree.write_svg(out)).contains(">PP-LOC-CLR<"));
    assert!(write_to_string(|out| tree.write_pretty(80, out)).contains("PP-LOC-CLR"));
}

#[cfg(feature = "query")]
#[test]
fn patterns_see_function_tags() {
    use pleach::query::{MatchMode, Matcher, Pattern};

    let tree = read_tagged_tree("(S (NP-SBJ (N a)) (NP (N b)) (NP-TMP (N c)) (NP (N d)))");
    for (pattern, expected) in [("NP", 2), ("@NP", 4), ("NP-SBJ", 1), ("/-TMP$/ < N", 1)] {
        let mut matcher = Matcher::new(&Pattern::new(pattern).unwrap());
        assert_eq!(matcher.count(&tree, MatchMode::All).unwrap(), expected, "{pattern}");
    }
}

#[test]
fn json_and_serialization_keep_dependencies_and_function_tags() {
    let tree = Tree::from_bytes(&create_owls_tree().to_bytes().unwrap()).unwrap();
    let members = write_to_string(|out| tree.write_json_fields(out));
    let json: serde_json::Value = serde_json::from_str(&format!("{{{members}}}")).unwrap();
    let expected = serde_json::json!({
        "text": "Owls", "byte_start": 0, "byte_end": 4, "head": 3, "relation": "nsubj", "upos": "NOUN"
    });
    assert_eq!(json["tokens"][0], expected);
    assert_eq!(json["tokens"][3].get("head"), Some(&serde_json::Value::Null));
    let subject = &json["tree"]["children"][0]["children"][0];
    assert_eq!((&subject["label"], &subject["function_tags"][0]), (&"NP".into(), &"SBJ".into()));
}

#[test]
fn scores_ignore_subtypes_and_align_different_tokens() {
    let gold =
        "1 Owls 3 nsubj, 2 often 3 advmod, 3 hunt 0 root; 1-2 cannot, 1 can 0 root, 2 not 1 x";
    let get_matches = |test| {
        let scores = score_rows(gold, test).unwrap();
        [scores.tokens, scores.sentences, scores.words, scores.uas, scores.las, scores.clas]
            .map(|counts| counts.matched)
    };
    assert_eq!(get_matches(gold), [4, 2, 5, 5, 5, 4]);
    let relabelled = "1 Owls 3 nsubj:pass, 2 often 3 obj, 3 hunt 0 root; 1 can 2 aux, 2 not 0 root";
    assert_eq!(get_matches(relabelled), [3, 2, 5, 3, 2, 2]);
    let retokenized = "1 Owlsoften 2 nsubj, 2 hunt 0 root, 3-4 cannot, 3 CAN 2 conj, 4 not 3 x";
    assert_eq!(get_matches(retokenized), [2, 0, 3, 2, 2, 1]);

    let message = score_rows(gold, "1 Owlsoftenhunt 0; 1 canned 0").unwrap_err().to_string();
    assert!(
        message.ends_with("gold:5 has \"ot\" and the sentence at test:3 has \"ed\""),
        "{message}"
    );
    let message = score_rows(gold, "1 Owls 0").unwrap_err().to_string();
    assert!(message.ends_with("test has ended"), "{message}");
}

proptest! {
    #[test]
    fn arcs_show_every_label_and_projective_arcs_never_touch(
        choices in prop::collection::vec(any::<prop::sample::Index>(), 1..30),
    ) {
        // Each word's head is on the path from the previous word to the root.
        let (mut path, mut rows) = (vec![1], "1 <w&> 0 root".to_owned());
        for (id, choice) in (2..).zip(&choices) {
            path.truncate(choice.index(path.len()) + 1);
            write!(rows, ", {id} w{id} {} relation{id}", path.last().unwrap()).unwrap();
            path.push(id);
        }
        let sentence = &read_rows(&rows).unwrap()[0];
        let leaves: String = sentence.words().map(|word| format!("(T {})", word.form)).collect();
        let mut tree = Tree::from_penn(&format!("(S {leaves})")).unwrap();
        tree.set_dependencies(sentence).unwrap();
        let svg = write_to_string(|out| tree.write_arcs(out));
        let document = roxmltree::Document::parse(&svg).unwrap();
        let texts: Vec<_> = document.descendants().filter(|node| node.has_tag_name("text")).collect();
        prop_assert_eq!(texts.len(), 3 * sentence.word_count());
        let find_y = |text: &str| -> usize {
            let node = texts.iter().find(|node| node.text() == Some(text)).unwrap();
            node.attribute("y").unwrap().parse().unwrap()
        };
        for token in tree.iter_dependencies() {
            prop_assert!(find_y(token.relation()) < find_y(token.word()));
            let Some(head) = token.head() else { continue };
            for inner in tree.iter_dependencies().take(token.index()).skip(head.index() + 1) {
                prop_assert!(find_y(token.relation()) < find_y(inner.relation()));
            }
        }
    }
}
