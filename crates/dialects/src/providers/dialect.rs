//! What each provider's module implements.

use std::collections::BTreeMap;

use interlock_json::{Members, RawJson};

use crate::frames::Event;
use crate::problem::Withheld;
use crate::seen::Seen;

/// The choices whose calls are left out, by index.
pub(crate) type Verdicts = BTreeMap<u64, Withheld>;

pub(crate) trait Dialect: Send {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen);

    /// `None` if the event cannot be read.
    fn read_event(&mut self, kind: &str, event: &Members, seen: &mut Seen) -> Option<Handling>;

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson;

    /// The held events, in a form that a client joins into the very calls that were read.
    fn in_standard_form(&self, held: Vec<Event>) -> Vec<Event> {
        held
    }

    /// The events of another reply, so that they can follow the text of this one.
    fn continued_by(&self, later: Vec<Event>) -> Vec<Event> {
        later
    }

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
