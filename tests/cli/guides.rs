//! Runs the `console` blocks of the task guides.
#![cfg(all(unix, feature = "english"))]

use crate::command::Scratch;
use crate::shell::run_shell;

/// Runs each `$` line, checks the output that the guide shows for it, and returns their number.
fn run_guide(scratch: &Scratch, guide: &str) -> usize {
    let blocks = guide.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    for step in &steps {
        let (script, expected) = step.split_once('\n').unwrap_or((step, ""));
        let output = run_shell(scratch, script).success();
        if !expected.is_empty() {
            assert_eq!(output.trim_end(), expected.trim_end(), "{script}");
        }
    }
    steps.len()
}

#[test]
fn search_guide_prints_the_documented_output() {
    let scratch = Scratch::new();
    assert_eq!(run_guide(&scratch, include_str!("../../docs/guides/search-a-corpus.md")), 7);
    let csv = std::fs::read_to_string(scratch.path("objects.csv")).unwrap();
    assert!(csv.trim_end().ends_with(",caught,a mouse"), "{csv}");
}

#[test]
fn dependencies_page_prints_the_documented_output() {
    assert_eq!(run_guide(&Scratch::new(), include_str!("../../docs/dependencies.md")), 4);
}

#[test]
fn domain_guide_commands_succeed() {
    let scratch = Scratch::new();
    let tree = "(ROOT (S (NP (GENE p53)) (VP (VBZ binds))))\n";
    scratch.file("domain.mrg", tree.repeat(250));
    scratch.file("test.mrg", tree);
    scratch.file("domain.txt", "p53 binds\n");
    let guide = include_str!("../../docs/guides/adapt-to-a-domain.md");
    // The default number of cycles takes most of the time.
    let guide = guide.replace("--init english", "--init english --cycles 1");
    assert_eq!(run_guide(&scratch, &guide), 6);
    assert_eq!(run_shell(&scratch, "pleach parse domain.txt -g domain.pleach").success(), tree);
}
