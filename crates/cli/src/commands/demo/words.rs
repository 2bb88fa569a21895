//! What the demo says of answers, and of its own failure.

use std::fmt::Display;

use serde_json::Value;

use crate::failure::Failure;
use crate::screen::count;

pub fn broken(cause: impl Display) -> Failure {
    Failure::new(format!(
        "The demo could not run: {cause}. It needs a writable temporary folder, and loopback."
    ))
}

pub fn describe(answer: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match (&answer["error"], answer["replayed"] == true) {
        (Value::Null, true) => format!("replayed   {}", gist(&answer["result"])),
        (Value::Null, false) if answer["warnings"].is_array() => {
            format!("succeeded  {}, reconciled", gist(&answer["result"]))
        }
        (Value::Null, false) => format!("succeeded  {}", gist(&answer["result"])),
        (error, _) if error["code"] == answer["status"] => text(&answer["status"]),
        (error, _) => format!("{:9}  {}", text(&answer["status"]), text(&error["code"])),
    }
}

/// One of the shop's results in a few words.
pub fn gist(result: &Value) -> String {
    let cents = |name: &str| euros(result[name].as_i64().unwrap_or_default());
    match (
        result["refund_id"].as_str(),
        result["eligible"].as_bool(),
        result["articles"].as_array(),
    ) {
        (Some(refund), ..) => format!("{refund}, {}", cents("amount_cents")),
        (_, Some(true), _) => format!("up to {}", cents("max_amount_cents")),
        (_, Some(false), _) => "not eligible".into(),
        (_, _, Some(articles)) => count(articles.len(), "article"),
        _ => result["status"].as_str().unwrap_or_default().into(),
    }
}

pub fn euros(cents: i64) -> String {
    format!("€{}.{:02}", cents / 100, cents % 100)
}
