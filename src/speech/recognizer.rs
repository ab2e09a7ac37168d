//! A speech recognizer that is trained without transcripts, and its model file.
//!
//! The algorithms are those of the crate `pleach-audio`.

use std::fmt;
use std::path::Path;

pub use pleach_audio::recognizer::*;

use crate::memory::try_collect;
use crate::model_file::save::save_model_file;
use crate::model_file::{
    FileKind, Reader, Storage, Stored, Strings, Table, Tensor, Writer, damaged, ensure, stored,
};
use crate::{Error, Result};

const KIND: FileKind = FileKind::Recognizer;

stored! {
    struct StoredLayer {
        weights: Tensor<'a, f32>,
        biases: Table<'a, f32>,
    }
}

stored! {
    struct StoredNgrams {
        prefixes: Table<'a, u32>,
        suffixes: Table<'a, u32>,
        tokens: Table<'a, u32>,
        log_probabilities: Table<'a, f32>,
        log_backoffs: Table<'a, f32>,
    }
}

stored! {
    struct Contents {
        description: Table<'a, u8>,
        features: Table<'a, u8>,
        frame_rate: u32,
        projection: StoredLayer<'a>,
        frame_offsets: Table<'a, i32>,
        layers: Vec<StoredLayer<'a>>,
        phones: Strings<'a>,
        words: Strings<'a>,
        pronunciation_words: Table<'a, u32>,
        pronunciations: Strings<'a>,
        phone_model: StoredNgrams<'a>,
        word_model: StoredNgrams<'a>,
    }
}

impl<'a> StoredLayer<'a> {
    fn from_layer(layer: &'a Layer) -> Self {
        let weights = Tensor::new(&[layer.input_size(), layer.biases.len()], &layer.weights);
        Self { weights, biases: (&layer.biases).into() }
    }

    fn to_layer(&self) -> Result<Layer> {
        Ok(Layer {
            weights: copy_values(&self.weights.values)?,
            biases: copy_values(&self.biases)?,
        })
    }
}

impl StoredNgrams<'_> {
    fn from_ngrams(ngrams: &[Ngram]) -> Self {
        Self {
            prefixes: ngrams.iter().map(|ngram| ngram.prefix).collect(),
            suffixes: ngrams.iter().map(|ngram| ngram.suffix).collect(),
            tokens: ngrams.iter().map(|ngram| ngram.token).collect(),
            log_probabilities: ngrams.iter().map(|ngram| ngram.log_probability).collect(),
            log_backoffs: ngrams.iter().map(|ngram| ngram.log_backoff).collect(),
        }
    }

    fn to_ngrams(&self) -> Result<Vec<Ngram>> {
        let Self { prefixes, suffixes, tokens, log_probabilities, log_backoffs } = self;
        let lengths = [prefixes.len(), suffixes.len(), log_probabilities.len(), log_backoffs.len()];
        ensure(lengths == [tokens.len(); 4], "the tables of a language model differ in length")?;
        try_collect((0..tokens.len()).map(|index| {
            Ok(Ngram {
                prefix: prefixes[index],
                suffix: suffixes[index],
                token: tokens[index],
                log_probability: log_probabilities[index],
                log_backoff: log_backoffs[index],
            })
        }))
    }
}

fn copy_values<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    try_collect(values.iter().copied().map(Ok))
}

fn decode_string(bytes: &[u8]) -> Result<String> {
    String::from_utf8(copy_values(bytes)?).map_err(|_| damaged("a string is not UTF-8"))
}

fn decode_strings(strings: &Strings) -> Result<Vec<String>> {
    strings.validate()?;
    try_collect((0..strings.len()).map(|index| decode_string(strings.get(index))))
}

fn encode_strings(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Strings<'static> {
    let mut strings = Strings::default();
    items.into_iter().for_each(|item| strings.push(item));
    strings
}

