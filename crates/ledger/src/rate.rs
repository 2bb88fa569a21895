//! Rate limits, as sliding windows in the store, so that they hold over every process.
//!
//! A store counts a call itself, as part of the commit. A compare-and-set on a shared count would
//! make gateways take turns.

use interlock_contract::{Digest, RateLimit, Scope, Tool};
use serde::{Deserialize, Serialize};

use crate::intent::Intent;
use crate::time::{Millis, millis};

/// A limit above this counts in so many slices. A slice is dated by its last call, so a limit is
/// never passed, and a call may be refused up to one slice too long.
const SLICES: u32 = 128;

/// One call to be counted under one limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spend {
    /// Names the meter.
    pub name: Digest,
    /// The most calls in a window.
    pub calls: u32,
    /// The window.
    pub per_ms: Millis,
}

/// The recent calls under one limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meter {
    /// When it has nothing left to say.
    pub expires_at: Millis,
    /// Oldest first: a time, and a number of calls.
    pub slices: Vec<(Millis, u32)>,
}

impl Spend {
    /// Counts `intent` under each of its contract's limits, in the order of [`Spend::limits_of`].
    /// `run` is the name of its run, if it has one.
    pub(crate) fn all_of(contract: &Tool, intent: &Intent, run: Option<Digest>) -> Vec<Self> {
        let limits = Spend::limits_of(contract, &intent.agent);
        limits
            .map(|(limit, policy)| Spend::of(limit, policy, intent, run))
            .collect()
    }

    /// The limits on an agent's calls of a tool, each with the policy whose tools share it.
    pub fn limits_of<'a>(
        contract: &'a Tool,
        agent: &'a str,
    ) -> impl Iterator<Item = (&'a RateLimit, Option<&'a str>)> {
        contract.rules_for(agent).flat_map(|rules| {
            let limits = rules.rate_limits.iter();
            limits.map(|limit| (limit, rules.policy.as_deref()))
        })
    }

    pub(crate) fn of(
        limit: &RateLimit,
        policy: Option<&str>,
        intent: &Intent,
        run: Option<Digest>,
    ) -> Self {
        let [tenant, member, _] = match limit.scope {
            Scope::Run => ["", "", ""],
            scope => intent.owner_in(scope),
        };
        let (kind, owner) = match policy {
            Some(policy) => ("policy rate", policy),
            None => ("rate", intent.tool.as_str()),
        };
        let per_ms = millis(limit.per);
        let scope = limit.scope.name();
        let name = Digest::of(&[kind, owner, scope, &per_ms.to_string(), tenant, member]);
        Spend {
            name: match run {
                Some(run) if limit.scope == Scope::Run => Spend::name_in_run(name, run),
                _ => name,
            },
            calls: limit.calls,
            per_ms,
        }
    }

    /// The name of one run's own meter for a limit.
    pub fn name_in_run(limit: Digest, run: Digest) -> Digest {
        Digest::of(&["run rate", &run.to_string(), &limit.to_string()])
    }

    /// A limit that is never reached. Only a real write shows that a disk is full.
    pub fn probe() -> Self {
        Spend {
            name: Digest::of(&["probe"]),
            calls: 1,
            per_ms: 0,
        }
    }

    /// Calls this close together share a slice.
    pub fn slice_ms(&self) -> Millis {
        if self.calls > SLICES {
            (self.per_ms / Millis::from(SLICES)).max(1)
        } else {
            1
        }
    }
}

impl Meter {
    /// The meter with one call more, or how long until there is room for that.
    pub fn spend(mut self, spend: &Spend, now: Millis) -> Result<Meter, Millis> {
        // A clock that was set back must not fill a window of no length.
        self.slices
            .retain(|(at, _)| spend.per_ms > 0 && now < at + spend.per_ms);
        let mut counted = 0;
        for (at, calls) in self.slices.iter().rev() {
            counted += calls;
            if counted >= spend.calls {
                return Err(at + spend.per_ms - now);
            }
        }
        let width = spend.slice_ms();
        match self.slices.last_mut() {
            Some((at, calls)) if *at / width >= now / width => {
                *at = now.max(*at);
                *calls += 1;
            }
            _ => self.slices.push((now, 1)),
        }
        self.expires_at = now + spend.per_ms;
        Ok(self)
    }
}
