//! One handler for each page: it asks the engine for the page's data, then draws it.

mod board;
mod cost;
mod crew;
mod finish;
mod inbox;
mod new_thread;
mod pr;
mod privacy;
mod review;
mod settings;
mod thread;
mod worktrees;

pub use self::board::board;
pub use self::cost::cost;
pub use self::crew::crew;
pub use self::finish::{finish_review, merge, step_link};
pub use self::inbox::inbox;
pub use self::new_thread::new_thread;
pub use self::pr::{changed_file, changes, next_pr, parse_line, pr, pr_file, prompt};
pub use self::privacy::privacy;
pub use self::review::review;
pub use self::settings::{access, agents, audit, code, github, hosts, people, prices, settings, usage};
pub use self::thread::{BriefChoice, brief_as_file, thread, turn};
pub use self::worktrees::{free_preview, preview as reclaim_preview, worktrees};

/// A filter that is empty in the address is not set.
fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
