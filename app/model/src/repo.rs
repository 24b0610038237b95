//! Names of GitHub repositories, the remote URLs that spell them, and each one's rules.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const GITHUB_COM: &str = "github.com";

/// A repository on a GitHub host. GitHub ignores letter case, so compare by [`RepoRef::key`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RepoRef {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl RepoRef {
    /// `None` unless all three parts could be names on GitHub.
    pub fn new(host: &str, owner: &str, name: &str) -> Option<Self> {
        let host = host.to_ascii_lowercase();
        let host = match host.trim_start_matches("www.") {
            "ssh.github.com" => GITHUB_COM,
            host => host,
        };
        [host, owner, name].into_iter().all(is_name).then(|| Self {
            host: host.into(),
            owner: owner.into(),
            name: name.into(),
        })
    }

    /// Reads GitHub's `nameWithOwner`.
    pub fn from_full_name(host: &str, full_name: &str) -> Option<Self> {
        let (owner, name) = full_name.split_once('/')?;
        Self::new(host, owner, name)
    }

    pub fn from_key(key: &str) -> Option<Self> {
        let (host, full_name) = key.split_once('/')?;
        Self::from_full_name(host, full_name)
    }

    /// Reads a git remote URL in any of its spellings. The host may still be an SSH alias.
    pub fn from_remote(url: &str) -> Option<Self> {
        let url = url.trim();
        let (authority, path) = match url.split_once("://") {
            Some((scheme, rest)) => {
                let schemes = ["https", "http", "ssh", "git", "git+ssh", "ssh+git", "git+https"];
                schemes.contains(&scheme.to_ascii_lowercase().as_str()).then_some(rest)?.split_once('/')?
            }
            // git reads `a/b:c` as a local path.
            None => url.split_once(':').filter(|(authority, _)| !authority.contains('/'))?,
        };
        let path = path.trim_matches('/');
        Self::from_full_name(host_of(authority), path.strip_suffix(".git").unwrap_or(path))
    }

    /// `host/owner/name` in lower case.
    pub fn key(&self) -> String {
        format!("{}/{}/{}", self.host, self.owner, self.name).to_ascii_lowercase()
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }
}

/// The host in `user:password@host:port`.
pub(crate) fn host_of(authority: &str) -> &str {
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    host_and_port.split(':').next().unwrap_or_default()
}

fn is_name(part: &str) -> bool {
    (1..=253).contains(&part.len())
        && !matches!(part, "." | "..")
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

text_enum! {
    /// How a repository came to be scanned.
    pub enum RepoSource {
        /// Named with `--repo`, for as long as it is.
        Flag = "flag",
        /// The server was started in it. Not scanned while `--repo` names others.
        Found = "found",
        /// An agent worked in it. Not scanned while `--repo` names others.
        Session = "session",
        Settings = "settings",
    }
}

/// What a team chose for one repository.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepoRules {
    /// Check names; `*` stands for any text.
    pub ignored_checks: Vec<String>,
    pub adopt_prefixes: Vec<String>,
    pub adopt_authors: Vec<String>,
    /// The bots whose review comments go to agents. It is left out while empty, since stored rules are compared as text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub review_bots: Vec<String>,
    /// The starts of commands that run its tests, beside the common runners.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub test_commands: Vec<String>,
}

impl RepoRules {
    pub fn ignores(&self, check: &str) -> bool {
        self.ignored_checks.iter().any(|pattern| matches(pattern, check))
    }

    pub fn lists_bot(&self, bot: &str) -> bool {
        self.review_bots.iter().any(|listed| login(listed) == login(bot))
    }

    pub fn adopts_any(&self) -> bool {
        !self.adopt_prefixes.is_empty() || !self.adopt_authors.is_empty()
    }

