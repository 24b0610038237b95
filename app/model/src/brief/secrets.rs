//! Masking the secrets that have a recognisable form.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::{cut_mark, visible};

const MASK: &str = "[secret masked]";

/// Where a pattern has a group, only that is the secret. Each gets a pass of its own, since what
/// surrounds one secret can hold another.
const PATTERNS: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:<break>+(?:[A-Za-z0-9+/=]{16,}|[A-Z][\w-]+: [\w,-]+))+(?:(?:<break>+[A-Za-z0-9+/=]+){0,2}<break>*-----END [A-Z ]*-----)?",
    // The end of a key whose beginning was cut off.
    r"[A-Za-z0-9+/=]{16,}(?:<break>+[A-Za-z0-9+/=]+)*<break>+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
    r"(?:/(?:sign-in|join|recover)\?code=|--join )([0-9a-f]{48})",
    r"hooks\.slack\.com/services/([\w/]{10,})",
    r"://[\w.%+-]*:([!-.0-~--[\[${]]+)@",
    r"\bcurl [ -~]*?(?:-u|--user) [\w.@-]+:([!-~--[$]][!-~]{3,})",
    r"(?i:\bbearer|authorization: *(?:basic|token)) +([\w.~+/=-]{16,})",
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|whsec_)[\w-]{10,}",
    r"\b(?:sk-|[sr]k_(?:live|test)_|pypi-|ya29\.)[\w-]{16,}",
    r"\b(?:npm_|hf_|cd[kh]_)[A-Za-z0-9]{30,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
];

/// What `<break>` stands for: the space between two lines of a key, with any line number or diff mark.
const BREAK: &str = r"(?:(?:\s|\\[rn])(?:\d+(?:[\t:-]|(?u:→))|-)?)";
/// This many characters of a line go on each side of a cut, and then the rest of the word.
const CUT_MARGIN: usize = 200;

/// A setting: its name, what assigns it, and its value in quotes or bare.
const SETTING: &str = r#"(?x)
    ((?-u:[\w-])*(?i-u:secret|token|pass(?:word|wd|phrase)?|key(?:_base)?)) \\?["']? ([\ ]*[=:][\ ]*)
    (?: \\?"([^"\\\n]+)\\?" | '([^'\n]+)' | ([!-~--["'`&;,]]+) )"#;

/// A variable as `.env` and the shell write it. Its value can hold any character, unlike one in code or a URL.
const VARIABLE: &str = r#"(?x)
    (?: ^ | [\s:→+-] | \\n )
    (?-u:[A-Z0-9_]*(?:SECRET|TOKEN|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_KEY|APIKEY|KEY_BASE)) =
    (?: "([^"\n]+)" | '([^'\n]+)' | ([^\s"'`\\]\S*) )"#;
/// A setting as an agent retells it in Markdown: in bold, as code, or in a table's row. It has the name,
/// and then the value as code or bare. A Unicode word boundary would make text in other scripts slow to search.
const RETOLD: &str = r"(?x)
    (?: [*`|] [\ ]* | (?-u:\b) ) ((?-u:[\w-])*(?i-u:secret|token|pass(?:word|wd|phrase)|_pass|_pwd|[_-]key|apikey))
    [*`]{0,3} [\ ]* (?: [:=|] | is(?:\ set\ to)?(?-u:\b) ) [*]{0,2} [\ ]*
    (?: [*]{0,2} `([^`\n]+)` | [*]{0,2} ([!-~--[*`|]]+) )";

/// A value that only stands for a secret.
const PLACEHOLDER: &str = r"^(?:\$[{(]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)(?:$|[/;,.)`])|<|\{\{|%\w+%|\[secret|\.\.\.|(?i:true|false|null|none)$)";

static KNOWN_FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |pattern: &&str| Regex::new(&format!("(?-u:{})", pattern.replace("<break>", BREAK)));
    PATTERNS.iter().map(compile).collect::<Result<_, _>>().expect("the patterns are constants")
});
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| Regex::new(SETTING).expect("the pattern is a constant"));
static VARIABLES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(VARIABLE).expect("the pattern is a constant"));
static RETOLD_SETTINGS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(RETOLD).expect("the pattern is a constant"));
static PLACEHOLDERS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(PLACEHOLDER).expect("the pattern is a constant"));

