//! The command line, with a module for each command.

mod backtest;
pub mod call;
pub mod calls;
pub mod check;
mod console;
pub mod demo;
pub mod diff;
pub mod docs;
mod drill;
mod eval;
mod events;
pub mod guard;
pub mod import;
mod init;
pub mod keys;
mod link;
pub mod lock;
mod login;
mod pauses;
pub mod runs;
pub mod sample;
pub mod serve;
pub mod test;
pub mod tools;
pub mod wrap;

use clap::{Parser, Subcommand};

use crate::failure::Outcome;
use crate::options::Common;

/// Contracts for the tools of LLM agents, and a gateway that enforces them.
#[derive(Parser)]
#[command(
    name = "interlock",
    version,
    after_help = "Exit status: 0 fine; 1 an error from `check`, a breaking change, a failed test, a broken claim, or a call that did not succeed; 2 could not run."
)]
pub struct Options {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the support desk from end to end, beside a lenient handler
    Demo(demo::Options),
    /// Guard one MCP server, with no catalog
    Wrap(wrap::Options),
    /// Guard a model's API, so that no framework sees a cut call
    Guard(guard::Options),
    /// Write a small catalog that works, with a scenario
    Init(init::Options),
    /// Draft contracts from an MCP server or an OpenAPI document
    Import(import::Options),
    /// Report the catalog's faults, its risks, and what breaks its lock
    Check(check::Options),
    /// Record the tools that callers may count on, in interlock.lock
    Lock(lock::Options),
    /// Show what has changed between two sets of tools, and what of it breaks callers
    Diff(diff::Options),
    /// Write the catalog as two Markdown pages
    Docs(docs::Options),
    /// Run scenario files against the catalog
    Test(test::Options),
    /// Judge recorded calls by the catalog, and send nothing
    Backtest(backtest::Options),
    /// Test a write's claims on a staging backend, with real effects
    Drill(drill::Options),
    /// Play the scenario cases that have a prompt with a real model
    Eval(eval::Options),
    /// Show the tools as a model sees them
    Tools(tools::Options),
    /// Make one call, under its contract
    Call(call::Options),
    /// Run the gateway
    Serve(serve::Options),
    /// Look into calls, and decide on them
    Calls(calls::Options),
    /// Look into a run, undo it or resume it
    Runs(runs::Options),
    /// Print what became of the calls that had to wait
    Events(events::Options),
    /// Open the console on a ledger, with no gateway
    Console(console::Options),
    /// List the ledgers that `wrap` keeps, by server
    Ledgers,
    /// Stop writes on every gateway, within a second
    Pause(pauses::Pause),
    /// List the pauses that hold
    Pauses(crate::admin::Place),
    /// Lift a pause
    Unpause(pauses::Unpause),
    /// Sign in to an MCP server that wants OAuth
    Login(login::Options),
    /// Make a key for a caller, an operator or a monitor
    #[command(subcommand)]
    Keys(keys::Action),
    /// Print the catalog's JSON Schema, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// The gateway of a program that uses an SDK, on stdin and stdout
    #[command(hide = true)]
    Link,
    /// The MCP server behind the catalog that `init` writes
    #[command(hide = true)]
    SampleServer(sample::Options),
}

pub async fn run(Options { common, command }: Options) -> Outcome {
    match command {
        Command::Demo(options) => demo::run(&common, options).await,
        Command::Wrap(options) => wrap::run(&common, options).await,
        Command::Guard(options) => guard::run(&common, options).await,
        Command::Init(options) => init::run(&common, options),
        Command::Check(options) => check::run(&common, options).await,
        Command::Import(options) => import::run(&common, options).await,
        Command::Lock(options) => lock::run(&common, options).await,
        Command::Diff(options) => diff::run(&common, options),
        Command::Docs(options) => docs::run(&common, options),
        Command::Test(options) => test::run(&common, options).await,
        Command::Keys(action) => keys::run(&common, action),
        Command::Schema => print(interlock_tooling::catalog_schema().pretty().as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Options as clap::CommandFactory>::command(),
                "interlock",
                &mut script,
            );
            print(&script)
        }
        Command::Tools(options) => tools::run(&common, options).await,
        Command::Backtest(options) => backtest::run(&common, options).await,
        Command::Drill(options) => drill::run(&common, options).await,
        Command::Eval(options) => eval::run(&common, options).await,
        Command::Call(options) => call::run(&common, options).await,
        Command::Serve(options) => serve::run(&common, options).await,
        Command::Calls(options) => calls::run(&common, options).await,
        Command::Runs(options) => runs::run(&common, options).await,
        Command::Events(options) => events::run(&common, options).await,
        Command::Console(options) => console::run(&common, options).await,
        Command::Ledgers => console::list_ledgers(&common),
        Command::Pause(options) => pauses::pause(&common, options).await,
        Command::Pauses(place) => pauses::list(&common, place).await,
        Command::Unpause(options) => pauses::unpause(&common, options).await,
        Command::Login(options) => login::run(&common, options).await,
        Command::Link => link::run(&common).await,
        Command::SampleServer(options) => sample::run(options).await,
    }
}

fn print(text: &[u8]) -> Outcome {
    std::io::Write::write_all(&mut std::io::stdout(), text).ok();
    crate::failure::exit(true)
}
