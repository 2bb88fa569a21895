//! `interlock test`.

mod backend;
mod junit;
mod play;

use std::path::PathBuf;

use clap::Args;
use interlock_contract::{Catalog, Faults};
use interlock_json::{ObjectWriter, printable};
use interlock_tooling::scenario::{self, Case};

use self::play::Played;

use crate::failure::{Failure, Outcome, exit};
use crate::files;
use crate::options::Common;
use crate::screen::{self, BAD, GOOD, count};

#[derive(Args)]
pub struct Options {
    /// [default: scenarios/*.yaml beside the catalog]
    files: Vec<PathBuf>,
    /// Send the calls that have no scripted reply to the real backends, on the real clock
    #[arg(long)]
    live: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub async fn run(
    common: &Common,
    Options {
        mut files,
        live,
        junit,
    }: Options,
) -> Outcome {
    let (catalog, folder) = (
        common.load()?,
        common.catalog_path().with_file_name("scenarios"),
    );
    if files.is_empty() {
        let is_scenario = |path: &PathBuf| {
            path.extension()
                .is_some_and(|kind| kind == "yaml" || kind == "yml" || kind == "json")
                && path
                    .file_name()
                    .is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
        };
        files = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(is_scenario)
            .collect();
        files.sort();
    }
    let cases = load(&files, &catalog)?;
    if cases.is_empty() {
        return Err(Failure::new(format!(
            "There is no case to run. Name a scenario file, or put one in {}.",
            folder.display()
        )));
    }
    let play_all = move || {
        cases
            .into_iter()
            .map(|case| {
                Ok((play::play(&catalog, &case, live)?, case))
                    .map(|(failure, case)| (case, failure))
            })
            .collect()
    };
    let played: Result<Vec<Played>, Failure> = tokio::task::spawn_blocking(play_all)
        .await
        .map_err(|error| Failure::new(error.to_string()))?;
    let played = played?;
    junit
        .iter()
        .try_for_each(|path| files::save(path, &junit::report(&played)))?;
    let failed = played
        .iter()
        .filter(|(_, failure)| failure.is_some())
        .count();
    if common.json {
        let case = |(case, failure): &Played| {
            let named = ObjectWriter::new()
                .field("name", &case.name)
                .field("file", case.at.path().to_string_lossy());
            named
                .field("passed", failure.is_none())
                .optional("failure", failure.as_ref())
        };
        screen::emit(
            &ObjectWriter::new()
                .field("cases", played.iter().map(case).collect::<Vec<_>>())
                .finish(),
        );
    } else {
        for (case, failure) in &played {
            screen::say(match failure {
                None => format!("{GOOD}ok{GOOD:#}      {}", printable(&case.name)),
                Some(why) => {
                    format!(
                        "{BAD}failed{BAD:#}  {}\n        {}",
                        printable(&case.name),
                        printable(why)
                    )
                }
            });
        }
        screen::say(format!(
            "\n{}, {failed} failed.",
            count(played.len(), "case")
        ));
    }
    exit(failed == 0)
}

fn load(files: &[PathBuf], catalog: &Catalog) -> Result<Vec<Case>, Faults> {
    let (mut cases, mut faults) = (Vec::new(), Vec::new());
    for file in files {
        match scenario::load(file, catalog) {
            Ok(more) => cases.extend(more),
            Err(more) => faults.extend(more.0),
        }
    }
    if faults.is_empty() {
        Ok(cases)
    } else {
        Err(Faults(faults))
    }
}
