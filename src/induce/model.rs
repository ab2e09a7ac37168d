//! A trained model and its file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::corpus::write_key;
use super::network::{Composition, Layout, Network, Shape};
use super::pcfg::{Ensemble, PcfgTables};
use crate::arrays::Matrix;
use crate::memory::{Grow, probe_allocation};
use crate::model_file::FileKind;
use crate::model_file::save::save_model_file;
use crate::model_file::storage::Storage;
use crate::model_file::{Reader, Stored, Strings, Table, Tensor, Writer, damaged, ensure, stored};
use crate::text::{Conventions, Forms};
use crate::tree::Sentence;
use crate::{Backend, Error, Result};

const KIND: FileKind = FileKind::DioraModel;

stored! {
    /// The sections of a model file.
    struct Contents {
        description: Table<'a, u8>,
        /// An index into [`Composition::ALL`].
        composition: u32,
        cell_size: u32,
        /// The dimension of a word vector or a frame.
        input_size: u32,
        code_count: u32,
        weights: Table<'a, f32>,
        conventions: u32,
        /// 1 if the training text was estimated to be left-branching.
        branches_left: u32,
        /// The vocabulary, sorted.
        words: Strings<'a>,
        /// A vector for each word, and then one for unknown words. Empty if the model takes speech.
        vectors: Tensor<'a, f32> as "word_vectors",
        /// For speech, the weights that pool a segment's frames.
        pooling: Table<'a, f32>,
        frame_origin: Table<'a, u8>,
        /// For a PCFG, its tables. The sections of the DIORA network are then empty.
        pcfg: Option<PcfgTables<'a>>,
    }
}

/// The number of parameters of the attention pooling over frames of dimension `input`.
pub(crate) fn pooling_len(input: usize) -> usize {
    (input + 2) * input
}

impl Contents<'_> {
    pub fn set_shape(&mut self, Shape { composition, size, input, codes }: Shape) {
        [self.composition, self.cell_size, self.input_size, self.code_count] =
            [composition as usize, size, input, codes].map(|value| value as u32);
    }

    fn layout(&self) -> Result<Layout> {
        let Self { composition, cell_size: size, input_size: input, code_count: codes, .. } = *self;
        let &composition = Composition::ALL
            .get(composition as usize)
            .ok_or_else(|| damaged(format_args!("its composition, {composition}, is unknown")))?;
        let shape = Shape {
            composition,
            size: size as usize,
            input: input as usize,
            codes: codes as usize,
        };
        let layout = Layout::new(shape).map_err(damaged)?;
        self.words.validate()?;
        ensure(self.weights.len() == layout.parameter_count, "its weights do not fit its shape")?;
        let word_lengths = ((self.words.len() + 1).saturating_mul(shape.input), 0);
        let leaves = (self.vectors.values.len(), self.pooling.len());
        ensure(
            [word_lengths, (0, pooling_len(shape.input))].contains(&leaves),
            "its vectors do not fit its shape",
        )?;
        Ok(layout)
    }
}

/// An immutable DIORA model or PCFG, read in place from the bytes of its file. Clones share it, and
/// any number of threads may use it at once.
#[derive(Clone)]
pub struct Model(Arc<Loaded>);

