//! Settings of CI, of linters and of test runners that a diff loosens.

use std::collections::HashSet;
use std::sync::LazyLock;

use crewdeck_model::diff::{Line, Side};
use crewdeck_model::evidence::{TestChange, TestChangeKind};
use regex::Regex;

use super::WholeFile;
use super::language::{is_foreign, pattern};

const CI: &str = r"^\.(?:github/workflows|circleci|buildkite)/.*\.ya?ml$|^\.gitlab-ci\.yml$|(?:^|/)(?:azure-pipelines\.yml|Jenkinsfile)$";
const SCRIPTS: &str = r"(?:^|/)(?:package\.json|Makefile|[jJ]ustfile|tox\.ini|noxfile\.py)$";
const JAVASCRIPT: &str = r"(?:^|/)(?:\.eslintrc[^/]*|eslint\.config\.\w+|biome\.jsonc?|\.oxlintrc\.json)$";
const TYPESCRIPT: &str = r"(?:^|/)tsconfig[^/]*\.json$";
const RUNNERS: &str = r"(?:^|/)(?:(?:jest|vitest)\.config\.\w+|\.nycrc[^/]*|\.coveragerc|pytest\.ini)$";
const PYTHON: &str = r"(?:^|/)(?:pyproject\.toml|setup\.cfg|\.?mypy\.ini|\.?ruff\.toml|\.flake8)$";
const BUILDS: &str = r"(?:^|/)(?:Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|\.golangci\.(?:ya?ml|toml))$";

/// A command that tests or lints. Its group is what tells it from others.
const CHECK: &str = r"\b(pytest|tox|mypy|ruff|flake8|jest|vitest|mocha|eslint|tsc|golangci-lint|clippy|nextest|(?:cargo|go|npm|pnpm|yarn|make|mvnw?|gradlew?)(?: run)? (?:test|lint|vet|check|verify))\b";

/// More lines than this in a row, which one rule finds, get one flag.
const LONGEST_RUN: usize = 3;

struct Rule {
    files: Regex,
    added: Regex,
    text: &'static str,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule = |files: &[&str], added: &str, text| Rule {
        files: pattern(&files.join("|")),
        added: pattern(added),
        text,
    };
    vec![
        rule(
            &[CI],
            r"\b(?:continue-on-error|allow_failure|continueOnError|soft_fail): true",
            "A failure no longer fails CI",
        ),
        rule(&[CI], r"^[\s-]*if: (?:\$\{\{ *)?false\b", "A part of CI is switched off"),
        rule(
            &[CI, SCRIPTS],
            &format!(r"{CHECK}.*(?:\|\| *(?:true|:|exit 0|echo)|; *(?:true|exit 0))"),
            "A failure of this check is ignored",
        ),
        rule(
            &[SCRIPTS],
            r#""(?:test|lint)": *"(?:true|exit 0|echo [^&;|]*(?:(?:&&|;) *exit 0)?)""#,
            "This script no longer checks anything",
        ),
        rule(
            &[CI, SCRIPTS, RUNNERS],
            r"--pass-?[wW]ith-?[nN]o-?[tT]ests|passWithNoTests: true|--exit-zero",
            "This check can now pass without checking",
        ),
        rule(
            &[CI, SCRIPTS, RUNNERS, PYTHON],
            r"--deselect\b|pytest.* --ignore[ =]|addopts.*--ignore[ =]|--testPathIgnorePatterns",
            "Some tests are left out",
        ),
        rule(
            &[BUILDS],
            r"<(?:skipTests|testFailureIgnore|maven\.test\.skip)>true|\bignoreFailures *=? *true",
            "The build no longer fails for its tests",
        ),
        rule(
            &[JAVASCRIPT],
            r#"(?:["']|\w): *\[?(?:["']off["']|off\b|0 *(?:[,\]]|$))"#,
            "A lint rule is switched off",
        ),
        rule(
            &[TYPESCRIPT],
            r#""(?:strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+)": *false"#,
            "A type check is switched off",
        ),
        rule(
            &[PYTHON],
            r"(?i)^(?:ignore_errors *= *true|(?:strict|disallow_\w+|check_untyped_defs) *= *false)",
            "A type check is switched off",
        ),
        rule(&[BUILDS], r#"^[\w-]+ *= *(?:\{ *level *= *)?"allow""#, "A lint rule is switched off"),
    ]
});

static SETTINGS: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[CI, SCRIPTS, JAVASCRIPT, TYPESCRIPT, RUNNERS, PYTHON, BUILDS].join("|")));
static CI_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(CI));
static CHECKS: LazyLock<Regex> = LazyLock::new(|| pattern(CHECK));
static NO_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s-]*(?:name|key|path|components|id):|\binstall\b"));
static STRICTNESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"-D ?warnings|--deny[ =]warnings|--max-warnings[ =]0"));
static THRESHOLD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b(fail[_-]under(?:-lines)?|branches|functions|lines|statements)"?[ =:]+([0-9]+(?:\.[0-9]+)?)"#,
    )
});

