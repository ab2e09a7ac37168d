//! Trees without a treebank: DIORA (Drozdov and others 2019) and its codebook, a neural PCFG
//! ([`train_pcfg`]), and induced labels.
//!
//! ```
//! use pleach::induce::{self, Corpus, Options, ParseOptions, Parser};
//! use pleach::tree::Sentence;
//!
//! let (mut corpus, mut sentence) = (Corpus::default(), Sentence::default());
//! for line in ["the owl hunts .", "the owl hides .", "the mouse hides ."] {
//!     sentence.set_tokens(line.split(' '))?;
//!     corpus.add(&sentence)?;
//! }
//! let model = induce::train(&corpus, None, &Options::default(), |_progress| {})?;
//!
//! let trees = Parser::new(&[model], &ParseOptions::default())?.parse_batch(&[sentence])?;
//! assert!(trees[0].to_string().ends_with("(T .)))"));
//! # Ok::<(), pleach::Error>(())
//! ```

mod binary;
mod clusters;
mod cooccurrence;
mod corpus;
mod decode;
mod features;
mod kmeans;
pub(crate) mod model;
pub(crate) mod network;
mod parser;
mod pcfg;
pub(crate) mod prior;
mod runner;
mod suffixes;
pub(crate) mod trainer;
mod vectors;
mod words;

pub use crate::training::CallbackOutput;
pub use binary::binary_spans;
pub use clusters::Clusters;
pub use corpus::Corpus;
pub use decode::Decoding;
pub use features::{Features, Source, span_vectors};
pub use model::Model;
pub use network::{Composition, Loss};
pub use parser::{ParseOptions, Parser};
pub use pcfg::{PcfgOptions, train_pcfg};
pub use trainer::{Options, Progress};
pub use vectors::WordVectors;
pub use words::train;
