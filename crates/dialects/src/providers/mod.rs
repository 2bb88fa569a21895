//! Each provider's replies: where the calls are, how a turn ends, and how it reads without its calls.

mod anthropic;
mod bedrock;
mod chat;
pub(crate) mod gemini;
mod responses;

use std::collections::BTreeMap;

use interlock_json::{Members, Raw, RawJson};

use crate::frames::Event;
use crate::reading::Seen;
use crate::{Format, Withheld};

/// The choices whose calls are left out, by index.
pub(crate) type Verdicts = BTreeMap<u64, Withheld>;

pub(crate) trait Dialect: Send {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen);

    /// `None` if the event cannot be read.
    fn read_event(&mut self, kind: &str, event: &Members, seen: &mut Seen) -> Option<Handling>;

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson;

    /// The rest of a stream whose events since its first call are `held`.
    fn events_without_calls(
        &self,
        held: Vec<Event>,
        seen: &Seen,
        verdicts: &Verdicts,
    ) -> Vec<Event>;
}

/// What the guard does with an event.
pub(crate) enum Handling {
    /// It may overtake held calls.
    Free,
    /// It waits if a call does.
    InOrder,
    /// It has text, which passes, and a call.
    Split {
        now: RawJson,
        later: RawJson,
    },
    /// The turn ends with it.
    Last,
    Drop,
}

pub(crate) fn dialect(format: Format) -> Box<dyn Dialect> {
    match format {
        Format::OpenAiChat => Box::<chat::Chat>::default(),
        Format::OpenAiResponses => Box::<responses::Responses>::default(),
        Format::Anthropic => Box::<anthropic::Anthropic>::default(),
        Format::Gemini => Box::<gemini::Gemini>::default(),
        Format::Bedrock => Box::new(bedrock::Bedrock),
    }
}

/// The members of a value that is absent, null or an object. `None` for any other, and for an object
/// with a repeated key, in which a call could hide.
fn object(value: Option<Raw<'_>>) -> Option<Members<'_>> {
    value
        .filter(|value| !value.is_null())
        .map_or(Some(Members::default()), Raw::members)
}

/// As [`object`], for a list of objects.
fn objects(value: Option<Raw<'_>>) -> Option<Vec<Members<'_>>> {
    let items = value
        .filter(|value| !value.is_null())
        .map_or(Some(Vec::new()), Raw::items)?;
    items.into_iter().map(|item| object(Some(item))).collect()
}

/// Some servers put an empty `error` in every event.
pub(crate) fn is_error(event: &Members) -> bool {
    is_kind(event, "error")
        || event
            .given("error")
            .is_some_and(|error| !matches!(error.text(), "\"\"" | "false" | "0" | "{}" | "[]"))
}

fn is_kind(members: &Members, kind: &str) -> bool {
    members.string("type").is_some_and(|found| found == kind)
}

/// Gives `visit` each held event's members, if it has any.
fn each_event(held: Vec<Event>, mut visit: impl FnMut(&Event, Option<Members>)) {
    for event in held {
        let data = event.data().unwrap_or_default();
        visit(&event, Members::parse(&data).ok());
    }
}
