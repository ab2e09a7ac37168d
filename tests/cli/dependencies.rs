//! Dependencies, CoNLL-U and function tags in `parse`, `search` and `eval`.
#![cfg(feature = "english")]

use serde_json::{Value, json};

use crate::encoding::encode_utf16;
use crate::{Scratch, pleach};

const OWLS: &str = include_str!("../../fuzz/seeds/conllu/owls.conllu");
const TEXT: &str = "The owl caught a mouse.";

fn parse_to_conllu(options: &[&str], input: impl AsRef<[u8]>) -> String {
    pleach(&[&["parse", "--format", "conllu"], options].concat(), input).success()
}

/// The comments, and the given columns of each row, separated by spaces.
fn select_columns(conllu: &str, indices: &[usize]) -> Vec<String> {
    let select = |line: &str| match Vec::from_iter(line.split('\t')) {
        columns if columns.len() == 1 => line.to_owned(),
        columns => Vec::from_iter(indices.iter().map(|&index| columns[index])).join(" "),
    };
    conllu.lines().map(select).collect()
}

#[test]
fn conllu_output_has_the_predicted_columns() {
    let expected = "# sent_id = 1\n# text = The owl caught a mouse.\n\
        1\tThe\t_\tDET\tDT\t_\t2\tdet\t_\t_\n2\towl\t_\tNOUN\tNN\t_\t3\tnsubj\t_\t_\n\
        3\tcaught\t_\tVERB\tVBD\t_\t0\troot\t_\t_\n4\ta\t_\tDET\tDT\t_\t5\tdet\t_\t_\n\
        5\tmouse\t_\tNOUN\tNN\t_\t3\tobj\t_\tSpaceAfter=No\n6\t.\t_\tPUNCT\t.\t_\t3\tpunct\t_\t_\n\n";
    assert_eq!(parse_to_conllu(&[], TEXT), expected);
}

#[test]
fn clitics_form_multiword_tokens() {
    let conllu = parse_to_conllu(&[], "I cannot see\n  why Kim’s owl shouldn't've.");
    let expected = "# sent_id = 1|# text = I cannot see why Kim’s owl shouldn't've.|1 I _|\
        2-3 cannot _|2 can _|3 not _|4 see _|5 why _|6-7 Kim’s _|6 Kim _|7 ’s _|8 owl _|\
        9-11 shouldn't've SpaceAfter=No|9 should _|10 n't _|11 've _|12 . _|";
    assert_eq!(select_columns(&conllu, &[0, 1, 9]).join("|"), expected);
}

#[test]
fn sentence_ids_are_unique_across_files_and_empty_lines_write_nothing() {
    let scratch = Scratch::new();
    let (first, second) = (scratch.file("a.txt", "Go.\n\nStop.\n"), scratch.file("b.txt", "Go.\n"));
    let conllu = parse_to_conllu(&[&first, &second, "--input", "lines"], "");
    let ids = conllu.lines().filter_map(|line| line.strip_prefix("# sent_id = "));
    assert!(ids.eq(["1", "3", "4"]) && !conllu.contains("\n\n\n"), "{conllu}");
    assert!(conllu.contains(&format!("\n\n# location = {first}:3\n# sent_id = 3\n")), "{conllu}");
    let conllu = parse_to_conllu(&["--input", "jsonl"], "{\"id\": \"a\\nb\", \"text\": \"Go.\"}");
    assert!(conllu.starts_with("# id = \"a\\nb\"\n# sent_id = 1\n"), "{conllu}");
}

#[test]
fn conllu_input_keeps_its_tokens_comments_and_other_columns() {
    let scratch = Scratch::new();
    let input = format!("{OWLS}1\tNew York\t_\t_\t_\t_\t_\t_\t_\tKey=Value\n");
    let conllu = parse_to_conllu(&[&scratch.file("in.conllu", &input)], "");
    let expected = input.replace("1\tNew", "# sent_id = 2\n# text = New York\n1\tNew") + "\n";
    let kept_columns = [0, 1, 2, 5, 8, 9];
    assert_eq!(select_columns(&conllu, &kept_columns), select_columns(&expected, &kept_columns));
    assert!(conllu.ends_with("\t0\troot\t_\tKey=Value\n\n"), "{conllu}");

    let gold = scratch.file("gold.conllu", &conllu);
    let with_mark = format!("\u{feff}{conllu}");
    for variant in [
        conllu.replace('\n', "\r\n").into_bytes(),
        conllu.replace("\n\n", "\n \n\n").into(),
        conllu.replace("\n#", "\n\u{feff}#").into(),
        conllu.trim_end().into(),
        encode_utf16(&with_mark, u16::to_le_bytes),
        with_mark.into(),
    ] {
        assert_eq!(parse_to_conllu(&["--input", "conllu"], &variant), conllu);
        let scores = pleach(&["eval", &gold, "-", "--json"], &variant).success();
        assert_eq!(serde_json::from_str::<Value>(&scores).unwrap()["las"], 100.0);
    }
}

