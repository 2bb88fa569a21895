//! An observed sum is kept by commits of its own, so that none can fail the commit of a call.

use std::time::Duration;

use interlock_contract::{Amount, Budget, RateLimit};

use crate::budget::Reservation;
use crate::commit::Commit;
use crate::intent::Intent;
use crate::rate::Spend;

impl Commit {
    /// Adds `amount` to the budget's sum, unless that would pass it.
    pub fn charging(budget: &Budget, amount: Amount, intent: &Intent, retention: Duration) -> Self {
        let reservation = Reservation {
            at: intent.at,
            ..Reservation::new(budget, amount, intent, retention)
        };
        Commit {
            ceilings: vec![reservation.ceiling(budget.max)],
            charges: vec![reservation.charge()],
            ..Commit::default()
        }
    }

    /// Counts a call under a policy's limit, unless that is reached.
    pub fn counting(limit: &RateLimit, policy: Option<&str>, intent: &Intent) -> Self {
        Commit {
            spends: vec![Spend::of(limit, policy, intent, intent.run_name())],
            ..Commit::default()
        }
    }
}
