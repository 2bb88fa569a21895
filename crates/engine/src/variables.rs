//! What expressions see of a stored call, and of a reply.

use interlock_contract::{Facts, FollowUp, Tool, Variables};
use interlock_json::Object;
use interlock_ledger::{Call, Millis, Output};

use crate::capability::Signal;

/// A reply, as far as expressions see it.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub signal: Signal,
    pub headers: &'a Object,
    pub output: Option<&'a Output>,
}

/// The facts that `call` was last judged on.
pub(crate) fn stored_facts(call: &Call, contract: &Tool) -> Facts {
    let intent = call.intent();
    let Some(record) = &intent.facts else {
        return Facts::default();
    };
    Facts::restore(
        &contract.facts,
        &intent.fact_values(),
        &without_facts(call, record.at),
    )
}

/// `args`, `caller`, `call`, `now` and `facts`.
pub(crate) fn of_call(call: &Call, contract: &Tool, now: Millis) -> Variables {
    stored_facts(call, contract).added_to(without_facts(call, now))
}

fn without_facts(call: &Call, now: Millis) -> Variables {
    let intent = call.intent();
    let variables = intent.caller().variables(&call.id, &intent.tool);
    variables
        .with_object("args", &intent.all_arguments())
        .with_now(now)
}

/// Adds `response`, and `result` if the reply can be parsed.
pub(crate) fn with_reply(variables: Variables, reply: Seen) -> Variables {
    let mut response = Object::default()
        .with("is_error", !reply.signal.is_success())
        .with("headers", reply.headers.clone());
    if let Some(status) = reply.signal.http_status() {
        response.insert("status", i64::from(status));
    }
    if let Some(code) = reply.signal.exit_code() {
        response.insert("exit_code", i64::from(code));
    }
    if let Some(output) = reply.output {
        response.insert("text", output.text().into_owned());
    }
    match reply.output.and_then(Output::parsed) {
        Some(body) => variables
            .with("result", &body)
            .with_object("response", &response.with("body", body)),
        None => variables.with_object("response", &response),
    }
}

/// The arguments of a call that the gateway makes. Fails with the reason why one has no value.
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