static CUT_MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\n\[… ([0-9,]{1,20}) characters? cut …\]\n").expect("the pattern is a constant")
});

/// Returns the text as anyone but its owner may see it.
pub fn redact(text: &str) -> String {
    let text = widen_cuts(text);
    // A colour code or a hidden character inside a secret would keep it from being recognised.
    let shown = visible(&text);
    let (masked, secrets) = mask(&shown);
    if secrets > 0 || shown == text { masked } else { mask(&text).0 }
}

/// History cuts the middle out of a long text, and half of a secret cannot be recognised. So this
/// also takes out whatever could be such a half.
pub(super) fn widen_cuts(text: &str) -> String {
    let mut widened = String::new();
    let mut rest = text;
    while let Some(found) = CUT_MARK.captures(rest) {
        let before = &rest[..found.get_match().start()];
        let after = &rest[found.get_match().end()..];
        let (head, tail) = before.split_at(before.len() - margin_bytes(before.chars().rev()));
        let (start, remainder) = after.split_at(margin_bytes(after.chars()));
        let cut: usize = found[1].replace(',', "").parse().unwrap_or_default();
        widened += head;
        widened += &cut_mark(cut.saturating_add(tail.chars().count() + start.chars().count()));
        rest = remainder;
    }
    widened + rest
}

/// `chars` lead away from the cut.
fn margin_bytes(chars: impl Iterator<Item = char>) -> usize {
    let ends_word = |c: char| c.is_whitespace() || "\"',".contains(c);
    chars
        .enumerate()
        .take_while(|(index, c)| *c != '\n' && (*index < CUT_MARGIN || !ends_word(*c)))
        .map(|(_, c)| c.len_utf8())
        .sum()
}

/// The text without its secrets, and how many there were.
pub fn mask(text: &str) -> (String, usize) {
    let mut count = 0;
    let mut hide = |text: String, pattern: &Regex, is_secret: fn(&Captures<'_>) -> bool| {
        let replace = |found: &Captures<'_>| {
            let whole = found.get_match();
            let secret = match found.iter().flatten().last() {
                Some(secret) if is_secret(found) => secret,
                _ => return whole.as_str().to_owned(),
            };
            count += 1;
            format!("{}{MASK}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
        };
        match pattern.replace_all(&text, replace) {
            Cow::Owned(masked) => masked,
            Cow::Borrowed(_) => text,
        }
    };
    let mut text = text.to_owned();
    for form in KNOWN_FORMS.iter() {
        text = hide(text, form, |_| true);
    }
    text = hide(text, &VARIABLES, is_secret_variable);
    text = hide(text, &RETOLD_SETTINGS, is_retold_secret);
    (hide(text, &SETTINGS, is_secret_setting), count)
}

/// Masks the secrets in lines of code, and keeps the number of lines.
pub fn mask_code<'a>(lines: impl IntoIterator<Item = &'a mut String>) {
    let mut is_in_key = false;
    for line in lines {
        let is_key_mark = line.contains("PRIVATE KEY") && line.contains("-----");
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
        let bare = line.trim().trim_matches(['"', '\'', ',', '+', ' ']).trim_end_matches("\\n");
        // A patch can begin in the middle of a key, whose lines are known by their length and their mixed case.
        let is_key_line =
            bare.len() >= 64 && bare.contains(char::is_uppercase) && bare.contains(char::is_lowercase);
        if !bare.is_empty() && bare.bytes().all(is_base64) && (is_in_key || is_key_line) {
            *line = line.replace(bare, MASK);
        } else {
            is_in_key = is_key_mark && !line.contains("-----END")
                || is_in_key && (bare.is_empty() || bare.contains(": "));
            *line = mask(line).0;
        }
    }
}

fn is_secret_variable(variable: &Captures<'_>) -> bool {
    let value = variable.iter().flatten().last().map_or("", |value| value.as_str());
    value.len() >= 4 && !PLACEHOLDERS.is_match(value)
}

