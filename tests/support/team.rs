//! A gateway with a team's credentials. Each key is its holder's name.

use interlock_contract::Digest;
use serde_json::Value;

use super::gateway::Response;
use super::{Backend, Gateway, Project};

pub struct Team {
    pub project: Project,
    pub gateway: Gateway,
    pub backend: Backend,
}

impl Team {
    /// `rest` follows `tools:`, and the tool `echo`.
    pub async fn start(rest: &str) -> Self {
        let backend = Backend::start().await;
        let project = Project::with_catalog(&backend.catalog(&format!("{rest}\n{}", Team::auth())));
        Team {
            gateway: project.serve().await,
            project,
            backend,
        }
    }

    pub fn auth() -> String {
        let entry = |name: &str, rest: &str| {
            format!(
                "    - {{ name: {name}, sha256: '{}', {rest} }}\n",
                Digest::of_key(name)
            )
        };
        let dana_as_caller = entry("dana", "tenant: acme").replace(
            &Digest::of_key("dana").to_string(),
            &Digest::of_key("dana-calling").to_string(),
        );
        [
            "auth:\n  keys:\n",
            &entry("bot", "tenant: acme"),
            &entry("globex-bot", "tenant: globex"),
            &entry("web-app", "tenant: acme, delegate: true"),
            &entry("platform", "delegate: true"),
            &dana_as_caller,
            "  operators:\n",
            &entry("dana", "groups: [finance]"),
            &entry("eli", "groups: [finance]"),
            &entry("olga", "groups: [oncall]"),
            &entry("omar", "groups: [oncall]"),
            &entry("acme-admin", "tenants: [acme]"),
        ]
        .concat()
    }

    /// `who` is a key, and after an `@` the user that it names.
    pub async fn send(&self, who: &str, route: &str, body: &str) -> Response {
        let (key, user) = who
            .split_once('@')
            .map_or((who, None), |(key, user)| (key, Some(user)));
        let bearer = format!("Bearer {key}");
        let mut headers = vec![("Authorization", bearer.as_str())];
        headers.extend(user.map(|user| ("Interlock-Subject", user)));
        self.gateway.send(route, &headers, body).await
    }

    pub async fn call(&self, who: &str, tool: &str, arguments: &str) -> Value {
        let body = format!(r#"{{"tool":"{tool}","run":"r","arguments":{arguments}}}"#);
        self.send(who, "POST /v1/agents/default/calls", &body)
            .await
            .json()
    }

    pub async fn id_of(&self, who: &str, tool: &str, arguments: &str) -> String {
        self.call(who, tool, arguments).await["id"]
            .as_str()
            .unwrap()
            .into()
    }

    pub async fn act(&self, who: &str, id: &str, action: &str) -> Response {
        self.send(who, &format!("POST /v1/admin/calls/{id}/{action}"), "")
            .await
    }

    /// The call, once it has settled.
    pub async fn end_of(&self, who: &str, id: &str) -> Value {
        self.send(
            who,
            &format!("GET /v1/agents/default/calls/{id}?wait=60s"),
            "",
        )
        .await
        .json()
    }
}
