//! `/v1/admin/calls`.

use axum::body::Body;
use axum::extract::State;
use interlock_engine::{Action, Call, Filter, Status};
use interlock_json::{ObjectWriter, WriteJson};
use serde::Deserialize;

use super::{Operator, read, to_the_end};
use crate::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    status: Option<String>,
    tool: Option<String>,
    tenant: Option<String>,
    run: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

pub(crate) async fn list(
    _: Operator,
    State(doors): State<Doors>,
    InQuery(search): InQuery<Search>,
) -> Handled {
    let [status, tool, tenant, run, before] =
        [search.status, search.tool, search.tenant, search.run, search.cursor]
            .map(|given| given.filter(|text| !text.is_empty()));
    let unknown = || {
        Rejection::bad_request(format!(
            "status must be one of: {}.",
            Status::ALL.map(Status::name).join(", ")
        ))
    };
    let status = status.map(|name| Status::from_name(&name).ok_or_else(unknown)).transpose()?;
    let limit = search.limit.unwrap_or(100).clamp(1, 1000);
    let ledger = doors.engine().ledger().await;
    if let Some(cursor) = &before {
        ledger.find(cursor).await.map_err(Rejection::store)?.ok_or_else(|| {
            Rejection::bad_request("The cursor is not the `next` of a list, or its call has been pruned.")
        })?;
    }
    let mut calls = ledger
        .list(Filter { status, tool, tenant, run, before, limit: limit + 1, ..Filter::default() })
        .await
        .map_err(Rejection::store)?;
    let next = (calls.len() > limit).then(|| calls[limit - 1].id.clone());
    calls.truncate(limit);
    Ok(json(
        ObjectWriter::new()
            .field("calls", calls.iter().map(Call::overview).collect::<Vec<_>>())
            .field("next", next)
            .finish(),
    ))
}

pub(crate) async fn show(_: Operator, State(doors): State<Doors>, InPath(id): InPath<String>) -> Handled {
    let call = doors.engine().find(&id).await?;
    let contract = doors.engine().ledger().await.contract_of(&call).await.map_err(Rejection::store)?;
    Ok(json(call.in_full().field("definition", contract.map(|kept| kept.text)).finish()))
}

pub(crate) async fn act(
    operator: Operator,
    State(doors): State<Doors>,
    InPath((id, action)): InPath<(String, String)>,
    body: Body,
) -> Handled {
    let body = read(&doors, body).await?;
    let fields = Fields::parse(
        &body,
        if action == "resolve" { &["happened", "result", "reason"] } else { &["reason"] },
    )?;
    let (engine, decision) = (doors.engine().clone(), operator.decision(&fields)?);
    let action = match action.as_str() {
        "approve" => Action::Approve,
        "deny" => Action::Deny,
        "release" => Action::Release,
        "resolve" => resolution(&fields)?,
        "rollback" => {
            let (call, compensation) =
                to_the_end(async move { engine.roll_back(&id, decision).await }).await?;
            return Ok(json(call.in_full().field("compensation", compensation.to_json()).finish()));
        }
        _ => {
            return Err(Rejection::not_found(
                "The actions on a call are approve, deny, resolve, release and rollback.",
            ));
        }
    };
    Ok(json(engine.decide(&id, action, decision).await?.in_full().finish()))
}

fn resolution(fields: &Fields) -> Result<Action, Rejection> {
    match (fields.0.get("happened").map(|happened| happened.text()), fields.0.given("result")) {
        (Some("true"), result) => {
            Ok(Action::Resolve { happened: true, result: result.map(|result| result.to_raw()) })
        }
        (Some("false"), None) => Ok(Action::Resolve { happened: false, result: None }),
        (Some("false"), Some(_)) => Err(Rejection::bad_request("A call that did not happen has no result.")),
        _ => Err(Rejection::bad_request("happened must be true or false.")),
    }
}
