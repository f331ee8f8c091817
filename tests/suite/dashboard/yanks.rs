//! Every command that a real page offers parses, and does what it says in a plain shell.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use clap::Parser;
use mu::board::Facts;
use mu::model::suggest::Shell;
use mu::store::Db;
use mu::sys::{self, Paths};
use mu::tui::Effect;

use super::driver::{Driver, Sources, options};
use super::pty::{Pty, until};
use crate::support::{Home, MU, finish};

const ODD: &str = "it's \"odd\" $(touch ran) `touch ran` \\ *;\n#{x} ~";

/// A crew whose state folder, repository, titles and files all have odd names.
struct Site {
    home: Home,
    shell: &'static str,
    paths: Paths,
    project: PathBuf,
}

impl Site {
    fn new(shell: &'static str) -> Self {
        let home = Home::with_repository();
        let (paths, project) =
            (Paths::in_folder(home.root.join(format!("state {ODD}"))), home.root.join(ODD));
        home.git(&home.root, &["clone", "--quiet", "project", ODD]);
        let site = Self { home, shell, paths, project };
        site.mu("workstream init auth", "");
        let task = |id: &str| {
            let blockers = if id == "blocked" { vec!["active"] } else { vec![] };
            serde_json::json!({"id": id, "title": format!("{id} {ODD}"), "note": format!("note {ODD}"), "blockedBy": blockers})
                .to_string()
        };
        site.mu("import - -w auth", &["ready", "active", "blocked", "parked", "done"].map(task).join("\n"));
        for line in [
            "agent spawn idle --cli sh",
            "agent spawn asker --cli sh --workspace",
            "agent spawn gone --cli sh --workspace",
            "agent close gone --keep-workspace",
            "task claim active --for asker",
            "agent spawn victim --cli sh",
            "task claim ready --for victim",
            "agent send victim 'echo last words; exit 9'",
            "task park parked",
            "task close done",
        ] {
            site.mu(&format!("{line} -w auth"), "");
        }
        let is_reaped = |_: &String| !site.agents().contains(&"victim".into());
        until("the victim to be reaped", || site.mu("agent list -w auth", ""), is_reaped);
        for (agent, state) in [("idle", "needs_input"), ("asker", "needs_permission")] {
            finish(site.command(&format!("agent report {state}")).env("MU_AGENT_NAME", agent), "")
                .succeeded();
        }
        site.home.commit(&site.checkout("asker"), "work.txt", "committed work\n", ODD);
        std::fs::write(site.checkout("asker").join("README.md"), "uncommitted work\n").unwrap();
        std::fs::write(site.checkout("asker").join(ODD), "untracked work\n").unwrap();
        site.home.commit(&site.checkout("gone"), "left.txt", "left behind\n", "Left behind");
        site
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.home.mu(line);
        command.env("MU_STATE_DIR", &self.paths.state).current_dir(&self.project);
        command
    }

    #[track_caller]
    fn mu(&self, line: &str, input: &str) -> String {
        finish(&mut self.command(line), input).succeeded()
    }

    fn db(&self) -> Db {
        Db::open(&self.paths.db).unwrap()
    }

    fn checkout(&self, name: &str) -> PathBuf {
        let db = self.db();
        db.workspace(&db.workstream("auth").unwrap(), name).unwrap().path
    }

    /// As in "active idle": its substate and its owner.
    fn task(&self, name: &str) -> String {
        let db = self.db();
        let task = db.task(&db.workstream("auth").unwrap(), name).unwrap();
        format!("{} {}", task.state.substate, task.owner.unwrap_or_default()).trim().into()
    }

    fn agents(&self) -> Vec<String> {
        self.db().agents().unwrap().into_iter().map(|agent| agent.run.name).collect()
    }

    fn dashboard(&self) -> Driver {
        let (db, mut sources) = (self.db(), Sources::new(&self.paths));
        sources.facts = Facts::gather(&db, &self.paths, &db.workstreams().unwrap()).unwrap();
        let shell = Shell { program: MU.into(), ..self.paths.plain_shell() };
        let mut driver = Driver::new(&options(self.paths.clone(), "auth"), sources, shell, sys::now());
        driver.resize(60, 8);
        driver
    }

    /// The user's shell, somewhere else, with none of mu's variables.
    fn plain(&self, line: &str) -> Command {
        let mut command = self.home.command(self.shell);
        for (name, _) in self.home.variables().into_iter().filter(|(name, _)| name.starts_with("MU_")) {
            command.env_remove(name);
        }
        command.args(["-c", line]).current_dir(&self.home.root);
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        let outcome = finish(&mut self.plain(line), "");
        assert_eq!(outcome.code, Some(0), "{line}\n{outcome:#?}");
        outcome.stdout
    }
}

