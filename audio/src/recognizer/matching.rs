//! Maps units to phones, so that the n-gram statistics of the speech match those of the text.

use ndarray::linalg::general_mat_mul;
use ndarray::prelude::*;

use super::network::{Adam, apply_softmax};

const LEARNING_RATE: f32 = 0.2;
/// The probability that is added to each predicted pair and triple.
const PAIR_SMOOTHING: f32 = 1e-6;
const TRIPLE_SMOOTHING: f32 = 1e-7;

/// The relative frequencies of the n-grams of a sequence whose repeats are merged.
pub(super) struct NgramTables {
    pub unigrams: Array1<f32>,
    /// The pairs at distances 1, 2 and 3.
    pairs: [Array2<f32>; 3],
    /// The triples that occur, sorted.
    triples: Vec<([usize; 3], f32)>,
}

impl NgramTables {
    pub fn new(symbols: &[u16], symbol_count: usize) -> Self {
        let mut symbols = symbols.to_vec();
        symbols.dedup();
        let mut unigrams = Array1::zeros(symbol_count);
        symbols.iter().for_each(|&symbol| unigrams[usize::from(symbol)] += 1.0);
        let total = symbols.len().max(1) as f32;
        let pairs = [1, 2, 3].map(|distance| {
            let mut counts = Array2::<f32>::zeros((symbol_count, symbol_count));
            for window in symbols.windows(distance + 1) {
                counts[[window[0], window[distance]].map(usize::from)] += 1.0;
            }
            counts / total
        });
        let mut windows: Vec<[u16; 3]> = symbols.array_windows().copied().collect();
        windows.sort_unstable();
        let runs = windows.chunk_by(|a, b| a == b);
        let triples = runs.map(|run| (run[0].map(usize::from), run.len() as f32 / total)).collect();
        Self { unigrams: unigrams / total, pairs, triples }
    }
}

/// The sum of KL(text ‖ predicted) over the tables, as a function of the probabilities of each unit's phones.
struct Objective<'a> {
    units: &'a NgramTables,
    text: &'a NgramTables,
    /// The unit triples, grouped by their first two units.
    groups: Vec<&'a [([usize; 3], f32)]>,
    /// For each group, the probabilities of its second phone, and the weighted sum of those of its third.
    seconds: Array2<f32>,
    thirds: Array2<f32>,
    /// For each first unit, the joint frequencies of the second and third phones.
    continuations: Array2<f32>,
}

fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

fn get_row(matrix: &Array2<f32>, index: usize) -> &[f32] {
    &matrix.as_slice().expect("the matrix is row-major")[index * matrix.ncols()..][..matrix.ncols()]
}

fn get_row_mut(matrix: &mut Array2<f32>, index: usize) -> &mut [f32] {
    let length = matrix.ncols();
    &mut matrix.as_slice_mut().expect("the matrix is row-major")[index * length..][..length]
}

impl<'a> Objective<'a> {
    fn new(units: &'a NgramTables, text: &'a NgramTables) -> Self {
        let groups: Vec<_> = units.triples.chunk_by(|a, b| a.0[..2] == b.0[..2]).collect();
        let phone_count = text.unigrams.len();
        let seconds = Array2::zeros((groups.len(), phone_count));
        let continuations = Array2::zeros((units.unigrams.len(), phone_count * phone_count));
        Self { units, text, groups, thirds: seconds.clone(), seconds, continuations }
    }

