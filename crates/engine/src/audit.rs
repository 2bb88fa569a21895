//! Reads and refusals are written to the ledger in batches, after they have been answered.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_json::{WriteJson, clip};
use interlock_ledger::{Output, Record};
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use crate::ledger::Ledger;

/// The most that is kept of a refused call's text, and of the arguments or the result of a read
/// that is in no run.
pub(crate) const KEPT_BYTES: usize = 8192;

/// What may wait while the store takes nothing. A record beyond it is lost, and counted.
const MOST_BYTES: usize = 64 << 20;
/// While the store works, callers are slowed down to keep the wait this short.
const BACKLOG: usize = 4096;
const BACKLOG_BYTES: usize = 16 << 20;
const BATCH: usize = 512;
/// Lets a batch gather, so that a busy gateway syncs rarely. After a large batch it waits longer.
const GATHER: Duration = Duration::from_millis(10);
const GATHER_WHEN_BUSY: Duration = Duration::from_millis(30);
const LARGE_BATCH: usize = 64;
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// After so many failures of one batch, the fault may be a record's and not the store's.
const TRIES_BEFORE_SIFTING: u32 = 3;

/// Its task ends when it is dropped.
pub(crate) struct Audit {
    shared: Arc<Shared>,
    task: AbortHandle,
}

struct Shared {
    ledger: Ledger,
    buffer: Mutex<Buffer>,
    has_records: Notify,
    is_awaited: Notify,
    /// How many of the records that were ever queued are written or lost.
    done: watch::Sender<u64>,
    is_failing: AtomicBool,
    lost: AtomicU64,
}

#[derive(Default)]
struct Buffer {
    records: VecDeque<Record>,
    bytes: usize,
    ever_queued: u64,
}

impl Audit {
    pub fn start(ledger: Ledger) -> Self {
        let shared = Arc::new(Shared {
            ledger,
            buffer: Mutex::default(),
            has_records: Notify::new(),
            is_awaited: Notify::new(),
            done: watch::Sender::new(0),
            is_failing: AtomicBool::new(false),
            lost: AtomicU64::new(0),
        });
        let task = tokio::spawn(shared.clone().write_batches()).abort_handle();
        Audit { shared, task }
    }

    /// Queues the record at once. The future waits if the store works and has fallen behind.
    pub fn record(&self, record: Record) -> impl Future<Output = ()> {
        let is_behind = self.queue(record);
        async move {
            if is_behind && !self.shared.is_failing.load(Ordering::Relaxed) {
                let mut done = self.shared.done.subscribe();
                Box::pin(timeout(Duration::from_secs(1), done.changed()))
                    .await
                    .ok();
            }
        }
    }

    /// Says whether the store has fallen behind.
    pub fn queue(&self, mut record: Record) -> bool {
        let mut buffer = self.shared.buffer();
        // A later catalog may have a rule that reads a run's call.
        let is_of_run = record.run.as_ref().is_some_and(|run| run.member.is_some());
        if !is_of_run || buffer.bytes + bytes_of(&record) > MOST_BYTES / 2 {
            shorten(&mut record);
        }
        let bytes = bytes_of(&record);
        if buffer.bytes + bytes > MOST_BYTES {
            self.shared.lose("too many are waiting for the ledger");
            return true;
        }
        if buffer.records.is_empty() {
            self.shared.has_records.notify_one();
        }
        buffer.records.push_back(record);
        buffer.bytes += bytes;
        buffer.ever_queued += 1;
        buffer.records.len() > BACKLOG || buffer.bytes > BACKLOG_BYTES
    }

    /// Waits until all that was queued is written, for up to `patience`.
    pub async fn flush(&self, patience: Duration) {
        let queued = self.shared.buffer().ever_queued;
        let mut done = self.shared.done.subscribe();
        if *done.borrow() < queued {
            self.shared.is_awaited.notify_one();
            timeout(patience, done.wait_for(|done| *done >= queued))
                .await
                .ok();
        }
    }

