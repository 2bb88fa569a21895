//! The tie between a call and the call that undoes it.

use interlock_contract::Digest;

use super::operator::Decision;
use super::same::Match;
use super::{Event, EventKind};
use crate::{Call, Problem, Snapshot, Status};

/// Makes a call the compensation of another.
#[derive(Clone, Debug)]
pub(crate) struct Undoing {
    pub original: String,
    pub decision: Decision,
}

impl Undoing {
    /// Every compensation of the original is bound to it.
    pub fn name(&self) -> Digest {
        Digest::of(&["undo", &self.original])
    }

    /// At most one compensation stands. `same` is what the compensating tool's own rules found.
    pub(super) fn narrow<'a>(&self, snapshot: &'a Snapshot, same: Match<'a>) -> Match<'a> {
        let earlier = snapshot.bound(Some(self.name()));
        if let Some(standing) = earlier
            .iter()
            .find(|call| !matches!(call.status, Status::Failed | Status::Refused))
        {
            return Match::Twin(standing);
        }
        let Some(original) = snapshot
            .call(&self.original)
            .filter(|original| original.status == Status::Succeeded)
        else {
            return Match::Conflict(Problem::cannot_undo(
                "The call to be undone no longer stands as succeeded.",
            ));
        };
        match same {
            // Only an equal call that was sent afterwards can have undone it.
            Match::Twin(twin)
                if twin.compensates.is_some()
                    || Some(twin.first_sent_at) <= original.settled_at
                    || twin.status != Status::Succeeded =>
            {
                Match::Conflict(Problem::cannot_undo(&format!(
                    "The compensation would repeat call {}, which did not undo this one. Release or decide that call first.",
                    twin.id
                )))
            }
            Match::New => earlier
                .into_iter()
                .find(|call| call.status == Status::Failed)
                .map_or(Match::New, Match::Failed),
            other => other,
        }
    }

    pub(super) fn tie(&self, snapshot: &mut Snapshot, compensation: &str) {
        let event = self.decision.event(EventKind::RollbackAsked, snapshot.now);
        snapshot.bind(self.name(), compensation);
        snapshot.edit_each(
            |call| call.id == compensation,
            |call| call.compensates = Some(self.original.clone()),
        );
        snapshot.edit_each(
            |call| call.id == self.original,
            |call| call.tell(event.clone()),
        );
    }
}

/// A call is rolled back exactly while its compensation stands as succeeded.
pub(super) fn propagate(snapshot: &mut Snapshot) {
    let now = snapshot.now;
    let ties: Vec<_> = snapshot
        .calls()
        .filter_map(|call| {
            Some((
                call.compensates.clone()?,
                call.id.clone(),
                call.status == Status::Succeeded,
            ))
        })
        .collect();
    for (original, compensation, succeeded) in ties {
        let is_undone_by_it = |call: &Call| call.undone_by.as_ref() == Some(&compensation);
        let is_stale = |call: &Call| {
            call.id == original
                && if succeeded {
                    call.status == Status::Succeeded
                } else {
                    is_undone_by_it(call)
                }
        };
        snapshot.edit_each(is_stale, |call| {
            call.undone_by = succeeded.then(|| compensation.clone());
            if succeeded {
                call.tell(
                    Event::new(EventKind::RolledBack, now)
                        .noting(&format!("by call {compensation}")),
                );
                call.settle(Status::RolledBack, Some(Problem::rolled_back()), now);
            } else {
                call.tell(
                    Event::new(EventKind::Contradicted, now)
                        .noting(&format!("its compensation {compensation} is in doubt")),
                );
                call.settle(Status::Succeeded, None, now);
            }
        });
    }
}
