//! A read or a refusal that no rule needs to have committed. The audit records it afterwards.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use interlock_ledger::{
    Call, Candidate, Delivery, Event, Input, Intent, Member, Millis, Problem, Query, Record,
    RunChange, RunKey, Status, Step, Ticket, closed_or_spent, decide,
};
use scopeguard::ScopeGuard;

use super::dispatch::Target;
use super::prepare::{Prepared, RunRule};
use crate::answer::Answer;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::job::Job;
use crate::request::CallRequest;
use crate::rules::{self, Occasion};
use crate::wire::Wire;

/// A call that only this task has. It goes through the same transitions as any other.
pub(super) struct Draft {
    call: Call,
    events: Vec<Event>,
    /// The run in which it has yet to be counted.
    pub uncounted_in: Option<RunKey>,
}

impl Engine {
    /// One that is not audited leaves no record.
    pub(super) async fn answer_directly(
        &self,
        prepared: Box<Prepared>,
        is_audited: bool,
    ) -> Answer {
        let obstacle = self.look_at_run(&prepared).await;
        let ticket = prepared.candidate.ticket;
        let (mut draft, cleared) = self.judge_directly(*prepared, obstacle);
        let (draft, _holds_the_reply) = match cleared {
            Ok(job) => self.read(draft, &job, ticket, is_audited).await,
            Err(problem) => {
                draft.apply(Input::Refuse(problem), self.now());
                (draft, None)
            }
        };
        if is_audited {
            self.conclude(draft).await
        } else {
            draft.answer()
        }
    }

    fn judge_directly(
        &self,
        prepared: Prepared,
        obstacle: Result<(), Problem>,
    ) -> (Draft, Result<Job, Problem>) {
        let draft = Draft::in_its_run(prepared.candidate);
        let cleared = obstacle.and(prepared.job).and_then(|job| {
            let judge = || rules::judge(&job, Occasion::new(&draft.call.id, self.ledger.now()));
            prepared.clearance.unwrap_or_else(judge)?;
            Ok(job)
        });
        (draft, cleared)
    }

    /// For a request that is turned away before its arguments are looked at.
    pub(super) async fn refuse_unparsed(
        &self,
        generation: &Generation,
        request: &CallRequest,
        problem: Problem,
    ) -> Answer {
        let tool = generation.own_tool(&request.caller.agent, &request.tool);
        let mut draft = Draft::new(
            self.new_call_id(),
            Arc::new(self.intent_of(generation, tool, request, None)),
        );
        draft.apply(Input::Refuse(problem), self.now());
        self.conclude(draft).await
    }

    /// Fails with what keeps the call's run from taking it, as far as a load can tell.
    pub(super) async fn look_at_run(&self, prepared: &Prepared) -> Result<(), Problem> {
        let candidate = &prepared.candidate;
        if candidate.run.is_none() && candidate.needs_run {
            return Err(Problem::run_required());
        }
        if prepared.run_rule != RunRule::Look {
            return Ok(());
        }
        let query = Query {
            run: candidate.run.clone(),
            ..Query::default()
        };
        match self.ledger.load(query).boxed().await {
            Ok(snapshot) => {
                let obstacle = snapshot
                    .run
                    .and_then(|run| closed_or_spent(&run, candidate.budget));
                obstacle.map_or(Ok(()), Err)
            }
            Err(error) => {
                tracing::error!("a call was refused, since its run cannot be read: {error}");
                Err(Problem::ledger_unavailable())
            }
        }
    }

    /// Answers a call that has ended, and has it recorded.
    pub(super) async fn conclude(&self, draft: Draft) -> Answer {
        let mut answer = draft.answer();
        if !draft.has_more_pages() {
            self.audit.record(draft.into_record()).await;
            return answer;
        }
        // Its other pages must be there before the first says so.
        let keeping = async {
            let mut records = [draft.into_record()];
            self.ledger.place_in_runs(&mut records).await;
            self.ledger.append(records.into()).await
        };
        if let Err(error) = keeping.boxed().await {
            tracing::error!(
                "the result of call {} could not be kept: {error}",
                answer.id
            );
            let warning = "The ledger could not keep this result, so its other pages are lost.";
            answer.warnings.push(warning.into());
        }
        answer
    }

    /// Sends a read until it has settled. One whose caller leaves is recorded as it stands.
    async fn read(
        &self,
        mut draft: Draft,
        job: &Job,
        ticket: Ticket,
        is_audited: bool,
    ) -> (Draft, Option<Wire>) {
        draft.apply(Input::Start(ticket, Delivery::Done), self.now());
        let mut draft = scopeguard::guard(draft, |mut draft| {
            draft.apply(
                Input::GiveUp("Its caller left before the tool answered"),
                self.now(),
            );
            if is_audited {
                self.audit.queue(draft.into_record());
            }
        });
        let mut last_wire = None;
        while let Some(step) = draft.call.state().next_step(ticket) {
            let input = match step {
                Step::Send => {
                    let wire = last_wire.insert(Wire::new(None, None));
                    let (verdict, _) = job.send(self, Target::of(&draft.call), wire).await;
                    self.outcome(job, draft.call.progress.sends.made, verdict)
                }
                Step::Resend(at) => {
                    let pause = (at - self.now()).max(0).unsigned_abs();
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                    Input::Resend {
                        holder: ticket,
                        judges_again: false,
                    }
                }
                Step::Prepare | Step::Reconcile(_) => Input::HandBack(ticket),
            };
            draft.apply(input, self.now());
        }
        (ScopeGuard::into_inner(draft), last_wire)
    }
}

impl Draft {
    pub fn new(id: String, intent: Arc<Intent>) -> Self {
        Draft {
            call: Call::received(id, intent),
            events: Vec::new(),
            uncounted_in: None,
        }
    }

    /// Which run of a series it is in is found out when it is recorded.
    pub fn in_its_run(mut candidate: Candidate) -> Self {
        let named = candidate.run.as_ref().filter(|run| !run.is_series);
        candidate.intent_mut().run = named.map(|run| run.id.clone());
        Draft {
            uncounted_in: candidate.run,
            ..Draft::new(candidate.id, candidate.intent)
        }
    }

    /// `input` is none of a person's, which alone can be refused.
    pub fn apply(&mut self, input: Input, now: Millis) {
        if let Ok(mut transition) = decide(&self.call, input, now) {
            self.events.append(&mut transition.events);
            self.call = transition.call;
            self.call.updated_at = now;
        }
    }

    pub fn answer(&self) -> Answer {
        Answer::of(&self.call)
    }

    pub fn into_record(self) -> Record {
        let mut record = Record::new(self.call, self.events);
        let call = &record.write.call;
        if let Some(key) = self.uncounted_in {
            let id = key.id.clone();
            let mut change = RunChange::new(key, id);
            change.counts_call = true;
            // Not a refusal, nor a call of the gateway's own tools.
            if call.progress.sends.attempts > 0 {
                change.member = Some(Member::of(call));
            }
            record.run = Some(change);
        }
        record
    }

    fn has_more_pages(&self) -> bool {
        match (self.call.terms().output_cap, &self.call.output) {
            (Some(cap), Some(output)) if self.call.status() == Status::Succeeded => {
                output.text_over(cap.max_bytes).is_some()
            }
            _ => false,
        }
    }
}
