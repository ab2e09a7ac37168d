//! The AVX2 and AVX-512 VNNI back ends for 8-bit integer dot products.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::x86::{Avx2, Avx512, has_avx512};
use super::{Accumulator, IntegerKernel, LANES, QUAD, methods};

pub(super) fn has_vnni() -> bool {
    has_avx512() && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
pub(super) fn run_avx2<K: IntegerKernel>(kernel: K) {
    kernel.run::<Avx2Accumulator>();
}

#[target_feature(enable = "avx512vnni,avx512f,avx512bw,avx2,fma,bmi1,bmi2,popcnt")]
pub(super) fn run_vnni<K: IntegerKernel>(kernel: K) {
    kernel.run::<VnniAccumulator>();
}

/// Keeps each half in 16 bits, so that 32 products cost one multiplication and one addition.
#[derive(Clone, Copy)]
struct Avx2Accumulator([__m256i; 2]);

/// `sums + vpmaddubsw(weights, inputs)` in wrapping 16-bit lanes. With intrinsics or pure assembly
/// the compiler reorders the additions and loads of an unrolled loop, and spills accumulators.
#[inline]
#[target_feature(enable = "avx2")]
fn add_pair_products(mut sums: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
    // SAFETY: both instructions are AVX2 and use only the named registers.
    unsafe {
        asm!(
            "vpmaddubsw {products}, {weights}, {inputs}",
            "vpaddw {sums}, {sums}, {products}",
            products = out(ymm_reg) _,
            weights = in(ymm_reg) weights,
            inputs = in(ymm_reg) inputs,
            sums = inout(ymm_reg) sums,
            options(readonly, nostack, preserves_flags),
        );
    }
    sums
}

impl Accumulator for Avx2Accumulator {
    type Float = Avx2;
    type Weights = [__m256i; 2];
    type Inputs = __m256i;

    const TILE_ROWS: usize = 6;
    const TILE_VECTORS: usize = 1;

    methods! {
        fn splat(encoded_halves: i32) -> Self {
            Self([_mm256_set1_epi32(encoded_halves); 2])
        }

        fn load_weights(weights: &[u8; QUAD * LANES]) -> [__m256i; 2] {
            std::mem::transmute::<[u8; QUAD * LANES], [__m256i; 2]>(*weights)
        }

        fn splat_inputs(inputs: [i8; QUAD]) -> __m256i {
            _mm256_set1_epi32(bytemuck::cast(inputs))
        }

        fn dot_add(self, weights: [__m256i; 2], inputs: __m256i) -> Self {
            let low = add_pair_products(self.0[0], weights[0], inputs);
            Self([low, add_pair_products(self.0[1], weights[1], inputs)])
        }

        fn to_float(self) -> Avx2 {
            let ones = _mm256_set1_epi16(1);
            let low = _mm256_cvtepi32_ps(_mm256_madd_epi16(self.0[0], ones));
            Avx2([low, _mm256_cvtepi32_ps(_mm256_madd_epi16(self.0[1], ones))])
        }

        fn narrow(values: Avx2) -> [i8; LANES] {
            let [low, high] = values.0;
            let words = _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high));
            let bytes =
                _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
            // Packing works within 128-bit lanes, which leaves the quads in the order 0, 2, 1, 3.
            transmute::<__m128i, [i8; LANES]>(_mm_shuffle_epi32::<0b11_01_10_00>(bytes))
        }
    }
}

/// Keeps each sum in 32 bits.
#[derive(Clone, Copy)]
struct VnniAccumulator(__m512i);

impl Accumulator for VnniAccumulator {
    type Float = Avx512;
    type Weights = __m512i;
    type Inputs = __m512i;

    const TILE_ROWS: usize = 6;
    const TILE_VECTORS: usize = 4;

    #[inline(always)]
    fn encode_halves([first, second]: [i32; 2]) -> i32 {
        first.wrapping_add(second)
    }

    methods! {
        fn splat(encoded_halves: i32) -> Self {
            Self(_mm512_set1_epi32(encoded_halves))
        }

        fn load_weights(weights: &[u8; QUAD * LANES]) -> __m512i {
            std::mem::transmute::<[u8; QUAD * LANES], __m512i>(*weights)
        }

        fn splat_inputs(inputs: [i8; QUAD]) -> __m512i {
            _mm512_set1_epi32(bytemuck::cast(inputs))
        }

        fn dot_add(self, weights: __m512i, inputs: __m512i) -> Self {
            Self(_mm512_dpbusd_epi32(self.0, weights, inputs))
        }

        fn to_float(self) -> Avx512 {
            Avx512(_mm512_cvtepi32_ps(self.0))
        }

        fn narrow(values: Avx512) -> [i8; LANES] {
            transmute::<__m128i, [i8; LANES]>(_mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(values.0)))
        }
    }
}
