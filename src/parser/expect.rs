//! The expected counts of the rules of a rule-based grammar.

use super::batcher::Batcher;
use super::config::{Config, DenseLevel};
use super::dense_chart::DenseChart;
use super::forest_decoder::ForestDecoder;
use super::result_builder::begin_result;
use super::{Input, Options, Parse, Status};
use crate::chart::Mask;
use crate::chart::forest::Scoring;
use crate::grammar::binarized::NONE;
use crate::memory::Grow;
use crate::tree::Sentence;
use crate::{Grammar, Result};

/// A forest of up to this many edges is counted without pruning.
const MAX_UNPRUNED_EDGES: usize = 1 << 18;
/// In a larger forest, items and edges of a lower posterior are not counted.
const MIN_POSTERIOR: f32 = 1e-12;

/// The outcome for one sentence.
pub(crate) enum Counted {
    /// The sentence has this log weight.
    Parsed(f64),
    NoTree,
    TooLarge,
}

/// Accumulates expected counts over sentences.
pub(crate) struct Counter {
    config: Config,
    batcher: Batcher,
    chart: DenseChart,
    mask: Mask,
    decoder: ForestDecoder,
    input: Input,
    parse: Parse,
    /// For each rule of the base grammar.
    pub rules: Vec<f64>,
    /// For each tag of each word of the lexicon.
    pub tags: Vec<f64>,
}

impl Counter {
    /// `grammar` has no subsymbols, and its words match literally.
    pub fn new(grammar: &Grammar, max_length: usize) -> Result<Self> {
        let options = Options { posteriors: true, max_length, ..Options::default() };
        let config = Config::new(grammar, &options)?;
        let (mut rules, mut tags) = (Vec::new(), Vec::new());
        rules.try_fill(config.tables().base.rules.len(), 0.0)?;
        tags.try_fill(config.tables().lexicon.tags.len(), 0.0)?;
        let (mask, decoder, input, parse) = Default::default();
        let (batcher, chart) = (Batcher::new()?, DenseChart::new(&config)?);
        Ok(Self { config, batcher, chart, mask, decoder, input, parse, rules, tags })
    }

    /// Adds the counts of a sentence.
    pub fn add(&mut self, sentence: &Sentence) -> Result<Counted> {
        let Self { config, batcher, input, parse, .. } = self;
        if sentence.len() > config.limits.max_piece_length {
            return Ok(Counted::TooLarge);
        }
        input.sentence.copy_from(sentence)?;
        begin_result(config, sentence, parse)?;
        let length = batcher.load(config, 0, input, parse)?;
        if parse.status != Status::Parsed {
            return Ok(Counted::NoTree);
        }
        batcher.select_piece(config, 0, 0..length, input, parse)?;
        // The dense chart's sums can underflow and the forest's cannot, so only large forests are
        // pruned by those sums, and the pruning is undone if it leaves no tree.
        let max_edges = config.limits.get_full_capacity().edges;
        match self.add_forest(0.0, max_edges.min(MAX_UNPRUNED_EDGES))? {
            Counted::TooLarge => match self.add_forest(MIN_POSTERIOR, max_edges)? {
                Counted::NoTree => self.add_forest(0.0, max_edges),
                outcome => Ok(outcome),
            },
            outcome => Ok(outcome),
        }
    }

    /// Adds the counts of the items and edges whose posterior is above `threshold`.
    fn add_forest(&mut self, threshold: f32, max_edges: usize) -> Result<Counted> {
        let Self { config, batcher, chart, mask, decoder, rules, tags, .. } = self;
        let (piece, capacity) = (batcher.get_piece(config, 0), config.limits.get_full_capacity());
        mask.reset(capacity.nodes);
        chart.prune(piece.to_batch(), DenseLevel::Base, threshold, std::slice::from_mut(mask))?;
        let Some(items) = mask.items() else { return Ok(Counted::TooLarge) };
        let (tables, words) = (config.tables(), piece.entry.words());
        let scoring = Scoring { backend: config.backend, tables, level: None, words };
        let is_built = decoder.build_forest(piece, items, threshold, max_edges)?;
        let forest = decoder.forest_mut();
        if !is_built || !forest.lay_out(scoring, capacity.subsymbols)? {
            return Ok(Counted::TooLarge);
        }
        let Some(log_partition) = forest.inside::<false>(scoring)? else {
            return Ok(Counted::NoTree);
        };
        forest.outside(scoring, 0.0)?;
        forest.for_each_use(|symbol, start, rule, posterior| {
            let count = if rule == NONE {
                let (key, _) = words[start as usize].keys()[0];
                let index = tables.lexicon.tags_of(key).partition_point(|tag| tag.symbol < symbol);
                &mut tags[tables.lexicon.starts[key as usize] as usize + index]
            } else {
                &mut rules[rule as usize]
            };
            *count += f64::from(posterior);
        });
        Ok(Counted::Parsed(log_partition))
    }
}
