//! The parts of a call, each alone: `cargo bench`.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use divan::{Bencher, black_box};
use futures_util::future::join_all;
use interlock::{Call, Gateway, Registry, ToolError};
use interlock_contract::{Catalog, Tool, Variables};
use interlock_json::{Raw, parse_object};

fn main() {
    divan::main();
}

fn payment(order: u64, note_bytes: usize) -> String {
    format!(
        r#"{{"order":"A{order}","cents":12500,"note":"{}","key":"k{order}"}}"#,
        "x".repeat(note_bytes)
    )
}

#[divan::bench(args = [150, 1_000_000])]
fn parsing(bencher: Bencher, bytes: usize) {
    let text = payment(1, bytes);
    bencher.bench(|| parse_object(black_box(&text), 64).unwrap());
}

#[divan::bench]
fn validation(bencher: Bencher) {
    let definition = r#"{"name":"pay","inputSchema":{"type":"object","required":["order","key"],"properties":{
        "order":{"type":"string","pattern":"^A[0-9]+$"},"cents":{"type":"integer","minimum":1},
        "note":{"type":"string","maxLength":500},"key":{"type":"string"}}}}"#;
    let tool = Tool::wrapping(
        "upstream",
        Raw::new(definition).unwrap(),
        Default::default(),
    )
    .unwrap()
    .0;
    bencher
        .with_inputs(|| parse_object(&payment(1, 150), 64).unwrap())
        .bench_local_values(|given| tool.accept(given, 64, Variables::default).unwrap());
}

/// So many new writes at once, to a function that does nothing: each is admitted and settled on SQLite.
#[divan::bench(args = [1, 32], sample_count = 500)]
fn ledger(bencher: Bencher, at_once: usize) {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Payment {
        order: String,
        cents: u32,
        note: String,
    }
    let contract =
        "{ effect: write, description: Pay., safe_in: [loop], approval: never, retry: none, rate_limit: none,
        idempotency: { key: key, identity: [order] }, on_unknown: hold, rollback: irreversible }";
    let pay = async |Payment { order, cents, note }| Ok::<_, ToolError>((order, cents, note.len()));
    // Beside the build, since a temporary folder may be in memory, where a sync is free.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(folder.path().join("interlock.yaml"), "version: 1").unwrap();
    let mut registry = Registry::new(folder.path().join("interlock.yaml"));
    registry.register(interlock::Tool::function("pay", contract, pay));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let gateway = runtime.block_on(Gateway::start(registry)).unwrap();
    let call = |_| gateway.call(Call::new("default", "pay", payment(fastrand::u64(..), 150)));
    bencher.bench_local(|| {
        let answers = runtime.block_on(join_all((0..at_once).map(call)));
        assert!(
            answers
                .iter()
                .all(|answer| answer.error_code().is_none() && !answer.replayed())
        );
    });
}

/// Words whose frequencies fall off as those of a language do.
fn words(chance: &mut fastrand::Rng, count: usize) -> String {
    let word = |_| {
        let mut letters = fastrand::Rng::with_seed(20_000_f64.powf(chance.f64()) as u64);
        (0..7).map(|_| letters.lowercase()).collect::<String>()
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

#[divan::bench]
fn search_of_10_000_tools(bencher: Bencher) {
    let chance = &mut fastrand::Rng::with_seed(1);
    let tool = |number| {
        let [name, summary, argument] = [2, 40, 20].map(|count| words(chance, count));
        let input = format!(r#"{{"properties":{{"q":{{"description":"{argument}"}}}}}}"#);
        let text = format!(
            r#"{{"name":"{name} {number}","description":"{summary}","inputSchema":{input}}}"#
        );
        Arc::new(
            Tool::wrapping("upstream", Raw::new(&text).unwrap(), Default::default())
                .unwrap()
                .0,
        )
    };
    let catalog = Catalog::of_tools(
        (0..10_000).map(tool).collect::<Vec<_>>(),
        Default::default(),
    );
    let index = catalog.search_index(&catalog.agents["default"]);
    bencher
        .with_inputs(|| words(&mut fastrand::Rng::new(), 25))
        .bench_refs(|query| black_box(index.search(query, 5)).len());
}
