//! Supplies `search` and `complexity` with the trees of files and directories, which it reads
//! from Penn text or obtains by parsing.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pleach::tree::{HeadRules, ReadOptions, Tree};
use pleach::{Error, Grammar, Options, Parser, Result};

use crate::console;
use crate::file_check::format_input_name;
use crate::grammar::GrammarArgs;
use crate::output::RecordWriter;
use crate::parse::{BatchParser, InputLayout, ParserArgs};
use crate::source::{EncodingArgs, add_encoding_hint, for_each_input_file};
use crate::stream::{Batch, BatchProcessor, Stream};

/// What an input file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputFormat {
    Penn,
    Sentences(InputLayout),
}

impl clap::ValueEnum for InputFormat {
    fn value_variants<'a>() -> &'a [Self] {
        static VARIANTS: std::sync::LazyLock<Vec<InputFormat>> = std::sync::LazyLock::new(|| {
            let layouts = InputLayout::value_variants().iter().copied();
            [InputFormat::Penn].into_iter().chain(layouts.map(InputFormat::Sentences)).collect()
        });
        &VARIANTS
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        match self {
            Self::Penn => Some(clap::builder::PossibleValue::new("penn").help("Penn trees")),
            Self::Sentences(layout) => layout.to_possible_value(),
        }
    }
}

/// The options for reading and parsing the input.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Reading and parsing")]
pub struct CorpusArgs {
    #[command(flatten)]
    pub encoding: EncodingArgs,
    #[command(flatten)]
    pub grammar: GrammarArgs,
    #[command(flatten)]
    pub parser: ParserArgs,
}

/// Where a tree comes from.
#[derive(Clone, Copy)]
pub struct TreeLocation<'a> {
    pub file: &'a str,
    /// The line on which the tree or its sentence starts.
    pub line_number: u64,
    /// Counts from 1 across all input.
    pub tree_number: u64,
    /// Whether the line breaks in the sentence's text are those of the file.
    pub is_running_text: bool,
}

/// The per-thread state that turns trees into output.
pub trait TreeProcessor {
    /// Appends the records of `tree` to `output`.
    fn process_tree(
        &mut self,
        tree: &Tree,
        location: TreeLocation,
        output: &mut String,
    ) -> Result<()>;
}

pub struct Corpus<'a> {
    pub args: &'a CorpusArgs,
    pub paths: &'a [PathBuf],
    pub select_format: &'a dyn Fn(&Path) -> InputFormat,
    pub read_options: ReadOptions,
    /// The head rules of parsed sentences, if not the English ones.
    pub head_rules: Option<Arc<HeadRules>>,
    pub function_tags: FunctionTagMode,
}

/// Whether parsed sentences get function tags.
#[derive(Clone, Copy)]
pub enum FunctionTagMode {
    Off,
    IfSupported,
    Required,
}

