//! `interlock serve`.

use clap::Args;
use interlock::internal::{Assembly, environment};
use interlock_mcp::server::Identity;
use interlock_server::{Listener, Models};

use crate::failure::{Failure, Outcome};
use crate::lifetime::{self, Door, Signals};
use crate::options::{Common, Who};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7700";

#[derive(Args)]
pub struct Options {
    /// Where to serve MCP and the HTTP API
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Serve MCP to one client on stdin and stdout instead
    #[arg(long, conflicts_with = "listen")]
    stdio: bool,
    #[command(flatten)]
    who: Who,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let catalog = common.load()?;
    let door = match (options.stdio, &options.who) {
        (true, who) => Door::Stdio(who.caller(&catalog)?),
        (false, Who { agent: None, tenant: None }) => {
            Door::Http(Listener::bind(&options.listen).await?, Models::of(&catalog, &environment)?)
        }
        (false, _) => {
            return Err(Failure::new(
                "--agent and --tenant go with --stdio. Over HTTP, each request names its own.",
            ));
        }
    };
    let assembly = Assembly::open(catalog, |_| true, &environment).await?;
    lifetime::serve(assembly, Identity::default(), door, Signals::catch()).await
}
