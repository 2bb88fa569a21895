//! One connection to an MCP server, from its start.

use std::collections::HashMap;
use std::sync::Arc;

use interlock_contract::format_duration;
use interlock_json::{RawJson, printable};
use interlock_mcp::client::{Client, Transport};
use interlock_mcp::headers::MirroredArguments;
use tokio::time::timeout;

use super::child::Child;
use super::streamable::Streamable;
use super::{Place, Settings};

pub struct Connection {
    pub client: Client,
    /// The server's definitions, as they were at the start.
    pub tools: Vec<RawJson>,
    pub(super) mirrored: HashMap<String, MirroredArguments>,
    link: Link,
}

enum Link {
    None,
    Child(Child),
    Http(Arc<Streamable>),
}

impl Connection {
    pub(super) async fn open(settings: Settings) -> Result<Self, String> {
        let mut link = Link::None;
        let greeting = async {
            let client = link.connect(&settings).await?;
            Ok((client.list_tools().await?, client))
        };
        let late = || format!("it did not answer within {}", format_duration(settings.start_timeout));
        match timeout(settings.start_timeout, greeting).await.unwrap_or_else(|_| Err(late())) {
            Ok((tools, client)) => {
                let over_modern_http = matches!(link, Link::Http(_)) && client.version().is_modern();
                let mirrored =
                    tools.iter().filter(|_| over_modern_http).filter_map(mirrored_arguments).collect();
                Ok(Connection { client, tools, mirrored, link })
            }
            Err(reason) => Err(link.explain(&settings, &reason).await),
        }
    }

    pub(super) async fn close(&self) {
        match &self.link {
            Link::Child(child) => child.stop().await,
            Link::Http(transport) => transport.end_session().await,
            Link::None => {}
        }
    }
}

impl Link {
    async fn connect(&mut self, settings: &Settings) -> Result<Client, String> {
        let launch = match &settings.place {
            Place::Program(launch) => launch,
            Place::Url(origin) => {
                let transport = Arc::new(Streamable::new(origin.clone(), settings.max_reply_bytes));
                *self = Link::Http(transport.clone());
                return Client::connect(transport).await;
            }
        };
        let mut spawn = || {
            let child = Child::spawn(&settings.label, launch, settings.max_reply_bytes)?;
            let pipes = child.pipes.clone();
            *self = Link::Child(child);
            Ok::<_, String>(pipes)
        };
        let pipes = spawn()?;
        match Client::connect(pipes.clone()).await {
            // Some old servers die of a first request that is not `initialize`.
            Err(_) if !pipes.is_open() => Client::connect_legacy(spawn()?).await,
            connected => connected,
        }
    }

    async fn explain(self, settings: &Settings, reason: &str) -> String {
        let (label, reason) = (&settings.label, printable(reason.trim_end()));
        match (self, &settings.place) {
            (Link::Child(child), _) => format!(
                "{label} did not start: {reason}.{} Run its command alone to see why.",
                child.last_words().await
            ),
            (_, Place::Program(_)) => format!(
                "{label} did not start: {reason}. Check its command, and that the program is installed."
            ),
            (_, Place::Url(_)) => format!(
                "{label} could not be reached: {reason}. Check its URL, and that it serves MCP over streamable HTTP."
            ),
        }
    }
}

fn mirrored_arguments(definition: &RawJson) -> Option<(String, MirroredArguments)> {
    let definition = definition.parse().ok()?;
    Some((definition.get("name")?.as_str()?.into(), MirroredArguments::of(definition.get("inputSchema")?)))
}
