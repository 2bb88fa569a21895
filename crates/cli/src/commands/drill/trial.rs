//! One call, taken through each of its contract's claims.

use std::cell::Cell;
use std::time::Duration;

use interlock_contract::Next;
use interlock_engine::{Report, Signal, Status};
use interlock_json::Object;
use tokio::time::{Instant, sleep};

use super::claim::{Claim, Finding, Verdict};
use super::rig::{Held, Rig, error_of};

/// How long a backend gets to show a change.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a count is watched for an effect that should not come.
const WATCH: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub struct Tried {
    pub findings: Vec<Finding>,
    /// What the drill could not undo.
    pub left_behind: Option<String>,
}

/// A number of effects, or why there is none.
type Effects = Result<i64, String>;

struct Trial<'a> {
    rig: &'a mut Rig,
    call_id: String,
    /// The count before anything was sent.
    before: Effects,
    /// How long the count took to show the first effect.
    lag: Cell<Duration>,
}

/// Fails with the reason why nothing could be tried.
pub async fn run(rig: &mut Rig) -> Result<Tried, String> {
    let (example, held) = first_accepted(rig).await?;
    let call_id = held.attempt.call_id.clone();
    let before = match &rig.tool.effect_count {
        Some(_) => rig
            .engine
            .count_effects(&call_id)
            .await
            .map_err(|why| format!("Effects cannot be counted: {why}.")),
        None => Err(
            "Effects cannot be counted. Add `drill: { count: { tool, arguments, value } }`.".into(),
        ),
    };
    Trial {
        rig,
        call_id,
        before,
        lag: Cell::default(),
    }
    .run(&example, held)
    .await
}

async fn first_accepted(rig: &mut Rig) -> Result<(Object, Held), String> {
    let mut refusal = String::new();
    for example in rig.tool.description.examples.clone() {
        match rig.begin(&example).await {
            Ok(held) => return Ok((example, held)),
            Err(why) => refusal = why,
        }
    }
    Err(format!("No example could be sent. {refusal}"))
}

