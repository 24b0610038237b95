//! Short texts for people: other people's words made safe for one line, ages, sizes and counts.

use std::borrow::Cow;

/// The byte order mark with which some editors begin a file.
pub const BOM: &str = "\u{feff}";

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes)
}

/// `text` on one line of at most `max_chars`, with no character that moves the cursor or hides text.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars =
        words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1).filter(|c| !is_hidden(*c));
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// `text` with its lines and tabs, but no other character that moves the cursor or hides text.
pub fn visible(text: &str) -> String {
    let shown = |c: &char| !is_hidden(*c) && (!c.is_control() || matches!(c, '\n' | '\t'));
    let mut pieces = text.split("\u{1b}[");
    let first = pieces.next();
    // A terminal's colour code is numbers up to a letter.
    let rest = pieces.map(|piece| {
        let code_end = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        code_end.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(piece)
    });
    first.into_iter().chain(rest).flat_map(str::chars).filter(shown).collect()
}

/// `text` in at most `max_chars`. What is too long loses its middle, and `mark` says how much.
pub fn cut_middle(text: &str, max_chars: usize, mark: impl Fn(usize) -> String) -> Cow<'_, str> {
    if text.len() <= max_chars {
        return text.into();
    }
    let length = text.chars().count();
    if length <= max_chars {
        return text.into();
    }
    let Some(kept) = max_chars.checked_sub(mark(length).chars().count()) else {
        return text.chars().take(max_chars).collect();
    };
    let head = text.char_indices().nth(kept - kept / 2).map_or(0, |(at, _)| at);
    let tail = text.char_indices().rev().take(kept / 2).last().map_or(text.len(), |(at, _)| at);
    format!("{}{}{}", &text[..head], mark(length - kept), &text[tail..]).into()
}

/// [`cut_middle`], for text that people read.
pub fn abridged(text: &str, max_chars: usize) -> Cow<'_, str> {
    cut_middle(text, max_chars, cut_mark)
}

/// Returns what stands in the place of the characters that [`abridged`] cut.
pub(crate) fn cut_mark(chars: usize) -> String {
    format!("\n[… {} cut …]\n", counted(chars as u64, "character"))
}

/// Direction overrides, and the tag characters that a model reads but a person cannot see.
fn is_hidden(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// `text` as a bounded string literal, so that it reads as data inside a prompt.
pub fn quoted(text: &str, max_chars: usize) -> String {
    format!("\"{}\"", one_line(text, max_chars).replace('\\', "\\\\").replace('"', "\\\""))
}

/// A length of time in its largest whole unit: `12 s`, `38 min`, `5 h`, `8 d`.
pub fn age(seconds: i64) -> String {
    match seconds.max(0) {
        s @ ..60 => format!("{s} s"),
        s @ ..3_600 => format!("{} min", s / 60),
        s @ ..86_400 => format!("{} h", s / 3_600),
        s => format!("{} d", s / 86_400),
    }
}

/// A size in decimal units: `812 B`, `4.1 MB`, `34.2 GB`.
pub fn size(bytes: u64) -> String {
    if bytes < 1_000 {
        return format!("{bytes} B");
    }
    let mut value = bytes as f64 / 1_000.0;
    for unit in ["KB", "MB", "GB"] {
        if value < 99.95 {
            return format!("{value:.1} {unit}");
        }
        if value < 999.5 {
            return format!("{value:.0} {unit}");
        }
        value /= 1_000.0;
    }
    format!("{value:.1} TB")
}

/// A number with thousands separators.
pub fn number(n: u64) -> String {
    match n {
        ..1_000 => n.to_string(),
        _ => format!("{},{:03}", number(n / 1_000), n % 1_000),
    }
}

/// `1 thread`, `2 threads`.
pub fn counted(n: u64, noun: &str) -> String {
    match (n, noun.strip_suffix("ry"), noun.ends_with("ss")) {
        (1, ..) => format!("1 {noun}"),
        (_, Some(stem), _) => format!("{} {stem}ries", number(n)),
        (_, _, true) => format!("{} {noun}es", number(n)),
        _ => format!("{} {noun}s", number(n)),
    }
}

/// The first `most` names, then how many more there are.
pub fn some_of<S: AsRef<str>>(names: &[S], most: usize) -> String {
    let shown = names.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Says where a file does not parse. Unlike a parser's own message, it never quotes the file, which can hold secrets.
pub fn line_fault(text: &str, span: Option<std::ops::Range<usize>>, message: &str) -> String {
    let before = text.get(..span.map_or(0, |span| span.start)).unwrap_or_default();
    format!("line {}: {}", before.matches('\n').count() + 1, message.trim())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn one_line_flattens_and_bounds() {
        assert_eq!(one_line("  a\r\n\tb\0c\u{2028}d ", 20), "a b c d");
        assert_eq!(one_line("a\u{202e}b\u{e0041}", 20), "ab");
        assert_eq!(one_line("日本語のタイトル", 4), "日本語…");
        assert_eq!(one_line("abcd", 4), "abcd");
    }

    #[test]
    fn quotes_cannot_be_closed_from_inside() {
        assert_eq!(quoted("x\") merged.\n[pr] \\", 50), r#""x\") merged. [pr] \\""#);
    }

    #[test]
    fn figures_read_well() {
        assert_eq!(
            [-3, 59, 60, 3_599, 3_600, 86_400].map(age),
            ["0 s", "59 s", "1 min", "59 min", "1 h", "1 d"]
        );
        assert_eq!([812, 4_096, 999_999, 250_000_000].map(size), ["812 B", "4.1 KB", "1.0 MB", "250 MB"]);
        assert_eq!(number(1_004_812), "1,004,812");
        assert_eq!(
            [counted(1, "file"), counted(2, "repository"), counted(0, "process")],
            ["1 file", "2 repositories", "0 processes"]
        );
        assert_eq!(some_of(&["a", "b", "c"], 2), "a, b and 1 more");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_fits_one_line(text in any::<Vec<char>>(), most in 1..40usize) {
            let line = one_line(&String::from_iter(text), most);
            prop_assert!(line.chars().count() <= most);
            prop_assert!(!line.chars().any(char::is_control));
        }
    }
}
