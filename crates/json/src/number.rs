//! A number as it was written.

use std::cmp::Ordering;

use crate::decimal::Decimal;

/// The text of a JSON number. `==` compares the text; [`Number::canonical`] compares the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(pub(crate) Box<str>);

impl Number {
    /// The text as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The value, if it is whole and fits, however it is spelt: `100`, `100.0` and `1e2` are all 100.
    pub fn as_i64(&self) -> Option<i64> {
        self.0
            .parse()
            .ok()
            .or_else(|| self.as_i128()?.try_into().ok())
    }

    /// As [`Number::as_i64`], for a value that is not negative.
    pub fn as_u64(&self) -> Option<u64> {
        self.0
            .parse()
            .ok()
            .or_else(|| self.as_i128()?.try_into().ok())
    }

    /// The nearest float, unless the value is beyond its range.
    pub fn as_f64(&self) -> Option<f64> {
        self.0.parse().ok().filter(|value: &f64| value.is_finite())
    }

    /// Whether the value has no fraction, however it is spelt: `1.0` is whole.
    pub fn is_whole(&self) -> bool {
        !self.0.contains(['.', 'e', 'E']) || self.to_decimal().exponent() >= 0
    }

    /// The value, with no rounding.
    pub fn to_decimal(&self) -> Decimal {
        Decimal::parse(&self.0)
    }

    /// Orders by value, with no rounding.
    pub fn compare(&self, other: &Number) -> Ordering {
        match (self.0.parse::<i64>(), other.0.parse::<i64>()) {
            (Ok(ours), Ok(theirs)) => ours.cmp(&theirs),
            _ => self.to_decimal().cmp(&other.to_decimal()),
        }
    }

    /// One spelling for each value, with no rounding.
    pub fn canonical(&self) -> String {
        let decimal = self.to_decimal();
        let sign = if decimal.is_negative() { "-" } else { "" };
        match (decimal.digits(), decimal.exponent()) {
            ("", _) => "0".into(),
            (digits, 0) => [sign, digits].concat(),
            // The exponent is too long to reckon with.
            (_, i128::MIN | i128::MAX) => self.0.to_string(),
            (digits, exponent) => format!("{sign}{digits}e{exponent}"),
        }
    }

    fn as_i128(&self) -> Option<i128> {
        let decimal = self.to_decimal();
        if decimal.digits().is_empty() {
            return Some(0);
        }
        let scale = 10_i128.checked_pow(decimal.exponent().try_into().ok()?)?;
        let size = decimal.digits().parse::<i128>().ok()?.checked_mul(scale)?;
        Some(if decimal.is_negative() { -size } else { size })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        Number(text.into())
    }

    #[test]
    fn equal_values_have_one_canonical_spelling() {
        for spellings in [
            ["100", "100.00", "1E+2"],
            ["0", "-0.0", "0e9"],
            ["-0.50", "-5e-1", "-0.5"],
        ] {
            assert!(
                spellings
                    .iter()
                    .all(|s| number(s).canonical() == number(spellings[0]).canonical())
            );
        }
    }

    #[test]
    fn values_that_a_float_confuses_stay_apart() {
        assert_ne!(
            number("18446744073709551617").canonical(),
            number("18446744073709551616").canonical()
        );
        assert_ne!(
            number("0.1").canonical(),
            number("0.10000000000000000001").canonical()
        );
        assert!(!number("1.00000000000000000001").is_whole());
    }

    #[test]
    fn whole_values_convert_however_they_are_spelt() {
        assert_eq!(number("1.25e4").as_i64(), Some(12500));
        assert_eq!(number("1.5").as_i64(), None);
        assert_eq!(number("1e400").as_i64(), None);
        assert_eq!(number("-1").as_u64(), None);
    }
}
