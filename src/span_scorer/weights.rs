//! A trained span scorer, and its sections in a grammar file.

use super::layout::{CHAIN_CLASSES, HEADS, Layout, MAX_LAYERS, NamedTensor, Shape};
use crate::dependencies::classes::Classes;
use crate::dependencies::layout::HeadLayout;
use crate::grammar::binarized::{BinarizedGrammar, NONE};
use crate::grammar::lexicon::Keys;
use crate::grammar::tables::ROOT;
use crate::memory::Grow;
use crate::memory::try_collect;
use crate::model_file::{self, Reader, Stored, Table, Writer, damaged, ensure};
use crate::nn::embedding::{EmbeddingTable, EmbeddingValues};
use crate::nn::int8::QuantizedMatrix;
use crate::nn::parameters::TensorLayout;
use crate::nn::tensor::{Parameters, Tensor};
use crate::simd::{LANES, QUAD};
use crate::{Error, ErrorKind, Result};

/// The name of the only encoder so far: a residual bidirectional LSTM over summed embeddings.
const ARCHITECTURE: &[u8] = b"bilstm";

/// The limit of the embedding, hidden and span sizes.
const MAX_SIZE: u32 = 1024;
/// The limit of a head's outputs for symbols, which keeps tensor sizes within 32 bits.
const MAX_SYMBOL_OUTPUTS: u32 = 1 << 20;

/// The names of the fields of [`Shape`], in order.
const SIZE_NAMES: [&str; 6] = [
    "embedding_size",
    "hidden_size",
    "layer_count",
    "span_size",
    "word_head.symbol_output_count",
    "phrase_head.symbol_output_count",
];

/// A trained span scorer.
#[derive(Clone)]
pub(crate) struct Network<'a> {
    pub shape: Shape,
    pub features: Keys<'a>,
    /// A row for each feature.
    pub embeddings: EmbeddingTable<'a>,
    /// In the order of [`Layout::tensors`], and of its shapes.
    pub tensors: Vec<Tensor<'a>>,
    /// For each head, the lower symbol of each of its first outputs.
    pub symbols: Vec<Table<'a, u32>>,
    /// For each unary rule, its chain's class in each head.
    pub chains: Table<'a, [u8; 2]>,
    /// Present if `shape` has a dependency head.
    pub dependency_classes: Option<Classes<'a>>,
}

impl Network<'_> {
    pub fn layout(&self) -> Layout {
        Layout::new(&self.shape)
    }

    pub fn parameters(&self) -> Parameters<'_> {
        Parameters::Stored(&self.tensors)
    }

    /// The number of `tensors` that precede those of the dependency head.
    pub fn count_span_tensors(&self) -> usize {
        self.tensors.len() - self.shape.dependency_head.map_or(0, |_| HeadLayout::TENSOR_COUNT)
    }

    /// For each of `label_count` labels, whether it is a phrase's: neither a tag nor the root.
    pub fn mark_phrase_labels(
        &self,
        base: &BinarizedGrammar,
        label_count: usize,
    ) -> Result<Vec<bool>> {
        let mut is_phrase = Vec::new();
        is_phrase.try_fill(label_count, true)?;
        let tags = self.symbols[0].iter().map(|&symbol| base.label(symbol));
        for label in tags.chain([ROOT]).filter(|&label| label != NONE) {
            is_phrase[label as usize] = false;
        }
        Ok(is_phrase)
    }

    /// Checks every index against its table and against `base`. Reading has checked the tensors.
    pub fn validate(&self, base: &BinarizedGrammar) -> Result<()> {
        self.features.validate()?;
        let feature_count = self.features.strings.len();
        ensure(
            self.embeddings.has_row_count(feature_count),
            format_args!(
                "the span scorer must have an embedding for each of {feature_count} features"
            ),
        )?;
        let is_valid_head = |(symbols, output_count): (&Table<u32>, u32)| {
            output_count <= base.lower + LANES as u32
                && symbols.len() <= output_count as usize
                && symbols.is_sorted_by(|a, b| a < b)
                && symbols.iter().all(|&symbol| symbol < base.lower)
        };
        ensure(
            self.symbols.len() == HEADS.len()
                && self.symbols.iter().zip(self.shape.symbols).all(is_valid_head),
            "the span scorer's symbols do not match its heads or the grammar",
        )?;
        let is_valid_class = |&class: &u8| usize::from(class) < CHAIN_CLASSES;
        ensure(
            self.chains.len() == base.unaries.len()
                && self.chains.as_flattened().iter().all(is_valid_class),
            "the span scorer's chain classes do not match the grammar's unary rules",
        )
    }
}

