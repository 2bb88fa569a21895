//! Reads the first ledger format, in which a call or a run was one JSON record.

use std::collections::BTreeMap;
use std::sync::Arc;

use interlock_contract::{Digest, Effect, OutputCap, Quorum};
use interlock_json::RawJson;
use interlock_ledger::{
    Call, Delivery, Ending, Event, EventKind, Gate, Intent, Lease, Meter, Millis, Notice, Problem,
    Progress, Record, Run, RunState, Sends, Spend, State, Status, StoreError, Terms, WhenUnknown,
    caller_name,
};
use serde::Deserialize;

use crate::record::{CallRow, encode, encode_events};

/// What a call's old record becomes. Its other columns keep their values.
pub(crate) struct MigratedCall {
    pub row: CallRow,
    pub joined_at: Millis,
    pub is_damaged: bool,
    pub orchestrates: bool,
    /// To bind to it, for the other subjects that know it.
    pub caller_names: Vec<Digest>,
}

/// What a run's old record becomes.
pub(crate) struct MigratedRun {
    pub record: String,
    pub version: i64,
    pub calls_made: u32,
    pub last_admitted_at: Millis,
    pub events: Option<String>,
    pub meters: Vec<(Digest, Meter)>,
}

#[derive(Deserialize)]
struct OldCall {
    id: String,
    tenant: String,
    subject: String,
    agent: String,
    claims: Option<RawJson>,
    #[serde(default)]
    joined_by: Vec<String>,
    run: Option<String>,
    tool: String,
    effect: Option<Effect>,
    contract_version: Option<String>,
    contract_digest: Option<String>,
    arguments: RawJson,
    bound: Option<RawJson>,
    status: Status,
    attempts: u32,
    error: Option<Problem>,
    #[serde(default)]
    warnings: Vec<String>,
    story: Vec<Event>,
    created_at: Millis,
    admitted_at: Millis,
    settled_at: Option<Millis>,
    sends: u32,
    #[serde(default, rename = "doubts")]
    unconfirmed: Vec<u32>,
    lease: Option<Lease>,
    delivery: Delivery,
    plan: Option<OldPlan>,
    gate: Option<OldGate>,
    destination: Option<String>,
    http_status: Option<u16>,
    #[serde(default)]
    first_sent_at: Millis,
    #[serde(default)]
    readings: u32,
    #[serde(default)]
    ruled_out: Vec<u32>,
    #[serde(default)]
    confirmed: bool,
    #[serde(default)]
    contested: bool,
    #[serde(default)]
    released: bool,
    compensates: Option<String>,
    undone_by: Option<String>,
    holds_unknown: bool,
    #[serde(default)]
    follows_up: bool,
    #[serde(default)]
    orchestrates: bool,
    window_ms: Millis,
    output_cap: Option<OutputCap>,
    #[serde(default)]
    sensitive: Vec<String>,
    #[serde(default)]
    notifies: bool,
    notice: Option<Notice>,
}

#[derive(Clone, Copy, Deserialize)]
struct OldPlan {
    at: Millis,
}

#[derive(Deserialize)]
struct OldGate {
    why: String,
    expires_at: Millis,
    state: OldGateState,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldGateState {
    Asked,
    Approved,
    Denied,
}

#[derive(Deserialize)]
struct OldRun {
    tenant: String,
    subject: String,
    id: String,
    calls_made: u32,
    outcome: Option<String>,
    story: Vec<Event>,
    last_admitted_at: Millis,
    forgiven: Vec<(String, u32)>,
    meters: BTreeMap<String, Meter>,
}

/// A record that cannot be read keeps its text, and is set aside.
pub(crate) fn migrate_call(record: &str) -> Result<MigratedCall, StoreError> {
    let Ok(old) = serde_json::from_str::<OldCall>(record) else {
        return Ok(damaged(record));
    };
    let Some(call) = old.call() else {
        return Ok(damaged(record));
    };
    let last_join = old
        .story
        .iter()
        .rfind(|event| event.kind == EventKind::Replayed);
    let names = old
        .joined_by
        .iter()
        .map(|subject| caller_name(&old.id, subject));
    Ok(MigratedCall {
        joined_at: last_join.map_or(0, |event| event.at),
        is_damaged: false,
        orchestrates: old.orchestrates,
        caller_names: names.collect(),
        row: CallRow::of(&Record::new(call, old.story).write)?,
    })
}

/// A record that cannot be read keeps its text, and the run takes no more calls.
pub(crate) fn migrate_run(record: &str) -> Result<MigratedRun, StoreError> {
    let Ok(old) = serde_json::from_str::<OldRun>(record) else {
        return Ok(MigratedRun {
            // As a string, so that no part of it passes for a state.
            record: encode(&record)?,
            version: 1,
            calls_made: 0,
            last_admitted_at: 0,
            events: None,
            meters: Vec::new(),
        });
    };
    let last_note = old.story.last().and_then(|event| event.note.clone());
    let run = Run {
        tenant: old.tenant,
        subject: old.subject,
        id: old.id,
        state: RunState {
            ending: old.outcome.map(|outcome| Ending {
                outcome,
                message: last_note.unwrap_or_default(),
            }),
            forgiven: old.forgiven,
        },
        ..Run::default()
    };
    let own_meter = |(limit, meter): (String, Meter)| {
        Some((
            Spend::name_in_run(digest_from_hex(&limit)?, run.name()),
            meter,
        ))
    };
    Ok(MigratedRun {
        record: encode(&run.state)?,
        version: i64::from(run.state != RunState::default()),
        calls_made: old.calls_made,
        last_admitted_at: old.last_admitted_at,
        events: encode_events(&old.story)?,
        meters: old.meters.into_iter().filter_map(own_meter).collect(),
    })
}

fn damaged(record: &str) -> MigratedCall {
    MigratedCall {
        row: CallRow {
            index: None,
            status: Status::Unknown.name(),
            kept_until: Millis::MAX,
            due_at: Some(0),
            work: None,
            work_at: None,
            record: record.into(),
            intent: Some(String::new()),
            events: None,
            repeated_in: None,
            feed: Vec::new(),
            output: None,
        },
        joined_at: 0,
        is_damaged: true,
        orchestrates: false,
        caller_names: Vec::new(),
    }
}

fn digest_from_hex(text: &str) -> Option<Digest> {
    let mut bytes = [0; 32];
    for (place, byte) in bytes.iter_mut().enumerate() {
        *byte = u8::from_str_radix(text.get(2 * place..2 * place + 2)?, 16).ok()?;
    }
    Some(Digest(bytes))
}

impl OldCall {
    /// `None` if its fields are in no combination that a gateway wrote.
    fn call(&self) -> Option<Call> {
        // A repeat overwrote the first request, of which only the time is left.
        let was_repeated = self
            .story
            .iter()
            .any(|event| event.kind == EventKind::Repeated);
        let mut call = Call::received(self.id.clone(), self.intent(self.created_at));
        *call.progress = Progress {
            sends: Sends {
                fallback: None,
                repeated_by: None,
                made: self.sends,
                attempts: self.attempts,
                never_left: 0,
                first_at: self.first_sent_at,
                unconfirmed: self.unconfirmed.clone(),
                ruled_out: self.ruled_out.clone(),
                confirmed: self.confirmed,
            },
            delivery: self.delivery,
            repeat: was_repeated.then(|| self.intent(self.admitted_at)),
            warnings: self.warnings.clone(),
            http_status: self.http_status,
            compensates: self.compensates.clone(),
            ..Progress::new(self.state()?)
        };
        Some(call)
    }

