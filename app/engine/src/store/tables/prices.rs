//! The `prices` table: the prices that an admin has set.

use crewdeck_model::cost::{Price, Prices};

use crate::Result;
use crate::store::{Db, Json, Tx};

pub async fn load(db: &mut Db<'_>) -> Result<Prices> {
    let own: Vec<(String, Json<Price>)> = db.all(sql!("SELECT model, price FROM prices")).await?;
    Ok(Prices { own: own.into_iter().map(|(model, Json(price))| (model, price)).collect() })
}

pub async fn set(tx: &mut Tx<'_>, model: &str, price: Option<Price>) -> Result<()> {
    tx.run(sql!("DELETE FROM prices WHERE model = ?", model)).await?;
    if let Some(price) = price {
        tx.run(sql!("INSERT INTO prices (model, price) VALUES (?, ?)", model, Json(price))).await?;
    }
    Ok(())
}
