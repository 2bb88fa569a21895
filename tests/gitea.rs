//! The merge recipe, in front of a real Gitea.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::Child;

use crate::support::{Gateway, Project, Ran, eventually, in_repository, peers, send, verdict};

const REPOSITORY: &str = "/repos/maintainer/app";

struct Gitea {
    url: String,
    token: String,
    _process: Child,
    _home: Project,
}

impl Gitea {
    async fn start() -> Gitea {
        let home = Project::empty();
        let port = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let url = format!("http://127.0.0.1:{port}");
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"
        );
        home.write("custom/conf/app.ini", &settings);
        let gitea = |arguments: &str| {
            let mut command = home.program(peers::gitea());
            command
                .env("GITEA_WORK_DIR", home.path(""))
                .env("HOME", home.path(""));
            command.args(arguments.split(' ')).kill_on_drop(true);
            command
        };
        let mut said = String::new();
        for step in [
            "migrate",
            "admin user create --username maintainer --random-password --email maintainer@gitea.example --must-change-password=false",
            "admin user generate-access-token --username maintainer --scopes all --raw",
        ] {
            let ran = Ran::of(&mut gitea(step)).await;
            assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
            said = ran.stdout;
        }
        let process = gitea("web").stdout(Stdio::null()).spawn().unwrap();
        eventually(async || send(&url, "GET /api/healthz", &[], "").await.is_ok()).await;
        Gitea {
            url,
            // Lines of its log come first.
            token: said.trim().lines().last().unwrap().into(),
            _process: process,
            _home: home,
        }
    }

    async fn ask(&self, method: &str, path: &str, body: Value) -> Value {
        let token = format!("token {}", self.token);
        let headers = [
            ("Authorization", token.as_str()),
            ("Content-Type", "application/json"),
        ];
        let line = format!("{method} /api/v1{path}");
        let reply = send(&self.url, &line, &headers, body.to_string())
            .await
            .unwrap();
        assert!(reply.status < 300, "{line}: {}", reply.text);
        reply.json()
    }

    /// Commits a file to the branch `name`, with a green build, and gives the commit.
    async fn push(&self, name: &str, file: &str, is_new: bool) -> String {
        let branch = if is_new { "new_branch" } else { "branch" };
        let path = format!("{REPOSITORY}/contents/{file}");
        let made = self
            .ask("POST", &path, json!({ "content": "aGk=", branch: name }))
            .await;
        let commit = made["commit"]["sha"].as_str().unwrap().to_owned();
        self.report(&commit, "success").await;
        commit
    }

    async fn report(&self, commit: &str, state: &str) {
        let path = format!("{REPOSITORY}/statuses/{commit}");
        self.ask("POST", &path, json!({ "state": state, "context": "build" }))
            .await;
    }

    /// Gives its number and its head.
    async fn open_pull_request(&self, name: &str) -> (u64, String) {
        let commit = self.push(name, name, true).await;
        let wanted = json!({ "title": name, "head": name, "base": "main" });
        let opened = self
            .ask("POST", &format!("{REPOSITORY}/pulls"), wanted)
            .await;
        let number = opened["number"].as_u64().unwrap();
        self.wait_until_mergeable(number, &commit).await;
        (number, commit)
    }

    async fn pull_request(&self, number: u64) -> Value {
        self.ask("GET", &format!("{REPOSITORY}/pulls/{number}"), Value::Null)
            .await
    }

    async fn wait_until_mergeable(&self, number: u64, head: &str) {
        eventually(async || {
            let pull = self.pull_request(number).await;
            pull["mergeable"] == true && pull["head"]["sha"] == head
        })
        .await;
    }
}

async fn ask_for_merge(gateway: &Gateway, number: u64) -> String {
    let arguments = json!({ "owner": "maintainer", "repo": "app", "number": number });
    let answer = gateway
        .call("default", "merge_pull_request", &arguments.to_string())
        .await;
    assert_eq!(verdict(&answer), "pending approval_required", "{answer}");
    answer["id"].as_str().unwrap().into()
}

async fn approve(project: &Project, id: &str) -> String {
    project.run(&["calls", "approve", id]).await;
    let show = async || project.json(&["calls", "show", id]).await;
    eventually(async || !show().await["settled_at"].is_null()).await;
    verdict(&show().await)
}

