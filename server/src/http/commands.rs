//! Answering the client commands. They come the way that hooks and tools do, so they work through a host as well.

use crewdeck_engine::agents::NewWorker;
use crewdeck_engine::cost::CostFilter;
use crewdeck_engine::history::Posted;
use crewdeck_engine::review::Item;
use crewdeck_engine::runs::NewRun;
use crewdeck_engine::{Caller, Engine, Error, PageRequest, Result};
use crewdeck_host::calls::{Command, Origin};
use crewdeck_model::limits::LARGEST_PAGE;
use crewdeck_model::reclaim::Action;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;
use serde_json::{Value, json};

use crate::api::{Worker, cost_report, review_item};

pub async fn answer(command: Command, origin: &Origin, engine: &Engine, caller: &Caller) -> Result<Value> {
    let json_of = |thread| json!(crewdeck_api::Thread::new(thread, engine.now()));
    let page = |cursor: &str| PageRequest::new(Some(LARGEST_PAGE), Some(cursor));
    let named =
        async |name: &str| engine.within_reach(caller, &engine.find_thread(caller, name).await?).await;
    // An agent that runs a command counts as that agent, and keeps to the caps of its tools.
    let agents_own =
        async || if origin.own_id.is_some() { engine.calling_thread(caller, origin).await } else { Ok(None) };
    let sender = async || {
        Ok::<_, Error>(
            agents_own().await?.map(|id| id.to_string()).or(origin.own_id.as_ref().map(|_| "agent".into())),
        )
    };
    Ok(match command {
        Command::Threads { cursor } => {
            let page = engine.threads(caller, &Default::default(), page(&cursor)?).await?;
            json!({ "items": Value::from_iter(page.items.into_iter().map(json_of)), "next": page.next })
        }
        Command::Queue { cursor } => {
            let page = engine.review_items(caller, &Default::default(), page(&cursor)?).await?;
            let is_within_reach = |item: &Item| {
                caller
                    .host
                    .as_ref()
                    .is_none_or(|host| item.workers.iter().any(|worker| worker.host_id == *host))
            };
            json!({ "items": page.items.into_iter().filter(is_within_reach).map(review_item).collect::<Vec<_>>(), "next": page.next })
        }
        Command::Find { thread } => {
            let id = match thread {
                Some(name) => Some(engine.find_thread(caller, &name).await?),
                None => engine.calling_thread(caller, origin).await?,
            };
            match id {
                Some(id) => json_of(engine.within_reach(caller, &id).await?),
                None => Value::Null,
            }
        }
        Command::Spawn { prompt, title, agent, lead, base } => {
            let lead = match lead {
                Some(name) => Some(named(&name).await?.id),
                None => agents_own().await?,
            };
            let repo = origin
                .location
                .as_ref()
                .and_then(|location| location.checkout.as_ref())
                .map(ToString::to_string);
            if repo.is_none() && lead.is_none() {
                return Err(Error::Invalid(
                    "This folder is in no repository that Crewdeck scans. Run it in one, or give --lead."
                        .into(),
                ));
            }
            let new = NewWorker {
                prompt: Some(prompt),
                title,
                agent,
                lead,
                base,
                repo,
                sender: sender().await?,
                ..NewWorker::default()
            };
            json!(Worker::new(engine.spawn(caller, new).await?, engine.now()))
        }
        Command::Send { thread, message } => {
            let id = named(&thread).await?.id;
            if agents_own().await?.as_ref() == Some(&id) {
                return Err(Error::Invalid("That is your own thread. Just go on working.".into()));
            }
            let new = NewRun {
                turns: vec![Posted { id: None, content: message }],
                sender: sender().await?,
                ..NewRun::default()
            };
            engine.start_run(caller, &id, new).await?;
            json_of(engine.thread(caller, &id).await?)
        }
        Command::Resume { thread } => resume(named(&thread).await?, engine, caller).await?,
        Command::Act { thread, action } => {
            let thread = named(&thread).await?;
            let missing = Error::Conflict(format!("Thread {} has no worktree.", thread.id));
            engine.act_on_worktree(caller, &thread.worktree.as_ref().ok_or(missing)?.id, action).await?;
            json!({ "id": thread.id, "path": thread.worktree.map(|worktree| worktree.path) })
        }
        Command::Brief { thread, request } => {
            json!(crewdeck_api::Brief::from(engine.brief(caller, &named(&thread).await?.id, request).await?))
        }
        Command::Cost { days, thread } => {
            let crew = match thread {
                Some(name) => Some(named(&name).await?.id),
                None => None,
            };
            json!(cost_report(engine.cost_report(caller, &CostFilter { days, mine: false, crew }).await?))
        }
        Command::Lease { thread, name, seconds } => {
            let thread = named(&thread).await?;
            match seconds {
                Some(seconds) => _ = engine.put_lease(caller, &thread.id, &name, seconds.into()).await?,
                None => engine.release_lease(caller, &thread.id, &name).await?,
            }
            json_of(thread)
        }
    })
}

/// A second process on a session that is in use would branch it unseen.
async fn resume(mut thread: Thread, engine: &Engine, caller: &Caller) -> Result<Value> {
    let id = thread.id.clone();
    if thread.is_running(engine.now()) || thread.has_queued_run {
        return Err(Error::Conflict(format!(
            "Thread {id} is {}. Wait for its turn to end, or stop it on its page.",
            thread.state(engine.now())
        )));
    }
    if let Some(worktree) = thread
        .worktree
        .as_ref()
        .filter(|worktree| worktree.state == WorktreeState::Reclaimed && thread.owner_id == caller.id)
    {
        engine.act_on_worktree(caller, &worktree.id, Action::Restore).await?;
        thread = engine.thread(caller, &id).await?;
    }
    let missing = format!(
        "Thread {id} has no session that you can resume. That takes a thread of yours, with its worktree and its transcript."
    );
    let resumption = engine.resumption(caller, &thread).await?.ok_or(Error::Conflict(missing))?;
    engine.mark_answer_read(caller, &thread).await?;
    Ok(json!(resumption))
}
