//! One call's page.

use axum::extract::State;
use interlock_engine::{CallView, RunKey, Status};
use maud::{Markup, html};

use super::card::{self, Place};
use super::parts::{self, badge, text, time};
use super::session::Session;
use super::{layout, rollback};
use crate::doors::Doors;
use crate::rejection::{Handled, InPath, Rejection};

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
) -> Handled {
    let call = doors.redacted(&doors.find_for(&session.operator, &id).await?);
    let contract = doors
        .engine()
        .contract_of(&call)
        .await
        .map_err(Rejection::store)?;
    let head = if card::is_open(&call) {
        html! { div #waiting { (card::of(&doors, &session, &call, Place::OwnPage).await?) } }
    } else {
        settled(&doors, &session, &call).await?
    };
    let content = html! {
        p.faint { "Call " code { (call.id) } }
        (head)
        (super::observed::of_call(&call))
        section.card {
            h2 { "Story" }
            ol.timeline #story data-live {
                @for event in &call.story {
                    li { span.faint { (time(event.at)) } div { (parts::event(event)) } }
                }
            }
            @if let Some(contract) = contract {
                details { summary { "The contract that it ran under" } (parts::json(contract.as_raw())) }
            }
        }
    };
    layout::page(
        &doors,
        &session,
        "/console/calls",
        &text(&call.tool),
        content,
    )
    .await
}

async fn settled(doors: &Doors, session: &Session, call: &CallView) -> Result<Markup, Rejection> {
    let engine = doors.engine();
    let mut halted_by = Vec::new();
    if let Some(run) = &call.run {
        let key = RunKey::named(&call.tenant, &call.subject, run);
        halted_by = engine.halted_by(key).await.map_err(Rejection::store)?;
    }
    let has_effect = call.is_write() && call.status == Status::Succeeded;
    let may_release =
        call.can_be_released() && engine.may_settle(&session.operator.person, call).is_ok();
    let confirm = |action| {
        let button = html! { button.primary name="action" value=(action) { "Confirm" } };
        parts::call_form(session, call, html! {}, button)
    };
    let decision = call.story.iter().rev().find(|event| event.by.is_some());
    Ok(html! {
        article.card {
            div.title { h1 { (text(&call.tool)) } (badge(call.status)) span.faint { (time(call.created_at)) } }
            @if let Some(event) = decision { p role="status" { (parts::event(event)) } }
            @if let Some(error) = &call.error { p { code { (error.code) } " " (text(&error.message)) } }
            @for warning in &call.warnings { p.warn { (text(warning)) } }
            div.columns {
                div {
                    (parts::arguments(call))
                    @if let Some(output) = &call.output { h3 { "Result" } (parts::result(output.result().as_raw())) }
                }
                dl {
                    dt { "Asked by" } dd { (parts::asker(call)) }
                    @if call.run.is_some() { dt { "Run" } dd { (parts::run_link(call)) (parts::halt_warning(&halted_by)) } }
                    @if let Some(gate) = &call.gate { dt { "Was gated because" } dd { code { (text(&gate.why)) } } }
                    dt { "Attempts" } dd { (call.attempts) }
                    @for (label, link) in parts::ties(call) { dt { (label) } dd { (link) } }
                }
            }
            @if has_effect && call.compensates.is_none() {
                details.action {
                    summary { "Roll back" }
                    @match rollback::preview(doors, session, call).await {
                        Ok(compensation) => { p { "This makes one call:" } (compensation) (confirm("rollback")) },
                        Err(why) => p { (why) },
                    }
                }
            }
            @if may_release {
                details.action {
                    summary { "Release" }
                    p { "The same operation can then be made a second time, under a new key." }
                    (confirm("release"))
                }
            }
        }
    })
}
