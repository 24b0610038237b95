//! Reading a history: repaired for programs, and as it happened for people.

use crewdeck_model::Time;
use crewdeck_model::agent::{RunState, Undelivered};
use crewdeck_model::history::{Agent, Kind};
use crewdeck_model::id::{MessageId, SessionId, ThreadId};
use crewdeck_model::limits::{LARGEST_PAGE, PAGE_BYTES};

use crate::history::sessions;
use crate::history::sessions::Session;
use crate::steps::reader::{Audience, readable};
use crate::store::tables::threads;
use crate::store::{Db, FromRow, Row, Sql};
use crate::{Caller, Engine, Error, Page, PageRequest, Result, boxed};

/// How far apart a call and its result can be, in places.
const FURTHEST_ANSWER: u32 = 1_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub seq: i64,
    pub id: MessageId,
    pub kind: Kind,
    pub text: String,
    pub created_at: Time,
    /// Whose transcript it is from.
    pub agent: Option<Agent>,
    pub session: Option<SessionId>,
    /// Of a user turn that an agent sent: its thread, its name in its own team, or just "agent".
    pub sender: Option<String>,
    place: Option<u32>,
    /// A rewind took it out of the conversation.
    pub withdrawn: bool,
    pub tool: Option<ToolUse>,
    /// Why a user turn has not reached the agent.
    pub undelivered: Option<Undelivered>,
    /// Why the run failed that an activity tells of.
    pub reason: Option<String>,
}

/// A call and its result. A half that the history lacks is `None`.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolUse {
    pub call_id: String,
    pub name: Option<String>,
    pub input: Option<String>,
    pub output: Option<String>,
    pub failed: bool,
}

/// What a thread's page shows of its history.
pub struct ShownHistory {
    /// The newest first. Those who may not read its words get only its activity.
    pub messages: Page<Message>,
    pub sessions: Vec<Session>,
}

impl Engine {
    /// Oldest first, and repaired: a call comes only with its result, as one message in the result's
    /// place, and what a rewind withdrew is left out.
    #[boxed]
    pub async fn messages(&self, caller: &Caller, id: &ThreadId, page: PageRequest) -> Result<Page<Message>> {
        self.repaired(caller, id, page, in_time_order(page, Direction::OldestFirst)).await
    }

    /// The last page of [`Engine::messages`], at its largest.
    #[boxed]
    pub async fn latest_messages(&self, caller: &Caller, id: &ThreadId) -> Result<Vec<Message>> {
        let page = PageRequest::new(Some(LARGEST_PAGE), None)?;
        let newest_first =
            self.repaired(caller, id, page, in_time_order(page, Direction::NewestFirst)).await?;
        Ok(newest_first.items.into_iter().rev().collect())
    }

    /// Returns a page of what was stored after this `seq`, and the `seq` to go on from if there is more.
    #[boxed]
    pub async fn messages_after(
        &self,
        caller: &Caller,
        id: &ThreadId,
        seq: i64,
    ) -> Result<(Vec<Message>, Option<i64>)> {
        let page = PageRequest::new(Some(LARGEST_PAGE), None)?;
        let order = sql!(" AND h.seq > ? ORDER BY h.seq", seq).then(page.limit());
        let Page { items, next } = self.repaired(caller, id, page, order).await?;
        Ok((items, PageRequest::new(None, next.as_deref())?.cursor()))
    }

    async fn repaired(
        &self,
        caller: &Caller,
        id: &ThreadId,
        page: PageRequest,
        order: Sql,
    ) -> Result<Page<Message>> {
        let mut db = self.read().await?;
        let (_, reader) = readable(&mut db, caller, id).await?;
        let live =
            sql!(" WHERE h.thread_id = ? AND h.withdrawn = 0 AND h.kind NOT IN ('tool_call', 'rewind')", id);
        let mut page = load(&mut db, reader, live.then(order), page, Kind::ToolCall).await?;
        page.items.retain(|message| message.tool.as_ref().is_none_or(|tool| tool.input.is_some()));
        Ok(page)
    }

