//! A tool's arguments: `input`, `coerce`, and the names under `bind`.

use interlock_json::Json;

use crate::fault::Fault;
use crate::schema::{Coercions, Schema};
use crate::source::{Fields, Setting};

#[derive(Default)]
pub(super) struct Input {
    /// `None` if the schema is faulty. Names are then not checked against it.
    pub shown: Option<Schema>,
    pub with_bound: Option<Schema>,
    pub coerce: Coercions,

    pub bound_names: Vec<String>,
}

impl Input {
    pub fn is_bound(&self, name: &str) -> bool {
        self.bound_names.iter().any(|bound| bound == name)
    }

    pub fn may_have(&self, name: &str) -> bool {
        self.is_bound(name)
            || self
                .shown
                .as_ref()
                .is_none_or(|schema| schema.may_have(name))
    }

    /// Notes a fault unless `name`, written at `setting`, can be an argument.
    pub fn check_argument(&self, setting: &Setting, name: &str) -> bool {
        if self.may_have(name) {
            return true;
        }
        let known = self.shown.iter().flat_map(|schema| schema.properties());
        setting.unknown_name("an argument of this tool", name, known);
        false
    }

    /// The argument that `setting` names.
    pub fn argument(&self, setting: &Setting) -> Option<String> {
        setting
            .text()
            .filter(|name| self.check_argument(setting, name))
            .map(String::from)
    }

    /// Whether every call has the argument.
    pub fn always_has(&self, name: &str) -> bool {
        self.is_bound(name)
            || self
                .shown
                .as_ref()
                .is_none_or(|schema| schema.requires(name))
    }
}

pub(super) fn read(fields: &Fields, bindings: &[Setting]) -> Input {
    let mut input = Input {
        bound_names: bindings.iter().map(|binding| binding.name.into()).collect(),
        ..Input::default()
    };
    for item in fields.items("coerce") {
        match item.choice(&[("null_as_absent", true), ("json_strings", false)]) {
            Some(true) => input.coerce.null_as_absent = true,
            Some(false) => input.coerce.json_strings = true,
            None => {}
        }
    }
    let setting = fields.required(
        "input",
        "Add a JSON Schema of its arguments; `input: { type: object, properties: {} }` takes none.",
    );
    if let Some(whole) = setting.as_ref().and_then(object_schema) {
        let shown = without(whole.json(), &input.bound_names);
        if shown == *whole.json() {
            input.shown = Some(whole);
        } else {
            input.shown = setting.and_then(|setting| compile(&setting, shown));
            input.with_bound = Some(whole);
        }
    }
    input
}

pub(super) fn compile(setting: &Setting, schema: Json) -> Option<Schema> {
    let compiled = Schema::compile(schema).map_err(|fault| {
        let message = format!("This is not a usable JSON Schema: {}.", fault.message);
        let at = if fault.pointer.is_empty() {
            setting.name_at
        } else {
            &setting.node.nearest_to(&fault.pointer).at
        };
        setting.report(Fault::new(
            at,
            message,
            "Schemas are JSON Schema 2020-12 unless $schema names another draft.",
        ));
    });
    compiled.ok()
}

fn object_schema(setting: &Setting) -> Option<Schema> {
    let mut schema = setting.node.to_json();
    if Schema::require_object_root(&mut schema).is_err() {
        setting.fault(
            "`input` does not describe an object.",
            "Arguments are always an object: write `type: object`, and list them under `properties`.",
        );
        return None;
    }
    compile(setting, schema)
}

/// The schema with no trace of `hidden` at its root.
fn without(schema: &Json, hidden: &[String]) -> Json {
    let mut schema = schema.clone();
    let shown = |name: &str| hidden.iter().all(|hidden| hidden != name);
    if let Some(Json::Object(properties)) = schema.pointer_mut("/properties") {
        properties.retain(|name, _| shown(name));
    }
    if let Some(Json::Array(required)) = schema.pointer_mut("/required") {
        required.retain(|name| name.as_str().is_none_or(shown));
    }
    schema
}