impl Corpus<'_> {
    /// Writes the records of every tree to `writer` in input order, and calls `finish_file` with
    /// the name of each file after its last tree.
    pub fn process<P: TreeProcessor, W: Write>(
        &self,
        create_processor: impl Fn() -> Result<P> + Clone + Send + 'static,
        writer: &mut RecordWriter<W>,
        mut finish_file: impl FnMut(&str, &mut RecordWriter<W>) -> Result<()>,
    ) -> Result<()> {
        let (mut tree_count, mut parser_config) = (0, None);
        let mut penn_processor = create_processor()?;
        for_each_input_file(self.paths, |file, is_directory| {
            let is_used = match (self.select_format)(file) {
                InputFormat::Penn => {
                    let processor = &mut penn_processor;
                    self.read_trees(file, is_directory, processor, writer, &mut tree_count)?
                }
                InputFormat::Sentences(layout) => {
                    let config = match &parser_config {
                        Some(config) => config,
                        None => parser_config.insert(self.create_parser_config()?),
                    };
                    let create_worker = create_worker_factory(
                        config.clone(),
                        layout,
                        create_processor.clone(),
                        format_input_name(file),
                        tree_count,
                    );
                    tree_count += self.parse_sentences(file, layout, create_worker, writer)?;
                    true
                }
            };
            if is_used {
                finish_file(&format_input_name(file), writer)?;
            }
            Ok(is_used)
        })?;
        if parser_config.is_none() && self.args.grammar.grammar.is_some() {
            console::warn_no_effect("--grammar", "on Penn trees; see --input");
        }
        Ok(())
    }

    /// Returns false if `file` is in a directory and is not a treebank.
    fn read_trees(
        &self,
        file: &Path,
        is_in_directory: bool,
        processor: &mut impl TreeProcessor,
        writer: &mut RecordWriter<impl Write>,
        tree_count: &mut u64,
    ) -> Result<bool> {
        let mut reader = self.args.encoding.open_treebank(file)?.with_options(self.read_options);
        let (name, mut output, can_block) =
            (format_input_name(file), String::new(), !file.is_file());
        while let Some(result) = reader.next() {
            let tree = match result.map_err(add_encoding_hint) {
                Ok(tree) => tree,
                Err(error) if reader.is_foreign() && is_in_directory => {
                    console::report_skipped(format_args!("{error}; file skipped"));
                    return Ok(false);
                }
                Err(error) if reader.is_foreign() => {
                    let message = format!("{error}; use --input text to parse it");
                    return Err(Error::new(error.kind(), message));
                }
                Err(error) if reader.has_failed() => return Err(error),
                Err(error) => {
                    console::report_skipped(error);
                    *tree_count += 1;
                    continue;
                }
            };
            *tree_count += 1;
            let line_number = *reader.tree_lines().start() as u64;
            let location = TreeLocation {
                file: &name,
                line_number,
                tree_number: *tree_count,
                is_running_text: false,
            };
            output.clear();
            process_located_tree(processor, &tree, location, &mut output)?;
            writer.write_records(&output)?;
            if can_block && !output.is_empty() {
                writer.flush()?;
            }
        }
        Ok(true)
    }

    fn create_parser_config(&self) -> Result<(Grammar, Options)> {
        let mut options = self.args.parser.to_options();
        options.heads = self.head_rules.clone();
        let grammar = self.args.grammar.load()?;
        options.function_tags = match self.function_tags {
            FunctionTagMode::Off => false,
            FunctionTagMode::IfSupported => grammar.has_function_tags(),
            FunctionTagMode::Required => true,
        };
        // Invalid options are reported before the command blocks on input.
        Parser::new(&grammar, &options)?;
        self.args.parser.warn_ineffective_options(&grammar);
        Ok((grammar, options))
    }

    /// Returns the number of sentences.
    fn parse_sentences<P: TreeProcessor>(
        &self,
        file: &Path,
        layout: InputLayout,
        create_worker: impl Fn() -> Result<Worker<P>> + Clone + Send + 'static,
        writer: &mut RecordWriter<impl Write>,
    ) -> Result<u64> {
        let stream = Stream {
            source: self.args.encoding.open(file)?,
            segmentation: layout.get_segmentation(),
            thread_count: pleach::train::thread_count(self.args.parser.threads)?,
            trees_per_sentence: 1,
        };
        let mut sentence_count = 0;
        stream.write_batches(create_worker, writer, |batch| {
            sentence_count += batch.records.len() as u64;
            Ok(())
        })?;
        Ok(sentence_count)
    }
}

fn process_located_tree(
    processor: &mut impl TreeProcessor,
    tree: &Tree,
    location: TreeLocation,
    output: &mut String,
) -> Result<()> {
    (processor.process_tree(tree, location, output))
        .map_err(|error| error.at(format_args!("{}:{}", location.file, location.line_number)))
}

fn create_worker_factory<P>(
    (grammar, options): (Grammar, Options),
    layout: InputLayout,
    create_processor: impl Fn() -> Result<P> + Clone + Send + 'static,
    file: String,
    earlier_tree_count: u64,
) -> impl Fn() -> Result<Worker<P>> + Clone + Send + 'static {
    move || {
        let parser = BatchParser::new(Parser::new(&grammar, &options)?, layout);
        Ok(Worker {
            parser,
            processor: create_processor()?,
            file: file.clone(),
            earlier_tree_count,
        })
    }
}

/// Parses the batches of one file, and passes each tree to a processor.
struct Worker<P> {
    parser: BatchParser,
    processor: P,
    file: String,
    /// The number of trees in the earlier files.
    earlier_tree_count: u64,
}

impl<P: TreeProcessor> BatchProcessor for Worker<P> {
    fn process_batch(&mut self, batch: &mut Batch) -> Result<()> {
        let is_running_text = self.parser.layout.is_running_text();
        self.parser.parse_records(batch, |batch, index, parse, _| match parse {
            Ok(parse) => {
                let location = TreeLocation {
                    file: &self.file,
                    line_number: batch.records[index].line_number,
                    tree_number: self.earlier_tree_count
                        + batch.first_record_index
                        + index as u64
                        + 1,
                    is_running_text,
                };
                process_located_tree(&mut self.processor, parse.tree(), location, &mut batch.output)
            }
            Err(error) => {
                batch.add_warning(index, format!("skipped: {error}"), true);
                Ok(())
            }
        })
    }
}
