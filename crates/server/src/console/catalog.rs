//! `/console/catalog`: every tool, with its whole contract.

use axum::extract::State;
use interlock_contract::{Catalog, Tool};
use interlock_json::WriteJson;
use maud::{Markup, html};
use serde::Deserialize;

use super::layout;
use super::parts::{self, lines, text};
use super::session::Session;
use crate::doors::Doors;
use crate::rejection::{Handled, InQuery, Rejection};

const SHOWN: usize = 100;

#[derive(Deserialize)]
pub(super) struct Options {
    agent: Option<String>,
    #[serde(default)]
    from: usize,
}

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(options): InQuery<Options>,
) -> Handled {
    let generation = doors.engine().generation();
    let catalog = &generation.catalog;
    let name = options.agent.unwrap_or_default();
    let agent = catalog.agents.get(&name);
    if agent.is_none() && !name.is_empty() {
        return Err(Rejection::not_found("There is no such agent."));
    }
    let is_shown = |tool: &&Tool| agent.is_none_or(|agent| agent.tools.contains(&tool.name));
    let tools = Vec::from_iter(catalog.tools.values().map(|tool| &**tool).filter(is_shown));
    let next = options.from.saturating_add(SHOWN);
    let content = html! {
        h1 { "Catalog" }
        nav.kinds aria-label="Agents" {
            a href="/console/catalog" aria-current=[agent.is_none().then_some("page")] { "All tools" }
            @for other in catalog.agents.keys() {
                a href={ "?agent=" (other) } aria-current=[(*other == name).then_some("page")] { (other) }
            }
        }
        @if let Some(purpose) = agent.and_then(|agent| agent.purpose.as_ref()) { p.faint { (purpose) } }
        @if catalog.tools.is_empty() { p.empty { "This console has no catalog. Each call's page has the contract that it ran under." } }
        @for tool in tools.iter().skip(options.from).take(SHOWN) { (contract(catalog, tool)) }
        @if tools.len() > next {
            p { a href=(parts::url("/console/catalog", &[("agent", &name), ("from", &next.to_string())])) { "More tools" } }
        }
    };
    layout::page(&doors, &session, "/console/catalog", "Catalog", content).await
}

fn contract(catalog: &Catalog, tool: &Tool) -> Markup {
    let owners = catalog
        .agents
        .iter()
        .filter(|(_, agent)| agent.tools.contains(&tool.name));
    let owners = Vec::from_iter(owners.map(|(name, _)| name.as_str()));
    html! {
        article.card {
            div.title {
                h2 { (text(&tool.name)) }
                span.badge.unknown[tool.is_write()] { (tool.effect.name()) }
                @if tool.can_be_gated() { span.badge.pending { "gated" } }
                @if tool.is_conditional() { span.badge { "for some callers" } }
            }
            p { (text(&tool.description.summary)) }
            dl.pairs {
                dt { "agents" } dd { @if owners.is_empty() { "none has it" } @else { (owners.join(", ")) } }
                @for (label, rule) in tool.contract_in_words() { dt { (label) } dd { (text(&rule)) } }
                @for [code, follows] in tool.failures_in_words() { dt { "on " (code) } dd { (text(&follows)) } }
            }
            details { summary { "What its model reads" } p.prose { (lines(&tool.model_description())) } }
            details { summary { "Input schema" } (parts::json(tool.input.json().to_raw().as_raw())) }
        }
    }
}
