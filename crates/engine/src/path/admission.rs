//! A call that the ledger must see before anything else happens to it.

use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use interlock_json::printable;
use scopeguard::ScopeGuard;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::Instant;

use crate::engine::Permit;
use crate::job::Job;
use crate::ledger::admit::{Admission, Candidate, admit};
use crate::ledger::delivery::{self, Delivery};
use crate::ledger::{STORE_PATIENCE, lease, plan};
use crate::{Answer, Call, Engine, Filter, Lookup, Problem, Status, StoreError, Wire};

/// How many unanswered equal calls one admission looks into.
const MOST_OVERTAKEN: usize = 64;

/// What the task that owns a call tells the caller, if the caller is still there.
pub(crate) enum Told {
    Own(Call),
    /// The wire holds the room that the reply took.
    Settled(Call, Wire),
    /// The call is a repeat of this one.
    Twin(Call),
}

struct Unadmitted {
    error: StoreError,
    /// The store gave the transaction up before it ran, as when it has no connection.
    never_ran: bool,
}

impl Engine {
    pub(crate) async fn through_ledger(
        &self,
        candidate: Candidate,
        permit: Option<Permit>,
    ) -> Answer {
        let (equal, ticket) = (
            candidate
                .operation
                .as_ref()
                .and_then(|operation| operation.equal),
            candidate.ticket,
        );
        let patience = candidate
            .job
            .as_ref()
            .map(Job::longest_run)
            .unwrap_or_default();
        let mut interrupted = candidate.call.clone();

        // Queued here and not in the task, so that the ledger hears of the call before it can hear
        // that the caller left.
        let (asked, admitted) = (Instant::now(), self.submit(&candidate));
        let waiting = scopeguard::guard((), |()| {
            if let Some(name) = equal {
                drop(self.ledger.transact(
                    Lookup {
                        names: vec![name],
                        ..Lookup::default()
                    },
                    move |snapshot| delivery::abandon(snapshot, ticket),
                ));
            }
        });
        let ((tell, told), permit) = (oneshot::channel(), Arc::new(permit));
        let (engine, shared_permit) = (self.clone(), permit.clone());
        self.tasks.spawn(
            Box::pin(engine.own(asked, admitted, candidate, tell)).map(|()| drop(shared_permit)),
        );

        let mut wire = None;
        let (call, replayed) = match told.await {
            Ok(Told::Own(call)) => (call, false),
            Ok(Told::Settled(call, its_wire)) => {
                wire = Some(its_wire);
                (call, false)
            }
            Ok(Told::Twin(first)) => (
                Box::pin(self.await_while(first, patience, Call::is_underway)).await,
                true,
            ),
            Err(_) => {
                plan::leave_unknown(
                    &mut interrupted,
                    "The gateway was stopped while it held the call",
                    self.now(),
                );
                return Answer::of(&interrupted);
            }
        };
        if call.is_settled() {
            ScopeGuard::into_inner(waiting);
            self.hand_over_holding(&call, wire);
        }
        Answer {
            replayed,
            ..Answer::of(&call)
        }
    }

    fn submit(
        &self,
        candidate: &Candidate,
    ) -> impl Future<Output = Result<Admission, Unadmitted>> + use<> {
        let (submitted, (begun, mut beginning)) = (candidate.clone(), oneshot::channel());
        let admitted = self.ledger.transact(candidate.lookup(), move |snapshot| {
            begun.send(()).ok();
            admit(snapshot, submitted)
        });
        admitted.map_err(move |error| Unadmitted {
            error,
            never_ran: beginning.try_recv() == Err(TryRecvError::Closed),
        })
    }

    /// Notes that the call's final answer, if it has one, has reached a caller.
    pub(super) fn hand_over(&self, call: &Call) {
        self.hand_over_holding(call, None);
    }

    /// The note rewrites the result too, so a large one keeps its room until then.
    fn hand_over_holding(&self, call: &Call, wire: Option<Wire>) {
        let admitted_at = call.admitted_at;
        if call.is_settled() && call.delivery != Delivery::Done {
            let noted = self.ledger.update(call.lookup(), move |call, _| {
                delivery::complete(call, admitted_at)
            });
            if let Some(wire) = wire {
                tokio::spawn(noted.map(|_| drop(wire)));
            }
        }
    }

