//! `interlock test`.

mod junit;
mod play;

use std::path::PathBuf;

use clap::Args;
use interlock_json::{ObjectWriter, printable};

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

pub async fn run(common: &Common, Options { files, live, junit }: Options) -> Outcome {
    let catalog = common.load()?;
    let cases = crate::stage::load_cases(common, &files, &catalog, "case", |case| {
        !case.steps.is_empty()
    })?;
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
