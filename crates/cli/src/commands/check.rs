//! `interlock check`.

use clap::Args;
use interlock_contract::Fault;
use interlock_json::ObjectWriter;

use crate::failure::{Outcome, exit};
use crate::options::Common;
use crate::screen::{self, GOOD, count};

#[derive(Args)]
pub struct Options {}

pub fn run(common: &Common, _: Options) -> Outcome {
    let path = common.catalog_path();
    match (common.load(), common.json) {
        (Err(faults), _) if !path.is_file() => Err(faults.into()),
        (loaded, true) => {
            let faults = loaded.err().map(|faults| faults.0).unwrap_or_default();
            screen::emit(
                &ObjectWriter::new()
                    .field("findings", faults.iter().map(finding).collect::<Vec<_>>())
                    .finish(),
            );
            exit(faults.is_empty())
        }
        (Ok(catalog), false) => {
            let writes = catalog.tools.values().filter(|tool| tool.is_write()).count();
            let (tools, agents) = (count(catalog.tools.len(), "tool"), count(catalog.agents.len(), "agent"));
            screen::say(format!(
                "{GOOD}ok{GOOD:#}  {}: {tools} ({}), {agents}",
                path.display(),
                count(writes, "write")
            ));
            exit(true)
        }
        (Err(faults), false) => {
            screen::say(faults.render(true));
            exit(false)
        }
    }
}

fn finding(fault: &Fault) -> ObjectWriter {
    ObjectWriter::new()
        .field("rule", "invalid_catalog")
        .field("severity", "error")
        .field("tool", &fault.tool)
        .field("message", format!("{} {}", fault.message, fault.cure))
        .field("file", fault.at.path().to_string_lossy())
        .field("line", fault.at.line())
}
