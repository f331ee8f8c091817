//! What every verb starts with, and how it finds its workstream.

use super::output::Out;
use crate::crew::{Crew, Ref};
use crate::model::name::{SCRATCH, split_ref};
use crate::model::{Error, Result, Task, Workstream, suggest};
use crate::mux;
use crate::sys::{self, Paths};

pub struct Context {
    pub crew: Crew,
    pub out: Out,
    /// The values of `--workstream`.
    pub scope: Vec<String>,
}

impl Context {
    pub fn open(scope: Vec<String>, json: bool) -> Result<Self> {
        let mut crew = Crew::open(Paths::from_env()?, scope.first().map(String::as_str))?;
        if !json {
            crew.progress = |words| super::output::remark("note", words);
        }
        crew.warn = |words| super::output::remark("warning", words);
        Ok(Self { crew, out: Out::new(json), scope })
    }

    /// Takes in other machines' changes before the verb, and sends out its own after it, even if it fails.
    pub fn synced(&mut self, verb: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.crew.sync_in_passing();
        let outcome = verb(self).and(self.out.flush());
        self.crew.sync_changes();
        outcome
    }

    /// The name given outright, which has to agree with `--workstream`, or else that flag's.
    pub fn stated(&self, outright: Option<&str>) -> Result<Option<String>> {
        match (outright, &self.scope[..]) {
            (_, [_, _, ..]) => Err(Error::usage("this verb takes one --workstream")),
            (Some(name), [flag]) if name != flag => {
                Err(Error::usage(format!("the workstream is given as both {name:?} and {flag:?}")))
            }
            _ => Ok(outright.map(Into::into).or_else(|| self.scope.first().cloned())),
        }
    }

    /// The workstream of `MU_SESSION`, or else of the session around us.
    pub fn ambient(&self) -> Result<Option<String>> {
        let (db, own) =
            (self.crew.db(), self.crew.caller.agent.as_ref().map(|agent| agent.workstream.clone()));
        if let Some(name) = sys::variable("MU_SESSION") {
            // An agent's variable goes stale when its workstream is renamed.
            return Ok(if own.is_some() && db.find_workstream(&name)?.is_none() { own } else { Some(name) });
        }
        Ok(match own.is_none().then(mux::own_session).flatten() {
            None => own,
            Some((name, None)) => name.strip_prefix("mu-").map(Into::into),
            Some((_, Some(marks))) if marks.database == db.mark()? => {
                db.workstream_by_uid(marks.workstream)?.map(|ws| ws.name)
            }
            Some(_) => None,
        })
    }

    pub fn workstream_name(&self, outright: Option<&str>) -> Result<String> {
        if let Some(name) = self.stated(outright)?.map_or_else(|| self.ambient(), |name| Ok(Some(name)))? {
            return Ok(name);
        }
        let known = self.crew.db().workstreams_in_words()?;
        let message = format!("which workstream? Pass -w NAME or set MU_SESSION; {known}");
        Err(Error { class: "WorkstreamRequiredError", ..Error::usage(message) }
            .suggest(suggest::workstreams()))
    }

    pub fn workstream(&self) -> Result<Workstream> {
        self.crew.db().workstream(&self.workstream_name(None)?)
    }

    /// Resolves `name` or `workstream/name`.
    pub fn reference(&self, reference: &str) -> Result<Ref> {
        let (workstream, name) = split_ref(reference);
        Ok(Ref { workstream: self.workstream_name(workstream)?, name: name.into() })
    }

    /// The same, except that an agent which is in no other place may be in the scratch workstream.
    pub fn agent_reference(&self, reference: &str) -> Result<Ref> {
        self.reference(reference).or_else(|error| {
            let in_scratch =
                self.crew.db().agents_named(reference)?.iter().any(|agent| agent.workstream == SCRATCH);
            if in_scratch && self.scope.is_empty() {
                Ok(Ref { workstream: SCRATCH.into(), name: reference.into() })
            } else {
                Err(error)
            }
        })
    }

    pub fn task(&self, reference: &str) -> Result<(Workstream, Task)> {
        let (Ref { workstream, name }, db) = (self.reference(reference)?, self.crew.db());
        let ws = db.workstream(&workstream)?;
        db.task(&ws, &name).map(|task| (ws, task))
    }
}
