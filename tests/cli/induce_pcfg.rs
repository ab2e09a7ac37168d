//! `pleach induce train --model pcfg`, and the commands that use its models.

use pleach::arrays::Matrix;
use serde_json::Value;

use crate::command::{Scratch, pleach};

/// Gold trees of a small language, one on each line.
fn generate_treebank(count: usize) -> String {
    let mut state = 1u32;
    let mut choose = |words: &[&'static str]| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        words[(state >> 16) as usize % words.len()]
    };
    let generate_tree = |index: usize| {
        let [subject, object, location] = [(); 3].map(|()| {
            let noun = choose(&["owl", "mouse", "fox", "hen", "barn"]);
            format!("(NP (D {}) (N {noun}))", choose(&["the", "a"]))
        });
        let phrase = match index % 3 {
            0 => format!("(VP (V {}) {object})", choose(&["hunts", "sees"])),
            1 => format!("(VP (V {}) (PP (P in) {location}))", choose(&["hides", "sleeps"])),
            _ => format!("(VP (V {}))", choose(&["hides", "sleeps"])),
        };
        format!("(ROOT (S {subject} {phrase} (. .)))\n")
    };
    (0..count).map(generate_tree).collect()
}

fn generate_text(count: usize) -> String {
    pleach(&["treebank", "-", "--to", "tokens"], generate_treebank(count)).success()
}

/// Trains a small PCFG, and returns its path and what the command reported.
fn train_pcfg(scratch: &Scratch, text: &str, options: &str) -> (String, String) {
    let path = scratch.path("model.pcfg");
    let mut args = vec!["induce", "train", "-o", &path];
    args.extend("--model pcfg --input tokens --size 16".split(' ').chain(options.split(' ')));
    let outcome = pleach(&args, text);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    (path, outcome.stderr)
}

/// The language is regular, so its likelihood determines its categories but not its brackets.
#[test]
fn a_pcfg_learns_the_categories_of_a_small_language() {
    let (scratch, text) = (Scratch::new(), generate_text(120));
    let gold = scratch.file("gold", generate_treebank(120));
    let [early_loss, final_loss] = ["--epochs 1", "--epochs 6"].map(|option| {
        let (_, log) = train_pcfg(&scratch, &text, &format!("--teachers 2 --batch 8 {option}"));
        log.rsplit_once("loss ").unwrap().1.trim().parse::<f64>().unwrap()
    });
    assert!(final_loss < early_loss - 0.3, "{early_loss}, {final_loss}");

    let model = scratch.path("model.pcfg");
    let labelled = pleach(&["induce", "label", &gold, "-m", &model, "--clusters", "12"], "");
    let args = ["eval", &gold, "-", "--json", "--protocol", "clusters"];
    let scores: Value = serde_json::from_str(&pleach(&args, labelled.success()).success()).unwrap();
    let [f1, upper_bound] = [&scores, &scores["upper_bound"]].map(|s| s["f1"].as_f64().unwrap());
    assert!(f1 > 0.95 * upper_bound, "{scores}");
    let summary = pleach(&["info", &model], "").success();
    assert!(summary.contains("nonterminals: 16\n") && summary.contains("2 teachers"), "{summary}");
}

#[test]
fn the_seed_fixes_the_file_on_any_number_of_threads() {
    let (scratch, text) = (Scratch::new(), generate_text(12));
    let [first, second, third] = ["--threads 1", "--threads 3", "--seed 1"].map(|option| {
        let (path, _) = train_pcfg(&scratch, &text, &format!("--teachers 1 --epochs 2 {option}"));
        std::fs::read(path).unwrap()
    });
    assert!(first == second && first != third);
}

#[test]
fn given_word_vectors_need_not_cover_the_text() {
    let scratch = Scratch::new();
    let vectors = scratch.file("vectors", "the 1 0.5\nowl -1e30 2e-1\nzebra 0 0\n");
    let (model, log) =
        train_pcfg(&scratch, &generate_text(12), &format!("--teachers 0 --vectors {vectors}"));
    assert!(log.contains("tokens with a vector: "), "{log}");
    assert!(pleach(&["info", &model], "").success().contains("words: 3, "));
}

