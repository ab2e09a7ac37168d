//! The inside pass, in either semiring.

use std::marker::PhantomData;

use super::pairs::{FLOOR, Pass, Tile};
use super::{Dense, EMPTY, MANY_SYMBOLS, Semiring, Withheld};
use crate::Result;
use crate::chart::ConstraintTable;
use crate::chart::constraints::is_phrase;
use crate::grammar::binarized::{BinarizedGrammar, Pairs, Target};
use crate::memory::Grow;
use crate::simd::{Backend, Kernel, LANES, Vector, prefetch};

/// The vectors of a band. Narrower bands stay in nearer caches, but walk the rules more often.
const BAND: usize = 8;
/// How many symbols ahead a band is prefetched while it is emptied.
const SYMBOLS_AHEAD: u32 = 16;
/// A scaled cell's largest value is near two to this power.
const PEAK: f32 = 20.0;

struct Inside<'a, S, const PREFETCHES: bool> {
    backend: Backend,
    chart: &'a mut Dense,
    grammar: &'a BinarizedGrammar<'a>,
    pairs: &'a Pairs<'a>,
    constraint_tables: &'a [ConstraintTable],
    semiring: PhantomData<S>,
}

impl<S: Semiring, const PREFETCHES: bool> Kernel for Inside<'_, S, PREFETCHES> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        let Self { backend, chart, grammar, pairs, constraint_tables, semiring } = self;
        let vectors = chart.slabs[1].vectors;
        // Sums take whole rows, which is how the outside pass goes back over them.
        let width = if S::SCALED { vectors } else { BAND };
        chart.is_mirrored = !S::SCALED && 2 * pairs.lefts.len() < chart.symbols;
        chart.convert_words::<S>();
        backend.run(FinishLength { chart, grammar, constraint_tables, length: 1, semiring })?;
        for first in (0..vectors).step_by(width).rev() {
            chart.band = first..first + width;
            chart.reversed.bits.fill(0);
            chart.stamps.fill(0);
            for length in 2..=chart.longest() {
                let slab = chart.slabs[length];
                if slab.vectors <= first {
                    break;
                }
                chart.stop.check()?;
                chart.current.clear();
                if slab.vectors > chart.band.end {
                    chart.reopen_rows::<V, S>(length);
                }
                chart.increment_reversed(length);
                if S::SCALED {
                    chart.exponents[slab.before..][..slab.stride].fill(EMPTY);
                    chart.set_factors::<V>(length, true);
                }
                chart.visit_pairs::<V, Self>(pairs, length)?;
                backend.run(FinishLength {
                    chart,
                    grammar,
                    constraint_tables,
                    length,
                    semiring,
                })?;
            }
        }
        Ok(())
    }
}

/// A kernel of its own, so that its code is not duplicated at each use.
struct FinishLength<'a, S> {
    chart: &'a mut Dense,
    grammar: &'a BinarizedGrammar<'a>,
    constraint_tables: &'a [ConstraintTable],
    length: usize,
    semiring: PhantomData<S>,
}

impl<S: Semiring> Kernel for FinishLength<'_, S> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        self.chart.finish_length::<V, S>(self.grammar, self.constraint_tables, self.length)
    }
}

impl<S: Semiring, const PREFETCHES: bool> Pass for Inside<'_, S, PREFETCHES> {
    const PREFETCHES: bool = PREFETCHES;

    /// Sums the children's product over all splits in registers, then adds it to each parent.
    #[inline(always)]
    unsafe fn pair<V: Vector, const T: usize>(
        tile: &mut Tile,
        children: (u32, u32),
        targets: &[Target],
    ) {
        let zero = V::splat(S::ZERO);
        let mut sums = [zero; T];
        for (left, right, factor) in tile.splits(children) {
            for (i, sum) in sums.iter_mut().enumerate() {
                if PREFETCHES {
                    prefetch(tile.inside.wrapping_add(right + i * LANES).wrapping_add(tile.ahead));
                }
                // SAFETY: a tile's offsets have `T` vectors after them.
                unsafe {
                    let mut left = V::load(tile.inside.add(left + i * LANES));
                    if S::SCALED {
                        left = S::times(left, V::load(tile.factors.add(factor + i * LANES)));
                    }
                    *sum = S::add_product(left, V::load(tile.inside.add(right + i * LANES)), *sum);
                }
            }
        }
        let mut any = sums[0];
        for &sum in &sums[1..] {
            any = S::plus(any, sum);
        }
        if any.cmp_gt_mask(zero) == 0 {
            return;
        }
        for (rule, target) in targets.iter().enumerate() {
            if PREFETCHES {
                tile.prefetch_parent::<T>(rule);
            }
            let weight = V::splat(S::of(target.weight));
            let row = tile.open(target.parent, zero);
            for (i, &sum) in sums.iter().enumerate() {
                // SAFETY: as above.
                unsafe {
                    let index = tile.inside.add(row + i * LANES);
                    S::add_product(weight, sum, V::load(index)).store(index);
                }
            }
        }
    }
}

