//! The rules, and what comes of one that fires.

use interlock_contract::{Catalog, Fault, Location, Tool};

/// Whether a finding fails `check`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    Error,
    /// Only with `--strict`.
    Warning,
}

/// One thing that `check` looks for.
#[derive(Debug)]
pub struct Rule {
    /// As reports spell it.
    pub id: &'static str,
    /// How bad it is.
    pub severity: Severity,
    /// Why it matters.
    pub reason: &'static str,
    /// What to do about it.
    pub cure: &'static str,
}

/// One place where a rule is broken.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The rule.
    pub rule: &'static Rule,
    /// Where, and how.
    pub fault: Fault,
}

macro_rules! rules {
    ($($name:ident $severity:ident $id:literal: $reason:literal $cure:literal)*) => {
        $(#[doc = $reason] pub static $name: Rule = Rule { id: $id, severity: Severity::$severity, reason: $reason, cure: $cure };)*
        /// Every rule.
        pub static RULES: &[&Rule] = &[$(&$name),*];
    };
}

rules! {
    INVALID_CATALOG Error "invalid_catalog":
        "The catalog does not load."
        "Mend the line that is named."
    BREAKING_CHANGE Error "breaking_change":
        "Callers that were written against the lock would fail."
        "Undo the change, deprecate the tool, or record an exception."
    UPSTREAM_DRIFT Error "upstream_drift":
        "The gateway quarantines a tool whose upstream no longer takes its calls."
        "Go back to the server's earlier release, or mend the contract and run `interlock lock --upstream`."
    UPSTREAM_UNREACHABLE Error "upstream_unreachable":
        "Its tools could not be compared."
        "Start the server, or set its environment."
    UPSTREAM_UNPINNED Error "upstream_unpinned":
        "It is locked without a pin, so no change of its upstream would be seen."
        "Run `interlock lock` while its server can be reached."
    UPSTREAM_CHANGE Warning "upstream_change":
        "The lock does not pin what the server now lists."
        "Look at the change, and run `interlock lock --upstream`."
    CONTRACT_CHANGE Warning "contract_change":
        "Callers or operators may count on the locked rule."
        "If it is meant, run `interlock lock`."
    RULE_LOOSENED Warning "rule_loosened":
        "It may let through what the locked rule stopped."
        "If it is meant, run `interlock lock`, and have the lock's change reviewed."
    UNUSED_RULE Warning "unused_rule":
        "It reads as if it were enforced, and stops nothing."
        "Correct it, or remove it."
    ONE_WAY_RELEASE Warning "one_way_release":
        "After one round of the two, a second call of it is taken for a replay, and not sent."
        "Give each of the two a `releases` for the other."
    VERB_RESOURCE Warning "verb_resource":
        "A model chooses by name first."
        "Name it with one verb and one resource, such as refund_order."
    CATCH_ALL Warning "catch_all":
        "No contract can say what such a call will do."
        "Split it into tools that each do one thing, or limit the argument with an enum."
    TOO_MANY_TOOLS Warning "too_many_tools":
        "Models choose worse among many, and each takes context."
        "Split the agent, or give it `discovery: search`."
    DESCRIPTION_SECTIONS Warning "description_sections":
        "A model needs to know when not to choose a tool."
        "Write the description as sections."
    NO_ALTERNATIVE Warning "no_alternative":
        "A model that is told no needs to know what to use instead."
        "Name the right tool in them."
    OVERLAPPING_DESCRIPTIONS Warning "overlapping_descriptions":
        "A model will confuse the two."
        "Say what sets each apart, or merge them."
    INVALID_EXAMPLE Warning "invalid_example":
        "A model copies examples."
        "Correct the example or the schema."
    UNKEYED_WRITE Warning "unkeyed_write":
        "A model that repeats the call repeats its effect."
        "Give its `idempotency` a `key` or an `identity`."
    KEY_WITHOUT_IDENTITY Warning "key_without_identity":
        "A model that makes up a new key when it retries repeats the effect."
        "Add an `identity`: the arguments that make two calls one operation."
    IRREVERSIBLE_IN_LOOP Warning "irreversible_in_loop":
        "A model that is free to call it can do lasting harm unseen."
        "Add `approval` or `rollback`, or take `loop` from `safe_in`."
    DEFAULT_ON_WRITE Warning "default_on_write":
        "A call that lost the argument to a cut still looks valid."
        "Require the argument."
    FREE_TEXT_IDENTITY Warning "free_text_identity":
        "A model rewords text when it retries, and that would be a second operation."
        "Leave it out of `identity`, or put it under `ignore`."
    BOUND_TOKEN Warning "bound_token":
        "A bound value is kept in the ledger, and a renewed token would make a repeat a new operation."
        "Give the plugin `auth`, such as a `token_service`, or a header."
    NOBODY_CAN_APPROVE Warning "nobody_can_approve":
        "Its gated calls would wait until they expire."
        "Give enough of `auth.operators` that group, or add `auth.oidc`."
    NUMERIC_ID Warning "numeric_id":
        "Many clients round a number above 2^53, which then names something else."
        "Make it a string."
    UNKNOWN_KEYWORD Warning "unknown_keyword":
        "JSON Schema ignores it, so nothing is enforced."
        "Correct its spelling."
    PROVIDER_LIMITS Warning "provider_limits":
        "Exported lists work round it, but a client that passes the MCP list on may be refused."
        "Use plain names, and schemas with an object at the root and `items` for each array."
}

impl Severity {
    /// As reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

impl Rule {
    /// `None` if the tool, or every agent that has it, allows this rule.
    pub fn on(
        &'static self,
        catalog: &Catalog,
        tool: &Tool,
        message: impl AsRef<str>,
    ) -> Option<Finding> {
        let allows = |allowed: &[String]| allowed.iter().any(|id| id == self.id);
        let owners = || {
            catalog
                .agents
                .values()
                .filter(|agent| agent.tools.contains(&tool.name))
        };
        let is_allowed_by_agents = catalog.agents.values().any(|agent| allows(&agent.allow))
            && owners().next().is_some()
            && owners().all(|agent| allows(&agent.allow));
        let finding = self.at(tool.at.as_ref()?, message);
        (!allows(&tool.allow) && !is_allowed_by_agents).then(|| Finding {
            fault: Fault {
                tool: Some(tool.name.clone()),
                ..finding.fault
            },
            ..finding
        })
    }

    /// A finding of this rule.
    pub fn at(&'static self, at: &Location, message: impl AsRef<str>) -> Finding {
        Finding {
            rule: self,
            fault: Fault::new(
                at,
                format!("{} {}", message.as_ref(), self.reason),
                self.cure,
            ),
        }
    }
}
