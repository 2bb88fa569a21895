//! What really happened in one schedule, and the promises held against it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use interlock_engine::{Answer, Call, Status};

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub tool: String,
    pub call_id: String,
    /// The order that it is for, or the call that it undoes.
    pub operation: String,
    pub cents: String,
}

#[derive(Default)]
pub struct Truth {
    pub effects: Vec<Effect>,
    /// The calls of which the backend has a send that it is yet to commit.
    pub landing: Vec<String>,
    /// What operators asked for. The request may have been lost.
    pub approved: Vec<(String, String)>,
    pub released: BTreeSet<String>,
    ever_failed: BTreeSet<String>,
    answers: Vec<(Answer, String)>,
    pub broken: Vec<String>,
    pub seen: BTreeMap<&'static str, u64>,
}

/// The truth, and the dice.
#[derive(Clone)]
pub struct Sim {
    truth: Arc<Mutex<Truth>>,
    dice: Arc<Mutex<(fastrand::Rng, bool)>>,
}

impl Sim {
    pub fn new(seed: u64) -> Self {
        Sim {
            truth: Arc::default(),
            dice: Arc::new(Mutex::new((fastrand::Rng::with_seed(seed), true))),
        }
    }

    pub fn truth(&self) -> MutexGuard<'_, Truth> {
        self.truth.lock().unwrap()
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.dice.lock().unwrap().0.u64(..bound)
    }

    /// Whether a fault strikes, as it does once in `odds` times.
    pub fn strikes(&self, what: &'static str, odds: u64) -> bool {
        let strikes = self.below(odds) == 0 && self.dice.lock().unwrap().1;
        if strikes {
            self.truth().note(what);
        }
        strikes
    }

    pub fn end_faults(&self) {
        self.dice.lock().unwrap().1 = false;
    }

    pub fn pause(&self, up_to_ms: u64) -> tokio::time::Sleep {
        tokio::time::sleep(Duration::from_millis(self.below(up_to_ms)))
    }
}

impl Truth {
    pub fn note(&mut self, what: &'static str) {
        *self.seen.entry(what).or_default() += 1;
    }

    pub fn has_effect(&self, call_id: &str) -> bool {
        self.effects.iter().any(|effect| effect.call_id == call_id)
    }

    pub fn may_yet_have_effect(&self, call_id: &str) -> bool {
        self.landing.iter().any(|landing| landing == call_id)
    }

    fn is_undone(&self, call_id: &str) -> bool {
        self.effects
            .iter()
            .any(|effect| effect.tool == "undo" && effect.operation == call_id)
    }

    fn require(&mut self, holds: bool, promise: &str, about: &dyn std::fmt::Debug) {
        if !holds {
            self.broken.push(format!("{promise}: {about:?}"));
        }
    }

    /// One operation has at most one effect, and a gated one only as it was approved.
    pub fn commit(&mut self, effect: Effect) {
        let is_freed = |earlier: &Effect| {
            earlier.call_id != effect.call_id
                && (self.released.contains(&earlier.call_id) || self.is_undone(&earlier.call_id))
        };
        let doubled = self.effects.iter().any(|earlier| {
            (&earlier.tool, &earlier.operation) == (&effect.tool, &effect.operation)
                && !is_freed(earlier)
        });
        self.require(!doubled, "a second effect", &effect);
        let approved = self
            .approved
            .contains(&(effect.call_id.clone(), effect.cents.clone()));
        self.require(
            effect.tool != "gated" || approved,
            "an effect that nobody approved",
            &effect,
        );
        self.note("effect");
        self.effects.push(effect);
    }

    /// The ledger never says that a write which ran failed, or that one which did not run succeeded.
    pub fn judge_record(&mut self, call: &Call) {
        let (ran, may_run) = (
            self.has_effect(&call.id),
            self.may_yet_have_effect(&call.id),
        );
        match call.status {
            _ if !call.is_write() => {}
            Status::Failed | Status::Refused | Status::Pending => self.require(
                !ran && !may_run,
                "a write that ran is recorded as not run",
                call,
            ),
            Status::Succeeded => self.require(
                ran,
                "a write that did not run is recorded as succeeded",
                call,
            ),
            Status::RolledBack => self.require(
                self.is_undone(&call.id),
                "a write that stands is recorded as rolled back",
                call,
            ),
            Status::Running | Status::Unknown => {}
        }
        if call.status == Status::Failed {
            self.ever_failed.insert(call.id.clone());
        }
    }

    pub fn answered(&mut self, answer: Answer, cents: String) {
        let is_recorded = answer.status != Status::Failed || self.ever_failed.contains(&answer.id);
        self.require(
            is_recorded,
            "a failure was answered before it was recorded",
            &answer,
        );
        if answer.replayed {
            self.note("replay");
        }
        self.answers.push((answer, cents));
    }

    /// Once all is quiet: nothing hangs, and no answer was a lie or has been forgotten.
    pub fn judge_ending(&mut self, ledger: &[Call]) {
        for call in ledger {
            self.require(call.status != Status::Running, "a call runs for ever", call);
            call.story
                .iter()
                .for_each(|event| self.note(event.kind.name()));
        }
        let status = |id: &str| {
            ledger
                .iter()
                .find(|call| call.id == id)
                .map(|call| call.status)
        };
        for effect in self.effects.clone() {
            self.require(
                matches!(
                    status(&effect.call_id),
                    Some(Status::Succeeded | Status::Unknown | Status::RolledBack)
                ),
                "an effect is not in the ledger",
                &effect,
            );
        }
        for (answer, cents) in std::mem::take(&mut self.answers) {
            let ran = self
                .effects
                .iter()
                .any(|effect| effect.call_id == answer.id && effect.cents == cents);
            // An intent that was committed unawares and taken back lends its id to a repeat.
            let was_repeated = self.ever_failed.contains(&answer.id);
            match answer.status {
                Status::Succeeded => self.require(
                    ran && matches!(
                        status(&answer.id),
                        Some(Status::Succeeded | Status::RolledBack)
                    ),
                    "a success was false or lost",
                    &answer,
                ),
                Status::Refused if !was_repeated => {
                    self.require(!ran, "a refused call ran", &answer)
                }
                _ => {}
            }
        }
    }
}
