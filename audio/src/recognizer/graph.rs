//! The decoding graph: a prefix tree of pronunciations for each context of a language model.
//!
//! Weights are pushed toward the roots, so that a path's score includes its best possible word. Once
//! a path has only one word, it joins a chain that all contexts with the same successor state share.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::language_model::{BOUNDARY, Ngram};
use super::parameters::Pronunciation;
use crate::Result;
use crate::error::ensure;

/// The maximum total length of the pronunciations of all n-grams' last words.
const MAX_PHONE_COUNT: usize = 1 << 26;
/// The log probability of a pause within a sentence.
const PAUSE_LOG_PROBABILITY: f32 = -2.0;
/// The score that is added for each phone of a phone model, which balances insertions and deletions.
const PHONE_BONUS: f32 = 0.5;

/// A transition into the HMM of `phone`.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub node: u32,
    pub weight: f32,
    pub phone: u8,
}

/// What follows the phone of a node.
#[derive(Clone, Copy)]
pub(super) enum Node {
    /// The next node, whose phone is `next_phone`.
    Chain { next_phone: u8 },
    /// A range of edges.
    Branch { start: u32, end: u32 },
    /// The end of `word`, and then the root of `context`.
    WordEnd { word: u32, context: u32 },
}

#[derive(Clone)]
pub(super) struct Context {
    /// The edges of the root, by decreasing weight.
    pub edges: Range<u32>,
    /// The shorter context and the weight of backing off to it; `None` for the empty context.
    pub backoff: Option<(u32, f32)>,
    /// The edge of a pause, which returns to this context.
    pub pause: Edge,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    pub contexts: Vec<Context>,
    pub start_context: u32,
}

/// A pronunciation of a word that may follow a context.
struct Successor<'a> {
    word: u32,
    phones: &'a [u8],
    weight: f32,
    next_context: u32,
}

#[derive(Default)]
struct GraphBuilder<'a> {
    graph: Graph,
    /// The first node of the chain of each word, pronunciation and next context.
    chains: FxHashMap<(u32, &'a [u8], u32), u32>,
}

impl<'a> GraphBuilder<'a> {
    fn push_node(&mut self, node: Node) -> Result<u32> {
        self.graph.nodes.try_reserve(1)?;
        self.graph.nodes.push(node);
        Ok(self.graph.nodes.len() as u32 - 1)
    }

    /// Returns the first node of the chain of `successor`, which has a node for each phone.
    fn intern_chain(&mut self, successor: &Successor<'a>) -> Result<u32> {
        let &Successor { word, phones, next_context: context, .. } = successor;
        let first = self.graph.nodes.len() as u32;
        self.chains.try_reserve(1)?;
        let chain = *self.chains.entry((word, phones, context)).or_insert(first);
        if chain == first {
            for &next_phone in &phones[1..] {
                self.push_node(Node::Chain { next_phone })?;
            }
            self.push_node(Node::WordEnd { word, context })?;
        }
        Ok(chain)
    }

