//! What must hold of each parser for any input. `scripts/fuzz` looks for an input that breaks it. Copy one that does
//! to `seeds/TARGET/`, which makes it a test.
#![allow(clippy::unwrap_used, clippy::panic)]

mod arguments;
mod catalog;
mod mcp;
mod stream;

use interlock_dialects::Format;

pub fn check(target: &str, input: &[u8]) {
    match (target, Format::from_name(target)) {
        ("arguments", _) => arguments::check(&String::from_utf8_lossy(input)),
        ("catalog", _) => catalog::check(&String::from_utf8_lossy(input)),
        ("mcp", _) => mcp::check(input),
        (_, Some(format)) => stream::check(format, input),
        _ => panic!("There is no target {target:?}."),
    }
}

/// A size to split the input by, which changes with it.
fn chunk_size(input: &[u8]) -> usize {
    1 + input.len() % 23
}

#[test]
fn every_seed_and_finding_holds() {
    let entries = |folder: &std::path::Path| {
        folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let mut checked = 0;
    for folder in entries(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds").as_ref()) {
        for file in entries(&folder) {
            println!("{}", file.display());
            check(
                folder.file_name().unwrap().to_str().unwrap(),
                &std::fs::read(file).unwrap(),
            );
            checked += 1;
        }
    }
    assert!(checked > 0);
}
