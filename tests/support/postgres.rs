//! A PostgreSQL server of one test's own, on loopback.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

pub struct Postgres {
    pub url: String,
    pub folder: tempfile::TempDir,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
}

const NOBODY: u32 = 65534;

impl Postgres {
    #[allow(dead_code, reason = "the simulation has settings of its own")]
    pub fn start() -> Self {
        Postgres::start_with("")
    }

    /// `settings` are lines of `postgresql.conf`.
    pub fn start_with(settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        std::os::unix::fs::chown(folder.path(), user, user).unwrap();
        // Below the range from which the system gives out ports, so that no connection takes it during a restart.
        let port = std::iter::repeat_with(|| fastrand::u16(10_000..30_000))
            .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
            .unwrap();
        let server = Postgres {
            url: format!("postgres://interlock:hunter2-of-the-store@127.0.0.1:{port}/postgres"),
            folder,
            user,
        };
        server.run(
            "initdb",
            &[
                "--no-sync",
                "--auth=trust",
                "--username=interlock",
                "--encoding=UTF8",
                "--locale=C",
                "data",
            ],
        );
        server.put(
            "data/postgresql.auto.conf",
            &format!(
                "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n{settings}\n"
            ),
        );
        server.control("start");
        server
    }

    pub fn put(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
            .unwrap();
        std::os::unix::fs::chown(path, self.user, self.user).unwrap();
    }

    /// `start`, or `stop` or `restart` as in a crash.
    pub fn control(&self, action: &str) {
        self.run(
            "pg_ctl",
            &[
                "--pgdata=data",
                "--log=log",
                "--mode=immediate",
                "--wait",
                action,
            ],
        );
    }

    pub fn sql(&self, statement: &str) -> String {
        self.run(
            "psql",
            &[
                "--no-psqlrc",
                "--tuples-only",
                "--no-align",
                "--command",
                statement,
                &self.url,
            ],
        )
    }

    fn command(&self, program: &str) -> Command {
        let debians = std::fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .flatten()
            .map(|version| version.path().join("bin"))
            .max();
        let mut command =
            Command::new(debians.map_or(PathBuf::from(program), |folder| folder.join(program)));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.current_dir(self.folder.path());
        command
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self
            .command(program)
            .args(arguments)
            .output()
            .expect("PostgreSQL is missing: run scripts/test, which installs it");
        assert!(
            output.status.success(),
            "{output:?} {:?}",
            std::fs::read_to_string(self.folder.path().join("log"))
        );
        String::from_utf8(output.stdout).unwrap().trim().into()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.command("pg_ctl")
            .args(["--pgdata=data", "--mode=immediate", "stop"])
            .output()
            .ok();
    }
}
