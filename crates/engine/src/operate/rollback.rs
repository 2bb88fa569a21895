//! Undoing a call, or a run, by compensating tools.

use std::sync::Arc;

use interlock_json::WriteJson;
use interlock_ledger::{Call, Decision, RunKey, Status, Undoing, WrongState};
use tokio::time::Instant;

use crate::answer::{Answer, header_values};
use crate::capability::Signal;
use crate::capacity::Claim;
use crate::engine::{Engine, Pool};
use crate::generation::Generation;
use crate::path::Prepared;
use crate::redact::Redaction;
use crate::refusal::Refusal;
use crate::request::CallRequest;
use crate::variables::{self, Seen, arguments_of, sensitive_of, with_reply};
use crate::view::CallView;

/// What came of rolling a run back.
pub struct RunRollback {
    /// The calls that were undone, newest first.
    pub rolled_back: Vec<CallView>,
    /// Why it stopped at the first of `standing`. `None` if nothing stands.
    pub stopped_because: Option<String>,
    /// The writes that were not undone, newest first.
    pub standing: Vec<CallView>,
}

impl Engine {
    /// Runs the call's compensating tool. Gives the call as it then stands, and the compensation's answer.
    pub async fn roll_back(
        &self,
        call_id: &str,
        decision: Decision,
    ) -> Result<(CallView, Answer), Refusal> {
        let started = Instant::now();
        let (original, prepared) = self.plan_rollback(call_id, decision).await?;
        let intent = &prepared.candidate.intent;
        let claim = Claim {
            tenant: &intent.tenant,
            tool: &intent.tool,
            plugin: None,
            bytes: 0,
        };
        let place = self
            .enter(Pool::Recovery, claim)
            .map_err(|problem| Refusal::WrongState(problem.message))?;
        let compensation = self.admit_and_send(prepared, Some(place)).await;
        self.observe_call(&original, &compensation, started.elapsed());
        Ok((self.find(call_id).await?, compensation))
    }

    /// The compensation that [`Engine::roll_back`] would make. Nothing is sent or kept.
    pub async fn preview_rollback(
        &self,
        call_id: &str,
        decision: Decision,
    ) -> Result<CallView, Refusal> {
        let (_, prepared) = self.plan_rollback(call_id, decision).await?;
        let Prepared { candidate, job, .. } = *prepared;
        if let Err(problem) = job {
            let why = format!("Its compensation would be refused, as {}.", problem.code);
            return Err(Refusal::WrongState(why));
        }
        Ok(CallView::of(&Call::received(
            candidate.id,
            candidate.intent,
        )))
    }

    async fn plan_rollback(
        &self,
        call_id: &str,
        decision: Decision,
    ) -> Result<(Call, Box<Prepared>), Refusal> {
        let original = self.find_call(call_id).await?;
        let person = decision.by.clone();
        self.may_settle(&person, &CallView::of(&original))?;
        if original.status() != Status::Succeeded || !original.is_write() {
            return Err(WrongState::of(&original, "a write that has succeeded").into());
        }
        let prepared = self
            .prepare_compensation(&self.generation(), &original, decision)
            .map_err(|why| {
                Refusal::WrongState(format!("The call cannot be rolled back: {why}."))
            })?;
        // A compensation waits for no approval, so it takes one of those who would give it.
        let compensation = &prepared.candidate.intent;
        person.may_settle(&compensation.tool, &compensation.terms.groups)?;
        Ok((original, prepared))
    }

