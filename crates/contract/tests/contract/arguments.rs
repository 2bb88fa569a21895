//! Validation, `coerce` and `bind`, and arguments as an HTTP request.

use interlock_contract::{Arguments, Rejection, Run, Tool, Variables};
use interlock_json::{Object, Raw, WriteJson, parse_object};

use crate::{VALID, changed, load, read_tool};

fn accept(tool: &Tool, text: &str) -> Result<Arguments, Vec<String>> {
    let caller = || {
        Variables::default().with_object(
            "caller",
            &Object::default()
                .with("tenant", "acme")
                .with("claims", Object::default()),
        )
    };
    tool.accept(parse_object(text, 64).unwrap(), 64, caller)
        .map_err(|rejection| match rejection {
            Rejection::Invalid(violations) => violations.iter().map(ToString::to_string).collect(),
            Rejection::KeyRequired(key) => vec![format!("key required: {key}")],
            Rejection::Unbound { name, .. } => vec![format!("unbound: {name}")],
        })
}

fn sent(tool: &Tool, text: &str) -> String {
    accept(tool, text)
        .unwrap()
        .outgoing(tool, "CALL")
        .to_raw()
        .into_string()
}

const LOOSE: &str = "input: { type: object, required: [id], $defs: { inner: { type: object, properties: { n: { type: integer } } } }, properties: {
    id: { type: string }, count: { type: integer }, tags: { type: array }, note: { type: string }, clear: { type: [string, 'null'] },
    inner: { anyOf: [{ $ref: '#/$defs/inner' }, { type: 'null' }] }, dry_run: { type: boolean, default: true } } }";

#[test]
fn every_fault_comes_at_once_with_its_pointer_and_its_cure() {
    let faults = accept(
        &read_tool(LOOSE),
        r#"{"count":"5","tags":"[\"a\"]","note":null,"inner":{"n":1.5},"dryrun":true}"#,
    )
    .unwrap_err();
    let expected = [
        "/id is required",
        "/count is a string; send a whole number (an integer), without quotes around it",
        "/tags is a string; send an array, without quotes around it",
        "/note is null; leave it out, or send a string",
        "/inner/n is a number; send a whole number (an integer)",
        "/dryrun is not an argument of this tool; did you mean dry_run?",
    ];
    assert_eq!(faults.len(), expected.len(), "{faults:?}");
    assert!(
        expected
            .iter()
            .all(|fault| faults.iter().any(|found| found == fault)),
        "{faults:?}"
    );
}

