//! `interlock serve`.

use std::sync::Arc;

use clap::Args;
use interlock_runtime::environment;
use interlock_server::DoorRuntime;
use interlock_server::{Host, Listener};

use crate::failure::{Failure, Outcome};
use crate::lifetime::{self, Door, Signals};
use crate::options::{Common, Who};
use crate::reload::{self, Hangups, Serving};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7700";

#[derive(Args)]
pub struct Options {
    /// Where to serve MCP and the HTTP API
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Serve MCP to one client on stdin and stdout instead
    #[arg(long, conflicts_with = "listen")]
    stdio: bool,
    /// Reload the catalog whenever one of its files changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    who: Who,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let hangups = Hangups::catch();
    let catalog = common.load()?;
    let door = match (options.stdio, &options.who) {
        (true, who) => Door::stdio(who.caller(&catalog)?).await,
        (
            false,
            Who {
                agent: None,
                tenant: None,
            },
        ) => Door::Http(Listener::bind_for(&options.listen, catalog.auth.is_some()).await?),
        (false, _) => {
            return Err(Failure::new(
                "--agent and --tenant go with --stdio. Over HTTP, each request names its own.",
            ));
        }
    };
    let serving = Serving {
        on_http: !options.stdio,
        has_had_auth: Arc::default(),
    };
    let runtime = Arc::new(
        DoorRuntime::open_whole(catalog, door.only_client(), &environment, &serving).await?,
    );
    let reload = reload::reloader(runtime.clone(), common.catalog_path(), serving);
    let signals = Signals::catch_all_but_hangups();
    hangups.cause(reload.clone());
    if options.watch {
        reload::on_change(reload.clone(), runtime.clone());
    }
    lifetime::serve(
        &runtime,
        Host {
            reload: Some(reload),
            ..Host::default()
        },
        door,
        signals,
    )
    .await
}
