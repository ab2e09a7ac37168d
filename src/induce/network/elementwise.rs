//! Elementwise operations on rows whose lengths are multiples of the SIMD width.

use crate::nn::matrix::add_assign;
use crate::simd::math::exp;
use crate::simd::{LANES, Vector};

/// The SIMD vectors of a row.
#[inline(always)]
pub(crate) fn as_vectors(row: &[f32]) -> &[[f32; LANES]] {
    row.as_chunks().0
}

#[inline(always)]
pub(crate) fn as_vectors_mut(row: &mut [f32]) -> &mut [[f32; LANES]] {
    row.as_chunks_mut().0
}

/// Row `index` of a table whose rows are `width` long.
#[inline(always)]
pub(crate) fn row(table: &[f32], index: usize, width: usize) -> &[f32] {
    &table[index * width..][..width]
}

#[inline(always)]
pub(crate) fn row_mut(table: &mut [f32], index: usize, width: usize) -> &mut [f32] {
    &mut table[index * width..][..width]
}

/// `to += factor * from`.
#[inline(always)]
pub(super) fn add_scaled<V: Vector>(to: &mut [f32], factor: f32, from: &[f32]) {
    for (to, from) in as_vectors_mut(to).iter_mut().zip(as_vectors(from)) {
        *to = V::from_array(from).mul_add(V::splat(factor), V::from_array(to)).to_array();
    }
}

/// Adds to the first vector of a slice.
#[inline(always)]
pub(super) fn add_to<V: Vector>(to: &mut [f32], value: V) {
    V::read(to).add(value).write(to);
}

/// `relu(a + b)`.
#[inline(always)]
pub(super) fn add_relu<V: Vector>(a: &[f32; LANES], b: &[f32; LANES]) -> V {
    V::from_array(a).add(V::from_array(b)).max(V::splat(0.0))
}

/// `out = relu(a + b)`.
#[inline(always)]
pub(super) fn add_relu_rows<V: Vector>(out: &mut [f32], a: &[f32], b: &[f32]) {
    for (out, (a, b)) in as_vectors_mut(out).iter_mut().zip(as_vectors(a).iter().zip(as_vectors(b)))
    {
        *out = add_relu::<V>(a, b).to_array();
    }
}

/// `grad` where `value` is positive, and 0 elsewhere.
#[inline(always)]
pub(super) fn relu_backward<V: Vector>(grad: V, value: V) -> V {
    grad.select(value.cmp_gt_mask(V::splat(0.0)), V::splat(0.0))
}

#[inline(always)]
pub(super) fn sigmoid<V: Vector>(x: V) -> V {
    let one = V::splat(1.0);
    one.div(one.add(exp(V::splat(0.0).sub(x).min(V::splat(20.0)))))
}

#[inline(always)]
pub(super) fn tanh<V: Vector>(x: V) -> V {
    sigmoid(x.add(x)).mul_add(V::splat(2.0), V::splat(-1.0))
}

/// The derivative of `tanh`, from its output.
#[inline(always)]
pub(super) fn tanh_derivative<V: Vector>(value: V) -> V {
    V::splat(1.0).sub(value.mul(value))
}

/// Adds each row of `rows` to `total`.
pub(crate) fn add_rows(total: &mut [f32], rows: &[f32]) {
    for row in rows.chunks_exact(total.len().max(1)) {
        add_assign(total, row);
    }
}
