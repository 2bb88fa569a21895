//! A module for each command.

pub mod call;
pub mod calls;
pub mod check;
pub mod demo;
pub mod guard;
mod init;
pub mod runs;
pub mod sample;
pub mod serve;
pub mod tools;
pub mod wrap;

use crate::failure::Outcome;
use crate::options::{Command, Options};

pub async fn run(Options { common, command }: Options) -> Outcome {
    match command {
        Command::Demo(options) => demo::run(&common, options).await,
        Command::Wrap(options) => wrap::run(&common, options).await,
        Command::Guard(options) => guard::run(&common, options).await,
        Command::Init => init::run(&common),
        Command::Check(options) => check::run(&common, options),
        Command::Tools(options) => tools::run(&common, options),
        Command::Call(options) => call::run(&common, options).await,
        Command::Serve(options) => serve::run(&common, options).await,
        Command::Calls(options) => calls::run(&common, options).await,
        Command::Runs(options) => runs::run(&common, options).await,
        Command::SampleServer(options) => sample::run(options).await,
    }
}
