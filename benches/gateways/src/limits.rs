//! What happens past each limit, in a gateway that the kernel lets have 512 MB of data.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Instant;

use futures_util::future::join_all;
use interlock_json::Raw;

use crate::gateway::{self, catalog};
use crate::process::given;
use crate::wire::{Wire, request};
use crate::{heading, milliseconds};

const TOOLS: &str = r##"  any: &any { <<: *read_api, input: { type: object } }
  any_write: &any_write { <<: *write, input: { type: object }, idempotency: { identity: all }, run: { plugin: api, http: POST /echo } }
  endless: { <<: *any, run: { plugin: api, http: POST /endless } }
  endless_write: { <<: *any_write, idempotency: none, run: { plugin: api, http: POST /endless } }
  large_write: { <<: *any_write, idempotency: none, run: { plugin: api, http: POST /large } }
  silent: { <<: *any, timeout: 3s, run: { plugin: api, http: POST /silent } }
  strings: { <<: *any, input: { properties: { a: { items: { type: string } } } } }
  pairs: { <<: *any, checks: [{ that: "args.a.all(x, args.a.all(y, x == y))", else: The items differ. }] }
  pattern: { <<: *any, input: { properties: { a: { pattern: "^(?=a)(a|aa)+\\1$" } } } }
  steps: { <<: *any, input: { properties: { a: { multipleOf: 0.7 } } } }
  tree: { <<: *any, input: { properties: { a: { $ref: "#/$defs/t" } }, $defs: { t: { anyOf: [&one { type: array, items: { $ref: "#/$defs/t" } }, { <<: *one, minItems: 1 }] } } } }
"##;

fn call(tool: &str, value: &str) -> String {
    request(
        "POST /v1/agents/default/calls",
        "",
        &format!(r#"{{"tool":"{tool}","arguments":{{"a":{value}}}}}"#),
    )
}

async fn outcome(port: u16, request: &str) -> String {
    let mut wire = Wire::to(port).await;
    let Ok(reply) = wire.ask(request).await else {
        return "closed".into();
    };
    let answer = Raw::new(reply).unwrap();
    let parts = [
        answer.get("status"),
        answer.get("error").and_then(|error| error.get("code")),
    ];
    parts
        .into_iter()
        .flatten()
        .map(|part| part.text().trim_matches('"'))
        .collect::<Vec<_>>()
        .join(" ")
}

pub async fn all(upstream: u16) {
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    let zeros = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
    let text = |bytes| format!("\"{}\"", "x".repeat(bytes));
    let whole = call("any", "1");
    let cases = [
        ("arguments of 5 MB", 1, call("any", &text(5 << 20))),
        ("a body of 60 MB", 1, call("any", &text(60 << 20))),
        ("100,000 levels", 1, call("any", &nested(100_000))),
        (
            "a write of 2 million numbers",
            1,
            call("any_write", &zeros(2_000_000)),
        ),
        (
            "16 such writes at once",
            16,
            call("any_write", &zeros(2_000_000)),
        ),
        (
            "200 writes of 4 MB at once",
            200,
            call("any_write", &text(4_000_000)),
        ),
        ("2 million faults", 1, call("strings", &zeros(2_000_000))),
        ("a read's reply never ends", 1, call("endless", "1")),
        ("32 such reads at once", 32, call("endless", "1")),
        ("a write's reply never ends", 1, call("endless_write", "1")),
        (
            "8 writes with replies of 60 MB",
            8,
            call("large_write", "1"),
        ),
        ("a client never ends its headers", 1, whole[..40].into()),
        (
            "a client never ends its body",
            1,
            whole[..whole.len() - 1].into(),
        ),
        (
            "a schema that takes 2^60 steps",
            1,
            call("tree", &nested(60)),
        ),
        (
            "a pattern that backtracks",
            1,
            call("pattern", &format!("\"{}b\"", "a".repeat(200))),
        ),
        (
            "`multipleOf` on 1e999999999",
            1,
            call("steps", "1e999999999"),
        ),
        (
            "a check that takes 10^10 steps",
            1,
            call("pairs", &zeros(100_000)),
        ),
        ("900 calls to a silent tool", 900, call("silent", "1")),
    ];
    heading(&["", "answers", "first, ms", "last, ms", "most MB"]);
    for (name, callers, request) in cases {
        let mut capped = Command::new("prlimit");
        capped.args(["--data=512000000", &given("BENCH_INTERLOCK")]);
        let (gateway, started) = (
            gateway::serve_by(capped, &catalog(upstream, TOOLS)).await,
            Instant::now(),
        );
        let ask = async |_| {
            (
                outcome(gateway.port, &request).await,
                milliseconds(started.elapsed()),
            )
        };
        let (answers, times): (BTreeSet<_>, Vec<_>) =
            join_all((0..callers).map(ask)).await.into_iter().unzip();
        let (first, last) = (
            times.iter().copied().fold(f64::MAX, f64::min),
            times.iter().copied().fold(0.0, f64::max),
        );
        println!(
            "| {name} | {} | {first:.0} | {last:.0} | {:.0} |",
            Vec::from_iter(answers).join("; "),
            gateway.megabytes("VmHWM")
        );
        assert_eq!(
            outcome(gateway.port, &call("any_write", "1")).await,
            "succeeded",
            "it has not outlived {name}"
        );
    }
}
