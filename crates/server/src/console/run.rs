//! A run as a timeline.

use axum::extract::State;
use interlock_engine::{Millis, Redaction, RunKey, RunView};
use interlock_json::clip;
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{self, badge, call_url, text, time};
use super::session::Session;
use super::{layout, rollback};
use crate::admin::runs::Owner;
use crate::auth::Operator;
use crate::doors::Doors;
use crate::rejection::{Handled, InQuery, Rejection};

/// In the query, since an id such as `..` cannot be in a path.
#[derive(Deserialize)]
pub(super) struct Named {
    id: String,
    tenant: Option<String>,
    subject: Option<String>,
}

impl Named {
    pub async fn lookup(self, doors: &Doors, operator: &Operator) -> Result<RunKey, Rejection> {
        let owner = Owner {
            tenant: self.tenant,
            subject: self.subject,
        };
        owner.run(doors, operator, self.id).await
    }
}

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(named): InQuery<Named>,
) -> Handled {
    let key = named.lookup(&doors, &session.operator).await?;
    let view = doors.engine().view_run(&key).await?;
    let run = &view.run;
    let undoing = rollback::preview_of_run(&doors, &session, &key).await?;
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
            div.title {
                h1 { "Run " (text(&run.id)) }
                span.badge { (view.state()) @if let Some(outcome) = run.outcome() { ": " (outcome) } }
            }
            p.faint {
                "Tenant " (text(&run.tenant))
                @if !run.subject.is_empty() { ", by " (text(&run.subject)) }
                ". Calls made: " (run.calls_made) "."
            }
            @if view.state() == "halted" { (parts::halt_warning(&view.halted_by)) (form("resume", "Resume")) }
            ol.timeline {
                @for (at, step) in steps(&doors, &view) { li { span.faint { (time(at)) } div { (step) } } }
            }
            @if let Some((preview, undoes_any)) = undoing {
                details.action {
                    summary { "Roll back the run" }
                    (preview)
                    @if undoes_any { (form("rollback", "Confirm")) }
                }
            }
        }
    };
    layout::page(
        &doors,
        &session,
        "/console/calls",
        &format!("Run {}", text(&run.id)),
        content,
    )
    .await
}

/// Its calls, each decision on one, and its own events, in the order of time.
fn steps(doors: &Doors, view: &RunView) -> Vec<(Millis, Markup)> {
    let generation = doors.engine().generation();
    let mut steps = Vec::new();
    for call in &view.calls {
        let call = call.redacted(&generation, Redaction::Whole);
        let arguments = call
            .arguments
            .as_raw()
            .string()
            .unwrap_or(call.arguments.as_str().into());
        let step = html! {
            a href=(call_url(&call.id)) { (text(&call.tool)) } " " (badge(call.status))
            span.faint { " " (parts::code(&call)) }
            div.faint { code { (text(&clip(&arguments, 200))) } }
            @for (label, link) in parts::ties(&call) { div.small { (label) " " (link) } }
        };
        steps.push((call.created_at, step));
        for event in call.story.iter().filter(|event| event.by.is_some()) {
            steps.push((
                event.at,
                html! { (text(&call.tool)) ": " (parts::event(event)) },
            ));
        }
    }
    steps.extend(
        view.story
            .iter()
            .map(|event| (event.at, parts::event(event))),
    );
    steps.sort_by_key(|(at, _)| *at);
    steps
}
