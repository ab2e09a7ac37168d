//! The parser: a driver over stages, each of which owns its scratch memory.
//!
//! A sentence passes through the `Batcher`, the `Pruner`, a decoder and the `ResultBuilder`.

mod alternatives;
mod batch_entry;
mod batcher;
mod budget;
mod cascade;
mod config;
mod counting;
mod dense_chart;
mod dense_decoder;
mod dependency_decoder;
pub(crate) mod document;
mod driver;
#[cfg(feature = "train")]
pub(crate) mod expect;
mod forest_decoder;
mod input;
pub(crate) mod limits;
mod neural_pruner;
mod options;
mod output;
mod pipeline;
mod pool;
mod probability;
mod pruner;
mod result;
mod result_builder;
mod serialization;
#[cfg(all(test, feature = "train"))]
mod sparse_tests;
mod status;
mod token_cache;

pub use driver::Parser;
pub use input::{ConstraintLabel, Constraints, Input};
pub use options::{Decoder, Options};
pub use output::Format;
pub use pool::ParserPool;
pub use result::{Alternative, Parse};
pub use status::Status;
