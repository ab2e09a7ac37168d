//! Subtitles and sentences from the files that recognizers and aligners write.

use serde_json::{Value, json};

use super::{create_ctm, parse, parse_json_lines};
use crate::command::{Scratch, pleach};

pub(super) fn get_case_path(name: &str) -> String {
    format!("{}/tests/cases/transcripts/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Returns each cue as `START-END text`, with times in seconds.
pub(super) fn parse_cues(args: &[&str], input: &str) -> Vec<String> {
    let parse_time = |time: &str| {
        time.split(':').fold(0.0, |total, part| 60.0 * total + part.parse::<f64>().unwrap())
    };
    let format_cue = |cue: &str| {
        let (times, text) = cue.split_once('\n').unwrap();
        let (start, end) = times.split_once(" --> ").unwrap();
        format!("{:.1}-{:.1} {text}", parse_time(start), parse_time(end))
    };
    let output = parse(&[args, &["--format", "vtt"]].concat(), input);
    output.split_terminator("\n\n").skip(1).map(format_cue).collect()
}

fn get_sentence_texts(sentences: &[Value]) -> Vec<String> {
    let get_text = |sentence: &Value| {
        let words = sentence["words"].as_array().unwrap().iter();
        words.map(|word| word["text"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    sentences.iter().map(get_text).collect()
}

#[test]
fn each_writers_file_gives_the_expected_cues() {
    let cases: [(&str, &[&str]); 12] = [
        ("cpp-vad.json", &["20.0-21.2 The ferry sails.", "90.0-91.4 The gulls follow."]),
        ("cpp-vietnamese.json", &["0.0-2.1 Chiếc thuyền rời."]),
        ("cpp-end-of-text.json", &["0.0-1.2 The ferry sails."]),
        ("cpp-split-utf8.json", &["0.0-1.5 The café closed."]),
        (
            "whisperx-untimed-number.json",
            &["1.0-1.9 The ferry sails.", "60.0-61.8 1987 was a wet year."],
        ),
        ("whisperx-japanese.json", &["0.0-1.8 船は九時に出ます。"]),
        ("whisper-nan.json", &["0.0-0.9 The ferry sails."]),
        (
            "whisper-unordered.json",
            &[
                "0.0-0.9 The ferry sails.",
                "3.0-3.9 The gulls follow.",
                "30.0-30.9 The tide turned.",
            ],
        ),
        ("openai-top-level-words.json", &["5.0-5.9 Nobody came back."]),
        ("transformers-chunks.json", &["0.0-1.4 The ferry sails.", "3.0-4.4 The gulls follow."]),
        ("kaldi-silence.ctm", &["0.0-1.0 the ferry sails", "4.0-4.8 gulls follow"]),
        ("speaker-tiers.TextGrid", &["0.0-1.0 gulls follow"]),
    ];
    for (name, expected) in cases {
        assert_eq!(parse_cues(&[&get_case_path(name)], ""), expected, "{name}");
    }
}

#[test]
fn unspaced_text_wraps_within_the_width_and_not_before_punctuation() {
    let text = "船は九時に出ますが、「切符」は昨日のうちに買ってあります。".repeat(3);
    let whisper = json!([{"start": 0, "end": 20, "text": text}]).to_string();
    for input in [whisper, format!("a 1 0 20 {text}")] {
        let cues = parse_cues(&["--width", "20"], &input);
        let lines = cues.iter().flat_map(|cue| cue.split_once(' ').unwrap().1.lines());
        let lines: Vec<_> = lines.collect();
        assert_eq!(lines.concat(), text);
        for line in lines {
            assert!(line.chars().count() <= 10 && !line.ends_with('「'), "{cues:?}");
            assert!(!line.starts_with(['、', '。', '」', 'っ']), "{cues:?}");
        }
    }
    let mixed = json!([{"start": 0, "end": 2, "text": "はい そうです iPhone です"}]).to_string();
    assert_eq!(parse_cues(&[], &mixed), ["0.0-2.0 はい そうです iPhone です"]);
}

#[test]
fn a_change_of_speaker_ends_the_sentence_and_the_line() {
    let subtitles = parse(&[&get_case_path("whisperx-speakers.json"), "--format", "srt"], "");
    assert!(subtitles.contains("\nDid you lock it?\n") && subtitles.contains("\nNo.\n"));

    let words = [("I", "A"), ("think", "A"), ("that", "A"), ("we", "B"), ("should.", "B")];
    let words = (0..).zip(words).map(|(index, (word, speaker))| {
        json!({"word": word, "start": index, "end": index + 1, "speaker": speaker})
    });
    let input = json!({"segments": [{"words": words.collect::<Vec<_>>()}]}).to_string();
    let sentences = parse_json_lines(&[], &input);
    assert_eq!(get_sentence_texts(&sentences), ["I think that", "we should."]);
    assert_eq!([&sentences[0]["speaker"], &sentences[1]["speaker"]], ["A", "B"]);
    assert_eq!(
        parse_cues(&["--one-sentence"], &input),
        ["0.0-2.9 <v A>I think that</v>", "3.0-5.0 <v B>we should.</v>"]
    );
}

#[test]
fn the_grammar_and_the_segmentation_are_chosen_per_passage() {
    let path = get_case_path("whisper-punctuation-stops.json");
    let unpunctuated = [
        "we bought the tickets yesterday",
        "the gulls followed us out",
        "nobody wanted to go home",
    ];
    let expected = [&["The ferry sails at nine."], &unpunctuated[..]].concat();
    assert_eq!(get_sentence_texts(&parse_json_lines(&[&path], "")), expected);
    let written = pleach(&["parse"], expected[0]).success();
    assert_eq!(
        parse(&[&path], ""),
        written + &parse(&[], &create_ctm("a", &unpunctuated.join(" | | ")))
    );

    let split = |text: &str| get_sentence_texts(&parse_json_lines(&[], &create_ctm("a", text)));
    assert_eq!(
        split("It rained. we stayed in | | nobody came | | The tide turned. It was late."),
        ["It rained.", "we stayed in", "nobody came", "The tide turned.", "It was late."]
    );
    assert_eq!(
        split("He said | | that at 9 a.m. the ferry | | would sail. It did."),
        ["He said that at 9 a.m. the ferry would sail.", "It did."]
    );
}

#[test]
fn a_pause_does_not_split_a_punctuated_sentence() {
    for text in ["Books, maps, etc., were | | printed.", "\"Stop!\" he | | said."] {
        assert_eq!(parse_json_lines(&[], &create_ctm("a", text)).len(), 1, "{text}");
    }
}

#[test]
fn a_textgrid_of_two_channels_reads_back() {
    let input = "a A 0 1 owls\na B 2 1 mice\n";
    let sentences = parse_json_lines(&[], &parse(&["--format", "textgrid"], input));
    assert_eq!(get_sentence_texts(&sentences), ["owls", "mice"]);
    assert_eq!([&sentences[0]["channel"], &sentences[1]["channel"]], ["A", "B"]);
}

#[test]
fn control_characters_are_escaped() {
    let input = "a\u{9b} \u{7f} 0 1 x\u{1b}y\u{9b}z\na\u{9b} 2 0 1 owls\n";
    for format in ["json", "textgrid", "srt", "vtt"] {
        let output = parse(&["--format", format], input);
        assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{output:?}");
    }
    assert!(parse(&["--format", "textgrid"], input).contains("\"x\\u001by\\u009bz\""));
    let named = json!([{"start": 0, "end": 1, "text": "owls", "speaker": "A\u{2028}"}]);
    assert!(parse(&["--format", "json"], &named.to_string()).contains("\"A\\u2028\""));
}

#[test]
fn the_encoding_option_decodes_transcripts() {
    let input = b"a 1 0 1 the\na 1 1 1 caf\xe9\n";
    let error = pleach(&["speech", "parse"], input).failure();
    assert!(error.contains("standard input:2:") && error.contains("--encoding"), "{error}");
    let args = ["speech", "parse", "--encoding", "windows-1252", "--format", "srt"];
    assert!(pleach(&args, input).success().contains("\nthe café\n"));
}

#[test]
fn options_without_effect_are_reported() {
    let scratch = Scratch::new();
    let words = scratch.file("words.ctm", create_ctm("a", "owls hunt"));
    for option in [
        "--width",
        "--lines",
        "--duration",
        "--min-duration",
        "--reading-speed",
        "--min-gap",
        "--tier",
        "--encoder",
    ] {
        let outcome = pleach(&["speech", "parse", &words, option, "2"], "");
        assert!(outcome.stderr.contains(&format!("{option} has no effect")), "{}", outcome.stderr);
    }
    assert_eq!(
        pleach(&["speech", "parse", &words, "--format", "srt", "--width", "9"], "").stderr,
        ""
    );
    let trees = scratch.file("trees.jsonl", parse(&[&words, "--format", "json"], ""));
    let outcome = pleach(&["speech", "eval", &trees, &trees, "--tier", "1"], "");
    assert!(outcome.stderr.contains("--tier has no effect"), "{}", outcome.stderr);
    assert!(
        pleach(&["speech", "frames", "a.wav", "-o", "-"], "").usage_error().contains("--output")
    );
}

#[test]
fn a_bundled_grammar_is_selected_by_name() {
    let input = create_ctm("a", "Owls hunt mice.");
    assert!(parse(&["-g", "english"], &input).contains("(. .)"));
    assert!(!parse(&["-g", "spoken-english"], &input).contains("(. .)"));
}

#[test]
fn no_output_replaces_a_file_of_another_kind() {
    let scratch = Scratch::new();
    let notes = scratch.file("a.npy", "notes");
    let error = pleach(&["speech", "frames", "a.wav", "-o", &scratch.path("")], "").failure();
    assert!(error.contains("would overwrite"), "{error}");
    let error = pleach(&["speech", "train", &scratch.path(""), "-o", &notes], "").failure();
    assert!(error.contains("would overwrite"), "{error}");
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "notes");
}
