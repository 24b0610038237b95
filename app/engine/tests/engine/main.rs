//! The engine against real git, a real database and the GitHub stand-in. They use SQLite unless
//! `CREWDECK_TEST_POSTGRES` names a server on which they may create databases.
#![allow(clippy::unwrap_used)]

mod access;
mod agreement;
mod board;
mod causes;
mod checks;
mod code_review;
mod corrections;
mod crews;
mod delivery;
mod discovery;
mod evidence;
mod faults;
mod file_events;
mod fingerprints;
mod history;
mod hosts;
mod layout;
mod moves;
mod notices;
mod own_work;
mod people;
mod presses;
mod projection;
mod purge;
mod quota;
mod reclaim;
mod record;
mod refresh;
mod review;
mod rig;
mod secrets;
mod sessions;
mod simulation;
mod sizes;
mod team;
mod threads;
mod twins;
mod watches;
