//! `pleach speech`.
#![cfg(feature = "english")]

mod formats;
mod recognizer;
mod subtitles;

use pleach::arrays::Matrix;
use serde_json::Value;

use crate::command::{Scratch, pleach};

/// Words of a quarter second each; `|` is a pause of a second.
fn create_ctm(recording: &str, text: &str) -> String {
    let mut time = 0.0;
    let mut line = |word: &str| {
        time += if word == "|" { 1.0 } else { 0.25 };
        (word != "|").then(|| format!("{recording} 1 {} 0.25 {word}\n", time - 0.25))
    };
    text.split(' ').filter_map(&mut line).collect()
}

fn parse(options: &[&str], input: &str) -> String {
    pleach(&[&["speech", "parse"], options].concat(), input).success()
}

fn parse_json_lines(options: &[&str], input: &str) -> Vec<Value> {
    let output = parse(&[options, &["--format", "json"]].concat(), input);
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn find_node<'a>(node: &'a Value, label: &str) -> Option<&'a Value> {
    let below =
        || node["children"].as_array().unwrap().iter().find_map(|child| find_node(child, label));
    if node["label"] == label { Some(node) } else { below() }
}

#[test]
fn nodes_map_back_to_whole_words_in_their_own_spelling() {
    let input = create_ctm("a", "THEY DON'T LIKE THE <unk> | WE SAW A WELL-KNOWN OWL");
    let lines = parse_json_lines(&[], &input);
    assert_eq!(lines.len(), 2);
    let tokens = |line: &Value| {
        line["tokens"]
            .as_array()
            .unwrap()
            .iter()
            .map(|token| token["text"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(tokens(&lines[0]), ["THEY", "DO", "N'T", "LIKE", "THE", "<unk>"]);
    assert_eq!(tokens(&lines[1]), ["WE", "SAW", "A", "WELL", "KNOWN", "OWL"]);
    let times = |node: &Value| {
        ["start", "end", "word_start", "word_end"].map(|key| node[key].as_f64().unwrap())
    };
    assert_eq!(times(find_node(&lines[0]["tree"], "RB").unwrap()), [0.25, 0.5, 1.0, 2.0]);
    assert_eq!(times(find_node(&lines[1]["tree"], "VP").unwrap()), [2.5, 3.5, 1.0, 5.0]);
    let costs: Vec<_> = lines[1]["words"]
        .as_array()
        .unwrap()
        .iter()
        .map(|word| word["break_cost"].as_f64().unwrap())
        .collect();
    assert!(
        costs[0] >= 1.0 && costs[0] < costs[1] && costs[1] < costs[2] && costs[4] == 0.0,
        "{costs:?}"
    );
    assert_eq!(parse(&["--one-sentence"], &input).lines().count(), 1);
}

#[test]
fn case_and_punctuation_get_the_written_grammar_and_its_sentences() {
    let text = "Mr. Lee's owl caught a mouse. Did it hide?";
    assert_eq!(parse(&[], &create_ctm("a", text)), pleach(&["parse"], text).success());
}

#[test]
fn a_long_stream_without_pauses_is_segmented_by_the_grammar() {
    let sentences = [
        "the old owl caught a mouse in the barn",
        "it was a very long and cold winter",
        "i think that they will come back",
    ];
    let found = parse(&["--format", "json"], &create_ctm("a", &sentences.repeat(4).join(" ")));
    let firsts: Vec<_> = found
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["words"][0]["text"].clone())
        .collect();
    assert!(
        firsts.len() >= 6
            && firsts.iter().all(|word| ["the", "it", "i"].contains(&word.as_str().unwrap())),
        "{firsts:?}"
    );
}

#[test]
fn subtitles_break_between_phrases_and_keep_to_their_limits() {
    let input = create_ctm("a", "the old owl in the barn caught a very small mouse | | it hid");
    let expected = "1\n00:00:00,000 --> 00:00:02,750\nthe old owl in the barn\ncaught a very small mouse\n\n\
                    2\n00:00:04,750 --> 00:00:05,584\nit hid\n\n";
    assert_eq!(parse(&["--format", "srt"], &input), expected);
    let narrow =
        parse(&["--format", "vtt", "--width", "12", "--lines", "1", "--duration", "0.5"], &input);
    let cues: Vec<_> = narrow
        .strip_prefix("WEBVTT\n\n")
        .unwrap()
        .split_terminator("\n\n")
        .map(|cue| cue.split_once('\n').unwrap().1)
        .collect();
    assert!(
        cues.iter()
            .all(|text| text.len() <= 12 && text.split(' ').count() <= 2 && !text.contains('\n')),
        "{cues:?}"
    );
    assert_eq!(cues.join(" "), "the old owl in the barn caught a very small mouse it hid");
}

#[test]
fn words_stay_text_in_every_format() {
    let input = create_ctm("a", "<b>x&y --> {\\an8} \"q\"");
    assert!(
        parse(&["--format", "vtt"], &input).contains("\n&lt;b&gt;x&amp;y --&gt; {\\an8} \"q\"\n")
    );
    let srt = parse(&["--format", "srt"], &input);
    assert!(!srt.contains("<b>") && !srt.contains("{\\") && srt.matches("-->").count() == 1);
    assert!(srt.replace('\u{2060}', "").contains("\n<b>x&y --> {\\an8} \"q\"\n"));
    assert!(parse(&["--format", "textgrid"], &input).contains("text = \"\"\"q\"\"\"\n"));
}

#[test]
fn a_textgrid_reads_back_and_holds_one_recording() {
    let input = create_ctm("a", "they don't hunt | mice hide") + "a 1 3 0 now\n";
    let grid = parse(&["--format", "textgrid", "--one-sentence"], &input);
    let texts = |tier: &str| {
        let words = pleach::speech::read_transcripts(grid.as_bytes(), "x", Some(tier))
            .unwrap()
            .remove(0)
            .words;
        words.into_iter().map(|word| word.text).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(texts("words"), "they don't hunt mice hide now");
    assert!(
        texts("tags").starts_with("PRP VBP RB VB ") && texts("phrases 2").starts_with("NP VP"),
        "{grid}"
    );

    let two = input + &create_ctm("b", "owls");
    assert!(
        pleach(&["speech", "parse", "--format", "srt"], &two)
            .usage_error()
            .contains("choose one with --recording")
    );
    assert!(parse(&["--format", "srt", "--recording", "b"], &two).contains("\nowls\n"));
    assert!(
        pleach(&["speech", "parse", "--recording", "c"], &two)
            .usage_error()
            .contains("no recording \"c\"")
    );
}

#[test]
fn eval_aligns_penn_trees_with_their_words() {
    let scratch = Scratch::new();
    let words = scratch
        .file("words.ctm", create_ctm("a", "the owls don't hunt") + &create_ctm("b", "mice hide"));
    let trees = "(S (NP (DT The) (NNS owls)) (VP (VBP do) (RB n't) (VP (VB hunt))) (. .))\n(S (NP (NNS Mice)) (VP (VBP hide)))";
    let args =
        ["speech", "eval", &scratch.file("gold.mrg", trees), "-", "--gold-words", &words, "--json"];
    let scores: Value = serde_json::from_str(
        &pleach(&args, parse(&[&words, "--format", "json", "--recording", "a"], "")).success(),
    )
    .unwrap();
    let counts =
        |scores: &Value| ["gold", "test", "matched"].map(|key| scores[key].as_u64().unwrap());
    assert_eq!(
        [&scores, &scores["right_branching"], &scores["left_branching"]].map(counts),
        [[4, 3, 3], [4, 3, 2], [4, 3, 2]]
    );

    let nested = |levels: usize| {
        let node = r#"{"word_start":0,"word_end":1,"children":["#;
        format!(
            r#"{{"recording":"a","words":[{{"start":0,"end":1}}],"tree":{}{}}}"#,
            node.repeat(levels),
            "]}".repeat(levels)
        )
    };
    pleach(&args, nested(500)).success();
    assert!(pleach(&args, nested(100_000)).failure().contains("above the limit of 500 levels"));

    scratch.file("gold.mrg", trees.replace("owls", "hens"));
    assert!(pleach(&args, "").failure().contains("tree 1 has \"hens\", which is not word 2 of a"));
}

#[test]
fn eval_gives_the_word_error_rate() {
    let scratch = Scratch::new();
    let gold = scratch.file(
        "gold.ctm",
        create_ctm("a", "The well-known owls don't hunt.") + &create_ctm("b", "mice hide"),
    );
    let test = scratch.file("test.ctm", create_ctm("a", "THE WELL KNOWN HOWLS DON'T EVER HUNT"));
    let expected = "Word error rate: 50.00 (4 errors in 8 words)\n";
    assert_eq!(pleach(&["speech", "eval", &gold, &test], "").success(), expected);
    let [gold_trees, test_trees] = [(&gold, "gold.jsonl"), (&test, "test.jsonl")]
        .map(|(words, name)| scratch.file(name, parse(&[words, "--format", "json"], "")));
    let table = pleach(&["speech", "eval", &gold_trees, &test_trees], "").success();
    assert!(table.contains("Right-branching") && table.ends_with(expected), "{table}");
    assert!(
        pleach(&["speech", "eval", &test, &gold], "")
            .failure()
            .contains("the gold words have no recording \"b\"")
    );
}

#[test]
fn the_prior_biases_a_direct_model_toward_the_branching_direction() {
    let scratch = Scratch::new();
    let (frames, model) = (scratch.path("a.npy"), scratch.path("model"));
    Matrix::new((0..6000).map(|index| (index as f32).powi(2).sin()).collect(), 4)
        .unwrap()
        .save(&frames)
        .unwrap();
    let arguments = ["speech", "train", &frames, "--size", "8", "--epochs", "1", "-o"];
    let message = pleach(&[&arguments[..], &[&model, "--prior"]].concat(), "").usage_error();
    assert!(message.contains("--prior needs --branching"), "{message}");

    // The first words vary and the last does not, as in a head-final language.
    let sentences: Vec<_> = (0..12).map(|index| format!("w{index} x y z desu")).collect();
    let words = scratch.file("words.ctm", create_ctm("a", &sentences.join(" | ")));
    let train = |path: &str, options: &[&str]| {
        pleach(&[&arguments[..], &[path, "--segments", &words], options].concat(), "").success();
        std::fs::read(path).unwrap()
    };
    let read_weights = |file: Vec<u8>| {
        let sections = pleach::model_file::list_sections(&file).unwrap();
        file[sections.into_iter().find(|(name, _)| name == "weights").unwrap().1].to_vec()
    };
    let [estimated, left, right, unbiased] = [
        &["--prior"][..],
        &["--prior", "--branching", "left"],
        &["--prior", "--branching", "right"],
        &[],
    ]
    .map(|options| read_weights(train(&model, options)));
    assert!(estimated == left && left != right && left != unbiased && right != unbiased);

    // Without a prior in training, the direction changes no weight, but only the prior's votes.
    let other_model = scratch.path("other");
    train(&other_model, &["--seed", "1"]);
    let [left_count, right_count] = ["left", "right"].map(|direction| {
        train(&model, &["--branching", direction]);
        let options = [&frames, "-m", &model, "-m", &other_model, "--segments", &words, "--prior"];
        // A right branch has a leaf and then a phrase.
        parse(&options, "").split("(X (T ").skip(1).filter(|rest| rest.ends_with(") ")).count()
    });
    assert!(left_count < right_count, "{left_count} and {right_count} right branches");
}

#[test]
fn a_direct_model_learns_from_frames_and_parses_them() {
    let scratch = Scratch::new();
    let (directory, model, mut words) =
        (scratch.path("frames"), scratch.path("model"), String::new());
    std::fs::create_dir(&directory).unwrap();
    for recording in 0..60 {
        let frame = |frame: usize| {
            (0..6).map(move |index| f32::from(index == (recording + frame / 13) % 6))
        };
        Matrix::new((0..62).flat_map(frame).collect(), 6)
            .unwrap()
            .save(format!("{directory}/{recording}.npy"))
            .unwrap();
        words += &create_ctm(&recording.to_string(), "a b c d e");
    }
    let words = scratch.file("words.ctm", words);
    let train = |threads| {
        let options = ["--size", "16", "--epochs", "30", "--rate", "0.02", "--threads", threads];
        let log = pleach(
            &[&["speech", "train", &directory, "--segments", &words, "-o", &model], &options[..]]
                .concat(),
            "",
        )
        .stderr;
        (log, std::fs::read(&model).unwrap())
    };
    let (log, file) = train("1");
    let losses: Vec<f64> = log
        .lines()
        .filter_map(|line| line.split_once("validation loss ")?.1.parse().ok())
        .collect();
    assert!(losses[29] < losses[0] - 0.5 && file == train("3").1, "{log}");

    let first = format!("{directory}/0.npy");
    assert_eq!(parse(&[&first, "-m", &model, "--segments", &words], "").matches("(X ").count(), 4);
    let first_words = scratch.file("first.ctm", create_ctm("0", "a b c d e"));
    let args = ["speech", "parse", &directory, "-m", &model, "--segments", &first_words];
    assert_eq!(pleach(&args, "").partial_output().lines().count(), 1);
    let outcome = pleach(&["speech", "parse", &first, "-m", &model, "--prior", "--layer", "1"], "");
    assert_eq!(outcome.stderr.matches("has no effect").count(), 1, "{}", outcome.stderr);
    assert!(parse(&[&first, "-m", &model], "").contains("(T 1.0)"));
    assert!(
        pleach(&["induce", "parse", "-m", &model], "owls")
            .usage_error()
            .contains("trained on speech")
    );
    assert!(pleach(&["speech", "parse", &first], "").usage_error().contains("frames need a model"));
}

#[test]
fn a_model_of_text_parses_timed_words() {
    let scratch = Scratch::new();
    let model = scratch.path("model");
    pleach(&["induce", "train", "-o", &model], "They don't hunt. They don't hide.").success();
    let trees = parse(&["-m", &model], &create_ctm("a", "THEY DON'T HUNT | MICE HIDE"));
    assert!(
        trees.contains("(T N'T)") && trees.ends_with("\n(ROOT (X (T MICE) (T HIDE)))\n"),
        "{trees}"
    );
}

#[test]
fn training_as_spoken_drops_case_and_punctuation() {
    let scratch = Scratch::new();
    let (trees, grammar) = (
        "(S (NP (NP (NNP Mr.) (NNP Owl)) (, ,)) (VP (VBZ Hunts)) (. .))\n(X (. !))",
        scratch.path("grammar"),
    );
    let spoken = "(ROOT (S (NP (NNP mr) (NNP owl)) (VP (VBZ hunts))))\n";
    assert_eq!(pleach(&["treebank", "-", "--spoken"], trees).success(), spoken);
    pleach(&["train", "-", "--spoken", "-o", &grammar], trees).success();
    assert_eq!(
        parse(&["-g", &grammar], &create_ctm("a", "Mr. Owl hunts."))
            .to_lowercase()
            .replace("mr.", "mr"),
        spoken.to_lowercase()
    );
}
