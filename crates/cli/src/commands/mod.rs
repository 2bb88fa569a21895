//! A module for each command.

pub mod call;
pub mod calls;
pub mod check;
pub mod demo;
pub mod diff;
pub mod docs;
pub mod guard;
pub mod import;
mod init;
pub mod keys;
pub mod lock;
pub mod runs;
pub mod sample;
pub mod serve;
pub mod test;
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
        Command::Check(options) => check::run(&common, options).await,
        Command::Import(options) => import::run(&common, options).await,
        Command::Lock(options) => lock::run(&common, options).await,
        Command::Diff(options) => diff::run(&common, options),
        Command::Docs(options) => docs::run(&common, options),
        Command::Test(options) => test::run(&common, options).await,
        Command::Keys(action) => keys::run(&common, action),
        Command::Schema => print(interlock_tooling::catalog_schema().pretty().as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Options as clap::CommandFactory>::command(),
                "interlock",
                &mut script,
            );
            print(&script)
        }
        Command::Tools(options) => tools::run(&common, options),
        Command::Call(options) => call::run(&common, options).await,
        Command::Serve(options) => serve::run(&common, options).await,
        Command::Calls(options) => calls::run(&common, options).await,
        Command::Runs(options) => runs::run(&common, options).await,
        Command::SampleServer(options) => sample::run(options).await,
    }
}

fn print(text: &[u8]) -> Outcome {
    std::io::Write::write_all(&mut std::io::stdout(), text).ok();
    crate::failure::exit(true)
}
