//! The activations from their power series, in fixed point, with no floating-point library.

use std::sync::LazyLock;

use dashu_base::{Abs, BitTest, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};
use nnprove_core::{Activation, Rational};

use crate::real;

/// The bits after the point: enough to see below the smallest float.
const BITS: usize = 1280;

static PI: LazyLock<IBig> =
    LazyLock::new(|| 16 * odd_series(&(one() / 5), -1) - 4 * odd_series(&(one() / 239), -1));
static LOG_TWO: LazyLock<IBig> = LazyLock::new(|| 2 * odd_series(&(one() / 3), 1));

/// Far above the oracle's error on small values, and far below the smallest float.
pub fn tolerance() -> Rational {
    Rational::from_parts(IBig::ONE, UBig::ONE << 1150)
}

/// The value at `z`, which is in the domain. What overflows a float is only sure to do so.
pub fn value(function: Activation, z: f64) -> Rational {
    let x = fixed(&real(z));
    let sigmoid = |x: &IBig| over(&one(), &(one() + exp(&-x)));
    rational(match function {
        Activation::Relu => x.max(IBig::ZERO),
        Activation::Sigmoid => sigmoid(&x),
        Activation::Tanh => 2 * sigmoid(&(2 * x)) - one(),
        Activation::Elu(_) if z > 0.0 => x,
        Activation::Elu(alpha) => times(&fixed(&real(alpha)), &(exp(&x) - one())),
        Activation::Gelu => times(&x, &(one() + erf(&over(&x, &root(&(2 * one())))))) / 2,
        Activation::Erf => erf(&x),
        Activation::Softplus => log(&(one() + exp(&-x.clone().abs()))) + x.max(IBig::ZERO),
        Activation::Exp => exp(&x),
        Activation::Log => log(&x),
        Activation::Sqrt => root(&x),
        Activation::Reciprocal => return Rational::ONE / real(z),
        Activation::Power(exponent) if exponent.fract() == 0.0 => {
            let raised = (0..exponent.abs() as u32).fold(Rational::ONE, |power, _| power * real(z));
            return if exponent < 0.0 { Rational::ONE / raised } else { raised };
        }
        Activation::Power(_) if z == 0.0 => x,
        Activation::Power(exponent) => exp(&times(&fixed(&real(exponent)), &log(&x))),
        Activation::Sin => sin(&x),
        Activation::Cos => sin(&(x + &*PI / 2)),
        Activation::Atan => atan(x),
        Activation::Asinh => x.signum() * log(&(x.clone().abs() + root(&(times(&x, &x) + one())))),
        Activation::Jump([below, at, above]) => {
            return real(f64::from(if z < 0.0 {
                below
            } else if z > 0.0 {
                above
            } else {
                at
            }));
        }
        Activation::Round([least, greatest]) => {
            // Adding 2^52 leaves no room for a fraction, and the sum rounds to even.
            let (size, big) = (z.abs(), 2f64.powi(52));
            let nearest = if size < big { (size + big - big).copysign(z) } else { z };
            return real(nearest.max(least.into()).min(greatest.into()));
        }
        Activation::Floor => (x >> BITS) << BITS,
        _ => unreachable!("{function:?} has no oracle"),
    })
}

/// Softmax of one row, or its logarithm.
pub fn softmax(row: &[f64], is_log: bool) -> Vec<Rational> {
    let top = real(row.iter().copied().fold(f64::MIN, f64::max));
    let shifted: Vec<IBig> = row.iter().map(|&z| fixed(&(real(z) - &top))).collect();
    let sum: IBig = shifted.iter().map(exp).sum();
    shifted
        .iter()
        .map(|z| rational(if is_log { z - log(&sum) } else { over(&exp(z), &sum) }))
        .collect()
}

fn one() -> IBig {
    IBig::ONE << BITS
}

fn fixed(value: &Rational) -> IBig {
    (value.numerator() << BITS) / value.denominator()
}

fn rational(value: IBig) -> Rational {
    Rational::from_parts(value, UBig::ONE << BITS)
}

/// Rounds towards zero, so that a series of negative terms ends too.
fn times(a: &IBig, b: &IBig) -> IBig {
    let (sign, magnitude) = (a * b).into_parts();
    IBig::from_parts(sign, magnitude >> BITS)
}

fn over(a: &IBig, b: &IBig) -> IBig {
    (a << BITS) / b
}

fn root(x: &IBig) -> IBig {
    (x << BITS).unsigned_abs().sqrt().into()
}

/// Sums terms until one is zero. `next` makes term `n` from the one before.
fn series(first: IBig, next: impl Fn(&IBig, i64) -> IBig) -> IBig {
    let (mut sum, mut term, mut n) = (IBig::ZERO, first, 0);
    while !term.is_zero() {
        n += 1;
        sum += &term;
        term = next(&term, n);
    }
    sum
}

/// The series of atanh for a `sign` of 1, and of atan for -1.
fn odd_series(x: &IBig, sign: i64) -> IBig {
    let square = times(x, x) * sign;
    series(x.clone(), |term, n| times(term, &square) * (2 * n - 1) / (2 * n + 1))
}

fn exp(x: &IBig) -> IBig {
    let x = x.clone().clamp(-2000 * one(), 2000 * one());
    let (twos, rest) = (isize::try_from(&x / &*LOG_TWO).unwrap(), x % &*LOG_TWO);
    let power = series(one(), |term, n| times(term, &rest) / n);
    if twos < 0 { power >> twos.unsigned_abs() } else { power << twos.unsigned_abs() }
}

fn log(x: &IBig) -> IBig {
    let mantissa = (x << BITS) >> (x.bit_len() - 1);
    let twos = x.bit_len() as i64 - 1 - BITS as i64;
    2 * odd_series(&over(&(&mantissa - one()), &(mantissa + one())), 1) + &*LOG_TWO * twos
}

fn sin(x: &IBig) -> IBig {
    let x = x % (2 * &*PI);
    let square = -times(&x, &x);
    series(x, |term, n| times(term, &square) / (2 * n * (2 * n + 1)))
}

fn atan(x: IBig) -> IBig {
    let halve = |x: IBig, _| over(&x, &(one() + root(&(one() + times(&x, &x)))));
    16 * odd_series(&(0..4).fold(x, halve), -1)
}

fn erf(x: &IBig) -> IBig {
    if x.abs() > 30 * one() {
        return x.signum() * one();
    }
    let square = times(x, x);
    let sum = series(x.clone(), |term, n| 2 * times(term, &square) / (2 * n + 1));
    2 * over(&over(&sum, &exp(&square)), &root(&PI))
}
