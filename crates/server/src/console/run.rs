//! A run as a timeline.

use axum::extract::State;
use interlock_engine::{Redaction, RunKey, Status};
use interlock_json::clip;
use maud::html;
use serde::Deserialize;

use super::layout;
use super::page::Page;
use super::parts::{self, badge, call_url, text, time};
use super::session::Session;
use crate::admin::runs::Owner;
use crate::doors::Doors;
use crate::rejection::{InQuery, Rejection};

/// In the query, since an id such as `..` cannot be in a path.
#[derive(Deserialize)]
pub(super) struct Named {
    id: String,
    tenant: Option<String>,
    subject: Option<String>,
}

impl Named {
    pub async fn lookup(self, doors: &Doors) -> Result<RunKey, Rejection> {
        Owner {
            tenant: self.tenant,
            subject: self.subject,
        }
        .run(doors, self.id)
        .await
    }
}

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(named): InQuery<Named>,
) -> Page {
    let view = doors
        .engine()
        .view_run(&named.lookup(&doors).await?)
        .await?;
    let run = &view.run;
    let generation = doors.engine().generation();
    let mut steps = Vec::new();
    for call in view
        .calls
        .iter()
        .map(|call| call.redacted(&generation, Redaction::Whole))
    {
        steps.push((
            call.created_at,
            html! {
                a href=(call_url(&call.id)) { (text(&call.tool)) } " " (badge(call.status))
                span.faint { " " (parts::code(&call)) }
                div.faint { code { (text(&clip(&call.arguments.as_raw().string().unwrap_or(call.arguments.as_str().into()), 200))) } }
            },
        ));
        let decisions = call.story.iter().filter(|event| event.by.is_some());
        steps.extend(decisions.map(|event| {
            (
                event.at,
                html! { (text(&call.tool)) ": " (parts::event(event)) },
            )
        }));
    }
    steps.extend(
        view.story
            .iter()
            .map(|event| (event.at, parts::event(event))),
    );
    steps.sort_by_key(|(at, _)| *at);
    let has_writes = view.calls.iter().any(|call| {
        call.is_write() && call.status == Status::Succeeded && call.compensates.is_none()
    });
    let form = |action, label| {
        let button = html! { button.primary name="action" value=(action) { (label) } };
        parts::form(
            &session,
            &parts::run_url(&run.tenant, &run.subject, &run.id),
            html! {},
            button,
        )
    };
    let content = html! {
        article.card {
            div.title { h1 { "Run " (text(&run.id)) } span.badge { (view.state()) @if let Some(outcome) = run.outcome() { ": " (outcome) } } }
            p.faint { "Tenant " (text(&run.tenant)) @if !run.subject.is_empty() { ", by " (text(&run.subject)) } ". Calls made: " (run.calls_made) "." }
            ol.timeline { @for (at, step) in steps { li { span.faint { (time(at)) } div { (step) } } } }
            @if view.state() == "halted" { p.warn { "It is halted by " (view.halted_by.join(", ")) "." } (form("resume", "Resume")) }
            @if has_writes {
                details.action {
                    summary { "Roll back the run" }
                    p { "This undoes its writes, newest first, and stops at one that cannot be undone." }
                    (form("rollback", "Confirm"))
                }
            }
        }
    };
    Ok(layout::page(
        &session.operator,
        "/console/calls",
        &format!("Run {}", text(&run.id)),
        content,
    ))
}
