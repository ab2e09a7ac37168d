//! `pleach induce train`: learns a DIORA model or a PCFG from text.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use pleach::induce::{self, Corpus, Options, PcfgOptions, WordVectors};
use pleach::text::Conventions;
use pleach::tree::Sentence;
use pleach::{Error, Result};

use super::settings::{Settings, create_reporter};
use crate::console;
use crate::source::{EncodingArgs, Source, add_encoding_hint};
use crate::stream::{Layout, RecordReader};

/// Learn a DIORA model or a PCFG from plain text
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach induce train book.txt --model pcfg -o book.pcfg
  pleach induce train book.txt -o book.diora
  pleach induce train tokens.txt --input tokens --vectors glove.txt --codes 70 -o mine.diora")]
pub struct Args {
    /// Text files; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// The type of model
    #[arg(long, value_enum, default_value_t = ModelType::Diora)]
    model: ModelType,
    /// The number of DIORA models whose trees guide the training of a PCFG [default: 2]
    #[arg(long, value_name = "N")]
    teachers: Option<usize>,
    /// The layout of the input
    #[arg(long, value_enum, default_value_t = Layout::Text)]
    input: Layout,
    #[command(flatten)]
    encoding: EncodingArgs,
    /// Word vectors in the text format of GloVe, word2vec or fastText [default: learn them]
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// The dimension of learnt word vectors
    #[arg(long, value_name = "M", default_value_t = Options::default().vector_size, conflicts_with = "vectors")]
    vector_size: usize,
    /// The maximum vocabulary size; with --vectors, the number of its first words to keep in addition to the text's [default: 10000; for a PCFG, 1000]
    #[arg(long, value_name = "N")]
    vocabulary: Option<usize>,
    /// Bias the first steps toward the text's branching direction, which improves the trees; a PCFG always has this bias
    #[arg(long)]
    prior: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ModelType {
    /// A deep inside-outside recursive autoencoder
    Diora,
    /// A neural PCFG that DIORA models guide, which gives the best trees and labels
    Pcfg,
}

enum ModelOptions {
    Diora(Options),
    Pcfg(PcfgOptions),
}

impl Args {
    fn to_options(&self) -> Result<ModelOptions> {
        match self.model {
            ModelType::Diora if self.teachers.is_some() => {
                Err(Error::argument("--teachers requires --model pcfg, got --model diora"))
            }
            ModelType::Diora => {
                let mut options = Options::default();
                (options.vector_size, options.prior) = (self.vector_size, self.prior);
                options.vocabulary = self.vocabulary.unwrap_or(options.vocabulary);
                self.settings.apply(options).map(ModelOptions::Diora)
            }
            ModelType::Pcfg => {
                let mut options = PcfgOptions::default();
                options.vector_size = self.vector_size;
                options.vocabulary = self.vocabulary.unwrap_or(options.vocabulary);
                options.teachers = self.teachers.unwrap_or(options.teachers);
                self.settings.apply_to_pcfg(options).map(ModelOptions::Pcfg)
            }
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let options = args.to_options()?;
    let vocabulary = match &options {
        ModelOptions::Diora(options) => options.vocabulary,
        ModelOptions::Pcfg(options) => options.vocabulary,
    };
    args.settings.check_files(args.files.iter().chain(&args.vectors))?;

    let mut corpus = Corpus::default();
    for path in &args.files {
        read_sentences(args.encoding.open(path)?, args.input, &mut corpus)?;
    }
    let read_vectors = |path: &Path| {
        let Source { bytes, name, .. } = args.encoding.open(path)?;
        WordVectors::read(BufReader::with_capacity(1 << 16, bytes), &name, &corpus, vocabulary)
    };
    let vectors =
        args.vectors.as_deref().map(read_vectors).transpose().map_err(add_encoding_hint)?;
    if let Some(vectors) = &vectors {
        let percentage = 100.0 * vectors.coverage(&corpus);
        console::log(format_args!("tokens with a vector: {percentage:.1}%"));
    }
    let model = match &options {
        ModelOptions::Diora(options) => {
            induce::train(&corpus, vectors.as_ref(), options, create_reporter())
        }
        ModelOptions::Pcfg(options) => {
            induce::train_pcfg(&corpus, vectors.as_ref(), options, create_reporter())
        }
    };
    model.map_err(super::to_input_error)?.save(&args.settings.output)
}

fn read_sentences(source: Source, layout: Layout, corpus: &mut Corpus) -> Result<()> {
    let name = source.name.clone();
    let mut records =
        RecordReader::new(source, layout == Layout::Text, 1, 1)?.without_idle_timeout();
    let (mut batch, mut sentence) = (Vec::new(), Sentence::default());
    loop {
        records.read_batch(&mut batch)?;
        if batch.is_empty() {
            return Ok(());
        }
        for record in &batch {
            match layout.read_sentence(record, Conventions::default(), &mut sentence) {
                Ok(()) if sentence.is_empty() => {}
                Ok(()) => corpus.add(&sentence)?,
                Err(error) => {
                    let line_number = record.line_number;
                    console::report_skipped(format_args!("{name}:{line_number}: skipped: {error}"));
                }
            }
        }
    }
}
