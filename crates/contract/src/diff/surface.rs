//! A tool as its callers depend on it. Lock files hold this form, so a key never changes its meaning.

use indexmap::IndexMap;
use interlock_json::{Json, Object};

use super::rule_record;
use crate::catalog::Catalog;
use crate::digest::Digest;
use crate::duration::format_duration;
use crate::expression::Expression;
use crate::rules::{Approval, RateLimit};
use crate::tool::{Forward, Identity, Tool};
use crate::upstream::with_defaults_optional;

/// What two catalogs are compared by.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surfaces {
    /// By name.
    pub tools: IndexMap<String, Json>,
    /// By name. `None` for a tool list, and for a lock that records no rules.
    pub agents: Option<IndexMap<String, Json>>,
}

impl Surfaces {
    /// Those of a catalog's contracts and agents.
    pub fn of(catalog: &Catalog) -> Self {
        let tools = catalog.tools.iter();
        let agents = catalog.agents.iter();
        let agents =
            agents.map(|(name, agent)| (name.clone(), rule_record::of_agent(agent).into()));
        Surfaces {
            tools: tools
                .map(|(name, tool)| (name.clone(), of_contract(tool, catalog).into()))
                .collect(),
            agents: Some(agents.collect()),
        }
    }

    /// Those of an MCP tool list. `None` if a tool has no name.
    pub fn of_definitions(definitions: &[Json]) -> Option<Self> {
        let mut tools = IndexMap::new();
        for definition in definitions {
            tools.insert(
                definition.text("name")?.to_owned(),
                of_definition(definition, false),
            );
        }
        Some(Surfaces {
            tools,
            agents: None,
        })
    }

    /// Every name that a tool can be called by, aliases included.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().flat_map(|(name, tool)| names(name, tool))
    }
}

pub(super) fn of_definition(definition: &Json, fills_defaults: bool) -> Json {
    let hint = |name| {
        definition
            .get("annotations")
            .is_some_and(|all| all.is(name))
    };
    let mut input = definition
        .get("inputSchema")
        .and_then(Json::as_object)
        .cloned()
        .unwrap_or_default();
    if input.get("type").is_none() {
        input.insert("type", "object");
    }
    let mut surface = Object::default()
        .with(
            "effect",
            if hint("readOnlyHint") {
                "read"
            } else {
                "write"
            },
        )
        .with(
            "description",
            definition.text("description").unwrap_or_default(),
        )
        .with(
            "idempotency",
            Object::default().with("idempotent", hint("idempotentHint")),
        )
        .with(
            "input",
            if fills_defaults {
                with_defaults_optional(input.into())
            } else {
                input.into()
            },
        );
    definition
        .get("outputSchema")
        .into_iter()
        .for_each(|schema| surface.insert("output", schema.clone()));
    surface.into()
}

fn of_contract(tool: &Tool, catalog: &Catalog) -> Object {
    let (source, rules) = (tool.source.parse().unwrap_or_default(), &tool.idempotency);
    let written = |key| source.get(key).cloned();
    let sorted =
        |mut names: Vec<String>| (!names.is_empty()).then(|| (names.sort(), Json::from(names)).1);
    let identity = rules.identity.as_ref().and_then(|identity| match identity {
        Identity::All => Some("all".into()),
        Identity::Of(names) => sorted(names.clone()),
    });
    let idempotency = present([
        ("idempotent", rules.idempotent.then_some(true.into())),
        ("key", rules.key.as_deref().map(Json::from)),
        (
            "window",
            identity
                .as_ref()
                .map(|_| format_duration(rules.window).into()),
        ),
        ("identity", identity),
        ("scope", rules.is_per_subject.then(|| "subject".into())),
        ("ignore", sorted(rules.ignore.clone())),
        (
            "forward",
            rules
                .forward
                .as_ref()
                .map(|(Forward::Header(name) | Forward::Argument(name))| name.as_str().into()),
        ),
    ]);
    let condition = |when: &Expression| {
        when.source()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let limit = |limit: &RateLimit| {
        format!(
            "{} in {} for each {}",
            limit.calls,
            format_duration(limit.per),
            limit.scope.name()
        )
    };
    let gate = |gate: &Approval| gate.when.as_ref().map_or("always".into(), condition);
    let approvals = tool.all_rules().filter_map(|rules| rules.approval.as_ref());
    let gates = approvals
        .map(gate)
        .reduce(|all, next| format!("{all}, or {next}"));
    let checks = tool.all_rules().flat_map(|rules| &rules.checks);
    let limits = tool.all_rules().flat_map(|rules| &rules.rate_limits);
    let coercions = [
        ("null_as_absent", tool.coerce.null_as_absent),
        ("json_strings", tool.coerce.json_strings),
    ];
    present([
        ("effect", Some(tool.effect.name().into())),
        ("aliases", sorted(tool.aliases.clone())),
        ("deprecated", written("deprecated")),
        (
            "description",
            written("description")
                .map(|text| format!("{:.16}", Digest::of(&[&text.canonical()]).to_string()).into()),
        ),
        (
            "safe_in",
            Some(
                sorted(
                    tool.safe_in
                        .iter()
                        .map(|pattern| pattern.name().into())
                        .collect(),
                )
                .unwrap_or(Json::Array(Vec::new())),
            ),
        ),
        ("approval", gates.map(Json::from)),
        (
            "idempotency",
            (!idempotency.is_empty()).then(|| idempotency.into()),
        ),
        (
            "checks",
            sorted(checks.map(|check| condition(&check.that)).collect()),
        ),
        (
            "coerce",
            sorted(
                coercions
                    .iter()
                    .filter(|(_, is_on)| *is_on)
                    .map(|(name, _)| name.to_string())
                    .collect(),
            ),
        ),
        ("rate_limit", sorted(limits.map(limit).collect())),
        (
            "on_unknown",
            tool.reconcile()
                .map(|how| format!("reconcile with {}", how.read.tool).into())
                .or_else(|| written("on_unknown")),
        ),
        (
            "rollback",
            tool.rollback.as_ref().map(|undo| undo.tool.as_str().into()),
        ),
        (
            "rules",
            Some(rule_record::of_tool(tool, catalog.retention).into()),
        ),
        ("input", Some(tool.input.json().clone())),
        (
            "output",
            tool.output_schema
                .as_ref()
                .map(|schema| schema.json().clone()),
        ),
    ])
}

fn present<const N: usize>(members: [(&str, Option<Json>); N]) -> Object {
    members
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?)))
        .collect()
}

pub(super) fn names<'a>(name: &'a str, tool: &'a Json) -> impl Iterator<Item = &'a str> {
    std::iter::once(name).chain(tool.list("aliases").iter().filter_map(Json::as_str))
}
