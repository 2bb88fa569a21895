//! The wiring that the `interlock` command shares. It is no part of the stable API.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use interlock_contract::{Catalog, Faults, Lock, Tool};
use interlock_engine::{Engine, Generation, RealWorld, Registry, World};
use interlock_plugins::{Environment, McpServer, OnlyClient, Plugins};
use interlock_store::OpenError;
use tokio::sync::Mutex;

pub use crate::place::StorePlace;

/// How long calls in flight get at the end. Supervisors commonly kill a process after 30 seconds.
pub const DRAIN: Duration = Duration::from_secs(25);

pub struct Assembly {
    pub engine: Engine,
    pub store: StorePlace,
    /// Held for the whole of a reload, so that reloads take turns.
    running: Mutex<Running>,
}

struct Running {
    plugins: Plugins,
    /// Servers of earlier generations, on which calls may still be ending.
    retired: Vec<Weak<McpServer>>,
}

/// What a program adds to each generation.
pub trait Extension: Sync {
    /// Whether the program itself runs this tool.
    fn provides(&self, _tool: &str) -> bool {
        false
    }

    fn register(&self, _catalog: &Catalog, _registry: &mut Registry) -> Result<(), StartError> {
        Ok(())
    }

    fn attach(&self, _generation: &Generation) -> Result<(), StartError> {
        Ok(())
    }
}

impl Extension for () {}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Catalog(#[from] Faults),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(
        "The store {store} cannot be written: {cause}. Check its permissions and the free space, or keep the store somewhere else."
    )]
    Unwritable { store: String, cause: String },
    #[error("{0}")]
    Other(String),
}

pub fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub fn now() -> i64 {
    RealWorld.now()
}

impl Assembly {
    /// For a command that ends soon. Only the tools that are `wanted` need a `run`, and their plugins'
    /// environment.
    pub async fn open(
        catalog: Catalog,
        wanted: impl Fn(&Tool) -> bool,
        environment: Environment<'_>,
    ) -> Result<Self, StartError> {
        let tools = catalog.tools.values().filter(|tool| wanted(tool));
        // An operator can look at the ledger and decide on calls whatever the lock says.
        let lock = if tools.clone().next().is_some() {
            catalog.honoured_lock(now())?
        } else {
            Lock::default()
        };
        let (store, (plugins, registry)) = both(
            StorePlace::of(&catalog, environment),
            Plugins::default().next((&catalog, &lock), tools, false, environment),
        )?;
        let generation = generation(catalog, registry, &plugins);
        generation.attach(generation.catalog.secrets(environment));
        Assembly::start(generation, plugins, &store).await
    }

    /// For a process that serves the whole catalog.
    pub async fn open_whole(
        catalog: Catalog,
        only_client: OnlyClient,
        environment: Environment<'_>,
        extension: &dyn Extension,
    ) -> Result<Self, StartError> {
        let (store, generation, plugins) = assemble(
            catalog,
            &Plugins::for_client(only_client),
            environment,
            extension,
        )?;
        Assembly::start(generation, plugins, &store).await
    }

    pub async fn start(
        generation: Generation,
        plugins: Plugins,
        store: &StorePlace,
    ) -> Result<Self, StartError> {
        let started = Engine::start(generation, store.open().await?, Arc::new(RealWorld)).await;
        Ok(Assembly {
            engine: started.map_err(|error| StartError::Unwritable {
                store: store.to_string(),
                cause: error.0,
            })?,
            store: store.clone(),
            running: Mutex::new(Running {
                plugins,
                retired: Vec::new(),
            }),
        })
    }

    /// For a process that stays: keeps the plugins running, and takes its share of the ledger's upkeep.
    pub async fn start_serving(&self) {
        self.running
            .lock()
            .await
            .plugins
            .servers()
            .for_each(|server| server.keep_running());
        self.engine.start_upkeep();
    }

