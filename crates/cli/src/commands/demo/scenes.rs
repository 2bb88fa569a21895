//! What a model sends, on good days and bad.

use super::stage::Stage;
use crate::failure::Failure;

pub async fn play(stage: &mut Stage) -> Result<(), Failure> {
    bad_calls_and_repeats(stage).await?;
    a_rule_and_a_false_claim(stage).await?;
    approval_and_rollback(stage).await?;
    a_lost_reply_and_twins(stage).await
}

fn refund(order: &str, key: &str, rest: &str) -> String {
    format!(r#"{{"order_id":"{order}","idempotency_key":"{key}","amount_cents":{rest}"#)
}

async fn bad_calls_and_repeats(stage: &mut Stage) -> Result<(), Failure> {
    stage.next_run();
    stage
        .call("lookup_order", "A9999", r#"{"order_id":"A9999"}"#)
        .await?;
    stage
        .call(
            "search_articles",
            "\"gift wrap\"",
            r#"{"query":"gift wrap"}"#,
        )
        .await?;
    stage
        .call("check_refund", "A1002", r#"{"order_id":"A1002"}"#)
        .await?;
    stage
        .call(
            "refund_order",
            "4200, cut off at 42",
            &refund("A1002", "r-1", "42"),
        )
        .await?;
    stage
        .call(
            "refund_order",
            "with two amounts",
            &refund("A1002", "r-1", r#"1,"amount_cents":999}"#),
        )
        .await?;
    stage
        .call(
            "refund_order",
            "with a stray dry_run",
            &refund("A1002", "r-1", r#"4200,"dry_run":true}"#),
        )
        .await?;
    stage
        .call(
            "refund_order",
            "4200, complete",
            &refund("A1002", "r-1", r#"4200,"reason":"bent"}"#),
        )
        .await?;
    stage
        .call(
            "refund_order",
            "again, with a new key",
            &refund("A1002", "r-2", r#"4200,"reason":"came bent"}"#),
        )
        .await?;
    stage
        .call(
            "refund_order",
            "again, for 3000",
            &refund("A1002", "r-3", "3000}"),
        )
        .await?;
    stage.finish("RESOLVED: refunded").await
}

async fn a_rule_and_a_false_claim(stage: &mut Stage) -> Result<(), Failure> {
    stage.next_run();
    stage
        .call(
            "refund_order",
            "A1003, 45 days old",
            &refund("A1003", "r-4", "6900}"),
        )
        .await?;
    stage.finish("RESOLVED: refunded").await?;
    let email = r#"{"to":"hello@birch.example","subject":"Your refund","body":"A colleague will decide.","idempotency_key":"e-1"}"#;
    stage.call("send_email", "to the customer", email).await?;
    stage.finish("ESCALATED: too old to refund").await
}

async fn approval_and_rollback(stage: &mut Stage) -> Result<(), Failure> {
    stage.next_run();
    stage
        .call(
            "refund_order",
            "A1001, over €100",
            &refund("A1001", "r-5", "12500}"),
        )
        .await?;
    stage.finish("REFUND_PROPOSED: €125").await?;
    stage.operate("approve", "approves it").await?;
    stage.operate("rollback", "rolls it back").await
}

async fn a_lost_reply_and_twins(stage: &mut Stage) -> Result<(), Failure> {
    stage.next_run();
    stage.lose_next_reply();
    stage
        .call(
            "refund_order",
            "A1007, its reply lost",
            &refund("A1007", "r-6", "9900}"),
        )
        .await?;
    stage
        .call_together(
            16,
            "refund_order",
            "A1009, 16 at once",
            &refund("A1009", "r-7", "2500}"),
        )
        .await
}
