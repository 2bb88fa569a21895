//! `/v1/admin/calls`.

use axum::body::Body;
use axum::extract::State;
use interlock_engine::{Action, Redaction, Refusal};
use interlock_json::{ObjectWriter, WriteJson};

use super::action::{read, run_detached};
use super::search::Search;
use crate::auth::Operator;
use crate::doors::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};

/// The version of a line of an export. Fields may be added without changing it.
const EXPORT_VERSION: u32 = 1;
const EXPORT_PAGE_BYTES: usize = 8 << 20;

pub(crate) async fn list(
    operator: Operator,
    State(doors): State<Doors>,
    InQuery(search): InQuery<Search>,
) -> Handled {
    let (calls, next) = search.find(&doors, &operator).await?;
    Ok(json(
        ObjectWriter::new()
            .field("calls", super::runs::overviews(&doors, &calls))
            .field("next", next)
            .finish(),
    ))
}

/// As [`list`], with results and stories, and with nothing sensitive even of a pending call.
pub(crate) async fn export(
    operator: Operator,
    State(doors): State<Doors>,
    InQuery(search): InQuery<Search>,
) -> Handled {
    let (calls, mut next) = search.find(&doors, &operator).await?;
    let generation = doors.engine().generation();
    let mut lines = Vec::new();
    let mut bytes = 0;
    for listed in calls {
        let call = match doors.engine().find(&listed.id).await {
            // It was pruned meanwhile.
            Err(Refusal::NotFound(_)) => continue,
            found => found?,
        };
        let line = call
            .redacted(&generation, Redaction::Whole)
            .in_full()
            .field("version", EXPORT_VERSION)
            .finish();
        bytes += line.as_str().len();
        lines.push(line);
        if bytes > EXPORT_PAGE_BYTES {
            next = Some(call.id);
            break;
        }
    }
    Ok(json(
        ObjectWriter::new()
            .field("calls", lines)
            .field("next", next)
            .finish(),
    ))
}

pub(crate) async fn show(
    operator: Operator,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
) -> Handled {
    let call = doors.find_for(&operator, &id).await?;
    let contract = doors
        .engine()
        .contract_of(&call)
        .await
        .map_err(Rejection::store)?;
    Ok(json(
        doors
            .redacted(&call)
            .in_full()
            .field("definition", contract)
            .finish(),
    ))
}

pub(crate) async fn act(
    operator: Operator,
    State(doors): State<Doors>,
    InPath((id, action)): InPath<(String, String)>,
    body: Body,
) -> Handled {
    let body = read(&doors, body).await?;
    let known: &[&str] = if action == "resolve" {
        &["happened", "result", "reason"]
    } else {
        &["reason"]
    };
    let fields = Fields::parse(&body, known)?;
    let engine = doors.engine().clone();
    let decision = operator.decision(fields.string("reason")?);
    if operator.tenants.is_some() {
        doors.find_for(&operator, &id).await?;
    }
    let action = match action.as_str() {
        "approve" => Action::Approve,
        "deny" => Action::Deny,
        "release" => Action::Release,
        "resolve" => resolution(&fields)?,
        "rollback" => {
            let (call, compensation) =
                run_detached(async move { engine.roll_back(&id, decision).await }).await?;
            let recorded = doors
                .engine()
                .find(&compensation.id)
                .await
                .map(|call| doors.redacted(&call).answer());
            let compensation = recorded.unwrap_or(compensation).to_json();
            return Ok(json(
                doors
                    .redacted(&call)
                    .in_full()
                    .field("compensation", compensation)
                    .finish(),
            ));
        }
        _ => {
            return Err(Rejection::not_found(
                "The actions on a call are approve, deny, resolve, release and rollback.",
            ));
        }
    };
    let call = engine.decide(&id, action, decision).await?;
    Ok(json(doors.redacted(&call).in_full().finish()))
}

fn resolution(fields: &Fields) -> Result<Action, Rejection> {
    match (
        fields.0.get("happened").map(|happened| happened.text()),
        fields.0.given("result"),
    ) {
        (Some("true"), result) => Ok(Action::Resolve {
            happened: true,
            result: result.map(|result| result.to_raw()),
        }),
        (Some("false"), None) => Ok(Action::Resolve {
            happened: false,
            result: None,
        }),
        (Some("false"), Some(_)) => Err(Rejection::bad_request(
            "A call that did not happen has no result.",
        )),
        _ => Err(Rejection::bad_request("happened must be true or false.")),
    }
}
