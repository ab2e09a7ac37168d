//! Subtitle files as input, and the options of timing and language.

use super::formats::{get_case_path, parse_cues};
use super::{create_ctm, parse};
use crate::command::{Scratch, pleach};

#[test]
fn a_subtitle_file_is_broken_anew_with_its_italics() {
    let path = get_case_path("talk.srt");
    let output = parse(&[&path, "--format", "srt"], "");
    assert!(
        output.starts_with("1\n00:00:01,000 --> ") && output.contains(" the <i>late</i> one "),
        "{output}"
    );
    assert!(!output.contains(" the\n") && output.contains("00:00:07,000\n"), "{output}");
    assert_eq!(parse(&["--format", "srt"], &std::fs::read_to_string(&path).unwrap()), output);
}

#[test]
fn a_directory_prefers_word_times_to_subtitles() {
    let scratch = Scratch::new();
    scratch.file("a.vtt", "WEBVTT\n\n00:00.000 --> 00:01.000\nmice hide\n");
    assert_eq!(parse_cues(&[&scratch.path("")], ""), ["0.0-1.0 mice hide"]);
    scratch.file("a.ctm", create_ctm("a", "owls hunt"));
    assert_eq!(parse_cues(&[&scratch.path("")], ""), ["0.0-0.8 owls hunt"]);
}

#[test]
fn timing_options_extend_cues_and_a_shortfall_is_reported() {
    let path = get_case_path("whisper-short-cue.json");
    assert_eq!(parse_cues(&[&path], "")[0], "1.0-1.8 Yes.");
    assert_eq!(parse_cues(&[&path, "--min-duration", "2"], "")[0], "1.0-3.0 Yes.");
    assert_eq!(parse_cues(&[&path, "--reading-speed", "1"], "")[0], "1.0-5.0 Yes.");
    let args =
        ["speech", "parse", &path, "--format", "srt", "--min-duration", "7", "--min-gap", "1"];
    let outcome = pleach(&args, "");
    assert!(
        outcome.stderr.contains("1 of 2 cues, the first at 0 s, are below"),
        "{}",
        outcome.stderr
    );
    assert!(outcome.success().contains("00:00:00,000 --> 00:00:06,200\nYes.\n"));
    let error = pleach(&["speech", "parse", &path, "--reading-speed", "0"], "").usage_error();
    assert!(error.contains("reading_speed must be above 0, got 0"), "{error}");
}

#[test]
fn only_english_gets_the_bundled_grammars() {
    let input = create_ctm("a", "Паром уходит.");
    let outcome = pleach(&["speech", "parse"], &input);
    assert!(outcome.stderr.contains("1 of 1 sentences are not English"), "{}", outcome.stderr);
    assert_eq!(outcome.success(), "(ROOT (X Паром) (X уходит.))\n");
    assert_eq!(pleach(&["speech", "parse", "--format", "srt"], &input).stderr, "");
    assert!(!parse(&["--language", "en"], &input).contains("(X уходит.)"));
    assert_eq!(
        parse(&["--language", "nl"], &create_ctm("a", "is water")),
        "(ROOT (X is) (X water))\n"
    );
    assert!(
        pleach(&["speech", "parse", "--language", "Dutch"], "")
            .usage_error()
            .contains("language tag")
    );
}
