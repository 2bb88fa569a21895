//! Reads files of JSON Lines. A bad line is reported by its number, and passed over.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use interlock_contract::Catalog;
use interlock_engine::Millis;
use interlock_json::Members;
use tokio::sync::mpsc;

use super::recorded::Recorded;
use super::transcript::Defaults;
use super::{ledger, transcript};
use crate::failure::Failure;
use crate::options::{Who, agent_of};
use crate::screen;

const LONGEST_LINE: u64 = 64 << 20;
const MOST_WARNINGS: usize = 100;

/// Where an exported call is. They sort oldest first, though an export has the newest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    at: Millis,
    file: usize,
    offset: Reverse<u64>,
}

/// Gives the number of bad lines.
pub fn read(
    paths: &[PathBuf],
    catalog: &Catalog,
    who: &Who,
    judge: &mpsc::Sender<Recorded>,
) -> Result<usize, Failure> {
    let agent = match agent_of(catalog, who.agent.as_deref()) {
        Ok(agent) => Ok(agent),
        Err(failure) if who.agent.is_some() => return Err(failure),
        Err(_) => Err(format!(
            "the catalog has several agents; choose one with --agent: {}",
            catalog.agent_names()
        )),
    };
    let unreadable = |file: usize, error: io::Error| {
        Failure::new(format!(
            "{} cannot be read: {error}.",
            paths[file].display()
        ))
    };
    let open = |(file, path)| {
        File::open(path)
            .map(BufReader::new)
            .map_err(|error| unreadable(file, error))
    };
    let mut files: Vec<_> = paths
        .iter()
        .enumerate()
        .map(open)
        .collect::<Result<_, _>>()?;
    let mut exported = Vec::new();
    let mut bad_lines = 0;
    let mut line = Vec::new();
    for (file, reader) in files.iter_mut().enumerate() {
        let mut offset = 0;
        for number in 1.. {
            let length = next_line(reader, &mut line).map_err(|error| unreadable(file, error))?;
            if length == 0 {
                break;
            }
            let defaults = Defaults {
                id: format!("line-{number}"),
                own_tenant: format!("run-{file}-{number}"),
                tenant: who.tenant.as_deref(),
                agent: agent.clone(),
            };
            match parse(&line, defaults) {
                Ok(Line::Run(run)) => drop(judge.blocking_send(*run)),
                Ok(Line::Exported(at)) => exported.push(Place {
                    at,
                    file,
                    offset: Reverse(offset),
                }),
                Ok(Line::Nothing) => {}
                Err(why) => {
                    bad_lines += 1;
                    if bad_lines <= MOST_WARNINGS {
                        screen::warn(format!(
                            "{}: line {number} is passed over: {why}.",
                            paths[file].display()
                        ));
                    }
                }
            }
            offset += length;
        }
    }
    exported.sort_unstable();
    for Place { file, offset, .. } in exported {
        let reader = &mut files[file];
        let read_again = reader
            .seek(SeekFrom::Start(offset.0))
            .and_then(|_| next_line(reader, &mut line));
        read_again.map_err(|error| unreadable(file, error))?;
        if let Ok(Some(call)) = text_of(&line)
            .and_then(Members::parse)
            .and_then(|line| ledger::of_export(&line))
        {
            judge.blocking_send(call).ok();
        }
    }
    Ok(bad_lines)
}

enum Line {
    Run(Box<Recorded>),
    /// With the time of its call.
    Exported(Millis),
    Nothing,
}

fn parse(line: &[u8], defaults: Defaults) -> Result<Line, String> {
    let text = text_of(line)?;
    if text.is_empty() {
        return Ok(Line::Nothing);
    }
    let line = Members::parse(text).map_err(|why| format!("it is not one JSON object ({why})"))?;
    if line.get("messages").is_some() {
        return Ok(Line::Run(Box::new(transcript::read(&line, defaults)?)));
    }
    if line.get("tool").is_none() {
        return Err("it has no `messages`, and is not a call from an export".into());
    }
    Ok(ledger::of_export(&line)?.map_or(Line::Nothing, |call| Line::Exported(call.at)))
}

fn text_of(line: &[u8]) -> Result<&str, String> {
    if line.len() as u64 > LONGEST_LINE {
        return Err("it is over 64 MB".into());
    }
    let text = str::from_utf8(line).map_err(|_| "it is not UTF-8; save the file as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').trim())
}

/// Gives the line's whole length. Of a long one, `line` keeps just enough to show that.
fn next_line(reader: &mut BufReader<File>, line: &mut Vec<u8>) -> io::Result<u64> {
    line.clear();
    let mut length = reader.take(LONGEST_LINE + 1).read_until(b'\n', line)?;
    if !line.ends_with(b"\n") {
        length += reader.skip_until(b'\n')?;
    }
    Ok(length as u64)
}
