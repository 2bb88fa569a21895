//! The promises, held against each effect, commit and answer as it comes, and against the ending.

use interlock_engine::{Answer, Event, Millis, Status, code};
use interlock_ledger::{Call, Commit, Delivery, State, Write};

use crate::truth::{Effect, Recorded, Truth, request_of};

/// As in the catalog: one call in this time, for each tenant.
const LIMIT_WINDOW_MS: Millis = 4000;

impl Truth {
    /// One operation has at most one effect, and a gated one only as it was approved.
    pub fn judge_effect(&mut self, effect: Effect) {
        let asked = self.requests[effect.request].clone();
        let is_doubled = self
            .effects
            .iter()
            .any(|earlier| self.are_one_operation(earlier, &effect));
        self.require(!is_doubled, "a second effect", &effect);

        let approval = (
            effect.call_id.clone(),
            asked.subject.to_owned(),
            effect.cents.clone(),
        );
        let is_allowed = !effect.tool.starts_with("gated") || self.approved.contains(&approval);
        self.require(is_allowed, "an effect that nobody approved", &effect);

        let is_in_same_run = |earlier: &Effect| {
            let other = &self.requests[earlier.request];
            earlier.tool == "checked"
                && (other.tenant, other.subject, other.run)
                    == (asked.tenant, asked.subject, asked.run)
        };
        let breaks_check = effect.tool == "checked" && self.effects.iter().any(is_in_same_run);
        self.require(!breaks_check, "an effect that its check forbids", &effect);

        self.judge_turn(&effect);
        self.note("effect");
        self.effects.push(effect);
    }

    fn are_one_operation(&self, earlier: &Effect, later: &Effect) -> bool {
        if earlier.call_id == later.call_id {
            return true;
        }
        if earlier.tool != later.tool || earlier.tenant != later.tenant {
            return false;
        }
        if later.tool == "undo" {
            return earlier.order == later.order;
        }
        let first = &self.requests[earlier.request];
        let second = &self.requests[later.request];
        if first.header.is_some() && first.header == second.header {
            return true;
        }
        let is_freed = self.released.contains(&earlier.call_id) || self.is_undone(&earlier.call_id);
        !first.is_keyless() && earlier.order == later.order && !is_freed
    }

    pub fn judge_commit(&mut self, commit: &Commit, now: Millis) {
        for write in &commit.writes {
            self.judge_record(&write.call);
            self.record(write, now);
        }
        for write in &commit.writes {
            self.judge_holdings(write, now);
        }
        for join in &commit.joins {
            if let Some(recorded) = self.ledger.get_mut(&join.call) {
                recorded.events.push(join.event.clone());
            }
        }
        if let Some(write) = commit
            .writes
            .iter()
            .find(|write| write.call.intent().tool == "limited")
            && !commit.spends.is_empty()
        {
            let tenant = &write.call.intent().tenant;
            let is_over = self.has_spent(tenant, now - LIMIT_WINDOW_MS);
            self.require(!is_over, "a rate limit was passed", &write.call);
            self.spends.push((tenant.clone(), now));
        }
    }

    fn has_spent(&self, tenant: &str, after: Millis) -> bool {
        self.spends
            .iter()
            .any(|(spender, at)| spender == tenant && *at > after)
    }

    /// The ledger never says that a write which ran failed, or that one which did not run succeeded.
    fn judge_record(&mut self, call: &Call) {
        let ran = self.has_effect(&call.id);
        let may_run = self.may_yet_have_effect(&call.id);
        match call.status() {
            Status::Failed | Status::Refused | Status::Pending => {
                self.require(
                    !ran && !may_run,
                    "a write that ran is recorded as not run",
                    call,
                );
            }
            Status::Succeeded => self.require(
                ran,
                "a write that did not run is recorded as succeeded",
                call,
            ),
            Status::RolledBack => {
                self.require(
                    self.is_undone(&call.id),
                    "a write that stands is recorded as rolled back",
                    call,
                );
            }
            Status::Running | Status::Unknown => {}
        }
    }

    fn record(&mut self, write: &Write, now: Millis) {
        let call = &write.call;
        let mut recorded = self.ledger.remove(&call.id).unwrap_or_else(|| Recorded {
            call: call.clone(),
            events: Vec::new(),
            was_owed: false,
        });
        let before = &recorded.call;
        self.require(
            before.first_intent == call.first_intent,
            "a first request was overwritten",
            call,
        );
        let is_failed_early = matches!(before.state(), State::Approved { .. })
            && matches!(call.state(), State::Refused { .. })
            && !before.is_overdue(now);
        self.require(
            !is_failed_early,
            "a gateway failed an approved call that another could send",
            call,
        );

        recorded.was_owed |= matches!(call.progress.delivery, Delivery::Owed(_));
        recorded.call = call.clone();
        recorded.events.extend_from_slice(&write.events);
        self.ledger.insert(call.id.clone(), recorded);
    }

