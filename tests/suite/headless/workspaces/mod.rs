//! Workspaces, on git and on jj.

/// Runs each of these functions of a `Site` once on either program.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod git { $(#[test] fn $test() { super::$test(&super::Site::new(mu::model::Vcs::Git)) })+ }
        mod jj { $(#[test] fn $test() { super::$test(&super::Site::new(mu::model::Vcs::Jj)) })+ }
    };
}

mod faults;
mod hints;
mod land;
mod radar;
mod random;
mod ready;
mod removal;

use std::ops::Deref;
use std::path::{Path, PathBuf};

use mu::model::Vcs;
use serde_json::Value;

use super::fixtures::{AUTH, run};
use crate::support::Home;

/// The workstream `auth`, in a repository of either kind. jj shares its folder with git.
pub struct Site {
    home: Home,
    pub vcs: Vcs,
}

pub const IGNORED: &str = ".env\ntarget/\nnode_modules/\n*.log\n";

impl Site {
    pub fn new(vcs: Vcs) -> Self {
        let home = Home::with_repository();
        home.commit(&home.project(), ".gitignore", IGNORED, "Ignore some files");
        let site = Self { home, vcs };
        if vcs == Vcs::Jj {
            site.sh(&site.project(), "jj git init --colocate");
        }
        site.import("auth", AUTH);
        site
    }

    #[track_caller]
    pub fn sh(&self, folder: &Path, line: &str) -> String {
        run(self.command("sh").args(["-ec", line]).current_dir(folder)).succeeded()
    }

    /// The line for this site's program.
    #[track_caller]
    pub fn either(&self, folder: &Path, git: &str, jj: &str) -> String {
        self.sh(folder, if self.vcs == Vcs::Jj { jj } else { git })
    }

    /// Spawns an agent, and returns its checkout.
    #[track_caller]
    pub fn hire(&self, name: &str) -> PathBuf {
        self.json(&format!("agent spawn auth/{name} --cli sh --workspace"))["workspace"]["path"]
            .as_str()
            .unwrap()
            .into()
    }

    /// A checkout with no agent.
    #[track_caller]
    pub fn desk(&self, name: &str) -> PathBuf {
        let path = self.hire(name);
        self.ok(&format!("agent close auth/{name} --keep-workspace"));
        path
    }

    /// Commits all that has changed. In the project, that moves main.
    #[track_caller]
    pub fn commit_all(&self, folder: &Path, subject: &str) {
        let then = if folder == self.project() { "jj bookmark set main -r @-" } else { "" };
        self.either(
            folder,
            &format!("git add -A; git commit -qm '{subject}'"),
            &format!("jj commit -m '{subject}'; {then}"),
        );
    }

    #[track_caller]
    pub fn commit(&self, folder: &Path, file: &str, contents: &str, subject: &str) {
        write(folder, file, contents);
        self.commit_all(folder, subject);
    }

    /// Newest first.
    pub fn subjects_on_main(&self) -> Vec<String> {
        let log = "jj log --ignore-working-copy --no-graph -r '::main ~ root()' -T 'description.first_line() ++ \"\\n\"'";
        self.either(&self.project(), "git log --format=%s main", log).lines().map(Into::into).collect()
    }

    /// Its item in `workspace list`.
    #[track_caller]
    pub fn listed(&self, name: &str) -> Value {
        let all = self.json("workspace list -w auth");
        all["items"].as_array().unwrap().iter().find(|item| item["agentName"] == name).unwrap().clone()
    }
}

impl Deref for Site {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

pub fn write(checkout: &Path, file: &str, contents: impl AsRef<[u8]>) {
    std::fs::create_dir_all(checkout.join(file).parent().unwrap()).unwrap();
    std::fs::write(checkout.join(file), contents).unwrap();
}

/// Runs the commands under `Next:` in a shell, and returns what they print.
#[track_caller]
fn follow(home: &Home, said: &str) -> String {
    let steps = said.split_once("Next:\n").unwrap().1.lines().map(|line| line.split_once(" : ").unwrap().1);
    steps.map(|command| run(home.command("sh").args(["-c", command])).succeeded()).collect()
}
