//! A tree as SVG.

use std::fmt::{self, Write};

use super::canvas::{
    Color, MARGIN, XmlText, estimate_text_width, write_document, write_group, write_lines,
};
use super::layout::{Item, ItemKind, Layout};
use crate::memory::Grow;
use crate::tree::Tree;

/// The minimum distance in pixels between levels, and between adjacent texts.
const LEVEL_HEIGHT: usize = 44;
const TEXT_GAP: usize = 16;
/// The clearance of edges above and below a text's baseline.
const ASCENT: usize = 16;
const DESCENT: usize = 7;

fn get_font_size(kind: ItemKind) -> usize {
    match kind {
        ItemKind::Phrase => 14,
        ItemKind::Preterminal => 12,
        ItemKind::Word => 16,
    }
}

/// The baseline of each depth. A level with long edges is up to twice as tall, to keep them apart.
fn compute_baselines(layout: &Layout) -> Result<Vec<usize>, fmt::Error> {
    let mut baselines = Vec::new();
    baselines.try_fill(layout.depth + 1, LEVEL_HEIGHT).map_err(|_| fmt::Error)?;
    baselines[0] = MARGIN + get_font_size(ItemKind::Phrase);
    for item in &layout.items {
        if let Some((first, last)) = item.child_extent {
            let child_level_height = &mut baselines[item.depth + 1];
            *child_level_height =
                (*child_level_height).max(LEVEL_HEIGHT + ((last - first) / 24).min(LEVEL_HEIGHT));
        }
    }
    (1..baselines.len()).for_each(|depth| baselines[depth] += baselines[depth - 1]);
    Ok(baselines)
}

impl Tree {
    /// Draws the tree as an SVG document on one line. The words share a baseline, and the edge to
    /// each head is a little heavier. It fails if `out` does, or if memory runs out.
    pub fn write_svg(&self, out: &mut impl Write) -> fmt::Result {
        let layout = Layout::new(self, |text, kind| {
            estimate_text_width(text, get_font_size(kind)) + TEXT_GAP
        })?;
        let baselines = compute_baselines(&layout)?;
        let get_baseline = |depth: usize| baselines[depth];
        let word_baseline = get_baseline(layout.depth).saturating_sub(LEVEL_HEIGHT / 4);
        let get_position = |item: &Item| {
            (
                MARGIN + item.x,
                if item.kind == ItemKind::Word { word_baseline } else { get_baseline(item.depth) },
            )
        };
        let edges =
            layout.items.iter().filter_map(|item| Some((&layout.items[item.parent?], item)));
        write_document(out, (layout.width + 2 * MARGIN, word_baseline + MARGIN + DESCENT), |out| {
            for (color, style, is_head) in [
                (Color::EDGE, r#"stroke-width="1.1""#, false),
                (Color::HEAD, r#"stroke-width="1.7""#, true),
            ] {
                let mut edges = edges.clone().filter(|(parent, child)| {
                    parent.kind != ItemKind::Preterminal && child.is_head == is_head
                });
                write_lines(out, color, style, |out| {
                    edges.try_for_each(|(parent, child)| {
                        let ((from_x, from_y), (x, y)) =
                            (get_position(parent), get_position(child));
                        let to_y = get_baseline(child.depth).min(y) - ASCENT;
                        write!(out, "M{from_x} {}L{x} {to_y}", from_y + DESCENT)
                    })
                })?;
            }
            // A dotted line joins each word to its preterminal, or to the end of its edge.
            write_lines(
                out,
                Color::EDGE,
                r#"stroke-width="1.3" stroke-dasharray="0.1 4""#,
                |out| {
                    let mut words = edges.clone().filter(|(_, child)| child.kind == ItemKind::Word);
                    words.try_for_each(|(parent, word)| {
                        let top = match parent.kind {
                            ItemKind::Preterminal => get_baseline(parent.depth) + DESCENT,
                            _ => get_baseline(word.depth).min(word_baseline) - ASCENT,
                        };
                        write!(out, "M{} {top}V{}", get_position(word).0, word_baseline - ASCENT)
                    })
                },
            )?;
            for (kind, color, weight) in [
                (ItemKind::Phrase, Color::PHRASE, "bold"),
                (ItemKind::Preterminal, Color::TAG, "normal"),
                (ItemKind::Word, Color::WORD, "normal"),
            ] {
                let size = get_font_size(kind);
                let font = format_args!(r#"font-size="{size}" font-weight="{weight}""#);
                write_group(out, color, font, |out| {
                    layout.items.iter().filter(|item| item.kind == kind).try_for_each(|item| {
                        let (x, y) = get_position(item);
                        write!(out, r#"<text x="{x}" y="{y}">{}</text>"#, XmlText(&item.text))
                    })
                })?;
            }
            Ok(())
        })
    }
}
