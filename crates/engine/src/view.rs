//! A call as operators and exports show it.

use interlock_contract::{Amount, Effect, Omit, Quorum};
use interlock_json::{ObjectWriter, RawJson};
use interlock_ledger::{
    Call, Event, EventKind, FactRecord, Forbidden, Gate, Millis, Observed, Output, Person, Problem,
    Request, Run, State, Status, format_time,
};

use crate::answer::Answer;

/// A call, flat. Who asked and with what are those of the request that counts now.
///
/// Nothing in it is redacted until [`CallView::redacted`].
#[derive(Clone, Debug)]
pub struct CallView {
    /// The call's id.
    pub id: String,
    /// Its tenant.
    pub tenant: String,
    /// Who asked.
    pub subject: String,
    /// The key that named that subject, if one did.
    pub delegate: Option<String>,
    /// Through which agent.
    pub agent: String,
    /// In which run.
    pub run: Option<String>,
    /// Its tool.
    pub tool: String,
    /// `None` for a tool that does not exist.
    pub effect: Option<Effect>,
    /// Its contract's own `version`.
    pub contract_version: Option<String>,
    /// Names the contract that it ran under.
    pub contract_digest: Option<String>,
    /// An object, or a string with text that was refused.
    pub arguments: RawJson,
    /// The arguments that the gateway set.
    pub bound: Option<RawJson>,
    /// What it was last judged on.
    pub facts: Option<FactRecord>,
    /// What it takes from each budget, by name.
    pub spends: Vec<(String, Amount)>,
    /// The observed rules that would have stopped it, when it was first asked for.
    pub observed: Vec<Observed>,
    /// Why it needs approval, if it does.
    pub gate: Option<Gate>,
    /// Who has approved it so far.
    pub approvers: Vec<Person>,
    /// How it stands.
    pub status: Status,
    /// How often it was sent for this request.
    pub attempts: u32,
    /// Lists leave it out.
    pub output: Option<Output>,
    /// Set unless it has succeeded.
    pub error: Option<Problem>,
    /// What its caller is told besides.
    pub warnings: Vec<String>,
    /// Oldest first. Lists leave it out.
    pub story: Vec<Event>,
    /// The request that made it.
    pub first_request: Request,
    /// When it was first asked for.
    pub created_at: Millis,
    /// Later than `created_at` if it failed and was repeated.
    pub admitted_at: Millis,
    /// `None` while it can still change by itself, or waits for a person.
    pub settled_at: Option<Millis>,
    /// The id of the call that it undoes.
    pub compensates: Option<String>,
    /// The id of the call that has undone it.
    pub undone_by: Option<String>,
    /// Its effect was found to be there, so it cannot be rolled back.
    pub was_already_done: bool,
    pub(crate) groups: Vec<String>,
    pub(crate) omit: Omit,
    pub(crate) first_sent_at: Millis,
    pub(crate) sensitive: Vec<String>,
    pub(crate) state: State,
}

impl CallView {
    pub(crate) fn of(call: &Call) -> Self {
        let intent = call.intent();
        let terms = call.terms();
        let mut sensitive = [&call.first_intent.terms, &intent.terms, terms]
            .map(|terms| &terms.sensitive[..])
            .concat();
        sensitive.dedup();
        CallView {
            id: call.id.clone(),
            tenant: intent.tenant.clone(),
            subject: intent.subject.clone(),
            delegate: intent.delegate.clone(),
            approvers: call.progress.approvers.clone(),
            groups: terms.groups.clone(),
            agent: intent.agent.clone(),
            run: intent.run.clone(),
            tool: intent.tool.clone(),
            effect: terms.effect,
            contract_version: terms.version.clone(),
            contract_digest: terms.digest.clone(),
            arguments: intent.arguments.clone(),
            bound: intent.bound.clone(),
            facts: intent.facts.clone(),
            spends: intent.spends.clone(),
            observed: call.first_intent.observed.clone(),
            was_already_done: call.progress.was_already_done,
            omit: terms.omit.clone(),
            gate: intent.gate.clone(),
            status: call.status(),
            attempts: call.progress.sends.attempts,
            output: call.output.clone(),
            error: call.problem(),
            warnings: call.warnings(),
            story: Vec::new(),
            first_request: Request::of(&call.first_intent),
            created_at: call.first_intent.at,
            admitted_at: intent.at,
            settled_at: call.state().settled_at(),
            compensates: call.progress.compensates.clone(),
            undone_by: match call.state() {
                State::RolledBack { by, .. } => Some(by.clone()),
                _ => None,
            },
            first_sent_at: call.progress.sends.first_at,
            sensitive,
            state: call.state().clone(),
        }
    }

    /// Shows it as it was asked for in `run`, if it has since been repeated in another.
    pub(crate) fn show_as_in(&mut self, run: &Run) {
        let repeats = self
            .story
            .iter()
            .filter(|event| event.kind == EventKind::Repeated);
        let repeats = repeats.filter_map(|event| event.request.as_deref());
        let is_in_run = |request: &&Request| {
            request.subject == run.subject && request.run.as_ref() == Some(&run.id)
        };
        let requests = [&self.first_request].into_iter().chain(repeats);
        if let Some(request) = requests.rev().find(is_in_run).cloned() {
            self.subject = request.subject;
            self.agent = request.agent;
            self.run = request.run;
            self.arguments = request.arguments;
            self.bound = request.bound;
        }
    }

