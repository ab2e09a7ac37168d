//! `pleach speech parse`: timed words or recordings in; timed trees or subtitles out.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use pleach::induce::{Model, ParseOptions};
use pleach::speech::{Language, Parser, Transcript, direct};
use pleach::{Error, Grammar, Options, Result};
use rayon::prelude::*;

use super::inputs::{self, InputArgs};
use super::output::{OutputArgs, Writer};
use crate::file_check::{FileCheck, format_input_name};
use crate::{console, grammar};

/// The number of transcripts that are parsed between two writes.
const CHUNK_SIZE: usize = 256;

/// Parse timed words or recordings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach speech parse talk.ctm --format json
  pleach speech parse talk.TextGrid --tier words --format textgrid > phrases.TextGrid
  pleach speech parse talk.flac --format srt > talk.srt
  pleach speech parse old.srt --format srt --width 37 > new.srt
  pleach speech parse talk.flac --recognizer mine.recognizer
  pleach speech parse frames/ -m speech.diora --segments words.ctm")]
pub struct Args {
    /// CTM, TextGrid, Whisper JSON, SRT, WebVTT, WAV, FLAC or frame files, or directories; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// A grammar file, or the name of a bundled grammar [default: english where the words have punctuation, else spoken-english]
    #[arg(short, long, value_name = "NAME|FILE")]
    grammar: Option<PathBuf>,
    /// Instead of a grammar, a DIORA model of text or of speech; several form an ensemble
    #[arg(short, long = "model", value_name = "MODEL", conflicts_with = "grammar")]
    models: Vec<PathBuf>,
    /// The language of the words, as a tag such as `en` or `de`. Only English is parsed; other text is broken at punctuation and pauses [default: auto]
    #[arg(long, value_name = "TAG", conflicts_with_all = ["grammar", "models"])]
    language: Option<Language>,
    /// With a DIORA model, add the prior of its branching direction, as `pleach induce parse` does
    #[arg(long, requires = "models")]
    prior: bool,
    /// Parse only the recording of this name
    #[arg(long, value_name = "NAME")]
    recording: Option<String>,
    /// Disable sentence segmentation: parse each channel of each recording as one sentence
    #[arg(long)]
    one_sentence: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Args {
    fn is_selected(&self, recording: &str) -> bool {
        self.recording.as_ref().is_none_or(|selected| selected == recording)
    }

    fn is_file_selected(&self, path: &Path) -> bool {
        self.is_selected(&inputs::get_recording_name(path))
    }

    fn check_files<'a>(&'a self, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let models = self.grammar.iter().chain(&self.models).chain(&self.input.recognizer.path);
        FileCheck::with_stdout().inputs(inputs.chain(models)).run()
    }

    fn create_parser(&self, grammar: Option<&Grammar>, models: &[Model]) -> Result<Parser> {
        let mut options = ParseOptions::default();
        options.prior = self.prior;
        let mut parser = match grammar {
            Some(grammar) => Parser::new(grammar, &Options::default()),
            None if !models.is_empty() => Parser::with_models(models, &options),
            #[cfg(feature = "english")]
            None => Parser::english(&Options::default()),
            #[cfg(not(feature = "english"))]
            None => Parser::new(&grammar::load(None)?, &Options::default()),
        }?;
        if let Some(language) = self.language {
            parser.set_language(language);
        }
        parser.set_sentence_segmentation(!self.one_sentence);
        Ok(parser)
    }

    /// The cascade system: parses given or recognized words.
    fn parse_words(&self, models: &[Model], writer: &mut Writer) -> Result<()> {
        let mut files = self.input.list_word_files(&self.files)?;
        self.check_files(files.iter())?;
        files.retain(|path| !inputs::is_recording(path) || self.is_file_selected(path));
        let grammar = self.grammar.as_deref().map(|name| grammar::load(Some(name))).transpose()?;
        let idle_parsers = Mutex::new(vec![self.create_parser(grammar.as_ref(), models)?]);
        let lock = || idle_parsers.lock().expect("nothing panics while the lock is held");
        let parse = |transcript: &Transcript| {
            let idle = lock().pop();
            let mut parser =
                idle.map_or_else(|| self.create_parser(grammar.as_ref(), models), Ok)?;
            let speech = parser.parse_transcript(transcript);
            lock().push(parser);
            speech.map_err(|error| error.at(transcript.recording.escape_debug()))
        };
        let (mut encoder, mut recognizer) =
            (self.input.create_encoder(), self.input.load_recognizer()?);
        for path in files {
            let mut transcripts =
                self.input.read_words(&path, &mut encoder, recognizer.as_mut())?;
            if transcripts.iter().all(|transcript| transcript.words.is_empty()) {
                console::warn(format_args!("{}: there are no words", format_input_name(&path)));
            }
            transcripts.retain(|transcript| self.is_selected(&transcript.recording));
            for transcript in &transcripts {
                writer.register_recording(&transcript.recording)?;
            }
            let total = Some(transcripts.len() as u64);
            let progress = console::create_streaming_progress_bar("parsing", total);
            for chunk in transcripts.chunks(CHUNK_SIZE) {
                let results: Vec<_> = chunk.par_iter().map(parse).collect();
                for (transcript, speech) in chunk.iter().zip(results) {
                    writer.write_channel(&transcript.recording, &transcript.channel, speech?)?;
                }
                progress.inc(chunk.len() as u64);
            }
        }
        Ok(())
    }

    /// The direct system: parses frames.
    fn parse_frames(&self, models: &[Model], writer: &mut Writer) -> Result<()> {
        let mut files = self.input.list_frame_files(&self.files)?;
        self.check_files(files.recordings.iter().chain(&files.segments))?;
        files.recordings.retain(|path| self.is_file_selected(path));
        let mut parser = direct::Parser::with_prior(models, self.prior)?;
        parser.set_sentence_segmentation(!self.one_sentence);
        let mut encoder = self.input.create_encoder().with_defaults_from(models[0].frame_origin());
        self.input.for_each_utterance(&files, &mut encoder, |recording, utterance| {
            writer.register_recording(&recording)?;
            writer.write_channel(&recording, "1", parser.parse(&utterance)?)
        })
    }
}

pub fn run(args: Args) -> Result<()> {
    let mut writer = args.output.create_writer()?;
    console::init_thread_pool(args.threads)?;
    let models = args.models.iter().map(Model::open).collect::<Result<Vec<_>>>()?;
    match models.iter().any(Model::takes_speech) {
        true => args.parse_frames(&models, &mut writer)?,
        false => args.parse_words(&models, &mut writer)?,
    }
    match &args.recording {
        Some(name) if !writer.has_recording() => {
            Err(Error::argument(format!("--recording: the input has no recording {name:?}")))
        }
        _ => writer.finish(),
    }
}
