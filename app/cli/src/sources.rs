//! Finding a setting's value, and saying where a bad one came from.

use secrecy::{ExposeSecret, SecretString};
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use crewdeck_model::text::line_fault;
use crewdeck_system::Environment;
use directories::ProjectDirs;
use url::Url;

use crate::flags::{Cli, FolderFlag};

const LARGEST_FILE: u64 = 1 << 20;

/// Ends the program with status 2.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

pub fn folders() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "crewdeck")
}

/// Returns the file that says what this machine's workers may do, which need not exist.
pub fn profiles_file() -> Option<PathBuf> {
    Some(folders()?.config_dir().join(crewdeck_agents::profile::FILE))
}

pub struct Sources<'a> {
    env: &'a Environment,
    file: PathBuf,
    /// The file's values, by key in snake case.
    keys: BTreeMap<String, Vec<String>>,
}

impl<'a> Sources<'a> {
    pub fn without_file(env: &'a Environment) -> Self {
        Self { env, file: PathBuf::new(), keys: BTreeMap::new() }
    }

    /// Only the default file may be absent.
    pub fn with_file(env: &'a Environment, named: Option<&Path>) -> Result<Self, UsageError> {
        let default = || Some(folders()?.config_dir().join("config.toml")).filter(|file| file.exists());
        let Some(file) = named.map(Path::to_owned).or_else(|| env.path("CREWDECK_CONFIG")).or_else(default)
        else {
            return Ok(Self::without_file(env));
        };
        let keys = read_keys(&file).map_err(|cause| {
            UsageError(format!("The config file {} cannot be used: {cause}.", file.display()))
        })?;
        Ok(Self { env, file, keys })
    }

    pub fn value<T>(
        &self,
        key: &str,
        flag: Option<String>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, UsageError> {
        let from_env = self.env.get(&variable(key)).map(|value| vec![value.to_owned()]);
        let mut values = self.parse(key, flag.into_iter().collect::<Vec<_>>(), from_env, parse)?;
        match values.len() {
            0 | 1 => Ok(values.pop()),
            _ => Err(UsageError(format!("{key} in {} takes one value, not a list.", self.file.display()))),
        }
    }

    /// Like `value`. `parse` must not quote the text in its error.
    pub fn secret<T>(
        &self,
        key: &str,
        flag: Option<SecretString>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, UsageError> {
        self.value(key, flag.map(|secret| secret.expose_secret().to_owned()), parse)
    }

    /// In a variable, commas separate the values.
    pub fn values<T>(
        &self,
        key: &str,
        flags: Vec<String>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, UsageError> {
        let from_env = self.env.get(&variable(key)).map(|list| list.split(',').map(str::to_owned).collect());
        self.parse(key, flags, from_env, parse)
    }

    pub fn path(&self, key: &str, flag: Option<PathBuf>) -> Result<Option<PathBuf>, UsageError> {
        match flag.or_else(|| self.env.path(&variable(key))) {
            Some(path) => Ok(Some(self.with_home(&path))),
            None => self.value(key, None, |text| self.path_in_file(text)),
        }
    }

    /// In a variable, colons separate the paths, as in `PATH`.
    pub fn paths(&self, key: &str, mut flags: Vec<PathBuf>) -> Result<Vec<PathBuf>, UsageError> {
        if flags.is_empty()
            && let Some(list) = self.env.path(&variable(key))
        {
            flags = std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect();
        }
        if flags.is_empty() {
            self.parse(key, Vec::new(), None, |text| self.path_in_file(text))
        } else {
            Ok(flags.iter().map(|path| self.with_home(path)).collect())
        }
    }

    fn parse<T>(
        &self,
        key: &str,
        flags: Vec<String>,
        from_env: Option<Vec<String>>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, UsageError> {
        let (texts, source) = match from_env {
            _ if !flags.is_empty() => (flags, format!("--{}", key.replace('_', "-"))),
            Some(texts) => (texts, variable(key)),
            None => {
                (self.keys.get(key).cloned().unwrap_or_default(), format!("{key} in {}", self.file.display()))
            }
        };
        texts
            .iter()
            .map(|text| {
                parse(text.trim()).map_err(|cause| UsageError(format!("{source} cannot be used: {cause}.")))
            })
            .collect()
    }

    /// A relative path in the file starts at the file's folder.
    fn path_in_file(&self, text: &str) -> Result<PathBuf, String> {
        if text.is_empty() {
            return Err("it is empty".into());
        }
        let folder = self.file.parent().unwrap_or(Path::new(""));
        Ok(folder.join(self.with_home(Path::new(text))))
    }

    pub fn with_home(&self, path: &Path) -> PathBuf {
        self.env
            .path("HOME")
            .zip(path.strip_prefix("~").ok())
            .map_or_else(|| path.to_owned(), |(home, rest)| home.join(rest))
    }
}

fn variable(key: &str) -> String {
    format!("CREWDECK_{}", key.to_uppercase())
}

fn read_keys(file: &Path) -> Result<BTreeMap<String, Vec<String>>, String> {
    let mut text = String::new();
    let length = File::open(file)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_string(&mut text))
        .map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => "it is not UTF-8. Save it in that encoding".to_owned(),
            _ => error.to_string(),
        })?;
    if length as u64 > LARGEST_FILE {
        return Err("it is larger than 1 MB".into());
    }
    let table: toml::Table =
        text.parse().map_err(|error: toml::de::Error| line_fault(&text, error.span(), error.message()))?;

    let known: Vec<_> = Cli::command()
        .get_arguments()
        .map(|flag| flag.get_id().to_string())
        .filter(|key| key != "config")
        .collect();
    let mut keys = BTreeMap::new();
    for (written, value) in table {
        let key = written.replace('-', "_");
        if !known.contains(&key) {
            return Err(format!("it has the key {written:?}, which is none of: {}", known.join(", ")));
        }
        let as_text = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if keys
            .insert(
                key,
                value
                    .as_array()
                    .map_or_else(|| vec![as_text(&value)], |values| values.iter().map(as_text).collect()),
            )
            .is_some()
        {
            return Err(format!("it has the key {written:?} twice"));
        }
    }
    Ok(keys)
}

pub fn data_dir(flag: Option<PathBuf>, sources: &Sources<'_>) -> Result<PathBuf, UsageError> {
    let folder = sources.path("data_dir", flag)?.or_else(|| Some(folders()?.data_dir().to_owned()));
    folder
        .and_then(|folder| std::path::absolute(folder).ok())
        .ok_or(UsageError("There is no home folder to keep data in. Name a folder with --data-dir.".into()))
}

impl FolderFlag {
    /// The config file is read only if it is needed.
    pub fn resolve(self, env: &Environment) -> Result<PathBuf, UsageError> {
        let sources =
            if self.data_dir.is_some() { Sources::without_file(env) } else { Sources::with_file(env, None)? };
        data_dir(self.data_dir, &sources)
    }
}

pub fn public_url(text: &str) -> Result<Url, String> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.path() == "/"
            && url.query().is_none()
            && url.username().is_empty()
    };
    Url::parse(text).ok().filter(is_origin).ok_or(
        "it must begin with https:// or http:// and have no path, such as https://crewdeck.example.com"
            .into(),
    )
}
