//! Writing results.

use std::fmt::{self, Write};

use super::{Alternative, Parse};
use crate::Count;
use crate::tree::{JsonFixed, JsonScientific, JsonString, JsonWriter, Tree};

/// The number of decimal digits of scores.
const SCORE_DIGITS: usize = 6;

/// How [`Parse::write`] writes a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Penn brackets on one line.
    #[default]
    Penn,
    /// Indented Penn brackets.
    Indented,
    /// A drawing for a terminal of 80 columns; see [`Tree::write_pretty`].
    Pretty,
    /// One JSON object on one line.
    Json,
    /// An SVG image of the tree; see [`Tree::write_svg`].
    Svg,
    /// An SVG image of the spans' posteriors, which needs
    /// [`posteriors`](crate::Options::posteriors); see [`Tree::write_chart`].
    Chart,
    /// CoNLL-U with the `sent_id` 1, and with its final blank line; see [`Tree::write_conllu`].
    Conllu,
    /// An SVG image of the [`dependencies`](crate::Options::dependencies); see
    /// [`Tree::write_arcs`].
    Arcs,
}

impl Parse {
    /// Writes the result, with no line break after it except in CoNLL-U. It fails if `out` does,
    /// or if a drawing runs out of memory.
    pub fn write(&self, format: Format, out: &mut impl Write) -> fmt::Result {
        self.write_tree(&self.tree, format, out)
    }

    /// As [`Self::write`], for one of its alternatives or samples. JSON is still the whole result.
    pub fn write_tree(&self, tree: &Tree, format: Format, out: &mut impl Write) -> fmt::Result {
        match format {
            Format::Penn => tree.write_penn(out),
            Format::Indented => tree.write_indented(out),
            Format::Pretty => tree.write_pretty(Tree::PRETTY_WIDTH, out),
            Format::Svg => tree.write_svg(out),
            Format::Chart => tree.write_chart(&self.spans, out),
            Format::Conllu => tree.write_conllu(1, out),
            Format::Arcs => tree.write_arcs(out),
            Format::Json => self.write_json(false, out),
        }
    }

    /// Writes the result as [`Format::Json`] does, but lists the alternatives even if the options
    /// ask for only one.
    pub fn write_ranked_json(&self, out: &mut impl Write) -> fmt::Result {
        self.write_json(true, out)
    }

    fn write_json(&self, lists_alternatives: bool, out: &mut impl Write) -> fmt::Result {
        JsonWriter::new(out).write_object(|json| self.write_json_members(lists_alternatives, json))
    }

    /// Adds the members of [`Format::Json`] to the object that is open in `json`. With
    /// `lists_alternatives`, it lists them even if the options ask for only one.
    pub fn write_json_members(
        &self,
        lists_alternatives: bool,
        json: &mut JsonWriter<impl Write>,
    ) -> fmt::Result {
        json.write_member("status", self.status.name())?;
        if !self.message.is_empty() {
            json.write_member("message", &self.message)?;
        }
        write_scores(self.log_probability, self.score, json)?;
        if let Some(log_partition) = self.log_partition {
            json.write_member("log_partition", JsonFixed(log_partition, SCORE_DIGITS))?;
        }
        match self.count {
            Some(Count::Exact(count)) => json.write_member("count", count)?,
            Some(count) => json.write_member("count", JsonString(count))?,
            None => {}
        }
        self.tree.write_json_members(json)?;
        if lists_alternatives || self.runners_up.is_requested {
            write_trees("alternatives", self.alternatives(), json)?;
        }
        if self.samples.is_requested {
            write_trees("samples", self.samples(), json)?;
        }
        if self.log_partition.is_none() {
            return Ok(());
        }
        json.write_key("spans")?;
        json.write_array(&self.spans, |json, span| {
            json.write_object(|json| {
                json.write_member("label", self.tree.label_name(span.label))?;
                json.write_member("token_start", span.start)?;
                json.write_member("token_end", span.end)?;
                json.write_member("posterior", JsonScientific(span.posterior.into(), 5))
            })
        })
    }
}

fn write_scores(
    log_probability: f64,
    score: f64,
    json: &mut JsonWriter<impl Write>,
) -> fmt::Result {
    json.write_member("log_probability", JsonFixed(log_probability, SCORE_DIGITS))?;
    json.write_member("score", JsonFixed(score, SCORE_DIGITS))
}

fn write_trees<'a>(
    key: &str,
    trees: impl Iterator<Item = Alternative<'a>>,
    json: &mut JsonWriter<impl Write>,
) -> fmt::Result {
    json.write_key(key)?;
    json.write_array(trees, |json, Alternative { tree, score, log_probability }| {
        json.write_object(|json| {
            write_scores(log_probability, score, json)?;
            tree.write_json_root(json)
        })
    })
}