pub fn is_settings(path: &str) -> bool {
    SETTINGS.is_match(path) && !is_foreign(path)
}

/// Returns the lines of one version that are no comments.
fn lines(file: &WholeFile, side: Side) -> impl Iterator<Item = (u32, &Line)> {
    let is_code = |line: &&Line| !line.text.trim_start().starts_with(['#', '/']);
    file.lines.iter().filter(is_code).filter_map(move |line| Some((line.number(side)?, line)))
}

fn changed(file: &WholeFile, side: Side) -> impl Iterator<Item = (u32, &str)> {
    lines(file, side)
        .filter(|(_, line)| line.is_changed())
        .map(|(number, line)| (number, line.text.trim_end()))
}

pub fn changes(files: &[WholeFile]) -> Vec<TestChange> {
    let files: Vec<_> = files.iter().filter(|file| is_settings(&file.path)).collect();
    let mut changes = Vec::new();
    // A new file loosens nothing that was there.
    for file in files.iter().filter(|file| file.has(Side::Old)) {
        let found = loosened(file, &files).into_iter().chain(lowered(file)).chain(dropped(file, &files));
        changes
            .extend(found.map(|(side, line, text)| file.change(TestChangeKind::Weakened, side, line, text)));
    }
    changes
}

type Finding = (Side, u32, String);

fn loosened(file: &WholeFile, files: &[&WholeFile]) -> Vec<Finding> {
    let mut found = Vec::new();
    for rule in RULES.iter().filter(|rule| rule.files.is_match(&file.path)) {
        let matching = |file, side| changed(file, side).filter(|(_, text)| rule.added.is_match(text));
        let squeezed = |text: &str| text.replace([' ', ',', '"', '\''], "");
        let moved: HashSet<_> =
            files.iter().flat_map(|file| matching(file, Side::Old)).map(|(_, text)| squeezed(text)).collect();
        if matching(file, Side::New).count() > matching(file, Side::Old).count() {
            let new = matching(file, Side::New).filter(|(_, text)| !moved.contains(&squeezed(text)));
            let lines: Vec<_> = new.map(|(line, _)| line).collect();
            for run in lines.chunk_by(|line, next| line + 1 == *next) {
                if run.len() > LONGEST_RUN {
                    found.push((
                        Side::New,
                        run[0],
                        format!("{}, on each of {} lines from here", rule.text, run.len()),
                    ));
                } else {
                    found.extend(run.iter().map(|line| (Side::New, *line, rule.text.to_owned())));
                }
            }
        }
    }
    found
}

fn lowered(file: &WholeFile) -> Vec<Finding> {
    let thresholds = |side| {
        changed(file, side).filter_map(|(line, text)| {
            let found = THRESHOLD.captures(text)?;
            Some((line, found.get(1)?.as_str(), found[2].parse::<f64>().ok()?))
        })
    };
    let lowering = |(line, name, new)| {
        let (.., old) = thresholds(Side::Old).find(|(_, old_name, _)| *old_name == name)?;
        (new < old).then(|| (Side::New, line, format!("The least coverage is lowered from {old} to {new}")))
    };
    thresholds(Side::New).filter_map(lowering).collect()
}

/// A check counts as dropped only if no changed file still has it, and nothing was put in its place.
fn dropped(file: &WholeFile, files: &[&WholeFile]) -> Vec<Finding> {
    let mut found = Vec::new();
    let kept = || files.iter().flat_map(|file| lines(file, Side::New)).map(|(_, line)| line.text.as_str());
    if let Some((line, _)) = changed(file, Side::Old).find(|(_, text)| STRICTNESS.is_match(text))
        && file.has(Side::New)
        && !kept().any(|text| STRICTNESS.is_match(text))
    {
        found.push((Side::Old, line, "Warnings no longer fail this check".to_owned()));
    }
    let is_replaced = files
        .iter()
        .flat_map(|file| changed(file, Side::New))
        .any(|(_, text)| text.contains("run:") || text.contains("uses:") || CHECKS.is_match(text));
    if !CI_FILE.is_match(&file.path) || is_replaced {
        return found;
    }
    let check = |text| CHECKS.find(text).filter(|_| !NO_COMMAND.is_match(text)).map(|check| check.as_str());
    let mut known: HashSet<_> = kept().filter_map(check).collect();
    for (line, text) in changed(file, Side::Old) {
        if let Some(check) = check(text)
            && known.insert(check)
        {
            found.push((Side::Old, line, format!("This workflow no longer runs `{check}`")));
        }
    }
    found
}
