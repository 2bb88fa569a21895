//! One program for all targets, so that they share a build. `FUZZ_TARGET` chooses.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|input: &[u8]| interlock_fuzz::check(&TARGET, input));
