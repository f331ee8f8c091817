//! A throw-away home in which the real CLIs are installed and talk to a mock of their own.

use std::cell::RefCell;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use strum::VariantArray;

use crate::cli::{Cli, Setting};
use crate::mock::Mock;
use crate::support::herdr::{self, Herdr};
use crate::support::{Home, Outcome, finish};

pub const AGENT: &str = "auth/worker-1";
/// A CLI can take half a minute to start on a busy machine.
const START_UP: Duration = Duration::from_secs(90);
const DEADLINE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(150);
const HOOK_REVIEW: &str = "Hooks need review";
const MARKER: &str = "user-hook.log";

pub struct Rig {
    /// The one under test. The others work too, if they are installed.
    pub cli: Cli,
    pub home: Home,
    pub mock: Mock,
    variables: Vec<(&'static str, String)>,
    /// The agent's. It is kept so that the screen can be read without running mu.
    pane: RefCell<String>,
    _herdr: Option<Herdr>,
}

type Step = (&'static str, fn(&Rig));

impl Rig {
    pub fn new(cli: Cli) -> Self {
        assert!(only_loopback(), "the real CLIs are only run without a network; use tests/agents/run");
        let store = PathBuf::from(std::env::var_os("MU_AGENT_CLIS").expect("use tests/agents/run"));
        assert!(cli.program(&store).exists(), "{cli} is not installed in {}", store.display());

        let (mut home, mock) = (Home::with_repository(), Mock::start());
        let herdr = (std::env::var("MU_MUX").as_deref() == Ok("herdr")).then(|| home.use_herdr());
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

        let rig = Self { cli, home, mock, variables, pane: RefCell::default(), _herdr: herdr };
        fs::write(rig.config(), "").unwrap();
        rig.ok("workstream init auth");
        rig
    }

    /// mu, with the CLIs on PATH, and with its real delays rather than the short ones of `Home`.
    pub fn mu(&self, line: &str) -> Command {
        let mut command = self.home.mu(line);
        command
            .envs(self.variables.iter().cloned())
            .env("MU_CONFIG", self.config())
            .env_remove("MU_SEND_DELAY_MS");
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

    pub fn config(&self) -> PathBuf {
        self.home.root.join("mu.toml")
    }

    /// Runs a verb of `mu agent` on the agent.
    pub fn agent(&self, verb: &str, rest: &str) -> Outcome {
        self.run(&format!("agent {verb} {AGENT} {rest}"))
    }

    /// After a step that fails, the rest go on with a new agent, so that one run shows every failure.
    pub fn take_steps(&self, steps: &[Step]) {
        let mut failed = Vec::new();
        for (index, (name, step)) in steps.iter().enumerate() {
            let started = Instant::now();
            let passed = catch_unwind(AssertUnwindSafe(|| step(self))).is_ok();
            eprintln!(
                "{} {name}: {} in {:.1?}",
                self.cli,
                if passed { "ok" } else { "FAILED" },
                started.elapsed()
            );
            if !passed {
                failed.push(name);
                self.describe();
                if index + 1 < steps.len() {
                    self.mock.release();
                    self.agent("close", "");
                    self.start();
                }
            }
        }
        assert!(failed.is_empty(), "{} failed at {failed:?}", self.cli);
    }

    #[track_caller]
    pub fn spawn(&self, flags: &str) -> Value {
        self.spawn_as(AGENT, self.cli, flags)
    }

    #[track_caller]
    fn spawn_as(&self, agent: &str, cli: Cli, flags: &str) -> Value {
        let spawned = self.json(&format!("agent spawn {agent} --cli {cli} {flags}"));
        self.pane.replace(herdr::in_tmux(spawned["agent"]["paneId"].as_str().unwrap()));
        spawned
    }

    /// Spawns the agent and waits until it takes input.
    #[track_caller]
    pub fn start(&self) {
        self.start_as(AGENT, self.cli);
    }

    #[track_caller]
    pub fn start_as(&self, agent: &str, cli: Cli) {
        self.spawn_as(agent, cli, "");
        until_started("the agent to start", || {
            if self.screen().contains(HOOK_REVIEW) {
                self.accept_hook_review();
            }
            self.json(&format!("agent show {agent}"))["agent"]["state"] == "needs_input"
        });
    }

    #[track_caller]
    pub fn comes_up(&self) {
        until_started("the agent to start", || self.show()["agent"]["state"] == "needs_input");
    }

    /// Does what the user does once in each home.
    #[track_caller]
    pub fn accept_hook_review(&self) {
        until_started("the hook review", || self.screen().contains(HOOK_REVIEW));
        // codex drops the keys that come just as the dialog opens.
        until("the choice to trust the hooks", || {
            let chosen = self.screen().contains("› 2. Trust all");
            self.keys(&[if chosen { "Enter" } else { "Down" }]);
            sleep(Duration::from_millis(300));
            chosen
        });
        until("the hook review to close", || !self.screen().contains(HOOK_REVIEW));
    }

    #[track_caller]
    pub fn show(&self) -> Value {
        self.json(&format!("agent show {AGENT}"))
    }

    /// Returns the agent once it is in this state.
    #[track_caller]
    pub fn reaches(&self, state: &str) -> Value {
        let mut agent = Value::Null;
        until(state, || {
            agent = self.show()["agent"].take();
            agent["state"] == state
        });
        agent
    }

    /// For long enough that the second sources have their say.
    #[track_caller]
    pub fn stays(&self, state: &str) {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(2) {
            let agent = self.show()["agent"].take();
            assert_eq!(agent["state"], state, "{agent}");
            sleep(POLL);
        }
    }

    #[track_caller]
    pub fn send(&self, flags: &str, text: &str) -> Value {
        let sent = finish(&mut self.mu(&format!("--json agent send {AGENT} {flags} -")), text);
        serde_json::from_str(&sent.succeeded()).unwrap()
    }

    #[track_caller]
    pub fn deliver(&self, text: &str) {
        let sent = self.send("", text);
        assert_eq!(sent["delivery"], "delivered", "{sent}");
    }

    /// Starts a turn, and waits until the model has been asked.
    #[track_caller]
    pub fn begin(&self, text: &str) {
        self.deliver(text);
        until("the request", || self.mock.times_received(text) > 0);
    }

    /// Returns the agent once it has answered this prompt, which has to have reached the model once.
    #[track_caller]
    pub fn answers(&self, prompt: &str) -> Value {
        let mut shown = Value::Null;
        until(&format!("the answer to {prompt:?}"), || {
            shown = self.show();
            shown["agent"]["state"] == "needs_input"
                && shown["lastMessage"].as_str().is_some_and(|said| said.contains(prompt))
        });
        assert_eq!(self.mock.times_received(prompt), 1, "{:?}", self.mock.messages_with(prompt));
        shown["agent"].take()
    }

    #[track_caller]
    pub fn converse(&self, prompt: &str) -> Value {
        self.deliver(prompt);
        self.answers(prompt)
    }

    /// The visible text of the agent's pane.
    #[track_caller]
    pub fn screen(&self) -> String {
        self.home.tmux(&["capture-pane", "-p", "-t", &self.pane.borrow()])
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        until(&format!("{text:?} on the screen"), || self.screen().contains(text));
    }

    /// Presses keys, by their names in tmux.
    #[track_caller]
    pub fn keys(&self, keys: &[&str]) {
        self.home.tmux(&[&["send-keys", "-t", &self.pane.borrow()], keys].concat());
    }

    /// The whole group, since codex and gemini run behind a launcher.
    pub fn kill(&self) {
        let runs = self.json("sql 'SELECT pane_pid FROM runs ORDER BY started_at DESC LIMIT 1'");
        let pid = runs[0]["pane_pid"].as_i64().unwrap() as i32;
        kill_process_group(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    }

    /// Whether this command runs in the project.
    pub fn is_running(&self, command: &str) -> bool {
        let arguments = format!("{}\0", command.replace(' ', "\0"));
        fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).any(|process| {
            fs::read_to_string(process.join("cmdline")).is_ok_and(|line| line == arguments)
                && fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == self.home.project())
        })
    }

    /// How many prompts the user's own hook or extension has seen.
    pub fn user_hook_runs(&self) -> usize {
        fs::read_to_string(self.home.root.join(MARKER)).map_or(0, |log| log.lines().count())
    }

    /// Shows what a failing step left on the screens and on record, and what the model was last asked.
    fn describe(&self) {
        let tmux = |args: &[&str]| {
            finish(self.home.command("tmux").arg("-uS").arg(self.home.socket()).args(args), "").stdout
        };
        for pane in
            tmux(&["list-panes", "-a", "-F", "#{pane_id} #{cursor_x},#{cursor_y} #{pane_title}"]).lines()
        {
            eprintln!("--- pane {pane}");
            let screen = tmux(&["capture-pane", "-p", "-t", pane.split(' ').next().unwrap()]);
            let inked: Vec<_> = screen.lines().filter(|line| !line.trim().is_empty()).collect();
            eprintln!("{}", inked[inked.len().saturating_sub(20)..].join("\n"));
        }
        let shown: Value = serde_json::from_str(&self.agent("show", "--json").stdout).unwrap_or_default();
        let fields =
            ["state", "source", "text", "turns", "queued"].map(|field| shown["agent"][field].to_string());
        eprintln!("--- {}; last said {:.200}", fields.join(" "), shown["lastMessage"].to_string());
        for request in self.mock.requests().iter().rev().take(3).rev() {
            eprintln!("--- {} was answered with {:?}", request.path, request.reply);
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.describe();
        }
    }
}

/// Waits for a condition, at a slower pace than `support::eventually`.
#[track_caller]
pub fn until(what: &str, holds: impl FnMut() -> bool) {
    within(DEADLINE, what, holds);
}

#[track_caller]
pub fn until_started(what: &str, holds: impl FnMut() -> bool) {
    within(START_UP, what, holds);
}

#[track_caller]
fn within(deadline: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < deadline, "gave up waiting for {what}");
        sleep(POLL);
    }
}

fn only_loopback() -> bool {
    let devices = fs::read_to_string("/proc/net/dev").unwrap_or_default();
    devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).eq(["lo"])
}
