//! Transcripts in Claude Code's format, written a record at a time.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Transcript {
    pub file: PathBuf,
    pub id: String,
    pub cwd: PathBuf,
    pub branch: String,
    /// The next record's time.
    pub clock: DateTime<Utc>,
    /// The next record's parent. Set it to an earlier value to rewind.
    pub tip: Option<String>,
    /// While this is set, each record of the assistant is a response of this model, with this usage.
    pub spending: Option<(String, Value)>,
    records: usize,
    unsaved: String,
}

/// An hour ago, and after every earlier session's start. Stores keep milliseconds, so two sessions that a test
/// makes within one would have no order.
fn next_start() -> DateTime<Utc> {
    static LAST: Mutex<DateTime<Utc>> = Mutex::new(DateTime::UNIX_EPOCH);
    let mut last = LAST.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    *last = (Utc::now() - TimeDelta::hours(1)).max(*last + TimeDelta::milliseconds(1));
    *last
}

impl Transcript {
    /// A session that began an hour ago, to be saved where Claude Code would save it under `home`.
    pub fn new(home: &Path, cwd: &Path, id: &str) -> Self {
        let slug = cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Self {
            file: home.join(".claude/projects").join(slug).join(format!("{id}.jsonl")),
            id: id.into(),
            cwd: cwd.into(),
            branch: "main".into(),
            clock: next_start(),
            tip: None,
            spending: None,
            records: 0,
            unsaved: String::new(),
        }
    }

    pub fn user(&mut self, text: &str) -> &mut Self {
        self.linked(json!({ "type": "user", "message": { "role": "user", "content": text } }))
    }

    pub fn assistant(&mut self, text: &str) -> &mut Self {
        self.block("assistant", json!({ "type": "text", "text": text }))
    }

    pub fn call(&mut self, id: &str, tool: &str, input: Value) -> &mut Self {
        self.block("assistant", json!({ "type": "tool_use", "id": id, "name": tool, "input": input }))
    }

    pub fn result(&mut self, id: &str, output: &str, failed: bool) -> &mut Self {
        self.block(
            "user",
            json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed }),
        )
    }

    /// A shell command and what it printed.
    pub fn run(&mut self, command: &str, output: &str, failed: bool) -> &mut Self {
        let id = format!("toolu_{}", self.records);
        self.call(&id, "Bash", json!({ "command": command })).result(&id, output, failed)
    }

    /// It keeps the last record outside the summary.
    pub fn compact(&mut self, summary: &str) -> &mut Self {
        let last = self.tip.take();
        let kept = json!({ "preservedMessages": { "uuids": last.as_slice() } });
        self.linked(json!({ "type": "system", "subtype": "compact_boundary", "logicalParentUuid": last, "compactMetadata": kept }))
            .linked(json!({ "type": "user", "isCompactSummary": true, "message": { "role": "user", "content": summary } }))
    }

    pub fn block(&mut self, role: &str, block: Value) -> &mut Self {
        let mut message = json!({ "role": role, "content": [block] });
        if role == "assistant"
            && let Some((model, usage)) = &self.spending
        {
            message["id"] = json!(format!("msg_{}_{:016}", self.id, self.records));
            (message["model"], message["usage"]) = (json!(model), usage.clone());
        }
        self.linked(json!({ "type": role, "message": message }))
    }

    /// Has each later response cost this many tokens.
    pub fn spends(&mut self, model: &str, input: u64, output: u64) -> &mut Self {
        self.spending = Some((model.into(), json!({ "input_tokens": input, "output_tokens": output })));
        self
    }

    pub fn edit(&mut self, file: &str) -> &mut Self {
        let id = format!("toolu_{}", self.records);
        let input = json!({ "file_path": self.cwd.join(file).to_string_lossy() });
        self.call(&id, "Edit", input).result(&id, "The file was updated.", false)
    }

    /// Adds the fields that every linked record has, unless it sets them itself.
    pub fn linked(&mut self, mut record: Value) -> &mut Self {
        self.records += 1;
        self.clock += TimeDelta::milliseconds(100);
        let id = format!("{}-{:012}", self.id, self.records);
        for (name, value) in [
            ("parentUuid", json!(self.tip.replace(id.clone()))),
            ("uuid", json!(id)),
            ("isSidechain", json!(false)),
            ("timestamp", json!(self.clock)),
            ("sessionId", json!(self.id)),
            ("cwd", json!(self.cwd.to_string_lossy())),
            ("gitBranch", json!(self.branch)),
        ] {
            if record.get(name).is_none() {
                record[name] = value;
            }
        }
        self.line(&format!("{record}\n"))
    }

    /// Exactly this text.
    pub fn line(&mut self, text: &str) -> &mut Self {
        self.unsaved += text;
        self
    }

    /// Appends what is new to its file.
    pub fn save(&mut self) -> io::Result<()> {
        fs::create_dir_all(self.file.parent().unwrap_or(&self.file))?;
        let text = std::mem::take(&mut self.unsaved);
        OpenOptions::new().create(true).append(true).open(&self.file)?.write_all(text.as_bytes())
    }
}
