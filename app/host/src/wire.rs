//! The connection between a host and a server. Each side asks and answers, in JSON frames. A frame that
//! is lost with the connection is never sent again: whoever asked looks at the state afresh.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use parking_lot::{Mutex, MutexGuard};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::HostError;

/// Rises when a host and a server of different releases would misunderstand each other.
pub const PROTOCOL: u32 = 5;
pub const PROTOCOL_HEADER: &str = "crewdeck-protocol";
const LARGEST_FRAME: usize = 64 << 20;
/// A frame goes in pieces, so that a slow line is not taken for a silent one. Each opens with a mark.
const PIECE_BYTES: usize = 32 << 10;
pub const LARGEST_MESSAGE: usize = PIECE_BYTES + 1;
const MORE: char = '+';
const LAST: char = '.';
const HEARTBEAT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
const ASKS_AT_ONCE: usize = 256;

type Answer = Result<Box<RawValue>, HostError>;

#[derive(Serialize, Deserialize)]
enum Frame {
    Ask(u64, Box<RawValue>),
    Answer(u64, Answer),
    Heartbeat,
}

/// The other side.
pub struct Peer {
    outbox: mpsc::UnboundedSender<Frame>,
    /// `None` once the connection is over.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
    asked: AtomicU64,
}

pub struct Outbox(mpsc::UnboundedReceiver<Frame>);

impl Peer {
    pub fn new() -> (Self, Outbox) {
        let (outbox, frames) = mpsc::unbounded_channel();
        (Self { outbox, waiting: Some(HashMap::new()).into(), asked: 0.into() }, Outbox(frames))
    }

    pub fn is_connected(&self) -> bool {
        self.waiting().is_some()
    }

    pub async fn ask<T: DeserializeOwned>(&self, question: &impl Serialize) -> Result<T, HostError> {
        let id = self.asked.fetch_add(1, Ordering::Relaxed);
        let (answer, answered) = oneshot::channel();
        let question = serde_json::value::to_raw_value(question).map_err(misunderstood)?;
        self.waiting().as_mut().ok_or(HostError::ConnectionLost)?.insert(id, answer);
        let _ = self.outbox.send(Frame::Ask(id, question));
        let answer = answered.await.map_err(|_| HostError::ConnectionLost)??;
        serde_json::from_str(answer.get()).map_err(misunderstood)
    }

    /// Carries frames until the connection ends. Returns the answers that are still being worked on.
    pub async fn exchange_frames<Question, Reply, Work>(
        &self,
        (outbox, sink, stream): (Outbox, impl Sink<String>, impl Stream<Item = Option<String>>),
        answer: impl Fn(Question) -> Work,
    ) -> JoinSet<()>
    where
        Question: DeserializeOwned,
        Reply: Serialize,
        Work: Future<Output = Result<Reply, HostError>> + Send + 'static,
    {
        let mut working = JoinSet::new();
        let listen = async {
            let mut stream = pin!(stream);
            while let Some(text) = next_frame(&mut stream).await {
                while working.try_join_next().is_some() {}
                match serde_json::from_str(&text) {
                    Ok(Frame::Answer(id, answer)) => drop(
                        self.waiting()
                            .as_mut()
                            .and_then(|all| all.remove(&id))
                            .map(|asker| asker.send(answer)),
                    ),
                    Ok(Frame::Ask(id, question)) if working.len() < ASKS_AT_ONCE => {
                        let reply = PendingAnswer(
                            self.outbox.clone(),
                            id,
                            Err(HostError::Failed("That broke off. The log has the cause.".into())),
                        );
                        let work = serde_json::from_str(question.get()).map(&answer).map_err(misunderstood);
                        working.spawn(async move {
                            reply.send(
                                async {
                                    serde_json::value::to_raw_value(&work?.await?).map_err(misunderstood)
                                }
                                .await,
                            );
                        });
                    }
                    Ok(Frame::Ask(id, _)) => drop(PendingAnswer(
                        self.outbox.clone(),
                        id,
                        Err(HostError::Failed("Too much is asked at once. Try again.".into())),
                    )),
                    Ok(Frame::Heartbeat) | Err(_) => {}
                }
            }
        };
        tokio::select! { () = listen => {} _ = send_frames(outbox, sink) => {} }
        *self.waiting() = None;
        working
    }

    fn waiting(&self) -> MutexGuard<'_, Option<HashMap<u64, oneshot::Sender<Answer>>>> {
        self.waiting.lock()
    }
}

/// An answer that is sent when this is dropped, so that even a panic leaves nobody waiting.
struct PendingAnswer(mpsc::UnboundedSender<Frame>, u64, Answer);

impl PendingAnswer {
    fn send(mut self, answer: Answer) {
        let fits = |answer: Box<RawValue>| {
            (answer.get().len() < LARGEST_FRAME - 100)
                .then_some(answer)
                .ok_or(HostError::Failed("The answer is over 64 MB.".into()))
        };
        self.2 = answer.and_then(fits);
    }
}

impl Drop for PendingAnswer {
    fn drop(&mut self) {
        let _ = self
            .0
            .send(Frame::Answer(self.1, std::mem::replace(&mut self.2, Err(HostError::ConnectionLost))));
    }
}

async fn next_frame(stream: &mut (impl Stream<Item = Option<String>> + Unpin)) -> Option<String> {
    let mut frame = String::new();
    while frame.len() <= LARGEST_FRAME {
        let piece = timeout(LONGEST_SILENCE, stream.next()).await.ok()???;
        frame += piece.get(1..).unwrap_or_default();
        if piece.starts_with(LAST) {
            return Some(frame);
        }
    }
    None
}

async fn send_frames(mut outbox: Outbox, sink: impl Sink<String>) -> Option<()> {
    let mut sink = pin!(sink);
    loop {
        let frame = timeout(HEARTBEAT, outbox.0.recv()).await.unwrap_or(Some(Frame::Heartbeat))?;
        let text = serde_json::to_string(&frame).ok()?;
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            sink.send(format!("{}{piece}", if rest.is_empty() { LAST } else { MORE })).await.ok()?;
        }
    }
}

fn misunderstood(error: serde_json::Error) -> HostError {
    HostError::Failed(format!(
        "The host and the server did not understand each other ({error}). Run the same release on both."
    ))
}
