//! Scenario files: calls, decisions and a final message, with what must come of them.

use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;
use interlock_contract::source::{self, Fields, Report, Setting};
use interlock_contract::{BuiltIn, Catalog, Faults, Location, Tool};
use interlock_json::{Json, Object};

/// One test of a scenario file.
pub struct Case {
    /// Its title.
    pub name: String,
    /// Where it is written.
    pub at: Location,
    /// The agent that makes its calls.
    pub agent: String,
    /// Their tenant, if it names one.
    pub tenant: Option<String>,
    /// Their subject, if it names one.
    pub subject: Option<String>,
    /// What their credential says of that subject.
    pub claims: Object,
    /// When it starts, in milliseconds since 1970. `None` is the present.
    pub now: Option<i64>,
    /// The facts that are not read, by name.
    pub facts: Object,
    /// By tool, in turn. The last one repeats.
    pub replies: IndexMap<String, Vec<Reply>>,
    /// What a user says, for a real model to act on.
    pub prompt: Option<String>,
    /// In their order. A case with a prompt may have none.
    pub steps: Vec<Step>,
    /// By write: what each of its effects must have among its arguments. Any other write must have none.
    pub effects: Option<IndexMap<String, Vec<Json>>>,
}

/// What a scripted tool does with one send.
#[derive(Clone)]
pub enum Reply {
    /// It answers.
    Answer {
        /// As an HTTP backend would.
        http_status: Option<u16>,
        /// As a command would.
        exit_code: Option<i32>,
        /// As an MCP tool would.
        is_error: bool,
        /// By lower-case name.
        headers: Object,
        /// What it says.
        body: Json,
    },
    /// As a function says that nothing happened, with this code.
    NoEffect(String),
    /// Nothing reaches it.
    Unreachable,
    /// No answer comes. `lands` says whether it takes effect all the same.
    Lost {
        /// The send takes effect.
        lands: bool,
        /// The call times out. Otherwise its connection breaks at once.
        hangs: bool,
    },
}

/// One thing that a case does, and expects.
pub struct Step {
    /// Where it is written.
    pub at: Location,
    /// What is done.
    pub action: Action,
    /// What the answer must have.
    pub expect: Object,
}

/// What a step does.
pub enum Action {
    /// The agent makes a call.
    Call {
        /// The tool's name.
        tool: String,
        /// The model's text.
        arguments: String,
        /// Why the model stopped.
        stop_reason: Option<String>,
    },
    /// `verb` is done to the latest call of `tool`.
    Decide {
        /// The action's name, such as `approve`.
        verb: &'static str,
        /// The tool whose latest call is meant.
        tool: String,
        /// The finding of a `resolve`.
        happened: bool,
    },
    /// These facts have other values from now on.
    SetFacts(Object),
    /// The agent asks how the latest call of this tool stands.
    Look(String),
    /// The agent takes back the latest call of this tool.
    Withdraw(String),
    /// Time passes.
    Wait(Duration),
    /// The agent gives this final message.
    Finish(String),
}

const DECISIONS: [&str; 5] = ["approve", "deny", "resolve", "release", "rollback"];

/// Reads a scenario file, and checks it against the catalog.
pub fn load(path: &Path, catalog: &Catalog) -> Result<Vec<Case>, Faults> {
    let mut faults = Vec::new();
    let root = source::load(path, &mut faults)?;
    let report = Report::new(faults);
    let file = Setting {
        name: "the scenario file",
        name_at: &root.at,
        node: &root,
        tool: None,
        report: &report,
    };
    let cases = file
        .fields(&[
            "version", "agent", "tenant", "subject", "claims", "now", "facts", "replies", "cases",
        ])
        .and_then(|file| {
            file.required("version", "Start it with `version: 1`.")?
                .choice(&[("1", ())]);
            Some(
                file.required("cases", "Add a list of cases.")?
                    .items()
                    .iter()
                    .filter_map(|item| case(item, &file, catalog))
                    .collect(),
            )
        });
    let faults = report.into_inner();
    cases.filter(|_| faults.is_empty()).ok_or(Faults(faults))
}

