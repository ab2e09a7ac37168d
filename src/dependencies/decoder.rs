//! The highest-scoring dependency tree with one root, in quadratic time.
//!
//! This is the Chu-Liu-Edmonds algorithm in Tarjan's form for dense graphs. Arcs from the root take
//! no part in the contractions, which therefore end in one component; its best root arc is then
//! the only one. That is the optimum under an infinite penalty for each root arc.

use crate::Result;
use crate::memory::Grow;

const NO_PARENT: usize = usize::MAX;

/// A token, or a contracted cycle of components.
#[derive(Clone, Copy)]
struct Component {
    /// The row of the score matrix that has its incoming arcs.
    row: usize,
    /// The component into which it was contracted.
    parent: usize,
    /// Its best incoming arc: the index of the dependent token, the head's number, and the score.
    dependent: usize,
    head: usize,
    score: f32,
    is_on_path: bool,
    /// Whether an arc into an enclosing component has replaced its incoming arc.
    is_replaced: bool,
}

impl Component {
    fn new(row: usize) -> Self {
        let (parent, is_on_path, is_replaced) = (NO_PARENT, false, false);
        Self { row, parent, dependent: row, head: 0, score: 0.0, is_on_path, is_replaced }
    }
}

/// The key of the first highest score. It is the first key if the scores are not comparable.
pub(super) fn find_best<Key>(candidates: impl Iterator<Item = (Key, f32)>) -> Option<Key> {
    candidates.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|best| best.0)
}

/// The scratch memory for decoding.
#[derive(Default)]
pub(super) struct TreeDecoder {
    heads: Vec<usize>,
    /// The tokens, and then the cycles in order of contraction.
    components: Vec<Component>,
    /// For each token, its outermost component. The check for cycles uses it for its marks.
    token_components: Vec<usize>,
    /// Components, each of which has its best incoming arc from the next.
    path: Vec<usize>,
    /// For each score in a cycle's row, the index of the token that the arc enters.
    dependents: Vec<u16>,
}

impl TreeDecoder {
    pub fn reserve(&mut self, token_count: usize) -> Result<()> {
        self.heads.try_reserve_total(token_count)?;
        self.components.try_reserve_total(2 * token_count)?;
        self.token_components.try_reserve_total(token_count)?;
        self.path.try_reserve_total(token_count)?;
        self.dependents.try_reserve_total(token_count * (token_count + 1))
    }

    /// Returns the head of each token. `scores` has a row of `stride` floats for each of 1 to
    /// 65,536 tokens, indexed by head, and is overwritten. The result is a tree for any scores.
    pub fn decode(&mut self, scores: &mut [f32], stride: usize) -> Result<&[usize]> {
        let token_count = scores.len() / stride;
        self.reserve(token_count)?;
        self.heads.clear();
        self.heads.extend(scores.chunks_exact(stride).map(|row| {
            find_best(row[..=token_count].iter().copied().enumerate()).expect("a row has a root")
        }));
        if !self.is_tree()? {
            self.contract_cycles(scores, stride)?;
            self.expand_cycles();
        }
        Ok(&self.heads)
    }

    /// Whether `heads` has one root and no cycle.
    fn is_tree(&mut self) -> Result<bool> {
        if self.heads.iter().filter(|&&head| head == 0).count() != 1 {
            return Ok(false);
        }
        // For each token, the first token whose path to the root has visited it.
        let path_starts = &mut self.token_components;
        path_starts.try_fill(self.heads.len(), usize::MAX)?;
        for start in 0..self.heads.len() {
            let mut current = Some(start);
            while let Some(token) = current.filter(|&token| path_starts[token] >= start) {
                if path_starts[token] == start {
                    return Ok(false);
                }
                (path_starts[token], current) = (start, self.heads[token].checked_sub(1));
            }
        }
        Ok(true)
    }

    /// Follows best incoming arcs and contracts each cycle, until one component has all tokens.
    fn contract_cycles(&mut self, scores: &mut [f32], stride: usize) -> Result<()> {
        let token_count = self.heads.len();
        self.dependents.try_grow(token_count * (token_count + 1), 0)?;
        self.components.clear();
        self.components.extend((0..token_count).map(Component::new));
        self.token_components.clear();
        self.token_components.extend(0..token_count);
        self.path.clear();
        let mut current = 0;
        loop {
            let row_index = self.components[current].row;
            let row = &scores[row_index * stride..][..=token_count];
            let heads = (1..).zip(&self.token_components).filter(|(_, owner)| **owner != current);
            let head = find_best(heads.map(|(head, _)| (head, row[head]))).unwrap_or(0);
            let dependent = self.get_dependent(current, head);
            self.components[current] = Component {
                dependent,
                head,
                score: row[head],
                is_on_path: true,
                ..Component::new(row_index)
            };
            if head == 0 {
                return Ok(());
            }
            self.path.push(current);
            current = self.token_components[head - 1];
            if self.components[current].is_on_path {
                current = self.contract_cycle(current, scores, stride);
            }
        }
    }

