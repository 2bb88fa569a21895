//! `/console/pauses`: the stop button.

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use http::StatusCode;
use http::request::Parts;
use interlock_engine::{Pause, PauseScope};
use maud::{Markup, html};

use super::form::no_action;
use super::layout;
use super::parts::{self, text, time};
use super::session::Session;
use crate::admin::pauses::{is_seen_by, lift_for, make_for, seen_by};
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection};

const PATH: &str = "/console/pauses";
const LIFTED_SHOWN: usize = 20;

pub(super) async fn show(session: Session, State(doors): State<Doors>) -> Handled {
    let operator = &session.operator;
    let holding = seen_by(operator, &doors).await?;
    let mut lifted = doors
        .engine()
        .lifted_pauses()
        .await
        .map_err(Rejection::store)?;
    lifted.retain(|pause| is_seen_by(operator, pause));
    let content = html! {
        h1 { "Pauses" }
        (new_pause_form(&doors, &session))
        @for pause in &holding {
            article.card {
                (summary(pause))
                @if pause.scope.tenant.is_some() || operator.tenants.is_none() {
                    details.action {
                        summary { "Lift" }
                        form method="post" action=(PATH) {
                            p { "New calls are taken again, and those that waited are sent." }
                            input type="hidden" name="proof" value=(session.proof);
                            input type="hidden" name="id" value=(pause.id);
                            button.primary name="action" value="lift" { "Confirm" }
                        }
                    }
                }
            }
        }
        @if !lifted.is_empty() {
            details {
                summary { "Lifted" }
                @for pause in lifted.iter().take(LIFTED_SHOWN) { section.card { (summary(pause)) } }
            }
        }
    };
    layout::page(&doors, &session, PATH, "Pauses", content).await
}

pub(super) async fn act(
    session: Session,
    State(doors): State<Doors>,
    head: Parts,
    body: Body,
) -> Handled {
    let form = session.form(&head, body).await?;
    let operator = &session.operator;
    match form.get("action") {
        Some("pause") => {
            let scope = PauseScope {
                tool: form.text("tool"),
                agent: form.text("agent"),
                tenant: form.text("tenant"),
                reads: form.get("reads").is_some(),
            };
            make_for(operator, &doors, scope, form.text("reason")).await?;
        }
        Some("lift") => {
            match lift_for(operator, &doors, form.get("id").unwrap_or_default()).await {
                Err(rejection) if rejection.status != StatusCode::NOT_FOUND => {
                    return Err(rejection);
                }
                _ => {}
            }
        }
        _ => return Err(no_action()),
    }
    Ok(Redirect::to(PATH).into_response())
}

fn summary(pause: &Pause) -> Markup {
    html! {
        h2 { (text(&pause.scope.in_words())) }
        @for event in [&pause.made].into_iter().chain(&pause.lifted) {
            p { span.faint { (time(event.at)) } " " (parts::event(event)) }
        }
    }
}

fn new_pause_form(doors: &Doors, session: &Session) -> Markup {
    let generation = doors.engine().generation();
    let catalog = &generation.catalog;
    html! {
        form.card method="post" action=(PATH) {
            p { "A pause stops matching writes on every gateway within a second. New ones are refused; approved ones and retries wait." }
            input type="hidden" name="proof" value=(session.proof);
            div.filters {
                label { "Tool" input name="tool" list="tools" placeholder="Any" autocomplete="off"; }
                label { "Agent" input name="agent" list="agents" placeholder="Any" autocomplete="off"; }
                label {
                    "Tenant"
                    @match &session.operator.tenants {
                        Some(tenants) => select name="tenant" { @for tenant in tenants { option { (tenant) } } },
                        None => input name="tenant" placeholder="Any" autocomplete="off";,
                    }
                }
            }
            datalist #tools { @for name in catalog.tools.keys() { option { (name) } } }
            datalist #agents { @for name in catalog.agents.keys() { option { (name) } } }
            div.filters {
                label { "Reason, which models are told" input name="reason" required maxlength="1000" autocomplete="off"; }
                label.check { input type="checkbox" name="reads"; "Reads too" }
                button.danger name="action" value="pause" { "Pause" }
            }
        }
    }
}
