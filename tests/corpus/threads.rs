//! Many threads on shared grammars.
#![cfg(all(target_os = "linux", feature = "english"))]

use std::io::{BufRead, BufReader, Write};

use pleach::{Grammar, Options, Parser};

use crate::command::{command, pleach};
use crate::markov::trees;

/// The short sentences of MASC's training set, which keep the tests quick.
fn sentences() -> Vec<String> {
    let short = trees("masc", "train").into_iter().filter(|tree| tree.sentence().len() <= 12);
    short.take(10_000).map(|tree| tree.sentence().text().to_owned()).collect()
}

#[test]
#[ignore = "needs the corpora"]
fn eight_threads_give_the_serial_trees_of_100_000_sentences_in_flat_memory() {
    let text = sentences().join("\n") + "\n";
    let serial = pleach(&["parse", "--input", "tokens", "--threads", "1"], &text).success();
    let mut child = command(&["parse", "--input", "tokens", "--threads", "8"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let peaks: Vec<f64> = std::thread::scope(|scope| {
        scope.spawn(|| input.write_all(text.repeat(10).as_bytes()).unwrap());
        let round = |_| {
            assert_eq!(
                serial
                    .lines()
                    .zip(&mut output)
                    .filter(|(tree, line)| tree == line.as_ref().unwrap())
                    .count(),
                10_000
            );
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            status
                .split("VmHWM:")
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap()
        };
        (0..10).map(round).collect()
    });
    drop(input);
    println!("peak kB after each 10,000 sentences: {peaks:?}");
    assert!(child.wait().unwrap().success() && peaks[9] < 1.15 * peaks[3]);
}

#[test]
#[ignore = "needs the corpora"]
fn two_grammars_on_eight_threads_give_the_serial_trees() {
    let (grammars, sentences) =
        ([Grammar::english().unwrap(), Grammar::spoken_english().unwrap()], sentences());
    let parse_all = |grammar: &Grammar| {
        let mut parser = Parser::new(grammar, &Options::default()).unwrap();
        sentences[..500]
            .iter()
            .map(|text| {
                parser
                    .parse_text(text)
                    .map(|parse| (parse.tree().to_string(), parse.score()))
                    .unwrap()
            })
            .collect::<Vec<_>>()
    };
    let serial = grammars.each_ref().map(parse_all);
    std::thread::scope(|scope| {
        for (grammar, serial) in grammars.iter().zip(&serial).cycle().take(8) {
            scope.spawn(move || assert!(parse_all(grammar) == *serial));
        }
    });
}