/// The contents of a recognizer's file.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// How the model was trained.
    pub description: String,
    /// How the frames of a recording are computed: `mfcc`, `layers 3,7 of ENCODER`, or `frames` if
    /// the caller supplied them.
    pub features: String,
    /// The result of [`train`].
    pub parameters: Parameters,
}

impl Model {
    /// Reads and validates a model file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Storage::open(path)
            .and_then(|storage| Self::load(&storage))
            .map_err(|error| error.at(path.display()))
    }

    /// Reads and validates the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::load(&Storage::copy(bytes)?)
    }

    fn load(storage: &Storage) -> Result<Self> {
        let mut reader = Reader::new(storage.bytes(), KIND)?;
        let contents = Contents::read(&mut reader)?;
        reader.finish()?;
        let Contents { pronunciation_words, pronunciations, .. } = &contents;
        pronunciations.validate()?;
        ensure(
            pronunciation_words.len() == pronunciations.len(),
            "the tables of the lexicon differ in length",
        )?;
        let pronunciations = (pronunciation_words.iter().enumerate()).map(|(index, &word)| {
            Ok(Pronunciation { word, phones: copy_values(pronunciations.get(index))? })
        });
        let parameters = Parameters {
            frame_rate: contents.frame_rate,
            projection: contents.projection.to_layer()?,
            frame_offsets: copy_values(&contents.frame_offsets)?,
            layers: try_collect(contents.layers.iter().map(StoredLayer::to_layer))?,
            phones: decode_strings(&contents.phones)?,
            words: decode_strings(&contents.words)?,
            pronunciations: try_collect(pronunciations)?,
            phone_model: contents.phone_model.to_ngrams()?,
            word_model: contents.word_model.to_ngrams()?,
        };
        parameters.validate().map_err(damaged)?;
        let (description, features) =
            (decode_string(&contents.description)?, decode_string(&contents.features)?);
        Ok(Self { description, features, parameters })
    }

    /// Returns the bytes of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Self { description, features, parameters } = self;
        parameters.validate().map_err(|error| Error::argument(error.to_string()))?;
        let contents = Contents {
            description: description.as_bytes().into(),
            features: features.as_bytes().into(),
            frame_rate: parameters.frame_rate,
            projection: StoredLayer::from_layer(&parameters.projection),
            frame_offsets: (&parameters.frame_offsets).into(),
            layers: parameters.layers.iter().map(StoredLayer::from_layer).collect(),
            phones: encode_strings(&parameters.phones),
            words: encode_strings(&parameters.words),
            pronunciation_words: parameters
                .pronunciations
                .iter()
                .map(|variant| variant.word)
                .collect(),
            pronunciations: encode_strings(
                parameters.pronunciations.iter().map(|variant| &variant.phones),
            ),
            phone_model: StoredNgrams::from_ngrams(&parameters.phone_model),
            word_model: StoredNgrams::from_ngrams(&parameters.word_model),
        };
        let mut writer = Writer::new(KIND)?;
        contents.write(&mut writer)?;
        writer.finish()
    }

    /// Writes the model to a temporary file and renames that to `path`. Fails if `path` is a
    /// non-empty file of another kind.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_model_file(path.as_ref(), KIND, &self.to_bytes()?)
    }

    /// A multi-line description of the model's training and size.
    pub fn summary(&self) -> impl fmt::Display + '_ {
        let Self { description, features, parameters } = self;
        fmt::from_fn(move |f| {
            writeln!(f, "{description}\nfeatures: {features}")?;
            writeln!(
                f,
                "frames: {} a second, of dimension {}",
                parameters.frame_rate,
                parameters.projection.input_size()
            )?;
            writeln!(f, "phones: {}\nwords: {}", parameters.phones.len(), parameters.words.len())?;
            write!(f, "word n-grams: {}", parameters.word_model.len())
        })
    }
}

impl From<pleach_audio::Error> for Error {
    fn from(error: pleach_audio::Error) -> Self {
        Self::input(error.to_string())
    }
}
