//! `interlock pause`, `pauses` and `unpause`.

use clap::Args;
use interlock_json::{ObjectWriter, Raw, printable};

use crate::admin::{Place, Request};
use crate::failure::{Outcome, exit};
use crate::options::Common;
use crate::report::{items, text};
use crate::screen::{self, headings, plain};

#[derive(Args)]
pub struct Pause {
    #[command(flatten)]
    place: Place,
    /// Only this tool's calls
    #[arg(long)]
    tool: Option<String>,
    /// Only this agent's calls
    #[arg(long)]
    agent: Option<String>,
    /// Only this tenant's calls
    #[arg(long)]
    tenant: Option<String>,
    /// Stop reads too
    #[arg(long)]
    reads: bool,
    /// Why; operators and models are told
    #[arg(long)]
    reason: String,
}

#[derive(Args)]
pub struct Unpause {
    #[command(flatten)]
    place: Place,
    /// As `pauses` lists it
    id: String,
}

pub async fn pause(common: &Common, options: Pause) -> Outcome {
    let body = ObjectWriter::new()
        .optional("tool", options.tool)
        .optional("agent", options.agent)
        .optional("tenant", options.tenant)
        .field("reads", options.reads)
        .field("reason", options.reason);
    let pause = options
        .place
        .ask(common, Request::post(&["pauses"], &[], body))
        .await?;
    if common.json {
        screen::emit(&pause);
    } else {
        table(&[pause.as_raw()]);
        let id = text(pause.as_raw(), "id");
        screen::say(format!(
            "\nIt holds on every gateway within a second. To lift it: interlock unpause {}",
            printable(&id)
        ));
    }
    exit(true)
}

pub async fn list(common: &Common, place: Place) -> Outcome {
    let reply = place.ask(common, Request::get(&["pauses"], &[])).await?;
    match items(reply.as_raw(), "pauses") {
        _ if common.json => screen::emit(&reply),
        pauses if pauses.is_empty() => screen::say("No pauses."),
        pauses => table(&pauses),
    }
    exit(true)
}

pub async fn unpause(common: &Common, options: Unpause) -> Outcome {
    let lifted = options
        .place
        .ask(common, Request::delete(&["pauses", &options.id]))
        .await?;
    if common.json {
        screen::emit(&lifted);
    } else {
        screen::say("Lifted. What waited for it goes on.");
    }
    exit(true)
}

fn table(pauses: &[Raw<'_>]) {
    let row = |pause: &Raw<'_>| {
        let field = |name| text(*pause, name);
        let limit = |name| {
            Some(field(name))
                .filter(|given| !given.is_empty())
                .unwrap_or("(any)".into())
        };
        let stops = if field("reads") == "true" {
            "reads and writes"
        } else {
            "writes"
        };
        let cells = [
            field("id"),
            stops.into(),
            limit("tool"),
            limit("agent"),
            limit("tenant"),
            field("by"),
            field("reason"),
        ];
        Vec::from(cells.map(plain))
    };
    let heading = headings(&["ID", "STOPS", "TOOL", "AGENT", "TENANT", "BY", "REASON"]);
    screen::table([heading].into_iter().chain(pauses.iter().map(row)));
}
