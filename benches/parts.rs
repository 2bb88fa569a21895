//! The parts of a call, each alone: `cargo bench`.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use divan::{Bencher, black_box};
use interlock_contract::{Catalog, Tool};
use interlock_json::Raw;

fn main() {
    divan::main();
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
        let text = format!(r#"{{"name":"{name} {number}","description":"{summary}","inputSchema":{input}}}"#);
        Arc::new(Tool::wrapping("upstream", Raw::new(&text).unwrap(), None).unwrap())
    };
    let catalog = Catalog::of_tools((0..10_000).map(tool).collect::<Vec<_>>(), Default::default());
    let index = catalog.search_index(&catalog.agents["default"]);
    bencher
        .with_inputs(|| words(&mut fastrand::Rng::new(), 25))
        .bench_refs(|query| black_box(index.search(query, 5)).len());
}
