//! Sending and acknowledging messages. `send::mail` pushes them.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::Crew;
use super::hooks::ended;
use super::script;
use crate::model::message::{self, HUMAN, Mailbox, Message};
use crate::model::{Error, Kind, Result, Uid, Workstream, suggest, text};
use crate::store::{Db, Durability, Only, Selection};
use crate::sys::config::MessagesConfig;
use crate::sys::{self, Config};
use crate::vcs;

pub struct Draft {
    pub workstream: String,
    /// Each a name, `human`, `@all` or `@role`.
    pub to: Vec<String>,
    pub body: String,
    pub subject: Option<String>,
    pub reply: Option<i64>,
    pub artifact: Option<String>,
}

pub struct Mailed {
    pub message: Message,
    pub recipients: Vec<String>,
    /// The agents among them that have no adapter.
    pub pulling: Vec<String>,
}

impl Crew {
    /// It is stored for every recipient or for none. Pushing it is left to another process.
    pub fn post(&mut self, mut draft: Draft) -> Result<Mailed> {
        draft.to.sort();
        draft.to.dedup();
        draft.check()?;
        let (bounds, ws) = (Config::load()?.messages, self.db().workstream(&draft.workstream)?);
        let from = self.own_mailbox(|| Ok(ws.uid))?;
        let commit = std::env::current_dir().ok().and_then(|folder| vcs::checked_out(&folder));
        let tx = self.writer.begin(Durability::Full)?;
        let recipients = recipients(&tx, &ws, &draft.to, &from)?;
        let parent = draft.reply.map(|id| tx.message(id)).transpose()?;
        let new = Message {
            id: 0,
            workstream: ws.name.clone(),
            sender: from.name.clone(),
            to: draft.to.join(","),
            subject: draft.subject.map(|subject| text::line(subject.trim()).into()),
            body: draft.body.trim_end().into(),
            artifact: draft.artifact.map(|artifact| text::line(artifact.trim()).into()),
            commit,
            parent: draft.reply,
            thread: parent.as_ref().map_or(0, |parent| parent.thread),
            depth: parent.filter(|_| from.name != HUMAN).map_or(0, |parent| parent.depth + 1),
            at: sys::now(),
        };
        guard(&tx, &bounds, &from, &ws, &new)?;
        let names: Vec<_> = recipients.keys().cloned().collect();
        let runs: Vec<_> = recipients.values().flatten().copied().collect();
        let message = tx.message(tx.add_message(&from, ws.uid, &new, &names)?)?;
        tx.queue_mail(&runs, new.at)?;
        tx.commit()?;
        // It is on record, so an error here would invite sending it again.
        if let Err(error) = self.call_courier(&runs) {
            (self.warn)(&format!("it is stored, and will be pushed later: {error}"));
        }
        let pulling = recipients.into_iter().filter(|(name, run)| run.is_none() && name != HUMAN);
        Ok(Mailed { message, recipients: names, pulling: pulling.map(|(name, _)| name).collect() })
    }

    /// The calling agent's, or else the human's in `workstream`.
    pub fn own_mailbox(&self, workstream: impl FnOnce() -> Result<Uid>) -> Result<Mailbox> {
        match (&self.caller.agent, sys::variable("MU_AGENT_NAME")) {
            (Some(agent), _) => Ok(agent.run.mailbox()),
            // What is left of an agent must not pass for the human.
            (None, Some(name)) => {
                Err(Error { message: format!("{name} is not a live agent"), ..ended(&name) })
            }
            (None, None) => Ok(Mailbox { workstream: workstream()?, name: HUMAN.into() }),
        }
    }

    /// Acknowledges these messages, or with none all that the mailbox holds, and returns the ids for
    /// which that is news. If `verify` fails for one, none is acknowledged.
    pub fn acknowledge(&mut self, by: &Mailbox, ids: &[i64], verify: Option<&str>) -> Result<Vec<i64>> {
        let db = self.db();
        let own = |&id: &i64| {
            let found =
                db.inbox(by, Selection { only: Only::Any, after: Some(id - 1), most: Some(1) })?.pop();
            found.filter(|found| found.message.id == id).ok_or_else(|| match db.message(id) {
                Ok(_) => {
                    Error::not_found("MessageNotFoundError", format!("message {id} is not for {}", by.name))
                }
                Err(missing) => missing,
            })
        };
        let chosen = match ids {
            [] => db.inbox(by, Selection { only: Only::Unacked, ..Selection::default() })?,
            _ => ids.iter().map(own).collect::<Result<_>>()?,
        };
        if let Some(line) = verify {
            chosen.iter().try_for_each(|posted| self.check_work(line, &posted.message))?;
        }
        let (tx, now, mut news) = (self.writer.begin(Durability::Full)?, sys::now(), Vec::new());
        for id in chosen.iter().map(|posted| posted.message.id) {
            news.extend(tx.acknowledge(by, id, verify.is_some(), now)?.then_some(id));
        }
        tx.commit().map(|()| news)
    }

