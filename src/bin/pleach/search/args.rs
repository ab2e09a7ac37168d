//! The options of `pleach search`.

use std::ffi::OsString;
use std::path::PathBuf;

use pleach::query::MatchMode;

use crate::console;
use crate::corpus::{CorpusArgs, InputFormat};

/// Find the nodes of trees, or of parsed text, that match a Tregex pattern
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
#[command(override_usage = "\
pleach search [OPTIONS] <PATTERN> [PATH]...
       pleach search [OPTIONS] -i <FILE> [PATH]...")]
#[command(after_help = "\
Examples:
  pleach search 'NP < PP' treebank/
  pleach search -C -o 'S < (VP <# VBD)' dev.mrg
  pleach search -s -h object 'VP < NP=object' dev.mrg
  pleach search 'VP < VBN $- /^VB/' essays/ --input text --format text
  pleach search 'VP < /^VB/=verb < NP=object' story.txt --input text --format csv")]
pub struct Args {
    /// The Tregex pattern
    #[arg(allow_hyphen_values = true, required_unless_present = "pattern_file")]
    pub pattern: Option<OsString>,
    /// Files, or directories of them; `-` is standard input [default: -]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The format of the input; anything but Penn trees is parsed first [default: markdown for .md and .markdown, conllu for .conllu, else penn]
    #[arg(long, value_enum)]
    pub input: Option<InputFormat>,
    /// The output format
    #[arg(long, value_enum, default_value_t = OutputFormat::Penn)]
    pub format: OutputFormat,
    /// Read the pattern from FILE
    #[arg(short = 'i', long, value_name = "FILE")]
    pub pattern_file: Option<PathBuf>,
    /// Rewrite the pattern with each line of FILE: a regex, a tab and a replacement
    #[arg(long, value_name = "FILE")]
    pub macros: Option<PathBuf>,
    /// The head rules for the relations with # [default: the English rules]
    #[arg(long, value_name = "FILE")]
    pub heads: Option<PathBuf>,
    /// Add function tags to the labels of parsed text, as is the default if the pattern has one, such as NP-SBJ
    #[arg(long)]
    pub function_tags: bool,
    /// Read standard input, as is the default without a PATH
    #[arg(long, hide = true, conflicts_with = "paths")]
    filter: bool,
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    pub penn: PennArgs,
    #[command(flatten)]
    pub corpus: CorpusArgs,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help, help_heading = None)]
    help: Option<bool>,
}

#[derive(Clone, Copy, clap::Args)]
#[group(skip)]
pub struct SelectionArgs {
    /// Print the number of matches instead of the matches
    #[arg(short = 'C', long)]
    pub count: bool,
    /// Keep only the first match at each root
    #[arg(short = 'o', long)]
    first_per_root: bool,
    /// Keep only the first match in each tree
    #[arg(short = 'q', long)]
    first_per_tree: bool,
    /// Print the trees that have no match; -C then counts those that have one
    #[arg(short = 'v', long)]
    pub invert: bool,
}

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Penn output")]
pub struct PennArgs {
    /// Print each tree on one line
    #[arg(short = 's', long)]
    pub one_line: bool,
    /// Print only the words
    #[arg(short = 't', long)]
    pub words: bool,
    /// Print only the label
    #[arg(short = 'u', long)]
    pub label: bool,
    /// Print the whole tree for each match
    #[arg(short = 'w', long)]
    pub whole_tree: bool,
    /// Print the node with this name instead of the match's root; may be repeated
    #[arg(short = 'h', long = "node", value_name = "NAME")]
    pub node_names: Vec<String>,
    /// Print the tree's number before each match
    #[arg(short = 'n', long)]
    pub tree_numbers: bool,
    /// Print a line `# FILE` before each match
    #[arg(short = 'f', long)]
    pub file_names: bool,
    /// Print the numbers of each match's tree and root, as tree:node
    #[arg(short = 'x', long)]
    pub node_numbers: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    /// Penn brackets, as Tregex prints them
    Penn,
    /// One line per match: file, line and the sentence with the match highlighted
    Text,
    /// One JSON object per match, with its location, text and named nodes
    Json,
    /// A header, and one row per match with its location, text and named nodes
    Csv,
}

impl SelectionArgs {
    pub fn get_match_mode(self) -> MatchMode {
        match (self.first_per_tree || self.invert, self.first_per_root) {
            (true, _) => MatchMode::FirstPerTree,
            (_, true) => MatchMode::FirstPerRoot,
            _ => MatchMode::All,
        }
    }
}

impl Args {
    pub fn warn_ineffective_options(&self) {
        let penn = &self.penn;
        let flags = [
            ("-s", penn.one_line),
            ("-t", penn.words),
            ("-u", penn.label),
            ("-w", penn.whole_tree),
            ("-h", !penn.node_names.is_empty()),
            ("-n", penn.tree_numbers),
            ("-f", penn.file_names),
            ("-x", penn.node_numbers),
        ];
        for (flag, is_set) in flags {
            if is_set && self.format != OutputFormat::Penn {
                console::warn_no_effect(flag, "without --format penn");
            }
        }
    }
}

/// Respells Tregex's `-filter` and `-macros` in a `pleach search` command line with two hyphens,
/// because clap would read them as groups of short flags.
pub fn translate_tregex_flags(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    if arguments.get(1).is_some_and(|command| command == "search") {
        let options = arguments.iter_mut().take_while(|argument| *argument != "--");
        for option in options.filter(|option| *option == "-filter" || *option == "-macros") {
            *option = format!("-{}", option.display()).into();
        }
    }
    arguments
}
