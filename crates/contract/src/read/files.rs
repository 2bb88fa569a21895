//! The files of one catalog: the first, and those that it includes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::source::{self, Fields, Node, Report, Setting};

const TOP_LEVEL: [&str; 16] = [
    "version",
    "include",
    "store",
    "retention",
    "limits",
    "plugins",
    "defaults",
    "budgets",
    "policies",
    "tools",
    "agents",
    "models",
    "auth",
    "cors",
    "webhook",
    "search",
];

pub(super) fn top_level<'a>(root: &'a Node, report: &'a Report) -> Option<Fields<'a>> {
    let fields = Setting {
        name: "the catalog",
        name_at: &root.at,
        node: root,
        tool: None,
        report,
    }
    .fields(&TOP_LEVEL)?;
    check_version(fields.required_as(
        "version",
        "The catalog has no `version`.",
        "Start it with `version: 1`.",
    ));
    Some(fields)
}

pub(super) fn part<'a>(root: &'a Node, report: &'a Report) -> Option<Fields<'a>> {
    let file = Setting {
        name: "an included file",
        name_at: &root.at,
        node: root,
        tool: None,
        report,
    };
    let fields = file.fields(&[
        "version", "plugins", "defaults", "budgets", "policies", "tools", "agents",
    ])?;
    check_version(fields.get("version"));
    Some(fields)
}

fn check_version(version: Option<Setting>) {
    if let Some(version) = version.filter(|version| !version.is("1")) {
        version.fault(
            "This version of Interlock reads only catalogs of `version: 1`.",
            "Write `version: 1`, or upgrade Interlock.",
        );
    }
}

/// Each included file once, in the order of the patterns and then of the names.
pub(super) fn load_included(top: &Fields) -> Vec<Node> {
    let first = top.owner.node.at.path();
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let mut seen = HashSet::from([real(first)]);
    let paths: Vec<_> = top
        .items("include")
        .iter()
        .flat_map(|pattern| matches(pattern, first).unwrap_or_default())
        .collect();
    let load = |path: &PathBuf| {
        let loaded = source::load(path, &mut top.owner.report.borrow_mut());
        loaded.map_err(|fault| top.owner.report(fault)).ok()
    };
    paths
        .iter()
        .filter(|path| seen.insert(real(path)))
        .filter_map(load)
        .collect()
}

/// Glob patterns for the first file, its lock, and all that it includes or would.
pub(super) fn patterns(top: &Fields) -> Vec<String> {
    let first = top.owner.node.at.path();
    let included = top
        .items("include")
        .into_iter()
        .filter_map(|pattern| Some(anchored(pattern.node.text()?, first)));
    [
        glob::Pattern::escape(&first.to_string_lossy()),
        anchored(crate::lock::FILE, first),
    ]
    .into_iter()
    .chain(included)
    .collect()
}

fn anchored(pattern: &str, beside: &Path) -> String {
    let folder = glob::Pattern::escape(&beside.parent().unwrap_or(Path::new("")).to_string_lossy());
    Path::new(&folder).join(pattern).to_string_lossy().into()
}

fn matches(setting: &Setting, beside: &Path) -> Option<Vec<PathBuf>> {
    let pattern = setting.text()?;
    // Editors and archivers leave hidden copies beside a file.
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let found = glob::glob_with(&anchored(pattern, beside), options);
    let found = found
        .map_err(|error| error.msg.to_owned())
        .and_then(|paths| {
            paths
                .collect::<Result<Vec<_>, _>>()
                .map_err(|error| error.to_string())
        });
    match found {
        Ok(paths) if paths.is_empty() => setting.fault(
            format!("No file matches `{pattern}`."),
            "The path starts at this file's folder.",
        ),
        Ok(paths) => return Some(paths),
        Err(reason) => setting.fault(
            format!("`{pattern}` cannot be searched: {reason}."),
            "Write a path, or a pattern such as tools/*.yaml.",
        ),
    }
    None
}

/// One section's entries over all files.
pub(super) fn merge<'a: 'f, 'f>(
    files: impl Iterator<Item = &'f Fields<'a>>,
    section: &str,
) -> IndexMap<&'a str, Setting<'a>> {
    let mut merged: IndexMap<&str, Setting> = IndexMap::new();
    for entry in files.flat_map(|file| file.entries(section)) {
        match merged.get(entry.name) {
            Some(first) => entry.name_fault(
                format!("`{}` is already declared at {}.", entry.name, first.name_at),
                "Rename or remove one of the two.",
            ),
            None => merged.extend([(entry.name, entry)]),
        }
    }
    merged
}
