//! `pleach parse` and `pleach info`.

use std::io::{BufRead, BufReader, Write};

use serde_json::Value;

use crate::command::{Outcome, command, run_to_completion};
use crate::{Scratch, pleach};

const RULES: &str = "
S -> NP VP [0.5] | NP VP Stop [0.5]
NP -> N [0.8] | NP C NP [0.2]
VP -> V [0.5] | V NP [0.5]
N -> 'Owls' [0.25] | 'Mice' [0.25] | 'owls' [0.25] | 'mice' [0.25]
V -> 'hunt' [0.5] | 'hide' [0.5]
C -> 'and' [1.0]
Stop -> '.' [1.0]
";
const HUNT: &str = "(S (NP (N Owls)) (VP (V hunt)) (Stop .))";
const HIDE: &str = "(S (NP (N Mice)) (VP (V hide)) (Stop .))";
const LINE_LIMIT: usize = 1 << 20;

/// A scratch directory with a grammar compiled from `RULES`.
struct Fixture {
    scratch: Scratch,
    grammar: String,
}

impl Fixture {
    fn new() -> Self {
        let scratch = Scratch::new();
        let grammar = scratch.path("owls.pleach");
        pleach(&["compile", &scratch.file("owls.pcfg", RULES), "-o", &grammar], "").success();
        Self { scratch, grammar }
    }

    fn build_args<'a>(&'a self, options: &[&'a str]) -> Vec<&'a str> {
        [&["parse", "-g", &self.grammar], options].concat()
    }

    fn parse(&self, options: &[&str], input: impl AsRef<[u8]>) -> Outcome {
        pleach(&self.build_args(options), input)
    }

    /// The JSON records and the warnings. The exit status must be 1 exactly if input was skipped.
    fn parse_json(&self, layout: &str, input: impl AsRef<[u8]>) -> (Vec<Value>, String) {
        let outcome = self.parse(&["--input", layout, "--format", "json"], input);
        let warnings = outcome.stderr.clone();
        assert_eq!(outcome.code, Some(warnings.contains("skipped").into()), "{warnings}");
        (outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), warnings)
    }
}

fn get_statuses(records: &[Value]) -> Vec<&str> {
    records.iter().map(|record| record["status"].as_str().unwrap()).collect()
}

#[cfg(feature = "english")]
#[test]
fn the_bundled_grammar_is_the_default() {
    let tree = "(ROOT (S (NP (DT The) (NN owl)) (VP (VBD caught) (NP (DT a) (NN mouse))) (. .)))\n";
    assert_eq!(pleach(&["parse"], "The owl caught a mouse.\n").success(), tree);
}

#[test]
fn each_line_gives_one_record_however_the_file_was_saved() {
    let fixture = Fixture::new();
    for (layout, clean) in [
        ("lines", "Owls hunt.\n\nMice hide.\n"),
        ("tokens", "Owls hunt .\n\nMice hide .\n"),
        ("tagged", "Owls/N hunt/V ./Stop\n\nMice/N hide/V ./Stop\n"),
    ] {
        let expected = fixture.parse(&["--input", layout], clean).success();
        let lines: Vec<_> = expected.lines().collect();
        assert!(
            matches!(lines[..], [hunt, "", hide] if hunt.contains(HUNT) && hide.contains(HIDE))
        );
        for variant in [
            clean.replace('\n', "\r\n"),
            format!("\u{feff}{clean}"),
            clean.trim_end().into(),
            clean.replace(' ', " \t\u{a0}").replace('\n', " \n"),
        ] {
            let outcome = fixture.parse(&["--input", layout], &variant);
            assert_eq!((&*outcome.stdout, &*outcome.stderr), (&*expected, ""), "{variant:?}");
        }
    }
    assert_eq!(fixture.parse(&["--input", "lines"], "").success(), "");
    assert_eq!(fixture.parse(&["--input", "lines"], "\u{feff}").success(), "");
}

#[test]
fn a_lone_carriage_return_is_reported() {
    let (records, warnings) = Fixture::new().parse_json("lines", "Owls\rhunt.\r");
    assert_eq!(get_statuses(&records), ["parsed"]);
    assert!(warnings.contains(":1: a carriage return"), "{warnings}");
}

