//! The built binary, against real clients and servers. `scripts/test` installs those.
#![cfg(unix)]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod airline;
mod alerts;
mod approvers;
mod backend_tokens;
mod backtest;
mod children;
mod cluster;
mod command_plugin;
mod commands;
mod conformance;
mod console;
mod conversations;
mod cors;
mod crashes;
mod credentials;
mod delegation;
mod discovery;
mod drill;
mod eval;
mod events;
mod evolution;
mod frameworks;
mod gitea;
mod guard;
mod guard_on_cut;
mod guard_paths;
mod http_api;
mod http_plugin;
mod http_replies;
mod import;
mod import_keys;
mod import_openapi;
mod ledger_faults;
mod login;
mod mcp_door;
mod mcp_plugin;
mod mcp_quirks;
mod mcp_tasks;
mod observe;
mod official_servers;
mod operating;
mod paging;
mod pauses;
mod postgres_urls;
mod relay;
mod reload;
mod scenarios;
mod search;
mod search_by_meaning;
mod sign_in;
mod stalled_clients;
mod starting;
mod support;
mod support_desk;
mod system_limits;
mod telemetry;
mod tenants;
mod turns;
mod upgrade;
mod world;
mod wrap;
