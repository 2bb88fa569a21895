//! A backend that loses requests and replies, and commits late. Only one of its tools deduplicates.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use interlock_engine::{Attempt, Capability, Output, Report, Signal};

use crate::node::Node;
use crate::truth::Effect;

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

#[async_trait]
impl Capability for Tool {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let sim = self.node.sim.clone();
        let argument = |name| {
            attempt
                .arguments
                .get(name)
                .map(|value| value.to_plain_text().into_owned())
                .unwrap_or_default()
        };
        self.node.step().await;
        if sim.strikes("unreachable", 12) {
            return Report::NotSent {
                reason: "refused".into(),
            };
        }
        if sim.strikes("lost_request", 10) {
            return Report::NoAnswer {
                reason: "reset".into(),
            };
        }
        if self.name == "find" {
            let found = sim.truth().has_effect(&argument("id"));
            sim.pause(300).await;
            return http(200, &format!(r#"{{"found":{found}}}"#));
        }
        if sim.strikes("busy", 10) {
            return http(429, "");
        }

        // The contract of `final` promises that nothing lands after the read.
        let is_late = self.name != "final" && sim.strikes("late_commit", 8);
        let delay = Duration::from_millis(if is_late {
            1000 + sim.below(15_000)
        } else {
            sim.below(50)
        });
        let effect = Effect {
            tool: self.name.clone(),
            call_id: attempt.call_id.clone(),
            operation: argument("order"),
            cents: argument("cents"),
        };
        sim.truth().landing.push(effect.call_id.clone());
        let landing = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            let mut truth = sim.truth();
            let place = truth
                .landing
                .iter()
                .position(|id| *id == effect.call_id)
                .unwrap();
            truth.landing.remove(place);
            if effect.tool != "deduplicated" || !truth.has_effect(&effect.call_id) {
                truth.commit(effect);
            }
        });
        if self.node.sim.strikes("lost_reply", 6) {
            return http(504, "");
        }
        landing.await.unwrap();
        self.node.step().await;
        http(200, "{}")
    }
}