/// Adds `weight` times the row at `from` to the row at `to`, both `floats` long.
#[inline(always)]
pub(super) fn add_row<V: Vector, S: Semiring>(
    values: &mut [f32],
    to: usize,
    from: usize,
    floats: usize,
    weight: f32,
) {
    let [to, from] =
        values.get_disjoint_mut([to..to + floats, from..from + floats]).expect("two rows");
    for (to, from) in to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0) {
        *to = S::add_product(V::splat(weight), V::from_array(from), V::from_array(to)).to_array();
    }
}

impl Dense {
    /// Fills the chart by the rules `pairs` and the grammar's unaries. There is a constraint table
    /// for each sentence.
    pub fn inside<S: Semiring>(
        &mut self,
        backend: Backend,
        grammar: &BinarizedGrammar,
        pairs: &Pairs,
        constraint_tables: &[ConstraintTable],
    ) -> Result<()> {
        assert!(self.symbols == grammar.symbols.len() && self.batch == constraint_tables.len());
        let semiring = PhantomData;
        if !S::SCALED && self.symbols >= MANY_SYMBOLS {
            backend.run(Inside::<S, true> {
                backend,
                chart: self,
                grammar,
                pairs,
                constraint_tables,
                semiring,
            })?;
        } else {
            backend.run(Inside::<S, false> {
                backend,
                chart: self,
                grammar,
                pairs,
                constraint_tables,
                semiring,
            })?;
        }
        if !S::SCALED {
            self.restore_withheld(1);
        }
        Ok(())
    }

    /// Converts the words' weights to the semiring.
    fn convert_words<S: Semiring>(&mut self) {
        let slab = self.slabs[1];
        if S::SCALED {
            self.exponents[..slab.stride].fill(EMPTY);
            self.exponents[..slab.vectors * LANES].fill(0.0);
            return;
        }
        for &symbol in &self.current {
            for value in &mut self.inside[slab.range(symbol)] {
                *value = if *value > 0.0 { value.ln() } else { S::ZERO };
            }
            if self.is_mirrored {
                self.inside[slab.range(symbol)][..(self.slabs.len() - 1) * self.batch].reverse();
            }
        }
    }

    /// Empties the band in the rows of a length that earlier bands have opened.
    #[inline(always)]
    fn reopen_rows<V: Vector, S: Semiring>(&mut self, length: usize) {
        let (slab, band, symbols) = (self.slabs[length], self.in_band(length), self.symbols as u32);
        for symbol in (0..symbols).filter(|&symbol| self.live.has(symbol, length)) {
            self.stamps[symbol as usize] = length as u32;
            self.current.push(symbol);
            let next = symbol + SYMBOLS_AHEAD;
            let next = if next < symbols && self.live.has(next, length) { next } else { symbol };
            for index in band.clone().step_by(LANES) {
                prefetch(self.inside.as_ptr().wrapping_add(slab.row(next) + index));
                V::splat(S::ZERO).write(&mut self.inside[slab.row(symbol) + index..]);
            }
        }
    }

    /// Applies scaling, unary rules and constraints to the cells of one length.
    #[inline(always)]
    fn finish_length<V: Vector, S: Semiring>(
        &mut self,
        grammar: &BinarizedGrammar,
        constraint_tables: &[ConstraintTable],
        length: usize,
    ) -> Result<()> {
        // A longer phrase has a lower symbol, but one over a word has only an upper symbol.
        if length > 1 {
            self.clear_bracket_splits::<S>(grammar, constraint_tables, length);
        }
        if S::SCALED {
            self.rescale::<V>(length);
        }
        self.apply_unaries::<V, S>(grammar, length);
        for (sentence, constraints) in constraint_tables.iter().enumerate() {
            if !constraints.is_empty() {
                self.apply_constraints::<V, S>(grammar, constraints, sentence, length)?;
            }
        }
        if length == 1 {
            self.clear_bracket_splits::<S>(grammar, constraint_tables, length);
        }
        Ok(())
    }

