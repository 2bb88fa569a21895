//! Pieces that several pages share. Other people's text is escaped by the templates, and its invisible characters
//! are written out here, so that what is approved is what was seen.

use interlock_engine::{CallView, Event, Millis, Status, format_time};
use interlock_json::{Raw, clip, printable};
use maud::{Markup, html};

use super::session::Session;

const LONGEST_RESULT: usize = 100_000;

pub(super) fn text(text: &str) -> String {
    let is_invisible = |c: char| {
        matches!(
            c,
            '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{e0000}'
                ..='\u{e007f}'
        )
    };
    let mut shown = String::new();
    for c in printable(text).chars() {
        if is_invisible(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

pub(super) fn lines(many: &str) -> String {
    many.trim_end()
        .split('\n')
        .map(text)
        .collect::<Vec<_>>()
        .join("\n")
}

pub(super) fn json(value: Raw<'_>) -> Markup {
    html! { pre tabindex="0" { (lines(&value.parse().map_or_else(|_| value.text().into(), |value| value.pretty()))) } }
}

pub(super) fn result(value: Raw<'_>) -> Markup {
    match value.string() {
        None if value.text().len() <= LONGEST_RESULT => json(value),
        said => {
            html! { pre tabindex="0" { (lines(&clip(said.as_deref().unwrap_or(value.text()), LONGEST_RESULT))) } }
        }
    }
}

/// Whole, however long they are.
pub(super) fn arguments(call: &CallView) -> Markup {
    html! {
        @if let Some(shows) = call.gate.as_ref().and_then(|gate| gate.shows.as_ref()) {
            h3 { "For the approver" }
            dl.shown {
                @for (label, value) in shows.as_raw().members().unwrap_or_default().iter() {
                    dt { (text(label)) } dd { (text(value.string().as_deref().unwrap_or(value.text()))) }
                }
            }
        }
        h3 { "Arguments" }
        (if call.arguments.as_raw().is_string() { result } else { json }(call.arguments.as_raw()))
        @if let Some(bound) = &call.bound { h3 { "Set by the gateway" } (json(bound.as_raw())) }
        @if !call.spends.is_empty() {
            h3 { "Spends" }
            dl { @for (budget, amount) in &call.spends { dt { (budget) } dd { (amount) } } }
        }
        @if let Some(facts) = &call.facts {
            details.facts { summary { "Facts, read at " (time(facts.at)) } (result(facts.values.as_raw())) }
        }
    }
}

pub(super) fn badge(status: Status) -> Markup {
    html! { span class={ "badge " (status.name()) } { (status.name().replace('_', " ")) } }
}

/// The script puts it in the reader's own zone.
pub(super) fn time(at: Millis) -> Markup {
    let exact = format_time(at);
    html! { time datetime=(exact) { (format!("{exact:.19} UTC").replacen('T', " ", 1)) } }
}

pub(super) fn call_url(id: &str) -> String {
    format!("/console/calls/{id}")
}

pub(super) fn url(path: &str, query: &[(&str, &str)]) -> String {
    format!(
        "{path}?{}",
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(query)
            .finish()
    )
}

pub(super) fn run_url(tenant: &str, subject: &str, run: &str) -> String {
    url(
        "/console/run",
        &[("tenant", tenant), ("subject", subject), ("id", run)],
    )
}

pub(super) fn run_link(call: &CallView) -> Markup {
    html! { @if let Some(run) = &call.run { a href=(run_url(&call.tenant, &call.subject, run)) { (text(run)) } } }
}

pub(super) fn asker(call: &CallView) -> Markup {
    html! { (call.agent) span.faint { " · tenant " (text(&call.tenant)) @if !call.subject.is_empty() { " · " (text(&call.subject)) } } }
}

/// Its error's code, unless that only repeats its status.
pub(super) fn code(call: &CallView) -> &str {
    call.error
        .as_ref()
        .map(|error| error.code.as_str())
        .filter(|code| *code != call.status.name())
        .unwrap_or_default()
}

pub(super) fn event(event: &Event) -> Markup {
    html! {
        strong { (event.kind.name().replace('_', " ")) }
        @if let Some(by) = &event.by { " by " (text(by)) }
        @if let Some(note) = &event.note { span.faint { " " (text(note)) } }
    }
}

/// A form with a reason and `buttons`. Enter in a field decides nothing: the first button is disabled.
pub(super) fn form(session: &Session, target: &str, fields: Markup, buttons: Markup) -> Markup {
    html! {
        form.decide method="post" action=(target) {
            button hidden disabled {}
            input type="hidden" name="proof" value=(session.proof);
            (fields)
            label { "Reason" input name="reason" placeholder="Optional" maxlength="1000" autocomplete="off"; }
            div.buttons { (buttons) }
        }
    }
}

/// What an operator can do about an unsettled call.
pub(super) fn decision(session: &Session, call: &CallView, from_inbox: bool) -> Markup {
    let fields = html! {
        input type="hidden" name="admitted_at" value=(call.admitted_at);
        @if from_inbox { input type="hidden" name="from" value="inbox"; }
        @if call.status == Status::Unknown { label { "Its result, as JSON" input name="result" placeholder="Optional" autocomplete="off"; } }
    };
    let buttons = html! {
        @if call.status == Status::Unknown {
            button name="action" value="happened" { "It happened" }
            button name="action" value="not_happened" { "It did not happen" }
        } @else {
            @if call.needs_person() { button.primary name="action" value="approve" { "Approve" } }
            button name="action" value="deny" { "Deny" }
        }
    };
    form(session, &call_url(&call.id), fields, buttons)
}
