//! What a client says of itself. A server of the old generation hears it once, for a whole connection.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use crate::message::Request;
use crate::meta;
use crate::task::without_tasks;
use crate::version::Version;

/// A client's revision, capabilities and name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// The revision that it speaks.
    pub version: Version,
    /// `None` if it has none that we relay. Tasks are left out, and are offered call by call.
    pub capabilities: Option<RawJson>,
    /// Its `clientInfo`, if it gave one.
    pub info: Option<RawJson>,
}

impl Profile {
    /// A modern client with no capabilities and no name.
    pub const PLAIN: Profile = Profile {
        version: Version::MODERN,
        capabilities: None,
        info: None,
    };

    /// For a connection that any client may use: a question goes to the one whose call raised it.
    pub fn shared() -> Self {
        let capabilities = Raw::new(r#"{"sampling":{},"elicitation":{"form":{},"url":{}}}"#);
        Profile {
            capabilities: capabilities.ok().map(|all| all.to_raw()),
            ..Profile::PLAIN
        }
    }

    /// `None` if the request does not say.
    pub(crate) fn stated_in(request: &Request) -> Option<Self> {
        if request.method == "initialize" && request.meta.get(meta::PROTOCOL_VERSION).is_none() {
            let wanted = request
                .params
                .string("protocolVersion")
                .and_then(|text| Version::parse(&text));
            let version = wanted
                .filter(|version| !version.is_modern())
                .unwrap_or(Version::LEGACY);
            return Some(Profile::new(
                version,
                request.params.object("capabilities"),
                request.params.get("clientInfo"),
            ));
        }
        let version = Version::parse(&request.meta.string(meta::PROTOCOL_VERSION)?)?;
        Some(Profile::new(
            version,
            request.meta.object(meta::CLIENT_CAPABILITIES),
            request.meta.get(meta::CLIENT_INFO),
        ))
    }

    pub(crate) fn new(version: Version, capabilities: Members, info: Option<Raw>) -> Self {
        Profile {
            version,
            capabilities: Some(without_tasks(&capabilities))
                .filter(|all| !all.is_empty())
                .map(ObjectWriter::finish),
            info: info
                .filter(|info| info.is_object())
                .map(|info| info.to_raw()),
        }
    }

    /// Whether it takes the request `method` from a server.
    pub fn can_answer(&self, method: &str) -> bool {
        let (capability, _) = method.split_once('/').unwrap_or_default();
        self.capabilities
            .as_ref()
            .is_some_and(|all| all.as_raw().get(capability).is_some())
    }

    /// Whether its user can be sent to a URL.
    pub(crate) fn takes_urls(&self) -> bool {
        let capabilities = self.capabilities.as_ref().map(RawJson::as_raw);
        let elicitation = capabilities.and_then(|all| all.get("elicitation"));
        elicitation.is_some_and(|modes| modes.get("url").is_some())
    }

    /// Whether it takes any request from a server: elicitation, sampling or roots.
    pub fn can_be_asked(&self) -> bool {
        ["elicitation/", "sampling/", "roots/"]
            .iter()
            .any(|method| self.can_answer(method))
    }
}