    /// Undoes the writes that the run made, newest first, up to the first that cannot be. A call that
    /// the run only joined is another run's, and is left alone.
    pub async fn roll_back_run(
        &self,
        key: &RunKey,
        decision: Decision,
    ) -> Result<RunRollback, Refusal> {
        let mut standing = self.standing_writes(key).await?;
        let mut rolled_back = Vec::new();
        let mut stopped_because = None;
        while let (Some(newest), None) = (standing.last(), &stopped_because) {
            match self.roll_back(&newest.id, decision.clone()).await {
                Ok((undone, _)) if undone.status == Status::RolledBack => {
                    standing.pop();
                    rolled_back.push(undone);
                }
                Ok((_, compensation)) => {
                    stopped_because = Some(self.failure_in_words(compensation).await)
                }
                Err(refusal) => stopped_because = Some(refusal.to_string()),
            }
        }
        standing.reverse();
        Ok(RunRollback {
            rolled_back,
            stopped_because,
            standing,
        })
    }

    /// The writes that a rollback of the run would go through, oldest first.
    pub async fn standing_writes(&self, key: &RunKey) -> Result<Vec<CallView>, Refusal> {
        let (run, members) = self.load_run(key).await?;
        let mut standing: Vec<_> = members.iter().map(CallView::of).collect();
        standing.retain(|call| {
            call.is_write()
                && call.run.as_ref() == Some(&run.id)
                && call.subject == run.subject
                && call.compensates.is_none()
                && !matches!(
                    call.status,
                    Status::Refused | Status::Failed | Status::RolledBack
                )
        });
        // In the order of their effects: a gated call is sent long after it is admitted.
        standing.sort_by_key(|call| call.admitted_at.max(call.first_sent_at));
        Ok(standing)
    }

    /// Fails with the reason why there is none.
    fn prepare_compensation(
        &self,
        generation: &Arc<Generation>,
        original: &Call,
        decision: Decision,
    ) -> Result<Box<Prepared>, String> {
        let asked = original.intent();
        if original.progress.compensates.is_some() {
            return Err("it is itself a compensation".into());
        }
        if original.progress.was_already_done {
            return Err("its effect was found to be there already, and may be another's".into());
        }
        let Some(contract) = generation.any_contract(&asked.tool) else {
            return Err(format!("the catalog has no tool {}", asked.tool));
        };
        let Some(undo) = &contract.rollback else {
            return Err(format!("{} is irreversible", asked.tool));
        };
        let Some(tool) = generation.registry.get(&undo.tool) else {
            return Err(format!("this process does not serve {}", undo.tool));
        };

        let caller = asked.caller();
        let reply = Seen {
            signal: Signal::of_success(original.progress.http_status),
            headers: &header_values(original.progress.headers.as_ref()),
            output: original.output.as_ref(),
        };
        let variables = variables::of_call(original, contract, self.ledger.now());
        let mut arguments = arguments_of(undo, &with_reply(variables, reply))?;
        if let Some(key) = &tool.contract.idempotency.key
            && arguments.get(key).is_none()
        {
            arguments.insert(key, original.id.as_str());
        }

        let request = CallRequest::new(caller, &undo.tool, arguments.to_raw().into_string());
        let mut prepared = self.prepare_for(generation, Ok(tool), request);
        prepared.history = generation.history_of_call(tool);
        let candidate = &mut prepared.candidate;
        candidate
            .intent_mut()
            .terms
            .sensitive
            .extend(sensitive_of(undo, contract));
        candidate.run = RunKey::of(asked);
        candidate.undoing = Some(Undoing {
            original: original.id.clone(),
            decision,
        });
        // Its tie to the original, not its caller's patience, says whether it is a repeat.
        if let Some(operation) = &mut candidate.operation {
            operation.ignore_equal_calls();
        }
        Ok(prepared)
    }

    async fn failure_in_words(&self, compensation: Answer) -> String {
        let error = match self.find(&compensation.id).await {
            Ok(recorded) => {
                recorded
                    .redacted(&self.generation(), Redaction::Whole)
                    .error
            }
            Err(_) => compensation.error,
        };
        let why = error
            .map(|error| format!("{}: {}", error.code, error.message))
            .unwrap_or_default();
        format!(
            "Its compensation {} is {}. {why}",
            compensation.id,
            compensation.status.name()
        )
    }
}
