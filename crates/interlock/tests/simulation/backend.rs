//! A backend that loses requests and replies, and commits late. Only one of its tools deduplicates.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use interlock_engine::{Attempt, Capability, Output, Report, Signal};

use crate::dice::Sim;
use crate::node::Node;
use crate::sabotage::Sabotage;
use crate::truth::{Effect, request_of};

pub struct Tool {
    pub name: String,
    pub node: Arc<Node>,
}

fn http(status: u16, body: &str) -> Report {
    Report::answered(
        Signal::HttpStatus(status),
        Output::from_body(body.as_bytes()),
    )
}

fn argument(attempt: &Attempt, name: &str) -> String {
    let value = attempt.arguments.get(name);
    value
        .map(|value| value.to_plain_text().into_owned())
        .unwrap_or_default()
}

#[async_trait]
impl Capability for Tool {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let sim = &self.node.sim;
        sim.truth().judge_attempt(&self.name, &attempt.call_id);
        if !self.reach_the_wire(&attempt).await {
            sim.truth().note("denied_at_the_wire");
            return Report::denied();
        }
        if sim.strikes("unreachable", 8) {
            return Report::NotSent {
                reason: "refused".into(),
            };
        }
        if sim.strikes("lost_request", 8) {
            return Report::NoAnswer {
                reason: "reset".into(),
            };
        }
        if self.name == "find" {
            let found = sim.truth().has_effect(&argument(&attempt, "id"));
            sim.pause(300).await;
            return http(200, &format!(r#"{{"found":{found}}}"#));
        }
        if let Some(body) = self.look_up(&attempt) {
            sim.pause(300).await;
            return http(200, &body);
        }
        if sim.strikes("busy", 8) {
            return http(429, "");
        }
        if self.name == "followed" {
            if !sim.strikes("job_failed", 3) {
                tokio::spawn(self.land(&attempt));
            }
            return http(
                if sim.strikes("lost_reply", 8) {
                    504
                } else {
                    202
                },
                "{}",
            );
        }
        let landing = tokio::spawn(self.land(&attempt));
        if sim.strikes("lost_reply", 5) {
            return http(504, "");
        }
        landing.await.unwrap();
        self.node.step().await;
        http(200, "{}")
    }
}

impl Tool {
    /// The answer of a read of an order or a job. `None` for any other tool.
    fn look_up(&self, attempt: &Attempt) -> Option<String> {
        let sim = &self.node.sim;
        if self.name == "job" {
            let id = argument(attempt, "id");
            let mut truth = sim.truth();
            if truth.has_effect(&id) {
                truth.note("job_done");
                return Some(r#""done""#.into());
            }
            return Some(
                if truth.may_yet_have_effect(&id) {
                    r#""running""#
                } else {
                    r#""failed""#
                }
                .into(),
            );
        }
        if self.name != "peek" && self.name != "fallback" {
            return None;
        }
        let is_open = !sim.one_in(8);
        let mut truth = sim.truth();
        let effects = truth.effects_on(&attempt.caller.tenant, &argument(attempt, "order"));
        let mut at = self.node.now();
        if sim.sabotage == Sabotage::CachedFacts {
            at = *truth.world.first_read_at.get_or_insert(at);
        }
        Some(format!(
            r#"{{"is_open":{is_open},"effects":{effects},"at":{at}}}"#
        ))
    }

    /// Waits as for a slot or a connection, during which the gateway may freeze.
    async fn reach_the_wire(&self, attempt: &Attempt) -> bool {
        let sim = &self.node.sim;
        attempt.wire.connecting();
        if sim.strikes("freeze", 8) {
            self.node.freeze(sim.up_to(14_000));
        } else if sim.strikes("slow_slot", 8) {
            sim.pause(8000).await;
        }
        self.node.step().await;
        attempt.wire.may_send() || sim.sabotage == Sabotage::NoPermitAtTheWire
    }

    fn land(&self, attempt: &Attempt) -> impl Future<Output = ()> + use<> {
        let sim: Sim = self.node.sim.clone();
        // The contract of `final` promises that nothing lands after its read.
        let is_late =
            self.name == "followed" || (self.name != "final" && sim.strikes("late_effect", 6));
        let delay = if is_late {
            Duration::from_secs(1) + sim.up_to(15_000)
        } else {
            sim.up_to(50)
        };
        let effect = Effect {
            tool: self.name.clone(),
            call_id: attempt.call_id.clone(),
            tenant: attempt.caller.tenant.clone(),
            order: argument(attempt, "order"),
            cents: argument(attempt, "cents"),
            seen: argument(attempt, "seen"),
            request: request_of(&attempt.caller),
        };
        sim.truth().landing.push(effect.call_id.clone());
        async move {
            tokio::time::sleep(delay).await;
            let mut truth = sim.truth();
            let place = truth
                .landing
                .iter()
                .position(|id| *id == effect.call_id)
                .unwrap();
            truth.landing.remove(place);
            if effect.tool != "deduplicated" || !truth.has_effect(&effect.call_id) {
                truth.judge_effect(effect);
            }
        }
    }
}
