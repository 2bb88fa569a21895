//! Counts the large pieces of replies for as long as hyper holds them.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};

use axum::body::Body;
use bytes::Bytes;
use hyper::body::{Frame, SizeHint};

/// A smaller frame passes uncounted. hyper stops taking those once its own buffer is full.
const LARGE_FRAME_BYTES: usize = 32 << 10;

static IN_ALL: AtomicUsize = AtomicUsize::new(0);

/// Over all connections of the process. A frame counts in full until its last byte is written, since only then is it freed.
pub(crate) fn unsent_bytes() -> usize {
    IN_ALL.load(Ordering::Relaxed)
}

/// What one connection holds.
#[derive(Clone, Default)]
pub(crate) struct Unsent(Arc<AtomicUsize>);

pub(crate) struct CountedBody {
    body: Body,
    unsent: Unsent,
}

struct CountedFrame {
    data: Bytes,
    unsent: Unsent,
}

impl Unsent {
    pub fn count(self, body: Body) -> CountedBody {
        CountedBody { body, unsent: self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }

    fn count_frame(&self, data: Bytes) -> Bytes {
        if data.len() < LARGE_FRAME_BYTES {
            return data;
        }
        IN_ALL.fetch_add(data.len(), Ordering::Relaxed);
        self.0.fetch_add(data.len(), Ordering::Relaxed);
        Bytes::from_owner(CountedFrame {
            data,
            unsent: self.clone(),
        })
    }
}

impl AsRef<[u8]> for CountedFrame {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl Drop for CountedFrame {
    fn drop(&mut self) {
        IN_ALL.fetch_sub(self.data.len(), Ordering::Relaxed);
        self.unsent.0.fetch_sub(self.data.len(), Ordering::Relaxed);
    }
}

impl hyper::body::Body for CountedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        polled.map_ok(|frame| frame.map_data(|data| self.unsent.count_frame(data)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
