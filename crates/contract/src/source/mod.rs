//! A YAML file as a tree whose every node knows where it stands, and typed reading of it.
//!
//! Catalogs are read with it, and so are the files around them, such as scenarios.

mod decode;
mod node;
mod scalar;
mod setting;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use interlock_json::Json;

pub use self::node::{Entry, Kind, Node};
pub use self::setting::{Fields, Report, Setting};
use crate::fault::{Fault, SourceFile};

/// Faults that leave the tree usable go to `faults`; one that does not is the error.
pub fn load(path: &Path, faults: &mut Vec<Fault>) -> Result<Node, Fault> {
    parse(path, decode::read(path)?, faults)
}

/// A file of JSON or YAML that is not ours, as one value.
pub fn load_value(path: &Path) -> Result<Json, Fault> {
    let text = decode::read(path)?;
    interlock_json::parse(&text, interlock_json::MAX_DEPTH)
        .or_else(|_| Ok(parse(path, text, &mut Vec::new())?.to_json()))
}

/// As [`load`], for text that stands in for the file at `path`.
pub fn parse(path: &Path, text: String, faults: &mut Vec<Fault>) -> Result<Node, Fault> {
    yaml::parse(
        &Arc::new(SourceFile {
            path: path.into(),
            text,
        }),
        faults,
    )
}

/// YAML that is part of the program.
pub fn built_in_document(text: &str) -> Json {
    parse("built in".as_ref(), text.into(), &mut Vec::new())
        .map(|root| root.to_json())
        .unwrap_or_default()
}
