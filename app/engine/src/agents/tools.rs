//! Carrying out the tools that agents call over MCP.

use crewdeck_agents::cli;
use crewdeck_agents::tools::{
    Archive, Causes, CommentAnswer, CommentList, List, Message, Pr, Read, Spawn, TakeOver, Tool, Watch,
};
use crewdeck_host::calls::Origin;
use crewdeck_model::brief::{self, Brief};
use crewdeck_model::cause::Cause;
use crewdeck_model::comment::{Comment, quote};
use crewdeck_model::history::Agent;
use crewdeck_model::id::{CommentId, HostId, PrId, ThreadId};
use crewdeck_model::pr::PrRef;
use crewdeck_model::thread::Thread;

use super::spawn::{NewWorker, Spawned};
use crate::fleet::{Freshness, jobs};
use crate::history::Posted;
use crate::runs::{NewRun, Run};
use crate::threads::{ThreadChange, ThreadFilter};
use crate::{Caller, Engine, Error, PageRequest, Result, boxed};

const PAGE_BYTES: usize = 15_000;
const LOOKS_FOR_A_SESSION: usize = 12;
const LOOK_EVERY: std::time::Duration = std::time::Duration::from_millis(250);

pub enum ToolOutcome {
    Threads {
        you: Option<ThreadId>,
        page: crate::Page<Thread>,
    },
    Thread(Box<Thread>),
    /// It has no run when the message waits for a lead that cannot be woken now.
    Sent(Box<Thread>, Option<Run>),
    Spawned(Box<Spawned>),
    Brief(Brief),
    Comments(crate::Page<Comment>),
    Answered(CommentId),
    Causes(crate::Page<Cause>),
}

impl Engine {
    #[boxed]
    pub async fn use_tool(&self, caller: &Caller, origin: &Origin, tool: Tool) -> Result<ToolOutcome> {
        let own = self.calling_thread(caller, origin).await?;
        let meant = async |given: Option<String>| {
            let id = given.filter(|id| id != "me").map(ThreadId::from).or(own.clone());
            let unknown = "Your own thread is not known: this folder is in no repository that Crewdeck \
                scans, or the call came over HTTP. Give the thread's id.";
            self.within_reach(caller, &id.ok_or(Error::Invalid(unknown.into()))?).await
        };
        let change = async |given, change| {
            let thread = self.change_thread(caller, &meant(given).await?.id, change).await?;
            Ok(ToolOutcome::Thread(thread.into()))
        };
        let sender = Some(own.as_ref().map_or("agent".into(), ToString::to_string));
        match tool {
            Tool::List(List { lead_id, search, cursor }) => {
                let lead_id = if lead_id.is_some() { Some(meant(lead_id).await?.id) } else { None };
                let filter = ThreadFilter { lead_id, search, ..ThreadFilter::default() };
                let page =
                    self.threads(caller, &filter, PageRequest::new(Some(50), cursor.as_deref())?).await?;
                Ok(ToolOutcome::Threads { you: own, page })
            }
            Tool::Spawn(spawn) => {
                self.spawn_worker(caller, meant(spawn.lead_id.clone()).await?, spawn, sender).await
            }
            Tool::Message(Message { thread_id, message }) => {
                let id = meant(Some(thread_id)).await?.id;
                if own.as_ref() == Some(&id) {
                    return Err(Error::Invalid("That is your own thread. Just go on working.".into()));
                }
                let run = NewRun {
                    turns: vec![Posted { id: None, content: message }],
                    sender,
                    ..NewRun::default()
                };
                let run = self.start_run(caller, &id, run).await?;
                Ok(ToolOutcome::Sent(self.thread(caller, &id).await?.into(), run))
            }
            Tool::Pr(Pr { url, thread_id }) => {
                change(
                    thread_id,
                    ThreadChange { pr_url: Some(Some(url)), watched: Some(true), ..ThreadChange::default() },
                )
                .await
            }
            Tool::Watch(Watch { thread_id, watched }) => {
                change(thread_id, ThreadChange { watched: watched.or(Some(true)), ..ThreadChange::default() })
                    .await
            }
            Tool::Archive(Archive { thread_id, archived }) => {
                change(
                    thread_id,
                    ThreadChange { archived: archived.or(Some(true)), ..ThreadChange::default() },
                )
                .await
            }
            Tool::Causes(Causes { thread_id, pr_url, cursor }) => {
                // A lead is told of its workers on other machines too.
                let thread = match thread_id.filter(|id| id != "me") {
                    Some(id) => self.thread(caller, &id.into()).await?,
                    None => meant(None).await?,
                };
                if own.is_none() || thread.lead.as_ref().map(|lead| &lead.id) != own.as_ref() {
                    self.within_reach(caller, &thread.id).await?;
                } else {
                    meant(None).await?;
                }
                let causes = self.pr_causes(caller, &self.pr_of_thread(&thread, pr_url).await?).await?;
                page_of_causes(causes, cursor).map(ToolOutcome::Causes)
            }
            Tool::TakeOver(TakeOver { lead_id, thread_ids }) => {
                let lead = meant(None).await?;
                let workers = thread_ids.unwrap_or_default().into_iter().map(ThreadId::from).collect();
                let items = self.take_over(caller, &lead.id, lead_id.map(ThreadId::from), workers).await?;
                Ok(ToolOutcome::Threads { you: own, page: crate::Page { items, next: None } })
            }
            Tool::CommentList(CommentList { thread_id, cursor }) => {
                let comments = self.comments_of_thread(caller, &meant(thread_id).await?).await?;
                page_of_comments(comments, cursor).map(ToolOutcome::Comments)
            }
            Tool::CommentAnswer(CommentAnswer { comment_id, body }) => {
                let id = CommentId::from(comment_id);
                let thread = self.within_reach(caller, &self.thread_of_comment(&id).await?).await?;
                self.answer_comment(caller, &thread, &id, &body).await?;
                Ok(ToolOutcome::Answered(id))
            }
            Tool::Read(Read { thread_id, mode, turns, max_chars }) => {
                let request = brief::Request { mode: word(mode)?, turns, max_chars, resume: false };
                let thread = meant(thread_id).await?;
                self.read_latest_words(&thread).await;
                self.mark_answer_read(caller, &thread).await?;
                let bytes = self.longest_result(origin, max_chars.is_some()).await?;
                self.write_brief(caller, &thread.id, request, bytes, Freshness::Now)
                    .await
                    .map(ToolOutcome::Brief)
            }
        }
    }

