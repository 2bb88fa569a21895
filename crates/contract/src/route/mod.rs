//! How a tool is run, and for HTTP, how arguments become a request.

mod file;
mod http;
mod interpolation;
mod style;

pub use self::http::{BodyFormat, HttpRoute, Part, RequestBody};
pub(crate) use self::interpolation::Interpolation;
pub use self::style::Style;
use crate::command::CommandLine;

/// A contract's `run`: what a call becomes on its plugin.
#[derive(Clone, Debug)]
pub enum Run {
    /// One HTTP request.
    Http {
        /// The name of an `http` plugin.
        plugin: String,
        /// How the arguments become the request.
        route: HttpRoute,
    },
    /// One `tools/call`.
    Mcp {
        /// The name of an `mcp` plugin.
        plugin: String,
        /// The server's own name for the tool.
        tool: String,
    },
    /// One run of a program.
    Command {
        /// The name of a `command` plugin.
        plugin: String,
        /// How the arguments become the command line.
        line: CommandLine,
    },
    /// One call of a function, in a program that uses an SDK.
    Function {
        /// The name that the program gives itself.
        application: String,
    },
}

impl Run {
    /// The name of the plugin, of whichever kind. A function has none.
    pub fn plugin(&self) -> Option<&str> {
        match self {
            Run::Http { plugin, .. } | Run::Mcp { plugin, .. } | Run::Command { plugin, .. } => {
                Some(plugin)
            }
            Run::Function { .. } => None,
        }
    }
}
