//! Sentence segmentation and tokenization, with byte offsets, and the normal forms of tokens.

mod boundary;
mod chars;
mod classes;
mod conventions;
mod english;
mod forms;
mod hyphens;
mod lines;
mod lists;
#[cfg(feature = "markdown")]
mod markdown;
mod segmenter;
mod tokenizer;
mod web;

pub(crate) use classes::{CLASS, MAX_LOWERCASE_BYTES, for_each_key, is_class, lower};
pub use conventions::Conventions;
pub(crate) use english::is_clitic_pair;
pub use forms::{Forms, normal_form};
pub use lines::for_each_line;
#[cfg(feature = "markdown")]
pub use markdown::MarkdownDocument;
pub use segmenter::{is_finished, sentences};
pub use tokenizer::tokenize;
