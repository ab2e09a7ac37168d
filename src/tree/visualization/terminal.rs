//! A tree in box-drawing characters.

use std::fmt::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::layout::{Item, ItemKind, Layout};
use super::to_printable_chars;
use crate::tree::Tree;

/// A deeper tree is drawn as an outline, so that output stays linear in the size of the tree.
const MAX_TOP_DOWN_DEPTH: usize = 32;
/// The columns of one level of an outline, and the maximum number of indented levels.
const INDENT: usize = 2;
const MAX_LEVELS: usize = 64;

/// The width in columns of the printable form of `text`.
fn get_display_width(text: &str) -> usize {
    match to_printable_chars(text).eq(text.chars()) {
        // Only the whole string tells the width of a sequence of emoji.
        true => text.width(),
        false => to_printable_chars(text).map(get_char_width).sum(),
    }
}

/// The columns that a character adds to a line. The emoji selector widens the one before it.
fn get_char_width(c: char) -> usize {
    if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) }
}

impl Tree {
    /// The width that [`Format::Pretty`](crate::Format::Pretty) draws in.
    pub const PRETTY_WIDTH: usize = 80;

    /// The minimum `width` of [`Self::write_pretty`]. A smaller value is raised to it.
    pub const MIN_PRETTY_WIDTH: usize = 20;

    /// Draws the tree for a terminal of `width` columns, without a final line end: from the top
    /// down if that fits, and otherwise as an outline with a node on each line. Control characters
    /// are made visible. It fails if `out` does, or if memory runs out.
    pub fn write_pretty(&self, width: usize, out: &mut impl Write) -> fmt::Result {
        let width = width.max(Self::MIN_PRETTY_WIDTH);
        // An odd width has a center column, and leaves at least one column empty.
        let layout = Layout::new(self, |text, _| (get_display_width(text) + 1) | 1)?;
        let mut writer = LineWriter { out, column: 0 };
        match layout.width <= width && layout.depth <= MAX_TOP_DOWN_DEPTH {
            _ if layout.items.is_empty() => Ok(()),
            true => write_top_down(&layout, &mut writer),
            false => write_outline(&layout, width, &mut writer),
        }
    }
}

/// Writes lines from left to right.
struct LineWriter<'a, W> {
    out: &'a mut W,
    column: usize,
}

impl<W: Write> LineWriter<'_, W> {
    fn write_char(&mut self, c: char) -> fmt::Result {
        self.column += get_char_width(c);
        self.out.write_char(c)
    }

    fn fill_to(&mut self, column: usize, c: char) -> fmt::Result {
        (self.column..column).try_for_each(|_| self.write_char(c))
    }

    fn write_centered(&mut self, text: &str, x: usize) -> fmt::Result {
        let width = get_display_width(text);
        self.fill_to(x - width / 2, ' ')?;
        self.column += width;
        to_printable_chars(text).try_for_each(|c| self.out.write_char(c))
    }

    fn end_line(&mut self) -> fmt::Result {
        self.column = 0;
        self.out.write_char('\n')
    }
}

/// Draws phrases at their depth, and the preterminals and words on the last two lines.
fn write_top_down(layout: &Layout, writer: &mut LineWriter<impl Write>) -> fmt::Result {
    let parent = |item: &Item| item.parent.map(|parent| &layout.items[parent]);
    // A vertical line ends at a preterminal, or at a word without one.
    let is_leaf = |item: &Item| {
        item.kind != ItemKind::Phrase
            && parent(item).is_none_or(|parent| parent.kind != ItemKind::Preterminal)
    };
    let phrases = layout.items.iter().filter(|item| item.kind == ItemKind::Phrase);
    for depth in 0..phrases.map(|item| item.depth + 1).max().unwrap_or(0) {
        let has_vertical_line = |item: &Item| is_leaf(item) && item.depth <= depth;
        for item in &layout.items {
            if has_vertical_line(item) {
                writer.write_centered("│", item.x)?;
            } else if item.depth == depth && item.kind == ItemKind::Phrase {
                writer.write_centered(&item.text, item.x)?;
            }
        }
        writer.end_line()?;
        for item in &layout.items {
            if has_vertical_line(item) {
                writer.write_centered("│", item.x)?;
            } else if let Some(parent) = parent(item)
                .filter(|parent| parent.depth == depth && parent.kind == ItemKind::Phrase)
            {
                write_branch(parent, item.x, writer)?;
            }
        }
        writer.end_line()?;
    }
    for item in layout.items.iter().filter(|item| is_leaf(item)) {
        writer.write_centered(
            if item.kind == ItemKind::Preterminal { &item.text } else { "│" },
            item.x,
        )?;
    }
    writer.end_line()?;
    let mut words = layout.items.iter().filter(|item| item.kind == ItemKind::Word);
    words.try_for_each(|word| writer.write_centered(&word.text, word.x))
}

