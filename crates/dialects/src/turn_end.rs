//! What the client gets of a judged turn: the turn itself, an error, or a later try's.

use interlock_json::RawJson;

use crate::api::Api;
use crate::cut_error;
use crate::frames::{Event, Framing};
use crate::marker::Marker;
use crate::outgoing::{Outgoing, mark_last};
use crate::problem::{Problem, Withheld};
use crate::providers::Dialect;
use crate::reading::Reading;

const MOST_RETRIES: u32 = 2;

pub(crate) struct TurnEnd {
    api: Api,
    out: Outgoing,
    marker: Marker,
    /// A cut turn ends in an error.
    pub raises: bool,
    /// That error, if it can still be the whole reply.
    pub error: Option<RawJson>,
    /// The reply has ended in an error or an earlier try.
    has_ended: bool,
    /// Set for as long as the model may be asked again.
    tries: Option<Tries>,
}

#[derive(Default)]
struct Tries {
    /// The present try's events, if they could not be taken back once they were sent.
    waiting: Vec<Event>,
    waiting_bytes: usize,
    /// The end of the latest cut try, which the client gets if no later one is of any use.
    fallback: Option<Vec<Event>>,
    /// As the first try left it, if the client has got some of that.
    first: Option<Box<dyn Dialect>>,
    /// Set between a cut try and the next.
    notice: Option<String>,
    is_framed_differently: bool,
}

impl TurnEnd {
    pub fn new(api: Api) -> Self {
        TurnEnd {
            api,
            out: Outgoing::new(api),
            marker: Marker::default(),
            raises: false,
            error: None,
            has_ended: false,
            tries: None,
        }
    }

    pub fn allow_retries(&mut self) {
        self.tries = Some(Tries::default());
    }

    pub fn note_framing(&mut self, framing: Framing) {
        if self.marker.retries == 0 {
            self.out.framing = framing;
        } else if let Some(tries) = &mut self.tries {
            tries.is_framed_differently = framing != self.out.framing;
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.tries.as_ref().map_or(0, |tries| tries.waiting_bytes)
    }

    /// Whether nothing more of the present reply is wanted.
    pub fn is_done_with_try(&self) -> bool {
        self.has_ended || self.awaits_next_try()
    }

    pub fn begin_next_try(&mut self) -> Option<String> {
        let notice = self.tries.as_mut()?.notice.take()?;
        self.marker.retries += 1;
        Some(notice)
    }

    pub fn take_output(&mut self) -> Vec<u8> {
        self.out.take()
    }

    pub fn keep_alive(&mut self) {
        // The status would go out with it.
        if !(self.raises && self.can_change_status()) {
            self.out.keep_alive();
        }
    }

    pub fn write(&mut self, event: Event) {
        let can_be_continued = self.api.has_plain_streams() && self.marker.retries == 0;
        match &mut self.tries {
            Some(tries) if !can_be_continued => {
                tries.waiting_bytes += event.weight();
                tries.waiting.push(event);
            }
            _ => self.out.write(&event),
        }
    }

    /// `rest` has none of the calls that are `withheld`. Says whether it has ended the client's
    /// reply with an earlier try, since this one is of no use.
    pub fn end_turn(&mut self, rest: Vec<Event>, reading: Reading, withheld: &[Withheld]) -> bool {
        let seen = &reading.seen;
        let is_useless = seen.is_broken || seen.is_too_large || seen.has_failed;
        let is_misframed = self
            .tries
            .as_ref()
            .is_some_and(|tries| tries.is_framed_differently);
        if ((is_useless && withheld.is_empty()) || is_misframed) && self.fall_back() {
            return true;
        }
        self.marker.add_try(withheld.iter(), &seen.usage.reported);
        let cut = withheld.first();
        if let (Some(cut), true) = (cut, self.raises) {
            self.raise(&cut.notice());
            return false;
        }

        let mut tries = self.tries.take();
        let is_changed =
            cut.is_some() || tries.as_ref().is_some_and(|tries| tries.fallback.is_some());
        let mut events = match &mut tries {
            Some(tries) => tries.whole_try(rest),
            None => rest,
        };
        let may_retry = self.marker.retries < MOST_RETRIES && !seen.usage.has_several_passes;
        if let (Some(mut tries), Some(cut)) = (tries, cut)
            && may_retry
            && is_worth_a_retry(&cut.problem)
        {
            tries.notice = Some(cut.notice());
            tries.fallback = Some(events);
            if self.out.events > 0 {
                tries.first.get_or_insert(reading.dialect);
            }
            self.tries = Some(tries);
            return false;
        }
        if is_changed {
            mark_last(&mut events, &self.marker);
        }
        events.iter().for_each(|event| self.out.write(event));
        false
    }

    /// Ends the reply with the latest cut try. False if there is none.
    pub fn fall_back(&mut self) -> bool {
        let Some(mut events) = self.tries.as_mut().and_then(|tries| tries.fallback.take()) else {
            return false;
        };
        self.tries = None;
        mark_last(&mut events, &self.marker);
        events.iter().for_each(|event| self.out.write(event));
        self.has_ended = true;
        true
    }

    pub fn close(&mut self) {
        if !self.awaits_next_try() {
            self.out.close();
        }
    }

    fn awaits_next_try(&self) -> bool {
        self.tries
            .as_ref()
            .is_some_and(|tries| tries.notice.is_some())
    }

    fn can_change_status(&self) -> bool {
        self.out.framing == Framing::Whole && self.out.events == 0
    }

    fn raise(&mut self, notice: &str) {
        self.has_ended = true;
        if self.can_change_status() {
            let body = cut_error::body(self.api, notice);
            self.error = body
                .as_raw()
                .members()
                .map(|body| self.marker.added_to(&body));
            return;
        }
        let mut error = [cut_error::event(self.api, notice)];
        mark_last(&mut error, &self.marker);
        self.out.write_error(&error[0]);
    }
}

impl Tries {
    /// All of the present try that the client has not got.
    fn whole_try(&mut self, rest: Vec<Event>) -> Vec<Event> {
        let mut events = std::mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        events.extend(rest);
        match &self.first {
            Some(first) => first.continued_by(events),
            None => events,
        }
    }
}

fn is_worth_a_retry(problem: &Problem) -> bool {
    problem.advice().is_some() && *problem != Problem::TooLarge
}
