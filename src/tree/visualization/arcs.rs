//! A dependency tree as SVG: labelled arcs above a row of words.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use super::canvas::{
    Color, MARGIN, XmlText, estimate_text_width, write_document, write_group, write_lines,
};
use crate::Result;
use crate::memory::{Grow, try_collect};
use crate::tree::Tree;

const WORD_FONT_SIZE: usize = 16;
const LABEL_FONT_SIZE: usize = 12;
/// The distances in pixels between adjacent words, and between levels of arcs.
const WORD_GAP: usize = 20;
const LEVEL_HEIGHT: usize = 26;
const CORNER_RADIUS: usize = 8;
/// An arc leaves its head this far from the center, where the head's own arrow arrives.
const HEAD_OFFSET: usize = 8;
/// The clearance between a label's baseline and its arc.
const LABEL_CLEARANCE: usize = 4;
/// The distances from the arrowheads to the words' baseline, and from there to the tags'.
const WORD_HEIGHT: usize = 20;
const TAG_HEIGHT: usize = 18;

struct ArcLayout {
    /// For each token: the center of its word, and the level of the arc from its head.
    positions: Vec<(usize, usize)>,
    width: usize,
    level_count: usize,
}

impl ArcLayout {
    /// Puts each arc above those that it covers or crosses, and the root's above all.
    fn new(tree: &Tree) -> Result<Self> {
        let arcs = tree.iter_dependencies().filter_map(|token| {
            let (index, head) = (token.index(), token.head()?.index());
            Some(Ok((index.min(head), index.max(head), token)))
        });
        let mut arcs = try_collect(arcs)?;
        arcs.sort_unstable_by_key(|&(start, end, _)| (end, Reverse(start)));
        let mut arcs = arcs.into_iter().peekable();
        let mut positions: Vec<(usize, usize)> = Vec::new();
        // The end and the level of each arc that no later arc covers or crosses.
        let mut outer_arcs: Vec<(usize, usize)> = Vec::new();
        let (mut left, mut max_level) = (MARGIN, 0);
        for (index, word) in tree.sentence.words().enumerate() {
            let token = tree.get_dependency(index);
            let upos = token.map_or("", |token| token.upos());
            let half_width = estimate_text_width(word, WORD_FONT_SIZE)
                .max(estimate_text_width(upos, LABEL_FONT_SIZE))
                .div_ceil(2);
            positions.try_push((left + half_width, 0))?;
            while let Some((start, _, dependent)) = arcs.next_if(|&(_, end, _)| end == index) {
                let label_width = estimate_text_width(dependent.relation(), LABEL_FONT_SIZE);
                let min_center = positions[start].0 + label_width + HEAD_OFFSET + 2 * CORNER_RADIUS;
                positions[index].0 = positions[index].0.max(min_center);
                let mut level = 1;
                while let Some((_, lower_level)) = outer_arcs.pop_if(|(end, _)| *end > start) {
                    level = level.max(lower_level + 1);
                }
                outer_arcs.try_push((index, level))?;
                positions[dependent.index()].1 = level;
                max_level = max_level.max(level);
            }
            left = positions[index].0 + half_width + WORD_GAP;
        }
        let level_count = max_level + usize::from(!tree.dependencies.is_empty());
        for root in tree.iter_dependencies().filter(|token| token.head().is_none()) {
            positions[root.index()].1 = level_count;
        }
        Ok(Self { positions, width: left - WORD_GAP + MARGIN, level_count })
    }
}

impl Tree {
    /// Draws the [dependencies](Self::dependencies) as an SVG document on one line. Each arrow
    /// points from a head to its dependent. It fails if `out` does, or if memory runs out.
    pub fn write_arcs(&self, out: &mut impl Write) -> fmt::Result {
        let ArcLayout { positions, width, level_count } =
            ArcLayout::new(self).map_err(|_| fmt::Error)?;
        let bottom = MARGIN + LABEL_FONT_SIZE + level_count * LEVEL_HEIGHT;
        // Each token, with the x where its arc starts, the x where it ends, and the y of its top.
        let mut arcs = self.iter_dependencies().map(|token| {
            let (x, level) = positions[token.index()];
            let from_x = match token.head().map(|head| positions[head.index()].0) {
                Some(head_x) if head_x < x => head_x + HEAD_OFFSET,
                Some(head_x) => head_x - HEAD_OFFSET,
                None => x,
            };
            (token, from_x, x, bottom - level * LEVEL_HEIGHT)
        });
        let (word_y, tag_y) = (bottom + WORD_HEIGHT, bottom + WORD_HEIGHT + TAG_HEIGHT);
        let word_font = format_args!(r#"font-size="{WORD_FONT_SIZE}""#);
        let label_font = format_args!(r#"font-size="{LABEL_FONT_SIZE}""#);
        write_document(out, (width, tag_y + MARGIN), |out| {
            write_lines(out, Color::HEAD, r#"stroke-width="1.3""#, |out| {
                arcs.clone().try_for_each(|(_, from_x, x, top)| {
                    write_arrow((from_x, x), (top, bottom), out)
                })
            })?;
            write_group(out, Color::PHRASE, label_font, |out| {
                arcs.clone().try_for_each(|(token, from_x, x, top)| {
                    write_text(token.relation(), from_x.midpoint(x), top - LABEL_CLEARANCE, out)
                })
            })?;
            write_group(out, Color::WORD, word_font, |out| {
                let mut words = self.sentence.words().zip(&positions);
                words.try_for_each(|(word, &(x, _))| write_text(word, x, word_y, out))
            })?;
            write_group(out, Color::TAG, label_font, |out| {
                arcs.try_for_each(|(token, _, x, _)| write_text(token.upos(), x, tag_y, out))
            })
        })
    }
}

/// Writes the path commands of an arc and its arrowhead. The root's is a vertical line.
fn write_arrow(
    (from_x, to_x): (usize, usize),
    (top, bottom): (usize, usize),
    out: &mut impl Write,
) -> fmt::Result {
    if from_x == to_x {
        write!(out, "M{to_x} {top}")?;
    } else {
        let radius = CORNER_RADIUS as isize;
        let dx = if from_x < to_x { radius } else { -radius };
        write!(out, "M{from_x} {bottom}V{}q0 -{radius} {dx} -{radius}", top + CORNER_RADIUS)?;
        write!(out, "H{}q{dx} 0 {dx} {radius}", to_x as isize - dx)?;
    }
    write!(out, "V{bottom}m-3 -6l3 6l3 -6")
}

fn write_text(text: &str, x: usize, y: usize, out: &mut impl Write) -> fmt::Result {
    write!(out, r#"<text x="{x}" y="{y}">{}</text>"#, XmlText(text))
}