    async fn pr_of_thread(&self, thread: &Thread, url: Option<String>) -> Result<PrId> {
        let Some(url) = url else {
            let missing = || {
                Error::Conflict(format!(
                    "Thread {} has no pull request. Give the thread_id of a worker.",
                    thread.id
                ))
            };
            return Ok(thread.pr.as_ref().ok_or_else(missing)?.id.clone());
        };
        let pr = PrRef::from_url(&url).map_err(|error| Error::Invalid(error.to_string()))?;
        let own = sql!(
            "SELECT p.id FROM prs p JOIN thread_prs tp ON tp.pr_id = p.id WHERE tp.thread_id = ? AND p.repo_key = ? AND p.number = ?",
            thread.id,
            pr.repo.key(),
            pr.number
        );
        let missing = || {
            Error::NotFound(format!(
                "Thread {} does not have {pr}. Give the thread_id of its worker.",
                thread.id
            ))
        };
        self.read().await?.value(own).await?.ok_or_else(missing)
    }

    /// Returns how many bytes of a tool's result reach the calling agent whole. A caller that is not known is
    /// taken for the strictest agent, unless it has named a size itself.
    async fn longest_result(&self, origin: &Origin, has_named_a_size: bool) -> Result<Option<usize>> {
        let of_session = sql!(
            "SELECT agent FROM agent_sessions WHERE own_id = ? UNION ALL SELECT agent FROM agents WHERE own_id = ?",
            origin.own_id,
            origin.own_id
        );
        let limit = |agent: Agent| cli(agent).capabilities().tool_result_bytes;
        Ok(match self.read().await?.value(of_session).await? {
            Some(agent) => Some(limit(agent)),
            None if has_named_a_size => None,
            None => Agent::ALL.iter().copied().map(limit).min(),
        })
    }

    /// An agent asks for a brief in the middle of a turn, whose start may not be in history yet.
    async fn read_latest_words(&self, thread: &Thread) {
        // With its host offline, what is stored will do.
        let _ = self.fleet.on_host(&thread.host_id, jobs::CatchUp { thread: Some(thread.id.clone()) }).await;
    }

    /// A host can speak only for itself.
    #[boxed]
    pub async fn within_reach(&self, caller: &Caller, id: &ThreadId) -> Result<Thread> {
        let thread = self.thread(caller, id).await?;
        if caller.host.as_ref().is_none_or(|host| *host == thread.host_id) {
            return Ok(thread);
        }
        Err(Error::Forbidden(format!(
            "Thread {id} is on another machine, and a host reaches only its own. Use the dashboard."
        )))
    }

