//! A catalog loads, and then all that is made from it is sound; or it has faults that can be shown.

use interlock_contract::{Catalog, Lock};
use interlock_dialects::{Export, Format};
use interlock_json::Raw;
use interlock_tooling::{lint, specs};

pub fn check(text: &str) {
    // An `include` would have the fuzzer read this machine's files.
    if text.contains("include") {
        return;
    }
    let catalog = match Catalog::parse("/nowhere/interlock.yaml".as_ref(), text) {
        Ok(catalog) => catalog,
        Err(faults) => return assert!(!faults.to_string().is_empty()),
    };
    lint::check(&catalog, &Lock::default(), 0);
    specs::pages(&catalog);
    for agent in catalog.agents.values() {
        let tools = catalog.mcp_tools(agent);
        let tools = Raw::new(tools.as_str()).unwrap();
        for format in Format::ALL {
            Raw::new(
                Export::new(tools, format, text.len().is_multiple_of(2))
                    .to_json()
                    .as_str(),
            )
            .unwrap();
        }
    }
}