    /// The token of `component` that its best arc from `head` enters.
    fn get_dependent(&self, component: usize, head: usize) -> usize {
        let token_count = self.heads.len();
        match component < token_count {
            true => component,
            false => {
                self.dependents[self.components[component].row * (token_count + 1) + head].into()
            }
        }
    }

    /// Replaces the path from `first` on with a new component, and returns that. An arc into it
    /// scores its gain over the arc of the cycle that it would replace.
    fn contract_cycle(&mut self, first: usize, scores: &mut [f32], stride: usize) -> usize {
        let (token_count, cycle) = (self.heads.len(), self.components.len());
        let start =
            self.path.iter().rposition(|&member| member == first).expect("it is on the path");
        let cycle_row = self.components[first].row;
        for index in start..self.path.len() {
            let member = self.path[index];
            let Component { row, score, .. } = self.components[member];
            for head in 0..=token_count {
                let gain = scores[row * stride + head] - score;
                if member == first || gain > scores[cycle_row * stride + head] {
                    scores[cycle_row * stride + head] = gain;
                    self.dependents[cycle_row * (token_count + 1) + head] =
                        self.get_dependent(member, head) as u16;
                }
            }
            self.components[member].parent = cycle;
        }
        self.path.truncate(start);
        for owner in &mut self.token_components {
            if self.components[*owner].parent == cycle {
                *owner = cycle;
            }
        }
        self.components.push(Component::new(cycle_row));
        cycle
    }

    /// Sets `heads`, from the outermost component inwards.
    fn expand_cycles(&mut self) {
        for index in (0..self.components.len()).rev() {
            let Component { dependent, head, is_replaced, .. } = self.components[index];
            if !is_replaced {
                self.heads[dependent] = head;
                let mut inner = dependent;
                while inner != index {
                    self.components[inner].is_replaced = true;
                    inner = self.components[inner].parent;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn is_single_rooted_tree(heads: &[usize]) -> bool {
        let reaches_root = |token: usize| {
            let ancestors =
                std::iter::successors(Some(token), |&token| heads[token].checked_sub(1));
            ancestors.take(heads.len() + 1).count() <= heads.len()
        };
        heads.iter().filter(|&&head| head == 0).count() == 1 && (0..heads.len()).all(reaches_root)
    }

    fn sum_scores(scores: &[f32], heads: &[usize]) -> f32 {
        scores.chunks_exact(heads.len() + 1).zip(heads).map(|(row, &head)| row[head]).sum()
    }

    #[test]
    fn the_tree_has_the_score_of_exhaustive_search() {
        let (mut decoder, mut random) = (TreeDecoder::default(), Random::new(0));
        for token_count in 1..=6_usize {
            let stride = token_count + 1;
            let decode_digits = |number: usize| {
                Vec::from_iter(
                    (0..token_count).map(|digit| number / stride.pow(digit as u32) % stride),
                )
            };
            let assignments = (0..stride.pow(token_count as u32)).map(decode_digits);
            let trees = Vec::from_iter(assignments.filter(|heads| is_single_rooted_tree(heads)));
            assert_eq!(trees.len(), token_count.pow(token_count as u32 - 1));
            // Small integers make the sums exact, and ties frequent.
            for value_count in [3, 1000].repeat(40) {
                let draw = |_| (random.bits() % value_count) as f32;
                let scores = Vec::from_iter((0..token_count * stride).map(draw));
                let expected =
                    trees.iter().map(|heads| sum_scores(&scores, heads)).reduce(f32::max);
                let heads = decoder.decode(&mut scores.clone(), stride).unwrap();
                assert!(is_single_rooted_tree(heads), "{scores:?}");
                assert_eq!(Some(sum_scores(&scores, heads)), expected, "{scores:?}");
            }
        }
    }

    #[test]
    fn any_scores_give_a_tree() {
        let values = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 0.0, 1.0];
        let (mut decoder, mut random) = (TreeDecoder::default(), Random::new(1));
        for token_count in (1..100).chain([700]) {
            let stride = token_count + 5;
            for special_rate in [0.0, 0.1, 1.0] {
                let draw = |_| match random.fraction() < special_rate {
                    true => values[random.bits() as usize % values.len()],
                    false => random.fraction() as f32,
                };
                let mut scores = Vec::from_iter((0..token_count * stride).map(draw));
                assert!(is_single_rooted_tree(decoder.decode(&mut scores, stride).unwrap()));
            }
        }
    }
}
