//! A plugin's `auth` and `tls`.

use super::address::{header_templates, web_address};
use crate::plugin::{BackendAuth, ClientCredentials, TlsFiles};
use crate::source::{Fields, Setting};

const KINDS: [&str; 3] = ["client_credentials", "login", "token_service"];

/// `plugin` has the settings beside `auth`.
pub(super) fn auth(setting: Setting, plugin: &Fields) -> Option<BackendAuth> {
    for header in plugin.entries("headers") {
        if header.name.eq_ignore_ascii_case("authorization") {
            header.name_fault(
                "The plugin's `auth` sets this header.",
                "Remove one of the two.",
            );
        }
    }
    let kind = setting.fields(&KINDS)?.one_of(&KINDS)?;
    match kind.name {
        "client_credentials" => {
            client_credentials(kind).map(|given| BackendAuth::ClientCredentials(given.into()))
        }
        "login" => {
            let fields = kind.fields(&["scopes"])?;
            Some(BackendAuth::Login {
                scopes: fields.texts("scopes"),
            })
        }
        _ => {
            let fields = kind.fields(&["url", "headers"])?;
            let url = fields.required("url", "Say where each user's token is to be had.")?;
            Some(BackendAuth::TokenService {
                headers: header_templates(&fields),
                url: web_address(&url)?,
            })
        }
    }
}

fn client_credentials(setting: Setting) -> Option<ClientCredentials> {
    let fields = setting.fields(&[
        "token_url",
        "client_id",
        "client_secret",
        "secret_in",
        "scopes",
        "audience",
    ])?;
    let [token_url, client_id, client_secret] = ["token_url", "client_id", "client_secret"]
        .map(|key| fields.required(key, "Take it from the service account's settings."));
    let is_secret_in_body = fields
        .get("secret_in")
        .and_then(|place| place.choice(&[("header", false), ("body", true)]));
    Some(ClientCredentials {
        scopes: fields.texts("scopes"),
        audience: fields.get("audience").and_then(|given| given.template()),
        is_secret_in_body: is_secret_in_body.unwrap_or(false),
        token_url: web_address(&token_url?)?,
        client_id: client_id?.template()?,
        client_secret: client_secret?.template()?,
    })
}

pub(super) fn tls(setting: Setting) -> Option<TlsFiles> {
    let fields = setting.fields(&["ca", "cert", "key"])?;
    for (given, needed) in [("cert", "key"), ("key", "cert")] {
        if fields.get(given).is_some() {
            fields.required(needed, "A client certificate takes both `cert` and `key`.");
        }
    }
    let [ca, cert, key] = ["ca", "cert", "key"].map(|key| fields.get(key)?.template());
    Some(TlsFiles {
        ca,
        identity: cert.zip(key),
    })
}