/// A view of a model's parameters.
pub(super) enum Architecture<'a> {
    Diora(Network<'a>),
    Pcfg(Ensemble<'a>),
}

struct Loaded {
    /// Views of `storage`, which are borrowed for no longer than `self`.
    contents: Contents<'static>,
    format_version: u32,
    /// The layout of the DIORA network; none for a PCFG.
    layout: Option<Layout>,
    /// The transposes of the matrices that inference needs.
    transposed: Vec<f32>,
    conventions: Conventions,
    storage: Storage,
}

impl Model {
    /// Reads a model file into private memory, so that later changes to the file have no effect.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Storage::open(path).and_then(Self::load).map_err(|error| error.at(path.display()))
    }

    /// Maps a model file, with the same precondition as [`Grammar::map`](crate::Grammar::map).
    pub fn map(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Storage::map(path).and_then(Self::load).map_err(|error| error.at(path.display()))
    }

    /// Copies the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::load(Storage::copy(bytes)?)
    }

    pub(crate) fn from_contents(contents: &Contents) -> Result<Self> {
        let mut writer = Writer::new(KIND)?;
        contents.write(&mut writer)?;
        Self::from_bytes(&writer.finish()?)
    }

    fn load(storage: Storage) -> Result<Self> {
        // SAFETY: the views are dropped with the storage, and `contents` shortens their lifetime.
        let mut reader = Reader::new(unsafe { storage.detached() }, KIND)?;
        let (format_version, contents) = (reader.version(), Contents::read(&mut reader)?);
        reader.finish()?;
        probe_allocation(0)?;
        let (layout, transposed) = match &contents.pcfg {
            Some(tables) => {
                ensure(contents.pooling.is_empty(), "a PCFG has pooling weights")?;
                (None, tables.load()?)
            }
            None => {
                let (layout, mut transposed) = (contents.layout()?, Vec::new());
                transposed.try_fill(layout.inference_transposed_range().end, 0.0)?;
                layout.transpose(&contents.weights, &mut transposed);
                (Some(layout), transposed)
            }
        };
        let conventions = Conventions::from_bits(contents.conventions)
            .ok_or_else(|| damaged("its tokenization conventions are unknown"))?;
        probe_allocation(0)?;
        Ok(Self(Arc::new(Loaded {
            contents,
            format_version,
            layout,
            transposed,
            conventions,
            storage,
        })))
    }

    /// Writes the model to a temporary file and renames that to `path`. Fails if `path` is a
    /// non-empty file of another kind.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_model_file(path.as_ref(), KIND, self.as_bytes())
    }

    /// The bytes of the model's file.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.storage.bytes()
    }

    /// The tokenization conventions of its training text.
    pub fn conventions(&self) -> Conventions {
        self.0.conventions
    }

    /// Whether it is a PCFG, and not a DIORA model.
    pub fn is_pcfg(&self) -> bool {
        self.0.layout.is_none()
    }

    /// The dimension of a cell, which for a PCFG is the number of nonterminals.
    pub fn size(&self) -> usize {
        match self.get_architecture(Backend::Portable) {
            Architecture::Diora(network) => network.layout.shape.size,
            Architecture::Pcfg(ensemble) => ensemble.get_grammar(0).nonterminal_count(),
        }
    }

    /// The dimension of a span's vector with [`Features::InsideOutside`](super::Features).
    pub fn span_vector_size(&self) -> usize {
        match self.get_architecture(Backend::Portable) {
            Architecture::Diora(network) => 2 * network.layout.shape.size,
            Architecture::Pcfg(ensemble) => ensemble.span_vector_size(),
        }
    }

    /// The number of codes; 0 without a codebook.
    pub fn codes(&self) -> usize {
        self.0.layout.as_ref().map_or(0, |layout| layout.shape.codes)
    }

    /// Fails unless it has a codebook.
    pub(super) fn require_codebook(&self) -> Result<()> {
        match (self.codes(), self.is_pcfg()) {
            (0, true) => Err(Error::argument("the model is a PCFG, which has no codebook")),
            (0, false) => Err(Error::argument("the model has no codebook; train one with --codes")),
            _ => Ok(()),
        }
    }

    /// Whether its leaves are segments of speech, and not words.
    pub fn takes_speech(&self) -> bool {
        !self.contents().pooling.is_empty()
    }

    /// The description of the encoder that produced its training frames; empty if there is none.
    pub fn frame_origin(&self) -> &str {
        str::from_utf8(&self.contents().frame_origin).unwrap_or_default()
    }

    /// The dimension of a word vector or a frame; 0 for a PCFG.
    pub(crate) fn input_size(&self) -> usize {
        self.0.layout.as_ref().map_or(0, |layout| layout.shape.input)
    }

    /// A multi-line description of the model's training and size.
    pub fn summary(&self) -> impl fmt::Display + '_ {
        fmt::from_fn(|f| {
            let contents = self.contents();
            writeln!(f, "{}", String::from_utf8_lossy(&contents.description))?;
            match self.get_architecture(Backend::Portable) {
                Architecture::Diora(network) => {
                    let Shape { composition, size, input, codes } = network.layout.shape;
                    let (name, word_count) = (composition.name(), contents.words.len());
                    writeln!(f, "composition: {name}\ncell size: {size}\ncodes: {codes}")?;
                    match self.takes_speech() {
                        true => writeln!(f, "frame dimension: {input}")?,
                        false => {
                            writeln!(f, "words: {word_count}, with vectors of dimension {input}")?
                        }
                    }
                }
                Architecture::Pcfg(ensemble) => {
                    let (pcfg, tables) = (ensemble.get_grammar(0), ensemble.tables);
                    writeln!(f, "grammars: {}", ensemble.grammar_count())?;
                    writeln!(f, "nonterminals: {}", pcfg.nonterminal_count())?;
                    writeln!(f, "preterminals: {}", pcfg.preterminal_count())?;
                    let word_count = tables.words.keys.len();
                    writeln!(f, "words: {word_count}, in {} terminals", pcfg.terminal_count())?;
                }
            }
            if !self.takes_speech() {
                let side = if contents.branches_left == 0 { "right" } else { "left" };
                writeln!(f, "the text branches to the {side}")?;
            }
            write!(
                f,
                "file: {} bytes, format version {}",
                self.as_bytes().len(),
                self.0.format_version
            )
        })
    }

    pub(crate) fn contents(&self) -> &Contents<'_> {
        &self.0.contents
    }

    pub(super) fn get_architecture(&self, backend: Backend) -> Architecture<'_> {
        let (Loaded { layout, transposed, .. }, contents) = (&*self.0, self.contents());
        match (layout, &contents.pcfg) {
            (Some(layout), _) => {
                let (weights, split_bias) = (&contents.weights, [0.0; 2]);
                Architecture::Diora(Network { layout, weights, transposed, backend, split_bias })
            }
            (None, Some(tables)) => {
                let branches_left = contents.branches_left != 0;
                Architecture::Pcfg(Ensemble { tables, transposed, branches_left })
            }
            (None, None) => unreachable!("a model without a layout has PCFG tables"),
        }
    }

    /// The vector of each token of the sentences. A PCFG takes no vectors, so it has no rows.
    pub(super) fn embed(&self, sentences: &[&Sentence]) -> Result<Matrix> {
        if self.is_pcfg() {
            return Matrix::zeros(0, 1);
        }
        if self.takes_speech() {
            let message = "the model was trained on speech, so it takes frames and not words";
            return Err(Error::argument(message));
        }
        let (Contents { words, vectors, .. }, input) = (self.contents(), self.input_size());
        let mut leaves =
            Matrix::zeros(sentences.iter().map(|sentence| sentence.len()).sum(), input)?;
        let (mut rows, mut forms) = (leaves.values.chunks_exact_mut(input), Forms::default());
        let mut lower = Vec::new();
        for sentence in sentences {
            forms.set(sentence)?;
            for (token, row) in (0..forms.len()).zip(&mut rows) {
                let id = find_word(words, write_key(forms.get(token), &mut lower)?);
                row.copy_from_slice(&vectors.values[id * input..][..input]);
            }
        }
        Ok(leaves)
    }
}

/// The index of `word` in the sorted `words`, or their count if it is absent.
pub(super) fn find_word(words: &Strings, word: &[u8]) -> usize {
    let mut range = 0..words.len();
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        match words.get(middle).cmp(word) {
            std::cmp::Ordering::Less => range.start = middle + 1,
            std::cmp::Ordering::Equal => return middle,
            std::cmp::Ordering::Greater => range.end = middle,
        }
    }
    words.len()
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("bytes", &self.as_bytes().len()).finish_non_exhaustive()
    }
}
