//! What the model reads about a tool.

use interlock_json::{Json, ObjectWriter, RawJson, WriteJson};

use crate::agent::Agent;
use crate::built_in::BuiltIn;
use crate::catalog::Catalog;
use crate::expression::Expression;
use crate::rules::Spending;
use crate::tool::{Identity, OutputCap, Tool};

impl Catalog {
    /// The agent's tools, as the array of an MCP tool list.
    pub fn mcp_tools(&self, agent: &Agent) -> RawJson {
        let tools = agent
            .tools
            .iter()
            .filter(|_| !agent.searches())
            .filter_map(|name| self.tools.get(name));
        let built_ins = agent
            .built_ins
            .iter()
            .map(|tool| tool.mcp_definition(agent));
        tools
            .map(|tool| tool.mcp_definition())
            .chain(built_ins)
            .collect::<Vec<_>>()
            .to_raw()
    }
}

impl OutputCap {
    pub(crate) fn in_words(self) -> String {
        let part = if self.keeps_tail { "end" } else { "start" };
        format!(
            "Of a result over {} bytes you get the {part}; get_result has the rest.",
            self.max_bytes
        )
    }
}

impl Tool {
    /// The summary, then the five sections, leaving out empty ones.
    pub fn model_description(&self) -> String {
        let description = &self.description;
        let usage: Vec<_> = description
            .usage
            .iter()
            .cloned()
            .chain(self.enforced_rules())
            .collect();
        let examples: Vec<_> = description
            .examples
            .iter()
            .cloned()
            .map(|mut example| {
                // A model would copy the example's key, and every call would then be a replay.
                example.retain(|name, _| {
                    self.idempotency.key.as_deref() != Some(name) && !self.sets_itself(name)
                });
                example.to_raw().into_string()
            })
            .collect();
        let sections = [
            ("WHEN TO USE", &description.when_to_use),
            ("WHEN NOT TO USE", &description.when_not_to_use),
            ("DO NOT USE FOR", &description.do_not_use_for),
            ("USAGE", &usage),
            ("EXAMPLES", &examples),
        ];
        let mut text = description.summary.clone();
        for (heading, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            text += &format!("\n\n{heading}");
            text.extend(lines.iter().map(|line| format!("\n- {line}")));
        }
        text
    }

    /// What the contract enforces and the schema cannot say.
    fn enforced_rules(&self) -> Vec<String> {
        let mut rules: Vec<_> = self
            .deprecated
            .iter()
            .map(|deprecated| deprecated.in_words())
            .collect();
        if let Some(which) = self.which_calls_wait() {
            rules.push(format!("{which} for a person's approval, and is answered as pending. Do not send it again: get_result has its answer."));
        }
        if let Some(key) = &self.idempotency.key {
            rules.push(format!(
                "Give each new operation a new {key}, and reuse it when you retry: a repeat returns the first result and does nothing twice."
            ));
        }
        match &self.idempotency.identity {
            Some(Identity::All) => rules
                .push("A call with the same arguments as an earlier one is a repeat of it.".into()),
            Some(Identity::Of(names)) => {
                let visible: Vec<_> = names
                    .iter()
                    .map(String::as_str)
                    .filter(|name| !self.sets_itself(name))
                    .collect();
                let same = if visible.is_empty() {
                    "caller".into()
                } else {
                    visible.join(" and ")
                };
                rules.push(format!(
                    "Calls with the same {same} are one operation: an equal call returns the first result, and a different one is refused."
                ));
            }
            None => {}
        }
        rules.extend(self.rules_on_the_world());
        rules.extend(self.output_cap.map(OutputCap::in_words));
        rules
    }

    fn which_calls_wait(&self) -> Option<String> {
        let for_all = self.all_rules().filter(|rules| rules.agents.is_none());
        let mut approvals = for_all.filter_map(|rules| rules.approval.as_ref());
        if approvals.clone().any(|approval| approval.when.is_none()) {
            return Some("Every call waits".into());
        }
        let gates = self.all_rules().filter(|rules| rules.can_gate()).count();
        let spends = self.all_rules().any(|rules| !rules.spends.is_empty());
        match approvals.next().and_then(|approval| approval.when.as_ref()) {
            // Any other condition could name what the model must not see.
            Some(when) if gates == 1 && !spends && self.shows_all_of(when) => {
                Some(format!("A call where {} waits", when.source().trim()))
            }
            _ if gates > 0 => Some("Some calls wait".into()),
            _ => None,
        }
    }

