//! A tool's `run`.

use super::address::header_name;
use super::input::Input;
use super::names::Declared;
use crate::command::{CommandLine, Word};
use crate::plugin::Plugin;
use crate::route::{BodyFormat, HttpRoute, Interpolation, Run, Style};
use crate::source::{Fields, Setting};
use crate::tool::{Forward, Idempotency};

pub(super) fn read(
    setting: Setting,
    tool: &Fields,
    declared: &Declared,
    input: &Input,
    idempotency: &Idempotency,
) -> Option<Run> {
    if setting.node.get("application").is_some() {
        return function(setting, tool, idempotency);
    }
    let fields = setting.fields(&["plugin", "http", "tool", "command", "application"])?;
    let named = fields.required("plugin", "Name one of `plugins`.")?;
    let plugin = named.text()?;
    let Some(found) = declared.plugins.get(plugin) else {
        named.unknown_name("a plugin", plugin, declared.plugins.keys().copied());
        return None;
    };
    let own_key = match found.as_ref()? {
        Plugin::Http(_) => "http",
        Plugin::Command(_) => "command",
        _ => "tool",
    };
    for other in ["http", "tool", "command"]
        .iter()
        .filter(|key| **key != own_key)
        .filter_map(|key| fields.get(key))
    {
        other.name_fault(
            format!("The plugin `{plugin}` is not run by `{}`.", other.name),
            format!("Use `{own_key}`."),
        );
    }
    if own_key == "http" {
        let route = fields.required(
            "http",
            "Add the request, such as `http: \"POST /orders/{order_id}/refunds\"`.",
        )?;
        return Some(Run::Http {
            plugin: plugin.into(),
            route: RouteReader { input, idempotency }.read(route)?,
        });
    }
    forbid_forwarding_header(tool, idempotency);
    if own_key == "command" {
        let words = fields.required(
            "command",
            "Add the program and its words, such as `command: [./resize, \"{file}\"]`.",
        )?;
        return Some(Run::Command {
            plugin: plugin.into(),
            line: RouteReader { input, idempotency }.command(words)?,
        });
    }
    let upstream_name = fields
        .get("tool")
        .map_or(Some(tool.owner.name), |name| name.text())?;
    Some(Run::Mcp {
        plugin: plugin.into(),
        tool: upstream_name.into(),
    })
}

fn function(setting: Setting, tool: &Fields, idempotency: &Idempotency) -> Option<Run> {
    forbid_forwarding_header(tool, idempotency);
    if let Some(fallback) = tool.get("fallback") {
        fallback.name_fault(
            "A function cannot have a `fallback`, or be one.",
            "Try the other way inside the function.",
        );
    }
    if let Some(rule) = tool.get("on_unknown")
        && let Some(is_final) = rule.node.get("reconcile").and_then(|how| how.get("final"))
        && is_final.text() == Some("true")
    {
        rule.name_fault(
            "`final: true` cannot hold for a function: nothing stops one that is still running.",
            "Remove it. A call that the read does not find then stays unknown, for a person.",
        );
    }
    let named = setting.fields(&["application"])?.get("application")?;
    Some(Run::Function {
        application: named.prose()?,
    })
}

fn forbid_forwarding_header(tool: &Fields, idempotency: &Idempotency) {
    if let (Some(Forward::Header(_)), Some(setting)) =
        (&idempotency.forward, tool.get("idempotency"))
    {
        setting.name_fault(
            "Only an HTTP call has a header to forward the call's id in.",
            "Use `forward: { argument: NAME }`.",
        );
    }
}

/// Whether the tool is a function, which names its errors itself.
pub(super) fn is_function(tool: &Fields) -> bool {
    let run = tool.get("run");
    run.is_some_and(|run| run.node.get("application").is_some())
}

struct RouteReader<'a> {
    input: &'a Input,
    idempotency: &'a Idempotency,
}

