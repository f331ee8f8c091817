//! Runs the user's set-up or check in a checkout.

use std::fs::File;
use std::process::Command;

use crate::crew::Crew;
use crate::crew::script::run_logged;
use crate::model::{Error, Kind, Result, Workspace};
use crate::vcs;

#[derive(Clone, Copy, strum::Display)]
pub(super) enum Script {
    #[strum(to_string = "set-up")]
    Setup,
    #[strum(to_string = "check")]
    Check,
}

impl Crew {
    /// `state` says how things stand if it fails. The workspace stays `held` while it runs, even if mu is killed.
    pub(super) fn run_script(
        &self,
        script: Script,
        line: &str,
        workspace: &Workspace,
        state: &str,
        held: &File,
    ) -> Result<()> {
        let Workspace { workstream, name, path, root, base, .. } = workspace;
        let log = self.paths.folder("logs")?.join(format!("{workstream}.{name}.{script}.log"));
        (self.progress)(&format!("running the {script} in {name}; its output goes to {}", log.display()));
        let mut sh = Command::new("/bin/sh");
        vcs::REDIRECTING.iter().fold(&mut sh, |sh, name| sh.env_remove(name));
        // Only the outer shell has the lock, so a daemon that the script starts cannot keep it.
        sh.args(["-c", r#"/bin/sh -c "$1" </dev/null; exit"#, "sh", line])
            .current_dir(path)
            .stdin(held.try_clone()?)
            .env("MU_PROJECT_ROOT", root)
            .env("MU_WORKSPACE", name)
            .env("MU_BASE", base);
        let (kind, class) = match script {
            Script::Setup => (Kind::Substrate, "WorkspaceSetupError"),
            Script::Check => (Kind::Failed, "VerifyFailedError"),
        };
        run_logged(&mut sh, &log, |status| {
            Error::new(kind, class, format!("the {script} failed in {name} ({status}); {state}"))
        })
    }
}