/// Tells a value from prose about the setting, such as "`API_TOKEN`: the token for the API".
fn is_retold_secret(setting: &Captures<'_>) -> bool {
    let is_code = setting.get(2).is_some();
    let value = setting.iter().flatten().last().map_or("", |value| value.as_str());
    let has_markup = is_code || setting[0].contains(['*', '`', '|']);
    let is_variable = !setting[1].contains(char::is_lowercase);
    let has_digit = value.contains(|letter: char| letter.is_ascii_digit());
    let looks_secret =
        value.len() >= 6 && (has_digit || is_code && is_variable) && !value.contains(['(', ' ']);
    has_markup && looks_secret && !PLACEHOLDERS.is_match(value)
}

/// Tells `DB_PASS=hunter2` from code such as `token = next_token(input)`.
fn is_secret_setting(setting: &Captures<'_>) -> bool {
    let name = &setting[1];
    let assigns = &setting[2];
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
            ("SECRET_KEY=", "django-insecure-x7(k2!m9q#w4e".into(), "\nDEBUG=1"),
            ("  3→DB_PASSWORD=", "Tr0u&b4dor9xQ".into(), "\n"),
            ("+DB_PASSWORD=", "%Xk29fj3;Lq".into(), ""),
            ("PGPASSWORD=", "correct.horse.battery".into(), " psql"),
            ("MYSQL_PWD='", "$ecret wörd".into(), "'"),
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
            ("…\n", format!("{random}\n{random}\nAb==\n-----END PRIVATE KEY-----"), "\nok"),
            (
                "  1→",
                format!("-----BEGIN PRIVATE KEY-----\n  2→{random}\n  3→Ab==\n  4→-----END PRIVATE KEY-----"),
                "\n",
            ),
            ("-", format!("-----BEGIN PRIVATE KEY-----\n-{random}\n-{random}"), "\n"),
            ("http://localhost:7420/sign-in?code=", "0f".repeat(24), "\n"),
        ] {
            assert_eq!(mask(&format!("{before}{secret}{after}")), (format!("{before}{MASK}{after}"), 1));
        }
    }

    #[test]
    fn a_secret_among_what_surrounds_another_is_masked_too() {
        let token = format!("ghp_{}", "QZ7".repeat(12));
        for (text, masked) in [
            (format!("https://{token}:swordfish@github.com"), format!("https://{MASK}:{MASK}@github.com")),
            (format!("curl -d {token} -u admin:swordfish"), format!("curl -d {MASK} -u admin:{MASK}")),
        ] {
            assert_eq!(mask(&text), (masked, 2));
        }
    }

    #[test]
    fn no_part_of_a_secret_outlasts_a_cut_or_a_colour_code() {
        let line = "QZ7".repeat(20);
        for secret in [
            format!("ghp_{line}"),
            format!("ghp_QZ7\u{1b}[0m{line}"),
            format!("\u{1b}[31mDB_PASSWORD\u{1b}[0m=\"{line} {line}\""),
            format!("eyJ{line}.{}.{line}", line.repeat(9)),
            format!("-----BEGIN PRIVATE KEY-----\n{line}\n{line}\n{line}\n-----END PRIVATE KEY-----"),
        ] {
            let filler = "some words\n".repeat(150);
            for text in [format!("first\n{secret}\n{filler}last"), format!("first\n{filler}{secret}\nlast")] {
                for max_chars in (60..1_500).step_by(7) {
                    let shown = redact(&crate::text::abridged(&text, max_chars));
                    assert!(!shown.contains(['Q', 'Z']), "{shown}");
                    assert!(shown.starts_with("first\n") && shown.ends_with("\nlast"), "{shown}");
                }
            }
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

    #[test]
    fn a_secret_that_is_retold_in_markdown_is_masked() {
        for (text, secret) in [
            ("- **DB_PASSWORD**: `hunter2hunter2`", "hunter2hunter2"),
            ("- **Password:** hunter2hunter2", "hunter2hunter2"),
            ("- `API_TOKEN`: `tok99887766aa`", "tok99887766aa"),
            ("| SECRET | walrus12345 |", "walrus12345"),
            ("| `STRIPE_KEY` | `correcthorse` |", "correcthorse"),
            ("The password is `hunter2hunter2`.", "hunter2hunter2"),
        ] {
            assert_eq!(redact(text), text.replace(secret, MASK));
        }
        for prose in [
            "- `API_TOKEN`: the token for the API",
            "| SECRET | required |",
            "`GH_TOKEN` is `$TOKEN`",
            "**token**: `next_token(2)`",
        ] {
            assert_eq!(redact(prose), prose);
        }
    }
}
