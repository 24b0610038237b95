//! Starting a worker: its worktree, its thread and its first run.

use crewdeck_host::{AddedWorktree, NewWorktree};
use crewdeck_model::brief::{self, redact};
use crewdeck_model::history::Agent;
use crewdeck_model::id::{HostId, ThreadId};
use crewdeck_model::limits::DEFAULT_PAGE;
use crewdeck_model::path::HostPath;
use crewdeck_model::person::Need;
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::thread::Thread;

use crate::fleet::jobs;
use crate::history::{self, Posted};
use crate::runs::{self, HandOver, NewRun, Run};
use crate::store::tables::threads;
use crate::store::{Db, Json, Sql};
use crate::threads::NewThread;
use crate::{Caller, Engine, Error, Result, boxed, steps};

const TITLE_FROM_A_PROMPT: usize = 60;

#[derive(Debug, Default)]
pub struct NewWorker {
    /// Without one, it goes by the start of its prompt.
    pub title: Option<String>,
    pub prompt: Option<String>,
    pub agent: Option<Agent>,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub lead: Option<ThreadId>,
    /// A repository's id, its name, or the path of any of its checkouts. Without one, it is the lead's.
    pub repo: Option<String>,
    pub with_brief: bool,
    /// The agent that asks, if no person does.
    pub sender: Option<String>,
}

pub struct Spawned {
    pub thread: Thread,
    pub run: Option<Run>,
    pub worktree: AddedWorktree,
}

row_struct! {
    /// A repository on one of the caller's machines.
    pub struct RepoChoice {
        pub id: String,
        pub name: String,
        pub host: String,
        pub allows_runs: bool,
        installed_agents: Json<Vec<Agent>>,
        host_id: HostId,
        common_dir: HostPath,
    }
}

impl RepoChoice {
    /// Returns the agents that a run can start on its host.
    pub fn agents(&self) -> &[Agent] {
        &self.installed_agents.0
    }
}

impl Engine {
    #[boxed]
    pub async fn repo_choices(&self, caller: &Caller) -> Result<Vec<RepoChoice>> {
        self.read()
            .await?
            .all(own_repos(caller).then(sql!(" ORDER BY r.name, h.name LIMIT ?", DEFAULT_PAGE)))
            .await
    }

    /// It goes on to its end when its caller hangs up, so that no half of a worker is left.
    #[boxed]
    pub async fn spawn(&self, caller: &Caller, new: NewWorker) -> Result<Spawned> {
        let (engine, caller) = (self.clone(), caller.clone());
        let spawning = tokio::spawn(async move { Box::pin(engine.spawn_whole(&caller, new)).await });
        spawning
            .await
            .map_err(|_| Error::Unavailable("The spawn broke off. The server's log has the cause.".into()))?
    }

    async fn spawn_whole(&self, caller: &Caller, new: NewWorker) -> Result<Spawned> {
        // All is checked before anything is made, so that a refusal leaves nothing behind.
        caller.require(Need::Member, "start a worker")?;
        let mut db = self.read().await?;
        let lead = match &new.lead {
            Some(id) => Some(threads::get_untrashed(&mut db, id).await?),
            None => None,
        };
        if let Some(lead) = &lead {
            caller.require(Need::Owner(&lead.owner_id), "start a worker under a thread")?;
        }
        let repo = find_repo(&mut db, caller, new.repo.as_deref(), lead.as_ref()).await?;
        if new.prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
            return Err(Error::Invalid("The task is empty. Say what the worker is to do.".into()));
        }
        new.prompt.as_deref().map(history::check_content).transpose()?;
        if new.prompt.is_none() && (new.with_brief || new.agent.is_some()) {
            return Err(Error::Invalid("`agent` and `brief` go with a task. Give a prompt too.".into()));
        }
        if new.sender.is_some() {
            runs::check_agents_allowance(&mut db, caller, self.now()).await?;
        }
        if new.prompt.is_some() {
            crate::steps::budget::require_room_today(&mut db, &caller.id, &repo.host_id).await?;
        }
        let leads_agent = match &lead {
            Some(lead) => agent_of(&mut db, lead).await?,
            None => None,
        };
        drop(db);
        if new.prompt.is_some() {
            self.require_agent(&repo, new.agent).await?;
        }
        let opening = || {
            one_line(
                &redact(new.prompt.as_deref().unwrap_or_default().trim().lines().next().unwrap_or_default()),
                TITLE_FROM_A_PROMPT,
            )
        };
        let title = new.title.unwrap_or_else(opening);
        let usual_agent = Agent::DEFAULT.or_first_of(repo.agents());
        let make = NewWorktree {
            common_dir: repo.common_dir,
            branch: new.branch.map_or_else(|| branch_for(&title), Ok)?,
            base: new.base,
        };
        let thread = NewThread { title, lead_id: new.lead.clone(), ..NewThread::default() };
        let (id, worktree) = self
            .fleet
            .on_host(&repo.host_id, jobs::SpawnThread { by: caller.id.clone(), new: thread, make })
            .await?;

