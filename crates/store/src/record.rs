//! Records as text, for any database.

use std::sync::Arc;

use interlock_contract::Effect;
use interlock_json::{Raw, WriteJson};
use interlock_ledger::{
    Call, Commit, Event, EventKind, FeedItem, FeedQuery, Filter, Intent, KeptContract, Millis,
    Output, Progress, RunChange, RunState, StoreError, Term, Write,
};
use serde::Serialize;

/// What a write puts in a call's row. The columns before `record` repeat what queries need.
#[derive(Serialize)]
pub(crate) struct CallRow {
    pub status: &'static str,
    pub kept_until: Millis,
    pub due_at: Option<Millis>,
    pub work: Option<&'static str>,
    pub work_at: Option<Millis>,
    pub record: String,
    /// Only for a new call.
    pub intent: Option<String>,
    /// Only for a new call.
    #[serde(skip)]
    pub index: Option<IndexRow>,
    /// An array. Those of a new call go in its row, and later ones in rows of their own.
    pub events: Option<String>,
    /// The run of a request that has had the call sent again.
    pub repeated_in: Option<String>,
    /// What it adds to the feed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub feed: Vec<String>,
    #[serde(skip)]
    pub output: Option<String>,
}

/// What a search finds a call by.
#[derive(Default)]
pub(crate) struct IndexRow {
    pub created_at: Millis,
    pub terms: Vec<Term>,
}

impl IndexRow {
    pub fn of(first: &Intent) -> Self {
        IndexRow {
            created_at: first.at,
            terms: Term::all_of(first),
        }
    }

    /// An intent that cannot be decoded is found by nothing.
    pub fn of_stored(intent: &str) -> Self {
        let intent = serde_json::from_str(intent);
        intent
            .map(|intent| IndexRow::of(&intent))
            .unwrap_or_default()
    }
}

/// The texts of a [`RunChange`].
#[derive(Default)]
pub(crate) struct RunRow {
    pub record: Option<String>,
    pub events: Option<String>,
}

/// The texts of a commit, in its order. They are made before it waits for the writer.
pub(crate) struct CommitRows {
    pub calls: Vec<CallRow>,
    pub joins: Vec<String>,
    pub run: RunRow,
}

/// A call's row as it was read.
pub(crate) struct StoredCall<'a> {
    pub id: &'a str,
    pub version: i64,
    pub tenant: &'a str,
    pub subject: &'a str,
    pub tool: &'a str,
    pub run: Option<&'a str>,
    pub updated_at: Millis,
    pub joined_at: Millis,
    pub intent: &'a str,
    pub record: &'a str,
    pub output: Option<&'a str>,
}

impl CallRow {
    pub fn of(write: &Write) -> Result<Self, StoreError> {
        let call = &write.call;
        let work = call.work();
        let mut row = CallRow {
            status: call.status().name(),
            kept_until: call.kept_until(),
            due_at: call.times_out_at(),
            work: work.map(|(work, _)| work.name()),
            work_at: work.map(|(_, since)| since),
            record: encode(&call.progress)?,
            intent: None,
            index: None,
            events: encode_events(&write.events)?,
            repeated_in: write.repeated_in().map(String::from),
            feed: write
                .announcements
                .iter()
                .map(encode)
                .collect::<Result<_, _>>()?,
            output: None,
        };
        if call.version == 1 {
            row.intent = Some(encode(&call.first_intent)?);
            row.index = Some(IndexRow::of(&call.first_intent));
        }
        if write.has_new_output {
            row.output = call.output.as_ref().map(encode_output);
        }
        Ok(row)
    }
}

impl RunRow {
    pub fn of(change: Option<&RunChange>) -> Result<Self, StoreError> {
        let Some(change) = change else {
            return Ok(RunRow::default());
        };
        Ok(RunRow {
            record: change.state.as_ref().map(encode).transpose()?,
            events: encode_events(&change.events)?,
        })
    }
}

impl CommitRows {
    pub fn of(commit: &Commit) -> Result<Self, StoreError> {
        let joins = commit.joins.iter().map(|join| encode(&[&join.event]));
        Ok(CommitRows {
            calls: commit
                .writes
                .iter()
                .map(CallRow::of)
                .collect::<Result<_, _>>()?,
            joins: joins.collect::<Result<_, _>>()?,
            run: RunRow::of(commit.run.as_ref())?,
        })
    }
}

