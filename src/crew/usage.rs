//! Reading what the CLIs have added to their transcripts.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use super::Crew;
use crate::harness::usage::{offshoots, spend_in};
use crate::model::Result;
use crate::model::usage::Spend;
use crate::store::{Durability, Transcript, Whose};
use crate::sys;

impl Crew {
    /// A call has a key, so reading a line again, or in another file, counts nothing twice.
    pub fn collect_usage(&mut self, whose: Whose) -> Result<()> {
        for run in self.db().runs_of(whose)? {
            let known = self.db().transcripts(run)?;
            let all = known.iter().flat_map(|transcript| offshoots(&transcript.harness, &transcript.path));
            for new in all.filter(|path| known.iter().all(|transcript| transcript.path != *path)) {
                self.writer
                    .write(Durability::Relaxed, |tx| tx.add_transcript(run, &new.to_string_lossy()))?;
            }
            for old in self.db().transcripts(run)? {
                // A file that has gone has nothing more to say.
                let Some((new, spends)) = read_on(&old).ok().filter(|(new, _)| *new != old) else { continue };
                let tx = self.writer.begin(Durability::Relaxed)?;
                spends.iter().try_for_each(|spend| tx.record_spend(run, spend, sys::now()))?;
                tx.advance_transcript(&new).and_then(|()| tx.commit())?;
            }
        }
        Ok(())
    }
}

/// A line that is still being written is left for the next time.
fn read_on(old: &Transcript) -> std::io::Result<(Transcript, Vec<Spend>)> {
    let mut file = BufReader::new(File::open(&old.path)?);
    let was_rewritten = file.get_ref().metadata()?.len() < old.position;
    let (mut position, memo) = if was_rewritten { (0, "null") } else { (old.position, old.memo.as_str()) };
    let (mut memo, mut spends, mut line) = (serde_json::from_str(memo)?, Vec::new(), Vec::new());
    file.seek(SeekFrom::Start(position))?;
    while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        spends.extend(spend_in(&old.harness, &String::from_utf8_lossy(&line), &mut memo));
        position += line.len() as u64;
        line.clear();
    }
    Ok((Transcript { position, memo: memo.to_string(), ..old.clone() }, spends))
}
