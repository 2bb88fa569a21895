//! The value of a number, apart from its spelling.

use std::cmp::Ordering;

/// Digits times a power of ten. Comparing two takes no longer than reading their digits, whatever
/// their exponents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    digits: String,
    exponent: i128,
}

impl Decimal {
    /// `text` is a JSON number.
    pub(crate) fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let without_trailing = all.trim_end_matches('0');
        let digits = without_trailing.trim_start_matches('0');
        if digits.is_empty() {
            return Decimal {
                is_negative: false,
                digits: String::new(),
                exponent: 0,
            };
        }
        let shift = (all.len() - without_trailing.len()) as i128 - fraction.len() as i128;
        let exponent = match exponent.parse::<i128>() {
            Ok(exponent) => exponent.saturating_add(shift),
            Err(_) if exponent.starts_with('-') => i128::MIN,
            Err(_) => i128::MAX,
        };
        Decimal {
            is_negative: mantissa.starts_with('-'),
            digits: digits.into(),
            exponent,
        }
    }

    /// Whether it is below zero. `-0` is not.
    pub fn is_negative(&self) -> bool {
        self.is_negative
    }

    /// Without a sign, or leading or trailing zeros. Zero has none.
    pub fn digits(&self) -> &str {
        &self.digits
    }

    /// The power of ten of the last digit. It saturates, which takes an exponent of 39 digits.
    pub fn exponent(&self) -> i128 {
        self.exponent
    }

    /// Orders absolute values: by the place of the first digit, and then by the digits.
    fn magnitude(&self) -> (bool, i128, &str, i128) {
        let first_place = self.exponent.saturating_add(self.digits.len() as i128);
        (
            !self.digits.is_empty(),
            first_place,
            &self.digits,
            self.exponent,
        )
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.is_negative, other.is_negative) {
            (false, false) => self.magnitude().cmp(&other.magnitude()),
            (true, true) => other.magnitude().cmp(&self.magnitude()),
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_ordered_however_large_or_close() {
        let ascending = [
            "-1e9999999999999999999999999999999999999999",
            "-1e400",
            "-10",
            "-9.5",
            "-1e-400",
            "-0.0",
            "1e-9999999999999999999999999999999999999999",
            "0.1",
            "0.10000000000000000001",
            "1",
            "1.5",
            "18446744073709551616",
            "18446744073709551617",
            "1e999999999",
            "1e9999999999999999999999999999999999999999",
        ]
        .map(Decimal::parse);
        for (i, a) in ascending.iter().enumerate() {
            for (j, b) in ascending.iter().enumerate() {
                assert_eq!(a.cmp(b), i.cmp(&j), "{a:?} {b:?}");
            }
        }
        assert_eq!(Decimal::parse("1.50E+2"), Decimal::parse("150"));
    }
}
