//! A typed function as a write. Its schema comes from its argument's type.

#![allow(clippy::print_stdout)]

use interlock::{Call, Gateway, Registry, Tool, ToolError};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    /// The order's number, such as A1001.
    order_id: String,
    #[schemars(range(min = 1))]
    amount_cents: u32,
}

const CONTRACT: &str = "
effect: write
description: Refund one order.
safe_in: [loop]
approval: never
idempotency: { key: idempotency_key, identity: [order_id] }
retry: none
rate_limit: none
on_unknown: hold
rollback: irreversible
";

async fn refund(Refund { order_id, amount_cents }: Refund) -> Result<String, ToolError> {
    if !order_id.starts_with('A') {
        return Err(ToolError::no_effect("there is no such order"));
    }
    Ok(format!("{amount_cents} cents went back for {order_id}"))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let catalog = folder.path().join("interlock.yaml");
    std::fs::write(&catalog, "version: 1")?;

    let mut registry = Registry::new(&catalog);
    registry.register(Tool::function("refund_order", CONTRACT, refund));
    for contract in registry.list()? {
        println!("{}", contract.definition());
    }
    let gateway = Gateway::start(registry).await?;

    for (key, is_replay) in [("first", false), ("invented on a retry", true)] {
        let arguments =
            format!(r#"{{"order_id": "A1001", "amount_cents": 4200, "idempotency_key": "{key}"}}"#);
        let answer = gateway.call(Call::new("default", "refund_order", arguments)).await;
        println!("{}", answer.to_json());
        assert_eq!((answer.error_code(), answer.replayed()), (None, is_replay));
    }
    gateway.close().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