impl StoredCall<'_> {
    /// A row that cannot be decoded gives a damaged call.
    pub fn decode(&self) -> Call {
        let intent: Intent = match serde_json::from_str(self.intent) {
            Ok(intent) => intent,
            Err(error) => return self.damaged(self.intent_from_columns(), &error),
        };
        match self.progress_and_output() {
            Ok((progress, output)) => Call {
                id: self.id.into(),
                version: self.version,
                first_intent: Arc::new(intent),
                progress,
                output,
                joined_at: self.joined_at,
                updated_at: self.updated_at,
            },
            Err(error) => self.damaged(intent, &error),
        }
    }

    fn progress_and_output(&self) -> serde_json::Result<(Box<Progress>, Option<Output>)> {
        let output = self.output.map(serde_json::from_str).transpose()?;
        Ok((serde_json::from_str(self.record)?, output))
    }

    fn intent_from_columns(&self) -> Intent {
        let mut intent = Intent {
            at: self.updated_at,
            tenant: self.tenant.into(),
            subject: self.subject.into(),
            tool: self.tool.into(),
            run: self.run.map(String::from),
            ..Intent::default()
        };
        intent.terms.effect = Some(Effect::Write);
        intent
    }

    /// The decoder's own message could quote an argument.
    fn damaged(&self, known: Intent, error: &serde_json::Error) -> Call {
        let why = format!("unexpected text at column {}", error.column());
        Call::damaged(self.id.into(), self.version, known, &why)
    }
}

pub(crate) fn encode(record: &impl Serialize) -> Result<String, StoreError> {
    let unfit =
        |error: &dyn std::error::Error| StoreError(format!("a record cannot be encoded: {error}"));
    let mut text = Vec::with_capacity(512);
    serde_json::to_writer(&mut text, record).map_err(|error| unfit(&error))?;
    String::from_utf8(text).map_err(|error| unfit(&error))
}

pub(crate) fn encode_events(events: &[Event]) -> Result<Option<String>, StoreError> {
    if events.is_empty() {
        return Ok(None);
    }
    encode(&events).map(Some)
}

/// Adds the events in `text` to `story`, or one that says that they cannot be read.
pub(crate) fn decode_events(text: &str, story: &mut Vec<Event>) {
    match serde_json::from_str::<Vec<Event>>(text) {
        Ok(events) => story.extend(events),
        Err(_) => {
            let at = story.last().map_or(0, |last| last.at);
            story.push(Event::new(EventKind::Unreadable, at));
        }
    }
}

pub(crate) fn decode_feed_item(cursor: i64, call: String, record: &str) -> FeedItem {
    FeedItem {
        cursor,
        call,
        announcement: serde_json::from_str(record).ok(),
    }
}

/// The conditions of a list that need no value, and that both databases spell alike.
pub(crate) fn fixed_clauses(filter: &Filter) -> Vec<String> {
    let mut clauses = Vec::new();
    if let Some(status) = filter.status {
        clauses.push(format!("status = '{}'", status.name()));
    }
    if filter.admitted_writes {
        clauses.push("is_write AND status != 'refused'".into());
    }
    if filter.undecided {
        clauses.push("status IN ('pending', 'unknown') AND work IS DISTINCT FROM 'send'".into());
    }
    if filter.unsettled || filter.undecided {
        clauses.push(format!("kept_until = {}", Millis::MAX));
    }
    clauses
}

/// The conditions of a list on when a call was first asked for.
pub(crate) fn time_clauses(filter: &Filter) -> Vec<String> {
    let since = filter.since.map(|time| format!("created_at >= {time}"));
    let until = filter.until.map(|time| format!("created_at < {time}"));
    since.into_iter().chain(until).collect()
}

pub(crate) fn direction(filter: &Filter) -> &'static str {
    if filter.oldest_first { "ASC" } else { "DESC" }
}

/// What follows the feed's table in a query.
pub(crate) fn feed_clauses(query: FeedQuery) -> String {
    match query {
        FeedQuery::After { cursor, limit } => {
            format!(
                "WHERE seq > {cursor} ORDER BY seq LIMIT {}",
                row_limit(limit)
            )
        }
        FeedQuery::Last => "ORDER BY seq DESC LIMIT 1".into(),
    }
}

pub(crate) fn decode_run_state(id: &str, text: &str) -> Result<RunState, StoreError> {
    serde_json::from_str(text)
        .map_err(|error| StoreError(format!("the record of the run {id} is damaged: {error}")))
}

pub(crate) fn decode_contract(
    digest: &str,
    tool: String,
    text: &str,
) -> Result<KeptContract, StoreError> {
    match Raw::new(text) {
        Ok(text) => Ok(KeptContract {
            digest: digest.into(),
            tool,
            text: text.to_raw(),
        }),
        Err(error) => Err(StoreError(format!(
            "a contract in the ledger is damaged: {error}"
        ))),
    }
}

/// A limit as databases take it.
pub(crate) fn row_limit(limit: usize) -> i64 {
    limit.try_into().unwrap_or(i64::MAX)
}

/// As serde would write it, but with one copy of what may be a large text.
fn encode_output(output: &Output) -> String {
    let (kind, text) = match output {
        Output::Value(text) => ("value", text),
        Output::Mcp(text) => ("mcp", text),
    };
    ["{\"", kind, "\":", text.as_str(), "}"].concat()
}
