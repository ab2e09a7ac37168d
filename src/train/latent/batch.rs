//! The trees, cut up and ordered for the E-step. Nothing here depends on the number of threads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::block::Rule;
use crate::train::binarise::{Children, Node};

/// The nodes that a shard is filled to, so that its scores stay in a core's cache.
const SHARD_NODES: usize = 3000;

/// Numbers the base rules as they are met.
pub(super) struct Rules {
    /// The symbol that stands for a missing child.
    nothing: u32,
    ids: FxHashMap<Rule, u32>,
    pub list: Vec<Rule>,
}

impl Rules {
    pub fn new(nothing: u32) -> Self {
        Self { nothing, ids: FxHashMap::default(), list: Vec::new() }
    }

    fn id(&mut self, tree: &[Node], node: Node) -> u32 {
        let mut children = node.children.nodes().map(|child| tree[child as usize].symbol);
        let [left, right] = [(); 2].map(|()| children.next().unwrap_or(self.nothing));
        let rule =
            Rule { parent: node.symbol, left, right, word: node.tagged().map(|pair| pair.1) };
        *self.ids.entry(rule).or_insert_with(|| {
            self.list.push(rule);
            self.list.len() as u32 - 1
        })
    }
}

/// A node, with the slots that hold its scores and its children's. Slot 0 is a missing child.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub rule: u32,
    pub slot: u32,
    pub left: u32,
    pub right: u32,
}

/// Some whole trees. Their nodes are sorted by height and then by rule, so that children come first
/// and a block is used many times in a row.
pub(super) struct Shard {
    pub steps: Vec<Step>,
    /// The slots of the roots.
    pub roots: Vec<u32>,
}

impl Shard {
    /// Takes trees until the shard is full, or returns `None` if there are none.
    fn fill<'a>(trees: &mut impl Iterator<Item = &'a [Node]>, rules: &mut Rules) -> Option<Self> {
        let (mut steps, mut roots, mut heights) = (Vec::new(), Vec::new(), vec![0_u32]);
        while steps.len() < SHARD_NODES
            && let Some(tree) = trees.next()
        {
            let first = heights.len() as u32;
            for (slot, &node) in (first..).zip(tree) {
                let (left, right) = match node.children {
                    Children::Word(_) => (0, 0),
                    Children::One(child) => (first + child, 0),
                    Children::Two(left, right) => (first + left, first + right),
                };
                heights.push(1 + heights[left as usize].max(heights[right as usize]));
                steps.push(Step { rule: rules.id(tree, node), slot, left, right });
            }
            roots.push(steps.len() as u32);
        }
        steps.sort_by_key(|step| (heights[step.slot as usize], step.rule));

        // Slots follow the new order, so that a pass writes its memory from one end to the other.
        let mut moved = vec![0; heights.len()];
        for (slot, step) in (1..).zip(&mut steps) {
            moved[step.slot as usize] = slot;
            let [left, right] = [step.left, step.right].map(|child| moved[child as usize]);
            *step = Step { rule: step.rule, slot, left, right };
        }
        roots.iter_mut().for_each(|root| *root = moved[*root as usize]);
        (!steps.is_empty()).then_some(Self { steps, roots })
    }
}

/// The trees whose scores are in memory together.
pub(super) struct Batch {
    pub shards: Vec<Shard>,
    /// Every node with the number of its shard, by rule.
    uses: Vec<(u32, Step)>,
    /// Each rule's part of `uses`.
    parts: Vec<Range<u32>>,
}

impl Batch {
    pub fn new<'a>(mut trees: impl Iterator<Item = &'a [Node]>, rules: &mut Rules) -> Self {
        let shards: Vec<_> = std::iter::from_fn(|| Shard::fill(&mut trees, rules)).collect();
        let numbered = (0..).zip(&shards);
        let mut uses: Vec<_> = numbered
            .flat_map(|(number, shard)| shard.steps.iter().map(move |&step| (number, step)))
            .collect();
        uses.sort_by_key(|(_, step)| step.rule);
        let (mut parts, mut start) = (vec![0..0; rules.list.len()], 0);
        for run in uses.chunk_by(|a, b| a.1.rule == b.1.rule) {
            parts[run[0].1.rule as usize] = start..start + run.len() as u32;
            start += run.len() as u32;
        }
        Self { shards, uses, parts }
    }

    /// The nodes that use a rule, each with the number of its shard.
    pub fn uses(&self, rule: usize) -> &[(u32, Step)] {
        self.parts.get(rule).map_or(&[], |part| &self.uses[part.start as usize..part.end as usize])
    }
}
