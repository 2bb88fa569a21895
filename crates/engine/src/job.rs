//! A call whose arguments its contract has accepted, with what runs it.

use std::sync::Arc;

use interlock_contract::{Arguments, Expression, FollowUp, Tool, Variables};
use interlock_json::{Json, Object, RawJson, WriteJson};

use crate::{Call, Caller, Context, Generation, Output, Problem, Registered, Signal};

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
    pub fn accept(
        generation: &Arc<Generation>,
        tool: &Arc<Registered>,
        given: Object,
        caller: Arc<Caller>,
        call_id: &str,
    ) -> Result<Job, Problem> {
        let variables = || caller.variables(call_id, &tool.contract.name);
        let arguments = tool
            .contract
            .accept(given, generation.catalog.limits.argument_depth, variables)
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

    /// The job of a stored call, validated anew. It fails unless it would send just what was recorded,
    /// to the same place.
    pub fn of_stored(generation: &Arc<Generation>, call: &Call) -> Result<Job, Problem> {
        let changed = |what: &str| {
            Problem::approval_expired(&format!("{what} changed after the approval was asked for."))
        };
        let own =
            call.compensates.is_some() || generation.contract(&call.agent, &call.tool).is_some();
        let tool = generation
            .registry
            .get(generation.catalog.name_of(&call.tool))
            .filter(|tool| own && Some(tool.contract.effect) == call.effect)
            .ok_or_else(|| changed("The tool"))?;
        if call.destination.as_ref() != Some(&tool.destination) {
            return Err(changed("The tool's destination"));
        }
        let job = Job::accept(
            generation,
            tool,
            call.given_arguments(),
            Arc::new(call.caller()),
            &call.id,
        )?;
        let is_same = Json::from(job.all_arguments()).canonical()
            == Json::from(call.all_arguments()).canonical();
        is_same
            .then_some(job)
            .ok_or_else(|| changed("What would be sent"))
    }

    /// The job for the id under which the call is really sent, which a bound value may be made from.
    pub fn under_id(self, call_id: &str) -> Result<Job, Problem> {
        if !self
            .tool
            .contract
            .bind
            .iter()
            .any(|(_, value)| value.reads_field("call", "id"))
        {
            return Ok(self);
        }
        let job = Job::accept(
            &self.generation,
            &self.tool,
            self.arguments.given().clone(),
            self.caller,
            call_id,
        )?;
        Ok(Job {
            meta: self.meta,
            context: self.context,
            ..job
        })
    }

    /// `args`, `caller` and `call`.
    pub fn variables(&self, call_id: &str) -> Variables {
        self.caller
            .variables(call_id, &self.tool.contract.name)
            .with_object("args", &self.all_arguments())
    }

    /// The bound values as a record keeps them.
    pub fn bound_record(&self) -> Option<RawJson> {
        Some(self.arguments.bound())
            .filter(|bound| !bound.is_empty())
            .map(WriteJson::to_raw)
    }

    pub fn max_reply_bytes(&self) -> usize {
        self.generation.catalog.limits.reply_bytes
    }

    fn all_arguments(&self) -> Object {
        self.arguments.all().cloned().collect()
    }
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
    if let Signal::Exit(code) = signal {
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

/// Fails with the reason why one has no value.
pub(crate) fn arguments_of(follow_up: &FollowUp, variables: &Variables) -> Result<Object, String> {
    let argument = |(name, value): &(String, Expression)| {
        Ok((
            name.clone(),
            value.value(variables).map_err(|why| {
                format!(
                    "the argument {name} of {} has no value: {why}",
                    follow_up.tool
                )
            })?,
        ))
    };
    follow_up.arguments.iter().map(argument).collect()
}

/// The follow-up's arguments that are made from a sensitive one of `tool`.
pub(crate) fn sensitive_of(follow_up: &FollowUp, tool: &Tool) -> Vec<String> {
    let is_derived = |value: &Expression| {
        tool.sensitive.iter().any(|name| {
            ["args", "result"]
                .iter()
                .any(|from| value.reads_field(from, name))
        })
    };
    follow_up
        .arguments
        .iter()
        .filter(|(_, value)| is_derived(value))
        .map(|(name, _)| name.clone())
        .collect()
}
