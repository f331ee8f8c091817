//! `mu db backup` and `mu rebuild`. Neither writes to the database, or asks more of it than it must.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Out, Reply};
use crate::crew::{self, Rebuilt};
use crate::model::text::{count, megabytes, some_of};
use crate::model::{Result, suggest};
use crate::store::Db;
use crate::sys::Paths;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Copy the database as of one moment, even while it is in use
    Backup {
        /// A file that does not exist yet
        file: PathBuf,
    },
}

pub fn run(Verb::Backup { file }: &Verb, json: bool) -> Result<()> {
    Db::back_up(&Paths::from_env()?.db, file)?;
    let bytes = file.metadata()?.len();
    let value = json!({ "path": file.to_string_lossy(), "bytes": bytes });
    finish(json, Reply::new(format!("Saved {} in {}", megabytes(bytes), file.display()), value))
}

pub fn rebuild(file: &Path, json: bool) -> Result<()> {
    let (old, file) = (Paths::from_env()?.db, std::path::absolute(file)?);
    let Rebuilt { ops, lost, lost_tables } = crew::rebuild(&old, &file)?;
    let value =
        json!({ "path": file.to_string_lossy(), "ops": ops, "lostOps": lost, "lostTables": lost_tables });
    let reply =
        Reply::new(format!("Rebuilt the plan from {} into {}", count(ops, "op"), file.display()), value)
            .warn((lost > 0).then(|| {
                format!("{} could not be read; sync brings back those that have gone out", count(lost, "op"))
            }))
            .warn(
                lost_tables
                    .first()
                    .map(|_| format!("this machine's {} could not be read", some_of(&lost_tables, 10))),
            )
            .next([
                suggest::look_into(&file.to_string_lossy()),
                suggest::put_in_place(&file.to_string_lossy(), &old.to_string_lossy()),
            ]);
    finish(json, reply)
}

fn finish(json: bool, reply: Reply) -> Result<()> {
    let mut out = Out::new(json);
    out.reply(reply).and_then(|()| out.flush())
}
