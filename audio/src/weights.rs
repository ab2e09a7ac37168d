//! Reads tensors by name from either kind of checkpoint.

use std::path::Path;

use candle_core::pickle::PthTensors;
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Result, Tensor, bail};

pub enum Weights {
    Safetensors(MmapedSafetensors),
    Torch(PthTensors),
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        if path.extension().is_some_and(|extension| extension == "bin") {
            return PthTensors::new(path, None).map(Self::Torch);
        }
        // SAFETY: The map is only read, and lasts only while the model is copied out of it. The
        // documentation of `Encoder::load` asks that the file stay unchanged for that long.
        unsafe { MmapedSafetensors::new(path) }.map(Self::Safetensors)
    }

    /// The checkpoint's spelling of a name: that of a model with a head has a prefix.
    fn key(&self, name: &str) -> Option<String> {
        [format!("wav2vec2.{name}"), name.into()].into_iter().find(|key| match self {
            Self::Safetensors(file) => file.get(key).is_ok(),
            Self::Torch(file) => file.tensor_infos().contains_key(key),
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.key(name).is_some()
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor = match (self, self.key(name)) {
            (Self::Safetensors(file), Some(key)) => Some(file.load(&key, &Device::Cpu)?),
            (Self::Torch(file), Some(key)) => file.get(&key)?,
            (_, None) => None,
        };
        let Some(tensor) = tensor else { bail!("the tensor {name} is missing") };
        if tensor.dims() != shape {
            bail!("{name} has the shape {:?}, but config.json implies {shape:?}", tensor.dims());
        }
        tensor.to_dtype(DType::F32)?.contiguous()
    }

    pub fn vector(&self, name: &str, size: usize) -> Result<Vec<f32>> {
        self.tensor(name, &[size])?.to_vec1()
    }
}
