//! `interlock events`.

use std::io::Write;

use clap::Args;
use interlock_json::{Raw, printable};

use crate::admin::{Place, Request};
use crate::failure::{Outcome, exit};
use crate::options::Common;
use crate::report::{items, text};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    place: Place,
    /// Keep waiting for more
    #[arg(long)]
    follow: bool,
    /// Start after the event with this cursor, or with `latest` after all so far
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let mut after = options.after;
    let wait = options.follow.then(|| "30s".to_owned());
    loop {
        let query = [("after", after.clone()), ("wait", wait.clone())];
        let page = options.place.ask(common, Request::get(&["events"], &query));
        let page = page.await?;
        for event in items(page.as_raw(), "events") {
            let line = if common.json {
                event.text().into()
            } else {
                in_words(event)
            };
            if writeln!(std::io::stdout(), "{line}").is_err() {
                return exit(true);
            }
        }
        let next = Some(text(page.as_raw(), "next"));
        if next == after && !options.follow {
            return exit(true);
        }
        after = next;
    }
}

fn in_words(event: Raw<'_>) -> String {
    let of_call = |name| {
        event
            .get("call")
            .map(|call| text(call, name))
            .unwrap_or_default()
    };
    let line = format!(
        "{}  {}  {:<12}  {}  {}  {}",
        text(event, "cursor"),
        text(event, "at"),
        text(event, "type"),
        of_call("id"),
        of_call("tool"),
        of_call("status"),
    );
    printable(&line).into()
}
