//! Masking the secrets that have a recognisable form.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[secret masked]";

/// Where a pattern has a group, only that is the secret.
const PATTERNS: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?su:.*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|[A-Za-z0-9+/=\n]*)",
    r"(?:gh[pousr]_|github_pat_|glpat-|cdk_|xox[abeprs]-|xapp-|whsec_)[\w-]{10,}",
    r"\b(?:sk-|[sr]k_(?:live|test)_|pypi-|ya29\.)[\w-]{16,}",
    r"\b(?:npm_|hf_)[A-Za-z0-9]{30,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    r"hooks\.slack\.com/services/([\w/]{10,})",
    r"://[\w.%+-]*:([!-.0-~--[\[]]+)@",
    r"(?i:\bbearer|authorization: *(?:basic|token)) +([\w.~+/=-]{16,})",
    // Settings, but not code such as `token = next_token(input)`.
    r#"(?:SECRET|TOKEN|PASSWORD|PASSWD|(?:API|ACCESS|PRIVATE)_?KEY)(?:_KEY)?(?:_BASE)?["']? *[=:] *["']?([!-~--["'`$<\[(]][!-~--["'`]]{5,})"#,
    r#"(?i:secret|token|password|passwd|(?:api|access|private|secret)[_-]?key)["']? *[=:] *["']([!-~--["'$<\[]][!-~--["']]{7,})["']"#,
    r#"(?i:(?:secret|token|password|passwd|api[_-]?key)=|secret_access_key *= *)([!-~--["'`$<\[(){&]]{8,})"#,
];

static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let any = PATTERNS.iter().map(|pattern| format!("(?-u:{pattern})")).collect::<Vec<_>>().join("|");
    Regex::new(&any).expect("the patterns are constants")
});

/// The text without its secrets, and how many there were.
pub fn mask(text: &str) -> (String, usize) {
    let mut count = 0;
    let masked = SECRETS.replace_all(text, |found: &Captures<'_>| {
        count += 1;
        let (whole, secret) = (found.get_match(), found.iter().flatten().last());
        let secret = secret.unwrap_or(whole);
        format!("{}{MASK}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
    });
    (masked.into_owned(), count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_what_surrounds_them_stays() {
        let random = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
        for (before, secret, after) in [
            ("use ", format!("ghp_{random}"), "."),
            ("鍵は", format!("sk-ant-api03-{random}"), "です"),
            ("", format!("AKIA{}", "Q7".repeat(8)), ""),
            ("postgres://shop:", "p@ss:w0rd".into(), "@db/shop"),
            ("Authorization: Bearer ", random.into(), "\n"),
            ("export DB_PASSWORD=", "hunter2!".into(), " && run"),
            ("{\"apiKey\": \"", random.into(), "\"}"),
            ("aws_secret_access_key = ", random.into(), ""),
            ("/hook?token=", random.into(), "&page=2"),
            (
                "key:\n",
                format!("-----BEGIN RSA PRIVATE KEY-----\n{random}\n-----END RSA PRIVATE KEY-----"),
                "\nok",
            ),
            ("", format!("-----BEGIN PRIVATE KEY-----\n{random}\n"), ""),
        ] {
            assert_eq!(mask(&format!("{before}{secret}{after}")), (format!("{before}{MASK}{after}"), 1));
        }
    }

    #[test]
    fn code_and_prose_about_secrets_stay() {
        for text in [
            "let token = next_token(input);",
            "the task-runner-configuration-file and risk-assessment-of-everything",
            "GH_TOKEN=$GH_TOKEN or API_KEY=<your key>",
            "http://localhost:3000/users/@me",
            "commit 48432ca481052380b659b73c5fb5a2c615117c77, MAX_TOKENS = 1000000",
        ] {
            assert_eq!(mask(text), (text.to_owned(), 0));
        }
    }
}
