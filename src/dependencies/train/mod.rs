//! Training the dependency head: its targets, its gradient and its initial parameters.

mod backward;
mod initialization;
mod targets;

pub(crate) use backward::HeadBackward;
pub(crate) use initialization::{PretrainedHead, select_hidden_size};
pub use targets::validate_conllu;
pub(crate) use targets::{ClassTable, Target, convert_sentences, retain_targets};
