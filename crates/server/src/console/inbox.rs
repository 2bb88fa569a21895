//! `/console`: what needs a person.

use axum::extract::State;
use interlock_engine::{CallView, Filter, Status};
use maud::{Markup, html};
use serde::Deserialize;

use super::layout;
use super::page::Page;
use super::parts::{self, badge, call_url, text, time};
use super::session::Session;
use crate::doors::Doors;
use crate::rejection::{InQuery, Rejection};

const SHOWN: usize = 25;
const EARLIER_CALLS: usize = 5;

#[derive(Deserialize)]
pub(super) struct Options {
    decided: Option<String>,
}

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(options): InQuery<Options>,
) -> Page {
    let engine = doors.engine();
    let mut cards = Vec::new();
    let mut truncated = Vec::new();
    for status in [Status::Pending, Status::Unknown] {
        let filter = Filter {
            status: Some(status),
            unsettled: true,
            limit: SHOWN + 1,
            ..Filter::default()
        };
        let mut calls = engine.list(filter).await.map_err(Rejection::store)?;
        engine
            .add_stories(&mut calls)
            .await
            .map_err(Rejection::store)?;
        if calls.len() > SHOWN {
            truncated.push(status.name());
        }
        for call in calls
            .iter()
            .take(SHOWN)
            .rev()
            .filter(|call| call.needs_person() || status == Status::Unknown)
        {
            cards.push(card(&doors, &session, &doors.redacted(call), true).await?);
        }
    }
    let decided = match &options.decided {
        Some(id) => doors.engine().find(id).await.ok(),
        None => None,
    };
    let content = html! {
        h1 { "Needs you" }
        @if let Some(call) = decided {
            p class={ "banner " (call.status.name()) } role="status" { a href=(call_url(&call.id)) { (text(&call.tool)) } " is now " (badge(call.status)) }
        }
        p.banner.failed #stale role="alert" hidden { "This page cannot be brought up to date. Reload it." }
        div #waiting {
            p.empty #nothing hidden[!cards.is_empty()] { "Nothing is waiting. Approvals and unknown outcomes appear here as they come." }
            @for card in cards { (card) }
        }
        @for status in truncated { p { a href={ "/console/calls?status=" (status) } { "Older " (status) " calls are waiting too." } } }
    };
    Ok(layout::page(
        &session.operator,
        "/console",
        "Needs you",
        content,
    ))
}

/// All that an operator needs in order to decide on a call.
pub(super) async fn card(
    doors: &Doors,
    session: &Session,
    call: &CallView,
    in_inbox: bool,
) -> Result<Markup, Rejection> {
    let generation = doors.engine().generation();
    let is_gated = call.status == Status::Pending;
    let tool = generation
        .catalog
        .tools
        .get(generation.catalog.name_of(&call.tool));
    let approval = if is_gated { call.gate.as_ref() } else { None };
    let mut earlier = Vec::new();
    if call.run.is_some() {
        let tenant = Some(call.tenant.clone());
        let subject = Some(call.subject.clone());
        let before = Some(call.id.clone());
        let filter = Filter {
            tenant,
            subject,
            before,
            run: call.run.clone(),
            limit: EARLIER_CALLS,
            ..Filter::default()
        };
        earlier = doors
            .engine()
            .list(filter)
            .await
            .map_err(Rejection::store)?;
    }
    Ok(html! {
        article.card data-key={ (call.id) "-" (call.admitted_at) "-" (call.status.name()) } {
            div.title { h2 { a href=(call_url(&call.id)) { (text(&call.tool)) } } (badge(call.status)) span.faint { (time(call.admitted_at)) } }
            @if let Some(tool) = tool { p.faint { (interlock_json::clip(&tool.description.summary, 300)) } }
            div.columns {
                div { (parts::arguments(call)) }
                dl {
                    dt { "Asked by" } dd { (parts::asker(call)) }
                    @if let Some(gate) = approval {
                        dt { "Gated because" } dd { code { (text(&gate.why)) } }
                        dt { "Expires" } dd { (time(gate.expires_at)) }
                    } @else if let (true, Some(error)) = (call.is_damaged(), &call.error) {
                        dt { "Damaged" } dd { (text(&error.message)) }
                    } @else {
                        dt { "Last heard" } dd.small { @if let Some(event) = call.story.last() { (parts::event(event)) } }
                        dt { "What to do" } dd { "Look at the backend. If you say that it did not happen, a repeat is sent." }
                    }
                    @if call.is_write() {
                        dt { "Can be undone" }
                        dd { @match tool.and_then(|tool| tool.rollback.as_ref()) { Some(undo) => { "Yes, by " (undo.tool) }, None => strong.warn { "No" } } }
                    }
                    @if call.run.is_some() {
                        dt { "The run so far" }
                        dd {
                            (parts::run_link(call))
                            ul.plain { @for call in earlier.iter().rev() { li { a href=(call_url(&call.id)) { (text(&call.tool)) } " " (badge(call.status)) } } }
                        }
                    }
                }
            }
            @if !call.is_damaged() { (parts::decision(session, call, in_inbox)) }
        }
    })
}
