//! Rate limits, as sliding windows in the store, so that they hold over every process.

use interlock_contract::{Digest, RateLimit, Scope, Tool};
use serde::{Deserialize, Serialize};

use crate::world::millis;
use crate::{Call, Millis, Problem, Snapshot};

/// A limit above this counts in so many slices. A slice is dated by its last call, so that a limit is
/// never passed, and a call may be refused up to one slice too long.
const SLICES: u32 = 128;

/// The recent calls under one limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meter {
    /// When it has nothing left to say.
    pub expires_at: Millis,
    /// Oldest first: a time and a number of calls.
    slices: Vec<(Millis, u32)>,
}

/// Each limit with the name of its meter. A run's limit counts in the run itself, which is not known
/// before the transaction; its name is then the meter's key in the run.
pub(super) fn meters<'a>(
    contract: &'a Tool,
    call: &'a Call,
) -> impl Iterator<Item = (RateLimit, Digest)> + 'a {
    contract.rate_limits.iter().map(|limit| {
        let (tenant, agent) = match limit.scope {
            Scope::Global | Scope::Run => ("", ""),
            Scope::Tenant => (call.tenant.as_str(), ""),
            Scope::Agent => (call.tenant.as_str(), call.agent.as_str()),
        };
        (
            *limit,
            Digest::of(&[
                "rate",
                &contract.name,
                limit.scope.name(),
                &millis(limit.per).to_string(),
                tenant,
                agent,
            ]),
        )
    })
}

/// Writes a meter that counts nothing and has already expired: only a real write shows a full disk.
pub(crate) fn probe(snapshot: &mut Snapshot) {
    snapshot.put_meter(
        Digest::of(&["probe"]),
        Meter {
            expires_at: snapshot.now,
            slices: Vec::new(),
        },
    );
}

/// Counts the call under all of its limits, or under none.
pub(super) fn spend(snapshot: &mut Snapshot, contract: &Tool, call: &Call) -> Result<(), Problem> {
    let now = snapshot.now;
    let load = |(limit, name): (RateLimit, Digest)| {
        let kept = if limit.scope == Scope::Run {
            snapshot
                .run()
                .and_then(|run| run.meters.get(&name.to_string()))
        } else {
            snapshot.meter(name)
        };
        let mut meter = kept.cloned().unwrap_or_default();
        meter.slices.retain(|(at, _)| now < at + millis(limit.per));
        (limit, name, meter)
    };
    let loaded: Vec<_> = meters(contract, call).map(load).collect();
    if let Some((wait, limit)) = loaded
        .iter()
        .filter_map(|(limit, _, meter)| Some((meter.wait(limit, now)?, limit)))
        .max_by_key(|(wait, _)| *wait)
    {
        return Err(Problem::rate_limited(limit, wait.unsigned_abs()));
    }
    for (limit, name, mut meter) in loaded {
        meter.count(&limit, now);
        match snapshot.edit_run().filter(|_| limit.scope == Scope::Run) {
            Some(run) => run.meters.extend([(name.to_string(), meter)]),
            None => snapshot.put_meter(name, meter),
        }
    }
    Ok(())
}

impl Meter {
    /// How long until there is room, if there is none now.
    fn wait(&self, limit: &RateLimit, now: Millis) -> Option<Millis> {
        let mut counted = 0;
        let (at, _) = self.slices.iter().rev().find(|(_, calls)| {
            counted += calls;
            counted >= limit.calls
        })?;
        Some(at + millis(limit.per) - now)
    }

    fn count(&mut self, limit: &RateLimit, now: Millis) {
        let width = if limit.calls > SLICES {
            (millis(limit.per) / Millis::from(SLICES)).max(1)
        } else {
            1
        };
        match self
            .slices
            .last_mut()
            .filter(|(at, _)| at / width >= now / width)
        {
            Some((at, calls)) => (*at, *calls) = (now.max(*at), *calls + 1),
            None => self.slices.push((now, 1)),
        }
        self.expires_at = now + millis(limit.per);
    }
}
