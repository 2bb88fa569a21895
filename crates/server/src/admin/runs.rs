//! `/v1/admin/runs`.

use axum::body::Body;
use axum::extract::State;
use interlock_engine::{Call, Caller, RunLookup, RunView};
use interlock_json::{ObjectWriter, RawJson};
use serde::Deserialize;

use super::{Operator, read, to_the_end};
use crate::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Owner {
    tenant: Option<String>,
}

impl Owner {
    fn run(self, id: String) -> RunLookup {
        let tenant = self.tenant.unwrap_or_else(|| Caller::DEFAULT_TENANT.into());
        RunLookup { tenant, subject: String::new(), id, is_series: false, with_calls: true }
    }
}

pub(crate) async fn show(
    _: Operator,
    State(doors): State<Doors>,
    InPath(id): InPath<String>,
    InQuery(owner): InQuery<Owner>,
) -> Handled {
    Ok(json(timeline(&doors.engine().view_run(&owner.run(id)).await?)))
}

pub(crate) async fn act(
    operator: Operator,
    State(doors): State<Doors>,
    InPath((id, action)): InPath<(String, String)>,
    InQuery(owner): InQuery<Owner>,
    body: Body,
) -> Handled {
    let decision = operator.decision(&Fields::parse(&read(&doors, body).await?, &["reason"])?)?;
    let (engine, run) = (doors.engine().clone(), owner.run(id.clone()));
    match action.as_str() {
        "resume" => Ok(json(timeline(&engine.resume_run(&run, decision).await?))),
        "rollback" => {
            let undone = to_the_end(async move { engine.roll_back_run(&run, decision).await }).await?;
            let report = ObjectWriter::new()
                .field("run", id)
                .field("complete", undone.standing.is_empty())
                .field("rolled_back", overviews(&undone.rolled_back));
            Ok(json(
                report
                    .field("standing", overviews(&undone.standing))
                    .field("stopped_because", undone.stopped_because)
                    .finish(),
            ))
        }
        _ => Err(Rejection::not_found("The actions on a run are rollback and resume.")),
    }
}

fn timeline(RunView { run, calls, halted_by }: &RunView) -> RawJson {
    let state = match (&run.outcome, halted_by.is_empty()) {
        (Some(_), _) => "closed",
        (None, false) => "halted",
        (None, true) => "open",
    };
    ObjectWriter::new()
        .field("run", &run.id)
        .field("tenant", &run.tenant)
        .field("state", state)
        .field("outcome", &run.outcome)
        .field("halted_by", halted_by)
        .field("calls_made", run.calls_made)
        .field(
            "calls",
            calls.iter().map(|call| call.overview().field("story", &call.story)).collect::<Vec<_>>(),
        )
        .field("story", &run.story)
        .finish()
}

fn overviews(calls: &[Call]) -> Vec<ObjectWriter> {
    calls.iter().map(Call::overview).collect()
}
