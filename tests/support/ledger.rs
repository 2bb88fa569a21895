//! A store that a test looks into, or damages, behind the gateway's back.

use std::path::PathBuf;

use rusqlite::Connection;
use rusqlite::types::Value;

use super::Postgres;

pub enum Ledger {
    Sqlite(PathBuf),
    Postgres(Postgres),
}

impl Ledger {
    /// As a catalog's `store`.
    pub fn address(&self) -> String {
        match self {
            Ledger::Sqlite(file) => file.to_str().unwrap().into(),
            Ledger::Postgres(server) => server.url.clone(),
        }
    }

    pub fn calls_table(&self) -> &'static str {
        match self {
            Ledger::Sqlite(_) => "calls",
            Ledger::Postgres(_) => "interlock_calls",
        }
    }

    /// Gives the first value of its result, if it has one.
    pub fn sql(&self, statement: &str) -> String {
        self.try_sql(statement).unwrap()
    }

    pub fn try_sql(&self, statement: &str) -> Result<String, String> {
        let file = match self {
            Ledger::Sqlite(file) => Connection::open(file).unwrap(),
            Ledger::Postgres(server) => return server.try_sql(statement),
        };
        match file.query_row(statement, [], |row| row.get(0)) {
            Ok(Value::Integer(number)) => Ok(number.to_string()),
            Ok(Value::Text(text)) => Ok(text),
            Ok(_) | Err(rusqlite::Error::QueryReturnedNoRows) => Ok(String::new()),
            Err(error) => Err(error.to_string()),
        }
    }
}
