//! The commands that open the store, sign-in, and the HTTP routes around the pages.
#![recursion_limit = "256"]

mod api;
pub mod commands;
mod config;
pub mod http;