        let mut tx = self.write().await?;
        threads::mark_spawned(&mut tx, &id).await?;
        steps::history::add_activity(&mut tx, &id, &format!("[spawn] {}", worktree.start_in_words())).await?;
        let first = NewRun {
            turns: new.prompt.map(|content| Posted { id: None, content }).into_iter().collect(),
            agent: new.agent.or(worktree.agent).or(leads_agent).or(Some(usual_agent)),
            hand_over: new
                .lead
                .filter(|_| new.with_brief)
                .map(|of| HandOver { of, request: brief::Request::default() }),
            sender: new.sender,
            canned: None,
            is_task: true,
        };
        let thread = threads::get(&mut tx, &id).await?;
        let run = runs::queue(&mut tx, caller, &thread, first).await?;
        tx.commit().await?;
        Ok(Spawned { thread: self.thread(caller, &id).await?, run, worktree })
    }

    /// Refuses when the host lacks this agent, or has none at all. The host is asked, since one may have just been installed.
    async fn require_agent(&self, repo: &RepoChoice, agent: Option<Agent>) -> Result<()> {
        let installed = self.fleet.host(&repo.host_id).agents(()).await?.installed;
        let missing = match agent {
            Some(agent) if !installed.contains(&agent) => agent.name(),
            None if installed.is_empty() => "agent",
            _ => return Ok(()),
        };
        Err(Error::Conflict(format!(
            "{} has no {missing} on the PATH that Crewdeck has there. Install it, and run `crewdeck setup` in a terminal that has it.",
            repo.host
        )))
    }
}

/// A new session can call a tool before its transcript is read, which is when its thread gets its agent.
async fn agent_of(db: &mut Db<'_>, lead: &Thread) -> Result<Option<Agent>> {
    if lead.agent.is_some() {
        return Ok(lead.agent);
    }
    let of_session = sql!(
        "SELECT agent FROM agents WHERE thread_id = ? UNION ALL SELECT agent FROM agent_sessions WHERE thread_id = ?",
        lead.id,
        lead.id
    );
    db.value(of_session).await
}

/// A host can speak only for itself.
fn own_repos(caller: &Caller) -> Sql {
    sql!(
        "SELECT r.id, r.name, h.name AS host, h.allows_runs, h.installed_agents, r.host_id, r.common_dir \
         FROM repos r JOIN hosts h ON h.id = r.host_id \
         WHERE r.scanned = 1 AND h.owner_id = ? AND (h.is_local = 1 OR h.token_hash IS NOT NULL)",
        caller.id
    )
    .then_unless_null(sql!(" AND h.id = ?", caller.host))
}

async fn find_repo(
    db: &mut Db<'_>,
    caller: &Caller,
    name: Option<&str>,
    lead: Option<&Thread>,
) -> Result<RepoChoice> {
    let which = match (name, lead) {
        (Some(name), _) => sql!(
            " AND (r.id = ? OR r.name = ? OR r.id IN (SELECT repo_id FROM worktrees WHERE path = ? AND state = 'present'))",
            name,
            name,
            name
        ),
        (None, Some(lead)) => {
            runs::check_may_run(db, caller, lead).await?;
            sql!(
                " AND r.id = (SELECT w.repo_id FROM threads t JOIN worktrees w ON w.id = t.worktree_id WHERE t.id = ?)",
                lead.id
            )
        }
        (None, None) => sql!(""),
    };
    let mut found: Vec<RepoChoice> = db.all(own_repos(caller).then(which).then(sql!(" LIMIT 2"))).await?;
    let named = name.map_or("A worker's repository".into(), |name| quoted(name, 200));
    match (found.pop(), found.is_empty()) {
        (None, _) => Err(Error::Invalid(format!(
            "{named} is not one that Crewdeck scans on a machine of yours. Add it in settings, or with --repo."
        ))),
        (Some(_), false) => Err(Error::Invalid(format!(
            "{named} could be one of several. Choose it under New thread, or give its id."
        ))),
        (Some(repo), true) if !repo.allows_runs => Err(Error::Conflict(format!(
            "{} does not allow starting agents. A host needs --allow-runs, and the demo starts none.",
            repo.host
        ))),
        (Some(repo), true) => Ok(repo),
    }
}

/// `crew/fix-cart-totals-1a2b`.
fn branch_for(title: &str) -> Result<String> {
    let title = title.to_ascii_lowercase();
    let tail = crate::ids::random_hex::<2>()?;
    let words = title
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| (1..=20).contains(&word.len()));
    Ok(format!("crew/{}", words.take(5).chain([tail.as_str()]).collect::<Vec<_>>().join("-")))
}
