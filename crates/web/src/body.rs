//! A response's body. Its connection is reused only if it is read to the end.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use crate::buffer::ReplyBuffer;
use crate::connect::Connection;
use crate::failure::{Failure, root_cause};
use crate::permit::ReplyPermit;
use crate::pool::Pool;

/// A body that is read piece by piece, or whole.
pub struct Body {
    incoming: Incoming,
    connection: Option<Connection>,
    pool: Arc<Pool>,
    /// What [`Body::collect`] has taken.
    pub permit: ReplyPermit,
}

impl Body {
    pub(crate) fn new(incoming: Incoming, connection: Connection, pool: Arc<Pool>) -> Self {
        Body {
            incoming,
            connection: Some(connection),
            pool,
            permit: ReplyPermit::default(),
        }
    }

    /// The next piece, or `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        while let Some(frame) = self.incoming.frame().await {
            let frame = frame.map_err(|error| {
                Failure::NoAnswer(format!("the reply broke off: {}", root_cause(&error)))
            })?;
            if let Ok(data) = frame.into_data() {
                return Ok(Some(data));
            }
        }
        if let Some(connection) = self.connection.take() {
            self.pool.put(connection);
        }
        Ok(None)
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
