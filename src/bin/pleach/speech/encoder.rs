//! The wav2vec 2.0 encoder, or an error in a build without the feature `audio`.

use std::path::Path;

use pleach::arrays::Matrix;
use pleach::speech::Word;
use pleach::{Error, Result};

#[derive(clap::Args)]
#[group(skip)]
pub struct EncoderArgs {
    /// For audio, a wav2vec 2.0 model's Hugging Face name or directory [default: facebook/wav2vec2-base-960h]
    #[arg(long, value_name = "NAME")]
    pub encoder: Option<String>,
}

/// An encoder, which is loaded when the first recording needs it.
#[derive(Default)]
pub struct LazyEncoder {
    name: Option<String>,
    layer: Option<usize>,
    #[cfg(feature = "audio")]
    encoder: Option<pleach_audio::Encoder>,
}

impl LazyEncoder {
    /// `layer` is the layer of the frames; by default the one at 7/12 of the depth, which is 14 in XLSR-53.
    pub fn new(args: &EncoderArgs, layer: Option<usize>) -> Self {
        Self {
            name: args.encoder.clone(),
            layer,
            #[cfg(feature = "audio")]
            encoder: None,
        }
    }

    /// Takes the name and the layer from a [`Self::describe_origin`], unless options gave them.
    pub fn with_defaults_from(mut self, origin: &str) -> Self {
        if let Some((layer, name)) =
            origin.strip_prefix("layer ").and_then(|rest| rest.split_once(" of "))
        {
            (self.name, self.layer) =
                (self.name.or(Some(name.into())), self.layer.or(layer.parse().ok()));
        }
        self
    }
}

#[cfg(feature = "recognizer")]
impl LazyEncoder {
    pub fn get_name(&self) -> &str {
        self.name.as_deref().unwrap_or(pleach_audio::DEFAULT_MODEL)
    }
}

#[cfg(feature = "recognizer")]
pub fn convert_words(words: Vec<pleach_audio::Word>) -> Vec<Word> {
    words
        .into_iter()
        .map(|pleach_audio::Word { text, start, end }| Word { text, start, end })
        .collect()
}

#[cfg(feature = "audio")]
impl LazyEncoder {
    /// Runs the encoder, and shows the seconds processed on the terminal.
    fn run_encoder<T>(
        &mut self,
        run: impl FnOnce(&pleach_audio::Encoder, usize, &mut dyn FnMut(f64)) -> pleach_audio::Result<T>,
    ) -> Result<T> {
        let progress_bar = crate::console::create_progress_bar("encoding", None);
        let encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            None => pleach_audio::Encoder::load(self.get_name())?,
        };
        let layer = *self.layer.get_or_insert(encoder.layers() * 7 / 12);
        run(self.encoder.insert(encoder), layer, &mut |seconds| {
            progress_bar.set_message(format!("{seconds:.0} s"))
        })
        .map_err(Error::from)
    }

    pub fn transcribe(&mut self, path: &Path) -> Result<Vec<Word>> {
        self.run_encoder(|encoder, _, progress| encoder.transcribe(path, progress))
            .map(convert_words)
    }

    /// Returns the concatenated frames of `layers`, and their dimension. Empty `layers` are replaced
    /// with those at 1/4 and 7/12 of the depth.
    pub fn compute_layers(
        &mut self,
        path: &Path,
        layers: &mut Vec<usize>,
    ) -> Result<(Vec<f32>, usize)> {
        self.run_encoder(|encoder, default_layer, progress| {
            if layers.is_empty() {
                layers.extend([encoder.layers() / 4, default_layer]);
                layers.dedup();
            }
            Ok((encoder.compute_layers(path, layers, progress)?, encoder.size() * layers.len()))
        })
    }

    pub fn compute_frames(&mut self, path: &Path) -> Result<Matrix> {
        let (values, size) = self.run_encoder(|encoder, layer, progress| {
            Ok((encoder.frames(path, layer, progress)?, encoder.size()))
        })?;
        Matrix::new(values, size).map_err(|error| error.at(path.display()))
    }

    /// Names the layer and the model of the computed frames; empty if the encoder has not run.
    pub fn describe_origin(&self) -> String {
        let layer = self.layer.filter(|_| self.encoder.is_some());
        layer.map(|layer| format!("layer {layer} of {}", self.get_name())).unwrap_or_default()
    }
}

#[cfg(not(feature = "audio"))]
impl LazyEncoder {
    fn report_unsupported<T>(path: &Path) -> Result<T> {
        let message = "this build cannot read audio; install Pleach with `--features audio`";
        Err(Error::new(pleach::ErrorKind::Unsupported, message).at(path.display()))
    }

    pub fn transcribe(&mut self, path: &Path) -> Result<Vec<Word>> {
        Self::report_unsupported(path)
    }

    pub fn compute_frames(&mut self, path: &Path) -> Result<Matrix> {
        Self::report_unsupported(path)
    }

    #[cfg(feature = "recognizer")]
    pub fn compute_layers(&mut self, path: &Path, _: &mut Vec<usize>) -> Result<(Vec<f32>, usize)> {
        Self::report_unsupported(path)
    }

    pub fn describe_origin(&self) -> String {
        String::new()
    }
}
