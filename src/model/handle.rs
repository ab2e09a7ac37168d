//! Loading, saving and describing a grammar file.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::contents::Contents;
use crate::Result;
use crate::function_tags::weights::Classifier;
use crate::grammar::tables::{Tables, flag};
use crate::memory::probe_allocation;
use crate::model_file::{FORMAT_VERSION, FileKind, Storage, copy_with_section, damaged};
use crate::span_scorer::weights::Network;
use crate::text::Conventions;
use crate::tree::Labels;

/// An immutable grammar, read in place from the bytes of its file. Clones share it, and any
/// number of threads may use it at once.
#[derive(Clone)]
pub struct Grammar(Arc<Loaded>);

struct Loaded {
    /// Views of `storage`, which are borrowed for no longer than `self`.
    contents: Contents<'static>,
    format_version: u32,
    labels: Arc<Labels>,
    binarised_labels: OnceLock<Arc<Labels>>,
    dependency_labels: Option<Arc<Labels>>,
    conventions: Conventions,
    storage: Arc<Storage>,
    /// Present if `storage` has other conventions: the grammar's own file, created on first use.
    patched_storage: Option<OnceLock<Storage>>,
}

impl Grammar {
    /// The version of the file format that this release writes.
    pub const FORMAT_VERSION: u32 = FORMAT_VERSION;

