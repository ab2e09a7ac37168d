//! CoNLL-U, the file format of Universal Dependencies.

mod reader;
mod sentence;
mod writer;

pub use reader::{for_each_conllu_sentence, read_conllu};
pub use sentence::{ConlluId, ConlluRow, ConlluSentence};
