//! A pull request's address, read from a URL as people paste it.

use crate::limits;
use crate::repo::{RepoRef, host_of};
use crate::text::quoted;

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PrRef {
    pub repo: RepoRef,
    pub number: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0} is not a pull request's address. Paste one like https://github.com/acme/shop/pull/7.")]
pub struct BadPrUrl(String);

impl PrRef {
    pub fn from_url(text: &str) -> Result<Self, BadPrUrl> {
        Self::parse(text).ok_or_else(|| BadPrUrl(quoted(text, 80)))
    }

    fn parse(text: &str) -> Option<Self> {
        if text.len() > limits::URL_CHARS {
            return None;
        }
        let url = text
            .trim_matches(|c: char| c.is_whitespace() || matches!(c, '<' | '>' | '\u{feff}' | '\u{200b}'));
        let url = url.split(['#', '?']).next()?;
        let rest = match url.split_once("://") {
            Some((scheme, rest)) => {
                ["https", "http"].contains(&scheme.to_ascii_lowercase().as_str()).then_some(rest)?
            }
            None => url,
        };
        let mut parts = rest.split('/').filter(|part| !part.is_empty());
        let repo = RepoRef::new(host_of(parts.next()?), parts.next()?, parts.next()?)?;
        parts.next().filter(|word| word.eq_ignore_ascii_case("pull"))?;
        let digits = parts.next()?.trim_end_matches(".diff").trim_end_matches(".patch");
        // GitHub's numbers are GraphQL `Int`s: 32 bits, signed.
        let number = digits.parse::<i32>().ok().filter(|number| *number > 0 && !digits.starts_with('+'))?;
        Some(Self { repo, number: number.unsigned_abs() })
    }

    pub fn url(&self) -> String {
        format!("https://{}/{}/pull/{}", self.repo.host, self.repo.full_name(), self.number)
    }
}

impl std::fmt::Display for PrRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}#{}", self.repo.full_name(), self.number)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn pasted_urls_are_understood() {
        for url in [
            "https://github.com/acme/shop/pull/7",
            "  https://github.com/acme/shop/pull/7/\r\n",
            "HTTPS://WWW.GITHUB.COM/Acme/Shop/PULL/7",
            "https://github.com/acme/shop/pull/7/files#diff-abc",
            "https://github.com/acme/shop/pull/7?notification_referrer_id=1",
            "https://github.com/acme/shop/pull/7.diff",
            "<http://github.com/acme/shop/pull/007>",
            "github.com/acme/shop/pull/7",
        ] {
            let pr = PrRef::from_url(url).unwrap();
            assert_eq!((pr.repo.key().as_str(), pr.number), ("github.com/acme/shop", 7), "{url}");
        }
    }

    #[test]
    fn other_addresses_are_refused() {
        for url in [
            "",
            "7",
            "https://github.com/acme/shop",
            "https://github.com/acme/shop/issues/7",
            "https://github.com/acme/shop/pull/0",
            "https://github.com/acme/shop/pull/-1",
            "https://github.com/acme/shop/pull/7x",
            "https://github.com/acme/shop/pull/2147483648",
            "https://github.com/ac\"me/shop/pull/7",
            "javascript://github.com/acme/shop/pull/7",
        ] {
            assert!(PrRef::from_url(url).is_err(), "{url}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_accepted_prints_as_a_plain_url(text in "(https://)?[a-c.@: \
            <]{1,6}/[a-c.%\"]{1,3}/[a-c.é]{1,3}/pull/[0-9+]{1,3}\\PC{0,2}") {
            if let Ok(pr) = PrRef::from_url(&text) {
                prop_assert!(pr.url().bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/-_.".contains(&byte)));
                prop_assert_eq!(PrRef::from_url(&pr.url()), Ok(pr));
            }
        }
    }
}
