//! `plugins` and `models`.

use std::time::Duration;

use super::address::{header_templates, web_address};
use super::credentials;
use super::names::check_name;
use crate::model::{Model, OnCut};
use crate::plugin::{Endpoint, Plugin, Program};
use crate::source::{Fields, Setting};
use crate::template::Template;

const START_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn read(setting: Setting) -> Option<Plugin> {
    check_name(&setting, "a plugin");
    let kind = setting
        .fields(&["http", "mcp", "command"])?
        .one_of(&["http", "mcp", "command"])?;
    match kind.name {
        "http" => {
            let fields = kind.fields(&["base_url", "headers", "auth", "tls"])?;
            endpoint(
                fields.required("base_url", "Add `base_url: https://…`."),
                &fields,
            )
            .map(Plugin::Http)
        }
        "mcp" => mcp(&kind.fields(&[
            "command",
            "env",
            "cwd",
            "url",
            "headers",
            "auth",
            "tls",
            "start_timeout",
        ])?),
        _ => program(Vec::new(), &kind.fields(&["cwd", "env"])?).map(Plugin::Command),
    }
}

fn mcp(fields: &Fields) -> Option<Plugin> {
    let start_timeout = fields
        .get("start_timeout")
        .and_then(|setting| setting.positive_duration())
        .unwrap_or(START_TIMEOUT);
    let place = fields.one_of(&["command", "url"])?;
    let misplaced: &[&str] = if place.name == "url" {
        &["env", "cwd"]
    } else {
        &["headers", "auth", "tls"]
    };
    for setting in misplaced.iter().filter_map(|key| fields.get(key)) {
        setting.name_fault(
            format!("`{}` has no effect beside `{}`.", setting.name, place.name),
            "Remove it.",
        );
    }
    Some(match place.name {
        "url" => Plugin::McpHttp {
            endpoint: endpoint(Some(place), fields)?,
            start_timeout,
        },
        _ => Plugin::McpStdio {
            program: program(server_command(place)?, fields)?,
            start_timeout,
        },
    })
}

fn endpoint(url: Option<Setting>, fields: &Fields) -> Option<Endpoint> {
    let headers = header_templates(fields);
    Some(Endpoint {
        auth: fields
            .get("auth")
            .and_then(|auth| credentials::auth(auth, fields)),
        tls: fields.get("tls").and_then(credentials::tls),
        url: web_address(&url?)?,
        headers,
    })
}

pub(super) fn model(setting: &Setting) -> Option<(String, Model)> {
    check_name(setting, "a model");
    let fields = setting.fields(&["base_url", "on_cut"])?;
    let url = fields.required(
        "base_url",
        "Add the provider's, such as `base_url: https://api.openai.com/v1`.",
    );
    let on_cut = fields.get("on_cut");
    let on_cut = on_cut.and_then(|on_cut| on_cut.choice(&OnCut::NAMES));
    let model = Model {
        base_url: web_address(&url?)?,
        on_cut: on_cut.unwrap_or_default(),
    };
    Some((setting.name.into(), model))
}

fn program(command: Vec<Template>, fields: &Fields) -> Option<Program> {
    let env = fields
        .entries("env")
        .iter()
        .filter_map(|entry| Some((entry.name.to_owned(), entry.template()?)))
        .collect();
    let cwd = fields.get("cwd").map_or_else(
        || Some(Template::literal(".", fields.owner.name_at)),
        |cwd| cwd.template(),
    );
    Some(Program {
        command,
        env,
        cwd: cwd?,
    })
}

fn server_command(command: Setting) -> Option<Vec<Template>> {
    let words: Vec<_> = words(&command)?.iter().map(Setting::template).collect();
    words.into_iter().collect()
}

/// Never empty.
pub(super) fn words<'a>(command: &Setting<'a>) -> Option<Vec<Setting<'a>>> {
    let words = command.items();
    if words.is_empty() || command.node.text().is_some_and(|line| line.contains(' ')) {
        return command.expected(
            "a list of the program and each argument, such as [npx, -y, some-server]; no shell splits it",
        );
    }
    Some(words)
}
