//! A response's body. Its connection is reused only if it is read to the end.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper::body::Incoming;

use crate::buffer::ReplyBuffer;
use crate::coding::{Chunks, Codings};
use crate::connect::Connection;
use crate::failure::{Failure, root_cause};
use crate::permit::ReplyPermit;
use crate::pool::Pool;

/// A body that is read piece by piece, or whole. Any content coding is undone.
pub struct Body {
    source: Source,
    /// What [`Body::collect`] has taken.
    pub permit: ReplyPermit,
}

enum Source {
    Plain(Wire),
    Decoded(Chunks),
}

/// The body's bytes, as they come.
pub(crate) struct Wire {
    incoming: Incoming,
    connection: Option<Connection>,
    pool: Arc<Pool>,
}

impl Wire {
    pub fn new(incoming: Incoming, connection: Connection, pool: Arc<Pool>) -> Self {
        Wire {
            incoming,
            connection: Some(connection),
            pool,
        }
    }

    async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        while let Some(frame) = self.incoming.frame().await {
            if let Ok(data) = frame.map_err(io::Error::other)?.into_data() {
                return Ok(Some(data));
            }
        }
        if let Some(connection) = self.connection.take() {
            self.pool.put(connection);
        }
        Ok(None)
    }

    fn into_chunks(self) -> Chunks {
        let next = async |mut wire: Wire| Ok(wire.chunk().await?.map(|chunk| (chunk, wire)));
        stream::try_unfold(self, next).boxed()
    }
}

impl Body {
    pub(crate) fn new(wire: Wire, codings: Codings) -> Self {
        let source = if codings.is_empty() {
            Source::Plain(wire)
        } else {
            Source::Decoded(codings.decode(wire.into_chunks()))
        };
        Body {
            source,
            permit: ReplyPermit::default(),
        }
    }

    /// The next piece, or `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let next = match &mut self.source {
            Source::Plain(wire) => wire.chunk().await,
            Source::Decoded(chunks) => chunks.next().await.transpose(),
        };
        next.map_err(|error| {
            Failure::NoAnswer(match error.kind() {
                io::ErrorKind::Unsupported => format!("the reply cannot be read: {error}"),
                _ => format!("the reply broke off: {}", root_cause(&error)),
            })
        })
    }

    /// The rest of the body, or `None` if that is longer than `max_bytes`.
    pub async fn collect(&mut self, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure> {
        let mut buffer = ReplyBuffer::new(max_bytes);
        while !buffer.is_over_limit()
            && let Some(chunk) = self.chunk().await?
        {
            buffer.push(&chunk).await;
        }
        let (whole, permit) = buffer.finish();
        self.permit = permit;
        Ok(whole)
    }
}
