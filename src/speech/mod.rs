//! Parsing speech: from timed words to constituents with start and end times.
//!
//! ```
//! # #[cfg(feature = "english")] {
//! use pleach::speech::{Parser, Word};
//!
//! let words = [("owls", 0.0, 0.4), ("don't", 0.4, 0.7), ("hunt", 0.7, 1.1)];
//! let words = words.map(|(text, start, end)| Word { text: text.into(), start, end });
//! let speech = Parser::english(&Default::default())?.parse(&words)?;
//!
//! let sentence = &speech.sentences()[0];
//! let phrase = sentence.tree().nodes().iter().find(|node| sentence.tree().label(node) == "VP");
//! assert_eq!(sentence.times(phrase.unwrap()), 0.4..1.1);
//! # }
//! # Ok::<(), pleach::Error>(())
//! ```

mod batch;
#[cfg(feature = "english")]
mod boundary_classifier;
#[cfg(feature = "english")]
mod boundary_features;
mod boundary_scores;
mod corpus;
#[cfg(feature = "induce")]
pub mod direct;
#[cfg(feature = "transcripts")]
mod files;
mod json;
mod language;
mod parser;
#[cfg(feature = "induce")]
mod pooling;
mod punctuation;
#[cfg(feature = "recognizer")]
pub mod recognizer;
mod script;
mod segmentation;
mod subtitles;
mod textgrid_writer;
mod timed;
mod tokens;
mod word_errors;
mod words;

pub use corpus::{TimedCorpus, TimedScores};
#[cfg(feature = "transcripts")]
pub use files::{TranscriptFormat, read_transcripts};
pub use language::Language;
pub use parser::Parser;
pub use subtitles::{Cue, CueLimits, SubtitleFormat, merge_cues, read_subtitles, write_subtitles};
pub use textgrid_writer::write_textgrid;
pub use timed::{SpeakerTurn, Speech, Style, StyleSpan, TimedTree, Transcript, Word};
pub use word_errors::{WordCorpus, WordErrors};
