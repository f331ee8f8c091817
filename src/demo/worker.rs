//! A scripted agent. It claims, edits, notes, commits and closes with the same verbs as a real one.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crossterm::style::Stylize;
use rustix::process::{Signal, getpid, kill_process};
use serde_json::Value;

use super::stage::Stage;
use crate::model::Result;

pub const WORKERS: [&str; 4] = ["worker-1", ASKS, DIES, "worker-4"];
/// It takes no task of its own accord, and so is there to be handed one.
pub const REVIEWER: &str = "reviewer-1";
const ASKS: &str = "worker-2";
pub const DIES: &str = "worker-3";

const FINDINGS: [&str; 4] = [
    "DECISION: keep UUID keys, since they leak no order",
    "VERIFIED: the old sessions still load",
    "DECISION: fail closed if the store is down",
    "NEXT: the timeout should come from the config",
];

struct Worker<'a> {
    stage: &'a Stage,
    name: &'a str,
    /// The lines typed into its pane. A worker without a pane has none, and is no agent.
    typed: Option<Receiver<String>>,
    folder: PathBuf,
    finished: usize,
}

pub fn in_pane(stage: &Stage, name: &str) -> Result<()> {
    let (lines, typed) = mpsc::channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(std::io::Result::ok).try_for_each(|line| lines.send(line))
    });
    println!("{} is a script of mu's demo. It calls no model.\n", name.bold());
    Worker { stage, name, typed: Some(typed), folder: std::env::current_dir()?, finished: 0 }.work()
}

pub fn without_pane(stage: &Stage, name: &str) -> Result<()> {
    Worker { stage, name, typed: None, folder: stage.project(), finished: 0 }.work()
}

impl Worker<'_> {
    fn work(mut self) -> Result<()> {
        loop {
            // A step fails when the user has taken the task away, which is no reason to stop.
            match self.next_task().and_then(|task| self.carry_out(&task)) {
                Ok(()) => self.finished += 1,
                Err(_) => self
                    .report("needs_input", "Nothing is ready for me.")
                    .and_then(|()| self.stage.pause(2.0))?,
            }
        }
    }

    fn next_task(&self) -> Result<Value> {
        if let Some(typed) = self.typed.as_ref().filter(|_| self.name == REVIEWER) {
            loop {
                self.report("needs_input", "No findings in auth.")?;
                typed.recv().map_err(std::io::Error::other)?;
                if let Some(task) = self.mu(&["me", "tasks"])?["items"].get(0) {
                    return Ok(task.clone());
                }
            }
        }
        let own = self.typed.is_none().then_some("--self");
        // The task that it dies on is one that nobody hurries to take up, so the death stays in view.
        let which = if self.will_die() { "cookies" } else { "--next" };
        Ok(self.mu(&[&["task", "claim", which], own.as_slice()].concat())?["task"].take())
    }

    fn will_die(&self) -> bool {
        self.name == DIES && self.typed.is_some() && !self.stage.root.join("died").exists()
    }

    fn carry_out(&self, task: &Value) -> Result<()> {
        let (id, title) =
            (task["name"].as_str().unwrap_or_default(), task["title"].as_str().unwrap_or_default());
        let pace = 1.6 + (title.len() % 5) as f64 * 0.25;
        self.show(format!("\n{} {title}", format!("{id}:").cyan().bold()));
        self.step(&format!("Read docs/{id}.md"), pace)?;
        let has_checkout = self.stage.has_git && self.folder != self.stage.project();
        let file = if has_checkout {
            self.stage.write_code(&self.folder, id, title)?
        } else {
            format!("src/{id}.rs")
        };
        self.git(has_checkout, &["add", "--intent-to-add", "."])?;
        self.step(&format!("Edit {file}"), pace)?;
        if self.name == ASKS && self.finished.is_multiple_of(4) {
            self.ask("Bash rm -rf dist")?;
        }
        self.correspond(id)?;
        self.mu(&[
            "task",
            "note",
            id,
            &format!("{}\nFILES: {file}", FINDINGS[title.len() % FINDINGS.len()]),
        ])?;
        self.step("Bash cargo test", pace * 1.5)?;
        if self.will_die() {
            std::fs::write(self.stage.root.join("died"), "")?;
            self.show("fatal: out of memory".red().to_string());
            kill_process(getpid(), Signal::KILL).map_err(std::io::Error::from)?;
        }
        self.show(format!("  test result: {}. {} passed", "ok".green(), 20 + title.len()));
        self.git(has_checkout, &["commit", "--quiet", "--all", "-m", title])?;
        self.step("Bash git commit", pace)?;
        if has_checkout {
            self.mu(&["workspace", "land", self.name])?;
        }
        self.mu(&["task", "close", id, "--evidence", &format!("{} tests pass", 20 + title.len())]).map(drop)
    }

    /// It answers the questions that it has got, and asks the next worker one.
    fn correspond(&self, task: &str) -> Result<()> {
        let Some(place) = WORKERS.iter().position(|name| *name == self.name).filter(|_| self.typed.is_some())
        else {
            return Ok(());
        };
        for message in self.mu(&["msg", "inbox", "--unacked"])?["items"].as_array().into_iter().flatten() {
            let (id, sender) = (message["id"].to_string(), message["from"].as_str().unwrap_or_default());
            if message["replyTo"].is_null() {
                // Whoever asked may have died since.
                let _ = self.mu(&[
                    "msg",
                    "send",
                    sender,
                    &format!("No, I am in src/{task}.rs. Go ahead."),
                    "--reply",
                    &id,
                ]);
            }
            self.mu(&["msg", "ack", &id])?;
        }
        let (next, question) =
            (WORKERS[(place + 1) % WORKERS.len()], format!("Does your work touch src/{task}.rs?"));
        let _ = self.mu(&["msg", "send", next, &question]);
        Ok(())
    }

    /// Any answer in the pane will do, and so will none.
    fn ask(&self, what: &str) -> Result<()> {
        let Some(typed) = &self.typed else { return Ok(()) };
        self.show(format!(
            "\n  {} {what}\n  Press Enter to allow it. In this demo it goes ahead after 30 s.",
            "Allow?".yellow().bold()
        ));
        self.report("needs_permission", what)?;
        let _ = typed.recv_timeout(Duration::from_secs(30));
        Ok(())
    }

    fn step(&self, what: &str, seconds: f64) -> Result<()> {
        self.show(format!("{} {what}", "●".green()));
        self.report("busy", what)?;
        self.stage.pause(seconds)
    }

    fn report(&self, state: &str, text: &str) -> Result<()> {
        self.typed
            .iter()
            .try_for_each(|_| self.stage.mu(None, &["agent", "report", state, "--text", text], "").map(drop))
    }

    fn mu(&self, args: &[&str]) -> Result<Value> {
        let answer = self.stage.mu(self.typed.is_none().then_some(self.name), args, "")?;
        self.show(format!("$ mu {}", args[..args.len().min(3)].join(" ")).dim().to_string());
        Ok(answer)
    }

    fn git(&self, has_checkout: bool, args: &[&str]) -> Result<()> {
        if has_checkout { self.stage.git(&self.folder, self.name, args).map(drop) } else { Ok(()) }
    }

    fn show(&self, line: String) {
        if self.typed.is_some() {
            println!("{line}");
        }
    }
}
