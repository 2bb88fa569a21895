//! The wiring that the `interlock` command shares. It is no part of the stable API.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Catalog, Fault, Faults, Tool};
use interlock_engine::{Engine, Generation, RealWorld, Registry, Store};
use interlock_plugins::{Environment, Plugins};
use interlock_store::{OpenError, SqliteStore};

/// How long calls in flight get at the end. Supervisors commonly kill a process after 30 seconds.
pub const DRAIN: Duration = Duration::from_secs(25);

pub struct Assembly {
    pub engine: Engine,
    pub plugins: Plugins,
    pub store: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Catalog(#[from] Faults),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("The store {} cannot be written: {cause}. Check its permissions and the free space, or keep the store somewhere else.", path.display())]
    Unwritable { path: PathBuf, cause: String },
}

pub fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub fn store_path(catalog: &Catalog, environment: Environment) -> Result<PathBuf, Faults> {
    let Some(store) = &catalog.store else { return Err(Faults(Vec::new())) };
    let text = store.resolve(environment)?;
    if text.is_empty() || text.contains("://") {
        return Err(Fault::new(
            &store.at,
            "The store is not the path of an SQLite file.",
            "Check the environment variable that it reads.",
        )
        .into());
    }
    Ok(store.folder().join(text))
}

fn open_store(path: &Path) -> Result<Arc<dyn Store>, OpenError> {
    Ok(Arc::new(SqliteStore::open(path, Arc::new(RealWorld))?))
}

impl Assembly {
    /// Only the tools that are `wanted` need a `run`, and their plugins' environment.
    pub async fn open(
        catalog: Catalog,
        wanted: impl Fn(&Tool) -> bool,
        environment: Environment<'_>,
    ) -> Result<Self, StartError> {
        let plugins =
            Plugins::for_tools(&catalog, catalog.tools.values().filter(|tool| wanted(tool)), environment);
        match (store_path(&catalog, environment), plugins) {
            (Ok(store), Ok((plugins, registry))) => Assembly::start(catalog, registry, plugins, &store).await,
            (store, plugins) => Err(Faults(
                store.err().into_iter().chain(plugins.err()).flat_map(|faults| faults.0).collect(),
            )
            .into()),
        }
    }

    pub async fn start(
        catalog: Catalog,
        registry: Registry,
        plugins: Plugins,
        store: &Path,
    ) -> Result<Self, StartError> {
        let started =
            Engine::start(Generation::new(catalog, registry), open_store(store)?, Arc::new(RealWorld)).await;
        Ok(Assembly {
            engine: started.map_err(|error| StartError::Unwritable { path: store.into(), cause: error.0 })?,
            plugins,
            store: store.into(),
        })
    }

    /// For a process that stays: starts the plugins, and takes its share of the ledger's upkeep.
    pub fn start_serving(&self) {
        self.plugins.warm_up();
        self.engine.start_upkeep();
    }

    pub async fn close(&self) {
        if !self.engine.drain(DRAIN).await {
            tracing::warn!(
                "calls were still in flight after {} seconds; a write among them will show as unknown",
                DRAIN.as_secs()
            );
        }
        self.plugins.stop().await;
    }
}
