//! What only this process knows of answers: which callers still wait, and which have been answered
//! before the ledger has heard of it. It tells an equal keyless call from a retry.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_contract::Digest;
use interlock_ledger::Ticket;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// Equal calls this close together, whose callers both wait, were sent together on purpose. A later
/// one may come from a client that gave up without a word.
const TOGETHER: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub(crate) struct Deliveries(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By the name that equal calls share.
    requests: HashMap<Digest, Vec<Request>>,
    /// By call: its latest note that is on its way to the ledger.
    notes: HashMap<String, (u64, CancellationToken)>,
    /// Those notes that take a delivery back.
    revocations: HashMap<u64, CancellationToken>,
    notes_begun: u64,
}

struct Request {
    ticket: Ticket,
    call_id: String,
    arrived: Instant,
    is_answered: bool,
}

/// A keyless request whose caller waits. Dropping it says that the caller has gone.
pub(crate) struct Waiting {
    deliveries: Deliveries,
    name: Digest,
    ticket: Ticket,
}

/// A note of delivery on its way to the ledger. Dropping it ends the wait for it.
pub(crate) struct Note {
    deliveries: Deliveries,
    call_id: String,
    serial: u64,
    done: CancellationToken,
    /// The call's note before it.
    pub earlier: Option<CancellationToken>,
}

impl Deliveries {
    pub fn arrive(&self, name: Digest, ticket: Ticket, call_id: &str) -> Waiting {
        self.state()
            .requests
            .entry(name)
            .or_default()
            .push(Request {
                ticket,
                call_id: call_id.into(),
                arrived: Instant::now(),
                is_answered: false,
            });
        Waiting {
            deliveries: self.clone(),
            name,
            ticket,
        }
    }

    /// For a request that turns out to have an earlier call sent again.
    pub fn rename(&self, name: Digest, ticket: Ticket, call_id: &str) {
        if let Some(request) = self.state().request(name, ticket) {
            request.call_id = call_id.into();
        }
    }

    /// The equal calls of which a request that came at `arrived` is no retry.
    pub fn distinct_from(
        &self,
        name: Digest,
        ticket: Ticket,
        arrived: Instant,
        has_key: bool,
    ) -> Vec<String> {
        let is_distinct = |other: &&Request| {
            other.ticket != ticket
                && (has_key || other.is_answered || arrived < other.arrived + TOGETHER)
        };
        let state = self.state();
        let equal = state.requests.get(&name).into_iter().flatten();
        equal
            .filter(is_distinct)
            .map(|other| other.call_id.clone())
            .collect()
    }

    pub fn begin_note(&self, call_id: &str) -> Note {
        let done = CancellationToken::new();
        let mut state = self.state();
        state.notes_begun += 1;
        let serial = state.notes_begun;
        let earlier = state.notes.insert(call_id.into(), (serial, done.clone()));
        Note {
            deliveries: self.clone(),
            call_id: call_id.into(),
            serial,
            done,
            earlier: earlier.map(|(_, done)| done),
        }
    }

    /// As [`Deliveries::begin_note`], for an answer that did not arrive after all.
    pub fn begin_revocation(&self, call_id: &str) -> Note {
        let note = self.begin_note(call_id);
        self.state()
            .revocations
            .insert(note.serial, note.done.clone());
        note
    }

    /// Waits for the revocations that have begun, after which a retry finds the call again.
    pub async fn revocations_written(&self) {
        let begun: Vec<_> = self.state().revocations.values().cloned().collect();
        for done in begun {
            done.cancelled().await;
        }
    }

    /// Is cancelled once the call's notes are written.
    pub fn note_under_way(&self, call_id: &str) -> Option<CancellationToken> {
        self.state()
            .notes
            .get(call_id)
            .map(|(_, done)| done.clone())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn request(&mut self, name: Digest, ticket: Ticket) -> Option<&mut Request> {
        self.requests
            .get_mut(&name)?
            .iter_mut()
            .find(|request| request.ticket == ticket)
    }
}

impl Waiting {
    pub fn name(&self) -> Digest {
        self.name
    }

    /// Keep it until the ledger has heard of the delivery.
    pub fn answer_with(&self, call_id: &str) {
        if let Some(request) = self.deliveries.state().request(self.name, self.ticket) {
            request.call_id = call_id.into();
            request.is_answered = true;
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let mut state = self.deliveries.state();
        if let Some(equal) = state.requests.get_mut(&self.name) {
            equal.retain(|request| request.ticket != self.ticket);
            if equal.is_empty() {
                state.requests.remove(&self.name);
            }
        }
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        let mut state = self.deliveries.state();
        if state
            .notes
            .get(&self.call_id)
            .is_some_and(|(serial, _)| *serial == self.serial)
        {
            state.notes.remove(&self.call_id);
        }
        state.revocations.remove(&self.serial);
        self.done.cancel();
    }
}
