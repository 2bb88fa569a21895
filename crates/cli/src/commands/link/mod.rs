//! `interlock link`: the gateway as the child of a program that uses an SDK. See `docs/link.md`.

mod declaration;
mod functions;
mod lines;
mod requests;
mod stdio;

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::Application;
use interlock_json::{Members, ObjectWriter, RawJson};
use interlock_runtime::{StartError, environment};
use interlock_server::{DoorRuntime, Doors, Exporter, Host, workers};
use tokio::time::timeout;

use self::declaration::{VERSION, application_of, refusal};
use self::functions::{Declared, Invocations};
use self::lines::{Inbox, Outbox};
use self::requests::Requests;
use crate::failure::{Failure, Outcome, exit};
use crate::lifetime::Signals;
use crate::options::Common;

/// How long the last answers get to reach the program.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

struct Link {
    runtime: Arc<DoorRuntime>,
    outbox: Outbox,
    invocations: Invocations,
    requests: Requests,
}

pub async fn run(common: &Common) -> Outcome {
    common.refuse_catalog("link")?;
    let (done, outcome) = tokio::sync::oneshot::channel();
    workers::spawn(async { drop(done.send(talk().await)) });
    outcome.await.unwrap_or_else(|_| exit(false))
}

async fn talk() -> Outcome {
    let (mut inbox, outbox) = lines::open().map_err(|error| {
        Failure::new(format!(
            "This command is for the SDKs, and needs pipes for stdin and stdout: {error}."
        ))
    })?;
    let Some(first) = inbox.next().await else {
        return exit(true);
    };
    let first = first.as_raw().members().unwrap_or_default();
    let outcome = match (first.string("type").as_deref(), application_of(&first)) {
        (Some("declare" | "describe"), Err(why)) => {
            outbox.send(refusal(&first, &StartError::Other(why))).await;
            exit(false)
        }
        (Some("declare"), Ok(application)) => serve(&first, application, inbox, &outbox).await,
        (Some("describe"), Ok(application)) => {
            let reply = match application.document() {
                Ok(document) => response(&first, 200, document.pretty()),
                Err(faults) => refusal(&first, &faults.into()),
            };
            outbox.send(reply).await;
            exit(true)
        }
        _ => Err(Failure::new(
            "This command is for the SDKs. Its first message must be `declare`.",
        )),
    };
    timeout(LAST_ANSWERS, outbox.flush()).await.ok();
    outcome
}

async fn serve(
    first: &Members<'_>,
    application: Application,
    mut inbox: Inbox,
    outbox: &Outbox,
) -> Outcome {
    let invocations = Invocations::new(outbox.clone());
    let declared = Declared::new(application, &invocations);
    let opening = async {
        let catalog = declared.load()?;
        DoorRuntime::open_whole(catalog, Default::default(), &environment, &declared).await
    };
    let runtime = match opening.await {
        Ok(runtime) => Arc::new(runtime),
        Err(error) => {
            outbox.send(refusal(first, &error)).await;
            return exit(false);
        }
    };
    let exporter = Exporter::start(&environment);
    let host = Host {
        exporter: exporter.clone(),
        ..Host::default()
    };
    let link = Link {
        requests: Requests::new(Doors::new(runtime.clone(), host).front(), outbox.clone()),
        outbox: outbox.clone(),
        invocations,
        runtime,
    };
    let mut signals = Signals::catch();
    outbox.send(link.ready(first).await).await;
    link.runtime.start_serving().await;

    let is_program_there = tokio::select! {
        is_there = link.listen(&mut inbox) => is_there,
        () = signals.next() => true,
    };
    // Functions that are running can still say how they ended.
    let hearing_out = async {
        while is_program_there && link.listen(&mut inbox).await {}
        link.requests.abandon();
        link.invocations.abandon();
        std::future::pending().await
    };
    let closing = async {
        link.runtime.close().await;
        timeout(LAST_ANSWERS, link.requests.answered()).await.ok();
    };
    tokio::select! {
        biased;
        () = closing => {}
        () = hearing_out => {}
    }
    if let Some(exporter) = exporter {
        exporter.flush().await;
    }
    exit(true)
}

impl Link {
    /// Until the program asks for an end, or is gone. Says whether it is still there.
    async fn listen(&self, inbox: &mut Inbox) -> bool {
        while let Some(message) = inbox.next().await {
            let members = message.as_raw().members().unwrap_or_default();
            match &*members.string("type").unwrap_or_default() {
                "request" => self.requests.begin(&members),
                "cancel" => self.requests.cancel(&members),
                "outcome" => self.invocations.end(&members),
                "declare" => self.declare_anew(&members).await,
                "close" => return true,
                _ => tracing::warn!("the program sent a message of an unknown type"),
            }
        }
        false
    }

    /// For functions that were declared after the first call.
    async fn declare_anew(&self, message: &Members<'_>) {
        let reloading = async {
            let application = application_of(message).map_err(StartError::Other)?;
            let declared = Declared::new(application, &self.invocations);
            let catalog = declared.load();
            self.runtime
                .reload(|| catalog, &environment, &declared)
                .await
        };
        let reply = match reloading.await {
            Ok(()) => self.ready(message).await,
            Err(error) => refusal(message, &error),
        };
        self.outbox.send(reply).await;
    }

    async fn ready(&self, declaration: &Members<'_>) -> RawJson {
        let cursor = self.runtime.engine.latest_cursor().await;
        let generation = self.runtime.engine.generation();
        let catalog = &generation.catalog;
        let is_conditional = catalog.tools.values().any(|tool| tool.is_conditional());
        let body = ObjectWriter::new()
            .field("version", VERSION)
            .field(
                "cursor",
                cursor.map_or("latest".into(), |at| at.to_string()),
            )
            .field("agent", catalog.only_agent())
            .field("tools_differ_by_user", is_conditional);
        response(declaration, 200, body)
    }
}

fn response(to: &Members, status: u16, body: impl interlock_json::WriteJson) -> RawJson {
    lines::response(to.count("id"), status, body)
}
