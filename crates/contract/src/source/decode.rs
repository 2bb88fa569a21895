//! A file's bytes as text, however an editor saved them.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use crate::fault::{Fault, Location, SourceFile};

const LARGEST: u64 = 64 << 20;

pub(super) fn read(path: &Path) -> Result<String, Fault> {
    let at = Location::whole_file(path);
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => Fault::new(
                &at,
                "There is no such file.",
                "Check the path. A catalog is named with -c FILE, and `interlock init` writes one.",
            ),
            _ => Fault::new(
                &at,
                format!("The file cannot be read: {error}."),
                "Check the path and its permissions.",
            ),
        })?;
    if bytes.len() as u64 > LARGEST {
        return Err(Fault::new(
            &at,
            "The file is larger than 64 MiB.",
            "Split it, and list the parts under `include`.",
        ));
    }
    let text = decode(&bytes).map_err(|readable| {
        let end = readable.len();
        let at = Location {
            file: Arc::new(SourceFile::new(path, readable + "\u{fffd}")),
            start: end,
            end: end + 3,
        };
        Fault::new(
            &at,
            "The file is not UTF-8 from here on.",
            "Save it as UTF-8.",
        )
    })?;
    Ok(text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

/// An error holds the text before the first bad byte.
fn decode(bytes: &[u8]) -> Result<String, String> {
    // Windows tools write UTF-16. Without a mark it shows in the zero beside the first character.
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xFF, 0xFE, ..] | [1..0x80, 0, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] | [0, 1..0x80, ..] => u16::from_be_bytes,
        _ => {
            let readable = || {
                bytes
                    .utf8_chunks()
                    .next()
                    .map(|chunk| chunk.valid().to_owned())
                    .unwrap_or_default()
            };
            return std::str::from_utf8(bytes)
                .map(String::from)
                .map_err(|_| readable());
        }
    };
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match character {
            Ok(character) => text.push(character),
            Err(_) => return Err(text),
        }
    }
    if odd_byte.is_empty() {
        Ok(text)
    } else {
        Err(text)
    }
}
