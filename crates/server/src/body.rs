//! A request's body, bounded in size and time.

use std::time::Duration;

use axum::body::Body;
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::time::timeout;

use crate::rejection::Rejection;

const PATIENCE: Duration = Duration::from_secs(30);

/// Past the limit, this much more is read and dropped. A client that is still writing when the
/// connection closes sees a reset, and never the reason.
const DISCARDED_BYTES: usize = 64 << 20;

pub(crate) async fn text(body: Body, max_bytes: usize) -> Result<String, Rejection> {
    decode(bytes(body, max_bytes, "argument_bytes", |_| Ok(())).await?)
}

/// As [`text`], but a stream may have been cut inside a character.
pub(crate) async fn stream_text(body: Body, max_bytes: usize) -> Result<String, Rejection> {
    let mut bytes = bytes(body, max_bytes, "reply_bytes", |_| Ok(())).await?;
    if let Some(error) = std::str::from_utf8(&bytes).err().filter(|error| error.error_len().is_none()) {
        bytes.truncate(error.valid_up_to());
    }
    decode(bytes)
}

/// `limit` names the setting that `max_bytes` follows from. `make_room` is told each new length.
pub(crate) async fn bytes(
    body: Body,
    max_bytes: usize,
    limit: &str,
    make_room: impl FnMut(usize) -> Result<(), Rejection>,
) -> Result<Vec<u8>, Rejection> {
    let slow = |_| Rejection::new(StatusCode::REQUEST_TIMEOUT, "The body did not arrive within 30 seconds.");
    timeout(PATIENCE, read(body, max_bytes, limit, make_room)).await.map_err(slow)?
}

fn decode(bytes: Vec<u8>) -> Result<String, Rejection> {
    let text = String::from_utf8(bytes).map_err(|_| Rejection::bad_request("The body is not UTF-8."))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

async fn read(
    mut body: Body,
    max_bytes: usize,
    limit: &str,
    mut make_room: impl FnMut(usize) -> Result<(), Rejection>,
) -> Result<Vec<u8>, Rejection> {
    let (mut bytes, mut length) = (Vec::new(), 0);
    while length <= max_bytes + DISCARDED_BYTES
        && let Some(frame) = body.frame().await
    {
        let data =
            frame.map_err(|_| Rejection::bad_request("The body broke off."))?.into_data().unwrap_or_default();
        length += data.len();
        if length <= max_bytes {
            make_room(length)?;
            bytes.extend_from_slice(&data);
        }
    }
    if length > max_bytes {
        return Err(Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The body is over {max_bytes} bytes. Send less, or raise limits.{limit}."),
        ));
    }
    Ok(bytes)
}
