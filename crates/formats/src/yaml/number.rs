//! Numbers, read exactly from their spelling.

use nnprove_core::Rational;
use nnprove_core::exact::{self, DECIMAL_LIMIT, DecimalError};

use super::{Node, Parsed};

impl Node {
    /// A decimal within the range of `f64`.
    pub fn number(&self, what: &str) -> Parsed<Rational> {
        let not_finite = || self.mismatch(what, "finite", "write a decimal below 1e308 in size");
        if self.non_finite().is_some() {
            return Err(not_finite());
        }
        match self.numeral(what)?.map(exact::parse_decimal) {
            Some(Ok(value)) if exact::nearest(&value).is_finite() => Ok(value),
            Some(Ok(_)) => Err(not_finite()),
            Some(Err(DecimalError::TooLarge)) => Err(self.fault(
                format!("{what} has over {DECIMAL_LIMIT} digits, or an exponent beyond that"),
                "write a shorter number",
            )),
            _ => Err(self.mismatch(
                what,
                "a number",
                "write a decimal such as -0.25 or 1e-3, without quotes",
            )),
        }
    }

    /// One end of a range, or `None` if it is empty or the infinity `open`.
    pub fn end(&self, what: &str, open: f64) -> Parsed<Option<Rational>> {
        if self.is_null() || self.non_finite() == Some(open) {
            return Ok(None);
        }
        self.number(what).map(Some)
    }

    /// A whole number from zero on. A list that passed through floats spells it `3.0`.
    pub fn whole(&self, what: &str) -> Parsed<usize> {
        let digits = self.numeral(what)?.map(|text| text.strip_suffix(".0").unwrap_or(text));
        digits.and_then(|digits| digits.parse().ok()).ok_or_else(|| {
            self.mismatch(what, "a whole number", "write one such as 0 or 3, without quotes")
        })
    }

    /// The position that a key such as `3` or `X_3` names. JSON puts its keys in quotes.
    pub fn position(&self, prefix: &str) -> Option<usize> {
        let text = self.text()?.to_ascii_uppercase();
        let digits = text.strip_prefix(prefix).unwrap_or(&text);
        digits.parse().ok().filter(|position: &usize| position.to_string() == digits)
    }

    /// The text of a plain scalar, unless versions of YAML read it as different numbers.
    fn numeral(&self, what: &str) -> Parsed<Option<&str>> {
        let digits = self.plain().unwrap_or_default().trim_start_matches(['+', '-']);
        let is_octal = digits.starts_with('0') && digits.bytes().all(|b| b.is_ascii_digit());
        if is_octal && digits.trim_start_matches('0').len() > 1 {
            let cause = format!("{what} is {}, which YAML 1.1 reads as octal", self.shown());
            return Err(self.fault(cause, "remove the leading zeros"));
        }
        Ok(self.plain())
    }

    /// An infinity or a NaN, as YAML or Python spells it.
    fn non_finite(&self) -> Option<f64> {
        let text = self.plain()?;
        let (sign, rest) = match text.strip_prefix('-') {
            Some(rest) => (-1.0, rest),
            None => (1.0, text.strip_prefix('+').unwrap_or(text)),
        };
        match rest.strip_prefix('.').unwrap_or(rest).to_ascii_lowercase().as_str() {
            "inf" | "infinity" => Some(sign * f64::INFINITY),
            "nan" => Some(f64::NAN),
            _ => None,
        }
    }
}
