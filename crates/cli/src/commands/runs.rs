//! `interlock runs`.

use clap::{Args, Subcommand};
use interlock_json::{ObjectWriter, Raw, printable};

use crate::admin::{Place, Request};
use crate::failure::{Outcome, exit};
use crate::options::Common;
use crate::report::{self, items, text};
use crate::screen::{self, count};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    place: Place,
    /// Whose run it is [default: default]
    #[arg(long, global = true)]
    tenant: Option<String>,
    /// Whose credential made it, if several have a run of this name
    #[arg(long, global = true)]
    subject: Option<String>,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show a run as a timeline
    Show { run: String },
    /// Undo a run's writes, newest first
    Rollback(Target),
    /// Let a halted run write again
    Resume(Target),
}

#[derive(Args)]
struct Target {
    run: String,
    /// Kept in the story
    #[arg(long)]
    reason: Option<String>,
}

pub async fn run(
    common: &Common,
    Options {
        place,
        tenant,
        subject,
        action,
    }: Options,
) -> Outcome {
    let owner = [("tenant", tenant), ("subject", subject)];
    let post = |verb, target: &Target| {
        Request::post(
            &["runs", &target.run, verb],
            &owner,
            ObjectWriter::new().optional("reason", target.reason.as_ref()),
        )
    };
    let request = match &action {
        Action::Show { run } => Request::get(&["runs", run], &owner),
        Action::Rollback(target) => post("rollback", target),
        Action::Resume(target) => post("resume", target),
    };
    let reply = place.ask(common, request).await?;
    match action {
        _ if common.json => screen::emit(&reply),
        Action::Rollback(_) => show_rollback(reply.as_raw()),
        _ => report::timeline(reply.as_raw()),
    }
    exit(text(reply.as_raw(), "complete") != "false")
}

fn show_rollback(rollback: Raw<'_>) {
    let (undone, standing) = (items(rollback, "rolled_back"), items(rollback, "standing"));
    screen::say(format!("Rolled back {}.", count(undone.len(), "call")));
    if !undone.is_empty() {
        report::calls(&undone);
    }
    if !standing.is_empty() {
        screen::say(format!(
            "\nThese still stand. It stopped at the first: {}",
            printable(&text(rollback, "stopped_because"))
        ));
        report::calls(&standing);
    }
}
