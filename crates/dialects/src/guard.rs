//! The model guard on one reply: text passes, calls wait for the turn's end, and faulty ones never pass.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use interlock_json::{RawJson, ServerEvent};

use crate::api::Api;
use crate::frames::{Event, Frame, Splitter};
use crate::problem::Withheld;
use crate::providers::{Handling, Verdicts};
use crate::reading::Reading;
use crate::request::RequestInfo;
use crate::turn_end::TurnEnd;

/// Filters one reply of a model. Give it bytes with [`Guard::push`], send on what
/// [`Guard::take_output`] gives, and after [`Guard::finish`] take the output once more.
pub struct Guard {
    reading: Reading,
    /// Read only if the reply has calls, so that text waits for nothing.
    asked: LazyLock<RequestInfo, Box<dyn FnOnce() -> RequestInfo + Send>>,
    splitter: Splitter,
    held: Vec<Event>,
    held_bytes: usize,
    max_bytes: usize,
    client: TurnEnd,
    has_concluded: bool,
    has_released_calls: bool,
    withheld: Vec<Withheld>,
}

/// How a reply's bytes came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The body ended as it should.
    Complete,
    /// The connection failed before the body's end.
    Broken,
    /// The guard's user will hold no more of it.
    TooLarge,
}

/// Why the client cannot be given a whole reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// It broke off.
    Broken,
    /// It is more than the guard may hold.
    TooLarge,
    /// It cannot be parsed, and may hold a call.
    Unreadable,
}

impl Guard {
    /// It holds back at most about `max_bytes`. `asked` reads the request, and is called only if the reply
    /// has calls.
    pub fn new(
        api: Api,
        max_bytes: usize,
        asked: impl FnOnce() -> RequestInfo + Send + 'static,
    ) -> Self {
        Guard {
            reading: Reading::new(api),
            asked: LazyLock::new(Box::new(asked)),
            splitter: splitter_for(api, max_bytes),
            held: Vec::new(),
            held_bytes: 0,
            max_bytes,
            client: TurnEnd::new(api),
            has_concluded: false,
            has_released_calls: false,
            withheld: Vec::new(),
        }
    }

    /// Has a cut turn end in an error. See [`Guard::take_error`].
    #[must_use]
    pub fn raising(mut self) -> Self {
        self.client.raises = true;
        self
    }

    /// Has the model asked again after a cut turn. See [`Guard::begin_next_try`].
    #[must_use]
    pub fn retrying(mut self) -> Self {
        self.client.allow_retries();
        self
    }

    /// The shape of reply that it reads.
    pub fn api(&self) -> Api {
        self.reading.api
    }

    /// What to tell the model, if it is to be asked again. The next bytes must be that reply's.
    pub fn begin_next_try(&mut self) -> Option<String> {
        let notice = self.client.begin_next_try()?;
        self.splitter = splitter_for(self.api(), self.max_bytes);
        self.reading = Reading::new(self.api());
        self.has_concluded = false;
        Some(notice)
    }

    /// The body of a 400 that takes the reply's place. A stream has its error as an event instead.
    pub fn take_error(&mut self) -> Option<RawJson> {
        self.client.error.take()
    }

    /// Takes the reply's next bytes, which may end anywhere.
    pub fn push(&mut self, chunk: &[u8]) {
        self.splitter.push(chunk);
        self.client.note_framing(self.splitter.framing());
        while !self.reading.seen.is_too_large && !self.client.is_done_with_try() {
            match self.splitter.next_event() {
                Ok(Some(event)) => self.take(event),
                Ok(None) => break,
                Err(_) => self.reading.seen.is_too_large = true,
            }
        }
        self.reading.seen.is_too_large |= self.held_bytes() > self.max_bytes;
    }

    /// Whether the reply is over the bound, so that nothing is left but to finish.
    pub fn is_full(&self) -> bool {
        self.reading.seen.is_too_large
    }

    /// How much of the reply is kept in memory, not counting output that waits to be taken.
    pub fn held_bytes(&self) -> usize {
        self.held_bytes
            + self.splitter.buffered_bytes()
            + self.reading.seen.kept_bytes
            + self.client.held_bytes()
    }

    /// Adds bytes that mean nothing to the client, but that the connection lives.
    pub fn keep_alive(&mut self) {
        // Ollama's clients take a last line of spaces for JSON.
        if self.api() != Api::Ollama || !self.has_concluded {
            self.client.keep_alive();
        }
    }

    /// What may go to the client now.
    pub fn take_output(&mut self) -> Vec<u8> {
        self.client.take_output()
    }

    /// The calls that have been left out since this was last asked.
    pub fn take_withheld(&mut self) -> Vec<Withheld> {
        std::mem::take(&mut self.withheld)
    }

    /// A reply that broke off with no call in it stays broken: nothing is made up for it.
    pub fn finish(&mut self, ending: Ending) -> Result<(), Unusable> {
        if !self.client.is_done_with_try()
            && let Err(unusable) = self.take_rest(ending)
            && !self.client.fall_back()
        {
            return Err(unusable);
        }
        self.client.close();
        Ok(())
    }