    fn check_work(&self, line: &str, message: &Message) -> Result<()> {
        text::check_body("command of --verify", line)?;
        let mut sh = Command::new("/bin/sh");
        sh.args(["-c", line])
            .stdin(Stdio::null())
            .env("MU_MSG_ID", message.id.to_string())
            .env("MU_MSG_FROM", &message.sender)
            .env("MU_MSG_ARTIFACT", message.artifact.as_deref().unwrap_or_default())
            .env("MU_MSG_COMMIT", message.commit.as_deref().unwrap_or_default());
        let log = self.paths.folder("logs")?.join(format!(
            "message-{}.{}.log",
            message.id,
            self.caller.actor.replace('/', "_")
        ));
        script::run_logged(&mut sh, &log, |status| {
            let words =
                format!("the check of message {} failed ({status}); nothing was acknowledged", message.id);
            Error::new(Kind::Failed, "VerifyFailedError", words)
        })
    }
}

impl Draft {
    fn check(&self) -> Result<()> {
        if self.to.is_empty() {
            return Err(Error::usage("the message has no recipient"));
        }
        if self.body.chars().nth(message::BODY_CHARS).is_some() {
            let words = "the message is longer than the limit of 16,000 characters; put it in a file, and name that with --artifact";
            return Err(Error::new(Kind::Usage, "MessageTooLongError", words));
        }
        text::check_body("message", &self.body)?;
        let short = [
            ("subject", &self.subject, message::SUBJECT_CHARS),
            ("artifact", &self.artifact, message::ARTIFACT_CHARS),
        ];
        short
            .into_iter()
            .try_for_each(|(what, it, limit)| it.iter().try_for_each(|it| text::check_short(what, it, limit)))
    }
}

/// Each with its run, if a message can be pushed to that. A group leaves out the sender.
fn recipients(
    db: &Db,
    ws: &Workstream,
    to: &[String],
    from: &Mailbox,
) -> Result<BTreeMap<String, Option<Uid>>> {
    let crew: BTreeMap<_, _> = db.addressees(ws)?.into_iter().collect();
    let others = || crew.iter().filter(|(name, _)| from.workstream != ws.uid || **name != from.name);
    let mut found = BTreeMap::new();
    for word in to {
        let matches: Vec<_> = match word.strip_prefix('@') {
            Some(group) => others()
                .filter(|(name, _)| group == "all" || role(name) == Some(group))
                .map(|(name, run)| (name.clone(), *run))
                .collect(),
            None if word == HUMAN => vec![(word.clone(), None)],
            None => Vec::from_iter(crew.get(word).map(|run| (word.clone(), *run))),
        };
        if matches.is_empty() {
            let mut groups: Vec<_> =
                others().filter_map(|(name, _)| Some(format!("@{}", role(name)?))).collect();
            groups.dedup();
            let all = others().next().map(|_| "@all".into());
            let valid: Vec<_> =
                [HUMAN.into()].into_iter().chain(all).chain(groups).chain(crew.keys().cloned()).collect();
            let ending = db.latest_run(ws, word)?.and_then(|run| run.ending);
            let words = format!(
                "no recipient {:?}{} in workstream {}, so nothing was sent; it has: {}",
                text::excerpt(word, 80),
                ending.map_or("", |_| " any more"),
                ws.name,
                text::some_of(&valid, 120)
            );
            return Err(Error::not_found("RecipientNotFoundError", words).suggest(suggest::agents(&ws.name)));
        }
        found.extend(matches);
    }
    Ok(found)
}

/// Of a name such as `worker-2`.
fn role(name: &str) -> Option<&str> {
    name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok()).map(|(role, _)| role)
}

/// Keeps agents from talking in circles. Whatever they have said to each other, the human can be asked.
fn guard(db: &Db, bounds: &MessagesConfig, from: &Mailbox, ws: &Workstream, new: &Message) -> Result<()> {
    let refusal = |class, words: String, key: &str| {
        Err(Error::conflict(
            class,
            format!("{words}; nothing was sent (the bound is messages.{key} in config.toml)"),
        ))
    };
    let MessagesConfig { per_minute, max_depth, duplicate_seconds } = *bounds;
    let ago = |seconds: u32| new.at.minus(Duration::from_secs(seconds.into()));
    if duplicate_seconds > 0
        && let Some(id) = db.same_message(from, ws.uid, new, ago(duplicate_seconds))?
    {
        let words = format!("message {id} said the same less than {duplicate_seconds} seconds ago");
        return refusal("DuplicateMessageError", words, "duplicate_seconds");
    }
    if max_depth > 0 && new.depth > max_depth && new.to != HUMAN {
        let words = format!("the thread is {max_depth} replies deep, so settle the matter or write to human");
        return refusal("ThreadTooDeepError", words, "max_depth");
    }
    if per_minute > 0
        && from.name != HUMAN
        && db.sent_since(from, new.to == HUMAN, ago(60))? >= per_minute as usize
    {
        let words = format!(
            "{} has sent {} within a minute, so wait one",
            from.name,
            text::count(per_minute as usize, "message")
        );
        return refusal("RateLimitError", words, "per_minute");
    }
    Ok(())
}
