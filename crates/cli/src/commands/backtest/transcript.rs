//! One line of `{ id?, at?, messages }`, in OpenAI's shape or Anthropic's.

use std::collections::HashMap;

use interlock_engine::{Caller, Millis, Output};
use interlock_json::{Members, Raw};
use jiff::Timestamp;

use super::recorded::{End, Recorded, RecordedCall};

/// What stands in for the fields that a line leaves out.
pub struct Defaults<'a> {
    pub id: String,
    /// A tenant that no other line has.
    pub own_tenant: String,
    pub tenant: Option<&'a str>,
    pub agent: Result<&'a str, String>,
}

pub fn read(line: &Members, defaults: Defaults) -> Result<Recorded, String> {
    let messages = line
        .get("messages")
        .and_then(Raw::items)
        .ok_or("`messages` is not a list")?;
    let text = |name| line.given(name).map(plain_text);
    let tenant = text("tenant").or(defaults.tenant.map(String::from));
    let mut unknown_fields = Vec::from_iter(
        ["subject", "claims"]
            .into_iter()
            .filter(|name| line.given(name).is_none()),
    );
    unknown_fields.extend(tenant.is_none().then_some("tenant"));
    let agent = match text("agent") {
        Some(agent) => agent,
        None => defaults.agent?.into(),
    };
    Ok(Recorded {
        stands_alone: tenant.is_none(),
        caller: Caller {
            subject: text("subject").unwrap_or_default(),
            claims: object(line.given("claims")),
            ..Caller::anonymous(tenant.unwrap_or(defaults.own_tenant), agent)
        },
        run: Some(text("id").unwrap_or(defaults.id)),
        unknown_fields,
        at: line
            .given("at")
            .map_or(Ok(interlock_runtime::now()), time)?,
        calls: calls(&messages)?,
    })
}

/// A time with its zone, or seconds since 1970.
pub fn time(given: Raw) -> Result<Millis, String> {
    let of_text = given
        .string()
        .and_then(|text| text.parse::<Timestamp>().ok());
    let of_seconds = || Timestamp::from_second(given.text().parse::<f64>().ok()? as i64).ok();
    let time = of_text.or_else(of_seconds).ok_or(
        "its time needs a zone, as in 2026-05-01T09:30:00Z, or must be in seconds since 1970",
    )?;
    Ok(time.as_millisecond())
}

pub fn object(given: Option<Raw>) -> interlock_json::Object {
    let parsed = given.and_then(|given| given.parse().ok());
    parsed
        .and_then(|json| json.as_object().cloned())
        .unwrap_or_default()
}

/// A string as it is, and other JSON as its text.
pub fn plain_text(value: Raw) -> String {
    value
        .string()
        .map_or_else(|| value.text().into(), String::from)
}

#[derive(Default)]
struct Calls {
    all: Vec<RecordedCall>,
    /// The latest call with each id. Some servers use an id again in every turn.
    places: HashMap<String, usize>,
}

fn calls(messages: &[Raw]) -> Result<Vec<RecordedCall>, String> {
    let mut calls = Calls::default();
    for (place, message) in messages.iter().enumerate() {
        let message = message
            .members()
            .ok_or_else(|| format!("message {} is not an object", place + 1))?;
        let tool_calls = message.list("tool_calls");
        let is_other_shape = message.string("type").as_deref() == Some("function_call")
            || tool_calls.iter().any(|call| call.get("function").is_none());
        if is_other_shape {
            return Err(format!(
                "message {} has a call in the shape of neither Chat Completions nor Anthropic's Messages",
                place + 1
            ));
        }
        for call in tool_calls.into_iter().filter_map(Raw::members) {
            calls.add(call.get("id"), &call.object("function"), "arguments");
        }
        if message.given("function_call").is_some() {
            calls.add(None, &message.object("function_call"), "arguments");
        }
        if matches!(message.string("role").as_deref(), Some("tool" | "function")) {
            calls.end(message.get("tool_call_id"), &message);
        }
        for block in message.list("content").into_iter().filter_map(Raw::members) {
            match block.string("type").as_deref() {
                Some("tool_use") => calls.add(block.get("id"), &block, "input"),
                Some("tool_result") => calls.end(block.get("tool_use_id"), &block),
                _ => {}
            }
        }
    }
    Ok(calls.all)
}

impl Calls {
    fn add(&mut self, id: Option<Raw>, call: &Members, arguments: &str) {
        self.places
            .insert(id.map(plain_text).unwrap_or_default(), self.all.len());
        self.all.push(RecordedCall {
            tool: call.string("name").unwrap_or_default().into(),
            arguments: call.given(arguments).map(plain_text).unwrap_or_default(),
            ..RecordedCall::default()
        });
    }

    fn end(&mut self, id: Option<Raw>, result: &Members) {
        let (Some(place), Some(content)) = (
            self.places.remove(&id.map(plain_text).unwrap_or_default()),
            result.given("content"),
        ) else {
            return;
        };
        let parts = content.items().unwrap_or_default();
        let texts: Option<Vec<_>> = parts
            .iter()
            .map(|part| part.get("text")?.string())
            .collect();
        let text = match texts {
            Some(texts) if !texts.is_empty() => texts.join("\n"),
            _ => plain_text(content),
        };
        let is_error = result.get("is_error").is_some_and(Raw::is_true) || reads_as_error(&text);
        self.all[place].end = if is_error {
            End::NoEffect
        } else {
            End::Succeeded(Output::from_text(&text))
        };
    }
}

/// OpenAI's shape has no mark for an error.
fn reads_as_error(text: &str) -> bool {
    let error = Raw::new(text).ok().and_then(|json| json.get("error"));
    text.starts_with("Error")
        || error.is_some_and(|error| !["null", "false", "\"\""].contains(&error.text()))
}
