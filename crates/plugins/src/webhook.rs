//! A catalog's webhook, signed as the Standard Webhooks specification has it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_lc_rs::hmac;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use interlock_contract::{Catalog, Fault};
use interlock_engine::{Clock, Notifier, SystemClock};
use interlock_json::RawJson;
use interlock_web::Origin;

use crate::settings::Environment;

const TIMEOUT: Duration = Duration::from_secs(10);
const SHORTEST_SECRET: usize = 16;

/// As the specification's own libraries read a secret: with any padding, or none.
const LENIENT_BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

struct Webhook {
    origin: Arc<Origin>,
    key: hmac::Key,
}

/// The catalog's webhook, if it has one. Fails if its URL or its secret cannot be used.
pub fn notifier(
    catalog: &Catalog,
    environment: Environment,
) -> Result<Option<Arc<dyn Notifier>>, Fault> {
    let Some(settings) = &catalog.webhook else {
        return Ok(None);
    };
    let headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let origin =
        Origin::new(settings.url.resolve(environment)?.trim(), headers).map_err(|why| {
            Fault::new(
                &settings.url.at,
                format!("This URL cannot be used: {why}."),
                "Write one such as https://hooks.example/interlock.",
            )
        })?;
    let secret = settings.secret.resolve(environment)?;
    let secret = secret.trim();
    let key = match secret.strip_prefix("whsec_") {
        Some(encoded) => LENIENT_BASE64
            .decode(encoded.trim_end_matches('='))
            .unwrap_or_default(),
        None => secret.into(),
    };
    if key.len() < SHORTEST_SECRET {
        return Err(Fault::new(
            &settings.secret.at,
            "This secret cannot sign.",
            "Use at least 16 bytes: as text, or as base64 after whsec_.",
        ));
    }
    let key = hmac::Key::new(hmac::HMAC_SHA256, &key);
    Ok(Some(Arc::new(Webhook { origin, key })))
}

#[async_trait]
impl Notifier for Webhook {
    async fn notify(&self, id: &str, event: RawJson) -> Result<(), String> {
        let timestamp = (SystemClock.now() / 1000).to_string();
        let signature = hmac::sign(&self.key, format!("{id}.{timestamp}.{event}").as_bytes());
        let mut request = self
            .origin
            .request("POST", "", event.into_string().into())?;
        let signature = format!("v1,{}", BASE64_STANDARD.encode(signature));
        for (name, value) in [
            ("webhook-id", id),
            ("webhook-timestamp", &timestamp),
            ("webhook-signature", &signature),
        ] {
            request
                .headers_mut()
                .insert(name, value.parse().map_err(|_| "its id is no header")?);
        }
        match tokio::time::timeout(TIMEOUT, self.origin.send(request, true, &|| true)).await {
            Ok(Ok(reply)) if reply.status().is_success() => Ok(()),
            Ok(Ok(reply)) => Err(format!("it answered HTTP {}", reply.status().as_u16())),
            Ok(Err(failure)) => Err(failure.to_string()),
            Err(_) => Err("it did not answer within 10 seconds".into()),
        }
    }
}
