//! `pleach speech train`: trains a DIORA model from the frames of speech.

use std::path::PathBuf;

use pleach::speech::direct::{self, Utterance};
use pleach::{Error, Result};

use super::inputs::InputArgs;
use crate::induce::settings::{Settings, create_reporter};

/// Train a DIORA model on speech itself, without its words
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach speech train frames/ --segments words.ctm -o speech.diora
  pleach speech train recordings/ --hybrid -o speech.diora
  pleach speech train recordings/ --recognizer mine.recognizer --prior -o speech.diora")]
pub struct Args {
    /// Frames in .npy or safetensors files, or WAV or FLAC files, or directories of either
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    /// Bias the first steps toward the language's branching direction
    #[arg(long)]
    prior: bool,
    /// The branching direction, for --prior here and in `speech parse` [default: estimated from the segments' words]
    #[arg(long, value_enum, value_name = "DIRECTION")]
    branching: Option<Direction>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Direction {
    /// As in head-final languages, such as Japanese
    Left,
    /// As in head-initial languages, such as English
    Right,
}

pub fn run(args: Args) -> Result<()> {
    let mut options = args.settings.apply(direct::options())?;
    options.prior = args.prior;
    if args.prior && args.branching.is_none() && !args.input.has_word_segments() {
        return Err(Error::argument(
            "--prior needs --branching left or right, because the segments are not words",
        ));
    }
    let files = args.input.list_frame_files(&args.files)?;
    args.settings.check_files(
        files.recordings.iter().chain(&files.segments).chain(&args.input.recognizer.path),
    )?;
    let (mut encoder, mut utterances) = (args.input.create_encoder(), Vec::<Utterance>::new());
    args.input.for_each_utterance(&files, &mut encoder, |_, utterance| {
        utterances.first().map_or(Ok(()), |first| utterance.check_size(first.size()))?;
        utterances.push(utterance);
        Ok(())
    })?;
    let branches_left = args.branching.map(|direction| direction == Direction::Left);
    direct::train_with_direction(
        &utterances,
        &encoder.describe_origin(),
        branches_left,
        &options,
        create_reporter(),
    )?
    .save(&args.settings.output)
}
