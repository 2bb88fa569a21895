//! The built binary, against real clients and servers. `scripts/test` installs those.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

mod commands;
mod crashes;
mod frameworks;
mod guard;
mod http_api;
mod http_plugin;
mod mcp_door;
mod mcp_plugin;
mod operating;
mod starting;
mod support;
mod support_desk;
mod turns;
mod wrap;
