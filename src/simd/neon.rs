//! The NEON back end for 64-bit ARM, with the dot-product instructions for 8-bit integers.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::mem::transmute;

use super::{
    Accumulator, IntegerKernel, Kernel, LANES, QUAD, Vector, gather_lanes, methods,
    split_short_table,
};

pub(super) fn has_dot_product() -> bool {
    is_aarch64_feature_detected!("dotprod")
}

#[inline(never)]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Neon>()
}

#[target_feature(enable = "dotprod")]
pub(super) fn run_dot_product<K: IntegerKernel>(kernel: K) {
    kernel.run::<DotProductAccumulator>();
}

#[derive(Clone, Copy)]
struct Neon([float32x4_t; 4]);

/// An array of four registers from an expression for the register `$i`.
macro_rules! quarters {
    ($i:ident => $quarter:expr) => {
        quarters!($i => $quarter; 0 1 2 3)
    };
    ($i:ident => $quarter:expr; $($index:literal)*) => {
        [$({
            let $i: usize = $index;
            $quarter
        }),*]
    };
}

/// The bit of each lane in a 16-bit mask.
const LANE_BITS: [u32; LANES] = {
    let (mut bits, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// For each byte of a vector, its lane.
const BYTE_LANES: [u8; 4 * LANES] = {
    let (mut lanes, mut byte) = ([0; 4 * LANES], 0);
    while byte < 4 * LANES {
        lanes[byte] = byte as u8 / 4;
        byte += 1;
    }
    lanes
};

/// Sign-extends sixteen bytes and converts them to floats.
#[inline]
#[target_feature(enable = "neon")]
fn convert_bytes(bytes: int8x16_t) -> Neon {
    let halves = [vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes)];
    Neon(quarters!(i => vcvtq_f32_s32(match i % 2 {
        0 => vmovl_s16(vget_low_s16(halves[i / 2])),
        _ => vmovl_high_s16(halves[i / 2]),
    })))
}

impl Vector for Neon {
    const TILE: usize = 4;

    methods! {
        fn splat(value: f32) -> Self {
            Self([vdupq_n_f32(value); 4])
        }

        fn from_array(values: &[f32; LANES]) -> Self {
            Self(transmute::<[f32; LANES], [float32x4_t; 4]>(*values))
        }

        fn to_array(self) -> [f32; LANES] {
            transmute::<[float32x4_t; 4], [f32; LANES]>(self.0)
        }

        fn add(self, other: Self) -> Self {
            Self(quarters!(i => vaddq_f32(self.0[i], other.0[i])))
        }

        fn sub(self, other: Self) -> Self {
            Self(quarters!(i => vsubq_f32(self.0[i], other.0[i])))
        }

        fn mul(self, other: Self) -> Self {
            Self(quarters!(i => vmulq_f32(self.0[i], other.0[i])))
        }

        fn div(self, other: Self) -> Self {
            Self(quarters!(i => vdivq_f32(self.0[i], other.0[i])))
        }

        fn max(self, other: Self) -> Self {
            Self(quarters!(i => vmaxq_f32(self.0[i], other.0[i])))
        }

        fn min(self, other: Self) -> Self {
            Self(quarters!(i => vminq_f32(self.0[i], other.0[i])))
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self {
            Self(quarters!(i => vfmaq_f32(addend.0[i], self.0[i], factor.0[i])))
        }

        fn cmp_gt_mask(self, other: Self) -> u16 {
            let bits = transmute::<[u32; LANES], [uint32x4_t; 4]>(LANE_BITS);
            let [a, b, c, d] = quarters!(i => vandq_u32(vcgtq_f32(self.0[i], other.0[i]), bits[i]));
            vaddvq_u32(vorrq_u32(vorrq_u32(a, b), vorrq_u32(c, d))) as u16
        }

        fn select(self, lanes: u16, other: Self) -> Self {
            let bits = transmute::<[u32; LANES], [uint32x4_t; 4]>(LANE_BITS);
            let lanes = vdupq_n_u32(lanes.into());
            Self(quarters!(i => vbslq_f32(vtstq_u32(lanes, bits[i]), self.0[i], other.0[i])))
        }

        fn keep_above(self, threshold: Self) -> Self {
            let zero = vdupq_n_f32(0.0);
            Self(quarters!(i => vbslq_f32(vcgtq_f32(self.0[i], threshold.0[i]), self.0[i], zero)))
        }

        fn exp2_whole(self) -> Self {
            Self(quarters!(i => {
                // The conversion saturates negative exponents to 0.
                let biased = vcvtnq_u32_f32(vaddq_f32(self.0[i], vdupq_n_f32(127.0)));
                vreinterpretq_f32_u32(vshlq_n_u32::<23>(vminq_u32(biased, vdupq_n_u32(254))))
            }))
        }

        fn log2_whole(self) -> Self {
            Self(quarters!(i => {
                vcvtq_f32_s32(vsraq_n_s32::<23>(vdupq_n_s32(-127), vreinterpretq_s32_f32(self.0[i])))
            }))
        }

        fn from_bf16x16(values: &[u16; LANES]) -> Self {
            let halves = transmute::<[u16; LANES], [uint16x8_t; 2]>(*values);
            Self(quarters!(i => vreinterpretq_f32_u32(match i % 2 {
                0 => vshll_n_u16::<16>(vget_low_u16(halves[i / 2])),
                _ => vshll_high_n_u16::<16>(halves[i / 2]),
            })))
        }

        fn from_i8x16(values: &[i8; LANES]) -> Self {
            convert_bytes(transmute::<[i8; LANES], int8x16_t>(*values))
        }

        fn from_i4x32(bytes: &[i8; LANES]) -> [Self; 2] {
            let bytes = transmute::<[i8; LANES], int8x16_t>(*bytes);
            let low = vshrq_n_s8::<4>(vshlq_n_s8::<4>(bytes));
            [convert_bytes(low), convert_bytes(vshrq_n_s8::<4>(bytes))]
        }

        fn pair_sums(self, other: Self) -> Self {
            let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
            Self([vpaddq_f32(a, b), vpaddq_f32(c, d), vpaddq_f32(e, f), vpaddq_f32(g, h)])
        }

        fn lookup(table: &[f32], indices: &[u8; LANES]) -> Self {
            let Some([first, last]) = split_short_table(table) else {
                return gather_lanes(table, indices);
            };
            // `tbl` selects bytes, so each index becomes the offsets of its float's four bytes.
            let starts = vshlq_n_u8::<2>(transmute::<[u8; LANES], uint8x16_t>(*indices));
            let lanes = transmute::<[u8; 4 * LANES], [uint8x16_t; 4]>(BYTE_LANES);
            let within_float = vreinterpretq_u8_u32(vdupq_n_u32(0x0302_0100));
            let offsets = quarters!(i => vorrq_u8(vqtbl1q_u8(starts, lanes[i]), within_float));
            let first = transmute::<[f32; LANES], uint8x16x4_t>(*first);
            let mut bytes = quarters!(i => vqtbl4q_u8(first, offsets[i]));
            if table.len() > LANES {
                // `tbx` keeps the bytes whose offset is out of range, here those below 64.
                let last = transmute::<[f32; LANES], uint8x16x4_t>(*last);
                let size = vdupq_n_u8(size_of::<Self>() as u8);
                bytes = quarters!(i => vqtbx4q_u8(bytes[i], last, vsubq_u8(offsets[i], size)));
            }
            Self(quarters!(i => vreinterpretq_f32_u8(bytes[i])))
        }

        fn sum(self) -> f32 {
            let [a, b, c, d] = self.0;
            vaddvq_f32(vaddq_f32(vaddq_f32(a, b), vaddq_f32(c, d)))
        }

        fn sum_quads(self) -> [f32; 4] {
            let [a, b, c, d] = self.0;
            transmute::<float32x4_t, [f32; 4]>(vaddq_f32(vaddq_f32(a, c), vaddq_f32(b, d)))
        }

        fn reduce_max(self) -> f32 {
            let [a, b, c, d] = self.0;
            vmaxvq_f32(vmaxq_f32(vmaxq_f32(a, b), vmaxq_f32(c, d)))
        }
    }
}

/// Keeps each sum in 32 bits. Stored weights are below 128, so `sdot` can read them as signed.
#[derive(Clone, Copy)]
struct DotProductAccumulator([int32x4_t; 4]);

/// Adds to each lane of `sums` the dot product of its quad of `weights` and the four bytes of
/// `inputs`. The intrinsic takes a whole vector of inputs, which costs an instruction to broadcast.
#[inline]
#[target_feature(enable = "dotprod")]
fn add_dot_products(mut sums: int32x4_t, weights: int8x16_t, inputs: f32) -> int32x4_t {
    // SAFETY: the function's target feature has the instruction, which uses only these registers.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {weights:v}.16b, {inputs:v}.4b[0]",
            sums = inout(vreg) sums,
            weights = in(vreg) weights,
            inputs = in(vreg) inputs,
            options(readonly, nostack, preserves_flags),
        );
    }
    sums
}

