//! Settings that are each well formed, and that contradict or cancel one another.

use crate::faults::assert_faults;
use crate::{changed, load};

#[test]
fn contradictions() {
    assert_faults(&[
        (
            "{ key: key }",
            "{ key: note }",
            20,
            "not required by the schema",
        ),
        ("{order}", "{note}", 25, "which the schema does not require"),
        ("{order}", "{key}", 25, "stays with the gateway"),
        (
            "{ key: key }",
            "{ key: key, identity: [key] }",
            20,
            "cannot be in `identity`",
        ),
        (
            "{ key: key }",
            "{ key: key, forward: { argument: order } }",
            20,
            "would overwrite",
        ),
        (
            "version: 1",
            "version: 1\nagents: { a: { tools: ['*'], max_tools: 1 } }",
            2,
            "has 2 tools",
        ),
        (
            "version: 1",
            "version: 1\nagents: { a: { tools: [find], pattern: chain } }",
            2,
            "no `max_calls`",
        ),
        (
            "retry: none",
            "retry: none\n    errors: { e: { http_status: 200 } }",
            22,
            "from 300 to 599",
        ),
        (
            "retry: none",
            "retry: none\n    errors: { outcome_unknown: { http_status: 500 } }",
            22,
            "gateway's own codes",
        ),
    ]);
    let unsafe_in_loop = changed("safe_in: [loop]", "safe_in: [chain]");
    assert_eq!(
        load(&unsafe_in_loop).unwrap().agents["default"].tools,
        ["find"]
    );
    let faults = load(&(unsafe_in_loop + "agents: { a: { tools: [pay] } }")).unwrap_err();
    assert!(
        faults.to_string().contains("`pay` is not safe in `loop`"),
        "{faults}"
    );
}

#[test]
fn a_setting_that_would_be_ignored_is_a_fault() {
    let on_read = |field: &str| format!("effect: read\n    {field}");
    assert_faults(&[
        (
            "{ key: key }",
            "{ key: key, window: 1h }",
            20,
            "no effect without `identity`",
        ),
        (
            "effect: read",
            &on_read("on_unknown: hold"),
            8,
            "no effect on a read",
        ),
        (
            "effect: read",
            &on_read("idempotency: { identity: all }"),
            8,
            "no effect on a read",
        ),
        (
            "effect: read",
            &on_read("errors: { e: { http_status: 404 } }"),
            8,
            "no HTTP status",
        ),
        (
            "[server]",
            "[server], headers: { A: b }",
            4,
            "no effect beside `command`",
        ),
        (
            "effect: read",
            &on_read("sensitive: [qq]"),
            8,
            "Did you mean `q`?",
        ),
        (
            "effect: read",
            &on_read("aliases: [pay]"),
            8,
            "already names a tool",
        ),
        (
            "effect: read",
            &on_read("deprecated: { since: 2026-02-30 }"),
            8,
            "a date such as",
        ),
        (
            "effect: read",
            &on_read("allow: [breaking_change]"),
            8,
            "a warning that can be silenced",
        ),
        (
            "effect: read",
            &on_read("output: { max_bytes: none, keep: tail }"),
            8,
            "no effect without a cap",
        ),
        (
            "effect: read",
            &on_read("errors: { e: { exit_code: 2 } }"),
            8,
            "no exit code",
        ),
        (
            "version: 1",
            "version: 1\nagents: { a: { tools: [find], prompts: [shop] } }",
            2,
            "has no prompts",
        ),
        (
            "version: 1",
            "version: 1\nauth: { keys: [] }",
            2,
            "nobody could make a call",
        ),
        (
            "version: 1",
            "version: 1\nauth: { keys: [{ name: a, sha256: hunter2 }] }",
            2,
            "not a SHA-256 hash",
        ),
    ]);
}

#[test]
fn operational_fields_that_contradict_the_catalog() {
    let reconcile = |inside: &str| {
        format!("on_unknown: {{ reconcile: {{ {inside}, happened: result.found }} }}")
    };
    let check =
        |that: &str| format!("retry: none\n    checks: [{{ that: \"{that}\", else: No. }}]");
    assert_faults(&[
        (
            "on_unknown: hold",
            "on_unknown: retry",
            23,
            "could run this write twice",
        ),
        (
            "on_unknown: hold",
            &reconcile("tool: pay"),
            23,
            "`pay` is not a read",
        ),
        (
            "on_unknown: hold",
            &reconcile("tool: fnd"),
            23,
            "Did you mean `find`?",
        ),
        (
            "on_unknown: hold",
            &reconcile("tool: find, arguments: { query: call.id }"),
            23,
            "`query` is not an argument of `find`",
        ),
        (
            "rollback: irreversible",
            "rollback: { tool: find }",
            24,
            "`find` is not a write",
        ),
        (
            "rollback: irreversible",
            "rollback: { tool: pay }",
            24,
            "`pay` requires `order`",
        ),
        (
            "retry: none",
            "retry: { errors: [outcome_unknown] }",
            21,
            "not an error that can be retried",
        ),
        (
            "retry: none",
            &check("calls.exists(c, c.tool == 'fnd')"),
            22,
            "Did you mean `find`?",
        ),
        (
            "retry: none",
            &check("calls.filter(c, true).all(d, d.tool in ['find', 'pays'])"),
            22,
            "Did you mean `pay`?",
        ),
        (
            "retry: none",
            &check("calls.exists(c, c.status == 'succeded')"),
            22,
            "Did you mean `succeeded`?",
        ),
        (
            "retry: none",
            &check("result.ok"),
            22,
            "`result` is not known",
        ),
        ("retry: none", "retry: { backoff: 6m }", 21, "at most 3m"),
        ("approval: never", "approval: yes", 19, "`never`, `always`"),
        (
            "rate_limit: none",
            "rate_limit: [{ calls: 1, per: 1m, scope: user }]",
            22,
            "tenant, agent, subject, run, global",
        ),
        (
            "version: 1",
            "version: 1\nagents: { a: { tools: [find, finish_run] } }",
            2,
            "Give the agent `outcomes`",
        ),
    ]);
    for safe in ["idempotent: true", "forward: { header: Idempotency-Key }"] {
        assert!(
            load(
                &changed("on_unknown: hold", "on_unknown: retry")
                    .replace("{ key: key }", &format!("{{ {safe} }}"))
            )
            .is_ok()
        );
    }
}
