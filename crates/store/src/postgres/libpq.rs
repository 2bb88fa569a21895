//! A connection's settings, from where libpq takes them: the URL, the environment and the password file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

const VARIABLES: [(&str, &str); 17] = [
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGDATABASE", "dbname"),
    ("PGUSER", "user"),
    ("PGPASSWORD", "password"),
    ("PGPASSFILE", "passfile"),
    ("PGOPTIONS", "options"),
    ("PGAPPNAME", "application_name"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLKEY", "sslkey"),
];

/// The files in the home folder that are used if they are there, and no setting names another.
const USUAL_FILES: [(&str, &str); 4] = [
    ("passfile", ".pgpass"),
    ("sslrootcert", ".postgresql/root.crt"),
    ("sslcert", ".postgresql/postgresql.crt"),
    ("sslkey", ".postgresql/postgresql.key"),
];

/// By libpq's keywords.
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    /// A URL's query outranks the rest of it, and that outranks the environment.
    pub fn of(url: &str, environment: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut settings = Settings(BTreeMap::new());
        for (keyword, file) in USUAL_FILES {
            let path = environment("HOME").map(|home| PathBuf::from(home).join(file));
            if let Some(path) = path.filter(|path| path.is_file()) {
                settings.set(keyword, &path.to_string_lossy());
            }
        }
        for (variable, keyword) in VARIABLES {
            settings.set(keyword, &environment(variable).unwrap_or_default());
        }
        settings.read_url(url);
        if let Some(file) = settings.take("passfile")
            && settings.get("password").is_none()
        {
            let lines = std::fs::read_to_string(file).unwrap_or_default();
            let password = lines.lines().find_map(|line| settings.password_in(line));
            settings.set("password", &password.unwrap_or_default());
        }
        settings
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.0.get(keyword).map(String::as_str)
    }

    pub fn take(&mut self, keyword: &str) -> Option<String> {
        self.0.remove(keyword)
    }

    /// An empty value says nothing.
    pub fn set(&mut self, keyword: &str, value: &str) {
        if !value.is_empty() {
            self.0.insert(keyword.into(), value.into());
        }
    }

    /// As `keyword='value'`, for tokio-postgres to read. It takes one port and one address for each host.
    pub fn to_text(&self) -> String {
        let write = |(keyword, value): (&String, &String)| {
            let escaped = value.replace('\\', r"\\").replace('\'', r"\'");
            format!("{keyword}='{escaped}'")
        };
        self.0.iter().map(write).collect::<Vec<_>>().join(" ")
    }

    /// tokio-postgres reads URLs too, but cannot say afterwards what one left out.
    fn read_url(&mut self, url: &str) {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (_, rest) = url.split_once("://").unwrap_or_default();
        // An @ in the query ends no password.
        let before_query = rest
            .find('/')
            .and_then(|path| Some(path + rest[path..].find('?')?));
        let at = rest[..before_query.unwrap_or(rest.len())].find('@');
        let (login, rest) = at.map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, database) = address.split_once('/').unwrap_or((address, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();

        self.set("user", &decode(user));
        self.set("password", &decode(password));
        self.set("dbname", &decode(database));
        self.set("host", &decode(&hosts.join(",")));
        if ports.iter().any(|port| !port.is_empty()) {
            self.set("port", &ports.join(","));
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').unwrap_or((pair, "?")) {
                ("ssl", "true") => self.set("sslmode", "require"),
                (keyword, value) => self.set(&decode(keyword), &decode(value)),
            }
        }
    }

    /// A line is `host:port:database:user:password`, where `*` is anything.
    fn password_in(&self, line: &str) -> Option<String> {
        let host = self.get("host").filter(|host| !host.starts_with('/'));
        let wanted = [
            host.or(Some("localhost")),
            self.get("port").or(Some("5432")),
            self.get("dbname").or(self.get("user")),
            self.get("user"),
        ];
        let mut fields = fields_of(line).into_iter();
        for wanted in wanted {
            fields
                .next()
                .filter(|field| field == "*" || Some(field.as_str()) == wanted)?;
        }
        fields.next()
    }
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        Some((host, rest)) => (host, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// A backslash takes the next character as it is.
fn fields_of(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.extend(characters.next()),
            ':' => fields.push(std::mem::take(&mut field)),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_query_outranks_the_url_and_the_url_the_environment() {
        let environment = |name: &str| match name {
            "PGPORT" => Some("6000".to_owned()),
            "PGUSER" => Some("nobody".to_owned()),
            "PGPASSWORD" => Some("it's".to_owned()),
            _ => None,
        };
        let text = |url| Settings::of(url, &environment).to_text();
        assert_eq!(
            text("postgres://me@db/app"),
            r"dbname='app' host='db' password='it\'s' port='6000' user='me'"
        );
        assert_eq!(
            text("postgres://me:p%40+@[::1]:1,b/app?dbname=a+b&application_name=x@y"),
            "application_name='x@y' dbname='a+b' host='::1,b' password='p@+' port='1,' user='me'"
        );
    }

    #[test]
    fn the_password_files_first_fitting_line_counts() {
        let settings = Settings::of("postgres://me@db/app", &|_| None);
        let lines = ["db:5432:other:me:no", r"db:*:app:me:a\:b", "*:*:*:*:late"];
        let found = lines.iter().find_map(|line| settings.password_in(line));
        assert_eq!(found.as_deref(), Some("a:b"));
    }
}
