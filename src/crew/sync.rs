//! Sync: takes in the folder's new ops, and adds those that it lacks. The database is never locked
//! while the folder is touched, and progress is recorded last, so a round can be cut short anywhere.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Crew;
use crate::history::sync::{Change, Folder, HUNG, Reading, Trouble, read_lines, write_line};
use crate::history::{self, Op, log};
use crate::model::{Error, Result, text};
use crate::store::{Db, Durability, Mark, Progress};
use crate::sys::{self, lock};

#[derive(Debug, Default)]
pub struct Synced {
    pub flushed: usize,
    pub ingested: usize,
    pub warnings: Vec<String>,
}

/// How long the folder gets to answer an ordinary command, and `mu sync`.
const PATIENCE: Duration = Duration::from_secs(2);
const FULL_PATIENCE: Duration = Duration::from_secs(60);
/// A folder that has not answered is left alone for this long.
const REST: Duration = Duration::from_secs(30);
const PULSE: Duration = Duration::from_millis(500);

impl Crew {
    /// The sync that rides on other verbs, if it is on. It never fails, and says each warning once.
    pub fn sync_in_passing(&mut self) {
        let warnings = match self.sync_if_due() {
            Ok(synced) => synced.warnings,
            Err(error) => vec![format!("{error}. Your changes are kept here, and go out later")],
        };
        for warning in warnings {
            if self.sync_warnings.insert(warning.clone()) {
                (self.warn)(&format!("sync: {warning}"));
            }
        }
    }

    /// For a verb that waits to call as often as it likes. Says whether the history may have grown.
    pub fn sync_now_and_then(&mut self) -> bool {
        let Some((before, _)) = self.synced.filter(|(_, at)| at.elapsed() >= PULSE) else { return false };
        self.sync_in_passing();
        log::head(self.db()).ok() != Some(before)
    }

    /// Syncs in passing, unless this database has nothing new to send.
    pub fn sync_changes(&mut self) {
        if self.synced.is_some_and(|(head, _)| log::head(self.db()).ok() != Some(head)) {
            self.sync_in_passing();
        }
    }

    /// With `again`, the files whose names start so are read from their start.
    pub fn sync(&mut self, folder: &Folder, again: Option<&str>) -> Result<Synced> {
        let marks = self.db().sync_progress(folder.key)?.unwrap_or_default().marks;
        if let Some(start) = again.filter(|start| !marks.iter().any(|mark| mark.name.starts_with(start))) {
            let names: Vec<_> = marks.iter().map(|mark| &mark.name).collect();
            let message =
                format!("no sync file's name starts with {start:?}; there is: {}", text::some_of(&names, 8));
            return Err(Error::not_found("PeerNotFoundError", message));
        }
        let synced = self.round(folder, again, FULL_PATIENCE);
        Trouble::record(&self.paths, synced.as_ref().err());
        synced
    }

    /// Takes in the history of another database, which is only read.
    pub fn sync_from(&mut self, database: &Path) -> Result<Synced> {
        let ops = Db::look_at(database, |db| log::of_the_plan(db, 0..i64::MAX, &HashSet::new())).map_err(
            |error| match error.class {
                "DatabaseDamagedError" | "ForeignDatabaseError" => Error::new(
                    error.kind,
                    error.class,
                    format!(
                        "{} is damaged, or is not a mu database; nothing was taken from it",
                        text::path(database)
                    ),
                ),
                _ => error,
            },
        )?;
        let (ops, unfit): (Vec<_>, Vec<_>) = ops.into_iter().partition(Op::is_fit_to_merge);
        let merged = history::merge(&mut self.writer, &ops)?;
        let unfit = (!unfit.is_empty())
            .then(|| format!("left out {} that mu would not have written", text::count(unfit.len(), "op")));
        Ok(Synced {
            ingested: merged.new,
            warnings: merged.kept.into_iter().chain(unfit).collect(),
            flushed: 0,
        })
    }

    fn sync_if_due(&mut self) -> Result<Synced> {
        let Some(folder) = Folder::configured(self.db())? else { return Ok(Synced::default()) };
        let (progress, head) = (self.db().sync_progress(folder.key)?, log::head(self.db())?);
        self.synced = Some((head, Instant::now()));
        if progress.is_none() && self.paths.is_scratch() {
            let warning =
                "a database named by MU_DB_PATH alone stays out of MU_SYNC_DIR until you run `mu sync` on it";
            return Ok(Synced { warnings: vec![warning.into()], ..Synced::default() });
        }
        let trouble = Trouble::recall(&self.paths);
        if let Some(Trouble { words, .. }) =
            trouble.as_ref().filter(|it| it.is_hang && sys::now().since(it.at) < REST)
        {
            return Err(Error::substrate(HUNG, words));
        }
        let is_due =
            in_time(&folder, PATIENCE, move |folder| folder.is_due(&progress.unwrap_or_default(), head));
        let synced =
            is_due.and_then(
                |is_due| if is_due { self.round(&folder, None, PATIENCE) } else { Ok(Synced::default()) },
            );
        if trouble.is_some() || synced.is_err() {
            Trouble::record(&self.paths, synced.as_ref().err());
        }
        synced
    }

