//! A server under test, and what it and its children take of the machine.

use std::fs::{File, read_to_string};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub struct Process {
    child: Child,
    pub folder: TempDir,
    pub port: u16,
    /// Until it took a connection.
    pub start: Duration,
}

pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(10_000..30_000))
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// A path that `scripts/bench` has set.
pub fn given(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/bench"))
}

impl Process {
    /// `files` are written to its folder first.
    pub fn start(command: &mut Command, port: u16, files: &[(&str, &str)]) -> Self {
        // Beside the build, since a temporary folder may be in memory, where a sync is free.
        let folder = tempfile::tempdir_in(given("BENCH_FOLDER")).unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let log = File::create(folder.path().join("log")).unwrap();
        let started = Instant::now();
        let mut child = command
            .current_dir(&folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            let is_hopeless =
                child.try_wait().unwrap().is_some() || started.elapsed().as_secs() > 120;
            assert!(
                !is_hopeless,
                "{command:?}: {}",
                read_to_string(folder.path().join("log")).unwrap()
            );
            std::thread::sleep(Duration::from_micros(500));
        }
        Process {
            child,
            folder,
            port,
            start: started.elapsed(),
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// For one whose drain would wait for calls that hang.
    pub fn kill(mut self) {
        self.child.kill().unwrap();
    }

    fn files(&self, name: &str) -> Vec<String> {
        let children =
            read_to_string(format!("/proc/{0}/task/{0}/children", self.id())).unwrap_or_default();
        children
            .split_whitespace()
            .chain([&*self.id().to_string()])
            .filter_map(|id| read_to_string(format!("/proc/{id}/{name}")).ok())
            .collect()
    }

    pub fn cpu(&self) -> Duration {
        let ticks = |stat: &String| {
            stat.rsplit(')')
                .next()
                .unwrap()
                .split_whitespace()
                .skip(11)
                .take(2)
                .map(|n| n.parse::<u64>().unwrap())
                .sum::<u64>()
        };
        Duration::from_millis(10 * self.files("stat").iter().map(ticks).sum::<u64>())
    }

    /// `VmRSS` for now, or `VmHWM` for the most so far.
    pub fn megabytes(&self, field: &str) -> f64 {
        let kilobytes = |status: &String| {
            status
                .split_once(field)?
                .1
                .split_whitespace()
                .nth(1)?
                .parse::<f64>()
                .ok()
        };
        self.files("status")
            .iter()
            .filter_map(kilobytes)
            .sum::<f64>()
            * 1024.0
            / 1e6
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Not a kill: nginx would leave its workers behind.
        Command::new("sh")
            .args(["-c", &format!("kill {}", self.id())])
            .status()
            .ok();
        self.child.wait().ok();
    }
}
