//! Trees, with their offsets in code points.

use std::sync::{Arc, Mutex, PoisonError};

use pleach::tree::{self, ReadOptions};
use pleach::{Alternative, Error};
use pyo3::prelude::*;

use crate::error::{Result, call_library, write_string};
use crate::input::OffsetConverter;

/// The names of labels. It is an object so that the trees in one pickle can share it.
#[pyclass(frozen, module = "pleach._pleach")]
pub struct Labels(pub Arc<tree::Labels>);

#[pymethods]
impl Labels {
    #[new]
    fn from_bytes(data: &[u8]) -> Result<Self> {
        call_library(|| Ok(Self(Arc::new(tree::Labels::from_bytes(data)?))))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        call_library(|| Ok((self.0.to_bytes()?,)))
    }

    fn names(&self) -> Vec<&str> {
        self.0.iter().collect()
    }
}

impl Labels {
    /// Returns the same object as the previous call if `table` is the same. The lock is only held
    /// with the GIL, so a forked child never inherits it.
    fn intern(py: Python<'_>, table: Arc<tree::Labels>) -> PyResult<Py<Self>> {
        static CACHE: Mutex<Option<Py<Labels>>> = Mutex::new(None);
        let lock_cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = lock_cache().take().filter(|labels| Arc::ptr_eq(&labels.get().0, &table));
        let labels = cached.map_or_else(|| Py::new(py, Self(table)), Ok)?;
        *lock_cache() = Some(labels.clone_ref(py));
        Ok(labels)
    }
}

#[pyclass(frozen, module = "pleach._pleach")]
pub struct HeadRules(pub Arc<tree::HeadRules>);

#[pymethods]
impl HeadRules {
    #[new]
    fn new(text: &str, name: &str) -> Result<Self> {
        call_library(|| Ok(Self(Arc::new(tree::HeadRules::parse(text, name)?))))
    }
}

/// The owner of a tree's memory.
#[derive(Clone)]
pub enum TreeSource {
    Standalone(Arc<tree::Tree>),
    Best(Arc<pleach::Parse>),
    Alternative(Arc<pleach::Parse>, usize),
    Sample(Arc<pleach::Parse>, usize),
}

/// A shared handle to a tree. It holds no Python object.
#[pyclass(frozen, from_py_object, module = "pleach._pleach")]
#[derive(Clone)]
pub struct Tree {
    source: TreeSource,
    /// The offset of the sentence in its source, in code points.
    #[pyo3(get)]
    pub origin: usize,
}

impl Tree {
    pub fn new(tree: tree::Tree, origin: usize) -> Self {
        Self::from_source(TreeSource::Standalone(Arc::new(tree)), origin)
    }

    pub fn from_source(source: TreeSource, origin: usize) -> Self {
        Self { source, origin }
    }

    pub fn get_tree(&self) -> &tree::Tree {
        let alternative: Option<Alternative> = match &self.source {
            TreeSource::Standalone(tree) => return tree,
            TreeSource::Best(parse) => return parse.tree(),
            TreeSource::Alternative(parse, index) => parse.alternatives().nth(*index),
            TreeSource::Sample(parse, index) => parse.samples().nth(*index),
        };
        alternative.expect("the index comes from enumerating the same list").tree
    }
}

/// Copies trees into the contiguous array that the library takes.
pub fn copy_trees(trees: &[Tree]) -> Vec<tree::Tree> {
    trees.iter().map(|tree| tree.get_tree().clone()).collect()
}

/// A node's parent, token range, posterior, head child and head token.
type NodeFields = (u32, u32, u32, f32, u32, u32);

#[pymethods]
impl Tree {
    #[new]
    fn from_bytes(data: &[u8], labels: &Labels, origin: usize) -> Result<Self> {
        call_library(|| Ok(Self::new(tree::Tree::from_bytes_with_labels(data, &labels.0)?, origin)))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>, Py<Labels>, usize)> {
        let data = call_library(|| self.get_tree().to_bytes_without_labels())?;
        Ok((data, self.labels(py)?, self.origin))
    }

