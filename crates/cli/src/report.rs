//! Answers, calls and runs for people, from the JSON that programs get.

use anstyle::Style;
use interlock_engine::Status;
use interlock_json::{Raw, clip, printable};

use crate::screen::{
    self, Cell, FAINT, STRONG, UNSURE, cell, count, headings, indented, plain, style_of,
};

/// The value at a path such as `error.code`: a string as it is, other JSON as text, nothing as empty.
pub fn text(json: Raw<'_>, path: &str) -> String {
    let value = path
        .split('.')
        .try_fold(json, Raw::get)
        .filter(|value| !value.is_null());
    value
        .map(|value| {
            value
                .string()
                .map_or_else(|| value.text().into(), String::from)
        })
        .unwrap_or_default()
}

pub fn items<'a>(json: Raw<'a>, name: &str) -> Vec<Raw<'a>> {
    json.get(name).and_then(Raw::items).unwrap_or_default()
}

fn style(call: Raw<'_>) -> Style {
    Status::from_name(&text(call, "status"))
        .map(style_of)
        .unwrap_or_default()
}

pub fn answer(answer: Raw<'_>) {
    let field = |path| text(answer, path);
    let (style, replayed) = (
        style(answer),
        if field("replayed") == "true" {
            " (replayed)"
        } else {
            ""
        },
    );
    let [status, tool, id] =
        ["status", "tool", "id"].map(|name| printable(&field(name)).into_owned());
    screen::say(format!(
        "{style}{status}{style:#}{replayed}  {tool}  {FAINT}{id}{FAINT:#}"
    ));
    let body = match answer.get("error") {
        Some(_) => {
            format!(
                "{}: {}\nnext: {}",
                field("error.code"),
                field("error.message"),
                field("error.next")
            )
        }
        None => field("result"),
    };
    if !body.is_empty() {
        screen::say(indented(&body, 2));
    }
    if answer.get("page").is_some() {
        let [offset, total] = ["page.offset", "page.total_bytes"].map(field);
        screen::say(format!(
            "  {UNSURE}cut:{UNSURE:#} from byte {offset} of {total}; `calls show` has the whole"
        ));
    }
    for warning in items(answer, "warnings")
        .into_iter()
        .filter_map(Raw::string)
    {
        screen::say(format!(
            "  {UNSURE}warning:{UNSURE:#} {}",
            printable(&warning)
        ));
    }
}

pub fn call(call: Raw<'_>) {
    answer(call);
    let contract = format!(
        "{} {:.12}",
        text(call, "contract.version"),
        text(call, "contract.digest")
    )
    .trim()
    .to_owned();
    let paths = [
        ("tenant", "tenant"),
        ("subject", "subject"),
        ("named by", "delegate"),
        ("agent", "agent"),
        ("run", "run"),
        ("arguments", "arguments"),
        ("bound", "bound"),
        ("facts", "facts"),
        ("facts read at", "facts_read_at"),
        ("spends", "spends"),
        ("gated by", "approval.why"),
        ("needs", "approval.needs"),
        ("approved by", "approval.approved_by"),
        ("shows", "approval.shows"),
        ("undoes", "compensates"),
        ("undone by", "undone_by"),
    ];
    let facts = paths
        .map(|(label, path)| (label, text(call, path)))
        .into_iter()
        .chain(observed(call).map(|finding| ("observed", finding)))
        .chain([("contract", contract)]);
    screen::say("");
    screen::table(
        facts
            .filter(|(_, value)| !value.is_empty() && value != "[]")
            .map(|(label, value)| vec![cell(label, FAINT), plain(value)]),
    );
    screen::say("");
    screen::table(items(call, "story").into_iter().map(|event| {
        vec![
            cell(text(event, "at"), FAINT),
            plain(text(event, "event")),
            plain(detail(event)),
        ]
    }));
    requests(&items(call, "requests"));
}

