//! Bodies that are compressed. They are read in small pieces, so that none can swell unseen.

use std::io;

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use interlock_dialects::RequestInfo;
use tokio_util::io::{ReaderStream, StreamReader};

pub(super) type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// `None` for an encoding that we cannot read.
pub(super) fn decoded(headers: &HeaderMap, chunks: Chunks) -> Option<Chunks> {
    let listed = headers
        .get_all(CONTENT_ENCODING)
        .iter()
        .map(|value| value.to_str().ok());
    let listed = listed
        .collect::<Option<Vec<_>>>()?
        .join(",")
        .to_ascii_lowercase();
    let mut encodings = listed
        .split(',')
        .map(str::trim)
        .filter(|name| !matches!(*name, "" | "identity"));
    let Some(encoding) = encodings.next() else {
        return Some(chunks);
    };
    let compressed = StreamReader::new(chunks);
    Some(match (encoding, encodings.next()) {
        ("gzip" | "x-gzip", None) => {
            let mut decoder = GzipDecoder::new(compressed);
            decoder.multiple_members(true);
            ReaderStream::new(decoder).boxed()
        }
        ("zstd", None) => {
            let mut decoder = ZstdDecoder::new(compressed);
            decoder.multiple_members(true);
            ReaderStream::new(decoder).boxed()
        }
        ("deflate", None) => ReaderStream::new(ZlibDecoder::new(compressed)).boxed(),
        ("br", None) => ReaderStream::new(BrotliDecoder::new(compressed)).boxed(),
        _ => return None,
    })
}

/// Reads a request when it is called. A compressed one is read at once, since it may be much larger.
pub(super) async fn request_reader(
    headers: &HeaderMap,
    body: Bytes,
    max_bytes: usize,
) -> Box<dyn FnOnce() -> RequestInfo + Send> {
    if !headers.contains_key(CONTENT_ENCODING) {
        return Box::new(move || RequestInfo::of(&body));
    }
    let mut whole = Vec::new();
    if let Some(mut chunks) = decoded(headers, stream::iter([Ok(body)]).boxed()) {
        while let Some(Ok(chunk)) = chunks.next().await
            && whole.len() <= max_bytes
        {
            whole.extend_from_slice(&chunk);
        }
    }
    let info = RequestInfo::of(&whole);
    Box::new(move || info)
}
