//! Tool lists, held against what each provider is known to refuse.

use interlock_dialects::Format::{self, *};
use interlock_dialects::{Export, Restorer, legal_tool_name};
use interlock_json::Raw;
use serde_json::{Value, json};

/// Each tool as its name, its schema and whether it is strict; and the findings.
fn export(
    tools: &Value,
    format: Format,
    strict: bool,
) -> (Vec<(String, Value, bool)>, Vec<String>) {
    let export = Export::new(Raw::new(&tools.to_string()).unwrap(), format, strict);
    let list: Value = serde_json::from_str(export.tools.as_str()).unwrap();
    let list = if format == Gemini {
        list[0]["functionDeclarations"].clone()
    } else {
        list
    };
    let tool = |tool: &Value| {
        let tool = tool
            .get("function")
            .or(tool.get("toolSpec"))
            .unwrap_or(tool);
        let places = [
            "/parameters",
            "/input_schema",
            "/parametersJsonSchema",
            "/inputSchema/json",
        ];
        let (name, schema) = (
            tool["name"].as_str().unwrap(),
            places.iter().find_map(|at| tool.pointer(at)).unwrap(),
        );
        assert!(
            is_name(name, "-") && schema["type"] == "object" && schema.get("anyOf").is_none(),
            "{tool}"
        );
        check(schema, format, tool["strict"] == true);
        (name.into(), schema.clone(), tool["strict"] == true)
    };
    let findings = export.findings.iter().map(|found| {
        format!(
            "{}: {}",
            found.tool.as_deref().unwrap_or("*"),
            found.message
        )
    });
    (
        list.as_array().into_iter().flatten().map(tool).collect(),
        findings.collect(),
    )
}

fn is_name(name: &str, also: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || also.contains(c);
    name.len() <= 64
        && name.chars().all(fits)
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn check(schema: &Value, format: Format, strict: bool) {
    let is_openai = matches!(format, OpenAiChat | OpenAiResponses);
    let is = |kind| {
        schema["type"] == kind
            || schema["type"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(kind)))
    };
    let refused = "$schema $ref $defs definitions oneOf allOf const not if".split(' ');
    let refused = refused
        .chain(strict.then_some("default"))
        .chain((strict && !is_openai).then_some("maximum"));
    assert!(
        schema.is_object()
            && refused
                .into_iter()
                .all(|keyword| schema.get(keyword).is_none()),
        "{schema}"
    );
    assert!(!is("array") || schema["items"].is_object(), "{schema}");
    assert!(
        !strict || schema.get("type").or(schema.get("anyOf")).is_some(),
        "{schema}"
    );
    assert!(
        !(strict && is("object")) || schema["additionalProperties"] == false,
        "{schema}"
    );
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert!(
            is_openai || is_name(name, if format == Gemini { "" } else { ".-" }),
            "{name}"
        );
        assert!(
            !(strict && is_openai)
                || schema["required"]
                    .as_array()
                    .unwrap()
                    .contains(&json!(name)),
            "{name}"
        );
        check(property, format, strict);
    }
    schema["anyOf"]
        .as_array()
        .into_iter()
        .flatten()
        .chain(schema.get("items"))
        .for_each(|inner| check(inner, format, strict));
}

fn one(schema: Value) -> Value {
    json!([{ "name": "t", "description": "T.", "inputSchema": schema }])
}

fn restored(schema: &Value, arguments: &str, strict: bool) -> String {
    let schema = Raw::new(&schema.to_string()).unwrap().parse().unwrap();
    Restorer::new(&schema)
        .restore(arguments, strict)
        .unwrap_or(arguments.into())
}

#[test]
fn a_name_that_no_provider_takes_gets_a_stable_one() {
    assert_eq!(legal_tool_name("refund-order_2"), "refund-order_2");
    assert_eq!(legal_tool_name("admin.list"), "admin_list_871bc5cd");
    let names = [
        "admin.list",
        "admin_list",
        "3d",
        &"x".repeat(71),
        &"x".repeat(72),
    ];
    let tools = names.map(|name| json!({ "name": name, "inputSchema": { "type": "object" } }));
    for format in Format::ALL {
        let exported: std::collections::HashSet<_> = export(&json!(tools), format, false)
            .0
            .into_iter()
            .map(|tool| tool.0)
            .collect();
        assert_eq!(exported.len(), names.len());
    }
}

