//! `/console`: what needs a person, oldest first.

use axum::extract::State;
use interlock_engine::{CallView, Filter, Status};
use maud::html;
use serde::Deserialize;

use super::card::{self, Place};
use super::session::Session;
use super::{layout, parts};
use crate::doors::Doors;
use crate::rejection::{Handled, InQuery, Rejection};

const SHOWN: usize = 25;
const MOST_FOLLOWED: usize = 4 * SHOWN;

#[derive(Deserialize)]
pub(super) struct Options {
    /// `pending` or `unknown`. Anything else is both.
    status: Option<String>,
    /// The id of the last call on the page before.
    after: Option<String>,
    /// The ids of the calls that the script has on its page, which it wants to hear the end of.
    shown: Option<String>,
}

pub(super) async fn show(
    session: Session,
    State(doors): State<Doors>,
    InQuery(options): InQuery<Options>,
) -> Handled {
    let engine = doors.engine();
    let tenants = &session.operator.tenants;
    let status = options.status.as_deref().and_then(Status::from_name);
    let status = status.filter(|status| matches!(status, Status::Pending | Status::Unknown));
    if let Some(after) = &options.after {
        doors.find_for(&session.operator, after).await?;
    }
    let filter = Filter {
        status,
        tenants: tenants.clone(),
        undecided: true,
        oldest_first: true,
        after: options.after.clone(),
        limit: SHOWN + 1,
        ..Filter::default()
    };
    let mut calls = engine.list(filter).await.map_err(Rejection::store)?;
    let last = (calls.len() > SHOWN).then(|| calls[SHOWN - 1].id.clone());
    calls.truncate(SHOWN);
    add_followed(&doors, &session, &mut calls, options.shown.as_deref()).await?;
    engine
        .add_stories(&mut calls)
        .await
        .map_err(Rejection::store)?;
    let mut cards = Vec::new();
    for call in &calls {
        cards.push(card::of(&doors, &session, &doors.redacted(call), Place::Inbox).await?);
    }

    let counts = engine
        .counts(tenants.clone())
        .await
        .map_err(Rejection::store)?;
    let approvals = counts.pending - counts.approved;
    let total = approvals + counts.unknown;
    let kinds = [
        ("All", None, total),
        ("Approvals", Some(Status::Pending), approvals),
        ("Unknown outcomes", Some(Status::Unknown), counts.unknown),
    ];
    let status_name = status.map_or("", Status::name);
    let content = html! {
        h1 { "Needs you" }
        nav.kinds #counts data-live aria-label="Kinds" {
            @for (label, kind, count) in kinds {
                a href=(parts::url("/console", &[("status", kind.map_or("", Status::name))]))
                    aria-current=[(kind == status).then_some("page")] { (label) " " strong { (count) } }
            }
        }
        p.banner.failed #stale role="alert" { "This page cannot be brought up to date. It keeps trying." }
        div #waiting {
            @if cards.is_empty() {
                p.empty #nothing { "Nothing is waiting. Approvals and unknown outcomes appear here as they come." }
            }
            @for card in cards { (card) }
        }
        p #more data-live {
            @if let Some(last) = last {
                a href=(parts::url("/console", &[("status", status_name), ("after", &last)])) { "Later calls" }
            } @else if options.after.is_some() {
                a href=(parts::url("/console", &[("status", status_name)])) { "Back to the oldest" }
            }
        }
    };
    let title = if total == 0 {
        "Needs you".into()
    } else {
        format!("({total}) Needs you")
    };
    layout::page(&doors, &session, "/console", &title, content).await
}

async fn add_followed(
    doors: &Doors,
    session: &Session,
    calls: &mut Vec<CallView>,
    ids: Option<&str>,
) -> Result<(), Rejection> {
    for id in ids
        .unwrap_or_default()
        .split_terminator(',')
        .take(MOST_FOLLOWED)
    {
        if calls.iter().all(|call| call.id != id) {
            let filter = Filter {
                id: Some(id.into()),
                tenants: session.operator.tenants.clone(),
                limit: 1,
                ..Filter::default()
            };
            calls.extend(
                doors
                    .engine()
                    .list(filter)
                    .await
                    .map_err(Rejection::store)?,
            );
        }
    }
    Ok(())
}
