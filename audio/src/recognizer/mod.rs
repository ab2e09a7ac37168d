//! A speech recognizer that is trained on untranscribed recordings, unpaired text and a lexicon.
//!
//! ```no_run
//! use pleach_audio::compute_mfccs;
//! use pleach_audio::recognizer::{Corpus, Lexicon, Level, Options, Recognizer, Text, train};
//!
//! let (mut lexicon, mut corpus) = (Lexicon::default(), Corpus::default());
//! std::fs::read_to_string("cmudict.dict")?.lines().try_for_each(|line| lexicon.add_line(line))?;
//! let mut text = Text::new(lexicon);
//! std::fs::read_to_string("sentences.txt")?.lines().try_for_each(|line| text.add_sentence(line))?;
//! corpus.add_recording(&compute_mfccs("book.flac".as_ref())?)?;
//!
//! let parameters = train(corpus, &text, &Options::default(), drop)?;
//! let words = Recognizer::new(&parameters, Level::Words)?.transcribe(&compute_mfccs("talk.flac".as_ref())?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod corpus;
mod decoder;
mod graph;
mod language_model;
mod lexicon;
mod matching;
mod network;
mod parameters;
mod search;
mod segmentation;
mod self_training;
mod settings;
mod statistics;
mod text;
mod train;

pub use corpus::{Corpus, Frames};
pub use language_model::Ngram;
pub use lexicon::Lexicon;
pub use parameters::{Layer, Parameters, Pronunciation};
pub use text::Text;
pub use train::{Options, Progress, train};

use self::decoder::{Beam, Decoder};
use self::graph::Graph;
use self::language_model::BOUNDARY;
use self::network::{Affine, Network};
use self::settings::Settings;
use crate::{Result, Word};

const BEAM: Beam = Beam { width: 16.0, max_active: 2000 };
/// The number of frames that are scored at a time.
const BLOCK_FRAMES: usize = 1024;

/// What a [`Recognizer`] transcribes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Words of the lexicon, under the language model of words.
    Words,
    /// Phones, under the language model of phones alone.
    Phones,
}

/// An acoustic model and a decoding graph. Threads may share one.
pub struct Recognizer {
    frame_rate: u32,
    projection: Affine,
    network: Network,
    graph: Graph,
    /// The name of each token of the graph, from 1.
    names: Vec<String>,
}

impl Recognizer {
    /// Validates `parameters`, and compiles the decoding graph of `level`.
    pub fn new(parameters: &Parameters, level: Level) -> Result<Self> {
        parameters.validate()?;
        let Parameters { phones, words, .. } = parameters;
        let (graph, names) = match level {
            Level::Words => {
                (Graph::new(&parameters.word_model, &parameters.pronunciations, 0.0)?, words)
            }
            Level::Phones => {
                (Graph::from_phone_model(&parameters.phone_model, phones.len())?, phones)
            }
        };
        let layers = parameters.layers.iter().map(Affine::from_layer).collect();
        Ok(Self {
            frame_rate: parameters.frame_rate,
            projection: Affine::from_layer(&parameters.projection),
            network: Network { frame_offsets: parameters.frame_offsets.clone(), layers },
            graph,
            names: names.clone(),
        })
    }

    /// Returns the words or phones of a recording, whose features must be those of training.
    pub fn transcribe(&self, frames: &Frames) -> Result<Vec<Word>> {
        let rows = frames.validate(self.projection.get_weights().nrows(), self.frame_rate)?;
        let &Settings { state_count, time_offset, .. } = Settings::from_frame_rate(self.frame_rate);
        let (projected, mut decoder) =
            (self.projection.apply(rows), Decoder::new(&self.graph, state_count, BEAM));
        for start in (0..rows.nrows()).step_by(BLOCK_FRAMES) {
            decoder.advance_frames(
                &self
                    .network
                    .score_frames(projected.view(), start..rows.nrows().min(start + BLOCK_FRAMES)),
            )?;
        }
        let to_seconds = |frame: usize| time_offset + frame as f64 / f64::from(self.frame_rate);
        let path = decoder.finish();
        let words = path.split_inclusive(|aligned| aligned.word.is_some()).filter_map(|phones| {
            let (first, last) = (phones.first()?, phones.last()?);
            let text = self.names[last.word.filter(|&word| word != BOUNDARY)? as usize - 1].clone();
            Some(Word {
                text,
                start: to_seconds(first.frames.start),
                end: to_seconds(last.frames.end),
            })
        });
        Ok(words.collect())
    }
}