    fn take_rest(&mut self, ending: Ending) -> Result<(), Unusable> {
        self.reading.seen.is_broken |= ending == Ending::Broken;
        self.reading.seen.is_too_large |= ending == Ending::TooLarge;
        let is_full = self.is_full();
        match std::mem::replace(&mut self.splitter, Splitter::new(0)).into_rest() {
            Frame::Whole(_) if is_full => return Err(Unusable::TooLarge),
            Frame::Whole(_) if ending == Ending::Broken => return Err(Unusable::Broken),
            Frame::Whole(body) => return self.take_whole(body),
            Frame::Last(event) if event.bytes().is_empty() || is_full => {}
            Frame::Last(event) if event.bytes().trim_ascii().is_empty() => self.held.push(event),
            // Half a line must not run into what is written next.
            Frame::Last(event) if event.is_cut_before_data() && self.reading.seen.has_calls() => {
                self.reading.seen.is_broken = true;
            }
            Frame::Last(event) => self.take(event),
            Frame::Broken => self.reading.seen.is_broken = true,
        }
        let is_broken = self.reading.seen.is_broken;
        if !self.client.is_done_with_try() {
            self.conclude();
        }
        match self.has_concluded {
            false if is_full => Err(Unusable::TooLarge),
            false if is_broken => Err(Unusable::Broken),
            _ => Ok(()),
        }
    }

    fn take_whole(&mut self, body: Vec<u8>) -> Result<(), Unusable> {
        let text = String::from_utf8_lossy(&body);
        let members = self.reading.take_whole(&text);
        let may_hold_call = || self.reading.api.may_hold_call(&text);
        if (members.is_err() || self.reading.seen.has_unreadable) && may_hold_call() {
            return Err(Unusable::Unreadable);
        }
        self.reading.seen.has_unreadable = std::str::from_utf8(&body).is_err();
        let verdicts = self.judge();
        self.reading.seen.has_failed |= members.is_err();
        let reply = match members.ok().filter(|_| !verdicts.is_empty()) {
            Some(members) => {
                let dialect = &self.reading.dialect;
                Event::made(None, dialect.whole_without_calls(&members, &verdicts))
            }
            None => Event::Item(body.clone()),
        };
        self.end_turn(vec![reply], verdicts);
        Ok(())
    }

    fn take(&mut self, event: Event) {
        // A client would add it to a call that has been judged without it.
        if self.has_released_calls && self.reading.may_hold_call(&event) {
            return;
        }
        match self.reading.take_event(&event) {
            Handling::Drop => {}
            Handling::Free => self.client.write(event),
            Handling::Split { now, later } => {
                self.client.write(Event::made(None, now));
                self.hold(Event::made(None, later));
            }
            Handling::InOrder if self.reading.seen.has_calls() => self.hold(event),
            Handling::InOrder => {
                self.release();
                self.client.write(event);
            }
            Handling::Last => {
                self.hold(event);
                self.has_concluded = true;
                self.conclude();
            }
        }
    }

    fn hold(&mut self, event: Event) {
        self.held_bytes += event.weight();
        self.reading.seen.is_too_large |= self.held_bytes > self.max_bytes;
        self.held.push(event);
    }

    fn release(&mut self) {
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
            .into_iter()
            .for_each(|event| self.client.write(event));
    }

    /// Ends the turn. Whatever follows is judged as another.
    fn conclude(&mut self) {
        self.has_concluded |= self.reading.seen.has_calls();
        let verdicts = self.judge();
        self.has_released_calls |= self.reading.seen.has_calls() && verdicts.is_empty();
        if verdicts.len() < self.reading.seen.choices.len() {
            let held = std::mem::take(&mut self.held);
            self.held = self.reading.dialect.in_standard_form(held);
        }
        if !verdicts.is_empty() {
            let held = std::mem::take(&mut self.held);
            self.held =
                self.reading
                    .dialect
                    .events_without_calls(held, &self.reading.seen, &verdicts);
            self.held.iter_mut().for_each(end_with_blank_line);
        }
        self.held_bytes = 0;
        let held = std::mem::take(&mut self.held);
        self.end_turn(held, verdicts);
    }

    /// `rest` is what the client has yet to get of the turn, without the calls of `verdicts`.
    fn end_turn(&mut self, rest: Vec<Event>, verdicts: Verdicts) {
        let next = Reading::new(self.api());
        let reading = std::mem::replace(&mut self.reading, next);
        let withheld = Vec::from_iter(verdicts.into_values());
        self.has_concluded |= self.client.end_turn(rest, reading, &withheld);
        self.withheld.extend(withheld);
    }

    fn judge(&self) -> Verdicts {
        let seen = &self.reading.seen;
        if !seen.has_calls() {
            return BTreeMap::new();
        }
        let takes_arguments = |tool: &str| self.asked.takes_arguments(tool);
        let verdict = |(index, problem): (u64, Option<_>)| {
            let calls = &seen.choices.get(&index)?.calls;
            let tools = calls.iter().map(|call| call.name.clone()).collect();
            (seen.suspects_call || !calls.is_empty()).then_some((
                index,
                Withheld {
                    problem: problem?,
                    tools,
                },
            ))
        };
        self.reading
            .problems(self.asked.cap, &takes_arguments)
            .filter_map(verdict)
            .collect()
    }
}

fn splitter_for(api: Api, max_bytes: usize) -> Splitter {
    match api {
        Api::Ollama => Splitter::of_lines(max_bytes),
        _ => Splitter::new(max_bytes),
    }
}

/// A stream's last event may lack it, and we are about to add more.
fn end_with_blank_line(event: &mut Event) {
    if let Event::Sent(ServerEvent(bytes)) = event
        && ![&b"\n\n"[..], b"\r\n\r\n", b"\r\r", b"\r\n\r"]
            .iter()
            .any(|end| bytes.ends_with(end))
    {
        bytes.extend_from_slice(b"\n\n");
    }
}
