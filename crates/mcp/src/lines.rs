//! The stdio framing: a message a line, with a bound on a line's length.

use interlock_json::{Nesting, RawJson};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

const LONGEST_OUTLINE: usize = 4096;

/// One line of input.
#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// The line, without its line feed.
    Text(String),
    /// The line cannot be taken. By its outline it can still be answered by id.
    Unusable {
        /// The start of the line's top level, with what is nested in it emptied.
        outline: String,
        /// True if it is over the limit, and false if it is not UTF-8.
        too_long: bool,
    },
}

/// Reads a byte stream line by line. A line over the limit is never held whole.
pub struct Lines<R> {
    input: BufReader<R>,
    /// The limit on one line. It may be changed between lines.
    pub max_bytes: usize,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    /// Reads `input`, in lines of at most `max_bytes`.
    pub fn new(input: R, max_bytes: usize) -> Self {
        Lines {
            input: BufReader::with_capacity(32 << 10, input),
            max_bytes,
        }
    }

    /// As much of the next line as has come, which is left to be read.
    pub async fn peek(&mut self) -> String {
        let available = self.input.fill_buf().await.unwrap_or_default();
        String::from_utf8_lossy(
            available
                .split(|byte| *byte == b'\n')
                .next()
                .unwrap_or_default(),
        )
        .into()
    }

    /// The next line that is not blank. `None` when the input has ended or broken.
    pub async fn next(&mut self) -> Option<Line> {
        let (mut line, mut overflow) = (Vec::new(), None::<Outline>);
        loop {
            let available = self.input.fill_buf().await.ok()?;
            let newline = available.iter().position(|byte| *byte == b'\n');
            let (part, at_end) = (
                &available[..newline.unwrap_or(available.len())],
                available.is_empty(),
            );
            if overflow.is_none() && line.len() + part.len() > self.max_bytes {
                overflow = Some(Outline::of(&std::mem::take(&mut line)));
            }
            match &mut overflow {
                Some(outline) => outline.add(part),
                None => line.extend_from_slice(part),
            }
            let used = part.len() + usize::from(newline.is_some());
            self.input.consume(used);
            if newline.is_none() && !at_end {
                continue;
            }
            if let Some(outline) = overflow {
                return Some(outline.into_line(true));
            }
            if !line.trim_ascii().is_empty() {
                return Some(String::from_utf8(line).map_or_else(
                    |error| Outline::of(error.as_bytes()).into_line(false),
                    Line::Text,
                ));
            }
            if at_end {
                return None;
            }
            line.clear();
        }
    }
}

pub(crate) async fn write_line(
    output: &mut (impl AsyncWrite + Unpin),
    message: RawJson,
) -> std::io::Result<()> {
    output
        .write_all((message.into_string() + "\n").as_bytes())
        .await?;
    output.flush().await
}

/// Keeps the top level of an object, and empties what is nested in it.
#[derive(Default)]
struct Outline {
    kept: Vec<u8>,
    nesting: Nesting,
}

impl Outline {
    fn of(bytes: &[u8]) -> Self {
        let mut outline = Outline::default();
        outline.add(bytes);
        outline
    }

    fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.nesting.depth();
            self.nesting.step(byte);
            if before.min(self.nesting.depth()) <= 1 && self.kept.len() < LONGEST_OUTLINE {
                self.kept.push(byte);
            }
        }
    }

    fn into_line(self, too_long: bool) -> Line {
        Line::Unusable {
            outline: String::from_utf8_lossy(&self.kept).into(),
            too_long,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_line_that_is_too_long_keeps_its_id_and_spoils_no_other() {
        let long = format!(
            r#"{{"params":{{"id":1,"text":"{}\"}}"}},"id":7}}"#,
            "x".repeat(100_000)
        );
        let input = format!("\n{long}\r\n \n{{}}");
        let mut lines = Lines::new(input.as_bytes(), 1000);
        assert_eq!(
            lines.next().await,
            Some(Line::Unusable {
                outline: "{\"params\":{},\"id\":7}\r".into(),
                too_long: true
            })
        );
        assert_eq!(lines.next().await, Some(Line::Text("{}".into())));
        assert_eq!(lines.next().await, None);
    }

    #[tokio::test]
    async fn bytes_that_are_not_utf8_are_not_repaired() {
        let mut lines = Lines::new(&b"{\"id\":1,\"params\":{\"a\":\"\xff\"}}\n"[..], 1000);
        assert_eq!(
            lines.next().await,
            Some(Line::Unusable {
                outline: r#"{"id":1,"params":{}}"#.into(),
                too_long: false
            })
        );
    }
}
