//! A throw-away home in which the real CLIs are installed and talk to a mock of their own.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use strum::VariantArray;

use crate::cli::{Cli, Setting};
use crate::mock::Mock;
use crate::support::{Home, Outcome, finish};

/// Every rig starts with this workstream.
pub const WORKSTREAM: &str = "auth";
/// A CLI can take half a minute to start on a busy machine.
const DEADLINE: Duration = Duration::from_secs(90);
const HOOK_REVIEW: &str = "Hooks need review";
const MARKER: &str = "user-hook.log";

pub struct Rig {
    /// The one under test. The others work too, if they are installed.
    pub cli: Cli,
    pub home: Home,
    pub mock: Mock,
    variables: Vec<(&'static str, String)>,
}

impl Rig {
    pub fn new(cli: Cli) -> Self {
        assert!(only_loopback(), "the real CLIs are only run without a network; use tests/agents/run");
        let store = PathBuf::from(std::env::var_os("MU_AGENT_CLIS").expect("use tests/agents/run"));
        assert!(cli.program(&store).exists(), "{cli} is not installed in {}", store.display());

        let (home, mock) = (Home::with_repository(), Mock::start());
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let (project, marker) = (text(&home.project()), text(&home.root.join(MARKER)));
        let setting = Setting { project: &project, url: &mock.url, marker: &marker };
        let bin = home.root.join("bin");
        fs::create_dir(&bin).unwrap();

        let (_, path) = home.variables().into_iter().find(|(name, _)| *name == "PATH").unwrap();
        let path = format!("{}:{}:{path}", text(&bin), text(&store.join("node/bin")));
        let mut variables = vec![("PATH", path), ("SHELL", "/bin/bash".into())];
        for each in Cli::VARIANTS.iter().filter(|each| each.program(&store).exists()) {
            std::os::unix::fs::symlink(each.program(&store), bin.join(each.to_string())).unwrap();
            variables.extend(each.variables(&mock.url));
            for (file, contents) in each.configuration(&setting) {
                let file = home.root.join(file);
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, contents).unwrap();
            }
        }

        let rig = Self { cli, home, mock, variables };
        rig.ok(&format!("workstream init {WORKSTREAM}"));
        rig
    }

    /// mu, with the CLIs on PATH, and with its real delays rather than the short ones of `Home`.
    pub fn mu(&self, line: &str) -> Command {
        let mut command = self.home.mu(line);
        command.envs(self.variables.iter().cloned()).env_remove("MU_SEND_DELAY_MS");
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        finish(&mut self.mu(line), "")
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).succeeded()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    /// Spawns the CLI under test and waits until it takes input.
    #[track_caller]
    pub fn start(&self, agent: &str) {
        self.ok(&format!("agent spawn {agent} --cli {} -w {WORKSTREAM}", self.cli));
        self.wait_for_box(agent);
    }

    /// Waits for a new agent's input box, accepting codex's hook review on the way.
    #[track_caller]
    pub fn wait_for_box(&self, agent: &str) {
        until("the input box", || {
            let screen = self.screen(agent);
            if screen.contains(HOOK_REVIEW) {
                self.accept_hook_review(agent);
                return false;
            }
            screen.contains(self.cli.ready_words())
        });
    }

    /// Waits for the dialog, which the user's own hook is enough to cause once in each home.
    #[track_caller]
    pub fn accept_hook_review(&self, agent: &str) {
        self.wait_for(agent, HOOK_REVIEW);
        // codex drops the keys that come just as the dialog opens.
        until("the choice to trust the hooks", || {
            let chosen = self.screen(agent).contains("› 2. Trust all");
            self.keys(agent, &[if chosen { "Enter" } else { "Down" }]);
            sleep(Duration::from_millis(300));
            chosen
        });
        until("the hook review to close", || !self.screen(agent).contains(HOOK_REVIEW));
    }

    #[track_caller]
    pub fn pane(&self, agent: &str) -> String {
        let shown = self.json(&format!("agent show {agent} -w {WORKSTREAM}"));
        shown["agent"]["paneId"].as_str().unwrap_or_else(|| panic!("no pane in {shown}")).into()
    }

    /// The visible text of the agent's pane.
    #[track_caller]
    pub fn screen(&self, agent: &str) -> String {
        self.home.tmux(&["capture-pane", "-p", "-t", &self.pane(agent)])
    }

    #[track_caller]
    pub fn wait_for(&self, agent: &str, text: &str) {
        until(&format!("{text:?} on the screen"), || self.screen(agent).contains(text));
    }

    /// Presses keys, by their names in tmux.
    #[track_caller]
    pub fn keys(&self, agent: &str, keys: &[&str]) {
        self.home.tmux(&[&["send-keys", "-t", &self.pane(agent)], keys].concat());
    }

    /// Leaves a draft in the input box, without mu.
    #[track_caller]
    pub fn paste(&self, agent: &str, text: &str) {
        let pane = self.pane(agent);
        let mut tmux = self.home.command("tmux");
        tmux.arg("-S").arg(self.home.socket()).args(["load-buffer", "-b", "rig", "-", ";"]);
        finish(tmux.args(["paste-buffer", "-dp", "-b", "rig", "-t", &pane]), text).succeeded();
    }

    /// Sends a prompt as a person would, without mu.
    #[track_caller]
    pub fn submit(&self, agent: &str, text: &str) {
        self.paste(agent, text);
        // gemini takes an Enter that closely follows a paste for part of it.
        sleep(Duration::from_millis(if self.cli == Cli::Gemini { 1000 } else { 300 }));
        self.keys(agent, &["Enter"]);
    }

    /// How many prompts the user's own hook or extension has seen.
    pub fn user_hook_runs(&self) -> usize {
        fs::read_to_string(self.home.root.join(MARKER)).map_or(0, |log| log.lines().count())
    }
}

impl Drop for Rig {
    /// Shows what a failing test left on the screens and what the model was asked.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let tmux = |args: &[&str]| {
            finish(self.home.command("tmux").arg("-uS").arg(self.home.socket()).args(args), "").stdout
        };
        for pane in tmux(&["list-panes", "-a", "-F", "#{pane_id}"]).lines() {
            eprintln!("--- pane {pane}");
            let screen = tmux(&["capture-pane", "-p", "-t", pane]);
            screen.lines().filter(|line| !line.trim().is_empty()).for_each(|line| eprintln!("{line}"));
        }
        for request in self.mock.requests() {
            eprintln!("--- {} was answered with {:?}", request.path, request.reply);
        }
    }
}

/// Waits for a condition, for longer and at a slower pace than `support::eventually`.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        sleep(Duration::from_millis(150));
    }
}

fn only_loopback() -> bool {
    let devices = fs::read_to_string("/proc/net/dev").unwrap_or_default();
    devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).eq(["lo"])
}
