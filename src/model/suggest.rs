//! Every command that mu suggests, as a yank, a `Next:` hint or an error hint. They are argument
//! lists, declared in one table so that a test can parse them all, and are quoted only here.

use std::path::Path;

use super::{Backend, Pane, Vcs, Workspace, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub intent: &'static str,
    /// Each runs if the one before it succeeded.
    pub steps: Vec<Vec<String>>,
}

/// How the shell that will run a command reaches this mu and this database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shell {
    pub program: String,
    pub variables: Vec<(&'static str, String)>,
}

impl Default for Shell {
    /// The shell that has just run mu, which needs nothing added.
    fn default() -> Self {
        Self { program: "mu".into(), variables: Vec::new() }
    }
}

impl Suggestion {
    /// One line for sh, bash, zsh or fish.
    pub fn command(&self, shell: &Shell) -> String {
        let step = |words: &Vec<String>| {
            let mut quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
            if words[0] == "mu" {
                let variables =
                    shell.variables.iter().map(|(name, value)| format!("{name}={}", quote(value)));
                quoted.splice(..1, variables.chain([quote(&shell.program)]));
            }
            quoted.join(" ")
        };
        self.steps.iter().map(step).collect::<Vec<_>>().join(" && ")
    }

    pub fn spawns(&self) -> bool {
        self.steps.iter().any(|words| words.iter().take(3).eq(["mu", "agent", "spawn"]))
    }
}

pub fn go_to(pane: &Pane) -> Suggestion {
    let socket = &pane.server.socket;
    let attach = if socket.backend == Backend::Herdr { attach_herdr } else { attach_pane };
    attach(&socket.path.to_string_lossy(), &pane.id)
}

pub fn quote(word: &str) -> String {
    // Only a NUL cannot be quoted, and no argument can hold one.
    shlex::try_quote(word).map_or_else(|_| quote(&text::line(word)), Into::into)
}

macro_rules! suggestions {
    ($($name:ident($($param:ident),*) $intent:literal => $([$($word:expr),+])&&+;)+) => {
        $(pub fn $name($($param: &str),*) -> Suggestion {
            Suggestion { intent: $intent, steps: vec![$(vec![$($word.to_string()),+]),+] }
        })+

        /// The whole table, with `word` for each parameter.
        #[cfg(test)]
        pub fn every(word: &str) -> Vec<Suggestion> {
            vec![$($name($({ let $param = word; $param }),*)),+]
        }
    };
}

/// The old database's journal must not stay beside the new one.
const PUT_IN_PLACE: &str = r#"set -e; for end in "" -wal -shm; do [ ! -e "$2$end" ] || mv "$2$end" "$2.old-$$$end"; done; mv "$1" "$2""#;

