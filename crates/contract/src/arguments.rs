//! Arguments that a contract has accepted. Nothing else can be dispatched.

use interlock_json::{Json, Object, pointer_token};

use crate::expression::{Expression, Variables};
use crate::route::Run;
use crate::schema::Violation;
use crate::secrets::Secrets;
use crate::tool::Tool;

/// Arguments that have passed [`Tool::accept`], which alone makes them.
#[derive(Clone, Debug)]
pub struct Arguments {
    given: Object,
    bound: Object,
    warnings: Vec<String>,
}

/// Arguments as a contract reads them, valid or not. They can be compared with an earlier call's,
/// and never sent.
#[derive(Clone, Debug)]
pub struct Unchecked {
    /// What the caller sent, after any coercion.
    pub given: Object,
    /// The binds that have a value and are not among `given`.
    pub bound: Object,
}

/// Why [`Tool::accept`] refused a call's arguments.
#[derive(Debug)]
pub enum Rejection {
    /// They break the schema, or hold a value that the caller may not set or that cannot be sent.
    Invalid(Vec<Violation>),
    /// The key is missing or blank, and nothing else is wrong.
    KeyRequired(String),
    /// A bound argument could not be given a valid value.
    Unbound {
        /// The bound argument.
        name: String,
        /// Why it has no value. Masked if the tool has sensitive arguments.
        reason: String,
    },
}

impl Arguments {
    /// What the caller sent, after any coercion, with its key.
    pub fn given(&self) -> &Object {
        &self.given
    }

    /// The arguments that the contract's `bind` has set.
    pub fn bound(&self) -> &Object {
        &self.bound
    }

    /// One for each coercion that was applied.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Given, then bound.
    pub fn all(&self) -> impl Iterator<Item = &(String, Json)> {
        self.given.members().iter().chain(self.bound.members())
    }

    /// What the backend gets: the key stays with the gateway, and `forward` may add the call's id.
    pub fn outgoing(&self, tool: &Tool, call_id: &str) -> Object {
        let mut outgoing = self.given.clone();
        // A function may have it among its parameters.
        if let (Some(key), None) = (&tool.idempotency.key, tool.application()) {
            outgoing.remove(key);
        }
        for (name, value) in self.bound.members() {
            outgoing.insert(name, value.clone());
        }
        if let Some(name) = tool.idempotency.forwarded_argument() {
            outgoing.insert(name, call_id);
        }
        outgoing
    }
}

impl Tool {
    /// Validates `given`, and binds what the contract takes from the caller. `variables` supplies
    /// all that a `bind` expression sees but `args`, and is asked only if there is one.
    pub fn accept(
        &self,
        given: Object,
        max_depth: usize,
        variables: impl FnOnce() -> Variables,
    ) -> Result<Arguments, Rejection> {
        let mut value = Json::Object(given);
        let warnings = self.input.coerce(&mut value, self.coerce, max_depth);
        let mut violations = self.input.violations_of_arguments(&value);
        let given = into_object(value);

        let reserved = given.names().filter(|name| self.sets_itself(name));
        for violation in reserved
            .map(|name| Violation::undeclared(name, self.input.json()))
            .chain(self.unsendable(&given))
        {
            if violations
                .iter()
                .all(|found| found.pointer != violation.pointer)
            {
                violations.push(violation);
            }
        }
        if let Some(key) = self
            .idempotency
            .key
            .as_ref()
            .filter(|key| is_blank(given.get(key)))
        {
            let pointer = pointer_token(key);
            violations.retain(|violation| violation.pointer != pointer);
            if violations.is_empty() {
                return Err(Rejection::KeyRequired(key.clone()));
            }
            violations.push(Violation {
                pointer,
                message: "is required and must not be blank".into(),
            });
        }
        if !violations.is_empty() {
            return Err(Rejection::Invalid(violations));
        }
        let mut bound = Object::default();
        if !self.bind.is_empty() {
            let early = self.bind.iter().filter(|(_, value)| !value.reads_world());
            let variables = variables().with_object("args", &given);
            bound = self.with_bound(&given, bound, early, |_, value| value.value(&variables))?;
        }
        Ok(Arguments {
            given,
            bound,
            warnings,
        })
    }

