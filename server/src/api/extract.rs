//! Extractors whose refusals are problem JSON that names the field at fault.

use axum::body::to_bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use crewdeck_engine::PageRequest;
use crewdeck_model::text::{one_line, without_bom};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use utoipa::IntoParams;

use crate::http::ApiError;

pub struct Body<T, const MEGABYTES: usize = 1>(pub T);

impl<T: DeserializeOwned, S: Sync, const MEGABYTES: usize> FromRequest<S> for Body<T, MEGABYTES> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let too_large = |_| {
            ApiError::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("The body is too large: the limit is {MEGABYTES} MB."),
            )
        };
        let bytes = to_bytes(request.into_body(), MEGABYTES << 20).await.map_err(too_large)?;
        // `curl -d @file` sends a file as its editor saved it.
        let object: serde_json::Map<_, _> = serde_json::from_slice(without_bom(&bytes))
            .map_err(|error| refusal(StatusCode::BAD_REQUEST, "The body must be a JSON object", error))?;
        serde_path_to_error::deserialize(serde_json::Value::Object(object))
            .map(Self)
            .map_err(|error| refusal(StatusCode::UNPROCESSABLE_ENTITY, "The body does not fit", error))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let fields = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(fields))
            .map(Self)
            .map_err(|error| refusal(StatusCode::BAD_REQUEST, "The query does not fit", error))
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|error| refusal(StatusCode::BAD_REQUEST, "The path does not fit", error.body_text()))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// From 1 to 1,000; 100 when left out.
    limit: Option<usize>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

impl Paging {
    pub fn request(&self) -> Result<PageRequest, ApiError> {
        Ok(PageRequest::new(self.limit, self.cursor.as_deref())?)
    }
}

/// Tells a field that is null, `Some(None)`, from one that is left out.
pub fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

/// A switch in a query, which is on when it stands alone.
pub fn switch<'de, D: Deserializer<'de>>(field: D) -> Result<bool, D::Error> {
    match String::deserialize(field)?.as_str() {
        "" | "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(serde::de::Error::custom("it must be true or false")),
    }
}

fn refusal(status: StatusCode, what: &str, cause: impl std::fmt::Display) -> ApiError {
    ApiError::new(status, format!("{what}: {}.", one_line(&cause.to_string(), 300)))
}
