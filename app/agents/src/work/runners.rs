//! The programs that test, lint and build, and those that only wrap them.

use crewdeck_model::evidence::CommandKind::{self, Build, Lint, Test};

const TEST_RUNNERS: &str = "ava bats ctest cucumber-js gotestsum jasmine jest karma mocha nose2 nox pest phpunit py.test \
    pytest rspec tap tox unittest vitest";
const LINTERS: &str = "biome eslint flake8 golangci-lint mypy oxlint pylint pyright rubocop shellcheck staticcheck \
    stylelint svelte-check tsc vue-tsc";
const FORMATTERS: &str = "black isort prettier rustfmt";
const BUILDERS: &str = "esbuild javac ninja rollup webpack";
/// The first word after these says what they do.
const TOOLS: &str =
    "bazel cargo cmake cypress dotnet flutter go manage.py mix next ng playwright ruff swift vite zig";
/// These run a script by its name, or a program that is installed.
const PACKAGE_MANAGERS: &str = "bun composer deno npm nx pnpm turbo yarn";
/// These take several targets.
const MAKERS: &str = "gradle gradlew just make mvn mvnw rake task";
const WRAPPERS: &str =
    "bunx c8 command cross-env dotenv env exec nice nohup npx nyc pnpx stdbuf sudo time timeout uvx xvfb-run";
/// These wrap a command after the word `run` or `exec`.
const ENVIRONMENTS: &str = "bundle conda coverage hatch mise pdm pipenv pipx pixi poetry rye uv";
const SHELLS: &str = "bash dash sh zsh";
const OPTIONS_WITH_A_VALUE: &str = "--cwd --dir --filter --from --manifest-path --package --prefix --project --with --workspace \
    -C -F -f -p -pl -w -x";
/// With these, a runner only prints something.
const INQUIRIES: &str = "--collect-only --help --list --listTests --version -h";
const MOST_WRAPPERS: usize = 8;

pub enum Meaning<'a> {
    Runs(CommandKind),
    /// It has a shell run this.
    Script(&'a str),
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn program(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.split('@').next().unwrap_or(name)
}

/// `words` are one simple command's, without their quotes.
pub fn meaning<'a>(mut words: &[&'a str], test_commands: &[String]) -> Option<Meaning<'a>> {
    if words.iter().any(|word| is_among(INQUIRIES, word)) {
        return None;
    }
    for _ in 0..MOST_WRAPPERS {
        let is_own = |command: &String| {
            let own: Vec<_> = command.split_whitespace().collect();
            let is_same =
                |(own, word): (&&str, &&str)| own.trim_start_matches("./") == word.trim_start_matches("./");
            (1..=words.len()).contains(&own.len()) && own.iter().zip(words).all(is_same)
        };
        if test_commands.iter().any(is_own) {
            return Some(Meaning::Runs(Test));
        }
        if let [shell, flags, script, ..] = words
            && is_among(SHELLS, program(shell))
            && flags.starts_with('-')
            && flags.ends_with('c')
        {
            return Some(Meaning::Script(script));
        }
        match kind(words) {
            Some(Test) if words.iter().any(|word| *word == "--no-run" || word.starts_with("-DskipTests")) => {
                return Some(Meaning::Runs(Build));
            }
            Some(kind) => return Some(Meaning::Runs(kind)),
            None => words = wrapped(words)?,
        }
    }
    None
}

fn kind(words: &[&str]) -> Option<CommandKind> {
    let (first, arguments) = words.split_first()?;
    let only_checks = arguments.contains(&"--check");
    let mut targets = positional(arguments);
    match program(first) {
        name if is_among(TEST_RUNNERS, name) => Some(Test),
        name if is_among(LINTERS, name) => Some(Lint),
        name if is_among(FORMATTERS, name) => only_checks.then_some(Lint),
        name if is_among(BUILDERS, name) => Some(Build),
        "node" => arguments.contains(&"--test").then_some(Test),
        "cypress" => (targets.next()? == "run").then_some(Test),
        "cmake" => arguments.contains(&"--build").then_some(Build),
        "make" if positional(arguments).all(|word| word == "all" || word.parse::<u32>().is_ok()) => {
            Some(Build)
        }
        name if is_among(MAKERS, name) => targets.filter_map(kind_of_name).max(),
        name if is_among(TOOLS, name) => kind_of_name(targets.next()?).or(only_checks.then_some(Lint)),
        name if is_among(PACKAGE_MANAGERS, name) => {
            let mut script = targets.find(|word| !is_among("run run-script task", word))?;
            if script == "workspace" {
                script =
                    targets.find(|word| *word != "run").and_then(|_| targets.find(|word| *word != "run"))?;
            }
            kind_of_name(script)
        }
        // A program with no folder, such as `test`, is the shell's own.
        name if first.contains('/') || name.ends_with(".sh") => kind_of_name(name),
        _ => None,
    }
}

/// Goes by the words in a script's or a target's name, such as `test:unit` or `run_tests.sh`.
fn kind_of_name(name: &str) -> Option<CommandKind> {
    let kind = |word| match word {
        _ if is_among("t test tests e2e nextest spec verify", word) || word.ends_with("Test") => Some(Test),
        _ if is_among("check clippy lint typecheck vet", word) => Some(Lint),
        _ if is_among("assemble build compile package", word) => Some(Build),
        _ => None,
    };
    name.split([':', '-', '_', '.']).find_map(kind)
}

/// Returns the arguments before `--` that are no options, no values of options and no variables.
fn positional<'a, 'w>(arguments: &'w [&'a str]) -> impl Iterator<Item = &'a str> + 'w {
    let before = std::iter::once(&"").chain(arguments);
    let pairs = before.zip(arguments).take_while(|(_, word)| **word != "--");
    let is_plain = |(before, word): &(&&str, &&str)| {
        !word.starts_with(['-', '+']) && !word.contains('=') && !is_among(OPTIONS_WITH_A_VALUE, before)
    };
    pairs.filter(is_plain).map(|(_, word)| *word)
}

/// Returns the command that this one only starts.
fn wrapped<'a, 'w>(words: &'w [&'a str]) -> Option<&'w [&'a str]> {
    let (first, arguments) = words.split_first()?;
    let after_verb =
        || Some(&arguments[arguments.iter().position(|word| is_among("dlx exec run x", word))? + 1..]);
    let rest = match program(first) {
        name if is_among(WRAPPERS, name) || is_among(SHELLS, name) => arguments,
        name if name.starts_with("python") || name.starts_with('$') => match arguments {
            ["-m", module @ ..] => return Some(module),
            [script, ..] if program(script) == "manage.py" || program(script).starts_with("test_") => {
                arguments
            }
            _ => return None,
        },
        name if is_among(ENVIRONMENTS, name) => after_verb()?,
        name if is_among(PACKAGE_MANAGERS, name) => after_verb().unwrap_or(arguments),
        // The first word after the verb names the container.
        "docker" | "docker-compose" | "podman" => after_options(after_verb()?).get(1..)?,
        _ => return None,
    };
    Some(after_options(rest))
}

fn after_options<'a, 'w>(mut words: &'w [&'a str]) -> &'w [&'a str] {
    while let [first, rest @ ..] = words {
        if is_among(OPTIONS_WITH_A_VALUE, first) {
            words = rest.get(1..).unwrap_or_default();
        } else if first.starts_with(|letter: char| letter == '-' || letter.is_ascii_digit())
            || first.contains('=')
        {
            words = rest;
        } else {
            break;
        }
    }
    words
}
