//! What an operator does to calls and runs.

use std::time::Duration;

use interlock_json::WriteJson;

use crate::job::{arguments_of, sensitive_of, with_reply};
use crate::ledger::rollback::Undoing;
use crate::ledger::{operator, run};
use crate::{
    Action, Answer, Call, CallRequest, Decision, Engine, Filter, Lookup, Refusal, RunLookup,
    RunView, Signal, Status,
};

/// How long an approval waits to tell how the call went.
const APPROVAL_PATIENCE: Duration = Duration::from_secs(2);
const REFUSALS_SHOWN: usize = 1000;

pub struct RunRollback {
    pub rolled_back: Vec<Call>,
    /// Why it stopped at the first of `standing`. `None` if nothing stands.
    pub stopped_because: Option<String>,
    /// Newest first.
    pub standing: Vec<Call>,
}

impl Engine {
    pub async fn find(&self, call_id: &str) -> Result<Call, Refusal> {
        let missing = || {
            Refusal::NotFound(format!(
                "There is no call {:?} in this ledger.",
                interlock_json::clip(call_id, 64)
            ))
        };
        self.ledger().await.find(call_id).await?.ok_or_else(missing)
    }

    /// Gives the call as it then stands. An approved call is sent by a process that serves.
    pub async fn decide(
        &self,
        call_id: &str,
        action: Action,
        decision: Decision,
    ) -> Result<Call, Refusal> {
        self.decide_on(&self.find(call_id).await?, action, decision)
            .await
    }

    /// As [`Engine::decide`], unless the call has been made again since it was `seen`, perhaps with other arguments.
    pub async fn decide_on(
        &self,
        seen: &Call,
        action: Action,
        decision: Decision,
    ) -> Result<Call, Refusal> {
        let (admitted_at, is_approval) = (seen.admitted_at, matches!(action, Action::Approve));
        let apply = move |call: &mut Call, now| match call.admitted_at == admitted_at {
            true => operator::apply(call, action, &decision, now),
            false => Err(Refusal::WrongState(
                "The call has been made again since you saw it. Look at it anew.".into(),
            )),
        };
        let (applied, call) = self.ledger.update(seen.lookup(), apply).await?;
        applied?;
        if !is_approval {
            return Ok(call);
        }
        self.work_due.notify_one();
        Ok(self
            .await_while(call, APPROVAL_PATIENCE, |call| {
                call.status == Status::Pending || call.is_underway()
            })
            .await)
    }

    /// Runs the call's compensating tool. Gives the call as it then stands, and the compensation's answer.
    pub async fn roll_back(
        &self,
        call_id: &str,
        decision: Decision,
    ) -> Result<(Call, Answer), Refusal> {
        let (original, generation) = (self.find(call_id).await?, self.generation());
        let cannot =
            |why: String| Refusal::WrongState(format!("The call cannot be rolled back: {why}."));
        if original.status != Status::Succeeded || !original.is_write() {
            return Err(Refusal::state(&original, "a write that has succeeded"));
        }
        if original.compensates.is_some() {
            return Err(cannot("it is itself a compensation".into()));
        }
        let contract = generation
            .catalog
            .tools
            .get(generation.catalog.name_of(&original.tool))
            .ok_or_else(|| cannot(format!("the catalog has no tool {}", original.tool)))?;
        let undo = contract
            .rollback
            .as_ref()
            .ok_or_else(|| cannot(format!("{} is irreversible", original.tool)))?;
        let tool = generation
            .registry
            .get(&undo.tool)
            .ok_or_else(|| cannot(format!("this process does not serve {}", undo.tool)))?;

        let caller = original.caller();
        let variables = caller
            .variables(&original.id, &original.tool)
            .with_object("args", &original.all_arguments());
        let variables = with_reply(
            variables,
            original
                .http_status
                .map_or(Signal::Success, Signal::HttpStatus),
            original.output.as_ref(),
        );
        let mut arguments = arguments_of(undo, &variables).map_err(cannot)?;
        if let Some(key) = tool
            .contract
            .idempotency
            .key
            .as_ref()
            .filter(|key| arguments.get(key).is_none())
        {
            arguments.insert(key, original.id.as_str());
        }
        let mut candidate = self.candidate(
            &generation,
            Ok(tool),
            CallRequest::new(caller, &undo.tool, arguments.to_raw().into_string()),
        );
        candidate
            .call
            .sensitive
            .extend(sensitive_of(undo, contract));
        // Its tie to the original, not its caller's patience, says whether it is a repeat.
        candidate
            .operation
            .iter_mut()
            .for_each(|operation| operation.equal = None);
        candidate.run = original.run_lookup(tool.contract.reads_history());
        candidate.undoing = Some(Undoing {
            original: original.id,
            decision,
        });
        let permit = self
            .enter(None)
            .map_err(|problem| Refusal::WrongState(problem.message))?;
        let started = tokio::time::Instant::now();
        let compensation = self.through_ledger(candidate, Some(permit)).await;
        self.observe_recorded(&compensation.id, started.elapsed())
            .await;
        Ok((self.find(call_id).await?, compensation))
    }

