use fastrand::Rng;
use interlock_contract::Schema;
use interlock_contract::diff::{Surfaces, compare, narrowings};
use interlock_json::{Json, parse};
use serde_json::{Value, json};

use crate::{VALID, changed, load};

#[test]
fn each_change_has_its_kind_and_says_whether_it_breaks() {
    for (from, to, expected) in [
        ("Pays.", "Pays out.", "description_changed"),
        (
            "note: { type: string }",
            "note: { type: [string, 'null'] }",
            "input_changed",
        ),
        (
            "note: { type: string }",
            "note: { type: string }, more: {}",
            "input_changed",
        ),
        (", note: { type: string }", "", "input_narrowed!"),
        ("[order, key]", "[order, key, note]", "input_narrowed!"),
        (
            "note: { type: string }",
            "note: { type: string, maxLength: 9 }",
            "input_narrowed!",
        ),
        (
            "note: { type: string }",
            "note: { enum: [a] }",
            "input_narrowed!",
        ),
        ("approval: never", "approval: always", "approval_changed!"),
        (
            "{ key: key }",
            "{ key: key, identity: [order] }",
            "idempotency_changed!",
        ),
        ("[loop]", "[loop, chain]", "patterns_changed"),
        ("[loop]", "[chain]", "patterns_changed! agent_lost_tool"),
        ("  find:", "  seek:\n    aliases: [find]", "renamed"),
        ("  find:", "  seek:", "tool_removed! tool_added"),
    ] {
        let [old, new] = [VALID, &changed(from, to)].map(|text| Surfaces::of(&load(text).unwrap()));
        let kinds: Vec<_> = compare(&old, &new)
            .iter()
            .map(|change| format!("{}{}", change.kind, if change.breaking { "!" } else { "" }))
            .collect();
        assert_eq!(kinds.join(" "), expected, "{to}");
    }
}

fn breaks(old: &Value, new: &Value) -> bool {
    let side = |input: &Value| {
        Surfaces::of(
            &load(&format!(
                "version: 1\ntools: {{ t: {{ effect: read, description: T., input: {input} }} }}"
            ))
            .unwrap(),
        )
    };
    compare(&side(old), &side(new))
        .iter()
        .any(|change| change.breaking)
}

#[test]
fn a_lost_property_or_default_breaks_wherever_it_stands() {
    let places: [fn(Value) -> Value; 3] = [
        |inner| json!({ "properties": { "a": { "allOf": [inner] } } }),
        |inner| json!({ "properties": { "a": { "additionalProperties": inner } } }),
        |inner| json!({ "properties": inner["properties"], "anyOf": [{ "required": ["x"] }] }),
    ];
    for place in places {
        let [whole, less, other] = [
            json!({ "x": {}, "y": { "default": 1 } }),
            json!({ "x": {} }),
            json!({ "x": {}, "y": { "default": 2 } }),
        ]
        .map(|properties| place(json!({ "properties": properties })));
        assert!(breaks(&whole, &less) && breaks(&whole, &other), "{whole}");
    }
}

#[test]
fn a_new_argument_beside_many_recursive_definitions_is_compatible() {
    let to = |number: usize| json!({ "$ref": format!("#/$defs/t{}", number % 12) });
    let definition = |n: usize| {
        (
            format!("t{n}"),
            json!({ "properties": { "a": to(n + 1), "b": to(n + 2), "c": to(n + 3), "d": to(n + 4) } }),
        )
    };
    let with = |properties| json!({ "properties": properties, "$defs": (0..12).map(definition).collect::<Value>() });
    assert!(!breaks(
        &with(json!({ "a": to(0) })),
        &with(json!({ "a": to(0), "b": {} }))
    ));
}

const NAMES: [&str; 3] = ["a", "b", "c"];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => pick(rng, &[json!(null), json!(true), json!(false)]),
        1 => json!(rng.i8(-1..5)),
        2 => json!(f64::from(rng.i8(-2..9)) / 2.0),
        3 | 4 => json!(pick(rng, &["", "a", "b", "ab", "abc"])),
        5 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (pick(rng, &NAMES), value(rng, depth - 1)))
            .collect(),
    }
}

