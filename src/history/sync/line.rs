//! One op as a line of a sync file. `docs/sync.md` describes the format.

use std::io::BufRead;

use serde::Deserialize;

use crate::history::Op;
use crate::model::{Result, Uid};

#[derive(Default)]
pub struct Lines {
    pub ops: Vec<Op>,
    /// The bytes that were taken. The rest is a line that has not all arrived.
    pub length: usize,
    /// Lines that are damaged, or in a newer format.
    pub unreadable: usize,
}

#[derive(Deserialize)]
struct Line {
    v: u32,
    sum: Uid,
    op: Op,
}

const VERSION: u32 = 1;

pub fn write_line(op: &Op) -> Result<String> {
    let op = serde_json::to_string(op)?;
    Ok(format!("{{\"v\":{VERSION},\"sum\":\"{}\",\"op\":{op}}}\n", Uid::digest(&[op.as_bytes()])))
}

/// More than so many bytes are read in halves, at once.
const LONG: usize = 1 << 20;

/// A bad line holds up no other, since the order of ops does not matter.
pub fn read_lines(bytes: &[u8]) -> Lines {
    let middle = bytes[..bytes.len() / 2].iter().rposition(|&byte| byte == b'\n');
    let Some(middle) = middle.filter(|_| bytes.len() > LONG) else { return read_in_turn(bytes) };
    let (halves, mut second) = (bytes.split_at(middle + 1), Lines::default());
    let mut lines = std::thread::scope(|scope| {
        scope.spawn(|| second = read_in_turn(halves.1));
        read_in_turn(halves.0)
    });
    lines.ops.append(&mut second.ops);
    Lines { length: lines.length + second.length, unreadable: lines.unreadable + second.unreadable, ..lines }
}

fn read_in_turn(bytes: &[u8]) -> Lines {
    let (mut lines, mut rest) = (Lines::default(), bytes);
    while let Ok(length @ 1..) = rest.skip_until(b'\n') {
        let line = &bytes[lines.length..][..length];
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match read_line(text) {
            Some(op) => lines.ops.push(op),
            None if !line.ends_with(b"\n") => break,
            None => lines.unreadable += usize::from(!text.is_empty()),
        }
        lines.length += line.len();
    }
    lines
}

fn read_line(text: &[u8]) -> Option<Op> {
    let text = str::from_utf8(text).ok()?;
    let Line { v, sum, op } = serde_json::from_str(text).ok()?;
    let written = text.split_once(r#""op":"#)?.1.strip_suffix('}')?;
    (v == VERSION && sum == Uid::digest(&[written.as_bytes()]) && op.is_fit_to_merge()).then_some(op)
}
