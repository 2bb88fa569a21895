//! Replies that a client does not read. They hold memory, and the model guard's capacity, until their connection closes.

mod stream;
mod unsent;

pub(crate) use stream::WatchedStream;
pub(crate) use unsent::{Unsent, unsent_bytes};
