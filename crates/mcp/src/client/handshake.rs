//! Finding out which generation a server speaks.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson, clip};
use tokio::time::timeout;

use super::{Care, Client, Outgoing, Reply, Transport, outgoing};
use crate::server::Identity;
use crate::{Version, meta};

/// After this much silence the old handshake is tried too. Its answer then decides.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);

impl Client {
    /// Tries the modern generation first. The caller bounds the time that this takes.
    pub async fn connect(transport: Arc<dyn Transport>) -> Result<Client, String> {
        let mut probe =
            transport.request(outgoing("server/discover", ObjectWriter::new(), None, Version::MODERN));
        let reply = match transport.may_stay_silent() {
            true => timeout(PROBE_PATIENCE, &mut probe).await.ok(),
            false => Some((&mut probe).await),
        };
        match reply {
            Some(Reply::NotSent(reason)) => Err(reason),
            Some(reply) => match modern(&transport, reply) {
                Some(client) => Ok(client),
                None => Client::connect_legacy(transport.clone()).await,
            },
            // Either it ignores what it does not know, or it is still starting.
            None => match Client::connect_legacy(transport.clone()).await {
                Ok(client) => Ok(client),
                Err(reason) => timeout(PROBE_PATIENCE, probe)
                    .await
                    .ok()
                    .and_then(|reply| modern(&transport, reply))
                    .ok_or(reason),
            },
        }
    }

    /// For a server that is known to be old.
    pub async fn connect_legacy(transport: Arc<dyn Transport>) -> Result<Client, String> {
        let params = ObjectWriter::new()
            .field("protocolVersion", Version::LEGACY.as_str())
            .field("capabilities", ObjectWriter::new())
            .field("clientInfo", crate::own_info());
        let request = Outgoing {
            method: "initialize",
            params,
            version: None,
            headers: Default::default(),
            care: Care::NONE,
        };
        let result = transport.request(request).await.into_result()?;
        let stated = result.as_raw().get("protocolVersion").and_then(Raw::string).unwrap_or_default();
        let version = Version::parse(&stated)
            .ok_or_else(|| format!("it speaks MCP {:?}, and Interlock does not", clip(&stated, 40)))?;
        transport.notify("notifications/initialized", version).await;
        Ok(Client { transport, version, identity: identity(&result, result.as_raw().get("serverInfo")) })
    }
}

fn modern(transport: &Arc<dyn Transport>, reply: Reply) -> Option<Client> {
    let result = reply.into_result().ok()?;
    let supported = result.as_raw().get("supportedVersions")?.items()?;
    supported.iter().find(|version| version.string().is_some_and(|text| text == Version::MODERN.as_str()))?;
    let info = result.as_raw().get("_meta").and_then(|meta| meta.get(meta::SERVER_INFO));
    Some(Client { transport: transport.clone(), version: Version::MODERN, identity: identity(&result, info) })
}

fn identity(result: &RawJson, info: Option<Raw<'_>>) -> Identity {
    Identity {
        info: info.filter(|info| info.is_object()).map_or_else(crate::own_info, |info| info.to_raw()),
        instructions: result
            .as_raw()
            .get("instructions")
            .filter(|text| text.is_string())
            .map(|text| text.to_raw()),
    }
}