    /// Whether its tool can change anything.
    pub fn is_write(&self) -> bool {
        self.effect == Some(Effect::Write)
    }

    /// Whether a caller would still be kept waiting.
    pub fn is_underway(&self) -> bool {
        self.state.is_underway()
    }

    /// Whether nothing more will happen to it until an operator decides.
    pub fn needs_person(&self) -> bool {
        self.state.needs_person()
    }

    /// Fails unless this person's approval would count.
    pub fn may_be_approved_by(&self, person: &Person) -> Result<(), Forbidden> {
        person.may_approve(self.gate.as_ref(), &self.subject)
    }

    /// Whether its record cannot be read.
    pub fn is_damaged(&self) -> bool {
        matches!(self.state, State::Damaged { .. })
    }

    /// Whether an operator can still free its identity.
    pub fn can_be_released(&self) -> bool {
        self.is_write()
            && matches!(
                self.state,
                State::Succeeded {
                    is_released: false,
                    ..
                }
            )
    }

    /// With the whole of its result.
    pub fn answer(&self) -> Answer {
        Answer {
            id: self.id.clone(),
            tool: self.tool.clone(),
            status: self.status,
            replayed: false,
            attempts: self.attempts,
            output: match self.status {
                Status::Succeeded | Status::Failed => self.output.clone(),
                _ => None,
            },
            error: self.error.clone(),
            warnings: self.warnings.clone(),
            page: None,
            cap: None,
            omit: self.omit.clone(),
            http_status: None,
            headers: None,
        }
    }

    /// The call as an operator sees it in a list.
    pub fn overview(&self) -> ObjectWriter {
        self.add_context(self.answer().summary())
    }

    /// The call as an operator sees it alone.
    pub fn in_full(&self) -> ObjectWriter {
        let requests = self.requests();
        self.add_context(self.answer().with_result())
            .optional("facts", self.facts.as_ref().map(|facts| &facts.values))
            .optional(
                "facts_read_at",
                self.facts.as_ref().map(|facts| format_time(facts.at)),
            )
            .field("story", &self.story)
            .optional("requests", (requests.len() > 1).then_some(requests))
    }

    /// Each request that made, joined or repeated it.
    fn requests(&self) -> Vec<ObjectWriter> {
        let mut requests = vec![request_json(self.created_at, "made", &self.first_request)];
        for event in &self.story {
            if let Some(request) = &event.request {
                let kind = if event.kind == EventKind::Repeated {
                    "repeated"
                } else {
                    "replayed"
                };
                requests.push(request_json(event.at, kind, request));
            }
        }
        requests
    }

    fn add_context(&self, answer: ObjectWriter) -> ObjectWriter {
        let contract = |digest| {
            ObjectWriter::new()
                .field("version", &self.contract_version)
                .field("digest", digest)
        };
        let approved_by = Vec::from_iter(self.approvers.iter().map(|person| &person.name));
        let approval = |gate: &Gate| {
            let needs = Vec::from_iter(gate.needs.iter().map(quorum_json));
            ObjectWriter::new()
                .optional("needs", (!gate.is_plain()).then_some(needs))
                .optional("approved_by", (!gate.is_plain()).then_some(&approved_by))
                .field("why", &gate.why)
                .field("expires_at", format_time(gate.expires_at))
                .optional("shows", gate.shows.as_ref())
                .optional(
                    "over_budgets",
                    (!gate.over_budgets.is_empty()).then_some(&gate.over_budgets),
                )
        };
        let amounts = self
            .spends
            .iter()
            .map(|(budget, amount)| (budget.as_str(), *amount));
        let spends = (!self.spends.is_empty()).then(|| ObjectWriter::new().fields(amounts));
        answer
            .field("tenant", &self.tenant)
            .field("subject", &self.subject)
            .optional("delegate", self.delegate.as_ref())
            .field("agent", &self.agent)
            .field("run", &self.run)
            .field("effect", self.effect.map(Effect::name))
            .field("contract", self.contract_digest.as_ref().map(contract))
            .field("arguments", &self.arguments)
            .optional("bound", self.bound.as_ref())
            .optional("spends", spends)
            .optional(
                "observed",
                (!self.observed.is_empty()).then_some(&self.observed),
            )
            .optional("approval", self.gate.as_ref().map(approval))
            .optional("compensates", self.compensates.as_ref())
            .optional("undone_by", self.undone_by.as_ref())
            .field("created_at", format_time(self.created_at))
            .field("settled_at", self.settled_at.map(format_time))
    }
}

/// As a catalog spells it.
fn quorum_json(quorum: &Quorum) -> ObjectWriter {
    let by = match quorum {
        Quorum::Subject => ObjectWriter::new().field("by", "subject"),
        Quorum::Operators { groups, .. } => ObjectWriter::new().field("by", groups),
    };
    by.field("count", quorum.count())
}

fn request_json(at: Millis, kind: &str, request: &Request) -> ObjectWriter {
    ObjectWriter::new()
        .field("at", format_time(at))
        .field("kind", kind)
        .field("subject", &request.subject)
        .field("agent", &request.agent)
        .field("run", &request.run)
        .field("arguments", &request.arguments)
        .optional("bound", request.bound.as_ref())
}
