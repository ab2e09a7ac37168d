//! Segments frames by dynamic programming, and clusters the segments into units with k-means.

use fastrand::Rng;
use ndarray::prelude::*;

use super::statistics::compute_class_means;

const MAX_SEGMENT_SECONDS: f32 = 0.3;
/// The number of frames on which the penalty of a segment is calibrated, and the bisection steps.
const CALIBRATION_FRAMES: usize = 20_000;
const BISECTION_STEPS: usize = 12;
const KMEANS_ITERATIONS: usize = 12;

/// Consecutive segments of frames.
pub(super) struct Segments {
    lengths: Vec<usize>,
    /// The mean of each segment, at unit norm.
    means: Array2<f32>,
}

fn normalize_rows(rows: &mut Array2<f32>) {
    for mut row in rows.outer_iter_mut() {
        row /= row.dot(&row).sqrt().max(1e-12);
    }
}

/// Returns `‖sum‖² / length` for the segment of each last frame and length. Its squared distance from
/// its mean is a constant minus that gain.
fn compute_gains(frames: &Array2<f32>, max_length: usize) -> Array2<f32> {
    let mut gains = Array2::zeros((frames.nrows(), max_length));
    // The squared norms of the sums that end at the previous frame, by length.
    let mut squares = vec![0.0_f32; max_length + 1];
    for block_start in (0..frames.nrows()).step_by(max_length) {
        let (first, block_end) =
            (block_start.saturating_sub(max_length), frames.nrows().min(block_start + max_length));
        let products = frames
            .slice(s![block_start..block_end, ..])
            .dot(&frames.slice(s![first..block_end, ..]).t());
        for (last, products) in (block_start..).zip(products.outer_iter()) {
            let (mut cross_terms, mut shorter_square) = (-products[last - first], 0.0);
            for (length, gain) in (1..=last + 1).zip(gains.row_mut(last)) {
                cross_terms += 2.0 * products[last + 1 - length - first];
                shorter_square =
                    std::mem::replace(&mut squares[length], shorter_square + cross_terms);
                *gain = squares[length] / length as f32;
            }
        }
    }
    gains
}

/// Returns the lengths of the segments that maximize the total gain minus `penalty` for each.
fn find_best_lengths(gains: ArrayView2<f32>, penalty: f32) -> Vec<usize> {
    let (mut totals, mut last_lengths) = (vec![0.0_f64], vec![0]);
    for gains in gains.outer_iter() {
        let (mut best_total, mut best_length) = (f64::NEG_INFINITY, 1);
        let gains = gains.to_slice().expect("the rows are contiguous");
        for (length, (&gain, total)) in (1..).zip(gains.iter().zip(totals.iter().rev())) {
            if total + f64::from(gain) > best_total {
                (best_total, best_length) = (total + f64::from(gain), length);
            }
        }
        totals.push(best_total - f64::from(penalty));
        last_lengths.push(best_length);
    }
    let (mut lengths, mut end) = (Vec::new(), gains.nrows());
    while end > 0 {
        lengths.push(last_lengths[end]);
        end -= last_lengths[end];
    }
    lengths.reverse();
    lengths
}

/// Returns the index of the first maximum.
pub(super) fn find_argmax(values: impl IntoIterator<Item = f32>) -> usize {
    let keep_best =
        |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
    values.into_iter().enumerate().fold((0, f32::NEG_INFINITY), keep_best).0
}

impl Segments {
    /// Segments `frames`, whose mean is zero, at about `segment_rate` segments a second.
    pub fn new(mut frames: Array2<f32>, frame_rate: u32, segment_rate: f32) -> Self {
        frames /= &frames.pow2().sum_axis(Axis(0)).mapv(|squares| squares.max(1e-12).powf(0.25));
        normalize_rows(&mut frames);
        let gains =
            compute_gains(&frames, (MAX_SEGMENT_SECONDS * frame_rate as f32).ceil() as usize);
        let sample = gains.slice(s![..frames.nrows().min(CALIBRATION_FRAMES), ..]);
        let expected_count = sample.nrows() as f32 * segment_rate / frame_rate as f32;
        let (mut low, mut high) = (0.0, 8.0);
        for _ in 0..BISECTION_STEPS {
            let penalty = f32::midpoint(low, high);
            let is_too_fine = find_best_lengths(sample, penalty).len() as f32 > expected_count;
            *if is_too_fine { &mut low } else { &mut high } = penalty;
        }
        let lengths = find_best_lengths(gains.view(), high);
        let (mut means, mut rows) =
            (Array2::zeros((lengths.len(), frames.ncols())), frames.outer_iter());
        for (mut mean, &length) in means.outer_iter_mut().zip(&lengths) {
            rows.by_ref().take(length).for_each(|row| mean += &row);
        }
        normalize_rows(&mut means);
        Self { lengths, means }
    }

    /// Returns the unit of each segment, by k-means with k-means++ initialization.
    pub fn cluster(&self, unit_count: usize, random: &mut Rng) -> Vec<u16> {
        let points = &self.means;
        let mut centroids = Array2::zeros((unit_count, points.ncols()));
        let mut distances = Array1::from_elem(points.nrows(), 4.0_f32);
        for mut centroid in centroids.outer_iter_mut() {
            let mut remaining = random.f32() * distances.sum();
            let index = distances.iter().position(|distance| {
                remaining -= distance;
                remaining <= 0.0
            });
            centroid.assign(&points.row(index.unwrap_or(0)));
            distances.zip_mut_with(&points.dot(&centroid), |distance, product| {
                *distance = distance.min((2.0 - 2.0 * product).max(0.0));
            });
        }
        let mut units = Vec::new();
        for _ in 0..KMEANS_ITERATIONS {
            let scores = points.dot(&centroids.t()) - centroids.pow2().sum_axis(Axis(1)) * 0.5;
            let rows = scores.as_slice().expect("the product is row-major").chunks(unit_count);
            units = rows.map(|row| find_argmax(row.iter().copied()) as u16).collect();
            centroids = compute_class_means(points.view(), &units, unit_count).0;
        }
        units
    }

    /// Repeats the label of each segment for each of its frames.
    pub fn expand_labels(&self, labels: impl IntoIterator<Item = u16>) -> Vec<u16> {
        labels
            .into_iter()
            .zip(&self.lengths)
            .flat_map(|(label, &length)| std::iter::repeat_n(label, length))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constant_runs_become_segments_and_equal_runs_share_a_unit() {
        let (lengths, axes) = ([3, 9, 2, 14, 5, 7], [0, 1, 2, 0, 2, 1]);
        let columns: Vec<_> =
            axes.iter().zip(lengths).flat_map(|(&axis, length)| vec![axis; length]).collect();
        let frames = Array2::from_shape_fn((40, 3), |(row, column)| {
            f32::from(columns[row] == column) - 0.33
        });
        let segments = Segments::new(frames, 50, 7.6);
        assert_eq!(segments.lengths, lengths);
        let units = segments.cluster(3, &mut Rng::with_seed(0));
        assert_eq!([units[3], units[4], units[5]], [units[0], units[2], units[1]]);
        assert!(units[0] != units[1] && units[1] != units[2] && units[0] != units[2]);
    }
}
