//! `interlock backtest`: recorded calls, judged by the real engine. Nothing is sent.

mod files;
mod ledger;
mod recorded;
mod recording;
mod replay;
mod report;
mod transcript;

use std::path::PathBuf;

use clap::Args;
use interlock_contract::Catalog;
use interlock_runtime::{StorePlace, environment};
use tokio::sync::mpsc;

use self::recorded::Recorded;
use self::replay::Replay;
use self::report::Report;
use crate::failure::{Failure, Outcome, exit};
use crate::options::{Common, Who};
use crate::trial::own_runtime;

/// How far the reading may be ahead of the judging.
const READ_AHEAD: usize = 16;

#[derive(Args)]
pub struct Options {
    /// Transcripts or exports, as JSON Lines [default: the catalog's store]
    files: Vec<PathBuf>,
    /// A ledger other than the catalog's; or a postgres:// URL
    #[arg(long, value_name = "FILE", conflicts_with = "files", value_parser = crate::options::store)]
    store: Option<StorePlace>,
    /// The agent of transcripts that name none, if the catalog has several
    #[arg(long)]
    agent: Option<String>,
    /// The tenant of transcripts that name none [default: each run is a tenant of its own]
    #[arg(long, value_parser = crate::options::label)]
    tenant: Option<String>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let catalog = common.load()?;
    let (sender, receiver) = mpsc::channel(READ_AHEAD);
    let report = Report::new(common.json);
    let judged_by = catalog.clone();
    let judging = tokio::task::spawn_blocking(move || judge(&judged_by, receiver, report));
    let crashed = |error: tokio::task::JoinError| Failure::new(error.to_string());
    let read = if options.files.is_empty() {
        let place = match options.store {
            Some(place) => place,
            None => StorePlace::of(&catalog, &environment)?,
        };
        ledger::read_store(&place, sender).await.map(|()| 0)
    } else {
        let who = Who {
            agent: options.agent,
            tenant: options.tenant,
        };
        let reading = move || files::read(&options.files, &catalog, &who, &sender);
        tokio::task::spawn_blocking(reading)
            .await
            .map_err(crashed)?
    };
    let report = judging.await.map_err(crashed)??;
    report.finish(read?)?;
    exit(true)
}

fn judge(
    catalog: &Catalog,
    mut recorded: mpsc::Receiver<Recorded>,
    mut report: Report,
) -> Result<Report, Failure> {
    let runtime = own_runtime(true)?;
    let mut replay = runtime.block_on(Replay::start(catalog))?;
    // Waited for outside the runtime, whose clock would run on meanwhile.
    while let Some(next) = recorded.blocking_recv() {
        runtime.block_on(replay.play(next, &mut report))?;
    }
    Ok(report)
}
