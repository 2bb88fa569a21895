//! A person's sign-in to an MCP server, through their browser.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::RawQuery;
use axum::routing::get;
use http::StatusCode;
use interlock_plugins::{Login, SignIn};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::failure::Failure;
use crate::screen;

const PATIENCE: Duration = Duration::from_secs(300);

/// It speaks on stderr, since stdout may be an MCP stream. Gives the file that has the token.
pub async fn sign_in(login: Login) -> Result<std::path::PathBuf, Failure> {
    let failed = |why: String| Failure::new(format!("The server cannot be signed in to: {why}."));
    let listener = TcpListener::bind("127.0.0.1:0")
        .await
        .map_err(|error| failed(error.to_string()))?;
    let address = listener
        .local_addr()
        .map_err(|error| failed(error.to_string()))?;
    let sign_in = SignIn::begin(login, format!("http://{address}/callback"))
        .await
        .map_err(failed)?;
    screen::complain(format!(
        "Sign in at this address, within five minutes:\n{}",
        sign_in.page
    ));
    let page = sign_in.page.clone();
    std::thread::spawn(move || webbrowser::open(&page).ok());

    let (arrive, mut arrivals) = mpsc::channel::<(String, oneshot::Sender<bool>)>(8);
    let arrive = Arc::new(arrive);
    let callback = async move |RawQuery(query): RawQuery| {
        let (tell, is_signed_in) = oneshot::channel();
        arrive.try_send((query.unwrap_or_default(), tell)).ok();
        match is_signed_in.await {
            Ok(true) => (
                StatusCode::OK,
                "You are signed in. This page can be closed.",
            ),
            _ => (
                StatusCode::BAD_REQUEST,
                "You are not signed in. The command says why.",
            ),
        }
    };
    let (stop, stopped) = oneshot::channel::<()>();
    let serving = axum::serve(
        listener,
        axum::Router::new().route("/callback", get(callback)),
    )
    .with_graceful_shutdown(async { drop(stopped.await) });
    let serving = tokio::spawn(serving.into_future());
    let arrival = async {
        loop {
            let (query, tell) = arrivals.recv().await?;
            if sign_in.is_answered_by(&query) {
                return Some((query, tell));
            }
        }
    };
    let arrival = timeout(PATIENCE, arrival).await.ok().flatten();
    let (query, tell) =
        arrival.ok_or_else(|| failed("nobody signed in within five minutes".into()))?;
    let finished = sign_in.finish(&query).await;
    tell.send(finished.is_ok()).ok();
    drop(stop);
    timeout(Duration::from_secs(1), serving).await.ok();
    finished.map_err(failed)
}
