//! How much a line of output looks like the report of a failure. The patterns are those that compilers, test
//! runners, linters and package managers share.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// It says that something went well, or only warns. A report does not go on past it.
    Harmless,
    None,
    /// It has a word that failures have, and that much else has too.
    Weak,
    Strong,
    /// The runner has marked it as an error.
    Marked,
}

const STRONG: &str = r"(?x)
      \b(?:error|Error)(?:\[[\w/-]+\]|\ [A-Z]+\d+)?:\  | ^\s*\d+:\d+\s+error\b | \ -\ error\b | ^\s*error\  | ^e:\ 
    | \w(?:Error|Exception)(?::|\ \[|$) | ^E\ {2,}\S | ^\s*Caused\ by:
    | (?:^|[\s\[(:-])(?:FAIL|FAILED|FAILURE|ERROR|FATAL|CONFLICT)(?:$|[\s\]):!])
    | ^\s*(?u:[●✕✗×✘✖❌⨯])\s | ^\s*not\ ok\b | ^\s*Failure(?:/Error)?: | \w+Failure$ | \.{3}Failed$
    | panicked\ at | ^\s*panic: | \bfatal: | ^npm\ (?:ERR!|error) | \bERR_[A-Z_]+ | ^Traceback\ \( | What\ went\ wrong
    | [Aa]ssertion.*\ failed | undefined\ reference | Segmentation\ fault | :\ (?:command\ )?not\ found$
    | ^\s*(?:Expected|Received|Actual|expected|actual|left|right|got|want)\s*:\  | ^Found\ \d+\ errors?
    | [Pp]ermission\ .*denied | No\ such\ file\ or\ directory$ | \*\*\*\ .*Error | ^\S+\.\w+:\d+:\d+:\ ";

const WEAK: &str = r"(?xi)
      (?:^|[\s\[(:])(?:fail(?:s|ed|ing|ures?)?|errors?|denied|cannot|can't|could\ not|couldn't|unable\ to|timed\ out|not\ found
      |no\ \w+\ found|missing|killed|mismatch|unexpected|invalid|out\ of\ memory|would\ reformat)\b
    | ^\s*\d+\)\ \S | ^Diff\ in\ ";

const HARMLESS: &str = r"(?x)
      ^\s*(?:(?u:[✓✔√○↓])|ok\s|PASS\b|---\ (?:PASS|SKIP)|===\ (?:RUN|CONT|PAUSE)|\?\s.*no\ test\ files)
    | \b(?:PASSED|SKIPPED|XFAIL)\b | \.\.\.\ ?(?:ok|ignored|Passed|skipped)\b | (?u:●)\ Console
    | ^\s*(?:\[INFO\]\ )?(?:Compiling|Checking|Downloading|Downloaded|Collecting|Installing)\ 
    | ^\s*(?:\d+:\d+\s+|\[|npm\ |\S+:\ )?(?i:warn|warning)\b | \wWarning:\ .*[^:]$
    | \b0\ (?:failed|errors|failures)\b | Failures:\ 0,\ Errors:\ 0";

/// A line that only counts, or only says that the run as a whole has failed.
const TOTAL: &str = r"(?xi) \b\d+\ (?:passed|passing|skipped|total|tests?\ completed)\b | Tests\ run:
    | \bfailed\ in\ \d | exit(?:ed\ with)?\ (?:code|status) | complete\ log\ of\ this\ run";

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let compile =
        |pattern| RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is a constant");
    [STRONG, WEAK, HARMLESS, TOTAL].map(compile)
});

/// This is a file's path on a line of its own.
static FILE_HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\S*[/\\]\S+\.[a-zA-Z]+$").expect("the pattern is a constant"));

pub fn sign_of(line: &str) -> Sign {
    let [strong, weak, harmless, _] = &*PATTERNS;
    let line = line.as_bytes();
    let opens_with_failure = [&b"E "[..], b"ERROR", b"FAIL"].iter().any(|start| line.starts_with(start));
    if !opens_with_failure && harmless.is_match(line) {
        Sign::Harmless
    } else if strong.is_match(line) {
        Sign::Strong
    } else if weak.is_match(line) {
        Sign::Weak
    } else {
        Sign::None
    }
}

pub fn is_total(line: &str) -> bool {
    PATTERNS[3].is_match(line.as_bytes())
}

pub fn is_file_heading(line: &str) -> bool {
    FILE_HEADING.is_match(line.as_bytes())
}

/// A stack's frames inside libraries say nothing of the change.
pub fn is_library_frame(line: &str) -> bool {
    let frame = line.trim_start();
    frame.starts_with("at ")
        && [
            "node_modules",
            "node:",
            "(java.",
            " java.",
            "org.junit",
            "org.gradle",
            "jdk.",
            "<anonymous>)",
            "/rustc/",
        ]
        .iter()
        .any(|library| frame.contains(library))
}
