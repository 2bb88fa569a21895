//! Values that must not be shown, and taking them out of text.

use interlock_json::{Json, WriteJson};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::catalog::Catalog;
use crate::plugin::{BackendAuth, Plugin};
use crate::template::Template;

/// A shorter value is masked only where it stands alone: it would be found in any text.
const SHORTEST_PART: usize = 3;
/// A shorter setting is a switch such as `AUTH=none`, and no credential.
const SHORTEST_SETTING: usize = 6;
const LONGEST_START: usize = 300;
const IN_URL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Each value as it is, and as JSON and a URL write it. Longest first.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The empty set, which masks nothing.
    pub const NONE: Secrets = Secrets(Vec::new());
    /// What stands in a secret's place.
    pub const MASK: &str = "[masked]";

    /// Adds a value, with its JSON-escaped and URL-encoded spellings. An empty one is ignored.
    pub fn add(&mut self, value: &str) {
        let quoted = value.to_raw().into_string();
        let in_url = utf8_percent_encode(value, IN_URL).to_string();
        for form in [
            value,
            &quoted[1..quoted.len() - 1],
            &in_url,
            &in_url.replace("%20", "+"),
        ] {
            if let (Err(place), false) = (
                self.0
                    .binary_search_by(|known| (form.len(), form).cmp(&(known.len(), known))),
                form.is_empty(),
            ) {
                self.0.insert(place, form.into());
            }
        }
    }

    /// Adds those of another set.
    pub fn add_all(&mut self, others: &Secrets) {
        let new: Vec<_> = others
            .0
            .iter()
            .filter(|other| !self.0.contains(other))
            .cloned()
            .collect();
        self.0.extend(new);
        self.0.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
    }

    /// The number of spellings, of which one value can have several.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is nothing to mask.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that no text would hold by chance.
    pub fn distinctive(&self) -> Secrets {
        Secrets(
            self.0
                .iter()
                .filter(|secret| secret.len() >= 12)
                .cloned()
                .collect(),
        )
    }

    /// Whether `text` contains any of them.
    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret.as_str()))
    }

    /// `text` with [`Secrets::MASK`] in place of each, and of the start of one that was clipped.
    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            if text == *secret || (secret.len() >= SHORTEST_PART && text.contains(secret.as_str()))
            {
                text = text.replace(secret.as_str(), Self::MASK);
            }
            // Text that was clipped may end inside it.
            let starts = (SHORTEST_PART..secret.len().min(LONGEST_START))
                .rev()
                .filter_map(|length| secret.get(..length));
            for start in starts.take(if text.contains('…') { usize::MAX } else { 0 }) {
                text = text.replace(&format!("{start}…"), &format!("{}…", Self::MASK));
            }
        }
        text
    }

    /// Masks within names, strings and numbers.
    pub fn mask_json(&self, value: &mut Json) {
        match value {
            Json::String(text) => *text = self.mask(text),
            Json::Number(number) if self.mask(number.as_str()) != number.as_str() => {
                *value = Self::MASK.into()
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Json::Object(object) => {
                object
                    .values_mut()
                    .for_each(|member| self.mask_json(member));
                if object.names().any(|name| self.mask(name) != name) {
                    *object = object
                        .members()
                        .iter()
                        .map(|(name, value)| (self.mask(name), value.clone()))
                        .collect();
                }
            }
            _ => {}
        }
    }
}