impl Accumulator for DotProductAccumulator {
    type Float = Neon;
    type Weights = [int8x16_t; 4];
    /// The bits of four bytes. As a float they are loaded directly into a vector register.
    type Inputs = f32;

    const TILE_ROWS: usize = 6;
    const TILE_VECTORS: usize = 1;

    #[inline(always)]
    fn encode_halves([first, second]: [i32; 2]) -> i32 {
        first.wrapping_add(second)
    }

    #[inline(always)]
    fn splat_inputs(inputs: [i8; QUAD]) -> f32 {
        bytemuck::cast(inputs)
    }

    methods! {
        fn splat(encoded_halves: i32) -> Self {
            Self([vdupq_n_s32(encoded_halves); 4])
        }

        fn load_weights(weights: &[u8; QUAD * LANES]) -> [int8x16_t; 4] {
            transmute::<[u8; QUAD * LANES], [int8x16_t; 4]>(*weights)
        }

        fn dot_add(self, weights: [int8x16_t; 4], inputs: f32) -> Self {
            Self(quarters!(i => add_dot_products(self.0[i], weights[i], inputs)))
        }

        fn to_float(self) -> Neon {
            Neon(quarters!(i => vcvtq_f32_s32(self.0[i])))
        }

        fn narrow(values: Neon) -> [i8; LANES] {
            let [a, b, c, d] = quarters!(i => vreinterpretq_s16_s32(vcvtnq_s32_f32(values.0[i])));
            let (low, high) = (vuzp1q_s16(a, b), vuzp1q_s16(c, d));
            let bytes = vuzp1q_s8(vreinterpretq_s8_s16(low), vreinterpretq_s8_s16(high));
            transmute::<int8x16_t, [i8; LANES]>(bytes)
        }
    }
}
