//! The public library, as its users call it.
#![allow(clippy::unwrap_used)]

use interlock::{Call, Gateway, Status};
use interlock_support_desk::{Shop, catalog_for};

#[tokio::test]
async fn a_gateway_in_process_holds_calls_to_the_catalog() {
    let folder = tempfile::tempdir().unwrap();
    let shop = Shop::open(&folder.path().join("shop.db")).unwrap();
    let url = shop.listen("127.0.0.1:0").await.unwrap();
    let path = folder.path().join("interlock.yaml");
    std::fs::write(&path, catalog_for(&url)).unwrap();
    let gateway = Gateway::open(&path).await.unwrap();
    assert!(gateway.tools("support").unwrap().contains("refund_order") && gateway.tools("other").is_none());

    let refund = Call::new(
        "support",
        "refund_order",
        r#"{"order_id":"A1002","amount_cents":4200,"idempotency_key":"k"}"#,
    )
    .tenant("acme")
    .run("1");
    let check = Call::new("support", "check_refund", r#"{"order_id":"A1002"}"#).tenant("acme").run("1");
    assert_eq!(gateway.call(check).await.status(), Status::Succeeded);
    assert_eq!(
        gateway.call(refund.clone().stop_reason("length")).await.error_code(),
        Some("arguments_truncated")
    );
    let (first, second) = (gateway.call(refund.clone()).await, gateway.call(refund).await);
    assert_eq!(
        (first.status(), first.replayed(), second.replayed(), second.id()),
        (Status::Succeeded, false, true, first.id())
    );
    assert!(second.to_json().contains(&first.result().unwrap()));
    assert_eq!(
        shop.refunds().unwrap().iter().map(|refund| refund.tenant.as_str()).collect::<Vec<_>>(),
        ["acme"]
    );
    gateway.close().await;

    assert!(
        Gateway::open(folder.path().join("missing.yaml"))
            .await
            .unwrap_err()
            .to_string()
            .contains("no such file")
    );
}
