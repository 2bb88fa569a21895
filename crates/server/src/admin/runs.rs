//! `/v1/admin/runs`.

use std::collections::BTreeSet;

use axum::body::Body;
use axum::extract::State;
use http::StatusCode;
use interlock_engine::{CallView, Caller, RunKey, RunView};
use interlock_json::{ObjectWriter, RawJson};
use serde::Deserialize;

use super::action::{read, run_detached};
use crate::auth::Operator;
use crate::doors::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};

/// How many subjects an operator is given to choose from.
const SUBJECTS_NAMED: usize = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Owner {
    pub tenant: Option<String>,
    pub subject: Option<String>,
}

impl Owner {
    /// The subject need be named only if several have a run of this name.
    pub async fn run(
        self,
        doors: &Doors,
        operator: &Operator,
        id: String,
    ) -> Result<RunKey, Rejection> {
        let usual = operator.only_tenant().unwrap_or(Caller::DEFAULT_TENANT);
        let tenant = self.tenant.unwrap_or_else(|| usual.into());
        if !operator.sees(&tenant) {
            return Err(Rejection::not_found(
                "None of your tenants has this run. Name the tenant.",
            ));
        }
        let mut subjects = BTreeSet::from_iter(self.subject);
        if subjects.is_empty() {
            let found = doors
                .engine()
                .run_subjects(&tenant, &id, SUBJECTS_NAMED)
                .await;
            subjects.extend(found.map_err(Rejection::store)?);
        }
        if subjects.len() > 1 {
            return Err(Rejection::new(
                StatusCode::CONFLICT,
                format!(
                    "Several callers have a run of this name. Choose one with subject: {subjects:?}."
                ),
            ));
        }
        Ok(RunKey::named(
            &tenant,
            &subjects.pop_first().unwrap_or_default(),
            &id,
        ))
    }
}

pub(crate) async fn show(
    operator: Operator,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
    InQuery(owner): InQuery<Owner>,
) -> Handled {
    let run = owner.run(&doors, &operator, id).await?;
    let view = doors.engine().view_run(&run).await?;
    Ok(json(timeline(&doors, &view)))
}

pub(crate) async fn act(
    operator: Operator,
    State(doors): State<Doors>,
    InPath((id, action)): InPath<(String, String)>,
    InQuery(owner): InQuery<Owner>,
    body: Body,
) -> Handled {
    let body = read(&doors, body).await?;
    let decision = operator.decision(Fields::parse(&body, &["reason"])?.string("reason")?);
    let engine = doors.engine().clone();
    let run = owner.run(&doors, &operator, id.clone()).await?;
    match action.as_str() {
        "resume" => Ok(json(timeline(
            &doors,
            &engine.resume_run(&run, decision).await?,
        ))),
        "rollback" => {
            let undone =
                run_detached(async move { engine.roll_back_run(&run, decision).await }).await?;
            let report = ObjectWriter::new()
                .field("run", id)
                .field("complete", undone.standing.is_empty())
                .field("rolled_back", overviews(&doors, &undone.rolled_back));
            Ok(json(
                report
                    .field("standing", overviews(&doors, &undone.standing))
                    .field("stopped_because", undone.stopped_because)
                    .finish(),
            ))
        }
        _ => Err(Rejection::not_found(
            "The actions on a run are rollback and resume.",
        )),
    }
}

fn timeline(doors: &Doors, view: &RunView) -> RawJson {
    let RunView {
        run,
        calls,
        story,
        halted_by,
    } = view;
    let state = view.state();
    ObjectWriter::new()
        .field("run", &run.id)
        .field("tenant", &run.tenant)
        .field("subject", &run.subject)
        .field("state", state)
        .field("outcome", run.outcome())
        .field("halted_by", halted_by)
        .field("calls_made", run.calls_made)
        .field(
            "calls",
            calls
                .iter()
                .map(|call| doors.redacted(call))
                .map(|call| call.overview().field("story", &call.story))
                .collect::<Vec<_>>(),
        )
        .field("story", story)
        .finish()
}

pub(super) fn overviews(doors: &Doors, calls: &[CallView]) -> Vec<ObjectWriter> {
    calls
        .iter()
        .map(|call| doors.redacted(call).overview())
        .collect()
}
