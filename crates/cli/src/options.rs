//! The options that several commands share.

use std::path::PathBuf;

use clap::Args;
use interlock_contract::{Catalog, Faults};
use interlock_engine::Caller;

use crate::failure::Failure;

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

    /// The ledger that an SDK keeps here, if there is no catalog to name another.
    pub fn store_without_catalog(&self) -> Option<interlock_runtime::StorePlace> {
        let path = PathBuf::from(Catalog::DEFAULT_STORE);
        let has_catalog = self.catalog.is_some() || self.catalog_path().exists();
        (!has_catalog && path.exists()).then_some(interlock_runtime::StorePlace::File(path))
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
        .inspect(|catalog| crate::log::hide(&catalog.secrets(&interlock_runtime::environment)))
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

pub fn store(text: &str) -> Result<interlock_runtime::StorePlace, &'static str> {
    interlock_runtime::StorePlace::parse(text, "".as_ref())
}
