//! From a tree as it is in the file to the tree that is trained on and scored.

use std::sync::Arc;

use super::dialect::{Dialect, strip_lemma};
use super::label_cache::LabelCache;
use super::options::ReadOptions;
use super::raw_tree::RawTree;
use crate::Result;
use crate::memory::Grow;
use crate::tree::escape::unescape_label;
use crate::tree::label_syntax::{ROOT, category, is_root_label, strip_indices};
use crate::tree::{FunctionTags, Labels, Tree, TreeBuilder};

/// What normalization does with a raw item. A child inherits any action but `Keep`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum NodeAction {
    #[default]
    Keep,
    /// The item is validated, and removed.
    RemoveEmptyElement,
    /// The item is removed without validation.
    RemoveMetadata,
}

/// The outcome for one raw tree.
pub(super) enum Normalized {
    Tree(Tree),
    /// Normalization removed every word.
    Empty,
    /// The tree has a malformed node, which the text describes.
    Malformed(String),
}

/// Builds trees whose labels share one numbering.
#[derive(Debug, Default)]
pub(super) struct Normalizer {
    pub options: ReadOptions,
    labels: Arc<Labels>,
    /// The id for each label as it is in the file.
    label_ids: LabelCache,
    /// The action for each raw item.
    actions: Vec<NodeAction>,
    /// The count of words that remain under each raw item.
    word_counts: Vec<u32>,
    /// The index and the function tags of each node that has some.
    tagged_nodes: Vec<(usize, FunctionTags)>,
}

impl Normalizer {
    /// Changes the options. Labels that are already numbered keep their ids.
    pub fn set_options(&mut self, options: ReadOptions) {
        self.options = options;
        self.label_ids = LabelCache::default();
    }

    pub fn normalize(&mut self, raw: &mut RawTree) -> Result<Normalized> {
        if !self.options.verbatim {
            raw.strip_features();
        }
        let dialect = Dialect::detect(raw);
        // Verbatim reading needs the actions only to exempt metadata from validation and lemmas.
        if self.options.verbatim && !self.options.strip_lemmas && is_valid_verbatim(raw) {
            self.actions.try_fill(raw.items.len(), NodeAction::Keep)?;
        } else {
            self.select_actions(raw, dialect)?;
            if let Some(cause) = self.find_malformed_node(raw, dialect) {
                return Ok(Normalized::Malformed(cause));
            }
        }
        let mut tree = Tree::default();
        self.add_words(raw, dialect, &mut tree)?;
        if tree.sentence.is_empty() {
            return Ok(Normalized::Empty);
        }
        self.add_nodes(raw, dialect, &mut tree)?;
        tree.set_labels(&self.labels);
        Ok(Normalized::Tree(tree))
    }

    fn select_actions(&mut self, raw: &RawTree, dialect: Dialect) -> Result<()> {
        self.actions.try_fill(raw.items.len(), NodeAction::Keep)?;
        for (index, item) in raw.items.iter().enumerate() {
            let (text, parent) = (raw.get_text(index), item.parent as usize);
            let inherited = self.actions.get(parent).copied().unwrap_or_default();
            let is_empty_element = || match item.is_word {
                true => {
                    has_preterminal(raw, index, dialect)
                        && dialect.is_empty_leaf(raw.get_text(parent), text)
                }
                false => {
                    text.starts_with(['-', 'C']) && matches!(category(text), "-NONE-" | "CODE")
                }
            };
            self.actions[index] = if inherited != NodeAction::Keep {
                inherited
            } else if !item.is_word && dialect.is_metadata(raw, index) {
                NodeAction::RemoveMetadata
            } else if is_empty_element() {
                NodeAction::RemoveEmptyElement
            } else {
                NodeAction::Keep
            };
        }
        Ok(())
    }

    /// Describes the first malformed node, if there is one.
    fn find_malformed_node(&self, raw: &RawTree, dialect: Dialect) -> Option<String> {
        if let Some(line_number) = raw.undecodable_line {
            return Some(format!("line {line_number} is not UTF-8"));
        }
        let accepts_bare_words = self.options.keep_bare_words || self.options.verbatim;
        raw.items.iter().enumerate().find_map(|(index, item)| {
            let text = raw.get_text(index);
            let cause = if self.actions[index] == NodeAction::RemoveMetadata {
                return None;
            } else if item.is_word {
                if has_preterminal(raw, index, dialect) || accepts_bare_words && text != "-NONE-" {
                    return None;
                }
                let label = raw.get_text(item.parent as usize);
                format!("`{text}` in `({label}` has no tag of its own")
            } else if item.child_count == 0 {
                format!("`({text})` has no word")
            } else if text.is_empty() && index > 1 {
                "a bracket has no label".to_owned()
            } else {
                return None;
            };
            Some(format!("on line {}, {cause}", item.line_number))
        })
    }

