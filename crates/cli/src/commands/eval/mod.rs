//! `interlock eval`: the scenario cases that have a prompt, played by a real model.

mod conversation;
mod estimate;
mod model;
mod report;
mod score;

use std::path::PathBuf;

use clap::Args;
use interlock_contract::Catalog;

use self::model::Model;
use self::score::Score;
use crate::failure::{Failure, Outcome, exit};
use crate::options::{self, Common};
use crate::screen;
use crate::stage::load_cases;

#[derive(Args)]
pub struct Options {
    /// [default: scenarios/*.yaml beside the catalog]
    files: Vec<PathBuf>,
    /// An OpenAI-compatible API, such as http://127.0.0.1:8080/v1. Its key, if any, is in INTERLOCK_MODEL_KEY
    #[arg(long, value_name = "URL")]
    model_url: String,
    /// The model's name
    #[arg(long, value_name = "NAME")]
    model: String,
    /// How often each case is played
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// Another catalog, to compare with on the same cases
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let model = Model::new(&options.model_url, &options.model)?;
    let load = |catalog: Catalog| {
        let cases = load_cases(
            common,
            &options.files,
            &catalog,
            "case with a `prompt`",
            |case| case.prompt.is_some(),
        )?;
        Ok::<_, Failure>((catalog, cases))
    };
    let mut catalogs = vec![load(common.load()?)?];
    if let Some(path) = &options.against {
        catalogs.push(load(options::load(path)?)?);
    }
    let mut results = Vec::new();
    for (catalog, cases) in catalogs {
        let mut of_cases: Vec<Vec<Score>> = Vec::new();
        let total = cases.len();
        for mut case in cases {
            screen::complain(format!(
                "{} of {total}: {}",
                of_cases.len() + 1,
                interlock_json::printable(&case.name)
            ));
            conversation::script_the_rest(&mut case, &catalog);
            let mut scores = Vec::new();
            for _ in 0..options.repeat {
                scores.push(conversation::play(&model, &catalog, &case).await?);
            }
            of_cases.push(scores);
        }
        results.push(of_cases);
    }
    report::show(&results[0], results.get(1).map(Vec::as_slice), common.json);
    exit(true)
}
