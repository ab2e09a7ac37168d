//! Compares each operation of every back end with scalar arithmetic.

use std::array::from_fn;

use super::*;
use crate::random::Random;

/// Operands whose sums and products are exact in any order.
struct CheckOperations {
    a: [f32; LANES],
    b: [f32; LANES],
    bytes: [i8; LANES],
    lanes: u16,
}

impl Kernel for CheckOperations {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { a, b, bytes, lanes } = self;
        let (x, y) = (V::from_array(&a), V::from_array(&b));
        assert_eq!(x.add(y).to_array(), from_fn(|i| a[i] + b[i]));
        assert_eq!(x.sub(y).to_array(), from_fn(|i| a[i] - b[i]));
        assert_eq!(x.mul(y).to_array(), from_fn(|i| a[i] * b[i]));
        assert_eq!(x.div(V::splat(3.0)).to_array(), a.map(|a| a / 3.0));
        assert_eq!(x.mul_add(y, x).to_array(), from_fn(|i| a[i] * b[i] + a[i]));
        assert_eq!(x.max(y).to_array(), from_fn(|i| a[i].max(b[i])));
        assert_eq!(x.min(y).to_array(), from_fn(|i| a[i].min(b[i])));

        assert_eq!(x.cmp_gt_mask(y), (0..LANES).map(|i| u16::from(a[i] > b[i]) << i).sum::<u16>());
        assert_eq!(x.cmp_gt_mask(x), 0);
        let selected = from_fn(|i| if lanes >> i & 1 == 1 { a[i] } else { b[i] });
        assert_eq!(x.select(lanes, y).to_array(), selected);
        assert_eq!(x.keep_above(y).to_array(), from_fn(|i| if a[i] > b[i] { a[i] } else { 0.0 }));
        assert_eq!(x.exp2_whole().to_array(), a.map(|a| exp2_whole(a as i32)));
        assert_eq!(x.mul(x).log2_whole().to_array(), a.map(|a| log2_whole(a * a) as f32));

        assert_eq!(x.sum(), a.iter().sum::<f32>());
        assert_eq!(x.sum_quads(), from_fn(|i| a[i..].iter().step_by(4).sum::<f32>()));
        assert_eq!(x.reduce_max(), a.into_iter().fold(f32::MIN, f32::max));
        let table = [a, b, a.map(|a| a + 0.5)].concat();
        assert_eq!(x.pair_sums(y).to_array(), from_fn(|i| table[2 * i] + table[2 * i + 1]));
        for table_len in [LANES, 2 * LANES, 3 * LANES] {
            let indices = bytes.map(|byte| byte.cast_unsigned() % table_len as u8);
            let expected = indices.map(|index| table[usize::from(index)]);
            assert_eq!(V::lookup(&table[..table_len], &indices).to_array(), expected);
        }

        assert_eq!(V::from_bf16x16(&a.map(|a| (a.to_bits() >> 16) as u16)).to_array(), a);
        assert_eq!(V::from_i8x16(&bytes).to_array(), bytes.map(f32::from));
        let [low, high] = V::from_i4x32(&bytes);
        assert_eq!(low.to_array(), bytes.map(|byte| f32::from(byte << 4 >> 4)));
        assert_eq!(high.to_array(), bytes.map(|byte| f32::from(byte >> 4)));
    }
}

#[test]
fn vector_operations_equal_scalar_arithmetic() {
    for backend in Backend::list_testable() {
        let mut random = Random::new(1);
        let mut generate_integer = |limit: f64| ((2.0 * random.fraction() - 1.0) * limit) as i32;
        for _ in 0..200 {
            backend.run(CheckOperations {
                a: from_fn(|_| generate_integer(200.0) as f32),
                b: from_fn(|_| generate_integer(200.0) as f32),
                bytes: from_fn(|_| generate_integer(1000.0) as i8),
                lanes: generate_integer(1e6) as u16,
            });
        }
    }
}
