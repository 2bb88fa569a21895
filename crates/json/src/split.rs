//! Splitting text that is already known to be JSON, which needs only its strings and brackets.

/// The items of an array, or in turn the names and the values of an object.
pub(crate) struct Parts<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parts<'a> {
    /// `None` unless `text` starts with the bracket `open`.
    pub fn of(text: &'a str, open: char) -> Option<Self> {
        text.starts_with(open).then_some(Parts { text, at: 1 })
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        let start = self.at
            + bytes
                .get(self.at..)?
                .iter()
                .position(|byte| !matches!(byte, b',' | b':' | ..=b' '))?;
        self.at = match bytes[start] {
            b'}' | b']' => return None,
            b'"' => after_string(bytes, start)?,
            b'{' | b'[' => after_brackets(bytes, start)?,
            _ => {
                start
                    + bytes[start..]
                        .iter()
                        .position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '))?
            }
        };
        self.text.get(start..self.at)
    }
}

fn after_string(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += first_special(bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn after_brackets(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0_usize;
    loop {
        match bytes.get(at)? {
            b'"' => at = after_string(bytes, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// The first quote, backslash or control character, looked for eight bytes at a time.
pub(crate) fn first_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    // A byte below `limit` borrows, and so sets its high bit. Only bytes after the first such can be marked wrongly.
    let below =
        |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words
        .iter()
        .map(|word| u64::from_le_bytes(*word))
        .enumerate()
    {
        let marks = below(word ^ (ONES * u64::from(b'"')), 1)
            | below(word ^ (ONES * u64::from(b'\\')), 1)
            | below(word, b' ');
        if marks != 0 {
            return Some(8 * index + marks.trailing_zeros() as usize / 8);
        }
    }
    rest.iter()
        .position(|byte| matches!(byte, b'"' | b'\\' | 0..0x20))
        .map(|index| 8 * words.len() + index)
}
