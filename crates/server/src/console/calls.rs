//! `/console/calls`: the ledger, with filters and a chart.

use axum::extract::State;
use interlock_engine::Status;
use maud::html;

use super::page::Page;
use super::parts::{self, badge, call_url, text, time};
use super::session::Session;
use super::{chart, layout};
use crate::admin::calls::Search;
use crate::doors::Doors;
use crate::rejection::InQuery;

const ROWS: usize = 50;
const CHARTED: usize = 500;

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(search): InQuery<Search>,
) -> Page {
    let (calls, _) = Search {
        limit: Some(CHARTED),
        ..search.clone()
    }
    .find(&doors)
    .await?;
    let given = |value: &Option<String>| value.clone().unwrap_or_default();
    let status = given(&search.status);
    let tool = given(&search.tool);
    let tenant = given(&search.tenant);
    let run = given(&search.run);
    let older = |cursor| {
        parts::url(
            "/console/calls",
            &[
                ("status", &status),
                ("tool", &tool),
                ("tenant", &tenant),
                ("run", &run),
                ("cursor", cursor),
            ],
        )
    };
    let content = html! {
        h1 { "Calls" }
        form.filters role="search" {
            label {
                "Status"
                select name="status" {
                    option value="" { "Any" }
                    @for known in Status::ALL.map(Status::name) { option value=(known) selected[known == status] { (known.replace('_', " ")) } }
                }
            }
            @for (label, value) in [("Tool", &tool), ("Tenant", &tenant), ("Run", &run)] { label { (label) input name=(label.to_lowercase()) value=(value); } }
            button { "Filter" }
        }
        @if calls.is_empty() { p.empty { "No call matches." } } @else {
            (chart::of(&calls))
            table.card {
                thead { tr { th { "Tool" } th { "Status" } th.wide { "Error" } th.wide { "Tenant" } th.wide { "Run" } th { "Time" } } }
                tbody {
                    @for call in calls.iter().take(ROWS) {
                        tr {
                            td { a href=(call_url(&call.id)) { (text(&call.tool)) } }
                            td { (badge(call.status)) }
                            td.wide.faint { (parts::code(call)) }
                            td.wide { (text(&call.tenant)) }
                            td.wide { (parts::run_link(call)) }
                            td.faint { (time(call.created_at)) }
                        }
                    }
                }
            }
            @if calls.len() > ROWS { p { a href=(older(&calls[ROWS - 1].id)) { "Older calls" } } }
        }
    };
    Ok(layout::page(
        &session.operator,
        "/console/calls",
        "Calls",
        content,
    ))
}
