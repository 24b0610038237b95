//! A worker's profile as Copilot's flags.

use crate::profile::{AgentProfile, commands_in};

pub const KEYS: &[&str] = &["model", "allow", "deny", "writable", "tools", "args"];
/// Copilot's rules for these programs can name a subcommand. For any other they name only the program.
const WITH_SUBCOMMANDS: [&str; 8] = ["git", "gh", "npm", "pnpm", "yarn", "cargo", "go", "mvn"];

pub const OFFERED: &str = r#"tools = true
allow = [
  "write", "shell(git add:*)", "shell(git commit:*)", "shell(git push:*)", "shell(git fetch:*)", "shell(git rebase:*)",
  "shell(git merge:*)", "shell(git restore:*)", "shell(git checkout:*)", "shell(git mv:*)", "shell(git rm:*)", "shell(gh pr:*)",
  "shell(npm test:*)", "shell(npm run:*)", "shell(npm ci:*)", "shell(pnpm test:*)", "shell(pnpm run:*)", "shell(yarn test:*)",
  "shell(cargo test:*)", "shell(cargo build:*)", "shell(cargo check:*)", "shell(cargo clippy:*)", "shell(cargo fmt:*)",
  "shell(go test:*)", "shell(go build:*)", "shell(go vet:*)", "shell(pytest:*)", "shell(make:*)", "shell(mvn test:*)",
]
# Copilot allows `gh pr` only as a whole.
deny = ["shell(gh pr merge:*)", "shell(gh pr review:*)", "shell(gh pr close:*)"]
# model = "claude-sonnet-4.5"
"#;

pub fn arguments(profile: &AgentProfile) -> Vec<String> {
    let allowed = profile.allow.iter().map(String::as_str).chain(profile.tools.then_some("crewdeck"));
    let mut arguments: Vec<_> = profile.model.iter().map(|model| format!("--model={model}")).collect();
    arguments.extend(allowed.map(|rule| format!("--allow-tool={rule}")));
    arguments.extend(profile.deny.iter().map(|rule| format!("--deny-tool={rule}")));
    arguments.extend(profile.writable.iter().map(|folder| format!("--add-dir={}", folder.display())));
    arguments
}

pub fn lack(profile: &AgentProfile) -> Option<&'static str> {
    let has = |start: &str| profile.allow.iter().any(|rule| rule.starts_with(start));
    let runs_git = has("shell(git:") || profile.allow.iter().any(|rule| rule == "shell");
    if profile.args.iter().any(|flag| ["--allow-all", "--allow-all-tools", "--yolo"].contains(&flag.as_str()))
    {
        None
    } else if !has("write") {
        Some("edit files")
    } else if !runs_git && !has("shell(git commit") {
        Some("commit")
    } else if !runs_git && !has("shell(git push") {
        Some("push")
    } else {
        None
    }
}

/// `call` is a tool's name, and then what it was called on.
pub fn cure(call: &str) -> String {
    let (tool, subject) = call.split_once(' ').unwrap_or((call, ""));
    let rules: Vec<_> = match tool {
        _ if tool.starts_with("crewdeck-") => return "set `tools = true`".into(),
        "view" | "grep" | "glob" => return "add its folder to `writable`".into(),
        "bash" => commands_in(subject).map(|command| rule_for(&command.words)).collect(),
        "edit" | "create" | "apply_patch" => vec!["write".into()],
        "web_fetch" => vec![format!("url({subject})")],
        _ => vec![tool.split_once('-').map_or(tool.into(), |(server, tool)| format!("{server}({tool})"))],
    };
    let quoted: Vec<_> = rules.iter().map(|rule| format!("{rule:?}")).collect();
    format!("have `{}` in `allow` and nothing against it in `deny`", quoted.join(", "))
}

fn rule_for(words: &[&str]) -> String {
    let length = if words.first().is_some_and(|program| WITH_SUBCOMMANDS.contains(program)) { 2 } else { 1 };
    format!("shell({}:*)", words[..length.min(words.len())].join(" "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cure_names_a_rule_for_each_command() {
        let cure = super::cure("bash cd web && CI=1 npm exec vitest 2>&1 | tee out.log");
        assert!(cure.contains(r#"`"shell(npm exec:*)", "shell(tee:*)"`"#), "{cure}");
    }
}
