//! `interlock wrap`.

mod adoption;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use etcetera::BaseStrategy;
use interlock_contract::Digest;
use interlock_engine::Caller;
use interlock_plugins::{McpServer, Plugins};
use interlock_runtime::StorePlace;
use interlock_server::DoorRuntime;
use interlock_server::{Host, Listener};

use self::adoption::Adoption;
use crate::failure::{Failure, Outcome, exit};
use crate::lifetime::{self, Door, Signals};
use crate::options::Common;
use crate::screen::count;
use crate::server::Server;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    server: Server,
    /// Serve on HTTP instead of stdin and stdout
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Cut a result's text after this many bytes, and add the tool get_result for the rest
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..))]
    max_output: Option<u32>,
    /// The ledger [default: one for each command, in your state directory]
    #[arg(long, value_name = "FILE", value_parser = crate::options::store)]
    store: Option<StorePlace>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    common.refuse_catalog("wrap")?;
    let store = options
        .store
        .clone()
        .map_or_else(|| options.usual_store().map(StorePlace::File), Ok)?;
    let settings = options.server.settings()?;
    let door = match &options.listen {
        Some(address) => Door::Http(Listener::bind(address).await?),
        None => Door::stdio(Caller::anonymous(Caller::DEFAULT_TENANT, "default")).await,
    };
    let (server, mut signals) = (
        McpServer::new(settings, door.only_client()),
        Signals::catch(),
    );
    let connection = tokio::select! {
        connection = server.connection(None) => connection.map_err(Failure::new)?,
        () = signals.next() => return exit(true),
    };
    let adoption = Arc::new(Adoption::new(
        server.clone(),
        options.max_output.map(|bytes| bytes as usize),
    ));
    let served = adoption.first(&connection).await;
    drop(connection);
    let tools = count(served.generation.catalog.tools.len(), "tool");
    let runtime = Arc::new(DoorRuntime::start(served, Plugins::of_server(server), &store).await?);
    tracing::info!(
        "guarding {tools}; see the calls with: interlock calls list --store {:?}",
        store.to_string()
    );
    let host = Host {
        adopt: Some(adoption.hook(runtime.clone())),
        ..Host::default()
    };
    lifetime::serve(&runtime, host, door, signals).await
}

impl Options {
    /// The working folder counts as part of a command: the same words can mean other files.
    fn usual_store(&self) -> Result<PathBuf, Failure> {
        let folders = etcetera::choose_base_strategy().map_err(|_| {
            Failure::new("There is no home folder for the store. Name one with --store FILE.")
        })?;
        let words: Vec<_> = match &self.server.url {
            Some(url) => [url]
                .into_iter()
                .chain(&self.server.header)
                .cloned()
                .collect(),
            None => self
                .server
                .command
                .iter()
                .cloned()
                .chain(std::env::current_dir().map(OsString::from))
                .map(|word| word.to_string_lossy().into())
                .collect(),
        };
        let digest = Digest::of(&words.iter().map(String::as_str).collect::<Vec<_>>());
        Ok(folders
            .state_dir()
            .unwrap_or_else(|| folders.data_dir())
            .join("interlock")
            .join(format!("wrap-{:.16}.db", digest.to_string())))
    }
}
