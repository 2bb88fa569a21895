//! Exact divisibility, in work that does not depend on exponents.

use interlock_json::Decimal;
use num_bigint::BigUint;

use crate::cost_limit;

/// Reading a divisor is quadratic in its digits.
pub(super) const MAX_DIGITS: usize = 4096;
/// As many as fit in a `u64`.
const DIGITS_A_STEP: usize = 19;

pub(super) struct Divisor {
    digits: Digits,
    digit_count: usize,
    exponent: i128,
}

enum Digits {
    Few(u64),
    Many(BigUint),
}

impl Divisor {
    /// `None` unless it is above zero, and has at most [`MAX_DIGITS`].
    pub fn new(divisor: &Decimal) -> Option<Self> {
        let text = divisor.digits();
        if divisor.is_negative() || !(1..=MAX_DIGITS).contains(&text.len()) {
            return None;
        }
        let digits = match text.parse() {
            Ok(few) => Digits::Few(few),
            Err(_) => Digits::Many(text.parse().ok()?),
        };
        Some(Divisor {
            digits,
            digit_count: text.len(),
            exponent: divisor.exponent(),
        })
    }

    pub fn divides(&self, value: &Decimal) -> bool {
        if value.digits().is_empty() {
            return true;
        }
        // The value's last digit is not zero, so it must not stand below the divisor's.
        let zeros = value.exponent().saturating_sub(self.exponent);
        if zeros < 0 {
            return false;
        }
        // A zero adds a factor 2 and a factor 5. The divisor has under four of either for each digit.
        let zeros = zeros.min(4 * self.digit_count as i128) as usize;
        let dividend = value.digits().to_owned() + &"0".repeat(zeros);
        let steps = dividend
            .as_bytes()
            .chunks(DIGITS_A_STEP)
            .map(scale_and_value);
        match &self.digits {
            Digits::Few(divisor) => {
                let mut remainder = 0;
                for (scale, next) in steps {
                    remainder =
                        (remainder * u128::from(scale) + u128::from(next)) % u128::from(*divisor);
                }
                remainder == 0
            }
            Digits::Many(divisor) => {
                let mut remainder = BigUint::ZERO;
                for (scale, next) in steps {
                    cost_limit::spend();
                    remainder = (remainder * scale + next) % divisor;
                }
                remainder == BigUint::ZERO
            }
        }
    }
}

/// Ten to the number of these digits, and their value.
fn scale_and_value(digits: &[u8]) -> (u64, u64) {
    let value = digits
        .iter()
        .fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
    (10_u64.pow(digits.len() as u32), value)
}