impl RouteReader<'_> {
    fn read(&self, setting: Setting) -> Option<HttpRoute> {
        if !setting.is_map() {
            let parts = setting.text()?.trim().split_once(' ');
            let (method, path) = parts.or_else(|| {
                setting.expected("a method and a path, such as \"GET /orders/{order_id}\"")
            })?;
            return self.route((&setting, method), (&setting, path.trim_start()));
        }
        let fields = setting.fields(&[
            "method",
            "path",
            "headers",
            "query",
            "body",
            "body_from",
            "body_optional",
            "styles",
        ])?;
        let header = |entry: &Setting| {
            let text = entry.text().filter(|text| {
                !text.contains(char::is_control) || entry.expected("one line").unwrap_or(false)
            })?;
            Some((
                header_name(entry, entry.name)?,
                self.interpolation(entry, text)?,
            ))
        };
        let headers = fields
            .entries("headers")
            .iter()
            .filter_map(header)
            .collect();
        let query = fields
            .items("query")
            .iter()
            .filter_map(|item| item.text().filter(|name| self.is_sent(item, name)))
            .map(String::from)
            .collect();
        let body = fields.get("body").and_then(|body| {
            body.choice(&[
                ("json", Some(BodyFormat::Json)),
                ("form", Some(BodyFormat::Form)),
                ("multipart", Some(BodyFormat::Multipart)),
                ("text", Some(BodyFormat::Text)),
                ("none", None),
            ])
        });
        let (method, path) = (
            fields.required("method", "Add `method: POST`."),
            fields.required("path", "Add `path: /…`."),
        );
        let route = self.route((&method?, method?.text()?), (&path?, path?.text()?))?;
        let whole = fields.get("body_from");
        let body_from = whole
            .and_then(|item| item.text().filter(|name| self.is_sent(&item, name)))
            .map(String::from);
        let body = body.unwrap_or(route.body.or(whole.map(|_| BodyFormat::Json)));
        if (body == Some(BodyFormat::Text) && whole.is_none())
            || (body.is_none() && whole.is_some())
        {
            setting.name_fault(
                "`body` and `body_from` do not agree.",
                "`body: text` needs `body_from`, and `body: none` cannot have it.",
            );
        }
        let style = |entry: &Setting| {
            let joined = [
                ("comma", Style::Joined(",")),
                ("space", Style::Joined(" ")),
                ("pipe", Style::Joined("|")),
            ];
            let style = entry.choice(
                &[
                    &joined[..],
                    &[
                        ("deep", Style::Deep),
                        ("spread", Style::Spread),
                        ("file", Style::File),
                    ],
                ]
                .concat(),
            )?;
            if style == Style::File && body != Some(BodyFormat::Multipart) {
                entry.fault("Only a multipart body has files.", "Add `body: multipart`.");
            }
            (whole.is_some() || self.is_sent(entry, entry.name))
                .then(|| (entry.name.to_owned(), style))
        };
        let styles: Vec<_> = fields.entries("styles").iter().filter_map(style).collect();
        let declared = self
            .input
            .shown
            .iter()
            .flat_map(|schema| schema.properties())
            .map(String::from);
        let reserved = declared
            .chain(self.input.bound_names.clone())
            .filter(|_| !styles.is_empty())
            .collect();
        Some(HttpRoute {
            headers,
            query,
            body,
            body_from,
            is_body_optional: fields.get("body_optional").and_then(|flag| flag.boolean())
                == Some(true),
            styles,
            reserved,
            ..route
        })
    }

    fn route(
        &self,
        (method_at, method): (&Setting, &str),
        (path_at, path): (&Setting, &str),
    ) -> Option<HttpRoute> {
        let method = method.to_ascii_uppercase();
        if !HttpRoute::METHODS.contains(&method.as_str()) {
            method_at.unknown_name("an HTTP method", &method, HttpRoute::METHODS);
        }
        if !path.starts_with('/') {
            path_at.fault(
                "The path does not start with /.",
                "It is appended to the plugin's `base_url`.",
            );
        }
        let target = self.interpolation(path_at, path)?;
        let forwarded = self.idempotency.forwarded_argument();
        for name in target
            .names()
            .filter(|name| !self.input.always_has(name) && forwarded != Some(name))
        {
            path_at.fault(
                format!("The path needs `{name}`, which the schema does not require."),
                "Add it to `required` under `input`.",
            );
        }
        let body = HttpRoute::usually_has_body(&method).then_some(BodyFormat::Json);
        Some(HttpRoute {
            method,
            target,
            headers: Vec::new(),
            query: Vec::new(),
            body,
            body_from: None,
            is_body_optional: false,
            styles: Vec::new(),
            reserved: Vec::new(),
        })
    }

    fn command(&self, setting: Setting) -> Option<CommandLine> {
        let items = super::plugin::words(&setting)?;
        let word = |item: &Setting| {
            item.node
                .text()
                .map(Word::parse)
                .or_else(|| item.expected("a list of words, with quotes around a \"{name}\""))
        };
        let words: Vec<_> = items.iter().map(word).collect();
        let mut words = words.into_iter().collect::<Option<Vec<_>>>()?;
        if words.remove(0).names().next().is_some() {
            items[0].fault(
                "A call cannot choose the program.",
                "Name the program itself.",
            );
        }
        let program = items[0].text()?;
        let program = if program.contains(std::path::is_separator) {
            items[0].node.at.folder().join(program)
        } else {
            program.into()
        };
        let (line, forwarded) = (
            CommandLine { program, words },
            self.idempotency.forwarded_argument(),
        );
        for (position, (word, item)) in line.words.iter().zip(&items[1..]).enumerate() {
            for name in word.names().filter(|name| self.is_sent(item, name)) {
                if !self.input.always_has(name)
                    && forwarded != Some(name)
                    && !line.may_lack(position)
                {
                    item.fault(
                        format!("Without `{name}`, which the schema does not require, another word would take its place."),
                        format!("Add it to `required`, or join it to its option: \"--{name}={{{name}}}\"."),
                    );
                }
            }
        }
        Some(line)
    }

    fn interpolation(&self, setting: &Setting, text: &str) -> Option<Interpolation> {
        let parsed = Interpolation::parse(text)
            .or_else(|| setting.expected("text in which each { has its }"))?;
        let unsent = parsed
            .names()
            .filter(|name| !self.is_sent(setting, name))
            .count();
        (unsent == 0).then_some(parsed)
    }

    /// Notes a fault unless the backend is given an argument of this name.
    fn is_sent(&self, setting: &Setting, name: &str) -> bool {
        if self.idempotency.forwarded_argument() == Some(name) {
            return true;
        }
        if self.idempotency.key.as_deref() == Some(name) {
            setting.fault(
                format!("The key `{name}` stays with the gateway."),
                format!(
                    "To send the call's id in its place, add `forward: {{ argument: {name} }}`."
                ),
            );
            return false;
        }
        self.input.check_argument(setting, name)
    }
}