    /// Returns once the catalog that `load` gives serves. After an error nothing has changed.
    pub async fn reload(
        &self,
        load: impl FnOnce() -> Result<Catalog, Faults> + Send + 'static,
        environment: Environment<'_>,
        extension: &dyn Extension,
    ) -> Result<(), StartError> {
        let mut running = self.running.lock().await;
        let catalog = tokio::task::spawn_blocking(load)
            .await
            .map_err(|error| StartError::Other(error.to_string()))??;
        let (store, generation, plugins) =
            assemble(catalog, &running.plugins, environment, extension)?;
        if store != self.store {
            return Err(StartError::Other(
                "The catalog names another store. That takes a restart.".into(),
            ));
        }
        let missing_from = |others: &Plugins, server: &Arc<McpServer>| {
            !others.servers().any(|other| Arc::ptr_eq(other, server))
        };
        let new: Vec<_> = plugins
            .servers()
            .filter(|server| missing_from(&running.plugins, server))
            .collect();
        let starts: Vec<_> = new.iter().map(|server| server.connection(None)).collect();
        join_all(starts)
            .await
            .into_iter()
            .try_for_each(|started| started.map(drop))
            .map_err(StartError::Other)?;
        self.engine
            .swap(generation)
            .await
            .map_err(|error| StartError::Unwritable {
                store: store.to_string(),
                cause: error.0,
            })?;

        new.iter().for_each(|server| server.keep_running());
        let old = std::mem::replace(&mut running.plugins, plugins.clone());
        running.retired.retain(|server| server.strong_count() > 0);
        running.retired.extend(
            old.servers()
                .filter(|server| missing_from(&plugins, server))
                .map(Arc::downgrade),
        );
        Ok(())
    }

    pub async fn close(&self) {
        if !self.engine.drain(DRAIN).await {
            tracing::warn!(
                "calls were still in flight after {} seconds; a write among them will show as unknown",
                DRAIN.as_secs()
            );
        }
        // A reload that is under way may wait long for a server. Its children end with the process.
        let Ok(running) = tokio::time::timeout(Duration::from_secs(1), self.running.lock()).await
        else {
            return;
        };
        let servers: Vec<_> = running
            .retired
            .iter()
            .filter_map(Weak::upgrade)
            .chain(running.plugins.servers().cloned())
            .collect();
        let stops: Vec<_> = servers.iter().map(|server| server.stop()).collect();
        join_all(stops).await;
    }
}

/// A generation holds its plugins, so each runs for as long as a call of it does.
pub fn generation(catalog: Catalog, registry: Registry, plugins: &Plugins) -> Generation {
    let generation = Generation::new(catalog, registry);
    generation.attach(plugins.offers(&generation.catalog));
    generation
}

fn assemble(
    catalog: Catalog,
    before: &Plugins,
    environment: Environment<'_>,
    extension: &dyn Extension,
) -> Result<(StorePlace, Generation, Plugins), StartError> {
    let tools = catalog
        .tools
        .values()
        .filter(|tool| !extension.provides(&tool.name));
    let (store, (plugins, mut registry)) = both(
        StorePlace::of(&catalog, environment),
        before.next(
            (&catalog, &catalog.honoured_lock(now())?),
            tools,
            true,
            environment,
        ),
    )?;
    extension.register(&catalog, &mut registry)?;
    let generation = generation(catalog, registry, &plugins);
    generation.attach(generation.catalog.secrets(environment));
    generation.attach(
        interlock_plugins::heralds(&generation.catalog, environment).map_err(Faults::from)?,
    );
    extension.attach(&generation)?;
    Ok((store, generation, plugins))
}

/// Reports the faults of both at once.
fn both<A, B>(a: Result<A, Faults>, b: Result<B, Faults>) -> Result<(A, B), Faults> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok((a, b)),
        (a, b) => Err(Faults(
            a.err()
                .into_iter()
                .chain(b.err())
                .flat_map(|faults| faults.0)
                .collect(),
        )),
    }
}