fn case(setting: &Setting, file: &Fields, catalog: &Catalog) -> Option<Case> {
    let fields = setting.fields(&[
        "name", "agent", "tenant", "subject", "claims", "now", "facts", "replies", "prompt",
        "steps", "effects",
    ])?;
    let inherited = |key| fields.get(key).or(file.get(key));
    let agent = match fields.get("agent").or(file.get("agent")) {
        Some(named) => named.choice(
            &catalog
                .agents
                .keys()
                .map(|name| (name.as_str(), name.as_str()))
                .collect::<Vec<_>>(),
        ),
        None => catalog.only_agent().or_else(|| {
            fields
                .required("agent", "The catalog has several; name one.")
                .and(None)
        }),
    };
    let tool = |entry: &Setting| {
        let found = catalog.tools.get(entry.name);
        if found.is_none() {
            Setting {
                node: &source::Node {
                    at: entry.name_at.clone(),
                    ..entry.node.clone()
                },
                ..*entry
            }
            .unknown_name(
                "a tool",
                entry.name,
                catalog.tools.keys().map(String::as_str),
            );
        }
        found
    };
    let script = |entry: &Setting| {
        let (tool, items) = (tool(entry)?, entry.items());
        let replies: Vec<_> = items.iter().filter_map(|item| reply(item, tool)).collect();
        if items.is_empty() {
            entry.expected("at least one reply")
        } else {
            Some((tool.name.clone(), replies))
        }
    };
    let effects = |entry: &Setting| {
        let expected = match entry.node.text() {
            Some(_) => vec![Object::default().into(); entry.number(0..=1000)?],
            None => entry
                .items()
                .iter()
                .map(|item| item.node.to_json())
                .collect(),
        };
        let write = tool(entry).filter(|tool| {
            tool.is_write() || entry.expected("effects only for a write").unwrap_or(false)
        })?;
        Some((write.name.clone(), expected))
    };
    let prompt = fields.get("prompt").and_then(|prompt| prompt.prose());
    Some(Case {
        at: setting.node.at.clone(),
        tenant: inherited("tenant").and_then(|tenant| tenant.prose()),
        subject: inherited("subject").and_then(|subject| subject.prose()),
        claims: inherited("claims")
            .map(|claims| members(&claims.entries()))
            .unwrap_or_default(),
        now: inherited("now").and_then(|now| time(&now)),
        facts: facts(
            &[file.entries("facts"), fields.entries("facts")].concat(),
            catalog,
        ),
        replies: file
            .entries("replies")
            .iter()
            .chain(&fields.entries("replies"))
            .filter_map(script)
            .collect(),
        effects: fields
            .get("effects")
            .map(|all| all.entries().iter().filter_map(effects).collect()),
        steps: steps(&fields, catalog)?,
        prompt,
        name: fields
            .required("name", "Say what the case shows.")?
            .prose()?,
        agent: agent?.into(),
    })
}

fn steps(case: &Fields, catalog: &Catalog) -> Option<Vec<Step>> {
    if case.get("prompt").is_some() && case.get("steps").is_none() {
        return Some(Vec::new());
    }
    let steps = case.required(
        "steps",
        "Add a list of calls, decisions and a final message.",
    )?;
    let items = steps.items();
    if items.is_empty() {
        return steps.expected("at least one step");
    }
    Some(
        items
            .iter()
            .filter_map(|item| step(item, catalog))
            .collect(),
    )
}

/// A later entry replaces an earlier one.
fn members(entries: &[Setting]) -> Object {
    let mut members = Object::default();
    for entry in entries {
        members.insert(entry.name, entry.node.to_json());
    }
    members
}

fn time(setting: &Setting) -> Option<i64> {
    match setting.node.text().map(str::parse::<jiff::Timestamp>) {
        Some(Ok(time)) => Some(time.as_millisecond()),
        _ => setting.expected("a time with its zone, such as 2027-01-31T09:00:00Z"),
    }
}

/// Only a fact that is read can be scripted. A `value` is part of the rule that is under test.
fn facts(entries: &[Setting], catalog: &Catalog) -> Object {
    let all = catalog
        .tools
        .values()
        .flat_map(|tool| tool.facts.iter().chain(&tool.observing.facts));
    let known = all
        .filter(|fact| fact.read().is_some())
        .map(|fact| fact.name.as_str());
    for entry in entries {
        if known.clone().all(|name| name != entry.name) {
            entry.unknown_key("a fact that some tool reads", known.clone());
        }
    }
    members(entries)
}

