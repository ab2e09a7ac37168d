//! The vector traits for `f32` and int8, their back ends, and run-time dispatch.
//!
//! Every back end has the same [`LANES`] logical lanes, so data is laid out once for all of them.

mod buffer;
mod integer;
pub(crate) mod math;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;
#[cfg(target_arch = "x86_64")]
mod x86_integer;

pub(crate) use buffer::AlignedBuffer;
pub(crate) use integer::{Accumulator, IntegerKernel, QUAD, WEIGHT_ZERO_POINT};

use crate::{Error, ErrorKind, Result};

/// The floats in one vector, which is also one cache line.
pub(crate) const LANES: usize = 16;

/// An instruction set that the kernels run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Target-independent code, compiled to the baseline instructions, such as SSE2 or simd128.
    #[default]
    Portable,
    /// AVX2 with fused multiply-add.
    Avx2,
    /// AVX-512, with VNNI for int8 products if the processor has it.
    Avx512,
    /// NEON on 64-bit ARM, with the dot-product instructions for int8 if the processor has them.
    Neon,
}

impl Backend {
    /// All back ends, slowest first.
    pub const ALL: [Self; 4] = [Self::Portable, Self::Neon, Self::Avx2, Self::Avx512];

    /// The back end that the variable `PLEACH_SIMD` names, or else this processor's fastest.
    pub fn detect() -> Result<Self> {
        crate::memory::probe_allocation(0)?;
        let Some(name) = std::env::var_os("PLEACH_SIMD").filter(|name| !name.is_empty()) else {
            return Ok(Self::ALL.into_iter().rfind(|b| b.is_available()).unwrap_or(Self::Portable));
        };
        let named = Self::ALL.into_iter().find(|backend| name == backend.name()).ok_or_else(|| {
            let message = format!("{} is not portable, neon, avx2 or avx512", name.display());
            Error::argument(message)
        });
        named.and_then(Self::checked).map_err(|error| error.at("PLEACH_SIMD"))
    }

    /// Whether this processor can run the back end.
    pub fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            Self::Neon => cfg!(all(target_arch = "aarch64", target_endian = "little")),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => x86::has_avx2(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => x86::has_avx512(),
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        }
    }

    /// The name that `PLEACH_SIMD` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    /// The back end itself, or an error if this processor lacks it.
    pub(crate) fn checked(self) -> Result<Self> {
        if self.is_available() {
            return Ok(self);
        }
        Err(Error::new(ErrorKind::Unsupported, format!("this processor has no {}", self.name())))
    }

    /// Runs a kernel on this back end, or on the portable one if the processor lacks it.
    #[inline]
    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the guard found the instructions that the function is compiled with.
            Self::Avx512 if x86::has_avx512() => unsafe { x86::run_avx512(kernel) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Self::Avx2 if x86::has_avx2() => unsafe { x86::run_avx2(kernel) },
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Self::Neon => neon::run(kernel),
            _ => portable::run(kernel),
        }
    }

    /// Runs an integer kernel on this back end. AVX-512 without VNNI uses the AVX2 instructions,
    /// and NEON without dot products uses the portable code.
    #[inline]
    pub(crate) fn run_integer<K: IntegerKernel>(self, kernel: K) {
        match self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the guard found the instructions that the function is compiled with.
            Self::Avx512 if x86_integer::has_vnni() => unsafe { x86_integer::run_vnni(kernel) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Self::Avx512 | Self::Avx2 if x86::has_avx2() => unsafe {
                x86_integer::run_avx2(kernel)
            },
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            // SAFETY: the guard found the instructions that the function is compiled with.
            Self::Neon if neon::has_dot_product() => unsafe { neon::run_dot_product(kernel) },
            _ => portable::run_integer(kernel),
        }
    }

    /// The back ends that a unit test can run. Reports the others as skipped, on the process's
    /// standard error, which the test harness does not capture.
    #[cfg(test)]
    pub(crate) fn list_testable() -> Vec<Self> {
        use std::io::Write;

        let thread = std::thread::current();
        let report_skipped = |name: &str| {
            let test = thread.name().unwrap_or("test");
            let line = format!("{test}: skipped on {name}, which this processor lacks\n");
            std::io::stderr().write_all(line.as_bytes()).expect("standard error is writable");
        };
        let (available, missing): (Vec<_>, Vec<_>) =
            Self::ALL.into_iter().partition(|backend| backend.is_available());
        missing.into_iter().map(Self::name).for_each(report_skipped);
        #[cfg(target_arch = "x86_64")]
        if x86::has_avx512() && !x86_integer::has_vnni() {
            report_skipped("avx512 VNNI");
        }
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        if !neon::has_dot_product() {
            report_skipped("neon dot products");
        }
        available
    }
}

/// A computation that is written once and compiled for each back end.
///
/// `run`, and all that it calls with `V`, must be `#[inline(always)]` and keep vectors out of
/// closures: only code inlined into the back end's entry point gets its instructions.
pub(crate) trait Kernel {
    type Output;

    fn run<V: Vector>(self) -> Self::Output;
}

