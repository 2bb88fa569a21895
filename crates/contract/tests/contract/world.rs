//! Facts, budgets, policies and defaults: what does not load, and how their changes are judged.

use interlock_contract::diff::{Surfaces, compare};

use crate::faults::assert_faults;
use crate::{VALID, changed, load};

/// Each is added to the write `pay`, on line 22.
#[test]
fn faults_in_a_tool() {
    for (field, says) in [
        (
            "facts: { a: { value: facts.b }, b: { value: facts.a }, c: { value: facts.a } }",
            "cycle: a needs b needs a",
        ),
        (
            "facts: { a: { value: \"facts['b']\" } }",
            "does not say which facts",
        ),
        ("facts: { a: { value: facts.b } }", "`b` is not a fact"),
        ("facts: { a: { value: item } }", "`item` is not known"),
        (
            "facts: { a: { value: '1', for_each: '[]' } }",
            "no effect beside `value`",
        ),
        ("facts: { a-b: { value: '1' } }", "name of a fact"),
        ("facts: { a: { tool: pay } }", "is not a read"),
        (
            "facts: { a: { tool: find, arguments: { x: '1' } } }",
            "`x` is not an argument",
        ),
        (
            "facts: { a: { value: args.at } }\n    bind: { at: now }",
            "has no value yet",
        ),
        ("one_at_a_time: now", "`now` is not known"),
        ("available_when: args.order == ''", "`args` is not known"),
        ("spends: { cash: '1' }", "`cash` is not a budget"),
        (
            "fallback: [{ errors: [upstream_error], run: { plugin: files } }]",
            "A write cannot have",
        ),
        (
            "follow: { when: 'true', tool: find, done: 'true', every: 2h }",
            "given up before",
        ),
        (
            "releases: [{ tool: pay, identity: { order: args.order } }]",
            "no `identity` to release",
        ),
        ("output: { omit: ['items[0].card'] }", "names between dots"),
        (
            "checks: { that: 'true', else: 'Not {args.note}.' }\n    sensitive: [note]",
            "omitted or sensitive",
        ),
        (
            "checks: { that: 'true', else: '{facts.b}' }\n    facts: { a: { value: '1' } }",
            "`b` is not a fact",
        ),
    ] {
        assert_faults(&[(
            "retry: none",
            &format!("retry: none\n    {field}"),
            22,
            says,
        )]);
    }
}

/// Each is added to the catalog, on line 2.
#[test]
fn faults_in_a_section() {
    for (section, says) in [
        ("budgets: { cash: { max: 5 } }", "has no `per`"),
        ("budgets: { cash: { max: -5, per: 1h } }", "a number from 0"),
        (
            "defaults: { write: { idempotency: none } }",
            "cannot have a default",
        ),
        ("defaults: { read: { timeout: soon } }", "a duration"),
        (
            "policies: { p: { match: {}, approval: never } }",
            "can only tighten",
        ),
        ("policies: { p: { checks: [] } }", "has no `match`"),
        (
            "policies: { p: { match: { tools: [pay] }, approval: { when: args.cents > 5 } } }",
            "has `args.cents`",
        ),
    ] {
        assert_faults(&[("version: 1", &format!("version: 1\n{section}"), 2, says)]);
    }
}

#[test]
fn a_facts_tool_has_no_gate_and_no_facts_and_keeps_what_it_omits() {
    let user = "retry: none\n    facts: { a: { tool: find } }\n    checks: { that: 'true', else: '{facts.a.cards[0].pin}' }";
    for (field, says) in [
        ("approval: always", "needs an approval"),
        ("facts: { b: { value: '1' } }", "has facts of its own"),
        ("output: { omit: [cards.pin] }", "omitted or sensitive"),
    ] {
        let text = changed("retry: none", user).replace("Finds.", &format!("Finds.\n    {field}"));
        let faults = load(&text).err().unwrap().to_string();
        assert!(faults.contains(says), "{faults}");
    }
}

#[test]
fn a_released_catalog_keeps_names_that_have_gained_a_meaning() {
    let fields = "retry: { errors: [budget_exceeded] }
    errors: { budget_exceeded: { http_status: 402 }, resource_busy: { http_status: 423 }, fact_unavailable: { http_status: 424 } }
    checks: { that: '[1].all(now, [2].all(facts, [\"a\"].all(base64, base64.size() + now == facts)))', else: 'See {facts.x} and {args.y}.' }";
    let catalog = load(&changed("retry: none", fields)).unwrap();
    let check = &catalog.tools["pay"].rules.checks[0];
    assert_eq!(check.that.holds(&Default::default()), Ok(true));
    assert_eq!(check.otherwise.paths().count(), 0);
}