    /// Notes that an answer which was sent never reached its caller, so that a repeat gets it.
    pub fn never_received(&self, call_id: &str) {
        drop(self.ledger.update(
            Lookup {
                calls: vec![call_id.into()],
                ..Lookup::default()
            },
            delivery::revoke,
        ));
    }

    /// Sees a call through, whether or not its caller stays.
    async fn own(
        self,
        asked: Instant,
        admitted: impl Future<Output = Result<Admission, Unadmitted>>,
        mut candidate: Candidate,
        tell: oneshot::Sender<Told>,
    ) {
        let mut admission = admitted.await;
        for _ in 0..MOST_OVERTAKEN {
            let Ok(Admission::Overtaken(first)) = &admission else {
                break;
            };
            admission = Box::pin(self.look_into(first, &mut candidate)).await;
        }
        let told = match admission {
            Ok(Admission::Send(call, job)) => {
                return Box::pin(self.drive(call, job, candidate.ticket, asked, Some(tell))).await;
            }
            Ok(Admission::Join(first) | Admission::Overtaken(first)) => Told::Twin(first),
            Ok(Admission::Unsent(call)) => Told::Own(call),
            Err(error) => return Box::pin(self.give_up(candidate, asked, &error, tell)).await,
        };
        drop(tell.send(told));
    }

    /// Settles whether the caller has made a different write since it missed `first`'s answer, and asks
    /// for admission again.
    async fn look_into(
        &self,
        first: &Call,
        candidate: &mut Candidate,
    ) -> Result<Admission, Unadmitted> {
        let (tenant, subject) = (Some(first.tenant.clone()), Some(first.subject.clone()));
        let filter = Filter {
            tenant,
            subject,
            admitted_writes: true,
            after: Some(first.id.clone()),
            limit: 32,
            ..Filter::default()
        };
        let differs = |later: &Call| {
            later.tool != first.tool
                || candidate
                    .operation
                    .as_ref()
                    .is_some_and(|ours| ours.differences(later).is_some())
        };
        let since = delivery::missed_since(first);
        let later = self.ledger.list(filter).await.map_err(|error| Unadmitted {
            error,
            never_ran: true,
        })?;
        if later
            .iter()
            .filter(|later| later.admitted_at > since)
            .any(differs)
        {
            self.hand_over(first);
        } else {
            candidate.still_owed.push(first.id.clone());
        }
        self.submit(candidate).await
    }

    /// Refuses a call whose admission failed, and takes the intent back in case it was committed after all.
    async fn give_up(
        &self,
        candidate: Candidate,
        asked: Instant,
        Unadmitted { error, never_ran }: &Unadmitted,
        tell: oneshot::Sender<Told>,
    ) {
        tracing::error!(
            "a call to {} was not admitted, since the ledger cannot be written: {error}",
            printable(&candidate.call.tool)
        );
        let (mut lookup, ticket, mut call) = (
            Lookup {
                run: None,
                ..candidate.lookup()
            },
            candidate.ticket,
            candidate.call,
        );
        let id = call.id.clone();
        lookup.calls.push(id.clone());
        let nothing_stands = self.ledger.transact(lookup, move |snapshot| {
            let now = snapshot.now;
            lease::withdraw(snapshot, ticket);
            snapshot.edit_each(
                |call| call.id == id && call.status == Status::Pending,
                |call| call.refuse(Problem::ledger_unavailable(), now),
            );
            snapshot
                .calls()
                .all(|call| matches!(call.status, Status::Failed | Status::Refused))
        });

        // An intent that stayed could be sent by an approval or a recovery, and "not executed" be a lie.
        let may_be_committed =
            !never_ran && (!self.ledger.store.errors_undo() || asked.elapsed() >= STORE_PATIENCE);
        let may_be_sent_later = |job: &Job| {
            job.tool.contract.approval.is_some()
                || (call.follows_up && job.tool.contract.idempotency.makes_resending_safe())
        };
        if may_be_committed
            && candidate.job.as_ref().is_ok_and(may_be_sent_later)
            && !nothing_stands.await.unwrap_or(false)
        {
            (call.status, call.error) = (Status::Unknown, Some(Problem::perhaps_admitted()));
            return drop(tell.send(Told::Own(call)));
        }
        call.refuse(
            candidate
                .job
                .err()
                .unwrap_or_else(Problem::ledger_unavailable),
            self.now(),
        );
        drop(tell.send(Told::Own(call.clone())));
        self.audit.record_now(call);
    }
}
