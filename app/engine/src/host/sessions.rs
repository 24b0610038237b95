//! What a host reports of its agents' sessions.

use std::collections::HashMap;

use crewdeck_model::Time;
use crewdeck_model::path::HostPath;
use serde::{Deserialize, Serialize};

use crate::transcript::{Batch, Probe, SessionFile};

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    /// By the host's clock.
    pub as_of: Time,
    pub files: Vec<SessionFile>,
    /// What people named Codex's threads, by id.
    pub names: HashMap<String, String>,
}

/// A session's folder, with links resolved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub cwd: HostPath,
    /// The nearest folder at or above it that has a `.git`.
    pub checkout: Option<HostPath>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    pub probe: Probe,
    pub location: Option<Location>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reading {
    Batch(Box<Batch>, Option<Location>),
    /// It no longer has what was read before.
    Rewritten,
    Gone,
    Failed(String),
}
