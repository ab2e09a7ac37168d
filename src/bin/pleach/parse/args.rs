//! The options of `pleach parse`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use pleach::{Decoder, Error, Format, Grammar, Options, Result};

use crate::console;
use crate::grammar::GrammarArgs;
use crate::output::OutputArgs;
use crate::source::EncodingArgs;
use crate::stream::Segmentation;

/// Parse sentences and print their trees
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  echo 'The owl caught a mouse.' | pleach parse --format pretty
  echo 'I saw the owl with a telescope.' | pleach parse --format svg > tree.svg
  pleach parse story.txt --phrases NP,PP
  pleach parse notes/ README.md --format json
  pleach parse story.txt --k-best 5
  pleach parse story.txt --format conllu
  pleach parse story.txt --phrases NP-SBJ
  pleach parse transcript.txt -g spoken-english --input lines --encoding windows-1252
  pleach parse commands.txt -g rules.pleach --input tokens --count
  pleach parse sentences.txt -g mine.pleach --input tokens --format json")]
pub struct Args {
    /// Files of text, or directories of them; `-` is standard input
    #[arg(value_name = "PATH", default_value = "-")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub grammar: GrammarArgs,
    /// The layout of the input [default: markdown for .md and .markdown, conllu for .conllu, else text]
    #[arg(long, value_enum)]
    pub input: Option<InputLayout>,
    #[command(flatten)]
    pub encoding: EncodingArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t = OutputFormat::Penn)]
    format: OutputFormat,
    /// Name the file and line in each record, as is the default for several files or a directory
    #[arg(long)]
    locations: bool,
    /// Omit the file and line from each record
    #[arg(long, conflicts_with = "locations")]
    no_locations: bool,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub parser: ParserArgs,
    /// The decoding algorithm [default: max-rule for a latent grammar, viterbi for any other]
    #[arg(long, value_enum)]
    decoder: Option<DecoderName>,
    /// Add the posteriors of nodes and spans, and the log partition function, to JSON output
    #[arg(long)]
    posteriors: bool,
    /// Add each token's head, relation and UPOS tag to JSON output
    #[arg(long)]
    dependencies: bool,
    /// Write function tags after the labels, as in NP-SBJ
    #[arg(long, conflicts_with = "binarised")]
    function_tags: bool,
    /// Print up to K best distinct trees, and then a blank line; at most 10000
    #[arg(long, value_name = "K")]
    k_best: Option<usize>,
    /// Print N trees sampled from the posterior distribution, and then a blank line; at most 10000
    #[arg(long, value_name = "N", conflicts_with = "k_best")]
    samples: Option<NonZeroUsize>,
    /// The random seed for --samples, which is combined with the sentence's words
    #[arg(long, value_name = "N", default_value_t = 0, requires = "samples")]
    seed: u64,
    /// Keep the intermediate nodes that binarize a node X, labelled @X
    #[arg(long, alias = "binarized")]
    binarised: bool,
    /// Print the number of parses under a rule-based grammar, instead of a tree
    #[arg(long, conflicts_with_all = ["k_best", "samples", "binarised", "posteriors", "phrases", "dependencies", "function_tags"])]
    count: bool,
}

/// The options of every command that parses text with a grammar.
#[derive(clap::Args)]
#[group(skip)]
pub struct ParserArgs {
    /// Disable pruning, so that the decoder searches all trees; much slower
    #[arg(long)]
    exact: bool,
    /// Prune spans whose first-pass posterior is below P; higher is faster [default: the grammar's]
    #[arg(long, value_name = "P", conflicts_with = "exact")]
    threshold: Option<f32>,
    /// Trade accuracy for speed: from 1, the most accurate, to 5, the fastest [default: 2]
    #[arg(long, value_name = "S", conflicts_with_all = ["exact", "threshold"])]
    speed: Option<u32>,
    /// Parse sentences of more than N tokens in pieces
    #[arg(long, value_name = "N", default_value_t = Options::default().max_length)]
    max_length: usize,
    /// Parse a sentence in pieces if its charts need more than this many MiB in one thread
    #[arg(long, value_name = "MIB", default_value_t = Options::default().memory_limit >> 20)]
    memory_limit: usize,
    /// Stop parsing a sentence after this long, and write fragments with the status timed_out
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// The number of parsing threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

fn parse_timeout(seconds: &str) -> Result<Duration, &'static str> {
    (seconds.parse().ok())
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|timeout| !timeout.is_zero())
        .ok_or("the timeout must be a finite number of seconds, at least 1e-9")
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum InputLayout {
    /// Running text
    Text,
    /// A Markdown document, of which only the prose is parsed
    Markdown,
    /// One untokenized sentence per line
    Lines,
    /// One sentence per line, with whitespace between tokens
    Tokens,
    /// One sentence per line, as word/TAG tokens
    Tagged,
    /// One JSON object per line, with tokens or text, constraints and an id
    Jsonl,
    /// CoNLL-U, of which the words are parsed
    Conllu,
}

