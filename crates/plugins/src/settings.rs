//! A plugin's settings, with the environment read in. No message repeats a value: it may be a secret.

use std::ffi::OsString;
use std::sync::Arc;

use interlock_contract::{Endpoint, Fault, Plugin, Program, Template};

use crate::command_slots::Slots;
use crate::command_tool::CommandPlugin;
use crate::instance::Instance;
use crate::mcp::{McpServer, OnlyClient, Place, Settings};
use crate::process::Launch;
use crate::remote::Remote;
use crate::remote_settings::remote;

/// Reads an environment variable.
pub type Environment<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// What a catalog's MCP server inherits. Anything more is passed through `env`.
const INHERITED: [&str; 14] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "LANG",
    "TMPDIR",
    "APPDATA",
    "LOCALAPPDATA",
    "PATHEXT",
    "SYSTEMROOT",
    "TEMP",
    "USERPROFILE",
];

/// A command inherits less: each of its calls is a program that a model's words reach.
const INHERITED_BY_COMMANDS: usize = 2;

/// Reads on after a fault, so that all of them are reported at once.
pub(crate) struct Reader<'a> {
    pub environment: Environment<'a>,
    pub faults: &'a mut Vec<Fault>,
}

impl Reader<'_> {
    pub fn instance(
        &mut self,
        name: &str,
        plugin: &Plugin,
        max_reply_bytes: usize,
        only_client: &OnlyClient,
    ) -> Option<Instance> {
        let (place, &start_timeout) = match plugin {
            Plugin::Http(endpoint) => return Some(Instance::Http(self.remote(name, endpoint)?)),
            Plugin::Command(program) => {
                let inherited = if cfg!(windows) {
                    &INHERITED[..]
                } else {
                    &INHERITED[..INHERITED_BY_COMMANDS]
                };
                let plugin = CommandPlugin {
                    launch: self.launch(program, inherited)?,
                    slots: Slots::new(),
                };
                return Some(Instance::Command(Arc::new(plugin)));
            }
            Plugin::McpHttp {
                endpoint,
                start_timeout,
            } => (Place::Url(self.remote(name, endpoint)?), start_timeout),
            Plugin::McpStdio {
                program,
                start_timeout,
            } => (
                Place::Program(self.launch(program, &INHERITED)?),
                start_timeout,
            ),
        };
        let label = format!("The plugin `{name}`");
        let settings = Settings {
            name: name.into(),
            label,
            place,
            start_timeout,
            max_reply_bytes,
            is_wrapped: false,
        };
        Some(Instance::Mcp(McpServer::new(settings, only_client.clone())))
    }

    fn text(&mut self, template: &Template) -> Option<String> {
        template
            .resolve(self.environment)
            .map_err(|fault| self.faults.push(fault))
            .ok()
    }

    fn remote(&mut self, name: &str, endpoint: &Endpoint) -> Option<Remote> {
        let remote = remote(name, endpoint, self.environment);
        remote.map_err(|faults| self.faults.extend(faults)).ok()
    }

    fn launch(&mut self, program: &Program, inherited: &[&str]) -> Option<Launch> {
        let words: Vec<_> = program
            .command
            .iter()
            .map(|word| self.text(word).map(OsString::from))
            .collect();
        let own: Vec<_> = program
            .env
            .iter()
            .map(|(name, value)| Some((name.clone(), self.text(value)?)))
            .collect();
        let cwd = program.cwd.folder().join(self.text(&program.cwd)?);
        let mut command: Vec<_> = words.into_iter().collect::<Option<_>>()?;
        if let Some(path) = command
            .first_mut()
            .filter(|word| word.to_string_lossy().contains(std::path::is_separator))
        {
            *path = program.command.first()?.folder().join(&path).into();
        }
        let inherited = inherited
            .iter()
            .filter_map(|name| Some((name.to_string(), (self.environment)(name)?)))
            .map(Some);
        Some(Launch {
            command,
            cwd: Some(cwd),
            only_env: Some(inherited.chain(own).collect::<Option<_>>()?),
        })
    }
}
