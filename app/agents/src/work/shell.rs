//! Whether a shell line tests, lints or builds, and whether its exit code is that of the runner.

use crewdeck_model::evidence::CommandKind;
use rable::{ListOperator, Node, NodeKind};
use serde::{Deserialize, Serialize};

use super::runners::{self, Meaning};

/// The parser recurses, and reads each substitution more than once. These keep its stack and its time small.
const MOST_BYTES: usize = 20_000;
const MOST_OPENINGS: usize = 64;
const MOST_SEPARATORS: usize = 150;
const MOST_SUBSTITUTIONS: usize = 10;
const MOST_SHELLS: usize = 3;
const MOST_LINES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Recognised {
    pub kind: CommandKind,
    /// The line exits with 0 only if every runner in it did.
    shows_success: bool,
    /// No other command follows, whose failure could pass for a runner's.
    shows_failure: bool,
}

impl Recognised {
    pub fn shows(self, exit_code: i64) -> bool {
        if exit_code == 0 { self.shows_success } else { self.shows_failure }
    }
}

pub fn recognise(line: &str, test_commands: &[String]) -> Option<Recognised> {
    let mut walk = Walk { test_commands, commands: Vec::new(), shells: 0 };
    if !walk.script(line, true) {
        // A long script is mostly a file that is written, and the tests come after it.
        walk.script(line.trim_end().rsplit_once('\n')?.1, false);
    }
    let kind = walk.commands.iter().filter_map(|(kind, _)| *kind).max()?;
    let shows_success = walk.commands.iter().all(|(kind, decides)| kind.is_none() || *decides);
    let ends_with_runner = walk.commands.last().is_some_and(|(kind, _)| kind.is_some());
    Some(Recognised { kind, shows_success, shows_failure: shows_success && ends_with_runner })
}

/// A here-document is a file's content, which is no evidence. Of a script that has one, only the runners' lines are kept.
pub fn without_documents(script: &str, test_commands: &[String]) -> String {
    let script = script.trim();
    if !script.contains("<<") {
        return script.to_owned();
    }
    let mut runs: Vec<_> = script
        .lines()
        .rev()
        .take(MOST_LINES)
        .filter(|line| recognise(line, test_commands).is_some())
        .collect();
    runs.push("…");
    runs.reverse();
    runs.join("\n")
}

struct Walk<'a> {
    test_commands: &'a [String],
    /// Each simple command in order, with whether the whole line can exit with 0 only if it did.
    commands: Vec<(Option<CommandKind>, bool)>,
    shells: usize,
}

impl Walk<'_> {
    /// Returns false when it cannot be parsed.
    fn script(&mut self, script: &str, decides: bool) -> bool {
        if !is_small(script) {
            return false;
        }
        let Ok(mut nodes) = rable::parse(script, true) else { return false };
        nodes.retain(|node| !matches!(node.kind, NodeKind::Empty | NodeKind::Comment { .. }));
        self.last_decides(&nodes, decides);
        true
    }

    fn last_decides(&mut self, nodes: &[Node], decides: bool) {
        for (index, node) in nodes.iter().enumerate() {
            self.node(node, decides && index + 1 == nodes.len());
        }
    }

    fn node(&mut self, node: &Node, decides: bool) {
        match &node.kind {
            NodeKind::Command { words, .. } => self.command(words, decides),
            NodeKind::Pipeline { commands, .. } => self.last_decides(commands, decides),
            NodeKind::List { items } => {
                let operators: Vec<_> = items.iter().map(|item| item.operator).collect();
                let Some((last, between)) = operators.split_last() else { return };
                let is_awaited = *last != Some(ListOperator::Background);
                for (index, item) in items.iter().enumerate() {
                    let is_needed =
                        between[index..].iter().all(|operator| *operator == Some(ListOperator::And));
                    let is_fallback = between[..index].last() == Some(&Some(ListOperator::Or));
                    self.node(&item.command, decides && is_awaited && is_needed && !is_fallback);
                }
            }
            NodeKind::Subshell { body, .. }
            | NodeKind::BraceGroup { body, .. }
            | NodeKind::Time { pipeline: body, .. } => self.node(body, decides),
            NodeKind::Negation { pipeline: body }
            | NodeKind::For { body, .. }
            | NodeKind::ForArith { body, .. } => self.node(body, false),
            NodeKind::If { condition, then_body: body, .. }
            | NodeKind::While { condition, body, .. }
            | NodeKind::Until { condition, body, .. } => {
                self.node(condition, false);
                self.node(body, false);
            }
            _ => self.commands.push((None, decides)),
        }
    }

    fn command(&mut self, words: &[Node], decides: bool) {
        let unquoted = |word: &Node| match &word.kind {
            NodeKind::Word { value, .. } => shell_words::split(value).unwrap_or_default().join(" "),
            _ => String::new(),
        };
        let words: Vec<_> = words.iter().map(unquoted).collect();
        match runners::meaning(&words.iter().map(String::as_str).collect::<Vec<_>>(), self.test_commands) {
            Some(Meaning::Runs(kind)) => self.commands.push((Some(kind), decides)),
            Some(Meaning::Script(script)) if self.shells < MOST_SHELLS => {
                self.shells += 1;
                self.script(script, decides);
            }
            _ => self.commands.push((None, decides)),
        }
    }
}

