//! The examples of the first release, byte for byte. Each has a test that runs it.

#![allow(clippy::unwrap_used, clippy::panic)]

#[rustfmt::skip]
#[path = "../../../tests/released/a3670e9/examples/function.rs"]
mod function;
#[rustfmt::skip]
#[path = "../../../tests/released/a3670e9/examples/per_caller.rs"]
mod per_caller;
#[rustfmt::skip]
#[path = "../../../tests/released/a3670e9/examples/plugin.rs"]
mod plugin;
#[rustfmt::skip]
#[path = "../../../tests/released/a3670e9/examples/wrapper.rs"]
mod wrapper;
