//! Giving an agent a checkout of its own, ready to use.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::script::Script;
use crate::crew::{Crew, workstreams};
use crate::history::{Entity, Subject};
use crate::model::{Error, Project, Result, Vcs, Workspace, Workstream, suggest, text};
use crate::store::Durability;
use crate::sys::{self, Config};
use crate::vcs::{self, Repo};

impl Crew {
    /// The workspace of this name, made if there is none. For one that is picked up, also returns
    /// how many unlanded commits it has. Call it while holding the turn.
    pub(in crate::crew) fn workspace_for(
        &mut self,
        ws: &Workstream,
        name: &str,
        from: Option<&str>,
    ) -> Result<(Workspace, Option<usize>)> {
        let known = match self.db().find_workspace(ws, name)? {
            Some(known) => known,
            None => match self.restored(ws, name)? {
                Some(restored) => self.register(ws, restored, "restored")?,
                None => return self.create_workspace(ws, name, from).map(|new| (new, None)),
            },
        };
        if from.is_some() {
            let message = format!(
                "{name} has a workspace already, and --from is for a new one; `workspace refresh --from` moves it"
            );
            return Err(
                Error::conflict("WorkspaceExistsError", message).suggest(suggest::free(&ws.name, name))
            );
        }
        let head = vcs::checkout(known.vcs, &known.path).and_then(|checkout| checkout.head());
        let head = head.map_err(|error| error.suggest(suggest::free(&ws.name, name)))?;
        let unlanded = vcs::repo(known.vcs, &known.root)?.unlanded(&head, &known.base, &known.base_seen)?;
        self.writer.write(Durability::Full, |tx| tx.record_inheritance(&known, unlanded))?;
        Ok((known, Some(unlanded)))
    }

    /// Gives it its submodules, included files and set-up, and returns warnings. It can be repeated
    /// after being cut short.
    pub(in crate::crew) fn prepare(
        &mut self,
        workspace: &Workspace,
        config: &Config,
        held: &File,
    ) -> Result<Vec<String>> {
        vcs::repo(workspace.vcs, &workspace.root)?.lend_submodules(&workspace.path)?;
        let warnings = vcs::copy_included(workspace)?;
        if let Some(line) = config.workspace.commands(&workspace.root).setup {
            self.run_script(Script::Setup, &line, workspace, "no agent was started", held)?;
        }
        self.writer.write(Durability::Full, |tx| {
            tx.update_workspace(&Workspace { is_ready: true, ..workspace.clone() })
        })?;
        Ok(warnings)
    }

    /// A checkout that the user has moved back from the trash.
    fn restored(&self, ws: &Workstream, name: &str) -> Result<Option<Workspace>> {
        let back =
            self.db().trash()?.into_iter().filter(|entry| !entry.saved.exists()).map(|entry| entry.was);
        let mut own =
            back.filter(|was| was.workstream == ws.name && was.name == name && !was.branch.is_empty());
        Ok(own.rfind(|was| vcs::checkout(was.vcs, &was.path).is_ok()))
    }

    fn create_workspace(&mut self, ws: &Workstream, name: &str, from: Option<&str>) -> Result<Workspace> {
        let refuse =
            |why: String| Error::conflict("NoProjectError", why).suggest(suggest::set_project(&ws.name));
        let Project { vcs, root, base } = self.project_for(ws)?.ok_or_else(|| {
            refuse(format!(
                "a workspace needs a git or jj repository, and neither workstream {} nor this folder has one; \
                 without --workspace the agent works in this folder",
                ws.name
            ))
        })?;
        let repo = vcs::repo(vcs, &root)?;
        let base = base.ok_or_else(|| {
            let why = if vcs == Vcs::Jj {
                "no bookmark led to @; create one first"
            } else {
                "HEAD was detached; switch to a branch first"
            };
            refuse(format!("workstream {} has no base branch: {why}", ws.name))
        })?;
        repo.sync()?;
        let tip = repo.tip(&base)?.ok_or_else(|| {
            refuse(format!("{} has no commit on a branch {base}; commit there first", text::path(&root)))
        })?;
        let fork = from.map_or(Ok(tip.clone()), |from| self.start_named(ws, &*repo, from))?;
        let (path, branch) = self.unused_place(&*repo, vcs, ws, name, &fork)?;
        if !path.exists() {
            repo.add(&path, &branch, &fork)?;
        }
        let (workstream, name, created_at) = (ws.name.clone(), name.into(), sys::now());
        let new = Workspace {
            workstream,
            name,
            vcs,
            path,
            root,
            branch,
            base,
            fork,
            base_seen: tip,
            created_at,
            is_ready: false,
        };
        self.register(ws, new, "created")
    }

    /// A workstream that was made outside any repository takes the one around the first such spawn.
    fn project_for(&mut self, ws: &Workstream) -> Result<Option<Project>> {
        if let Some(project) = self.db().project(ws)?.filter(|_| !ws.is_scratch()) {
            return Ok(Some(project));
        }
        let here = std::env::current_dir().ok().filter(|here| vcs::around(here).is_some());
        let Some(project) = workstreams::project_around(here.as_deref(), None)? else {
            return self.db().project(ws);
        };
        self.writer.write(Durability::Full, |tx| tx.set_project(ws.uid, &project))?;
        Ok(Some(project))
    }

    /// A folder and a branch that hold nobody's work, and to which nothing in the trash would return.
    /// The folder exists only if a spawn made it at `fork` and was killed before recording it.
    fn unused_place(
        &self,
        repo: &dyn Repo,
        vcs: Vcs,
        ws: &Workstream,
        name: &str,
        fork: &str,
    ) -> Result<(PathBuf, String)> {
        let folder = self.paths.folder(PathBuf::from("workspaces").join(&ws.name))?.canonicalize()?;
        let mut trash = self.db().trash()?;
        trash.retain(|entry| entry.saved.exists());
        let (database, mut number) = (self.db().mark()?.short(4), 1);
        loop {
            let suffix = if number == 1 { String::new() } else { format!(".{number}") };
            let (path, branch) =
                (folder.join(format!("{name}{suffix}")), format!("mu/{}/{name}-{database}{suffix}", ws.name));
            let is_usable = if path.exists() {
                is_untouched(vcs, &path, &branch) && repo.work_tip(&branch)?.as_deref() == Some(fork)
            } else {
                !repo.is_taken(&path, &branch)?
            };
            if is_usable && trash.iter().all(|entry| entry.was.path != path) {
                return Ok((path, branch));
            }
            number += 1;
        }
    }

    fn register(&mut self, ws: &Workstream, workspace: Workspace, verb: &str) -> Result<Workspace> {
        let mut action = self.act("workspace.create")?;
        action.add_workspace(ws, &workspace)?;
        let words = format!("{verb} workspace on {}", workspace.branch);
        action.mention(Entity::Workspace, &Subject::named(ws, &workspace.name), words)?;
        action.commit().map(|()| workspace)
    }
}

fn is_untouched(vcs: Vcs, path: &Path, branch: &str) -> bool {
    vcs::checkout(vcs, path).and_then(|checkout| checkout.holdings()).is_ok_and(|held| {
        // git keeps a worktree locked until it has made all of it.
        let is_on_it = vcs == Vcs::Jj || held.is_movable && held.status.branch.as_deref() == Some(branch);
        is_on_it && held.status.dirty.is_empty() && held.status.ignored.is_empty() && held.unsure.is_none()
    })
}
