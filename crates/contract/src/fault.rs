//! What is wrong with a catalog, and where.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use interlock_json::printable;
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource};

#[derive(Debug)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    /// The number of the line on which `text` starts.
    first_line: usize,
    /// Where each line ends. It is worked out for the first fault.
    line_ends: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn new(path: &Path, text: String) -> Self {
        SourceFile {
            path: path.into(),
            text,
            first_line: 1,
            line_ends: OnceLock::new(),
        }
    }
}

/// A stretch of a catalog file.
#[derive(Clone, Debug)]
pub struct Location {
    pub(crate) file: Arc<SourceFile>,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Location {
    /// The start of a file that has no text to show.
    pub fn whole_file(path: &Path) -> Self {
        Location::of_line(path, 1)
    }

    /// A line of a file that has no text to show.
    pub fn of_line(path: &Path, line: u64) -> Self {
        let file = SourceFile {
            first_line: line.min(u32::MAX.into()) as usize,
            ..SourceFile::new(path, String::new())
        };
        Location {
            file: Arc::new(file),
            start: 0,
            end: 0,
        }
    }

    /// The file, as it was named when it was loaded.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Where it starts, in bytes of the file's text.
    pub fn offset(&self) -> usize {
        self.start
    }

    /// The line on which it starts, counted from 1.
    pub fn line(&self) -> usize {
        let SourceFile {
            text, line_ends, ..
        } = &*self.file;
        let find = || text.match_indices('\n').map(|(end, _)| end).collect();
        line_ends
            .get_or_init(find)
            .partition_point(|end| *end < self.start)
            + self.file.first_line
    }

    /// The folder at which the file's relative paths start.
    pub(crate) fn folder(&self) -> PathBuf {
        let path = std::path::absolute(self.path()).unwrap_or_else(|_| self.path().into());
        let folder = path.parent().unwrap_or(&path);
        // One spelling however the file was named, since an approval covers a plugin's folder.
        folder.canonicalize().unwrap_or_else(|_| folder.into())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path().display(), self.line())
    }
}

/// One thing that is wrong in a file, with its place and its fix.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What is wrong, as a sentence.
    pub message: String,
    /// How to fix it, as a sentence.
    pub cure: String,
    /// The tool that it is about, if any.
    pub tool: Option<String>,
    /// Where it is.
    pub at: Location,
}

impl Fault {
    /// A fault of no particular tool. Control characters in the texts are escaped.
    pub fn new(at: &Location, message: impl AsRef<str>, cure: impl AsRef<str>) -> Self {
        let (message, cure) = (
            printable(message.as_ref()).into(),
            printable(cure.as_ref()).into(),
        );
        Fault {
            message,
            cure,
            tool: None,
            at: at.clone(),
        }
    }

    fn render(&self, handler: &GraphicalReportHandler, out: &mut String) -> fmt::Result {
        const LONGEST_LINE: usize = 400;
        let Location { file, start, end } = &self.at;
        let line_start = file
            .text
            .get(..*start)
            .and_then(|before| before.rfind('\n'))
            .map_or(0, |at| at + 1);
        let line = file
            .text
            .get(line_start..)
            .and_then(|rest| rest.lines().next())
            .unwrap_or_default();
        if line.is_empty() || line.len() > LONGEST_LINE {
            let diagnostic = MietteDiagnostic::new(format!("{}: {}", self.at, self.message));
            return handler.render_report(out, &diagnostic.with_help(&self.cure));
        }
        let label = LabeledSpan::underline(*start..(*end).min(line_start + line.len()).max(*start));
        let diagnostic = MietteDiagnostic::new(&self.message)
            .with_help(&self.cure)
            .with_label(label);
        // Byte for byte, so that the label stays in place.
        let steers = |c: char| c.is_ascii_control() && !matches!(c, '\n' | '\t');
        let source = NamedSource::new(
            file.path.display().to_string(),
            file.text.replace(steers, " "),
        );
        handler.render_report(
            out,
            miette::Report::new(diagnostic)
                .with_source_code(source)
                .as_ref(),
        )
    }
}

/// Every fault that one pass found, in the order of files and lines.
#[derive(Clone, Debug)]
pub struct Faults(pub Vec<Fault>);

impl Faults {
    /// For a person: each fault with its line of the file.
    pub fn render(&self, colour: bool) -> String {
        const SHOWN: usize = 100;
        let theme = if colour {
            GraphicalTheme::unicode()
        } else {
            GraphicalTheme::unicode_nocolor()
        };
        let handler = GraphicalReportHandler::new_themed(theme)
            .with_context_lines(1)
            .with_wrap_lines(false);
        let mut out = String::new();
        for fault in self.0.iter().take(SHOWN) {
            if fault.render(&handler, &mut out).is_err() {
                out += &format!("{}: {}\n", fault.at, fault.message);
            }
            out.push('\n');
        }
        let subject = match self.0.first().map(|first| first.at.path()) {
            Some(path) if self.0.iter().all(|fault| fault.at.path() == path) => {
                path.display().to_string()
            }
            _ => "The catalog".into(),
        };
        match self.0.len() {
            1 => out + &format!("{subject} has 1 fault."),
            count if count <= SHOWN => out + &format!("{subject} has {count} faults."),
            count => out + &format!("{subject} has {count} faults; these are the first {SHOWN}."),
        }
    }
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Faults(vec![fault])
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self
            .0
            .iter()
            .map(|fault| format!("{}: {} {}", fault.at, fault.message, fault.cure))
            .collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Faults {}
