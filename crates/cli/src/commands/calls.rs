//! `interlock calls`.

use clap::{ArgGroup, Args, Subcommand};
use interlock_engine::Status;
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};

use crate::admin::{Place, Request};
use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::report::{self, items, text};
use crate::screen::{self, FAINT};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    place: Place,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List calls, newest first
    List(Search),
    /// Tell one call's whole story
    Show { id: String },
    /// Let a pending call run, once, with the arguments that `show` prints
    Approve(Target),
    /// Refuse a pending call; the model is told the reason
    Deny(Target),
    /// Settle a call whose outcome is unknown, once you have looked at the backend
    Resolve(Resolution),
    /// Free a call's identity, so that the same operation can be made a second time
    Release(Target),
    /// Undo a call, by its compensating tool
    Rollback(Target),
    /// Print calls as JSON Lines, newest first, with all that is sensitive masked
    Export(Filters),
}

#[derive(Args)]
struct Target {
    id: String,
    /// Kept in the call's story
    #[arg(long)]
    reason: Option<String>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("finding").required(true).args(["happened", "not_happened"])))]
struct Resolution {
    #[command(flatten)]
    target: Target,
    /// It took effect
    #[arg(long)]
    happened: bool,
    /// It did not, and cannot any more. A repeat will be sent
    #[arg(long)]
    not_happened: bool,
    /// What the tool would have answered
    #[arg(long, value_name = "JSON", conflicts_with = "not_happened", value_parser = |text: &str| Raw::new(text).map(|json| json.to_raw()))]
    result: Option<RawJson>,
}

#[derive(Args)]
struct Filters {
    /// A whole value in the arguments, such as an order's id
    #[arg(short, long, value_name = "VALUE", allow_negative_numbers = true)]
    q: Option<String>,
    #[arg(long)]
    subject: Option<String>,
    #[arg(long)]
    agent: Option<String>,
    /// From a time such as 2026-05-01T09:30:00Z, a day, or an age such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Before such a time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[arg(long, value_parser = Status::ALL.map(Status::name))]
    status: Option<String>,
    #[arg(long)]
    tool: Option<String>,
    #[arg(long)]
    tenant: Option<String>,
    #[arg(long)]
    run: Option<String>,
    /// Only calls that a rule with `observe: true` would have stopped
    #[arg(long)]
    observed: bool,
}

#[derive(Args)]
struct Search {
    #[command(flatten)]
    filters: Filters,
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    /// Go on from an earlier list's `next`
    #[arg(long)]
    cursor: Option<String>,
}

pub async fn run(common: &Common, Options { place, action }: Options) -> Outcome {
    let post = |verb, target: &Target, body: ObjectWriter| {
        Request::post(
            &["calls", &target.id, verb],
            &[],
            body.optional("reason", target.reason.as_ref()),
        )
    };
    let request = match &action {
        Action::List(Search {
            filters,
            limit,
            cursor,
        }) => filters.page("calls", *limit, cursor.clone()),
        Action::Export(filters) => return export(common, &place, filters).await,
        Action::Show { id } => Request::get(&["calls", id], &[]),
        Action::Approve(target) => post("approve", target, ObjectWriter::new()),
        Action::Deny(target) => post("deny", target, ObjectWriter::new()),
        Action::Release(target) => post("release", target, ObjectWriter::new()),
        Action::Rollback(target) => post("rollback", target, ObjectWriter::new()),
        Action::Resolve(found) => post(
            "resolve",
            &found.target,
            ObjectWriter::new()
                .field("happened", found.happened)
                .optional("result", found.result.as_ref()),
        ),
    };
    let reply = place.ask(common, request).await?;
    let json = reply.as_raw();
    match &action {
        _ if common.json => screen::emit(&reply),
        Action::List(_) => list(json),
        Action::Show { .. } | Action::Release(_) => report::call(json),
        Action::Approve(_) if text(json, "error.code") == "approval_required" => report::call(json),
        _ => json
            .get("compensation")
            .into_iter()
            .chain([json])
            .for_each(report::answer),
    }
    exit(match action {
        Action::Rollback(_) => text(json, "status") == "rolled_back",
        Action::Approve(_) => !matches!(
            text(json, "status").as_str(),
            "refused" | "failed" | "unknown"
        ),
        _ => true,
    })
}

impl Filters {
    fn page(&self, route: &str, limit: u16, cursor: Option<String>) -> Request {
        let query = [
            ("q", &self.q),
            ("status", &self.status),
            ("tool", &self.tool),
            ("tenant", &self.tenant),
            ("subject", &self.subject),
            ("agent", &self.agent),
            ("run", &self.run),
            ("since", &self.since),
            ("until", &self.until),
            ("observed", &self.observed.then(|| "true".into())),
            ("cursor", &cursor),
            ("limit", &Some(limit.to_string())),
        ];
        Request::get(&[route], &query.map(|(name, value)| (name, value.clone())))
    }
}

async fn export(common: &Common, place: &Place, filters: &Filters) -> Outcome {
    let mut cursor = None;
    loop {
        let page = place
            .ask(common, filters.page("export", 1000, cursor))
            .await?;
        let lines: String = items(page.as_raw(), "calls")
            .iter()
            .flat_map(|call| [call.text(), "\n"])
            .collect();
        match std::io::Write::write_all(&mut std::io::stdout(), lines.as_bytes()) {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => return exit(true),
            Err(error) => return Err(Failure::new(format!("The export is incomplete: {error}."))),
            Ok(()) => {
                cursor = page
                    .as_raw()
                    .get("next")
                    .and_then(Raw::string)
                    .map(String::from)
            }
        }
        if cursor.is_none() {
            return exit(true);
        }
    }
}

fn list(page: Raw<'_>) {
    match items(page, "calls") {
        calls if calls.is_empty() => screen::say("No calls."),
        calls => report::calls(&calls),
    }
    if let Some(next) = page.get("next").and_then(Raw::string) {
        screen::say(format!(
            "{FAINT}There are more: --cursor {}{FAINT:#}",
            interlock_json::printable(&next)
        ));
    }
}