impl Trial<'_> {
    async fn run(mut self, example: &Object, held: Held) -> Result<Tried, String> {
        let claims = Claim::all_of(&self.rig.tool);
        let resends = claims.contains(&Claim::Idempotency) && self.before.is_ok();
        let reconciles = claims.contains(&Claim::Reconcile);
        if !resends && !reconciles && !claims.contains(&Claim::Rollback) {
            return Err(self.before.err().unwrap_or_default());
        }
        let mut said_before = Ok(false);
        if reconciles {
            said_before = self.rig.engine.says_it_happened(&self.call_id).await;
        }
        let mut reports = match resends {
            true => <[_; 2]>::from(tokio::join!(
                self.rig.send(&held.attempt),
                self.rig.send(&held.attempt)
            ))
            .into(),
            false => vec![self.rig.send(&held.attempt).await],
        };
        let mut reconciled = None;
        if reconciles && reports.iter().any(is_success) {
            reconciled = Some(self.reconcile(said_before).await);
        }
        let mut effects = self.settled_effects().await;
        let mut findings = Vec::new();
        if claims.contains(&Claim::Idempotency) {
            let at_once = effects.clone();
            if resends && reports.iter().any(is_success) {
                reports.push(self.rig.send(&held.attempt).await);
                effects = self.settled_effects().await;
            }
            findings.push(idempotency(&at_once, &effects, &reports));
        }
        reports.sort_by_key(|report| !is_success(report));
        let answer = held.end_with(reports.remove(0)).await?;
        if answer.status != Status::Succeeded {
            return Ok(self.without_success(&claims, findings, &error_of(&answer), &effects));
        }
        findings.extend(reconciled.map(|finding| match effects {
            Ok(0) if finding.verdict == Verdict::Broken => {
                Claim::Reconcile.untried("The write was answered, and no effect was counted.")
            }
            _ => finding,
        }));
        if claims.contains(&Claim::Rollback) {
            findings.push(self.rollback(&effects).await);
            if resends
                && matches!((self.effects().await, &effects), (Ok(now), Ok(before)) if now > *before)
            {
                findings[0] = Claim::Idempotency
                    .broken("More effects showed later: the backend does not deduplicate.");
            }
            self.undo_duplicates(example, reports).await;
            effects = self.effects().await;
        }
        let is_undone = self
            .rig
            .engine
            .find(&self.call_id)
            .await
            .is_ok_and(|call| call.status == Status::RolledBack);
        Ok(Tried {
            findings,
            left_behind: self.left_behind(&effects, is_undone),
        })
    }

    /// Two effects break a claim however the sends were answered. Nothing else is shown.
    fn without_success(
        &self,
        claims: &[Claim],
        mut findings: Vec<Finding>,
        error: &str,
        effects: &Effects,
    ) -> Tried {
        findings.retain(|finding| finding.verdict == Verdict::Broken);
        let why = format!("The write did not succeed. {error}");
        findings.extend(
            claims[findings.len()..]
                .iter()
                .map(|claim| claim.untried(&why)),
        );
        Tried {
            findings,
            left_behind: self.left_behind(effects, false),
        }
    }

    async fn effects(&self) -> Effects {
        let before = self.before.clone()?;
        let now = self.rig.engine.count_effects(&self.call_id).await;
        Ok(now.map_err(|why| format!("Effects cannot be counted: {why}."))? - before)
    }

    /// Gives the last count, once it is as `wanted` or `patience` has run out.
    async fn effects_until(&self, patience: Duration, wanted: impl Fn(i64) -> bool) -> Effects {
        let deadline = Instant::now() + patience;
        loop {
            let effects = self.effects().await?;
            if wanted(effects) || Instant::now() >= deadline {
                return Ok(effects);
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// A count that was slow to show one effect is given as long again to show another.
    async fn settled_effects(&self) -> Effects {
        let started = Instant::now();
        let first = self.effects_until(PATIENCE, |effects| effects != 0).await?;
        if first == 0 || !self.rig.tool.idempotency.makes_resending_safe() {
            return Ok(first);
        }
        self.lag.set(self.lag.get().max(started.elapsed()));
        self.effects_until(WATCH + self.lag.get(), |effects| effects > first)
            .await
    }

    /// Asks as the gateway would if the reply had been lost.
    async fn reconcile(&self, said_before: Result<bool, String>) -> Finding {
        let claim = Claim::Reconcile;
        let unanswered = |why| claim.untried(&format!("The read said nothing: {why}."));
        match said_before {
            Ok(false) => {}
            Ok(true) => {
                return claim
                    .broken("It said that the call had happened before anything was sent.");
            }
            Err(why) => return unanswered(why),
        }
        let after = self
            .rig
            .tool
            .reconcile()
            .map(|how| how.after)
            .unwrap_or_default();
        let waited = interlock_contract::format_duration(after);
        let replied = Instant::now();
        sleep(after).await;
        match self.rig.engine.says_it_happened(&self.call_id).await {
            Ok(true) => {
                return claim.held(&format!(
                    "It said no before the write, and yes {waited} after it."
                ));
            }
            Ok(false) => {}
            Err(why) => return unanswered(why),
        }
        while replied.elapsed() < after + PATIENCE {
            sleep(LOOK_EVERY).await;
            if self.rig.engine.says_it_happened(&self.call_id).await == Ok(true) {
                let lag = replied.elapsed().as_secs_f32();
                return claim.broken(&format!("It lags: it said no {waited} after the write, and yes only after {lag:.1} s. Raise `after`."));
            }
        }
        claim.broken(&format!(
            "It still said no {} s after a write that succeeded.",
            replied.elapsed().as_secs()
        ))
    }

    async fn rollback(&self, effects: &Effects) -> Finding {
        let claim = Claim::Rollback;
        if let Err(why) = self.undo(&self.call_id).await {
            return why;
        }
        let standing = match effects {
            Ok(1..) => effects.clone().unwrap_or_default(),
            Ok(_) => return claim.untried("The write was answered, and no effect was counted."),
            Err(why) => return claim.untried(why),
        };
        match self.effects_until(PATIENCE, |effects| effects < standing).await {
            Ok(left @ 0..) if left < standing => claim.held(&format!("One rollback took the count of effects from {standing} to {left}.")),
            Ok(left) if left > standing => claim.untried("The count of effects was still rising."),
            Ok(left) => claim.broken(&format!("The rollback was answered with success, and the count of effects went from {standing} to {left}.")),
            Err(why) => claim.untried(&why),
        }
    }

    async fn undo(&self, call_id: &str) -> Result<(), Finding> {
        let answer = self.rig.roll_back(call_id).await;
        let answer = answer.map_err(|refusal| Claim::Rollback.broken(&refusal.to_string()))?;
        let why = format!("The rollback did not succeed. {}", error_of(&answer));
        let may_pass = answer
            .error
            .is_some_and(|error| error.next == Next::RetryLater);
        match answer.status {
            Status::Succeeded => Ok(()),
            Status::Refused | Status::Failed if !may_pass => Err(Claim::Rollback.broken(&why)),
            _ => Err(Claim::Rollback.untried(&why)),
        }
    }

    /// Each further reply is given to a call that sends nothing, which is then rolled back.
    async fn undo_duplicates(&mut self, example: &Object, reports: Vec<Report>) {
        for report in reports.into_iter().filter(is_success) {
            if !matches!(self.effects().await, Ok(1..)) {
                return;
            }
            if let Ok(held) = self.rig.begin(example).await
                && let Ok(answer) = held.end_with(report).await
            {
                self.undo(&answer.id).await.ok();
            }
        }
    }

    fn left_behind(&self, effects: &Effects, is_undone: bool) -> Option<String> {
        let what = match effects {
            Ok(left @ 1..) => format!(
                "left {}",
                crate::screen::count(left.unsigned_abs() as usize, "effect")
            ),
            _ if is_undone => return None,
            _ => "may have left an effect".into(),
        };
        Some(format!(
            "The drill {what} at the backend, under the call id {}.",
            self.call_id
        ))
    }
}

fn is_success(report: &Report) -> bool {
    matches!(report, Report::Answered(reply) if reply.signal.is_success())
}

/// From the effects of two sends at once, and of a third after they had ended.
fn idempotency(at_once: &Effects, in_all: &Effects, reports: &[Report]) -> Finding {
    let claim = Claim::Idempotency;
    let is_taken = |report: &Report| matches!(report, Report::Answered(reply) if !matches!(reply.signal, Signal::HttpStatus(429 | 500..)));
    match (at_once, in_all) {
        (Err(why), _) | (_, Err(why)) => claim.untried(why),
        (Ok(first), Ok(all @ 2..)) if all > first => claim.broken(&format!("Three sends under one id had {all} effects: the backend does not deduplicate.")),
        (Ok(first @ 2..), _) => claim.broken(&format!("Two sends at once had {first} effects: the backend deduplicates only once the first has ended.")),
        (_, Ok(1)) if !reports.iter().all(is_taken) => claim.untried("One of the three sends got no answer, or a server's error."),
        (_, Ok(1)) if !reports.last().is_some_and(is_success) => claim.held(
            "Three sends under one id had one effect. The last was answered with an error, which `already_done` must recognise.",
        ),
        (_, Ok(1)) => claim.held("Two sends at once and a third after them, under one id, had one effect."),

        _ => claim.untried("No effect was counted. Check `drill.count`, and that the example changes something."),
    }
}
