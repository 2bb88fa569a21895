//! Content codings. A body is decoded in small pieces, so that none can swell unseen.

use std::io;

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, TRANSFER_ENCODING};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::{ReaderStream, StreamReader};

/// Each decoder has a window of its own in memory.
const MOST_CODINGS: usize = 3;
/// Some servers name the charset as a coding, and every client overlooks that.
const NOTHING_TO_UNDO: [&str; 6] = ["", "identity", "chunked", "none", "utf-8", "utf8"];

pub(crate) type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// The codings that a body's headers name, in the order in which they were applied.
#[derive(Default)]
pub(crate) struct Codings(Vec<String>);

impl Codings {
    pub fn of(headers: &HeaderMap) -> Self {
        let mut names = Vec::new();
        let values = headers.get_all(CONTENT_ENCODING).iter();
        for value in values.chain(headers.get_all(TRANSFER_ENCODING)) {
            let list = String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase();
            let listed = list.split(',').map(str::trim);
            names.extend(
                listed
                    .filter(|name| !NOTHING_TO_UNDO.contains(name))
                    .map(String::from),
            );
        }
        Codings(names)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn decode(self, chunks: Chunks) -> Chunks {
        let decoded = async move {
            let mut encoded = StreamReader::new(chunks);
            // The reply to HEAD names the coding of a body that it does not have.
            if encoded.fill_buf().await?.is_empty() {
                return Ok(stream::empty().boxed());
            }
            if self.0.len() > MOST_CODINGS {
                return Err(unreadable());
            }
            let chunks = ReaderStream::new(encoded).boxed();
            self.0
                .iter()
                .map(String::as_str)
                .rev()
                .try_fold(chunks, undo)
        };
        stream::once(decoded).try_flatten().boxed()
    }
}

fn undo(chunks: Chunks, coding: &str) -> io::Result<Chunks> {
    let encoded = StreamReader::new(chunks);
    Ok(match coding {
        "gzip" | "x-gzip" => {
            let mut decoder = GzipDecoder::new(encoded);
            decoder.multiple_members(true);
            ReaderStream::new(decoder).boxed()
        }
        "zstd" => {
            let mut decoder = ZstdDecoder::new(encoded);
            decoder.multiple_members(true);
            ReaderStream::new(decoder).boxed()
        }
        "deflate" => ReaderStream::new(ZlibDecoder::new(encoded)).boxed(),
        "br" => ReaderStream::new(BrotliDecoder::new(encoded)).boxed(),
        _ => return Err(unreadable()),
    })
}

fn unreadable() -> io::Error {
    let why = "it is in an encoding other than gzip, deflate, br and zstd";
    io::Error::new(io::ErrorKind::Unsupported, why)
}

/// A whole body without the codings that `headers` name. `None` if it cannot be decoded, or is
/// then longer than `max_bytes`.
pub async fn decode_whole(headers: &HeaderMap, body: Bytes, max_bytes: usize) -> Option<Bytes> {
    let codings = Codings::of(headers);
    if codings.is_empty() {
        return Some(body);
    }
    let mut chunks = codings.decode(stream::iter([Ok(body)]).boxed());
    let mut whole = Vec::new();
    while let Some(chunk) = chunks.next().await {
        whole.extend_from_slice(&chunk.ok()?);
        if whole.len() > max_bytes {
            return None;
        }
    }
    Some(whole.into())
}
