//! Pieces that several pages share. Other people's text is escaped by the templates, and its invisible characters
//! are written out here, so that what is approved is what was seen.

use interlock_engine::{CallView, Event, Millis, Status, Via, format_time};
use interlock_json::{Raw, clip, printable};
use maud::{Markup, html};

use super::session::Session;

const LONGEST_RESULT: usize = 100_000;
/// About what fits in a block before it scrolls.
const LINES_IN_VIEW: usize = 16;
const BYTES_IN_VIEW: usize = 1000;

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

/// A long one is folded, and says so.
fn block(content: &str) -> Markup {
    let line_count = content.lines().count().max(content.matches("\\n").count());
    html! {
        pre tabindex="0" { (lines(content)) }
        @if line_count > LINES_IN_VIEW || content.len() > BYTES_IN_VIEW {
            p.small.warn { (line_count) " lines, " (content.len()) " bytes. Scroll the box to read all of it." }
        }
    }
}

pub(super) fn json(value: Raw<'_>) -> Markup {
    block(
        &value
            .parse()
            .map_or_else(|_| value.text().into(), |value| value.pretty()),
    )
}

pub(super) fn result(value: Raw<'_>) -> Markup {
    match value.string() {
        None if value.text().len() <= LONGEST_RESULT => json(value),
        said => block(&clip(
            said.as_deref().unwrap_or(value.text()),
            LONGEST_RESULT,
        )),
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
            details.facts open[call.needs_person()] { summary { "What the rules saw, at " (time(facts.at)) } (result(facts.values.as_raw())) }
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
    html! { (call.agent) span.faint { " · tenant " (text(&call.tenant)) @if !call.subject.is_empty() { " · " (text(&call.subject)) }
    @if let Some(key) = &call.delegate { ", named by " (text(key)) } } }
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
        @if event.via == Some(Via::Store) { " (on the store, under a claimed name)" }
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

/// It decides the call only as it stands on this page.
pub(super) fn call_form(
    session: &Session,
    call: &CallView,
    fields: Markup,
    buttons: Markup,
) -> Markup {
    let fields =
        html! { input type="hidden" name="admitted_at" value=(call.admitted_at); (fields) };
    form(session, &call_url(&call.id), fields, buttons)
}

/// The links between a call and its compensation, each with its label.
pub(super) fn ties(call: &CallView) -> Vec<(&'static str, Markup)> {
    let ties = [
        ("Undoes", &call.compensates),
        ("Undone by", &call.undone_by),
    ];
    let link = |id: &String| html! { a href=(call_url(id)) { (id) } };
    ties.into_iter()
        .filter_map(|(label, id)| Some((label, link(id.as_ref()?))))
        .collect()
}

pub(super) fn halt_warning(halted_by: &[String]) -> Markup {
    html! {
        @if !halted_by.is_empty() {
            p.warn { "The run is halted by " (text(&halted_by.join(", "))) ". Its other writes are refused until it is resumed." }
        }
    }
}
