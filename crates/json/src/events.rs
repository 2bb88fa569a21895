//! Server-sent events, in which MCP servers and models stream their JSON.

use std::borrow::Cow;

/// Splits a stream into events, however its bytes are chunked.
#[derive(Debug)]
pub struct EventStream {
    buffer: Vec<u8>,
    /// Where the next event starts, where its last line does, and how far the buffer has been read.
    event_start: usize,
    line_start: usize,
    scanned: usize,
    after_carriage_return: bool,
    max_event_bytes: usize,
}

/// One event's bytes, with the blank line that ends it. Joined, the events are the stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerEvent(pub Vec<u8>);

/// An event has grown past its stream's limit.
#[derive(Debug, PartialEq, Eq)]
pub struct EventTooLarge;

impl EventStream {
    /// A stream in which no event may be longer than `max_event_bytes`.
    pub fn new(max_event_bytes: usize) -> Self {
        EventStream {
            buffer: Vec::new(),
            event_start: 0,
            line_start: 0,
            scanned: 0,
            after_carriage_return: false,
            max_event_bytes,
        }
    }

    /// Appends bytes, which may end anywhere.
    pub fn push(&mut self, chunk: &[u8]) {
        self.buffer.drain(..self.event_start);
        (self.line_start, self.scanned) = (
            self.line_start - self.event_start,
            self.scanned - self.event_start,
        );
        self.event_start = 0;
        self.buffer.extend_from_slice(chunk);
    }

    /// The next whole event, or `None` until more bytes are pushed.
    pub fn next_event(&mut self) -> Result<Option<ServerEvent>, EventTooLarge> {
        while let Some(&byte) = self.buffer.get(self.scanned) {
            let is_blank = self.scanned == self.line_start;
            let second_half =
                std::mem::replace(&mut self.after_carriage_return, byte == b'\r') && byte == b'\n';
            self.scanned += 1;
            if self.scanned - self.event_start > self.max_event_bytes {
                return Err(EventTooLarge);
            }
            if matches!(byte, b'\r' | b'\n') {
                self.line_start = self.scanned;
                if is_blank && !second_half {
                    return Ok(Some(self.take_event()));
                }
            }
        }
        Ok(None)
    }

    fn take_event(&mut self) -> ServerEvent {
        if self.after_carriage_return && self.buffer.get(self.scanned) == Some(&b'\n') {
            self.after_carriage_return = false;
            self.scanned += 1;
            self.line_start = self.scanned;
        }
        ServerEvent(
            self.buffer[std::mem::replace(&mut self.event_start, self.scanned)..self.scanned]
                .to_vec(),
        )
    }

    /// How many bytes were pushed and not yet given out as events.
    pub fn buffered_bytes(&self) -> usize {
        self.buffer.len() - self.event_start
    }

    /// What follows the last blank line.
    pub fn into_rest(mut self) -> ServerEvent {
        ServerEvent(self.buffer.split_off(self.event_start))
    }
}

impl ServerEvent {
    /// The `data` lines, joined. `None` for a comment or a keep-alive.
    pub fn data(&self) -> Option<Cow<'_, str>> {
        let mut lines = self.values(b"data");
        let first = lines.next()?;
        Some(lines.fold(first, |joined, line| {
            Cow::Owned(joined.into_owned() + "\n" + &line)
        }))
    }

    /// The `event` line.
    pub fn name(&self) -> Option<Cow<'_, str>> {
        self.field("event")
    }

    /// The value of the last line that has this field, such as `id` or `retry`.
    pub fn field(&self, name: &'static str) -> Option<Cow<'_, str>> {
        self.values(name.as_bytes()).last()
    }

    fn values(&self, field: &'static [u8]) -> impl Iterator<Item = Cow<'_, str>> {
        let bytes = self
            .0
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&self.0);
        let values = bytes
            .split(|byte| matches!(byte, b'\r' | b'\n'))
            .filter_map(move |line| line.strip_prefix(field)?.strip_prefix(b":"));
        values.map(|value| String::from_utf8_lossy(value.strip_prefix(b" ").unwrap_or(value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_bytes_are_split() {
        let stream =
            "\u{feff}data: é\r\n\r\n: comment\n\nevent: x\ndata:a\ndata: b\n\ndata: c\r\rdata: cut"
                .as_bytes();
        for size in 1..=stream.len() {
            let (mut splitter, mut events) = (EventStream::new(100), Vec::new());
            for chunk in stream.chunks(size) {
                splitter.push(chunk);
                events.extend(std::iter::from_fn(|| splitter.next_event().unwrap()));
            }
            assert_eq!(
                events
                    .iter()
                    .filter_map(ServerEvent::data)
                    .collect::<Vec<_>>(),
                ["é", "a\nb", "c"],
                "{size}"
            );
            events.push(splitter.into_rest());
            assert_eq!(
                events
                    .into_iter()
                    .flat_map(|event| event.0)
                    .collect::<Vec<_>>(),
                stream
            );
        }
    }

    #[test]
    fn an_event_is_bounded() {
        let mut splitter = EventStream::new(10);
        splitter.push(b"data: 0123456789");
        assert_eq!(splitter.next_event(), Err(EventTooLarge));
    }
}
