//! Tests on real corpora, a module for each topic. `PLEACH_SHARED` names the directory that holds
//! `data` and `peers`; run them with `cargo test --test corpus -- --ignored`.
#![cfg(feature = "cli")]

mod berkeley;
#[allow(dead_code, reason = "the command-line tests use the rest")]
#[path = "../support/command.rs"]
mod command;
mod counts;
mod dependencies;
mod function_tags;
mod latent;
mod markov;
mod rules;
mod search;
mod speech;
mod subtitles;
mod text;
mod threads;
mod treebanks;

use std::path::PathBuf;

/// The path of a file or directory under `PLEACH_SHARED`, such as `data/craft/dev.mrg`.
fn shared(relative: &str) -> PathBuf {
    let root =
        std::env::var_os("PLEACH_SHARED").expect("PLEACH_SHARED names the corpora's directory");
    let path = PathBuf::from(root).join(relative);
    assert!(path.exists(), "{} is missing", path.display());
    path
}