    fn intent(&self, at: Millis) -> Arc<Intent> {
        let when_unknown = if self.follows_up {
            WhenUnknown::Recover
        } else if self.holds_unknown {
            WhenUnknown::Hold
        } else {
            WhenUnknown::Report
        };
        Arc::new(Intent {
            at,
            tenant: self.tenant.clone(),
            subject: self.subject.clone(),
            agent: self.agent.clone(),
            claims: self.claims.clone(),
            run: self.run.clone(),
            tool: self.tool.clone(),
            arguments: self.arguments.clone(),
            bound: self.bound.clone(),
            gate: self.gate.as_ref().map(|gate| Gate {
                needs: vec![Quorum::ANY_OPERATOR],
                why: gate.why.clone(),
                expires_at: gate.expires_at,
                shows: None,
                over_budgets: Vec::new(),
            }),
            terms: Terms {
                effect: self.effect,
                version: self.contract_version.clone(),
                digest: self.contract_digest.clone(),
                destination: self.destination.clone(),
                when_unknown,
                orchestrates: self.orchestrates,
                window_ms: self.window_ms,
                output_cap: self.output_cap,
                sensitive: self.sensitive.clone(),
                notifies: self.notifies,
                ..Terms::default()
            },
            ..Intent::default()
        })
    }

    fn state(&self) -> Option<State> {
        let gate = self.gate.as_ref().map(|gate| gate.state);
        Some(match self.status {
            Status::Pending if gate? == OldGateState::Approved => State::Approved {
                since: self.plan?.at,
                tries: 0,
                obstacle: None,
            },
            Status::Pending => State::Pending {
                asked_by: None,
                notice: self.notice,
            },
            Status::Running => match self.plan {
                None => State::Sending { lease: self.lease? },
                Some(plan) => State::Retrying {
                    lease: self.lease?,
                    at: plan.at,
                    last_error: self.error.clone(),
                },
            },
            Status::Unknown => self.unknown_state(self.error.clone()?),
            Status::Succeeded => State::Succeeded {
                at: self.settled_at?,
                is_released: self.released,
            },
            Status::RolledBack => State::RolledBack {
                at: self.settled_at?,
                by: self.undone_by.clone()?,
            },
            Status::Failed => State::Failed {
                at: self.settled_at?,
                problem: self.error.clone()?,
            },
            Status::Refused if gate == Some(OldGateState::Denied) => State::Denied {
                at: self.settled_at?,
                problem: self.error.clone()?,
            },
            Status::Refused => State::Refused {
                at: self.settled_at?,
                problem: self.error.clone()?,
            },
        })
    }

    fn unknown_state(&self, problem: Problem) -> State {
        let readings = self.readings;
        match (self.settled_at, self.plan, self.lease) {
            (Some(at), _, _) => State::Reported { at, problem },
            (None, Some(OldPlan { at }), Some(lease)) => State::Reconciling {
                lease,
                at,
                readings,
                problem,
            },
            (None, Some(plan), None) => State::Orphaned {
                since: plan.at,
                readings,
                problem,
            },
            (None, None, _) => State::Held {
                problem,
                is_contested: self.contested,
                notice: self.notice,
            },
        }
    }
}
