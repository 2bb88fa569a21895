//! The dialects, on a real server's replies and on what others have been seen to send.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod export;
mod guard;
mod replies;
mod stops;
mod turns;