    #[staticmethod]
    fn from_penn(text: &str, verbatim: bool) -> Result<Self> {
        let options = ReadOptions { keep_bare_words: true, verbatim, ..ReadOptions::default() };
        call_library(|| Ok(Self::new(tree::Tree::from_penn_with(text, options)?, 0)))
    }

    fn text(&self) -> &str {
        self.get_tree().sentence().text()
    }

    /// Each token's text, start and end.
    fn tokens(&self) -> Result<Vec<(&str, usize, usize)>> {
        call_library(|| {
            let sentence = self.get_tree().sentence();
            let mut converter = OffsetConverter::new(sentence.text());
            let mut convert = |offset| self.origin + converter.convert(offset - sentence.origin());
            let tokens = sentence.words().zip(sentence.tokens());
            Ok(tokens
                .map(|(word, token)| (word, convert(token.byte_start), convert(token.byte_end)))
                .collect())
        })
    }

    fn nodes(&self) -> Vec<NodeFields> {
        let get_fields = |node: &tree::Node| {
            let tree::Node { parent, posterior, head_child, head_token, .. } = *node;
            (parent, node.token_start, node.token_end, posterior, head_child, head_token)
        };
        self.get_tree().nodes().iter().map(get_fields).collect()
    }

    fn node_labels(&self) -> Result<Vec<&str>> {
        let tree = self.get_tree();
        call_library(|| Ok(tree.nodes().iter().map(|node| tree.label(node)).collect()))
    }

    /// The label of the lowest node above each token.
    fn tags(&self) -> Result<Vec<&str>> {
        let tree = self.get_tree();
        call_library(|| {
            let mut tags = vec![""; tree.sentence().len()];
            for node in tree.nodes() {
                tags[node.token_start as usize..node.token_end as usize].fill(tree.label(node));
            }
            Ok(tags)
        })
    }

    fn function_tags(&self, index: usize) -> Vec<&'static str> {
        self.get_tree().get_function_tags(index).iter().collect()
    }

    /// The head, the relation id and the UPOS id of each token, as three lists.
    fn dependencies(&self) -> (Vec<u32>, Vec<u32>, Vec<u32>) {
        let dependencies = self.get_tree().dependencies().iter();
        dependencies.map(|entry| (entry.head, entry.relation, entry.upos)).collect()
    }

    fn dependency_labels(&self) -> Vec<&str> {
        self.get_tree().dependency_labels().into_iter().flat_map(|labels| labels.iter()).collect()
    }

    fn conllu(&self, sent_id: &str) -> Result<String> {
        write_string(|text| self.get_tree().write_conllu(sent_id, text))
    }

    fn arcs(&self) -> Result<String> {
        write_string(|text| self.get_tree().write_arcs(text))
    }

    pub fn labels(&self, py: Python<'_>) -> PyResult<Py<Labels>> {
        Labels::intern(py, self.get_tree().labels().cloned().unwrap_or_default())
    }

    fn penn(&self) -> Result<String> {
        write_string(|text| self.get_tree().write_penn(text))
    }

    fn subtree_penn(&self, index: usize) -> Result<String> {
        let tree = self.get_tree();
        let node = tree.get_node(index).ok_or_else(|| {
            Error::argument(format!("index must be below {}, got {index}", tree.nodes().len()))
        })?;
        write_string(|text| node.write_penn(text))
    }

    fn indented(&self) -> Result<String> {
        write_string(|text| self.get_tree().write_indented(text))
    }

    fn pretty(&self, width: usize) -> Result<String> {
        write_string(|text| self.get_tree().write_pretty(width, text))
    }

    fn svg(&self) -> Result<String> {
        write_string(|text| self.get_tree().write_svg(text))
    }

    /// The indices of the nodes with this label.
    fn phrases(&self, label: &str) -> Result<Vec<usize>> {
        call_library(|| {
            Ok(self.get_tree().try_phrases(label)?.map(|phrase| phrase.index).collect())
        })
    }

    fn with_heads(&self, rules: Option<&HeadRules>) -> Result<Self> {
        call_library(|| {
            let mut tree = self.get_tree().clone();
            match rules {
                Some(rules) => tree.find_heads(&rules.0),
                None => tree.find_heads(&tree::HeadRules::english()?),
            }
            Ok(Self::new(tree, self.origin))
        })
    }
}
