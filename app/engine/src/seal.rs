//! Sealing a secret with a key that the server never stores. The cipher is ChaCha20-Poly1305.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use secrecy::{ExposeSecret, SecretString};

use crate::ids::{random, random_hex};
use crate::{Error, Result};

pub fn new_key() -> Result<SecretString> {
    random_hex::<32>().map(SecretString::from)
}

/// It opens only with the same key and the same `context`.
pub fn seal(key: &SecretString, context: &str, secret: &SecretString) -> Result<String> {
    let nonce = random::<NONCE_LEN>()?;
    let mut bytes = secret.expose_secret().as_bytes().to_vec();
    cipher(key)
        .and_then(|cipher| {
            cipher
                .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut bytes)
                .ok()
        })
        .ok_or(Error::Unavailable("The token could not be sealed.".into()))?;
    Ok(hex::encode(nonce) + &hex::encode(bytes))
}

pub fn open(key: &SecretString, context: &str, sealed: &str) -> Option<SecretString> {
    let mut bytes = hex::decode(sealed).ok()?;
    let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    let secret =
        cipher(key)?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(context), rest).ok()?;
    Some(str::from_utf8(secret).ok()?.into())
}

fn cipher(key: &SecretString) -> Option<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, &hex::decode(key.expose_secret()).ok()?).ok().map(LessSafeKey::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_with_its_key_and_its_context() {
        let key = new_key().unwrap();
        let sealed = seal(&key, "one", &"secret".into()).unwrap();
        assert_eq!(open(&key, "one", &sealed).unwrap().expose_secret(), "secret");
        assert_ne!(seal(&key, "one", &"secret".into()).unwrap(), sealed);
        assert!(open(&key, "other", &sealed).is_none());
        assert!(open(&new_key().unwrap(), "one", &sealed).is_none());
        assert!(open(&"short".into(), "one", &sealed).is_none());
        assert!(open(&key, "one", &sealed[..10]).is_none());
    }
}
