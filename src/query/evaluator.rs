//! The prefilter: decides whether a node can pass a test and its condition, ignoring bindings.
//!
//! The answer is exact for a test that reads no name or variable. It is memoized for each test and
//! node, so the time is polynomial whatever the nesting, and the recursion follows the pattern only.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::candidates::{Context, PathBuffers};
use super::label::{decode_escapes, get_basic_category};
use super::navigation::{Navigator, NodeId};
use super::node::QueryNode;
use super::pattern::CompiledPattern;
use super::syntax::{Condition, NodeTest, TestKind};
use crate::memory::Grow;
use crate::tree::{HeadRules, Labels, NO_NODE, Tree};
use crate::{Error, Result};

/// A table of 32-bit values that is cleared in constant time.
#[derive(Default)]
struct MemoTable {
    /// Each entry is valid if its generation is the current one.
    entries: Vec<(u32, u32)>,
    generation: u32,
}

impl MemoTable {
    /// Invalidates all entries, and makes the length at least `len`.
    #[inline]
    fn reset(&mut self, len: usize) -> Result<()> {
        if self.generation == u32::MAX {
            *self = Self::default();
        }
        self.generation += 1;
        if self.entries.len() < len { self.entries.try_grow(len, (0, 0)) } else { Ok(()) }
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Option<u32> {
        let (generation, value) = self.entries[index];
        (generation == self.generation).then_some(value)
    }

    #[inline(always)]
    fn insert(&mut self, index: usize, value: u32) -> u32 {
        self.entries[index] = (self.generation, value);
        value
    }
}

/// The memory that an [`Evaluator`] keeps between trees.
#[derive(Default)]
pub(super) struct Cache {
    head_rules: Option<Arc<HeadRules>>,
    /// The table whose ids index `label_results` and `head_classes`.
    labels: Option<Arc<Labels>>,
    /// For each label and test.
    label_results: MemoTable,
    head_classes: MemoTable,
    /// For each test: whether a word of the current tree has its label.
    word_results: MemoTable,
    /// For each node of the current tree and each test: the result of the test's condition.
    condition_results: MemoTable,
    path_buffers: Vec<PathBuffers>,
}

impl Cache {
    pub fn set_head_rules(&mut self, rules: Arc<HeadRules>) {
        (self.head_rules, self.labels) = (Some(rules), None);
    }

    /// Prepares the tables for a tree.
    fn reset(&mut self, tree: &Tree, test_count: usize) -> Result<()> {
        if let Some(labels) = tree.labels()
            && !self.labels.as_ref().is_some_and(|cached| Arc::ptr_eq(cached, labels))
        {
            self.labels = None;
            self.label_results.reset(labels.len().saturating_mul(test_count))?;
            self.head_classes.reset(labels.len())?;
            self.path_buffers.try_reserve_total(test_count)?;
            self.path_buffers.resize_with(test_count, PathBuffers::default);
            self.labels = Some(Arc::clone(labels));
        }
        self.word_results.reset(test_count)?;
        let node_count = tree.nodes().len() + tree.sentence().len();
        self.condition_results.reset(node_count.saturating_mul(test_count))
    }
}

fn get_english_head_rules() -> Result<&'static HeadRules> {
    static RULES: OnceLock<HeadRules> = OnceLock::new();
    match RULES.get() {
        Some(rules) => Ok(rules),
        None => HeadRules::english().map(|rules| RULES.get_or_init(|| rules)),
    }
}

/// The prefilter of one pattern on one tree.
pub(super) struct Evaluator<'m, 't> {
    pub pattern: &'m CompiledPattern,
    pub tree: &'t Tree,
    pub navigator: Navigator<'t>,
    tests: &'m [NodeTest],
    cache: &'m mut Cache,
    /// The first error. Results are meaningless once it is set.
    pub error: Option<Error>,
}

impl<'m, 't> Evaluator<'m, 't> {
    #[inline]
    pub fn new(pattern: &'m CompiledPattern, cache: &'m mut Cache, tree: &'t Tree) -> Self {
        let tests = &pattern.syntax.tests[..];
        let error = cache.reset(tree, tests.len()).err();
        Self { pattern, tree, navigator: Navigator(tree.nodes()), tests, cache, error }
    }

