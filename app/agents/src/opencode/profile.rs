//! A worker's profile as OpenCode's rules.
//!
//! By default OpenCode allows every edit and command, but a worker gets only what its owner has allowed. The plugin
//! fits the rules in among the user's own, since OpenCode's variables for settings would replace those.

use serde_json::json;

use crate::profile::{AgentProfile, commands_in};

pub const KEYS: &[&str] = &["model", "allow", "deny", "writable", "tools", "args"];
pub const VARIABLE: &str = "CREWDECK_OPENCODE_RULES";

pub const OFFERED: &str = r#"tools = true
allow = [
  "edit", "bash(git add *)", "bash(git commit *)", "bash(git push *)", "bash(git fetch *)", "bash(git rebase *)",
  "bash(git merge *)", "bash(git restore *)", "bash(git checkout *)", "bash(git mv *)", "bash(git rm *)",
  "bash(git status *)", "bash(git diff *)", "bash(git log *)", "bash(git show *)", "bash(git rev-parse *)",
  "bash(ls *)", "bash(cat *)", "bash(head *)", "bash(tail *)", "bash(grep *)", "bash(wc *)", "bash(pwd *)",
  "bash(gh pr create *)", "bash(gh pr view *)", "bash(gh pr checks *)", "bash(gh pr diff *)", "bash(gh pr comment *)",
  "bash(npm test *)", "bash(npm run *)", "bash(npm ci *)", "bash(pnpm test *)", "bash(pnpm run *)", "bash(yarn test *)",
  "bash(node --test *)", "bash(cargo test *)", "bash(cargo build *)", "bash(cargo check *)", "bash(cargo clippy *)",
  "bash(cargo fmt *)", "bash(go test *)", "bash(go build *)", "bash(go vet *)", "bash(pytest *)",
  "bash(python -m pytest *)", "bash(uv run pytest *)", "bash(make *)", "bash(mvn test *)", "bash(./gradlew test *)",
]
# model = "anthropic/claude-sonnet-4-5"
"#;

/// Returns the variable that holds a worker's rules.
pub fn variable(profile: &AgentProfile, has_plugin: bool) -> (&'static str, String) {
    if !has_plugin {
        return ("OPENCODE_PERMISSION", json!({ "bash": "ask", "edit": "ask" }).to_string());
    }
    let rule = |written: &str| {
        let with_pattern = written.strip_suffix(')').and_then(|rest| rest.split_once('('));
        json!(with_pattern.unwrap_or((written, "*")))
    };
    let allowed = profile.allow.iter().map(String::as_str).chain(profile.tools.then_some("crewdeck_*"));
    let folders = profile
        .writable
        .iter()
        .map(|folder| json!(["external_directory", folder.join("*").to_string_lossy()]));
    let allow: Vec<_> = allowed.map(rule).chain(folders).collect();
    let deny: Vec<_> = profile.deny.iter().map(|written| rule(written)).collect();
    (VARIABLE, json!({ "allow": allow, "deny": deny }).to_string())
}

pub fn lack(profile: &AgentProfile) -> Option<&'static str> {
    let has = |start: &str| profile.allow.iter().any(|rule| rule.starts_with(start));
    let runs_git = has("bash(git *") || profile.allow.iter().any(|rule| rule == "bash");
    if !has("edit") {
        Some("edit files")
    } else if !runs_git && !has("bash(git commit") {
        Some("commit")
    } else if !runs_git && !has("bash(git push") {
        Some("push")
    } else {
        None
    }
}

/// `call` is a tool's name, and then what it was called on.
pub fn cure(call: &str) -> String {
    let (tool, subject) = call.split_once(' ').unwrap_or((call, ""));
    let rules: Vec<_> = match tool {
        _ if tool.starts_with("crewdeck_") => return "set `tools = true`".into(),
        "bash" => commands_in(subject).map(|command| rule_for(&command.words)).collect(),
        "write" | "multiedit" | "apply_patch" => vec!["edit".into()],
        _ => vec![tool.into()],
    };
    let quoted: Vec<_> = rules.iter().map(|rule| format!("{rule:?}")).collect();
    format!(
        "have `{}` in `allow`, nothing against it in `deny`, and any other folder in `writable`",
        quoted.join(", ")
    )
}

/// Takes a command up to its subcommand, or else its program.
fn rule_for(words: &[&str]) -> String {
    let has_subcommand = words.get(1).is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
    format!("bash({} *)", words[..if has_subcommand { 2 } else { 1 }].join(" "))
}
