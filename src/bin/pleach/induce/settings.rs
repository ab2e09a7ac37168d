//! The options and progress reports that training on text and on speech share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use pleach::grammar::FileKind;
use pleach::induce::{Composition, Loss, Options, PcfgOptions, Progress};
use pleach::{Error, Result};

use crate::console;
use crate::file_check::FileCheck;

#[derive(clap::Args)]
#[group(skip)]
pub struct Settings {
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    /// The composition function of two chart cells [default: mlp; for speech, shared-mlp]
    #[arg(long, value_parser = super::create_value_parser(&Composition::ALL, Composition::name))]
    composition: Option<Composition>,
    /// The hidden size of a chart cell; for a PCFG, the number of nonterminals [default: 64]
    #[arg(long, value_name = "D")]
    size: Option<usize>,
    /// The codebook size; 0 for no codebook [default: 0]
    #[arg(long, value_name = "N")]
    codes: Option<usize>,
    /// The loss function [default: softmax]
    #[arg(long, value_enum)]
    loss: Option<LossName>,
    /// The number of negative samples per batch [default: 100]
    #[arg(long, value_name = "K")]
    negatives: Option<usize>,
    /// The maximum number of sentences per batch [default: 32]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Adam's learning rate [default: 0.01; for speech, 0.005]
    #[arg(long, value_name = "R")]
    rate: Option<f32>,
    /// The number of epochs; 0 gives the untrained model [default: 10; for a PCFG, fewer on a large text]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Exclude sentences of more than N tokens or segments [default: 20; for speech and for a PCFG, 30]
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save checkpoints to FILE, and resume from FILE if it exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The maximum number of threads; the model does not depend on it [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LossName {
    /// The cross-entropy of the true leaf against the negative samples
    Softmax,
    /// The hinge loss of the negative samples, with a margin of 1
    Margin,
}

impl Settings {
    /// Overrides the defaults in `options`.
    pub fn apply(&self, mut options: Options) -> Result<Options> {
        options.composition = self.composition.unwrap_or(options.composition);
        options.rate = self.rate.unwrap_or(options.rate);
        options.max_length = self.max_length.unwrap_or(options.max_length);
        options.loss = match self.loss {
            Some(LossName::Softmax) => Loss::Softmax,
            Some(LossName::Margin) => Loss::Margin,
            None => options.loss,
        };
        options.size = self.size.unwrap_or(options.size);
        options.codes = self.codes.unwrap_or(options.codes);
        options.negatives = self.negatives.unwrap_or(options.negatives);
        options.batch = self.batch.unwrap_or(options.batch);
        options.epochs = self.epochs.unwrap_or(options.epochs);
        options.seed = self.seed;
        (options.threads, options.checkpoint) = (self.threads, self.checkpoint.clone());
        options.check()?;
        Ok(options)
    }

    /// Overrides the defaults in `options`. Fails if an option of DIORA alone was given.
    pub fn apply_to_pcfg(&self, mut options: PcfgOptions) -> Result<PcfgOptions> {
        let diora_options = [
            ("--composition", self.composition.is_some()),
            ("--codes", self.codes.is_some()),
            ("--loss", self.loss.is_some()),
            ("--negatives", self.negatives.is_some()),
            ("--checkpoint", self.checkpoint.is_some()),
        ];
        if let Some((name, _)) = diora_options.into_iter().find(|&(_, is_given)| is_given) {
            return Err(Error::argument(format!(
                "{name} requires --model diora, got --model pcfg"
            )));
        }
        options.size = self.size.unwrap_or(options.size);
        options.batch = self.batch.unwrap_or(options.batch);
        options.rate = self.rate.unwrap_or(options.rate);
        options.max_length = self.max_length.unwrap_or(options.max_length);
        (options.epochs, options.seed, options.threads) = (self.epochs, self.seed, self.threads);
        options.check()?;
        Ok(options)
    }

    /// Checks `--output` and `--checkpoint` against each other and the files that are read.
    pub fn check_files(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        FileCheck::new()
            .inputs(inputs)
            .outputs("--output", [&self.output], FileKind::DioraModel)
            .outputs("--checkpoint", &self.checkpoint, FileKind::DioraCheckpoint)
            .run()
    }
}

/// Creates a callback that reports training progress on standard error.
pub fn create_reporter() -> impl FnMut(Progress) + Send {
    let bar = console::create_progress_bar("training", Some(1));
    move |progress| match progress {
        Progress::Selected { training, validation: 0, left_out } => console::log(format_args!(
            "sentences: {training} ({left_out} more are too short or too long)"
        )),
        Progress::Selected { training, validation, left_out } => console::log(format_args!(
            "sentences: {training}, and {validation} held out ({left_out} more are too short or too long)"
        )),
        Progress::Resumed { steps } => console::log(format_args!("resuming after step {steps}")),
        Progress::Step { done, total } => {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        Progress::Validated { steps, training, validation } => {
            let held_out =
                validation.map(|loss| format!(", validation loss {loss:.4}")).unwrap_or_default();
            console::log(format_args!("step {steps}: loss {training:.4}{held_out}"));
        }
        _ => {}
    }
}