    /// Fills the tree's sentence with the remaining words, and counts them under each item.
    fn add_words(&mut self, raw: &RawTree, dialect: Dialect, tree: &mut Tree) -> Result<()> {
        let is_kept = |index: usize| self.actions[index] == NodeAction::Keep;
        let word_indices = (0..raw.items.len())
            .filter(|&index| raw.items[index].is_word && (is_kept(index) || self.options.verbatim));
        // The totals include removed words, which saves a pass over the text.
        let (word_count, byte_count) = raw.items.iter().fold((0, 0), |(words, bytes), item| {
            let count = usize::from(item.is_word);
            (words + count, bytes + count * (item.text_range.len() + 1))
        });
        tree.sentence.reserve_words(word_count, byte_count)?;
        self.word_counts.try_fill(raw.items.len(), 0)?;
        for index in word_indices {
            let word = dialect.decode_word(raw.get_text(index));
            match self.options.strip_lemmas && is_kept(index) {
                true => tree.sentence.push_word(&strip_lemma(&word))?,
                false => tree.sentence.push_word(&word)?,
            }
            self.word_counts[index] = 1;
        }
        for (index, item) in raw.items.iter().enumerate().skip(1).rev() {
            self.word_counts[item.parent as usize] += self.word_counts[index];
        }
        Ok(())
    }

    fn add_nodes(&mut self, raw: &RawTree, dialect: Dialect, tree: &mut Tree) -> Result<()> {
        let token_count = tree.sentence.len();
        tree.nodes.try_reserve_exact(raw.items.len() + 1 - token_count)?;
        let mut builder = TreeBuilder::new(tree);
        if !self.options.verbatim {
            builder.add_node(self.intern_label(ROOT), 0..token_count as u32)?;
        }
        let splits_terminals = dialect == Dialect::Greynir && !self.options.verbatim;
        let ReadOptions { store_function_tags, keep_function_tags, verbatim, .. } = self.options;
        let stores_tags = store_function_tags && !keep_function_tags && !verbatim;
        self.tagged_nodes.clear();
        let mut token = 0;
        for (index, item) in raw.items.iter().enumerate() {
            let (span, text) = (token..token + self.word_counts[index], raw.get_text(index));
            if span.is_empty() {
                continue;
            } else if item.is_word {
                if splits_terminals && starts_with_word(raw, item.parent as usize) {
                    let tag = self.intern_label(raw.get_text(item.parent as usize));
                    builder.add_node(tag, span)?;
                }
                token += 1;
                continue;
            } else if splits_terminals && starts_with_word(raw, index) {
                // Each word of a multiword terminal gets a preterminal of its own, above.
                continue;
            } else if self.options.verbatim {
                builder.add_node(self.intern_label(text), span)?;
                continue;
            }
            // The parent in the normalized tree, if this item would be its only child.
            let unary_parent = (builder.find_parent(token).copied())
                .filter(|parent| span == (parent.token_start..parent.token_end));
            let is_under_root = unary_parent.is_some() && builder.node_count() == 1;
            if text.is_empty() || is_under_root && is_root_label(text) {
                continue;
            }
            let label = self.intern_label(text);
            if self.options.keep_repeats || unary_parent.is_none_or(|parent| parent.label != label)
            {
                builder.add_node(label, span)?;
            }
            // A removed repeat gives its tags to its parent, which is then the last node.
            if stores_tags
                && let tags = FunctionTags::from_label(text)
                && !tags.is_empty()
            {
                self.tagged_nodes.try_push((builder.node_count() - 1, tags))?;
            }
        }
        if stores_tags {
            let node_tags = tree.reset_function_tags()?;
            self.tagged_nodes.iter().for_each(|&(index, tags)| node_tags[index] |= tags);
        }
        Ok(())
    }

    #[inline(always)]
    fn intern_label(&mut self, text: &str) -> u32 {
        self.label_ids.get(text).unwrap_or_else(|| self.add_label(text))
    }

    #[cold]
    fn add_label(&mut self, text: &str) -> u32 {
        let label = unescape_label(text);
        let name = match self.options {
            ReadOptions { verbatim: true, .. } => &label,
            ReadOptions { keep_function_tags: true, .. } => strip_indices(&label),
            _ => category(&label),
        };
        let id = self.labels.id(name).unwrap_or_else(|| {
            self.labels = self.labels.with_label(name);
            self.labels.len() as u32 - 1
        });
        self.label_ids.insert(text, id);
        id
    }
}

/// A fast sufficient condition for a tree to have no malformed node when it is read verbatim.
fn is_valid_verbatim(raw: &RawTree) -> bool {
    raw.undecodable_line.is_none()
        && raw.items.iter().enumerate().all(|(index, item)| {
            let length = item.text_range.len();
            // Branches on the kind of item would be unpredictable.
            let is_valid_bracket = (item.child_count > 0) & ((length > 0) | (index <= 1));
            (item.is_word & (length != "-NONE-".len())) | is_valid_bracket
                || item.is_word && raw.get_text(index) != "-NONE-"
        })
}

/// Whether the bracket at `index` has a label, and a word as its first child.
fn starts_with_word(raw: &RawTree, index: usize) -> bool {
    raw.items[index].child_count > 0
        && raw.items[index + 1].is_word
        && !raw.get_text(index).is_empty()
}

/// Whether the parent of the word at `index` is its part-of-speech tag.
fn has_preterminal(raw: &RawTree, index: usize, dialect: Dialect) -> bool {
    let parent = raw.items[index].parent as usize;
    (raw.items[parent].child_count == 1 || dialect == Dialect::Greynir)
        && starts_with_word(raw, parent)
}
