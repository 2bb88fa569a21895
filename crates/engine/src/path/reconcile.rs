//! Asks a read tool whether a write took effect.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_contract::Reconcile;
use interlock_json::WriteJson;
use interlock_ledger::{Finding, Output};

use crate::answer::Answer;
use crate::capability::Signal;
use crate::engine::Engine;
use crate::job::{Job, arguments_of, sensitive_of, with_reply};
use crate::request::CallRequest;

impl Engine {
    /// Boxed, since the read takes the same path as the write that asks for it.
    pub(super) fn ask_what_happened<'a>(
        &'a self,
        job: &'a Job,
        call_id: &'a str,
    ) -> BoxFuture<'a, Finding> {
        let asking = async move {
            let reconcile = job
                .tool
                .contract
                .reconcile()
                .ok_or("there is no such read")?;
            let answer = self.read_for(job, call_id, reconcile).await?;
            judge(job, call_id, reconcile, answer)
        };
        asking
            .map(|finding| finding.unwrap_or_else(Finding::NoAnswer))
            .boxed()
    }

    /// The read is a call of its own, with the write's caller. It need not be one of the agent's tools.
    async fn read_for(
        &self,
        job: &Job,
        call_id: &str,
        reconcile: &Reconcile,
    ) -> Result<Answer, String> {
        let read = &reconcile.read;
        let arguments = arguments_of(read, &job.variables(call_id))?;
        let tool = job
            .generation
            .registry
            .get(&read.tool)
            .ok_or("this process does not serve it")?;
        let request = CallRequest::new(
            (*job.caller).clone(),
            &read.tool,
            arguments.to_raw().into_string(),
        );
        let mut prepared = self.prepare_for(&job.generation, Ok(tool), request);
        prepared
            .candidate
            .intent
            .terms
            .sensitive
            .extend(sensitive_of(read, &job.tool.contract));
        if prepared.needs_admission() {
            Ok(self.admit_and_send(prepared, None).await)
        } else {
            Ok(self.answer_directly(prepared).await)
        }
    }
}

fn judge(
    job: &Job,
    call_id: &str,
    reconcile: &Reconcile,
    answer: Answer,
) -> Result<Finding, String> {
    let (signal, output) = reply_of(job, answer)?;
    let variables = with_reply(job.variables(call_id), signal, output.as_ref());
    match reconcile.happened.holds(&variables) {
        Ok(true) => {}
        Ok(false) => return Ok(Finding::DidNot),
        Err(why) => return Err(format!("`happened` could not be evaluated: {why}")),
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
                unshaped_because: None,
            },
            unshaped => Finding::Happened {
                output,
                unshaped_because: unshaped.and_then(Result::err),
            },
        },
    )
}

/// Only a success, or a "not found" that the read's contract declares, is a reply. Any other error,
/// such as "busy", says nothing about the write.
fn reply_of(job: &Job, answer: Answer) -> Result<(Signal, Option<Output>), String> {
    let Some(error) = answer.error else {
        return Ok((Signal::of_success(answer.http_status), answer.output));
    };
    let reader = job.generation.catalog.tools.get(&answer.tool);
    let is_declared =
        reader.is_some_and(|tool| tool.errors.iter().any(|own| own.code == error.code));
    match error.http_status() {
        // Without its body, so that a condition written for a success cannot misread it.
        Some(status @ (404 | 410)) if is_declared => Ok((Signal::HttpStatus(status), None)),
        _ => Err(error.code),
    }
}
