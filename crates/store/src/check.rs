//! Whether a commit may be written, for the stores that have one writer.
//! PostgreSQL does the same in `interlock_check`.

use interlock_contract::{Amount, Digest};
use interlock_ledger::{Commit, CommitError, Member, Meter, Millis, Overrun, Run, RunKey};

/// What a check has to look up.
pub(crate) trait Lookups {
    type Error;

    /// 0 for a call that is not there.
    fn version(&mut self, id: &str) -> Result<i64, Self::Error>;

    /// The ids of the calls that are bound to `name`.
    fn holders(&mut self, name: &Digest) -> Result<Vec<String>, Self::Error>;

    /// Its `state` may be left out.
    fn run(&mut self, key: &RunKey) -> Result<Option<Run>, Self::Error>;

    fn members_since(&mut self, run: &Run, revision: i64) -> Result<Vec<Member>, Self::Error>;

    fn meter(&mut self, name: &Digest) -> Result<Meter, Self::Error>;
    /// The sum of an account's slices that are dated after this time.
    fn used(&mut self, account: &Digest, after: Millis) -> Result<Amount, Self::Error>;
}

/// A commit that may be written.
pub(crate) struct Checked {
    /// Each with the call counted.
    pub meters: Vec<(Digest, Meter)>,
    pub run_revision: i64,
}

/// The outer error is the database's.
pub(crate) fn check<L: Lookups>(
    lookups: &mut L,
    commit: &Commit,
    now: Millis,
) -> Result<Result<Checked, CommitError>, L::Error> {
    if !calls_are_as_expected(lookups, commit)? || !names_are_as_expected(lookups, commit)? {
        return Ok(Err(CommitError::Conflict));
    }
    let Some(run_revision) = revision_of_expected_run(lookups, commit)? else {
        return Ok(Err(CommitError::Conflict));
    };

    let mut meters = Vec::new();
    let mut waits = Vec::new();
    for (index, spend) in commit.spends.iter().enumerate() {
        match lookups.meter(&spend.name)?.spend(spend, now) {
            Ok(meter) => meters.push((spend.name, meter)),
            Err(wait_ms) => waits.push((wait_ms, index)),
        }
    }
    let mut overruns = Vec::new();
    for ceiling in &commit.ceilings {
        let account = ceiling.account;
        let used = lookups.used(&account, now - ceiling.per_ms)?;
        if used > ceiling.most {
            overruns.push(Overrun { account, used });
        }
    }
    Ok(match waits.into_iter().max() {
        Some((wait_ms, index)) => Err(CommitError::Limited { index, wait_ms }),
        None if !overruns.is_empty() => Err(CommitError::OverBudget(overruns)),
        None => Ok(Checked {
            meters,
            run_revision,
        }),
    })
}

fn calls_are_as_expected<L: Lookups>(lookups: &mut L, commit: &Commit) -> Result<bool, L::Error> {
    for (id, version) in commit.expected_versions() {
        if lookups.version(id)? != version {
            return Ok(false);
        }
    }
    Ok(true)
}

fn names_are_as_expected<L: Lookups>(lookups: &mut L, commit: &Commit) -> Result<bool, L::Error> {
    for (name, allowed) in &commit.expected_names {
        if lookups
            .holders(name)?
            .iter()
            .any(|id| !allowed.contains(id))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `None` if the run is not as expected.
fn revision_of_expected_run<L: Lookups>(
    lookups: &mut L,
    commit: &Commit,
) -> Result<Option<i64>, L::Error> {
    let Some(change) = &commit.run else {
        return Ok(Some(0));
    };
    let Some(expected) = &change.expected else {
        return Ok(Some(0));
    };
    let found = lookups.run(&change.key)?;
    if !expected.holds_of(found.as_ref()) {
        return Ok(None);
    }
    let Some(run) = found else {
        return Ok(Some(0));
    };
    if let Some(history) = &expected.history {
        let changed = lookups.members_since(&run, history.since)?;
        if changed.iter().any(|member| history.is_broken_by(member)) {
            return Ok(None);
        }
    }
    Ok(Some(run.revision))
}
