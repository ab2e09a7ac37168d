//! From the network's scores to a sentence's pruning mask and to the potentials of its hyperedges.

use super::heads::{LABEL_BATCH, SentenceSpans};
use super::layout::{CHAIN_CLASSES, HEADS, Layout, head_of};
use super::weights::Network;
use crate::Result;
use crate::chart::spans::{CLOSED, SpanChart};
use crate::chart::{ConstraintKind, ConstraintTable, Item, Mask, SpanRule, Stop};
use crate::grammar::binarized::{BinarizedGrammar, NONE};
use crate::memory::Grow;
use crate::simd::{AlignedBuffer, Kernel, LANES, Vector, set_bit_indices};

/// The floor of a label's log probability in a potential.
const MIN_LOG_PROBABILITY: f32 = -16.0;

/// The inputs and outputs of pruning one sentence.
pub(crate) struct PruningRequest<'a> {
    pub network: &'a Network<'a>,
    pub constraints: &'a ConstraintTable,
    /// Whether the tags given for a position include a symbol, or `None` if it has no given tags.
    pub is_given_tag: &'a dyn Fn(usize, u32) -> Option<bool>,
    /// The minimum probability of an item.
    pub threshold: f32,
    /// The most spans of two or more words to classify; with more, `mask` overflows.
    pub max_spans: usize,
    pub mask: &'a mut Mask,
    pub scores: &'a mut SpanScores,
    pub stop: &'a Stop,
}

/// The spans that one head has classified, the longest first.
#[derive(Default)]
struct HeadOutput {
    /// Start and length.
    spans: Vec<(u32, u32)>,
    /// A row for each span.
    log_probabilities: AlignedBuffer,
    row_size: usize,
}

impl HeadOutput {
    /// The log probabilities of the symbols and of the chains of span number `index`.
    #[inline(always)]
    fn get_row(&self, index: usize) -> (&[f32], &[f32]) {
        let row = &self.log_probabilities[index * self.row_size..][..self.row_size];
        row.split_at(self.row_size - CHAIN_CLASSES)
    }
}

/// The network's outputs for one sentence's surviving spans.
#[derive(Default)]
pub(crate) struct SpanScores {
    heads: [HeadOutput; 2],
    /// The scores of the spans of two or more words.
    phrase_scores: Vec<f32>,
}

impl SpanScores {
    pub(super) fn reserve(
        &mut self,
        layout: &Layout,
        max_length: usize,
        max_spans: usize,
    ) -> Result<()> {
        for (head, span_count) in HEADS.into_iter().zip([max_length, max_spans]) {
            let HeadOutput { spans, log_probabilities, .. } = &mut self.heads[head];
            spans.try_reserve_total(span_count + max_length)?;
            log_probabilities.reserve(span_count * layout.get_output_size(head))?;
        }
        self.phrase_scores.try_reserve_total(max_spans)
    }
}

/// Turns scores into pruning masks.
#[derive(Default)]
pub(super) struct SpanPruner {
    /// For each lower symbol, the upper symbols above it, each with its chain's class in each head.
    parents: Vec<Vec<(u32, [u8; 2])>>,
    /// For each lower symbol, its output in each head, or [`NONE`].
    outputs: Vec<[u32; 2]>,
    chart: SpanChart,
    hidden: AlignedBuffer,
    /// The log probabilities of one constrained span.
    label_row: AlignedBuffer,
    /// The symbols of one span's items.
    lower_symbols: Vec<u32>,
    upper_symbols: Vec<u32>,
}

impl SpanPruner {
    pub fn new(network: &Network, base: &BinarizedGrammar) -> Result<Self> {
        let mut pruner = Self::default();
        pruner.parents.try_fill(base.lower as usize, Vec::new())?;
        for upper in base.uppers() {
            for group in base.groups_of(upper) {
                for rule in group.rules.start..group.rules.end {
                    pruner.parents[group.left as usize]
                        .try_push((upper, network.chains[base.unary_index(rule)]))?;
                }
            }
        }
        pruner.parents.iter_mut().for_each(Vec::dedup);
        pruner.outputs.try_fill(base.lower as usize, [NONE; 2])?;
        for head in HEADS {
            for (&symbol, output) in network.symbols[head].iter().zip(0..) {
                pruner.outputs[symbol as usize][head] = output;
            }
        }
        pruner.lower_symbols.try_reserve_total(base.symbols.len())?;
        pruner.upper_symbols.try_reserve_total(base.symbols.len())?;
        Ok(pruner)
    }