#[test]
fn no_default_is_filled_in() {
    assert_eq!(sent(&read_tool(LOOSE), r#"{"id":"a"}"#), r#"{"id":"a"}"#);
}

#[test]
fn coerce_reads_only_what_loses_nothing_and_says_so() {
    let tool = read_tool(&format!("coerce: [null_as_absent, json_strings], {LOOSE}"));
    let text = r#"{"id":"5","count":"18446744073709551617","tags":"[\"a\",10.10]","note":null,"clear":null,"inner":"{\"n\":null}"}"#;
    assert_eq!(
        sent(&tool, text),
        r#"{"id":"5","count":18446744073709551617,"tags":["a",10.10],"clear":null,"inner":{}}"#
    );
    assert_eq!(accept(&tool, text).unwrap().warnings().len(), 5);
    for lossy in [
        r#""count":"5.5""#,
        r#""count":"05""#,
        r#""tags":"[\"a\"""#,
        r#""tags":"5""#,
        r#""inner":"{\"n\":1,\"n\":2}""#,
        r#""other":null"#,
        r#""note":5"#,
    ] {
        assert!(
            accept(&tool, &format!(r#"{{"id":"a",{lossy}}}"#)).is_err(),
            "{lossy}"
        );
    }
    assert!(accept(&tool, r#"{"id":null}"#).is_err());
    assert!(
        accept(
            &read_tool(&format!("coerce: [null_as_absent], {LOOSE}")),
            r#"{"id":"a","count":"5"}"#
        )
        .is_err()
    );
    assert!(
        accept(
            &read_tool(&format!("coerce: [json_strings], {LOOSE}")),
            r#"{"id":"a","note":null}"#
        )
        .is_err()
    );
}

#[test]
fn a_schema_that_admits_other_names_keeps_them() {
    for open in [
        "additionalProperties: true",
        "patternProperties: { '^x': {} }",
        "allOf: [{ properties: { x: {} } }]",
    ] {
        assert_eq!(
            sent(
                &read_tool(&format!("input: {{ properties: {{ a: {{}} }}, {open} }}")),
                r#"{"x":1}"#
            ),
            r#"{"x":1}"#
        );
    }
}

#[test]
fn numbers_are_judged_exactly() {
    let tool = read_tool(
        "input: { properties: { n: { type: integer, maximum: 18446744073709551616 }, p: { maximum: 100, multipleOf: 0.01 } } }",
    );
    for (text, valid) in [
        (r#"{"n":18446744073709551616,"p":19.99}"#, true),
        (r#"{"n":1.0e2}"#, true),
        (r#"{"n":18446744073709551617}"#, false),
        (r#"{"n":1.00000000000000000001}"#, false),
        (r#"{"n":1e999999999}"#, false),
        (r#"{"p":100.00000000000000000001}"#, false),
    ] {
        assert_eq!(accept(&tool, text).is_ok(), valid, "{text}");
    }
}

#[test]
fn a_declared_draft_is_honoured() {
    let tool = read_tool(
        "input: { $schema: 'http://json-schema.org/draft-07/schema#', properties: { pair: { items: [{ type: string }] } } }",
    );
    assert!(
        accept(&tool, r#"{"pair":["a",1]}"#).is_ok() && accept(&tool, r#"{"pair":[1]}"#).is_err()
    );
}

#[test]
fn a_bound_value_comes_from_the_caller_alone() {
    let tool = read_tool(
        "bind: { owner: caller.tenant.upperAscii(), same: args.n }, input: { type: object }",
    );
    assert_eq!(
        sent(&tool, r#"{"n":18446744073709551617}"#),
        r#"{"n":18446744073709551617,"owner":"ACME","same":18446744073709551617}"#
    );
    assert_eq!(
        accept(&tool, r#"{"n":1,"owner":"ACME"}"#).unwrap_err(),
        ["/owner is not an argument of this tool; leave it out"]
    );
    for unbindable in [
        "bind: { owner: caller.claims.org }, input: {}",
        "bind: { owner: caller.tenant }, input: { properties: { owner: { type: integer } } }",
    ] {
        assert_eq!(
            accept(&read_tool(unbindable), "{}").unwrap_err(),
            ["unbound: owner"]
        );
    }
}

#[test]
fn the_key_is_required_and_stays_with_the_gateway() {
    let pay = load(VALID).unwrap().tools["pay"].clone();
    for key in ["", r#","key":"""#, r#","key":" \t""#, r#","key":null"#] {
        assert_eq!(
            accept(&pay, &format!(r#"{{"order":"A1"{key}}}"#)).unwrap_err(),
            ["key required: key"]
        );
    }
    assert_eq!(
        sent(&pay, r#"{"order":"A1","key":"k"}"#),
        r#"{"order":"A1"}"#
    );
    let forwarding = load(&changed(
        "{ key: key }",
        "{ key: key, forward: { argument: key } }",
    ))
    .unwrap();
    assert_eq!(
        sent(&forwarding.tools["pay"], r#"{"order":"A1","key":"k"}"#),
        r#"{"order":"A1","key":"CALL"}"#
    );
}

#[test]
fn values_stay_text_in_a_request() {
    let route = "{ method: POST, path: '/a b/{id}?v=1', query: [tag], headers: { X-Note: 'n={note}' }, body: form }";
    let tool = read_tool(&format!(
        "input: {{ required: [id] }}, run: {{ plugin: web, http: {route} }}"
    ));
    let Some(Run::Http { route, .. }) = &tool.run else {
        panic!()
    };
    let arguments = accept(
        &tool,
        r#"{"id":"../x?y#é","tag":["a&b=c",10.10],"note":"hi","to":{"a":1},"none":null}"#,
    )
    .unwrap()
    .outgoing(&tool, "");
    assert_eq!(
        route.target(&arguments).unwrap(),
        "/a%20b/..%2Fx%3Fy%23%C3%A9?v=1&tag=a%26b%3Dc&tag=10.10"
    );
    assert_eq!(
        route.headers(&arguments).collect::<Vec<_>>(),
        [("X-Note", "n=hi".to_owned())]
    );
    let form = interlock_contract::RequestBody::Text {
        content_type: "application/x-www-form-urlencoded",
        text: "to=%7B%22a%22%3A1%7D".into(),
    };
    assert_eq!(route.body(&arguments), Some(form));
    for unsendable in [
        r#"{"id":""}"#,
        r#"{"id":"."}"#,
        r#"{"id":".."}"#,
        r#"{"id":[]}"#,
        r#"{"id":1,"note":"a\r\nX: y"}"#,
    ] {
        assert!(accept(&tool, unsendable).is_err(), "{unsendable}");
    }
}

#[test]
fn a_wrapped_tool_is_a_write_unless_it_says_otherwise_and_may_use_its_defaults() {
    let wrap = |text: &str| {
        Tool::wrapping("upstream", Raw::new(text).unwrap(), Default::default())
            .map(|(tool, _)| tool)
    };
    let text = r#"{"name":"t","later":10.10,"inputSchema":{"type":"object","required":["a","b"],"properties":{"a":{},"b":{"default":1}}}}"#;
    let tool = wrap(text).unwrap();
    assert!(tool.is_write() && accept(&tool, r#"{"b":1}"#).is_err());
    assert_eq!(
        (
            sent(&tool, r#"{"a":1}"#).as_str(),
            tool.mcp_definition().as_str()
        ),
        (r#"{"a":1}"#, text)
    );
    assert!(
        !wrap(r#"{"name":"t","inputSchema":{},"annotations":{"readOnlyHint":true}}"#)
            .unwrap()
            .is_write()
    );
    assert!(
        wrap(r#"{"name":"t","inputSchema":"text"}"#)
            .unwrap_err()
            .contains("a string, not an object")
    );
}

#[test]
fn unchecked_arguments_are_coerced_and_bound_though_they_are_invalid() {
    let tool = read_tool(
        "coerce: [json_strings], bind: { tenant: caller.tenant, team: caller.claims.team, who: caller.tenant },
        input: { type: object, required: [id], properties: { id: { type: string }, n: { type: integer, maximum: 3 } } }",
    );
    let caller = parse_object(r#"{"tenant":"acme","claims":{}}"#, 8).unwrap();
    let given = parse_object(r#"{"n":"5","who":"me"}"#, 8).unwrap();
    let unchecked = tool.unchecked(given, 64, || {
        Variables::default().with_object("caller", &caller)
    });
    assert_eq!(unchecked.given.to_raw().as_str(), r#"{"n":5,"who":"me"}"#);
    assert_eq!(unchecked.bound.to_raw().as_str(), r#"{"tenant":"acme"}"#);
}
