//! Takes a backend's tokens out of its replies, so that none reaches a model or the ledger.

use std::sync::Arc;

use async_trait::async_trait;
use interlock_contract::Secrets;
use interlock_engine::{Attempt, Capability, Output, Report};
use interlock_json::{Json, RawJson, WriteJson};

use crate::remote::Remote;

pub(crate) struct MaskingTokens {
    remote: Remote,
    inner: Arc<dyn Capability>,
}

impl MaskingTokens {
    /// `inner` itself, if `remote` has no tokens.
    pub fn around(inner: Arc<dyn Capability>, remote: &Remote) -> Arc<dyn Capability> {
        if remote.source().is_none() {
            return inner;
        }
        let remote = remote.clone();
        Arc::new(MaskingTokens { remote, inner })
    }
}

#[async_trait]
impl Capability for MaskingTokens {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let remote = self.remote.as_user(self.remote.user_of(&attempt.caller));
        // The token that is about to be used may be replaced twice before a slow reply comes.
        let mut secrets = remote.secrets();
        let mut report = self.inner.attempt(attempt).await;
        secrets.add_all(&remote.secrets());
        mask(&mut report, &secrets);
        report
    }

    fn quarantine(&self) -> Option<String> {
        self.inner.quarantine()
    }

    fn destination(&self) -> String {
        self.inner.destination()
    }
}

fn mask(report: &mut Report, secrets: &Secrets) {
    match report {
        Report::Answered(reply) => {
            if let Some(Output::Value(json) | Output::Mcp(json)) = &mut reply.output {
                mask_json(json, secrets);
            }
            reply.remark = reply.remark.as_ref().map(|remark| secrets.mask(remark));
            reply
                .headers
                .values_mut()
                .for_each(|value| secrets.mask_json(value));
        }
        Report::NotSent { reason } | Report::NoAnswer { reason } => *reason = secrets.mask(reason),
        _ => {}
    }
}

fn mask_json(json: &mut RawJson, secrets: &Secrets) {
    // Some writers escape each slash.
    if secrets.are_in(&json.as_str().replace("\\/", "/")) {
        let mut parsed = json.parse().unwrap_or(Json::from(Secrets::MASK));
        secrets.mask_json(&mut parsed);
        *json = parsed.to_raw();
    }
}
