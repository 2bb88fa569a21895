//! `interlock diff`.

use std::path::PathBuf;

use clap::Args;
use interlock_contract::diff::{Change, compare};
use interlock_json::ObjectWriter;
use interlock_tooling::diff::load_surfaces;

use crate::failure::{Outcome, exit};
use crate::options::Common;
use crate::screen::{self, BAD, FAINT, UNSURE, cell, plain};

#[derive(Args)]
pub struct Options {
    /// A catalog, a lock, or a saved answer to tools/list
    old: PathBuf,
    new: PathBuf,
}

pub fn run(common: &Common, Options { old, new }: Options) -> Outcome {
    common.refuse_catalog("diff")?;
    let changes = compare(&load_surfaces(&old)?, &load_surfaces(&new)?);
    match &changes[..] {
        _ if common.json => screen::emit(&to_json(&changes).finish()),
        [] => screen::say("No changes."),
        _ => show(&changes),
    }
    exit(changes.iter().all(|change| !change.breaking))
}

pub fn show(changes: &[Change]) {
    let row = |change: &Change| {
        vec![
            if change.breaking {
                cell("breaking", BAD)
            } else {
                cell("compatible", FAINT)
            },
            if change.loosens {
                cell("loosens", UNSURE)
            } else {
                plain("")
            },
            plain(&change.tool),
            plain(&change.message),
        ]
    };
    screen::table(
        [true, false]
            .iter()
            .flat_map(|breaking| changes.iter().filter(|change| change.breaking == *breaking))
            .map(row),
    );
}

pub fn to_json(changes: &[Change]) -> ObjectWriter {
    let change = |change: &Change| {
        ObjectWriter::new()
            .field("tool", &change.tool)
            .optional("agent", change.agent.as_ref())
            .field("kind", change.kind)
            .field("breaking", change.breaking)
            .field("loosens", change.loosens)
            .field("message", &change.message)
    };
    ObjectWriter::new().field("changes", changes.iter().map(change).collect::<Vec<_>>())
}
