//! The recognizer of `--recognizer`, or an error in a build without it.

use std::path::{Path, PathBuf};

use pleach::Result;
use pleach::speech::Word;
#[cfg(feature = "recognizer")]
use pleach::speech::recognizer::{self, Level, Model};

use super::encoder::EncoderArgs;
#[cfg(feature = "recognizer")]
use super::features::FeatureExtractor;

#[derive(clap::Args)]
#[group(skip)]
pub struct RecognizerArgs {
    /// Recognize audio or frames with a model from `pleach speech train-recognizer` [default: the encoder's CTC head]
    #[arg(long = "recognizer", id = "recognizer", value_name = "MODEL")]
    pub path: Option<PathBuf>,
}

impl RecognizerArgs {
    /// Loads the recognizer, if one was named. It transcribes phones if `outputs_phones`, and otherwise words.
    pub fn load(&self, encoder: &EncoderArgs, outputs_phones: bool) -> Result<Option<Recognizer>> {
        self.path.as_deref().map(|path| Recognizer::open(path, encoder, outputs_phones)).transpose()
    }
}

#[cfg(feature = "recognizer")]
pub struct Recognizer {
    recognizer: recognizer::Recognizer,
    extractor: FeatureExtractor,
}

#[cfg(feature = "recognizer")]
impl Recognizer {
    fn open(path: &Path, encoder: &EncoderArgs, outputs_phones: bool) -> Result<Self> {
        let Model { features, parameters, .. } = Model::open(path)?;
        let level = if outputs_phones { Level::Phones } else { Level::Words };
        let recognizer = recognizer::Recognizer::new(&parameters, level)
            .map_err(|error| pleach::Error::from(error).at(path.display()))?;
        Ok(Self { recognizer, extractor: FeatureExtractor::from_description(&features, encoder) })
    }

    pub fn uses_encoder(&self) -> bool {
        matches!(self.extractor, FeatureExtractor::Encoder { .. })
    }

    /// Transcribes a file of audio or frames.
    pub fn transcribe(&mut self, path: &Path) -> Result<Vec<Word>> {
        let words = self.recognizer.transcribe(&self.extractor.extract_frames(path)?);
        Ok(super::encoder::convert_words(
            words.map_err(|error| pleach::Error::from(error).at(path.display()))?,
        ))
    }
}

#[cfg(not(feature = "recognizer"))]
pub enum Recognizer {}

#[cfg(not(feature = "recognizer"))]
impl Recognizer {
    fn open(path: &Path, _: &EncoderArgs, _: bool) -> Result<Self> {
        Err(create_unsupported_error().at(path.display()))
    }

    pub fn uses_encoder(&self) -> bool {
        match *self {}
    }

    pub fn transcribe(&mut self, _: &Path) -> Result<Vec<Word>> {
        match *self {}
    }
}

#[cfg(not(feature = "recognizer"))]
pub fn create_unsupported_error() -> pleach::Error {
    let message = "this build has no recognizer; install Pleach with `--features audio`";
    pleach::Error::new(pleach::ErrorKind::Unsupported, message)
}

/// Warns if `--encoder` was given for a `recognizer` that runs none.
pub fn warn_if_encoder_unused(recognizer: Option<&Recognizer>, encoder: &EncoderArgs) {
    if encoder.encoder.is_some() && recognizer.is_some_and(|recognizer| !recognizer.uses_encoder())
    {
        crate::console::warn_no_effect("--encoder", "with a recognizer of MFCCs or of frame files");
    }
}
