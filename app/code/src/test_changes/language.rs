//! How each language writes a test, a skip and an assertion.

use std::sync::LazyLock;

use regex::Regex;

pub struct Language {
    /// It matches a comment in its first group, or a string in its second.
    pub comment_or_string: Regex,
    /// It matches the line that opens a test. Its group is the name, unless the name is a string.
    pub definition: Regex,
    /// How a decorator, an attribute or an annotation begins.
    pub decorator: Option<&'static str>,
    /// Where a function is a test only if it is marked as one, this matches the mark.
    pub test_mark: Option<Regex>,
    pub skip: Regex,
    /// It matches a skip that holds only on some machines, or in some runs.
    pub conditional_skip: Regex,
    pub only: Option<Regex>,
    pub assertion: Regex,
}

const SLASH_COMMENT: &str = r"//[^\n]*|/\*(?s:.*?)\*/";
const DOUBLE_QUOTED: &str = r#""(?:\\.|[^"\\\n])*""#;
const SINGLE_QUOTED: &str = r"'(?:\\.|[^'\\\n])*'";

#[expect(clippy::unwrap_used, reason = "the patterns are literals, and the tests use each")]
pub fn pattern(text: &str) -> Regex {
    // A boundary of Unicode words would make every search of other scripts slow.
    Regex::new(&text.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Z_a-z\u{80}-\u{10ffff}]")).unwrap()
}

static JAVASCRIPT: LazyLock<Language> = LazyLock::new(|| Language {
    comment_or_string: pattern(&format!(
        r"({SLASH_COMMENT})|({DOUBLE_QUOTED}|{SINGLE_QUOTED}|`(?s:\\.|\$\{{(?:{DOUBLE_QUOTED}|{SINGLE_QUOTED}|`[^`]*`|[^}}`])*\}}|[^`\\])*`)|[(,=:] ?/(?:\\.|\[[^\]\n]*\]|[^/*\\\n])(?:\\.|\[[^\]\n]*\]|[^/\\\n])*/"
    )),
    definition: pattern(
        r#"^\s*(?:await )?(?:[xf]?it|x?test|specify|Deno\.test)(?:\.(?:only|skip|todo|concurrent|serial|sequential|failing|fails|fixme))*(?:\(\s*(?:"|$)|\.(?:each|for|skipIf|runIf)\b)"#,
    ),
    decorator: None,
    test_mark: None,
    skip: pattern(
        r#"^\s*(?:await )?(?:x(?:it|test|describe|context)\s*[(.]|(?:it|test|describe|context|suite|specify)(?:\.\w+)*\.(?:skip|fixme)(?:\.each|\(\s*(?:"|$|\)|true\b))|(?:this|t|ctx|context)\.skip\((?:\)|"))|\bskip: (?:true|")"#,
    ),
    conditional_skip: pattern(
        r"\b(?:it|test|describe|suite|this|t|ctx|context)(?:\.\w+)*\.(?:skipIf|runIf|skip|fixme)\(",
    ),
    only: Some(pattern(
        r"^\s*(?:await )?(?:f(?:it|describe)\(|(?:it|test|describe|context|suite|specify)(?:\.\w+)*\.only\b)",
    )),
    assertion: pattern(
        r"\bexpect\w*(?:\.\w+)?[(<]|\bassert\w*(?:\.\w+)*\(|\.should\b|\bt\.(?:is|not|ok|true|false|\w*[eE]qual|same|match|throws\w*|snapshot)\(",
    ),
});