    /// The label of `id` as `test` sees it.
    pub fn get_label(&self, test: &NodeTest, id: NodeId) -> Cow<'t, str> {
        let label = match (QueryNode { tree: self.tree, id }).label_with_function_tags() {
            Cow::Borrowed(label) => decode_escapes(label, id.is_word()),
            Cow::Owned(label) => decode_escapes(&label, id.is_word()).into_owned().into(),
        };
        match label {
            label if !test.uses_basic_category => label,
            Cow::Borrowed(label) => get_basic_category(label).into(),
            Cow::Owned(label) => get_basic_category(&label).to_owned().into(),
        }
    }

    /// Records that a regex has exceeded its backtracking limit on `label`.
    #[cold]
    pub fn set_regex_error(&mut self, label: &str, error: &fancy_regex::Error) {
        self.set_error(Error::limit(format!("a regex failed on the label {label:?}: {error}")));
    }

    /// Whether `id` can pass the test with this index and that test's condition.
    #[inline(always)]
    pub fn may_match(&mut self, index: usize, id: NodeId) -> bool {
        self.may_match_label(index, id)
            && (self.tests[index].condition.as_ref())
                .is_none_or(|condition| self.may_hold_memoized(index, condition, id))
    }

    fn may_hold_memoized(&mut self, index: usize, condition: &Condition, id: NodeId) -> bool {
        let node_index = match id.is_word() {
            true => self.tree.nodes().len() + id.token as usize,
            false => id.index as usize,
        };
        let key = node_index * self.tests.len() + index;
        let result = self.cache.condition_results.get(key).unwrap_or_else(|| {
            let result = self.may_hold(condition, id);
            self.cache.condition_results.insert(key, result.into())
        });
        result != 0
    }

    /// Whether `condition` can hold of `id`.
    pub fn may_hold(&mut self, condition: &Condition, id: NodeId) -> bool {
        match condition {
            &Condition::Related(relation, target) => {
                self.navigator.any_candidate(self, (relation, target), id, |evaluator, node| {
                    evaluator.may_match(target, node)
                })
            }
            Condition::And(terms) => terms.iter().all(|term| self.may_hold(term, id)),
            Condition::Or(branches) => branches.iter().any(|branch| self.may_hold(branch, id)),
            Condition::Not { operand, uses_bindings: false } => !self.may_hold(operand, id),
            Condition::Not { .. } | Condition::Optional(_) => true,
        }
    }

    /// Whether `id` can pass the test with this index, without that test's condition.
    #[inline(always)]
    fn may_match_label(&mut self, index: usize, id: NodeId) -> bool {
        // The root is not cached by its label, because `_ROOT_` does not depend on the label.
        // Nor is a node with function tags, because its label id does not include them.
        if id.is_word()
            || id.index == 0 && matches!(self.tests[index].kind, TestKind::Root)
            || !self.tree.get_function_tags(id.index as usize).is_empty()
        {
            return self.compute_label_result(index, id);
        }
        let key = self.navigator.get_node(id).label as usize * self.tests.len() + index;
        let result = self.cache.label_results.get(key).unwrap_or_else(|| {
            let result = self.compute_label_result(index, id);
            self.cache.label_results.insert(key, result.into())
        });
        result != 0
    }

    #[inline(never)]
    fn compute_label_result(&mut self, index: usize, id: NodeId) -> bool {
        let test = &self.tests[index];
        if test.is_negated && test.uses_bindings() {
            return true;
        }
        let is_match = match &test.kind {
            TestKind::Any | TestKind::SameNode(_) | TestKind::SameLabel(_) => true,
            TestKind::Root => id == NodeId::ROOT,
            TestKind::Literals(literals) => {
                (!id.is_word()
                    || literals.may_contain(self.tree.sentence().word(id.token as usize)))
                    && literals.contains(&self.get_label(test, id))
            }
            TestKind::Regex(regex) => {
                let label = self.get_label(test, id);
                regex.is_match(&*label).unwrap_or_else(|error| {
                    // The label cache must not keep this result.
                    self.cache.labels = None;
                    self.set_regex_error(&label, &error);
                    false
                })
            }
        };
        is_match != test.is_negated
    }
}

impl Context for Evaluator<'_, '_> {
    fn find_head_child(&mut self, id: NodeId) -> NodeId {
        let node = self.navigator.get_node(id);
        let (mut child, mut token) = (node.head_child, node.head_token);
        if token == NO_NODE {
            let Cache { head_rules, head_classes, .. } = &mut *self.cache;
            let rules = match head_rules.as_deref().map_or_else(|| get_english_head_rules(), Ok) {
                Ok(rules) => rules,
                Err(error) => {
                    self.set_error(error);
                    return NodeId { index: id.index, token: node.token_start };
                }
            };
            (child, token) = rules.select_head(self.tree.nodes(), id.index as usize, |label| {
                let class = head_classes.get(label as usize).unwrap_or_else(|| {
                    let class = rules.get_class(self.tree.label_name(label));
                    head_classes.insert(label as usize, class as u32)
                });
                class as usize
            });
        }
        if child == NO_NODE { NodeId { index: id.index, token } } else { NodeId::from_index(child) }
    }

    fn passes_path_test(&mut self, test: usize, id: NodeId) -> bool {
        self.may_match_label(test, id)
    }

    #[inline]
    fn can_match_words(&mut self, index: usize) -> bool {
        let test = &self.tests[index];
        match &test.kind {
            _ if self.pattern.requires_children[index] => false,
            _ if test.is_negated => true,
            TestKind::Root => false,
            TestKind::Literals(literals) => {
                let result = self.cache.word_results.get(index).unwrap_or_else(|| {
                    let result =
                        self.tree.sentence().words().any(|word| literals.may_contain(word));
                    self.cache.word_results.insert(index, result.into())
                });
                result != 0
            }
            _ => true,
        }
    }

    fn get_path_buffers(&mut self, test: usize) -> &mut PathBuffers {
        &mut self.cache.path_buffers[test]
    }

    fn set_error(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}