    /// Reads a grammar file into private memory, so that later changes to the file have no effect.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Storage::open(path).and_then(Self::load).map_err(|error| error.at(path.display()))
    }

    /// The same as [`Self::open`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path)
    }

    /// Maps a grammar file without copying it, so that processes share its pages.
    ///
    /// While the grammar is in use, the file may be removed or replaced by renaming, as
    /// `save` does. The caller guarantees that it is not truncated or overwritten in place, as
    /// `cp` does: that can crash the process.
    pub fn map(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Storage::map(path).and_then(Self::load).map_err(|error| error.at(path.display()))
    }

    /// Copies the bytes of a grammar file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::load(Storage::copy(bytes)?)
    }

    /// Borrows the bytes of a grammar file, which must be aligned to 64 bytes.
    pub fn from_static(bytes: &'static [u8]) -> Result<Self> {
        Self::load(Storage::borrow(bytes)?)
    }

    fn load(storage: Storage) -> Result<Self> {
        // SAFETY: the views are dropped with the storage, and `contents` shortens their lifetime.
        let (contents, format_version) = Contents::load(unsafe { storage.detached() })?;
        let labels = Arc::new(contents.tables.read_labels()?);
        let conventions = Conventions::from_bits(contents.tables.conventions)
            .ok_or_else(|| damaged("its tokenization conventions are unknown"))?;
        let classes =
            contents.scorer.as_ref().and_then(|scorer| scorer.dependency_classes.as_ref());
        let dependency_labels = classes.map(|classes| classes.create_labels()).transpose()?;
        probe_allocation(0)?;
        Ok(Self(Arc::new(Loaded {
            contents,
            format_version,
            labels,
            dependency_labels: dependency_labels.map(Arc::new),
            binarised_labels: OnceLock::new(),
            conventions,
            storage: Arc::new(storage),
            patched_storage: None,
        })))
    }

    /// This grammar with other tokenization conventions. It shares the memory of `self`, until
    /// [`Self::as_bytes`] or `save` needs a file of its own.
    pub fn with_conventions(&self, conventions: Conventions) -> Result<Self> {
        if conventions == self.conventions() {
            return Ok(self.clone());
        }
        // SAFETY: as in `load`; the new grammar keeps the storage alive.
        let (mut contents, format_version) = Contents::load(unsafe { self.0.storage.detached() })?;
        let is_patched = contents.tables.conventions != conventions.to_bits();
        contents.tables.conventions = conventions.to_bits();
        probe_allocation(0)?;
        Ok(Self(Arc::new(Loaded {
            contents,
            format_version,
            labels: self.0.labels.clone(),
            dependency_labels: self.0.dependency_labels.clone(),
            binarised_labels: OnceLock::new(),
            conventions,
            storage: self.0.storage.clone(),
            patched_storage: is_patched.then(OnceLock::new),
        })))
    }

    /// Writes the grammar to a temporary file and renames that to `path`. Fails if `path` is a
    /// non-empty file other than a grammar.
    #[cfg(feature = "train")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let file = self.try_as_bytes()?;
        crate::model_file::save::save_model_file(path.as_ref(), FileKind::Grammar, file)
    }

    /// The bytes of the grammar's file.
    ///
    /// # Panics
    /// If the grammar comes from [`Self::with_conventions`] and its file cannot be allocated.
    pub fn as_bytes(&self) -> &[u8] {
        self.try_as_bytes().expect("memory for the grammar's file is available")
    }

    /// [`Self::as_bytes`], with an error instead of a panic.
    pub fn try_as_bytes(&self) -> Result<&[u8]> {
        let shared = self.0.storage.bytes();
        let Some(patched) = &self.0.patched_storage else { return Ok(shared) };
        if let Some(storage) = patched.get() {
            return Ok(storage.bytes());
        }
        let bits = self.conventions().to_bits();
        let storage = copy_with_section(shared, FileKind::Grammar, "conventions", bits)?;
        Ok(patched.get_or_init(|| storage).bytes())
    }

    /// The length of [`Self::as_bytes`].
    pub fn file_len(&self) -> usize {
        self.0.storage.bytes().len()
    }

    /// The format version of the grammar's file.
    pub fn format_version(&self) -> u32 {
        self.0.format_version
    }

    /// Whether both handles are of the same loaded file, with the same conventions.
    pub fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.storage.bytes(), other.0.storage.bytes())
            && self.conventions() == other.conventions()
    }

    /// The nonterminals and preterminals of its trees.
    pub fn labels(&self) -> &Labels {
        &self.0.labels
    }

    /// The labels of binarised trees: its own, and then for each of them, `X`, the intermediate symbol `@X`.
    pub fn binarised_labels(&self) -> &Labels {
        self.shared_binarised_labels()
    }

    /// Whether it has a dependency head, which [`Options::dependencies`](crate::Options::dependencies) needs.
    pub fn has_dependencies(&self) -> bool {
        self.0.dependency_labels.is_some()
    }

    /// The relations and UPOS tags of its dependency trees, if it has a dependency head.
    pub fn dependency_labels(&self) -> Option<&Arc<Labels>> {
        self.0.dependency_labels.as_ref()
    }

    /// Whether it has the classifier that
    /// [`Options::function_tags`](crate::Options::function_tags) needs.
    pub fn has_function_tags(&self) -> bool {
        self.function_tag_classifier().is_some()
    }

    /// The tokenization conventions of its training data.
    pub fn conventions(&self) -> Conventions {
        self.0.conventions
    }

    /// Whether it is a CFG or PCFG that was compiled from rules. Such a grammar is never pruned.
    pub fn is_rule_based(&self) -> bool {
        self.tables().levels.is_empty() && !self.tables().has(flag::CLASSES)
    }

    /// A multi-line description of the grammar's origin and size.
    pub fn summary(&self) -> impl fmt::Display + '_ {
        fmt::from_fn(|f| {
            let tables = self.tables();
            let description = String::from_utf8_lossy(&tables.description);
            description.lines().try_for_each(|line| writeln!(f, "{line}"))?;
            let unaries = tables.base.unaries.len();
            writeln!(f, "symbols: {}", tables.base.lower)?;
            writeln!(f, "subsymbols: {}", tables.subsymbol_count())?;
            for level in &tables.levels {
                if let Some(rows) = &level.rows {
                    let max_count = level.subsymbols.iter().max().unwrap_or(&0);
                    let bytes = size_of_val(&*rows.weights);
                    writeln!(
                        f,
                        "level: up to {max_count} subsymbols a symbol, {bytes} bytes of weights"
                    )?;
                }
            }
            writeln!(f, "binary rules: {}", tables.base.rules.len() - unaries)?;
            writeln!(f, "unary chains: {unaries}")?;
            writeln!(f, "words and word classes: {}", tables.lexicon.backoffs.len())?;
            if let Some(head) =
                self.scorer_weights().and_then(|scorer| scorer.shape.dependency_head)
            {
                writeln!(
                    f,
                    "dependencies: {} relations, {} UPOS tags",
                    head.relation_count, head.tag_count
                )?;
            }
            if let Some(classifier) = self.function_tag_classifier() {
                writeln!(f, "function tags: {} weights", classifier.entries.len())?;
            }
            write!(f, "file: {} bytes, format version {}", self.file_len(), self.format_version())
        })
    }

    #[inline]
    pub(crate) fn tables(&self) -> &Tables<'_> {
        &self.contents().tables
    }

    /// The weights of the span scorer, if the grammar has one.
    #[inline]
    pub(crate) fn scorer_weights(&self) -> Option<&Network<'_>> {
        self.contents().scorer.as_ref()
    }

    pub(crate) fn function_tag_classifier(&self) -> Option<&Classifier<'_>> {
        self.contents().function_tags.as_ref()
    }

    #[inline]
    pub(super) fn contents(&self) -> &Contents<'_> {
        &self.0.contents
    }

    pub(crate) fn shared_binarised_labels(&self) -> &Arc<Labels> {
        self.0.binarised_labels.get_or_init(|| Arc::new(self.0.labels.with_intermediate_symbols()))
    }

    pub(crate) fn shared_labels(&self) -> &Arc<Labels> {
        &self.0.labels
    }
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grammar").field("bytes", &self.file_len()).finish_non_exhaustive()
    }
}
