//! The `interlock` command.

mod admin;
mod approvers;
mod commands;
mod failure;
mod files;
mod ledgers;
mod lifetime;
mod log;
mod options;
mod reload;
mod report;
mod resources;
mod screen;
mod server;
mod sign_in;
mod stage;
mod token;
mod trial;
mod upstreams;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use interlock_server::workers;

use crate::commands::Options;
use crate::failure::Failure;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

const LAST_WAIT: Duration = Duration::from_millis(50);

fn main() -> ExitCode {
    let options = Options::parse();
    log::start(options.common.log_format);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(workers::STACK_BYTES)
        .build();
    let outcome = runtime
        .map_err(|error| Failure::new(format!("No threads could be started: {error}.")))
        .and_then(|runtime| {
            let outcome = runtime.block_on(async {
                resources::prepare();
                commands::run(options).await
            });
            // Not a plain drop, which would wait for a read of stdin to end.
            runtime.shutdown_timeout(LAST_WAIT);
            workers::stop(LAST_WAIT);
            outcome
        });
    log::flush();
    outcome.unwrap_or_else(|failure| failure.report())
}