suggestions! {
    demo() "Watch a demo" => ["mu", "demo"];
    init(ws) "Create a workstream" => ["mu", "workstream", "init", ws];
    set_project(ws) "Run this in the repository, on its base branch" => ["mu", "workstream", "init", ws, "--root", "."];
    workstreams() "List the workstreams" => ["mu", "workstream", "list"];
    try_teardown(ws) "See what a teardown would do" => ["mu", "workstream", "teardown", ws];
    teardown(ws) "Tear it down" => ["mu", "workstream", "teardown", ws, "--yes"];
    sweep() "Tear them down" => ["mu", "workstream", "teardown", "--empty", "--yes"];
    state(ws) "See the state" => ["mu", "state", "-w", ws];
    state_of_all() "See all of them" => ["mu", "state", "--all"];
    import(ws, file) "Import it" => ["mu", "import", file, "-w", ws];
    log_entry(ws, before) "Show the entry" => ["mu", "log", "--since", before, "-n", "1", "-w", ws];

    torn_down() "List those that were torn down" => ["mu", "workstream", "list", "--torn-down"];
    undoable() "List the latest actions" => ["mu", "undo"];
    try_undo(id) "See what undoing it would change" => ["mu", "undo", id];
    undo(id) "Undo it" => ["mu", "undo", id, "--yes"];
    undo_by_force(id) "Undo it all the same" => ["mu", "undo", id, "--yes", "--force"];
    redo(id) "Redo it" => ["mu", "undo", id, "--yes"];
    sync() "Sync now, and list the other machines" => ["mu", "sync"];
    repair(peer) "Read its file again" => ["mu", "sync", "--repair", peer];
    backup(file) "Keep a copy" => ["mu", "db", "backup", file];
    rebuild(file) "Rebuild it into a new file" => ["mu", "rebuild", file];
    look_into(db) "Look at it" => ["env", "MU_SYNC_DIR=", format!("MU_DB_PATH={db}"), "mu", "workstream", "list"];
    put_in_place(new, old) "With no mu running, put it in place" =>
        ["sh", "-c", PUT_IN_PLACE, "sh", new, old];
    import_all(file) "Bring its plans over" => ["mu", "import", file];

    doctor(ws) "Run all checks" => ["mu", "doctor", "-w", ws];
    doctor_deep() "Compare every row with its history" => ["mu", "doctor", "--deep"];
    restore_wal(db) "Switch back to WAL mode" => ["sqlite3", db, "PRAGMA journal_mode = wal"];
    list_file(path) "See its size and age" => ["ls", "-l", path];

    add_task(ws) "Plan a task" => ["mu", "task", "add", "--title", "First task", "-w", ws];
    tasks(ws) "List the tasks" => ["mu", "task", "list", "-w", ws];
    next(ws) "See what is ready" => ["mu", "task", "next", "-w", ws];
    show(ws, task) "Show the task" => ["mu", "task", "show", task, "-w", ws];
    notes(ws, task) "Read its notes" => ["mu", "task", "notes", task, "-w", ws];
    tree(ws, task) "See what blocks it" => ["mu", "task", "tree", task, "-w", ws];
    claim_self(ws, task) "Do it yourself" => ["mu", "task", "claim", task, "--self", "-w", ws];
    claim_next_self(ws) "Take the best ready task yourself" => ["mu", "task", "claim", "--next", "--self", "-w", ws];
    claim_for(ws, task, agent) "Claim it for an agent" => ["mu", "task", "claim", task, "--for", agent, "-w", ws];
    brief(ws, task, agent) "Tell the agent" => ["mu", "agent", "send", agent, brief_text(ws, task), "-w", ws];
    hand_over(ws, task, agent) "Hand it to an idle agent" =>
        ["mu", "task", "claim", task, "--for", agent, "-w", ws]
        && ["mu", "agent", "send", agent, brief_text(ws, task), "-w", ws];
    release(ws, task) "Release it" => ["mu", "task", "release", task, "-w", ws];
    close(ws, task) "Close it when done" => ["mu", "task", "close", task, "-w", ws];
    open(ws, task) "Reopen it" => ["mu", "task", "open", task, "-w", ws];
    park(ws, task) "Park it" => ["mu", "task", "park", task, "-w", ws];
    unpark(ws, task) "Unpark it" => ["mu", "task", "unpark", task, "-w", ws];
    unblock(ws, task, blocker) "Remove the edge" => ["mu", "task", "unblock", task, "--by", blocker, "-w", ws];
    delete(ws, task) "Delete it" => ["mu", "task", "delete", task, "--yes", "-w", ws];

    spawn(ws, agent) "Spawn an agent" => ["mu", "agent", "spawn", agent, "-w", ws];
    spawn_for(ws, task, agent, cli) "Spawn an agent for it" =>
        ["mu", "agent", "spawn", agent, "--cli", cli, "-w", ws]
        && ["mu", "task", "claim", task, "--for", agent, "-w", ws];
    spawn_apart_for(ws, task, agent, cli) "Spawn an agent for it, with a checkout" =>
        ["mu", "agent", "spawn", agent, "--cli", cli, "--workspace", "-w", ws]
        && ["mu", "task", "claim", task, "--for", agent, "-w", ws];
    show_agent(ws, agent) "Show the agent" => ["mu", "agent", "show", agent, "-w", ws];
    agents(ws) "List the agents" => ["mu", "agent", "list", "-w", ws];
    read(ws, agent) "Read its pane" => ["mu", "agent", "read", agent, "-n", "80", "-w", ws];
    allow(ws, agent, dialog) "Allow it, once" => ["mu", "agent", "answer", agent, "allow", "--dialog", dialog, "-w", ws];
    deny(ws, agent, dialog) "Deny it" => ["mu", "agent", "answer", agent, "deny", "--dialog", dialog, "-w", ws];
    abort(ws, agent) "End its turn" => ["mu", "agent", "abort", agent, "-w", ws];
    withdraw(ws, agent) "Take back its queued prompts" => ["mu", "agent", "withdraw", agent, "-w", ws];
    receipt(ws, agent, id) "See how the prompt stands" => ["mu", "agent", "show", agent, "--receipt", id, "-w", ws];
    respawn(ws, agent) "Bring its conversation back" => ["mu", "agent", "spawn", agent, "--resume", "-w", ws];
    adopt(ws, pane, agent) "Make an agent of it" => ["mu", "agent", "adopt", pane, "--name", agent, "-w", ws];
    wait_turn(ws, agent, turns, token) "Wait for its answer" => ["mu", "wait", format!("agent:{ws}/{agent}@{turns}#{token}")];
    wait_agent(ws, agent) "Wait for its answer" => ["mu", "agent", "wait", agent, "-w", ws];
    close_agent(ws, agent) "Close the agent" => ["mu", "agent", "close", agent, "-w", ws];
    close_keeping(ws, agent) "Close it and keep the checkout" =>
        ["mu", "agent", "close", agent, "--keep-workspace", "-w", ws];
    close_discarding(ws, agent) "Close it and move the checkout to the trash" =>
        ["mu", "agent", "close", agent, "--discard-workspace", "-w", ws];
    attach(session) "Attach the session" => ["tmux", "attach", "-t", session];
    attach_at(socket, target) "Attach the session" => ["tmux", "-S", socket, "attach", "-t", target];
    attach_pane(socket, pane) "Go to its pane" => ["env", "-u", "TMUX", "tmux", "-S", socket, "attach", "-t", pane];
    focus_herdr(socket, workspace) "Show its workspace in herdr" =>
        ["env", format!("HERDR_SOCKET_PATH={socket}"), "herdr", "workspace", "focus", workspace];
    attach_herdr(socket, pane) "Go to its pane" =>
        ["env", format!("HERDR_SOCKET_PATH={socket}"), "herdr", "agent", "attach", pane];

    execute(ws) "Run them" => ["mu", "next", "--watch", "-w", ws];
    authorise(ws, task) "Let the executor try again" => ["mu", "task", "auto", task, "-w", ws];
    take_back(ws, task) "Take it from the executor" => ["mu", "task", "auto", task, "--off", "-w", ws];
    close_by_force(ws, task) "Close it all the same" => ["mu", "task", "close", task, "--force", "-w", ws];
    decide(ws, task) "Give the decision: type, then Ctrl-D" => ["mu", "task", "close", task, "-w", ws, "--evidence", "-"];
    unpause(ws) "Let the executor go on" => ["mu", "workstream", "resume", ws];

    thread(id) "Read the thread" => ["mu", "msg", "thread", id];
    ack(ws, id) "Acknowledge it" => ["mu", "msg", "ack", id, "-w", ws];
    reply(ws, to, id) "Answer it: type, then Ctrl-D" => ["mu", "msg", "send", to, "--reply", id, "-w", ws, "-"];

    workspaces(ws) "List the workspaces" => ["mu", "workspace", "list", "-w", ws];
    free(ws, name) "Remove the checkout, keeping its work" => ["mu", "workspace", "free", name, "-w", ws];
    enter(path) "Go to the checkout" => ["cd", path];
    move_back(root, saved, path) "Restore the checkout" => ["git", "-C", root, "worktree", "move", saved, path];
    restore(saved, path) "Restore the checkout" =>
        ["mv", saved, path]
        && ["git", "-C", path, "worktree", "repair"]
        && ["git", "-C", path, "status", "--short", "--branch"];
    restore_files(saved, path) "Restore the files" => ["mv", saved, path];
    land(ws, name) "Land its work" => ["mu", "workspace", "land", name, "-w", ws];
    refresh(ws, name) "Bring it up to its base" => ["mu", "workspace", "refresh", name, "-w", ws];
    refresh_first(ws, name) "Refresh first" => ["mu", "workspace", "refresh", name, "-w", ws];
    commits(ws, name) "List its commits" => ["mu", "workspace", "commits", name, "-w", ws];
    no_commits(ws, name) "It has no commit to land" => ["mu", "workspace", "commits", name, "-w", ws];
    free_orphan(ws, name) "Move it to the trash" => ["mu", "workspace", "free", name, "-w", ws];
    free_committing(ws, name) "Commit its changes and remove it" => ["mu", "workspace", "free", name, "--commit", "-w", ws];
    trash() "See what the trash holds" => ["mu", "workspace", "purge"];
    purge() "Delete them for good" => ["mu", "workspace", "purge", "--yes"];
    purge_of(ws) "Delete them for good" => ["mu", "workspace", "purge", "--yes", "-w", ws];
    resolve(path) "Resolve it there" => ["cd", path];
    read_log(path) "Read all that it printed" => ["cat", path];
    update_submodules(root) "Bring your submodules along" => ["git", "-C", root, "submodule", "update", "--recursive"];
    cherry_pick(range) "Apply its commits here" => ["git", "cherry-pick", range];

    git_status(folder) "See the uncommitted changes" => ["git", "-C", folder, "status"];
    git_commit(folder, message) "Commit its changes" =>
        ["cd", folder] && ["git", "add", "-A"] && ["git", "commit", "-m", message];
    git_log(root, range) "See its unlanded commits" => ["git", "-C", root, "log", "--oneline", range];
    git_diff(folder, commit, file) "Show the changes" => ["git", "-C", folder, "--literal-pathspecs", "diff", commit, "--", file];
    git_diff_new(folder, file) "Show the new file" => ["git", "-C", folder, "diff", "--no-index", "--", "/dev/null", file];
    git_show(root, sha) "Show the commit" => ["git", "-C", root, "show", sha];

    jj_status(folder) "See the uncommitted changes" => ["jj", "-R", folder, "status"];
    jj_commit(folder, message) "Commit its changes" => ["cd", folder] && ["jj", "commit", format!("--message={message}")];
    jj_log(root, range) "See its unlanded commits" => ["jj", "-R", root, "log", "-r", range];
    jj_diff(folder, commit, file) "Show the changes" =>
        ["jj", "-R", folder, "diff", "--git", "--from", commit, format!("root:{}", jj_literal(file))];
    jj_show(root, sha) "Show the commit" => ["jj", "-R", root, "show", sha];
    sl_show(root, sha) "Show the commit" => ["sl", "-R", root, "show", sha];
}

