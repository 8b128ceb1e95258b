//! Numbers as text that other tools read.

use std::fmt::Write;

use nnprove_core::{Atom, Rational};

/// A number that no decimal equals is written with this many significant digits, more than an `f64` has.
const DIGITS: usize = 21;

/// A list of floats that read back as they are, each followed by `separator`.
pub(super) fn floats(text: &mut String, values: impl IntoIterator<Item = f64>, separator: &str) {
    for value in values {
        // Writing to a string cannot fail. Most weights of a convolution made dense are zero.
        let _ = if value == 0.0 { text.write_str("0.0") } else { write!(text, "{value:?}") };
        text.push_str(separator);
    }
}

/// How many decimal places it has, if they end.
fn places(value: &Rational) -> Option<usize> {
    let twos = value.denominator().trailing_zeros().unwrap_or(0);
    let (mut rest, mut fives) = (value.denominator() >> twos, 0);
    while &rest % 5u8 == 0 {
        (rest, fives) = (rest / 5u8, fives + 1);
    }
    rest.is_one().then_some(twos.max(fives))
}

/// With a point and no exponent. It is exact if a decimal can be, and else rounded up or down.
pub(super) fn decimal(value: &Rational, rounds_up: bool) -> String {
    let zeros =
        || (value.denominator() / value.numerator().clone().into_parts().1).to_string().len();
    let places = places(value).unwrap_or_else(|| zeros() + DIGITS).max(1);
    let scaled = value * Rational::from(10).pow(places as isize);
    let text = if rounds_up { scaled.ceil() } else { scaled.floor() }.to_string();
    let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
    let digits = format!("{digits:0>width$}", width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!("{sign}{whole}.{fraction}")
}

/// The same comparison with factors that are decimals. One or two of the same size become 1 and -1.
pub(super) fn with_decimal_factors<V: Copy>(atom: &Atom<V>) -> Atom<V> {
    let size = |factor: &Rational| factor.clone().max(-factor);
    let scale = match &atom.terms[..] {
        [(_, only)] => Rational::ONE / size(only),
        [(_, a), (_, b)] if size(a) == size(b) => Rational::ONE / size(a),
        terms => terms.iter().fold(Rational::ONE, |scale, (_, factor)| {
            let scaled = factor * &scale;
            if places(&scaled).is_some() { scale } else { scale * scaled.denominator() }
        }),
    };
    let terms = atom.terms.iter().map(|(variable, factor)| (*variable, factor * &scale)).collect();
    Atom { terms, constant: &atom.constant * scale, relation: atom.relation }
}

#[cfg(test)]
mod tests {
    use nnprove_core::exact::parse_decimal;

    use super::*;

    #[test]
    fn decimals_are_exact_or_rounded_as_asked() {
        for text in ["0.0", "-0.125", "3.0", "0.00000000000000000000000000001", "-120.5"] {
            assert_eq!(decimal(&parse_decimal(text).unwrap(), true), text);
        }
        for (above, below) in [(1, 3), (-8, 255), (1, 7_000_000_000_000i64), (1_000_000, 3)] {
            let value = Rational::from(above) / Rational::from(below);
            let [down, up] = [false, true].map(|up| parse_decimal(&decimal(&value, up)).unwrap());
            assert!(down < value && value < up);
            assert!(((up - down) / value).to_f64().value().abs() < 1e-20);
        }
    }
}
