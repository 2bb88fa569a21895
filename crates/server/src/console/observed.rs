//! `/console/observed`: what the rules that are only observed would have done.

use std::collections::BTreeMap;

use axum::extract::State;
use interlock_engine::{CallView, Filter};
use maud::{Markup, html};

use super::layout;
use super::parts::{self, text};
use super::session::Session;
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection};

const CALLS_COUNTED: usize = 1000;

pub(super) async fn show(session: Session, State(doors): State<Doors>) -> Handled {
    let filter = Filter {
        observed: true,
        tenants: session.operator.tenants.clone(),
        limit: CALLS_COUNTED,
        ..Filter::default()
    };
    let calls = doors
        .engine()
        .list(filter)
        .await
        .map_err(Rejection::store)?;
    let mut counts = BTreeMap::<_, usize>::new();
    for call in &calls {
        for observed in &call.observed {
            *counts
                .entry((
                    &call.tool,
                    &observed.rule,
                    observed.would_be(),
                    &observed.code,
                ))
                .or_default() += 1;
        }
    }
    let content = html! {
        h1 { "Observed" }
        @if calls.is_empty() {
            p.empty { "No rule with " code { "observe: true" } " would have stopped a call." }
        } @else {
            p.faint { "Over the latest " (calls.len()) " calls that an observed rule would have stopped. None was stopped by it." }
            table.card {
                thead { tr { th { "Tool" } th { "Rule" } th { "Would be" } th { "Calls" } } }
                tbody {
                    @for ((tool, rule, would_be, code), count) in counts {
                        tr {
                            td { a href=(parts::url("/console/calls", &[("tool", tool), ("observed", "true")])) { (text(tool)) } }
                            td { code { (text(rule)) } }
                            td { (would_be) " " span.faint { (code) } }
                            td { (count) }
                        }
                    }
                }
            }
        }
    };
    layout::page(&doors, &session, "/console/observed", "Observed", content).await
}

/// For a call's own page.
pub(super) fn of_call(call: &CallView) -> Markup {
    html! {
        @for observed in &call.observed {
            p.warn { "It would be " (observed.would_be()) " by the observed rule " code { (text(&observed.rule)) } }
        }
    }
}
