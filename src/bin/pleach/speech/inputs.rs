//! The files that the speech commands read: timed words, frames and audio.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pleach::arrays::Matrix;
use pleach::speech::direct::Utterance;
use pleach::speech::{Transcript, TranscriptFormat, Word, read_transcripts};
use pleach::{Error, ErrorKind, Result};

use super::encoder::{EncoderArgs, LazyEncoder};
use super::recognizer::{Recognizer, RecognizerArgs, warn_if_encoder_unused};
use crate::console;
use crate::file_check::is_generated_file;
use crate::source::{EncodingArgs, add_encoding_hint};

/// The size limit of a file of timed words, which holds years of speech.
const MAX_TRANSCRIPT_BYTES: u64 = 1 << 32;

pub fn is_audio(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["wav", "flac"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}

pub fn is_frames(path: &Path) -> bool {
    Matrix::check_name(path).is_ok()
}

pub fn is_recording(path: &Path) -> bool {
    is_audio(path) || is_frames(path)
}

pub fn is_transcript(path: &Path) -> bool {
    TranscriptFormat::from_path(path).is_some()
}

/// Whether `path` has word times. In a directory, a subtitle file usually repeats such a file.
fn has_word_times(path: &Path) -> bool {
    !matches!(TranscriptFormat::from_path(path), None | Some(TranscriptFormat::Subtitles(_)))
}

/// Replaces the characters that a CTM field cannot hold.
fn sanitize_name(name: &str) -> String {
    name.replace(|c: char| c.is_whitespace() || c.is_control(), "_")
}

/// Returns the name of the recording in a file of audio or frames.
pub fn get_recording_name(path: &Path) -> String {
    sanitize_name(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// Replaces each directory in `paths` with its files, sorted by name, that satisfy the first of
/// `filters` that any of them satisfies.
pub fn list_files(paths: &[PathBuf], filters: &[fn(&Path) -> bool]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let mut entries: Vec<PathBuf> = std::fs::read_dir(path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(|error| Error::from(error).at(path.display()))?;
        entries
            .retain(|file| filters.iter().any(|filter| filter(file)) && !is_generated_file(file));
        entries.sort();
        let Some(filter) = filters.iter().find(|filter| entries.iter().any(|file| filter(file)))
        else {
            let message = "the directory has no file of a kind that this command reads";
            return Err(Error::new(ErrorKind::Io, message).at(path.display()));
        };
        files.extend(entries.into_iter().filter(|file| filter(file)));
    }
    Ok(files)
}

/// The options for reading timed words.
#[derive(clap::Args)]
#[group(skip)]
pub struct TranscriptArgs {
    /// The tier of a TextGrid, by name or by number from 1 [default: `words`, each `SPEAKER - words`, or the only one]
    #[arg(long)]
    tier: Option<String>,
    #[command(flatten)]
    pub encoding: EncodingArgs,
}

impl TranscriptArgs {
    /// Warns about the options that apply to none of the `paths` that [`Self::read`] will get.
    pub fn warn_if_unused<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        let may_be_textgrid = |path: &PathBuf| {
            TranscriptFormat::from_path(path)
                .is_none_or(|format| format == TranscriptFormat::TextGrid)
        };
        if self.tier.is_some() && !paths.into_iter().any(may_be_textgrid) {
            console::warn_no_effect("--tier", "without a TextGrid");
        }
    }

    /// Reads a file of timed words; `-` is standard input.
    pub fn read(&self, path: &Path) -> Result<Vec<Transcript>> {
        let source = self.encoding.open(path)?;
        let name = source.name.clone();
        let bytes = source.read_to_end(MAX_TRANSCRIPT_BYTES)?;
        read_transcripts(&bytes, &name, self.tier.as_deref()).map_err(|error| {
            let error = add_encoding_hint(error);
            match path.extension().is_some() && !is_transcript(path) {
                true => Error::new(
                    error.kind(),
                    format!("{error} (known files end in .ctm, .TextGrid, .json, .srt, .vtt, .wav or .flac)"),
                ),
                false => error,
            }
        })
    }
}

/// The options of the commands that read timed words, frames and audio.
#[derive(clap::Args)]
#[group(skip)]
pub struct InputArgs {
    /// For frames, use the word times in these files as segments [default: half seconds]
    #[arg(long, value_name = "FILE")]
    segments: Vec<PathBuf>,
    /// For frames of audio, use the word times of the encoder's CTC head as segments; --recognizer uses its own
    #[arg(long, conflicts_with = "segments")]
    hybrid: bool,
    #[command(flatten)]
    pub recognizer: RecognizerArgs,
    /// For frames of audio, the encoder's layer [default: the model's, or 7/12 of the depth]
    #[arg(long, value_name = "N")]
    layer: Option<usize>,
    #[command(flatten)]
    transcripts: TranscriptArgs,
    #[command(flatten)]
    encoder: EncoderArgs,
}

/// The files of frames or audio, and the files of their segments.
pub struct FrameFiles {
    pub recordings: Vec<PathBuf>,
    pub segments: Vec<PathBuf>,
}

impl InputArgs {
    pub fn create_encoder(&self) -> LazyEncoder {
        LazyEncoder::new(&self.encoder, self.layer)
    }

    /// Loads the recognizer of the cascade system, if `--recognizer` names one.
    pub fn load_recognizer(&self) -> Result<Option<Recognizer>> {
        let recognizer = self.recognizer.load(&self.encoder, false)?;
        warn_if_encoder_unused(recognizer.as_ref(), &self.encoder);
        Ok(recognizer)
    }

    /// Whether the segments of frames are words, and not half seconds.
    pub fn has_word_segments(&self) -> bool {
        self.hybrid || self.recognizer.path.is_some() || !self.segments.is_empty()
    }

    fn warn_if_no_audio(&self, files: &[PathBuf]) {
        for (option, is_given) in
            [("--encoder", self.encoder.encoder.is_some()), ("--layer", self.layer.is_some())]
        {
            if is_given && !files.iter().any(|path| is_audio(path)) {
                console::warn_no_effect(option, "without a WAV or FLAC file");
            }
        }
    }

    /// Lists the files of timed words or audio in `paths`, and checks the options against them.
    pub fn list_word_files(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if !self.segments.is_empty() || self.hybrid || self.layer.is_some() {
            let message =
                "--segments, --hybrid and --layer need a model from `pleach speech train`";
            return Err(Error::argument(message));
        }
        if self.recognizer.path.is_some() {
            let files = list_files(paths, &[is_recording])?;
            if let Some(path) = files.iter().find(|path| !is_recording(path)) {
                let message = "--recognizer needs WAV or FLAC files, or files of frames";
                return Err(Error::argument(message).at(path.display()));
            }
            self.warn_if_no_audio(&files);
            self.transcripts.warn_if_unused([]);
            return Ok(files);
        }
        let files = list_files(paths, &[has_word_times, is_audio, is_transcript])?;
        if let Some(path) = files.iter().find(|path| is_frames(path)) {
            let message = "frames need a model from `pleach speech train`; specify one with -m, or a --recognizer";
            return Err(Error::argument(message).at(path.display()));
        }
        self.warn_if_no_audio(&files);
        self.transcripts.warn_if_unused(files.iter().filter(|path| !is_audio(path)));
        Ok(files)
    }

    /// Reads the timed words of a file, or transcribes it if it is a recording.
    pub fn read_words(
        &self,
        path: &Path,
        encoder: &mut LazyEncoder,
        recognizer: Option<&mut Recognizer>,
    ) -> Result<Vec<Transcript>> {
        let words = match recognizer {
            Some(recognizer) => recognizer.transcribe(path)?,
            None if is_audio(path) => encoder.transcribe(path)?,
            None => return self.transcripts.read(path),
        };
        let recording = get_recording_name(path);
        Ok(vec![Transcript { recording, channel: "1".into(), words, ..Transcript::default() }])
    }

    /// Lists the files of frames or audio in `paths`, and checks the options against them.
    pub fn list_frame_files(&self, paths: &[PathBuf]) -> Result<FrameFiles> {
        if self.recognizer.path.is_some() && !self.segments.is_empty() {
            return Err(Error::argument("--recognizer cannot be used with --segments"));
        }
        let recordings = list_files(paths, &[is_recording])?;
        let needs_audio = self.hybrid && self.recognizer.path.is_none();
        if let Some(path) = recordings.iter().find(|path| needs_audio && !is_audio(path)) {
            let message = "--hybrid needs audio or --recognizer; give other words with --segments";
            return Err(Error::argument(message).at(path.display()));
        }
        let segments = list_files(&self.segments, &[has_word_times, is_transcript])?;
        self.warn_if_no_audio(&recordings);
        self.transcripts.warn_if_unused(&segments);
        Ok(FrameFiles { recordings, segments })
    }

    /// Calls `visit` with each recording's name and segmented frames.
    pub fn for_each_utterance(
        &self,
        files: &FrameFiles,
        encoder: &mut LazyEncoder,
        mut visit: impl FnMut(String, Utterance) -> Result<()>,
    ) -> Result<()> {
        let mut segments = HashMap::<String, Vec<Word>>::new();
        for path in &files.segments {
            for Transcript { recording, words, .. } in self.transcripts.read(path)? {
                if segments.insert(sanitize_name(&recording), words).is_some() {
                    let message = format!("{recording:?} has segments twice, or on two channels");
                    return Err(Error::input(message).at(path.display()));
                }
            }
        }
        // `--encoder` names the encoder of the frames, which need not be the recognizer's.
        let mut recognizer = self.recognizer.load(&EncoderArgs { encoder: None }, false)?;
        for path in &files.recordings {
            let name = get_recording_name(path);
            if !files.segments.is_empty() && !segments.contains_key(&name) {
                let path = path.display();
                console::report_skipped(format!(
                    "{path}: skipped: --segments has no words of {name}"
                ));
                continue;
            }
            let frames =
                if is_audio(path) { encoder.compute_frames(path) } else { Matrix::open(path) }?;
            let utterance = match (segments.get(&name), &mut recognizer) {
                (Some(words), _) => Utterance::new(frames, words.clone()),
                (None, Some(recognizer)) => Utterance::new(frames, recognizer.transcribe(path)?),
                (None, None) if self.hybrid => Utterance::new(frames, encoder.transcribe(path)?),
                (None, None) => Ok(Utterance::with_fixed_segments(frames)),
            };
            utterance
                .and_then(|utterance| visit(name, utterance))
                .map_err(|error| error.at(path.display()))?;
        }
        Ok(())
    }
}
