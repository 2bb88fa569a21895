//! A child process. It leads a process group, so that what it starts ends with it, and it with us.

#[cfg(unix)]
mod watchdog;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

/// How to start a program. No shell is involved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The program, and then its arguments.
    pub command: Vec<OsString>,
    /// `None` is the gateway's own folder.
    pub cwd: Option<PathBuf>,
    /// `None` passes on the whole environment.
    pub only_env: Option<Vec<(String, String)>>,
}

/// Dropping it kills the group.
pub(crate) struct Group {
    child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    id: Option<u32>,
}

impl Launch {
    /// Where it is, for an approval to cover. The environment is left out: secrets change.
    pub(crate) fn destination(&self) -> String {
        let words = self.command.iter().map(|word| word.to_string_lossy());
        let words: Vec<_> = words
            .chain(self.cwd.iter().map(|cwd| cwd.to_string_lossy()))
            .collect();
        interlock_json::WriteJson::to_raw(&words).into_string()
    }

    /// `may_start` is asked at the last moment. A failure means that nothing was started.
    pub(crate) fn spawn(
        &self,
        may_start: impl FnOnce() -> bool,
    ) -> Result<(Group, ChildStdin, ChildStdout, ChildStderr), String> {
        let (program, arguments) = self.command.split_first().ok_or("its command is empty")?;
        if let Some(cwd) = self.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(format!("its folder {} does not exist", cwd.display()));
        }
        let mut command = CommandWrap::with_new(program, |command| {
            command
                .args(arguments)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            if let Some(cwd) = &self.cwd {
                command.current_dir(cwd);
            }
            if let Some(env) = &self.only_env {
                command.env_clear().envs(env.iter().cloned());
            }
        });
        #[cfg(unix)]
        {
            watchdog::prepare();
            command.wrap(process_wrap::tokio::ProcessGroup::leader());
        }
        #[cfg(windows)]
        command
            .wrap(process_wrap::tokio::KillOnDrop)
            .wrap(process_wrap::tokio::JobObject);
        if !may_start() {
            return Err("the permit to start it had lapsed".into());
        }
        let child = command
            .spawn()
            .map_err(|error| format!("{} cannot be run: {error}", program.display()))?;
        let mut group = Group {
            #[cfg(unix)]
            id: child.id().inspect(|id| watchdog::tell(true, *id)),
            child,
        };
        let streams = group
            .child
            .stdin()
            .take()
            .zip(group.child.stdout().take())
            .zip(group.child.stderr().take());
        let ((stdin, stdout), stderr) = streams.ok_or("its pipes could not be opened")?;
        Ok((group, stdin, stdout, stderr))
    }
}

impl Group {
    /// Waits for the leader alone.
    pub async fn wait(&mut self) -> Option<ExitStatus> {
        self.child.inner_mut().wait().await.ok()
    }

    pub fn terminate(&mut self) {
        #[cfg(unix)]
        self.child.signal(15).ok();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.child.start_kill().ok();
        #[cfg(unix)]
        if let Some(id) = self.id {
            watchdog::tell(false, id);
        }
    }
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_program_that_may_not_start_is_not_started() {
        let launch = Launch {
            command: vec!["true".into()],
            cwd: None,
            only_env: None,
        };
        assert!(launch.spawn(|| true).is_ok());
        assert!(
            launch
                .spawn(|| false)
                .is_err_and(|reason| reason.contains("permit"))
        );
    }
}
