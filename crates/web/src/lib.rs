//! An HTTP/1.1 client for one origin. It follows no redirect, never sends a request twice, and knows
//! whether a request that failed was sent.

#![warn(missing_docs)]

mod body;
mod buffer;
mod coding;
mod connect;
mod failure;
mod fetch;
mod origin;
mod permit;
mod pool;
mod proxy;
mod retry_after;
mod tls;

pub use body::Body;
pub use buffer::ReplyBuffer;
pub use coding::decode_whole;
pub use failure::Failure;
pub use fetch::{fetch, with_last_step};
pub use origin::Origin;
pub use permit::ReplyPermit;
pub use proxy::use_no_proxy;
pub use retry_after::retry_after;
pub use tls::{Pems, Tls};