    fn round(&mut self, folder: &Folder, again: Option<&str>, patience: Duration) -> Result<Synced> {
        let busy = || Error::conflict("SyncBusyError", "another mu is still syncing");
        // A write that has been given up on keeps the lock for as long as it may still happen.
        let turn = Arc::new(lock::acquire_within(&self.paths.lock("sync")?, patience)?.ok_or_else(busy)?);
        let mut progress = self.db().sync_progress(folder.key)?.unwrap_or_default();
        let (known, again) = (progress.marks.clone(), again.map(String::from));
        let Survey { readings, failures, is_audit } =
            in_time(folder, patience, move |folder| survey(folder, &known, again))?;
        let mut warnings: Vec<_> = failures.iter().map(|error| error.message.clone()).collect();
        let before = if is_audit { std::mem::take(&mut progress).marks } else { progress.marks.clone() };

        let (mut ops, mut sizes) = (Vec::new(), Vec::new());
        for reading in &readings {
            let (lines, old) = (
                read_lines(&reading.bytes[reading.fresh..]),
                before.iter().find(|it| it.name == reading.name),
            );
            let newest = lines.ops.iter().map(|op| op.hlc.time()).chain(old.and_then(|old| old.newest)).max();
            let is_own = old.is_some_and(|old| old.is_own);
            progress.replace(Mark {
                unreadable: lines.unreadable,
                newest,
                is_own,
                ..reading.mark(lines.length)
            });
            if lines.unreadable > 0 && !is_own {
                warnings.push(format!(
                    "{}: skipped {}, damaged or from a newer mu",
                    reading.name,
                    text::count(lines.unreadable, "line")
                ));
            }
            sizes.push(lines.ops.len());
            if ops.is_empty() {
                ops = lines.ops;
            } else {
                ops.extend(lines.ops);
            }
        }
        let merged = history::merge(&mut self.writer, &ops)?;
        warnings.extend(merged.kept);

        let own = Folder::file_of(merged.writer);
        let mark = progress.marks.iter().find(|mark| mark.name == own);
        let is_spoilt = is_audit && mark.is_some_and(|mark| mark.unreadable > 0);
        // A damaged file of its own is written anew. Its own ops belong in that file whoever else has a
        // copy, or two machines could each leave an op to the other.
        let (mut there, mut rest) = (Vec::new(), &ops[..]);
        for (reading, size) in readings.iter().zip(sizes) {
            let counts = |op: &&Op| if reading.name == own { !is_spoilt } else { op.writer != merged.writer };
            there.extend(rest.split_off(..size).unwrap_or_default().iter().filter(counts));
        }
        // What has just come from the folder need not be looked for in it.
        let taken = if there.len() == ops.len() {
            merged.taken.clone()
        } else {
            merged.taken.start..merged.taken.start
        };
        let unsure =
            [progress.flushed + 1..taken.start, taken.end.max(progress.flushed + 1)..merged.head + 1];
        let there = LazyCell::new(|| there.into_iter().map(Op::identity).collect());
        let mut lacking = Vec::new();
        for seqs in unsure.into_iter().filter(|seqs| !seqs.is_empty()) {
            lacking.extend(log::of_the_plan(self.db(), seqs, &there)?);
        }
        if !lacking.is_empty() || is_spoilt {
            let change =
                mark.filter(|_| !is_spoilt).map_or(Change::Replace, |mark| Change::Append(mark.length));
            let (lines, held) = (lacking.iter().map(write_line).collect::<Result<String>>()?, turn.clone());
            progress.replace(in_time(folder, patience, move |folder| {
                folder.write(&own, change, &lines).inspect(|_| drop(held))
            })?);
        }
        self.writer.write(Durability::Relaxed, |tx| {
            tx.record_sync(folder.key, &Progress { flushed: merged.head, ..progress })
        })?;
        Ok(Synced { flushed: lacking.len(), ingested: merged.new, warnings })
    }
}

struct Survey {
    readings: Vec<Reading>,
    /// Of the files that could not be read, which hold up no others.
    failures: Vec<Error>,
    /// A file has gone, or one of this database's has been set back or damaged. Then all are read, and
    /// whatever the folder lacks is written again.
    is_audit: bool,
}

fn survey(folder: &Folder, known: &[Mark], again: Option<String>) -> Result<Survey> {
    let (files, mut survey) =
        (folder.list()?, Survey { readings: Vec::new(), failures: Vec::new(), is_audit: false });
    survey.is_audit = known.iter().any(|mark| files.iter().all(|(name, _)| *name != mark.name));
    for (name, stamp) in &files {
        let mark = known.iter().find(|mark| mark.name == *name);
        let is_repair = again.as_ref().is_some_and(|start| name.starts_with(start));
        if is_repair || mark.is_none_or(|mark| mark.stamp != *stamp) {
            match folder.read(name, mark.filter(|_| !is_repair)) {
                Ok(reading) if reading.fresh == 0 && mark.is_some_and(|mark| mark.is_own) => {
                    survey.is_audit = true
                }
                Ok(reading) => survey.readings.push(reading),
                Err(error) if mark.is_some_and(|mark| mark.is_own) => return Err(error),
                Err(error) => survey.failures.push(error),
            }
        }
    }
    if survey.is_audit {
        Ok(Survey { is_audit: true, ..self::survey(folder, &[], None)? })
    } else {
        Ok(survey)
    }
}

fn in_time<T: Send + 'static>(
    folder: &Folder,
    patience: Duration,
    work: impl FnOnce(&Folder) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (own, hung) = (folder.clone(), || {
        format!("{} did not answer within {} s", text::path(&folder.path), patience.as_secs())
    });
    sys::within(patience, move || work(&own)).ok_or_else(|| Error::substrate(HUNG, hung()))?
}
