//! Paths as text, so that any path crosses JSON and both databases whole.

use serde::{Deserialize, Serialize};

/// Starts an escaped byte. Ordinary paths never hold it, so they are stored as they are.
const ESCAPE: char = '\u{fffd}';

/// A path on some host. A byte that is not UTF-8 is written as U+FFFD and two hex digits.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct HostPath(String);

impl HostPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let escaped =
            |bytes: &[u8]| bytes.iter().map(|byte| format!("{ESCAPE}{byte:02x}")).collect::<String>();
        let escaped_escape = escaped(ESCAPE.to_string().as_bytes());
        Self(
            bytes
                .utf8_chunks()
                .map(|chunk| chunk.valid().replace(ESCAPE, &escaped_escape) + &escaped(chunk.invalid()))
                .collect(),
        )
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut parts = self.0.split(ESCAPE);
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        for part in parts {
            let (digits, rest) = part.split_at_checked(2).unwrap_or(("", part));
            bytes.extend(u8::from_str_radix(digits, 16));
            bytes.extend(rest.as_bytes());
        }
        bytes
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.0.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// Whether `other` is this folder, or lies in it.
    pub fn holds(&self, other: &HostPath) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The path with `home` written as `~`.
    pub fn shortened(&self, home: Option<&HostPath>) -> String {
        match home.and_then(|home| self.0.strip_prefix(&home.0)) {
            Some(rest) if rest.starts_with('/') => format!("~{rest}"),
            _ => self.0.clone(),
        }
    }
}

/// Reads back the text that [`HostPath::as_str`] gave.
impl From<String> for HostPath {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl std::fmt::Display for HostPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_paths_stay_as_they_are() {
        let text = "/home/dev/100% 店\\x\n";
        assert_eq!(HostPath::from_bytes(text.as_bytes()).as_str(), text);
    }

    #[test]
    fn home_is_shortened_by_whole_components() {
        let path = |text: &str| HostPath::from(text.to_owned());
        assert_eq!(path("/home/dev/wt").shortened(Some(&path("/home/dev"))), "~/wt");
        assert_eq!(path("/home/devon/wt").shortened(Some(&path("/home/dev"))), "/home/devon/wt");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_bytes_come_back(before in any::<Vec<u8>>(), middle in "(\u{fffd}ff)?", after in any::<Vec<u8>>()) {
            let bytes = [before, middle.into_bytes(), after].concat();
            prop_assert_eq!(HostPath::from_bytes(&bytes).to_bytes(), bytes);
        }
    }
}
