//! DIORA over segments of speech, without words (Tseng, Lai and Lee 2023).

use std::ops::Range;

use super::pooling::Pooling;
use super::tokens::Tokens;
use super::{Speech, Word, segmentation};
use crate::arrays::Matrix;
use crate::induce::model::Contents;
use crate::induce::trainer::{self, Examples, Leaves};
use crate::induce::{self, Composition, Model, Options, ParseOptions, Progress};
use crate::memory::Grow;
use crate::{Error, Result};

/// The samples per second, between two frames, and before the first frame.
const SAMPLE_RATE: f64 = 16_000.0;
const HOP_LENGTH: usize = 320;
const FRAME_OFFSET: usize = 80;
/// The duration of a segment where no word times are given.
const FIXED_SEGMENT_SECONDS: f64 = 0.5;

/// Returns the non-empty range of a segment's frames, of `frame_count` at 50 a second.
pub fn frame_range(start: f64, end: f64, frame_count: usize) -> Range<usize> {
    let frame = |seconds: f64| {
        (((seconds * SAMPLE_RATE) as usize).saturating_sub(FRAME_OFFSET) / HOP_LENGTH)
            .min(frame_count.saturating_sub(1))
    };
    frame(start)..frame(end.max(start)) + 1
}

/// A recording's frames, at 50 a second, and the segments that are its leaves.
#[derive(Clone, Debug)]
pub struct Utterance {
    frames: Matrix,
    segments: Vec<Word>,
}

impl Utterance {
    /// Takes the times of words as segments. Their text only names the leaves.
    pub fn new(frames: Matrix, segments: Vec<Word>) -> Result<Self> {
        Word::check_all(&segments)?;
        let seconds = Self::get_duration(&frames);
        match segments.iter().position(|segment| {
            frames.rows() == 0 || segment.start > seconds + FIXED_SEGMENT_SECONDS
        }) {
            Some(index) => {
                let message = format!(
                    "word {index} starts at {}, but the frames, at 50 a second, end at {seconds}",
                    segments[index].start
                );
                Err(Error::input(message))
            }
            None => Ok(Self { frames, segments }),
        }
    }

    /// Splits the frames into segments of half a second, of which the last may be shorter. Each is
    /// named by its start.
    pub fn with_fixed_segments(frames: Matrix) -> Self {
        let seconds = Self::get_duration(&frames);
        let starts = (0..)
            .map(|index| f64::from(index) * FIXED_SEGMENT_SECONDS)
            .take_while(|&start| start < seconds);
        let segments = starts.map(|start| Word {
            text: format!("{start:.1}"),
            start,
            end: (start + FIXED_SEGMENT_SECONDS).min(seconds),
        });
        Self { segments: segments.collect(), frames }
    }

    fn get_duration(frames: &Matrix) -> f64 {
        (frames.rows() * HOP_LENGTH) as f64 / SAMPLE_RATE
    }

    /// The frames of each segment.
    fn leaves(&self) -> impl Iterator<Item = &[f32]> {
        self.segments.iter().map(|segment| {
            let (rows, size) = (
                frame_range(segment.start, segment.end, self.frames.rows()),
                self.frames.columns(),
            );
            &self.frames.values()[rows.start * size..rows.end * size]
        })
    }

    /// The dimension of a frame.
    pub fn size(&self) -> usize {
        self.frames.columns()
    }

    /// Fails unless the dimension of a frame is `size`.
    pub fn check_size(&self, size: usize) -> Result<()> {
        let message =
            || format!("the frame dimension must be {size}, got {}", self.frames.columns());
        (self.frames.columns() == size).then_some(()).ok_or_else(|| Error::input(message()))
    }
}

/// The paper's settings for speech, but for the size of a cell.
pub fn options() -> Options {
    Options {
        composition: Composition::SharedMlp,
        rate: 0.005,
        max_length: 30,
        ..Options::default()
    }
}

/// Estimates whether the language is left-branching from the words that start and end its sentences.
fn estimate_left_branching(utterances: &[Utterance]) -> Result<bool> {
    let mut corpus = induce::Corpus::default();
    for Utterance { segments, .. } in utterances {
        for range in segmentation::segment_by_pauses(segments, segmentation::MAX_SENTENCE_WORDS)? {
            corpus.add(&Tokens::from_whole_words(&segments[range])?.sentence)?;
        }
    }
    Ok(induce::prior::branches_left(&corpus))
}

/// Trains a model, and with it the attention that pools a segment's frames. A recording is segmented into
/// sentences at its pauses, and where it is too long. `origin` is kept as [`Model::frame_origin`].
pub fn train<Output: induce::CallbackOutput>(
    utterances: &[Utterance],
    origin: &str,
    options: &Options,
    progress: impl FnMut(Progress) -> Output + Send,
) -> Result<Model> {
    train_with_direction(utterances, origin, None, options, progress)
}

