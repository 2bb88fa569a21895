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
use crate::fault::{Fault, Location, SourceFile};

/// Faults that leave the tree usable go to `faults`; one that does not is the error.
pub fn load(path: &Path, faults: &mut Vec<Fault>) -> Result<Node, Fault> {
    parse(path, decode::read(path)?, faults)
}

/// A file of JSON or YAML that is not ours, as one value.
pub fn load_value(path: &Path) -> Result<Json, Fault> {
    let text = decode::read(path)?;
    if text.trim().is_empty() {
        let at = Location::whole_file(path);
        return Err(Fault::new(
            &at,
            "The file is empty.",
            "Save or download it again.",
        ));
    }
    if let Ok(json) = interlock_json::parse(&text, interlock_json::MAX_DEPTH) {
        return Ok(json);
    }
    let mut faults = Vec::new();
    let root = parse(path, text, &mut faults)?;
    faults.into_iter().next().map_or(Ok(root.to_json()), Err)
}

/// As [`load`], for text that stands in for the file at `path`.
pub fn parse(path: &Path, text: String, faults: &mut Vec<Fault>) -> Result<Node, Fault> {
    let file = Arc::new(SourceFile::new(path, text));
    let root = yaml::parse(&file, faults);
    match root {
        Ok(root) if root.entries_are_plain() => Ok(root),
        // YAML reads some fenced files as one long string, or the fence as a key.
        other => fence_in(&file).map_or(other, Err),
    }
}

fn fence_in(file: &Arc<SourceFile>) -> Option<Fault> {
    let mut start = 0;
    for line in file.text.split_inclusive('\n') {
        if is_fence(line) {
            let at = Location {
                file: file.clone(),
                start,
                end: start + line.trim_end().len(),
            };
            let cure = "Remove both fence lines, and any text around them.";
            let message = format!("Line {} is a Markdown fence.", at.line());
            return Some(Fault::new(&at, message, cure));
        }
        start += line.len();
    }
    None
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("```") || line.starts_with("~~~")
}

impl Node {
    fn entries_are_plain(&self) -> bool {
        matches!(&self.kind, Kind::Map(entries) if entries.iter().all(|entry| !is_fence(&entry.key)))
    }
}

/// YAML that is part of the program.
pub fn built_in_document(text: &str) -> Json {
    parse("built in".as_ref(), text.into(), &mut Vec::new())
        .map(|root| root.to_json())
        .unwrap_or_default()
}
