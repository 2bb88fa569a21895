//! `interlock wrap`.

mod adoption;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgGroup, Args};
use etcetera::BaseStrategy;
use http::{HeaderName, HeaderValue};
use interlock::internal::Assembly;
use interlock_contract::{Digest, Limits, parse_duration};
use interlock_engine::Caller;
use interlock_plugins::{Launch, McpServer, Place, Plugins, Settings};
use interlock_server::{Host, Listener};
use interlock_web::Origin;

use self::adoption::Adoption;
use crate::failure::{Failure, Outcome, exit};
use crate::lifetime::{self, Door, Signals};
use crate::options::Common;
use crate::screen::count;

const PLUGIN: &str = "upstream";

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])))]
pub struct Options {
    /// A server that speaks streamable HTTP
    url: Option<String>,
    /// The command that starts a stdio server
    #[arg(last = true)]
    command: Vec<OsString>,
    /// Serve on HTTP instead of stdin and stdout
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// A header for the server at URL; may be repeated
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// How long the server may take to start
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    start_timeout: Duration,
    /// Cut a result's text after this many bytes, and add the tool get_result for the rest
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..))]
    max_output: Option<u32>,
    /// The ledger [default: one for each command, in your state directory]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    common.refuse_catalog("wrap")?;
    let (store, place) = (options.store.clone().map_or_else(|| options.usual_store(), Ok)?, options.place()?);
    let door = match &options.listen {
        Some(address) => Door::Http(Listener::bind(address).await?),
        None => Door::stdio(Caller::anonymous(Caller::DEFAULT_TENANT, "default")).await,
    };
    let settings = Settings {
        name: PLUGIN.into(),
        label: "The server".into(),
        place,
        start_timeout: options.start_timeout,
        max_reply_bytes: Limits::default().reply_bytes,
        is_wrapped: true,
    };
    let (server, mut signals) = (McpServer::new(settings, door.only_client()), Signals::catch());
    let connection = tokio::select! {
        connection = server.connection(None) => connection.map_err(Failure::new)?,
        () = signals.next() => return exit(true),
    };
    let adoption = Arc::new(Adoption::new(server.clone(), options.max_output.map(|bytes| bytes as usize)));
    let generation = adoption.first(&connection).await;
    drop(connection);
    let tools = count(generation.catalog.tools.len(), "tool");
    let assembly = Assembly::start(generation, Plugins::of_server(server), &store).await?;
    tracing::info!("guarding {tools}; see the calls with: interlock calls list --store {store:?}");
    let host = Host { adopt: Some(adoption.hook(assembly.engine.clone())), ..Host::default() };
    lifetime::serve(&assembly, host, door, signals).await
}

impl Options {
    fn place(&self) -> Result<Place, Failure> {
        let Some(url) = &self.url else {
            return Ok(Place::Program(Launch { command: self.command.clone(), cwd: None, only_env: None }));
        };
        let malformed = || Failure::new("A --header is not of the form 'Name: value'.");
        let headers =
            self.header.iter().map(|text| header(text).ok_or_else(malformed)).collect::<Result<_, _>>()?;
        let unusable = |reason| {
            Failure::new(format!(
                "The server's URL cannot be used: {reason}. To wrap a command, put -- before it."
            ))
        };
        Origin::new(url, headers).map(Place::Url).map_err(unusable)
    }

    /// The working folder counts as part of a command: the same words can mean other files.
    fn usual_store(&self) -> Result<PathBuf, Failure> {
        let folders = etcetera::choose_base_strategy().map_err(|_| {
            Failure::new("There is no home folder for the store. Name one with --store FILE.")
        })?;
        let words: Vec<_> = match &self.url {
            Some(url) => [url].into_iter().chain(&self.header).cloned().collect(),
            None => self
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

fn header(text: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':')?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("write a duration such as 500ms, 30s or 5m")
}
