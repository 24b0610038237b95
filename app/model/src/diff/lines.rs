//! The lines of one file's patch.

use super::Side;

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    /// An added line has no old number, and a removed line has no new one.
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// It keeps any carriage return at its end.
    pub text: String,
    pub lacks_newline: bool,
}

impl Line {
    pub fn is_changed(&self) -> bool {
        self.old.is_none() || self.new.is_none()
    }

    pub fn number(&self, side: Side) -> Option<u32> {
        match side {
            Side::Old => self.old,
            Side::New => self.new,
        }
    }
}

/// The numbers in a hunk's header. A side with no lines starts at the line before the change.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hunk {
    pub old_start: u32,
    pub old_lines: u32,
    pub new_start: u32,
    pub new_lines: u32,
}

impl Hunk {
    fn parse(line: &str) -> Option<Self> {
        let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
        let range = |text: &str| {
            let (start, lines) = text.split_once(',').unwrap_or((text, "1"));
            start.parse().ok().zip(lines.parse().ok())
        };
        let (old_start, old_lines) = range(old)?;
        let (new_start, new_lines) = range(rest.split_once(" @@")?.0)?;
        Some(Self { old_start, old_lines, new_start, new_lines })
    }
}

pub fn parse_hunks(patch: &str) -> Vec<Hunk> {
    patch.split('\n').filter_map(Hunk::parse).collect()
}

/// Whatever stands outside a hunk is passed over.
pub fn parse_lines(patch: &str) -> Vec<Line> {
    let mut lines = Vec::<Line>::new();
    let mut old = 0..0;
    let mut new = 0..0;
    for printed in patch.split('\n') {
        if let Some(hunk) = Hunk::parse(printed) {
            old = hunk.old_start..hunk.old_start.saturating_add(hunk.old_lines);
            new = hunk.new_start..hunk.new_start.saturating_add(hunk.new_lines);
        } else if printed.starts_with('\\') {
            if let Some(last) = lines.last_mut() {
                last.lacks_newline = true;
            }
        } else if !old.is_empty() || !new.is_empty() {
            lines.push(Line {
                old: if printed.starts_with('+') { None } else { old.next() },
                new: if printed.starts_with('-') { None } else { new.next() },
                text: printed.get(1..).unwrap_or_default().to_owned(),
                lacks_newline: false,
            });
        }
    }
    lines
}

/// What a change did to a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Followed {
    Kept(u32),
    /// It was changed or removed. `near` is the last line that took its place, or else the line before it.
    Gone {
        near: u32,
    },
}

/// `hunks` are those of a patch without context.
pub fn follow(hunks: &[Hunk], line: u32) -> Followed {
    let mut moved = line;
    for hunk in hunks {
        let first = hunk.old_start + u32::from(hunk.old_lines == 0);
        if line < first {
            break;
        }
        if line < first + hunk.old_lines {
            return Followed::Gone { near: (hunk.new_start + hunk.new_lines.saturating_sub(1)).max(1) };
        }
        moved = moved + hunk.new_lines - hunk.old_lines;
    }
    Followed::Kept(moved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_stay_lines() {
        let patch =
            "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@ fn\n keep\r\n--- old\n\\ No newline at end of file\n+++ new\n";
        let read: Vec<_> = parse_lines(patch)
            .into_iter()
            .map(|line| (line.old, line.new, line.text, line.lacks_newline))
            .collect();
        assert_eq!(
            read,
            [
                (Some(1), Some(1), "keep\r".into(), false),
                (Some(2), None, "-- old".into(), true),
                (None, Some(2), "++ new".into(), false)
            ]
        );
    }

    #[test]
    fn a_line_follows_insertions_and_removals_above_it() {
        let hunks = parse_hunks("@@ -0,0 +1,2 @@\n@@ -3 +5,3 @@\n@@ -5,2 +8,0 @@\n@@ -7,0 +10 @@\n");
        let gone = |near| Followed::Gone { near };
        let kept = Followed::Kept;
        assert_eq!(
            (1..=8).map(|line| follow(&hunks, line)).collect::<Vec<_>>(),
            [kept(3), kept(4), gone(7), kept(8), gone(8), gone(8), kept(9), kept(11)]
        );
    }
}