/// Sixteen floats. The implementing types are private to this module and reach other code only
/// through [`Backend::run`], which is why the arithmetic is safe to call.
pub(crate) trait Vector: Copy {
    /// How many vectors a kernel can keep in registers as accumulators.
    const TILE: usize;

    fn splat(value: f32) -> Self;
    fn from_array(values: &[f32; LANES]) -> Self;
    fn to_array(self) -> [f32; LANES];

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// `self * factor + addend`, fused where the back end can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;

    /// A bit for each lane in which `self` is greater.
    fn cmp_gt_mask(self, other: Self) -> u16;
    /// `self` in the lanes whose bit is set, and `other` in the rest.
    fn select(self, lanes: u16, other: Self) -> Self;
    /// `self` where it is greater than `threshold`, and 0 elsewhere.
    fn keep_above(self, threshold: Self) -> Self;
    /// Two to the power of an integer: 0 below -126, and at most 2^127.
    fn exp2_whole(self) -> Self;
    /// The floor of the binary logarithm of a positive number; -127 for 0.
    fn log2_whole(self) -> Self;

    fn sum(self) -> f32;
    /// The sums of the lanes whose indices are equal modulo 4.
    fn sum_quads(self) -> [f32; 4];
    fn reduce_max(self) -> f32;

    /// Widens sixteen bfloat16 numbers.
    fn from_bf16x16(values: &[u16; LANES]) -> Self;
    fn from_i8x16(values: &[i8; LANES]) -> Self;
    /// Converts the signed low nibbles and the signed high nibbles of sixteen bytes.
    fn from_i4x32(bytes: &[i8; LANES]) -> [Self; 2];
    /// The sums of adjacent lanes: eight of `self`, and then eight of `other`.
    fn pair_sums(self, other: Self) -> Self;
    /// The entries at `indices` of a table of whole vectors. An index past its end may panic.
    fn lookup(table: &[f32], indices: &[u8; LANES]) -> Self;

    /// The first sixteen floats of a slice.
    #[inline(always)]
    fn read(values: &[f32]) -> Self {
        Self::from_array(values.first_chunk().expect("a whole vector"))
    }

    /// Overwrites the first sixteen floats of a slice.
    #[inline(always)]
    fn write(self, values: &mut [f32]) {
        *values.first_chunk_mut().expect("a whole vector") = self.to_array();
    }

    /// # Safety
    /// Sixteen floats must be readable at `from`.
    #[inline(always)]
    unsafe fn load(from: *const f32) -> Self {
        // SAFETY: the caller guarantees the length; an array of floats is aligned as a float is.
        Self::from_array(unsafe { &*from.cast() })
    }

    /// # Safety
    /// Sixteen floats must be writable at `to`.
    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        // SAFETY: the caller guarantees the length; an array of floats is aligned as a float is.
        unsafe { *to.cast() = self.to_array() }
    }
}

/// Prefetches the cache line at `address`, which need not be valid. Does nothing on other
/// processors than x86-64.
#[inline(always)]
pub(crate) fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// [`Vector::exp2_whole`] for one number.
#[inline(always)]
pub(crate) fn exp2_whole(power: i32) -> f32 {
    f32::from_bits(((power.clamp(-127, 127) + 127) as u32) << 23)
}

/// [`Vector::log2_whole`] for one number.
#[inline(always)]
pub(crate) fn log2_whole(value: f32) -> i32 {
    (value.to_bits() >> 23 & 0xff) as i32 - 127
}

/// Inlined methods whose bodies may use the back end's intrinsics.
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
macro_rules! methods {
    ($(fn $name:ident $arguments:tt -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name $arguments -> $output {
            // SAFETY: these types are private to `simd`, and only the `run_` functions hand them
            // to kernels, so the processor has their instructions. Loads stay within an array
            // argument, and transmutes are between plain numbers of one total size.
            unsafe { $body }
        }
    )*};
}
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
use methods;

/// The first and the last vector of a table that has no others.
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
#[inline(always)]
fn split_short_table(table: &[f32]) -> Option<[&[f32; LANES]; 2]> {
    (table.len() <= 2 * LANES).then_some([table.first_chunk()?, table.last_chunk()?])
}

/// [`Vector::lookup`], one lane at a time.
#[inline(always)]
fn gather_lanes<V: Vector>(table: &[f32], indices: &[u8; LANES]) -> V {
    let mut values = [0.0; LANES];
    for (value, &index) in values.iter_mut().zip(indices) {
        *value = table[usize::from(index)];
    }
    V::from_array(&values)
}

/// A bit for each of the first `count` lanes, or for all.
#[inline(always)]
pub(crate) fn first_lanes(count: usize) -> u16 {
    ((1u32 << count.min(LANES)) - 1) as u16
}

/// Widens a bfloat16: the upper half of a float.
#[inline(always)]
pub(crate) fn from_bf16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// Rounds to the nearest bfloat16.
#[cfg(feature = "train")]
pub(crate) fn to_bf16(value: f32) -> u16 {
    ((value.to_bits() + 0x8000) >> 16) as u16
}

/// The indices of the set bits, lowest first.
#[inline(always)]
pub(crate) fn set_bit_indices(bits: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut bits = bits.into();
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            lowest
        },
    )
}
