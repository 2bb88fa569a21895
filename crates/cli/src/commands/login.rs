//! `interlock login`.

use clap::Args;
use interlock_contract::Faults;
use interlock_json::{ObjectWriter, printable};
use interlock_plugins::{Login, login_of};
use interlock_runtime::environment;
use interlock_web::Tls;

use crate::admin::origin;
use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::screen;
use crate::sign_in::sign_in;

#[derive(Args)]
pub struct Options {
    /// A plugin that has `auth: { login: {} }`, or the URL of a server for `wrap` or `import`
    plugin: String,
}

pub async fn run(common: &Common, Options { plugin }: Options) -> Outcome {
    let login = if plugin.contains("://") {
        Login::new(&origin(&plugin, None)?.url(), Vec::new(), Tls::default())
    } else {
        of_plugin(common, &plugin)?
    };
    let file = sign_in(login).await?.display().to_string();
    if common.json {
        screen::emit(&ObjectWriter::new().field("file", file).finish());
    } else {
        screen::say(format!(
            "Signed in. The token is kept in {}, and is renewed by itself.",
            printable(&file)
        ));
    }
    exit(true)
}

fn of_plugin(common: &Common, name: &str) -> Result<Login, Failure> {
    let catalog = common.load()?;
    let plugin = catalog.plugins.get(name).ok_or_else(|| {
        let known = Vec::from_iter(catalog.plugins.keys().map(String::as_str)).join(", ");
        Failure::new(format!(
            "There is no plugin `{name}`. The catalog has: {known}."
        ))
    })?;
    let login = plugin
        .endpoint()
        .map(|endpoint| login_of(endpoint, &environment));
    let needless = || {
        Failure::new(format!(
            "`{name}` takes no sign-in. Give it a URL and `auth: {{ login: {{}} }}`."
        ))
    };
    login
        .transpose()
        .map_err(Faults)?
        .flatten()
        .ok_or_else(needless)
}
