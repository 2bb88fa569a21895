//! `interlock console` and `interlock ledgers`.

use std::sync::Arc;

use clap::Args;
use interlock_json::ObjectWriter;
use interlock_server::{Doors, Listener};

use crate::admin::{Ledger, Plugged, host_on_store};
use crate::failure::{Outcome, exit};
use crate::ledgers;
use crate::lifetime::Signals;
use crate::options::Common;
use crate::screen::{self, headings, plain};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    ledger: Ledger,
    /// Where to serve it, on this machine
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let listener = Listener::bind(&options.listen).await?;
    let runtime = Arc::new(options.ledger.open(common, Plugged::IfPossible).await?);
    let token = runtime.engine.new_secret();
    let front = Doors::new(runtime.clone(), host_on_store(&token)).console_front();
    let link = format!("http://{}/console#token={token}", listener.address());
    let mut signals = Signals::catch();
    tracing::info!("the ledger is in {}", runtime.store);
    tracing::info!("listening on http://{}", listener.address());
    if common.json {
        screen::emit(&ObjectWriter::new().field("url", link).finish());
    } else {
        screen::say(format!("Open {link}\nCtrl-C ends it."));
    }
    tokio::select! {
        () = listener.serve(front, std::future::pending()) => {}
        () = signals.next() => {}
    }
    runtime.close().await;
    exit(true)
}

pub fn list_ledgers(common: &Common) -> Outcome {
    let all = ledgers::all();
    let rows = all
        .iter()
        .map(|ledger| [ledger.server.clone(), ledger.file.display().to_string()]);
    if common.json {
        let ledgers = rows.map(|[server, store]| {
            ObjectWriter::new()
                .field("server", server)
                .field("store", store)
        });
        screen::emit(
            &ObjectWriter::new()
                .field("ledgers", Vec::from_iter(ledgers))
                .finish(),
        );
    } else if all.is_empty() {
        screen::say("`wrap` has kept no ledger for this account.");
    } else {
        screen::table(
            [headings(&["SERVER", "STORE"])]
                .into_iter()
                .chain(rows.map(|row| row.map(plain).into())),
        );
    }
    exit(true)
}
