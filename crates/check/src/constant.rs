//! Values that depend on no input, as a least and a greatest rational.

use dashu_base::{SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};
use nnprove_core::{Activation, Rational};

/// A square root is enclosed to this many bits.
const ROOT_BITS: usize = 128;

#[derive(Clone, Debug, Default)]
pub(crate) struct Ends(pub Rational, pub Rational);

impl Ends {
    pub fn point(value: Rational) -> Self {
        Self(value.clone(), value)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self(&self.0 + &other.0, &self.1 + &other.1)
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut corners =
            [&self.0 * &other.0, &self.0 * &other.1, &self.1 * &other.0, &self.1 * &other.1];
        corners.sort();
        let [least, _, _, greatest] = corners;
        Self(least, greatest)
    }

    pub fn max(&self, other: &Self) -> Self {
        Self((&self.0).max(&other.0).clone(), (&self.1).max(&other.1).clone())
    }

    /// `None` outside the function's domain, or if the checker does not know the function.
    pub fn apply(&self, function: Activation) -> Option<Self> {
        let has_one_sign = self.0 > Rational::ZERO || self.1 < Rational::ZERO;
        match function {
            Activation::Relu => Some(self.max(&Self::default())),
            Activation::Reciprocal => {
                has_one_sign.then(|| Self(Rational::ONE / &self.1, Rational::ONE / &self.0))
            }
            Activation::Sqrt | Activation::Power(0.5) => {
                (self.0 >= Rational::ZERO).then(|| Self(root(&self.0, 0), root(&self.1, 1)))
            }
            Activation::Power(-0.5) => self.apply(Activation::Sqrt)?.apply(Activation::Reciprocal),
            _ => function.exact(&self.0).filter(|_| self.0 == self.1).map(Self::point),
        }
    }
}

/// With `excess` 0 at or below the square root, and with 1 at or above it: `sqrt(n / d) = sqrt(n d) / d`.
fn root(value: &Rational, excess: u8) -> Rational {
    let scaled: UBig = (value.numerator().unsigned_abs() * value.denominator()) << (2 * ROOT_BITS);
    let excess = excess * u8::from(scaled.sqrt().sqr() != scaled);
    Rational::from_parts(IBig::from(scaled.sqrt() + excess), value.denominator() << ROOT_BITS)
}
