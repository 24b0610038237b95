//! New ids and secrets.

use crewdeck_model::id::Id;
use secrecy::SecretString;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// Short, since thread ids are read and typed by agents.
pub fn new_id<T: Id>() -> Result<T> {
    Ok(format!("{}-{}", T::PREFIX, random_hex::<7>()?).into())
}

/// Above zero, and within PostgreSQL's `integer`.
pub fn new_number() -> Result<i64> {
    Ok(i64::from(u32::from_le_bytes(random()?) >> 1).max(1))
}

/// Version 4, as Claude Code wants of a session's id.
pub fn new_uuid() -> Result<String> {
    Ok(uuid::Builder::from_random_bytes(random()?).into_uuid().to_string())
}

pub fn new_secret() -> Result<SecretString> {
    new_token("")
}

/// The prefix tells people and secret scanners what kind of token it is.
pub fn new_token(prefix: &str) -> Result<SecretString> {
    Ok(format!("{prefix}{}", random_hex::<24>()?).into())
}

/// What is stored in a secret's place. Secrets are long and random, so one round is enough.
pub fn sha256(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub fn random_hex<const BYTES: usize>() -> Result<String> {
    random::<BYTES>().map(hex::encode)
}

pub fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Unavailable(format!("The system gave no random bytes: {error}.")))?;
    Ok(bytes)
}
