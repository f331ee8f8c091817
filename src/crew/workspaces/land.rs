//! Landing a workspace: rebase, check, fast-forward. Only the last step touches the base or the user's
//! files, and no step can be left half done, so a landing that was killed is simply run again.

use super::refresh::Moving;
use super::script::Script;
use crate::crew::executor::check_no_worker;
use crate::crew::{Crew, Ref};
use crate::model::{Error, Result, Workspace, suggest, text};
use crate::store::Durability;
use crate::sys::{Config, lock};
use crate::vcs::{self, Commit, OnConflict, Standing};

pub struct Landed {
    pub workspace: Workspace,
    /// Newest first. None if the base had all of its work.
    pub commits: Vec<Commit>,
    pub was_checked: bool,
    /// The submodules that are at another commit now.
    pub submodules: Vec<String>,
}

/// How often it starts again because someone else has moved the base.
const TRIES: usize = 5;

/// Ends the message of a landing's conflict. The executor tells its agents another way.
pub const IF_IT_CONFLICTS: &str =
    "; nothing has changed. Refresh it, have the conflict resolved there, and land again";

impl Crew {
    /// `verify` is a line for the shell, in place of the config's.
    pub fn land(&mut self, named: &Ref, verify: Option<&str>) -> Result<Landed> {
        check_no_worker(self.db(), &self.caller, "land work by hand")?;
        let (_, known) = self.workspace(named)?;
        if verify.is_some_and(|line| line.trim().is_empty()) {
            return Err(Error::usage("--verify is empty; to land with no check, pass --verify true"));
        }
        let verify = verify.map(Into::into).or(Config::load()?.workspace.commands(&known.root).verify);
        let verify = verify.filter(|line| !line.is_empty());
        let store = vcs::repo(known.vcs, &known.root)?.objects().store;
        let queue =
            lock::queue_for(&self.lock_for(&store)?, || (self.progress)("waiting for another landing"))?;
        let (ws, workspace, held) = self.queue_for(named)?;
        self.check_finished(&workspace)?;
        let mut moving = Moving::new(workspace, held)?;
        for _ in 0..TRIES {
            let Some(standing) = moving.line_up(self)? else {
                let Moving { workspace, .. } = moving;
                return Ok(Landed {
                    workspace,
                    commits: Vec::new(),
                    was_checked: false,
                    submodules: Vec::new(),
                });
            };
            let Moving { workspace, repo, .. } = &moving;
            if let Some(line) = &verify {
                let state = format!("nothing has landed, and it stays rebased onto {}", workspace.base);
                let enter = |error: Error| error.suggest(suggest::enter(&workspace.path.to_string_lossy()));
                self.run_script(Script::Check, line, workspace, &state, &moving.held).map_err(enter)?;
                moving.check_unchanged(&standing)?;
                repo.sync()?;
            }
            if vcs::base_tip(&**repo, workspace)? != standing.base {
                continue;
            }
            moving.check_way(&standing)?;
            let commits = repo.objects().unlanded(&standing, None, usize::MAX)?;
            let submodules = repo.fetch_submodules(&workspace.path, &standing)?;
            if let Err(error) = repo.fast_forward(&workspace.base, &standing.base, &standing.head, &queue) {
                if vcs::base_tip(&**repo, workspace)? != standing.base {
                    continue;
                }
                return Err(error.within("nothing has landed"));
            }
            let workspace = Workspace { fork: standing.head, base_seen: standing.base, ..moving.workspace };
            let words = format!("landed {} on {}", text::count(commits.len(), "commit"), workspace.base);
            self.record_move("workspace.land", &ws, &workspace, words)?;
            self.writer.write(Durability::Relaxed, |tx| tx.record_landing(&workspace.branch))?;
            return Ok(Landed { workspace, commits, was_checked: verify.is_some(), submodules });
        }
        let message = format!("{} moved {TRIES} times during the landing; nothing has landed", known.base);
        Err(Error::conflict("BaseMovedError", message).suggest(suggest::land(&ws.name, &known.name)))
    }

