//! `/v1/admin/calls`.

use axum::body::Body;
use axum::extract::State;
use interlock_engine::{Action, CallView, Filter, Redaction, Refusal, Status};
use interlock_json::{ObjectWriter, WriteJson};
use serde::Deserialize;

use super::{Operator, read, run_detached};
use crate::doors::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};

/// The version of a line of an export. Fields may be added without changing it.
const EXPORT_VERSION: u32 = 1;
const EXPORT_PAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    pub status: Option<String>,
    pub tool: Option<String>,
    pub tenant: Option<String>,
    pub run: Option<String>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

impl Search {
    /// One page, and the cursor of the next.
    pub async fn find(self, doors: &Doors) -> Result<(Vec<CallView>, Option<String>), Rejection> {
        let given = |field: Option<String>| field.filter(|text| !text.is_empty());
        let before = given(self.cursor);
        let unknown = || {
            Rejection::bad_request(format!(
                "status must be one of: {}.",
                Status::ALL.map(Status::name).join(", ")
            ))
        };
        let status = given(self.status)
            .map(|name| Status::from_name(&name).ok_or_else(unknown))
            .transpose()?;
        let limit = self.limit.unwrap_or(100).clamp(1, 1000);
        let engine = doors.engine();
        if before.is_some() {
            let cursor = Filter {
                id: before.clone(),
                limit: 1,
                ..Filter::default()
            };
            if engine
                .list(cursor)
                .await
                .map_err(Rejection::store)?
                .is_empty()
            {
                let why = "The cursor is not the `next` of a list, or its call has been pruned.";
                return Err(Rejection::bad_request(why));
            }
        }
        let filter = Filter {
            status,
            tool: given(self.tool),
            tenant: given(self.tenant),
            run: given(self.run),
            before,
            limit: limit + 1,
            ..Filter::default()
        };
        let mut calls = engine.list(filter).await.map_err(Rejection::store)?;
        let next = (calls.len() > limit).then(|| calls[limit - 1].id.clone());
        calls.truncate(limit);
        Ok((calls, next))
    }
}

pub(crate) async fn list(
    _: Operator,
    State(doors): State<Doors>,
    InQuery(search): InQuery<Search>,
) -> Handled {
    let (calls, next) = search.find(&doors).await?;
    Ok(json(
        ObjectWriter::new()
            .field("calls", super::runs::overviews(&doors, &calls))
            .field("next", next)
            .finish(),
    ))
}

/// As [`list`], with results and stories, and with nothing sensitive even of a pending call.
pub(crate) async fn export(
    _: Operator,
    State(doors): State<Doors>,
    InQuery(search): InQuery<Search>,
) -> Handled {
    let (calls, mut next) = search.find(&doors).await?;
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
    _: Operator,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
) -> Handled {
    let call = doors.engine().find(&id).await?;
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
    let decision = operator.decision(&fields)?;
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
