//! Many machines: the hosts that are linked to a server, and the servers that share one PostgreSQL.

mod errands;
mod hosts;
mod link;
mod servers;

pub(crate) use self::errands::Errand;
pub use self::hosts::HostListing;
pub(crate) use self::hosts::revoke_where;
pub(crate) use self::link::{Link, Links, Scanning};
pub(crate) use self::servers::POLLER;
