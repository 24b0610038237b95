//! `crewdeck doctor`: each thing that Crewdeck depends on, and the cure for what is wrong.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use Finding::{Broken, Lacking, Well};
use anyhow::Result;
use crewdeck_agents::profile::Profiles;
use crewdeck_agents::setup::{Installation, Wanted, installed_agents};
use crewdeck_agents::{Folders, cli};
use crewdeck_cli::client::{Address, Client};
use crewdeck_cli::flags::ServeFlags;
use crewdeck_cli::membership::Membership;
use crewdeck_cli::say;
use crewdeck_engine::Database;
use crewdeck_github as github;
use crewdeck_github::TrialRead;
use crewdeck_host::{Host, LocalHost, Remote, RepoScan};
use crewdeck_model::history::Agent;
use crewdeck_model::repo::{GITHUB_COM, RepoRef};
use crewdeck_model::text::{age, counted, number};
use crewdeck_system::{Environment, host_path};
use reqwest::Method;

use crate::config;

const OLDEST_GIT: [u32; 2] = [2, 36];

enum Finding {
    Well(String),
    /// Crewdeck works, but does less.
    Lacking(String),
    Broken(String),
}

/// Fails only for what is broken.
pub async fn doctor(flags: ServeFlags) -> Result<ExitCode> {
    let env = Environment::of_this_process();
    let settings = config::Serve::new(flags, &env)?;
    let mut is_well = true;
    let mut tell = |subject: &str, finding| {
        is_well &= !matches!(finding, Broken(_));
        let (mark, words) = match finding {
            Well(words) => ("ok", words),
            Lacking(words) => ("warn", words),
            Broken(words) => ("FAIL", words),
        };
        say(format_args!("{mark:<5} {subject:<13} {words}"));
    };
    tell("git", git(&env).await);
    let mut remotes = Vec::new();
    for path in &settings.repos {
        match scan(&env, path).await {
            Ok(scan) => {
                tell(
                    "repository",
                    Well(format!(
                        "{} has {}.",
                        scan.root(),
                        counted(scan.worktrees.len() as u64, "worktree")
                    )),
                );
                remotes.push(scan.remotes);
            }
            Err(problem) => tell("repository", Broken(problem.to_string())),
        }
    }
    // As `serve` does, it takes the repository that it is run in, if it is in one.
    if settings.repos.is_empty() {
        remotes.extend(scan(&env, Path::new(".")).await.map(|scan| scan.remotes));
    }
    if let Some(membership) = Membership::read(&settings.data_dir) {
        tell("host", host(&settings.data_dir, &membership));
    } else {
        let mut repos = settings.database.github_repos().await.unwrap_or_default();
        let repos_of = |remotes: Vec<Remote>| remotes.into_iter().flat_map(|remote| remote.repos).collect();
        let clones: Vec<_> = remotes.into_iter().map(repos_of).collect();
        repos.extend(github::likeliest_bases(&settings.github, &clones).await);
        repos.sort_by_key(RepoRef::key);
        repos.dedup_by_key(|repo| repo.key());
        let named = settings.github.hosts.keys().chain(repos.iter().map(|repo| &repo.host));
        for host in BTreeSet::from_iter(named.map(String::as_str).chain([GITHUB_COM])) {
            let repos: Vec<_> = repos.iter().filter(|repo| repo.host == host).cloned().collect();
            match github::probe(&settings.github, host, &repos).await {
                Ok(probe) => {
                    tell("token", token(host, &probe));
                    tell("quota", quota(probe.quota));
                    for (repo, sample) in probe.samples {
                        tell("pull requests", pull_requests(&repo, sample));
                    }
                }
                Err(problem) if problem.contains("token") => tell("token", Broken(problem)),
                Err(problem) => {
                    tell("GitHub", Broken(problem.replace("The next pass tries again.", "Try again later.")))
                }
            }
        }
        tell(
            "database",
            database(&settings.database).await.unwrap_or_else(|error| Broken(error.to_string())),
        );
        tell("server", server(&env, &settings.data_dir).await);
        tell(
            "live updates",
            if crate::http::has_browser_code() {
                Well("They are built in.".into())
            } else {
                Lacking(
                    "They are off. Run `rustup target add wasm32-unknown-unknown`, and build again.".into(),
                )
            },
        );
    }
    let agents = installed_agents(&env);
    for agent in &agents {
        tell(
            "hooks",
            hooks(&env, &settings.data_dir, *agent).unwrap_or_else(|error| Broken(error.to_string())),
        );
    }
    for agent in agents.iter().filter(|agent| env.find_program(agent.as_str()).is_none()) {
        tell(
            "runs",
            Lacking(format!(
                "There is no command {agent} on the PATH, so {} cannot be started.",
                agent.name()
            )),
        );
    }
    for problem in Folders::new(&env).list(None).problems {
        tell("sessions", Broken(problem));
    }
    for finding in workers(&agents) {
        tell("workers", finding);
    }
    if agents.is_empty() {
        tell(
            "hooks",
            Lacking(format!("No agent is here. Install {}, then run `crewdeck setup`.", Agent::any_of())),
        );
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn git(env: &Environment) -> Finding {
    let printed = tokio::time::timeout(
        Duration::from_secs(10),
        env.command("git").arg("--version").kill_on_drop(true).output(),
    )
    .await;
    let printed =
        printed.ok().and_then(Result::ok).map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let hint = format!("Install git {}.{} or later.", OLDEST_GIT[0], OLDEST_GIT[1]);
    match printed.as_ref().and_then(|printed| printed.split_whitespace().nth(2)) {
        None => Broken(format!("It is not on the PATH, or does not answer. {hint}")),
        Some(version) if version.split('.').map_while(|part| part.parse::<u32>().ok()).lt(OLDEST_GIT) => {
            Broken(format!("{version} is too old. {hint}"))
        }
        Some(version) => Well(version.into()),
    }
}

async fn scan(env: &Environment, path: &Path) -> Result<RepoScan> {
    let host: &dyn Host = &LocalHost::new(env.clone());
    host.scan((vec![host_path(&std::path::absolute(path)?)], crewdeck_host::Look::Afresh))
        .await?
        .remove(0)
        .map_err(Into::into)
}

fn token(host: &str, probe: &github::AccessCheck) -> Finding {
    let scopes = match probe.scopes.as_deref() {
        Some("") => " It has no scopes.".into(),
        Some(scopes) => format!(" Its scopes: {scopes}."),
        None => String::new(),
    };
    let taken = format!("{host} takes the one from {}.{scopes}", probe.source);
    if probe.samples.is_empty() {
        return Lacking(format!(
            "{taken} No pull request was read with it. Run this in a repository, or with --repo."
        ));
    }
    Well(taken)
}

fn pull_requests(repo: &RepoRef, sample: TrialRead) -> Finding {
    let repo = repo.full_name();
    match sample {
        TrialRead::Read(number) => Well(format!("{repo}#{number} was read, with its checks.")),
        TrialRead::NoPr => Well(format!("{repo} can be read, and has none yet.")),
        TrialRead::ChecksHidden(number) => Broken(format!(
            "{repo}#{number} was read, but the token may not read its checks. Use `gh auth login`, or a \
             classic token with the `repo` scope."
        )),
        TrialRead::Failed(why) => Broken(format!("{repo}: {why}")),
    }
}

fn quota(quota: Option<github::Quota>) -> Finding {
    let Some(quota) = quota else { return Well("This GitHub sets no limit.".into()) };
    let left = format!("{} of {} points are left.", number(quota.remaining), number(quota.limit));
    let hint = format!(
        "Wait {}, or give Crewdeck a token that nothing else uses.",
        age((quota.resets_at - chrono::Utc::now()).num_seconds())
    );
    match quota.remaining {
        0 => Broken(format!("{left} {hint}")),
        _ if quota.is_low() => Lacking(format!("{left} Polling is slowed. {hint}")),
        _ => Well(left),
    }
}

async fn database(database: &Database) -> Result<Finding> {
    let Some(contents) = database.contents().await? else {
        return Ok(Well(format!("The first start fills {database}.")));
    };
    Ok(match database.damage().await? {
        Some(damage) => {
            Broken(format!("There is damage in {database} ({damage}). Stop Crewdeck, and restore a backup."))
        }
        None if contents.is_from_newer_release => {
            Broken(format!("A newer release wrote {database}. Upgrade Crewdeck."))
        }
        None if !contents.is_current => {
            Lacking(format!("The next start migrates {database}. Run `crewdeck backup FILE` first."))
        }
        None => Well(format!("It is whole and up to date: {database}.")),
    })
}

async fn server(env: &Environment, data_dir: &Path) -> Finding {
    match async { Client::find(env, data_dir)?.call(Method::GET, &["me"], None).await }.await {
        Ok(()) => Well("It answers.".into()),
        Err(error) => Lacking(error.to_string()),
    }
}

fn host(data_dir: &Path, Membership { server, .. }: &Membership) -> Finding {
    let socket = Address::read(data_dir).and_then(|address| address.socket);
    if socket.is_some_and(|socket| std::os::unix::net::UnixStream::connect(socket).is_ok()) {
        Well(format!("It runs. {server}/settings/hosts says whether it is connected."))
    } else {
        Lacking(format!("This machine has joined {server}, but `crewdeck host` is not running. Start it."))
    }
}

fn hooks(env: &Environment, data_dir: &Path, agent: Agent) -> Result<Finding> {
    let installation = Installation::new(env, data_dir)?;
    let name = agent.name();
    Ok(if installation.edits(agent, Wanted::Nothing)?.is_empty() {
        Lacking(format!("{name} has none, so it gets no notices. Run `crewdeck setup`."))
    } else if !installation.edits(agent, Wanted::HooksAndTools)?.is_empty() {
        Broken(format!(
            "Those of {name} are incomplete, or for another copy or data folder. Run `crewdeck setup`."
        ))
    } else if let Some(problem) = cli(agent).hook_problem(&installation) {
        Lacking(problem.into())
    } else {
        Well(format!("{name} has them, and the tools."))
    })
}

fn workers(agents: &[Agent]) -> Vec<Finding> {
    let Some(file) = crewdeck_cli::sources::profiles_file() else { return Vec::new() };
    let profiles = match Profiles::read(&file) {
        Ok(profiles) => profiles,
        Err(problem) => return vec![Broken(problem)],
    };
    let here = std::env::current_dir().unwrap_or_default();
    let profile = profiles.of(|path| on_disk(path).is_some_and(|path| here.starts_with(path)));
    let missing = profiles.paths().filter(|path| on_disk(path).is_none());
    let missing = missing
        .map(|path| Lacking(format!("{} names {}, which is not there.", file.display(), path.display())));
    let cure = if file.exists() {
        format!("Allow it in {}.", file.display())
    } else {
        "Run `crewdeck setup --workers`.".into()
    };
    let finding = |agent: &Agent| match cli(*agent).profile_lack(&profile.of(*agent)) {
        Some(lack) => Lacking(format!(
            "Those of {} cannot {lack}, unless its own settings allow that. {cure}",
            agent.name()
        )),
        None => Well(format!("Those of {} may edit, commit and push.", agent.name())),
    };
    agents.iter().map(finding).chain(missing).collect()
}

fn on_disk(written: &Path) -> Option<std::path::PathBuf> {
    let env = Environment::of_this_process();
    crewdeck_cli::sources::Sources::without_file(&env).with_home(written).canonicalize().ok()
}
