//! Loading, compiling and writing grammars.

use std::path::PathBuf;

use pleach::rules::{self, BerkeleyFiles};
use pyo3::prelude::*;

use crate::error::{Result, call_detached, call_library};
use crate::interrupt::run_in_background;

#[pyclass(frozen, module = "pleach._pleach")]
pub struct Grammar(pub pleach::Grammar);

#[pymethods]
impl Grammar {
    #[staticmethod]
    fn get_bundled_names() -> Vec<&'static str> {
        pleach::Grammar::BUNDLED_NAMES.to_vec()
    }

    /// This keeps the GIL, so that no thread can fork during the library's one-time initialisation.
    #[staticmethod]
    fn bundled(name: &str) -> Result<Self> {
        call_library(|| pleach::Grammar::bundled(name).map(Self))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, mapped: bool) -> Result<Self> {
        let load = if mapped { pleach::Grammar::map } else { pleach::Grammar::open };
        call_detached(py, || load(path).map(Self))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8]) -> Result<Self> {
        call_detached(py, || pleach::Grammar::from_bytes(data).map(Self))
    }

    /// Returns the grammar of CFG or PCFG rules, and the warnings about them.
    #[staticmethod]
    fn compile(py: Python<'_>, rules: Vec<u8>, name: String) -> Result<(Self, Vec<String>)> {
        run_in_background(py, move |_| {
            let mut warnings = Vec::new();
            let grammar = rules::compile(&rules, &name, |message| warnings.push(message))?;
            Ok((Self(grammar), warnings))
        })
    }

    #[staticmethod]
    fn import_berkeley(
        py: Python<'_>,
        grammar: Vec<u8>,
        lexicon: Vec<u8>,
        splits: Vec<u8>,
        name: String,
    ) -> Result<Self> {
        run_in_background(py, move |_| {
            let files = BerkeleyFiles { grammar: &grammar, lexicon: &lexicon, splits: &splits };
            rules::import_berkeley(files, &name).map(Self)
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        call_detached(py, || self.0.save(path))
    }

    fn export(&self, py: Python<'_>) -> Result<Vec<u8>> {
        let grammar = self.0.clone();
        run_in_background(py, move |_| {
            let mut text = Vec::new();
            rules::export(&grammar, &mut text).map(|_| text)
        })
    }

    fn to_bytes(&self) -> Result<&[u8]> {
        call_library(|| self.0.try_as_bytes())
    }

    fn labels(&self) -> Result<Vec<&str>> {
        call_library(|| Ok(self.0.labels().iter().collect()))
    }

    /// The names of the relations and UPOS tags by id, if the grammar predicts dependencies.
    fn dependency_labels(&self) -> Option<Vec<&str>> {
        self.0.dependency_labels().map(|labels| labels.iter().collect())
    }

    fn has_function_tags(&self) -> bool {
        self.0.has_function_tags()
    }

    fn summary(&self) -> Result<String> {
        call_library(|| Ok(self.0.summary().to_string()))
    }
}