    /// With its refusals too.
    pub async fn view_run(&self, lookup: &RunLookup) -> Result<RunView, Refusal> {
        let missing = || {
            Refusal::NotFound(format!(
                "The tenant {:?} has no run {:?}.",
                lookup.tenant, lookup.id
            ))
        };
        let RunView {
            run,
            mut calls,
            halted_by,
        } = self
            .ledger
            .transact(
                Lookup {
                    run: Some(lookup.clone()),
                    ..Lookup::default()
                },
                run::view,
            )
            .await?
            .ok_or_else(missing)?;
        let (tenant, subject, id) = (
            Some(run.tenant.clone()),
            Some(run.subject.clone()),
            Some(run.id.clone()),
        );
        let own = self
            .ledger
            .list(Filter {
                tenant,
                subject,
                run: id,
                limit: REFUSALS_SHOWN + calls.len(),
                ..Filter::default()
            })
            .await?;
        // The list has the order of recording, which the clock alone cannot give.
        let place = |call: &Call| own.iter().rev().position(|listed| listed.id == call.id);
        calls.extend(
            own.iter()
                .filter(|call| call.status == Status::Refused)
                .cloned(),
        );
        calls.sort_by_cached_key(|call| (call.admitted_at, place(call)));
        Ok(RunView {
            run,
            calls,
            halted_by,
        })
    }

    pub async fn resume_run(
        &self,
        lookup: &RunLookup,
        decision: Decision,
    ) -> Result<RunView, Refusal> {
        self.view_run(lookup).await?;
        self.ledger
            .transact(
                Lookup {
                    run: Some(lookup.clone()),
                    ..Lookup::default()
                },
                move |snapshot| run::resume(snapshot, &decision),
            )
            .await??;
        self.view_run(lookup).await
    }

    /// Undoes the writes that the run made, newest first, up to the first that cannot be. A call that
    /// the run only joined is another run's, and is left alone.
    pub async fn roll_back_run(
        &self,
        lookup: &RunLookup,
        decision: Decision,
    ) -> Result<RunRollback, Refusal> {
        let RunView { run, mut calls, .. } = self.view_run(lookup).await?;
        let stands = |call: &Call| {
            !matches!(
                call.status,
                Status::Refused | Status::Failed | Status::RolledBack
            )
        };
        calls.retain(|call| {
            call.is_write()
                && call.run.as_ref() == Some(&run.id)
                && call.subject == run.subject
                && call.compensates.is_none()
                && stands(call)
        });
        // In the order of their effects: a gated call is sent long after it is admitted.
        calls.sort_by_key(|call| call.admitted_at.max(call.first_sent_at));
        let (mut rolled_back, mut stopped_because) = (Vec::new(), None);
        while let Some(newest) = calls.last().filter(|_| stopped_because.is_none()) {
            match self.roll_back(&newest.id, decision.clone()).await {
                Ok((undone, _)) if undone.status == Status::RolledBack => {
                    rolled_back.extend(calls.pop().map(|_| undone))
                }
                Ok((_, compensation)) => {
                    let veiled = self
                        .find(&compensation.id)
                        .await
                        .map(|call| call.veiled(&self.generation(), crate::Veil::Whole));
                    let why = veiled
                        .map_or(compensation.error, |call| call.error)
                        .map(|error| format!("{}: {}", error.code, error.message))
                        .unwrap_or_default();
                    stopped_because = Some(format!(
                        "Its compensation {} is {}. {why}",
                        compensation.id,
                        compensation.status.name()
                    ));
                }
                Err(refusal) => stopped_because = Some(refusal.to_string()),
            }
        }
        calls.reverse();
        Ok(RunRollback {
            rolled_back,
            stopped_because,
            standing: calls,
        })
    }
}