    /// `arguments` with a value for each of the [`Tool::late_binds`], which [`Tool::accept`] leaves
    /// out. `value_of` is given the bind's name and its expression.
    pub fn bind_late(
        &self,
        arguments: &Arguments,
        value_of: impl Fn(&str, &Expression) -> Result<Json, String>,
    ) -> Result<Arguments, Rejection> {
        let Arguments { given, bound, .. } = arguments;
        Ok(Arguments {
            bound: self.with_bound(given, bound.clone(), self.late_binds(), value_of)?,
            given: given.clone(),
            warnings: arguments.warnings.clone(),
        })
    }

    /// Coerces and binds as [`Tool::accept`] does, and validates nothing. It serves to recognise
    /// the repeat of a call that ran before the contract narrowed.
    pub fn unchecked(
        &self,
        given: Object,
        max_depth: usize,
        variables: impl FnOnce() -> Variables,
    ) -> Unchecked {
        let mut value = Json::Object(given);
        self.input.coerce(&mut value, self.coerce, max_depth);
        let given = into_object(value);
        let mut bound = Object::default();
        if !self.bind.is_empty() {
            let variables = variables().with_object("args", &given);
            for (name, expression) in &self.bind {
                if given.get(name).is_none()
                    && let Ok(value) = expression.value(&variables)
                {
                    bound.insert(name, value);
                }
            }
        }
        Unchecked { given, bound }
    }

    /// Whether the gateway gives this argument its value, so that a caller may not.
    pub fn sets_itself(&self, name: &str) -> bool {
        let forwarded = self.idempotency.forwarded_argument() == Some(name)
            && self.idempotency.key.as_deref() != Some(name);
        forwarded || self.bind.iter().any(|(bound, _)| bound == name)
    }

    fn unsendable(&self, values: &Object) -> impl Iterator<Item = Violation> {
        let mut violations = Vec::new();
        for run in self.runs() {
            match run {
                Run::Http { route, .. } => violations.extend(route.violations(values)),
                Run::Command { line, .. } => violations.extend(line.violations(values)),
                Run::Mcp { .. } | Run::Function { .. } => {}
            }
        }
        let key = self.idempotency.key.as_deref().map(pointer_token);
        violations
            .into_iter()
            .filter(move |violation| Some(&violation.pointer) != key.as_ref())
    }

    /// `bound`, with a valid value for each of `binds`.
    fn with_bound<'a>(
        &self,
        given: &Object,
        mut bound: Object,
        binds: impl Iterator<Item = &'a (String, Expression)>,
        value_of: impl Fn(&str, &Expression) -> Result<Json, String>,
    ) -> Result<Object, Rejection> {
        // The reason is logged, and may quote a value.
        let unbound = |name: &str, reason: String| Rejection::Unbound {
            name: name.into(),
            reason: if self.sensitive.is_empty() {
                reason
            } else {
                Secrets::MASK.into()
            },
        };
        for (name, expression) in binds {
            let value = value_of(name, expression).map_err(|reason| unbound(name, reason))?;
            bound.insert(name, value);
        }
        let mut violations: Vec<_> = self.unsendable(&bound).collect();
        if let Some(schema) = &self.input_with_bound {
            violations.extend(
                schema.violations(&Json::Object(
                    given
                        .members()
                        .iter()
                        .chain(bound.members())
                        .cloned()
                        .collect(),
                )),
            );
        }
        // Only faults of bound values: the rest was checked against the schema that the model sees.
        let blamed = bound.names().find_map(|name| {
            let pointer = pointer_token(name);
            let within = |at: &str| {
                at.strip_prefix(&pointer)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            let violation = violations
                .iter()
                .find(|violation| within(&violation.pointer))?;
            Some(unbound(name, format!("its value {}", violation.message)))
        });
        blamed.map_or(Ok(bound), Err)
    }
}

fn into_object(arguments: Json) -> Object {
    match arguments {
        Json::Object(object) => object,
        _ => Object::default(),
    }
}

fn is_blank(key: Option<&Json>) -> bool {
    match key {
        None | Some(Json::Null) => true,
        Some(Json::String(text)) => text
            .chars()
            .all(|c| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}')),
        Some(_) => false,
    }
}
