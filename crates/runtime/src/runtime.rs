//! A running gateway: its start, its reloads and its end.

use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::future::join_all;
use interlock_contract::{Catalog, Faults, Lock, Tool};
use interlock_engine::{Engine, Generation, StoreError, SystemClock, SystemRng};
use interlock_plugins::{Environment, McpServer, OnlyClient, Plugins, embedder, notifier};
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use crate::error::StartError;
use crate::extension::{Extension, Parts};
use crate::place::StorePlace;
use crate::process::now;
use crate::served::Served;

/// How long calls in flight get at the end. Supervisors commonly kill a process after 30 seconds.
pub const DRAIN: Duration = Duration::from_secs(25);

/// An engine with its plugins and its store. `P` is what the program keeps for each generation.
pub struct Runtime<P = ()> {
    /// Takes the calls.
    pub engine: Engine,
    /// Where the ledger is.
    pub store: StorePlace,
    served: ArcSwap<Served<P>>,
    swapped: watch::Sender<()>,
    /// Held for the whole of a reload, so that reloads take turns.
    running: Mutex<Running>,
}

struct Running {
    plugins: Plugins,
    /// Servers of earlier generations, on which calls may still be ending.
    retired: Vec<Weak<McpServer>>,
}

/// A catalog that is ready to start.
struct Assembled<P> {
    store: StorePlace,
    served: Served<P>,
    plugins: Plugins,
}

impl<P: Parts> Runtime<P> {
    /// For a command that ends soon. Only the tools that are `wanted` need a `run`, and their
    /// plugins' environment.
    pub async fn open(
        catalog: Catalog,
        wanted: impl Fn(&Tool) -> bool,
        environment: Environment<'_>,
    ) -> Result<Self, StartError> {
        let tools: Vec<_> = catalog.tools.values().filter(|tool| wanted(tool)).collect();
        // An operator can look at the ledger and decide on calls whatever the lock says.
        let lock = if tools.is_empty() {
            Lock::default()
        } else {
            catalog.honoured_lock(now())?
        };
        let (store, (plugins, registry)) = both(
            StorePlace::of(&catalog, environment),
            Plugins::default().next((&catalog, &lock), tools, false, environment),
        )?;
        let parts = P::of(&catalog);
        let mut generation = Generation::new(catalog, registry);
        generation.secrets = generation.catalog.secrets(environment);
        Runtime::start(Served::new(generation, &plugins, parts), plugins, &store).await
    }

    /// For a process that serves the whole catalog.
    pub async fn open_whole(
        catalog: Catalog,
        only_client: OnlyClient,
        environment: Environment<'_>,
        extension: &dyn Extension<P>,
    ) -> Result<Self, StartError> {
        let first = assemble(
            catalog,
            &Plugins::for_client(only_client),
            environment,
            extension,
        )?;
        Runtime::start(first.served, first.plugins, &first.store).await
    }

    /// Opens the store, and migrates it if need be.
    pub async fn start(
        served: Served<P>,
        plugins: Plugins,
        store: &StorePlace,
    ) -> Result<Self, StartError> {
        let generation = served.generation.clone();
        let started = Engine::start(
            generation,
            store.open().await?,
            Arc::new(SystemClock),
            Arc::new(SystemRng),
        );
        Ok(Runtime {
            engine: started.await.map_err(|error| unwritable(store, error))?,
            store: store.clone(),
            served: ArcSwap::from_pointee(served),
            swapped: watch::Sender::new(()),
            running: Mutex::new(Running {
                plugins,
                retired: Vec::new(),
            }),
        })
    }

    /// For a process that stays: keeps the plugins running, and takes its share of the ledger's
    /// background work.
    pub async fn start_serving(&self) {
        for server in self.running.lock().await.plugins.servers() {
            server.keep_running();
        }
        self.engine.start_background_work();
    }

    /// The generation that new requests go to.
    pub fn served(&self) -> Arc<Served<P>> {
        self.served.load_full()
    }

    /// Changes with each new generation.
    pub fn generations(&self) -> watch::Receiver<()> {
        self.swapped.subscribe()
    }