#[test]
fn a_malformed_sentence_is_skipped_with_its_line() {
    let options = ["parse", "--input", "conllu", "--format", "conllu"];
    let expected = pleach(&options, OWLS.repeat(2)).success();
    for (sentence, message) in [
        (&b"# comment\n1 Owls\n"[..], ":11: skipped: line 12: a CoNLL-U line must have 10"),
        (b"# comment\n1\tOwl\x92s\n2\thunt\n", ":12: skipped: the line is not valid UTF-8"),
        (&b"1\tOwls\n".repeat(200_000), "the sentence is above the limit of 1048576 bytes"),
    ] {
        let outcome =
            pleach(&options, [OWLS.as_bytes(), sentence, b"\n", OWLS.as_bytes()].concat());
        assert!(outcome.stderr.contains(message), "{}", outcome.stderr);
        assert_eq!(outcome.partial_output(), expected);
    }
}

#[test]
fn json_has_dependencies_and_function_tags_only_on_request() {
    let parse_to_json = |options: &[&str]| -> Value {
        let output = pleach(&[&["parse", "--format", "json"], options].concat(), TEXT).success();
        serde_json::from_str(&output).unwrap()
    };
    let plain = parse_to_json(&[]).to_string();
    assert!(!plain.contains("relation") && !plain.contains("function_tags"), "{plain}");
    let record = parse_to_json(&["--dependencies", "--function-tags"]);
    let (token, subject) = (&record["tokens"][1], &record["tree"]["children"][0]["children"][0]);
    assert_eq!(
        json!([token["head"], token["relation"], token["upos"]]),
        json!([2, "nsubj", "NOUN"])
    );
    assert_eq!(json!([subject["label"], subject["function_tags"]]), json!(["NP", ["SBJ"]]));
}

#[test]
fn function_tags_are_written_selected_and_searched() {
    let tagged = pleach(&["parse", "--function-tags"], TEXT).success();
    assert!(tagged.starts_with("(ROOT (S (NP-SBJ (DT The)"), "{tagged}");
    assert_eq!(tagged.replace("-SBJ", ""), pleach(&["parse"], TEXT).success());
    assert_eq!(pleach(&["parse", "--phrases", "NP-SBJ"], TEXT).success(), "The owl\n");
    let message = pleach(&["parse", "--phrases", "NP-SUBJ"], TEXT).usage_error();
    assert!(message.contains("no label \"NP-SUBJ\""), "{message}");
    for (options, expected) in [
        (&["NP-SBJ"][..], "NP-SBJ\n"),
        (&["NP"], "NP\nNP\n"),
        (&["@NP", "--function-tags"], "NP-SBJ\nNP\n"),
    ] {
        let arguments = [&["search", "--input", "text", "-u"], options].concat();
        assert_eq!(pleach(&arguments, TEXT).success(), expected);
    }
}

#[test]
fn arcs_of_several_sentences_are_one_svg_document() {
    let svg = pleach(&["parse", "--format", "arcs"], format!("{TEXT} {TEXT}")).success();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let labels =
        document.descendants().filter(|node| node.is_text() && node.text() == Some("nsubj"));
    assert_eq!(labels.count(), 2);
}

#[test]
fn unsupported_combinations_are_errors() {
    let scratch = Scratch::new();
    let grammar = scratch.file("rules.pleach", include_bytes!("../fixtures/v1/written.pleach"));
    let message = pleach(&["parse", "-g", &grammar, "--format", "conllu"], "owls").failure();
    assert!(message.contains("dependenc"), "{message}");
    let message = pleach(&["parse", "--format", "conllu", "--k-best", "2"], TEXT).usage_error();
    assert!(message.contains("--format conllu cannot be used with --k-best"), "{message}");
}
