//! The safetensors files through which `pleach-teacher fit-scorer` trains the scorer on a GPU.

use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::examples::{RARE_CHAIN_CLASS, Vocabulary, get_token_types};
use super::hyperparameters::Hyperparameters;
use super::pretrained::{PretrainedScorer, format_chain_key};
use super::store::{ExampleStore, Origin};
use crate::dependencies::layout::HeadLayout;
use crate::dependencies::train::{ClassTable, PretrainedHead};
use crate::model_file::save::replace_file;
use crate::nn::matrix::transpose;
use crate::nn::parameters::LayoutBuilder;
use crate::simd::LANES;
use crate::span_scorer::layout::{CHAIN_CLASSES, Layout, NamedTensor, Shape};
use crate::span_scorer::weights::create_shape;
use crate::train::corpus::Corpus;
use crate::{Error, Result};

/// The most features of one token.
const FEATURE_SLOTS: usize = 9;

/// The metadata entry with the dependency head's classes: a JSON array of its UPOS tags and of its
/// relations.
const CLASSES_KEY: &str = "dependency_classes";

/// Prefixes each key with its length as a little-endian `u32`.
fn encode_keys(keys: impl Iterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    keys.flat_map(|key| [&(key.as_ref().len() as u32).to_le_bytes(), key.as_ref()].concat())
        .collect()
}

/// Whether a file that starts with `prefix` (32 bytes suffice) holds exported training examples.
pub fn is_example_file(prefix: &[u8]) -> bool {
    // An 8-byte length precedes the JSON header, whose tensors are sorted by type and name.
    prefix.get(8..).is_some_and(|header| header.starts_with(b"{\"sentences\""))
}

/// Writes the training examples and their vocabulary to `path`.
pub(crate) fn export_examples(
    store: &ExampleStore,
    corpus: &Corpus,
    hyperparameters: &Hyperparameters,
    path: &Path,
) -> Result<()> {
    let vocabulary = Vocabulary::new(store, &corpus.words, hyperparameters.max_features, &[]);
    // Rows of (length, silver index or -1, repeats per epoch).
    let mut sentences = Vec::<[i32; 3]>::new();
    // Per token: its type; and its tag and chain classes, then the start, length, symbol class and
    // chain class of one of the sentence's longer spans, which are one fewer than its tokens.
    let (mut tokens, mut targets) = (Vec::<i32>::new(), Vec::<[i16; 6]>::new());
    for index in store.select(true).chain(store.select(false)) {
        let (words, example) = (store.get_words(index), vocabulary.build_example(store, index));
        let (source, repeats) = match store.origins[index] {
            Origin::Gold => (-1, hyperparameters.gold_repeats as i32),
            Origin::Silver(source) => (source as i32, 1),
            Origin::AlteredSilver => (-1, 1),
        };
        sentences.push([words.len() as i32, source, repeats]);
        tokens.extend(get_token_types(words).map(|token| token as i32));
        let [single, longer] = &example.heads;
        let spans = longer.spans.iter().zip(&longer.classes).chain([(&(0, 0), &[0, 0])]);
        for (&[tag, tag_chain], (&(start, length), &[symbol, chain])) in
            single.classes.iter().zip(spans)
        {
            targets.push([tag, tag_chain, start, length, symbol, chain].map(|value| value as i16));
        }
    }
    let token_features: Vec<[i32; FEATURE_SLOTS]> = (vocabulary.token_features.iter())
        .map(|token| {
            std::array::from_fn(|slot| token.indices().get(slot).map_or(-1, |&i| i as i32))
        })
        .collect();
    let symbol_counts = vocabulary.symbols.each_ref().map(|symbols| symbols.len() as i32);

    let features = &vocabulary.features.strings;
    let mut keys = vec![(
        "vocabulary.features".to_owned(),
        encode_keys((0..features.len()).map(|index| features.get(index))),
    )];
    for (head, (symbols, chains)) in vocabulary.symbols.iter().zip(&vocabulary.chains).enumerate() {
        let symbols = symbols.iter().map(|&symbol| format_chain_key(&[symbol], &corpus.symbols));
        keys.push((format!("vocabulary.symbols.{head}"), encode_keys(symbols)));
        let chains = chains.iter().map(|chain| format_chain_key(chain, &corpus.symbols));
        keys.push((format!("vocabulary.chains.{head}"), encode_keys(chains)));
    }
    let tensors = [
        ("sentences", create_view(Dtype::I32, &sentences)),
        ("tokens", create_view(Dtype::I32, &tokens)),
        ("targets", create_view(Dtype::I16, &targets)),
        ("token_features", create_view(Dtype::I32, &token_features)),
        ("word_counts", create_view(Dtype::I32, &vocabulary.word_counts)),
        ("symbol_counts", create_view(Dtype::I32, &symbol_counts)),
    ];
    let keys = keys.iter().map(|(name, bytes)| (name.as_str(), create_view(Dtype::U8, bytes)));
    let bytes = safetensors::serialize(tensors.into_iter().chain(keys), None)
        .map_err(|error| Error::limit(error.to_string()).at(path.display()))?;
    replace_file(path, &bytes, "file of training examples", is_example_file)
}

