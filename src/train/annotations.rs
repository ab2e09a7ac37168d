//! Adding dependencies or function tags to a trained model, whose constituency trees do not change.

use super::options::Options;
use super::progress::{Progress, Reporter, create_reporter};
use crate::function_tags::train::TagExamples;
use crate::span_scorer::train::train_dependency_head;
use crate::training::CallbackOutput;
use crate::tree::{ConlluSentence, Tree};
use crate::{Error, Grammar, Result};

/// Returns `grammar`, a latent grammar with a span scorer, with a dependency head that is trained
/// on `sentences`. A head that it has already is the starting point.
///
/// Of `options`, only `epochs`, `max_length` and `seed` are used. The encoder stays as it is, so a
/// [`Trainer`](super::Trainer), which adapts it, gives a new head more accuracy.
pub fn add_dependencies<Output: CallbackOutput>(
    grammar: &Grammar,
    sentences: &[ConlluSentence],
    options: &Options,
    progress: impl FnMut(Progress) -> Output,
) -> Result<Grammar> {
    let network = grammar.scorer_weights().filter(|_| grammar.tables().is_latent());
    let network = network
        .ok_or_else(|| Error::argument("conllu needs a latent grammar with a span scorer"))?;
    if options.epochs == Some(0) {
        return Err(Error::argument("epochs must be at least 1 with conllu, got 0"));
    }
    let options = Options { spoken: grammar.conventions().spoken, ..options.clone() };
    let progress = &mut create_reporter(progress);
    grammar.with_scorer(train_dependency_head(
        network,
        grammar.tables(),
        sentences,
        &options,
        progress,
    )?)
}

/// Returns `grammar` with a function tag classifier that is trained on `trees`, which were read with
/// [`store_function_tags`](crate::tree::ReadOptions::store_function_tags). Of `options`, only
/// `seed` is used.
pub fn add_function_tags<Output: CallbackOutput>(
    grammar: &Grammar,
    trees: &[Tree],
    options: &Options,
    progress: impl FnMut(Progress) -> Output,
) -> Result<Grammar> {
    let examples = require_tag_examples(trees, grammar.conventions().spoken)?;
    train_function_tags(grammar, examples, options, &mut create_reporter(progress))
}

/// The examples in `trees`, which must have a function tag.
pub(super) fn require_tag_examples(trees: &[Tree], is_spoken: bool) -> Result<TagExamples> {
    TagExamples::new(trees, is_spoken)?.ok_or_else(|| {
        let count = trees.len();
        Error::input(format!(
            "function_tags needs a phrase with a tag such as SBJ, got none in {count} trees"
        ))
    })
}

pub(super) fn train_function_tags(
    grammar: &Grammar,
    examples: TagExamples,
    options: &Options,
    progress: Reporter,
) -> Result<Grammar> {
    let phrases = examples.count_tagged();
    let report = |fraction| progress(Progress::FunctionTags { phrases, fraction });
    grammar.with_function_tag_classifier(examples.train(options.seed, report)?)
}
