//! A reply that is gathered in memory.

use crate::permit::ReplyPermit;

/// The bytes of one reply, up to a limit. Its permit covers what it has allocated, not only what it has filled.
pub struct ReplyBuffer {
    /// `None` once the reply is over the limit.
    bytes: Option<Vec<u8>>,
    max_bytes: usize,
    permit: ReplyPermit,
}

impl ReplyBuffer {
    /// An empty buffer for a reply of at most `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        ReplyBuffer {
            bytes: Some(Vec::new()),
            max_bytes,
            permit: ReplyPermit::default(),
        }
    }

    /// Waits for capacity, and appends `chunk`. A reply that goes over the limit is dropped whole.
    pub async fn push(&mut self, chunk: &[u8]) {
        let Some(bytes) = &mut self.bytes else {
            return;
        };
        let length = bytes.len() + chunk.len();
        if length > self.max_bytes {
            self.bytes = None;
            self.permit.release();
            return;
        }
        let capacity = length.next_power_of_two().min(self.max_bytes);
        self.permit.grow_to(capacity).await;
        bytes.reserve_exact(capacity - bytes.len());
        bytes.extend_from_slice(chunk);
    }

    /// Whether more was pushed than it may hold.
    pub fn is_over_limit(&self) -> bool {
        self.bytes.is_none()
    }

    /// The reply, unless it was over the limit, and the permit to hold for as long as the reply is in memory.
    pub fn finish(self) -> (Option<Vec<u8>>, ReplyPermit) {
        (self.bytes, self.permit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_reply_may_fill_its_limit_and_is_dropped_whole_beyond_it() {
        let gathered = async |chunks: &[&str]| {
            let mut buffer = ReplyBuffer::new(5);
            for chunk in chunks {
                buffer.push(chunk.as_bytes()).await;
            }
            buffer.finish().0
        };
        assert_eq!(gathered(&["abc", "de"]).await.unwrap(), b"abcde");
        assert_eq!(gathered(&["abc", "def", "g"]).await, None);
    }
}
