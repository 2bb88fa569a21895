//! The keywords that compare numbers, in place of the validator's own, which round.
//!
//! It has exact ones too, but they need serde_json's `arbitrary_precision`, which would change how
//! every other crate in a user's build reads numbers.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use interlock_json::{Json, Number, WriteJson};
use jsonschema::{Draft, Keyword, Retrieve, ValidationError, ValidationOptions};
use serde_json::{Map, Value};

use super::instance::ExactJson;
use super::multiple::{Divisor, MAX_DIGITS};
use super::placeholders::NumberPlaceholders;

type Options<'a> = ValidationOptions<'a, Arc<dyn Retrieve>, ExactJson>;
type Keywords = Map<String, Value>;

const ON_NUMBERS: [&str; 5] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
];
const ON_VALUES: [&str; 2] = ["const", "enum"];

/// `schema` was converted by `placeholders`, and must not change before it is compiled.
pub(super) fn add_keywords<'a>(
    mut options: Options<'a>,
    schema: &Value,
    placeholders: NumberPlaceholders,
) -> Options<'a> {
    let mut document = Document {
        placeholders,
        in_draft_4: HashSet::new(),
        lists_numbers: false,
    };
    document.survey(schema, Draft::default(), false);
    let mut keywords = ON_NUMBERS.to_vec();
    // Without numbers its own are exact, and let it pick an alternative by its tag.
    if document.lists_numbers {
        keywords.extend(ON_VALUES);
    }
    let document = Arc::new(document);
    for keyword in keywords {
        let document = document.clone();
        options = options.with_keyword(keyword, move |siblings, value, _| {
            let rule = document.rule(keyword, value, siblings);
            Ok(Box::new(rule.map_err(ValidationError::custom)?))
        });
    }
    options
}

/// What the validator does not tell a keyword about its schema.
struct Document {
    placeholders: NumberPlaceholders,
    /// The addresses of the subschemas that are read as draft 4.
    in_draft_4: HashSet<usize>,
    /// Whether there may be a number inside a `const` or an `enum`.
    lists_numbers: bool,
}

impl Document {
    fn survey(&mut self, part: &Value, outer_draft: Draft, is_listed: bool) {
        let draft = outer_draft.detect(part);
        match part {
            Value::Number(_) => self.lists_numbers |= is_listed,
            Value::Array(items) => {
                for item in items {
                    self.survey(item, draft, is_listed);
                }
            }
            Value::Object(members) => {
                if draft == Draft::Draft4 {
                    self.in_draft_4.insert(address(members));
                }
                for (name, member) in members {
                    self.survey(
                        member,
                        draft,
                        is_listed || ON_VALUES.contains(&name.as_str()),
                    );
                }
            }
            _ => {}
        }
    }

    fn rule(&self, keyword: &str, value: &Value, siblings: &Keywords) -> Result<Rule, String> {
        let is_draft_4 = self.in_draft_4.contains(&address(siblings));
        // Draft 4 makes a bound exclusive with a flag beside it.
        let is_flagged = |flag| siblings.get(flag) == Some(&Value::Bool(true));
        let value = self.placeholders.restore(value);
        match keyword {
            "const" | "exclusiveMinimum" | "exclusiveMaximum" if is_draft_4 => Ok(Rule::IGNORED),
            // Only its metaschema gets here with a flag, when a reference leads into that.
            "exclusiveMinimum" | "exclusiveMaximum" if matches!(value, Json::Bool(_)) => {
                Ok(Rule::IGNORED)
            }
            "minimum" if !is_flagged("exclusiveMinimum") => {
                Rule::bound(&value, Ordering::is_ge, "less than the minimum")
            }
            "maximum" if !is_flagged("exclusiveMaximum") => {
                Rule::bound(&value, Ordering::is_le, "greater than the maximum")
            }
            "minimum" | "exclusiveMinimum" => {
                Rule::bound(&value, Ordering::is_gt, "less than or equal to the minimum")
            }
            "maximum" | "exclusiveMaximum" => Rule::bound(
                &value,
                Ordering::is_lt,
                "greater than or equal to the maximum",
            ),
            "multipleOf" => Rule::multiple_of(&value),
            "const" => Ok(Rule::among(
                std::slice::from_ref(&value),
                format!("must be {}", value.to_raw()),
            )),
            _ => {
                let choices = value
                    .as_array()
                    .ok_or_else(|| wrong_type(&value, "array"))?;
                Ok(Rule::among(
                    choices,
                    format!("must be one of {}", value.to_raw()),
                ))
            }
        }
    }
}

struct Rule {
    test: Test,
    /// Reads on from the value's pointer.
    message: String,
}

enum Test {
    Always,
    Bound {
        limit: Number,
        admits: fn(Ordering) -> bool,
    },
    MultipleOf(Divisor),
    Among {
        strings: HashSet<String>,
        /// In canonical form.
        others: HashSet<String>,
        /// If not, a large value need not be written out to be refused.
        has_containers: bool,
    },
}

impl Rule {
    const IGNORED: Rule = Rule {
        test: Test::Always,
        message: String::new(),
    };

    fn bound(limit: &Json, admits: fn(Ordering) -> bool, otherwise: &str) -> Result<Rule, String> {
        let limit = as_number(limit)?.clone();
        Ok(Rule {
            message: format!("is {otherwise} of {}", limit.as_str()),
            test: Test::Bound { limit, admits },
        })
    }

    fn multiple_of(divisor: &Json) -> Result<Rule, String> {
        let number = as_number(divisor)?;
        let Some(divisor) = Divisor::new(&number.to_decimal()) else {
            return Err(format!(
                "multipleOf must be above 0, and have at most {MAX_DIGITS} digits"
            ));
        };
        Ok(Rule {
            test: Test::MultipleOf(divisor),
            message: format!("is not a multiple of {}", number.as_str()),
        })
    }

    fn among(choices: &[Json], message: String) -> Rule {
        let others = choices.iter().filter(|choice| choice.as_str().is_none());
        let test = Test::Among {
            strings: choices
                .iter()
                .filter_map(Json::as_str)
                .map(String::from)
                .collect(),
            others: others.map(Json::canonical).collect(),
            has_containers: choices.iter().any(is_container),
        };
        Rule { test, message }
    }
}

impl<'i> Keyword<'i, ExactJson> for Rule {
    fn validate(&self, value: &'i Json) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            Ok(())
        } else {
            Err(ValidationError::custom(&self.message))
        }
    }

    fn is_valid(&self, value: &'i Json) -> bool {
        match (&self.test, value) {
            (Test::Bound { limit, admits }, Json::Number(number)) => admits(number.compare(limit)),
            (Test::MultipleOf(divisor), Json::Number(number)) => {
                divisor.divides(&number.to_decimal())
            }
            (Test::Among { strings, .. }, Json::String(text)) => strings.contains(text),
            (
                Test::Among {
                    others,
                    has_containers,
                    ..
                },
                _,
            ) => (*has_containers || !is_container(value)) && others.contains(&value.canonical()),
            _ => true,
        }
    }
}

fn address(subschema: &Keywords) -> usize {
    std::ptr::from_ref(subschema).addr()
}

fn is_container(value: &Json) -> bool {
    matches!(value, Json::Array(_) | Json::Object(_))
}

/// A reference can lead to a part of the document that no metaschema has checked.
fn as_number(value: &Json) -> Result<&Number, String> {
    match value {
        Json::Number(number) => Ok(number),
        _ => Err(wrong_type(value, "number")),
    }
}

fn wrong_type(value: &Json, wanted: &str) -> String {
    format!("{} is not of type \"{wanted}\"", value.to_raw())
}
