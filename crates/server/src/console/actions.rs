//! What the console's buttons do. None leads to a page on which another call can be decided.

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use http::StatusCode;
use http::request::Parts;
use interlock_engine::{Action, CallView, Event, EventKind, Refusal, Status};
use interlock_json::{Raw, WriteJson};

use super::form::{Form, no_action};
use super::parts::{call_url, run_url};
use super::run::Named;
use super::session::Session;
use super::{layout, rollback};
use crate::admin::run_detached;
use crate::auth::Operator;
use crate::doors::Doors;
use crate::rejection::{Handled, InPath, InQuery, Rejection};

pub(super) async fn on_call(
    session: Session,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
    head: Parts,
    body: Body,
) -> Handled {
    let form = session.form(&head, body).await?;
    let operator = &session.operator;
    let id = doors.find_for(operator, &id).await?.id;
    if form.get("action") == Some("rollback") {
        return roll_back(&doors, operator, &form, id).await;
    }
    let (action, kind) = action_of(&form)?;
    let admitted_at = form
        .get("admitted_at")
        .and_then(|time| time.parse().ok())
        .unwrap_or_default();
    let engine = doors.engine();
    match engine
        .decide_on(
            &id,
            admitted_at,
            action,
            operator.decision(form.text("reason")),
        )
        .await
    {
        Ok(_) => {}
        Err(Refusal::WrongState(why)) => {
            check_is_repeat(&engine.find(&id).await?, operator, kind, admitted_at, &why)?
        }
        Err(refusal) => return Err(refusal.into()),
    }
    Ok(Redirect::to(&call_url(&id)).into_response())
}

pub(super) async fn on_run(
    session: Session,
    State(doors): State<Doors>,
    InQuery(named): InQuery<Named>,
    head: Parts,
    body: Body,
) -> Handled {
    let form = session.form(&head, body).await?;
    let engine = doors.engine().clone();
    let run = named.lookup(&doors, &session.operator).await?;
    let decision = session.operator.decision(form.text("reason"));
    let page = run_url(&run.tenant, &run.subject, &run.id);
    match form.get("action") {
        Some("resume") => match engine.resume_run(&run, decision).await {
            // It is not halted, as after a double click.
            Ok(_) | Err(Refusal::WrongState(_)) => Ok(Redirect::to(&page).into_response()),
            Err(refusal) => Err(refusal.into()),
        },
        Some("rollback") => {
            let done =
                run_detached(async move { engine.roll_back_run(&run, decision).await }).await?;
            layout::page(
                &doors,
                &session,
                "/console/calls",
                "Rollback",
                rollback::report(&done, &page),
            )
            .await
        }
        _ => Err(no_action()),
    }
}

async fn roll_back(doors: &Doors, operator: &Operator, form: &Form, id: String) -> Handled {
    let engine = doors.engine().clone();
    let decision = operator.decision(form.text("reason"));
    let original = id.clone();
    let done = run_detached(async move { engine.roll_back(&original, decision).await }).await;
    let shown = match done {
        _ if doors.engine().find(&id).await?.status == Status::RolledBack => id,
        // Its own page says why it failed.
        Ok((_, compensation)) => compensation.id,
        Err(rejection) => return Err(rejection),
    };
    Ok(Redirect::to(&call_url(&shown)).into_response())
}

/// Also gives what the story calls it.
fn action_of(form: &Form) -> Result<(Action, EventKind), Rejection> {
    let not_json = |why| {
        Rejection::bad_request(format!(
            "Nothing was done: the result is not JSON: {why}. Correct it."
        ))
    };
    let result = form
        .get("result")
        .map(Raw::new)
        .transpose()
        .map_err(not_json)?;
    let result = result.map(|json| json.to_raw());
    Ok(match form.get("action") {
        Some("approve") => (Action::Approve, EventKind::Approved),
        Some("deny") => (Action::Deny, EventKind::Denied),
        Some("release") => (Action::Release, EventKind::Released),
        Some("happened") => (
            Action::Resolve {
                happened: true,
                result,
            },
            EventKind::ResolvedAsHappened,
        ),
        Some("not_happened") if result.is_some() => {
            return Err(Rejection::bad_request(
                "Nothing was done: a call that did not happen has no result.",
            ));
        }
        Some("not_happened") => (
            Action::Resolve {
                happened: false,
                result,
            },
            EventKind::ResolvedAsNotHappened,
        ),
        _ => return Err(no_action()),
    })
}

/// A second click is no failure. Otherwise it fails with `why`, and with who has decided.
fn check_is_repeat(
    call: &CallView,
    operator: &Operator,
    kind: EventKind,
    admitted_at: i64,
    why: &str,
) -> Result<(), Rejection> {
    let is_decision = |event: &&Event| event.by.is_some() && event.at >= call.admitted_at;
    let decisions = Vec::from_iter(call.story.iter().filter(is_decision));
    let mut latest = decisions
        .iter()
        .rev()
        .take_while(|event| event.kind == kind);
    let is_own = |event: &&Event| event.by.as_ref() == Some(&operator.person.name);
    if call.admitted_at == admitted_at && latest.any(is_own) {
        return Ok(());
    }
    let by_whom = decisions.last().map(|event| {
        let what = event.kind.name().replace('_', " ");
        format!(
            " It was {what} by {}.",
            event.by.as_deref().unwrap_or_default()
        )
    });
    let detail = format!("Nothing was done. {why}{}", by_whom.unwrap_or_default());
    Err(Rejection::new(StatusCode::CONFLICT, detail))
}
