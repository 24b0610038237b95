//! A worker's profile as Claude Code's flags.

use crate::profile::{AgentProfile, ShellCommand, commands_in};

pub const KEYS: &[&str] = &["model", "mode", "allow", "tools", "budget_usd", "args"];

pub const OFFERED: &str = r#"mode = "acceptEdits"
tools = true
allow = [
  "Bash(git add *)", "Bash(git commit *)", "Bash(git push *)", "Bash(git fetch *)", "Bash(git rebase *)",
  "Bash(git merge *)", "Bash(git restore *)", "Bash(git checkout *)", "Bash(git mv *)", "Bash(git rm *)",
  "Bash(GIT_EDITOR=true git rebase *)", "Bash(git -c core.editor=true rebase *)",
  "Bash(gh pr create *)", "Bash(gh pr view *)", "Bash(gh pr checks *)", "Bash(gh pr diff *)", "Bash(gh pr comment *)",
  "Bash(npm test *)", "Bash(npm run *)", "Bash(npm ci *)", "Bash(pnpm test *)", "Bash(pnpm run *)", "Bash(yarn test *)",
  "Bash(node --test *)", "Bash(cargo test *)", "Bash(cargo build *)", "Bash(cargo check *)", "Bash(cargo clippy *)",
  "Bash(cargo fmt *)", "Bash(go test *)", "Bash(go build *)", "Bash(go vet *)", "Bash(pytest *)",
  "Bash(python -m pytest *)", "Bash(uv run pytest *)", "Bash(make *)", "Bash(mvn test *)", "Bash(./gradlew test *)",
]
# model = "sonnet"
# budget_usd = 5
"#;

pub fn arguments(profile: &AgentProfile) -> Vec<String> {
    let rules = profile.allow.iter().map(String::as_str).chain(profile.tools.then_some("mcp__crewdeck"));
    let flags = [
        profile.model.as_ref().map(|model| format!("--model={model}")),
        profile.mode.as_ref().map(|mode| format!("--permission-mode={mode}")),
        profile.budget_usd.map(|dollars| format!("--max-budget-usd={dollars}")),
    ];
    flags.into_iter().flatten().chain(rules.map(|rule| format!("--allowedTools={rule}"))).collect()
}

pub fn lack(profile: &AgentProfile) -> Option<&'static str> {
    let allows = |command: &str| {
        profile
            .allow
            .iter()
            .any(|rule| rule == "Bash" || rule.starts_with("Bash(git *") || rule.contains(command))
    };
    match profile.mode.as_deref() {
        Some("bypassPermissions" | "auto") => None,
        mode if mode != Some("acceptEdits") && !profile.allow.iter().any(|rule| rule.starts_with("Edit")) => {
            Some("edit files")
        }
        _ if !allows("git commit") => Some("commit"),
        _ if !allows("git push") => Some("push"),
        _ => None,
    }
}

/// `call` is a tool's name, and then what it was called on.
pub fn cure(call: &str) -> String {
    let (tool, subject) = call.split_once(' ').unwrap_or((call, ""));
    let rules: Vec<_> = match tool {
        _ if tool.starts_with("mcp__crewdeck") => return "set `tools = true`".into(),
        "Bash" => commands_in(subject).map(rule_for).collect(),
        _ => vec![format!("{tool:?}")],
    };
    format!("add `{}` to `allow`", rules.join(", "))
}

/// Takes a command up to its subcommand, or else its program. Variables before it are part of what a rule must match.
fn rule_for(ShellCommand { variables, words }: ShellCommand<'_>) -> String {
    let is_a_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    let reach = if words[0] == "git" { 3 } else { 1 };
    let end = words[1..].iter().take(reach).position(is_a_word).map_or(0, |found| found + 1);
    format!("{:?}", format!("Bash({} *)", [&variables, &words[..=end]].concat().join(" ")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cure_names_a_rule_for_each_command() {
        assert_eq!(
            super::cure("Bash cd web && CI=1 just test --all 2>&1 | tee out.log"),
            r#"add `"Bash(CI=1 just test *)", "Bash(tee *)"` to `allow`"#
        );
    }
}
