//! One call's page.

use axum::extract::State;
use interlock_engine::Status;
use maud::html;

use super::page::Page;
use super::parts::{self, badge, call_url, text, time};
use super::session::Session;
use super::{inbox, layout};
use crate::doors::Doors;
use crate::rejection::{InPath, Rejection};

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
) -> Page {
    let call = doors.redacted(&doors.engine().find(&id).await?);
    let generation = doors.engine().generation();
    let contract = doors
        .engine()
        .contract_of(&call)
        .await
        .map_err(Rejection::store)?;
    let undo = generation
        .catalog
        .tools
        .get(generation.catalog.name_of(&call.tool))
        .and_then(|tool| tool.rollback.as_ref());
    let can_be_undone =
        call.status == Status::Succeeded && call.compensates.is_none() && !call.was_already_done;
    let confirmed = |action, label, effect: &str| {
        let button = html! { button.primary name="action" value=(action) { "Confirm" } };
        let seen = html! { input type="hidden" name="admitted_at" value=(call.admitted_at); };
        html! { details.action { summary { (label) } p { (effect) } (parts::form(&session, &call_url(&call.id), seen, button)) } }
    };
    let content = html! {
        p.faint { "Call " code { (call.id) } }
        @if matches!(call.status, Status::Pending | Status::Unknown) {
            (inbox::card(&doors, &session, &call, false).await?)
        } @else {
            article.card {
                div.title { h1 { (text(&call.tool)) } (badge(call.status)) span.faint { (time(call.created_at)) } }
                @if let Some(error) = &call.error { p { code { (error.code) } " " (text(&error.message)) } }
                @for warning in &call.warnings { p.warn { (text(warning)) } }
                div.columns {
                    div { (parts::arguments(&call)) @if let Some(output) = &call.output { h3 { "Result" } (parts::result(output.result().as_raw())) } }
                    dl {
                        dt { "Asked by" } dd { (parts::asker(&call)) }
                        @if call.run.is_some() { dt { "Run" } dd { (parts::run_link(&call)) } }
                        dt { "Attempts" } dd { (call.attempts) }
                        @for (label, other) in [("Undoes", &call.compensates), ("Undone by", &call.undone_by)] {
                            @if let Some(other) = other { dt { (label) } dd { a href=(call_url(other)) { (other) } } }
                        }
                    }
                }
                @if can_be_undone && let Some(undo) = undo { (confirmed("rollback", "Roll back", &format!("This calls {}, once.", undo.tool))) }
                @if call.can_be_released() { (confirmed("release", "Release", "The same operation can then be made a second time, under a new key.")) }
            }
        }
        section.card {
            h2 { "Story" }
            ol.timeline { @for event in &call.story { li { span.faint { (time(event.at)) } div { (parts::event(event)) } } } }
            @if let Some(contract) = contract { details { summary { "The contract that it ran under" } (parts::json(contract.as_raw())) } }
        }
    };
    Ok(layout::page(
        &session.operator,
        "/console/calls",
        &text(&call.tool),
        content,
    ))
}
