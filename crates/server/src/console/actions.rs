//! What the console's buttons do.

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use http::StatusCode;
use http::request::Parts;
use interlock_engine::{Action, Decision, Status};
use interlock_json::{Raw, WriteJson};

use super::page::{ErrorPage, Page};
use super::parts::{call_url, run_url};
use super::run::Named;
use super::session::{Form, Session};
use crate::admin::run_detached;
use crate::doors::Doors;
use crate::rejection::{InPath, InQuery, Rejection};

pub(super) async fn on_call(
    session: Session,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
    head: Parts,
    body: Body,
) -> Page {
    let form = session.form(&head, body).await?;
    let engine = doors.engine().clone();

    let decision = decision(session, &form);
    let admitted_at = form
        .get("admitted_at")
        .and_then(|time| time.parse().ok())
        .unwrap_or_default();
    let not_json = |why| {
        Rejection::bad_request(format!(
            "Nothing was done: the result is not JSON: {why}. Go back and correct it."
        ))
    };
    let result = form
        .get("result")
        .map(|text| Raw::new(text).map(|json| json.to_raw()))
        .transpose()
        .map_err(not_json)?;
    let action = match form.get("action") {
        Some("approve") => Action::Approve,
        Some("deny") => Action::Deny,
        Some("release") => Action::Release,
        Some("happened") => Action::Resolve {
            happened: true,
            result,
        },
        Some("not_happened") if result.is_none() => Action::Resolve {
            happened: false,
            result,
        },
        Some("not_happened") => {
            return Err(Rejection::bad_request(
                "Nothing was done: a call that did not happen has no result.",
            )
            .into());
        }
        Some("rollback") => {
            let (call, compensation) =
                run_detached(async move { engine.roll_back(&id, decision).await }).await?;
            // If it failed, its own page says why.
            let shown = if call.status == Status::RolledBack {
                call.id
            } else {
                compensation.id
            };
            return Ok(Redirect::to(&call_url(&shown)).into_response());
        }
        _ => return Err(no_action()),
    };
    let id = engine
        .decide_on(&id, admitted_at, action, decision)
        .await?
        .id;
    let page = if form.get("from").is_some() {
        format!("/console?decided={id}")
    } else {
        call_url(&id)
    };
    Ok(Redirect::to(&page).into_response())
}

pub(super) async fn on_run(
    session: Session,
    State(doors): State<Doors>,
    InQuery(named): InQuery<Named>,
    head: Parts,
    body: Body,
) -> Page {
    let form = session.form(&head, body).await?;
    let engine = doors.engine().clone();
    let run = named.lookup(&doors).await?;
    let decision = decision(session, &form);
    let page = run_url(&run.tenant, &run.subject, &run.id);
    match form.get("action") {
        Some("resume") => drop(engine.resume_run(&run, decision).await?),
        Some("rollback") => {
            let undone =
                run_detached(async move { engine.roll_back_run(&run, decision).await }).await?;
            if let Some(call) = undone.standing.first() {
                let why = undone.stopped_because.unwrap_or_default();
                let rolled_back = undone.rolled_back.len();
                let standing = undone.standing.len();
                let detail = format!(
                    "Rolled back: {rolled_back}. Still standing: {standing}. It stopped at {}. {why}",
                    call.tool
                );
                return Err(Rejection::new(StatusCode::CONFLICT, detail).into());
            }
        }
        _ => return Err(no_action()),
    }
    Ok(Redirect::to(&page).into_response())
}

fn decision(session: Session, form: &Form) -> Decision {
    Decision {
        by: session.operator,
        reason: form.get("reason").map(String::from),
    }
}

fn no_action() -> ErrorPage {
    Rejection::bad_request("The form names no action. Use one of its buttons.").into()
}