#[tokio::test]
async fn only_the_approved_commit_is_merged_and_only_while_its_build_is_green() {
    let gitea = Gitea::start().await;
    let repository = json!({ "name": "app", "auto_init": true, "default_branch": "main" });
    gitea.ask("POST", "/user/repos", repository).await;
    let recipe = std::fs::read_to_string(in_repository("examples/gitea/interlock.yaml")).unwrap();
    let project = Project::with_catalog(&recipe)
        .with_env("GITEA_URL", &gitea.url)
        .with_env("GITEA_TOKEN", &gitea.token);
    let mut gateway = project.serve().await;

    // The build turns red after the approval, while no gateway runs that could send the merge.
    let (red, commit) = gitea.open_pull_request("red").await;
    let id = ask_for_merge(&gateway, red).await;
    gateway.stop().await;
    project.run(&["calls", "approve", &id]).await;
    gitea.report(&commit, "failure").await;
    gateway = project.serve().await;
    assert_eq!(approve(&project, &id).await, "refused check_failed");
    assert_eq!(gitea.pull_request(red).await["merged"], false);

    let (moved, commit) = gitea.open_pull_request("moved").await;
    let id = ask_for_merge(&gateway, moved).await;
    let shown = project.json(&["calls", "show", &id]).await;
    assert_eq!(
        shown["approval"]["shows"],
        json!({ "Title": "moved", "Into": "main", "Commit": commit })
    );
    let unseen = gitea.push("moved", "unseen", false).await;
    gitea.wait_until_mergeable(moved, &unseen).await;
    assert_eq!(approve(&project, &id).await, "refused approval_expired");
    assert_eq!(gitea.pull_request(moved).await["merged"], false);

    // A push that comes between the facts and the send is Gitea's to notice, by the bound commit.
    project.edit(
        "head_commit_id: facts.pull.head.sha",
        &format!("head_commit_id: \"'{commit}'\""),
    );
    gateway.reload(&project).await;
    let id = ask_for_merge(&gateway, moved).await;
    assert_eq!(approve(&project, &id).await, "failed head_moved");

    project.write("interlock.yaml", &recipe);
    gateway.reload(&project).await;
    let id = ask_for_merge(&gateway, moved).await;
    assert_eq!(approve(&project, &id).await, "succeeded");
    assert_eq!(gitea.pull_request(moved).await["merged"], true);
}

const COMMENTS: &str = r#"
version: 1
plugins:
  gitea: { http: { base_url: "${GITEA_URL}/api/v1/repos/maintainer/app", headers: { Authorization: "token ${GITEA_TOKEN}" } } }
tools:
  list_comments: { effect: read, description: L., input: {}, run: { plugin: gitea, http: GET /issues/1/comments } }
  comment:
    effect: write
    description: { summary: C., examples: [{ body: A drill. }] }
    input: { type: object, properties: { body: { type: string } } }
    <<: &answers { safe_in: [loop], approval: never, retry: none, rate_limit: none, on_unknown: hold }
    idempotency: { forward: { header: Idempotency-Key } }
    rollback: { tool: delete_comment, arguments: { id: result.id } }
    drill: { count: { tool: list_comments, value: size(result) } }
    run: { plugin: gitea, http: POST /issues/1/comments }
  delete_comment:
    effect: write
    description: D.
    input: { type: object, required: [id], properties: { id: { type: integer } } }
    <<: *answers
    idempotency: none
    rollback: irreversible
    run: { plugin: gitea, http: "DELETE /issues/comments/{id}" }
"#;

#[tokio::test]
async fn a_drill_shows_that_comments_are_not_idempotent_and_takes_them_away_again() {
    let gitea = Gitea::start().await;
    gitea
        .ask("POST", "/user/repos", json!({ "name": "app" }))
        .await;
    gitea
        .ask(
            "POST",
            &format!("{REPOSITORY}/issues"),
            json!({ "title": "One" }),
        )
        .await;
    let project = Project::with_catalog(COMMENTS)
        .with_env("GITEA_URL", &gitea.url)
        .with_env("GITEA_TOKEN", &gitea.token);
    let ran = project.run(&["drill", "comment", "--yes", "--json"]).await;
    assert_eq!(
        (ran.status, crate::drill::verdicts(&ran)),
        (1, "idempotency broken, rollback held".into()),
        "{ran:?}"
    );
    let left = gitea
        .ask(
            "GET",
            &format!("{REPOSITORY}/issues/1/comments"),
            Value::Null,
        )
        .await;
    assert_eq!(left, json!([]));
}
