//! Sends commits to the server. Those that wait for a connection go together, with one sync.

use std::sync::Arc;

use interlock_ledger::{Commit, CommitError, Committed};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_postgres::types::Type;

use super::clock::ServerClock;
use super::connections::{Connections, Failure};
use super::migrate::VERSION;
use super::plan::{Batch, Reply};
use crate::record::encode;

/// How many transactions one process has in flight.
pub(super) const CONNECTIONS: usize = 5;
const QUEUE: usize = 16_384;

/// Each commit takes a few advisory locks, of which a server has some thousands.
const BATCH: usize = 32;

type CommitResult = Result<Committed, CommitError>;

struct Job {
    commit: Arc<Commit>,
    done: oneshot::Sender<CommitResult>,
}

pub(super) struct Writer(mpsc::Sender<Job>);

impl Writer {
    /// Its task ends when it is dropped.
    pub fn start(connections: Connections, clock: Arc<ServerClock>) -> Self {
        let (queue, mut waiting) = mpsc::channel::<Job>(QUEUE);
        let capacity = Arc::new(Semaphore::new(CONNECTIONS));
        tokio::spawn(async move {
            while let Ok(permit) = capacity.clone().acquire_owned().await {
                let mut jobs = Vec::new();
                if waiting.recv_many(&mut jobs, BATCH).await == 0 {
                    return;
                }
                let connections = connections.clone();
                let clock = clock.clone();
                tokio::spawn(async move {
                    serve(&connections, &clock, jobs).await;
                    drop(permit);
                });
            }
        });
        Writer(queue)
    }

    pub async fn commit(&self, commit: Arc<Commit>) -> CommitResult {
        let (done, result) = oneshot::channel();
        if self.0.try_send(Job { commit, done }).is_err() {
            return Err(CommitError::NotCommitted(
                "too many writes are waiting".into(),
            ));
        }
        let stopped = |_| CommitError::Unknown("the ledger's writer has stopped".into());
        result.await.map_err(stopped)?
    }
}

async fn serve(connections: &Connections, clock: &ServerClock, mut jobs: Vec<Job>) {
    // One whose caller has given up is better never sent.
    jobs.retain(|job| !job.done.is_closed());
    if jobs.is_empty() {
        return;
    }
    let commits: Vec<_> = jobs.iter().map(|job| &*job.commit).collect();
    let results = match commit_together(connections, clock, &commits).await {
        Ok(results) => results,
        Err(failure) if commits.len() > 1 && is_about_one_commit(&failure) => {
            let mut results = Vec::new();
            for commit in commits {
                match commit_together(connections, clock, &[commit]).await {
                    Ok(result) => results.extend(result),
                    Err(failure) => results.push(Err(commit_error(&failure))),
                }
            }
            results
        }
        Err(failure) => vec![Err(commit_error(&failure)); commits.len()],
    };
    for (job, result) in jobs.into_iter().zip(results) {
        // Its caller may have left.
        job.done.send(result).ok();
    }
}

/// Gives one result for each commit.
pub(super) async fn commit_together(
    connections: &Connections,
    clock: &ServerClock,
    commits: &[&Commit],
) -> Result<Vec<CommitResult>, Failure> {
    let mut batch = Batch::default();
    for commit in commits {
        batch.add(commit)?;
    }
    let runs: Vec<_> = batch.runs.iter().map(|name| &name.0[..]).collect();
    let row = connections
        .query_one(
            "SELECT interlock_commit($1, $2, $3, $4, $5, $6::jsonb, $7)",
            &[
                (&VERSION, Type::INT4),
                (&Vec::from_iter(&batch.locks), Type::INT8_ARRAY),
                (&Vec::from_iter(&batch.meters), Type::INT8_ARRAY),
                (&batch.ids, Type::TEXT_ARRAY),
                (&runs, Type::BYTEA_ARRAY),
                (&encode(&batch.plans)?, Type::TEXT),
                (&batch.outputs, Type::TEXT_ARRAY),
            ],
        )
        .await?;
    let reply: Reply = serde_json::from_str(row.try_get(0)?).map_err(|error| {
        Failure::NoAnswer(format!("the database's reply is not understood: {error}"))
    })?;
    clock.set(reply.now);
    Ok(reply.results())
}

/// Bad data, a broken constraint, or a value past a limit.
fn is_about_one_commit(failure: &Failure) -> bool {
    let Failure::Refused(_, state) = failure else {
        return false;
    };
    ["22", "23", "54"]
        .iter()
        .any(|class| state.code().starts_with(class))
}

fn commit_error(failure: &Failure) -> CommitError {
    match failure {
        Failure::NotSent(why) | Failure::Refused(why, _) => CommitError::NotCommitted(why.clone()),
        Failure::NoAnswer(why) => CommitError::Unknown(why.clone()),
    }
}
