//! The `chat_webhook` table, which has one row at most, and `chat_outbox`.

use crewdeck_model::Time;
use secrecy::SecretString;

use crate::Result;
use crate::store::Tx;

/// `None` switches the chat off, and drops what was waiting.
pub async fn set_webhook(tx: &mut Tx<'_>, url: Option<SecretString>) -> Result<()> {
    tx.run(sql!("DELETE FROM chat_webhook")).await?;
    match url {
        Some(url) => tx.run(sql!("INSERT INTO chat_webhook (id, url) VALUES (1, ?)", url)).await?,
        None => tx.run(sql!("DELETE FROM chat_outbox")).await?,
    };
    Ok(())
}

pub async fn note_sent(tx: &mut Tx<'_>, url: &SecretString) -> Result<()> {
    let update = sql!(
        "UPDATE chat_webhook SET failures = 0, retry_at = NULL, error = NULL, sent_at = ? WHERE url = ?",
        tx.now,
        url
    );
    tx.run(update).await.map(drop)
}

pub async fn set_error(tx: &mut Tx<'_>, url: &SecretString, error: &str) -> Result<()> {
    tx.run(sql!("UPDATE chat_webhook SET error = ? WHERE url = ?", error, url)).await.map(drop)
}

pub async fn retry_at(tx: &mut Tx<'_>, url: &SecretString, at: Time) -> Result<()> {
    let update = sql!("UPDATE chat_webhook SET failures = failures + 1, retry_at = ? WHERE url = ?", at, url);
    tx.run(update).await.map(drop)
}

/// Does nothing while no webhook is set.
pub async fn enqueue(tx: &mut Tx<'_>, notice_seq: i64) -> Result<()> {
    let insert = sql!(
        "INSERT INTO chat_outbox (notice_seq) SELECT ? FROM chat_webhook WHERE 1 = 1 ON CONFLICT DO \
         NOTHING",
        notice_seq
    );
    tx.run(insert).await.map(drop)
}

pub async fn dequeue(tx: &mut Tx<'_>, notice_seqs: &[i64]) -> Result<()> {
    tx.run(sql!("DELETE FROM chat_outbox WHERE notice_seq IN (?)", notice_seqs)).await.map(drop)
}
