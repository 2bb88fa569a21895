//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use interlock_contract::{Catalog, Faults};
use interlock_engine::Caller;

use crate::commands::{
    call, calls, check, demo, diff, docs, guard, import, keys, lock, runs, sample, serve, test,
    tools, wrap,
};
use crate::failure::Failure;

/// Contracts for the tools of LLM agents, and a gateway that enforces them.
#[derive(Parser)]
#[command(
    name = "interlock",
    version,
    after_help = "Exit status: 0 fine; 1 an error from `check`, a breaking change, a failed test, or a call that did not succeed; 2 could not run."
)]
pub struct Options {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The catalog [default: interlock.yaml]
    #[arg(short, long, global = true, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Print JSON, for programs
    #[arg(long, global = true)]
    pub json: bool,
    /// The form of the log on stderr
    #[arg(
        long,
        global = true,
        env = "INTERLOCK_LOG_FORMAT",
        default_value = "text",
        value_name = "FORMAT"
    )]
    pub log_format: crate::log::Format,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the support desk from end to end, beside a lenient handler
    Demo(demo::Options),
    /// Guard one MCP server, with no catalog
    Wrap(wrap::Options),
    /// Guard a model's API, so that no framework sees a cut call
    Guard(guard::Options),
    /// Write a small catalog that works
    Init,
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
    /// Make a key for a caller, an operator or a monitor
    #[command(subcommand)]
    Keys(keys::Action),
    /// Print the catalog's JSON Schema, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// The MCP server behind the catalog that `init` writes
    #[command(hide = true)]
    SampleServer(sample::Options),
}

/// Who makes the calls.
#[derive(Args)]
pub struct Who {
    /// The agent, if the catalog has several
    #[arg(long)]
    pub agent: Option<String>,
    /// The tenant [default: default]
    #[arg(long, value_parser = label)]
    pub tenant: Option<String>,
}

impl Common {
    pub fn catalog_path(&self) -> PathBuf {
        let usual = ["interlock.yaml", "interlock.yml", "interlock.json"].map(PathBuf::from);
        self.catalog
            .clone()
            .or_else(|| usual.iter().find(|path| path.exists()).cloned())
            .unwrap_or_else(|| usual[0].clone())
    }

    pub fn load(&self) -> Result<Catalog, Faults> {
        load(&self.catalog_path())
    }

    /// For commands on which `-c` would have no effect.
    pub fn refuse_catalog(&self, command: &str) -> Result<(), Failure> {
        match self.catalog {
            Some(_) => Err(Failure::new(format!(
                "`{command}` reads no catalog. Leave out -c, or use `serve`."
            ))),
            None => Ok(()),
        }
    }
}

impl Who {
    pub fn caller(&self, catalog: &Catalog) -> Result<Caller, Failure> {
        Ok(Caller::anonymous(
            self.tenant.as_deref().unwrap_or(Caller::DEFAULT_TENANT),
            agent_of(catalog, self.agent.as_deref())?,
        ))
    }
}

pub fn load(path: &std::path::Path) -> Result<Catalog, Faults> {
    Catalog::load(path)
        .inspect(|catalog| crate::log::hide(&catalog.secrets(&interlock::internal::environment)))
}

pub fn agent_of<'a>(catalog: &'a Catalog, named: Option<&'a str>) -> Result<&'a str, Failure> {
    match named.or(catalog.only_agent()) {
        Some(agent) if catalog.agents.contains_key(agent) => Ok(agent),
        Some(agent) => Err(Failure::new(format!(
            "There is no agent `{agent}`. The catalog has: {}.",
            catalog.agent_names()
        ))),
        None => Err(Failure::new(format!(
            "The catalog has several agents. Choose one with --agent: {}.",
            catalog.agent_names()
        ))),
    }
}

pub fn label(text: &str) -> Result<String, String> {
    Caller::check_label(text)
        .map(|()| text.into())
        .map_err(|rule| format!("it {rule}"))
}

pub fn store(text: &str) -> Result<interlock::internal::StorePlace, &'static str> {
    interlock::internal::StorePlace::parse(text, "".as_ref())
}
