//! `pleach induce`: unsupervised parsing and labelling.

mod label;
mod parse;
pub mod settings;
mod train;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use pleach::{Error, ErrorKind, Result};

/// Learn trees and labels from plain text, without a treebank
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  pleach induce train corpus.txt --model pcfg -o mine.pcfg
  pleach induce parse corpus.txt -m mine.pcfg | pleach induce label -m mine.pcfg")]
pub enum Command {
    Train(train::Args),
    Parse(parse::Args),
    Label(label::Args),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Train(args) => train::run(args),
        Command::Parse(args) => parse::run(args),
        Command::Label(args) => label::run(args),
    }
}

/// Reports a mismatch between input files as invalid input, and not as a wrong option.
fn to_input_error(error: Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidArgument => Error::input(error.to_string()),
        _ => error,
    }
}

/// Parses the name of one of the values in `all`.
fn create_value_parser<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).map(move |argument| {
        *all.iter().find(|&&value| name(value) == argument).expect("clap checked the name")
    })
}
