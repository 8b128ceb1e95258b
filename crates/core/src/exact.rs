//! Exact rationals, and their conversions from decimals and to floats.

use dashu_base::{Approximation, Sign};
use dashu_int::{IBig, UBig};

/// An exact rational number.
pub type Rational = dashu_ratio::RBig;

/// The most digits, and the largest exponent, that a decimal may have.
pub const DECIMAL_LIMIT: usize = 4000;

/// Why a text is not a usable decimal.
#[derive(Debug, PartialEq, Eq)]
pub enum DecimalError {
    /// It does not have the form `[+-]digits[.digits][e[+-]digits]`.
    Malformed,
    /// It has more digits, or a larger exponent, than [`DECIMAL_LIMIT`].
    TooLarge,
}

/// Reads a decimal such as `-1.5e-3` with no rounding.
pub fn parse_decimal(text: &str) -> Result<Rational, DecimalError> {
    let (negative, unsigned) = split_sign(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (shrinks, exponent) = split_sign(exponent);
    let digits = || whole.bytes().chain(fraction.bytes());
    let count = whole.len() + fraction.len();
    if count == 0 || exponent.is_empty() || !digits().chain(exponent.bytes()).all(is_digit) {
        return Err(DecimalError::Malformed);
    }
    let exponent = exponent.parse::<usize>().unwrap_or(usize::MAX);
    if count > DECIMAL_LIMIT || exponent > DECIMAL_LIMIT {
        return Err(DecimalError::TooLarge);
    }
    let magnitude = if count <= 38 {
        UBig::from(digits().fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0')))
    } else {
        format!("{whole}{fraction}").parse().map_err(|_| DecimalError::Malformed)?
    };
    let sign = if negative { Sign::Negative } else { Sign::Positive };
    let numerator = IBig::from_parts(sign, magnitude);
    let (up, down) = if shrinks { (0, exponent) } else { (exponent, 0) };
    Ok(Rational::from_parts(numerator * power_of_ten(up), power_of_ten(down + fraction.len())))
}

fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn power_of_ten(exponent: usize) -> UBig {
    match 10u128.checked_pow(exponent as u32) {
        Some(small) => UBig::from(small),
        None => UBig::from(10u8).pow(exponent),
    }
}

/// The exact value of a float, or `None` for NaN and the infinities.
pub fn from_float(value: f64) -> Option<Rational> {
    Rational::try_from(value).ok()
}

/// The nearest `f64`. It is infinite beyond the type's range.
pub fn nearest(value: &Rational) -> f64 {
    value.to_f64().value()
}

/// The largest `f64` at or below `value`, and the smallest at or above it.
pub fn enclose(value: &Rational) -> (f64, f64) {
    match value.to_f64() {
        Approximation::Exact(float) => (float, float),
        Approximation::Inexact(float, Sign::Positive) => (float.next_down(), float),
        Approximation::Inexact(float, Sign::Negative) => (float, float.next_up()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ratio(numerator: i64, denominator: u64) -> Rational {
        Rational::from_parts(numerator.into(), denominator.into())
    }

    #[test]
    fn decimals_are_read_exactly() {
        for (text, expected) in [
            ("0.1", ratio(1, 10)),
            ("-5E-1", ratio(-1, 2)),
            ("0.0002e+1", ratio(1, 500)),
            ("+3.", ratio(3, 1)),
            (".25", ratio(1, 4)),
            ("0.500000000000000000000000000000000000000000000000", ratio(1, 2)),
        ] {
            assert_eq!(parse_decimal(text), Ok(expected), "{text}");
        }
        for text in ["", "-", ".", "1e", "e5", "1.2.3", "--1", "1,5", "nan", "inf", "0x10", "1_0"] {
            assert_eq!(parse_decimal(text), Err(DecimalError::Malformed), "{text}");
        }
        assert_eq!(parse_decimal("1e99999999999999999999999"), Err(DecimalError::TooLarge));
    }

    #[test]
    fn enclosures_are_tight_over_the_whole_range() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let digits = rng.i64(..) >> rng.u32(0..60);
            let text = format!("{digits}e{}", rng.i32(-360..330));
            let value = parse_decimal(&text).unwrap();
            let (lower, upper) = enclose(&value);
            assert!(from_float(lower).map_or(lower < 0.0, |bound| bound <= value), "{text}");
            assert!(from_float(upper).map_or(upper > 0.0, |bound| bound >= value), "{text}");
            assert!(upper <= lower.next_up(), "{text}");
            assert_eq!(nearest(&value), text.parse::<f64>().unwrap(), "{text}");
        }
    }
}