    pub fn judge_answer(&mut self, number: usize, answer: Answer) {
        let asked = self.requests[number].clone();
        if let Some(error) = &answer.error {
            self.note(&error.code);
            let is_unjust =
                error.code == code::RATE_LIMITED && !self.has_spent(asked.tenant, Millis::MIN);
            self.require(
                !is_unjust,
                "a tenant was limited for another's calls",
                &answer,
            );
        }
        if let Some(recorded) = self.ledger.get(&answer.id) {
            let first = self.requests[request_of(&recorded.call.first_intent.caller())].clone();
            self.require(
                first.tenant == asked.tenant,
                "a tenant got another's call",
                &answer,
            );
            let is_own = !asked.is_keyless() || first.subject == asked.subject;
            self.require(is_own, "a keyless call joined another subject's", &answer);
            if answer.replayed {
                self.note("replay");
                if asked.header.is_some() && first.header == asked.header {
                    self.note("header_replay");
                } else if asked.is_keyless() {
                    self.note("keyless_replay");
                }
            }
        } else {
            let is_final = matches!(
                answer.status,
                Status::Succeeded | Status::Failed | Status::Pending
            );
            self.require(
                !is_final,
                "a call was answered before it was recorded",
                &answer,
            );
        }
        self.answers.insert(number, answer);
    }

    /// Once all is quiet: nothing hangs, no answer was a lie, and the store has all that it was given.
    pub fn judge_ending(&mut self, stored: &[(Call, Vec<Event>)]) {
        for (id, recorded) in std::mem::take(&mut self.ledger) {
            let found = stored.iter().find(|(call, _)| call.id == id);
            let is_whole = found.is_some_and(|(call, story)| {
                call.first_intent == recorded.call.first_intent
                    && call.progress == recorded.call.progress
                    && *story == recorded.events
            });
            self.require(
                is_whole,
                "history was lost",
                &(&recorded.call, &recorded.events, found),
            );
            self.require(
                recorded.call.status() != Status::Running,
                "a call runs for ever",
                &recorded.call,
            );
            for event in &recorded.events {
                self.note(event.kind.name());
            }
            self.ledger.insert(id, recorded);
        }
        for effect in self.effects.clone() {
            let stands = matches!(
                self.status(&effect.call_id),
                Some(Status::Succeeded | Status::Unknown | Status::RolledBack)
            );
            self.require(stands, "an effect is not in the ledger", &effect);
        }
        for (number, answer) in self.answers.clone() {
            self.judge_what_was_told(number, &answer);
            self.judge_who_asked(number, &answer);
        }
    }

    fn judge_what_was_told(&mut self, number: usize, answer: &Answer) {
        let asked = self.requests[number].clone();
        match answer.status {
            Status::Succeeded => {
                let is_it = |effect: &Effect| {
                    effect.call_id == answer.id && effect.cents == asked.cents.to_string()
                };
                let stands = matches!(
                    self.status(&answer.id),
                    Some(Status::Succeeded | Status::RolledBack)
                );
                self.require(
                    self.effects.iter().any(is_it) && stands,
                    "a success was false or lost",
                    answer,
                );
            }
            Status::Refused | Status::Failed => {
                let ran = self
                    .effects
                    .iter()
                    .any(|effect| effect.request == number && effect.tool != "undo");
                self.require(
                    !ran,
                    "a request that was told it had not run ran",
                    &(number, answer),
                );
            }
            _ => {}
        }
    }

    /// Each request that made or joined a call is in its history. One with a header of its own joins
    /// a keyless call only if that call's caller had missed its answer.
    fn judge_who_asked(&mut self, number: usize, answer: &Answer) {
        let asked = self.requests[number].clone();
        let was_admitted = !matches!(answer.status, Status::Refused | Status::Unknown);
        let (true, Some(recorded)) = (was_admitted, self.ledger.get(&answer.id)) else {
            return;
        };
        let first = &recorded.call.first_intent;
        let later = recorded
            .events
            .iter()
            .filter_map(|event| event.request.as_ref());
        let mut subjects = later
            .map(|request| &request.subject)
            .chain(std::iter::once(&first.subject));
        let is_kept = subjects.any(|subject| subject == asked.subject);

        let is_maker = |other: &Answer| other.id == answer.id && !other.replayed;
        let has_other_header = |maker: usize| {
            let header = self.requests[maker].header;
            header.is_some() && asked.header.is_some() && header != asked.header
        };
        let is_only_intent = recorded.call.progress.repeat.is_none();
        let joined_wrongly = asked.is_keyless()
            && answer.replayed
            && is_only_intent
            && !recorded.was_owed
            && self
                .answers
                .iter()
                .any(|(maker, other)| is_maker(other) && has_other_header(*maker));

        self.require(is_kept, "a request is not in its call's history", answer);
        self.require(!joined_wrongly, "two headers had one call", answer);
    }

    fn status(&self, call_id: &str) -> Option<Status> {
        Some(self.ledger.get(call_id)?.call.status())
    }
}
