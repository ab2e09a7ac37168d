//! Tests of the `pleach` command, with a module for each subcommand or topic.
#![cfg(feature = "cli")]

mod alternatives;
#[path = "../support/command.rs"]
mod command;
mod completions;
mod complexity;
mod decode;
mod dependencies;
mod documents;
mod encoding;
mod eval;
mod file_variants;
mod fixtures;
mod guides;
mod induce;
mod induce_pcfg;
mod jsonl;
mod limits;
mod options;
mod parse;
mod pitfalls;
mod rules;
mod safety;
mod search;
mod shell;
mod speech;
mod train;
mod treebank;
mod visualization;

use command::{Scratch, pleach};