    /// A fork's branch names are anyone's to choose, so only its author can get it adopted.
    pub fn adopts(&self, branch: &str, author: Option<&str>, from_fork: bool) -> bool {
        author.is_some_and(|author| self.adopt_authors.iter().any(|wanted| login(wanted) == login(author)))
            || !from_fork
                && self.adopt_prefixes.iter().any(|prefix| branch.starts_with(prefix.trim_end_matches('*')))
    }
}

/// GitHub's pages write an app as `name[bot]`, and its GraphQL API as `name`.
fn login(name: &str) -> String {
    name.trim_start_matches('@').trim_end_matches("[bot]").to_lowercase()
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inside
        .and_then(|inside| middle.split('*').try_fold(inside, |left, part| Some(left.split_once(part)?.1)))
        .is_some()
}

/// Names that teams give to the branches that work starts from.
pub fn is_long_lived(branch: &str) -> bool {
    let first_word = branch.split('/').next().unwrap_or_default();
    [
        "main",
        "master",
        "trunk",
        "dev",
        "develop",
        "development",
        "next",
        "staging",
        "stable",
        "production",
        "release",
    ]
    .contains(&first_word)
}

/// Returns each repository once, in its commonest spelling. GitHub ignores letter case, so a remote or a
/// pasted URL can spell a name in any way. Takes each name with how often it occurs.
pub fn distinct_names(names: impl IntoIterator<Item = (String, u64)>) -> Vec<String> {
    let mut spellings = BTreeMap::<String, BTreeMap<String, u64>>::new();
    for (name, count) in names {
        *spellings.entry(name.to_ascii_lowercase()).or_default().entry(name).or_default() += count;
    }
    let commonest = |counts: BTreeMap<String, u64>| counts.into_iter().max_by_key(|(_, count)| *count);
    spellings.into_values().filter_map(commonest).map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_names_one_repository() {
        for url in [
            "https://github.com/acme/shop",
            "https://github.com/acme/shop.git",
            "https://github.com/acme/shop.git/",
            "https://www.GitHub.com/Acme/Shop/",
            "https://www.www.github.com/acme/shop",
            "https://x-access-token:secret@github.com:443/acme/shop.git",
            "http://github.com/acme/shop",
            "git@github.com:acme/shop.git",
            "org-12@github.com:/acme/shop",
            "github.com:acme/shop",
            "ssh://git@github.com/acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop.git",
            "git://github.com/acme/shop.git",
            "git+ssh://git@github.com/acme/shop.git",
            "git+https://github.com/acme/shop.git",
        ] {
            assert_eq!(
                RepoRef::from_remote(url).map(|repo| repo.key()).as_deref(),
                Some("github.com/acme/shop"),
                "{url}"
            );
        }
    }

    #[test]
    fn other_remotes_name_none() {
        for url in [
            "",
            "/srv/git/shop.git",
            "../a:b/c",
            "file:///acme/shop",
            "https://gitlab.com/a/b/c",
            "git@github.com:shop",
            "https://github.com/../x",
        ] {
            assert_eq!(RepoRef::from_remote(url), None, "{url}");
        }
    }

    #[test]
    fn ignored_checks_match_whole_names_or_stars() {
        let rules = RepoRules {
            ignored_checks: ["lint", "codecov/*", "e2e (*, *)"].map(Into::into).into(),
            ..Default::default()
        };
        for (name, ignored) in [
            ("lint", true),
            ("lint-js", false),
            ("codecov/patch", true),
            ("e2e (mac, 3)", true),
            ("e2e (mac)", false),
        ] {
            assert_eq!(rules.ignores(name), ignored, "{name}");
        }
    }

    #[test]
    fn adoption_goes_by_prefix_or_author() {
        let rules = RepoRules {
            adopt_prefixes: vec!["codex/".into()],
            adopt_authors: vec!["@Copilot[bot]".into()],
            ..Default::default()
        };
        assert!(rules.adopts("codex/fix", None, false));
        assert!(!rules.adopts("codex/fix", Some("stranger"), true));
        assert!(rules.adopts("fix", Some("copilot"), true));
        assert!(!rules.adopts("fix", Some("dev-a"), false));
    }
}
