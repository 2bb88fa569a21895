//! The contract that `wrap` gives a tool of which only the MCP definition is known.

use std::time::Duration;

use interlock_json::{Json, Raw, WriteJson};

use crate::digest::Digest;
use crate::failure::{OnUnknown, Retry};
use crate::omit::Omit;
use crate::pattern::Pattern;
use crate::route::Run;
use crate::rules::Rules;
use crate::schema::{Coercions, Schema};
use crate::tool::{Description, Effect, Idempotency, OutputCap, Tool};

const TIMEOUT: Duration = Duration::from_secs(600);

/// What `wrap`'s flags say of every tool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wrapping {
    /// The cap on a result's text.
    pub max_output: Option<usize>,
    /// The readings that are tried on invalid arguments.
    pub coerce: Coercions,
}

impl Tool {
    /// Also gives a clause for each thing in the definition that had to be dropped. Fails with the
    /// reason why the tool cannot be guarded.
    pub fn wrapping(
        plugin: &str,
        definition: Raw<'_>,
        Wrapping { max_output, coerce }: Wrapping,
    ) -> Result<(Tool, Vec<String>), String> {
        let mut parsed = definition
            .parse()
            .map_err(|error| format!("its definition is bad JSON: {error}"))?;
        let name = parsed
            .get("name")
            .and_then(Json::as_str)
            .filter(|name| !name.is_empty());
        let name = name.ok_or("it has no name")?.to_owned();
        let hint = |hint: &str| {
            parsed.get("annotations").and_then(|all| all.get(hint)) == Some(&Json::Bool(true))
        };
        let effect = if hint("readOnlyHint") {
            Effect::Read
        } else {
            Effect::Write
        };
        let idempotency = Idempotency {
            idempotent: hint("idempotentHint"),
            ..Idempotency::default()
        };

        let schema = parsed
            .pointer_mut("/inputSchema")
            .ok_or("it has no inputSchema")?;
        Schema::require_object_root(schema)?;
        if let Some(root) = schema.as_object_mut() {
            // Clients reject a whole list for this at a root.
            root.retain(|keyword, value| keyword != "required" || value.as_array().is_some());
        }
        let (input, mut repairs) =
            Schema::compile_leniently(with_defaults_optional(schema.clone()))
                .map_err(|fault| format!("its inputSchema is unusable: {}", fault.message))?;
        repairs.extend(drop_unusable_output_schema(&mut parsed));

        let summary = parsed
            .get("description")
            .and_then(Json::as_str)
            .unwrap_or_default()
            .to_owned();
        let output_cap = max_output.map(|max_bytes| OutputCap {
            max_bytes,
            keeps_tail: false,
        });
        if let (Some(cap), Some(shown)) = (output_cap, parsed.as_object_mut()) {
            shown.remove("outputSchema");
            shown.insert(
                "description",
                format!("{summary}\n\n{}", cap.in_words()).trim_start(),
            );
        }
        let tool = Tool {
            title: None,
            version: None,
            aliases: Vec::new(),
            deprecated: None,
            allow: Vec::new(),
            sensitive: Vec::new(),
            effect,
            role: effect.default_role(),
            safe_in: vec![Pattern::Loop],
            description: Description {
                summary,
                ..Description::default()
            },
            input,
            input_with_bound: None,
            coerce,
            bind: Vec::new(),
            tags: Vec::new(),
            facts: Vec::new(),
            one_at_a_time: None,
            rules: Rules::default(),
            policies: Vec::new(),
            observing: Default::default(),
            effect_count: None,
            idempotency,
            retry: Retry::NONE,
            fallbacks: Vec::new(),
            follow: None,
            already_done: None,
            releases: Vec::new(),
            omit: Omit::default(),
            header_readers: Vec::new(),
            rollback: None,
            errors: Vec::new(),
            timeout: TIMEOUT,
            on_unknown: OnUnknown::Report,
            output_schema: None,
            output_cap,
            hides_undeclared_errors: false,
            meta: parsed
                .get("_meta")
                .filter(|meta| meta.as_object().is_some())
                .map(Json::to_raw),
            run: Some(Run::Mcp {
                plugin: plugin.into(),
                tool: name.clone(),
            }),
            source: parsed.to_raw(),
            digest: Digest::of(&[&parsed.canonical()]).to_string(),
            at: None,
            name,
        };
        Ok((tool, repairs))
    }
}

/// Clients compile every output schema, and reject the whole list for one that fails.
fn drop_unusable_output_schema(definition: &mut Json) -> Option<String> {
    let fault = Schema::compile(definition.get("outputSchema")?.clone()).err()?;
    definition.as_object_mut()?.remove("outputSchema");
    Some(format!("the outputSchema is dropped: {}", fault.message))
}

/// Schema generators list a property as required although the server fills in its default.
pub(crate) fn with_defaults_optional(mut schema: Json) -> Json {
    fn relax(schema: &mut Json) {
        let Json::Object(object) = schema else { return };
        if let (Some(Json::Array(required)), Some(properties)) =
            (object.get("required"), object.get("properties"))
        {
            let has_default = |name: &Json| properties.get(name.as_str()?)?.get("default");
            let still: Vec<_> = required
                .iter()
                .filter(|name| has_default(name).is_none())
                .cloned()
                .collect();
            // Draft 4 has no empty `required`.
            if still.is_empty() {
                object.remove("required");
            } else {
                object.insert("required", Json::Array(still));
            }
        }
        for keyword in ["properties", "$defs", "definitions"] {
            if let Some(Json::Object(named)) = object.get_mut(keyword) {
                named.values_mut().for_each(relax);
            }
        }
        for keyword in ["items", "anyOf", "allOf"] {
            match object.get_mut(keyword) {
                Some(Json::Array(schemas)) => schemas.iter_mut().for_each(relax),
                Some(schema) => relax(schema),
                None => {}
            }
        }
    }
    relax(&mut schema);
    schema
}