    pub fn reserve(&mut self, layout: &Layout, max_length: usize) -> Result<()> {
        self.chart.reserve(max_length)?;
        self.hidden.reserve(LABEL_BATCH * layout.span)
    }

    /// See [`SpanScorer::estimate_constraint_probability`](super::SpanScorer::estimate_constraint_probability).
    pub fn estimate_constraint_probability(
        &mut self,
        spans: SentenceSpans,
        network: &Network,
        base: &BinarizedGrammar,
        constraints: &ConstraintTable,
    ) -> Result<f32> {
        let mut probability = 1.0;
        for &SpanRule { start, end, kind, .. } in constraints.rules() {
            if kind != ConstraintKind::Required {
                return Ok(0.0);
            }
            let head = head_of((end - start) as usize);
            self.label_row.grow(spans.weights.layout.get_output_size(head))?;
            spans.classify_spans(
                head,
                &[(start, end - start)],
                &mut self.hidden,
                &mut self.label_row,
            )?;
            let outputs = network.symbols[head].iter().zip(&*self.label_row);
            let allowed =
                outputs.filter(|&(&symbol, _)| constraints.allows_child(base, symbol, start, end));
            probability *= allowed.map(|(_, log_probability)| log_probability.exp()).sum::<f32>();
        }
        Ok(probability)
    }

    /// Computes the span marginals of `spans`, classifies the probable spans and fills the mask.
    pub fn prune_spans(&mut self, spans: SentenceSpans, request: PruningRequest) -> Result<()> {
        let (backend, word_count) = (spans.weights.backend, spans.word_count as u32);
        spans.score_spans(&mut self.chart, request.stop)?;
        for length in (2..=word_count).filter(|_| !request.constraints.is_empty()) {
            for (score, start) in self.chart.scores_mut(length as usize).iter_mut().zip(0..) {
                if request.constraints.is_crossing(start, start + length) {
                    *score = CLOSED;
                }
            }
        }
        self.chart.sum_cancellable(backend, request.stop)?;

        let SpanScores { heads: [words, phrases], phrase_scores } = request.scores;
        words.spans.clear();
        (0..word_count).try_for_each(|start| words.spans.try_push((start, 1)))?;
        phrases.spans.clear();
        phrase_scores.clear();
        for length in (2..=word_count).rev() {
            for (&marginal, start) in self.chart.marginals(length as usize).iter().zip(0..) {
                if marginal >= request.threshold {
                    if phrase_scores.len() == request.max_spans {
                        request.mask.overflow();
                        return Ok(());
                    }
                    phrases.spans.try_push((start, length))?;
                    phrase_scores.try_push(self.chart.score(start as usize, length as usize))?;
                }
            }
        }
        for (head, output) in request.scores.heads.iter_mut().enumerate() {
            output.row_size = spans.weights.layout.get_output_size(head);
            output.log_probabilities.grow(output.spans.len() * output.row_size)?;
            let rows = output.log_probabilities.chunks_mut(LABEL_BATCH * output.row_size);
            for (index, (batch, rows)) in output.spans.chunks(LABEL_BATCH).zip(rows).enumerate() {
                request.stop.poll(index)?;
                spans.classify_spans(head, batch, &mut self.hidden, rows)?;
            }
        }
        backend.run(SelectItems(self, request))
    }

