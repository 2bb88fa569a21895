//! A drafted contract, and the guesses that every kind of import shares.

use interlock_json::{Json, Object};

use super::decision::Decision;
use super::names::is_key_name;

/// A tool's contract, on the safe side wherever only its owner knows the answer.
pub(super) struct Draft {
    pub name: String,
    /// Other words that it can be selected by.
    pub labels: Vec<String>,
    /// All but `run` and the [`shared_answers`].
    pub fields: Object,
    /// Without the plugin.
    pub run: Object,
    pub decisions: Vec<Decision>,
    /// Constraints of the source that the contract does not enforce.
    pub losses: Vec<String>,
    /// What else differs from the source, with no bearing on safety.
    pub remarks: Vec<String>,
}

/// The answers that every drafted write has, and that an import therefore gives once.
pub(super) fn shared_answers() -> Object {
    Object::default()
        .with("safe_in", vec!["loop"])
        .with("retry", "none")
        .with("rate_limit", "none")
        .with("on_unknown", "hold")
}

/// What is known of how a write stands a repeat.
pub(super) struct Repeats {
    pub is_harmless: bool,
    /// It puts something in a state, so that A, B and A again are three operations.
    pub sets_state: bool,
    /// The backend deduplicates by this header.
    pub header: Option<String>,
}

impl Draft {
    pub fn is_write(&self) -> bool {
        self.fields.get("effect") == Some(&"write".into())
    }

    /// `repeats` is `None` for a read.
    pub fn new(
        name: &str,
        summary: &str,
        mut input: Json,
        repeats: Option<Repeats>,
        run: Object,
    ) -> Self {
        let summary = match summary.trim() {
            "" => name,
            summary => summary,
        };
        let key = key_argument(name, &input, &run);
        let guess = repeats.map(|repeats| idempotency(repeats, key, &mut input));
        let mut fields = Object::default()
            .with("effect", if guess.is_some() { "write" } else { "read" })
            .with("description", summary)
            .with("input", input);
        let mut decisions = Vec::new();
        if let Some((idempotency, decision)) = guess {
            decisions = vec![decision, Decision::Approval];
            fields = fields
                .with("approval", "always")
                .with("idempotency", idempotency)
                .with("rollback", "irreversible");
        }
        Draft {
            name: name.into(),
            labels: Vec::new(),
            fields,
            run,
            decisions,
            losses: Vec::new(),
            remarks: Vec::new(),
        }
    }
}

fn idempotency(repeats: Repeats, key: Option<String>, input: &mut Json) -> (Json, Decision) {
    let forward = |way, name: &str| Object::default().with(way, name);
    let mut rules = Object::default();
    if let Some(header) = &repeats.header {
        rules.insert("forward", forward("header", header));
        if !repeats.sets_state {
            if let Some(key) = key {
                rules.insert("ignore", vec![key]);
            }
            return (
                rules.with("identity", "all").into(),
                Decision::EqualCallsAreOne,
            );
        }
    } else if let Some(key) = key {
        // A key is never defaulted.
        require(input, &key);
        rules.insert("key", key.as_str());
        rules.insert("forward", forward("argument", &key));
        return (rules.into(), Decision::KeyAlone);
    }
    if repeats.is_harmless {
        (rules.with("idempotent", true).into(), Decision::Idempotent)
    } else if rules.is_empty() {
        ("none".into(), Decision::NoIdentity)
    } else {
        (rules.into(), Decision::NoIdentity)
    }
}

/// Not one that names an earlier operation, as in a path or in `CancelPaymentByIdempotencyKey`.
fn key_argument(tool: &str, input: &Json, run: &Object) -> Option<String> {
    if is_key_name(tool) {
        return None;
    }
    let route = run.get("http");
    let path = route
        .and_then(|route| route.as_str().or(route.text("path")))
        .unwrap_or_default();
    let is_key = |(name, schema): &&(String, Json)| {
        let is_text = schema.text("type").is_none_or(|kind| kind == "string");
        is_key_name(name) && is_text && !path.contains(&format!("{{{name}}}"))
    };
    let (name, _) = input.entries("properties").iter().find(is_key)?;
    Some(name.clone())
}

fn require(input: &mut Json, name: &str) {
    let mut required = input.list("required").to_vec();
    if !required.contains(&name.into()) {
        required.push(name.into());
    }
    if let Some(input) = input.as_object_mut() {
        input.insert("required", required);
    }
}
