//! `interlock wrap`.

mod adoption;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use interlock_contract::{Coercions, Wrapping};
use interlock_engine::Caller;
use interlock_plugins::{Connection, McpServer, OnlyClient, Place, Plugins, Settings};
use interlock_runtime::StorePlace;
use interlock_server::DoorRuntime;
use interlock_server::{Host, Listener, PageOrigin};

use self::adoption::Adoption;
use crate::failure::{Failure, Outcome, exit};
use crate::ledgers;
use crate::lifetime::{self, Door, Signals};
use crate::options::Common;
use crate::screen::count;
use crate::server::Server;
use crate::sign_in::sign_in;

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
    /// Allow a lossless reading of invalid arguments, as a contract's `coerce` does [default: both]
    #[arg(long, value_name = "READING", num_args = 0..=1, value_delimiter = ',')]
    #[arg(default_missing_value = "json_strings,null_as_absent")]
    #[arg(value_parser = ["json_strings", "null_as_absent"])]
    coerce: Vec<String>,
    /// Let web pages of this origin connect; may be repeated
    #[arg(long, value_name = "ORIGIN", requires = "listen", value_parser = PageOrigin::parse)]
    allow_origin: Vec<PageOrigin>,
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
    let mut signals = Signals::catch();
    let (server, connection) = tokio::select! {
        connected = options.connect(settings, door.only_client()) => connected?,
        () = signals.next() => return exit(true),
    };
    let info = connection.client.identity.info.as_raw();
    let name = info
        .get("name")
        .and_then(|name| name.string())
        .unwrap_or_default()
        .into_owned();
    let is_allowed = |reading: &str| options.coerce.iter().any(|allowed| allowed == reading);
    let wrapping = Wrapping {
        max_output: options.max_output.map(|bytes| bytes as usize),
        coerce: Coercions {
            null_as_absent: is_allowed("null_as_absent"),
            json_strings: is_allowed("json_strings"),
        },
    };
    let adoption = Arc::new(Adoption::new(
        server.clone(),
        wrapping,
        options.allow_origin,
    ));
    let served = adoption.first(&connection).await;
    drop(connection);
    let tools = count(served.generation.catalog.tools.len(), "tool");
    let runtime = Arc::new(DoorRuntime::start(served, Plugins::of_server(server), &store).await?);
    if let (None, StorePlace::File(file)) = (&options.store, &store) {
        ledgers::note_server(file, &name);
    }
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
    /// A server that wants a sign-in gets one first.
    async fn connect(
        &self,
        settings: Settings,
        client: OnlyClient,
    ) -> Result<(Arc<McpServer>, Arc<Connection>), Failure> {
        let place = settings.place.clone();
        let server = McpServer::new(settings, client.clone());
        let why = match server.connection(None).await {
            Ok(connection) => return Ok((server, connection)),
            Err(why) => why,
        };
        let has_refused = matches!(place, Place::Url(remote) if remote.has_refused());
        let login = self.server.login().filter(|_| has_refused);
        sign_in(login.ok_or(Failure::new(why))?).await?;
        let server = McpServer::new(self.server.settings()?, client);
        let connection = server.connection(None).await.map_err(Failure::new)?;
        Ok((server, connection))
    }

    /// The working folder counts as part of a command: the same words can mean other files.
    fn usual_store(&self) -> Result<PathBuf, Failure> {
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
        ledgers::file_for(&words)
    }
}
