//! A GraphQL answer, in which data and errors can stand side by side.

use crewdeck_model::text::one_line;
use serde::Deserialize;
use serde_json::Value;

use super::prune::Missing;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub data: Value,
    errors: Option<Vec<Fault>>,
    /// What a refusal with an HTTP status says.
    message: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Fault {
    #[serde(rename = "type")]
    kind: Option<String>,
    message: String,
    path: Option<Vec<Value>>,
    extensions: Value,
}

impl Answer {
    pub fn faults(&self) -> &[Fault] {
        self.errors.as_deref().unwrap_or_default()
    }

    /// The faults at or below a place in `data`.
    pub fn faults_under<'a>(&'a self, place: &'a [Value]) -> impl Iterator<Item = &'a Fault> {
        self.faults().iter().filter(|fault| fault.path.as_ref().is_some_and(|path| path.starts_with(place)))
    }

    /// What GitHub said of the request as a whole.
    pub fn complaint(&self) -> Option<String> {
        self.message.as_deref().map(words).or_else(|| self.faults().first().map(Fault::words))
    }

    /// A secondary limit can come with no type, and only its words to know it by.
    pub fn is_rate_limited(&self) -> bool {
        let mut messages = self
            .message
            .iter()
            .chain(self.faults().iter().filter(|fault| !fault.is("NOT_FOUND")).map(|fault| &fault.message));
        self.faults().iter().any(|fault| fault.is("RATE_LIMITED") || fault.is("RATE_LIMIT"))
            || messages.any(|message| message.to_lowercase().contains("rate limit"))
    }

    /// GitHub words a query that it gave up on as a timeout, or as an error of its own.
    pub fn is_too_heavy(&self) -> bool {
        let gave_up = |fault: &Fault| {
            fault.message.contains("timeout")
                || fault.message.contains("Something went wrong while executing your query")
        };
        self.faults().iter().any(|fault| {
            fault.is("RESOURCE_LIMITS_EXCEEDED")
                || (self.data.is_null() || fault.path.is_none()) && gave_up(fault)
        })
    }

    pub fn missing(&self) -> impl Iterator<Item = Missing> {
        self.faults().iter().filter_map(Fault::missing)
    }
}

impl Fault {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.as_deref() == Some(kind)
    }

    pub fn passes_through(&self, field: &str) -> bool {
        self.path.iter().flatten().any(|step| step == field)
    }

    /// The cause and the cure, for a PR or a repository that came back as null.
    pub fn explain(&self) -> String {
        if self.extensions["saml_failure"] == true {
            "Its organisation uses single sign-on. Authorize the token for it in GitHub's settings."
                .to_owned()
        } else if self.is("NOT_FOUND") {
            "GitHub does not have it, or the token cannot see it. Check the address and the token's access."
                .to_owned()
        } else {
            format!("GitHub refused it: {}. Check the token's access.", self.words())
        }
    }

    fn words(&self) -> String {
        words(&self.message)
    }

    fn missing(&self) -> Option<Missing> {
        let named = |key: &str| self.extensions[key].as_str().map(|name| one_line(name, 100));
        match self.extensions["code"].as_str()? {
            "undefinedField" => Some(Missing::Field { on: named("typeName")?, name: named("fieldName")? }),
            "undefinedType" => Some(Missing::Type(named("typeName")?)),
            _ => None,
        }
    }
}

fn words(message: &str) -> String {
    one_line(message, 240).trim_end_matches('.').to_owned()
}
