//! A PostgreSQL server of one test's own, on loopback.

#![allow(dead_code, reason = "each suite that includes this uses a part of it")]

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub struct Postgres {
    pub url: String,
    pub port: u16,
    pub folder: tempfile::TempDir,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
}

/// It ends when it is dropped.
pub struct PgBouncer(Child);

const NOBODY: u32 = 65534;
const MISSING: &str = "a program is missing: run scripts/test, which installs it";

/// Below the range from which the system gives out ports, so that no connection takes it during a
/// restart.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(10_000..30_000))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// Debian keeps these programs off the search path.
pub fn locate(program: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter();
    let newest = versions.flatten().flatten().map(|entry| entry.path()).max();
    let folders = newest.map(|version| version.join("bin")).into_iter();
    folders
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join(program))
        .find(|path| path.exists())
        .unwrap_or_else(|| program.into())
}

impl Postgres {
    pub fn start() -> Self {
        Postgres::start_with("")
    }

    /// `settings` are lines of `postgresql.conf`.
    pub fn start_with(settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        std::os::unix::fs::chown(folder.path(), user, user).unwrap();
        let mut server = Postgres {
            url: String::new(),
            port: free_port(),
            folder,
            user,
        };
        server.url = server.url_at(server.port);
        let options = "--no-sync --auth=trust --username=interlock --encoding=UTF8 --locale=C data";
        server.run("initdb", &Vec::from_iter(options.split(' ')));
        let place = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''";
        server.put(
            "data/postgresql.auto.conf",
            &format!("port = {}\n{place}\n{settings}\n", server.port),
        );
        server.control("start");
        server
    }

    /// Its URL, for whatever stands in front of it on `port`.
    pub fn url_at(&self, port: u16) -> String {
        format!("postgres://interlock:hunter2-of-the-store@127.0.0.1:{port}/postgres")
    }

    /// A pooler with fewer connections than one gateway wants, and its URL.
    pub fn behind_pgbouncer(&self) -> (PgBouncer, String) {
        let port = free_port();
        let settings = format!(
            "[databases]
postgres = host=127.0.0.1 port={} user=interlock
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
",
            self.port
        );
        self.put("pgbouncer.ini", &settings);
        let mut command = self.command("pgbouncer");
        command.arg("pgbouncer.ini").stderr(Stdio::null());
        let mut pooler = PgBouncer(command.spawn().expect(MISSING));
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert_eq!(pooler.0.try_wait().unwrap(), None, "PgBouncer has ended");
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        (pooler, self.url_at(port))
    }

    pub fn put(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
        std::os::unix::fs::chown(path, self.user, self.user).unwrap();
    }

    /// `start`, or `stop` or `restart` as in a crash.
    pub fn control(&self, action: &str) {
        let options = ["--pgdata=data", "--log=log", "--mode=immediate", "--wait"];
        self.run("pg_ctl", &[&options[..], &[action]].concat());
    }

    pub fn sql(&self, statement: &str) -> String {
        self.try_sql(statement).unwrap()
    }

    pub fn try_sql(&self, statement: &str) -> Result<String, String> {
        let options = ["--no-psqlrc", "--tuples-only", "--no-align", "--command"];
        self.try_run("psql", &[&options[..], &[statement, &self.url]].concat())
    }

    /// Loads what `pg_dump` wrote.
    pub fn restore(&self, dump: &str) {
        self.put("dump.sql", dump);
        let options = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump.sql"];
        self.run("psql", &[&options[..], &[&self.url]].concat());
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(locate(program));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.current_dir(self.folder.path());
        command
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        self.try_run(program, arguments).unwrap();
    }

    fn try_run(&self, program: &str, arguments: &[&str]) -> Result<String, String> {
        let output = self
            .command(program)
            .args(arguments)
            .output()
            .expect(MISSING);
        if !output.status.success() {
            let log = std::fs::read_to_string(self.folder.path().join("log"));
            return Err(format!("{output:?} {log:?}"));
        }
        Ok(String::from_utf8(output.stdout).unwrap().trim().into())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let stop = ["--pgdata=data", "--mode=immediate", "stop"];
        self.try_run("pg_ctl", &stop).ok();
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
