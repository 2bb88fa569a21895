//! Asks a read tool whether a write took effect.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_contract::Reconcile;
use interlock_json::WriteJson;

use crate::job::{Job, arguments_of, sensitive_of, with_reply};
use crate::ledger::reconcile::Finding;
use crate::{Answer, CallRequest, Engine, Output, Signal};

impl Engine {
    /// Boxed, since the read takes the same path as the write that asks for it.
    pub(super) fn ask_what_happened<'a>(
        &'a self,
        job: &'a Job,
        call_id: &'a str,
    ) -> BoxFuture<'a, Finding> {
        async move {
            let Some(reconcile) = job.tool.contract.reconcile() else {
                return Finding::NoAnswer("there is no such read".into());
            };
            let answer = self.read_for(job, call_id, reconcile).await;
            answer
                .and_then(|answer| judge(job, call_id, reconcile, answer))
                .unwrap_or_else(Finding::NoAnswer)
        }
        .boxed()
    }

    /// The read is a call of its own, with the write's caller. It need not be one of the agent's tools.
    async fn read_for(
        &self,
        job: &Job,
        call_id: &str,
        reconcile: &Reconcile,
    ) -> Result<Answer, String> {
        let arguments = arguments_of(&reconcile.read, &job.variables(call_id))?;
        let tool = job
            .generation
            .registry
            .get(&reconcile.read.tool)
            .ok_or("this process does not serve it")?;
        let request = CallRequest::new(
            (*job.caller).clone(),
            &reconcile.read.tool,
            arguments.to_raw().into_string(),
        );
        let mut candidate = self.candidate(&job.generation, Ok(tool), request);
        candidate
            .call
            .sensitive
            .extend(sensitive_of(&reconcile.read, &job.tool.contract));
        Ok(if candidate.needs_ledger() {
            self.through_ledger(candidate, None).await
        } else {
            self.outside_ledger(candidate.call, candidate.job).await
        })
    }
}

/// Only a success, or a "not found" that the read's contract declares, is an answer. Any other error,
/// such as "busy", says nothing about the write.
fn judge(
    job: &Job,
    call_id: &str,
    reconcile: &Reconcile,
    answer: Answer,
) -> Result<Finding, String> {
    let declared = |code: &str| {
        job.generation
            .catalog
            .tools
            .get(&answer.tool)
            .is_some_and(|tool| tool.errors.iter().any(|error| error.code == code))
    };
    let (signal, output) = match &answer.error {
        None => (
            answer
                .http_status
                .map_or(Signal::Success, Signal::HttpStatus),
            answer.output,
        ),
        // Without its body, so that a condition written for a success cannot misread it.
        Some(error) => {
            match error
                .http_status()
                .filter(|status| matches!(status, 404 | 410) && declared(&error.code))
            {
                Some(status) => (Signal::HttpStatus(status), None),
                None => return Err(error.code.clone()),
            }
        }
    };
    let variables = with_reply(job.variables(call_id), signal, output.as_ref());
    if !reconcile
        .happened
        .holds(&variables)
        .map_err(|why| format!("`happened` could not be evaluated: {why}"))?
    {
        return Ok(Finding::DidNot);
    }
    // That it happened stands even if its result cannot be reshaped.
    Ok(
        match reconcile
            .result
            .as_ref()
            .map(|result| result.value(&variables))
        {
            Some(Ok(result)) => Finding::Happened {
                output: Some(Output::Value(result.to_raw())),
                flaw: None,
            },
            unshaped => Finding::Happened {
                output,
                flaw: unshaped.and_then(Result::err),
            },
        },
    )
}
