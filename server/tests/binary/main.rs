//! The real binary, as a user or a script meets it. Each test gives it a new home folder, an empty
//! environment and the GitHub stand-in.
#![allow(clippy::unwrap_used)]

mod access;
mod api;
mod briefs;
mod commands;
mod consent;
mod crash;
mod harness;
mod reclaim;
mod review;
mod team;
mod webhook;
