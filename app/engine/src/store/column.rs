//! How Rust values map to the two column types that both databases share.

use std::fmt::Debug;
use std::sync::Arc;

use crewdeck_model::inventory::Stage;
use crewdeck_model::path::HostPath;
use crewdeck_model::pr::{self, AsOf};
use crewdeck_model::{
    Time, agent, board, comment, consent, cost, diff, evidence, history, id, person, reclaim, repo, thread,
    watch, worktree,
};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::error::BoxDynError;
use sqlx::{ColumnIndex, Row as _};

use crate::{Error, Result};

/// PostgreSQL needs the type even of a NULL.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Value {
    Int(Option<i64>),
    Text(Option<String>),
}

pub trait Column: Sized + Send {
    const NULL: Value;
    fn encode(&self) -> Value;
    fn decode(value: Value) -> Result<Self, BoxDynError>;
}

macro_rules! columns {
    ($($kind:ident: $($type:ty),+ => $encode:expr, $decode:expr;)+) => {$($(
        impl Column for $type {
            const NULL: Value = Value::$kind(None);

            fn encode(&self) -> Value {
                let encode: fn(&Self) -> _ = $encode;
                Value::$kind(Some(encode(self)))
            }

            fn decode(value: Value) -> Result<Self, BoxDynError> {
                let Value::$kind(Some(raw)) = value else { return Err("unexpected NULL".into()) };
                apply(raw, $decode)
            }
        }
    )+)+};
}

/// Lets a closure's argument type be inferred.
fn apply<Raw, T>(raw: Raw, decode: impl FnOnce(Raw) -> Result<T, BoxDynError>) -> Result<T, BoxDynError> {
    decode(raw)
}

columns! {
    Int: i64 => |n| *n, Ok;
    Int: u32 => |n| i64::from(*n), |n| Ok(n.try_into()?);
    Int: u64, usize => |n| i64::try_from(*n).unwrap_or(i64::MAX), |n| Ok(n.try_into()?);
    Int: bool => |flag| i64::from(*flag), |n| Ok(n != 0);
    Int: Stage => |stage| *stage as i64, |n| Ok(*Stage::ALL.get(usize::try_from(n)?).ok_or("no such stage")?);
    Int: Time => Time::timestamp_millis, |n| Time::from_timestamp_millis(n).ok_or("time out of range".into());
    Text: String => String::clone, Ok;
    Text: SecretString => |secret| secret.expose_secret().to_owned(), |text| Ok(text.into());
    Text: HostPath, id::CommentId, id::OperationId, id::DigestId, id::CallId, id::RunId, id::HostId, id::InvitationId, id::MessageId, id::NoticeId, id::PersonId, id::PrId, id::RepoId, id::SessionId, id::ThreadId,
        id::TokenId, id::WorktreeId => ToString::to_string, |text| Ok(text.into());
    Text: agent::Activity, agent::Requester, agent::ThreadState, agent::RunState, watch::digest::Route, board::Shelf, comment::CommentState, comment::PersonalNews, diff::Side,
        consent::Answer, cost::Rate, evidence::CommandKind, history::Agent, history::Kind, person::Role, watch::NoticeState, watch::Routing, worktree::WorktreeState,
        reclaim::Action, reclaim::Policy, repo::RepoSource, pr::Readiness, thread::TitleSource => ToString::to_string, |text| Ok(text.parse()?);
}

impl<T: Column> Column for Option<T> {
    const NULL: Value = T::NULL;

    fn encode(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::encode)
    }

    fn decode(value: Value) -> Result<Self, BoxDynError> {
        (value != T::NULL).then(|| T::decode(value)).transpose()
    }
}

/// A value that is stored as JSON text.
#[derive(Debug, Clone, PartialEq)]
pub struct Json<T>(pub T);

impl<T: Serialize + DeserializeOwned + Send> Column for Json<T> {
    const NULL: Value = Value::Text(None);

    fn encode(&self) -> Value {
        Value::Text(serde_json::to_string(&self.0).ok())
    }

    fn decode(value: Value) -> Result<Self, BoxDynError> {
        Ok(Self(serde_json::from_str(&String::decode(value)?)?))
    }
}

pub struct Row {
    values: AnyRow,
    /// The moment at which it was read, which decides whether a PR's facts in it are current.
    pub as_of: Arc<AsOf>,
}

impl Row {
    pub(super) fn new(values: AnyRow, as_of: Arc<AsOf>) -> Self {
        Self { values, as_of }
    }

    pub fn get<T: Column>(&self, column: impl ColumnIndex<AnyRow> + Copy) -> Result<T> {
        T::decode(self.value(column, &T::NULL)?).map_err(|source| undecodable(&column, source))
    }

    /// This is apart from `get`, which is compiled once for each type.
    fn value(&self, column: impl ColumnIndex<AnyRow>, kind: &Value) -> Result<Value> {
        Ok(match kind {
            Value::Int(_) => Value::Int(self.values.try_get(column)?),
            Value::Text(_) => Value::Text(self.values.try_get(column)?),
        })
    }

    /// A JSON column that may be NULL.
    pub fn json<T: Serialize + DeserializeOwned + Send>(&self, column: &str) -> Result<Option<T>> {
        Ok(self.get::<Option<Json<T>>>(column)?.map(|json| json.0))
    }
}

fn undecodable(column: &dyn Debug, source: BoxDynError) -> Error {
    sqlx::Error::ColumnDecode { index: format!("{column:?}"), source }.into()
}

pub trait FromRow: Sized + Send {
    fn from_row(row: &Row) -> Result<Self>;
}

macro_rules! tuples {
    ($(($($type:ident $index:literal),*))+) => {$(
        impl<$($type: Column),*> FromRow for ($($type,)*) {
            fn from_row(_row: &Row) -> Result<Self> {
                Ok(($(_row.get::<$type>($index as usize)?,)*))
            }
        }
    )+};
}

tuples! { () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5) }
