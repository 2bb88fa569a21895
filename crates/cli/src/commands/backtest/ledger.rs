//! Calls that a gateway has recorded: in its store, or in an export.

use interlock_engine::{Caller, Filter, Output, Status};
use interlock_json::{Members, Raw, WriteJson};
use interlock_runtime::StorePlace;
use tokio::sync::mpsc;

use super::recorded::{End, Recorded, RecordedCall};
use super::transcript::{object, plain_text, time};
use crate::failure::Failure;

const PAGE: usize = 200;

/// Compensations are left out: no agent made them.
pub async fn read_store(place: &StorePlace, judge: mpsc::Sender<Recorded>) -> Result<(), Failure> {
    if matches!(place, StorePlace::File(path) if !path.exists()) {
        return Err(Failure::new(format!(
            "There is no store at {place}. Name a file of transcripts, or a store with --store."
        )));
    }
    let store = place.open().await?;
    let mut filter = Filter {
        oldest_first: true,
        with_output: true,
        // A gateway may be adding calls faster than they are judged.
        until: Some(store.now() + 1),
        limit: PAGE,
        ..Filter::default()
    };
    loop {
        let page = store.list(filter.clone()).await;
        let page = page
            .map_err(|error| Failure::new(format!("The store cannot be read: {error}.")))?
            .calls;
        for call in page
            .iter()
            .filter(|call| !call.is_damaged() && call.progress.compensates.is_none())
        {
            let intent = call.intent();
            let recorded = Recorded {
                caller: intent.caller(),
                run: intent.run.clone(),
                unknown_fields: Vec::new(),
                stands_alone: false,
                at: intent.at,
                calls: vec![RecordedCall {
                    tool: intent.tool.clone(),
                    arguments: plain_text(intent.arguments.as_raw()),
                    facts: intent.fact_values(),
                    end: end(call.status(), call.output.clone()),
                }],
            };
            if judge.send(recorded).await.is_err() {
                return Ok(());
            }
        }
        match page.last() {
            Some(last) => filter.after = Some(last.id.clone()),
            None => return Ok(()),
        }
    }
}

/// `None` for a compensation.
pub fn of_export(line: &Members) -> Result<Option<Recorded>, String> {
    let text = |name| {
        line.string(name)
            .map(String::from)
            .ok_or_else(|| format!("it has no `{name}`"))
    };
    let status = Status::from_name(&text("status")?).ok_or("its `status` is none of a call's")?;
    let result = line
        .get("result")
        .map(|result| Output::Value(result.to_raw()));
    let recorded = Recorded {
        caller: Caller {
            subject: text("subject").unwrap_or_default(),
            ..Caller::anonymous(text("tenant")?, text("agent")?)
        },
        run: text("run").ok(),
        unknown_fields: vec!["claims"],
        stands_alone: false,
        at: time(line.get("created_at").ok_or("it has no `created_at`")?)?,
        calls: vec![RecordedCall {
            tool: text("tool")?,
            arguments: line.get("arguments").map(plain_text).unwrap_or_default(),
            facts: object(line.get("facts")),
            end: end(status, result),
        }],
    };
    Ok(line
        .get("compensates")
        .is_none_or(Raw::is_null)
        .then_some(recorded))
}

fn end(status: Status, output: Option<Output>) -> End {
    match (status, output) {
        (Status::Succeeded, Some(output)) => End::Succeeded(output),
        (Status::Refused | Status::Failed | Status::Pending | Status::RolledBack, _) => {
            End::NoEffect
        }
        _ => End::Untold,
    }
}
