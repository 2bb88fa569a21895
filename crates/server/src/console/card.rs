//! All that an operator needs in order to decide on a call.
//!
//! The script keeps each part that has `data-live` current, and leaves the rest as it was read.

use interlock_contract::{FollowUp, Tool};
use interlock_engine::{CallView, EventKind, Filter, Gate, RunKey, Status, still_needed};
use interlock_json::clip;
use maud::{Markup, html};

use super::budgets::{bar, keep_visible};
use super::parts::{self, badge, call_url, text, time};
use super::session::Session;
use crate::doors::Doors;
use crate::rejection::Rejection;

const EARLIER_CALLS: usize = 5;
/// Longer arguments are shown, and approved, only on the call's own page.
const LONGEST_IN_INBOX: usize = 200_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Inbox,
    OwnPage,
}

/// Whether an operator can still decide on it.
pub(super) fn is_open(call: &CallView) -> bool {
    matches!(call.status, Status::Pending | Status::Unknown)
}

pub(super) async fn of(
    doors: &Doors,
    session: &Session,
    call: &CallView,
    place: Place,
) -> Result<Markup, Rejection> {
    let generation = doors.engine().generation();
    let tool = generation.any_contract(&call.tool).map(|tool| &**tool);
    let undo = tool.and_then(|tool| tool.rollback.as_ref());
    let is_whole = place == Place::OwnPage || call.arguments.as_str().len() <= LONGEST_IN_INBOX;
    let mut budgets = doors
        .engine()
        .budgets_of(call)
        .await
        .map_err(Rejection::store)?;
    keep_visible(&mut budgets, session);
    let run = run_so_far(doors, call).await?;
    let is_followed = is_open(call) || call.status == Status::Running;
    Ok(html! {
        article.card data-key={ (call.id) "/" (call.admitted_at) } data-id=(call.id) data-open[is_followed] {
            div.title {
                h2 { a href=(call_url(&call.id)) { (text(&call.tool)) } }
                span data-live { (badge(call.status)) }
                span.faint { (time(call.admitted_at)) }
            }
            @if let Some(tool) = tool { p.faint { (clip(&tool.description.summary, 300)) } }
            div.columns {
                div {
                    @if is_whole { (parts::arguments(call)) } @else {
                        p { "Its arguments are long. " a href=(call_url(&call.id)) { "Read them, and decide there." } }
                    }
                }
                dl {
                    dt { "Asked by" } dd { (parts::asker(call)) }
                    div data-live { (why_it_waits(call)) }
                    @for one in &budgets {
                        dt { "Budget " (one.budget.name) }
                        dd { (bar(one)) }
                    }
                    @if call.is_write() {
                        dt { "Can be undone" }
                        dd { @match undo { Some(undo) => { "Yes, by " (undo.tool) }, None => strong.warn { "No" } } }
                    }
                    (run)
                }
            }
            div.decision data-live {
                @match call.status {
                    _ if call.is_damaged() => {},
                    Status::Unknown => (resolution_form(doors, session, call, tool)),
                    _ if call.needs_person() => (approval_form(session, call, is_whole)),
                    _ => (outcome(session, call, place)),
                }
            }
        }
    })
}

fn why_it_waits(call: &CallView) -> Markup {
    html! {
        @if let (Some(error), true) = (&call.error, call.is_damaged()) {
            dt { "Damaged" } dd { (text(&error.message)) }
        } @else if call.status == Status::Unknown {
            dt { "Last heard" }
            dd.small { @if let Some(event) = call.story.last() { (parts::event(event)) } }
            dt { "What to do" }
            dd { "Look at the backend. If you say that it did not happen, a repeat is sent." }
        } @else if let Some(gate) = &call.gate {
            dt { "Gated because" } dd { code { (text(&gate.why)) } }
            dt { "Expires" } dd { (time(gate.expires_at)) }
        }
    }
}