#[test]
fn span_vectors_of_parse_equal_those_of_label_for_any_sentence() {
    let scratch = Scratch::new();
    let (pcfg, _) = train_pcfg(&scratch, &generate_text(12), "--teachers 0");
    let diora = format!("{}/tests/fixtures/v1/text.diora", env!("CARGO_MANIFEST_DIR"));
    let long = "the owl sees , ".repeat(26) + "a hen";
    let lines = [
        "the owl hunts a mouse .",
        "",
        ".",
        "( ! )",
        "owl .",
        "\" zörp - like ( words \" too",
        &long,
    ];
    let [parsed_path, labelled_path] =
        ["parsed.npy", "labelled.npy"].map(|name| scratch.path(name));
    for models in [&["-m", &pcfg][..], &["-m", &pcfg, "-m", &diora], &["-m", &diora, "-m", &pcfg]] {
        let parse = |options: &[&str], input: &str| {
            pleach(&[&["induce", "parse", "--input", "tokens"], models, options].concat(), input)
                .success()
        };
        let trees = parse(&["--span-vectors", &parsed_path], &lines.join("\n"));
        assert_eq!(trees, lines.map(|line| parse(&[], &format!("{line}\n"))).concat());
        for (line, tree) in lines.iter().zip(trees.lines()) {
            let token_count = line.split_whitespace().count();
            assert_eq!(tree.matches("(T ").count(), token_count);
            assert_eq!(tree.matches("(X ").count(), token_count.max(1) - 1);
        }
        assert!(trees.lines().next().unwrap().ends_with(")) (T .)))"), "{trees}");
        let label = [
            "induce",
            "label",
            "-m",
            models[1],
            "--clusters",
            "2",
            "--span-vectors",
            &labelled_path,
        ];
        pleach(&label, &trees).success();
        assert_eq!(Matrix::open(&parsed_path).unwrap(), Matrix::open(&labelled_path).unwrap());
    }
}

#[test]
fn options_of_the_other_model_type_and_unusable_text_are_refused() {
    let scratch = Scratch::new();
    let path = scratch.path("refused");
    let train = |options: &str, text: &str| {
        pleach(
            &Vec::from_iter(["induce", "train", "-o", &path].into_iter().chain(options.split(' '))),
            text,
        )
    };
    for (options, expected) in [
        ("--model pcfg --codes 4", "--codes requires --model diora"),
        ("--model pcfg --checkpoint saved", "--checkpoint requires --model diora"),
        ("--teachers 2", "--teachers requires --model pcfg"),
        ("--model pcfg --size 513", "between 1 and 512, got 513"),
        ("--model pcfg --teachers 65", "between 0 and 64, got 65"),
    ] {
        let message = train(options, "The owl hunts.").usage_error();
        assert!(message.contains(expected), "{message}");
    }
    for text in ["", "Owls hunt, !"] {
        let message = train("--model pcfg", text).failure();
        assert!(message.contains("no sentence has a length from 3 to 30"), "{message}");
    }
    let (model, _) = train_pcfg(&scratch, "so so so", "--epochs 1");
    let outcome = pleach(&["induce", "label", "-m", &model, "--best-code"], "(X (T so) (T so))");
    assert!(outcome.usage_error().contains("a PCFG, which has no codebook"));
}

#[test]
fn a_stored_pcfg_gives_its_stored_trees_and_parses_timed_words() {
    let get_path = |name: &str| format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let [model, text, expected] = ["v2/text.pcfg", "v1/text.txt", "v2/pcfg.out"].map(get_path);
    let trees =
        pleach(&["induce", "parse", &text, "--input", "tokens", "-m", &model], "").success();
    assert_eq!(trees, std::fs::read_to_string(expected).unwrap());

    let scratch = Scratch::new();
    let words = scratch.file("words.ctm", "a 1 0 0.2 the\na 1 0.2 0.3 owl\na 1 0.5 0.3 hunts\n");
    let output =
        pleach(&["speech", "parse", &words, "-m", &model, "--format", "penn"], "").success();
    assert_eq!(output.matches("(X ").count(), 2, "{output}");
}
