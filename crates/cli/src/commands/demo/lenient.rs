//! A tool handler as they are commonly written: it mends what it can, and runs the rest.

use serde_json::{Value, json};

use super::client::Client;
use crate::failure::Failure;

/// What it did, in a few words. It tries once more after a server's error.
pub async fn handle(shop: &Client, tool: &str, text: &str) -> Result<String, Failure> {
    let first = attempt(shop, tool, text).await?;
    if first.starts_with("HTTP 5") {
        attempt(shop, tool, text).await.map(|_| "sent twice".into())
    } else {
        Ok(first)
    }
}

async fn attempt(shop: &Client, tool: &str, text: &str) -> Result<String, Failure> {
    // Closes a cut call, and keeps the last of two repeated keys.
    let mended = ["", "}", "\"}"]
        .iter()
        .find_map(|ending| serde_json::from_str::<Value>(&format!("{text}{ending}")).ok());
    let Some(mut arguments) = mended else {
        return Ok("gave up".into());
    };
    arguments["tenant_id"] = json!("default");
    let field = |name: &str| {
        arguments[name]
            .as_str()
            .unwrap_or_default()
            .replace(' ', "+")
    };
    let order = field("order_id");
    let (status, body) = match tool {
        "lookup_order" => {
            shop.send("GET", &format!("/orders/{order}?tenant_id=default"), None)
                .await?
        }
        "check_refund" => {
            shop.send(
                "GET",
                &format!("/orders/{order}/refund-eligibility?tenant_id=default"),
                None,
            )
            .await?
        }
        "search_articles" => {
            shop.send("GET", &format!("/articles?query={}", field("query")), None)
                .await?
        }
        "send_email" => shop.send("POST", "/emails", Some(&arguments)).await?,
        _ => {
            shop.send(
                "POST",
                &format!("/orders/{order}/refunds"),
                Some(&arguments),
            )
            .await?
        }
    };
    Ok(if status < 300 {
        super::words::gist(&body)
    } else {
        format!("HTTP {status}")
    })
}
