//! The features that a recognizer is trained on and applied to.

use std::path::Path;

use pleach::arrays::Matrix;
use pleach::speech::recognizer::Frames;
use pleach::{Error, Result};

use super::encoder::{EncoderArgs, LazyEncoder};
use super::inputs::is_audio;

/// The frames per second of an encoder, and of frame files.
const ENCODER_FRAME_RATE: u32 = 50;

pub enum FeatureExtractor {
    Mfcc,
    /// The concatenated `layers` of an encoder. If empty, they are chosen when it is loaded.
    Encoder {
        encoder: Box<LazyEncoder>,
        layers: Vec<usize>,
    },
    /// Frames that the user computes.
    FrameFiles,
}

impl FeatureExtractor {
    pub fn from_encoder(args: &EncoderArgs, layers: Vec<usize>) -> Self {
        Self::Encoder { encoder: Box::new(LazyEncoder::new(args, None)), layers }
    }

    /// Parses the result of [`Self::describe`]. The encoder in `args` replaces the one that it names.
    pub fn from_description(description: &str, args: &EncoderArgs) -> Self {
        let parse_encoder = || {
            let (layers, name) = description.strip_prefix("layers ")?.split_once(" of ")?;
            let layers =
                layers.split(',').map(|layer| layer.parse().ok()).collect::<Option<_>>()?;
            let encoder = args.encoder.clone().or_else(|| Some(name.into()));
            Some(Self::from_encoder(&EncoderArgs { encoder }, layers))
        };
        if description == "mfcc" { Self::Mfcc } else { parse_encoder().unwrap_or(Self::FrameFiles) }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Mfcc => "mfcc".into(),
            Self::Encoder { encoder, layers } => {
                let layers: Vec<_> = layers.iter().map(usize::to_string).collect();
                format!("layers {} of {}", layers.join(","), encoder.get_name())
            }
            Self::FrameFiles => "frames".into(),
        }
    }

    /// Computes the frames of a WAV or FLAC file, or reads a file of frames.
    pub fn extract_frames(&mut self, path: &Path) -> Result<Frames> {
        let create_frames = |values, dimension, layer_count, log_energies| Frames {
            values,
            dimension,
            layer_count,
            frame_rate: ENCODER_FRAME_RATE,
            log_energies,
        };
        match (self, is_audio(path)) {
            (Self::Mfcc, true) => Ok(pleach_audio::compute_mfccs(path)?),
            (Self::Encoder { encoder, layers }, true) => {
                let (values, dimension) = encoder.compute_layers(path, layers)?;
                // A pipe cannot be read twice.
                let log_energies = path.is_file().then(|| pleach_audio::compute_log_energies(path));
                Ok(create_frames(values, dimension, layers.len(), log_energies.transpose()?))
            }
            (Self::Encoder { .. } | Self::FrameFiles, false) => {
                let matrix = Matrix::open(path)?;
                Ok(create_frames(matrix.values().to_vec(), matrix.columns(), 1, None))
            }
            (Self::Mfcc, false) => {
                Err(Error::argument("a recognizer of MFCCs needs WAV or FLAC files")
                    .at(path.display()))
            }
            (Self::FrameFiles, true) => {
                let message =
                    "a recognizer of frame files needs .npy or .safetensors files, and not audio";
                Err(Error::argument(message).at(path.display()))
            }
        }
    }
}
