//! Reads and refusals are written to the ledger in batches, after they have been answered.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use interlock_json::{WriteJson, clip};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use crate::ledger::patiently;
use crate::{Call, Store};

/// The most of a read's arguments or result, or of a refused call's text, that is kept.
pub(crate) const KEPT_BYTES: usize = 8192;

const QUEUE: usize = 4096;
const BATCH: usize = 512;
/// Lets a batch gather, so that a busy gateway syncs rarely.
const GATHER: Duration = Duration::from_millis(10);
const TRIES: u32 = 5;

enum Entry {
    Call(Box<Call>),
    Flushed(oneshot::Sender<()>),
}

pub(crate) struct Audit {
    queue: mpsc::Sender<Entry>,
    health: Arc<Health>,
}

#[derive(Default)]
struct Health {
    failing: AtomicBool,
    lost: AtomicU64,
}

impl Audit {
    pub fn start(store: Arc<dyn Store>) -> Self {
        let (queue, entries) = mpsc::channel(QUEUE);
        let health = Arc::new(Health::default());
        tokio::spawn(write_batches(store, entries, health.clone()));
        Audit { queue, health }
    }

    /// A full queue slows the caller down while the store works, and drops the record while it does not.
    pub fn record(&self, call: Call) -> impl Future<Output = ()> {
        let refused = self
            .queue
            .try_send(entry(call))
            .err()
            .map(TrySendError::into_inner);
        async move {
            if let Some(entry) = refused
                && (self.health.failing.load(Ordering::Relaxed)
                    || self.queue.send(entry).await.is_err())
            {
                self.health.lost.fetch_add(1, Ordering::Relaxed);
            }
        }
    }

    pub fn record_now(&self, call: Call) {
        if self.queue.try_send(entry(call)).is_err() {
            self.health.lost.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Waits until all that was queued is written, or given up.
    pub async fn flush(&self) {
        let (flushed, done) = oneshot::channel();
        if self.queue.send(Entry::Flushed(flushed)).await.is_ok() {
            done.await.ok();
        }
    }
}

fn entry(mut call: Call) -> Entry {
    if call.arguments.as_str().len() > 2 * KEPT_BYTES {
        call.arguments = clip(call.arguments.as_str(), KEPT_BYTES).to_raw();
    }
    if call
        .output
        .take_if(|output| output.len() > KEPT_BYTES)
        .is_some()
    {
        call.warnings.push(format!(
            "The result was over {KEPT_BYTES} bytes, and the ledger did not keep it."
        ));
    }
    Entry::Call(Box::new(call))
}

async fn write_batches(
    store: Arc<dyn Store>,
    mut entries: mpsc::Receiver<Entry>,
    health: Arc<Health>,
) {
    let mut batch = Vec::new();
    while entries.recv_many(&mut batch, BATCH).await > 0 {
        if batch.len() < BATCH && batch.iter().all(|entry| matches!(entry, Entry::Call(_))) {
            sleep(GATHER).await;
            batch.extend(std::iter::from_fn(|| entries.try_recv().ok()).take(BATCH));
        }
        let (mut calls, mut flushes) = (Vec::new(), Vec::new());
        for entry in batch.drain(..) {
            match entry {
                Entry::Call(call) => calls.push(*call),
                Entry::Flushed(flushed) => flushes.push(flushed),
            }
        }
        write(&*store, calls.into(), &health).await;
        flushes
            .into_iter()
            .for_each(|flushed| flushed.send(()).unwrap_or_default());
    }
}

async fn write(store: &dyn Store, calls: Arc<[Call]>, health: &Health) {
    for tries_left in (0..TRIES).rev().take_while(|_| !calls.is_empty()) {
        let written = patiently(store.append(calls.clone())).await;
        health.failing.store(written.is_err(), Ordering::Relaxed);
        match written {
            Ok(()) => break,
            Err(_) if tries_left > 0 => sleep(Duration::from_millis(500)).await,
            Err(error) => {
                tracing::error!(
                    "{} reads and refusals could not be recorded: {error}",
                    calls.len()
                )
            }
        }
    }
    let lost = health.lost.swap(0, Ordering::Relaxed);
    if lost > 0 {
        tracing::error!(
            "{lost} reads and refusals were not recorded, since the ledger could not keep up"
        );
    }
}
