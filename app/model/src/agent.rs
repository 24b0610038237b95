//! What a live agent is doing, and the runs that Crewdeck starts.

use crate::id::RunId;

text_enum! {
    pub enum Activity {
        Idle = "idle",
        Working = "working",
        /// Its turn waits for a person to allow a tool.
        Permission = "permission",
        /// Its turn was cut short by the agent's usage limit.
        Quota = "quota",
    }
}

impl Activity {
    pub const IN_A_TURN: &[Self] = &[Self::Working, Self::Permission];

    /// After a quota error it takes a prompt again, though it still counts as running.
    pub fn is_in_a_turn(self) -> bool {
        Self::IN_A_TURN.contains(&self)
    }

    pub fn needs_a_person(self) -> bool {
        matches!(self, Self::Permission | Self::Quota)
    }
}

text_enum! {
    pub enum RunState {
        Queued = "queued",
        Running = "running",
        Done = "done",
        Failed = "failed",
        Stopped = "stopped",
    }
}

impl RunState {
    pub fn is_over(self) -> bool {
        self > Self::Running
    }
}

text_enum! {
    /// What a thread's agent is doing, or how its last turn ended.
    pub enum ThreadState {
        /// A run waits for its place.
        Queued = "queued",
        Running = "running",
        /// It waits for a person, or its last turn was denied a permission.
        Blocked = "blocked",
        Failed = "failed",
        Done = "done",
        /// No agent has answered in it, or its last run was stopped.
        Idle = "idle",
    }
}

impl ThreadState {
    pub fn after(run: RunState, was_denied: bool) -> Self {
        match run {
            RunState::Queued => Self::Queued,
            RunState::Running => Self::Running,
            RunState::Done if was_denied => Self::Blocked,
            RunState::Done => Self::Done,
            RunState::Failed => Self::Failed,
            RunState::Stopped => Self::Idle,
        }
    }
}

text_enum! {
    /// Who asked for a run. Only a person's words delay settling.
    pub enum Requester {
        Person = "person",
        Agent = "agent",
        Notice = "notice",
    }
}

text_enum! {
    /// Why a message has not reached its agent.
    pub enum Undelivered {
        Waiting = "waiting",
        Cancelled = "cancelled",
        /// Its run could not start. The next run is told it.
        Failed = "failed",
    }
}

impl Undelivered {
    /// Takes the state of a run whose agent has not been given its prompt.
    pub fn of(state: RunState) -> Option<Self> {
        match state {
            RunState::Queued => Some(Self::Waiting),
            RunState::Stopped => Some(Self::Cancelled),
            RunState::Failed => Some(Self::Failed),
            RunState::Running | RunState::Done => None,
        }
    }
}

/// How the id of a run or a digest opens, in what an agent is sent. It ends at the next `]`.
pub const MARK: &str = "[crewdeck:";

/// A run's prompt. Its mark tells the transcript's copy from a turn that was typed.
pub fn prompt(parts: &[String], run: &RunId) -> String {
    let parts = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty());
    let text = parts.map(|part| format!("{part}\n\n")).collect::<String>();
    // Claude Code would take "/login returns 500" for a command.
    let opening = if text.trim_start().starts_with('/') { "The message:\n" } else { "" };
    format!("{opening}{text}{MARK}{run}]")
}

/// The run that sent this prompt.
pub fn run_of(prompt: &str) -> Option<RunId> {
    let (_, id) = prompt.trim_end().strip_suffix(']')?.rsplit_once(MARK)?;
    Some(id.to_owned().into())
}

/// Returns a run's prompt without its mark, and any other text as it is.
pub fn without_mark(prompt: &str) -> &str {
    match prompt.rsplit_once("\n\n") {
        Some((words, last)) if last.starts_with(MARK) && !last.contains(' ') && run_of(last).is_some() => {
            words
        }
        _ => prompt,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_closing_mark_names_a_prompts_run() {
        let run = RunId::from("r-1".to_owned());
        let sent = prompt(&["Quoted: [crewdeck:r-0]\n".into(), String::new(), "Fix it".into()], &run);
        assert_eq!(sent, "Quoted: [crewdeck:r-0]\n\nFix it\n\n[crewdeck:r-1]");
        assert_eq!(prompt(&["/login fails".into()], &run), "The message:\n/login fails\n\n[crewdeck:r-1]");
        assert_eq!(run_of(&sent), Some(run));
        assert_eq!(without_mark(&sent), "Quoted: [crewdeck:r-0]\n\nFix it");
        assert_eq!(without_mark("See\n\n[crewdeck:r-1] and [this]"), "See\n\n[crewdeck:r-1] and [this]");
        assert_eq!(run_of("What is [crewdeck:r-1] for?"), None);
    }
}