/// As [`train`], for a language whose branching direction is known. With `None`, the direction of
/// the prior is estimated from the text of the segments.
pub fn train_with_direction<Output: induce::CallbackOutput>(
    utterances: &[Utterance],
    origin: &str,
    branches_left: Option<bool>,
    options: &Options,
    progress: impl FnMut(Progress) -> Output + Send,
) -> Result<Model> {
    options.check()?;
    let branches_left = branches_left.map_or_else(|| estimate_left_branching(utterances), Ok)?;
    let (size, mut ends) = (utterances.first().map_or(1, Utterance::size), Vec::new());
    for utterance in utterances {
        utterance.check_size(size)?;
        let first = ends.last().copied().unwrap_or(0);
        segmentation::segment_by_pauses(&utterance.segments, options.max_length)?
            .iter()
            .try_for_each(|sentence| ends.try_push(first + sentence.end))?;
    }
    let mut pooling = Pooling::new(size, utterances.iter().flat_map(Utterance::leaves).collect())?;
    let examples =
        Examples::new((0..ends.last().copied().unwrap_or(0) as u32).collect(), &ends, options)?;
    pooling.prepare_training(examples.training(), options.prior.then_some(branches_left));
    let (contents, weights) = trainer::train(&examples, &mut pooling, options, progress)?;
    Model::from_contents(&Contents {
        branches_left: branches_left.into(),
        pooling: weights.into(),
        frame_origin: origin.as_bytes().into(),
        ..contents
    })
}

/// Parses frames with models that were trained on speech. It serves one thread at a time.
pub struct Parser {
    parser: induce::Parser,
    segments_sentences: bool,
}

impl Parser {
    /// Creates a parser. Several models form an ensemble.
    pub fn new(models: &[Model]) -> Result<Self> {
        Self::with_prior(models, false)
    }

    /// As [`Self::new`]. If `prior`, the models' branching direction also votes, as with [`ParseOptions::prior`].
    pub fn with_prior(models: &[Model], prior: bool) -> Result<Self> {
        if !models.iter().all(Model::takes_speech) {
            return Err(Error::argument(
                "a model was trained on text, so it takes words and not frames",
            ));
        }
        let options =
            ParseOptions { trailing_punctuation: false, prior, ..ParseOptions::default() };
        Ok(Self { parser: induce::Parser::new(models, &options)?, segments_sentences: true })
    }

    /// Sets whether to end sentences at pauses, as by default, or to parse all segments as one.
    pub fn set_sentence_segmentation(&mut self, is_enabled: bool) {
        self.segments_sentences = is_enabled;
    }

    /// Finds trees over a recording's segments.
    pub fn parse(&mut self, utterance: &Utterance) -> Result<Speech> {
        self.parser.start_timer();
        let (segments, mut vectors) = (&utterance.segments, Vec::new());
        for model in self.parser.models() {
            utterance.check_size(model.input_size())?;
            let mut pooling = Pooling::new(model.input_size(), utterance.leaves().collect())?;
            let (mut pooled, ids) = (
                Matrix::zeros(segments.len(), model.input_size())?,
                Vec::from_iter(0..segments.len() as u32),
            );
            // In chunks, so that the attention's memory does not grow with the recording.
            for (ids, rows) in ids.chunks(64).zip(pooled.values.chunks_mut(64 * model.input_size()))
            {
                pooling.embed(&model.contents().pooling, ids, rows)?;
            }
            vectors.push(pooled);
        }
        let sentences = match self.segments_sentences {
            true => segmentation::segment_by_pauses(segments, segmentation::MAX_SENTENCE_WORDS)?,
            false => Vec::from_iter((!segments.is_empty()).then_some(0..segments.len())),
        };
        let tokens = sentences
            .into_iter()
            .map(|range| Tokens::from_whole_words(&segments[range]))
            .collect::<Result<Vec<_>>>()?;
        let trees = self.parser.parse_vectors(
            &Vec::from_iter(tokens.iter().map(|tokens| &tokens.sentence)),
            &vectors,
        )?;
        let mut speech = Speech::from_words(segments)?;
        tokens
            .iter()
            .zip(trees)
            .try_for_each(|(tokens, tree)| speech.push_induced(tokens, tree))
            .map(|()| speech)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn frames_outside_a_segment_cannot_affect_it() {
        let mut random = Random::new(1);
        let weights = Pooling::new(4, Vec::new()).unwrap().initialize_weights(&mut random);
        let mut values: Vec<_> = (0..100 * 4).map(|_| random.normal()).collect();
        let pooled = |values: &[f32]| {
            let utterance =
                Utterance::with_fixed_segments(Matrix::new(values.to_vec(), 4).unwrap());
            let mut vectors = [0.0; 16];
            Pooling::new(4, utterance.leaves().collect())
                .unwrap()
                .embed(&weights, &[0, 1, 2, 3], &mut vectors)
                .unwrap();
            vectors
        };
        let (before, segment) = (pooled(&values), frame_range(0.5, 1.0, 100));
        let others = values.chunks_mut(4).enumerate().filter(|(frame, _)| !segment.contains(frame));
        others.for_each(|(_, frame)| frame.fill(1e3));
        let after = pooled(&values);
        assert!(before[4..8] == after[4..8] && before[..4] != after[..4]);
        values[segment.start * 4] += 1.0;
        assert_ne!(pooled(&values)[4..8], after[4..8]);
    }
}