#[test]
fn a_default_gives_way_to_a_tools_own_field_and_changes_no_contract() {
    let with_defaults =
        changed("    retry: none\n", "") + "defaults: { write: { retry: none, approval: always } }";
    let [plain, shorter] = [VALID, &with_defaults].map(|text| load(text).unwrap());
    assert_eq!(plain.tools["pay"].digest, shorter.tools["pay"].digest);
}

#[test]
fn a_change_loosens_unless_it_is_sure_not_to() {
    let before = changed(
        "rate_limit: none",
        "rate_limit: { calls: 5, per: 1m }
    checks: [{ that: \"args.order != 'a b'\", else: No. }]
    bind: { who: caller.tenant }
    facts: { found: { tool: find } }
    one_at_a_time: args.order
    spends: { cash: '1' }
    output: { omit: [pin] }",
    )
    .replace(
        "approval: never",
        "approval: { when: \"args.order == 'b'\", expires: 1h }",
    )
    .replace(
        "on_unknown: hold",
        "on_unknown: { reconcile: { tool: find, happened: result.ok } }",
    ) + "budgets: { cash: { max: 10, per: 1h } }\nagents: { a: { tools: [pay], max_calls: 9 } }\n";
    let own_check = "    checks: [{ that: \"args.order != 'a b'\", else: No. }]\n";
    for (from, to, expected) in [
        ("No.", "Never.", ""),
        ("order != ", "order  !=  ", ""),
        ("'a b'", "'a  b'", "checks_changed!"),
        ("'a b'\"", "'a b' // why\\n\"", ""),
        (own_check, "", "checks_changed!"),
        (
            "No. }]",
            "No. }, { that: 'true', else: No. }]",
            "checks_changed",
        ),
        ("calls: 5", "calls: 4", "rate_limit_changed"),
        ("calls: 5", "calls: 6", "rate_limit_changed!"),
        ("per: 1m", "per: 1m, scope: subject", "rate_limit_changed!"),
        ("when: \"args.order == 'b'\", ", "", "approval_changed"),
        ("expires: 1h", "expires: 2h", "approval_changed!"),
        ("max: 10", "max: 9.5", "spends_changed"),
        ("max: 10", "max: 11", "spends_changed!"),
        ("max: 10", "max: 10, over: approval", "spends_changed!"),
        ("caller.tenant", "args.order", "bind_changed!"),
        ("POST /orders", "PUT /orders", "run_changed!"),
        ("result.ok", "'true'", "on_unknown_changed!"),
        (
            "found: { tool: find }",
            "found: { value: '1' }",
            "facts_changed!",
        ),
        ("    one_at_a_time: args.order\n", "", "resource_changed!"),
        ("[pin]", "[pin, card]", "omit_changed"),
        ("[pin]", "[]", "omit_changed!"),
        ("[pay]", "[pay, find]", "agent_gained_tool!"),
        ("[pay]", "[]", "agent_lost_tool"),
        ("max_calls: 9", "max_calls: 8", "agent_changed"),
        (", max_calls: 9", "", "agent_changed!"),
    ] {
        assert!(before.contains(from), "{from}");
        assert_eq!(
            changes(&before, &before.replacen(from, to, 1)),
            expected,
            "{from} to {to}"
        );
    }
    let with_check = |that: &str| before.replace("args.order != 'a b'", that);
    let two_lines = with_check(r"true // why\n && false");
    let one_line = with_check("true // why && false");
    assert_eq!(changes(&two_lines, &one_line), "checks_changed!");
    let on_tags = with_check("calls.exists(c, 'safe' in c.tags)");
    for (old, expected) in [(&before, "tags_changed"), (&on_tags, "tags_changed!")] {
        let tagged = old.replace("    one_at_a_time:", "    tags: [safe]\n    one_at_a_time:");
        assert_eq!(changes(old, &tagged), expected);
    }
    let of_run = before.replace("per: 1h }", "scope: run }");
    let forgetful = of_run.clone() + "retention: 1d\n";
    assert_eq!(changes(&of_run, &forgetful), "retention_changed!");
    let moved = before.replace(own_check, "")
        + "policies:\n  p:\n    match: { tools: [pay] }\n"
        + own_check;
    assert_eq!(changes(&before, &moved), "");
    assert_eq!(
        changes(
            &moved,
            &moved.replace("{ tools: [pay] }", "{ tools: [pay], agents: [a] }")
        ),
        "checks_changed!"
    );
}

/// The kind of each, with a mark if it loosens.
fn changes(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Surfaces::of(&load(text).unwrap()));
    let marked = |change: &interlock_contract::diff::Change| {
        format!("{}{}", change.kind, if change.loosens { "!" } else { "" })
    };
    Vec::from_iter(compare(&old, &new).iter().map(marked)).join(" ")
}
