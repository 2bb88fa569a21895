//! The log on stderr. It holds no secret, and a reader that has stopped stops no call.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{LazyLock, PoisonError, RwLock};
use std::time::Duration;

use clap::ValueEnum;
use interlock_contract::Secrets;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;

const WAITING_LINES: usize = 2048;

static SECRETS: RwLock<Secrets> = RwLock::new(Secrets::NONE);
static UNWRITTEN: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);
static LINES: LazyLock<SyncSender<String>> = LazyLock::new(|| {
    let (lines, waiting) = sync_channel::<String>(WAITING_LINES);
    let write = move || {
        for line in waiting {
            std::io::stderr().write_all(line.as_bytes()).ok();
            if UNWRITTEN.fetch_sub(1, Ordering::Relaxed) == 1
                && let dropped @ 1.. = DROPPED.swap(0, Ordering::Relaxed)
            {
                tracing::warn!(
                    "{dropped} lines of the log were dropped, since stderr was not read"
                );
            }
        }
    };
    std::thread::Builder::new()
        .name("log".into())
        .spawn(write)
        .ok();
    lines
});

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// It is given each event whole.
struct Queue;

pub fn start(format: Format) {
    let level = std::env::var("INTERLOCK_LOG")
        .ok()
        .and_then(|level| level.parse().ok());
    // Libraries log what they send, such as a statement's values.
    let ours = tracing_subscriber::filter::Targets::new()
        .with_target("interlock", level.unwrap_or(LevelFilter::INFO));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| Queue)
        .with_target(false)
        .log_internal_errors(false);
    let lines = match format {
        Format::Text => lines.boxed(),
        Format::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(ours).with(lines).init();
}

/// Keeps these out of the log from now on.
pub fn hide(secrets: &Secrets) {
    SECRETS
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .add_all(secrets);
}

/// Waits up to a second for what has been logged to be written.
pub fn flush() {
    for _ in (0..1000).take_while(|_| UNWRITTEN.load(Ordering::Relaxed) > 0) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl Write for Queue {
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        let line = SECRETS
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .mask(&String::from_utf8_lossy(event));
        UNWRITTEN.fetch_add(1, Ordering::Relaxed);
        if LINES.try_send(line).is_err() {
            UNWRITTEN.fetch_sub(1, Ordering::Relaxed);
            DROPPED.fetch_add(1, Ordering::Relaxed);
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
