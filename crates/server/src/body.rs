//! A request's body, bounded in size and time.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use crate::capacity::Capacity;
use crate::rejection::Rejection;

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A body up to this size needs no permit.
const SMALL_BYTES: usize = 16 << 10;
/// For the bodies that are still arriving.
static ARRIVING: LazyLock<Arc<Capacity>> = LazyLock::new(|| Capacity::new(64 << 20));

/// Past the limit, this much more is read and dropped. A client that is still writing when the
/// connection closes sees a reset, and never the reason.
const DISCARDED_BYTES: usize = 64 << 20;

pub(crate) async fn text(body: Body, max_bytes: usize) -> Result<String, Rejection> {
    decode(bytes(body, max_bytes, "argument_bytes", reserve_as_arriving()).await?)
}

/// As [`text`], but a stream may have been cut inside a character.
pub(crate) async fn stream_text(body: Body, max_bytes: usize) -> Result<String, Rejection> {
    let mut bytes = bytes(body, max_bytes, "reply_bytes", reserve_as_arriving()).await?;
    if let Err(error) = std::str::from_utf8(&bytes)
        && error.error_len().is_none()
    {
        bytes.truncate(error.valid_up_to());
    }
    decode(bytes)
}

/// `limit` names the setting that `max_bytes` follows from. `reserve` is told each new length.
pub(crate) async fn bytes(
    body: Body,
    max_bytes: usize,
    limit: &str,
    reserve: impl FnMut(usize) -> Result<(), Rejection>,
) -> Result<Vec<u8>, Rejection> {
    timeout(TIMEOUT, read(body, max_bytes, limit, reserve))
        .await
        .map_err(too_slow)?
}

fn too_slow(_: Elapsed) -> Rejection {
    Rejection::new(
        StatusCode::REQUEST_TIMEOUT,
        "Nothing was run. A body may take 30 seconds, and pause for 10.",
    )
}

/// Counts a large body among those that are arriving.
fn reserve_as_arriving() -> impl FnMut(usize) -> Result<(), Rejection> {
    let mut permit = None;
    move |length| {
        if length <= SMALL_BYTES || permit.get_or_insert_with(|| ARRIVING.permit()).hold(length) {
            return Ok(());
        }
        permit = None;
        Err(Rejection::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "overloaded: Nothing was run. Too many large requests are arriving; send it again shortly.",
        ))
    }
}

fn decode(bytes: Vec<u8>) -> Result<String, Rejection> {
    let text =
        String::from_utf8(bytes).map_err(|_| Rejection::bad_request("The body is not UTF-8."))?;
    Ok(text
        .strip_prefix('\u{feff}')
        .map(String::from)
        .unwrap_or(text))
}

async fn read(
    mut body: Body,
    max_bytes: usize,
    limit: &str,
    mut reserve: impl FnMut(usize) -> Result<(), Rejection>,
) -> Result<Vec<u8>, Rejection> {
    let declared = body.size_hint().upper();
    let mut bytes = Vec::new();
    let mut length = 0;
    let mut reserved = Ok(());
    while length <= max_bytes + DISCARDED_BYTES
        && let Some(frame) = timeout(LONGEST_SILENCE, body.frame())
            .await
            .map_err(too_slow)?
    {
        let data = frame
            .map_err(|_| Rejection::bad_request("The body broke off."))?
            .into_data()
            .unwrap_or_default();
        length += data.len();
        if length <= max_bytes {
            reserved = reserved.and_then(|()| reserve(length));
        }
        if reserved.is_ok() && length <= max_bytes {
            make_room(&mut bytes, length, declared);
            bytes.extend_from_slice(&data)
        } else {
            bytes = Vec::new()
        }
    }
    if length > max_bytes {
        return Err(Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The body is over {max_bytes} bytes. Send less, or raise limits.{limit}."),
        ));
    }
    reserved.map(|()| bytes)
}

/// Doubles as a `Vec` does, but not past the body's declared length, since the permit counts no spare room.
fn make_room(bytes: &mut Vec<u8>, length: usize, declared: Option<u64>) {
    if length > bytes.capacity() {
        let declared = declared.and_then(|declared| usize::try_from(declared).ok());
        let wanted = declared.unwrap_or(usize::MAX).clamp(length, 2 * length);
        bytes.reserve_exact(wanted - bytes.len());
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures_util::stream;

    use super::*;

    #[test]
    fn a_buffer_grows_with_what_has_arrived_and_not_past_the_declared_length() {
        for (declared, capacity) in [(Some(150), 150), (Some(u64::MAX), 200), (None, 200)] {
            let mut bytes = Vec::new();
            make_room(&mut bytes, 100, declared);
            assert_eq!(bytes.capacity(), capacity);
        }
    }

    #[tokio::test]
    async fn a_body_of_no_declared_length_is_read_whole() {
        let parts = ["a", "bcd", "", "efghijklm"].map(Ok::<_, Infallible>);
        let read = text(Body::from_stream(stream::iter(parts)), 13).await;
        assert_eq!(read.ok().as_deref(), Some("abcdefghijklm"));
    }
}
