//! What goes to the client, in the framing of its reply.

use interlock_json::{Members, RawJson};

use crate::api::Api;
use crate::frames::{Event, Framing};
use crate::marker::Marker;

pub(crate) struct Outgoing {
    api: Api,
    pub framing: Framing,
    bytes: Vec<u8>,
    /// How many events have been written.
    pub events: usize,
}

impl Outgoing {
    pub fn new(api: Api) -> Self {
        Outgoing {
            api,
            framing: Framing::Whole,
            bytes: Vec::new(),
            events: 0,
        }
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Bytes that mean nothing to the client, but that the connection lives.
    pub fn keep_alive(&mut self) {
        self.write_bytes(match self.api {
            // Its clients parse every line, so a space can stand only before another.
            Api::Ollama => b" ",
            _ if self.framing != Framing::Events => b"\n",
            Api::Anthropic => b"event: ping\ndata: {\"type\": \"ping\"}\n\n",
            // Google's SDK takes a comment for JSON.
            Api::Gemini => b"\n",
            _ => b": keep-alive\n\n",
        });
    }

    pub fn write(&mut self, event: &Event) {
        match event {
            _ if self.framing == Framing::Array => {
                self.write_bytes(if self.events == 0 { b"[" } else { b",\r\n" });
                self.write_bytes(event.bytes());
            }
            Event::Made { data, .. } if self.api == Api::Ollama => {
                self.write_bytes(format!("{data}\n").as_bytes());
            }
            Event::Made { name, data } if self.framing == Framing::Events => {
                let name = name.as_ref().map(|name| format!("event: {name}\n"));
                let name = name.unwrap_or_default();
                self.write_bytes(format!("{name}data: {data}\n\n").as_bytes());
            }
            _ => self.write_bytes(event.bytes()),
        }
        self.events += 1;
    }

    /// Google's SDK raises only for an error that is bare JSON.
    pub fn write_error(&mut self, error: &Event) {
        if self.api == Api::Gemini && self.framing == Framing::Events {
            self.write_bytes(error.bytes());
            return self.write_bytes(b"\n\n");
        }
        self.write(error);
    }

    pub fn close(&mut self) {
        if self.framing == Framing::Array {
            self.write_bytes(if self.events == 0 { b"[]" } else { b"]" });
        }
    }
}

/// Puts the marker on the last of `events` that is a JSON object.
pub(crate) fn mark_last(events: &mut [Event], marker: &Marker) {
    for event in events.iter_mut().rev() {
        if let Some(marked) = rewritten(event, |members| Some(marker.added_to(members))) {
            *event = marked;
            return;
        }
    }
}

/// `None` if it is no JSON object, or `change` has nothing to change.
pub(crate) fn rewritten(
    event: &Event,
    change: impl FnOnce(&Members) -> Option<RawJson>,
) -> Option<Event> {
    let data = event.data()?;
    let changed = change(&Members::parse(&data).ok()?)?;
    // A line break would end its `data` line.
    let one_line = changed.as_str().replace(['\n', '\r'], " ");
    let one_line = interlock_json::Raw::new(&one_line).ok()?;
    let name = event.name().filter(|name| !name.contains(char::is_control));
    Some(Event::made(
        name.as_deref(),
        interlock_json::WriteJson::to_raw(&one_line),
    ))
}
