//! The files that `interlock diff` compares.

use std::path::Path;

use interlock_contract::diff::Surfaces;
use interlock_contract::{Catalog, Fault, Faults, Location, Lock, source};
use interlock_json::Json;

/// The tools of a catalog, a lock, or a saved answer to `tools/list`.
pub fn load_surfaces(path: &Path) -> Result<Surfaces, Faults> {
    let file = source::load_value(path)?;
    if file.get("locked").is_some() {
        return Ok(Lock::from_json(&file, path)?.locked);
    }
    let Some(definitions) = definitions_in(&file) else {
        return Ok(Surfaces::of(&Catalog::load(path)?));
    };
    let nameless = || {
        Fault::new(
            &Location::whole_file(path),
            "A tool in this list has no name.",
            "Save the server's whole answer to tools/list.",
        )
    };
    Ok(Surfaces::of_definitions(definitions).ok_or_else(nameless)?)
}

/// The tools in a saved response, its result, or only the array. `None` for a catalog.
pub(crate) fn definitions_in(saved: &Json) -> Option<&[Json]> {
    if saved.get("version") == Some(&1.into()) {
        return None;
    }
    let tools = saved.pointer("/result/tools").or(saved.get("tools"));
    tools.unwrap_or(saved).as_array()
}