    pub fn waiting(&self) -> u64 {
        let done = *self.shared.done.borrow();
        self.shared.buffer().ever_queued - done
    }

    pub fn lost(&self) -> u64 {
        self.shared.lost.load(Ordering::Relaxed)
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    async fn write_batches(self: Arc<Self>) {
        let mut gather = GATHER;
        loop {
            let waiting = self.buffer().records.len();
            if waiting == 0 {
                self.has_records.notified().await;
                continue;
            }
            if waiting < BATCH {
                timeout(gather, self.is_awaited.notified()).await.ok();
            }
            let mut batch = self.buffer().take_batch();
            self.ledger.place_in_runs(&mut batch).await;
            let batch: Arc<[Record]> = batch.into();
            gather = if batch.len() < LARGE_BATCH {
                GATHER
            } else {
                GATHER_WHEN_BUSY
            };
            self.write(&batch).await;
            self.done.send_modify(|done| *done += batch.len() as u64);
        }
    }

    async fn write(&self, batch: &Arc<[Record]>) {
        let mut failures = 0;
        while let Err(error) = self.ledger.append(batch.clone()).await {
            if !self.is_failing.swap(true, Ordering::Relaxed) {
                tracing::warn!(
                    "reads and refusals wait, since the ledger cannot be written: {error}"
                );
            }
            failures += 1;
            if failures >= TRIES_BEFORE_SIFTING && self.sift(batch).await {
                break;
            }
            sleep(RETRY_AFTER).await;
        }
        self.is_failing.store(false, Ordering::Relaxed);
    }

    /// Writes each record alone, and drops those that a working store refuses. False if it is down.
    async fn sift(&self, batch: &[Record]) -> bool {
        let mut refusals = Vec::new();
        for record in batch {
            if let Err(error) = self.ledger.append([record.clone()].into()).await {
                if self.ledger.probe().await.is_err() {
                    return false;
                }
                // It may have come back just now.
                if self.ledger.append([record.clone()].into()).await.is_err() {
                    refusals.push(error);
                }
            }
        }
        for refusal in refusals {
            self.lose(&refusal.0);
        }
        true
    }

    fn lose(&self, why: &str) {
        let lost = self.lost.fetch_add(1, Ordering::Relaxed) + 1;
        if lost.is_power_of_two() {
            tracing::error!("a read or a refusal is not recorded, {lost} so far: {why}");
        }
    }

    fn buffer(&self) -> MutexGuard<'_, Buffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Buffer {
    fn take_batch(&mut self) -> Vec<Record> {
        let batch: Vec<_> = self
            .records
            .drain(..self.records.len().min(BATCH))
            .collect();
        self.bytes -= batch.iter().map(bytes_of).sum::<usize>();
        if self.records.is_empty() {
            self.records.shrink_to(BATCH);
        }
        batch
    }
}

fn shorten(record: &mut Record) {
    let call = &mut record.write.call;
    if call.first_intent.arguments.as_str().len() > 2 * KEPT_BYTES {
        let intent = Arc::make_mut(&mut call.first_intent);
        intent.arguments = clip(intent.arguments.as_str(), KEPT_BYTES).to_raw();
    }
    if call
        .output
        .take_if(|output| output.bytes() > KEPT_BYTES)
        .is_some()
    {
        let warning =
            format!("The result was over {KEPT_BYTES} bytes, and the ledger did not keep it.");
        call.progress.warnings.push(warning);
    }
}

fn bytes_of(record: &Record) -> usize {
    const OVERHEAD: usize = 2048;
    let call = &record.write.call;
    let intent = &call.first_intent;
    OVERHEAD
        + intent.subject.len()
        + intent
            .claims
            .as_ref()
            .map_or(0, |claims| claims.as_str().len())
        + intent.arguments.as_str().len()
        + call.output.as_ref().map_or(0, Output::bytes)
}
