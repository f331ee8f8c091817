//! The plans, crews and questions that the tests of the verbs share.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Home, Outcome, eventually, finish};

/// `design` blocks `build`, which blocks `review`.
pub const AUTH: &str = r#"{"id":"design","title":"Design auth module","impact":80,"effortDays":2}
{"id":"build","title":"Build auth module","impact":80,"effortDays":5,"blockedBy":["design"]}
{"id":"review","title":"Review auth module","impact":60,"blockedBy":["build"]}
"#;

/// A home with that plan in the workstream `auth`.
pub fn auth() -> Home {
    let home = Home::new();
    home.import("auth", AUTH);
    home
}

/// One text field of each element of a list.
#[track_caller]
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_keys(object: &Value, keys: &str) {
    for key in keys.split_whitespace() {
        assert!(object.get(key).is_some(), "{key} is not in {object}");
    }
}

pub fn run(command: &mut Command) -> Outcome {
    finish(command, "")
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

impl Home {
    /// The names in the collection that a verb answers with.
    #[track_caller]
    pub fn names(&self, line: &str) -> Vec<String> {
        let answer = self.json(line);
        let names = each(&answer["items"], "name");
        assert_eq!(answer["count"], names.len());
        names.into_iter().map(Into::into).collect()
    }

    /// The envelope of a verb that has to fail with this code and class.
    #[track_caller]
    pub fn refused(&self, line: &str, code: i32, class: &str) -> Value {
        let outcome = self.run(&format!("--json {line}"));
        assert_eq!(outcome.stdout, "", "{line}");
        let envelope: Value = serde_json::from_str(&outcome.failed(code)).unwrap();
        assert_eq!((&envelope["error"], &envelope["exitCode"]), (&class.into(), &code.into()), "{envelope}");
        envelope
    }

    #[track_caller]
    pub fn task(&self, reference: &str) -> Value {
        self.json(&format!("task show {reference}"))["task"].take()
    }

    /// As in `OPEN/todo`.
    #[track_caller]
    pub fn standing(&self, reference: &str) -> String {
        let task = self.task(reference);
        format!("{}/{}", task["status"].as_str().unwrap(), task["substate"].as_str().unwrap())
    }

    #[track_caller]
    pub fn notes(&self, arguments: &str) -> Vec<String> {
        each(&self.json(&format!("task notes {arguments}"))["items"], "content")
            .into_iter()
            .map(Into::into)
            .collect()
    }

    pub fn try_sql(&self, sql: &str) -> Outcome {
        run(self.mu("--json sql").arg(sql))
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> Value {
        serde_json::from_str(&self.try_sql(sql).succeeded()).unwrap()
    }

    #[track_caller]
    pub fn rows_in(&self, table: &str) -> u64 {
        self.sql(&format!("SELECT count(*) AS n FROM {table}"))[0]["n"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn assert_history_folds_to_the_plan(&self) {
        let report: Value = serde_json::from_str(&self.run("doctor --deep --json").stdout).unwrap();
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "drift-deep");
        assert_eq!(check.unwrap()["status"], "ok", "{report:#}");
    }

    /// Starts a shell as an agent, and returns its pane's id.
    #[track_caller]
    pub fn spawn(&self, arguments: &str) -> String {
        self.json(&format!("agent spawn --cli sh {arguments}"))["agent"]["paneId"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn agents(&self, workstream: &str) -> Vec<String> {
        let list = self.json(&format!("agent list -w {workstream}"));
        each(&list["agents"], "name").into_iter().map(Into::into).collect()
    }

    /// Has an agent's shell run a line.
    #[track_caller]
    pub fn in_pane(&self, agent: &str, line: &str) -> Outcome {
        self.typed(line, |keys| drop(run(self.mu(&format!("agent send {agent}")).arg(keys)).succeeded()))
    }

    /// Has the shell in any tmux pane run a line.
    #[track_caller]
    pub fn in_tmux(&self, target: &str, line: &str) -> Outcome {
        self.typed(line, |keys| drop(self.tmux(&["send-keys", "-t", target, keys, "Enter"])))
    }

    #[track_caller]
    fn typed(&self, line: &str, type_in: impl FnOnce(&str)) -> Outcome {
        let folder = tempfile::tempdir_in(&self.root).unwrap();
        let at = folder.path().display();
        type_in(&format!("({line}) >{at}/out 2>{at}/err; echo $? >{at}/code"));
        let code = eventually(line, || {
            std::fs::read_to_string(folder.path().join("code")).ok()?.trim().parse().ok()
        });
        Outcome {
            code: Some(code),
            stdout: read(folder.path().join("out")),
            stderr: read(folder.path().join("err")),
        }
    }

    /// Writes a shell script into a folder of its own, which can go on `PATH`.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.root.join(format!("bin-{name}")).join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Written by a child: a file that this process has open while another test forks is "busy".
        finish(self.command("sh").args(["-c", "cat >\"$0\""]).arg(&path), &format!("#!/bin/sh\n{body}\n"))
            .succeeded();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// mu, with a script's folder first on its `PATH`.
    pub fn mu_finding(&self, script: &Path, line: &str) -> Command {
        let (_, path) = self.variables().into_iter().find(|(name, _)| *name == "PATH").unwrap();
        let mut command = self.mu(line);
        command.env("PATH", format!("{}:{path}", script.parent().unwrap().display()));
        command
    }

    /// A script that stands in for a program. `real` in its body runs the program itself.
    pub fn wrapper(&self, program: &str, body: &str) -> PathBuf {
        let real = which::which(program).unwrap();
        self.script(program, &format!("real() {{ '{}' \"$@\"; }}\n{body}", real.display()))
    }

    pub fn configure(&self, toml: &str) {
        let folder = self.root.join(".config/mu-tui");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("config.toml"), toml).unwrap();
    }

    /// Declares `--cli scripted`, an agent that reports its state and keeps each line that it gets.
    /// It runs `at_start` before it is ready, and `on_line` before it acknowledges `$line`.
    pub fn scripted(&self, at_start: &str, on_line: &str) {
        let body = format!(
            r#"{at_start}
            while mu agent report needs_input && read -r line; do
                echo "$line" >>"$HOME/heard"
                {on_line}
                mu agent report busy
            done"#
        );
        let script = self.script("scripted", &body);
        self.configure(&format!("[cli.scripted]\ncommand = 'exec {}'\nadapter = 'report'", script.display()));
    }

    /// The lines that scripted agents have got.
    pub fn heard(&self) -> Vec<String> {
        std::fs::read_to_string(self.root.join("heard")).unwrap_or_default().lines().map(Into::into).collect()
    }

    #[track_caller]
    pub fn await_state(&self, agent: &str, state: &str) -> Value {
        let shown = || self.json(&format!("agent show {agent}"))["agent"].take();
        eventually(state, || Some(shown()).filter(|agent| agent["state"] == state))
    }

    /// The ids of the private server's panes, dead ones included.
    pub fn panes(&self) -> Vec<String> {
        let list = run(self.command("tmux").arg("-S").arg(self.socket()).args(["lsp", "-aF", "#D"]));
        list.stdout.lines().map(Into::into).collect()
    }

    /// Of the private server, which need not be running.
    pub fn sessions(&self) -> Vec<String> {
        let list = run(self.command("tmux").arg("-S").arg(self.socket()).args(["ls", "-F", "#S"]));
        list.stdout.lines().map(Into::into).collect()
    }

    #[track_caller]
    pub fn about_pane(&self, pane: &str, format: &str) -> String {
        self.tmux(&["display", "-p", "-t", pane, format]).trim().into()
    }
}
