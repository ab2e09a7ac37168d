//! Every kind of text input, with each encoding, line ending and spacing that users produce.
#![cfg(feature = "english")]

use crate::command::Outcome;
use crate::encoding::encode_utf16;
use crate::{Scratch, pleach};

const TREES: &str = "(S (NP (NNS Owls))\n (VP (VBP hunt)))\n(S (NP (NNS Mice)) (VP (VBP hide)))\n";
const TOKENS: &str = "owls hunt mice\nowls and mice hunt\n";
const CTM: &str = "a 1 0 0.5 owls\na 1 0.5 0.5 hunt\n";

/// The file's name, its clean text, and a command. In that, `IN` is the file, `OUT` a file that it
/// writes, and a name in `AUXILIARY_FILES` that file.
const KINDS: &[(&str, &str, &str)] = &[
    ("in.txt", "Owls hunt at night.\nMice hide.\n", "parse IN"),
    ("in.txt", "Owls hunt at night.\nMice hide.\n", "parse IN --input lines"),
    ("in.txt", TOKENS, "parse IN --input tokens"),
    ("in.txt", "Owls/NNS hunt/VBP\nMice/NNS hide/VBP\n", "parse IN --input tagged"),
    (
        "in.jsonl",
        "{\"tokens\": [\"owls\"], \"root\": \"NP\"}\n{\"text\": \"Go.\"}\n",
        "parse IN --input jsonl",
    ),
    ("in.heads", "S left NP\n* right\n", "parse tokens.txt --format json --heads IN"),
    ("in.mrg", TREES, "treebank IN"),
    ("in.mrg", TREES, "train IN -o OUT"),
    ("in.mrg", "(S (NP (NNS Owls)) (VP (VBP hunt)))\n(NP (NNS Mice))\n", "probability IN"),
    ("in.mrg", TREES, "eval IN trees.mrg --json"),
    ("in.mrg", TREES, "eval trees.mrg IN --json"),
    ("in.mrg", TREES, "induce label IN -m text.diora --clusters 2"),
    ("in.pcfg", include_str!("../../fuzz/seeds/rules/owls.pcfg"), "compile IN -o OUT"),
    ("in.txt", TOKENS, "reestimate written.pleach IN -o OUT"),
    ("in.jsonl", "{\"tokens\": [\"a\"], \"labels\": [\"X\"], \"scores\": [[[1]]]}\n", "decode IN"),
    ("in.txt", TOKENS, "induce train IN --input tokens --size 8 -o OUT"),
    ("in.txt", TOKENS, "induce parse IN --input tokens -m text.diora"),
    (
        "in.vec",
        "2 2\nowls 0.5 1\nmice -1 2\n",
        "induce train tokens.txt --vectors IN --size 8 -o OUT",
    ),
    ("in.ctm", CTM, "speech parse IN --format json"),
    (
        "in.TextGrid",
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n0 1 <exists> 1\n\
         \"IntervalTier\" \"words\" 0 1 2\n0 0.5 \"owls\"\n0.5 1 \"hunt\"\n",
        "speech parse IN --format json",
    ),
    (
        "in.json",
        "{\"segments\": [\n{\"start\": 0, \"end\": 1, \"text\": \"Go.\"}]}\n",
        "speech parse IN --format srt",
    ),
    (
        "in.srt",
        "1\n00:00:01,000 --> 00:00:02,000\n<i>Owls</i>\nhunt.\n",
        "speech parse IN --format vtt",
    ),
    (
        "in.vtt",
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>Owls\nhunt.\n",
        "speech parse IN --format vtt",
    ),
];

const AUXILIARY_FILES: [(&str, &[u8]); 4] = [
    ("tokens.txt", TOKENS.as_bytes()),
    ("trees.mrg", TREES.as_bytes()),
    ("text.diora", include_bytes!("../fixtures/v1/text.diora")),
    ("written.pleach", include_bytes!("../fixtures/v1/written.pleach")),
];