impl InputLayout {
    /// The layout that a file's extension implies.
    pub fn from_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "md" | "markdown" => Some(Self::Markdown),
            "conllu" => Some(Self::Conllu),
            _ => None,
        }
    }

    pub fn get_segmentation(self) -> Segmentation {
        match self {
            Self::Text => Segmentation::Text,
            Self::Markdown => Segmentation::Markdown,
            Self::Conllu => Segmentation::Conllu,
            Self::Lines | Self::Tokens | Self::Tagged | Self::Jsonl => Segmentation::Lines,
        }
    }

    /// Whether sentences can span lines, and byte offsets index the file.
    pub fn is_running_text(self) -> bool {
        matches!(self, Self::Text | Self::Markdown)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum OutputFormat {
    /// Penn brackets, one tree per line
    Penn,
    /// Penn brackets, indented
    Indented,
    /// Text drawings that fit the terminal
    Pretty,
    /// One JSON object per line, with ranges, a log probability and a status
    Json,
    /// An SVG image of the trees
    Svg,
    /// An SVG image of the span posteriors
    Chart,
    /// Universal Dependencies in CoNLL-U
    Conllu,
    /// An SVG image of the dependencies
    Arcs,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecoderName {
    /// The tree that maximizes the posteriors of its rules
    MaxRule,
    /// The tree of the most probable derivation
    Viterbi,
}

/// What is written for each sentence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputMode {
    Tree,
    KBest,
    Samples,
    Count,
}

impl ParserArgs {
    pub fn to_options(&self) -> Options {
        let mut options = Options::default();
        options.exact = self.exact;
        options.threshold = self.threshold;
        options.speed = self.speed.unwrap_or(options.speed);
        options.max_length = self.max_length;
        options.memory_limit = self.memory_limit.saturating_mul(1 << 20);
        options.sentence_timeout = self.timeout;
        options
    }

    /// Warns of the options that the grammar makes ineffective.
    pub fn warn_ineffective_options(&self, grammar: &Grammar) {
        let options =
            [("--speed", self.speed.is_some()), ("--threshold", self.threshold.is_some())];
        for (option, is_set) in options {
            if is_set && grammar.is_rule_based() {
                console::warn_no_effect(option, "with a rule-based grammar, which is never pruned");
            }
        }
    }
}

impl Args {
    pub fn to_options(&self, grammar: &Grammar) -> Options {
        let (mut options, format) = (self.parser.to_options(), self.format());
        options.dependencies = matches!(format, Format::Conllu | Format::Arcs)
            || self.dependencies && format == Format::Json;
        options.function_tags = self.function_tags
            || grammar.has_function_tags() && self.output.selects_function_tags();
        options.posteriors = self.posteriors || format == Format::Chart;
        options.log_probabilities =
            format == Format::Json || self.k_best.is_some() || self.samples.is_some();
        options.k_best = self.k_best.unwrap_or(1);
        (options.samples, options.seed) = (self.samples.map_or(0, NonZeroUsize::get), self.seed);
        (options.binarised, options.count) = (self.binarised, self.count);
        options.decoder = self.decoder.map(|name| match name {
            DecoderName::MaxRule => Decoder::MaxRule,
            DecoderName::Viterbi => Decoder::Viterbi,
        });
        options
    }

    /// Whether records name their file and line.
    pub fn writes_locations(&self) -> bool {
        let has_several_files = self.paths.len() > 1 || self.paths.iter().any(|path| path.is_dir());
        self.locations || has_several_files && !self.no_locations
    }

    pub fn select_output_mode(&self) -> Result<OutputMode> {
        let is_list = self.k_best.is_some() || self.samples.is_some();
        match self.format {
            OutputFormat::Penn | OutputFormat::Json if self.count => Ok(OutputMode::Count),
            _ if self.count => Err(Error::argument("--count needs --format penn or json")),
            OutputFormat::Chart | OutputFormat::Conllu | OutputFormat::Arcs if is_list => {
                let value = self.format.to_possible_value().expect("no format is hidden");
                let name = value.get_name();
                Err(Error::argument(format!(
                    "--format {name} cannot be used with --k-best or --samples"
                )))
            }
            _ if self.k_best.is_some() => Ok(OutputMode::KBest),
            _ if is_list => Ok(OutputMode::Samples),
            _ => Ok(OutputMode::Tree),
        }
    }

    /// Warns of the options that the format or the grammar makes ineffective.
    pub fn warn_ineffective_options(&self, grammar: &Grammar) {
        self.parser.warn_ineffective_options(grammar);
        let format = self.format();
        let omits_posteriors = !matches!(format, Format::Json | Format::Chart);
        let prints_only_samples = self.samples.is_some() && format != Format::Json;
        let is_image = matches!(format, Format::Svg | Format::Chart | Format::Arcs);
        let shows_dependencies = matches!(format, Format::Json | Format::Conllu | Format::Arcs);
        let omits_function_tags = matches!(format, Format::Chart | Format::Conllu | Format::Arcs);
        let cases = [
            ("--locations", self.locations && is_image, "when the output is SVG"),
            ("--posteriors", self.posteriors && omits_posteriors, "without --format json"),
            (
                "--dependencies",
                self.dependencies && !shows_dependencies,
                "unless the format is json, conllu or arcs",
            ),
            (
                "--function-tags",
                self.function_tags && omits_function_tags,
                "when the format is chart, conllu or arcs",
            ),
            ("--decoder", self.decoder.is_some() && self.count, "with --count"),
            ("--decoder", self.decoder.is_some() && prints_only_samples, "on --samples"),
            ("--heads", self.output.heads.is_some() && self.count, "with --count"),
        ];
        for (option, _, reason) in cases.into_iter().filter(|(_, applies, _)| *applies) {
            console::warn_no_effect(option, reason);
        }
    }

    pub fn format(&self) -> Format {
        match self.format {
            OutputFormat::Penn => Format::Penn,
            OutputFormat::Indented => Format::Indented,
            OutputFormat::Pretty => Format::Pretty,
            OutputFormat::Svg => Format::Svg,
            OutputFormat::Chart => Format::Chart,
            OutputFormat::Json => Format::Json,
            OutputFormat::Conllu => Format::Conllu,
            OutputFormat::Arcs => Format::Arcs,
        }
    }
}
