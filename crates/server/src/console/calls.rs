//! `/console/calls`: the ledger, with a search and a chart.

use axum::extract::State;
use interlock_engine::{CallView, Status};
use maud::{Markup, html};

use super::parts::{self, badge, call_url, text, time};
use super::session::Session;
use super::{chart, layout};
use crate::admin::Search;
use crate::doors::Doors;
use crate::rejection::{Handled, InQuery};

const ROWS: usize = 50;
const CHARTED: usize = 500;

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(search): InQuery<Search>,
) -> Handled {
    let charted = Search {
        limit: Some(CHARTED),
        ..search.clone()
    };
    let (calls, _) = charted.find(&doors, &session.operator).await?;
    let given = |value: &Option<String>| value.clone().unwrap_or_default();
    let value = given(&search.q);
    let status = given(&search.status);
    let others = [
        ("Tool", "tool", given(&search.tool), ""),
        ("Tenant", "tenant", given(&search.tenant), ""),
        ("Subject", "subject", given(&search.subject), ""),
        ("Agent", "agent", given(&search.agent), ""),
        ("Run", "run", given(&search.run), ""),
        ("Since", "since", given(&search.since), "2h, or a day"),
        ("Until", "until", given(&search.until), "2026-05-01 09:30"),
    ];
    let older = |cursor| {
        let mut query = vec![
            ("q", value.as_str()),
            ("status", &status),
            ("observed", if search.observed { "true" } else { "false" }),
            ("cursor", cursor),
        ];
        query.extend(
            others
                .iter()
                .map(|(_, name, value, _)| (*name, value.as_str())),
        );
        parts::url("/console/calls", &query)
    };
    let content = html! {
        h1 { "Calls" }
        form role="search" {
            div.filters {
                label.long { "A value in the arguments" input type="search" name="q" value=(value) placeholder="Such as an order's id"; }
                label {
                    "Status"
                    select name="status" {
                        option value="" { "Any" }
                        @for known in Status::ALL.map(Status::name) {
                            option value=(known) selected[known == status] { (known.replace('_', " ")) }
                        }
                    }
                }
                button.primary { "Search" }
            }
            @if search.observed {
                label { input type="checkbox" name="observed" value="true" checked; " Only calls that an observed rule would have stopped" }
            }
            div.filters.more {
                @for (label, name, value, hint) in &others { label { (label) input name=(name) value=(value) placeholder=(hint); } }
            }
        }
        @if calls.is_empty() {
            p.empty { "No call matches." }
        } @else {
            (chart::of(&calls))
            (table(&calls[..ROWS.min(calls.len())]))
            @if calls.len() > ROWS { p { a href=(older(&calls[ROWS - 1].id)) { "Older calls" } } }
        }
    };
    layout::page(&doors, &session, "/console/calls", "Calls", content).await
}

fn table(calls: &[CallView]) -> Markup {
    html! {
        table.card {
            thead {
                tr {
                    th { "Tool" } th { "Status" } th.wide { "Error" } th.wide { "Tenant" }
                    th.wide { "Subject" } th.wide { "Run" } th { "Time" }
                }
            }
            tbody {
                @for call in calls {
                    tr {
                        td { a href=(call_url(&call.id)) { (text(&call.tool)) } }
                        td { (badge(call.status)) }
                        td.wide.faint { (parts::code(call)) }
                        td.wide { (text(&call.tenant)) }
                        td.wide { (text(&call.subject)) }
                        td.wide { (parts::run_link(call)) }
                        td.faint { (time(call.created_at)) }
                    }
                }
            }
        }
    }
}