/// The same intents in each program's words.
impl Vcs {
    pub fn status(self, folder: &Path) -> Suggestion {
        (if self == Self::Jj { jj_status } else { git_status })(&folder.to_string_lossy())
    }

    pub fn commit(self, folder: &Path, message: &str) -> Suggestion {
        (if self == Self::Jj { jj_commit } else { git_commit })(&folder.to_string_lossy(), message)
    }

    pub fn diff(self, folder: &Path, commit: &str, file: &str) -> Suggestion {
        (if self == Self::Jj { jj_diff } else { git_diff })(&folder.to_string_lossy(), commit, file)
    }

    pub fn show(self, root: &Path, sha: &str) -> Suggestion {
        let show = match self {
            Self::Git => git_show,
            Self::Jj => jj_show,
            Self::Sl => sl_show,
        };
        show(&root.to_string_lossy(), sha)
    }
}

/// The commits that `branch` keeps of a workspace.
pub fn unlanded(Workspace { vcs, root, base, .. }: &Workspace, branch: &str) -> Suggestion {
    match vcs {
        Vcs::Jj => jj_log(&root.to_string_lossy(), &format!("{}..{}", jj_literal(base), jj_literal(branch))),
        _ => git_log(&root.to_string_lossy(), &format!("{base}..{branch}")),
    }
}

/// A string in jj's languages.
pub fn jj_literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

/// Outside the table, since it has any number of words.
pub fn resume(words: impl IntoIterator<Item = String>) -> Suggestion {
    Suggestion {
        intent: "Go on waiting",
        steps: vec![["mu".into(), "wait".into()].into_iter().chain(words).collect()],
    }
}

/// Only ids go in, never a title: the text may be pasted into a shell that serves as an agent.
pub fn brief_text(ws: &str, task: &str) -> String {
    format!("Work on task {task} and close it when done. Its brief: mu task show {ws}/{task}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mu_step_carries_the_database_and_no_other_step_does() {
        let shell = Shell {
            program: "/opt/my bin/mu".into(),
            variables: vec![("MU_DB_PATH", "/a b/$(x).db".into())],
        };
        let command = hand_over("auth", "t", "worker-1").command(&shell);
        assert_eq!(command.matches("MU_DB_PATH='/a b/$(x).db' '/opt/my bin/mu' ").count(), 2);
        assert_eq!(enter("/a b").command(&shell), "cd '/a b'");
    }
}
