//! What facts cost a write, when each is read from a backend that is far away.

use crate::gateway::{self, catalog, target};
use crate::load::Door;
use crate::upstream::FAR;
use crate::{heading, median, milliseconds};

const TOOLS: &str = "  get_far: { <<: *read, run: { plugin: api, http: POST /far } }
  pay_on_one: &checked
    <<: *write
    facts: { a: &fact { tool: get_far, arguments: { order: args.order } } }
    checks: [{ that: facts.a.order == args.order, else: No. }]
    run: { plugin: api, http: POST /echo }
  pay_on_three:
    <<: *checked
    facts: { a: *fact, b: *fact, c: *fact }
    checks: &all [{ that: 'facts.a.order == args.order && facts.b == facts.a && facts.c == facts.a', else: No. }]
  pay_on_a_chain:
    <<: *checked
    facts:
      a: *fact
      b: { tool: get_far, arguments: { order: facts.a.order } }
      c: { tool: get_far, arguments: { order: facts.b.order } }
    checks: *all";

pub async fn round_trips(upstream: u16) {
    let gateway = gateway::serve(&catalog(upstream, TOOLS)).await;
    let far = milliseconds(FAR);
    heading(&["a write with", "p50 alone, ms", "round trips"]);
    for (name, tool) in [
        ("no fact", "pay_api"),
        ("one fact", "pay_on_one"),
        ("three independent facts", "pay_on_three"),
        ("three facts that each need the last", "pay_on_a_chain"),
    ] {
        let target = target(name, Door::Calls(tool), &[&gateway]);
        let mut rounds = Vec::new();
        for _ in 0..3 {
            rounds.push(target.run(1, 1.5).await.p50);
        }
        let p50 = median(rounds);
        println!("| {name} | {p50:.1} | {:.2} |", p50 / far);
    }
}