    /// Also for a thread in the trash, whose words only its owner reads.
    #[boxed]
    pub async fn shown_history(
        &self,
        caller: &Caller,
        id: &ThreadId,
        page: PageRequest,
    ) -> Result<ShownHistory> {
        let mut db = self.read().await?;
        let reader = Audience::of(&threads::get(&mut db, id).await?, caller);
        let may_read = reader.is_some();
        let shown = sql!(" WHERE h.thread_id = ? AND h.kind <> 'tool_result'", id)
            .then_if(!may_read, sql!(" AND h.kind = 'activity'"));
        let reader = reader.unwrap_or(Audience::Teammate);
        let mut messages = load(
            &mut db,
            reader,
            shown.then(in_time_order(page, Direction::NewestFirst)),
            page,
            Kind::ToolResult,
        )
        .await?;
        if !may_read {
            messages.items.iter_mut().for_each(|message| message.reason = None);
            return Ok(ShownHistory { messages, sessions: Vec::new() });
        }
        Ok(ShownHistory { messages, sessions: sessions::of_thread(&mut db, id).await? })
    }

    /// Returns one turn or summary, whole.
    #[boxed]
    pub async fn message(&self, caller: &Caller, id: &ThreadId, seq: i64) -> Result<Message> {
        let mut db = self.read().await?;
        let thread = threads::get(&mut db, id).await?;
        let reader = match Audience::of(&thread, caller) {
            Some(reader) => reader,
            None => readable(&mut db, caller, id).await?.1,
        };
        let message: Option<Message> =
            db.optional(select().then(sql!(" WHERE h.thread_id = ? AND h.seq = ?", id, seq))).await?;
        let gone =
            || Error::NotFound("The thread has no such turn. Its history may have been purged.".into());
        Ok(message.ok_or_else(gone)?.seen_by(reader))
    }
}

fn select() -> Sql {
    sql!(
        "SELECT h.*, s.agent, r.state AS run_state, r.launched, r.error AS run_error FROM history h \
         LEFT JOIN agent_sessions s ON s.id = h.session_id LEFT JOIN runs r ON r.id = h.run_id"
    )
}

enum Direction {
    OldestFirst,
    NewestFirst,
}

/// Ends a query for one page. Sessions are read one after the other, so rows are not stored in this order.
fn in_time_order(page: PageRequest, direction: Direction) -> Sql {
    let (beyond, order) = match direction {
        Direction::OldestFirst => (sql!(">"), sql!(" ORDER BY h.created_at, h.seq")),
        Direction::NewestFirst => (sql!("<"), sql!(" ORDER BY h.created_at DESC, h.seq DESC")),
    };
    let after_cursor = match page.cursor() {
        Some(seq) => sql!(" AND (h.created_at, h.seq) ")
            .then(beyond)
            .then(sql!(" (SELECT created_at, seq FROM history WHERE seq = ?)", seq)),
        None => sql!(""),
    };
    after_cursor.then(order).then(page.limit())
}

/// Each tool's message is completed from its other half, which is of the kind `halves`.
async fn load(
    db: &mut Db<'_>,
    reader: Audience,
    picking: Sql,
    page: PageRequest,
    halves: Kind,
) -> Result<Page<Message>> {
    let mut page = within_bytes(db, picking, page).await?;
    let mut tools: Vec<_> = page.items.iter_mut().filter(|message| message.tool.is_some()).collect();
    tools.sort_by(|a, b| (&a.session, a.place).cmp(&(&b.session, b.place)));
    for tools in tools.chunk_by_mut(|a, b| a.session == b.session) {
        let calls: Vec<_> =
            tools.iter().filter_map(|message| Some(message.tool.as_ref()?.call_id.clone())).collect();
        let place = |message: &Message| message.place.unwrap_or_default();
        let first = place(tools[0]);
        let last = place(tools[tools.len() - 1]);
        let nearby = sql!(
            " WHERE h.session_id = ? AND h.kind = ? AND h.place BETWEEN ? AND ? AND h.call_id IN (?)",
            tools[0].session,
            halves,
            first.saturating_sub(FURTHEST_ANSWER),
            last.saturating_add(FURTHEST_ANSWER),
            calls
        );
        let others: Vec<Message> = db.all(select().then(nearby)).await?;
        for message in tools {
            let here = place(message);
            let Some(tool) = &mut message.tool else { continue };
            let other = others
                .iter()
                .filter_map(|other| Some((place(other).abs_diff(here), other.tool.as_ref()?)))
                .filter(|(_, other)| other.call_id == tool.call_id)
                .min_by_key(|(distance, _)| *distance);
            if let Some((_, other)) = other {
                tool.name = tool.name.take().or(other.name.clone());
                tool.input = tool.input.take().or(other.input.clone());
                tool.output = tool.output.take().or(other.output.clone());
                tool.failed |= other.failed;
            }
        }
    }
    page.items = page.items.into_iter().map(|message| message.seen_by(reader)).collect();
    Ok(page)
}

