//! Diffs as git prints them: the changed files, their lines, and where a line is after a change.

mod files;
mod lines;
mod text;

pub use self::files::{ChangedFile, FileStatus, Mode, Version, parse_files};
pub use self::lines::{Followed, Hunk, Line, follow, parse_hunks, parse_lines};
pub use self::text::{decode, label_of_hidden, lossy, with_labels};

text_enum! {
    /// The version of a file that a line's number counts in.
    pub enum Side {
        Old = "old",
        New = "new",
    }
}

/// Returns the start of a commit's id, by which people know it.
pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// Whether the text is a whole object id, and so safe as an argument to git.
pub fn is_object_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
