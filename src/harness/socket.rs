//! Talks to the extension in `pi.mjs`: one line of JSON each way on each connection.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use crate::model::{Error, Result};

#[derive(Debug, Deserialize)]
#[serde(tag = "answer", content = "why", rename_all = "lowercase")]
pub enum Answer {
    Done,
    /// pi has it in its own queue.
    Queued,
    /// Nothing was done, and it may be asked again.
    Later(String),
    No(String),
}

/// Compacting a long conversation takes a while.
const PATIENCE: Duration = Duration::from_secs(100);

/// An error means that it may or may not have been done.
pub fn ask(socket: &Path, request: &serde_json::Value) -> Result<Answer> {
    let mut stream = match UnixStream::connect(socket) {
        Ok(stream) => stream,
        Err(cause) => return Ok(Answer::Later(format!("pi's socket does not answer: {cause}"))),
    };
    stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE)))?;
    stream.write_all(format!("{request}\n").as_bytes())?;
    let line = BufReader::new(stream).lines().next().transpose()?;
    Ok(serde_json::from_str(
        &line.ok_or_else(|| Error::substrate("SocketError", "pi hung up without an answer"))?,
    )?)
}
