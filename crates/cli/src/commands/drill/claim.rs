//! What a contract claims of its backend, and what a drill finds of that.

use interlock_contract::Tool;
use interlock_json::ObjectWriter;

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    Idempotency,
    Reconcile,
    Rollback,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Held,
    Broken,
    Untried,
}

pub struct Finding {
    pub claim: Claim,
    pub verdict: Verdict,
    pub evidence: String,
}

impl Claim {
    pub fn all_of(tool: &Tool) -> Vec<Claim> {
        let claims = [
            tool.idempotency
                .makes_resending_safe()
                .then_some(Claim::Idempotency),
            tool.reconcile().map(|_| Claim::Reconcile),
            tool.rollback.as_ref().map(|_| Claim::Rollback),
        ];
        claims.into_iter().flatten().collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Claim::Idempotency => "idempotency",
            Claim::Reconcile => "reconcile",
            Claim::Rollback => "rollback",
        }
    }

    pub fn held(self, evidence: &str) -> Finding {
        self.found(Verdict::Held, evidence)
    }

    pub fn broken(self, evidence: &str) -> Finding {
        self.found(Verdict::Broken, evidence)
    }

    pub fn untried(self, why: &str) -> Finding {
        self.found(Verdict::Untried, why)
    }

    fn found(self, verdict: Verdict, evidence: &str) -> Finding {
        Finding {
            claim: self,
            verdict,
            evidence: evidence.into(),
        }
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Held => "held",
            Verdict::Broken => "broken",
            Verdict::Untried => "untried",
        }
    }
}

impl Finding {
    pub fn to_json(&self, tool: &str) -> ObjectWriter {
        ObjectWriter::new()
            .field("tool", tool)
            .field("claim", self.claim.name())
            .field("verdict", self.verdict.name())
            .field("evidence", &self.evidence)
    }
}
