//! Which version a request speaks, and whether its headers agree with its body.

use http::HeaderMap;
use interlock_json::Raw;

use super::tools::Tools;
use crate::message::{Request, RpcError};
use crate::version::Version;
use crate::{headers, meta};

pub(super) fn check_envelope(
    tools: &dyn Tools,
    request: &Request,
    http: Option<&HeaderMap>,
) -> Result<Version, RpcError> {
    let Some(http) = http else {
        return version_of(request, None);
    };
    let announced = http
        .get(headers::PROTOCOL_VERSION)
        .map(|value| value.to_str().unwrap_or_default());
    if let Some(stated) = request.meta.string(meta::PROTOCOL_VERSION) {
        headers::verify_one(http, &headers::PROTOCOL_VERSION, Some(&stated))?;
    }
    let version = version_of(request, announced)?;
    if version.is_modern() {
        headers::verify_one(http, &headers::METHOD, Some(&request.method))?;
        if let Some(name) =
            headers::named_by(&request.method).and_then(|member| request.params.string(member))
        {
            headers::verify_one(http, &headers::NAME, Some(&name))?;
            if request.method == "tools/call" {
                tools
                    .mirrored_arguments(&name)
                    .verify(request.params.get("arguments"), http)?;
            }
        }
    }
    Ok(version)
}

/// `announced` is what the request's transport says, if anything.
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
    let stated = request
        .meta
        .string(meta::PROTOCOL_VERSION)
        .ok_or_else(|| missing(meta::PROTOCOL_VERSION))?;
    let version = Version::parse(&stated).ok_or_else(|| RpcError::unsupported_version(&stated))?;
    if version.is_modern()
        && !request
            .meta
            .get(meta::CLIENT_CAPABILITIES)
            .is_some_and(Raw::is_object)
    {
        return Err(missing(meta::CLIENT_CAPABILITIES));
    }
    Ok(version)
}