#[test]
fn running_text_has_the_offsets_and_line_numbers_of_its_file() {
    let text = "\u{feff}Owls\r\nhunt. Mice hide.\r\n\r\nowls hunt\r\n\r\n\r\nOwls\nsleep.";
    let (records, warnings) = Fixture::new().parse_json("text", text);
    assert_eq!(get_statuses(&records), ["parsed", "parsed", "parsed", "unknown_word"]);
    for token in records.iter().flat_map(|record| record["tokens"].as_array().unwrap()) {
        let offset = |key: &str| token[key].as_u64().unwrap() as usize;
        assert_eq!(token["text"], text[offset("byte_start")..offset("byte_end")]);
    }
    assert!(warnings.contains("standard input:7:") && warnings.contains("sleep"), "{warnings}");
}

#[test]
fn running_text_may_be_one_very_long_line() {
    let (pair, pairs) = (format!("Owls hunt. Mice{}hide. ", "\u{a0}".repeat(500)), 2500);
    assert!(pair.len() * pairs > 2 * LINE_LIMIT);
    let fixture = Fixture::new();
    assert!(
        fixture.parse(&[], pair.repeat(pairs)).success()
            == fixture.parse(&[], pair).success().repeat(pairs)
    );
}

#[test]
fn an_overlong_sentence_ends_at_the_first_line_above_the_limit() {
    let line = format!("{:9999}\n", "owls");
    let (records, _) = Fixture::new().parse_json("text", line.repeat(120));
    let lengths = records.iter().map(|record| record["tokens"].as_array().unwrap().len());
    let line_count = LINE_LIMIT.div_ceil(line.len());
    assert_eq!(Vec::from_iter(lengths), [line_count, 120 - line_count]);
}

#[test]
fn only_the_invalid_lines_are_skipped() {
    let fixture = Fixture::new();
    let long = "owls ".repeat(LINE_LIMIT / 4);
    let lines: [&[u8]; 6] =
        [b"Owls hunt .", b"caf\xe9", long.as_bytes(), b"O\0w\0", b"", b"Mice hide ."];
    let (records, warnings) = fixture.parse_json("tokens", lines.join(&b'\n'));
    let invalid = "invalid_input";
    assert_eq!(get_statuses(&records), ["parsed", invalid, invalid, invalid, "empty", "parsed"]);
    assert!(records[0].as_object().unwrap().keys().all(|key| records[1].get(key).is_some()));
    for (warning, expected) in warnings.lines().zip([":2: ", ":3: ", ":4: "]) {
        assert!(warning.contains(expected), "{warning}");
    }
    assert!(["at byte 4", "limit", "UTF-16"].iter().all(|cause| warnings.contains(cause)));

    let (records, warnings) = fixture.parse_json("text", b"Owls hunt.\ncaf\xe9\nMice hide.\n");
    assert_eq!(get_statuses(&records), ["parsed", "parsed"]);
    assert!(warnings.contains(":2: "), "{warnings}");
}

#[test]
fn tag_errors_have_distinct_statuses() {
    let input = "owls/ZZZ hunt/V\nowls/V hunt/V\nowls hunt/V\nowls/N hunt/V\n";
    let (records, warnings) = Fixture::new().parse_json("tagged", input);
    assert_eq!(get_statuses(&records), ["unknown_tag", "unsatisfiable", "invalid_input", "parsed"]);
    assert!(warnings.contains("ZZZ") && warnings.contains("word/TAG"), "{warnings}");
}

#[test]
fn output_keeps_its_order_on_any_number_of_threads() {
    let fixture = Fixture::new();
    let lengths = || (0..3000).map(|line| line * 7 % 11);
    let text: String =
        lengths().map(|n| format!("Owls{} hunt.\n", " and mice".repeat(n))).collect();
    let expected = fixture.parse(&["--input", "lines", "--threads", "1"], &text).success();
    assert!(expected.lines().map(|tree| tree.matches("mice").count()).eq(lengths()));
    let file = fixture.scratch.file("text", &text);
    for layout in ["lines", "text"] {
        assert!(fixture.parse(&["--input", layout, "--threads", "8"], &text).success() == expected);
        assert!(
            fixture.parse(&["--input", layout, "--threads", "3", &file], "").success() == expected
        );
    }
}

#[test]
fn a_host_that_waits_for_each_result_receives_it() {
    let fixture = Fixture::new();
    for (layout, terminator) in [("text", "\n\n"), ("lines", "\n")] {
        let mut child = command(&fixture.build_args(&["--input", layout])).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let mut results = BufReader::new(child.stdout.take().unwrap()).lines();
        // The first line is shorter than a byte-order mark.
        for (line, tree) in
            [(".", " .)"), ("Owls hunt.", HUNT), ("Mice hide.", HIDE), ("owls hide", "hide")]
        {
            write!(stdin, "{line}{terminator}").unwrap();
            assert!(results.next().unwrap().unwrap().contains(tree));
        }
        drop(stdin);
        assert!(results.next().is_none() && child.wait().unwrap().success());
    }
}

