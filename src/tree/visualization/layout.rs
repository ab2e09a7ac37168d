//! The coordinates of labels and words in a top-down drawing of a tree.
//!
//! Each subtree has a horizontal interval of its own, so nothing overlaps and no edges cross.

use std::borrow::Cow;
use std::fmt;

use crate::memory::Grow;
use crate::tree::traversal::Event;
use crate::tree::{NO_NODE, Tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ItemKind {
    Phrase,
    Preterminal,
    Word,
}

/// A label or a word.
pub(super) struct Item<'a> {
    pub text: Cow<'a, str>,
    pub kind: ItemKind,
    pub parent: Option<usize>,
    pub depth: usize,
    /// Whether it is its parent's head.
    pub is_head: bool,
    /// The center of the text.
    pub x: usize,
    /// The centers of the first and last children.
    pub child_extent: Option<(usize, usize)>,
    /// The width of the text, with its margins.
    text_width: usize,
    /// The total width of the children's subtrees.
    children_width: usize,
    /// The left edge of the subtree: first relative to its siblings, then absolute.
    left: usize,
}

impl Item<'_> {
    fn subtree_width(&self) -> usize {
        self.text_width.max(self.children_width)
    }
}

pub(super) struct Layout<'a> {
    /// In pre-order.
    pub items: Vec<Item<'a>>,
    pub width: usize,
    /// The depth of the deepest word.
    pub depth: usize,
}

impl<'a> Layout<'a> {
    /// Computes the layout. `text_width` gives the width of each text, with its margins. It fails
    /// if memory runs out.
    pub fn new(
        tree: &'a Tree,
        text_width: impl Fn(&str, ItemKind) -> usize,
    ) -> Result<Self, fmt::Error> {
        let mut items = measure_items(tree, text_width)?;
        for index in 0..items.len() {
            if let Some(parent) = items[index].parent.map(|parent| &items[parent]) {
                // Children are centered under a label that is wider than they are.
                let first_child =
                    parent.left + parent.subtree_width() / 2 - parent.children_width / 2;
                items[index].left += first_child;
            }
        }
        for index in (0..items.len()).rev() {
            let item = &mut items[index];
            let leftmost = item.left + item.text_width / 2;
            let rightmost = leftmost + item.subtree_width() - item.text_width;
            let center = item.child_extent.map_or(leftmost, |(first, last)| first.midpoint(last));
            item.x = center.clamp(leftmost, rightmost);
            if let (x, Some(parent)) = (item.x, item.parent) {
                let child_extent = &mut items[parent].child_extent;
                *child_extent = Some((x, child_extent.map_or(x, |(_, last)| last)));
            }
        }
        let width = items.first().map_or(0, Item::subtree_width);
        let depth = items.iter().map(|item| item.depth).max().unwrap_or(0);
        Ok(Self { items, width, depth })
    }
}

/// Lists the items, with their widths and those of their children.
fn measure_items(
    tree: &Tree,
    text_width: impl Fn(&str, ItemKind) -> usize,
) -> Result<Vec<Item<'_>>, fmt::Error> {
    let mut items: Vec<Item> = Vec::new();
    items.try_reserve_total(tree.nodes.len() + tree.sentence.len()).map_err(|_| fmt::Error)?;
    // The item and the node that are open, and the next node.
    let (mut open_item, mut open_node, mut next_node) = (None::<usize>, NO_NODE, 0);
    tree.traverse(0, |event| {
        let parent_node = tree.nodes.get(open_node as usize);
        let (text, kind, is_head) = match event {
            Event::Open(_) => {
                let node = &tree.nodes[next_node as usize];
                let is_head =
                    parent_node.is_some_and(|parent_node| parent_node.head_child == next_node);
                (open_node, next_node) = (next_node, next_node + 1);
                (
                    tree.format_label(open_node as usize),
                    if node.is_tag() { ItemKind::Preterminal } else { ItemKind::Phrase },
                    is_head,
                )
            }
            Event::Word(token) => {
                let is_head =
                    parent_node.is_some_and(|parent_node| parent_node.head_token as usize == token);
                (tree.sentence.word(token).into(), ItemKind::Word, is_head)
            }
            Event::Close => {
                open_item = open_item.and_then(|closed| close_item(&mut items, closed));
                open_node = parent_node.map_or(NO_NODE, |closed| closed.parent);
                return Ok(());
            }
        };
        let (index, text_width) = (items.len(), text_width(&text, kind));
        let depth = open_item.map_or(0, |parent| items[parent].depth + 1);
        let (x, child_extent, children_width, left, parent) = (0, None, 0, 0, open_item);
        items.push(Item {
            text,
            kind,
            parent,
            depth,
            is_head,
            x,
            child_extent,
            text_width,
            children_width,
            left,
        });
        open_item =
            if kind == ItemKind::Word { close_item(&mut items, index) } else { Some(index) };
        Ok(())
    })?;
    Ok(items)
}

/// Positions a completed subtree after its left siblings, and returns its parent.
fn close_item(items: &mut [Item], index: usize) -> Option<usize> {
    let parent = items[index].parent?;
    items[index].left = items[parent].children_width;
    items[parent].children_width += items[index].subtree_width();
    Some(parent)
}
