//! Principal components, linear discriminants and Gaussian classifiers.

use nalgebra::DMatrix;
use ndarray::prelude::*;

/// The variance, as a fraction of the mean variance, that is added in each direction before whitening.
const RIDGE: f32 = 1e-5;
/// The iterations and the additional dimensions of subspace iteration.
const SUBSPACE_ITERATIONS: usize = 4;
const OVERSAMPLING: usize = 32;

/// Returns the eigenvalues of a symmetric matrix in decreasing order, and its eigenvectors as columns.
fn decompose_symmetric(matrix: &Array2<f32>) -> (Array1<f32>, Array2<f32>) {
    let size = matrix.nrows();
    // A value that is not finite would keep the iteration from converging.
    let get_value = |row, column| {
        Some(f64::from(matrix[[row, column]])).filter(|x| x.is_finite()).unwrap_or(0.0)
    };
    let eigen = DMatrix::from_fn(size, size, get_value).symmetric_eigen();
    let mut order = Vec::from_iter(0..size);
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    (
        order.iter().map(|&index| eigen.eigenvalues[index] as f32).collect(),
        Array2::from_shape_fn((size, size), |(row, column)| {
            eigen.eigenvectors[(row, order[column])] as f32
        }),
    )
}

/// Returns the matrix that transforms rows with `covariance` to the identity covariance.
fn compute_whitening(covariance: &Array2<f32>) -> Array2<f32> {
    let (variances, axes) = decompose_symmetric(covariance);
    let ridge = RIDGE * variances.mean().unwrap_or(0.0) + 1e-12;
    axes / variances.mapv(|variance| (variance.max(0.0) + ridge).sqrt())
}

pub(super) fn compute_mean(rows: ArrayView2<f32>) -> Array1<f32> {
    rows.sum_axis(Axis(0)) / rows.nrows().max(1) as f32
}

/// Returns the covariance of rows whose mean is zero.
fn compute_covariance(rows: ArrayView2<f32>) -> Array2<f32> {
    rows.t().dot(&rows) / rows.nrows().max(1) as f32
}

/// Returns up to `count` principal axes of `rows`, whose mean is zero, as columns.
pub(super) fn compute_principal_axes(rows: ArrayView2<f32>, count: usize) -> Array2<f32> {
    let (covariance, size) = (compute_covariance(rows), rows.ncols());
    if size <= 2 * count {
        return decompose_symmetric(&covariance).1.slice(s![.., ..count.min(size)]).to_owned();
    }
    let mut random = fastrand::Rng::with_seed(0);
    let mut basis =
        Array2::from_shape_simple_fn((size, count + OVERSAMPLING), || random.f32() - 0.5);
    for _ in 0..SUBSPACE_ITERATIONS {
        basis = covariance.dot(&basis);
        // The second pass removes the error of the ridge.
        for _ in 0..2 {
            basis = basis.dot(&compute_whitening(&basis.t().dot(&basis)));
        }
    }
    let (_, rotation) = decompose_symmetric(&basis.t().dot(&covariance.dot(&basis)));
    basis.dot(&rotation.slice(s![.., ..count]))
}

/// Returns `rows` with zero mean and the identity covariance.
pub(super) fn whiten_rows(mut rows: Array2<f32>) -> Array2<f32> {
    rows -= &compute_mean(rows.view());
    rows.dot(&compute_whitening(&compute_covariance(rows.view())))
}

/// Returns the mean of the rows of each class, or zero for an empty class, and the number of its rows.
pub(super) fn compute_class_means(
    rows: ArrayView2<f32>,
    labels: &[u16],
    class_count: usize,
) -> (Array2<f32>, Array1<f32>) {
    let (mut sums, mut counts) =
        (Array2::zeros((class_count, rows.ncols())), Array1::zeros(class_count));
    for (row, &label) in rows.outer_iter().zip(labels) {
        sums.row_mut(label.into()).zip_mut_with(&row, |sum, value| *sum += value);
        counts[usize::from(label)] += 1.0;
    }
    (sums / counts.mapv(|count: f32| count.max(1.0)).insert_axis(Axis(1)), counts)
}

/// Scales class means so that their Gram matrix is the between-class second moment.
fn weight_class_means(means: &Array2<f32>, counts: &Array1<f32>) -> Array2<f32> {
    means * (counts / counts.sum().max(1.0)).sqrt().insert_axis(Axis(1))
}

/// Projects `whitened` rows onto up to `count` linear discriminants (LDA), each of which has unit
/// within-class variance.
pub(super) fn project_discriminants(
    whitened: ArrayView2<f32>,
    labels: &[u16],
    class_count: usize,
    count: usize,
) -> Array2<f32> {
    let (means, counts) = compute_class_means(whitened, labels, class_count);
    let weighted = weight_class_means(&means, &counts);
    // The total covariance is the identity, so the discriminants are the principal axes of the means.
    let (variances, vectors) = decompose_symmetric(&weighted.dot(&weighted.t()));
    let count = count.min(class_count - 1).min(whitened.ncols());
    let scales = variances
        .slice(s![..count])
        .mapv(|between| (between.max(1e-4) * (1.0 - between).max(1e-3)).sqrt());
    whitened.dot(&(weighted.t().dot(&vectors.slice(s![.., ..count])) / scales))
}

/// Fits a Gaussian to each class, with one shared full covariance. Returns the weights and the biases
/// of their log-likelihoods, which are linear up to a term that all classes share.
pub(super) fn fit_gaussians(
    rows: ArrayView2<f32>,
    labels: &[u16],
    class_count: usize,
) -> (Array2<f32>, Array1<f32>) {
    let (means, counts) = compute_class_means(rows, labels, class_count);
    let weighted = weight_class_means(&means, &counts);
    let whitening = compute_whitening(&(compute_covariance(rows) - weighted.t().dot(&weighted)));
    let whitened_means = means.dot(&whitening);
    (whitening.dot(&whitened_means.t()), whitened_means.pow2().sum_axis(Axis(1)) * -0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subspace_iteration_finds_the_axes_of_greatest_variance() {
        let mut random = fastrand::Rng::with_seed(1);
        let get_scale = |column| match column {
            7 => 30.0,
            21 => 10.0,
            _ => 1.0,
        };
        let rows = Array2::from_shape_fn((200, 40), |(_, column)| {
            get_scale(column) * (random.f32() - 0.5)
        });
        let axes = compute_principal_axes(rows.view(), 2);
        assert!(axes[[7, 0]].abs() > 0.99 && axes[[21, 1]].abs() > 0.99, "{axes}");
    }
}
