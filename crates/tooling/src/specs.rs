//! The catalog as two Markdown pages, for people who review it.

use interlock_contract::{Agent, Catalog, Expression, Tool};
use interlock_json::Json;

const HEADER: &str =
    "<!-- version: 1. Written by `interlock docs` from the catalog; change that instead. -->";

/// Each file's name and text.
pub fn pages(catalog: &Catalog) -> [(&'static str, String); 2] {
    let use_cases: String = catalog
        .agents
        .iter()
        .map(|(name, agent)| use_case(catalog, name, agent))
        .collect();
    let row = |tool: &Tool| {
        [
            tool.name.clone(),
            arguments(tool),
            tool.risk_in_words(),
            tool.gate_in_words(),
            tool.failures_in_words()
                .into_iter()
                .map(|[code, _]| code)
                .collect::<Vec<_>>()
                .join(", "),
        ]
    };
    let overview = table(
        ["tool", "arguments", "risk", "gate", "failure modes"],
        catalog.tools.values().map(|tool| row(tool)),
    );
    let contracts: String = catalog.tools.values().map(|tool| contract(tool)).collect();
    [
        (
            "use-case.md",
            format!("{HEADER}\n\n# Use cases\n{use_cases}"),
        ),
        (
            "tool-contracts.md",
            format!(
                "{HEADER}\n\n# Tool contracts\n\n{overview}{}{contracts}",
                shared_rules(catalog)
            ),
        ),
    ]
}

/// A table of the budgets and one of the policies, where there are any.
fn shared_rules(catalog: &Catalog) -> String {
    let mut text = String::new();
    if !catalog.budgets.is_empty() {
        let budgets = catalog.budgets.values();
        let rows = budgets.map(|budget| [budget.name.clone(), budget.terms_in_words()]);
        text += &format!("\n{}", table(["budget", "allows"], rows));
    }
    if !catalog.policies.is_empty() {
        let policies = catalog.policies.iter();
        let rows = policies.map(|(name, policy)| [name.clone(), policy.tools.join(", ")]);
        text += &format!("\n{}", table(["policy", "applies to"], rows));
    }
    text
}

fn use_case(catalog: &Catalog, name: &str, agent: &Agent) -> String {
    let cap = agent
        .max_tools
        .map_or("with no cap".into(), |most| format!("of at most {most}"));
    let budget = agent
        .max_calls
        .map_or("none".into(), |most| format!("{most} calls in a run"));
    let tools = agent
        .tools
        .iter()
        .filter_map(|name| catalog.tools.get(name));
    let tools = table(
        ["tool", "risk", "what it does"],
        tools.map(|tool| {
            [
                tool.name.clone(),
                tool.risk_in_words(),
                tool.description.summary.clone(),
            ]
        }),
    );
    let outcome = |(name, when): (&String, &Option<Expression>)| {
        [
            name.clone(),
            when.as_ref().map_or("always", |when| when.source()).into(),
        ]
    };
    let outcomes = match agent.outcomes.is_empty() {
        true => "It declares no outcomes.\n".into(),
        false => table(
            ["outcome", "accepted when"],
            agent.outcomes.iter().map(outcome),
        ),
    };
    format!(
        "\n## {}\n\n- Purpose: {}\n- Pattern: {}\n- Tools: {}, {cap}\n- Call budget: {budget}\n\n{tools}\n{outcomes}",
        escaped(name),
        escaped(agent.purpose.as_deref().unwrap_or("not stated")),
        agent.pattern.name(),
        agent.tools.len(),
    )
}

fn contract(tool: &Tool) -> String {
    let facts = tool.contract_in_words().into_iter();
    let facts = table(["", ""], facts.map(|(name, value)| [name.into(), value]));
    let argument = |(name, schema): &(String, Json)| {
        let required = if tool.input.requires(name) {
            "yes"
        } else {
            "no"
        };
        [
            name.clone(),
            type_of(schema),
            required.into(),
            schema.text("description").unwrap_or_default().into(),
        ]
    };
    let arguments = table(
        ["argument", "type", "required", "meaning"],
        tool.input.json().entries("properties").iter().map(argument),
    );
    let failures = table(["failure", "what follows"], tool.failures_in_words());
    format!(
        "\n## {}\n\n{}\n\n{facts}\n{arguments}\n{failures}",
        escaped(&tool.name),
        escaped(&tool.description.summary)
    )
}

fn arguments(tool: &Tool) -> String {
    tool.input
        .properties()
        .map(|name| format!("{name}{}", if tool.input.requires(name) { "" } else { "?" }))
        .collect::<Vec<_>>()
        .join(", ")
}

fn type_of(schema: &Json) -> String {
    let limits = [
        "enum",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "pattern",
        "format",
    ];
    let limits = limits.iter().filter_map(|keyword| {
        Some(format!(
            "{keyword} {}",
            schema.get(keyword)?.to_plain_text()
        ))
    });
    let kind = schema
        .get("type")
        .or(schema.get("$ref"))
        .map_or("any".into(), |kind| kind.to_plain_text().into_owned());
    std::iter::once(kind)
        .chain(limits)
        .collect::<Vec<_>>()
        .join(", ")
}

fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: String = rows
        .into_iter()
        .map(|row| format!("| {} |\n", row.map(|cell| escaped(&cell)).join(" | ")))
        .collect();
    format!(
        "| {} |\n|{}\n{rows}",
        headings.join(" | "),
        "---|".repeat(N)
    )
}

/// Text on one line, in which nothing is markup.
fn escaped(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut out = String::new();
    for (at, character) in line.char_indices() {
        let is_inside_word = line[..at].ends_with(char::is_alphanumeric)
            && line[at + character.len_utf8()..].starts_with(char::is_alphanumeric);
        match character {
            '<' => out += "&lt;",
            '_' if is_inside_word => out.push('_'),
            '\\' | '|' | '*' | '_' | '`' | '[' | '#' | '~' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    interlock_json::printable(&out).into()
}