impl Catalog {
    /// The credentials among its settings, as far as the environment has them.
    pub fn secrets(&self, environment: &dyn Fn(&str) -> Option<String>) -> Secrets {
        let mut values = Vec::new();
        for (name, setting) in self.settings_with_credentials() {
            for (input, value) in setting.inputs(environment) {
                if name.is_header() || names_a_credential(input) {
                    values.push(value);
                }
            }
            let name = name.text();
            let Ok(value) = setting.resolve(environment) else {
                continue;
            };
            values.extend(credentials_in_url(&value));
            // Without a scheme such as Bearer too.
            values.extend(
                value
                    .rsplit(' ')
                    .next()
                    .filter(|_| names_a_credential(name))
                    .map(String::from),
            );
            values.extend(Some(value).filter(|_| names_a_credential(name)));
        }
        let mut secrets = Secrets::NONE;
        values
            .iter()
            .map(|value| value.trim())
            .filter(|value| value.len() >= SHORTEST_SETTING)
            .for_each(|value| secrets.add(value));
        secrets
    }

    fn settings_with_credentials(&self) -> Vec<(Name<'_>, &Template)> {
        const UNNAMED: Name = Name::Other("");
        const SECRET: Name = Name::Other("secret");
        let mut settings = Vec::new();
        settings.extend(self.models.values().map(|model| (UNNAMED, &model.base_url)));
        settings.extend(self.store.iter().map(|store| (UNNAMED, store)));
        if let Some(embeddings) = &self.embeddings {
            settings.push((UNNAMED, &embeddings.url));
            settings.extend(embeddings.headers.iter().map(header));
        }
        if let Some(hook) = &self.webhook {
            settings.extend([(SECRET, &hook.url), (SECRET, &hook.secret)]);
        }
        if let Some(oidc) = self.auth.as_ref().and_then(|auth| auth.oidc.as_ref()) {
            settings.extend(oidc.client_secret.iter().map(|secret| (SECRET, secret)));
        }
        for plugin in self.plugins.values() {
            match plugin {
                Plugin::Http(endpoint) | Plugin::McpHttp { endpoint, .. } => {
                    settings.push((UNNAMED, &endpoint.url));
                    settings.extend(endpoint.headers.iter().map(header));
                    match &endpoint.auth {
                        Some(BackendAuth::ClientCredentials(account)) => {
                            settings.push((SECRET, &account.client_secret));
                        }
                        Some(BackendAuth::TokenService { url, headers }) => {
                            settings.push((UNNAMED, url));
                            settings.extend(headers.iter().map(header));
                        }
                        Some(BackendAuth::Login { .. }) | None => {}
                    }
                }
                Plugin::Command(program) | Plugin::McpStdio { program, .. } => {
                    settings.extend(program.command.iter().map(|word| (UNNAMED, word)));
                    let variables = program.env.iter();
                    settings.extend(variables.map(|(name, value)| (Name::Other(name), value)));
                }
            }
        }
        settings
    }
}

/// What a setting is called.
#[derive(Clone, Copy)]
enum Name<'a> {
    /// All that a header reads from the environment is a secret.
    Header(&'a str),
    Other(&'a str),
}

impl<'a> Name<'a> {
    fn is_header(self) -> bool {
        matches!(self, Name::Header(_))
    }

    fn text(self) -> &'a str {
        let (Name::Header(text) | Name::Other(text)) = self;
        text
    }
}

fn header((name, value): &(String, Template)) -> (Name<'_>, &Template) {
    (Name::Header(name), value)
}

fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [
        "key",
        "token",
        "secret",
        "pass",
        "auth",
        "cookie",
        "credential",
    ]
    .iter()
    .any(|word| name.contains(word))
}

fn credentials_in_url(url: &str) -> Vec<String> {
    let password = || {
        Some(
            url.split_once("://")?
                .1
                .rsplit_once('@')?
                .0
                .split_once(':')?
                .1,
        )
    };
    let query = url
        .split_once('?')
        .unwrap_or_default()
        .1
        .split('&')
        .filter_map(|pair| pair.split_once('='));
    let found = query
        .filter(|(name, _)| names_a_credential(name))
        .map(|(_, value)| value)
        .chain(password());
    found
        .flat_map(|value| {
            [
                value.into(),
                percent_decode_str(value).decode_utf8_lossy().into(),
            ]
        })
        .collect()
}
