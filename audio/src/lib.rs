//! Runs wav2vec 2.0 over WAV and FLAC files, for the frames of any layer or a timed transcript, and
//! trains a [`recognizer`] without transcripts.
//!
//! ```no_run
//! use pleach_audio::{DEFAULT_MODEL, Encoder};
//!
//! let encoder = Encoder::load(DEFAULT_MODEL)?;
//! for word in encoder.transcribe("talk.flac".as_ref(), |_| ())? {
//!     println!("{:.2} {:.2} {}", word.start, word.end, word.text);
//! }
//! # Ok::<(), pleach_audio::Error>(())
//! ```

#[cfg(feature = "encoder")]
mod config;
#[cfg(feature = "encoder")]
mod convolutions;
#[cfg(feature = "encoder")]
mod ctc;
mod decode;
#[cfg(feature = "encoder")]
mod encoder;
mod error;
#[cfg(feature = "encoder")]
mod hub;
#[cfg(feature = "encoder")]
mod kernels;
#[cfg(feature = "encoder")]
mod layers;
mod mfcc;
mod resample;
#[cfg(feature = "encoder")]
mod source;
#[cfg(feature = "encoder")]
mod transformer;
#[cfg(feature = "encoder")]
mod weights;
#[cfg(feature = "encoder")]
mod windows;

pub mod recognizer;

#[cfg(feature = "encoder")]
pub use encoder::Encoder;
pub use error::{Error, Result};
pub use mfcc::{compute_log_energies, compute_mfccs};

/// The Hugging Face name of an English recognizer in the base layout.
pub const DEFAULT_MODEL: &str = "facebook/wav2vec2-base-960h";

/// The sample rate of the models' input, in Hz.
const SAMPLE_RATE: usize = 16_000;
/// The number of samples between the starts of two frames of an encoder.
const HOP_LENGTH: usize = 320;

/// A word of a transcript.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    /// The word as the model's vocabulary spells it, which may be in upper case.
    pub text: String,
    /// The start of its first frame, in seconds.
    pub start: f64,
    /// The end of its last frame, in seconds.
    pub end: f64,
}