    /// Runs a check in the workspace as it is. `state` says how things stand if that fails.
    pub(in crate::crew) fn check_workspace(&self, named: &Ref, line: &str, state: &str) -> Result<()> {
        let (_, workspace, held) = self.queue_for(named)?;
        self.run_script(Script::Check, line, &workspace, state, &held)
    }

    /// An agent that has closed its task may still be writing its last words, and that is no obstacle.
    fn check_finished(&self, workspace: &Workspace) -> Result<()> {
        let caller = self.caller.agent.as_ref().map(|agent| agent.run.token);
        let Some(agent) = self.user_of(&workspace.path)? else { return Ok(()) };
        let is_its = |run| run == Some(agent.run.token);
        let mut tasks = self.db().active_tasks()?.into_iter().map(|(_, task)| task);
        match tasks.find(|task| is_its(task.state.holder.as_ref().and_then(|holder| holder.run))) {
            Some(task) if agent.run.is_in_a_turn() && !is_its(caller) => {
                let message = format!(
                    "{} is in the middle of a turn on {}; nothing has landed",
                    agent.name(),
                    task.name
                );
                Err(Error::conflict("WorkspaceInUseError", message)
                    .suggest(suggest::wait_agent(&agent.workstream, agent.name())))
            }
            _ => Ok(()),
        }
    }
}

impl Moving {
    /// Puts its commits on top of the base. `None` if it has none to land.
    fn line_up(&mut self, crew: &Crew) -> Result<Option<Standing>> {
        let before = self.standing(None)?;
        if before.ahead == 0 {
            return Ok(None);
        }
        self.check_way(&before)?;
        let conflicts = self.rebase(&before, OnConflict::Undo)?;
        let Workspace { workstream, name, base, .. } = &self.workspace;
        if !conflicts.is_empty() {
            let message =
                format!("{name} conflicts with {base} in {}{IF_IT_CONFLICTS}", text::some_of(&conflicts, 12));
            return Err(Error::substrate("WorkspaceConflictError", message)
                .suggest(suggest::refresh(workstream, name)));
        }
        crew.mention_dropped(&before, base);
        let after = self.repo.objects().standing(&self.checkout.head()?, &before.base, "")?;
        Ok((after.ahead > 0).then_some(after))
    }

    /// Refuses if the user has changes of their own where the landing would write.
    fn check_way(&self, standing: &Standing) -> Result<()> {
        let Workspace { workstream, name, vcs, base, .. } = &self.workspace;
        let Some(follower) = self.repo.follower(base, &standing.base)? else { return Ok(()) };
        let (folder, status) = (follower.folder(), follower.status()?);
        let files = status.in_the_way(folder, self.repo.objects().changed(standing.since(), &standing.head)?);
        let what = match status.unfinished {
            Some(unfinished) => format!("{unfinished}; finish it"),
            None if files.is_empty() => return Ok(()),
            None => {
                format!("changes in the way: {}; commit them or put them aside", text::some_of(&files, 12))
            }
        };
        let message =
            format!("your checkout {} has {what}, and land again. Nothing has landed", text::path(folder));
        Err(Error::conflict("CheckoutInTheWayError", message)
            .suggest(vcs.status(folder))
            .suggest(suggest::land(workstream, name)))
    }

    /// What lands has to be what was checked. New files are taken for the check's own litter.
    fn check_unchanged(&self, checked: &Standing) -> Result<()> {
        let (Workspace { name, vcs, path, .. }, status) = (&self.workspace, self.checkout.holdings()?.status);
        if status.head == checked.head && status.dirty.iter().all(|entry| entry.is_untracked()) {
            return Ok(());
        }
        let message = format!("workspace {name} changed while the check ran; nothing has landed");
        Err(Error::conflict("WorkspaceDirtyError", message).suggest(vcs.status(path)))
    }
}
