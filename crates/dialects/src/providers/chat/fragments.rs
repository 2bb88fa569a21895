//! Putting streamed calls together. Compatible servers omit `index`, reuse 0, and repeat the name.

use interlock_json::Members;

use crate::call::{Kind, ToolCall, text};
use crate::seen::Choice;

/// The position of the call that a fragment belongs to. `None` if it begins one.
pub(super) fn place(choice: &Choice, entry: &Members, body: &Members) -> Option<usize> {
    let (index, id) = (entry.count("index"), text(entry, "id"));
    let mut in_place = choice
        .calls
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, call)| index.is_none() || call.index == index);
    let (newest, call) = in_place.clone().next()?;
    if let Some(id) = id {
        let named = in_place
            .find(|(_, call)| call.id.as_deref() == Some(&id))
            .map(|(position, _)| position);
        return named.or((call.id.is_none() && !call.is_whole_object()).then_some(newest));
    }
    // With no id to go by, a name after whole arguments begins a call.
    let opens = body
        .given("arguments")
        .is_some_and(|more| more.text().trim_start_matches('"').starts_with('{'));
    let begins = text(body, "name")
        .is_some_and(|name| (opens || name != call.name) && call.is_whole_object());
    (!begins).then_some(newest)
}

pub(super) fn add(
    choice: &mut Choice,
    earlier: Option<usize>,
    entry: &Members,
    body: &Members,
    kind: Kind,
) {
    let position = earlier.unwrap_or_else(|| {
        let mut call = ToolCall::default();
        call.kind = kind;
        choice.add(call, entry.count("index"))
    });
    let call = &mut choice.calls[position];
    call.id = call
        .id
        .take()
        .or_else(|| text(entry, "id").map(String::from));
    if let Some(name) = text(body, "name").filter(|name| *name != call.name) {
        call.name += &name;
    }
    call.append(body.given(if call.kind == Kind::Custom {
        "input"
    } else {
        "arguments"
    }));
}
