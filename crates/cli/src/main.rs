//! The `interlock` command.

mod admin;
mod commands;
mod failure;
mod lifetime;
mod options;
mod reload;
mod report;
mod screen;
mod token;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tracing::level_filters::LevelFilter;

use crate::failure::Failure;
use crate::options::Options;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> ExitCode {
    let options = Options::parse();
    let level =
        std::env::var("INTERLOCK_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false)
        .init();

    // Expressions and schemas are evaluated by recursion.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(8 << 20).build();
    let outcome = runtime
        .map_err(|error| Failure::new(format!("No threads could be started: {error}.")))
        .and_then(|runtime| {
            let outcome = runtime.block_on(commands::run(options));
            // Not a plain drop, which would wait for a read of stdin to end.
            runtime.shutdown_timeout(Duration::from_millis(50));
            outcome
        });
    outcome.unwrap_or_else(|failure| failure.report())
}
