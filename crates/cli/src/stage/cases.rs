//! Finds and reads the scenario files.

use std::path::{Path, PathBuf};

use interlock_contract::{Catalog, Faults};
use interlock_tooling::scenario::{self, Case};

use crate::failure::Failure;
use crate::options::Common;

/// The cases of `files`, or of those beside the catalog, that are `wanted`. There is at least one
/// of this `kind`.
pub fn load_cases(
    common: &Common,
    files: &[PathBuf],
    catalog: &Catalog,
    kind: &str,
    wanted: impl Fn(&Case) -> bool,
) -> Result<Vec<Case>, Failure> {
    let folder = common.catalog_path().with_file_name("scenarios");
    let files = if files.is_empty() {
        files_in(&folder)
    } else {
        files.to_vec()
    };
    let mut cases = Vec::new();
    let mut faults = Vec::new();
    for file in files {
        match scenario::load(&file, catalog) {
            Ok(more) => cases.extend(more.into_iter().filter(&wanted)),
            Err(more) => faults.extend(more.0),
        }
    }
    if !faults.is_empty() {
        return Err(Faults(faults).into());
    }
    if cases.is_empty() {
        let folder = folder.display();
        return Err(Failure::new(format!(
            "There is no {kind} to run. Name a scenario file, or put one in {folder}."
        )));
    }
    Ok(cases)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let is_scenario = |path: &PathBuf| {
        let is_hidden = path
            .file_name()
            .is_none_or(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden
            && path
                .extension()
                .is_some_and(|kind| kind == "yaml" || kind == "yml" || kind == "json")
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()).filter(is_scenario));
    files.sort();
    files
}
