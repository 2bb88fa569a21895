//! Catalogs, and what their contracts make of arguments.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod arguments;
mod command;
mod contradictions;
mod description;
mod diff;
mod faults;
mod files;
mod history;
mod numbers;
mod outside_data;
mod search;
mod world;

use std::sync::Arc;

use interlock_contract::{Catalog, Faults, Tool};

/// A catalog that loads. Tests change one thing in it.
const VALID: &str = r#"version: 1
plugins:
  shop: { http: { base_url: "${SHOP_URL}" } }
  files: { mcp: { command: [server] } }
tools:
  find:
    effect: read
    description: Finds.
    input: { type: object, properties: { q: { type: string } } }
    run: { plugin: files }
  pay:
    effect: write
    description: Pays.
    input:
      type: object
      required: [order, key]
      properties: { order: { type: string }, key: { type: string }, note: { type: string } }
    safe_in: [loop]
    approval: never
    idempotency: { key: key }
    retry: none
    rate_limit: none
    on_unknown: hold
    rollback: irreversible
    run: { plugin: shop, http: "POST /orders/{order}" }
"#;

fn load(text: &str) -> Result<Catalog, Faults> {
    Catalog::parse("interlock.yaml".as_ref(), text)
}

fn changed(from: &str, to: &str) -> String {
    assert!(VALID.contains(from), "{from}");
    VALID.replacen(from, to, 1)
}

/// A read with these further fields.
fn read_tool(fields: &str) -> Arc<Tool> {
    let text = format!(
        "version: 1\nplugins: {{ web: {{ http: {{ base_url: 'http://x' }} }} }}\ntools: {{ t: {{ effect: read, description: T., {fields} }} }}"
    );
    load(&text)
        .unwrap_or_else(|faults| panic!("{faults}"))
        .tools["t"]
        .clone()
}
