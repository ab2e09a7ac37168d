//! Trained parameters whose features and outputs are identified by name, so that they can
//! initialize a model with another vocabulary.

use rustc_hash::FxHashMap;

use super::examples::RARE_CHAIN_CLASS;
use super::model::Model;
use crate::Result;
use crate::dependencies::train::PretrainedHead;
use crate::grammar::binarized::NONE;
use crate::grammar::tables::Tables;
use crate::span_scorer::layout::{CHAIN_CLASSES, HEADS, NamedTensor, Shape};
use crate::span_scorer::weights::Network;
use crate::train::binarise::Symbols;

/// The initial bias of a symbol that the pretrained head lacks, and of an unused output.
const NEW_SYMBOL_BIAS: f32 = -3.0;
const UNUSED_OUTPUT_BIAS: f32 = -100.0;

/// A scorer from a grammar file, or from `pleach-teacher fit-scorer`.
pub(crate) struct PretrainedScorer {
    /// Its output counts are unused.
    pub(super) shape: Shape,
    pub(super) features: Vec<Vec<u8>>,
    pub(super) embeddings: Vec<f32>,
    /// In the order of `Layout::tensors`, without the dependency head's. A label head has any number of
    /// columns.
    pub(super) tensors: Vec<Vec<f32>>,
    /// For each head, the output of each symbol key.
    pub(super) symbol_outputs: [FxHashMap<Vec<u8>, usize>; 2],
    /// For each head, the class of each chain key.
    pub(super) chain_classes: [FxHashMap<Vec<u8>, usize>; 2],
    pub dependency_head: Option<PretrainedHead>,
}

/// Dequantizes the dependency head of `network`, if it has one.
pub(super) fn unpack_dependency_head(network: &Network) -> Result<Option<PretrainedHead>> {
    let head = network.layout().dependency_head.zip(network.dependency_classes.as_ref());
    head.map(|(layout, classes)| PretrainedHead::from_stored(&layout, classes, &network.tensors))
        .transpose()
}

/// A key that tells a label from an intermediate symbol of the same spelling.
fn format_symbol_key(name: &[u8], is_intermediate: bool) -> Vec<u8> {
    [if is_intermediate { b"I" } else { b"L" }, name, b"\0"].concat()
}

/// The concatenated keys of a symbol or a chain of symbols.
pub(super) fn format_chain_key(chain: &[u32], symbols: &Symbols) -> Vec<u8> {
    let format = |&s: &u32| format_symbol_key(symbols.name(s).as_bytes(), symbols.is_generated(s));
    chain.iter().flat_map(format).collect()
}

impl PretrainedScorer {
    /// Dequantizes the scorer of the grammar `tables`.
    pub fn from_network(network: &Network, tables: &Tables) -> Result<Self> {
        let (base, keys) = (&tables.base, &network.features.strings);
        let size = network.shape.embedding as usize;
        let mut embeddings = vec![0.0; keys.len() * size];
        for (vector, row) in embeddings.chunks_exact_mut(size).zip(0..) {
            network.embeddings.dequantize_row(row, vector);
        }
        let format_symbol = |&symbol: &u32| {
            format_symbol_key(tables.symbol_names.get(symbol as usize), base.label(symbol) == NONE)
        };
        let format_chain = |rule: usize| {
            let format = |&label: &u32| format_symbol_key(tables.labels.get(label as usize), false);
            base.chain(rule as u32).iter().flat_map(format).collect()
        };
        let list_chain_classes = |head: usize| {
            let rules = network.chains.iter().zip(base.rules.len() - base.unaries.len()..);
            rules.map(|(classes, rule)| (format_chain(rule), usize::from(classes[head]))).collect()
        };
        let tensors = &network.tensors[..network.count_span_tensors()];
        Ok(Self {
            shape: network.shape,
            features: (0..keys.len()).map(|index| keys.get(index).to_vec()).collect(),
            embeddings,
            tensors: tensors.iter().map(|tensor| tensor.dequantize().to_vec()).collect(),
            symbol_outputs: HEADS
                .map(|head| network.symbols[head].iter().map(format_symbol).zip(0..).collect()),
            chain_classes: HEADS.map(list_chain_classes),
            dependency_head: unpack_dependency_head(network)?,
        })
    }

    /// Copies the parameters into `model`, whose vocabulary has all of [`Self::features`]. A new
    /// feature starts at 0, and a new chain as the rare chains.
    pub(super) fn initialize(&self, model: &mut Model, symbols: &Symbols) {
        let size = model.layout.embedding;
        model.embeddings.fill(0.0);
        for (key, vector) in self.features.iter().zip(self.embeddings.chunks_exact(size)) {
            let row = model.vocabulary.features.find(key).expect("the vocabulary has the feature");
            model.embeddings[row as usize * size..][..size].copy_from_slice(vector);
        }
        let layout = model.layout;
        for (NamedTensor { layout: tensor, .. }, source) in layout.tensors().zip(&self.tensors) {
            let owns_tensor = |&head: &usize| {
                [layout.heads[head].weight.index, layout.heads[head].bias.index]
                    .contains(&tensor.index)
            };
            let Some(head) = HEADS.into_iter().find(owns_tensor) else {
                model.dense[tensor.range()].copy_from_slice(source);
                continue;
            };
            let source_columns = source.len() / tensor.rows;
            let outputs = self.map_outputs(model, head, symbols, source_columns);
            let is_bias = tensor.index == layout.heads[head].bias.index;
            let rows = model.dense[tensor.range()].chunks_exact_mut(tensor.columns);
            for (target, source) in rows.zip(source.chunks_exact(source_columns)) {
                for (value, output) in target.iter_mut().zip(&outputs) {
                    *value = match *output {
                        Output::Copied(column) => source[column],
                        Output::New { bias } if is_bias => bias,
                        Output::New { .. } => 0.0,
                    };
                }
            }
        }
        if let Some((head, layout)) = self.dependency_head.as_ref().zip(layout.dependency_head) {
            head.initialize(&layout, &model.vocabulary.dependency_classes, &mut model.dense);
        }
        model.transpose();
    }

    /// The source of each output of `head`, whose pretrained matrix has `source_columns` columns.
    fn map_outputs(
        &self,
        model: &Model,
        head: usize,
        symbols: &Symbols,
        source_columns: usize,
    ) -> Vec<Output> {
        let unused = Output::New { bias: UNUSED_OUTPUT_BIAS };
        let map_symbol = |&symbol: &u32| {
            let column = self.symbol_outputs[head].get(&format_chain_key(&[symbol], symbols));
            column.map_or(Output::New { bias: NEW_SYMBOL_BIAS }, |&column| Output::Copied(column))
        };
        let mut outputs: Vec<_> = model.vocabulary.symbols[head].iter().map(map_symbol).collect();
        outputs.resize(model.shape.symbols[head] as usize, unused);
        let chain_classes = model.vocabulary.chains[head].iter().map(|chain| {
            let class = self.chain_classes[head].get(&format_chain_key(chain, symbols));
            class.copied().unwrap_or(RARE_CHAIN_CLASS)
        });
        let classes = (0..=RARE_CHAIN_CLASS).chain(chain_classes);
        outputs.extend(classes.map(|class| Output::Copied(source_columns - CHAIN_CLASSES + class)));
        outputs.resize(model.layout.get_output_size(head), unused);
        outputs
    }
}

/// Where the parameters of one output of a head come from.
#[derive(Clone, Copy)]
enum Output {
    /// This column of the pretrained head.
    Copied(usize),
    New {
        bias: f32,
    },
}
