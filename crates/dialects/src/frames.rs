//! A reply's bytes as events. What they start with says how they are framed, since headers can be wrong.

use std::borrow::Cow;

use interlock_json::{EventStream, EventTooLarge, Nesting, RawJson, ServerEvent};

/// One event. It keeps the bytes in which it came.
#[derive(Clone, Debug)]
pub(crate) enum Event {
    Sent(ServerEvent),
    /// An item of a JSON array, as Gemini streams without `alt=sse`, or a line of JSON with its end.
    Item(Vec<u8>),
    Made {
        name: Option<String>,
        data: RawJson,
    },
}

/// How a reply is framed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    /// One JSON value, or nothing has come that says otherwise.
    Whole,
    Events,
    Array,
}

pub(crate) struct Splitter {
    buffer: Buffer,
    max_bytes: usize,
    /// Whether an object at the start may be the first of many.
    takes_lines: bool,
}

enum Buffer {
    Undecided(Vec<u8>),
    Whole(Vec<u8>),
    Events(EventStream),
    Array(Items),
    Lines(Items),
}

/// What is left when the bytes end.
pub(crate) enum Frame {
    /// The reply is no stream.
    Whole(Vec<u8>),
    /// It may be empty, or lack only its blank line.
    Last(Event),
    /// The array was never closed.
    Broken,
}

#[derive(Default)]
struct Items {
    buffer: Vec<u8>,
    start: usize,
    scanned: usize,
    nesting: Nesting,
    is_closed: bool,
}

impl Event {
    pub fn made(name: Option<&str>, data: RawJson) -> Self {
        Event::Made {
            name: name.map(String::from),
            data,
        }
    }

    pub fn data(&self) -> Option<Cow<'_, str>> {
        match self {
            // Gemini writes an error as bare JSON, and its SDK reads any bare JSON as a chunk.
            Event::Sent(event) if event.0.trim_ascii_start().starts_with(b"{") => {
                Some(String::from_utf8_lossy(&event.0))
            }
            Event::Sent(event) => event.data(),
            Event::Item(bytes) => Some(String::from_utf8_lossy(bytes)),
            Event::Made { data, .. } => Some(data.as_str().into()),
        }
    }

    pub fn name(&self) -> Option<Cow<'_, str>> {
        match self {
            Event::Sent(event) => event.name(),
            Event::Item(_) => None,
            Event::Made { name, .. } => name.as_deref().map(Cow::Borrowed),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Event::Sent(ServerEvent(bytes)) | Event::Item(bytes) => bytes,
            Event::Made { data, .. } => data.as_str().as_bytes(),
        }
    }

    /// What holding it costs.
    pub fn weight(&self) -> usize {
        const OVERHEAD: usize = 64;
        self.bytes().len() + OVERHEAD
    }

    /// Whether it has begun, and ends before its data.
    pub fn is_cut_before_data(&self) -> bool {
        !self.bytes().trim_ascii().is_empty()
            && self.data().is_none_or(|data| data.trim().is_empty())
    }

    pub fn is_utf8(&self) -> bool {
        std::str::from_utf8(self.bytes()).is_ok()
    }
}

impl Splitter {
    pub fn new(max_bytes: usize) -> Self {
        Splitter {
            buffer: Buffer::Undecided(Vec::new()),
            max_bytes,
            takes_lines: false,
        }
    }

    /// For a reply that may have a JSON object on each line.
    pub fn of_lines(max_bytes: usize) -> Self {
        Splitter {
            takes_lines: true,
            ..Splitter::new(max_bytes)
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        match &mut self.buffer {
            Buffer::Undecided(bytes) => {
                let is_blank =
                    |byte: &&u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
                let Some(first) = chunk.iter().position(|byte| !is_blank(&byte)) else {
                    return bytes.extend_from_slice(chunk);
                };
                let before = std::mem::take(bytes);
                if chunk[first] == b'[' {
                    self.buffer = Buffer::Array(Items::default());
                    return self.push(&chunk[first + 1..]);
                }
                self.buffer = match chunk[first] {
                    b'{' if self.takes_lines => Buffer::Lines(Items::default()),
                    b'{' => Buffer::Whole(Vec::new()),
                    _ => Buffer::Events(EventStream::new(self.max_bytes)),
                };
                self.push(&before);
                self.push(chunk);
            }
            Buffer::Whole(bytes) => bytes.extend_from_slice(chunk),
            Buffer::Events(events) => events.push(chunk),
            Buffer::Array(items) | Buffer::Lines(items) => items.push(chunk),
        }
    }

    pub fn next_event(&mut self) -> Result<Option<Event>, EventTooLarge> {
        match &mut self.buffer {
            Buffer::Events(events) => Ok(events.next_event()?.map(Event::Sent)),
            Buffer::Array(items) => Ok(items.next_item().map(Event::Item)),
            Buffer::Lines(lines) => Ok(lines.next_line().map(Event::Item)),
            Buffer::Undecided(_) | Buffer::Whole(_) => Ok(None),
        }
    }

    pub fn buffered_bytes(&self) -> usize {
        match &self.buffer {
            Buffer::Undecided(bytes) | Buffer::Whole(bytes) => bytes.len(),
            Buffer::Events(events) => events.buffered_bytes(),
            Buffer::Array(items) | Buffer::Lines(items) => items.buffer.len() - items.start,
        }
    }

    pub fn framing(&self) -> Framing {
        match self.buffer {
            Buffer::Events(_) => Framing::Events,
            Buffer::Array(_) => Framing::Array,
            Buffer::Undecided(_) | Buffer::Whole(_) | Buffer::Lines(_) => Framing::Whole,
        }
    }

    pub fn into_rest(self) -> Frame {
        match self.buffer {
            Buffer::Undecided(bytes) | Buffer::Whole(bytes) => Frame::Whole(bytes),
            Buffer::Events(events) => Frame::Last(Event::Sent(events.into_rest())),
            Buffer::Array(items) if items.is_closed => Frame::Last(Event::Item(Vec::new())),
            Buffer::Array(_) => Frame::Broken,
            Buffer::Lines(mut lines) => {
                Frame::Last(Event::Item(lines.buffer.split_off(lines.start)))
            }
        }
    }
}

impl Items {
    fn push(&mut self, chunk: &[u8]) {
        self.buffer.drain(..self.start);
        self.scanned -= std::mem::take(&mut self.start);
        self.buffer.extend_from_slice(chunk);
    }

    /// An item is given as soon as it closes: the comma may come only with the next.
    fn next_item(&mut self) -> Option<Vec<u8>> {
        loop {
            let was_open = self.nesting.depth() > 0;
            let byte = self.scan()?;
            if self.nesting.depth() == 0 && was_open {
                return Some(self.take());
            }
            if self.nesting.depth() == 0 {
                self.is_closed |= byte == b']' && !self.nesting.is_in_string();
                self.start = self.scanned;
            }
        }
    }

    /// A line break inside an object does not end it.
    fn next_line(&mut self) -> Option<Vec<u8>> {
        while self.scan()? != b'\n' || self.nesting.depth() > 0 {}
        Some(self.take())
    }

    fn scan(&mut self) -> Option<u8> {
        let byte = *self.buffer.get(self.scanned)?;
        self.scanned += 1;
        self.nesting.step(byte);
        Some(byte)
    }

    fn take(&mut self) -> Vec<u8> {
        let start = std::mem::replace(&mut self.start, self.scanned);
        self.buffer[start..self.scanned].into()
    }
}