    /// They name no fact or amount, which may be hidden from the model.
    fn rules_on_the_world(&self) -> Vec<String> {
        let mut rules = Vec::new();
        if self.facts.iter().any(|fact| fact.read().is_some()) {
            rules.push("The gateway looks up the present state itself, and says why if the call is not allowed.".into());
        }
        let for_all = self.all_rules().filter(|rules| rules.agents.is_none());
        for Spending { budget, .. } in for_all.flat_map(|rules| &rules.spends) {
            rules.push(format!("A call counts against the budget {}.", budget.name));
        }
        rules.dedup();
        if self.one_at_a_time.is_some() {
            rules.push("Calls for the same resource take turns.".into());
        }
        if self.follow.is_some() {
            rules.push(
                "It may be answered as running. Do not send it again: get_result has its answer."
                    .into(),
            );
        }
        for release in &self.releases {
            rules.push(format!(
                "Once it has succeeded, the matching {} can be made anew.",
                release.tool
            ));
        }
        if !self.omit.is_empty() {
            rules.push("Some fields of its result are left out.".into());
        }
        rules
    }

    fn shows_all_of(&self, expression: &Expression) -> bool {
        expression
            .references
            .variables
            .iter()
            .all(|variable| variable == "args")
            && self
                .bind
                .iter()
                .all(|(bound, _)| !expression.source().contains(bound))
    }

    /// The tool's entry in an MCP tool list.
    pub fn mcp_definition(&self) -> RawJson {
        if self.is_wrapped() {
            return self.source.clone();
        }
        let annotations = ObjectWriter::new()
            .field("readOnlyHint", !self.is_write())
            .optional(
                "idempotentHint",
                (self.is_write() || self.idempotency.idempotent)
                    .then_some(self.idempotency.idempotent),
            );
        ObjectWriter::new()
            .field("name", &self.name)
            .optional("title", self.title.as_ref())
            .field("description", self.model_description())
            .field("inputSchema", self.input.json())
            .optional("outputSchema", self.advertised_output())
            .field("annotations", annotations)
            .optional("_meta", self.meta.as_ref())
            .finish()
    }

    /// A write that breaks its output schema has still succeeded, and a client that was shown the
    /// schema would raise an error for it, as for a page. Older clients take only object schemas.
    fn advertised_output(&self) -> Option<&Json> {
        let schema = self
            .output_schema
            .as_ref()
            .filter(|_| self.output_cap.is_none() && self.omit.is_empty())?
            .json();
        (!self.is_write() && schema.get("type").and_then(Json::as_str) == Some("object"))
            .then_some(schema)
    }
}

impl BuiltIn {
    /// What the model of this agent reads about it.
    pub fn description(self, agent: &Agent) -> String {
        match self {
            BuiltIn::GetResult => "Get the answer of an earlier call that was pending, running or unknown, or with offset \
                another page of a result that was cut. It waits a few seconds, and changes nothing. Use it instead of \
                sending the call again."
                .into(),
            BuiltIn::FinishRun => format!(
                "End the task with your final message. It must start with one of: {}. It is accepted only if the calls that you made bear that outcome out.",
                agent.outcome_prefixes()
            ),
            BuiltIn::SearchTools => format!(
                "Find the tools for a task among the {} that you have. Say in a few words what you want to do. Each match \
                comes with its description, its arguments, and which tool to call it with.",
                agent.tools.len()
            ),
            BuiltIn::CallReadTool => "Call a tool that search_tools found and that only reads. It changes nothing.".into(),
            BuiltIn::CallWriteTool => "Call a tool that search_tools found and that changes something.".into(),
        }
    }

    fn mcp_definition(self, agent: &Agent) -> RawJson {
        let only_reads = !matches!(self, BuiltIn::FinishRun | BuiltIn::CallWriteTool);
        ObjectWriter::new()
            .field("name", self.name())
            .field("description", self.description(agent))
            .field("inputSchema", self.input())
            .field(
                "annotations",
                ObjectWriter::new().field("readOnlyHint", only_reads),
            )
            .to_raw()
    }
}