static PYTHON: LazyLock<Language> = LazyLock::new(|| Language {
    comment_or_string: pattern(&format!(
        r#"(#[^\n]*)|("""(?s:\\.|[^\\])*?"""|\x27{{3}}(?s:\\.|[^\\])*?\x27{{3}}|{DOUBLE_QUOTED}|{SINGLE_QUOTED})"#
    )),
    definition: pattern(r"^\s*(?:async )?def (test\w*)"),
    decorator: Some("@"),
    test_mark: None,
    skip: pattern(
        r"^\s*(?:@(?:\w+\.)*(?:skip|xfail|expectedFailure)\b|pytestmark\b.*\.skip\b|(?:pytest\.(?:skip|xfail)|self\.skipTest)\(|raise (?:unittest\.)?SkipTest)",
    ),
    conditional_skip: pattern(r#"\b(?:skipif|skipIf|skipUnless)\b|\.xfail\(\s*(?:$|[^r")\s])"#),
    only: None,
    assertion: pattern(r"^\s*assert\b|\b\w*assert\w*\(|\bpytest\.(?:raises|warns|fail)\("),
});

static RUST: LazyLock<Language> = LazyLock::new(|| Language {
    comment_or_string: pattern(&format!(
        r###"({SLASH_COMMENT})|(r##"(?s:.*?)"##|r#"(?s:.*?)"#|\bb?r"[^"]*"|"(?s:\\.|[^"\\])*"|'(?:\\.|[^'\\])')"###
    )),
    definition: pattern(r"^\s*(?:#\[.*\]\s*)?(?:pub(?:\(\w+\))? )?(?:async )?fn (\w+)"),
    decorator: Some("#["),
    test_mark: Some(pattern(r"#\[(?:\w+::)*(?:\w+_test|test|rstest|test_case|quickcheck)\b")),
    skip: pattern(r"#\[ignore\b"),
    conditional_skip: pattern(r"#\[cfg_attr\(.*\bignore\b"),
    only: None,
    assertion: pattern(r"\b\w*assert\w*[!(]|#\[should_panic"),
});

static GO: LazyLock<Language> = LazyLock::new(|| Language {
    comment_or_string: pattern(&format!(r"({SLASH_COMMENT})|({DOUBLE_QUOTED}|{SINGLE_QUOTED}|`[^`]*`)")),
    definition: pattern(r"^func (?:\([^)]*\) )?((?:Test|Fuzz)\w*)\("),
    decorator: None,
    test_mark: None,
    skip: pattern(r"^\s*(?:\w+|\w+\.T\(\))\.Skip(?:f|Now)?\("),
    conditional_skip: pattern(r"\bt\.Skip(?:f|Now)?\("),
    only: None,
    assertion: pattern(r"\b(?:assert|require)\w*(?:\.\w+)?\(|\bt\.(?:Error|Fatal|Fail)\w*\("),
});

static JAVA: LazyLock<Language> = LazyLock::new(|| Language {
    comment_or_string: pattern(&format!(
        r#"({SLASH_COMMENT})|("""(?s:.*?)"""|{DOUBLE_QUOTED}|{SINGLE_QUOTED})"#
    )),
    definition: pattern(r"\bvoid (\w+)\s*\("),
    decorator: Some("@"),
    test_mark: Some(pattern(r"@(?:\w+\.)*(?:Parameterized|Repeated)?Test\b|\bpublic void test\w*\(\)")),
    skip: pattern(r"@(?:\w+\.)*(?:Disabled|Ignore)\b|@Test\(.*\benabled\s*=\s*false|\bassumeTrue\(false"),
    conditional_skip: pattern(r"@(?:Disabled|Enabled)(?:On|If|For|In)\w*|\bassume(?:True|False|That)\("),
    only: None,
    assertion: pattern(r"\b(?:assert\w*|verify\w*|fail)\("),
});

static TEST_FILES: LazyLock<[(Regex, &LazyLock<Language>); 5]> = LazyLock::new(|| {
    [
        (
            pattern(
                r"(?:[._-](?:test|spec|cy)|(?:^|/)(?:test|(?:tests?|__tests__|e2e|specs?)/.*))\.[cm]?[jt]sx?$",
            ),
            &JAVASCRIPT,
        ),
        (pattern(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests|(?:tests?|testing)/.*)\.py$"), &PYTHON),
        (pattern(r"\.rs$"), &RUST),
        (pattern(r"_test\.go$"), &GO),
        (pattern(r"(?:Tests?|IT|/Test[^/]*|(?:^|/)test/.*)\.java$"), &JAVA),
    ]
});

static SAMPLES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|/)(?:_*fixtures_*|test_?data|node_modules|vendor|third_party)/"));

/// Says whether a file is a sample, or someone else's code.
pub fn is_foreign(path: &str) -> bool {
    SAMPLES.is_match(path)
}

impl Language {
    /// Returns `None` for a file that holds no tests.
    pub fn of(path: &str) -> Option<&'static Self> {
        let (_, language) = TEST_FILES.iter().find(|(name, _)| name.is_match(path) && !is_foreign(path))?;
        Some(LazyLock::force(language))
    }
}