/// Validates the sizes of [`SIZE_NAMES`].
pub(super) fn create_shape(sizes: [u32; 6]) -> Result<Shape> {
    let vector = LANES as u32;
    let (width, outputs) = ((vector, MAX_SIZE), (vector, MAX_SYMBOL_OUTPUTS));
    let limits = [width, width, (1, MAX_LAYERS as u32), width, outputs, outputs];
    for ((name, size), (step, max)) in SIZE_NAMES.into_iter().zip(sizes).zip(limits) {
        ensure(
            (step..=max).contains(&size) && size.is_multiple_of(step),
            format_args!(
                "the span scorer's {name} must be between {step} and {max} in steps of {step}, got {size}"
            ),
        )?;
    }
    let [embedding, hidden, layers, span, symbols @ ..] = sizes;
    Ok(Shape { embedding, hidden, layers, span, symbols, dependency_head: None })
}

/// The dimensions of a quantized matrix's values.
fn get_packed_dimensions(TensorLayout { rows, columns, .. }: TensorLayout) -> [usize; 4] {
    [columns / LANES, rows / QUAD, LANES, QUAD]
}

/// Reads the section `name`, which must have `dimensions`.
fn read_values<'a, T: bytemuck::Pod>(
    reader: &mut Reader<'a>,
    name: std::fmt::Arguments,
    dimensions: &[usize],
) -> Result<Table<'a, T>> {
    let model_file::Tensor { shape, values } = reader.get(name)?;
    ensure(
        shape.iter().map(|&size| size as usize).eq(dimensions.iter().copied()),
        format_args!(
            "the span scorer's `{name}` must have the shape {dimensions:?}, got {:?}",
            &*shape
        ),
    )?;
    Ok(values)
}

fn read_tensor<'a>(reader: &mut Reader<'a>, tensor: NamedTensor) -> Result<Tensor<'a>> {
    let NamedTensor { name, layout } = tensor;
    if tensor.is_weight_matrix() && reader.contains(format_args!("{name}.scales")) {
        let dimensions = get_packed_dimensions(layout);
        let values = read_values(reader, format_args!("{name}.values"), &dimensions)?;
        let scales = read_values(reader, format_args!("{name}.scales"), &[layout.columns])?;
        ensure(
            QuantizedMatrix { values: &values, scales: &scales }.is_within_limits(),
            format_args!("the span scorer's `{name}` exceeds the limits of 8-bit weights"),
        )?;
        return Ok(Tensor::Int8 { values, scales });
    }
    read_values(reader, format_args!("{name}"), &[layout.rows, layout.columns]).map(Tensor::F32)
}

fn write_tensor(writer: &mut Writer, named: NamedTensor, tensor: &Tensor) -> Result<()> {
    let NamedTensor { name, layout } = named;
    match tensor {
        Tensor::F32(values) => writer.put_tensor(name, &[layout.rows, layout.columns], values),
        Tensor::Int8 { values, scales } => {
            let dimensions = get_packed_dimensions(layout);
            writer.put_tensor(format_args!("{name}.values"), &dimensions, values)?;
            writer.put(format_args!("{name}.scales"), scales)
        }
    }
}

/// The parts of a network whose sections differ between format versions.
type Weights<'a> = (Shape, EmbeddingTable<'a>, Vec<Tensor<'a>>);

