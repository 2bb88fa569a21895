//! Works out what the observed rules would do to a call, before it is admitted.
//!
//! It reads for itself and commits for itself. All that it hands on is a note in the call's intent.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Amount, Expression, Facts, HistoryNeed, PastCall, Rules, Variables};
use interlock_ledger::{
    Candidate, Charge, Commit, CommitError, History, Intent, MemberQuery, Observed, Query, RunKey,
    Status, code,
};
use tokio::time::{Instant, timeout_at};

use super::prepare::Prepared;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::job::Job;
use crate::observer::Happening;

/// The longest that a call waits for the facts of its observed rules, and then for the store.
const PATIENCE: Duration = Duration::from_secs(2);

/// What observing one call has found, and what it has added to budgets.
#[derive(Default)]
pub(super) struct Watch {
    found: Vec<Observed>,
    charges: Vec<Charge>,
}

struct Watcher<'a> {
    engine: &'a Engine,
    job: &'a Job,
    intent: Intent,
    variables: Variables,
    has_facts: bool,
    has_run: bool,
    /// It is neither a repeat nor refused already, so limits and budgets count it.
    is_counted: bool,
    watch: Watch,
}

impl Engine {
    pub(super) async fn observe(&self, prepared: &mut Prepared) -> Watch {
        let Ok(job) = &prepared.job else {
            return Watch::default();
        };
        let is_refused = matches!(prepared.clearance, Some(Err(_)));
        let candidate = &mut prepared.candidate;
        let observing = &job.tool.contract.observing;
        let now = self.ledger.now();
        let deadline = Instant::now() + PATIENCE;
        let reading = timeout_at(deadline, self.read_observed_facts(job, &candidate.id, now));
        let loading = timeout_at(deadline, self.earlier_calls(job, candidate.run.as_ref()));
        let matching = timeout_at(deadline, self.has_earlier_twin(job, candidate));
        let (facts, calls, is_repeat) = tokio::join!(reading, loading, matching);
        let facts = facts.ok().and_then(Result::ok);
        let mut watcher = Watcher {
            engine: self,
            job,
            has_facts: facts.is_some(),
            has_run: candidate.run.is_some(),
            is_counted: !is_refused && is_repeat != Ok(true),
            variables: variables_of(job, facts.unwrap_or_default(), &candidate.id, now),
            intent: Intent {
                at: now,
                run: candidate.run.as_ref().map(|run| run.id.clone()),
                ..Intent::clone(&candidate.intent)
            },
            watch: Watch::default(),
        };
        if let Ok(Some(calls)) = calls {
            watcher.variables = watcher.variables.with_calls(calls);
        }
        let judging = async {
            for rules in observing
                .rules
                .iter()
                .filter(|rules| rules.apply_to(&job.caller.agent))
            {
                watcher.judge(rules).await;
            }
        };
        timeout_at(Instant::now() + PATIENCE, judging).await.ok();
        candidate
            .intent_mut()
            .observed
            .clone_from(&watcher.watch.found);
        watcher.watch
    }

    /// A call that took no effect of its own gives back what it had added to budgets.
    pub(super) fn end_watch(&self, watch: Watch, answer: &Answer) {
        if !answer.replayed {
            for observed in &watch.found {
                self.tell(Happening::Observed {
                    tool: &answer.tool,
                    observed,
                });
            }
        }
        let took_no_effect =
            answer.replayed || matches!(answer.status, Status::Refused | Status::Failed);
        if took_no_effect && !watch.charges.is_empty() {
            let refund = |charge: &Charge| Charge {
                amount: charge.amount.negated(),
                ..*charge
            };
            let commit = Commit {
                charges: watch.charges.iter().map(refund).collect(),
                ..Commit::default()
            };
            let ledger = self.ledger.clone();
            self.tasks
                .spawn(async move { ledger.commit_alone(commit).await });
        }
    }

    async fn has_earlier_twin(&self, job: &Job, candidate: &Candidate) -> bool {
        let contract = &job.tool.contract;
        if !contract.is_write() || contract.is_keyless_write() {
            return false;
        }
        let earlier = self
            .ledger
            .load(Query {
                run: None,
                ..candidate.query()
            })
            .await;
        earlier.is_ok_and(|found| {
            found
                .calls
                .iter()
                .any(|call| !matches!(call.status(), Status::Refused | Status::Failed))
        })
    }

