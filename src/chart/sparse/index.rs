//! A grammar's rules in the order that the sparse chart reads them.

use super::filter::{BOUNDARY, Context, FilteredList, TagSet, get_tag_bit};
use crate::Result;
use crate::grammar::binarized::{BinarizedGrammar, NONE};
use crate::memory::Grow;
use crate::model_file::Run;

/// The rules of a corner symbol with one first child. Both are indices of corners.
#[derive(Clone, Copy, Default)]
pub(super) struct Group {
    pub parent: u32,
    pub first_child: u32,
    /// Its entries in [`SparseIndex::second_children`].
    pub rules: Run,
}

/// Two children of symbols that are not corners.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub id: u32,
    /// The index of a corner.
    pub first_child: u32,
    pub second_child: u32,
}

/// A rule with one operand, and its log weight.
#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub parent: u32,
    pub child: u32,
    pub weight: f32,
}

/// The *corner* symbols are the preterminals, the first children of binary rules, and the lower
/// symbols under those.
#[derive(Default)]
pub(crate) struct SparseIndex {
    /// Whether first children are right children, so that "first", "last" and "preceding" refer to
    /// the reversed sentence.
    pub(super) is_mirrored: bool,
    /// The preterminals, and each symbol's index among them or [`NONE`].
    pub(super) tags: Vec<u32>,
    pub(super) tag_indices: Vec<u32>,

    pub(super) corners: Vec<u32>,
    /// Between indices of corners. The first list has those that can cover more than one word.
    pub(super) corner_unaries: [FilteredList<Edge>; 2],
    /// The first list has those whose first child can cover more than one word. Their contexts are
    /// those of the position between the children.
    pub(super) groups: [FilteredList<Group>; 2],
    /// A symbol and a log weight for each rule of a group.
    pub(super) second_children: Vec<(u32, f32)>,

    /// The first list has those whose first child can cover more than one word.
    pub(super) pairs: [FilteredList<Pair>; 2],
    /// The rules of the symbols that are not corners, by parent. A binary rule's child is a pair's id.
    pub(super) other_binaries: FilteredList<Edge>,
    pub(super) other_unaries: FilteredList<Edge>,
}

#[derive(Clone, Copy)]
struct BinaryRule {
    parent: u32,
    first_child: u32,
    second_child: u32,
    weight: f32,
}

#[derive(Clone, Copy, Default)]
struct SymbolProperties {
    /// The tags of its first word and of its last, and of the word before it in a complete tree.
    first_tags: TagSet,
    last_tags: TagSet,
    preceding_tags: TagSet,
    /// Whether it can cover more than one word.
    is_phrasal: bool,
    is_corner: bool,
    corner_index: u32,
}

impl SparseIndex {
    /// Indexes `grammar`. `preterminals` must include every symbol that a word can have.
    pub fn new(
        grammar: &BinarizedGrammar,
        preterminals: impl Iterator<Item = u32>,
    ) -> Result<Self> {
        let is_mirrored = count_right_children(grammar)? < grammar.pairs.lefts.len();
        let mut index = Self { is_mirrored, ..Self::default() };
        index.tag_indices.try_fill(grammar.symbols.len(), NONE)?;
        for symbol in preterminals {
            if index.tag_indices[symbol as usize] == NONE {
                index.tag_indices[symbol as usize] = index.tags.len() as u32;
                index.tags.try_push(symbol)?;
            }
        }
        let (mut binaries, mut unaries) = collect_rules(grammar, is_mirrored)?;
        let mut symbols = index.compute_properties(&binaries, &unaries)?;
        for (symbol, properties) in (0..).zip(&mut symbols) {
            if properties.is_corner {
                properties.corner_index = index.corners.len() as u32;
                index.corners.try_push(symbol)?;
            }
        }
        // Consecutive rules of corners have different parents, so that none waits for a store.
        unaries.sort_unstable_by_key(|rule| match symbols[rule.parent as usize].is_corner {
            true => (true, rule.child, rule.parent),
            false => (false, rule.parent, rule.child),
        });
        unaries.into_iter().try_for_each(|rule| index.add_unary(rule, &symbols))?;
        let get_key = |rule: &BinaryRule| match symbols[rule.parent as usize].is_corner {
            true => (true, rule.first_child, rule.parent),
            // Rows are in the order of their symbols, so these are read at ascending addresses.
            false => (false, rule.second_child, rule.first_child),
        };
        binaries.sort_unstable_by_key(get_key);
        let mut other_binaries = Vec::new();
        for rules in binaries.chunk_by(|a, b| get_key(a) == get_key(b)) {
            match symbols[rules[0].parent as usize].is_corner {
                true => index.add_group(rules, &symbols)?,
                false => index.add_pair(rules, &symbols, &mut other_binaries)?,
            }
        }
        other_binaries.sort_unstable_by_key(|(rule, _)| (rule.parent, rule.child));
        for (rule, context) in other_binaries {
            index.other_binaries.push(rule, context)?;
        }
        Ok(index)
    }

