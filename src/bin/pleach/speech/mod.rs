//! `pleach speech`: recordings and timed words.

mod audio_commands;
mod encoder;
mod eval;
#[cfg(feature = "recognizer")]
mod features;
mod inputs;
mod output;
mod parse;
mod recognizer;
mod train;
mod train_recognizer;

use pleach::Result;

/// Parse recordings and timed transcripts, and create subtitles
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  pleach speech parse talk.ctm --format json
  pleach speech parse whisper.json --format srt > talk.srt")]
pub enum Command {
    Parse(parse::Args),
    Train(train::Args),
    TrainRecognizer(train_recognizer::Args),
    Eval(eval::Args),
    Transcribe(audio_commands::TranscribeArgs),
    Frames(audio_commands::FramesArgs),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Parse(args) => parse::run(args),
        Command::Train(args) => train::run(args),
        Command::TrainRecognizer(args) => train_recognizer::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Transcribe(args) => audio_commands::run_transcribe(args),
        Command::Frames(args) => audio_commands::run_frames(args),
    }
}