    /// `None` if no observed rule reads them, or they cannot be had.
    async fn earlier_calls(&self, job: &Job, run: Option<&RunKey>) -> Option<Vec<PastCall>> {
        let expressions = job.tool.contract.observing.expressions();
        let need = Arc::new(HistoryNeed::merge_all(
            expressions.filter_map(Expression::history_need),
        )?);
        let query = Query {
            run: Some(run?.clone()),
            members: Some(MemberQuery {
                since: 0,
                tools: need.tools.clone().map(Vec::from_iter),
                with_outputs: need.results,
            }),
            ..Query::default()
        };
        // No rule made its reads wait for their record.
        self.flush().await;
        let snapshot = self.ledger.load(query).await.ok()?;
        let mut history = History::new(need.clone());
        history.catch_up(&snapshot.members, 0);
        Some(history.view(Some(&need)).calls_but(""))
    }
}

/// With each late bind that these facts give a value.
fn variables_of(job: &Job, facts: Facts, call_id: &str, now: i64) -> Variables {
    let job = Job {
        facts: Some(Arc::new(facts)),
        ..job.clone()
    };
    let variables = job.variables(call_id, now);
    let mut arguments = job.all_arguments();
    for (name, value) in job.tool.contract.late_binds() {
        if let Ok(value) = value.value(&variables) {
            arguments.insert(name, value);
        }
    }
    variables.with_object("args", &arguments)
}

impl Watcher<'_> {
    async fn judge(&mut self, rules: &Rules) {
        let found_before = self.watch.found.len();
        if let Some(when) = rules
            .available_when
            .as_ref()
            .filter(|when| when.holds(&self.variables) != Ok(true))
        {
            self.note(
                rules.name_of(&format!("available when {}", when.one_line())),
                code::UNKNOWN_TOOL,
            );
        }
        for check in &rules.checks {
            if check.that.holds(&self.variables) != Ok(true) {
                self.note(
                    rules.name_of(&check.that.one_line()),
                    self.code_of(&check.that),
                );
            }
        }
        // A call that a policy refuses asks nobody, and counts toward nothing.
        if self.watch.found.len() > found_before && rules.policy.is_some() {
            return;
        }
        if let Some(approval) = &rules.approval
            && approval
                .when
                .iter()
                .all(|when| when.holds(&self.variables) != Ok(false))
        {
            self.note(rules.name_of("approval"), code::APPROVAL_REQUIRED);
        }
        if self.is_counted {
            self.count(rules).await;
            self.charge(rules).await;
        }
    }

    async fn count(&mut self, rules: &Rules) {
        for limit in &rules.rate_limits {
            let commit = Commit::counting(limit, rules.policy.as_deref(), &self.intent);
            if let Err(CommitError::Limited { .. }) = self.engine.ledger.commit_alone(commit).await
            {
                self.note(rules.name_of(&limit.in_words()), code::RATE_LIMITED);
            }
        }
    }

    async fn charge(&mut self, rules: &Rules) {
        for spending in &rules.spends {
            let budget = &*spending.budget;
            let name = rules.name_of(&format!("the budget {}", budget.name));
            let Ok(amount) =
                Amount::of(&spending.amount.value(&self.variables).unwrap_or_default())
            else {
                self.note(name, self.code_of(&spending.amount));
                continue;
            };
            let retention = self.job.generation.catalog.retention;
            // Other tools may be held to an enforced budget, and must find it as they left it.
            let sum = if budget.is_observed {
                budget
            } else {
                &budget.observed_twin()
            };
            let commit = Commit::charging(sum, amount, &self.intent, retention);
            let charges = commit.charges.clone();
            match self.engine.ledger.commit_alone(commit).await {
                Ok(()) => self.watch.charges.extend(charges),
                Err(CommitError::OverBudget(_)) if budget.asks_when_over => {
                    self.note(name, code::APPROVAL_REQUIRED)
                }
                Err(CommitError::OverBudget(_)) => self.note(name, code::BUDGET_EXCEEDED),
                Err(error) => tracing::warn!("an observed budget could not be added up: {error}"),
            }
        }
    }

    /// The code for a rule that does not hold, or has no value.
    fn code_of(&self, rule: &Expression) -> &'static str {
        if rule.reads("facts") && !self.has_facts {
            code::FACT_UNAVAILABLE
        } else if rule.reads("calls") && !self.has_run {
            code::RUN_REQUIRED
        } else {
            code::CHECK_FAILED
        }
    }

    fn note(&mut self, rule: String, code: &str) {
        self.watch.found.push(Observed {
            rule,
            code: code.into(),
        });
    }
}
