//! `pleach speech transcribe` and `pleach speech frames`: the outputs of wav2vec 2.0.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use pleach::speech::Word;
use pleach::{Error, Result};

use super::encoder::{EncoderArgs, LazyEncoder};
use super::inputs::{get_recording_name, is_audio, is_recording, list_files};
use super::recognizer::{RecognizerArgs, warn_if_encoder_unused};
use crate::console;
use crate::file_check::{FileCheck, OutputKind, is_standard_stream};

/// Recognize the words of recordings, and print them as CTM
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach speech transcribe talk.flac > talk.ctm
  pleach speech transcribe talk.flac --recognizer mine.recognizer > talk.ctm")]
pub struct TranscribeArgs {
    /// WAV or FLAC files, or directories of them; with --recognizer, also files of frames
    #[arg(required = true)]
    audio: Vec<PathBuf>,
    #[command(flatten)]
    recognizer: RecognizerArgs,
    /// Print the recognizer's phones, without its lexicon and its language model of words
    #[arg(long, requires = "recognizer")]
    phones: bool,
    #[command(flatten)]
    encoder: EncoderArgs,
}

/// Write the frames of recordings, as a .npy file each
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach speech frames recordings/ -o frames/ --layer 7")]
pub struct FramesArgs {
    /// WAV or FLAC files, or directories of them
    #[arg(required = true)]
    audio: Vec<PathBuf>,
    /// The output directory
    #[arg(short, long, value_name = "DIRECTORY")]
    output: PathBuf,
    /// The encoder's layer; 0 is its input [default: 7/12 of the depth]
    #[arg(long, value_name = "N")]
    layer: Option<usize>,
    #[command(flatten)]
    encoder: EncoderArgs,
}

/// Lists the files in `paths` that satisfy `filter`, whose recording names must be distinct.
fn list_recordings(paths: &[PathBuf], filter: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let (paths, mut names) = (list_files(paths, &[filter])?, HashSet::new());
    match paths.iter().find(|path| !names.insert(get_recording_name(path))) {
        Some(path) => {
            Err(Error::input("another recording has the same name; rename one").at(path.display()))
        }
        None => Ok(paths),
    }
}

pub fn run_transcribe(args: TranscribeArgs) -> Result<()> {
    let filter = if args.recognizer.path.is_some() { is_recording } else { is_audio };
    let paths = list_recordings(&args.audio, filter)?;
    FileCheck::with_stdout().inputs(&paths).inputs(&args.recognizer.path).run()?;
    let mut recognizer = args.recognizer.load(&args.encoder, args.phones)?;
    warn_if_encoder_unused(recognizer.as_ref(), &args.encoder);
    let (mut encoder, mut output) = (LazyEncoder::new(&args.encoder, None), console::stdout());
    for path in paths {
        let recording = get_recording_name(&path);
        let words = match &mut recognizer {
            Some(recognizer) => recognizer.transcribe(&path),
            None => encoder.transcribe(&path),
        };
        for Word { text, start, end } in words? {
            writeln!(output, "{recording} 1 {start:.3} {:.3} {text}", end - start)?;
        }
        output.flush()?;
    }
    Ok(())
}

pub fn run_frames(args: FramesArgs) -> Result<()> {
    let directory = &args.output;
    if is_standard_stream(directory) || directory.exists() && !directory.is_dir() {
        let message = format!("--output must be a directory, got {}", directory.display());
        return Err(Error::argument(message));
    }
    let inputs = list_recordings(&args.audio, is_audio)?;
    let outputs: Vec<_> =
        inputs.iter().map(|path| directory.join(get_recording_name(path) + ".npy")).collect();
    if directory.exists() {
        FileCheck::new().inputs(&inputs).outputs("--output", &outputs, OutputKind::Matrix).run()?;
    }
    let mut encoder = LazyEncoder::new(&args.encoder, args.layer);
    inputs.iter().zip(outputs).try_for_each(|(input, output)| {
        let frames = encoder.compute_frames(input)?;
        std::fs::create_dir_all(directory)
            .map_err(|error| Error::from(error).at(directory.display()))?;
        frames.save(output)
    })
}
