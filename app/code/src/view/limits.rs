//! When a file is folded, and why.

use crewdeck_model::diff::ChangedFile;
use crewdeck_model::text::{number, size};

use super::CONTEXT;

/// A larger file is read only around its changes.
const WHOLE_FILE_BYTES: u64 = 1_000_000;
const LARGEST_FILE_BYTES: u64 = 10_000_000;
const FOLDED_ABOVE_LINES: u64 = 2_000;
pub const MOST_ROWS: usize = 20_000;
pub const LINE_CHARS: usize = 5_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fold {
    Binary,
    LargeFile(u64),
    TooManyLines,
    ManyLines(u64),
    LongLine(usize),
    Generated,
    Removed,
}

impl Fold {
    /// Returns why a file is folded, as far as that is known without reading it.
    pub fn of(file: &ChangedFile) -> Option<Self> {
        Some(match file.changed_lines() {
            _ if file.is_binary => Self::Binary,
            0 => return None,
            _ if file.largest_bytes() > LARGEST_FILE_BYTES => Self::LargeFile(file.largest_bytes()),
            lines if lines > MOST_ROWS as u64 => Self::TooManyLines,
            _ if file.is_generated => Self::Generated,
            lines if lines > FOLDED_ABOVE_LINES => Self::ManyLines(lines),
            _ if file.new.is_none() && !file.is_submodule() => Self::Removed,
            _ => return None,
        })
    }

    pub fn can_unfold(self) -> bool {
        !matches!(self, Self::Binary | Self::LargeFile(_) | Self::TooManyLines)
    }

    pub fn reason(self) -> String {
        match self {
            Self::Binary => {
                "This is a binary file, or text in UTF-16, which git does not compare by line.".into()
            }
            Self::LargeFile(bytes) => {
                format!(
                    "This file has {}. Files over {} are not shown.",
                    size(bytes),
                    size(LARGEST_FILE_BYTES)
                )
            }
            Self::TooManyLines => {
                format!("This diff has more than {} lines, which is the limit.", number(MOST_ROWS as u64))
            }
            Self::ManyLines(lines) => format!("This diff is large: {} lines changed.", number(lines)),
            Self::LongLine(chars) => format!(
                "This file has a line of {} characters. Lines are cut at {}.",
                number(chars as u64),
                number(LINE_CHARS as u64)
            ),
            Self::Generated => "This file is generated.".into(),
            Self::Removed => "This file was removed.".into(),
        }
    }
}

/// Returns how much context to ask git for. All of a file is needed to colour it, since a hunk can begin inside a string.
pub fn context_lines(file: &ChangedFile) -> u32 {
    if file.largest_bytes() > WHOLE_FILE_BYTES { CONTEXT as u32 } else { WHOLE_FILE_BYTES as u32 }
}
