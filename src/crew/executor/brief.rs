//! What the agent of a phase is told.

use std::path::Path;

use crate::model::graph::Toward;
use crate::model::job::{EXECUTOR, Job};
use crate::model::{Note, Result, Task, Workspace, text};
use crate::store::Db;
use crate::sys::Paths;
use crate::sys::workflow::Workflow;
use crate::vcs::{self, Diff};

/// A longer brief is only pointed to.
pub const PASTED_BYTES: usize = 100_000;
const DIFF_CHARS: usize = 50_000;
const BLOCKERS: usize = 20;
const REPORT_CHARS: usize = 3000;

pub fn pointer(task: &Task, file: &Path) -> String {
    format!("Your task is {}. Its brief, which says how to hand it in, is in {}", task.name, file.display())
}

/// All that the checkout has and its base lacks.
pub fn changes(workspace: &Workspace, paths: &Paths) -> Result<String> {
    let commit = vcs::own_commits(workspace)?.0.since().to_owned();
    let whole = workspace.vcs.diff(&workspace.path, &commit, ".").command(&Default::default());
    let patch = Diff::Since { commit, file: None }.patch(&workspace.path, &paths.scratch())?;
    Ok(match text::excerpt(&patch, DIFF_CHARS) {
        _ if patch.trim().is_empty() => "Nothing was changed.".into(),
        shown if shown.len() == patch.len() => quoted(&shown),
        shown => format!("{}\n\nIt is cut here. This shows all of it: {whole}", quoted(&shown)),
    })
}

pub fn write(
    db: &Db,
    job: &Job,
    task: &Task,
    workflow: &Workflow,
    has_checkout: bool,
    changes: Option<String>,
) -> Result<String> {
    let (id, phase) = (&task.name, workflow.phase(&job.phase)?);
    // One who judges sees what came before the work that is judged, and nothing that its builder has said.
    let earlier = workflow.phases.iter().take_while(|earlier| Some(earlier.name()) != phase.on_reject());
    let heads: Vec<_> =
        earlier.map(|it| format!("REPORT {}:", it.name())).chain(["VERDICT ".into()]).collect();
    let is_shown = |note: &Note| {
        let is_hidden = job.judges
            && note.author == job.agent
            && !heads.iter().any(|head| note.content.starts_with(head));
        !is_hidden && !is_bookkeeping(note)
    };
    let notes: Vec<_> = db.notes(task.id)?.into_iter().filter(is_shown).map(|note| note.content).collect();
    let sections = [
        (format!("Task {id}: {}", text::line(&task.title)), Some(phase.prompt().to_owned())),
        (
            "The brief, and other notes on the task".into(),
            Some(notes.join("\n\n")).filter(|notes| !notes.is_empty()),
        ),
        ("What its blockers reported".into(), reports(db, task)?),
        ("Why the last try did not do".into(), job.feedback.as_deref().map(quoted)),
        ("The change".into(), changes),
        ("How to hand it in".into(), Some(handing_in(job, id, has_checkout))),
    ];
    let sections =
        sections.into_iter().filter_map(|(heading, body)| Some(format!("## {heading}\n\n{}\n", body?)));
    Ok(sections.collect::<Vec<_>>().join("\n"))
}

fn reports(db: &Db, task: &Task) -> Result<Option<String>> {
    let (blockers, mut parts) = (db.neighbours(task.id, Toward::Blockers)?, Vec::new());
    for blocker in blockers.iter().take(BLOCKERS) {
        let notes = db.notes(blocker.id)?;
        let since_claim = notes.iter().filter(|note| {
            Some(note.created_at) >= blocker.state.claimed_at || note.content.starts_with("REPORT ")
        });
        let words: Vec<_> =
            since_claim.filter(|note| !is_bookkeeping(note)).map(|note| note.content.as_str()).collect();
        let head = format!("{} ({}): {}", blocker.name, blocker.state.substate, text::line(&blocker.title));
        parts.push(
            format!("{head}\n{}", quoted(&text::excerpt(&words.join("\n"), REPORT_CHARS)))
                .trim_end()
                .to_owned(),
        );
    }
    parts.extend(
        (blockers.len() > BLOCKERS)
            .then(|| format!("It has more blockers; mu task show {} lists them.", task.name)),
    );
    Ok((!parts.is_empty()).then(|| parts.join("\n\n")))
}

fn handing_in(job: &Job, id: &str, has_checkout: bool) -> String {
    let (done, declined) = match job.judges {
        true => ("To approve it", "To reject it"),
        false => ("When it is done", "If it cannot or should not be done"),
    };
    let commit = if has_checkout && !job.judges {
        "This checkout is the task's own, and may hold an earlier try. Commit what you change, and do not land or push it.\n"
    } else {
        ""
    };
    format!(
        "{commit}{done}, run: mu task close {id} --evidence '<what you found or did, and how you know>'\n\
         {declined}, run: mu task close {id} --as rejected --why '<the reason>'\n\
         If you cannot run mu, end your last message with such a line, adding as=rejected before the evidence to reject:\n\n\
         CLOSE: task={id} evidence=\"<how you know>\"\n\n\
         Nobody watches this pane. To ask a person, run: mu msg send human '<your question>'"
    )
}

fn is_bookkeeping(note: &Note) -> bool {
    note.content.starts_with("[reaper]") || note.author.as_deref() == Some(EXECUTOR)
}

fn quoted(words: &str) -> String {
    words.lines().map(|line| format!("| {line}")).collect::<Vec<_>>().join("\n")
}
