//! The real binary, as a user or a script meets it. Each test gives it a new home folder, an empty
//! environment and the GitHub stand-in.
#![allow(clippy::unwrap_used)]

mod access;
mod agreement;
mod api;
mod board;
mod briefs;
mod commands;
mod compatibility;
mod consent;
mod cost;
mod crash;
mod faults;
mod github;
mod harness;
mod hosts;
mod limits;
mod reclaim;
#[cfg(target_os = "linux")]
mod reclaim_kills;
mod review;
mod setup;
mod store;
mod team;
mod webhook;
