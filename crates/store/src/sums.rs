//! A budget's sum, for the stores that have one writer. PostgreSQL does the same in
//! `functions/commit.sql`.

use interlock_contract::Amount;
use interlock_ledger::{Charge, Millis};

/// What was reserved in one slice of time, and has not come back.
#[derive(Clone, Copy)]
pub(crate) struct Slice {
    /// When it was last added to.
    pub dated: Millis,
    pub expires_at: Millis,
    pub amount: Amount,
}

impl Slice {
    /// What `charge` makes of the slice as it is `kept`. `None` if there is nothing to write.
    pub fn charged(kept: Option<Slice>, charge: &Charge, now: Millis) -> Option<Slice> {
        let before = kept.map_or(Amount::ZERO, |kept| kept.amount);
        let amount = before.plus(charge.amount).max(Amount::ZERO);
        if charge.amount < Amount::ZERO {
            return kept.map(|kept| Slice { amount, ..kept });
        }
        let dated = kept.map_or(now, |kept| kept.dated.max(now));
        Some(Slice {
            dated,
            expires_at: dated + charge.per_ms,
            amount,
        })
    }
}
