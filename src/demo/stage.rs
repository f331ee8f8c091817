//! What the director and the workers share: the folder, the real verbs, git, and the clock.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use subprocess::Exec;

use crate::model::{Error, Result};
use crate::sys::{self, command, paths};

pub struct Stage {
    pub root: PathBuf,
    pub program: PathBuf,
    pub has_git: bool,
    is_over: AtomicBool,
}

/// Names the demo's folder. Without it a part refuses to play, so none can run in a real project.
pub const ROOT: &str = "MU_DEMO_ROOT";

impl Stage {
    pub fn find() -> Result<Self> {
        let root = sys::variable(ROOT).map(PathBuf::from).filter(|root| {
            root.file_name().is_some_and(|name| name.to_string_lossy().starts_with("mu-demo-"))
        });
        let root = root.ok_or_else(|| Error::usage("this is a part of mu demo, and does not run alone"))?;
        Ok(Self {
            root,
            program: paths::this_program()?,
            has_git: command::is_installed("git"),
            is_over: AtomicBool::new(false),
        })
    }

    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// Runs a real verb, as `actor` unless the caller is an agent.
    pub fn mu(&self, actor: Option<&str>, args: &[&str], input: &str) -> Result<Value> {
        self.mu_earlier(0, actor, args, input)
    }

    /// The same, as if it had run so many seconds ago.
    pub fn mu_earlier(
        &self,
        seconds: usize,
        actor: Option<&str>,
        args: &[&str],
        input: &str,
    ) -> Result<Value> {
        let exec = Exec::cmd(&self.program)
            .env_extend((seconds > 0).then(|| (sys::DEMO_LAG, (seconds * 1000).to_string())))
            .arg("--json")
            .args(args)
            .env_extend(actor.map(|name| ("MU_AGENT_NAME", name)));
        Ok(serde_json::from_str(&self.run(exec, input)?)?)
    }

    pub fn git(&self, folder: &Path, author: &str, args: &[&str]) -> Result<String> {
        self.run(Exec::cmd("git").cwd(folder).args(["-c", &format!("user.name={author}")]).args(args), "")
    }

    /// Adds a few lines of code for a task, and returns the file's name.
    pub fn write_code(&self, folder: &Path, task: &str, title: &str) -> Result<String> {
        let name = format!("src/{task}.rs");
        std::fs::create_dir_all(folder.join("src"))?;
        let mut file = std::fs::OpenOptions::new().create(true).append(true).open(folder.join(&name))?;
        let first = file.metadata()?.len() / 100;
        for step in first..first + 2 + title.len() as u64 % 7 {
            writeln!(
                file,
                "/// {title}, step {step}.\npub fn step_{step}(app: &mut App) -> Result<()> {{\n    app.register(\"{task}\", {step})\n}}\n"
            )?;
        }
        Ok(name)
    }

    /// Fails once the demo is over, which unwinds whoever is playing.
    pub fn pause(&self, seconds: f64) -> Result<()> {
        let until = Instant::now() + Duration::from_secs_f64(seconds);
        while !self.is_over.load(Ordering::Relaxed) {
            match until.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(Duration::from_millis(100))),
                None => return Ok(()),
            }
        }
        Err(Error::usage("the demo is over"))
    }

    pub fn end(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }

    fn run(&self, exec: Exec, input: &str) -> Result<String> {
        self.pause(0.0)?;
        let failed = |why: String| Error::substrate("DemoError", why);
        let done = command::run(exec, input.as_bytes(), Duration::from_secs(60))
            .map_err(|failure| failed(failure.describe("a step")))?;
        if done.success() { Ok(done.stdout_str()) } else { Err(failed(done.stderr_str().replace('\n', " "))) }
    }
}
