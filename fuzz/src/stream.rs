//! Whatever a model's server sends, and however it is split, no call of a cut turn leaves the guard.

use interlock_dialects::{Ending, Format, Guard, Problem, RequestInfo, Turn, Unusable};

pub fn check(format: Format, input: &[u8]) {
    let (output, problems, end) = guarded(format, input, input.len().max(1));
    let (split_output, split_problems, split_end) =
        guarded(format, input, crate::chunk_size(input));
    assert_eq!((&problems, end), (&split_problems, split_end));
    let calls = |output: &[u8]| {
        let turn = Turn::read(format, &String::from_utf8_lossy(output), None, &|_| false).ok()?;
        let calls: Vec<_> = turn
            .calls
            .iter()
            .map(|call| call.arguments().map(String::from))
            .collect();
        Some((calls, turn.cut))
    };
    let passed = calls(&output);
    assert_eq!(passed, calls(&split_output));
    for arguments in passed.into_iter().flat_map(|(calls, _)| calls).flatten() {
        assert!(
            interlock_json::parse_object(&arguments, interlock_json::MAX_DEPTH).is_ok()
                || arguments.trim().is_empty(),
            "{arguments}"
        );
    }
    calls(input);
}

fn guarded(
    format: Format,
    input: &[u8],
    chunk_size: usize,
) -> (Vec<u8>, Vec<Problem>, Result<(), Unusable>) {
    let mut guard = Guard::new(format.into(), 1 << 20, || RequestInfo::of(b"{}"));
    input.chunks(chunk_size).for_each(|chunk| guard.push(chunk));
    let end = guard.finish(Ending::Complete);
    (
        guard.take_output(),
        guard
            .take_withheld()
            .into_iter()
            .map(|withheld| withheld.problem)
            .collect(),
        end,
    )
}
