//! What a model sends, on good days and bad.

use super::stage::Stage;
use crate::failure::Failure;

pub async fn play(stage: &mut Stage) -> Result<(), Failure> {
    let refund = |order: &str, key: &str, rest: &str| {
        format!(r#"{{"order_id":"{order}","idempotency_key":"{key}",{rest}"#)
    };

    stage.call("lookup_order", "A1001", r#"{"order_id":"A1001"}"#).await?;
    stage.call("lookup_order", "A9999", r#"{"order_id":"A9999"}"#).await?;
    stage.call("search_articles", "\"gift wrap\"", r#"{"query":"gift wrap"}"#).await?;
    stage.call("check_refund", "A1001", r#"{"order_id":"A1001"}"#).await?;

    stage
        .call("refund_order", "12500, cut off at 125", &refund("A1001", "r-1", r#""amount_cents":125"#))
        .await?;
    stage
        .call(
            "refund_order",
            "with two amounts",
            &refund("A1001", "r-1", r#""amount_cents":1,"amount_cents":9999}"#),
        )
        .await?;
    stage
        .call(
            "refund_order",
            "with a made-up dry_run",
            &refund("A1001", "r-1", r#""amount_cents":12500,"dry_run":true}"#),
        )
        .await?;
    stage.call("refund_order", "without a key", r#"{"order_id":"A1001","amount_cents":12500}"#).await?;

    let whole = refund("A1001", "r-1", r#""amount_cents":12500,"reason":"broken"}"#);
    stage.call("refund_order", "A1001 12500, complete", &whole).await?;
    stage.call("refund_order", "again", &whole).await?;
    stage
        .call(
            "refund_order",
            "again, with a new key",
            &refund("A1001", "r-2", r#""amount_cents":12500,"reason":"arrived broken"}"#),
        )
        .await?;
    stage.call("refund_order", "again, for 9000", &refund("A1001", "r-3", r#""amount_cents":9000}"#)).await?;
    stage
        .call_together(
            16,
            "refund_order",
            "A1002, 16 at once",
            &refund("A1002", "r-4", r#""amount_cents":4200}"#),
        )
        .await?;

    let email = r#"{"to":"orders@alder.example","subject":"Refunded","body":"Both orders are refunded.","idempotency_key":"e-1"}"#;
    stage.call("send_email", "to the customer", email).await
}
