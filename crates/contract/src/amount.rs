//! What a budget counts.

use std::fmt;
use std::str::FromStr;

use interlock_json::{Json, WriteJson, parse};
use serde::{Deserialize, Serialize};

const DECIMALS: u32 = 9;
const ONE: i128 = 10_i128.pow(DECIMALS);
/// Leaves room to add up very many amounts.
const MOST_WHOLE_DIGITS: i128 = 20;

/// A number with nine decimal places, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Amount(i128);

impl Amount {
    /// Nothing.
    pub const ZERO: Amount = Amount(0);
    /// The least that is more than nothing.
    pub const LEAST: Amount = Amount(1);

    /// Rounds to the nearest. The error reads on from "the amount".
    pub fn of(value: &Json) -> Result<Amount, &'static str> {
        match Amount::of_any_sign(value) {
            _ if matches!(value, Json::Number(number) if number.to_decimal().is_negative()) => {
                Err("is negative")
            }
            Ok(amount) if amount.0 / ONE >= 10_i128.pow(MOST_WHOLE_DIGITS as u32) => {
                Err("is too large")
            }
            other => other,
        }
    }

    fn of_any_sign(value: &Json) -> Result<Amount, &'static str> {
        let Json::Number(number) = value else {
            return Err("is not a number");
        };
        let decimal = number.to_decimal();
        let digits = decimal.digits();
        let whole_digits = decimal.exponent().saturating_add(digits.len() as i128);
        if whole_digits > MOST_WHOLE_DIGITS + 8 {
            return Err("is too large");
        }
        // One place more than is kept, to round by.
        let places = whole_digits.saturating_add(i128::from(DECIMALS) + 1).max(0);
        let padded = digits.bytes().chain(std::iter::repeat(b'0'));
        let mut tenths = 0_i128;
        for digit in padded.take(places as usize) {
            tenths = tenths * 10 + i128::from(digit - b'0');
        }
        let size = Amount((tenths + 5) / 10);
        Ok(if decimal.is_negative() {
            size.negated()
        } else {
            size
        })
    }

    /// The sum.
    #[must_use]
    pub fn plus(self, other: Amount) -> Amount {
        Amount(self.0.saturating_add(other.0))
    }

    /// The difference, which may be below zero.
    #[must_use]
    pub fn minus(self, other: Amount) -> Amount {
        self.plus(other.negated())
    }

    /// With the other sign.
    #[must_use]
    pub fn negated(self) -> Amount {
        Amount(self.0.saturating_neg())
    }

    /// For a gauge, which needs no exact value.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / ONE as f64
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let whole = (self.0 / ONE).abs();
        let fraction = format!(".{:09}", (self.0 % ONE).abs());
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        write!(f, "{sign}{whole}{fraction}")
    }
}

impl WriteJson for Amount {
    fn write_json(&self, out: &mut String) {
        out.push_str(&self.to_string());
    }
}

impl FromStr for Amount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Amount::of_any_sign(&parse(text, 1).unwrap_or_default())
    }
}

impl TryFrom<String> for Amount {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_exact_to_nine_places() {
        for (text, expected) in [
            ("0", Ok("0")),
            ("-0", Ok("0")),
            ("12.50", Ok("12.5")),
            ("5e3", Ok("5000")),
            ("0.30000000000000004", Ok("0.3")),
            ("0.0000000005", Ok("0.000000001")),
            ("1e-400", Ok("0")),
            ("9007199254740993", Ok("9007199254740993")),
            ("-1e-400", Err("is negative")),
            ("1e20", Err("is too large")),
            ("9.9e27", Err("is too large")),
            ("1e400", Err("is too large")),
            ("\"5\"", Err("is not a number")),
            ("null", Err("is not a number")),
        ] {
            let amount = Amount::of(&parse(text, 1).unwrap()).map(String::from);
            assert_eq!(amount, expected.map(String::from), "{text}");
        }
        assert_eq!("-0.25".parse::<Amount>().unwrap().to_string(), "-0.25");
    }
}
