//! Runs the fuzz targets as ordinary tests: on their seeds, on mutations of the seeds, and on
//! random bytes. The inputs are the same in every run.
#![cfg(all(feature = "induce", feature = "query", feature = "train", feature = "transcripts"))]
#![allow(unused_attributes, reason = "each target is also a crate root with `#![no_main]`")]

// The targets import these crates. This file provides the items that they use.
extern crate self as libfuzzer_sys;
extern crate self as pleach_fuzz;

#[path = "../fuzz/src/lib.rs"]
mod shared;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use ::arbitrary;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
pub(crate) use shared::*;

/// The number of random inputs for each target, and of mutated seeds.
const CASE_COUNT: u32 = 300;
const MAX_RANDOM_BYTES: usize = 256;
const MAX_EDITS: usize = 4;

/// Replaces `libfuzzer_sys::fuzz_target!`.
macro_rules! define_replay_test {
    (|$data:ident: &[u8]| $body:block) => {
        fn run_input($data: &[u8]) $body

        #[test]
        fn seeds_and_generated_inputs_pass() {
            crate::replay_target(module_path!().rsplit("::").next().unwrap(), run_input);
        }
    };
}
pub(crate) use define_replay_test as fuzz_target;

#[path = "../fuzz/fuzz_targets"]
mod targets {
    mod berkeley;
    mod calls;
    mod chart;
    mod conllu;
    mod diora;
    mod load;
    mod pattern;
    #[cfg(feature = "recognizer")]
    mod recognizer;
    mod rules;
    mod subtitles;
    mod tokenizer;
    mod transcripts;
    mod treebank;
    mod vectors;
}

/// The files in a subdirectory of `fuzz`, sorted by name.
fn list_files(directory: &str) -> Vec<PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz").join(directory);
    let mut paths: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A position, the number of bytes to remove there, and the bytes to insert.
type Edit = (Index, usize, Vec<u8>);

/// Replaces, inserts or deletes bytes of a seed.
fn mutate_seed((mut bytes, edits): (Vec<u8>, Vec<Edit>)) -> Vec<u8> {
    for (index, removed_count, inserted) in edits {
        let start = index.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + removed_count), inserted);
    }
    bytes
}

fn run_cases(inputs: impl Strategy<Value = Vec<u8>>, run_input: fn(&[u8])) {
    let config = Config { cases: CASE_COUNT, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::default()));
    let result = runner.run(&inputs, |input| {
        run_input(&input);
        Ok(())
    });
    result.unwrap();
}

fn replay_target(name: &str, run_input: fn(&[u8])) {
    run_cases(vec(any::<u8>(), 0..MAX_RANDOM_BYTES), run_input);
    // A target that reads its input as a sequence of choices needs no seeds.
    if list_files("seeds").iter().any(|directory| directory.ends_with(name)) {
        let paths = list_files(&format!("seeds/{name}"));
        let seeds: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
        for (path, seed) in paths.iter().zip(&seeds) {
            println!("seed {}", path.display());
            run_input(seed);
        }
        let edits = vec((any::<Index>(), 0..3_usize, vec(any::<u8>(), 0..3)), 1..=MAX_EDITS);
        run_cases((select(seeds), edits).prop_map(mutate_seed), run_input);
    }
}

#[test]
fn every_target_and_seed_directory_is_replayed() {
    for path in [list_files("fuzz_targets"), list_files("seeds")].concat() {
        let declaration = format!("mod {};", path.file_stem().unwrap().display());
        assert!(include_str!("fuzz.rs").contains(&declaration), "add `{declaration}`");
    }
}