fn is_small(script: &str) -> bool {
    if script.len() > MOST_BYTES {
        return false;
    }
    let is_keyword = |word: &&str| {
        ["if", "elif", "for", "while", "until", "case", "select", "time", "coproc"].contains(word)
    };
    let keywords = script.split(|letter: char| !letter.is_alphabetic()).filter(is_keyword).count();
    let openings = keywords + script.matches(['(', '{', '[', '!']).count();
    let separators = script.matches(['&', '|', ';']).count();
    let substitutions: usize =
        ["$(", "<(", ">(", "${", "`"].iter().map(|mark| script.matches(mark).count()).sum();
    openings <= MOST_OPENINGS && separators <= MOST_SEPARATORS && substitutions <= MOST_SUBSTITUTIONS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(line: &str) -> String {
        let Some(found) = recognise(line, &["./ci all".into()]) else { return "nothing".into() };
        let codes = [0, 1].into_iter().filter(|code| found.shows(*code));
        codes.fold(found.kind.to_string(), |words, code| format!("{words} {code}"))
    }

    #[test]
    fn an_exit_code_counts_only_where_nothing_can_hide_it() {
        for (line, expected) in [
            ("npm test", "test 0 1"),
            ("cd 'my shop' && CI=1 npm test > out.log 2>&1", "test 0 1"),
            ("cd shop; npm test;", "test 0 1"),
            ("cat > a.py <<'E'\nprint('pytest | x')\nE\npytest -q # again\n", "test 0 1"),
            ("(cd web && time npm run lint) && cargo test", "test 0 1"),
            ("bash -lc 'cd api && go test ./...'", "test 0 1"),
            ("npm test && git commit -m done", "test 0"),
            ("npm test 2>&1 | tail -n 3", "test"),
            ("sh -c 'npm test | cat'", "test"),
            ("npm test || true", "test"),
            ("test -f done || npm test", "test"),
            ("npm test; echo $?", "test"),
            ("npm test\necho done", "test"),
            ("npm test &", "test"),
            ("! npm test", "test"),
            ("npm test | tail && npm run lint", "test"),
            ("for n in 1 2; do pytest; done", "test"),
        ] {
            assert_eq!(described(line), expected, "{line}");
        }
    }

    #[test]
    fn runners_are_known_behind_wrappers_and_not_as_mere_words() {
        let tests = "./ci all --fast, pnpm --filter web run test:unit, yarn jest, npx --yes vitest run, node --test, \
            timeout -k 5 60s env A=1 cargo +nightly nextest run, uv run --with rich pytest, .venv/bin/python3.12 -m unittest, \
            $PYTHON -m pytest, python manage.py test, ./mvnw -q clean verify, ./gradlew :app:test, make -C api lint test, \
            bash scripts/run_tests.sh, docker compose exec -T web bundle exec rspec, npx playwright test, npm t";
        let lints = "cargo clippy, cargo fmt --check, npx tsc --noEmit, ruff check ., go vet ./..., npm run typecheck";
        let builds = "cargo test --no-run, mvn verify -DskipTests, make -j4, npm run build, go build ./...";
        let others = "./ci, echo npm test, git commit -m 'npm test', grep -r pytest ., pip install pytest, npm i jest, \
            uv run --with pytest python x.py, sudo apt install eslint, pytest --version, cargo run --bin test, test -f x, \
            cargo fmt, cat tests/test_cart.py, npm run dev, python tests/fixtures.py, npm test (, playwright install";
        for (lines, expected) in
            [(tests, "test 0 1"), (lints, "lint 0 1"), (builds, "build 0 1"), (others, "nothing")]
        {
            for line in lines.split(", ") {
                assert_eq!(described(line), expected, "{line}");
            }
        }
    }

    #[test]
    fn a_line_of_any_depth_is_read_or_passed_over() {
        for opening in [
            "( ",
            "{ ",
            "$(",
            "\"$(",
            "if ",
            "! ",
            "a && ",
            "a | ",
            "( a | a; ",
            "env ",
            "sh -c ",
            "[[ ( ",
            "$(( ",
        ] {
            for depth in [10, 21, 32, 64, 75, 150, 3_000] {
                let line =
                    format!("cat <<E\nx\nE\n{} x {}\nnpm test", opening.repeat(depth), ")".repeat(depth));
                assert!(described(&line).starts_with("test"), "{depth} times {opening}");
            }
        }
    }
}
