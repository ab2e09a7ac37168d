//! `pleach train`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::{Scratch, pleach};

const TREES: &str = "\
(ROOT (S (NP (DT The) (JJ old) (NN owl)) (VP (VBD caught) (NP (DT a) (NN mouse))) (. .)))
(ROOT (S (NP (NNS Mice)) (VP (VBP hide)) (. .)))
";

#[test]
fn the_same_trees_give_the_same_file_however_they_are_saved() {
    let scratch = Scratch::new();
    let (clean, other) = (scratch.path("clean.pleach"), scratch.path("other.pleach"));
    pleach(&["train", "-", "-o", &clean], TREES).success();
    let saved = scratch.file("saved.mrg", format!("\u{FEFF}{}", TREES.replace('\n', "\r\n\r\n")));
    assert_eq!(pleach(&["train", &saved, "-o", &other], "").success(), "");
    assert!(std::fs::read(clean).unwrap() == std::fs::read(other).unwrap());
}

#[test]
fn trees_left_out_for_their_length_are_counted() {
    let scratch = Scratch::new();
    let grammar = scratch.path("g.pleach");
    let outcome = pleach(&["train", "-", "-o", &grammar, "--max-length", "3"], TREES);
    assert!(outcome.stderr.contains("trees: 1 (1 more left out"), "{}", outcome.stderr);
    outcome.success();
}

/// Trains a grammar on `TREES`, and returns its path and its bytes.
fn train_old_grammar(scratch: &Scratch) -> (String, Vec<u8>) {
    let path = scratch.path("old.pleach");
    pleach(&["train", "-", "-o", &path], TREES).success();
    let bytes = std::fs::read(&path).unwrap();
    (path, bytes)
}

#[test]
fn a_failure_names_its_cause_and_leaves_the_old_file() {
    let scratch = Scratch::new();
    let (old, old_bytes) = train_old_grammar(&scratch);
    let not_a_scorer = format!("--scorer={}", scratch.file("scorer", "text"));
    let no_scorer = format!("--init={old}");
    for (option, input, status, cause) in [
        ("--max-length=2", TREES, 1, "every tree has more than 2 words"),
        ("--seed=1", "", 1, "no trees"),
        (&not_a_scorer, TREES, 1, "scorer: not a safetensors file"),
        (&no_scorer, TREES, 2, "init must be a latent grammar with a span scorer"),
        ("--model=markov --vertical=0", TREES, 2, "vertical must be between 1 and 100, got 0"),
        ("--vertical=2", TREES, 2, "--vertical needs model markov, got latent"),
        ("--model=markov --cycles=2", TREES, 2, "--cycles needs model latent, got markov"),
        ("--cycles=7", TREES, 2, "cycles must be between 0 and 6, got 7"),
        ("--epochs=3", TREES, 2, "epochs has no effect, because no span scorer is trained"),
        ("--size=large", TREES, 2, "it needs 250 trees or dev trees, got 2 trees"),
        ("--model=markov --epochs=3", TREES, 2, "it needs 100000 tokens, got 10"),
    ] {
        let arguments: Vec<_> =
            ["train", "-", "-o", &old].into_iter().chain(option.split(' ')).collect();
        let outcome = pleach(&arguments, input);
        assert!(
            outcome.code == Some(status) && outcome.stderr.contains(cause),
            "{}",
            outcome.stderr
        );
        assert!(std::fs::read(&old).unwrap() == old_bytes);
    }
}

