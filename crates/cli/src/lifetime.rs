//! Serving until told to stop, and then stopping in order.

use std::time::Duration;

use interlock::internal::Assembly;
use interlock_engine::Caller;
use interlock_mcp::server::Identity;
use interlock_server::{Doors, Listener, Models};
use tokio_util::sync::CancellationToken;

use crate::failure::{Outcome, exit};
use crate::token;

/// How long the last answers get to reach their clients, once their calls have ended.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

pub enum Door {
    Stdio(Caller),
    Http(Listener, Models),
}

/// The signals that ask a process to end.
pub struct Signals {
    #[cfg(unix)]
    streams: Vec<tokio::signal::unix::Signal>,
}

impl Signals {
    /// From here on, a signal no longer ends the process by itself.
    #[cfg(unix)]
    pub fn catch() -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        Signals {
            streams: [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()]
                .into_iter()
                .flat_map(signal)
                .collect(),
        }
    }

    #[cfg(unix)]
    pub async fn next(&mut self) {
        std::future::poll_fn(|context| {
            match self.streams.iter_mut().any(|stream| stream.poll_recv(context).is_ready()) {
                true => std::task::Poll::Ready(()),
                false => std::task::Poll::Pending,
            }
        })
        .await;
    }

    #[cfg(not(unix))]
    pub fn catch() -> Self {
        Signals {}
    }

    #[cfg(not(unix))]
    pub async fn next(&mut self) {
        tokio::signal::ctrl_c().await.ok();
    }
}

/// Serves until a signal comes or stdin ends, and drains. A second signal cuts the drain short.
pub async fn serve(assembly: Assembly, identity: Identity, door: Door, mut signals: Signals) -> Outcome {
    let doors = match &door {
        Door::Http(_, models) => {
            Doors::new(assembly.engine.clone(), identity, Some(token::operator(&assembly)?), models.clone())
        }
        Door::Stdio(_) => Doors::new(assembly.engine.clone(), identity, None, Models::default()),
    };
    assembly.start_serving();
    let (stop, input_ended) = (CancellationToken::new(), CancellationToken::new());
    let mut serving = match door {
        Door::Stdio(caller) => {
            let ended = input_ended.clone();
            tokio::spawn(interlock_server::serve_stdio(
                doors,
                caller,
                stop.clone().cancelled_owned(),
                move || ended.cancel(),
            ))
        }
        Door::Http(listener, _) => {
            tracing::info!("listening on http://{}", listener.address());
            tokio::spawn(listener.serve(doors.router(), stop.clone().cancelled_owned()))
        }
    };
    tokio::select! {
        () = signals.next() => stop.cancel(),
        // Requests that were read before the end of the input have yet to enter the engine.
        () = input_ended.cancelled() => drop(tokio::time::timeout(LAST_ANSWERS, &mut serving).await),
    }
    let closing = async {
        assembly.close().await;
        if !serving.is_finished() {
            tokio::time::timeout(LAST_ANSWERS, serving).await.ok();
        }
    };
    let impatience = async {
        if !stop.is_cancelled() {
            signals.next().await;
        }
        signals.next().await;
    };
    tokio::select! {
        () = closing => {}
        () = impatience => tracing::warn!("stopped at once; a write that was in flight will show as unknown"),
    }
    exit(true)
}
