//! `interlock wrap`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use etcetera::BaseStrategy;
use http::{HeaderName, HeaderValue};
use interlock::internal::Assembly;
use interlock_contract::{Catalog, Digest, Limits, Tool, parse_duration};
use interlock_engine::{Caller, Registry};
use interlock_json::{Raw, RawJson, printable};
use interlock_plugins::{Launch, McpServer, Place, Plugins};
use interlock_server::{Listener, Models};
use interlock_web::Origin;

use crate::failure::{Failure, Outcome, exit};
use crate::lifetime::{self, Door, Signals};
use crate::options::Common;
use crate::screen::count;

const PLUGIN: &str = "upstream";
const RETENTION: Duration = Duration::from_secs(24 * 3600);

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
    /// The ledger [default: one for each command, in your state directory]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    common.refuse_catalog("wrap")?;
    let door = match &options.listen {
        Some(address) => Door::Http(Listener::bind(address).await?, Models::default()),
        None => Door::Stdio(Caller::anonymous(Caller::DEFAULT_TENANT, "default")),
    };
    let store = options.store.clone().map_or_else(|| options.usual_store(), Ok)?;
    let server = McpServer::new(
        "The server".into(),
        options.place()?,
        options.start_timeout,
        Limits::default().reply_bytes,
    );
    let mut signals = Signals::catch();
    let connection = tokio::select! {
        connection = server.connection() => connection.map_err(Failure::new)?,
        () = signals.next() => return exit(true),
    };

    let catalog = Catalog::of_tools(contracts(&connection.tools), RETENTION);
    let mut registry = Registry::default();
    for (tool, capability) in catalog.tools.values().filter_map(|tool| Some((tool, server.capability(tool)?)))
    {
        registry.register(tool.clone(), capability);
    }
    let (identity, tools) = (connection.client.identity.clone(), catalog.tools.len());
    drop(connection);
    let assembly = Assembly::start(catalog, registry, Plugins::of_server(PLUGIN, server), &store).await?;
    tracing::info!(
        "guarding {}; see the calls with: interlock calls list --store {store:?}",
        count(tools, "tool")
    );
    lifetime::serve(assembly, identity, door, signals).await
}

/// A tool that cannot be guarded is left out and named.
fn contracts(definitions: &[RawJson]) -> Vec<Tool> {
    let mut names = std::collections::HashSet::new();
    let contract = |definition: &RawJson| {
        let unique = |tool: Tool| {
            if names.insert(tool.name.clone()) {
                Ok(tool)
            } else {
                Err("an earlier tool has its name".to_owned())
            }
        };
        let left_out = |reason: &String| {
            let name = definition.as_raw().get("name").map_or("with no name", Raw::text);
            tracing::warn!("the tool {} is left out: {}", printable(name), printable(reason));
        };
        Tool::wrapping(PLUGIN, definition.as_raw()).and_then(unique).inspect_err(left_out).ok()
    };
    definitions.iter().filter_map(contract).collect()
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
