//! `pleach search`.

use serde_json::{Value, json};

use crate::command::{command, run_to_completion};
use crate::{Scratch, pleach};

const TREES: &str = "\
( (S (NP-SBJ (NN barn) (NN owl))
     (VP (VBZ hunts) (NP (-NONE- *)))) )
(ROOT (INTJ (UH Oh) (-LRB- -LRB-)))
(ROOT (NP (NN =SUM-LRB-A1-RRB-) (, ,) (NN \"mice\")))
";

fn search(args: &[&str]) -> String {
    pleach(&[&["search"], args].concat(), TREES).success()
}

fn parse_json_lines(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Compiles a grammar that parses `owls hunt mice .` and `mice hide .`
fn compile_grammar(scratch: &Scratch) -> String {
    let rules = "S -> NP VP P\nNP -> N\nVP -> V NP | V\nN -> 'owls' | 'Mice' | 'mice'\n\
                 V -> 'hunt' | 'hide'\nP -> '.'\n";
    let path = scratch.path("grammar.pleach");
    pleach(&["compile", &scratch.file("grammar.cfg", rules), "-o", &path], "").success();
    path
}

#[test]
fn the_short_flags_are_those_of_tregex() {
    let cases: &[(&[&str], &str)] = &[
        (&["VP"], "(VP (VBZ hunts)\n  (NP (-NONE- *)))\n\n"),
        (&["-s", "-NONE-"], "(-NONE- *)\n"),
        (&["-C", "@NP < NN"], "4\n"),
        (&["-C", "-o", "@NP < NN"], "2\n"),
        (&["-Cq", "NN"], "2\n"),
        (&["-C", "missing"], "0\n"),
        (&["-t", "INTJ"], "Oh (\n"),
        (&["-t", "-s", "INTJ"], "(INTJ (UH Oh) (-LRB- -LRB-))\n"),
        (&["-s", "-u", "INTJ"], "INTJ\n"),
        (&["-s", "-w", "-h", "x", "UH=x"], "(ROOT (INTJ (UH Oh) (-LRB- -LRB-)))\n"),
        (&["-s", "-n", "-h", "b", "-h", "a", "UH < __=a $+ __=b"], "2: (-LRB- -LRB-)\nOh\n"),
        (&["-u", "-f", "UH"], "# standard input\nUH\n"),
        (&["-x", "owl|UH"], "1:7\n2:3\n"),
        (&["-x", "-C", "UH"], "2:3\n1\n"),
        (&["-v", "-s", "-C", "NN"], "(ROOT (INTJ (UH Oh) (-LRB- -LRB-)))\n2\n"),
        (&["-filter", "-C", "UH"], "1\n"),
    ];
    for (args, expected) in cases {
        assert_eq!(search(args), *expected, "{args:?}");
    }
}

#[test]
fn a_pattern_file_macros_and_head_rules_are_read() {
    let scratch = Scratch::new();
    let pattern = scratch.file("pattern", "@NOUN\n  ># @NP\n");
    let macros = scratch.file("macros", "@NOUN\t/^NN/\n");
    let trees = scratch.file("trees.mrg", TREES);
    let args = ["search", "-t", "-i", &pattern, "-macros", &macros, &trees];
    assert_eq!(pleach(&args, "").success(), "owl\n\"mice\"\n");
    let heads = scratch.file("heads", "* left\n");
    assert_eq!(
        pleach(&[&args[..], &["--heads", &heads]].concat(), "").success(),
        "barn\n=SUM(A1)\n"
    );
}

#[test]
fn records_name_the_file_and_line_across_files_and_directories() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("corpus")).unwrap();
    let first = scratch.file("first.mrg", TREES);
    let second = scratch.file("corpus/b.mrg", "\n(())\n(X (UH) Oh)\n(UH Ah)\n");
    scratch.file("corpus/README", "Owls.\n");
    let outcome =
        pleach(&["search", "--format", "json", "UH", &first, &scratch.path("corpus")], "");
    assert!(outcome.stderr.contains("README:1:1: ") && outcome.stderr.contains("b.mrg:3:1: "));
    let records = parse_json_lines(&outcome.partial_output());
    let locations: Vec<_> = records
        .iter()
        .map(|record| json!([record["file"], record["line"], record["tree"]]))
        .collect();
    assert_eq!(locations, [json!([first, 3, 2]), json!([second, 4, 6])]);
}

#[test]
fn csv_cells_are_quoted_and_are_never_formulas() {
    assert_eq!(
        search(&["--format", "csv", "NP <, __=text <- NN=last ?< VB=verb"]),
        "file,line,tree,label,byte_start,byte_end,text,sentence,text.node,last,verb\n\
         standard input,4,3,NP,0,17,\"'=SUM(A1) , \"\"mice\"\"\",\"'=SUM(A1) , \"\"mice\"\"\",\
         '=SUM(A1),\"\"\"mice\"\"\",\n"
    );
    assert!(search(&["--format", "csv", "-LRB-"]).contains(",'-LRB-,"));
}

#[test]
fn csv_cells_are_never_converted_to_numbers_or_dates() {
    let get_text_cell = |words: &str| {
        let arguments = ["search", "X", "--format", "csv"];
        let csv = pleach(&arguments, format!("(X {words})")).success();
        csv.lines().nth(1).unwrap().split(',').nth(6).unwrap().to_owned()
    };
    for text in ["007", "1e5", "$5", "3/4", "50 %", "Sept 5", "9 PM", "TRUE", "#N/A"] {
        assert_eq!(get_text_cell(text), format!("'{text}"));
    }
    for text in ["May", "5 mice", "p53 binds", "true owls", "..."] {
        assert_eq!(get_text_cell(text), text);
    }
}

#[test]
fn text_output_highlights_the_match_in_its_sentence() {
    let run = |color: &str| {
        let mut command = command(&["search", "--format", "text", "NP-SBJ"]);
        run_to_completion(command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", color), TREES)
            .success()
    };
    assert_eq!(run("0"), "standard input:1: [[barn owl]] hunts *\n");
    assert_eq!(run("1"), "standard input:1: \x1b[1;31mbarn owl\x1b[0m hunts *\n");
}

#[test]
fn text_is_parsed_and_offsets_index_the_file() {
    let scratch = Scratch::new();
    let (grammar, text) = (compile_grammar(&scratch), "Mice hide.\n\nowls\nhunt  mice.\n");
    let path = scratch.file("story.txt", text);
    let args = ["search", "VP < NP=object", &path, "--input", "text", "-g", &grammar, "--format"];
    let records = parse_json_lines(&pleach(&[&args[..], &["json"]].concat(), "").success());
    let object = json!({"node": 9, "label": "NP", "token_start": 2, "token_end": 3,
        "byte_start": 23, "byte_end": 27, "text": "mice", "penn": "(NP (N mice))"});
    let expected = json!({"file": path, "line": 4, "tree": 2, "node": 6, "label": "VP",
        "token_start": 1, "token_end": 3, "byte_start": 17, "byte_end": 27, "text": &text[17..27],
        "penn": "(VP (V hunt) (NP (N mice)))", "sentence": "owls\nhunt  mice.",
        "sentence_byte_start": 12, "nodes": {"object": object}});
    assert_eq!(records, [expected]);
    let output = pleach(&[&args[..], &["text"]].concat(), "").success();
    assert_eq!(output, format!("{path}:4: owls [[hunt mice]].\n"));
}

#[test]
fn trees_are_numbered_across_batches_threads_and_files() {
    let scratch = Scratch::new();
    let grammar = compile_grammar(&scratch);
    let path = scratch.file("lines.txt", "mice hide .\nowls hunt mice .\n".repeat(300));
    let args = ["search", "-xC", "hunt", &path, &path, "--input", "tokens", "-g", &grammar];
    let expected: String = (1..=600).map(|index| format!("{}:8\n", 2 * index)).collect();
    for thread_count in ["1", "3"] {
        let output = pleach(&[&args[..], &["--threads", thread_count]].concat(), "").success();
        assert_eq!(output, format!("{expected}600\n"));
    }
}

#[test]
fn invalid_patterns_options_and_input_are_reported() {
    let message = pleach(&["search", "NP < ]"], TREES).usage_error();
    assert!(message.contains("column 6") && message.ends_with("NP < ]\n       ^\n"), "{message}");
    let message = pleach(&["search", "-h", "y", "NP=x"], TREES).usage_error();
    assert!(
        message.contains("-h: the pattern has no node named \"y\"; valid names: x"),
        "{message}"
    );
    assert!(pleach(&["search", "NP"], "Owls hunt.\n").failure().contains("--input text"));
    assert!(pleach(&["search", "-C", "NP"], "(NP (NN owl)").failure().contains("never closes"));
    let outcome = pleach(&["search", "-s", "-h", "x", "UH ?< NP=x"], TREES);
    assert!(outcome.stderr.contains("standard input:3: \"x\" is unbound"), "{}", outcome.stderr);
    let outcome = pleach(&["search", "-s", "--format", "csv", "UH"], TREES);
    assert!(outcome.stderr.contains("-s has no effect"), "{}", outcome.stderr);
    assert!(pleach(&["search", "--help"], "").success().contains("-h, --node <NAME>"));
}