    /// Serves `next`, on the plugins that are running.
    pub async fn swap(&self, next: Served<P>) -> Result<(), StartError> {
        let swapped = self.engine.swap(next.generation.clone()).await;
        swapped.map_err(|error| unwritable(&self.store, error))?;
        self.served.store(Arc::new(next));
        self.swapped.send_replace(());
        Ok(())
    }

    /// Returns once the catalog that `load` gives serves. After an error nothing has changed.
    pub async fn reload(
        &self,
        load: impl FnOnce() -> Result<Catalog, Faults> + Send + 'static,
        environment: Environment<'_>,
        extension: &dyn Extension<P>,
    ) -> Result<(), StartError> {
        let mut running = self.running.lock().await;
        let loading = tokio::task::spawn_blocking(load);
        let catalog = loading
            .await
            .map_err(|crash| StartError::Other(crash.to_string()))??;
        let next = assemble(catalog, &running.plugins, environment, extension)?;
        if next.store != self.store {
            let why = "The catalog names another store. That takes a restart.";
            return Err(StartError::Other(why.into()));
        }

        let added = servers_only_in(&next.plugins, &running.plugins);
        let starts: Vec<_> = added
            .iter()
            .filter(|server| server.is_shared())
            .map(|server| server.connection(None))
            .collect();
        for started in join_all(starts).await {
            started.map_err(StartError::Other)?;
        }
        self.swap(next.served).await?;
        for server in &added {
            server.keep_running();
        }

        let removed = servers_only_in(&running.plugins, &next.plugins);
        running.retired.retain(|server| server.strong_count() > 0);
        running.retired.extend(removed.iter().map(Arc::downgrade));
        running.plugins = next.plugins;
        Ok(())
    }

    /// Waits up to [`DRAIN`] for the calls in flight, and stops the plugins.
    pub async fn close(&self) {
        if !self.engine.drain(DRAIN).await {
            let seconds = DRAIN.as_secs();
            tracing::warn!(
                "calls were still in flight after {seconds} seconds; a write among them is unknown"
            );
        }
        // A reload that is under way may wait long for a server. Its children end with the process.
        let Ok(running) = timeout(Duration::from_secs(1), self.running.lock()).await else {
            return;
        };
        let mut servers: Vec<_> = running.retired.iter().filter_map(Weak::upgrade).collect();
        servers.extend(running.plugins.servers().cloned());
        let stops: Vec<_> = servers.iter().map(|server| server.stop()).collect();
        join_all(stops).await;
    }
}

fn assemble<P: Parts>(
    catalog: Catalog,
    before: &Plugins,
    environment: Environment<'_>,
    extension: &dyn Extension<P>,
) -> Result<Assembled<P>, StartError> {
    let lock = catalog.honoured_lock(now())?;
    let tools = catalog
        .tools
        .values()
        .filter(|tool| !extension.provides(&tool.name));
    let (store, (plugins, mut registry)) = both(
        StorePlace::of(&catalog, environment),
        before.next((&catalog, &lock), tools, true, environment),
    )?;
    extension.register(&catalog, &mut registry)?;

    let mut generation = Generation::new(catalog, registry);
    generation.secrets = generation.catalog.secrets(environment);
    generation.notifier = notifier(&generation.catalog, environment).map_err(Faults::from)?;
    generation.embedder = embedder(&generation.catalog, environment)?;
    let parts = extension.parts(&generation.catalog)?;
    Ok(Assembled {
        store,
        served: Served::new(generation, &plugins, parts),
        plugins,
    })
}

fn servers_only_in(these: &Plugins, others: &Plugins) -> Vec<Arc<McpServer>> {
    let is_in_others =
        |server: &Arc<McpServer>| others.servers().any(|other| Arc::ptr_eq(other, server));
    these
        .servers()
        .filter(|server| !is_in_others(server))
        .cloned()
        .collect()
}

fn unwritable(store: &StorePlace, error: StoreError) -> StartError {
    StartError::Unwritable {
        store: store.to_string(),
        cause: error.0,
    }
}

/// Reports the faults of both at once.
fn both<A, B>(first: Result<A, Faults>, second: Result<B, Faults>) -> Result<(A, B), Faults> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (Err(faults), Ok(_)) | (Ok(_), Err(faults)) => Err(faults),
        (Err(first), Err(second)) => Err(Faults([first.0, second.0].concat())),
    }
}
