//! `pleach induce parse`: parses sentences with induced models.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pleach::arrays::Matrix;
use pleach::induce::{Decoding, Model, ParseOptions, Parser};
use pleach::tree::{HeadRules, Sentence};
use pleach::{Format, Result};

use crate::file_check::{FileCheck, OutputKind};
use crate::output::{OutputArgs, TreeFormat, TreeFormatter};
use crate::source::EncodingArgs;
use crate::stream::{Batch, BatchProcessor, Layout, Record, Segmentation, Stream};

/// Find binary trees with induced models
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach induce parse story.txt -m mine.pcfg
  pleach induce parse tokens.txt --input tokens -m 1.diora -m 2.diora -m 3.diora --prior
  pleach induce parse story.txt -m mine.diora --span-vectors spans.npy")]
pub struct Args {
    /// The text to parse; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// A model file; with several, the consensus tree of the ensemble is written
    #[arg(short, long = "model", value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// The layout of the input
    #[arg(long, value_enum, default_value_t = Layout::Text)]
    input: Layout,
    #[command(flatten)]
    encoding: EncodingArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t = TreeFormat::Penn)]
    format: TreeFormat,
    #[command(flatten)]
    output: OutputArgs,
    /// The decoding algorithm of DIORA models
    #[arg(long, value_enum, default_value_t = DecoderName::Greedy)]
    decoder: DecoderName,
    /// Do not attach sentence-final punctuation at the top of the tree
    #[arg(long)]
    no_trailing_punctuation: bool,
    /// Keep spans from crossing punctuation, and bias trees toward the training text's branching direction; a PCFG always does
    #[arg(long)]
    prior: bool,
    /// Write the first model's vector of every X to a .npy or .safetensors file
    #[arg(long, value_name = "FILE")]
    span_vectors: Option<PathBuf>,
    /// The number of parsing threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DecoderName {
    /// Top-down: each span takes its best split
    Greedy,
    /// The tree whose splits have the highest sum of scores
    Cky,
}

struct Worker {
    parser: Parser,
    layout: Layout,
    formatter: TreeFormatter,
    head_rules: Option<Arc<HeadRules>>,
    computes_span_vectors: bool,
}

impl BatchProcessor for Worker {
    fn process_batch(&mut self, batch: &mut Batch) -> Result<()> {
        let (model, empty) = (self.parser.models()[0].clone(), Sentence::default());
        let read_sentence = |record: &Record| {
            let mut sentence = Sentence::default();
            self.layout.read_sentence(record, model.conventions(), &mut sentence).map(|()| sentence)
        };
        let sentences: Vec<_> = batch.records.iter().map(read_sentence).collect();
        let inputs = sentences.iter().map(|sentence| sentence.as_ref().unwrap_or(&empty));
        let mut trees;
        (trees, batch.span_vectors) = if self.computes_span_vectors {
            let (trees, vectors) = self.parser.parse_with_span_vectors(inputs)?;
            (trees, Some(vectors))
        } else {
            (self.parser.parse_batch(inputs)?, None)
        };
        for (index, (sentence, tree)) in sentences.iter().zip(&mut trees).enumerate() {
            if let Err(error) = sentence {
                batch.skip_record(index, error, self.layout != Layout::Text, self.formatter.format);
                continue;
            }
            let (token_count, limit) = (tree.sentence().len(), Parser::LONGEST);
            if token_count > limit {
                let message = format!(
                    "sentence has {token_count} tokens, above the limit of {limit}; parsed in pieces"
                );
                batch.add_warning(index, message, false);
            }
            if let Some(rules) = &self.head_rules {
                tree.find_heads(rules);
            }
            self.formatter.write_tree(tree, &mut batch.output)?;
            batch.output.push('\n');
        }
        Ok(())
    }
}

/// Discards output after its reader has closed the pipe, so that the command runs to completion.
struct IgnoreBrokenPipe<W>(W);

fn ignore_broken_pipe<T>(result: io::Result<T>, fallback: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(fallback),
        result => result,
    }
}

impl<W: Write> Write for IgnoreBrokenPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        ignore_broken_pipe(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        ignore_broken_pipe(self.0.flush(), ())
    }
}

pub fn run(args: Args) -> Result<()> {
    FileCheck::with_stdout()
        .inputs([&args.file])
        .inputs(args.models.iter().chain(&args.output.heads))
        .outputs("--span-vectors", &args.span_vectors, OutputKind::Matrix)
        .run()?;
    args.output.check_phrase_label(&["ROOT", "X", "T"])?;
    let thread_count = pleach::train::thread_count(args.threads)?;
    let head_rules = args.output.read_head_rules(args.encoding)?.map(Arc::new);
    let models = args.models.iter().map(Model::open).collect::<Result<Vec<_>>>()?;
    let mut options = ParseOptions::default();
    options.trailing_punctuation = !args.no_trailing_punctuation;
    options.prior = args.prior;
    options.decoding = match args.decoder {
        DecoderName::Greedy => Decoding::Greedy,
        DecoderName::Cky => Decoding::Cky,
    };
    // A speech model is rejected before the command blocks on input.
    Parser::new(&models, &options)?.parse_batch([])?;

    let mut vectors = Matrix::new(Vec::new(), models[0].span_vector_size())?;
    let (layout, format) = (args.input, Format::from(args.format));
    let formatter = args.output.create_formatter(format)?;
    let computes_span_vectors = args.span_vectors.is_some();
    let create_worker = move || {
        Ok(Worker {
            parser: Parser::new(&models, &options)?,
            layout,
            formatter: formatter.clone(),
            head_rules: head_rules.clone(),
            computes_span_vectors,
        })
    };
    let stream = Stream {
        source: args.encoding.open(&args.file)?,
        segmentation: if layout == Layout::Text { Segmentation::Text } else { Segmentation::Lines },
        thread_count,
        trees_per_sentence: 1,
    };
    let output: Box<dyn Write> = match computes_span_vectors {
        true => Box::new(IgnoreBrokenPipe(io::stdout().lock())),
        false => Box::new(io::stdout().lock()),
    };
    stream.run(create_worker, args.output.create_writer(format, output), |batch| {
        batch.span_vectors.iter().try_for_each(|rows| vectors.append(rows))
    })?;
    args.span_vectors.iter().try_for_each(|path| vectors.save(path))
}
