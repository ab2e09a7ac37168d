//! The native half of the Python package. `pleach/*.py` wraps it in the public classes, and
//! `pleach/_pleach.pyi` declares its types.

/// Creates a dictionary whose keys are the names of the given variables.
macro_rules! create_dict {
    ($py:expr, $($name:ident),+) => {{
        let dict = PyDict::new($py);
        $(dict.set_item(stringify!($name), $name)?;)+
        dict
    }};
}

mod arguments;
mod error;
mod grammar;
mod induce;
mod input;
mod interrupt;
mod parser;
mod reestimate;
mod result;
mod search;
mod spans;
mod speech;
mod train;
mod tree;
mod treebank;

// `Labels::intern` and `Grammar::bundled` rely on the GIL to be safe across `fork`.
#[pyo3::pymodule(gil_used = true)]
mod _pleach {
    #[pymodule_export]
    use crate::{
        grammar::Grammar,
        induce::{Clusters, DioraModel, DioraParser},
        input::split_sentences,
        interrupt::Cancel,
        parser::Parser,
        reestimate::reestimate,
        result::Parse,
        search::Pattern,
        spans::{SpanTrees, sum_spans},
        speech::{Speech, read_transcripts},
        train::train,
        tree::{HeadRules, Labels, Tree},
        treebank::{read_treebanks, score_conllu_files, score_files, score_trees},
    };

    #[pymodule_export]
    const NO_NODE: u32 = pleach::tree::NO_NODE;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