#[test]
fn a_pause_in_a_pipe_does_not_end_a_sentence() {
    let fixture = Fixture::new();
    let (first_part, second_part) = ("Owls hunt.\nHe joined the U.S.\n", "Army in 1990.\n");
    let expected = fixture.parse(&[], [first_part, second_part].concat()).success();
    assert_eq!(expected.lines().count(), 2);

    let mut child = command(&fixture.build_args(&[])).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    stdin.write_all(first_part.as_bytes()).unwrap();
    let first_tree = results.next();
    // Longer than a terminal's idle timeouts. The assertion holds for a pause of any length.
    std::thread::sleep(std::time::Duration::from_millis(1200));
    stdin.write_all(second_part.as_bytes()).unwrap();
    drop(stdin);
    assert!(first_tree.into_iter().chain(results).eq(expected.lines()));
    assert!(child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn an_idle_terminal_ends_a_sentence() {
    use std::fs::File;
    use std::os::fd::FromRawFd;
    use std::ptr::null_mut;

    let (mut controller, mut terminal) = (0, 0);
    // SAFETY: the descriptors are valid for writes, and the other arguments may be null. On success
    // both descriptors are open and have no other owner.
    let (mut controller, terminal) = unsafe {
        let status =
            libc::openpty(&mut controller, &mut terminal, null_mut(), null_mut(), null_mut());
        assert_eq!(status, 0);
        (File::from_raw_fd(controller), File::from_raw_fd(terminal))
    };
    let fixture = Fixture::new();
    let mut child = command(&fixture.build_args(&[])).stdin(terminal).spawn().unwrap();
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines();
    for (line, tree) in [("Owls hunt.\n", HUNT), ("owls hide\n", "hide")] {
        controller.write_all(line.as_bytes()).unwrap();
        assert!(results.next().unwrap().unwrap().contains(tree));
    }
    // Ctrl-D.
    controller.write_all(b"\x04").unwrap();
    assert!(results.next().is_none() && child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let fixture = Fixture::new();
    let file = fixture.scratch.file("text", "Owls hunt.\n".repeat(50_000));
    let mut child = command(&fixture.build_args(&[&file])).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn errors_name_their_cause() {
    let fixture = Fixture::new();
    assert!(fixture.parse(&["missing.txt"], "").failure().contains("missing.txt"));
    let directory = fixture.scratch.path("empty");
    std::fs::create_dir(&directory).unwrap();
    assert!(fixture.parse(&[&directory], "").failure().contains(&directory));
    assert!(fixture.parse(&["--threshold", "2"], "").usage_error().contains("threshold"));
    assert!(fixture.parse(&["--speed", "6"], "").usage_error().contains("between 1 and 5, got 6"));
    assert_eq!(fixture.parse(&["--speed", "3", "--exact"], "").code, Some(2));
    assert!(fixture.parse(&["--threads", "99999"], "").usage_error().contains("1024"));
    let rules = fixture.scratch.path("owls.pcfg");
    assert!(pleach(&["parse", "-g", &rules], "").failure().contains("owls.pcfg"));
}

#[test]
fn info_names_the_back_end() {
    let fixture = Fixture::new();
    let info =
        |simd| run_to_completion(command(&["info", &fixture.grammar]).env("PLEACH_SIMD", simd), "");
    assert!(info("portable").success().contains("back end: portable\n"));
    assert!(info("abacus").usage_error().contains("abacus"));
}

#[test]
fn the_bundled_model_parses_short_clauses_brackets_and_years() {
    for (sentence, expected) in [
        ("Owls hunt mice.", "(S (NP (NNS Owls)) (VP (VBP hunt)"),
        ("The vole hid.", "(S (NP (DT The) (NN vole)) (VP (VBD hid))"),
        ("The patient denies chest pain, nausea or vomiting.", "(VP (VBZ denies)"),
        ("The war ended in 1945.", "(CD 1945)"),
    ] {
        let tree = pleach(&["parse"], sentence).success();
        assert!(tree.contains(expected), "{tree}");
    }
    let sentence = "The World Health Organization (WHO) issued a warning.";
    let phrases = pleach(&["parse", "--phrases", "NP"], sentence).success();
    assert!(phrases.starts_with("The World Health Organization (WHO)\t"), "{phrases}");
}
