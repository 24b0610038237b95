//! A look at both ends of a transcript: enough to tell where its session belongs.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use crewdeck_model::Time;
use crewdeck_model::agent::run_of;
use crewdeck_model::brief::without_brief;
use crewdeck_model::history::{Agent, Entry, Kind};
use crewdeck_model::id::RunId;
use serde::{Deserialize, Serialize};

use super::lines::Lines;
use super::reader::{Reader, SessionFacts};

const HEAD_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    /// With the folder and the branch that it is in now.
    pub facts: SessionFacts,
    pub first_cwd: Option<String>,
    /// `None` while nothing has been said.
    pub first: Option<Entry>,
    /// The run that sent its first prompt.
    pub begun_by: Option<RunId>,
    pub last_at: Option<Time>,
}

pub fn probe(path: &Path) -> io::Result<Probe> {
    let mut head = Reader { skips_tools: true, ..Reader::default() };
    Lines::open(path, 0)?.each(|line| {
        head.read(&line);
        let has_enough = !head.entries.is_empty() || head.facts.parent.is_some() || line.end > HEAD_BYTES;
        if has_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let mut facts = head.facts;
    let first = head.entries.into_iter().next();
    let first_cwd = facts.cwd.clone();
    let tail = read_tail(path, head.cursor.agent)?;
    // A subagent counts where it began, and an inline one's folder is not its session's.
    if facts.parent.is_none() && tail.facts.parent.is_none() {
        facts.cwd = tail.facts.cwd.or(facts.cwd);
        facts.branch = tail.facts.branch.or(facts.branch);
    }
    Ok(Probe {
        first_cwd,
        facts,
        begun_by: first.as_ref().and_then(|first| run_of(&first.text)),
        last_at: tail.entries.iter().chain(&first).filter_map(|entry| entry.at).max(),
        first,
    })
}

/// A session's first prompt and last answer, which count as evidence.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Gist {
    pub task: Option<Entry>,
    pub answer: Option<Entry>,
}

pub fn gist(path: &Path, agent: Agent) -> io::Result<Gist> {
    let first = probe(path)?.first.filter(|first| first.kind == Kind::User);
    Ok(Gist {
        task: first.and_then(|first| Some(Entry { text: without_brief(&first.text)?, ..first })),
        answer: read_tail(path, Some(agent))?
            .entries
            .into_iter()
            .rfind(|entry| entry.kind == Kind::Assistant),
    })
}

fn read_tail(path: &Path, agent: Option<Agent>) -> io::Result<Reader> {
    let mut tail = Reader { skips_tools: true, ..Reader::default() };
    tail.cursor.agent = agent;
    Lines::open_near_end(path)?.each(|line| {
        tail.read(&line);
        ControlFlow::Continue(())
    })?;
    Ok(tail)
}

/// Each folder that the session moves to after this offset, with the offset of the line that does. Also
/// gives how far it read.
pub fn moves(path: &Path, from: u64) -> io::Result<(Vec<(u64, String)>, u64)> {
    let mut reader = Reader { skips_tools: true, ..Reader::default() };
    let mut moves = Vec::<(u64, String)>::new();
    reader.cursor.offset = from;
    Lines::open(path, from)?.each(|line| {
        let begins_at = reader.cursor.offset;
        reader.read(&line);
        reader.entries.clear();
        if let Some(cwd) =
            reader.facts.cwd.as_ref().filter(|cwd| moves.last().is_none_or(|(_, last)| last != *cwd))
        {
            moves.push((begins_at, cwd.clone()));
        }
        ControlFlow::Continue(())
    })?;
    Ok((moves, reader.cursor.offset))
}