    pub(super) fn symbol_count(&self) -> usize {
        self.tag_indices.len()
    }

    pub(super) fn group_count(&self) -> usize {
        self.groups[0].len() + self.groups[1].len()
    }

    pub(super) fn pair_count(&self) -> usize {
        self.pairs[0].len() + self.pairs[1].len()
    }

    fn compute_properties(
        &self,
        binaries: &[BinaryRule],
        unaries: &[Edge],
    ) -> Result<Vec<SymbolProperties>> {
        let mut symbols = Vec::new();
        let initial = SymbolProperties { preceding_tags: BOUNDARY, ..SymbolProperties::default() };
        symbols.try_fill(self.symbol_count(), initial)?;
        for (tag_index, &tag) in self.tags.iter().enumerate() {
            symbols[tag as usize].first_tags = get_tag_bit(tag_index);
            symbols[tag as usize].is_corner = true;
            symbols[tag as usize].last_tags = get_tag_bit(tag_index);
        }
        let unary_edges = unaries.iter().map(|rule| [rule.child, rule.parent]);
        let first_edges =
            binaries.iter().map(|rule| [rule.first_child, rule.parent]).chain(unary_edges.clone());
        let last_edges =
            binaries.iter().map(|rule| [rule.second_child, rule.parent]).chain(unary_edges);
        propagate_tags(&mut symbols, |symbol| &mut symbol.first_tags, first_edges.clone())?;
        propagate_tags(&mut symbols, |symbol| &mut symbol.last_tags, last_edges)?;
        for rule in binaries {
            symbols[rule.second_child as usize].preceding_tags |=
                symbols[rule.first_child as usize].last_tags;
            symbols[rule.first_child as usize].is_corner = true;
            symbols[rule.parent as usize].is_phrasal = true;
        }
        let downward_edges = first_edges.map(|[child, parent]| [parent, child]);
        propagate_tags(&mut symbols, |symbol| &mut symbol.preceding_tags, downward_edges)?;
        for rule in unaries {
            let (upper, lower) = (rule.parent as usize, rule.child as usize);
            symbols[lower].is_corner |= symbols[upper].is_corner;
            symbols[upper].is_phrasal |= symbols[lower].is_phrasal;
        }
        Ok(symbols)
    }

    fn add_unary(&mut self, rule: Edge, symbols: &[SymbolProperties]) -> Result<()> {
        let (parent, child) = (&symbols[rule.parent as usize], &symbols[rule.child as usize]);
        if !parent.is_corner {
            return self.other_unaries.push(rule, create_context(parent, child));
        }
        let rule = Edge { parent: parent.corner_index, child: child.corner_index, ..rule };
        self.corner_unaries[usize::from(!child.is_phrasal)]
            .push(rule, create_context(parent, child))
    }

    /// Adds `rules`, which share a corner parent and a first child.
    fn add_group(&mut self, rules: &[BinaryRule], symbols: &[SymbolProperties]) -> Result<()> {
        let (parent, child) =
            (&symbols[rules[0].parent as usize], &symbols[rules[0].first_child as usize]);
        let mut context = Context { first_tags: 0, preceding_tags: child.last_tags };
        let start = self.second_children.len();
        for rule in rules {
            context.first_tags |= symbols[rule.second_child as usize].first_tags;
            self.second_children.try_push((rule.second_child, rule.weight))?;
        }
        let rules = Run::new(start, self.second_children.len());
        let group = Group { parent: parent.corner_index, first_child: child.corner_index, rules };
        self.groups[usize::from(!child.is_phrasal)].push(group, context)
    }

