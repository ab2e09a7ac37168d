//! A parser's result for one sentence.

use std::fmt::{self, Write};

use super::{Options, Status};
use crate::chart::SpanPosterior;
use crate::grammar::tables::ROOT;
use crate::memory::Grow;
use crate::tree::{Tree, TreeBuilder};
use crate::{Count, Result};

/// The maximum bytes of a message. A longer one is truncated.
const MAX_MESSAGE_BYTES: usize = 240;

/// One of a sentence's trees, with its scores.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Alternative<'a> {
    /// The tree, whose root is labelled `ROOT`.
    pub tree: &'a Tree,
    /// As [`Parse::score`]. A sample's is its log probability.
    pub score: f64,
    /// As [`Parse::log_probability`].
    pub log_probability: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ScoredTree {
    pub tree: Tree,
    pub score: f64,
    pub log_probability: f64,
}

/// A list of trees that keeps their memory when it is reset.
#[derive(Clone, Debug, Default)]
pub(super) struct TreeList {
    pub slots: Vec<ScoredTree>,
    pub len: usize,
    /// Whether the options ask for these trees.
    pub is_requested: bool,
}

impl TreeList {
    pub fn reset(&mut self, is_requested: bool) {
        (self.len, self.is_requested) = (0, is_requested);
    }

    pub fn trees_mut(&mut self) -> impl Iterator<Item = &mut Tree> {
        self.slots[..self.len].iter_mut().map(|slot| &mut slot.tree)
    }

    fn get(&self, index: usize) -> Alternative<'_> {
        let ScoredTree { ref tree, score, log_probability } = self.slots[index];
        Alternative { tree, score, log_probability }
    }

    /// Appends a tree that has the sentence and labels of `best` and only a root, and returns it.
    pub fn push_root(
        &mut self,
        best: &Tree,
        score: f64,
        log_probability: f64,
    ) -> Result<&mut Tree> {
        self.slots.try_grow(self.len + 1, ScoredTree::default())?;
        let slot = &mut self.slots[self.len];
        (slot.score, slot.log_probability) = (score, log_probability);
        slot.tree.reset(best.sentence(), best.labels().expect("a tree with a root has labels"))?;
        slot.tree.nodes.try_reserve_total(best.nodes().len())?;
        TreeBuilder::new(&mut slot.tree).add_node(ROOT, 0..best.sentence().len() as u32)?;
        self.len += 1;
        Ok(&mut slot.tree)
    }
}

/// One sentence's result. Parsing into it again reuses its memory.
#[derive(Clone, Debug, Default)]
pub struct Parse {
    pub(super) tree: Tree,
    pub(super) status: Status,
    pub(super) message: String,
    pub(super) log_probability: f64,
    pub(super) score: f64,
    pub(super) log_partition: Option<f64>,
    pub(super) spans: Vec<SpanPosterior>,
    pub(super) runners_up: TreeList,
    pub(super) samples: TreeList,
    pub(super) count: Option<Count>,
}

/// The nodes that are reserved for a tree of `token_count` tokens.
pub(super) fn get_node_capacity(token_count: usize) -> usize {
    token_count.saturating_mul(8).saturating_add(16)
}

/// The posterior of a start, end and label among sorted spans.
pub(super) fn find_posterior(spans: &[SpanPosterior], target: (usize, usize, u32)) -> f32 {
    let get_key = |span: &SpanPosterior| (span.start as usize, span.end as usize, span.label);
    spans.binary_search_by_key(&target, get_key).map_or(0.0, |index| spans[index].posterior)
}

impl Parse {
    /// Allocates for a sentence of `tokens` tokens in `bytes` bytes of text.
    pub fn reserve(&mut self, tokens: usize, bytes: usize) -> Result<()> {
        self.tree.sentence.reserve(tokens, bytes)?;
        self.tree.nodes.try_reserve_total(get_node_capacity(tokens))?;
        self.tree.reserve_function_tags(get_node_capacity(tokens))?;
        self.tree.reserve_dependencies(tokens)?;
        self.spans.try_reserve_total(tokens.saturating_mul(256).saturating_add(2048))?;
        Ok(self.message.try_reserve(MAX_MESSAGE_BYTES.saturating_sub(self.message.len()))?)
    }

    /// The tree, whose root is labelled `ROOT`.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// How the tree was obtained.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Why the status is not [`Status::Parsed`] or [`Status::Empty`]; empty if it is.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The natural logarithm of the tree's probability under the generative grammar: the sum over
    /// the pieces of a long sentence, and minus infinity for fragments.
    pub fn log_probability(&self) -> f64 {
        self.log_probability
    }

    /// What the decoder maximized.
    pub fn score(&self) -> f64 {
        self.score
    }