/// What each observed rule would have done to the call.
fn observed(call: Raw<'_>) -> impl Iterator<Item = String> {
    let findings = items(call, "observed").into_iter();
    findings.map(|finding| {
        let [would_be, code, rule] = ["would_be", "code", "rule"].map(|name| text(finding, name));
        format!("would be {would_be} ({code}): {rule}")
    })
}

fn requests(requests: &[Raw<'_>]) {
    if requests.is_empty() {
        return;
    }
    let columns = ["at", "kind", "subject", "agent", "run", "arguments"];
    let heading = Vec::from(columns.map(|name| cell(name.to_uppercase(), FAINT)));
    let row = |request: &Raw| Vec::from(columns.map(|name| plain(text(*request, name))));
    screen::say("");
    screen::table([heading].into_iter().chain(requests.iter().map(row)));
}

fn detail(event: Raw<'_>) -> String {
    let mut by = text(event, "by");
    if text(event, "via") == "store" {
        by += " (on the store, under a claimed name)";
    }
    match (by, text(event, "note")) {
        (by, note) if by.is_empty() => note,
        (by, note) if note.is_empty() => format!("by {by}"),
        (by, note) => format!("by {by}: {note}"),
    }
}

pub fn calls(calls: &[Raw<'_>]) {
    let row = |call: &Raw<'_>| {
        let short = |path, bytes| plain(clip(&text(*call, path), bytes));
        let time = format!("{:.19}", text(*call, "created_at")).replace('T', " ");
        vec![
            short("id", 40),
            plain(time),
            short("tenant", 24),
            short("subject", 24),
            short("run", 24),
            short("tool", 40),
            cell(text(*call, "status"), style(*call)),
            short("error.code", 40),
            cell(
                clip(&Vec::from_iter(observed(*call)).join("; "), 120),
                UNSURE,
            ),
        ]
    };
    screen::table(
        [headings(&[
            "ID",
            "TIME (UTC)",
            "TENANT",
            "SUBJECT",
            "RUN",
            "TOOL",
            "STATUS",
            "ERROR",
        ])]
        .into_iter()
        .chain(calls.iter().map(row)),
    );
}

/// Each call, each person's decision on one, and the run's own events, in the order of time.
pub fn timeline(run: Raw<'_>) {
    let halted_by: Vec<_> = items(run, "halted_by")
        .into_iter()
        .filter_map(Raw::string)
        .collect();
    let state = format!(
        "{} {}{}",
        text(run, "state"),
        text(run, "outcome"),
        if text(run, "state") == "halted" {
            format!("by {}", halted_by.join(", "))
        } else {
            String::new()
        }
    );
    let made = count(text(run, "calls_made").parse().unwrap_or(0), "call");
    screen::say(format!(
        "{STRONG}{}{STRONG:#}  {}, {made} made\n",
        printable(&text(run, "run")),
        printable(state.trim())
    ));

    let happening = |event: Raw<'_>, subject: String| {
        (
            text(event, "at"),
            vec![
                plain(subject),
                cell(text(event, "event"), UNSURE),
                plain(clip(&detail(event), 200)),
            ],
        )
    };
    let mut rows: Vec<(String, Vec<Cell>)> = Vec::new();
    for call in items(run, "calls") {
        let about = format!(
            "{} {} {}",
            text(call, "id"),
            text(call, "error.code"),
            clip(&text(call, "arguments"), 80)
        )
        .replace("  ", " ");
        rows.push((
            text(call, "created_at"),
            vec![
                plain(text(call, "tool")),
                cell(text(call, "status"), style(call)),
                plain(about),
            ],
        ));
        let is_news =
            |event: &Raw<'_>| event.get("by").is_some() || text(*event, "event") == "replayed";
        rows.extend(
            items(call, "story")
                .into_iter()
                .filter(is_news)
                .map(|event| happening(event, text(call, "tool"))),
        );
    }
    rows.extend(
        items(run, "story")
            .into_iter()
            .map(|event| happening(event, String::new())),
    );
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    screen::table(
        rows.into_iter()
            .map(|(at, cells)| [cell(at, FAINT)].into_iter().chain(cells).collect()),
    );
}
