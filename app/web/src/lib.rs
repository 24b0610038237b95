//! Crewdeck's pages. Each is drawn whole on the server, and works by forms and links alone. The crate
//! `crewdeck-browser` adds live updates, forms without a reload, and keys.

#![recursion_limit = "256"]

#[macro_use]
mod markup;

mod actions;
mod pages;
mod parts;
mod shell;
mod site;

pub use self::actions::hosts::join_command;
pub use self::site::{SessionId, Site, accepts_html, action_paths, status_code, status_of};
