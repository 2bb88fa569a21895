//! Putting streamed calls together. Compatible servers omit `index`, reuse 0, and repeat the name.

use interlock_json::{Members, ObjectWriter, Raw};

use crate::call::{Kind, ToolCall, text};
use crate::providers::members::object;
use crate::seen::Choice;

/// An entry of `tool_calls`: a call, or a piece of one.
pub(super) struct Fragment<'a> {
    entry: Members<'a>,
    /// Has the name and the arguments.
    pub body: Members<'a>,
    kind: Kind,
}

impl<'a> Fragment<'a> {
    /// `None` if it cannot be read.
    pub fn of(entry: Members<'a>) -> Option<Self> {
        let kind = match entry.given("custom") {
            Some(_) => Kind::Custom,
            None => Kind::Function,
        };
        let body = object(entry.get(body_name(kind)))?;
        Some(Fragment { entry, body, kind })
    }

    /// For the deprecated `function_call`.
    pub fn of_old_function(body: Members<'a>) -> Self {
        Fragment {
            entry: Members::default(),
            body,
            kind: Kind::OldFunction,
        }
    }

    /// The position of the call that it belongs to. `None` if it begins one.
    pub fn place(&self, choice: &Choice) -> Option<usize> {
        let index = self.entry.count("index");
        let mut in_place = choice
            .calls
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, call)| index.is_none() || call.index == index);
        let (newest, call) = in_place.clone().next()?;
        if let Some(id) = text(&self.entry, "id") {
            let named = in_place
                .find(|(_, call)| call.id.as_deref() == Some(&id))
                .map(|(position, _)| position);
            return named.or((call.id.is_none() && !call.is_whole_object()).then_some(newest));
        }
        // With no id to go by, a name after whole arguments begins a call.
        let opens = self
            .body
            .given("arguments")
            .is_some_and(|more| more.text().trim_start_matches('"').starts_with('{'));
        let begins = text(&self.body, "name")
            .is_some_and(|name| (opens || name != call.name) && call.is_whole_object());
        (!begins).then_some(newest)
    }

    /// `earlier` is its [`Fragment::place`].
    pub fn add_to(&self, choice: &mut Choice, earlier: Option<usize>) {
        let position = earlier.unwrap_or_else(|| {
            let mut call = ToolCall::default();
            call.kind = self.kind;
            choice.add(call, self.entry.count("index"))
        });
        let call = &mut choice.calls[position];
        if call.id.is_none() {
            call.id = text(&self.entry, "id").map(String::from);
        }
        if let Some(name) = text(&self.body, "name").filter(|name| *name != call.name) {
            call.name += &name;
        }
        let arguments = match call.kind {
            Kind::Custom => "input",
            _ => "arguments",
        };
        call.append(self.body.given(arguments));
    }

    /// Whether a client would add it to the same call as we do, and add the same.
    pub fn is_standard(&self, choice: &Choice, earlier: Option<usize>) -> bool {
        let position = earlier.unwrap_or(choice.calls.len());
        let call = choice.calls.get(position);
        self.kind == Kind::OldFunction
            || (self.entry.count("index") == Some(position as u64)
                && !self.repeats_id(call)
                && !self.repeats_name(call)
                && self.arguments_that_are_no_text().is_none())
    }

    /// It numbered by its call's position, and without what it only repeats.
    pub fn in_standard_form(&self, choice: &Choice, earlier: Option<usize>) -> ObjectWriter {
        let position = earlier.unwrap_or(choice.calls.len());
        let call = choice.calls.get(position);
        let object = self.arguments_that_are_no_text();

        let mut not_in_body = Vec::new();
        not_in_body.extend(self.repeats_name(call).then_some("name"));
        not_in_body.extend(object.map(|_| "arguments"));
        let body = self.body.without(&not_in_body);
        let body = body.optional("arguments", object.map(Raw::text));

        let mut not_in_entry = vec!["index", body_name(self.kind)];
        not_in_entry.extend(self.repeats_id(call).then_some("id"));
        let entry = self.entry.without(&not_in_entry);
        entry
            .field("index", position)
            .field(body_name(self.kind), body)
    }

    fn repeats_id(&self, call: Option<&ToolCall>) -> bool {
        call.is_some_and(|call| call.id.is_some()) && text(&self.entry, "id").is_some()
    }

    fn repeats_name(&self, call: Option<&ToolCall>) -> bool {
        call.is_some_and(|call| text(&self.body, "name").is_some_and(|name| name == call.name))
    }

    fn arguments_that_are_no_text(&self) -> Option<Raw<'a>> {
        self.body
            .given("arguments")
            .filter(|given| !given.is_string())
    }
}

fn body_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Custom => "custom",
        _ => "function",
    }
}