    /// Adds the pair of children that `rules` share, and appends the rules to `edges`. The pair fits
    /// every context that one of them fits.
    fn add_pair(
        &mut self,
        rules: &[BinaryRule],
        symbols: &[SymbolProperties],
        edges: &mut Vec<(Edge, Context)>,
    ) -> Result<()> {
        let (id, child) = (self.pair_count() as u32, &symbols[rules[0].first_child as usize]);
        let mut context = Context { first_tags: child.first_tags, preceding_tags: 0 };
        for &BinaryRule { parent, weight, .. } in rules {
            let rule_context = create_context(&symbols[parent as usize], child);
            context.preceding_tags |= rule_context.preceding_tags;
            edges.try_push((Edge { parent, child: id, weight }, rule_context))?;
        }
        let pair =
            Pair { id, first_child: child.corner_index, second_child: rules[0].second_child };
        self.pairs[usize::from(!child.is_phrasal)].push(pair, context)
    }
}

/// The context in which `parent` can start with `first_child`.
fn create_context(parent: &SymbolProperties, first_child: &SymbolProperties) -> Context {
    Context { first_tags: first_child.first_tags, preceding_tags: parent.preceding_tags }
}

/// The number of symbols that are the right child of some rule.
fn count_right_children(grammar: &BinarizedGrammar) -> Result<usize> {
    let mut is_right_child = Vec::new();
    is_right_child.try_fill(grammar.symbols.len(), false)?;
    grammar.pairs.rights.iter().for_each(|right| is_right_child[right.symbol as usize] = true);
    Ok(is_right_child.into_iter().filter(|&is_child| is_child).count())
}

/// The binary rules, and the best unary rule between each two symbols.
fn collect_rules(
    grammar: &BinarizedGrammar,
    is_mirrored: bool,
) -> Result<(Vec<BinaryRule>, Vec<Edge>)> {
    let (mut binaries, mut unaries) = (Vec::new(), Vec::new());
    for ([parent, left, right], rule) in grammar.shapes().zip(&*grammar.rules) {
        if right != NONE {
            let (first_child, second_child) =
                if is_mirrored { (right, left) } else { (left, right) };
            binaries.try_push(BinaryRule {
                parent,
                first_child,
                second_child,
                weight: rule.weight.log_best,
            })?;
        }
    }
    for parent in grammar.uppers() {
        for group in grammar.groups_of(parent) {
            unaries.try_push(Edge { parent, child: group.left, weight: group.weight.log_best })?;
        }
    }
    Ok((binaries, unaries))
}

/// For each edge `[from, to]`, adds the tags of `from` to those of `to`, until nothing changes.
fn propagate_tags(
    symbols: &mut [SymbolProperties],
    get_tags: impl Fn(&mut SymbolProperties) -> &mut TagSet,
    mut edges: impl Iterator<Item = [u32; 2]>,
) -> Result<()> {
    // The edges from each symbol are a linked list of targets.
    let (mut first_links, mut links, mut queue) = (Vec::new(), Vec::new(), Vec::new());
    first_links.try_fill(symbols.len(), NONE)?;
    edges.try_for_each(|[from, to]| {
        let next = std::mem::replace(&mut first_links[from as usize], links.len() as u32);
        links.try_push((to, next))
    })?;
    (0..symbols.len() as u32).try_for_each(|symbol| queue.try_push(symbol))?;
    // A symbol is queued again only when it gains a bit, so at most 64 times.
    let mut position = 0;
    while let Some(&from) = queue.get(position) {
        let (tags, mut link) = (*get_tags(&mut symbols[from as usize]), first_links[from as usize]);
        while let Some(&(to, next)) = links.get(link as usize) {
            let target = get_tags(&mut symbols[to as usize]);
            if tags & !*target != 0 {
                *target |= tags;
                queue.try_push(to)?;
            }
            link = next;
        }
        position += 1;
    }
    Ok(())
}
