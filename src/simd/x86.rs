//! The AVX2 and AVX-512 back ends.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Kernel, LANES, Vector, gather_lanes, methods, split_short_table};

pub(super) fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

pub(super) fn has_avx512() -> bool {
    has_avx2() && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")
}

#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
pub(super) fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[target_feature(enable = "avx512f,avx512bw,avx2,fma,bmi1,bmi2,popcnt")]
pub(super) fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx512>()
}

#[derive(Clone, Copy)]
pub(super) struct Avx2(pub(super) [__m256; 2]);

/// A vector from an expression for its half `$i`.
macro_rules! halves {
    ($i:ident => $half:expr) => {{
        let $i = 0;
        let low = $half;
        let $i = 1;
        Avx2([low, $half])
    }};
}

/// Folds the lanes with one operation, given for 8 and for 4 lanes.
macro_rules! fold {
    ($vector:expr, $wide:ident, $narrow:ident) => {{
        let eight = $wide($vector.0[0], $vector.0[1]);
        let four = $narrow(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
        let two = $narrow(four, _mm_movehl_ps(four, four));
        _mm_cvtss_f32($narrow(two, _mm_movehdup_ps(two)))
    }};
}

impl Vector for Avx2 {
    const TILE: usize = 4;

    methods! {
        fn splat(value: f32) -> Self {
            Self([_mm256_set1_ps(value); 2])
        }

        fn from_array(values: &[f32; LANES]) -> Self {
            // Unlike the load intrinsics, this has no pointer checks to slow down debug builds.
            Self(transmute::<[f32; LANES], [__m256; 2]>(*values))
        }

        fn to_array(self) -> [f32; LANES] {
            transmute::<[__m256; 2], [f32; LANES]>(self.0)
        }

        fn add(self, other: Self) -> Self {
            halves!(i => _mm256_add_ps(self.0[i], other.0[i]))
        }

        fn sub(self, other: Self) -> Self {
            halves!(i => _mm256_sub_ps(self.0[i], other.0[i]))
        }

        fn mul(self, other: Self) -> Self {
            halves!(i => _mm256_mul_ps(self.0[i], other.0[i]))
        }

        fn max(self, other: Self) -> Self {
            halves!(i => _mm256_max_ps(self.0[i], other.0[i]))
        }

        fn min(self, other: Self) -> Self {
            halves!(i => _mm256_min_ps(self.0[i], other.0[i]))
        }

        fn div(self, other: Self) -> Self {
            halves!(i => _mm256_div_ps(self.0[i], other.0[i]))
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self {
            halves!(i => _mm256_fmadd_ps(self.0[i], factor.0[i], addend.0[i]))
        }

        fn cmp_gt_mask(self, other: Self) -> u16 {
            let [low, high] = halves!(i => _mm256_cmp_ps::<_CMP_GT_OQ>(self.0[i], other.0[i])).0;
            (_mm256_movemask_ps(low) | _mm256_movemask_ps(high) << 8) as u16
        }

        fn select(self, lanes: u16, other: Self) -> Self {
            let to_sign = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
            halves!(i => {
                let signs = _mm256_sllv_epi32(_mm256_set1_epi32(i32::from(lanes) >> (8 * i)), to_sign);
                _mm256_blendv_ps(other.0[i], self.0[i], _mm256_castsi256_ps(signs))
            })
        }

        fn keep_above(self, threshold: Self) -> Self {
            halves!(i => _mm256_and_ps(self.0[i], _mm256_cmp_ps::<_CMP_GT_OQ>(self.0[i], threshold.0[i])))
        }

        fn exp2_whole(self) -> Self {
            let power = self.max(Self::splat(-127.0)).add(Self::splat(127.0));
            halves!(i => {
                let biased = _mm256_cvtps_epi32(_mm256_min_ps(power.0[i], _mm256_set1_ps(254.0)));
                _mm256_castsi256_ps(_mm256_slli_epi32::<23>(biased))
            })
        }

        fn log2_whole(self) -> Self {
            halves!(i => _mm256_cvtepi32_ps(_mm256_srli_epi32::<23>(_mm256_castps_si256(self.0[i]))))
                .sub(Self::splat(127.0))
        }

        fn from_bf16x16(values: &[u16; LANES]) -> Self {
            halves!(i => {
                let wide = _mm256_cvtepu16_epi32(_mm_loadu_si128(values.as_ptr().add(8 * i).cast()));
                _mm256_castsi256_ps(_mm256_slli_epi32::<16>(wide))
            })
        }

        fn from_i8x16(values: &[i8; LANES]) -> Self {
            halves!(i => {
                let bytes = _mm_loadl_epi64(values.as_ptr().add(8 * i).cast());
                _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes))
            })
        }

        fn from_i4x32(bytes: &[i8; LANES]) -> [Self; 2] {
            let integers = [
                _mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes.as_ptr().cast())),
                _mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes.as_ptr().add(8).cast())),
            ];
            let low = halves!(i => {
                _mm256_cvtepi32_ps(_mm256_srai_epi32::<28>(_mm256_slli_epi32::<28>(integers[i])))
            });
            [low, halves!(i => _mm256_cvtepi32_ps(_mm256_srai_epi32::<4>(integers[i])))]
        }

        fn pair_sums(self, other: Self) -> Self {
            halves!(i => {
                let [low, high] = [self, other][i].0;
                let sums = _mm256_castps_pd(_mm256_hadd_ps(low, high));
                _mm256_castpd_ps(_mm256_permute4x64_pd::<0b11_01_10_00>(sums))
            })
        }

        fn lookup(table: &[f32], indices: &[u8; LANES]) -> Self {
            let Some([first, last]) = split_short_table(table) else { return gather_lanes(table, indices) };
            let ([a, b], [c, d]) = (Self::from_array(first).0, Self::from_array(last).0);
            halves!(i => {
                let index = _mm256_cvtepu8_epi32(_mm_loadl_epi64(indices.as_ptr().add(8 * i).cast()));
                let odd = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(index));
                _mm256_blendv_ps(
                    _mm256_blendv_ps(_mm256_permutevar8x32_ps(a, index), _mm256_permutevar8x32_ps(b, index), odd),
                    _mm256_blendv_ps(_mm256_permutevar8x32_ps(c, index), _mm256_permutevar8x32_ps(d, index), odd),
                    _mm256_castsi256_ps(_mm256_slli_epi32::<27>(index)),
                )
            })
        }

        fn sum(self) -> f32 {
            fold!(self, _mm256_add_ps, _mm_add_ps)
        }

        fn sum_quads(self) -> [f32; 4] {
            let eight = _mm256_add_ps(self.0[0], self.0[1]);
            let four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
            transmute::<__m128, [f32; 4]>(four)
        }

        fn reduce_max(self) -> f32 {
            fold!(self, _mm256_max_ps, _mm_max_ps)
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Avx512(pub(super) __m512);

impl Vector for Avx512 {
    const TILE: usize = 8;

    methods! {
        fn splat(value: f32) -> Self {
            Self(_mm512_set1_ps(value))
        }

        fn from_array(values: &[f32; LANES]) -> Self {
            Self(transmute::<[f32; LANES], __m512>(*values))
        }

        fn to_array(self) -> [f32; LANES] {
            transmute::<__m512, [f32; LANES]>(self.0)
        }

        fn add(self, other: Self) -> Self {
            Self(_mm512_add_ps(self.0, other.0))
        }

        fn sub(self, other: Self) -> Self {
            Self(_mm512_sub_ps(self.0, other.0))
        }

        fn mul(self, other: Self) -> Self {
            Self(_mm512_mul_ps(self.0, other.0))
        }

        fn max(self, other: Self) -> Self {
            Self(_mm512_max_ps(self.0, other.0))
        }

        fn min(self, other: Self) -> Self {
            Self(_mm512_min_ps(self.0, other.0))
        }

        fn div(self, other: Self) -> Self {
            Self(_mm512_div_ps(self.0, other.0))
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self {
            Self(_mm512_fmadd_ps(self.0, factor.0, addend.0))
        }

        fn cmp_gt_mask(self, other: Self) -> u16 {
            _mm512_cmp_ps_mask::<_CMP_GT_OQ>(self.0, other.0)
        }

        fn select(self, lanes: u16, other: Self) -> Self {
            Self(_mm512_mask_blend_ps(lanes, other.0, self.0))
        }

        fn keep_above(self, threshold: Self) -> Self {
            Self(_mm512_maskz_mov_ps(self.cmp_gt_mask(threshold), self.0))
        }

        fn exp2_whole(self) -> Self {
            let power = self.max(Self::splat(-127.0)).add(Self::splat(127.0));
            let biased = _mm512_cvtps_epi32(_mm512_min_ps(power.0, _mm512_set1_ps(254.0)));
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<23>(biased)))
        }

        fn log2_whole(self) -> Self {
            Self(_mm512_cvtepi32_ps(_mm512_srli_epi32::<23>(_mm512_castps_si512(self.0))))
                .sub(Self::splat(127.0))
        }

        fn from_bf16x16(values: &[u16; LANES]) -> Self {
            let wide = _mm512_cvtepu16_epi32(_mm256_loadu_si256(values.as_ptr().cast()));
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<16>(wide)))
        }

        fn from_i8x16(values: &[i8; LANES]) -> Self {
            Self(_mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(values.as_ptr().cast()))))
        }

        fn from_i4x32(bytes: &[i8; LANES]) -> [Self; 2] {
            let integers = _mm512_cvtepi8_epi32(_mm_loadu_si128(bytes.as_ptr().cast()));
            let low = _mm512_srai_epi32::<28>(_mm512_slli_epi32::<28>(integers));
            let high = _mm512_srai_epi32::<4>(integers);
            [Self(_mm512_cvtepi32_ps(low)), Self(_mm512_cvtepi32_ps(high))]
        }

        fn pair_sums(self, other: Self) -> Self {
            let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
            let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
            let evens = Self(_mm512_permutex2var_ps(self.0, even, other.0));
            evens.add(Self(_mm512_permutex2var_ps(self.0, odd, other.0)))
        }

        fn lookup(table: &[f32], indices: &[u8; LANES]) -> Self {
            let Some([first, last]) = split_short_table(table) else { return gather_lanes(table, indices) };
            let index = _mm512_cvtepu8_epi32(_mm_loadu_si128(indices.as_ptr().cast()));
            Self(_mm512_permutex2var_ps(Self::from_array(first).0, index, Self::from_array(last).0))
        }

        fn sum(self) -> f32 {
            _mm512_reduce_add_ps(self.0)
        }

        fn sum_quads(self) -> [f32; 4] {
            Avx2(transmute::<__m512, [__m256; 2]>(self.0)).sum_quads()
        }

        fn reduce_max(self) -> f32 {
            _mm512_reduce_max_ps(self.0)
        }
    }
}
