//! A connection whose writes fail once they have made no progress for too long.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use super::unsent::{Unsent, unsent_bytes};

const LONG_STALL: Duration = Duration::from_secs(10);
const SHORT_STALL: Duration = Duration::from_secs(1);
/// How often a blocked write is tried again, and so the shortest stall that can be seen.
const RETRY_EVERY: Duration = Duration::from_millis(100);
const MUCH_UNSENT_BYTES: usize = 64 << 20;
const TOO_MUCH_UNSENT_BYTES: usize = 256 << 20;
/// The buffers of a client that reads nothing fill up sooner than this.
const PROOF_OF_READING: Duration = Duration::from_millis(500);

pub(crate) struct WatchedStream {
    stream: TcpStream,
    unsent: Unsent,
    stall: Option<Stall>,
    /// The sum of the stalls that have ended in progress.
    waited: Duration,
}

struct Stall {
    since: Instant,
    retry: Pin<Box<Sleep>>,
}

/// How long a connection that holds a large reply may take no byte. Clients that have been seen to read go last.
fn longest_stall(unsent_bytes: usize, is_reader: bool) -> Duration {
    if unsent_bytes > TOO_MUCH_UNSENT_BYTES {
        if is_reader { SHORT_STALL } else { RETRY_EVERY }
    } else if unsent_bytes > MUCH_UNSENT_BYTES && !is_reader {
        SHORT_STALL
    } else {
        LONG_STALL
    }
}

impl WatchedStream {
    pub fn new(stream: TcpStream, unsent: Unsent) -> Self {
        WatchedStream {
            stream,
            unsent,
            stall: None,
            waited: Duration::ZERO,
        }
    }

    #[cold]
    fn poll_blocked(
        &mut self,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let stall = self.stall.get_or_insert_with(|| Stall {
            since: Instant::now(),
            retry: Box::pin(sleep(RETRY_EVERY)),
        });
        let socket = SockRef::from(&self.stream);
        loop {
            ready!(stall.retry.as_mut().poll(context));
            // The system wakes a writer only once much of its buffer is free, which takes a slow reader a long time.
            match socket.send_vectored(slices) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                written => return Poll::Ready(written),
            }
            // Closing early is no use where it frees nothing.
            let longest = if self.unsent.is_empty() {
                LONG_STALL
            } else {
                longest_stall(unsent_bytes(), self.waited >= PROOF_OF_READING)
            };
            if stall.since.elapsed() >= longest {
                tracing::debug!("a connection was closed, since its client did not read its reply");
                // A reset frees the system's buffer too, and cannot be taken for the reply's end.
                socket.set_linger(Some(Duration::ZERO)).ok();
                return Poll::Ready(Err(ErrorKind::TimedOut.into()));
            }
            stall.retry.as_mut().reset(Instant::now() + RETRY_EVERY);
        }
    }
}

impl AsyncRead for WatchedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for WatchedStream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = match Pin::new(&mut self.stream).poll_write_vectored(context, slices) {
            Poll::Ready(written) => written,
            Poll::Pending => ready!(self.poll_blocked(context, slices)),
        };
        if let Some(stall) = self.stall.take() {
            self.waited += stall.since.elapsed();
        }
        Poll::Ready(written)
    }

    /// Otherwise hyper would copy each frame into a buffer of its own, where it is not counted.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_more_is_unsent_the_shorter_a_stall_may_be_and_readers_get_longer() {
        let millis = |is_reader| {
            [64, 65, 256, 257]
                .map(|mebibytes| longest_stall(mebibytes << 20, is_reader).as_millis())
        };
        assert_eq!(millis(false), [10_000, 1000, 1000, 100]);
        assert_eq!(millis(true), [10_000, 10_000, 10_000, 1000]);
    }
}