#[test]
fn awkward_schemas_are_exported_in_every_format() {
    let node = json!({ "type": "object", "properties": { "kids": { "type": "array", "items": { "$ref": "#/$defs/node" } } } });
    let schemas = [
        json!({ "type": "object", "properties": { "tags": { "type": "array" }, "any": true, "never": false } }),
        json!({ "anyOf": [{ "properties": { "id": { "type": "integer" } }, "required": ["id"] }, { "properties": { "email": { "type": "string" } }, "required": ["email"] }] }),
        json!({ "type": "object", "properties": { "root": { "$ref": "#/$defs/node", "description": "Top." } }, "$defs": { "node": node } }),
        json!({ "type": "object", "required": ["$top"], "properties": { "$top": { "type": "integer", "maximum": 9 }, "in": { "type": "object", "properties": { "a b": { "const": 1 } } } } }),
        json!({ "allOf": [{ "properties": { "a": { "oneOf": [{ "type": "string" }, { "type": "array", "items": [{ "type": "string" }] }] } } }, { "required": ["a"] }] }),
    ];
    for (schema, format, strict) in schemas.iter().flat_map(|schema| {
        Format::ALL
            .into_iter()
            .flat_map(move |format| [(schema, format, false), (schema, format, true)])
    }) {
        assert_eq!(
            export(&one(schema.clone()), format, strict).0.len(),
            1,
            "{schema}"
        );
    }
    let either = &export(&one(schemas[1].clone()), Anthropic, false).0[0].1;
    assert_eq!(either["description"], "Give one of these: id; email.");
    assert_eq!(
        either["properties"],
        json!({ "id": { "type": "integer" }, "email": { "type": "string" } })
    );

    let renamed = &export(&one(schemas[3].clone()), Anthropic, true).0[0].1;
    let top = renamed["required"][0].as_str().unwrap();
    assert_eq!(
        renamed["properties"][top],
        json!({ "type": "integer", "description": "(maximum: 9) Also called $top." })
    );
    let inner = renamed["properties"]["in"]["properties"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    let sent = format!(r#"{{"{top}":1.50,"in":{{"{inner}":1}}}}"#);
    assert_eq!(
        restored(&schemas[3], &sent, false),
        r#"{"$top":1.50,"in":{"a b":1}}"#
    );
}

#[test]
fn one_tool_that_cannot_be_exported_spoils_no_other() {
    let level = |n: u32| {
        (
            format!("l{n}"),
            json!({ "properties": { "a": { "$ref": format!("#/$defs/l{}", n + 1) }, "b": { "$ref": format!("#/$defs/l{}", n + 1) } } }),
        )
    };
    let levels: serde_json::Map<_, _> = (0..30)
        .map(level)
        .chain([("l30".into(), json!({}))])
        .collect();
    let tools = json!([
        { "name": "swells", "inputSchema": { "$ref": "#/$defs/l0", "$defs": levels } },
        { "name": "fine", "inputSchema": { "type": "object" } },
    ]);
    for format in Format::ALL {
        let (tools, findings) = export(&tools, format, false);
        assert!(
            tools.len() == 1
                && findings[0].starts_with("swells: It is left out: its schema is too large"),
            "{findings:?}"
        );
    }
}

#[test]
fn strict_mode_says_absent_with_null_and_only_where_null_means_nothing_else() {
    let line = json!({ "type": "object", "properties": { "unit": { "enum": ["kg"] } } });
    let schema = json!({ "type": "object", "required": ["kept"], "properties": {
        "note": { "type": "string" }, "kept": { "type": ["string", "null"] }, "lines": { "type": "array", "items": line } } });
    let (tools, findings) = export(&one(schema.clone()), OpenAiChat, true);
    assert!(tools[0].2 && findings.is_empty());
    assert_eq!(
        tools[0].1["properties"]["lines"]["items"]["properties"]["unit"],
        json!({ "enum": ["kg", null], "type": ["string", "null"] })
    );
    let sent = r#"{"note":null,"kept":null,"lines":[{"unit":null}],"typo":null}"#;
    assert_eq!(
        restored(&schema, sent, true),
        r#"{"kept":null,"lines":[{}],"typo":null}"#
    );
    assert_eq!(restored(&schema, sent, false), sent);

    let clears = one(
        json!({ "type": "object", "properties": { "assignee": { "type": ["string", "null"] } } }),
    );
    let (tools, findings) = export(&clears, OpenAiResponses, true);
    assert!(
        !tools[0].2 && findings[0].contains("cannot tell the two apart"),
        "{findings:?}"
    );
}

#[test]
fn anthropics_budget_for_strict_tools_is_kept() {
    let tools: Vec<_> = (0..22)
        .map(|n| json!({ "name": format!("t{n}"), "inputSchema": { "properties": {} } }))
        .collect();
    let (tools, findings) = export(&json!(tools), Anthropic, true);
    assert_eq!(
        (
            tools.len(),
            tools.iter().filter(|tool| tool.2).count(),
            findings.len()
        ),
        (22, 20, 2)
    );
}

#[test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
fn every_tool_of_real_servers_exports_to_every_format() {
    let folder =
        std::path::PathBuf::from(std::env::var_os("INTERLOCK_TEST_DATA").unwrap()).join("catalogs");
    let files = ["", "old", "broken"]
        .into_iter()
        .flat_map(|below| folder.join(below).read_dir().unwrap());
    let (mut count, mut strict_for_openai) = (0, 0);
    for path in files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
    {
        let saved: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let tools = saved
            .pointer("/result/tools")
            .or(saved.get("tools"))
            .unwrap_or(&saved);
        count += tools.as_array().unwrap().len();
        for (format, strict) in Format::ALL
            .into_iter()
            .flat_map(|format| [(format, false), (format, true)])
        {
            let (exported, findings) = export(tools, format, strict);
            assert_eq!(
                exported.len(),
                tools.as_array().unwrap().len(),
                "{path:?} {findings:?}"
            );
            strict_for_openai += exported
                .iter()
                .filter(|tool| tool.2 && format == OpenAiChat)
                .count();
        }
    }
    println!("{count} tools, {strict_for_openai} of them strict for OpenAI");
    assert!(count > 200 && strict_for_openai * 10 > count * 9);
}

#[test]
fn no_argument_is_lost_to_a_condition_or_a_nested_alternative() {
    let has =
        |name: &str| json!({ "properties": { name: { "type": "string" } }, "required": [name] });
    let schemas = [
        json!({ "oneOf": [has("a"), { "oneOf": [has("b"), has("c")] }] }),
        json!({ "if": has("z"), "then": has("a"), "else": has("b"), "dependentSchemas": { "a": has("c") } }),
        json!({ "allOf": [{ "oneOf": [has("a"), has("b")] }, { "oneOf": [has("b"), has("c")] }] }),
    ];
    for schema in schemas {
        let exported = &export(&one(schema), Anthropic, true).0[0].1;
        assert_eq!(
            exported["properties"]
                .as_object()
                .unwrap()
                .keys()
                .collect::<Vec<_>>(),
            ["a", "b", "c"]
        );
        assert!(
            exported["required"].as_array().is_none_or(Vec::is_empty),
            "{exported}"
        );
    }
}

#[test]
fn a_strict_null_is_read_by_the_branch_that_its_tag_names() {
    let branch = |tag, kind: Value| json!({ "type": "object", "properties": { "k": { "const": tag }, "v": { "type": kind } } });
    let schema = json!({ "properties": { "op": { "anyOf": [branch("a", json!("string")), branch("b", json!(["string", "null"]))] } } });
    assert_eq!(
        restored(&schema, r#"{"op":{"k":"a","v":null}}"#, true),
        r#"{"op":{"k":"a"}}"#
    );
    assert_eq!(
        restored(&schema, r#"{"op":{"k":"b","v":null}}"#, true),
        r#"{"op":{"k":"b","v":null}}"#
    );
}

#[test]
fn a_list_or_a_schema_over_openais_limits_has_a_finding_that_names_both() {
    let tool = |name: String, schema| json!({ "name": name, "inputSchema": { "type": "object", "properties": schema } });
    let nest = |inner, _| json!({ "a": { "type": "object", "properties": inner } });
    let text = || json!({ "type": "string" });
    let wide: Value = (0..5001)
        .map(|number| (format!("p{number}"), text()))
        .collect();
    for (properties, limit) in [
        (
            (0..10).fold(json!({ "a": text() }), nest),
            "depth, and OpenAI's limit is 10",
        ),
        (wide, "properties, and OpenAI's limit is 5000"),
        (
            json!({ "a": { "type": "integer", "enum": Vec::from_iter(0..1001) } }),
            "enum values, and OpenAI's limit is 1000",
        ),
    ] {
        let (tools, findings) = export(&json!([tool("big".into(), properties)]), OpenAiChat, true);
        assert!(
            !tools[0].2 && findings[0].starts_with("big:") && findings[0].contains(limit),
            "{findings:?}"
        );
    }
    let many = (0..129).map(|number| tool(format!("t{number}"), json!({})));
    let (_, findings) = export(&many.collect(), OpenAiChat, false);
    assert!(
        findings[0].contains("t128") && findings[0].contains("128"),
        "{findings:?}"
    );
}