    /// See [`SpanScorer::create_potentials`](super::SpanScorer::create_potentials).
    pub fn create_potentials<'a>(
        &'a self,
        scores: &'a SpanScores,
        network: &'a Network,
        base: &'a BinarizedGrammar,
        power: f32,
    ) -> impl FnMut(u32, u32, u32, u32) -> f32 + 'a {
        let mut indices = [0; 2];
        let (mut cached_item, mut cached_potential) = ((NONE, NONE, NONE), 0.0);
        move |symbol, start, end, rule| {
            if (symbol, start, end) == cached_item {
                return cached_potential;
            }
            let head = head_of((end - start) as usize);
            let (output, index) = (&scores.heads[head], &mut indices[head]);
            while output.spans[*index] != (start, end - start) {
                *index += 1;
            }
            let (symbols, chains) = output.get_row(*index);
            let empty_chain = chains[0].max(MIN_LOG_PROBABILITY);
            let log_potential = if base.is_upper(symbol) {
                let class = network.chains[base.unary_index(rule)][head];
                chains[usize::from(class)].max(MIN_LOG_PROBABILITY) - empty_chain
            } else {
                let label = symbols[self.outputs[symbol as usize][head] as usize];
                let span_score = if head == 0 { 0.0 } else { scores.phrase_scores[*index] };
                label.max(MIN_LOG_PROBABILITY) + empty_chain + span_score
            };
            let potential = (power * log_potential).clamp(-40.0, 40.0).exp();
            if !base.is_upper(symbol) {
                (cached_item, cached_potential) = ((symbol, start, end), potential);
            }
            potential
        }
    }
}

/// Adds to the mask the symbols and chains whose probability, times their span's marginal, exceeds
/// the threshold.
struct SelectItems<'a>(&'a mut SpanPruner, PruningRequest<'a>);

impl Kernel for SelectItems<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        let Self(SpanPruner { parents, chart, lower_symbols, upper_symbols, .. }, request) = self;
        let PruningRequest { network, constraints, is_given_tag, threshold, mask, .. } = request;
        for (head, head_output) in request.scores.heads.iter().enumerate().rev() {
            let symbols = &*network.symbols[head];
            for (index, &(start, length)) in head_output.spans.iter().enumerate() {
                request.stop.poll(index)?;
                let ((labels, chains), end) = (head_output.get_row(index), start + length);
                let marginal =
                    if head == 0 { 1.0 } else { chart.marginals(length as usize)[start as usize] };
                let has_tags = head == 0 && is_given_tag(start as usize, 0).is_some();
                // A constrained span keeps every symbol, however improbable.
                let is_pruned = constraints.is_open(start, end) && !has_tags && threshold > 0.0;
                let log_threshold = if is_pruned { (threshold / marginal).ln() } else { f32::MIN };
                lower_symbols.clear();
                upper_symbols.clear();
                for (vector, first) in labels.as_chunks().0.iter().zip((0..).step_by(LANES)) {
                    let lanes = V::from_array(vector).cmp_gt_mask(V::splat(log_threshold));
                    for output in set_bit_indices(lanes).map(|lane| first + lane) {
                        let Some(&symbol) = symbols.get(output) else { break };
                        if has_tags && is_given_tag(start as usize, symbol) == Some(false) {
                            continue;
                        }
                        lower_symbols.push(symbol);
                        let classes = select_chains::<V>(chains, log_threshold - labels[output]);
                        for &(upper, class) in &parents[symbol as usize] {
                            if classes >> class[head] & 1 != 0 && !upper_symbols.contains(&upper) {
                                upper_symbols.push(upper);
                            }
                        }
                    }
                }
                for &symbol in upper_symbols.iter().chain(&*lower_symbols) {
                    mask.push(Item { symbol, start, end, exponent: 0, inside: 1.0, outside: 1.0 })?;
                }
            }
        }
        Ok(())
    }
}

/// A bit for each chain class whose log probability exceeds `log_threshold`.
#[inline(always)]
fn select_chains<V: Vector>(chains: &[f32], log_threshold: f32) -> u32 {
    let mut classes = 0;
    for (vector, shift) in chains.as_chunks().0.iter().zip((0..).step_by(LANES)) {
        classes |= u32::from(V::from_array(vector).cmp_gt_mask(V::splat(log_threshold))) << shift;
    }
    classes
}
