//! A gateway inside your own process.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use interlock_engine::{Action, RunName};
use interlock_runtime::{Runtime, environment};

use crate::answer::Answer;
use crate::call::Call;
use crate::decision::{Decision, Resolution};
use crate::error::Error;
use crate::events::{Cursor, Events};
use crate::finish::{Finish, Verdict};
use crate::pause::Pause;
use crate::registry::Registry;
use crate::user::User;

/// A catalog with its plugins and its ledger. It needs a tokio runtime.
pub struct Gateway {
    runtime: Runtime,
    registry: Arc<Registry>,
}

impl Gateway {
    /// Loads a catalog, opens its store and starts its plugins.
    pub async fn open(catalog: impl AsRef<Path>) -> Result<Self, Error> {
        Gateway::start(Registry::new(catalog)).await
    }

    /// As [`Gateway::open`], with what has been added to the registry.
    pub async fn start(registry: Registry) -> Result<Self, Error> {
        let catalog = registry.load().map_err(Error::start)?;
        let opening = Runtime::open_whole(catalog, Default::default(), &environment, &registry);
        let runtime = opening.await.map_err(Error::start)?;
        runtime.start_serving().await;
        Ok(Gateway {
            runtime,
            registry: Arc::new(registry),
        })
    }

    /// Reads the catalog again, and returns once it serves. Calls that have begun end on the old
    /// one. After an error nothing has changed.
    pub async fn reload(&self) -> Result<(), Error> {
        let registry = self.registry.clone();
        let reloading = self
            .runtime
            .reload(move || registry.load(), &environment, &*self.registry);
        reloading.await.map_err(Error::start)
    }

    /// The agent's tools as a JSON array of MCP definitions, or `None` if there is no such agent.
    /// They are those of a user with no name and no claims; see [`Gateway::tools_for`].
    pub fn tools(&self, agent: &str) -> Option<String> {
        self.tools_for(&User::of(agent))
    }

    /// As [`Gateway::tools`], with only the tools that `available_when` gives this user.
    pub fn tools_for(&self, user: &User) -> Option<String> {
        let generation = self.runtime.engine.generation();
        Some(generation.mcp_tools_for(&user.0)?.to_string())
    }

    /// Holds a call to its contract. A refusal or a failure is an answer too.
    ///
    /// If the future is dropped, a write goes on to its recorded end.
    pub async fn call(&self, call: Call) -> Answer {
        Answer(self.runtime.engine.call(call.0).await)
    }

    /// Judges an agent's final message against its run's calls, and closes the run if they bear it out.
    pub async fn finish(&self, finish: Finish) -> Result<Verdict, Error> {
        let run = RunName::Named(finish.run);
        let judged = self
            .runtime
            .engine
            .finish(&finish.caller, &run, &finish.message, finish.after)
            .await;
        judged.map(Verdict).map_err(Error::store)
    }

    /// Takes back a call of this user's that still waits for its approval.
    pub async fn withdraw(&self, user: &User, call_id: &str) -> Result<Answer, Error> {
        let withdrawn = self.runtime.engine.withdraw_own(&user.0, call_id).await;
        withdrawn.map(Answer).map_err(Error::refused)
    }

    /// Gives this user's own approval to a call of theirs that has `by: subject`.
    pub async fn confirm(&self, user: &User, call_id: &str) -> Result<Answer, Error> {
        let confirmed = self.runtime.engine.confirm_own(&user.0, call_id).await;
        confirmed.map(Answer).map_err(Error::refused)
    }

    /// Stops these calls on every gateway of the ledger, within a second. Gives the pause's id.
    pub async fn pause(&self, pause: Pause, decision: Decision) -> Result<String, Error> {
        let made = self.runtime.engine.pause(pause.0, decision.0).await;
        made.map(|pause| pause.id).map_err(Error::refused)
    }

    /// The ids of the pauses that hold, newest first.
    pub async fn pauses(&self) -> Result<Vec<String>, Error> {
        let pauses = self.runtime.engine.pauses().await.map_err(Error::store)?;
        Ok(pauses.into_iter().map(|pause| pause.id).collect())
    }

    /// Lifts a pause.
    pub async fn unpause(&self, id: &str, decision: Decision) -> Result<(), Error> {
        let engine = &self.runtime.engine;
        let pause = engine.find_pause(id).await.map_err(Error::refused)?;
        engine
            .lift(pause, decision.0)
            .await
            .map(drop)
            .map_err(Error::refused)
    }

    /// The events after the cursor `after`, or from the oldest. It waits up to `patience` for the
    /// first.
    pub async fn events(&self, after: Option<Cursor>, patience: Duration) -> Result<Events, Error> {
        let after = after.map_or(0, i64::from);
        let page = self.runtime.engine.events(after, patience).await;
        page.map(Events).map_err(Error::store)
    }

    /// Lets a pending call run, once. It waits up to two seconds for the call to end, and gives its
    /// answer as it then stands.
    ///
    /// ```no_run
    /// use interlock::{Call, Decision, Gateway, Status};
    ///
    /// # async fn example(gateway: Gateway, call: Call) -> Result<(), interlock::Error> {
    /// let mut answer = gateway.call(call).await;
    /// if answer.status() == Status::Pending {
    ///     answer = gateway.approve(answer.id(), Decision::by("dana")).await?;
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub async fn approve(&self, call_id: &str, decision: Decision) -> Result<Answer, Error> {
        self.decide(call_id, Action::Approve, decision).await
    }

    /// Refuses a pending call.
    pub async fn deny(&self, call_id: &str, decision: Decision) -> Result<Answer, Error> {
        self.decide(call_id, Action::Deny, decision).await
    }

    /// Settles a call whose outcome is unknown, once someone has looked at the backend.
    pub async fn resolve(
        &self,
        call_id: &str,
        resolution: Resolution,
        decision: Decision,
    ) -> Result<Answer, Error> {
        self.decide(call_id, resolution.action()?, decision).await
    }

    /// Frees the identity of a write that has succeeded, so that the same operation can be made a
    /// second time.
    pub async fn release(&self, call_id: &str, decision: Decision) -> Result<Answer, Error> {
        self.decide(call_id, Action::Release, decision).await
    }

    /// Undoes a write that has succeeded, by its contract's `rollback`. It gives the answer of the
    /// compensating call: the write is rolled back if that has succeeded.
    pub async fn rollback(&self, call_id: &str, decision: Decision) -> Result<Answer, Error> {
        let undone = self.runtime.engine.roll_back(call_id, decision.0).await;
        let (_, compensation) = undone.map_err(Error::refused)?;
        Ok(self.fit_for_a_model(compensation))
    }

    /// Waits up to 25 seconds for the calls in flight, and stops the plugins.
    pub async fn close(self) {
        self.runtime.close().await;
    }

    async fn decide(
        &self,
        call_id: &str,
        action: Action,
        decision: Decision,
    ) -> Result<Answer, Error> {
        let decided = self
            .runtime
            .engine
            .decide(call_id, action, decision.0)
            .await;
        Ok(self.fit_for_a_model(decided.map_err(Error::refused)?.answer()))
    }

    fn fit_for_a_model(&self, answer: interlock_engine::Answer) -> Answer {
        Answer(self.runtime.engine.generation().trim(answer))
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").finish_non_exhaustive()
    }
}
