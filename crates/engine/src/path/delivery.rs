//! Tells the ledger whether a call's answer has reached its caller. Without a key or an identity,
//! that is all that tells a retry from a new call.

use interlock_ledger::{
    Call, Candidate, Filter, Input, Operation, StoreError, Ticket, Transaction, is_spent,
};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::deliveries::{Note, Waiting};
use crate::engine::Engine;
use crate::ledger::Scope;

/// How many of a caller's later writes are compared with the one whose answer it missed.
const LATER_WRITES_COMPARED: usize = 32;

/// The caller of one request. Dropping it before it has a final answer says that it has left.
pub(super) struct PresentCaller<'a> {
    engine: &'a Engine,
    ticket: Ticket,
    /// Set for a keyless call.
    waiting: Option<Waiting>,
    /// Gives the call's id once it is admitted to be sent.
    admitted: Option<oneshot::Receiver<String>>,
}

impl Engine {
    pub(super) fn caller_arrives(
        &self,
        candidate: &Candidate,
    ) -> (PresentCaller<'_>, oneshot::Sender<String>) {
        let ticket = candidate.ticket;
        let (tell, admitted) = oneshot::channel();
        let caller = PresentCaller {
            engine: self,
            ticket,
            waiting: candidate
                .equal_name()
                .map(|name| self.deliveries.arrive(name, ticket, &candidate.id)),
            admitted: Some(admitted),
        };
        (caller, tell)
    }

    /// Notes that an answer which was sent never reached its caller, so that a repeat gets it.
    pub fn never_received(&self, call_id: &str) {
        let note = self.deliveries.begin_revocation(call_id);
        let generation = self.generation();
        let id = call_id.to_owned();
        self.write_note(Some(note), Scope::call(call_id), move |transaction| {
            transaction.offer(&id, Input::NeverReceived);
            // Its delivery had freed the name under which a repeat finds it.
            if let Some(intent) = transaction.call(&id).map(Call::intent)
                && let Some(contract) = generation.any_contract(&intent.tool)
                && let Some(name) = Operation::of(intent, contract.clone()).equal_name()
            {
                transaction.bind(name, &id);
            }
        });
    }

    /// Notes that the call's final answer, if it has one, has reached a caller.
    pub(super) fn hand_over(&self, call: &Call, waiting: Option<Waiting>) {
        if !call.is_settled() || call.progress.delivery.is_done() {
            return;
        }
        let note = self.deliveries.begin_note(&call.id);
        if let Some(waiting) = &waiting {
            waiting.answer_with(&call.id);
        }
        let id = call.id.clone();
        let intent_at = call.intent().at;
        self.write_note(Some(note), Scope::known_call(call), move |transaction| {
            transaction.offer(&id, Input::Delivered(intent_at));
            // The next equal call then finds its name free, as it believes it to be.
            if let Some(waiting) = &waiting
                && transaction
                    .call(&id)
                    .is_some_and(|call| is_spent(call, transaction.now()))
            {
                transaction.unbind(waiting.name(), &id);
            }
        });
    }

    /// Says whether it has waited, and so the transaction is out of date.
    pub(super) fn wait_for_delivery_notes(
        &self,
        transaction: &Transaction,
    ) -> impl Future<Output = bool> + use<> {
        let undelivered = transaction
            .calls()
            .filter(|call| !call.progress.delivery.is_done());
        let notes: Vec<_> = undelivered
            .filter_map(|call| self.deliveries.note_under_way(&call.id))
            .collect();
        async move {
            for note in &notes {
                note.cancelled().await;
            }
            !notes.is_empty()
        }
    }

    /// Tells a keyless candidate of the equal calls that it is no retry of.
    pub(super) fn note_distinct_calls(&self, candidate: &mut Candidate, arrived: Instant) {
        if let Some(name) = candidate.equal_name() {
            let has_key = candidate.request.is_some();
            candidate.distinct_from =
                self.deliveries
                    .distinct_from(name, candidate.ticket, arrived, has_key);
        }
    }

    /// A request that has a failed call sent again takes that call's id.
    pub(super) fn note_id_of_request(&self, candidate: &Candidate, call: &Call) {
        if let Some(name) = candidate.equal_name()
            && call.id != candidate.id
        {
            self.deliveries.rename(name, candidate.ticket, &call.id);
        }
    }

    /// Notes in `candidate` whether its caller has made a different write since it missed `first`'s answer.
    pub(super) async fn find_out_if_overtaken(
        &self,
        first: &Call,
        candidate: &mut Candidate,
    ) -> Result<(), StoreError> {
        let asked = first.intent();
        let filter = Filter {
            tenant: Some(asked.tenant.clone()),
            subject: Some(asked.subject.clone()),
            admitted_writes: true,
            after: Some(first.id.clone()),
            limit: LATER_WRITES_COMPARED,
            ..Filter::default()
        };
        let overtakes = |later: &Call| {
            let later = later.intent();
            let differs = |ours: &Operation| ours.differences(later).is_some();
            later.at > first.missed_since()
                && (later.tool != asked.tool || candidate.operation.as_ref().is_some_and(differs))
        };
        let is_overtaken = self.ledger.list(filter).await?.iter().any(overtakes);
        candidate.overtaken.push((first.id.clone(), is_overtaken));
        Ok(())
    }

    /// No caller waits for a note. One that is lost makes an equal call a replay, never a second send.
    fn write_note(
        &self,
        note: Option<Note>,
        scope: Scope,
        decide: impl FnMut(&mut Transaction) + Send + 'static,
    ) {
        let ledger = self.ledger.clone();
        self.tasks.spawn(async move {
            if let Some(earlier) = note.as_ref().and_then(|note| note.earlier.as_ref()) {
                earlier.cancelled().await;
            }
            if let Err(error) = ledger.transact(scope, decide).await {
                tracing::warn!("the ledger did not take word of an answer's delivery: {error}");
            }
            drop(note);
        });
    }
}

impl PresentCaller<'_> {
    /// `call` is how its answer stands.
    pub fn is_answered(&mut self, call: &Call) {
        if call.is_settled() {
            self.engine.hand_over(call, self.waiting.take());
        }
    }

    pub fn call_id(&mut self) -> Option<String> {
        self.admitted.take()?.try_recv().ok()
    }
}

impl Drop for PresentCaller<'_> {
    fn drop(&mut self) {
        let (Some(_), Some(admitted)) = (self.waiting.take(), self.admitted.take()) else {
            return;
        };
        // A runtime that is shutting down drops its tasks, and takes no new one.
        if tokio::runtime::Handle::try_current().is_err() {
            return;
        }
        let engine = self.engine.clone();
        let ticket = self.ticket;
        self.engine.tasks.spawn(async move {
            if let Ok(id) = admitted.await {
                let scope = Scope::call(&id);
                engine.write_note(None, scope, move |transaction| {
                    transaction.offer(&id, Input::CallerLeft(ticket));
                });
            }
        });
    }
}
