//! One bit for each of many members, and arithmetic on such bits.

use pulp::Simd;

/// A slice has this many vectors, which share the cost of reading a gate's terms.
pub(super) const WIDTH: usize = 4;

/// The words of a slice on the widest instruction set.
pub(super) const MOST_WORDS: usize = 8 * WIDTH;

pub(super) type Vectors<S> = [<S as Simd>::u64s; WIDTH];

#[derive(Clone, Copy)]
pub(super) struct Slice<S: Simd>(pub S, pub Vectors<S>);

impl<S: Simd> Slice<S> {
    #[inline(always)]
    pub fn splat(simd: S, bit: bool) -> Self {
        Self(simd, [simd.splat_u64s(u64::from(bit).wrapping_neg()); WIDTH])
    }

    #[inline(always)]
    fn xor(mut self, other: Self) -> Self {
        for v in 0..WIDTH {
            self.1[v] = self.0.xor_u64s(self.1[v], other.1[v]);
        }
        self
    }

    #[inline(always)]
    fn majority(mut self, second: Self, third: Self) -> Self {
        for v in 0..WIDTH {
            let (simd, a, b) = (self.0, self.1[v], second.1[v]);
            self.1[v] =
                simd.or_u64s(simd.and_u64s(a, b), simd.and_u64s(third.1[v], simd.or_u64s(a, b)));
        }
        self
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        self.xor(Self::splat(self.0, true))
    }

    /// Extends `number >= limit` from their lower bits to the next. That of `limit` is its last.
    #[inline(always)]
    pub fn compare(self, bit: Self, limit: i64) -> Self {
        self.majority(bit, Self::splat(self.0, limit & 1 == 0))
    }

    /// Adds two bits to it, and returns the carry.
    #[inline(always)]
    pub fn add(&mut self, a: Self, b: Self) -> Self {
        let carry = self.majority(a, b);
        *self = self.xor(a).xor(b);
        carry
    }
}
