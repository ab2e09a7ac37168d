//! A loaded model: frames and transcripts of recordings.

use std::fmt;
use std::path::Path;

use candle_core::Tensor;

use crate::config::{Config, read_normalization};
use crate::convolutions::Convolutions;
use crate::ctc::{self, Vocabulary};
use crate::error::catch_panic;
use crate::kernels::with_values;
use crate::layers::Linear;
use crate::source::ModelSource;
use crate::transformer::Transformer;
use crate::weights::Weights;
use crate::{Error, Result, Word, windows};

/// A wav2vec 2.0 model in the base or the XLSR-53 layout. Threads may share one.
pub struct Encoder {
    name: String,
    normalizes: bool,
    convolutions: Convolutions,
    transformer: Transformer,
    head: Option<Linear>,
    vocabulary: Option<Vocabulary>,
}

impl Encoder {
    /// Loads a model from a directory or, if there is none of that name, from the Hugging Face Hub
    /// through its cache. The files must not change during the call.
    pub fn load(name_or_directory: &str) -> Result<Self> {
        let source = ModelSource::new(name_or_directory)?;
        let config = Config::read(&source.require_file(&["config.json"])?)?;
        let normalizes = read_normalization(&source)?;
        let path = source.require_file(&["model.safetensors", "pytorch_model.bin"])?;
        let load_weights = || {
            let weights = Weights::open(&path)?;
            let outputs = config.vocab_size.filter(|&size| size > 0 && weights.has("lm_head.bias"));
            let head = |outputs| Linear::load(&weights, "lm_head", config.hidden_size, outputs);
            Ok(Self {
                name: name_or_directory.into(),
                normalizes,
                convolutions: Convolutions::load(&weights, &config)?,
                transformer: Transformer::load(&weights, &config)?,
                head: outputs.map(head).transpose()?,
                vocabulary: None,
            })
        };
        let mut encoder = catch_panic(&path, || {
            load_weights().map_err(|cause| Error::from_candle(&path, cause))
        })?;
        if let Some(head) = &encoder.head
            && let Some(path) = source.find_file(&["vocab.json"])?
        {
            let blank = config.pad_token_id.unwrap_or(0);
            encoder.vocabulary = Some(Vocabulary::read(&path, head.bias.len(), blank)?);
        }
        Ok(encoder)
    }

    /// The number of transformer blocks, which is also the index of the last layer.
    pub fn layers(&self) -> usize {
        self.transformer.layers()
    }

    /// The dimension of a frame.
    pub fn size(&self) -> usize {
        self.transformer.size()
    }

    /// The frames of a WAV or FLAC file, 50 a second, as rows of [`size`](Self::size) numbers.
    ///
    /// Layer 0 is the first block's input and [`layers`](Self::layers) is the last one's output,
    /// as in the `hidden_states` of `transformers` 5.27. `progress` receives the seconds processed.
    pub fn frames(&self, path: &Path, layer: usize, progress: impl FnMut(f64)) -> Result<Vec<f32>> {
        self.compute_layers(path, &[layer], progress)
    }

    /// As [`Self::frames`], but each row is the concatenation of its values in `layers`.
    pub fn compute_layers(
        &self,
        path: &Path,
        layers: &[usize],
        progress: impl FnMut(f64),
    ) -> Result<Vec<f32>> {
        if let Some(layer) = layers.iter().find(|&&layer| layer > self.layers()) {
            let cause = format!("layer must be between 0 and {}, got {layer}", self.layers());
            return Err(Error::new(&self.name, cause));
        }
        let (mut frames, size) = (Vec::new(), self.size() * layers.len());
        windows::for_each_window(path, self.convolutions.receptive_field, progress, |window| {
            let kept = window.kept_frames.start * size..window.kept_frames.end * size;
            self.encode(window.samples, layers)
                .and_then(|all| with_values(&all, |all| frames.extend_from_slice(&all[kept])))
                .map_err(|cause| Error::from_candle(path, cause))
        })?;
        Ok(frames)
    }

    /// The words of a WAV or FLAC file, by greedy CTC decoding. `progress` receives the seconds processed.
    pub fn transcribe(&self, path: &Path, progress: impl FnMut(f64)) -> Result<Vec<Word>> {
        let missing = |part| Error::new(&self.name, format!("cannot transcribe: it has no {part}"));
        let head = self.head.as_ref().ok_or_else(|| missing("CTC head"))?;
        let vocabulary = self.vocabulary.as_ref().ok_or_else(|| missing("vocab.json"))?;
        let mut labels = Vec::new();
        windows::for_each_window(path, self.convolutions.receptive_field, progress, |window| {
            let best = self
                .encode(window.samples, &[self.layers()])
                .and_then(|frames| self.transformer.apply_final_norm(frames))
                .and_then(|frames| head.apply(&frames)?.argmax(1)?.to_vec1::<u32>())
                .map_err(|cause| Error::from_candle(path, cause))?;
            let window_labels: Vec<_> =
                best.into_iter().map(|index| vocabulary.get_label(index)).collect();
            ctc::merge_window(&mut labels, window.start, &window_labels);
            Ok(())
        })?;
        Ok(vocabulary.decode_words(&labels))
    }

    fn encode(&self, samples: &[f32], layers: &[usize]) -> candle_core::Result<Tensor> {
        let features = if self.normalizes {
            self.convolutions.apply(&standardize(samples))?
        } else {
            self.convolutions.apply(samples)?
        };
        self.transformer.apply(&features, layers)
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Encoder").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Scales `samples` to zero mean and unit variance.
fn standardize(samples: &[f32]) -> Vec<f32> {
    let as_f64 = || samples.iter().map(|&sample| f64::from(sample));
    let mean = as_f64().sum::<f64>() / samples.len() as f64;
    let variance = as_f64().map(|x| (x - mean).powi(2)).sum::<f64>() / samples.len() as f64;
    let scale = 1.0 / (variance + 1e-7).sqrt();
    as_f64().map(|x| ((x - mean) * scale) as f32).collect()
}
