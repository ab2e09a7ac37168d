//! Files of every released format version, which must open and give the output that they gave then.

use crate::command::{Scratch, pleach};

const VERSIONS: [u32; 2] = [1, 2];

fn fixture_path(version: u32, name: &str) -> String {
    format!("{}/tests/fixtures/v{version}/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The path of an input file. All versions share those.
fn input_path(name: &str) -> String {
    fixture_path(1, name)
}

#[track_caller]
fn assert_output(args: &[&str], version: u32, name: &str) {
    let expected = std::fs::read_to_string(fixture_path(version, &format!("{name}.out"))).unwrap();
    assert_eq!(pleach(args, "").success(), expected, "{name} of version {version}");
}

#[track_caller]
fn assert_induced_trees(model: &str, version: u32) {
    let args = ["induce", "parse", &input_path("text.txt"), "--input", "tokens", "-m", model];
    assert_output(&args, version, "induced");
}

#[test]
fn grammars_parse() {
    for version in VERSIONS {
        for name in ["written", "markov", "scored", "imported"] {
            let grammar = fixture_path(version, &format!("{name}.pleach"));
            let args = ["parse", &input_path("text.txt"), "--input", "tokens", "-g", &grammar];
            assert_output(&args, version, name);
        }
    }
}

#[test]
fn a_grammar_gives_dependencies_and_function_tags() {
    let (text, grammar) = (input_path("text.txt"), fixture_path(2, "annotated.pleach"));
    for (flag, name) in [("--format=conllu", "dependencies"), ("--function-tags", "function_tags")]
    {
        assert_output(&["parse", &text, "--input", "tokens", "-g", &grammar, flag], 2, name);
    }
}

#[test]
fn info_gives_the_format_version_of_the_file() {
    for version in VERSIONS {
        for name in ["scored.pleach", "text.diora"] {
            let output = pleach(&["info", &fixture_path(version, name)], "").success();
            assert!(output.contains(&format!("format version {version}\n")), "{output}");
        }
    }
}

#[test]
fn diora_models_and_clusters_parse_and_label() {
    for version in VERSIONS {
        let [model, trees, clusters, speech_model] =
            ["text.diora", "induced.out", "text.clusters", "speech.diora"]
                .map(|name| fixture_path(version, name));
        assert_induced_trees(&model, version);
        let args = ["induce", "label", &trees, "-m", &model, "--centroids", &clusters];
        assert_output(&args, version, "labelled");
        let args = ["speech", "parse", &input_path("frames.npy"), "-m", &speech_model];
        assert_output(&args, version, "speech");
    }
}

#[test]
fn a_diora_checkpoint_resumes_to_its_model() {
    for version in VERSIONS {
        let scratch = Scratch::new();
        let contents = std::fs::read(fixture_path(version, "text.checkpoint")).unwrap();
        let (checkpoint, model) = (scratch.file("checkpoint", contents), scratch.path("model"));
        let text = input_path("text.txt");
        let mut args = vec!["induce", "train", &text, "--checkpoint", &checkpoint, "-o", &model];
        args.extend("--input tokens --size 8 --vector-size 4 --codes 2".split(' '));
        let outcome = pleach(&args, "");
        assert!(outcome.stderr.contains("resuming after step"), "{}", outcome.stderr);
        assert_induced_trees(&model, version);
    }
}
