//! `interlock docs`.

use std::path::PathBuf;

use clap::Args;
use interlock_json::ObjectWriter;
use interlock_tooling::specs;

use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::{files, screen};

#[derive(Args)]
pub struct Options {
    /// The folder for use-case.md and tool-contracts.md
    #[arg(short, long, value_name = "DIR", default_value = "docs")]
    output: PathBuf,
    /// Write nothing, and fail if they are out of date
    #[arg(long)]
    check: bool,
}

pub fn run(common: &Common, options: Options) -> Outcome {
    let pages = specs::pages(&common.load()?).map(|(name, text)| (options.output.join(name), text));
    let saved = |path: &PathBuf| {
        Some(
            std::fs::read_to_string(path)
                .ok()?
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n"),
        )
    };
    let stale: Vec<_> = pages
        .iter()
        .filter(|(path, text)| saved(path).as_ref() != Some(text))
        .collect();
    if !options.check {
        if let Some((path, _)) = stale.iter().find(|(path, _)| {
            saved(path).is_some_and(|text| !text.contains("Written by `interlock docs`"))
        }) {
            return Err(Failure::new(format!(
                "{} was not written by this command. Move it, or choose another folder with -o.",
                path.display()
            )));
        }
        stale
            .iter()
            .try_for_each(|(path, text)| files::save(path, text))?;
    }
    let names: Vec<_> = stale
        .iter()
        .map(|(path, _)| path.display().to_string())
        .collect();
    match &names[..] {
        _ if common.json => screen::emit(
            &ObjectWriter::new()
                .field(if options.check { "stale" } else { "written" }, &names)
                .finish(),
        ),
        [] => screen::say("The pages are up to date."),
        _ if options.check => screen::say(format!(
            "Out of date: {}. Run `interlock docs`.",
            names.join(", ")
        )),
        _ => screen::say(format!("Wrote {}.", names.join(" and "))),
    }
    exit(!options.check || names.is_empty())
}
