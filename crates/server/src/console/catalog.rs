//! `/console/catalog`: the tools as each agent's model sees them.

use axum::extract::State;
use interlock_contract::Tool;
use interlock_json::Raw;
use maud::html;
use serde::Deserialize;

use super::layout;
use super::page::Page;
use super::parts::{self, lines, text};
use super::session::Session;
use crate::doors::Doors;
use crate::rejection::{InQuery, Rejection};

const SHOWN: usize = 200;

#[derive(Deserialize)]
pub(super) struct Options {
    agent: Option<String>,
}

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(options): InQuery<Options>,
) -> Page {
    let generation = doors.engine().generation();
    let agents = &generation.catalog.agents;
    let (name, agent) = options
        .agent
        .map_or(agents.first(), |name| agents.get_key_value(&name))
        .ok_or_else(|| Rejection::not_found("There is no such agent."))?;
    let tools = generation
        .mcp_tools(name)
        .and_then(|list| list.as_raw().items())
        .unwrap_or_default();
    let said = |tool: &Raw<'_>, member| {
        tool.get(member)
            .and_then(Raw::string)
            .unwrap_or_default()
            .into_owned()
    };
    let content = html! {
        h1 { "Catalog" }
        nav.agents aria-label="Agents" {
            @for other in agents.keys() { a href={ "?agent=" (other) } aria-current=[(other == name).then_some("page")] { (other) } }
        }
        p.faint { @if let Some(purpose) = &agent.purpose { (purpose) " " } "This is what its model is shown." }
        @for tool in tools.iter().take(SHOWN) {
            @let contract = generation.contract(name, &said(tool, "name"));
            article.card {
                div.title {
                    h2 { (text(&said(tool, "name"))) }
                    span.badge.unknown[contract.is_some_and(|tool| tool.is_write())] { (contract.map_or("built in", |tool| tool.effect.name())) }
                    @if contract.is_some_and(|tool| tool.can_be_gated()) { span.badge.pending { "gated" } }
                    @if contract.is_some_and(|tool| tool.is_conditional()) { span.badge { "for some callers" } }
                }
                p.prose { (lines(&said(tool, "description"))) }
                @if let Some(rules) = contract.map(Tool::rules_in_words).filter(|rules| !rules.is_empty()) {
                    details {
                        summary { "Rules" }
                        dl { @for (label, rule) in rules { dt { (label) } dd { (text(&rule)) } } }
                    }
                }
                @if let Some(schema) = tool.get("inputSchema") { details { summary { "Input schema" } (parts::json(schema)) } }
            }
        }
        @if tools.len() > SHOWN { p { "There are " (tools.len()) " in all. " code { "interlock tools" } " prints them." } }
    };
    Ok(layout::page(
        &session.operator,
        "/console/catalog",
        "Catalog",
        content,
    ))
}
