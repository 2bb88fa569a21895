//! A read that the gateway makes for itself, as the caller of the call that needs it.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_contract::{Expression, FollowUp, Next, Omit, Tool, Variables};
use interlock_json::{Object, RawJson, WriteJson};
use interlock_ledger::{Caller, Output, Problem, code};

use crate::answer::Answer;
use crate::capability::Signal;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::request::CallRequest;
use crate::trim::trim;
use crate::variables::{Seen, sensitive_of, with_reply};

/// Its tool need not be one of the agent's, and it is in no run.
pub(crate) struct OwnRead<'a> {
    pub generation: &'a Arc<Generation>,
    pub caller: &'a Caller,
    /// The contract that asks for it.
    pub owner: &'a Tool,
    pub read: &'a FollowUp,
    /// It is recorded as a call of its own even if no rule needs that.
    pub is_audited: bool,
    /// Its tool's limits and budgets count it.
    pub is_counted: bool,
}

/// What a reconciling or a following read has said.
pub(crate) struct Said {
    signal: Signal,
    headers: Object,
    pub output: Option<Output>,
    /// That of its tool.
    omit: Omit,
}

impl Engine {
    /// Gives the whole result. Boxed, since the read takes the same path as the call that asks for it.
    pub(crate) fn read_for<'a>(
        &'a self,
        own: OwnRead<'a>,
        arguments: RawJson,
    ) -> BoxFuture<'a, Answer> {
        let name = &own.read.tool;
        let tool = own.generation.registry.get(name);
        let tool = tool.ok_or_else(|| Problem::unreachable("this process does not serve it"));
        let request = CallRequest::new(own.caller.clone(), name, arguments.into_string());
        let mut prepared = self.prepare_for(own.generation, tool, request);
        let terms = &mut prepared.candidate.intent_mut().terms;
        terms.sensitive.extend(sensitive_of(own.read, own.owner));
        if own.is_counted && prepared.needs_admission() {
            self.admit_and_send(prepared, None).boxed()
        } else {
            self.answer_directly(prepared, own.is_audited).boxed()
        }
    }
}

impl Said {
    /// Only a success, or a "not found" that the read's contract declares, says anything. Any other
    /// error, such as "busy", fails with its code.
    pub fn of(generation: &Generation, answer: Answer) -> Result<Said, String> {
        let omit = answer.omit.clone();
        let Some(error) = &answer.error else {
            return Ok(Said {
                signal: Signal::of_success(answer.http_status),
                headers: answer.header_values(),
                output: answer.output,
                omit,
            });
        };
        match error.http_status() {
            // Without its body, so that a condition written for a success cannot misread it.
            Some(status @ (404 | 410)) if is_declared(generation, &answer) => Ok(Said {
                signal: Signal::HttpStatus(status),
                headers: Object::default(),
                output: None,
                omit,
            }),
            _ => Err(error.code.clone()),
        }
    }

    /// Its result in the shape that `shape` gives. Where that has no value, it is the read's own,
    /// with the reason. `variables` are those of the call.
    pub fn shaped(
        self,
        shape: Option<&Expression>,
        variables: Variables,
    ) -> (Option<Output>, Option<String>) {
        // No path could find what the read omits, once it has another shape.
        let visible = match &self.output {
            Some(whole) if !self.omit.is_empty() => trim(whole, &self.omit).output,
            whole => whole.clone(),
        };
        let seen = Seen {
            output: visible.as_ref(),
            ..self.seen()
        };
        match shape.map(|shape| shape.value(&with_reply(variables, seen))) {
            Some(Ok(result)) => (Some(Output::Value(result.to_raw())), None),
            unshaped => (self.output, unshaped.and_then(Result::err)),
        }
    }

    pub fn seen(&self) -> Seen<'_> {
        Seen {
            signal: self.signal,
            headers: &self.headers,
            output: self.output.as_ref(),
        }
    }
}

/// What the model may be told of a read's error: the contract's own words, and never the backend's.
pub(crate) fn advice_on(
    generation: &Generation,
    answer: &Answer,
    error: &Problem,
) -> (Next, String) {
    let reader = generation.catalog.tools.get(&answer.tool);
    let mut errors = reader.into_iter().flat_map(|tool| &tool.errors);
    match errors.find(|declared| declared.code == error.code) {
        Some(declared) => (error.next, declared.means.clone()),
        None if error.code == code::ARGUMENTS_INVALID || error.next == Next::FixArguments => (
            Next::FixArguments,
            "Check that the arguments name something that exists".into(),
        ),
        None if error.next == Next::Stop => {
            (Next::Stop, "Sending the call again will not help".into())
        }
        None => (Next::RetryLater, "Send the call again shortly".into()),
    }
}

fn is_declared(generation: &Generation, answer: &Answer) -> bool {
    let reader = generation.catalog.tools.get(&answer.tool);
    let mut errors = reader.into_iter().flat_map(|tool| &tool.errors);
    errors.any(|own| {
        answer
            .error
            .as_ref()
            .is_some_and(|error| own.code == error.code)
    })
}
