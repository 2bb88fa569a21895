//! Rules on a tool's input schema.

use interlock_contract::{Tool, nearest, words_of};
use interlock_json::{Json, Object};

use super::rules::{CATCH_ALL, NUMERIC_ID, PROVIDER_LIMITS, Rule, UNKNOWN_KEYWORD};
use super::words::{is_among, is_free_string};

const KEYWORDS: &str = "$schema $id id $ref $defs definitions $anchor $dynamicRef $dynamicAnchor $comment type enum const title \
    description default examples example deprecated readOnly writeOnly format pattern minLength maxLength minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf items prefixItems additionalItems unevaluatedItems contains minContains \
    maxContains minItems maxItems uniqueItems properties patternProperties additionalProperties unevaluatedProperties \
    propertyNames required dependentRequired dependentSchemas dependencies minProperties maxProperties allOf anyOf oneOf not \
    if then else contentEncoding contentMediaType contentSchema enumNames";
const RUNS_TEXT: &str =
    "run exec execute eval evaluate sql shell bash database db graphql python javascript";

pub(super) fn check(tool: &Tool, note: &mut impl FnMut(&'static Rule, String)) {
    let (name, root) = (&tool.name, tool.input.json());
    for (argument, schema) in root
        .entries("properties")
        .iter()
        .filter(|(_, schema)| is_free_string(schema))
    {
        let about = [
            name,
            &tool.description.summary,
            schema.text("description").unwrap_or_default(),
        ]
        .map(words_of)
        .concat();
        let runs_text = || about.iter().any(|word| is_among(word, RUNS_TEXT));
        let words = words_of(argument);
        let is_program = words
            .last()
            .is_some_and(|word| is_among(word, "command cmd sql script shell javascript"))
            || (is_among(
                &words.join("_"),
                "query code expression function statement source source_code",
            ) && runs_text());
        if is_program {
            note(
                &CATCH_ALL,
                format!(
                    "The argument `{argument}` of `{name}` is a free-form command, query or code."
                ),
            );
        }
    }
    if ["anyOf", "oneOf", "allOf"]
        .iter()
        .any(|keyword| root.get(keyword).is_some())
    {
        note(
            &PROVIDER_LIMITS,
            format!("The input of `{name}` has a combinator at its root."),
        );
    }
    let is_plain = |name: &str, also: &str| {
        name.len() <= 64
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || also.contains(c))
    };
    if !is_plain(name, "_-") || name.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        note(
            &PROVIDER_LIMITS,
            format!("Some providers refuse the name `{name}`."),
        );
    }
    if let Some(argument) = tool
        .input
        .properties()
        .find(|argument| !is_plain(argument, "_"))
    {
        note(
            &PROVIDER_LIMITS,
            format!("Some providers refuse the name of the argument `{argument}` of `{name}`."),
        );
    }
    visit(root, "input", &mut |schema, place| {
        for keyword in schema
            .as_object()
            .into_iter()
            .flat_map(Object::names)
            .filter(|keyword| !is_among(keyword, KEYWORDS))
        {
            if let Some(meant) = nearest(keyword, KEYWORDS.split_ascii_whitespace())
                .first()
                .filter(|_| !keyword.starts_with("x-"))
            {
                note(
                    &UNKNOWN_KEYWORD,
                    format!("`{keyword}` in `{place}` of `{name}` is no keyword; `{meant}` is."),
                );
            }
        }
        if schema.text("type") == Some("array") && schema.get("items").is_none() {
            note(
                &PROVIDER_LIMITS,
                format!("The array `{place}` of `{name}` has no `items`."),
            );
        }
        let limit = schema.get("maximum").and_then(|limit| {
            if let Json::Number(limit) = limit {
                limit.as_f64()
            } else {
                None
            }
        });
        let is_wide = limit.map_or(
            schema
                .text("format")
                .is_none_or(|format| format.ends_with("64")),
            |limit| limit > 2_f64.powi(53),
        );
        let is_id = words_of(place)
            .last()
            .is_some_and(|word| is_among(word, "id ids"));
        if matches!(schema.text("type"), Some("integer" | "number")) && is_id && is_wide {
            note(
                &NUMERIC_ID,
                format!("The id `{place}` of `{name}` is a number that may need 64 bits."),
            );
        }
    });
}

/// Each schema, with the name of the nearest property or definition.
fn visit(schema: &Json, place: &str, each: &mut impl FnMut(&Json, &str)) {
    each(schema, place);
    for (name, inner) in ["properties", "$defs", "definitions"]
        .iter()
        .flat_map(|keyword| schema.entries(keyword))
    {
        visit(inner, name, each);
    }
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"]
        .iter()
        .flat_map(|keyword| schema.list(keyword));
    let single = ["items", "additionalProperties", "not", "if", "then", "else"]
        .iter()
        .filter_map(|keyword| schema.get(keyword));
    listed
        .chain(single)
        .for_each(|inner| visit(inner, place, each));
}