    /// Clears the phrases of one length that split a pair of brackets.
    fn clear_bracket_splits<S: Semiring>(
        &mut self,
        grammar: &BinarizedGrammar,
        constraint_tables: &[ConstraintTable],
        length: usize,
    ) {
        let (slab, band) = (self.slabs[length], self.in_band(length));
        let tables = constraint_tables.iter().enumerate();
        for (sentence, constraints) in tables.filter(|(_, table)| table.has_brackets()) {
            for start in 0..(self.words[sentence] + 1).saturating_sub(length) as u32 {
                let (end, lane) = (start + length as u32, self.lane(sentence, start, length));
                if !constraints.splits_brackets(start, end) || !band.contains(&lane) {
                    continue;
                }
                for &symbol in &self.current {
                    let is_tag = |tag| self.value::<S>(sentence, tag, start, end) > S::ZERO;
                    if is_phrase(grammar, symbol, length, is_tag) {
                        self.inside[slab.row(symbol) + lane] = S::ZERO;
                    }
                }
            }
        }
    }

    /// Scales each cell so that its largest value is near `2^PEAK`.
    #[inline(always)]
    fn rescale<V: Vector>(&mut self, length: usize) {
        let slab = self.slabs[length];
        let floats = slab.vectors * LANES;
        let scales = self.factors[..floats].as_chunks_mut().0;
        scales.fill([0.0; LANES]);
        for &symbol in &self.current {
            for (largest, values) in
                scales.iter_mut().zip(self.inside[slab.range(symbol)].as_chunks().0)
            {
                *largest = V::from_array(largest).max(V::from_array(values)).to_array();
            }
        }
        for (scale, exponent) in
            scales.iter_mut().zip(self.exponents[slab.before..].as_chunks_mut().0)
        {
            let largest = V::from_array(scale);
            let shift = largest.log2_whole().sub(V::splat(PEAK)).max(V::splat(-127.0));
            let filled = largest.cmp_gt_mask(V::splat(0.0));
            *exponent =
                V::from_array(exponent).add(shift).select(filled, V::splat(EMPTY)).to_array();
            *scale = V::splat(0.0).sub(shift).exp2_whole().to_array();
        }
        for &symbol in &self.current {
            for (scale, values) in
                scales.iter().zip(self.inside[slab.range(symbol)].as_chunks_mut().0)
            {
                *values = V::from_array(values)
                    .mul(V::from_array(scale))
                    .keep_above(V::splat(FLOOR))
                    .to_array();
            }
        }
    }

    #[inline(always)]
    fn apply_unaries<V: Vector, S: Semiring>(&mut self, grammar: &BinarizedGrammar, length: usize) {
        let (slab, band) = (self.slabs[length], self.in_band(length));
        for upper in grammar.uppers() {
            for group in grammar.groups_of(upper) {
                if self.live.has(group.left, length) {
                    let row = self.open_row(upper, length, S::ZERO) + band.start;
                    let (from, floats) = (slab.row(group.left) + band.start, band.len());
                    add_row::<V, S>(&mut self.inside, row, from, floats, S::of(group.weight));
                }
            }
        }
    }

    /// Recomputes, rule by rule, the cells of one length that the constraint table restricts.
    #[inline(always)]
    fn apply_constraints<V: Vector, S: Semiring>(
        &mut self,
        grammar: &BinarizedGrammar,
        constraints: &ConstraintTable,
        sentence: usize,
        length: usize,
    ) -> Result<()> {
        let slab = self.slabs[length];
        for start in 0..(self.words[sentence] + 1).saturating_sub(length) as u32 {
            let (end, lane) = (start + length as u32, self.lane(sentence, start, length));
            if constraints.is_open(start, end) || !self.in_band(length).contains(&lane) {
                continue;
            }
            for &upper in self.current.iter().filter(|&&symbol| grammar.is_upper(symbol)) {
                let mut sum = V::splat(S::ZERO);
                for group in grammar.groups_of(upper) {
                    let child = self.value::<S>(sentence, group.left, start, end);
                    for rule in group.rules.range() {
                        if child > S::ZERO
                            && constraints.allows_unary(
                                grammar,
                                rule as u32,
                                group.left,
                                start,
                                end,
                            )
                        {
                            let weight = S::of(grammar.rules[rule].weight);
                            sum = S::add_product(V::splat(weight), V::splat(child), sum);
                        }
                    }
                }
                self.inside[slab.row(upper) + lane] = sum.to_array()[0];
            }
            for &symbol in &self.current {
                let index = slab.row(symbol) + lane;
                if self.inside[index] > S::ZERO
                    && !constraints.allows_child(grammar, symbol, start, end)
                {
                    let value = std::mem::replace(&mut self.inside[index], S::ZERO);
                    self.withheld.try_push(Withheld { length, index, value })?;
                }
            }
        }
        Ok(())
    }
}
