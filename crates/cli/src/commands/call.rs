//! `interlock call`.

use std::io::Read;

use clap::Args;
use interlock_engine::{ArgumentText, CallRequest, RunName, Status};
use interlock_runtime::environment;
use interlock_server::DoorRuntime;

use crate::failure::{Failure, Outcome, exit};
use crate::lifetime::Signals;
use crate::options::{Common, Who, label};
use crate::{report, screen};

#[derive(Args)]
pub struct Options {
    tool: String,
    /// A JSON object, or - to read it from stdin
    #[arg(default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    who: Who,
    /// The run that it belongs to
    #[arg(long, value_parser = label)]
    run: Option<String>,
    /// Why the model stopped, in its provider's words
    #[arg(long, value_name = "REASON")]
    stop_reason: Option<String>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let catalog = common.load()?;
    let request = CallRequest {
        arguments: read_arguments(options.arguments, catalog.limits.argument_bytes)?,
        stop_reason: options.stop_reason,
        run: options.run.map(RunName::Named),
        ..CallRequest::new(options.who.caller(&catalog)?, &options.tool, "")
    };
    let needed = catalog.with_their_reads([options.tool.as_str()]);
    let runtime =
        DoorRuntime::open(catalog, |tool| needed.contains(&tool.name), &environment).await?;
    let mut signals = Signals::catch();
    let answer = tokio::select! {
        answer = runtime.engine.call(request) => Some(answer),
        () = signals.next() => None,
    };
    match &answer {
        Some(answer) if common.json => screen::emit(&answer.to_json()),
        Some(answer) => report::answer(answer.to_json().as_raw()),
        None => screen::complain(
            "Interrupted. A write goes on to its end; interrupt again to leave its outcome unknown.",
        ),
    }
    tokio::select! {
        () = runtime.close() => {}
        () = signals.next() => {}
    }
    exit(answer.is_some_and(|answer| answer.status == Status::Succeeded))
}

fn read_arguments(given: String, max_bytes: usize) -> Result<ArgumentText, Failure> {
    if given != "-" {
        return Ok(ArgumentText::Text(given));
    }
    let mut bytes = Vec::new();
    // A little over the limit, so that the engine is the one to refuse it.
    let read = std::io::stdin()
        .take(max_bytes as u64 + 8)
        .read_to_end(&mut bytes);
    read.map_err(|error| {
        Failure::new(format!("The arguments cannot be read from stdin: {error}."))
    })?;
    let text = if bytes.len() > max_bytes {
        Ok(String::from_utf8_lossy(&bytes).into())
    } else {
        String::from_utf8(bytes)
    };
    Ok(
        text.map_or(ArgumentText::Unreadable("the text is not UTF-8"), |text| {
            ArgumentText::Text(text.trim_start_matches('\u{feff}').into())
        }),
    )
}