    /// Returns the gradient at `mapping`, and calls `add_term` with each expected and predicted frequency.
    fn compute_gradient(
        &mut self,
        mapping: &Array2<f32>,
        mut add_term: impl FnMut(f32, f32),
    ) -> Array2<f32> {
        let mut differentiate = |expected: f32, predicted: f32| {
            add_term(expected, predicted);
            -expected / predicted
        };
        let mut gradient = Array2::zeros(mapping.dim());
        for (unit_pairs, phone_pairs) in self.units.pairs.iter().zip(&self.text.pairs) {
            let (right, left) = (unit_pairs.dot(mapping), unit_pairs.t().dot(mapping));
            let mut derivatives = mapping.t().dot(&right);
            derivatives.zip_mut_with(phone_pairs, |value, &expected| {
                *value = differentiate(expected, *value + PAIR_SMOOTHING)
            });
            general_mat_mul(1.0, &right, &derivatives.t(), 1.0, &mut gradient);
            general_mat_mul(1.0, &left, &derivatives, 1.0, &mut gradient);
        }

        let Self { groups, seconds, thirds, continuations, .. } = self;
        let phone_count = mapping.ncols();
        let square = (phone_count, phone_count);
        // The first unit and the range of each run of groups that share it.
        let runs = groups.chunk_by(|a, b| a[0].0[0] == b[0].0[0]).scan(0, |end, run| {
            *end += run.len();
            Some((run[0][0].0[0], *end - run.len()..*end))
        });
        thirds.fill(0.0);
        for (index, group) in groups.iter().enumerate() {
            get_row_mut(seconds, index).copy_from_slice(get_row(mapping, group[0].0[1]));
            for &([_, _, third], frequency) in *group {
                add_scaled(get_row_mut(thirds, index), frequency, get_row(mapping, third));
            }
        }
        for (first, range) in runs.clone() {
            let mut joint = continuations
                .row_mut(first)
                .into_shape_with_order(square)
                .expect("a row is a square");
            let rows = s![range, ..];
            general_mat_mul(1.0, &seconds.slice(rows).t(), &thirds.slice(rows), 0.0, &mut joint);
        }
        let predicted = mapping.t().dot(&*continuations);
        let mut derivatives = Array2::zeros(predicted.dim());
        for &([first, second, third], expected) in &self.text.triples {
            let index = [first, second * phone_count + third];
            derivatives[index] = differentiate(expected, predicted[index] + TRIPLE_SMOOTHING);
        }
        general_mat_mul(1.0, &*continuations, &derivatives.t(), 1.0, &mut gradient);
        let joint_gradients = mapping.dot(&derivatives);
        for (first, range) in runs {
            let joint_gradient = joint_gradients
                .row(first)
                .into_shape_with_order(square)
                .expect("a row is a square");
            let rows = s![range.clone(), ..];
            let second_gradients = thirds.slice(rows).dot(&joint_gradient.t());
            let third_gradients = seconds.slice(rows).dot(&joint_gradient);
            for (index, group) in groups[range].iter().enumerate() {
                add_scaled(
                    get_row_mut(&mut gradient, group[0].0[1]),
                    1.0,
                    get_row(&second_gradients, index),
                );
                for &([_, _, third], frequency) in *group {
                    add_scaled(
                        get_row_mut(&mut gradient, third),
                        frequency,
                        get_row(&third_gradients, index),
                    );
                }
            }
        }
        gradient
    }

    fn compute_loss(&mut self, mapping: &Array2<f32>) -> f32 {
        let mut loss = 0.0;
        self.compute_gradient(mapping, |expected, predicted| {
            loss += f64::from(expected * (expected / predicted).max(f32::MIN_POSITIVE).ln());
        });
        loss as f32
    }
}

/// Optimizes `logits`, which have a row for each unit and a column for each phone. Returns the
/// probabilities of each unit's phones, and their loss.
pub(super) fn match_units(
    units: &NgramTables,
    text: &NgramTables,
    mut logits: Array2<f32>,
    step_count: usize,
) -> (Array2<f32>, f32) {
    let (mut objective, mut adam) = (Objective::new(units, text), Adam::new(logits.dim()));
    for _ in 0..step_count {
        let mapping = apply_softmax(logits.clone());
        let gradient = objective.compute_gradient(&mapping, |_, _| ()) * &mapping;
        let row_sums = gradient.sum_axis(Axis(1)).insert_axis(Axis(1));
        adam.update(&mut logits, &(gradient - mapping * row_sums), LEARNING_RATE);
    }
    let mapping = apply_softmax(logits);
    let loss = objective.compute_loss(&mapping);
    (mapping, loss)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_equals_finite_differences() {
        let mut random = fastrand::Rng::with_seed(1);
        let [units, text] = [5, 3].map(|count| {
            NgramTables::new(&Vec::from_iter((0..60).map(|_| random.u16(0..count))), count.into())
        });
        let mapping = apply_softmax(Array2::from_shape_simple_fn((5, 3), || 2.0 * random.f32()));
        let mut objective = Objective::new(&units, &text);
        for (index, derivative) in objective.compute_gradient(&mapping, |_, _| ()).indexed_iter() {
            let [above, below] = [1e-3, -1e-3].map(|step| {
                let mut perturbed = mapping.clone();
                perturbed[index] += step;
                objective.compute_loss(&perturbed)
            });
            assert!(((above - below) / 2e-3 - derivative).abs() < 5e-3, "{index:?}");
        }
    }
}
