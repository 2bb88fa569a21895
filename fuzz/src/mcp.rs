//! Both framings give the same messages however the bytes arrive, and every request can be answered.

use futures_util::FutureExt;
use interlock_json::{EventStream, Raw};
use interlock_mcp::lines::{Line, Lines};
use interlock_mcp::{Message, RpcError};
use tokio::io::AsyncReadExt;

const MAX_BYTES: usize = 600;

pub fn check(input: &[u8]) {
    let whole = lines(input, 0);
    assert_eq!(whole, lines(input, input.len() / crate::chunk_size(input)));
    for line in whole {
        let (Line::Text(text) | Line::Unusable { outline: text, .. }) = line;
        answer(&text);
    }
    let whole = events(input, input.len().max(1));
    assert_eq!(whole, events(input, crate::chunk_size(input)));
    whole.iter().for_each(|data| answer(data));
}

fn lines(input: &[u8], split_at: usize) -> Vec<Line> {
    let (first, second) = input.split_at(split_at);
    let mut lines = Lines::new(first.chain(second), MAX_BYTES);
    std::iter::from_fn(|| lines.next().now_or_never().unwrap()).collect()
}

fn events(input: &[u8], chunk_size: usize) -> Vec<String> {
    let (mut stream, mut found) = (EventStream::new(usize::MAX), Vec::new());
    for chunk in input.chunks(chunk_size) {
        stream.push(chunk);
        while let Some(event) = stream.next_event().unwrap() {
            found.extend(event.data().map(String::from));
        }
    }
    found
}

fn answer(text: &str) {
    let (id, outcome): (_, Result<_, RpcError>) = match Message::parse(text) {
        Ok(Message::Request(request)) => {
            (Some(request.id), Ok(request.params.without(&[]).finish()))
        }
        Ok(Message::Response { id, outcome }) => (
            id,
            outcome.map(|result| interlock_json::WriteJson::to_raw(&result)),
        ),
        Ok(Message::Notification { .. }) => return,
        Err((id, error)) => (id, Err(error)),
    };
    let response = Message::response(id, &outcome);
    let Ok(Message::Response {
        id: answered,
        outcome: heard,
    }) = Message::parse(response.as_str())
    else {
        panic!("{}", response.as_str())
    };
    assert_eq!(
        (answered.map(Raw::text), heard.is_ok()),
        (id.map(Raw::text), outcome.is_ok())
    );
}
