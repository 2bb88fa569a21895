//! `interlock calls`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use interlock::internal::{environment, open_store, store_path};
use interlock_engine::{Answer, Call, Filter, Ledger, Status, format_time};
use interlock_json::{ObjectWriter, RawJson, clip};

use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::screen::{self, FAINT, cell, headings, plain, style_of};

#[derive(Args)]
pub struct Options {
    /// A ledger other than the catalog's, such as one of `wrap`
    #[arg(long, global = true, value_name = "FILE")]
    store: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List calls, newest first
    List(Search),
    /// Tell one call's whole story
    Show { id: String },
}

#[derive(Args)]
struct Search {
    #[arg(long, value_parser = PossibleValuesParser::new(Status::ALL.map(Status::name)).try_map(|name| Status::from_name(&name).ok_or("no such status")))]
    status: Option<Status>,
    #[arg(long)]
    tool: Option<String>,
    #[arg(long)]
    tenant: Option<String>,
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    /// Go on from an earlier list's `next`
    #[arg(long)]
    cursor: Option<String>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let path = match options.store {
        Some(path) if path.exists() => path,
        Some(path) => {
            return Err(Failure::new(format!("There is no store at {}. Check the path.", path.display())));
        }
        None => store_path(&common.load()?, &environment)?,
    };
    let ledger = Ledger::new(open_store(&path)?);
    match options.action {
        Action::List(search) => list(&ledger, search, common.json).await,
        Action::Show { id } => show(&ledger, &id, common.json).await,
    }
}

async fn list(ledger: &Ledger, search: Search, json: bool) -> Outcome {
    let Search { status, tool, tenant, limit, cursor } = search;
    let limit = usize::from(limit);
    let mut calls = ledger
        .list(Filter { status, tool, tenant, before: cursor, limit: limit + 1, ..Filter::default() })
        .await?;
    let next = (calls.len() > limit).then(|| calls[limit - 1].id.clone());
    calls.truncate(limit);
    if json {
        screen::emit(
            &ObjectWriter::new()
                .field("calls", calls.iter().map(Call::overview).collect::<Vec<_>>())
                .field("next", next)
                .finish(),
        );
        return exit(true);
    }
    if calls.is_empty() {
        screen::say("No calls.");
        return exit(true);
    }
    let row = |call: &Call| {
        let code = call.error.as_ref().map_or("", |error| &error.code);
        let time = format!("{:.19}", format_time(call.created_at)).replace('T', " ");
        vec![
            plain(&call.id),
            plain(time),
            plain(clip(&call.tenant, 24)),
            plain(clip(&call.tool, 40)),
            cell(call.status.name(), style_of(call.status)),
            plain(code),
        ]
    };
    screen::table(
        [headings(&["ID", "TIME (UTC)", "TENANT", "TOOL", "STATUS", "ERROR"])]
            .into_iter()
            .chain(calls.iter().map(row)),
    );
    if let Some(next) = next {
        screen::say(format!("{FAINT}There are more: --cursor {next}{FAINT:#}"));
    }
    exit(true)
}

async fn show(ledger: &Ledger, id: &str, json: bool) -> Outcome {
    let missing = || {
        Failure::new(format!("There is no call {id} in this ledger. `interlock calls list` shows the ids."))
    };
    let call = ledger.find(id).await?.ok_or_else(missing)?;
    if json {
        let contract = ledger.contract_of(&call).await?.map(|kept| kept.text);
        screen::emit(&call.in_full().field("definition", contract).finish());
        return exit(true);
    }
    super::call::show(&Answer::of(&call));
    let text = |raw: &RawJson| raw.as_raw().string().map_or_else(|| raw.to_string(), String::from);
    let contract = call
        .contract_digest
        .as_ref()
        .map(|digest| format!("{} ({digest:.12})", call.contract_version.as_deref().unwrap_or("no version")));
    let facts = [
        ("tenant", Some(call.tenant.clone())),
        ("agent", Some(call.agent.clone())),
        ("contract", contract),
        ("arguments", Some(text(&call.arguments))),
        ("bound", call.bound.as_ref().map(text)),
    ];
    screen::say("");
    screen::table(facts.into_iter().filter_map(|(name, value)| Some(vec![cell(name, FAINT), plain(value?)])));
    screen::say("");
    screen::table(call.story.iter().map(|event| {
        vec![
            cell(format_time(event.at), FAINT),
            plain(event.kind.name()),
            plain(event.note.as_deref().unwrap_or_default()),
        ]
    }));
    exit(true)
}
