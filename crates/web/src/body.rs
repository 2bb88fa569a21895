//! A response's body. Its connection is reused only if it is read to the end.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::connect::Connection;
use super::pool::Pool;
use super::{Failure, ReplyRoom, root_cause};

pub struct Body {
    incoming: Incoming,
    connection: Option<Connection>,
    pool: Arc<Pool>,
    /// What [`Body::collect`] has taken.
    pub room: ReplyRoom,
}

impl Body {
    pub(super) fn new(incoming: Incoming, connection: Connection, pool: Arc<Pool>) -> Self {
        Body {
            incoming,
            connection: Some(connection),
            pool,
            room: ReplyRoom::default(),
        }
    }

    /// `None` at the end.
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

    /// `None` if the body is longer than `max_bytes`.
    pub async fn collect(&mut self, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure> {
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if whole.len() + chunk.len() > max_bytes {
                return Ok(None);
            }
            let capacity = (whole.len() + chunk.len())
                .next_power_of_two()
                .min(max_bytes);
            self.room.grow_to(capacity).await;
            whole.reserve_exact(capacity - whole.len());
            whole.extend_from_slice(&chunk);
        }
        Ok(Some(whole))
    }
}
