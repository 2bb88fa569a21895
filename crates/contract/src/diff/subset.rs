//! Proves that a new schema admits every value that an old one did. What it cannot prove, it reports.

use std::collections::HashMap;

use indexmap::IndexSet;
use interlock_json::{Json, Object, WriteJson, clip, pointer_token};

use super::bounds::{KINDS, admits_kind, applies, implies, kind_of};
use super::document::{draft, resolve};
use super::old::{Old, cases, for_others, property};
use crate::schema::Schema;

const MAX_STEPS: usize = 200_000;
const MAX_FAULTS: usize = 50;
const DEEPEST: usize = 120;
static ANYTHING: Json = Json::Bool(true);

/// Keywords that constrain a value, and that are proved only by being the same in both.
const OPAQUE: [&str; 18] = [
    "not",
    "if",
    "then",
    "else",
    "contains",
    "minContains",
    "maxContains",
    "propertyNames",
    "patternProperties",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "unevaluatedProperties",
    "$dynamicRef",
    "$recursiveRef",
];

/// Each side is a document, in which references are resolved, and the schema to compare.
pub fn narrowings(old: (&Json, &Json), new: (&Json, &Json)) -> Vec<String> {
    if old.0.canonical() == new.0.canonical() {
        return Vec::new();
    }
    let mut prover = Prover {
        old: old.0,
        new: new.0,
        steps: 0,
        assumed: Vec::new(),
        proved: IndexSet::new(),
        refuted: HashMap::new(),
    };
    prover.check(&Old::of(vec![old.1]), new.1, "")
}

struct Prover<'a> {
    old: &'a Json,
    new: &'a Json,
    steps: usize,
    /// The comparisons that are under way, each with its place. One that comes up again further down holds.
    assumed: Vec<(Goal, usize)>,
    /// In order, so that those which rested on an assumption can go with it.
    proved: IndexSet<Goal>,
    refuted: HashMap<Goal, Vec<String>>,
}

