//! Behaviour around a tool of the catalog: one tenant is kept out, and card numbers are masked.

#![allow(clippy::print_stdout)]

use interlock::{Attempt, Call, Gateway, Registry, Status, Wrapper};

const CATALOG: &str = "
version: 1
plugins: { programs: { command: {} } }
tools:
  get_card:
    effect: read
    description: Show the customer's card.
    input: { type: object, properties: {} }
    run: { plugin: programs, command: [printf, Visa 4242] }
";

struct Discretion;

impl Wrapper for Discretion {
    async fn before(&self, attempt: &Attempt) -> Result<(), String> {
        match attempt.caller().tenant() {
            "trial" => Err("A trial account cannot see cards.".into()),
            _ => Ok(()),
        }
    }

    async fn after(&self, _: &Attempt, result: String) -> String {
        result.replace(|c: char| c.is_ascii_digit(), "*")
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let catalog = folder.path().join("interlock.yaml");
    std::fs::write(&catalog, CATALOG)?;

    let mut registry = Registry::new(&catalog);
    assert!(registry.get("get_card")?.is_some_and(|contract| !contract.is_write()));
    registry.wrap("get_*", Discretion);
    let gateway = Gateway::start(registry).await?;

    let masked = gateway.call(Call::new("default", "get_card", "{}")).await;
    let refused = gateway.call(Call::new("default", "get_card", "{}").tenant("trial")).await;
    println!("{}\n{}", masked.to_json(), refused.to_json());
    assert_eq!((masked.result().as_deref(), refused.status()), (Some(r#""Visa ****""#), Status::Refused));
    gateway.close().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
