//! The names and flags of Crewdeck's cookies.

use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use tower_sessions::cookie::time::Duration;
use tower_sessions::cookie::{Cookie, SameSite};

use super::Options;

#[derive(Clone, Copy)]
pub struct Kind {
    suffix: &'static str,
    lasts: Duration,
    for_scripts: bool,
}

pub const SESSION: Kind = Kind { suffix: "", lasts: Duration::days(30), for_scripts: false };
/// The gate's verdict, by which all of a browser's tabs know at once what to show and send. It decides nothing.
pub const CONSENT: Kind = Kind { suffix: "-consent", lasts: Duration::days(30), for_scripts: true };
/// The measurement identifier.
pub const MEASURE: Kind = Kind { suffix: "-measure", lasts: Duration::days(90), for_scripts: false };
/// The key to the GitHub tokens of this browser's session. The server has no copy.
pub const GITHUB_KEY: Kind = Kind { suffix: "-github", lasts: Duration::days(30), for_scripts: false };
/// A sign-in with GitHub that is under way.
pub const OAUTH: Kind = Kind { suffix: "-oauth", lasts: Duration::minutes(10), for_scripts: false };

#[derive(Clone)]
pub struct Cookies {
    stem: String,
    pub secure: bool,
}

impl Kind {
    pub fn lasts(self) -> Duration {
        self.lasts
    }
}

impl Cookies {
    pub fn new(options: &Options, port: u16) -> Self {
        // Cookies ignore ports, so a demo would otherwise sign its visitor out of a real server.
        let stem = match (&options.public_url, options.is_demo) {
            (Some(_), _) => "crewdeck".to_owned(),
            (None, true) => format!("crewdeck-demo-{port}"),
            (None, false) => format!("crewdeck-{port}"),
        };
        Self { stem, secure: options.public_url.as_ref().is_some_and(|url| url.scheme() == "https") }
    }

    pub fn name(&self, kind: Kind) -> String {
        format!("{}{}", self.stem, kind.suffix)
    }

    pub fn read(&self, headers: &HeaderMap, kind: Kind) -> Option<String> {
        let lines =
            headers.get_all(header::COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let name = self.name(kind);
        lines
            .flat_map(Cookie::split_parse_encoded)
            .flatten()
            .find(|cookie| cookie.name() == name)
            .map(|cookie| cookie.value().to_owned())
    }

    /// `None` removes it.
    pub fn write(&self, response: &mut Response, kind: Kind, value: Option<&str>) {
        let cookie = Cookie::build((self.name(kind), value.unwrap_or_default()))
            .path("/")
            .secure(self.secure)
            .http_only(!kind.for_scripts)
            .same_site(SameSite::Lax)
            .max_age(if value.is_some() { kind.lasts } else { Duration::ZERO });
        if let Ok(line) = HeaderValue::try_from(cookie.build().encoded().to_string()) {
            response.headers_mut().append(header::SET_COOKIE, line);
        }
    }
}
