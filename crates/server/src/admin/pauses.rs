//! `/v1/admin/pauses`.

use axum::body::Body;
use axum::extract::State;
use http::StatusCode;
use interlock_engine::{Caller, Pause, PauseScope, no_such_pause};
use interlock_json::{ObjectWriter, WriteJson};

use super::action::{read, run_detached};
use crate::auth::Operator;
use crate::doors::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, Rejection, json};

pub(crate) async fn list(operator: Operator, State(doors): State<Doors>) -> Handled {
    let pauses = seen_by(&operator, &doors).await?;
    Ok(json(ObjectWriter::new().field("pauses", pauses).finish()))
}

pub(crate) async fn make(operator: Operator, State(doors): State<Doors>, body: Body) -> Handled {
    let body = read(&doors, body).await?;
    let fields = Fields::parse(&body, &["tool", "agent", "tenant", "reads", "reason"])?;
    let scope = PauseScope {
        tool: fields.string("tool")?,
        agent: fields.string("agent")?,
        tenant: fields.string("tenant")?,
        reads: fields.boolean("reads")? == Some(true),
    };
    let pause = make_for(&operator, &doors, scope, fields.string("reason")?).await?;
    Ok(json(pause.to_raw()))
}

pub(crate) async fn lift(
    operator: Operator,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
) -> Handled {
    Ok(json(lift_for(&operator, &doors, &id).await?.to_raw()))
}

/// Those that stop some of the operator's calls.
pub(crate) async fn seen_by(operator: &Operator, doors: &Doors) -> Result<Vec<Pause>, Rejection> {
    let mut pauses = doors.engine().pauses().await.map_err(Rejection::store)?;
    pauses.retain(|pause| is_seen_by(operator, pause));
    Ok(pauses)
}

pub(crate) fn is_seen_by(operator: &Operator, pause: &Pause) -> bool {
    pause
        .scope
        .tenant
        .as_ref()
        .is_none_or(|tenant| operator.sees(tenant))
}

pub(crate) async fn make_for(
    operator: &Operator,
    doors: &Doors,
    scope: PauseScope,
    reason: Option<String>,
) -> Result<Pause, Rejection> {
    for (field, name) in [
        ("tool", &scope.tool),
        ("agent", &scope.agent),
        ("tenant", &scope.tenant),
    ] {
        if let Some(Err(rule)) = name.as_deref().map(Caller::check_label) {
            return Err(Rejection::bad_request(format!(
                "Nothing was paused: {field} {rule}."
            )));
        }
    }
    match &scope.tenant {
        None => operator.require_all_tenants("Nothing was paused: with no tenant, that is for")?,
        Some(tenant) if operator.sees(tenant) => {}
        Some(_) => {
            let detail = "Nothing was paused: you are no operator of that tenant.";
            return Err(Rejection::new(StatusCode::FORBIDDEN, detail));
        }
    }
    if reason
        .as_ref()
        .is_none_or(|reason| reason.trim().is_empty())
    {
        return Err(Rejection::bad_request(
            "Nothing was paused: give a reason, for whoever finds it.",
        ));
    }
    let engine = doors.engine().clone();
    let decision = operator.decision(reason);
    run_detached(async move { engine.pause(scope, decision).await }).await
}

pub(crate) async fn lift_for(
    operator: &Operator,
    doors: &Doors,
    id: &str,
) -> Result<Pause, Rejection> {
    let pause = doors.engine().find_pause(id).await?;
    if !is_seen_by(operator, &pause) {
        return Err(no_such_pause().into());
    }
    if pause.scope.tenant.is_none() {
        operator.require_all_tenants("This pause is for")?;
    }
    Ok(doors.engine().lift(pause, operator.decision(None)).await?)
}
