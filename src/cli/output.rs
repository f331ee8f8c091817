//! Writing answers. Whatever passes through here is safe for a terminal.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use ratatui::text::Line;
use serde::Serialize;
use serde_json::Value;

use crate::model::suggest::Shell;
use crate::model::{Error, Kind, Result, Suggestion, text};
use crate::sys::Config;
use crate::view::{self, Look, Role, ansi, json};

pub struct Out {
    pub is_json: bool,
    /// Whether a terminal gets the theme's colours.
    pub in_colour: bool,
    stdout: BufWriter<Stdout>,
}

/// What a verb did, in both forms.
#[derive(Default)]
pub struct Reply {
    pub lines: Vec<String>,
    /// An object. It gets `nextSteps`, and `warnings` if there are any.
    pub json: Value,
    pub warnings: Vec<String>,
    pub next: Vec<Suggestion>,
}

pub type Cell = (Role, String);

/// The class of the error that says that nobody is reading any more.
pub const READER_GONE: &str = "BrokenPipe";

impl Out {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, in_colour: true, stdout: BufWriter::with_capacity(1 << 16, io::stdout()) }
    }

    pub fn reply(&mut self, Reply { lines, mut json, warnings, next }: Reply) -> Result<()> {
        warnings.iter().for_each(|warning| remark("warning", warning));
        if !self.is_json {
            return self.lines(lines.into_iter().chain(next_steps(&next)));
        }
        if !warnings.is_empty() {
            json["warnings"] = warnings.into();
        }
        json["nextSteps"] = json::steps(&next).into();
        self.json(&json)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        write_json(&mut self.stdout, value).map_err(failed)
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        lines
            .into_iter()
            .try_for_each(|line| writeln!(self.stdout, "{}", text::block(line.as_ref())))
            .map_err(failed)
    }

    /// For a terminal.
    pub fn styled(&mut self, lines: &[Line]) -> Result<()> {
        lines.iter().try_for_each(|line| writeln!(self.stdout, "{}", ansi::line(line))).map_err(failed)
    }

    /// Aligned columns. On a terminal they are coloured, and each row is cut to one line.
    pub fn table(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Result<()> {
        self.columns(headings, rows, terminal_size().map(|(width, _)| width.into()))
    }

    /// The same, with no row cut.
    pub fn table_in_full(
        &mut self,
        headings: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Result<()> {
        self.columns(headings, rows, terminal_size().map(|_| usize::MAX))
    }

    fn columns(
        &mut self,
        headings: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
        room: Option<usize>,
    ) -> Result<()> {
        let headings = headings.iter().map(|heading| (Role::Quiet, (*heading).to_owned())).collect();
        let mut rows: Vec<Vec<Cell>> = [headings].into_iter().chain(rows).collect();
        let mut widths = vec![0; rows[0].len()];
        for ((_, words), column) in rows.iter_mut().flat_map(|row| row.iter_mut().zip(0..)) {
            *words = text::line(words).into_owned();
            // One long value must not pad every other row.
            widths[column] = view::text::width(words).min(80).max(widths[column]);
        }
        let padded = |row: Vec<Cell>| {
            let pad = |((role, words), width): (Cell, &usize)| {
                let spare = width.saturating_sub(view::text::width(&words));
                (role, words + &" ".repeat(spare + 2))
            };
            let mut row: Vec<_> = row.into_iter().zip(&widths).map(pad).collect();
            row.last_mut().into_iter().for_each(|(_, last)| last.truncate(last.trim_end().len()));
            row
        };
        let rows = rows.into_iter().map(padded);
        let Some(room) = room.filter(|_| self.in_colour) else {
            return self.lines(rows.map(|row| row.into_iter().map(|(_, words)| words).collect::<String>()));
        };
        let look = Look::choose(&Config::load()?, None, false)?;
        let line = |row: Vec<Cell>| row.into_iter().map(|(role, words)| look.span(role, words)).collect();
        self.styled(
            &rows.map(|row| view::text::clip(line(row), room, look.glyphs.ellipsis)).collect::<Vec<_>>(),
        )
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stdout.flush().map_err(failed)
    }
}

impl Reply {
    pub fn new(line: impl Into<String>, json: Value) -> Self {
        Self { lines: vec![line.into()], json, ..Self::default() }
    }

    pub fn line(mut self, line: impl IntoIterator<Item = String>) -> Self {
        self.lines.extend(line);
        self
    }

    pub fn warn(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }

    pub fn next(mut self, next: impl IntoIterator<Item = Suggestion>) -> Self {
        self.next.extend(next);
        self
    }
}

pub fn plain(words: impl ToString) -> Cell {
    (Role::Text, words.to_string())
}

/// The size of standard output, if it is a terminal.
pub fn terminal_size() -> Option<(u16, u16)> {
    let size = || crossterm::terminal::size().ok().filter(|&(width, height)| width > 0 && height > 0);
    io::stdout().is_terminal().then(|| size().unwrap_or((80, 24)))
}

/// A line on standard error.
pub fn remark(label: &str, words: &str) {
    let _ = writeln!(io::stderr(), "{label}: {}", text::block(words));
}

pub fn next_steps(next: &[Suggestion]) -> Vec<String> {
    let width = next.iter().map(|step| step.intent.len()).max().unwrap_or(0);
    let steps =
        next.iter().map(|step| format!("  {:width$} : {}", step.intent, step.command(&Shell::default())));
    next.first().map(|_| "Next:".into()).into_iter().chain(steps).collect()
}

pub fn write_json(to: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut buffer = BufWriter::with_capacity(1 << 16, Inert(to));
    serde_json::to_writer(&mut buffer, value)?;
    writeln!(buffer).and_then(|()| buffer.flush())
}

fn failed(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::new(Kind::Failed, READER_GONE, ""),
        _ => Error::from(cause).within("standard output"),
    }
}

/// JSON may hold DEL and the upper control codes raw, and some terminals obey them.
/// It is given whole characters, since serde_json writes no less and a `BufWriter` splits no write.
struct Inert<W>(W);

impl<W: Write> Write for Inert<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        if json.is_ascii() && !json.contains(&0x7f) {
            return self.0.write_all(json).map(|()| json.len());
        }
        for c in str::from_utf8(json).map_err(io::Error::other)?.chars() {
            match c {
                '\x7f'..='\u{9f}' => write!(self.0, "\\u{:04x}", u32::from(c))?,
                _ => self.0.write_all(c.encode_utf8(&mut [0; 4]).as_bytes())?,
            }
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
