//! Code and paths as text, with nothing in them hidden from a reviewer.

/// A byte that is not UTF-8 is kept as this private-use character plus its value.
const STRAY_BYTES: u32 = 0x10_ff00;

/// Unlike a lossy conversion, this keeps apart two Latin-1 lines that differ only in an accent.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(STRAY_BYTES + u32::from(*byte))));
    }
    text
}

/// Returns decoded text as JSON gives it, with U+FFFD for each byte that was not UTF-8.
pub fn lossy(text: &str) -> String {
    text.replace(|letter| u32::from(letter) >= STRAY_BYTES, "\u{fffd}")
}

/// Returns what to show in place of a character that is invisible, changes the direction, or was not UTF-8.
pub fn label_of_hidden(letter: char) -> Option<String> {
    let code = u32::from(letter);
    match code {
        0x09 => None,
        0x0d => Some("CR".into()),
        0x0a => Some("LF".into()),
        0xfeff => Some("BOM".into()),
        STRAY_BYTES.. => Some(format!("\\x{:02X}", code - STRAY_BYTES)),
        ..=0x1f
        | 0x7f..=0xa0
        | 0xad
        | 0x34f
        | 0x61c
        | 0x115f..=0x1160
        | 0x17b4..=0x17b5
        | 0x180b..=0x180f
        | 0x2000..=0x200f
        | 0x2028..=0x202f
        | 0x205f..=0x206f
        | 0x2800
        | 0x3164
        | 0xfe00..=0xfe0d
        | 0xffa0
        | 0xfff9..=0xfffb
        | 0x1bca0..=0x1bca3
        | 0x1d173..=0x1d17a
        | 0xe0000..=0xe0fff => Some(format!("U+{code:04X}")),
        _ => None,
    }
}

/// Returns one line of code or a path, with each hidden character spelled out in angle brackets.
pub fn with_labels(text: &str) -> String {
    let mut shown = String::new();
    for letter in text.chars() {
        match label_of_hidden(letter) {
            Some(label) => shown += &format!("<{label}>"),
            None => shown.push(letter),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_stays_hidden_and_other_scripts_stay_as_they_are() {
        assert_eq!(with_labels(&decode(b"caf\xe9\r")), "caf<\\xE9><CR>");
        assert_eq!(with_labels("\u{feff}a\u{202e}b\u{200b}"), "<BOM>a<U+202E>b<U+200B>");
        assert_eq!(with_labels("\t日本語 שלום ❤️"), "\t日本語 שלום ❤️");
        assert_eq!(lossy(&decode(b"caf\xe9")), "caf\u{fffd}");
    }
}
