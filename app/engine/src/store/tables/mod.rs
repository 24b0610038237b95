//! The only code that writes. Each table has one module, and a test holds that. A function here notes what
//! it has touched and which loop now has work, so its callers have nothing to remember.

pub mod agent_sessions;
pub mod agents;
pub mod audit;
pub mod browser_sessions;
pub mod chat;
pub mod code_access;
pub mod comments;
pub mod digests;
pub mod discussions;
pub mod findings;
pub mod forwarded_calls;
pub mod github;
pub mod history;
pub mod hosts;
pub mod leases;
pub mod links;
pub mod notices;
pub mod operations;
pub mod people;
pub mod personal_notices;
pub mod presses;
pub mod prs;
pub mod pushes;
pub mod repo_rules;
pub mod repos;
pub mod review;
pub mod runs;
pub mod snoozes;
pub mod store_state;
pub mod thread_prs;
pub mod threads;
pub mod tokens;
pub mod usage_events;
pub mod worktrees;
