//! Runs the user's set-up or check in a checkout. What it prints goes to a file, since it is neither
//! safe for a terminal nor JSON.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::process::Command;

use crate::crew::Crew;
use crate::model::{Error, Kind, Result, Workspace, suggest, text};
use crate::vcs;

#[derive(Clone, Copy, strum::Display)]
pub(super) enum Script {
    #[strum(to_string = "set-up")]
    Setup,
    #[strum(to_string = "check")]
    Check,
}

/// How much of the end of its output a failure shows.
const TAIL_BYTES: u64 = 4000;
const TAIL_LINES: usize = 30;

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
        let output = File::create(&log).map_err(Error::at(&log))?;
        (self.progress)(&format!("running the {script} in {name}; its output goes to {}", log.display()));
        let mut sh = Command::new("/bin/sh");
        vcs::REDIRECTING.iter().fold(&mut sh, |sh, name| sh.env_remove(name));
        // Only the outer shell has the lock, so a daemon that the script starts cannot keep it.
        sh.args(["-c", r#"/bin/sh -c "$1" </dev/null; exit"#, "sh", line])
            .current_dir(path)
            .stdin(held.try_clone()?)
            .stdout(output.try_clone()?)
            .stderr(output);
        let status =
            sh.env("MU_PROJECT_ROOT", root).env("MU_WORKSPACE", name).env("MU_BASE", base).status()?;
        if status.success() {
            return Ok(());
        }
        let (mut file, mut tail) = (File::open(&log)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.take(TAIL_BYTES).read_to_end(&mut tail)?;
        let tail = text::last_lines(&String::from_utf8_lossy(&tail), Some(TAIL_LINES));
        let message = format!("the {script} failed in {name} ({status}); {state}\n{tail}");
        let (kind, class) = match script {
            Script::Setup => (Kind::Substrate, "WorkspaceSetupError"),
            Script::Check => (Kind::Failed, "VerifyFailedError"),
        };
        Err(Error::new(kind, class, message.trim_end()).suggest(suggest::read_log(&log.to_string_lossy())))
    }
}