/// Only the sizes are read at first, so that no message is read that the page has no room for.
async fn within_bytes(db: &mut Db<'_>, picking: Sql, page: PageRequest) -> Result<Page<Message>> {
    let sizes = sql!("SELECT h.seq, CAST(OCTET_LENGTH(h.content) AS BIGINT) FROM history h").then(picking);
    let sizes: Vec<(i64, usize)> = db.all(sizes).await?;
    let mut bytes = 0;
    let fits = |(_, size): &&(i64, usize)| {
        bytes += size;
        bytes <= PAGE_BYTES
    };
    let Page { items, next } =
        page.at_most(sizes.iter().take_while(fits).count()).cut(sizes, |(seq, _)| *seq);
    let seqs: Vec<_> = items.into_iter().map(|(seq, _)| seq).collect();
    if seqs.is_empty() {
        return Ok(Page { items: Vec::new(), next });
    }
    let mut items: Vec<Message> = db.all(select().then(sql!(" WHERE h.seq IN (?)", seqs))).await?;
    items.sort_by_cached_key(|message| seqs.iter().position(|seq| *seq == message.seq));
    Ok(Page { items, next })
}

impl Message {
    fn seen_by(self, reader: Audience) -> Self {
        let tool = self.tool.map(|tool| ToolUse {
            input: tool.input.map(|input| reader.sees(input)),
            output: tool.output.map(|output| reader.sees(output)),
            ..tool
        });
        Self {
            text: reader.sees(self.text),
            tool,
            reason: self.reason.map(|reason| reader.sees(reason)),
            ..self
        }
    }

    pub(super) fn posted(seq: i64, id: MessageId, text: String, created_at: Time) -> Self {
        let kind = Kind::User;
        Self {
            seq,
            id,
            kind,
            text,
            created_at,
            agent: None,
            session: None,
            sender: None,
            place: None,
            withdrawn: false,
            tool: None,
            undelivered: None,
            reason: None,
        }
    }
}

impl FromRow for Message {
    fn from_row(row: &Row) -> Result<Self> {
        let (kind, text): (Kind, String) = (row.get("kind")?, row.get("content")?);
        let tool = |call_id| -> Result<_> {
            Ok(ToolUse {
                call_id,
                name: row.get("tool")?,
                input: (kind == Kind::ToolCall).then(|| text.clone()),
                output: (kind == Kind::ToolResult).then(|| text.clone()),
                failed: row.get("failed")?,
            })
        };
        let run: Option<RunState> = row.get("run_state")?;
        let is_unsent = kind == Kind::User && row.get::<Option<bool>>("launched")? == Some(false);
        Ok(Self {
            undelivered: if is_unsent { run.and_then(Undelivered::of) } else { None },
            reason: if kind == Kind::Activity { row.get("run_error")? } else { None },
            seq: row.get("seq")?,
            id: row.get("id")?,
            kind,
            tool: row.get::<Option<_>>("call_id")?.map(tool).transpose()?,
            text,
            created_at: row.get("created_at")?,
            agent: row.get("agent")?,
            session: row.get("session_id")?,
            sender: row.get("sender")?,
            place: row.get("place")?,
            withdrawn: row.get("withdrawn")?,
        })
    }
}