/// What `y` and each line of `Y` copy here, in each row below, and in what those open.
fn collect(mu: &mut Driver, found: &mut BTreeSet<String>, depth: usize) {
    let mut last = None;
    while let [Effect::Copy(canonical)] = &mu.press("y")[..] {
        let here = Some((canonical.clone(), mu.selected(), mu.rows().swap_remove(6)));
        if std::mem::replace(&mut last, here.clone()) == here {
            return;
        }
        let (_, choices) = mu.after("Y").position();
        assert_eq!(mu.copied("y"), *canonical);
        found.insert(canonical.clone());
        found.extend((1..choices).map(|choice| mu.copied(&format!("Y {} Enter", "j ".repeat(choice)))));
        if mu.selected().is_empty() {
            return;
        }
        if depth > 0 {
            collect(mu.after("Enter"), found, depth - 1);
            mu.press("Esc");
        }
        mu.press("j");
    }
}

/// The words of each step, less the variables, with mu called by its short name.
fn steps(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line).unwrap();
    let step = |words: &[String]| {
        let words = words.iter().skip_while(|word| word.starts_with("MU_"));
        words.map(|word| if word == MU { "mu".into() } else { word.clone() }).collect()
    };
    words.split(|word| word == "&&").map(step).collect()
}

/// Runs the command and checks its effect, which it then takes back. Returns what kind it was.
fn check(site: &Site, line: &str) -> &'static str {
    let steps = steps(line);
    for step in steps.iter().filter(|step| step[0] == "mu") {
        mu::cli::Cli::try_parse_from(step).unwrap_or_else(|error| panic!("{line}: {error}"));
    }
    let prints = |kind, words: &str| {
        let printed = site.run(line);
        assert!(printed.contains(words), "no {words:?} from {line}\n{printed}");
        kind
    };
    let moves = |kind, task: &str, to: &str, back: &[&str]| {
        let before = site.task(task);
        site.run(line);
        assert_eq!(site.task(task), to, "{line}");
        back.iter().for_each(|verb| drop(site.mu(&format!("task {verb} {task} -w auth"), "")));
        assert_eq!(site.task(task), before);
        kind
    };
    let shows = |agent: &str, words: &str| {
        until(words, || site.mu(&format!("agent read {agent} -w auth"), ""), |pane| pane.contains(words))
    };
    match steps[0].iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["mu", "task", "show", task, ..] => prints("show", &format!("{task} it's \"odd\" $(touch ran)")),
        ["mu", "task", "notes", ..] => prints("notes", "note it's \"odd\""),
        ["mu", "task", "tree", task, ..] => prints("tree", task),
        ["mu", "task", "claim", task, "--self", ..] => moves("claim", task, "active", &["release"]),
        ["mu", "task", "claim", task, "--for", agent, ..] => {
            moves("", task, &format!("active {agent}"), &["release"]);
            shows(agent, &format!("Work on task {task}"));
            finish(site.command("agent report needs_input").env("MU_AGENT_NAME", agent), "").succeeded();
            "hand over"
        }
        ["mu", "task", "park", task, ..] => moves("park", task, "parked", &["unpark"]),
        ["mu", "task", "unpark", task, ..] => moves("unpark", task, "todo", &["park"]),
        ["mu", "task", "open", task, ..] => moves("open", task, "todo", &["close"]),
        ["mu", "task", "close", task, ..] => {
            moves("close", task, "done asker", &["open", "claim --for asker"])
        }
        ["mu", "task", "release", task, ..] => moves("release", task, "todo", &["claim --for asker"]),
        ["mu", "log", "--since", before, ..] => {
            prints("log", &(before.parse::<u32>().unwrap() + 1).to_string())
        }
        ["mu", "doctor", ..] => prints("doctor", "tmux"),
        ["mu", "agent", "show", agent, ..] => prints("agent show", agent),
        ["mu", "agent", "read", "victim", ..] => prints("read the dead", "last words"),
        ["mu", "agent", "read", agent, ..] => {
            site.home.tmux(&[
                "send-keys",
                "-t",
                &format!("mu-auth:{agent}"),
                &format!("# I am {agent}"),
                "Enter",
            ]);
            shows(agent, &format!("I am {agent}"));
            prints("read", &format!("I am {agent}"))
        }
        ["mu", "agent", "spawn", agent, ..] => {
            moves("", &steps[1][3], &format!("active {agent}"), &["release"]);
            assert!(site.checkout(agent).join("README.md").exists());
            site.mu(&format!("agent close {agent} -w auth"), "");
            "spawn"
        }
        ["mu", "agent", "close", agent, ref flags @ ..] => {
            let checkout = (agent == "asker").then(|| site.checkout(agent));
            let outcome = finish(&mut site.plain(line), "");
            if checkout.is_some() && flags[0] != "--discard-workspace" {
                assert!(
                    outcome.failed(4).contains("--keep-workspace") && site.agents().contains(&agent.into())
                );
                return "close refused";
            }
            outcome.succeeded();
            assert!(!site.agents().contains(&agent.into()) && checkout.is_none_or(|folder| !folder.exists()));
            "agent close"
        }
        ["mu", "workspace", "free", name, ..] => {
            let checkout = site.checkout(name);
            site.run(line);
            assert!(!checkout.exists());
            "free"
        }
        ["cd", folder] => {
            assert_eq!(site.run(&format!("{line} && pwd")), format!("{folder}\n"));
            assert!(["asker", "gone"].iter().any(|name| site.checkout(name).to_str() == Some(folder)));
            "cd"
        }
        [.., file] if file.ends_with(ODD) => {
            // Outside the index, git says with its exit code that there is a difference.
            let outcome = finish(&mut site.plain(line), "");
            assert!(
                outcome.stdout.contains("untracked work") && matches!(outcome.code, Some(0 | 1)),
                "{line}"
            );
            "diff"
        }
        ["git", "-C", _, "show", sha] => prints("commit", &format!("commit {sha}")),
        ["mu", "workspace", "commits", name, ..] => {
            prints("unlanded", if name == "asker" { "it's" } else { "" })
        }
        ["mu", "workspace", "land", name, ..] => prints("land", &format!("Landed 1 commit of {name}")),
        ["git", "-C", folder, .., "--", _] if folder.ends_with("gone") => prints("diff", "+left behind"),
        ["git", .., "--", "work.txt"] => prints("diff", "+committed work"),
        ["git", .., "--", "." | "README.md"] => prints("diff", "+uncommitted work"),
        ["env", .., "attach", "-t", pane] => {
            let mut client = Pty::start(&site.plain(line));
            let shown = || site.home.tmux(&["list-clients", "-F", "#{pane_id}"]);
            until(line, shown, |shown| shown.lines().any(|shown| shown == pane));
            site.home.tmux(&["detach-client", "-s", "mu-auth"]);
            assert_eq!(client.exit_code(), 0);
            "attach"
        }
        _ => panic!("nothing checks {line}"),
    }
}

