//! Viterbi beam search by token passing.
//!
//! A phone is a left-to-right HMM. All its transitions have the same probability, so they are omitted.

use std::ops::Range;

use ndarray::Array2;

use super::graph::{Edge, Graph, Node};
use super::language_model::BOUNDARY;
use crate::Result;

/// The maximum number of HMM states of a phone.
pub(super) const MAX_STATES: usize = 3;
/// The maximum cost of a state relative to the best of its frame, which limits the effect of an outlier.
const MAX_EMISSION_COST: f32 = 3.0;
const NONE: u32 = u32::MAX;
/// The size of the backtrace at which unreachable records are first removed.
const MIN_COLLECTION_SIZE: usize = 1 << 20;

/// The pruning thresholds of a search.
#[derive(Clone, Copy)]
pub(super) struct Beam {
    /// The maximum distance of a score from the best.
    pub width: f32,
    /// The maximum number of active nodes.
    pub max_active: usize,
}

/// A phone of the best path.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct AlignedPhone {
    pub phone: u8,
    pub frames: Range<usize>,
    /// The word that ends with this phone, which is `BOUNDARY` for silence.
    pub word: Option<u32>,
}

/// The exit from a phone.
#[derive(Clone, Copy)]
struct Record {
    previous: u32,
    end_frame: u32,
    word: u32,
    phone: u8,
}

#[derive(Clone, Copy)]
struct Token {
    score: f32,
    /// The index of the record of the previous phone.
    record: u32,
}

const EMPTY_TOKEN: Token = Token { score: f32::NEG_INFINITY, record: NONE };

#[derive(Clone, Copy)]
struct ActiveNode {
    node: u32,
    phone: u8,
    /// The best token that enters at the next frame, and then the token in each state.
    tokens: [Token; MAX_STATES + 1],
    best_score: f32,
}

pub(super) struct Decoder<'a> {
    graph: &'a Graph,
    state_count: usize,
    beam: Beam,
    active: Vec<ActiveNode>,
    /// For each node, its index in `active`. An index is valid only if that entry has this node.
    active_indices: Vec<u32>,
    /// The best token at the root of each context, and the contexts that have one.
    context_tokens: Vec<Token>,
    active_contexts: Vec<u32>,
    records: Vec<Record>,
    collection_size: usize,
    frame_count: u32,
    /// The best score of the last frame, and the lowest that was kept.
    best_score: f32,
    min_score: f32,
    scratch_scores: Vec<f32>,
}

impl<'a> Decoder<'a> {
    /// Creates a decoder for phones of `state_count` states.
    pub fn new(graph: &'a Graph, state_count: usize, beam: Beam) -> Self {
        Self {
            graph,
            state_count,
            beam,
            active: Vec::new(),
            active_indices: vec![0; graph.nodes.len()],
            context_tokens: vec![EMPTY_TOKEN; graph.contexts.len()],
            active_contexts: Vec::new(),
            records: Vec::new(),
            collection_size: MIN_COLLECTION_SIZE,
            frame_count: 0,
            best_score: 0.0,
            min_score: -beam.width,
            scratch_scores: Vec::new(),
        }
    }

    /// Consumes frames, given a row with the log-likelihood of each state of each phone.
    pub fn advance_frames(&mut self, scores: &Array2<f32>) -> Result<()> {
        let (mut emissions, min_emission) = (Vec::new(), -MAX_EMISSION_COST);
        for row in scores.outer_iter() {
            let best_score = row.fold(f32::MIN, |a, &b| a.max(b));
            emissions.clear();
            // `max` also replaces NaN.
            emissions.extend(row.iter().map(|score| (score - best_score).max(min_emission)));
            self.advance(&emissions)?;
        }
        Ok(())
    }

    /// Consumes a frame, whose `emissions` are finite and at most zero.
    fn advance(&mut self, emissions: &[f32]) -> Result<()> {
        if self.records.len() >= self.collection_size {
            self.collect_records();
        }
        if self.frame_count == 0 {
            self.enter_context(self.graph.start_context, Token { score: 0.0, record: NONE });
        }
        self.exit_phones(emissions)?;
        self.expand_contexts(emissions);

        let (state_count, offset, mut best_score) =
            (self.state_count, self.best_score, f32::NEG_INFINITY);
        for ActiveNode { phone, tokens, best_score: node_score, .. } in &mut self.active {
            let emissions = &emissions[usize::from(*phone) * state_count..][..state_count];
            *node_score = f32::NEG_INFINITY;
            for (state, emission) in emissions.iter().enumerate().rev() {
                let (entering, staying) = (tokens[state], tokens[state + 1]);
                let token = if entering.score > staying.score { entering } else { staying };
                // Subtracting the last best score keeps the precision over a long recording.
                tokens[state + 1] = Token { score: token.score + emission - offset, ..token };
                *node_score = node_score.max(tokens[state + 1].score);
            }
            tokens[0] = EMPTY_TOKEN;
            best_score = best_score.max(*node_score);
        }
        (self.best_score, self.frame_count) = (best_score, self.frame_count + 1);
        self.prune_nodes();
        Ok(())
    }