/// Views `rows` as a matrix of `dtype`.
fn create_view<Row: bytemuck::Pod>(dtype: Dtype, rows: &[Row]) -> TensorView<'_> {
    let shape = vec![rows.len(), 8 * size_of::<Row>() / dtype.bitsize()];
    TensorView::new(dtype, shape, bytemuck::cast_slice(rows)).expect("the shape fits the rows")
}

/// Reads the scorer that `pleach-teacher fit-scorer` wrote to `path`.
pub(crate) fn import_scorer(path: &Path) -> Result<PretrainedScorer> {
    let read = || {
        let bytes = std::fs::read(path)?;
        let convert_error = |error| Error::input(format!("not a safetensors file: {error}"));
        let file = ScorerFile(SafeTensors::deserialize(&bytes).map_err(convert_error)?);
        let (_, header) = SafeTensors::read_metadata(&bytes).map_err(convert_error)?;
        let classes = header.metadata().as_ref().and_then(|entries| entries.get(CLASSES_KEY));
        file.read_scorer(classes.map_or("", String::as_str))
    };
    read().map_err(|error| error.at(path.display()))
}

struct ScorerFile<'a>(SafeTensors<'a>);

impl ScorerFile<'_> {
    fn get_tensor(&self, name: &str, dtype: Dtype, rank: usize) -> Result<TensorView<'_>> {
        let (tensor, kind) =
            (self.0.tensor(name).ok(), if rank == 1 { "vector" } else { "matrix" });
        tensor.filter(|tensor| tensor.dtype() == dtype && tensor.shape().len() == rank).ok_or_else(
            || Error::input(format!("not a span scorer: it has no {dtype} {kind} `{name}`")),
        )
    }

    /// Reads a tensor of finite values, which must have the dimensions `expected`.
    fn read_floats(&self, name: &str, expected: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.get_tensor(name, Dtype::F32, expected.len())?;
        if tensor.shape() != expected {
            let actual = tensor.shape();
            return Err(Error::input(format!("`{name}` must be {expected:?}, got {actual:?}")));
        }
        let values: Vec<f32> =
            tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(Error::input(format!("`{name}` must be finite, got {value}"))),
            None => Ok(values),
        }
    }

    /// Reverses [`encode_keys`].
    fn read_keys(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        let (mut rest, mut keys) = (self.get_tensor(name, Dtype::U8, 2)?.data(), Vec::new());
        while !rest.is_empty() {
            let split = rest.split_first_chunk().and_then(|(&length, rest)| {
                rest.split_at_checked(u32::from_le_bytes(length) as usize)
            });
            let (key, remainder) =
                split.ok_or_else(|| Error::input(format!("`{name}` is truncated")))?;
            keys.push(key.to_vec());
            rest = remainder;
        }
        Ok(keys)
    }

    /// Reads the head over token vectors of `input_size` floats, if the file has one. Its tensors
    /// are as PyTorch stores them: a weight matrix has a row for each output.
    fn read_dependency_head(
        &self,
        input_size: usize,
        classes: &str,
    ) -> Result<Option<PretrainedHead>> {
        if !self.0.names().iter().any(|name| name.starts_with("dependency.")) {
            return Ok(None);
        }
        let [tags, relations]: [Vec<String>; 2] =
            serde_json::from_str(classes).map_err(|error| {
                Error::input(format!(
                    "the metadata `{CLASSES_KEY}` must be two arrays of names: {error}"
                ))
            })?;
        let classes = ClassTable::from_names(
            relations.iter().map(String::as_str),
            tags.iter().map(String::as_str),
        )?;
        let hidden = self.get_tensor("dependency.projection.bias", Dtype::F32, 1)?.shape()[0] / 4;
        let shape = classes.to_classes().create_shape(hidden)?;
        let mut layout = HeadLayout::new(&mut LayoutBuilder::default(), input_size, shape);
        // The file's classifiers have no padding.
        for (linear, output_count) in [
            (&mut layout.relation_classifier, relations.len()),
            (&mut layout.tag_classifier, tags.len()),
        ] {
            (linear.weight.columns, linear.bias.columns) = (output_count, output_count);
        }
        let read = |(name, layout)| {
            if !(NamedTensor { name, layout }).is_weight_matrix() {
                return self.read_floats(name, &[layout.columns]);
            }
            let source = self.read_floats(name, &[layout.columns, layout.rows])?;
            let mut values = vec![0.0; source.len()];
            transpose(&source, layout.rows, &mut values);
            Ok(values)
        };
        let tensors = layout.tensors().into_iter().map(read).collect::<Result<_>>()?;
        Ok(Some(PretrainedHead { hidden, classes, tensors }))
    }

    fn read_scorer(&self, dependency_classes: &str) -> Result<PretrainedScorer> {
        let get_size = |name, axis: usize| {
            let size = self.get_tensor(name, Dtype::F32, 2)?.shape()[axis];
            Ok::<_, Error>(u32::try_from(size).unwrap_or(u32::MAX))
        };
        let is_layer = |name: &&str| name.ends_with(".forward.recurrent.weight");
        let shape = create_shape([
            get_size("embeddings", 1)?,
            get_size("lstm.0.forward.recurrent.weight", 0)?,
            self.0.names().into_iter().filter(is_layer).count() as u32,
            get_size("span_score", 1)?,
            LANES as u32,
            LANES as u32,
        ])?;
        let features = self.read_keys("vocabulary.features")?;
        let embeddings =
            self.read_floats("embeddings", &[features.len(), shape.embedding as usize])?;
        let symbols =
            [self.read_keys("vocabulary.symbols.0")?, self.read_keys("vocabulary.symbols.1")?];
        let chains =
            [self.read_keys("vocabulary.chains.0")?, self.read_keys("vocabulary.chains.1")?];
        // The file's heads have no padding.
        let output_counts = symbols.each_ref().map(|keys| keys.len() as u32);
        let layout = Layout::new(&Shape { symbols: output_counts, ..shape });
        let read =
            |NamedTensor { name, layout }| self.read_floats(name, &[layout.rows, layout.columns]);
        let dependency_head = self.read_dependency_head(2 * layout.hidden, dependency_classes)?;
        Ok(PretrainedScorer {
            shape,
            dependency_head,
            features,
            embeddings,
            tensors: layout.tensors().map(read).collect::<Result<_>>()?,
            symbol_outputs: symbols.map(|keys| keys.into_iter().zip(0..).collect()),
            chain_classes: chains
                .map(|keys| keys.into_iter().zip(RARE_CHAIN_CLASS + 1..CHAIN_CLASSES).collect()),
        })
    }
}