#[test]
fn compressed_silver_trees_give_the_same_file_and_truncated_ones_fail() {
    let scratch = Scratch::new();
    let silver = TREES.replace("owl", "hawk");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(silver.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    std::fs::create_dir(scratch.path("labelled")).unwrap();
    scratch.file("labelled/0.mrg.gz", &gzip);
    scratch.file("labelled/other.conllu.gz", "not trees");
    scratch.file("silver.mrg", &silver);
    scratch.file("silver.mrg.xz", include_bytes!("../cases/silver.mrg.xz"));
    scratch.file("truncated.mrg.gz", &gzip[..gzip.len() - 12]);

    let output = scratch.path("output.pleach");
    let train = |name| {
        let options = ["--size=small", "--epochs=1", "--silver", &scratch.path(name)];
        pleach(&[&["train", "-", "-o", &output], &options[..]].concat(), TREES)
    };
    let [plain, gzip, xz] = ["silver.mrg", "labelled", "silver.mrg.xz"].map(|name| {
        train(name).success();
        std::fs::read(&output).unwrap()
    });
    assert!(plain == gzip && plain == xz && plain.windows(4).any(|bytes| bytes == b"hawk"));
    assert!(train("truncated.mrg.gz").failure().contains("truncated.mrg.gz"));
}

#[test]
fn an_interrupted_run_leaves_the_old_file() {
    let scratch = Scratch::new();
    let trees = scratch.file("trees.mrg", TREES.repeat(10_000));
    let (old, old_bytes) = train_old_grammar(&scratch);
    let mut child = Command::new(env!("CARGO_BIN_EXE_pleach"))
        .args(["train", &trees, "-o", &old, "--cycles=6", "--threads=1"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.any(|line| line.unwrap().starts_with("cycle 1:")));
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert!(std::fs::read(old).unwrap() == old_bytes);
}

#[test]
fn the_treebank_is_not_overwritten() {
    let scratch = Scratch::new();
    let trees = scratch.file("trees.mrg", TREES);
    let message = pleach(&["train", &trees, "-o", &trees], "").failure();
    assert!(message.contains("would overwrite"), "{message}");
    assert_eq!(std::fs::read_to_string(trees).unwrap(), TREES);
}

const CONLLU: &str = "\
1\tMice\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_
2\thide\t_\tVERB\t_\t_\t0\troot\t_\t_
";

#[test]
fn dependencies_and_function_tags_are_trained_with_the_trees_or_added_later() {
    let scratch = Scratch::new();
    let (first, second) = (scratch.path("first.pleach"), scratch.path("second.pleach"));
    let conllu = scratch.file("a.conllu", format!("\u{FEFF}{}", CONLLU.replace('\n', "\r\n")));
    pleach(&["train", "-", "--conllu", &conllu, "--epochs=2", "--cycles=1", "-o", &first], TREES)
        .success();
    let summary = pleach(&["info", &first], "").success();
    assert!(
        summary.contains("dependencies: 2 relations") && !summary.contains("function tags"),
        "{summary}"
    );

    let tagged = scratch.file("tagged.mrg", TREES.replace("(S (NP", "(S (NP-SBJ"));
    let other = scratch.file("b.conllu", format!("{CONLLU}3\t.\t_\tPUNCT\t_\t_\t2\tpunct\t_\t_"));
    pleach(
        &["train", "--init", &first, "--function-tags", &tagged, "--conllu", &other, "-o", &second],
        "",
    )
    .success();
    let summary = pleach(&["info", &second], "").success();
    assert!(
        summary.contains("dependencies: 3 relations") && summary.contains("function tags"),
        "{summary}"
    );
    let [before, after] =
        [first, second].map(|path| pleach(&["parse", "-g", &path], "Mice hide.").success());
    assert_eq!(before, after);
}

#[test]
fn unusable_dependencies_and_function_tags_name_their_cause() {
    let scratch = Scratch::new();
    let (old, old_bytes) = train_old_grammar(&scratch);
    let (conllu, trees) = (scratch.file("good.conllu", CONLLU), scratch.file("trees.mrg", TREES));
    let two_roots = scratch
        .file("roots.conllu", format!("{CONLLU}\n{}", CONLLU.replace("2\tnsubj", "0\troot")));
    let unlabelled = scratch.file("unlabelled.conllu", CONLLU.replace("nsubj", "_"));
    let empty = scratch.file("empty.conllu", "");
    for (arguments, status, cause) in [
        (
            &[&trees, "--conllu", &two_roots][..],
            1,
            "roots.conllu:4: a sentence must have one root, got 2",
        ),
        (
            &[&trees, "--conllu", &unlabelled],
            1,
            "unlabelled.conllu:1: word 1 has a head, so its DEPREL",
        ),
        (&[&trees, "--conllu", &empty], 1, "empty.conllu: --conllu has no sentences"),
        (
            &[&trees, "--function-tags", &trees],
            1,
            "needs a phrase with a tag such as SBJ, got none in 2 trees",
        ),
        (&[&trees, "--conllu", &conllu, "--epochs=0"], 2, "epochs must be at least 1 with conllu"),
        (&[&trees, "--conllu", &conllu, "--model=markov"], 2, "--conllu needs model latent"),
        (&["--conllu", &conllu], 2, "need a TREEBANK or --init"),
        (&["--conllu", &conllu, "--init", &old], 2, "needs a latent grammar with a span scorer"),
        (
            &["--conllu", &conllu, "--init", &old, "--augment"],
            2,
            "--augment has no effect without a TREEBANK",
        ),
    ] {
        let outcome = pleach(&[&["train", "-o", &old], arguments].concat(), "");
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
        if status == 1 {
            outcome.failure()
        } else {
            outcome.usage_error()
        };
        assert!(std::fs::read(&old).unwrap() == old_bytes);
    }
}

#[test]
fn silver_trees_take_their_dependencies_from_the_file_beside_them() {
    let scratch = Scratch::new();
    let grammar = scratch.path("g.pleach");
    let silver = scratch.file("a.1.mrg", "(S (NP (NNS Mice)) (VP (VBP hide)))\n".repeat(2));
    let train = |conllu: String| {
        scratch.file("a.1.conllu", conllu);
        let options = ["--epochs=1", "--cycles=1", "--size=small", "-o", &grammar];
        pleach(&[&["train", "-", "--silver", &silver], &options[..]].concat(), TREES)
    };
    let message = train(CONLLU.to_owned()).failure();
    assert!(
        message.contains("a.1.conllu: it must have a sentence for each of the 2 trees"),
        "{message}"
    );
    let message = train(format!("{CONLLU}\n1\tMice\t_\tNOUN\t_\t_\t0\troot\t_\t_\n")).failure();
    assert!(
        message.contains("a.1.conllu:4: silver tree 2: its CoNLL-U sentence must have 2 words"),
        "{message}"
    );
    train(format!("{CONLLU}\n{CONLLU}")).success();
    assert!(pleach(&["info", &grammar], "").success().contains("dependencies: 2 relations"));
}
