//! A drafted contract, and the guesses that every kind of import shares.

use interlock_contract::BuiltIn;
use interlock_json::{Json, Object};

use super::names::is_key_name;

/// One plugin, and its tools.
pub struct Source {
    /// The name of the plugin that runs its tools.
    pub plugin: String,
    /// That plugin's entry in the catalog.
    pub settings: Json,
    /// What a person should check about the settings.
    pub review: String,
    /// One for each tool.
    pub drafts: Vec<Draft>,
    /// Each name, with the reason.
    pub left_out: Vec<(String, String)>,
}

/// A tool's contract, with gaps where only its owner knows the answer.
pub struct Draft {
    /// The tool's name.
    pub name: String,
    /// Other words that it can be selected by.
    pub labels: Vec<String>,
    /// Each with what a person should check about it.
    pub(super) fields: Vec<(&'static str, Json, Option<String>)>,
    /// Without the plugin.
    pub(super) run: Object,
}

/// What is known of how a write stands a repeat.
#[derive(Default)]
pub(super) struct Repeats {
    pub(super) is_harmless: bool,
    pub(super) header: Option<String>,
}

impl Source {
    /// Keeps the drafts that a glob matches. Fails with one that matches none.
    pub fn select(&mut self, globs: &[String]) -> Result<(), String> {
        let matches = |glob: &String, draft: &Draft| {
            let mut labels = draft.labels.iter().chain([&draft.name]);
            labels.any(|label| {
                label == glob || glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(label))
            })
        };
        if let Some(unmatched) = globs
            .iter()
            .find(|glob| !self.drafts.iter().any(|draft| matches(glob, draft)))
        {
            return Err(unmatched.clone());
        }
        self.drafts
            .retain(|draft| globs.is_empty() || globs.iter().any(|glob| matches(glob, draft)));
        Ok(())
    }

    /// Gives the draft a name that a catalog takes, and that no other has.
    pub(super) fn add(&mut self, mut draft: Draft) {
        let legal: String = draft
            .name
            .chars()
            .map(|c| {
                if c.is_ascii_alphanumeric() || "_.-".contains(c) {
                    c
                } else {
                    '_'
                }
            })
            .take(120)
            .collect();
        let is_taken = |name: &String| {
            BuiltIn::ALL.iter().any(|tool| tool.name() == name)
                || self.drafts.iter().any(|other| other.name == *name)
        };
        let mut names =
            std::iter::once(legal.clone()).chain((2..).map(|number| format!("{legal}_{number}")));
        draft.name = names.find(|name| !is_taken(name)).unwrap_or_default();
        self.drafts.push(draft);
    }
}

impl Draft {
    /// `repeats` is `None` for a read. `why` says what its effect was told by.
    pub(super) fn new(
        name: &str,
        summary: &str,
        mut input: Json,
        repeats: Option<Repeats>,
        why: String,
        run: Object,
    ) -> Self {
        let summary = if summary.trim().is_empty() {
            name
        } else {
            summary.trim()
        };
        let idempotency = repeats.map(|repeats| idempotency(repeats, &mut input));
        let guess = |key, value: Json, review: &str| (key, value, Some(review.to_owned()));
        let mut fields = vec![
            guess(
                "effect",
                if idempotency.is_some() {
                    "write"
                } else {
                    "read"
                }
                .into(),
                &why,
            ),
            guess(
                "description",
                summary.into(),
                "make it a summary, with when_to_use, when_not_to_use and do_not_use_for",
            ),
            ("input", input, None),
        ];
        if let Some((rules, review)) = idempotency {
            fields.extend([
                guess(
                    "safe_in",
                    vec!["loop"].into(),
                    "which agent patterns may call it?",
                ),
                guess(
                    "approval",
                    "always".into(),
                    "or never, or { when: CONDITION }",
                ),
                guess("idempotency", rules, review),
                guess(
                    "retry",
                    "none".into(),
                    "which errors mean that nothing took effect?",
                ),
                guess(
                    "rate_limit",
                    "none".into(),
                    "such as [{ calls: 30, per: 1m }]",
                ),
                guess(
                    "on_unknown",
                    "hold".into(),
                    "can a read tell whether it happened?",
                ),
                guess("rollback", "irreversible".into(), "can a tool undo it?"),
            ]);
        }
        Draft {
            name: name.into(),
            labels: Vec::new(),
            fields,
            run,
        }
    }
}

/// A key argument becomes required, since a key is never defaulted.
fn idempotency(repeats: Repeats, input: &mut Json) -> (Json, &'static str) {
    let is_key = |(name, schema): &&(String, Json)| {
        is_key_name(name) && schema.text("type").is_none_or(|kind| kind == "string")
    };
    let key = input
        .entries("properties")
        .iter()
        .find(is_key)
        .map(|(name, _)| name.clone());
    let forward = |way, name: &str| Object::default().with(way, name);
    let (rules, review) = match (key, repeats.header) {
        (_, Some(header)) => (
            Object::default()
                .with("identity", "all")
                .with("forward", forward("header", &header)),
            "equal calls within 24h are taken for one; name the arguments that make an operation",
        ),
        (Some(key), None) => {
            let mut required = input.list("required").to_vec();
            required
                .extend((!required.contains(&key.as_str().into())).then(|| key.as_str().into()));
            input
                .as_object_mut()
                .into_iter()
                .for_each(|input| input.insert("required", required.clone()));
            (
                Object::default()
                    .with("key", key.as_str())
                    .with("forward", forward("argument", &key)),
                "does the backend deduplicate by this argument?",
            )
        }
        (None, None) if repeats.is_harmless => (
            Object::default().with("idempotent", true),
            "is a repeat truly harmless?",
        ),
        (None, None) => {
            return (
                "none".into(),
                "each call is new; say what makes two the same, as in { identity: [ARGUMENT] }",
            );
        }
    };
    (rules.into(), review)
}
