//! What every store does with a budget's sum.

use interlock_contract::Amount;
use interlock_ledger::{Ceiling, Charge, Commit, CommitError, Millis};

use crate::support::{Fixture, START, name};

fn amount(text: &str) -> Amount {
    text.parse().unwrap()
}

pub async fn a_sum_is_exact_and_slides(ledger: Fixture) {
    let account = name("refunds");
    let charge = |slice: Millis, amount| Charge {
        account,
        slice: START + slice,
        amount,
        per_ms: 1000,
    };
    // Gives what is used, if there is no room in a budget of 0.3.
    let spend_at = async |after: Millis, text: &str| {
        ledger.set_time(START + after);
        let commit = Commit {
            ceilings: vec![Ceiling {
                account,
                per_ms: 1000,
                most: amount("0.3").minus(amount(text)),
            }],
            charges: vec![charge(after, amount(text))],
            ..Commit::default()
        };
        match ledger.commit(commit).await {
            Err(CommitError::OverBudget(overruns)) => Some(overruns[0].used),
            other => other.map(|_| None).unwrap(),
        }
    };
    assert_eq!(spend_at(0, "0.1").await, None);
    assert_eq!(spend_at(400, "0.2").await, None);
    assert_eq!(spend_at(999, "0.000000001").await, Some(amount("0.3")));
    assert_eq!(spend_at(1000, "0.1").await, None, "the first has left");

    let refund = Commit {
        charges: vec![charge(400, amount("0.2").negated())],
        ..Commit::default()
    };
    ledger.commit(refund).await.unwrap();
    assert_eq!(spend_at(1001, "0.3").await, Some(amount("0.1")));
    assert_eq!(spend_at(1002, "0.2").await, None);
}
