//! Trees without case and punctuation, as in the output of a speech recognizer.

use super::{NO_NODE, Node, Sentence, Tree, TreeBuilder};
use crate::Result;
use crate::memory::Grow;

/// Whether a part-of-speech tag marks punctuation in the Penn Treebank or a related treebank.
pub(crate) fn is_punctuation_tag(tag: &str) -> bool {
    matches!(tag, "," | ":" | "." | "``" | "''" | "-LRB-" | "-RRB-" | "HYPH" | "NFP" | "PU")
}

impl Sentence {
    /// Appends a word in lower case, and without the period of an abbreviation.
    pub(crate) fn push_spoken(&mut self, word: &str) -> Result<()> {
        let word = Some(word.trim_end_matches('.')).filter(|rest| !rest.is_empty()).unwrap_or(word);
        if !word.contains(char::is_uppercase) {
            return self.push_word(word);
        }
        let mut lowered = String::new();
        // No letter's lower case is more than half as long again.
        lowered.try_reserve(2 * word.len())?;
        lowered.extend(word.chars().flat_map(char::to_lowercase));
        self.push_word(&lowered)
    }
}

impl Tree {
    /// The tree in lower case, without the words that are tagged as punctuation, and without the
    /// phrases that this leaves empty or repeats. It has no node if no word is left.
    pub fn spoken(&self) -> Result<Self> {
        let mut tree = Self { labels: self.labels.clone(), ..Self::default() };
        let mut is_kept = Vec::new();
        is_kept.try_fill(self.sentence.len(), true)?;
        for preterminal in self.nodes.iter().filter(|node| node.first_child == NO_NODE) {
            is_kept[preterminal.token_start as usize] =
                !is_punctuation_tag(self.label(preterminal));
        }
        // The new index of each fencepost.
        let mut fenceposts = Vec::new();
        fenceposts.try_push(0)?;
        for (word, is_kept) in self.sentence.words().zip(is_kept) {
            if is_kept {
                tree.sentence.push_spoken(word)?;
            }
            fenceposts.try_push(tree.sentence.len() as u32)?;
        }
        let mut builder = TreeBuilder::new(&mut tree);
        let mut function_tags = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let span = fenceposts[node.token_start as usize]..fenceposts[node.token_end as usize];
            let is_repeat = |parent: &Node| {
                parent.label == node.label && span == (parent.token_start..parent.token_end)
            };
            let is_removed = span.is_empty()
                || node.first_child != NO_NODE
                    && builder.find_parent(span.start).is_some_and(is_repeat);
            if !is_removed {
                builder.add_node(node.label, span)?;
                self.function_tags
                    .get(index)
                    .map_or(Ok(()), |&tags| function_tags.try_push(tags))?;
            }
        }
        tree.function_tags = function_tags;
        Ok(tree)
    }
}