    /// With [`Options::posteriors`], the sentence's log probability:
    /// that of all its trees that were not pruned, under the generative grammar.
    pub fn log_partition(&self) -> Option<f64> {
        self.log_partition
    }

    /// With [`Options::posteriors`], the labelled spans that were not
    /// pruned, sorted by start, end and label.
    pub fn spans(&self) -> &[SpanPosterior] {
        &self.spans
    }

    /// With [`Options::posteriors`], the probability that the tree has
    /// a node with the label of this id over the tokens `start..end`. It is 0 if that was pruned.
    pub fn span_posterior(&self, start: usize, end: usize, label: u32) -> f32 {
        find_posterior(&self.spans, (start, end, label))
    }

    /// With [`Options::count`], or from [`Parser::count`](super::Parser::count), the number of the
    /// sentence's trees that meet its constraints. None past the length or memory limit.
    pub fn count(&self) -> Option<Count> {
        self.count
    }

    /// Up to [`Options::k_best`] distinct trees, best first. The first is [`Self::tree`], and is
    /// alone unless the status is [`Status::Parsed`]. An empty sentence has none.
    pub fn alternatives(&self) -> impl ExactSizeIterator<Item = Alternative<'_>> + Clone {
        let (tree, score, log_probability) = (&self.tree, self.score, self.log_probability);
        let count = if tree.nodes().is_empty() { 0 } else { 1 + self.runners_up.len };
        (0..count).map(move |rank| match rank {
            0 => Alternative { tree, score, log_probability },
            _ => self.runners_up.get(rank - 1),
        })
    }

    /// The [`Options::samples`] trees that were drawn, repeats included. There are none unless the
    /// status is [`Status::Parsed`].
    pub fn samples(&self) -> impl ExactSizeIterator<Item = Alternative<'_>> + Clone {
        (0..self.samples.len).map(|index| self.samples.get(index))
    }

    /// The best tree, the runners-up and the samples.
    pub(super) fn iterate_trees_mut(&mut self) -> impl Iterator<Item = &mut Tree> {
        let Self { tree, runners_up, samples, .. } = self;
        [tree].into_iter().chain(runners_up.trees_mut()).chain(samples.trees_mut())
    }

    /// Becomes a result whose only tree is `alternative`, one of the trees of `source`.
    pub(crate) fn copy_alternative(
        &mut self,
        source: &Self,
        alternative: Alternative,
    ) -> Result<()> {
        let Alternative { tree, score, log_probability } = alternative;
        self.tree.reset(tree.sentence(), tree.labels().expect("a tree with a root has labels"))?;
        self.tree.nodes.try_extend(tree.nodes())?;
        self.tree.function_tags.try_extend(tree.function_tags())?;
        if let Some(labels) = tree.dependency_labels() {
            self.tree.reset_dependencies(labels)?.copy_from_slice(tree.dependencies());
        }
        (self.runners_up, self.samples) = Default::default();
        self.spans.clear();
        self.message.clear();
        self.message.try_reserve(source.message.len())?;
        self.message.push_str(&source.message);
        (self.score, self.log_probability) = (score, log_probability);
        (self.status, self.count, self.log_partition) = (source.status, None, None);
        Ok(())
    }

    /// Becomes a result that has a tree and no scores.
    pub(crate) fn adopt(&mut self, tree: Tree, status: Status) -> Result<()> {
        *self = Self { tree, status: status.min(Status::Empty), ..Self::default() };
        self.report(status, format_args!("its status is `{}`", status.name()))?;
        (self.log_probability, self.score) = (f64::NAN, f64::NAN);
        Ok(())
    }

    /// Sets `status` and its message, unless the current status is at least as severe.
    pub(super) fn report(&mut self, status: Status, message: fmt::Arguments) -> Result<()> {
        if status >= Status::Fragments {
            (self.log_probability, self.score) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        }
        if status <= self.status {
            return Ok(());
        }
        self.status = status;
        self.set_message(message)
    }

    /// Reports that the sentence exceeded the timeout of `options`.
    pub(super) fn report_timeout(&mut self, options: &Options) -> Result<()> {
        let seconds = options.sentence_timeout.unwrap_or_default().as_secs_f64();
        self.count = None;
        self.report(Status::TimedOut, format_args!("sentence exceeded its timeout of {seconds} s"))
    }

    pub(super) fn set_message(&mut self, message: fmt::Arguments) -> Result<()> {
        struct Truncating<'a>(&'a mut String);

        impl Write for Truncating<'_> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0
                    .push_str(&text[..text.floor_char_boundary(MAX_MESSAGE_BYTES - self.0.len())]);
                Ok(())
            }
        }

        self.message.clear();
        self.message.try_reserve(MAX_MESSAGE_BYTES)?;
        // `Truncating` never fails.
        let _ = Truncating(&mut self.message).write_fmt(message);
        Ok(())
    }
}