/// Doctor has more to offer once something is wrong.
fn check_remedies(site: &Site) {
    site.mu("agent spawn lost --cli sh --workspace -w auth", "");
    site.mu("agent close lost --keep-workspace -w auth", "");
    std::fs::remove_dir_all(site.checkout("lost")).unwrap();
    let mut mu = site.dashboard();
    site.run(&mu.after("(").find("ws-rows").copied("y"));
    assert!(!site.mu("workspace list -w auth", "").contains("lost"));
    site.run(&mu.after("Esc").find("trash").copied("y"));
    let restored = site.db().trash().unwrap().remove(0).was.path;
    assert!(site.home.git(&restored, &["diff"]).contains("+uncommitted work"));
}

fn check_all(shell: &'static str) {
    let (site, mut found) = (Site::new(shell), BTreeSet::new());
    let mut mu = site.dashboard();
    for page in ") ! @ # $ % ^ & * ( t g n".split(' ') {
        collect(mu.after(page), &mut found, if "$(".contains(page) { 0 } else { 2 });
        mu.press("Esc");
    }
    // What cannot be taken back comes last.
    let mut lines: Vec<_> = found.into_iter().collect();
    lines.sort_by_key(|line| {
        ["--discard-workspace", "agent close", "workspace free", "workspace land"]
            .map(|last| line.contains(last))
    });
    let kinds: BTreeSet<_> = lines.iter().map(|line| check(&site, line)).collect();
    let expected = "agent close, agent show, attach, cd, claim, close, close refused, commit, diff, doctor, free, \
        hand over, land, log, notes, open, park, read, read the dead, release, show, spawn, tree, unlanded, unpark";
    assert_eq!(Vec::from_iter(kinds).join(", "), expected);
    check_remedies(&site);
    assert!(
        walkdir::WalkDir::new(&site.home.root).into_iter().flatten().all(|entry| entry.file_name() != "ran")
    );
}

#[test]
fn every_copied_command_works_in_sh() {
    check_all("sh");
}

#[test]
fn every_copied_command_works_in_bash() {
    check_all("bash");
}

#[test]
fn every_copied_command_works_in_fish() {
    check_all("fish");
}

#[test]
fn a_copied_command_means_the_same_whatever_paths_the_shell_exports() {
    let home = Home::new();
    let theirs = home.root.join("theirs");
    for paths in [Paths::in_folder(home.root.join("folder")), Paths::of_database(home.root.join("alone.db"))]
    {
        let shell = Shell { program: MU.into(), ..paths.plain_shell() };
        let mut command = home.command("sh");
        command.args(["-c", &mu::model::suggest::init("auth").command(&shell)]);
        finish(command.env("MU_STATE_DIR", &theirs).env("MU_DB_PATH", theirs.join("x.db")), "").succeeded();
        assert!(paths.db.exists() && paths.state.exists() && !theirs.exists());
    }
}
