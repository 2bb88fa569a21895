//! A tool's `output`.

use super::input;
use crate::omit::Omit;
use crate::schema::Schema;
use crate::source::{Fields, Setting};
use crate::tool::OutputCap;

const DEFAULT_CAP: OutputCap = OutputCap {
    max_bytes: 32 << 10,
    keeps_tail: false,
};

pub(super) struct Output {
    pub schema: Option<Schema>,
    pub cap: Option<OutputCap>,
    pub omit: Omit,
    pub hides_undeclared_errors: bool,
}

pub(super) fn read(tool: &Fields) -> Output {
    let keys = ["max_bytes", "keep", "schema", "omit", "undeclared_errors"];
    let Some(fields) = tool.get("output").and_then(|output| output.fields(&keys)) else {
        return Output {
            schema: None,
            cap: Some(DEFAULT_CAP),
            omit: Omit::default(),
            hides_undeclared_errors: false,
        };
    };
    Output {
        schema: fields
            .get("schema")
            .and_then(|schema| input::compile(&schema, schema.node.to_json())),
        cap: cap(&fields),
        omit: Omit(fields.items("omit").iter().filter_map(path).collect()),
        hides_undeclared_errors: fields
            .get("undeclared_errors")
            .and_then(|setting| setting.choice(&[("show", false), ("hide", true)]))
            .unwrap_or(false),
    }
}

fn cap(fields: &Fields) -> Option<OutputCap> {
    let max_bytes = fields.get("max_bytes");
    let keep = fields.get("keep");
    if max_bytes.is_some_and(|cap| cap.is("none")) {
        keep.inspect(|keep| keep.name_fault("`keep` has no effect without a cap.", "Remove it."));
        return None;
    }
    Some(OutputCap {
        max_bytes: max_bytes
            .and_then(|cap| cap.number(1..=128 << 20))
            .unwrap_or(DEFAULT_CAP.max_bytes),
        keeps_tail: keep
            .and_then(|keep| keep.choice(&[("head", false), ("tail", true)]))
            .unwrap_or(false),
    })
}

/// A path in another notation would match nothing, and so hide nothing.
fn path(item: &Setting) -> Option<String> {
    let path = item.text()?;
    let is_step = |step: &str| step == "*" || !(step.is_empty() || step.contains(['*', '[']));
    if path.starts_with("$.") || path.starts_with('/') || !path.split('.').all(is_step) {
        return item
            .expected("names between dots, with * for any one, as in passengers.*.passport");
    }
    Some(path.into())
}