fn reply(setting: &Setting, tool: &Tool) -> Option<Reply> {
    let fields = setting.fields(&[
        "result",
        "headers",
        "http_status",
        "exit_code",
        "is_error",
        "error",
        "fault",
    ])?;
    if let Some(fault) = fields.get("fault") {
        fields.one_of(&[
            "fault",
            "result",
            "http_status",
            "exit_code",
            "is_error",
            "error",
        ])?;
        let faults = [
            ("unreachable", None),
            ("lost_request", Some((false, false))),
            ("lost_reply", Some((true, false))),
            ("timeout", Some((true, true))),
        ];
        return Some(
            fault
                .choice(&faults)?
                .map_or(Reply::Unreachable, |(lands, hangs)| Reply::Lost {
                    lands,
                    hangs,
                }),
        );
    }
    if fields.get("is_error").is_some() {
        fields.one_of(&["is_error", "http_status", "exit_code"])?;
    }
    if let (Some(code), Some(_)) = (fields.get("error"), tool.application()) {
        return code.prose().map(Reply::NoEffect);
    }
    let declared = match fields.get("error") {
        Some(code) => Some(
            code.choice(
                &tool
                    .errors
                    .iter()
                    .map(|error| (error.code.as_str(), error))
                    .collect::<Vec<_>>(),
            )?,
        ),
        None => None,
    };
    Some(Reply::Answer {
        http_status: fields
            .get("http_status")
            .and_then(|status| status.number(200..=599))
            .or(declared.and_then(|error| error.http_status.first().copied())),
        exit_code: fields
            .get("exit_code")
            .and_then(|code| code.number(0..=255))
            .or(declared.and_then(|error| error.exit_code.first().copied())),
        is_error: declared.is_some()
            || fields
                .get("is_error")
                .and_then(|flag| flag.boolean())
                .unwrap_or(false),
        headers: fields
            .entries("headers")
            .iter()
            .filter_map(|header| Some((header.name.to_ascii_lowercase(), header.text()?.into())))
            .collect(),
        body: fields
            .get("result")
            .map(|result| result.node.to_json())
            .unwrap_or_default(),
    })
}

fn step(setting: &Setting, catalog: &Catalog) -> Option<Step> {
    let verbs = [
        &["call", "look", "withdraw", "facts", "wait", "finish"][..],
        &DECISIONS,
    ]
    .concat();
    let kind = setting
        .entries()
        .into_iter()
        .find_map(|entry| verbs.iter().find(|verb| **verb == entry.name).copied());
    let kind =
        kind.or_else(|| setting.expected(&format!("a step with one of: {}", verbs.join(", "))))?;
    let fields = setting.fields(&match kind {
        "call" => vec![kind, "arguments", "stop_reason", "expect"],
        "resolve" => vec![kind, "happened", "expect"],
        "facts" | "wait" => vec![kind],
        _ => vec![kind, "expect"],
    })?;
    let subject = fields.get(kind)?;
    let (action, usual) = match kind {
        "call" => {
            // A string is the model's own text, whole or not.
            let arguments = fields.get("arguments").map_or("{}".into(), |given| {
                given.node.to_json().to_plain_text().into_owned()
            });
            let stop_reason = fields.get("stop_reason").and_then(|reason| reason.prose());
            (
                Action::Call {
                    tool: subject.prose()?,
                    arguments,
                    stop_reason,
                },
                Some("succeeded"),
            )
        }
        "look" => (Action::Look(subject.prose()?), Some("succeeded")),
        "withdraw" => (Action::Withdraw(subject.prose()?), Some("refused")),
        "facts" => (Action::SetFacts(facts(&subject.entries(), catalog)), None),
        "wait" => (Action::Wait(subject.duration()?), None),
        "finish" => (Action::Finish(subject.prose()?), None),
        verb => {
            let happened = verb == "resolve"
                && fields
                    .required("happened", "Say whether it took effect.")?
                    .boolean()?;
            let usual = match verb {
                "deny" => "refused",
                "rollback" => "rolled_back",
                "resolve" if !happened => "failed",
                _ => "succeeded",
            };
            (
                Action::Decide {
                    verb,
                    tool: subject.prose()?,
                    happened,
                },
                Some(usual),
            )
        }
    };
    let known: &[&str] = if kind == "finish" {
        &["accepted", "outcome", "error"]
    } else {
        &["status", "error", "replayed", "attempts", "result"]
    };
    let stated = fields
        .get("expect")
        .filter(|expect| expect.fields(known).is_some());
    let mut expect = stated
        .and_then(|expect| expect.node.to_json().as_object().cloned())
        .unwrap_or_default();
    // A step that says nothing of how it ends must end well.
    if ["status", "error", "accepted"]
        .iter()
        .all(|key| expect.get(key).is_none())
    {
        match usual {
            Some(status) => expect.insert("status", status),
            None if kind == "finish" => expect.insert("accepted", true),
            None => {}
        }
    }
    // A misspelt name is refused too, and would pass for the refusal that the case is about.
    if let Action::Call { tool, .. } = &action
        && !catalog.tools.contains_key(catalog.name_of(tool))
        && BuiltIn::ALL.iter().all(|built_in| built_in.name() != tool)
        && expect.get("error") != Some(&"unknown_tool".into())
    {
        subject.unknown_name("a tool", tool, catalog.tools.keys().map(String::as_str));
    }
    Some(Step {
        at: setting.node.at.clone(),
        action,
        expect,
    })
}
