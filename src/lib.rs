//! Pleach is a constituency parser: flat arrays, vector instructions, pruned charts and one
//! memory-mapped grammar file.
//!
//! Threads share a [`Grammar`], and each has a [`Parser`] of its own. A batch is fastest:
//!
//! ```
//! # #[cfg(feature = "english")] {
//! use pleach::{Grammar, Input, Options, Parse, Parser, text};
//!
//! let (grammar, story) = (Grammar::english()?, "The owl caught a mouse. The vole ran away.");
//! let mut inputs = Vec::new();
//! for range in text::sentences(story) {
//!     let (mut input, start) = (Input::default(), range.start);
//!     text::tokenize(&story[range], start, grammar.conventions(), &mut input.sentence)?;
//!     inputs.push(input);
//! }
//! let mut parses = vec![Parse::default(); inputs.len()];
//! Parser::new(&grammar, &Options::default())?.parse_batch(&inputs, &mut parses)?;
//!
//! let phrases = parses.iter().flat_map(|parse| parse.tree().phrases("NP"));
//! assert!(phrases.map(|phrase| phrase.text).eq(["The owl", "a mouse", "The vole"]));
//! # }
//! # Ok::<(), pleach::Error>(())
//! ```

mod chart;
mod dependencies;
mod error;
mod function_tags;
mod memory;
mod model;
mod nn;
mod parser;
mod random;
mod simd;
mod span_scorer;
#[cfg(any(feature = "train", feature = "induce"))]
mod training;
#[cfg(any(feature = "train", feature = "induce"))]
mod vector_file;

#[cfg(feature = "induce")]
pub mod arrays;
pub mod breaks;
pub mod eval;
#[doc(hidden)]
pub mod ffi;
pub mod grammar;
#[cfg(feature = "induce")]
pub mod induce;
pub mod model_file;
#[cfg(feature = "query")]
pub mod query;
#[cfg(feature = "train")]
pub mod rules;
pub mod spans;
pub mod speech;
pub mod text;
#[cfg(feature = "train")]
pub mod train;
pub mod tree;

pub use chart::count::Count;
pub use chart::{Cancel, SpanPosterior};
pub use error::{Error, ErrorKind, Result};
pub use grammar::Grammar;
pub use parser::{
    Alternative, ConstraintLabel, Constraints, Decoder, Format, Input, Options, Parse, Parser,
    ParserPool, Status,
};
pub use simd::Backend;
