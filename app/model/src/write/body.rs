//! The text of a review on GitHub, with the comments that GitHub cannot put on a line.

use crate::comment::{Comment, Lines, Place};
use crate::diff::{Hunk, Side, short, with_labels};

/// This stands between a review's own text and those comments.
const MORE_COMMENTS: &str = "#### More comments";

/// GitHub refuses a whole review unless each range lies within one hunk of its own diff.
pub fn is_in_a_hunk(lines: Lines, hunks: &[Hunk]) -> bool {
    hunks.iter().any(|hunk| {
        let (start, count) = match lines.side {
            Side::Old => (hunk.old_start, hunk.old_lines),
            Side::New => (hunk.new_start, hunk.new_lines),
        };
        start <= lines.first && lines.last < start.saturating_add(count)
    })
}

pub fn with_comments(text: &str, comments: &[&Comment]) -> String {
    let mut parts = vec![text.trim().to_owned()];
    if !comments.is_empty() {
        parts.push(MORE_COMMENTS.into());
    }
    for comment in comments {
        parts.extend(place_in_words(comment).map(|place| format!("**On** {place}:")));
        parts.push(comment.body.trim_end().to_owned());
    }
    parts.join("\n\n").trim_start().to_owned()
}

fn place_in_words(comment: &Comment) -> Option<String> {
    let (anchor, commit) = match &comment.place {
        Place::WholePr => return None,
        Place::Found(anchor) => (anchor, String::new()),
        Place::Gone { .. } | Place::Unknown => {
            (comment.anchor.as_ref()?, format!(", as of {}", short(&comment.head)))
        }
    };
    let lines = anchor.lines.map(|lines| format!(", {}", lines.in_words())).unwrap_or_default();
    Some(format!("{}{lines}{commit}", code_span(&with_labels(&anchor.path).replace('\n', " "))))
}

/// The PR's author chose the path, so it must not become a mention or a link under the reviewer's name.
fn code_span(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest + 1);
    let space = if longest > 0 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::parse_hunks;

    #[test]
    fn a_range_must_lie_within_one_hunk_on_its_own_side() {
        let hunks = parse_hunks("@@ -7,7 +7,9 @@\n@@ -20,7 +22,0 @@");
        let fits = |side, first, last| is_in_a_hunk(Lines { side, first, last }, &hunks);
        assert!(fits(Side::New, 7, 15) && fits(Side::Old, 13, 13) && fits(Side::Old, 20, 26));
        for (side, first, last) in [
            (Side::New, 6, 7),
            (Side::New, 15, 16),
            (Side::Old, 14, 14),
            (Side::Old, 13, 20),
            (Side::New, 22, 22),
        ] {
            assert!(!fits(side, first, last), "{side} {first} to {last}");
        }
    }

    #[test]
    fn a_path_cannot_leave_its_code_span() {
        assert_eq!(code_span("src/a.js"), "`src/a.js`");
        assert_eq!(code_span("` @acme/everyone `"), "`` ` @acme/everyone ` ``");
    }
}