    /// Returns the best path, and resets the decoder for another recording.
    pub fn finish(&mut self) -> Vec<AlignedPhone> {
        // A path that ends with a whole word is preferred to any other.
        let candidates = self.active.iter().flat_map(|active| {
            (1..=self.state_count).map(move |state| (active, state, active.tokens[state]))
        });
        let best = candidates
            .filter(|(_, _, token)| token.score.is_finite())
            .map(|(active, state, token)| match self.graph.nodes[active.node as usize] {
                Node::WordEnd { word, .. } if state == self.state_count || word == BOUNDARY => {
                    (active, word, token)
                }
                _ => (active, NONE, token),
            })
            .max_by(|a, b| (a.1 != NONE).cmp(&(b.1 != NONE)).then(a.2.score.total_cmp(&b.2.score)));
        let mut next = best.map(|(active, word, token)| Record {
            previous: token.record,
            end_frame: self.frame_count,
            word,
            phone: active.phone,
        });
        let mut path = Vec::new();
        while let Some(Record { previous, end_frame, word, phone }) = next {
            next = self.records.get(previous as usize).copied();
            let frames = next.map_or(0, |record| record.end_frame as usize)..end_frame as usize;
            path.push(AlignedPhone { phone, frames, word: (word != NONE).then_some(word) });
        }
        path.reverse();
        self.active.clear();
        self.records.clear();
        (self.frame_count, self.best_score, self.min_score) = (0, 0.0, -self.beam.width);
        path
    }

    fn enter_node(&mut self, edge: Edge, token: Token, emissions: &[f32]) {
        let score = token.score + edge.weight;
        // The first node is never pruned, so that there is always a path.
        if score + emissions[usize::from(edge.phone) * self.state_count] < self.min_score
            && !self.active.is_empty()
        {
            return;
        }
        let index = &mut self.active_indices[edge.node as usize];
        if self.active.get(*index as usize).is_none_or(|active| active.node != edge.node) {
            *index = self.active.len() as u32;
            let tokens = [EMPTY_TOKEN; MAX_STATES + 1];
            self.active.push(ActiveNode {
                node: edge.node,
                phone: edge.phone,
                tokens,
                best_score: score,
            });
        }
        let entering = &mut self.active[*index as usize].tokens[0];
        if score > entering.score {
            *entering = Token { score, ..token };
        }
    }

    fn follow_edges(&mut self, edges: Range<u32>, token: Token, emissions: &[f32]) {
        let min_weight = self.min_score - token.score;
        for &edge in self.graph.get_edges(edges).iter().take_while(|edge| edge.weight >= min_weight)
        {
            self.enter_node(edge, token, emissions);
        }
    }

    /// Puts `token` at the root of `context`, and at the roots that it backs off to.
    fn enter_context(&mut self, mut context: u32, mut token: Token) {
        while token.score > self.context_tokens[context as usize].score
            && token.score >= self.min_score
        {
            let replaced = std::mem::replace(&mut self.context_tokens[context as usize], token);
            if replaced.score == EMPTY_TOKEN.score {
                self.active_contexts.push(context);
            }
            let Some((shorter_context, weight)) = self.graph.contexts[context as usize].backoff
            else {
                break;
            };
            (context, token.score) = (shorter_context, token.score + weight);
        }
    }

    fn exit_phones(&mut self, emissions: &[f32]) -> Result<()> {
        self.records.try_reserve(self.active.len())?;
        for index in 0..self.active.len() {
            let ActiveNode { node, phone, ref tokens, .. } = self.active[index];
            let Token { score, record: previous } = tokens[self.state_count];
            if score < self.min_score {
                continue;
            }
            let (token, mut ended_word) =
                (Token { score, record: self.records.len() as u32 }, NONE);
            match self.graph.nodes[node as usize] {
                Node::Chain { next_phone } => {
                    let edge = Edge { node: node + 1, weight: 0.0, phone: next_phone };
                    self.enter_node(edge, token, emissions);
                }
                Node::Branch { start, end } => self.follow_edges(start..end, token, emissions),
                Node::WordEnd { word, context } => {
                    ended_word = word;
                    self.enter_context(context, token);
                }
            }
            self.records.push(Record {
                previous,
                end_frame: self.frame_count,
                word: ended_word,
                phone,
            });
        }
        Ok(())
    }