/// The old schemas and the new one by address, and the kinds of value.
type Goal = (Vec<usize>, Vec<&'static str>, usize);

impl<'a> Prover<'a> {
    fn check(&mut self, old: &Old<'a>, new: &'a Json, at: &str) -> Vec<String> {
        let old = self.expand(old);
        let address = |schema: &Json| std::ptr::from_ref(schema).addr();
        let goal = (
            old.all.iter().copied().map(address).collect(),
            old.kinds.clone(),
            address(new),
        );
        let recurs = self
            .assumed
            .iter()
            .any(|(assumed, depth)| *assumed == goal && *depth < at.len());
        if old.kinds.is_empty() || *new == ANYTHING || recurs || self.proved.contains(&goal) {
            return Vec::new();
        }
        if let Some(faults) = self.refuted.get(&goal) {
            return faults.clone();
        }
        self.steps += 1;
        if self.steps > MAX_STEPS || self.assumed.len() > DEEPEST {
            return vec!["the whole is too intricate to be shown unchanged".into()];
        }
        let proved_before = self.proved.len();
        self.assumed.push((goal.clone(), at.len()));
        let mut faults = self.check_keywords(&old, new, at);
        if !faults.is_empty()
            && let Some(cases) = cases(&old, new)
        {
            faults = cases
                .iter()
                .flat_map(|case| self.check(case, new, at))
                .collect();
        }
        self.assumed.pop();
        let mut faults = Vec::from_iter(IndexSet::<String>::from_iter(faults));
        if faults.is_empty() {
            self.proved.insert(goal);
        } else {
            faults.truncate(MAX_FAULTS);
            self.proved.truncate(proved_before);
            self.refuted.insert(goal, faults.clone());
        }
        faults
    }

    /// Adds what `$ref` and `allOf` lead to. Leaving a constraint out only makes the proof harder.
    fn expand(&self, old: &Old<'a>) -> Old<'a> {
        let (mut all, mut next, is_early) = (old.all.clone(), 0, draft(self.old) <= 7);
        while let Some(schema) = all.get(next).copied() {
            let hides_siblings = is_early && schema.get("$ref").is_some();
            let parts = if hides_siblings {
                &[]
            } else {
                schema.list("allOf")
            };
            for part in parts.iter().chain(resolve(self.old, schema)) {
                if !all.iter().any(|known| std::ptr::eq(*known, part)) {
                    all.push(part);
                }
            }
            next += 1;
        }
        all.retain(|schema| !(is_early && schema.get("$ref").is_some()));
        let mut old = Old { all, ..old.clone() };
        let values = self.values(&old);
        let is_possible = |kind: &&str| {
            values
                .as_ref()
                .is_none_or(|values| values.iter().any(|value| kind_of(value) == *kind))
        };
        old.kinds.retain(|kind| {
            old.all
                .iter()
                .all(|schema| **schema != Json::Bool(false) && admits_kind(schema, kind))
                && is_possible(kind)
        });
        old
    }

    /// If there are only a few.
    fn values(&self, old: &Old<'a>) -> Option<Vec<&'a Json>> {
        let listed = |schema: &&'a Json| {
            let constant = schema.get("const").filter(|_| draft(self.old) > 4);
            constant
                .map(std::slice::from_ref)
                .or_else(|| schema.get("enum")?.as_array())
        };
        Some(
            old.all
                .iter()
                .filter_map(listed)
                .min_by_key(|values| values.len())?
                .iter()
                .filter(|value| old.kinds.contains(&kind_of(value)))
                .collect(),
        )
    }

    fn check_keywords(&mut self, old: &Old<'a>, new: &'a Json, at: &str) -> Vec<String> {
        let (here, values) = (place(at), self.values(old));
        let Json::Object(keywords) = new else {
            return vec![format!("{here} was removed, or is no longer allowed")];
        };
        let mut faults = Vec::new();
        for (keyword, value) in keywords
            .members()
            .iter()
            .filter(|(keyword, _)| old.kinds.iter().any(|kind| applies(keyword, kind)))
        {
            let now = || {
                format!(
                    "{here} now has {keyword}: {}",
                    clip(value.to_raw().as_str(), 100)
                )
            };
            let meets = |values: &Vec<&Json>| {
                let alone = Schema::compile(Object::default().with(keyword, value.clone()).into());
                alone.is_ok_and(|alone| {
                    values
                        .iter()
                        .all(|value| alone.violations(value).is_empty())
                })
            };
            match keyword.as_str() {
                "type" => {
                    faults.extend((!old.kinds.iter().all(|kind| admits_kind(new, kind))).then(now))
                }
                "enum" | "const" => faults.extend((!values.as_ref().is_some_and(meets)).then(now)),
                "required" => {
                    let was_required = |name: &&Json| {
                        old.all
                            .iter()
                            .any(|schema| schema.list("required").contains(name))
                    };
                    let added = new
                        .list("required")
                        .iter()
                        .filter(|name| !was_required(name));
                    faults.extend(added.map(|name| {
                        format!(
                            "{at}{} is now required",
                            pointer_token(&name.to_plain_text())
                        )
                    }));
                }
                "$ref" => match resolve(self.new, new) {
                    Some(target) => faults.extend(self.check(old, target, at)),
                    None => faults.push(format!("{here} has a reference that cannot be compared")),
                },
                "allOf" => new
                    .list("allOf")
                    .iter()
                    .for_each(|part| faults.extend(self.check(old, part, at))),
                "anyOf" | "oneOf" => faults.extend(self.check_alternatives(old, keyword, new, at)),
                "items" if value.as_array().is_none() => {
                    let uniform = old
                        .all
                        .iter()
                        .filter(|schema| schema.get("prefixItems").is_none());
                    let items = uniform
                        .filter_map(|schema| schema.get("items"))
                        .filter(|items| items.as_array().is_none());
                    let checked = self.check(&Old::of(items.collect()), value, &format!("{at}/*"));
                    faults.extend(checked.into_iter().filter(|_| !self.is_unchanged(old, new)));
                }
                "items" | "additionalProperties"
                    if new.get("patternProperties").is_some() || keyword == "items" =>
                {
                    faults.extend((!self.is_unchanged(old, new)).then(|| {
                        format!("{here} has a change to {keyword} that cannot be shown to be safe")
                    }));
                }
                "additionalProperties" => {
                    faults.extend(self.check_other_properties(old, new, value, at))
                }
                "properties" => {
                    for (name, schema) in new.entries("properties") {
                        faults.extend(self.check(
                            &property(old, name),
                            schema,
                            &format!("{at}{}", pointer_token(name)),
                        ));
                    }
                }
                opaque if OPAQUE.contains(&opaque) => {
                    faults.extend((!self.has_same(old, new, opaque)).then(|| {
                        format!("{here} has a change to {opaque} that cannot be shown to be safe")
                    }));
                }
                bound => {
                    let verdicts: Vec<_> = old
                        .all
                        .iter()
                        .chain([&&ANYTHING])
                        .filter_map(|schema| implies(schema, bound, value))
                        .collect();
                    let holds = verdicts.is_empty()
                        || verdicts.contains(&true)
                        || values.as_ref().is_some_and(meets)
                        || self.is_unchanged(old, new);
                    faults.extend((!holds).then(now));
                }
            }
        }
        faults
    }

    fn check_other_properties(
        &mut self,
        old: &Old<'a>,
        new: &'a Json,
        others: &'a Json,
        at: &str,
    ) -> Vec<String> {
        let listed = old
            .all
            .iter()
            .flat_map(|schema| schema.entries("properties"));
        let gone: Vec<_> = listed
            .filter(|(name, _)| {
                new.get("properties")
                    .and_then(|all| all.get(name))
                    .is_none()
            })
            .collect();
        let mut faults: Vec<_> = gone
            .iter()
            .flat_map(|(name, _)| {
                self.check(
                    &property(old, name),
                    others,
                    &format!("{at}{}", pointer_token(name)),
                )
            })
            .collect();
        let unlisted = Old::of(
            old.all
                .iter()
                .filter_map(|schema| for_others(schema))
                .collect(),
        );
        if !self.check(&unlisted, others, &format!("{at}/*")).is_empty() {
            faults.push(format!(
                "{} no longer takes all the unlisted properties that it did",
                place(at)
            ));
        }
        faults
    }

    fn check_alternatives(
        &mut self,
        old: &Old<'a>,
        keyword: &str,
        new: &'a Json,
        at: &str,
    ) -> Vec<String> {
        let branches = new.list(keyword);
        if keyword == "oneOf" && !self.are_disjoint(branches) {
            let is_safe = self.has_same(old, new, keyword);
            return (!is_safe)
                .then(|| {
                    format!(
                        "{} has a change to oneOf, whose alternatives may overlap",
                        place(at)
                    )
                })
                .into_iter()
                .collect();
        }
        let attempts = branches.iter().map(|branch| self.check(old, branch, at));
        attempts
            .min_by_key(|faults| {
                (
                    faults.iter().any(|fault| fault.contains(" now has type")),
                    faults.len(),
                )
            })
            .unwrap_or_else(|| vec![place(at).into()])
    }

    /// By their types, or by a required property with a constant in each.
    fn are_disjoint(&self, branches: &'a [Json]) -> bool {
        let target = |branch: &'a Json| {
            if branch.get("$ref").is_some() {
                resolve(self.new, branch)
                    .filter(|target| target.get("$ref").is_none())
                    .unwrap_or(&ANYTHING)
            } else {
                branch
            }
        };
        let tags = |schema: &Json, name: &str| {
            let tag = schema.get("properties")?.get(name).filter(|tag| {
                tag.get("$ref").is_none() && schema.list("required").contains(&name.into())
            })?;
            let constant = tag
                .get("const")
                .filter(|_| draft(self.new) > 4)
                .map(std::slice::from_ref);
            Some(
                constant
                    .or_else(|| tag.get("enum")?.as_array())?
                    .iter()
                    .map(Json::canonical)
                    .collect::<Vec<_>>(),
            )
        };
        let apart = |a: &Json, b: &Json| {
            let differ = |(name, _): &(String, Json)| {
                tags(a, name)
                    .zip(tags(b, name))
                    .is_some_and(|(a, b)| a.iter().all(|tag| !b.contains(tag)))
            };
            let mut shared = KINDS
                .iter()
                .filter(|kind| admits_kind(a, kind) && admits_kind(b, kind));
            shared.all(|kind| *kind == "object" && a.entries("properties").iter().any(differ))
        };
        branches
            .iter()
            .enumerate()
            .all(|(at, a)| branches[..at].iter().all(|b| apart(target(a), target(b))))
    }

    fn has_same(&self, old: &Old<'a>, new: &Json, keyword: &str) -> bool {
        let together: &[&str] = match keyword {
            "if" | "then" | "else" => &["if", "then", "else"],
            "contains" | "minContains" | "maxContains" => {
                &["contains", "minContains", "maxContains"]
            }
            "additionalItems"
            | "unevaluatedItems"
            | "unevaluatedProperties"
            | "$dynamicRef"
            | "$recursiveRef" => {
                return self.is_unchanged(old, new);
            }
            _ => &[keyword],
        };
        old.all.iter().any(|schema| {
            together
                .iter()
                .all(|keyword| self.is_same(schema.get(keyword), new.get(keyword)))
        })
    }

    fn is_unchanged(&self, old: &Old<'a>, new: &Json) -> bool {
        old.all
            .iter()
            .any(|schema| self.is_same(Some(schema), Some(new)))
    }

    /// The same text means the same only under one draft, and with the same targets for its references.
    fn is_same(&self, old: Option<&Json>, new: Option<&Json>) -> bool {
        let Some((old, new)) = old.zip(new) else {
            return old.is_none() && new.is_none();
        };
        let (text, definitions) = (new.canonical(), |root: &Json| {
            ["$defs", "definitions"].map(|key| root.get(key).map(Json::canonical))
        });
        let has_same_targets = || {
            let is_defined = |target: &str| {
                target.starts_with("#/$defs/") || target.starts_with("#/definitions/")
            };
            let all = [
                text.clone(),
                format!("{:?}", definitions(self.new)).replace("\\\"", "\""),
            ];
            definitions(self.old) == definitions(self.new)
                && all
                    .iter()
                    .all(|text| text.split("\"$ref\":\"").skip(1).all(is_defined))
        };
        old.canonical() == text
            && draft(self.old) == draft(self.new)
            && !text.contains("Ref\"")
            && (!text.contains("\"$ref\"") || has_same_targets())
    }
}

fn place(at: &str) -> &str {
    if at.is_empty() { "the whole" } else { at }
}
