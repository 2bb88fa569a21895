use interlock_contract::{LINT_WARNINGS, Lock, Schema, built_in_document};
use interlock_tooling::{catalog_schema, lint};

use crate::load;

const CLEAN: &str = "version: 1
tools:
  find_order: &find
    effect: read
    description: { summary: Find one order., when_to_use: Asked., when_not_to_use: Use pay_order., do_not_use_for: Paying. }
    input: { type: object, properties: { q: { type: string } } }
  pay_order:
    effect: write
    description: { summary: Settle a bill., when_to_use: Due., when_not_to_use: Use find_order., do_not_use_for: Gifts. }
    input: { type: object, required: [order], properties: { order: { type: string }, note: { type: string } } }
    safe_in: [loop]
    approval: always
    idempotency: { identity: [order] }
    retry: none
    rate_limit: none
    on_unknown: hold
    rollback: irreversible
";

fn rules(text: &str) -> Vec<&'static str> {
    let catalog = load(text).unwrap_or_else(|faults| panic!("{faults}"));
    let mut rules: Vec<_> = lint::check(&catalog, &Lock::default(), 0)
        .iter()
        .map(|found| found.rule.id)
        .collect();
    rules.dedup();
    rules
}

#[test]
fn each_rule_fires_on_its_own_fault_alone_and_can_be_allowed() {
    assert_eq!(rules(CLEAN), [""; 0]);
    for (rule, from, to) in [
        ("verb_resource", "find_order", "orders"),
        ("catch_all", "q: {", "sql: {"),
        ("description_sections", ", do_not_use_for: Gifts.", ""),
        ("no_alternative", "Use pay_order.", "Never."),
        (
            "overlapping_descriptions",
            "Settle a bill., when_to_use: Due.",
            "Finds an order., when_to_use: Asked.",
        ),
        (
            "invalid_example",
            "Gifts.",
            "Gifts., examples: [{ order: 7 }]",
        ),
        ("unkeyed_write", "{ identity: [order] }", "none"),
        ("irreversible_in_loop", "always", "never"),
        (
            "default_on_write",
            "note: { type: string",
            "note: { default: x, type: string",
        ),
        ("free_text_identity", "identity: [order]", "identity: all"),
        (
            "numeric_id",
            "q: { type: string",
            "user_id: { type: integer",
        ),
        (
            "unknown_keyword",
            "q: { type: string",
            "q: { maxLenght: 3, type: string",
        ),
        ("provider_limits", "q: { type: string", "q: { type: array"),
        ("provider_limits", "find_order", "find.order"),
    ] {
        let text = CLEAN.replace(from, to);
        assert_eq!(rules(&text), [rule]);
        assert_eq!(
            rules(&text.replace("    effect:", &format!("    allow: [{rule}]\n    effect:"))),
            [""; 0]
        );
    }
}

#[test]
fn rules_that_can_stop_nothing_and_a_one_way_release_are_warnings() {
    let with = |field: &str| CLEAN.replace("retry: none", &format!("retry: none\n    {field}"));
    let releasing =
        |other| format!("releases: [{{ tool: {other}, identity: {{ order: args.order }} }}]");
    let pair = with(&releasing("void_order")).replace("pay_order:", "pay_order: &pay")
        + "  void_order: { <<: *pay, allow: [overlapping_descriptions], releases: BACK }\n";
    for (text, expected) in [
        (
            format!("{CLEAN}policies: {{ p: {{ match: {{ tags: [none] }}, approval: always }} }}"),
            "unused_rule",
        ),
        (
            format!(
                "{CLEAN}policies: {{ p: {{ match: {{ agents: [none] }}, approval: always }} }}"
            ),
            "unused_rule",
        ),
        (
            format!("{CLEAN}budgets: {{ b: {{ max: 1, per: 1h }} }}"),
            "unused_rule",
        ),
        (with("already_done: 'true'"), "unused_rule"),
        (pair.replace("BACK", "[]"), "one_way_release"),
        (pair.replace("releases: BACK", &releasing("pay_order")), ""),
    ] {
        let mut found = rules(&text);
        found.retain(|rule| *rule != "overlapping_descriptions");
        assert_eq!(found.join(" "), expected, "{text}");
    }
}

#[test]
fn more_than_ten_tools_are_too_many_unless_the_agent_searches() {
    let with = |more| {
        let tool = |number| {
            format!("  get_t{number}: {{ <<: *find, allow: [overlapping_descriptions] }}\n")
        };
        (0..more)
            .map(tool)
            .fold(CLEAN.to_owned(), |text, tool| text + &tool)
    };
    let has_too_many = |text: &str| rules(text).contains(&"too_many_tools");
    let searching = with(9) + "agents: { a: { tools: ['*'], discovery: search } }";
    assert_eq!(
        [&with(8), &with(9), &searching].map(|text| has_too_many(text)),
        [false, true, false]
    );
}

#[test]
fn every_rule_is_documented() {
    for rule in lint::RULES {
        assert!(
            include_str!("../../../../docs/checking.md").contains(&format!("| `{}` |", rule.id)),
            "{}",
            rule.id
        );
    }
}

#[test]
fn the_editors_schema_takes_a_catalog_and_refuses_a_misspelt_key() {
    let schema = Schema::compile(catalog_schema()).unwrap();
    let faults = |text: &str| schema.violations(&built_in_document(text)).len();
    for example in [
        include_str!("../../../../examples/support-desk/interlock.yaml"),
        include_str!("../../../../examples/airline/interlock.yaml"),
        include_str!("../../../../examples/gitea/interlock.yaml"),
        include_str!("../../../interlock/tests/simulation/catalog.yaml"),
    ] {
        assert_eq!(faults(example), 0);
        for key in ["effect:", "facts:", "that:"] {
            assert_ne!(faults(&example.replace(key, "misspelt:")), 0, "{key}");
        }
    }
    let unanswered = CLEAN.replace("    retry: none\n", "");
    assert_ne!(faults(&unanswered), 0);
    assert_eq!(
        faults(&(unanswered + "defaults: { write: { retry: none } }")),
        0
    );
}

#[test]
fn a_catalog_can_silence_each_warning_but_a_loosened_rule() {
    let warnings: Vec<_> = lint::RULES
        .iter()
        .filter(|rule| rule.severity == lint::Severity::Warning && rule.id != "rule_loosened")
        .map(|rule| rule.id)
        .collect();
    assert_eq!(warnings, LINT_WARNINGS);
}
