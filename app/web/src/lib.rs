//! Crewdeck's pages. Each is drawn whole on the server (`ssr`), and works by forms and links alone.
//! The islands and `browser` (`hydrate`) add live updates, forms without a reload, and keys.
#![recursion_limit = "256"]

#[cfg(feature = "ssr")]
mod actions;
#[cfg(feature = "hydrate")]
mod browser;
#[cfg(any(feature = "ssr", feature = "hydrate"))]
mod islands;
#[cfg(any(feature = "ssr", feature = "hydrate"))]
mod outcome;
#[cfg(feature = "ssr")]
mod pages;
#[cfg(feature = "ssr")]
mod parts;
#[cfg(feature = "ssr")]
mod shell;
#[cfg(feature = "ssr")]
mod site;

#[cfg(feature = "ssr")]
pub use self::actions::hosts::join_command;
#[cfg(feature = "ssr")]
pub use self::site::{SessionId, Site, accepts_html, action_paths, local_path, status_code};
