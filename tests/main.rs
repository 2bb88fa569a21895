//! The built binary, against real clients and servers. `scripts/test` installs those.
#![cfg(unix)]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod children;
mod cluster;
mod command_plugin;
mod commands;
mod conformance;
mod console;
mod crashes;
mod credentials;
mod discovery;
mod evolution;
mod frameworks;
mod guard;
mod http_api;
mod http_plugin;
mod import;
mod ledger_faults;
mod mcp_door;
mod mcp_plugin;
mod official_servers;
mod operating;
mod paging;
mod relay;
mod reload;
mod scenarios;
mod stalled_clients;
mod starting;
mod support;
mod support_desk;
mod telemetry;
mod turns;
mod upgrade;
mod wrap;
