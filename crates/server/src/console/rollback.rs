//! What a rollback would do, and what it has done.

use interlock_engine::{CallView, Redaction, RunKey, RunRollback};
use maud::{Markup, html};

use super::parts::{self, badge, call_url, text};
use super::session::Session;
use crate::doors::Doors;
use crate::rejection::Rejection;

const MOST_PREVIEWED: usize = 100;

/// The call that would undo `call`, or a sentence on why there is none.
pub(super) async fn preview(
    doors: &Doors,
    session: &Session,
    call: &CallView,
) -> Result<Markup, String> {
    let engine = doors.engine();
    let planned = engine
        .preview_rollback(&call.id, session.operator.decision(None))
        .await;
    let planned = planned.map_err(|refusal| text(&refusal.to_string()))?;
    let planned = planned.redacted(&engine.generation(), Redaction::Whole);
    Ok(html! { strong { (planned.tool) } (parts::json(planned.arguments.as_raw())) })
}

/// Each write in the order of its undoing, and whether any can be undone.
pub(super) async fn preview_of_run(
    doors: &Doors,
    session: &Session,
    run: &RunKey,
) -> Result<Option<(Markup, bool)>, Rejection> {
    let writes = doors.engine().standing_writes(run).await?;
    if writes.is_empty() {
        return Ok(None);
    }
    let mut steps = Vec::new();
    let mut undone = 0;
    for call in writes.iter().rev().take(MOST_PREVIEWED) {
        let is_reached = undone == steps.len();
        let fate = match preview(doors, session, call).await {
            Ok(compensation) if is_reached => {
                undone += 1;
                html! { " is undone by " (compensation) }
            }
            Ok(_) => html! { span.faint { " stays, since the rollback stops before it." } },
            Err(why) => html! { span.warn { " stays. " (why) } },
        };
        steps.push(html! { li { a href=(call_url(&call.id)) { (text(&call.tool)) } (fate) } });
    }
    let preview = html! {
        p { "It goes newest first, and stops at a write that cannot be undone." }
        ol { @for step in steps { (step) } }
        @if writes.len() > MOST_PREVIEWED { p { (writes.len() - MOST_PREVIEWED) " older writes follow." } }
    };
    Ok(Some((preview, undone > 0)))
}

pub(super) fn report(rollback: &RunRollback, run_url: &str) -> Markup {
    let list = |calls: &[CallView]| {
        html! {
            ul.plain {
                @for call in calls {
                    li {
                        a href=(call_url(&call.id)) { (text(&call.tool)) } " " (badge(call.status))
                        @for (label, link) in parts::ties(call) { span.faint { " " (label) " " (link) } }
                    }
                }
            }
        }
    };
    html! {
        article.card {
            h1 { @if rollback.standing.is_empty() { "The run is rolled back" } @else { "The run is rolled back in part" } }
            section #undone { h2 { "Undone: " (rollback.rolled_back.len()) } (list(&rollback.rolled_back)) }
            @if let Some(why) = &rollback.stopped_because {
                section #standing {
                    h2 { "Not undone: " (rollback.standing.len()) }
                    p.warn { "It stopped at the first of these. " (text(why)) }
                    (list(&rollback.standing))
                }
            }
            p { a href=(run_url) { "Back to the run" } }
        }
    }
}
