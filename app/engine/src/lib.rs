//! The store, the loops that keep it true, and the use cases. Each use case is one method of [`Engine`],
//! which takes who is asking and checks what they may do. There is no Leptos and no HTTP route here.
//!
//! The modules are declared from the bottom up. Each uses only those before it, and a test holds that.

#![recursion_limit = "256"]

// Small things that everything uses.
mod error;

mod caller;
mod clock;
mod days;
mod ids;
mod merge_offers;
mod recent_secrets;
mod tasks;

mod seal;

// The database. Only its `tables` write.
#[macro_use]
mod store;

mod page;
mod services;

// Steps that span several tables inside one transaction, which use cases and loops share.
mod steps;

// The loops. Each is a struct that owns its state.
mod chat;
mod forwarding;
mod retention;
mod test_counter;
mod worker;

mod fleet;

mod poller;

// The facade, and then its use cases.
mod engine;
mod loops;

pub mod audit;
mod consent;
pub mod cost;
pub mod health;
pub mod history;
pub mod hosts;
mod presses;
mod reclaim;
pub mod refresh;
pub mod repo_rules;
pub mod repos;
pub mod runs;
pub mod usage;

pub mod board;
pub mod people;
pub mod watch;

pub mod code_review;
pub mod overview;
pub mod review;
pub mod worktrees;

pub mod threads;

pub mod agents;
pub mod away;
pub mod evidence;
pub mod github_writes;

// Rust compiles an `async fn` anew wherever it is awaited, with all that it awaits. One that is `#[boxed]` is compiled
// once, here. Give that to a use case, and to a large step that several of them share.
use async_recursion::async_recursion as boxed;

pub use self::caller::Caller;
pub use self::chat::ChatSender;
pub use self::engine::{Config, Engine};
pub use self::error::{Error, Result};
pub use self::fleet::Fleet;
pub use self::ids::new_secret;
pub use self::loops::Loops;
pub use self::page::{Page, PageRequest};
pub use self::poller::Poller;
pub use self::presses::Press;
pub use self::retention::Retention;
pub use self::store::Database;
pub use self::store::copy::{back_up, copy};
pub use self::test_counter::TestCounter;
pub use self::worker::HostWorker;
