//! Writing trees in Penn brackets.

use std::fmt::{self, Write};

use super::escape::write_escaped;
use super::traversal::Event;
use super::{NO_NODE, Tree};

/// Indentation stops growing at this depth, so that output stays linear in the size of the tree.
const MAX_INDENT: usize = 100;

impl Tree {
    /// Writes the tree on one line, without a line end. Labels are followed by the nodes'
    /// [function tags](Self::function_tags). The empty tree writes nothing.
    pub fn write_penn(&self, out: &mut impl Write) -> fmt::Result {
        self.write_penn_subtree(0, out)
    }

    pub(super) fn write_penn_subtree(
        &self,
        root_index: usize,
        out: &mut impl Write,
    ) -> fmt::Result {
        let mut is_root = true;
        self.traverse(root_index, |event| {
            if !std::mem::take(&mut is_root) && !matches!(event, Event::Close) {
                out.write_char(' ')?;
            }
            self.write_event(event, out)
        })
    }

    /// Writes the tree with each phrase on a line of its own, indented by two spaces a level, and
    /// without a final line end. The empty tree writes nothing.
    pub fn write_indented(&self, out: &mut impl Write) -> fmt::Result {
        self.write_indented_subtree(0, out)
    }

    pub(super) fn write_indented_subtree(
        &self,
        root_index: usize,
        out: &mut impl Write,
    ) -> fmt::Result {
        let mut depth = 0;
        let (mut in_preterminal, mut after_phrase) = (false, false);
        self.traverse(root_index, |event| {
            if let Event::Close = event {
                depth -= 1;
                after_phrase = !std::mem::take(&mut in_preterminal);
                return self.write_event(event, out);
            }
            let opens_phrase = matches!(event, Event::Open(node) if node.first_child != NO_NODE);
            if depth > 0 && (std::mem::take(&mut after_phrase) || opens_phrase) {
                write!(out, "\n{:1$}", "", 2 * depth.min(MAX_INDENT))?;
            } else if depth > 0 {
                out.write_char(' ')?;
            }
            if let Event::Open(_) = event {
                depth += 1;
                in_preterminal = !opens_phrase;
            }
            self.write_event(event, out)
        })
    }

    #[inline]
    fn write_event(&self, event: Event, out: &mut impl Write) -> fmt::Result {
        match event {
            Event::Open(node) => {
                out.write_char('(')?;
                write_escaped(out, self.label(node))?;
                let tags = self.find_function_tags(node);
                if tags.is_empty() { Ok(()) } else { write!(out, "{tags}") }
            }
            Event::Word(index) => write_escaped(out, self.sentence.word(index)),
            Event::Close => out.write_char(')'),
        }
    }
}

/// Penn brackets on one line.
impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_penn(f)
    }
}