/// Continues the bar under `parent` as far as its child at `x`, or to its end after the last child.
fn write_branch(parent: &Item, x: usize, writer: &mut LineWriter<impl Write>) -> fmt::Result {
    let (first, last) = parent.child_extent.unwrap_or((x, x));
    let (start, end) = (first.min(parent.x), last.max(parent.x));
    writer.fill_to(start, ' ')?;
    (writer.column..=if x == last { end } else { x }).try_for_each(|column| {
        // Each group of four is for: no line to the side, to the right, to the left, to both.
        let junctions = match (column == parent.x, column == x) {
            (true, true) => ['│', '├', '┤', '┼'],
            (true, false) => ['│', '└', '┘', '┴'],
            (false, true) => ['│', '┌', '┐', '┬'],
            (false, false) => ['─'; 4],
        };
        writer.write_char(junctions[usize::from(column < end) + 2 * usize::from(column > start)])
    })
}

/// A line for each phrase, each preterminal with its word, and each bare word. Past half the width,
/// a line's depth is given as a number. Text that is still too long wraps.
fn write_outline(
    layout: &Layout,
    width: usize,
    writer: &mut LineWriter<impl Write>,
) -> fmt::Result {
    let max_levels = (width / 2 / INDENT).min(MAX_LEVELS);
    // For each level, whether its latest item has a next sibling.
    let mut has_next_sibling = [false; MAX_LEVELS];
    for item in &layout.items {
        let parent = item.parent.map(|parent| &layout.items[parent]);
        let indent_level = parent.map_or(0, |parent| match parent.kind {
            ItemKind::Preterminal => parent.depth.min(max_levels),
            _ => item.depth.min(max_levels),
        });
        let write_guides = |writer: &mut LineWriter<_>, has_next_sibling: &[bool]| {
            writer.end_line()?;
            let mut guides =
                has_next_sibling.iter().map(|&has_guide| if has_guide { "│ " } else { "  " });
            guides.try_for_each(|guide| guide.chars().try_for_each(|c| writer.write_char(c)))
        };
        match parent {
            None => {}
            Some(parent) if parent.kind == ItemKind::Preterminal && writer.column < width => {
                writer.write_char(' ')?
            }
            Some(parent) if parent.kind == ItemKind::Preterminal => {
                write_guides(writer, &has_next_sibling[..indent_level])?
            }
            Some(_) if item.depth > max_levels => {
                write_guides(writer, &has_next_sibling[..max_levels])?;
                let mut digits = core::fmt::NumBuffer::new();
                let parts = ["┄", item.depth.format_into(&mut digits), " "];
                parts
                    .iter()
                    .flat_map(|part| part.chars())
                    .try_for_each(|c| writer.write_char(c))?;
            }
            Some(parent) => {
                let has_sibling = parent.child_extent.is_some_and(|(_, last)| item.x < last);
                has_next_sibling[indent_level - 1] = has_sibling;
                write_guides(writer, &has_next_sibling[..indent_level - 1])?;
                writer.write_char(if has_sibling { '├' } else { '└' })?;
                writer.write_char('╴')?;
            }
        }
        for c in to_printable_chars(&item.text) {
            if writer.column + get_char_width(c) > width {
                write_guides(writer, &has_next_sibling[..indent_level])?;
            }
            writer.write_char(c)?;
        }
    }
    Ok(())
}
