//! Finding out which generation a server speaks. Of a server that speaks both, we take the client's.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson, clip};
use tokio::time::timeout;

use super::connection::{Client, Link};
use super::reply::Reply;
use super::transport::{Outgoing, SendOptions, Transport};
use crate::identity::{Identity, own_info};
use crate::meta;
use crate::profile::Profile;
use crate::version::Version;

/// After this much silence the old handshake is tried too. Its answer then decides.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

impl Client {
    /// The caller bounds the time that this takes.
    pub async fn connect(
        transport: Arc<dyn Transport>,
        profile: &Profile,
    ) -> Result<Client, String> {
        let link = Link {
            transport,
            version: Version::MODERN,
        };
        let client = match profile.version.is_modern() {
            true => link.modern_first(profile).await?,
            false => match link.initialize(profile).await {
                Ok(client) => client,
                Err(reason) => timeout(PROBE_TIMEOUT, link.discover())
                    .await
                    .ok()
                    .and_then(|reply| link.modern(reply))
                    .ok_or(reason)?,
            },
        };
        client.follow_lists().await;
        Ok(client)
    }
}

impl Link {
    async fn modern_first(&self, profile: &Profile) -> Result<Client, String> {
        let mut probe = Box::pin(self.discover());
        let reply = match self.transport.may_stay_silent() {
            true => timeout(PROBE_TIMEOUT, &mut probe).await.ok(),
            false => Some((&mut probe).await),
        };
        match reply {
            Some(Reply::NotSent(reason)) => Err(reason),
            Some(reply) => match self.modern(reply) {
                Some(client) => Ok(client),
                None => self.initialize(profile).await,
            },
            // Either it ignores what it does not know, or it is still starting.
            None => match self.initialize(profile).await {
                Ok(client) => Ok(client),
                Err(reason) => timeout(PROBE_TIMEOUT, probe)
                    .await
                    .ok()
                    .and_then(|reply| self.modern(reply))
                    .ok_or(reason),
            },
        }
    }

    async fn discover(&self) -> Reply {
        self.transport
            .request(self.own("server/discover", ObjectWriter::new()))
            .await
    }

    async fn initialize(&self, profile: &Profile) -> Result<Client, String> {
        let params = ObjectWriter::new()
            .field(
                "protocolVersion",
                profile.version.min(Version::LEGACY).as_str(),
            )
            .field(
                "capabilities",
                profile
                    .capabilities
                    .clone()
                    .unwrap_or_else(|| ObjectWriter::new().finish()),
            )
            .field("clientInfo", profile.info.clone().unwrap_or_else(own_info));
        let id = self.transport.inbox().new_id();
        let request = Outgoing {
            id,
            method: "initialize",
            params,
            version: None,
            headers: Default::default(),
            options: SendOptions::NONE,
        };
        let result = self.transport.request(request).await.into_result()?;
        let stated = result
            .as_raw()
            .get("protocolVersion")
            .and_then(Raw::string)
            .unwrap_or_default();
        let version = Version::parse(&stated).ok_or_else(|| {
            format!(
                "it speaks MCP {:?}, and Interlock does not",
                clip(&stated, 40)
            )
        })?;
        let client = self.client(version, &result, result.as_raw().get("serverInfo"));
        client
            .notify("notifications/initialized", ObjectWriter::new())
            .await;
        Ok(client)
    }

    fn modern(&self, reply: Reply) -> Option<Client> {
        let result = reply.into_result().ok()?;
        let supported = result.as_raw().get("supportedVersions")?.items()?;
        supported.iter().find(|version| {
            version
                .string()
                .is_some_and(|text| text == Version::MODERN.as_str())
        })?;
        Some(
            self.client(
                Version::MODERN,
                &result,
                result
                    .as_raw()
                    .get("_meta")
                    .and_then(|meta| meta.get(meta::SERVER_INFO)),
            ),
        )
    }

    fn client(&self, version: Version, result: &RawJson, info: Option<Raw<'_>>) -> Client {
        let members = result.as_raw().members().unwrap_or_default();
        let identity = Identity {
            info: info
                .filter(|info| info.is_object())
                .map_or_else(own_info, |info| info.to_raw()),
            instructions: members
                .get("instructions")
                .filter(|text| text.is_string())
                .map(|text| text.to_raw()),
        };
        Client {
            link: Link {
                transport: self.transport.clone(),
                version,
            },
            identity,
            capabilities: members.object("capabilities").without(&[]).finish(),
            tools_needing_tasks: Default::default(),
            mirrored: Default::default(),
            watched: Default::default(),
        }
    }
}
