//! A project folder with a catalog, and the binary run in it.

mod api;
mod backend;
mod gateway;
mod ledger;
mod link;
mod nginx;
pub mod peers;
mod postgres;
mod scripted;
mod stdio;
mod team;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

pub use api::Api;
pub use backend::{Backend, Seen};
pub use gateway::{Gateway, send};
pub use ledger::Ledger;
pub use link::{Faults, link_to};
pub use nginx::{Nginx, authority};
pub use postgres::{Postgres, free_port};
pub use scripted::{Scripted, gzip, reply};
pub use stdio::StdioSession;
pub use team::Team;

pub const BINARY: &str = env!("CARGO_BIN_EXE_interlock");

/// The plainest of the seven answers. A tool merges them in with `<<: *write`.
pub const WRITE: &str = "&write { effect: write, description: W., input: { type: object }, safe_in: [loop], approval: never, \
    idempotency: none, retry: none, rate_limit: none, on_unknown: hold, rollback: irreversible }";

pub struct Project {
    folder: TempDir,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        Project {
            folder: tempfile::Builder::new()
                .prefix("interlock test ")
                .tempdir()
                .unwrap(),
            env: Vec::new(),
        }
    }

    pub fn with_catalog(catalog: &str) -> Self {
        let project = Project::empty();
        std::fs::write(project.path("interlock.yaml"), catalog).unwrap();
        project
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Changes the catalog.
    pub fn edit(&self, from: &str, to: &str) {
        let text = self.read("interlock.yaml");
        assert!(text.contains(from), "{from} is not in {text}");
        self.write("interlock.yaml", &text.replace(from, to));
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Any program, in the project's folder, with a state directory of its own.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        // Every peer is on loopback, for which the gateway makes no exception.
        for proxy in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
            command.env_remove(proxy).env_remove(proxy.to_lowercase());
        }
        command
            .current_dir(self.folder.path())
            .env("XDG_STATE_HOME", self.path("state"))
            .envs(self.env.clone());
        command
            .env("PATH", peers::search_path())
            .env("OTEL_SDK_DISABLED", "true")
            .env_remove("INTERLOCK_LOG")
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments)).await
    }

    /// Runs a command with `--json`.
    pub async fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).await.json()
    }

    pub async fn serve(&self) -> Gateway {
        Gateway::start(self.command(&["serve", "--listen", "127.0.0.1:0"])).await
    }
}

impl Ran {
    pub async fn of(command: &mut Command) -> Ran {
        let output = bounded(command.output()).await.unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Ran {
            status: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

/// Turns a hang into a failure. It is no measure of speed.
pub async fn bounded<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), work)
        .await
        .expect("it hangs")
}

pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    bounded(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

/// An answer's status, whether it is a replay, and its error's code.
pub fn verdict(answer: &Value) -> String {
    let replayed = (answer["replayed"] == true).then_some("replayed");
    [
        answer["status"].as_str(),
        replayed,
        answer["error"]["code"].as_str(),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>()
    .join(" ")
}

/// Signals a process that the test started.
pub async fn signal(name: &str, process: u32) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {process}")])
            .status()
            .await
            .unwrap()
            .success()
    );
}

/// An orphan that nobody reaps stays in the table as a zombie.
pub async fn is_alive(process: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", process.trim()])
        .output()
        .await
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|state| *state != b'Z')
}

/// A path in the repository.
pub fn in_repository(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A path in the public data sets.
pub fn outside_data(path: &str) -> String {
    format!(
        "{}/{path}",
        std::env::var("INTERLOCK_TEST_DATA").expect("INTERLOCK_TEST_DATA is not set")
    )
}
