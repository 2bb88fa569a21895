//! Serving tools to clients of either generation. A transport hands its messages to an [`Exchange`].

mod exchange;
mod in_flight;
mod stdio;

use async_trait::async_trait;
use interlock_json::{Members, ObjectWriter, Raw, RawJson};

pub use exchange::{Exchange, Response};
pub use in_flight::InFlight;
pub use stdio::serve_stdio;

use crate::headers::MirroredArguments;
use crate::{Request, RpcError, Version, meta};

#[async_trait]
pub trait Tools: Send + Sync + 'static {
    fn identity(&self) -> &Identity;

    /// The array of definitions.
    fn list(&self) -> RawJson;

    /// Dropping the future means that the caller has gone.
    async fn call(&self, call: ToolCall<'_>) -> Result<ToolResult, RpcError>;

    fn mirrored_arguments(&self, _tool: &str) -> MirroredArguments {
        MirroredArguments::default()
    }

    /// The result with this receipt did not reach the client after all.
    fn undelivered(&self, _receipt: &str) {}
}

/// What a server says of itself.
#[derive(Clone, Debug)]
pub struct Identity {
    pub info: RawJson,
    pub instructions: Option<RawJson>,
}

pub struct ToolCall<'a> {
    pub name: &'a str,
    /// Not yet judged: it may be any JSON, with repeated keys.
    pub arguments: Option<Raw<'a>>,
    pub meta: &'a Members<'a>,
    pub version: Version,
}

/// A result without the fields that depend on the generation.
#[derive(Default)]
pub struct ToolResult {
    pub fields: ObjectWriter,
    pub meta: ObjectWriter,
    /// Asks for [`Tools::undelivered`] if the result turns out to be lost.
    pub receipt: Option<String>,
}

impl Default for Identity {
    fn default() -> Self {
        Identity { info: crate::own_info(), instructions: None }
    }
}

/// The version that a request speaks. `announced` is what its transport says, if anything.
fn version_of(request: &Request, announced: Option<&str>) -> Result<Version, RpcError> {
    let missing = |key| RpcError::invalid_params(format!("_meta lacks {key}."));
    if request.meta.get(meta::PROTOCOL_VERSION).is_none() {
        return match announced.map(|text| (text, Version::parse(text))) {
            _ if request.method == "initialize" => Ok(Version::LEGACY),
            _ if request.method == "server/discover" => Err(missing(meta::PROTOCOL_VERSION)),
            None => Ok(Version::LEGACY),
            Some((_, Some(version))) if !version.is_modern() => Ok(version),
            Some((_, Some(_))) => Err(missing(meta::PROTOCOL_VERSION)),
            Some((text, None)) => Err(RpcError::unsupported_version(text)),
        };
    }
    let stated =
        request.meta.string(meta::PROTOCOL_VERSION).ok_or_else(|| missing(meta::PROTOCOL_VERSION))?;
    let version = Version::parse(&stated).ok_or_else(|| RpcError::unsupported_version(&stated))?;
    if version.is_modern() && !request.meta.get(meta::CLIENT_CAPABILITIES).is_some_and(Raw::is_object) {
        return Err(missing(meta::CLIENT_CAPABILITIES));
    }
    Ok(version)
}

/// The request's result, and its receipt.
async fn respond(
    tools: &dyn Tools,
    request: &Request<'_>,
    version: Version,
) -> Result<(ObjectWriter, Option<String>), RpcError> {
    let identity = tools.identity();
    let introduce = |fields: ObjectWriter| {
        fields
            .field("capabilities", ObjectWriter::new().field("tools", ObjectWriter::new()))
            .optional("instructions", identity.instructions.as_ref())
    };
    // What an agent is shown depends on who asks, and on a catalog that can change.
    let uncached = |fields: ObjectWriter| {
        if version.is_modern() { fields.field("ttlMs", 0).field("cacheScope", "private") } else { fields }
    };
    let plain = |fields| ToolResult { fields, ..ToolResult::default() };

    let mut result = match (request.method.as_ref(), version.is_modern()) {
        ("tools/call", _) => {
            let name = request
                .params
                .string("name")
                .ok_or_else(|| RpcError::invalid_params("params.name must be the tool's name."))?;
            tools
                .call(ToolCall {
                    name: &name,
                    arguments: request.params.given("arguments"),
                    meta: &request.meta,
                    version,
                })
                .await?
        }
        ("tools/list", _) => plain(uncached(ObjectWriter::new().field("tools", tools.list()))),
        ("server/discover", true) => plain(uncached(introduce(
            ObjectWriter::new().field("supportedVersions", &Version::ALL.map(Version::as_str)[..]),
        ))),
        ("initialize", false) => {
            let wanted = request.params.string("protocolVersion").and_then(|text| Version::parse(&text));
            let agreed = wanted.filter(|version| !version.is_modern()).unwrap_or(Version::LEGACY);
            plain(introduce(
                ObjectWriter::new()
                    .field("protocolVersion", agreed.as_str())
                    .field("serverInfo", &identity.info),
            ))
        }
        ("ping", false) => ToolResult::default(),
        (method, _) => return Err(RpcError::method_not_found(method)),
    };
    if version.is_modern() {
        result.fields = result.fields.field("resultType", "complete");
        result.meta = result.meta.field(meta::SERVER_INFO, &identity.info);
    }
    Ok((result.fields.optional("_meta", Some(result.meta).filter(|meta| !meta.is_empty())), result.receipt))
}