fn keyword(rng: &mut Rng, depth: u8) -> (&'static str, Value) {
    let types = [
        "string", "integer", "number", "object", "array", "null", "boolean",
    ];
    match rng.u8(..if depth == 0 { 9 } else { 16 }) {
        0 | 1 => ("type", json!(pick(rng, &types))),
        2 => (
            "type",
            json!([pick(rng, &types[..3]), pick(rng, &types[3..])]),
        ),
        3 => ("enum", json!([value(rng, 0), value(rng, 1)])),
        4 => (
            pick(
                rng,
                &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
            ),
            json!(f64::from(rng.u8(..7)) / 2.0),
        ),
        5 => (
            pick(
                rng,
                &[
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                ],
            ),
            json!(rng.u8(..3)),
        ),
        6 => ("required", json!([pick(rng, &NAMES)])),
        7 => pick(
            rng,
            &[
                ("additionalProperties", json!(false)),
                ("uniqueItems", json!(true)),
                ("const", json!("a")),
            ],
        ),
        8 => pick(
            rng,
            &[
                ("multipleOf", json!(2)),
                ("multipleOf", json!(0.5)),
                ("pattern", json!("^a")),
                ("unevaluatedProperties", json!(false)),
            ],
        ),
        9..=11 => (
            "properties",
            (0..2)
                .map(|_| (pick(rng, &NAMES), schema(rng, depth - 1)))
                .collect(),
        ),
        12 => (
            pick(rng, &["items", "additionalProperties", "not", "contains"]),
            schema(rng, depth - 1),
        ),
        13 => ("patternProperties", json!({ "^a": schema(rng, depth - 1) })),
        _ => (
            pick(rng, &["anyOf", "oneOf", "allOf", "prefixItems"]),
            json!([schema(rng, depth - 1), schema(rng, depth - 1)]),
        ),
    }
}

fn schema(rng: &mut Rng, depth: u8) -> Value {
    (0..rng.u8(..4)).map(|_| keyword(rng, depth)).collect()
}

/// Drops, adds or replaces one keyword, at any depth.
fn mutate(rng: &mut Rng, schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    let chosen = keywords
        .keys()
        .nth(rng.usize(..=keywords.len()))
        .cloned()
        .unwrap_or_default();
    let inner = match (chosen.as_str(), keywords.get_mut(&chosen)) {
        ("properties" | "patternProperties", Some(Value::Object(all))) => all.values_mut().next(),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Some(Value::Array(all))) => all.first_mut(),
        ("items" | "additionalProperties" | "not" | "contains", inner) => inner,
        _ => None,
    };
    if let Some(inner) = inner.filter(|_| rng.u8(..4) > 0) {
        return mutate(rng, inner);
    }
    if keywords.remove(&chosen).is_none() || rng.bool() {
        let (name, value) = keyword(rng, 1);
        keywords.insert(name.into(), value);
    }
}

#[test]
fn a_change_that_is_called_compatible_keeps_every_value_valid() {
    let ours = |value: &Value| parse(&value.to_string(), 64).unwrap();
    let (mut compatible, mut kept) = (0, 0);
    for seed in 0..4000 {
        let rng = &mut Rng::with_seed(seed);
        let before = schema(rng, 2);
        let mut after = before.clone();
        (0..=rng.u8(..2)).for_each(|_| mutate(rng, &mut after));
        let (old, new): (Json, Json) = (ours(&before), ours(&after));
        if old == new || !narrowings((&old, &old), (&new, &new)).is_empty() {
            continue;
        }
        compatible += 1;
        let (old, new) = (Schema::compile(old).unwrap(), Schema::compile(new).unwrap());
        for value in (0..100)
            .map(|_| value(rng, 2))
            .filter(|value| old.violations(&ours(value)).is_empty())
        {
            assert!(
                new.violations(&ours(&value)).is_empty(),
                "seed {seed}: {value} from {before} to {after}"
            );
            kept += 1;
        }
    }
    assert!(
        compatible > 500 && kept > 10_000,
        "too few changes were proved: {compatible}, {kept}"
    );
}
