//! Takes a key from the user.

use std::io::{self, IsTerminal, Read};

const MAX_KEY_BYTES: usize = 16 * 1024;

pub(crate) async fn read(name: &str) -> io::Result<String> {
    let prompt = format!("{name} (not shown): ");
    let typed = tokio::task::spawn_blocking(move || match io::stdin().is_terminal() {
        true => rpassword::prompt_password(prompt),
        false => io::read_to_string(io::stdin().take(MAX_KEY_BYTES as u64 + 1)),
    });
    let typed =
        typed.await?.map_err(|error| io::Error::other(format!("cannot read the key: {error}")))?;
    let cause = match text::without_bom(&typed).trim() {
        "" => "there is no key; type it when asked, or pipe it in".into(),
        _ if typed.len() > MAX_KEY_BYTES => format!("a key may have at most {MAX_KEY_BYTES} bytes"),
        key if key.chars().all(|c| c.is_ascii_graphic()) => return Ok(key.into()),
        _ => "a key is one word of ASCII; copy it again, with nothing around it".to_owned(),
    };
    Err(io::Error::other(cause))
}