    fn expand_contexts(&mut self, emissions: &[f32]) {
        while let Some(index) = self.active_contexts.pop() {
            let token = std::mem::replace(&mut self.context_tokens[index as usize], EMPTY_TOKEN);
            let context = &self.graph.contexts[index as usize];
            self.follow_edges(context.edges.clone(), token, emissions);
            self.enter_node(context.pause, token, emissions);
        }
    }

    fn prune_nodes(&mut self) {
        self.min_score = self.best_score - self.beam.width;
        if self.active.len() > self.beam.max_active {
            self.scratch_scores.clear();
            self.scratch_scores.extend(self.active.iter().map(|active| active.best_score));
            let (_, score, _) = self
                .scratch_scores
                .select_nth_unstable_by(self.beam.max_active, |a, b| b.total_cmp(a));
            self.min_score = self.min_score.max(*score);
        }
        self.active.retain(|active| active.best_score >= self.min_score);
        // The second bound applies only when many scores are equal.
        self.active.truncate(4 * self.beam.max_active);
        for (index, active) in (0..).zip(&self.active) {
            self.active_indices[active.node as usize] = index;
        }
    }

    /// Removes the records that no active token reaches.
    fn collect_records(&mut self) {
        let mut new_indices = vec![NONE; self.records.len()];
        for token in self.active.iter().flat_map(|active| active.tokens) {
            let mut index = token.record as usize;
            while new_indices.get(index) == Some(&NONE) {
                (new_indices[index], index) = (0, self.records[index].previous as usize);
            }
        }
        let remap = |new_indices: &[u32], index: u32| {
            new_indices.get(index as usize).copied().unwrap_or(NONE)
        };
        let mut kept_count = 0;
        for index in 0..self.records.len() {
            if new_indices[index] != NONE {
                let record = self.records[index];
                self.records[kept_count] =
                    Record { previous: remap(&new_indices, record.previous), ..record };
                (new_indices[index], kept_count) = (kept_count as u32, kept_count + 1);
            }
        }
        self.records.truncate(kept_count);
        for token in self.active.iter_mut().flat_map(|active| &mut active.tokens) {
            token.record = remap(&new_indices, token.record);
        }
        self.collection_size = MIN_COLLECTION_SIZE.max(2 * kept_count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recognizer::Pronunciation;
    use crate::recognizer::language_model::estimate_model;

    /// Decodes one phone a frame. Words 2 and 3 are homophones, and word 1 is their prefix.
    fn decode_phones(phones: &[usize], collects_records: bool) -> Vec<(u32, usize)> {
        let lexicon =
            [(1, vec![1]), (2, vec![1, 2]), (3, vec![1, 2]), (4, vec![3, 2]), (4, vec![4])];
        let lexicon = lexicon.map(|(word, phones)| Pronunciation { word, phones });
        let text = [0, 2, 4, 3, 0, 2, 1, 0, 2, 4, 3, 0];
        let graph = Graph::new(&estimate_model(&text, 3).unwrap(), &lexicon, 0.0).unwrap();
        let mut decoder = Decoder::new(&graph, 1, Beam { width: 20.0, max_active: 100 });
        for &phone in phones {
            let mut emissions = [-9.0; 5];
            emissions[phone] = 0.0;
            decoder.advance(&emissions).unwrap();
            if collects_records {
                decoder.collect_records();
            }
        }
        decoder.finish().iter().filter_map(|phone| Some((phone.word?, phone.frames.end))).collect()
    }

    #[test]
    fn the_context_selects_among_homophones() {
        let phones = [1, 1, 2, 4, 4, 1, 2, 2, 0, 0, 1, 2, 3, 2];
        let expected = [(2, 3), (4, 5), (3, 8), (BOUNDARY, 10), (2, 12), (4, 14)];
        assert_eq!(decode_phones(&phones, false), expected);
        assert_eq!(decode_phones(&phones, true), expected);
        assert_eq!(decode_phones(&[], false), []);
    }
}
