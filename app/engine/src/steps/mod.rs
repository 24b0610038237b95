//! Steps that span several tables inside one transaction. The use cases and the loops share them.

pub mod arming;
pub mod binding;
pub mod brief;
pub mod budget;
pub mod causes;
pub mod code;
pub mod counting;
pub mod crews;
pub mod digests;
pub mod exchange;
pub mod history;
pub mod hosts;
pub mod merge_plan;
pub mod news;
pub mod outbox;
pub mod purged;
pub mod queue;
pub mod reader;
pub mod reports;
pub mod runs;
pub mod search_index;
pub mod spending;
pub mod threads;
pub mod turns;
pub mod twins;
pub mod wakes;
