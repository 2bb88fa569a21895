//! Budgets, as sums over slices of time that the store keeps and checks.
//!
//! A call lists what it has reserved. Whether that counts follows from its state, so each change of
//! state brings its own [`Charge`]s, and no amount can be forgotten or given back twice.

use std::time::Duration;

use interlock_contract::{Amount, Budget, Digest};
use serde::{Deserialize, Serialize};

use crate::intent::Intent;
use crate::time::{Millis, millis};

/// A slice is dated by its last call. So a budget is never passed, and an amount may count up to
/// one slice too long.
const SLICES: Millis = 128;

/// What one call holds of one budget.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// The budget's name in the catalog.
    pub budget: String,
    /// Names the sum: the budget, and whose it is.
    pub account: Digest,
    /// How much.
    pub amount: Amount,
    /// When it began to count.
    pub at: Millis,
    /// The length of the window.
    pub per_ms: Millis,
    /// The length of a slice. At 0 there is only one.
    pub slice_ms: Millis,
}

/// A change to one slice of a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charge {
    /// See [`Reservation::account`].
    pub account: Digest,
    /// When the slice starts.
    pub slice: Millis,
    /// Above zero, it dates the slice anew. Below zero, it changes only a slice that is there.
    pub amount: Amount,
    /// The slice may be deleted this long after its date.
    pub per_ms: Millis,
}

/// A condition of a commit: the most that a sum may hold before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ceiling {
    /// See [`Reservation::account`].
    pub account: Digest,
    /// Slices with an older date do not count.
    pub per_ms: Millis,
    /// It is below zero if the call alone is over the budget.
    pub most: Amount,
}

/// A sum that is above its [`Ceiling`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Overrun {
    /// See [`Reservation::account`].
    pub account: Digest,
    /// What the window holds.
    pub used: Amount,
}

impl Ceiling {
    /// One that every sum is above, so that its [`Overrun`] tells how much of `budget` the owner of
    /// `intent` has used.
    pub fn probing(budget: &Budget, intent: &Intent, retention: Duration) -> Self {
        let all = budget.max.plus(Amount::LEAST);
        Reservation::new(budget, all, intent, retention).ceiling(budget.max)
    }
}

impl Reservation {
    /// A budget for a whole run lasts as the run's calls do: for `retention` after the last.
    pub(crate) fn new(
        budget: &Budget,
        amount: Amount,
        intent: &Intent,
        retention: Duration,
    ) -> Self {
        let owner = intent.owner_in(budget.scope);
        let scope = budget.scope.name();
        Reservation {
            budget: budget.name.clone(),
            account: Digest::of(&[&["budget", &budget.name, scope], &owner[..]].concat()),
            amount,
            at: 0,
            per_ms: millis(budget.per.unwrap_or(retention)),
            slice_ms: budget.per.map_or(0, |per| (millis(per) / SLICES).max(1)),
        }
    }

    /// It fits in a budget of `max` if this holds.
    pub(crate) fn ceiling(&self, max: Amount) -> Ceiling {
        Ceiling {
            account: self.account,
            per_ms: self.per_ms,
            most: max.minus(self.amount),
        }
    }

    pub(crate) fn charge(&self) -> Charge {
        Charge {
            account: self.account,
            slice: self
                .at
                .checked_rem(self.slice_ms)
                .map_or(0, |within| self.at - within),
            amount: self.amount,
            per_ms: self.per_ms,
        }
    }

    pub(crate) fn refund(&self) -> Charge {
        Charge {
            amount: self.amount.negated(),
            ..self.charge()
        }
    }
}
