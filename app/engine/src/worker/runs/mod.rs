//! Starting the runs that are queued for a host, and following them to their ends.

mod begin;
mod follow;
