//! Masking the secrets that have a recognisable form.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[secret masked]";

/// Where a pattern has a group, only that is the secret.
const PATTERNS: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\[rn])+(?:[A-Za-z0-9+/=]{16,}|[A-Z][\w-]+: [\w,-]+))+(?:(?:\s|\\[rn])+[A-Za-z0-9+/=]*(?:\s|\\[rn])*-----END [A-Z ]*-----)?",
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|whsec_)[\w-]{10,}",
    r"\b(?:sk-|[sr]k_(?:live|test)_|pypi-|ya29\.)[\w-]{16,}",
    r"\b(?:npm_|hf_|cdk_)[A-Za-z0-9]{30,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    r"hooks\.slack\.com/services/([\w/]{10,})",
    r"://[\w.%+-]*:([!-.0-~--[\[${]]+)@",
    r"\bcurl [ -~]*?(?:-u|--user) [\w.@-]+:([!-~--[$]][!-~]{3,})",
    r"(?i:\bbearer|authorization: *(?:basic|token)) +([\w.~+/=-]{16,})",
];

/// A setting: its name, what assigns it, and its value in quotes or bare.
const SETTING: &str = r#"(?x)
    ((?-u:[\w-])*(?i-u:secret|token|pass(?:word|wd|phrase)?|key(?:_base)?)) \\?["']? ([\ ]*[=:][\ ]*)
    (?: \\?"([^"\\\n]+)\\?" | '([^'\n]+)' | ([!-~--["'`&;,]]+) )"#;

static KNOWN_FORMS: LazyLock<Regex> = LazyLock::new(|| {
    let any = PATTERNS.iter().map(|pattern| format!("(?-u:{pattern})")).collect::<Vec<_>>().join("|");
    Regex::new(&any).expect("the patterns are constants")
});
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| Regex::new(SETTING).expect("the pattern is a constant"));

/// The text without its secrets, and how many there were.
pub fn mask(text: &str) -> (String, usize) {
    let mut count = 0;
    let mut hide = |text: &str, pattern: &Regex, is_secret: fn(&Captures<'_>) -> bool| {
        let replace = |found: &Captures<'_>| {
            let whole = found.get_match();
            let Some(secret) = found.iter().flatten().last().filter(|_| is_secret(found)) else {
                return whole.as_str().to_owned();
            };
            count += 1;
            format!("{}{MASK}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
        };
        pattern.replace_all(text, replace).into_owned()
    };
    let text = hide(text, &KNOWN_FORMS, |_| true);
    (hide(&text, &SETTINGS, is_secret_setting), count)
}

/// Tells `DB_PASS=hunter2` from code such as `token = next_token(input)`.
fn is_secret_setting(setting: &Captures<'_>) -> bool {
    let (name, assigns) = (&setting[1], &setting[2]);
    let value = setting.iter().flatten().last().map_or("", |value| value.as_str());
    let is_variable = name.contains('_') && !name.contains(char::is_lowercase);
    let words = name.to_ascii_lowercase().replace(['-', '_'], "");
    let is_password = ["password", "passwd", "passphrase"].iter().any(|end| words.ends_with(end))
        || name.ends_with("_PASS");
    let is_key = ["secret", "token", "apikey", "accesskey", "privatekey", "secretkey", "keybase"]
        .iter()
        .any(|end| words.ends_with(end))
        || is_variable && name.ends_with("_KEY");
    let looks_random = value.contains(|c: char| c.is_ascii_digit() || "!@#^*".contains(c));
    let is_code = value.contains(['(', '[', '<']) || value.contains('.') && !looks_random;
    (is_password || is_key)
        && value.len() >= 6
        && !value.starts_with(['$', '<', '{', '[', '%', '=', ':'])
        && match setting.get(5) {
            Some(_) => {
                !is_code
                    && (looks_random
                        || assigns == "=" && (is_variable || is_password && !value.contains("pass")))
            }
            None => is_password || !value.contains(' ') && (looks_random || value.len() >= 16),
        }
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
            ("password: ", "S3cr3tPassw0rd".into(), "\n"),
            ("x-api-key: ", random.into(), ""),
            ("DB_PASS=", "swordfish".into(), ""),
            ("DB_PASSWORD=\"", "correct horse battery".into(), "\""),
            ("{\\\"password\\\": \\\"", "swordfish".into(), "\\\"}"),
            ("curl -s -u admin:", "swordfish".into(), " localhost"),
            ("\"", format!("-----BEGIN PRIVATE KEY-----\\n{random}\\n{random}"), "\""),
            ("/hook?token=", random.into(), "&page=2"),
            (
                "key:\n",
                format!("-----BEGIN RSA PRIVATE KEY-----\n{random}\n-----END RSA PRIVATE KEY-----"),
                "\nok",
            ),
            ("", format!("-----BEGIN PRIVATE KEY-----\n{random}"), "\n"),
        ] {
            assert_eq!(mask(&format!("{before}{secret}{after}")), (format!("{before}{MASK}{after}"), 1));
        }
    }

    #[test]
    fn code_and_prose_about_secrets_stay() {
        for text in [
            "const API_KEY = process.env.API_KEY; SECRET_KEY = os.environ[\"SECRET_KEY\"]",
            "connect(password=self.password, token=get_token()) with GITHUB_TOKEN: string;",
            "INVALID_TOKEN: expired in aws_cdk_lib_constructs, at postgres://app:${DB_PASS}@db",
            "From -----BEGIN PRIVATE KEY----- up to -----END PRIVATE KEY----- is the key: important",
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
