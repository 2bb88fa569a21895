//! Output for people. Colour goes only to a terminal, and other people's text cannot steer one.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use interlock_engine::Status;
use interlock_json::{RawJson, printable};

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const UNSURE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// A closed pipe, as after `| head`, is no error.
pub fn say(text: impl Display) {
    writeln!(anstream::stdout(), "{text}").ok();
}

pub fn complain(text: impl Display) {
    writeln!(anstream::stderr(), "{text}").ok();
}

pub fn warn(text: impl AsRef<str>) {
    complain(format!(
        "{UNSURE}warning:{UNSURE:#} {}",
        printable(text.as_ref())
    ));
}

/// For programs, byte for byte.
pub fn emit(json: &RawJson) {
    writeln!(std::io::stdout(), "{json}").ok();
}

pub fn style_of(status: Status) -> Style {
    match status {
        Status::Succeeded => GOOD,
        Status::Refused | Status::Failed => BAD,
        Status::Pending | Status::Running | Status::Unknown | Status::RolledBack => UNSURE,
    }
}

/// Text of many lines, each indented.
pub fn indented(text: &str, by: usize) -> String {
    text.lines()
        .map(|line| {
            format!("{:by$}{}", "", printable(&line.replace('\t', "    ")))
                .trim_end()
                .to_owned()
        })
        .collect::<Vec<_>>()
        .join("\n")
}

/// "1 tool", "2 tools".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub struct Cell(String, Style);

pub fn cell(text: impl AsRef<str>, style: Style) -> Cell {
    Cell(printable(text.as_ref()).into(), style)
}

pub fn plain(text: impl AsRef<str>) -> Cell {
    cell(text, Style::new())
}

pub fn headings(names: &[&str]) -> Vec<Cell> {
    names.iter().map(|name| cell(name, FAINT)).collect()
}

/// Prints rows in columns that are as wide as their text. A row's last cell may run on.
pub fn table(rows: impl IntoIterator<Item = Vec<Cell>>) {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter()
            .filter(|row| column + 1 < row.len())
            .map(|row| row[column].0.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    for row in &rows {
        let last = row.iter().rposition(|cell| !cell.0.is_empty()).unwrap_or(0);
        let padded = row.iter().zip(&widths).take(last + 1).enumerate().map(
            |(column, (Cell(text, style), width))| {
                let width = if column == last { 0 } else { *width };
                format!("{style}{text:width$}{style:#}")
            },
        );
        say(padded.collect::<Vec<_>>().join("  "));
    }
}
