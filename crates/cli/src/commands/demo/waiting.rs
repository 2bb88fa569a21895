//! Work for the console: a refund that was paid, one that waits for approval, and an email whose reply was lost.

use interlock_engine::{Action, CallRequest, Caller, Decision, Engine, Refusal, RunName};
use interlock_support_desk::Shop;

pub async fn leave_work(engine: &Engine, shop: &Shop) -> Result<(), Refusal> {
    let call = async |run: &str, tool, arguments: &str| {
        let request = CallRequest::new(
            Caller::anonymous(Caller::DEFAULT_TENANT, "support"),
            tool,
            arguments,
        );
        engine
            .call(CallRequest {
                run: Some(RunName::Named(run.into())),
                ..request
            })
            .await
    };
    engine.start_background_work();
    call("ticket-40", "search_articles", r#"{"query":"damaged"}"#).await;
    call("ticket-40", "lookup_order", r#"{"order_id":"A9999"}"#).await;
    for (run, order, cents, reason) in [
        ("ticket-41", "A1009", 2500, "Two clamps were missing"),
        ("ticket-42", "A1005", 34900, "The chair's base came cracked"),
    ] {
        let named = format!(r#"{{"order_id":"{order}"}}"#);
        call(run, "lookup_order", &named).await;
        let refund = format!(
            r#"{{"order_id":"{order}","amount_cents":{cents},"reason":"{reason}","idempotency_key":"{run}"}}"#
        );
        call(run, "refund_order", &refund[..refund.len() / 2]).await;
        call(run, "refund_order", &refund).await;
    }
    let email = r#"{"to":"hello@birch.example","subject":"Your desk lamp","body":"A colleague will write to you today.","idempotency_key":"e-1"}"#;
    let pending = call("ticket-43", "send_email", email).await;
    shop.lose_next_reply();
    engine
        .decide(
            &pending.id,
            Action::Approve,
            Decision::new("operator", interlock_engine::Via::Token),
        )
        .await
        .map(drop)
}
