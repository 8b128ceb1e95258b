//! Long integers and floats as short digits, whose sums of products are exact in `f64`.

use dashu_base::Sign;
use dashu_int::{IBig, Word};
use pulp::Simd;

use super::form::decompose;

/// How many outputs are summed side by side.
pub(super) const WIDTH: usize = 16;

/// One number for each of those outputs.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Row(pub [f64; WIDTH]);

/// A channel, and `N` numbers by which its row of weights is multiplied.
pub(super) type Entry<const N: usize> = (usize, [f64; N]);

/// The longest digits of which `count` products sum to less than `2^53`.
pub(super) fn digit_bits(count: usize) -> usize {
    (53 - count.next_power_of_two().ilog2() as usize) / 2
}

/// The `bits` binary places of `|number|` from place `start` on, with the number's sign.
pub(super) fn digit(number: &IBig, start: usize, bits: usize) -> f64 {
    const WORD: usize = Word::BITS as usize;
    let (sign, words) = number.as_sign_words();
    let word = |index: usize| words.get(index).map_or(0, |&word| u128::from(word));
    let window = (word(start / WORD) | word(start / WORD + 1) << WORD) >> (start % WORD);
    let size = f64::from(window as u32 & ((1 << bits) - 1));
    if sign == Sign::Negative { -size } else { size }
}

/// Visits the digits other than zero of a float below `2^top`. Digit `i` counts multiples of
/// `2^(top - (i + 1) * bits)`, and together they are exactly the float.
#[inline]
pub(super) fn split(value: f64, top: isize, bits: usize, mut visit: impl FnMut(usize, f64)) {
    if value == 0.0 {
        return;
    }
    let (mantissa, exponent) = decompose(value);
    let zeros = mantissa.trailing_zeros();
    let places = (top - exponent) as u32 - zeros;
    let mut index = places.div_ceil(bits as u32);
    let mut rest = u128::from(mantissa >> zeros) << (index * bits as u32 - places);
    while rest != 0 {
        index -= 1;
        let size = rest as u32 & ((1 << bits) - 1);
        if size != 0 {
            visit(index as usize, f64::from(size).copysign(value));
        }
        rest >>= bits;
    }
}

/// The sum of `places[i][lane] * 2^(i * bits)`.
pub(super) fn join(places: &[[i64; WIDTH]], lane: usize, bits: usize) -> IBig {
    places.chunks(3).rev().fold(IBig::ZERO, |high, three| {
        let low = three.iter().rev().fold(0, |sum, place| (sum << bits) + i128::from(place[lane]));
        (high << (3 * bits)) + IBig::from(low)
    })
}

/// Adds to each of `sums` the rows of `weights` that `entries` name, times their numbers.
#[inline(always)]
pub(super) fn accumulate<S: Simd, const N: usize>(
    simd: S,
    entries: &[Entry<N>],
    weights: &[Row],
    sums: &mut [Row; N],
) {
    if entries.is_empty() || weights.is_empty() {
        return;
    }
    // Two vectors at a time keep the running sums in registers.
    for first in (0..WIDTH / S::F64_LANES).step_by(2) {
        let mut running = [[simd.splat_f64s(0.0); 2]; N];
        for (channel, numbers) in entries {
            let row = &S::as_simd_f64s(&weights[*channel].0).0[first..first + 2];
            for i in 0..N {
                let (number, [low, high]) = (simd.splat_f64s(numbers[i]), running[i]);
                running[i][0] = simd.mul_add_e_f64s(number, row[0], low);
                running[i][1] = simd.mul_add_e_f64s(number, row[1], high);
            }
        }
        for i in 0..N {
            let sum = &mut S::as_mut_simd_f64s(&mut sums[i].0).0[first..first + 2];
            sum[0] = simd.add_f64s(sum[0], running[i][0]);
            sum[1] = simd.add_f64s(sum[1], running[i][1]);
        }
    }
}