    /// Adds the edges into the phones at `depth` of `successors`, which are sorted, longer than `depth`,
    /// and equal before it. The path to them has the weight `path_weight`.
    fn add_edges(
        &mut self,
        successors: &[Successor<'a>],
        depth: usize,
        path_weight: f32,
    ) -> Result<Range<u32>> {
        let mut edges = Vec::new();
        for group in successors.chunk_by(|a, b| a.phones[depth] == b.phones[depth]) {
            let phone = group[0].phones[depth];
            let ending_count =
                group.partition_point(|successor| successor.phones.len() == depth + 1);
            let chain_count =
                if group.len() - ending_count == 1 { group.len() } else { ending_count };
            let (chained, branching) = group.split_at(chain_count);
            for successor in chained {
                let node = self.intern_chain(successor)? + depth as u32;
                edges.push(Edge { node, weight: successor.weight - path_weight, phone });
            }
            if let Some(best_weight) =
                branching.iter().map(|successor| successor.weight).reduce(f32::max)
            {
                let Range { start, end } = self.add_edges(branching, depth + 1, best_weight)?;
                let node = self.push_node(Node::Branch { start, end })?;
                edges.push(Edge { node, weight: best_weight - path_weight, phone });
            }
        }
        edges.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let start = self.graph.edges.len() as u32;
        self.graph.edges.try_reserve(edges.len())?;
        self.graph.edges.extend(edges);
        Ok(start..self.graph.edges.len() as u32)
    }
}

impl Graph {
    /// Compiles a validated `model`, and `pronunciations` that are sorted by word. Each word's weight
    /// is its log probability plus `word_bonus`.
    pub fn new(model: &[Ngram], pronunciations: &[Pronunciation], word_bonus: f32) -> Result<Self> {
        let silence = [Pronunciation { word: BOUNDARY, phones: vec![BOUNDARY as u8] }];
        let find_variants = |token: u32| {
            let rest =
                &pronunciations[pronunciations.partition_point(|variant| variant.word < token)..];
            let candidates = if token == BOUNDARY { &silence } else { rest };
            candidates.iter().take_while(move |variant| variant.word == token)
        };
        let variants = model.iter().flat_map(|ngram| find_variants(ngram.token));
        ensure(
            variants.map(|variant| variant.phones.len()).sum::<usize>() <= MAX_PHONE_COUNT,
            format_args!("the decoding graph is above the limit of {MAX_PHONE_COUNT} phones"),
        )?;

        // The context after an n-gram is its longest suffix that has a successor.
        let mut has_successor = vec![false; model.len() + 1];
        model.iter().for_each(|ngram| has_successor[ngram.prefix as usize] = true);
        let (mut next_contexts, mut backoffs) = (vec![0], vec![None]);
        for (ngram, &is_context) in model.iter().zip(&has_successor[1..]) {
            let shorter_context = next_contexts[ngram.suffix as usize];
            next_contexts.push(if is_context { backoffs.len() as u32 } else { shorter_context });
            backoffs.extend(is_context.then_some(Some((shorter_context, ngram.log_backoff))));
        }
        let mut ngrams: Vec<_> = model.iter().zip(&next_contexts[1..]).collect();
        ngrams.sort_by_key(|(ngram, _)| ngram.prefix);

        let (mut builder, mut successors) = (GraphBuilder::default(), Vec::new());
        for (context, group) in (0..).zip(ngrams.chunk_by(|a, b| a.0.prefix == b.0.prefix)) {
            successors.clear();
            for &(ngram, &next_context) in group {
                if (ngram.prefix, ngram.token) == (0, BOUNDARY) {
                    builder.graph.start_context = next_context;
                }
                let weight =
                    ngram.log_probability + if ngram.token == BOUNDARY { 0.0 } else { word_bonus };
                successors.extend(find_variants(ngram.token).map(
                    |Pronunciation { word, phones }| Successor {
                        word: *word,
                        phones,
                        weight,
                        next_context,
                    },
                ));
            }
            successors.sort_by_key(|successor| successor.phones);
            let edges = builder.add_edges(&successors, 0, 0.0)?;
            let node = builder.push_node(Node::WordEnd { word: BOUNDARY, context })?;
            let pause = Edge { node, weight: PAUSE_LOG_PROBABILITY, phone: BOUNDARY as u8 };
            builder.graph.contexts.push(Context {
                edges,
                backoff: backoffs[context as usize],
                pause,
            });
        }
        Ok(builder.graph)
    }

    /// Compiles a model whose tokens are the phones from 1 to `phone_count`.
    pub fn from_phone_model(model: &[Ngram], phone_count: usize) -> Result<Self> {
        let to_pronunciation =
            |phone| Pronunciation { word: u32::from(phone), phones: vec![phone] };
        Self::new(
            model,
            &Vec::from_iter((1..=phone_count as u8).map(to_pronunciation)),
            PHONE_BONUS,
        )
    }

    pub fn get_edges(&self, range: Range<u32>) -> &[Edge] {
        &self.edges[range.start as usize..range.end as usize]
    }
}
