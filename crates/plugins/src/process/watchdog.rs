//! A gateway that is killed outright cannot end its children. A small shell process does: it is told of each
//! process group, and ends those that are left when its input closes.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use crate::sync::lock;

/// It goes on in the background, so that it is nobody's child.
const SCRIPT: &str = r#"exec 3<&0; (
  trap '' INT HUP TERM; groups=' '
  while read -r sign id; do
    case $sign in
      +) groups="$groups$id " ;;
      -) case $groups in *" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;; esac ;;
    esac
  done
  [ "$groups" = ' ' ] && exit
  for id in $groups; do kill -s TERM -- "-$id"; done; sleep 1
  for id in $groups; do kill -s KILL -- "-$id"; done
) <&3 &"#;

static INPUT: LazyLock<Mutex<Option<ChildStdin>>> = LazyLock::new(|| {
    let unwatched = |error: &std::io::Error| {
        tracing::warn!("/bin/sh cannot be run, so children may outlive a killed gateway: {error}")
    };
    Mutex::new(start().inspect_err(unwatched).ok().flatten())
});

fn start() -> std::io::Result<Option<ChildStdin>> {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", SCRIPT, "interlock-watchdog"])
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut shell = command.spawn()?;
    let input = shell.stdin.take();
    shell.wait().map(|_| input)
}

/// Call it before the first child starts, so that none is ever unwatched for long.
pub(super) fn prepare() {
    LazyLock::force(&INPUT);
}

pub(super) fn tell(is_alive: bool, group: u32) {
    if let Some(input) = &mut *lock(&INPUT) {
        input
            .write_all(format!("{} {group}\n", if is_alive { '+' } else { '-' }).as_bytes())
            .ok();
    }
}
