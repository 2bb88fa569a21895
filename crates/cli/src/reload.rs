//! Reading the catalog again while the gateway serves: by route, by SIGHUP, and when a file changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use interlock_contract::Catalog;
use interlock_json::printable;
use interlock_runtime::{Extension, Parts, StartError, environment};
use interlock_server::DoorRuntime;
use interlock_server::{DoorParts, Reload};

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// What `serve` adds to a generation.
#[derive(Clone)]
pub struct Serving {
    pub on_http: bool,
    pub has_had_auth: Arc<AtomicBool>,
}

impl Extension<DoorParts> for Serving {
    fn parts(&self, catalog: &Catalog) -> Result<DoorParts, StartError> {
        // Even on loopback, a proxy may have made it public.
        let has_auth = self.on_http && catalog.auth.is_some();
        if self.has_had_auth.fetch_or(has_auth, Ordering::Relaxed) && !has_auth {
            return Err(StartError::Other(
                "The catalog has lost its `auth`. That takes a restart.".into(),
            ));
        }
        if self.on_http {
            return Ok(DoorParts::for_http(catalog, &environment)?);
        }
        Ok(DoorParts::of(catalog))
    }
}

pub fn reloader(runtime: Arc<DoorRuntime>, path: PathBuf, serving: Serving) -> Reload {
    Arc::new(move || {
        let (runtime, path, serving) = (runtime.clone(), path.clone(), serving.clone());
        Box::pin(async move {
            let reloaded = runtime
                .reload(move || crate::options::load(&path), &environment, &serving)
                .await
                .map_err(|why| why.to_string());
            match &reloaded {
                Ok(()) => tracing::info!("the catalog was reloaded"),
                Err(why) => why
                    .lines()
                    .for_each(|why| tracing::error!("the old catalog stays: {}", printable(why))),
            }
            reloaded
        })
    })
}

/// SIGHUP. One that comes while the gateway starts is kept until it is up.
pub struct Hangups(#[cfg(unix)] Option<tokio::signal::unix::Signal>);

#[cfg(unix)]
impl Hangups {
    pub fn catch() -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        Hangups(signal(SignalKind::hangup()).ok())
    }

    pub fn cause(self, reload: Reload) {
        let Some(mut hangups) = self.0 else { return };
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                reload().await.ok();
            }
        });
    }
}

#[cfg(not(unix))]
impl Hangups {
    pub fn catch() -> Self {
        Hangups()
    }

    pub fn cause(self, _: Reload) {}
}

/// It looks, and is not told: that also sees a swapped symbolic link, and works on any file system.
pub fn on_change(reload: Reload, runtime: Arc<DoorRuntime>) {
    let patterns = move || runtime.engine.generation().catalog.sources.clone();
    let mut loaded = stamps(&patterns());
    tokio::spawn(async move {
        let mut seen = loaded.clone();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let before = std::mem::replace(&mut seen, stamps(&patterns()));
            // A file that is still being written may be a valid catalog that lacks its end.
            if seen != loaded && seen == before {
                loaded.clone_from(&seen);
                reload().await.ok();
            }
        }
    });
}

fn stamps(patterns: &[String]) -> Vec<(PathBuf, u64, Option<SystemTime>)> {
    let files = patterns
        .iter()
        .filter_map(|pattern| glob::glob(pattern).ok())
        .flatten()
        .flatten();
    let stamp = |path: PathBuf| {
        let file = path.metadata().ok()?;
        Some((path.canonicalize().ok()?, file.len(), file.modified().ok()))
    };
    files.filter_map(stamp).collect()
}
