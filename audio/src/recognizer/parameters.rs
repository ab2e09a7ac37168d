//! The plain data of a recognizer, and its validation.

use super::corpus::{MAX_DIMENSION, validate_frame_rate};
use super::language_model::Ngram;
use super::lexicon::{MAX_PHONES, MAX_PRONUNCIATION_LENGTH, MAX_VARIANTS};
use super::settings::Settings;
use crate::Result;
use crate::error::ensure;

const MAX_FRAME_OFFSETS: usize = 32;
/// The maximum number of tokens in an n-gram.
const MAX_ORDER: u8 = 8;
const MIN_LOG_PROBABILITY: f32 = -100.0;

/// An affine function.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// A row of `biases.len()` weights for each input.
    pub weights: Vec<f32>,
    /// A bias for each output.
    pub biases: Vec<f32>,
}

/// A pronunciation of a word.
#[derive(Clone, Debug, PartialEq)]
pub struct Pronunciation {
    /// The word's token.
    pub word: u32,
    /// The tokens of its phones.
    pub phones: Vec<u8>,
}

/// What training produces, and a model file stores.
///
/// The token of `phones[index]` or `words[index]` is `index + 1`. Token 0 is silence, and a sentence boundary.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// The frames per second. A phone has 2 HMM states at 50, and 3 at 100.
    pub frame_rate: u32,
    /// The projection of a frame onto its principal components.
    pub projection: Layer,
    /// The offsets of the projected frames that are concatenated into the input of `layers`.
    pub frame_offsets: Vec<i32>,
    /// The acoustic model, with ReLUs between its layers. It gives the scaled log-likelihood of each
    /// state of each phone token.
    pub layers: Vec<Layer>,
    /// The names of the phones.
    pub phones: Vec<String>,
    /// The vocabulary.
    pub words: Vec<String>,
    /// The lexicon, sorted by word.
    pub pronunciations: Vec<Pronunciation>,
    /// The language model of phones.
    pub phone_model: Vec<Ngram>,
    /// The language model of words.
    pub word_model: Vec<Ngram>,
}

impl Layer {
    /// The number of inputs.
    pub fn input_size(&self) -> usize {
        self.weights.len() / self.biases.len().max(1)
    }

    fn is_valid(&self, input_size: usize) -> bool {
        (1..=MAX_DIMENSION).contains(&self.biases.len())
            && input_size > 0
            && self.weights.len() == input_size * self.biases.len()
            && self.weights.iter().chain(&self.biases).all(|value| value.is_finite())
    }
}

fn is_valid_model(model: &[Ngram], token_count: usize) -> bool {
    let mut orders = vec![0];
    !model.is_empty()
        && model.iter().all(|ngram| {
            let [prefix_order, suffix_order] =
                [ngram.prefix, ngram.suffix].map(|id| orders.get(id as usize).copied());
            let Some(order) =
                prefix_order.filter(|&order| order < MAX_ORDER && suffix_order == prefix_order)
            else {
                return false;
            };
            orders.push(order + 1);
            ngram.token as usize <= token_count
                && [ngram.log_probability, ngram.log_backoff]
                    .iter()
                    .all(|value| (MIN_LOG_PROBABILITY..=0.0).contains(value))
        })
}

impl Parameters {
    /// Fails unless every shape and index is consistent.
    pub fn validate(&self) -> Result<()> {
        validate_frame_rate(self.frame_rate)?;
        let dimension = self.projection.input_size();
        ensure(
            dimension <= MAX_DIMENSION && self.projection.is_valid(dimension),
            "the projection is invalid",
        )?;
        ensure(self.frame_offsets.len() <= MAX_FRAME_OFFSETS, "there are too many frame offsets")?;
        let mut size = self.frame_offsets.len() * self.projection.biases.len();
        for (index, layer) in self.layers.iter().enumerate() {
            ensure(layer.is_valid(size), format_args!("layer {index} is invalid"))?;
            size = layer.biases.len();
        }
        let state_count = Settings::from_frame_rate(self.frame_rate).state_count;
        ensure(
            self.phones.len() <= MAX_PHONES
                && !self.layers.is_empty()
                && size == (self.phones.len() + 1) * state_count,
            "the acoustic model does not match the phones",
        )?;
        let is_valid_name = |name: &String| !name.is_empty() && !name.contains(char::is_whitespace);
        ensure(
            self.phones.iter().chain(&self.words).all(is_valid_name),
            "a phone or a word is empty or contains whitespace",
        )?;
        let is_valid_pronunciation = |Pronunciation { word, phones }: &Pronunciation| {
            (1..=self.words.len()).contains(&(*word as usize))
                && (1..=MAX_PRONUNCIATION_LENGTH).contains(&phones.len())
                && phones.iter().all(|&phone| (1..=self.phones.len()).contains(&phone.into()))
        };
        ensure(
            self.pronunciations.iter().all(is_valid_pronunciation)
                && self.pronunciations.is_sorted_by_key(|variant| variant.word)
                && self
                    .pronunciations
                    .chunk_by(|a, b| a.word == b.word)
                    .all(|variants| variants.len() <= MAX_VARIANTS),
            "the lexicon is invalid",
        )?;
        ensure(
            is_valid_model(&self.phone_model, self.phones.len()),
            "the language model of phones is invalid",
        )?;
        ensure(
            is_valid_model(&self.word_model, self.words.len()),
            "the language model of words is invalid",
        )
    }
}