/// Runs `command` on a file with `contents`. Returns its outcome and its output file.
fn run_on_file(name: &str, contents: &[u8], command: &str) -> (Outcome, Option<Vec<u8>>) {
    let scratch = Scratch::new();
    let expand = |word: &str| match (word, AUXILIARY_FILES.iter().find(|file| file.0 == word)) {
        ("IN", _) => scratch.file(name, contents),
        ("OUT", _) => scratch.path("out"),
        (_, Some((name, bytes))) => scratch.file(name, bytes),
        _ => word.into(),
    };
    let arguments: Vec<_> = command.split(' ').map(expand).collect();
    let outcome = pleach(&Vec::from_iter(arguments.iter().map(String::as_str)), "");
    (outcome, std::fs::read(scratch.path("out")).ok())
}

fn assert_variants_are_equivalent(name: &str, clean: &str, command: &str) {
    let run = |contents: &[u8], command: &str| {
        let (outcome, output_file) = run_on_file(name, contents, command);
        let is_clean = outcome.code == Some(0) && !outcome.stderr.contains("warning");
        assert!(is_clean, "{command}: {}: {}", contents.escape_ascii(), outcome.stderr);
        // In a line layout, a blank input line gives a blank output line.
        (outcome.stdout.lines().collect::<String>(), output_file)
    };
    let expected = run(clean.as_bytes(), command);
    assert!(!expected.0.is_empty() || expected.1.is_some(), "{command}");
    let with_mark = format!("\u{feff}{clean}");
    for variant in [
        clean.replace('\n', "\r\n").into_bytes(),
        with_mark.clone().into(),
        format!("\n{}", clean.replace('\n', "\n\n")).into(),
        clean.replace(' ', "\t").into(),
        clean.trim_end().into(),
        format!("\u{feff}\r\n{} ", clean.replace('\n', " \t\r\n \r\n")).into(),
        encode_utf16(&with_mark, u16::to_le_bytes),
        encode_utf16(&with_mark.replace('\n', "\r\n"), u16::to_be_bytes),
    ] {
        assert!(run(&variant, command) == expected, "{command}: {}", variant.escape_ascii());
    }
    // A TextGrid or a JSON document is never the concatenation of several files.
    if !name.ends_with(".TextGrid") && !name.ends_with(".json") {
        let concatenated = with_mark.replace('\n', "\n\u{feff}");
        assert!(run(concatenated.as_bytes(), command) == expected, "{command}: {concatenated:?}");
    }

    let accented = clean.replace("wls", "wlés").replace("Go", "Gó").replace("\"a\"", "\"á\"");
    let latin1 = Vec::from_iter(accented.chars().map(|c| u8::try_from(c).unwrap()));
    let (expected, expected_file) = run_on_file(name, accented.as_bytes(), command);
    let (actual, actual_file) = run_on_file(name, &latin1, &format!("{command} --encoding latin1"));
    assert!(
        (actual.code, actual.stdout, actual_file)
            == (expected.code, expected.stdout, expected_file),
        "{command}: {}",
        actual.stderr
    );
}

#[test]
fn each_variant_gives_the_clean_result() {
    for (name, clean, command) in KINDS {
        assert_variants_are_equivalent(name, clean, command);
    }
}

#[test]
fn each_variant_of_timed_trees_gives_the_clean_result() {
    let trees = pleach(&["speech", "parse", "--format", "json"], CTM).success();
    let scratch = Scratch::new();
    // Spaces within strings must not become tabs.
    let (gold, trees) = (scratch.file("gold.jsonl", &trees), trees.replace(' ', "\\u0020"));
    assert_variants_are_equivalent("in.jsonl", &trees, &format!("speech eval {gold} IN --json"));
}

#[test]
fn an_undecodable_byte_is_reported_with_the_file_the_line_and_the_option() {
    for (name, clean, command) in KINDS {
        // The byte follows the last letter of the last line.
        let index = clean.rfind(|c: char| c.is_ascii_alphabetic()).unwrap() + 1;
        let line_number = clean[..index].lines().count();
        let mut contents = clean.as_bytes().to_vec();
        contents.insert(index, 0x92);
        let (outcome, _) = run_on_file(name, &contents, command);
        let locations = [format!("{name}:{line_number}:"), format!("{name}: line {line_number}")];
        let is_reported = outcome.stderr.lines().any(|message| {
            message.contains("--encoding") && locations.iter().any(|part| message.contains(part))
        });
        assert!(outcome.code == Some(1) && is_reported, "{command}: {}", outcome.stderr);
    }
}