fn read_weights<'a>(
    reader: &mut Reader<'a>,
    dependency_classes: Option<&Classes>,
) -> Result<Weights<'a>> {
    let architecture: Table<u8> = reader.get("architecture")?;
    if *architecture != *ARCHITECTURE {
        let name = architecture[..architecture.len().min(64)].escape_ascii();
        let message =
            format!("the span scorer has the unknown architecture `{name}`; upgrade Pleach");
        return Err(Error::new(ErrorKind::NewerFile, message));
    }
    let mut sizes = [0; SIZE_NAMES.len()];
    for (size, name) in sizes.iter_mut().zip(SIZE_NAMES) {
        *size = reader.get(name)?;
    }
    let mut shape = create_shape(sizes)?;
    if let Some(classes) = dependency_classes {
        let hidden: u32 = reader.get("dependency.hidden_size")?;
        shape.dependency_head = Some(classes.create_shape(hidden as usize)?);
    }
    let scales: Table<f32> = reader.get("embeddings.scales")?;
    let (row_count, size) = (scales.len(), shape.embedding as usize);
    let values = if reader.contains("embeddings.packed_values") {
        let name = format_args!("embeddings.packed_values");
        EmbeddingValues::Int4(read_values(reader, name, &[row_count, size / 2])?)
    } else {
        let name = format_args!("embeddings.values");
        EmbeddingValues::Int8(read_values(reader, name, &[row_count, size])?)
    };
    let layout = Layout::new(&shape);
    let tensors = try_collect(layout.tensors().map(|tensor| read_tensor(reader, tensor)))?;
    Ok((shape, EmbeddingTable { size, scales, values }, tensors))
}

/// Format version 1 has the sizes in one record, and all dense tensors in one `f32` array.
fn read_version_1_weights<'a>(reader: &mut Reader<'a>) -> Result<Weights<'a>> {
    let shape = match *reader.get::<Table<[u32; 6]>>("shape")? {
        [sizes] => create_shape(sizes)?,
        _ => return Err(damaged("the span scorer must have one record of sizes")),
    };
    let layout = Layout::new(&shape);
    let (scales, values) =
        (reader.get("scales")?, EmbeddingValues::Int8(reader.get("embeddings")?));
    let Table::Borrowed(weights) = reader.get::<Table<f32>>("weights")? else {
        unreachable!("a reader borrows every table from its file");
    };
    ensure(
        weights.len() == layout.len,
        format_args!("the span scorer must have {} weights, got {}", layout.len, weights.len()),
    )?;
    let view = |tensor: NamedTensor| Ok(Tensor::F32(weights[tensor.layout.range()].into()));
    let tensors = try_collect(layout.tensors().map(view))?;
    Ok((shape, EmbeddingTable { size: layout.embedding, scales, values }, tensors))
}

impl<'a> Stored<'a> for Network<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let dependency_classes: Option<Classes> = reader.get("dependency.classes")?;
        let (shape, embeddings, tensors) = match reader.version() {
            1 => read_version_1_weights(reader)?,
            _ => read_weights(reader, dependency_classes.as_ref())?,
        };
        let features = reader.get("features")?;
        let (symbols, chains) = (reader.get("symbols")?, reader.get("chains")?);
        Ok(Self { shape, features, embeddings, tensors, symbols, chains, dependency_classes })
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.put("architecture", &Table::from(ARCHITECTURE))?;
        let Shape { embedding, hidden, layers, span, symbols, dependency_head } = self.shape;
        let sizes = [embedding, hidden, layers, span, symbols[0], symbols[1]];
        SIZE_NAMES.iter().zip(&sizes).try_for_each(|(name, size)| writer.put(name, size))?;
        writer.put("features", &self.features)?;
        writer.put("embeddings.scales", &self.embeddings.scales)?;
        let dimensions = [self.embeddings.scales.len(), self.embeddings.row_bytes()];
        match &self.embeddings.values {
            EmbeddingValues::Int8(values) => {
                writer.put_tensor("embeddings.values", &dimensions, values)
            }
            EmbeddingValues::Int4(values) => {
                writer.put_tensor("embeddings.packed_values", &dimensions, values)
            }
        }?;
        let layout = self.layout();
        let mut tensors = layout.tensors().zip(&self.tensors);
        for (named, tensor) in tensors.by_ref().take(self.count_span_tensors()) {
            write_tensor(writer, named, tensor)?;
        }
        writer.put("symbols", &self.symbols)?;
        writer.put("chains", &self.chains)?;
        let Some(head_shape) = dependency_head else { return Ok(()) };
        writer.write_optional(|writer| {
            writer.put("dependency.hidden_size", &(head_shape.hidden as u32))?;
            writer.put("dependency.classes", &self.dependency_classes)?;
            tensors.try_for_each(|(named, tensor)| write_tensor(writer, named, tensor))
        })
    }
}
