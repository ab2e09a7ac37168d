//! Finding the phrases that have a label.

use std::fmt::{self, Write};

use super::visualization::to_printable_chars;
use super::{FunctionTags, Node, Tree, matches_label};
use crate::Result;

/// A node with its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Phrase<'a> {
    /// The index in [`Tree::nodes`].
    pub index: usize,
    /// The node.
    pub node: &'a Node,
    /// The text that the node covers, as it is in the source.
    pub text: &'a str,
}

impl Tree {
    /// The phrases or preterminals with exactly this label, in pre-order. In a tree with
    /// [function tags](Self::function_tags), `NP-SBJ` selects each `NP` that has the tag `SBJ`.
    pub fn phrases<'a>(&'a self, label: &str) -> impl Iterator<Item = Phrase<'a>> + use<'a> {
        let (label, tags) = self.split_query(label);
        self.select_phrases(self.labels.as_ref().and_then(|labels| labels.id(label)), tags)
    }

    /// As [`Self::phrases`], but a label that the tree's grammar lacks is an error. A tree that
    /// was read from a treebank has no grammar, and accepts any label.
    pub fn try_phrases<'a>(
        &'a self,
        label: &str,
    ) -> Result<impl Iterator<Item = Phrase<'a>> + use<'a>> {
        let (label, tags) = self.split_query(label);
        let id = match &self.labels {
            Some(labels) if !labels.is_partial() => Some(labels.require_id(label)?),
            labels => labels.as_ref().and_then(|labels| labels.id(label)),
        };
        Ok(self.select_phrases(id, tags))
    }

    /// The phrases or preterminals whose label [matches](matches_label) one of `queries`, in
    /// pre-order. Function tags that a query does not name are ignored.
    pub fn find_phrases(&self, queries: &[impl AsRef<str>]) -> impl Iterator<Item = Phrase<'_>> {
        let matches = self.nodes.iter().enumerate().filter(move |&(index, node)| {
            queries.iter().any(|query| {
                let (query, tags) = self.split_query(query.as_ref());
                self.get_function_tags(index).contains_all(tags)
                    && matches_label(self.label(node), query)
            })
        });
        matches.map(|(index, node)| Phrase { index, node, text: self.text(node) })
    }

    /// The label that `query` asks for, and the tags that it asks for in [`Self::function_tags`].
    fn split_query<'q>(&self, query: &'q str) -> (&'q str, FunctionTags) {
        match self.function_tags.len() == self.nodes.len() {
            true => FunctionTags::split_label(query),
            false => (query, FunctionTags::EMPTY),
        }
    }

    fn select_phrases(
        &self,
        id: Option<u32>,
        tags: FunctionTags,
    ) -> impl Iterator<Item = Phrase<'_>> {
        self.phrases_from(0, id)
            .filter(move |phrase| self.get_function_tags(phrase.index).contains_all(tags))
    }

    /// The nodes from index `first` on that have a label's id.
    pub(crate) fn phrases_from(
        &self,
        first: usize,
        id: Option<u32>,
    ) -> impl Iterator<Item = Phrase<'_>> {
        let nodes = self.nodes.iter().enumerate().skip(first);
        let matches = nodes.filter(move |(_, node)| Some(node.label) == id);
        matches.map(|(index, node)| Phrase { index, node, text: self.text(node) })
    }

    /// Writes the text of [`Self::phrases`] on one line, separated by tabs and without a line
    /// end. White space within a phrase becomes one space, and control characters are made visible.
    pub fn write_phrases(&self, label: &str, out: &mut impl Write) -> fmt::Result {
        Phrase::write_line(self.phrases(label), out)
    }
}

impl Phrase<'_> {
    /// Writes the text of `phrases` as [`Tree::write_phrases`] does.
    pub fn write_line(phrases: impl Iterator<Item = Self>, out: &mut impl Write) -> fmt::Result {
        let mut separator = "";
        for phrase in phrases {
            out.write_str(std::mem::replace(&mut separator, "\t"))?;
            let mut space = "";
            for word in phrase.text.split_whitespace() {
                out.write_str(std::mem::replace(&mut space, " "))?;
                to_printable_chars(word).try_for_each(|c| out.write_char(c))?;
            }
        }
        Ok(())
    }
}
