//! Serving until told to stop, and then stopping in order.

use std::sync::Arc;
use std::time::Duration;

use interlock_engine::Caller;
use interlock_mcp::Profile;
use interlock_mcp::server::StdioClient;
use interlock_plugins::OnlyClient;
use interlock_server::DoorRuntime;
use interlock_server::{Doors, Exporter, Host, Listener};
use tokio_util::sync::CancellationToken;

use crate::failure::{Outcome, exit};
use crate::token;

/// How long the last answers get to reach their clients, once their calls have ended.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

pub enum Door {
    Stdio(StdioClient, Caller),
    Http(Listener),
}

impl Door {
    pub async fn stdio(caller: Caller) -> Self {
        Door::Stdio(StdioClient::meet(tokio::io::stdin()).await, caller)
    }

    pub fn only_client(&self) -> OnlyClient {
        let only = OnlyClient::default();
        if let Door::Stdio(client, _) = self {
            only.set(
                &client.session,
                client.profile.as_ref().unwrap_or(&Profile::PLAIN),
            );
        }
        only
    }
}

/// The signals that ask a process to end.
pub struct Signals {
    #[cfg(unix)]
    streams: Vec<tokio::signal::unix::Signal>,
}

impl Signals {
    /// From here on, a signal no longer ends the process by itself.
    pub fn catch() -> Self {
        Signals::of(true)
    }

    /// For a process that takes SIGHUP to mean a reload.
    pub fn catch_all_but_hangups() -> Self {
        Signals::of(false)
    }

    #[cfg(unix)]
    fn of(has_hangups: bool) -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::terminate(), SignalKind::interrupt()].into_iter();
        let kinds = kinds.chain(has_hangups.then(SignalKind::hangup));
        Signals {
            streams: kinds.flat_map(signal).collect(),
        }
    }

    #[cfg(unix)]
    pub async fn next(&mut self) {
        std::future::poll_fn(|context| {
            match self
                .streams
                .iter_mut()
                .any(|stream| stream.poll_recv(context).is_ready())
            {
                true => std::task::Poll::Ready(()),
                false => std::task::Poll::Pending,
            }
        })
        .await;
    }

    #[cfg(not(unix))]
    fn of(_: bool) -> Self {
        Signals {}
    }

    #[cfg(not(unix))]
    pub async fn next(&mut self) {
        tokio::signal::ctrl_c().await.ok();
    }
}

/// Serves until a signal comes or stdin ends, and drains. A second signal cuts the drain short.
pub async fn serve(
    runtime: &Arc<DoorRuntime>,
    mut host: Host,
    door: Door,
    mut signals: Signals,
) -> Outcome {
    if matches!(door, Door::Http(_)) && host.operator.is_none() {
        host.operator = token::operator(runtime)?;
    }
    let exporter = Exporter::start(&interlock_runtime::environment);
    host.exporter.clone_from(&exporter);
    runtime.start_serving().await;
    let doors = Doors::new(runtime.clone(), host);
    let (closing, stop, input_ended) = (
        doors.closing(),
        CancellationToken::new(),
        CancellationToken::new(),
    );
    let mut serving = match door {
        Door::Stdio(client, caller) => {
            let ended = input_ended.clone();
            tokio::spawn(doors.serve_stdio(client, caller, move || ended.cancel()))
        }
        Door::Http(listener) => {
            tracing::info!("the ledger is in {}", runtime.store);
            tracing::info!("listening on http://{}", listener.address());
            tokio::spawn(listener.serve(doors.front(), stop.clone().cancelled_owned()))
        }
    };
    tokio::select! {
        () = signals.next() => stop.cancel(),
        // Requests that were read before the end of the input have yet to enter the engine.
        () = input_ended.cancelled() => drop(tokio::time::timeout(LAST_ANSWERS, &mut serving).await),
    }
    closing.cancel();
    let closing = async {
        runtime.close().await;
        if !serving.is_finished() {
            tokio::time::timeout(LAST_ANSWERS, serving).await.ok();
        }
        if let Some(exporter) = exporter {
            exporter.flush().await;
        }
    };
    let forced_stop = async {
        if !stop.is_cancelled() {
            signals.next().await;
        }
        signals.next().await;
    };
    tokio::select! {
        () = closing => {}
        () = forced_stop => tracing::warn!("stopped at once; a write that was in flight will show as unknown"),
    }
    exit(true)
}
