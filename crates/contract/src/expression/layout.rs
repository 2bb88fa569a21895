//! An expression's text without its layout: comments and line breaks.

/// Text in quotes stays as it is.
pub(super) fn one_line(source: &str) -> String {
    let mut line = String::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' | '"' => quoted_length(rest, line.ends_with(['r', 'R'])),
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            other => other.len_utf8(),
        };
        let (part, after) = rest.split_at(length);
        rest = after;
        if !first.is_whitespace() && !part.starts_with("//") {
            line.push_str(part);
        } else if !line.ends_with(' ') {
            line.push(' ');
        }
    }
    line.trim().into()
}

/// Of the literal that `text` starts with. In a raw one, a backslash is only itself.
fn quoted_length(text: &str, is_raw: bool) -> usize {
    let is_triple = text.starts_with("'''") || text.starts_with("\"\"\"");
    let quote = &text[..if is_triple { 3 } else { 1 }];
    let mut is_escaped = false;
    for (place, character) in text.char_indices().skip(quote.len()) {
        if !is_escaped && text[place..].starts_with(quote) {
            return place + quote.len();
        }
        is_escaped = character == '\\' && !is_escaped && !is_raw;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_layout_is_lost() {
        for (source, expected) in [
            (" a  // it's so\n && b ", "a && b"),
            ("'http://a  b'", "'http://a  b'"),
            (r"'it\'s  so'  + 'a  b'", r"'it\'s  so' + 'a  b'"),
            (r"r'\'  + 'a  b'", r"r'\' + 'a  b'"),
            ("'''it's  so'''  + ''", "'''it's  so''' + ''"),
        ] {
            assert_eq!(super::one_line(source), expected);
        }
    }
}