    #[boxed]
    pub async fn calling_thread(&self, caller: &Caller, origin: &Origin) -> Result<Option<ThreadId>> {
        if origin.thread.is_some() || origin.own_id.is_none() && origin.location.is_none() {
            return Ok(origin.thread.clone());
        }
        let own_hosts = || {
            sql!("SELECT id FROM hosts WHERE owner_id = ? AND server IS NOT NULL", caller.id)
                .then_unless_null(sql!(" AND id = ?", caller.host))
        };
        let by_session = async || -> Result<Option<ThreadId>> {
            let sessions = sql!(
                "SELECT thread_id FROM agent_sessions \
                 WHERE own_id = ? AND thread_id IS NOT NULL AND host_id IN (",
                origin.own_id
            );
            let runs = sql!(
                ") UNION ALL SELECT thread_id FROM runs WHERE own_id = ? AND host_id IN (",
                origin.own_id
            );
            self.read()
                .await?
                .value(sessions.then(own_hosts()).then(runs).then(own_hosts()).then(sql!(")")))
                .await
        };
        // A first turn can call a tool before its transcript has been written, let alone read.
        let is_live = || {
            sql!("SELECT host_id FROM agents WHERE own_id = ? AND host_id IN (", origin.own_id)
                .then(own_hosts())
                .then(sql!(")"))
        };
        for attempt in 0..if origin.own_id.is_some() { LOOKS_FOR_A_SESSION } else { 0 } {
            if let Some(thread) = by_session().await? {
                return Ok(Some(thread));
            }
            let hosts: Vec<HostId> =
                self.read().await?.column(if attempt == 0 { own_hosts() } else { is_live() }).await?;
            if hosts.is_empty() {
                break;
            }
            tokio::time::sleep(LOOK_EVERY).await;
            for host in hosts {
                let _ = self.fleet.on_host(&host, jobs::CatchUp { thread: None }).await;
            }
        }
        let by_folder = sql!(
            "SELECT t.id FROM worktrees w JOIN threads t ON t.worktree_id = w.id \
             WHERE w.path = ? AND w.state = 'present' AND w.is_main = 0 AND t.owner_id = ? \
                 AND t.trashed = 0 AND w.host_id IN (",
            origin.location.as_ref().and_then(|location| location.checkout.clone()),
            caller.id
        );
        self.read().await?.value(by_folder.then(own_hosts()).then(sql!(") ORDER BY t.seq"))).await
    }

    async fn spawn_worker(
        &self,
        caller: &Caller,
        lead: Thread,
        spawn: Spawn,
        sender: Option<String>,
    ) -> Result<ToolOutcome> {
        let Spawn { title, prompt, branch, base, agent, brief, .. } = spawn;
        let with_brief = brief == Some(true);
        if with_brief {
            self.read_latest_words(&lead).await;
        }
        let new = NewWorker {
            title: Some(title),
            prompt,
            agent: word(agent)?,
            branch,
            base,
            lead: Some(lead.id),
            repo: None,
            with_brief,
            sender,
        };
        Ok(ToolOutcome::Spawned(self.spawn(caller, new).await?.into()))
    }
}

/// A page ends before an agent would cut it. Its cursor is the id of the comment that the next one begins with.
fn page_of_comments(mut comments: Vec<Comment>, cursor: Option<String>) -> Result<crate::Page<Comment>> {
    if let Some(cursor) = cursor {
        let start = comments.iter().position(|comment| comment.id.as_str() == cursor);
        comments.drain(
            ..start.ok_or(Error::Invalid(
                "The list has changed since that cursor. Begin again without one.".into(),
            ))?,
        );
    }
    let mut bytes = 0;
    let is_past = |comment: &Comment| {
        bytes += quote(comment).len();
        bytes > PAGE_BYTES
    };
    let end = comments.iter().position(is_past).map_or(comments.len(), |end| end.max(1));
    let next = comments.split_off(end).first().map(|comment| comment.id.to_string());
    Ok(crate::Page { items: comments, next })
}

/// Its cursor is the number of causes before it.
fn page_of_causes(mut causes: Vec<Cause>, cursor: Option<String>) -> Result<crate::Page<Cause>> {
    let start: usize = cursor
        .map_or(Ok(0), |cursor| cursor.parse())
        .map_err(|_| Error::Invalid("That is no cursor. Begin again without one.".into()))?;
    causes.drain(..start.min(causes.len()));
    let mut bytes = 0;
    let is_past = |cause: &Cause| {
        bytes += cause.whole_text().len() + cause.title.len();
        bytes > PAGE_BYTES
    };
    let end = causes.iter().position(is_past).map_or(causes.len(), |end| end.max(1));
    let next = (!causes.split_off(end).is_empty()).then(|| (start + end).to_string());
    Ok(crate::Page { items: causes, next })
}

fn word<T: std::str::FromStr<Err = crewdeck_model::UnknownWord>>(given: Option<String>) -> Result<Option<T>> {
    given.map(|word| word.parse()).transpose().map_err(|error| Error::Invalid(format!("{error}.")))
}