async fn run_so_far(doors: &Doors, call: &CallView) -> Result<Markup, Rejection> {
    let Some(run) = &call.run else {
        return Ok(html! {});
    };
    let filter = Filter {
        tenant: Some(call.tenant.clone()),
        subject: Some(call.subject.clone()),
        before: Some(call.id.clone()),
        run: Some(run.clone()),
        limit: EARLIER_CALLS,
        ..Filter::default()
    };
    let engine = doors.engine();
    let earlier = engine.list(filter).await.map_err(Rejection::store)?;
    let key = RunKey::named(&call.tenant, &call.subject, run);
    let halted_by = engine.halted_by(key).await.map_err(Rejection::store)?;
    Ok(html! {
        dt { "The run so far" }
        dd {
            (parts::run_link(call))
            div data-live { (parts::halt_warning(&halted_by)) }
            ul.plain {
                @for call in earlier.iter().rev() {
                    li { a href=(call_url(&call.id)) { (text(&call.tool)) } " " (badge(call.status)) }
                }
            }
        }
    })
}

fn approval_form(session: &Session, call: &CallView, is_whole: bool) -> Markup {
    let person = &session.operator.person;
    let has_approved = call.approvers.iter().any(|earlier| earlier.is(person));
    let refusal = call.may_be_approved_by(person).err();
    let buttons = html! {
        @if is_whole && !has_approved && refusal.is_none() {
            button.primary name="action" value="approve" { "Approve" }
        }
        button name="action" value="deny" { "Deny" }
    };
    html! {
        @if let Some(gate) = &call.gate { (approvals(call, gate)) }
        @if let Some(refusal) = refusal { p.small.faint { (text(&refusal.0)) } }
        (parts::call_form(session, call, html! {}, buttons))
    }
}

fn approvals(call: &CallView, gate: &Gate) -> Markup {
    let missing = gate
        .needs
        .iter()
        .map(|quorum| still_needed(quorum, &call.approvers))
        .max();
    html! {
        @if !gate.is_plain() {
            p.small {
                "It needs " strong { (text(&gate.needs_in_words())) } ". "
                @for person in &call.approvers { "Approved by " (text(&person.name)) ". " }
                (missing.unwrap_or(0)) " more to go."
            }
        }
    }
}

fn resolution_form(
    doors: &Doors,
    session: &Session,
    call: &CallView,
    tool: Option<&Tool>,
) -> Markup {
    if let Err(refusal) = doors.engine().may_settle(&session.operator.person, call) {
        return html! { p.small.faint { (text(&refusal.to_string())) } };
    }
    let result = html! {
        label { "Its result, as JSON" input name="result" placeholder="Optional" autocomplete="off"; }
    };
    let buttons = html! {
        button name="action" value="happened" { "It happened" }
        button name="action" value="not_happened" { "It did not happen" }
    };
    html! {
        @if let Some(undo) = tool.and_then(|tool| tool.rollback.as_ref()) { (rollback_needs(undo)) }
        (parts::call_form(session, call, result, buttons))
    }
}

fn rollback_needs(undo: &FollowUp) -> Markup {
    let values = undo.arguments.iter().map(|(_, value)| value);
    let needed =
        Vec::from_iter(values.filter(|value| value.reads("result") || value.reads("response")));
    html! {
        @if !needed.is_empty() {
            p.small.warn {
                "If it happened, give its result. A rollback by " (undo.tool) " needs "
                @for (place, value) in needed.iter().enumerate() {
                    @if place > 0 { " and " }
                    code { (value.one_line()) }
                }
                ", and is impossible without."
            }
        }
    }
}

/// Who has decided what, and how the call now stands.
fn outcome(session: &Session, call: &CallView, place: Place) -> Markup {
    let since_gated = call
        .story
        .iter()
        .rev()
        .take_while(|event| event.kind != EventKind::Gated);
    let mut decisions = Vec::from_iter(since_gated.filter(|event| event.by.is_some()));
    decisions.reverse();
    let deny = html! { button name="action" value="deny" { "Deny" } };
    html! {
        p class={ "banner " (call.status.name()) } role="status" {
            @for event in decisions { (parts::event(event)) ". " }
            @if call.status == Status::Pending { "It waits to be sent." } @else {
                "It is now " (badge(call.status)) " " span.faint { (parts::code(call)) }
            }
        }
        // In the inbox it would stand where the pointer has just approved.
        @if call.status == Status::Pending && place == Place::OwnPage {
            details.action { summary { "Take the approval back" } (parts::call_form(session, call, html! {}, deny)) }
        }
    }
}
