//! Telling a reply's shape from its start, where its path does not say.

use crate::api::Api;
use crate::format::Format;
use crate::frames::{Frame, Splitter};

/// A stream may open with events that say nothing, such as a ping.
const MOST_EVENTS: usize = 4;

/// Reads the start of a reply until it knows the shape.
pub struct Recogniser {
    splitter: Splitter,
    events_read: usize,
}

/// What a [`Recogniser`] has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One that the guard can judge.
    Known(Api),
    /// Any other.
    Unknown,
}

impl Recogniser {
    /// Its user bounds how much it is given.
    pub fn start() -> Self {
        Recogniser {
            splitter: Splitter::of_lines(usize::MAX),
            events_read: 0,
        }
    }

    /// `None` until it knows.
    pub fn push(&mut self, chunk: &[u8]) -> Option<Shape> {
        self.splitter.push(chunk);
        while let Ok(Some(event)) = self.splitter.next_event() {
            if let Some(api) = event.data().and_then(|data| Api::of_reply(&data)) {
                return Some(Shape::Known(api));
            }
            self.events_read += usize::from(event.data().is_some());
            if self.events_read == MOST_EVENTS {
                return Some(Shape::Unknown);
            }
        }
        None
    }

    /// For a reply that has ended.
    pub fn finish(self) -> Shape {
        let Frame::Last(event) = self.splitter.into_rest() else {
            return Shape::Unknown;
        };
        let api = event.data().and_then(|data| Api::of_reply(&data));
        api.map_or(Shape::Unknown, Shape::Known)
    }
}

impl Format {
    /// The format of a whole reply, or of a whole stream.
    pub fn of_reply(text: &str) -> Option<Format> {
        let mut recogniser = Recogniser::start();
        let shape = recogniser.push(text.as_bytes());
        let Shape::Known(api) = shape.unwrap_or_else(|| recogniser.finish()) else {
            return None;
        };
        Format::ALL
            .into_iter()
            .find(|format| Api::from(*format) == api)
    }
}
