//! A call whose arguments its contract has accepted, with what runs it.

use std::sync::Arc;

use interlock_contract::{Arguments, FollowUp, Tool, Variables};
use interlock_json::{Json, Object, RawJson, WriteJson};
use interlock_ledger::{Call, Caller, Output, Problem, Terms};

use crate::capability::Signal;
use crate::generation::Generation;
use crate::registry::Registered;
use crate::request::Context;

#[derive(Clone)]
pub(crate) struct Job {
    /// The one that the call starts and ends on.
    pub generation: Arc<Generation>,
    pub tool: Arc<Registered>,
    pub arguments: Arc<Arguments>,
    pub caller: Arc<Caller>,
    pub meta: Option<RawJson>,
    pub context: Option<Context>,
}

impl Job {
    /// Validates and binds `given`.
    pub fn accept(
        generation: &Arc<Generation>,
        tool: &Arc<Registered>,
        given: Object,
        caller: Arc<Caller>,
        call_id: &str,
    ) -> Result<Job, Problem> {
        let variables = || caller.variables(call_id, &tool.contract.name);
        let max_depth = generation.catalog.limits.argument_depth;
        let arguments = tool
            .contract
            .accept(given, max_depth, variables)
            .map_err(Problem::rejected)?;
        Ok(Job {
            generation: generation.clone(),
            tool: tool.clone(),
            arguments: Arc::new(arguments),
            caller,
            meta: None,
            context: None,
        })
    }

    /// The job of a stored call, validated anew. It fails unless it would send just what was
    /// recorded, to the same place.
    pub fn of_stored(
        generation: &Arc<Generation>,
        tool: &Arc<Registered>,
        call: &Call,
    ) -> Result<Job, Problem> {
        let changed = |what: &str| {
            Err(Problem::approval_expired(&format!(
                "{what} changed after the approval was asked for."
            )))
        };
        if call.terms().effect != Some(tool.contract.effect) {
            return changed("The tool");
        }
        if call.terms().destination.as_ref() != Some(&tool.destination) {
            return changed("The tool's destination");
        }
        let intent = call.intent();
        let caller = Arc::new(intent.caller());
        let job = Job::accept(generation, tool, intent.given_arguments(), caller, &call.id)?;
        if Json::from(job.all_arguments()).canonical()
            != Json::from(intent.all_arguments()).canonical()
        {
            return changed("What would be sent");
        }
        Ok(job)
    }

    /// The job for the id under which the call is really sent, which a bound value may be made from.
    pub fn under_id(self, call_id: &str) -> Result<Job, Problem> {
        let mut bound = self.tool.contract.bind.iter();
        if !bound.any(|(_, value)| value.reads_field("call", "id")) {
            return Ok(self);
        }
        let given = self.arguments.given().clone();
        let job = Job::accept(&self.generation, &self.tool, given, self.caller, call_id)?;
        Ok(Job {
            meta: self.meta,
            context: self.context,
            ..job
        })
    }

    /// `args`, `caller` and `call`.
    pub fn variables(&self, call_id: &str) -> Variables {
        let variables = self.caller.variables(call_id, &self.tool.contract.name);
        variables.with_object("args", &self.all_arguments())
    }

    /// The bound values as a record keeps them.
    pub fn bound_record(&self) -> Option<RawJson> {
        let bound = self.arguments.bound();
        (!bound.is_empty()).then(|| bound.to_raw())
    }

    pub fn max_reply_bytes(&self) -> usize {
        self.generation.catalog.limits.reply_bytes
    }

    fn all_arguments(&self) -> Object {
        self.arguments.all().cloned().collect()
    }
}

pub(crate) fn terms_of(generation: &Generation, tool: &Registered) -> Terms {
    Terms::of(
        &tool.contract,
        &tool.destination,
        generation.catalog.webhook.is_some(),
    )
}

/// Adds `response`, and `result` if the reply can be parsed.
pub(crate) fn with_reply(
    variables: Variables,
    signal: Signal,
    output: Option<&Output>,
) -> Variables {
    let mut response = Object::default().with("is_error", !signal.is_success());
    if let Some(status) = signal.http_status() {
        response.insert("status", i64::from(status));
    }
    if let Some(code) = signal.exit_code() {
        response.insert("exit_code", i64::from(code));
    }
    if let Some(output) = output {
        response.insert("text", output.text().into_owned());
    }
    match output.and_then(Output::parsed) {
        Some(body) => variables
            .with("result", &body)
            .with_object("response", &response.with("body", body)),
        None => variables.with_object("response", &response),
    }
}

/// The arguments of a reconciling read or a compensation. Fails with the reason why one has no value.
pub(crate) fn arguments_of(follow_up: &FollowUp, variables: &Variables) -> Result<Object, String> {
    let mut arguments = Object::default();
    for (name, expression) in &follow_up.arguments {
        let no_value = |why| {
            format!(
                "the argument {name} of {} has no value: {why}",
                follow_up.tool
            )
        };
        arguments.insert(name, expression.value(variables).map_err(no_value)?);
    }
    Ok(arguments)
}

/// The follow-up's arguments that are made from a sensitive one of `tool`.
pub(crate) fn sensitive_of(follow_up: &FollowUp, tool: &Tool) -> Vec<String> {
    let mut names = Vec::new();
    for (name, value) in &follow_up.arguments {
        let is_read =
            |field: &String| value.reads_field("args", field) || value.reads_field("result", field);
        if tool.sensitive.iter().any(is_read) {
            names.push(name.clone());
        }
    }
    names
}
