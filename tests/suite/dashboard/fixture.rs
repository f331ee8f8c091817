//! An invented project at one fixed moment. The real verbs make its plan and history, whose times are
//! then pinned; its agents are rows with no panes, and what git and tmux would say is made up.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use mu::board::detail::{Content, Topic, Turn};
use mu::board::health::Level;
use mu::board::{Check, Facts, Overlap, Probed};
use mu::model::suggest::{self, Shell};
use mu::model::{AgentState, Time, Uid, Workspace};
use mu::sys::{self, Paths};
use mu::tui::{Effect, Options};
use mu::vcs::{ChangedFile, Changes, Clash, Commit, Diff, Work};
use rusqlite::{Connection, params};

use super::driver::{self, Driver, Sources};
use crate::support::{Home, finish};

pub struct Fixture {
    driver: Driver,
    pub home: Home,
}

/// 2025-03-10 14:00 UTC.
pub const NOW: Time = Time(1_741_615_200_000);
pub const ROOT: &str = "/srv/shop";
pub const NEWEST_COMMIT: &str = "9f3c1ab09f3c1ab09f3c1ab09f3c1ab09f3c1ab0";

/// The name of each page, and the keys that lead to it from the cards.
pub const PAGES: [(&str, &str); 29] = [
    ("popup-0-commits", ")"),
    ("popup-1-agents", "!"),
    ("popup-2-tracks", "@"),
    ("popup-3-ready", "#"),
    ("popup-4-activity-log", "$"),
    ("popup-5-workspaces", "%"),
    ("popup-6-in-progress", "^"),
    ("popup-7-blocked", "&"),
    ("popup-8-recent", "*"),
    ("popup-9-doctor", "("),
    ("all-tasks", "t"),
    ("graph", "g"),
    ("forest", "g v"),
    ("wall", "w"),
    ("timeline", "T"),
    ("replay", "R , , , , , , , ,"),
    ("replay-graph", "R [ . . . g"),
    ("find", ": k e y"),
    ("needs-you", "n"),
    ("help", "?"),
    ("commands", "# Y"),
    ("drill-track", "@ Enter"),
    ("drill-task", "^ Enter"),
    ("drill-agent", "! Enter"),
    ("drill-log-entry", "$ Enter"),
    ("drill-workspace", "% Enter"),
    ("drill-diff", "% Enter Enter"),
    ("drill-commit", ") Enter"),
    ("drill-check", "( Enter"),
];

/// Id, title, impact, effort and blockers.
const PLAN: [(&str, &str, u8, f64, &[&str]); 22] = [
    ("design", "Design the auth module", 90, 2.0, &[]),
    ("spike", "Try PASETO instead of JWT", 20, 1.0, &["design"]),
    ("router", "Split the router", 50, 1.0, &[]),
    ("tls_pin", "Pin the TLS crate", 40, 0.5, &[]),
    ("schema", "Add the sessions table", 80, 2.0, &["design"]),
    ("oauth_flow", "OAuth device flow", 70, 3.0, &["design"]),
    ("rate_limit", "Limit failed logins", 60, 1.0, &["router"]),
    ("token_cache", "Cache verified tokens", 80, 1.0, &["design"]),
    ("error_pages", "Friendly 401 and 403 pages", 45, 1.0, &["router"]),
    ("csrf", "Check the origin of every form", 65, 2.0, &["router"]),
    ("migrate", "Migrate existing users", 75, 3.0, &["schema"]),
    ("logout", "Revoke on logout", 55, 1.0, &["oauth_flow", "schema"]),
    ("refresh", "Rotate refresh tokens", 60, 1.5, &["token_cache", "schema"]),
    ("audit_log", "Record every sign-in", 35, 1.0, &["schema"]),
    ("pen_test", "Commission a security review", 70, 2.0, &["logout", "refresh", "csrf"]),
    ("launch", "Launch", 100, 0.5, &["migrate", "pen_test", "rate_limit", "error_pages"]),
    ("passkeys", "Sign in with a passkey", 30, 5.0, &[]),
    ("docs_intro", "Write the introduction", 30, 1.0, &[]),
    ("docs_api", "Document the endpoints", 40, 2.0, &["docs_intro"]),
    ("docs_site", "Publish the docs", 50, 1.0, &["docs_api"]),
    ("ci_cache", "Cache dependencies in CI", 25, 1.0, &[]),
    ("lint", "Turn on the strict lints", 10, 1.0, &[]),
];

/// Name, CLI, state, text, and the minutes since it last spoke.
type Hire = (&'static str, &'static str, Option<&'static str>, Option<&'static str>, i64);

const AGENTS: [Hire; 10] = [
    ("worker-1", "pi", Some("busy"), Some("Edit src/db/user.rs"), 1),
    ("worker-2", "claude", Some("needs_permission"), Some("Bash rm -rf dist"), 2),
    ("worker-3", "codex", Some("needs_input"), Some("Five tries a minute, or ten?"), 3),
    ("worker-4", "pi", Some("error"), Some("429 Too Many Requests"), 5),
    ("worker-5", "pi", Some("busy"), None, 8),
    ("worker-6", "pi", Some("busy"), None, 1),
    ("worker-7", "pi", Some("starting"), None, 0),
    ("worker-8", "codex", Some("busy"), Some("Bash cargo test"), 20),
    ("reviewer-1", "claude", Some("needs_input"), Some("No findings in auth."), 11),
    ("scout", "sh", None, None, 50),
];

/// Minutes ago, who, and what they ran.
const STORY: [(i64, &str, &str); 16] = [
    (170, "worker-1", "task claim design"),
    (150, "worker-1", "task close design --evidence 'RFC merged'"),
    (140, "you", "task close spike --as wontfix --why 'JWT is enough'"),
    (120, "worker-2", "task claim router"),
    (95, "worker-2", "task close router"),
    (80, "worker-3", "task claim tls_pin"),
    (62, "worker-3", "task close tls_pin"),
    (55, "you", "task park passkeys --why 'After the launch'"),
    (44, "worker-1", "task claim schema"),
    (31, "worker-2", "task claim oauth_flow"),
    (28, "worker-5", "task claim token_cache"),
    (25, "worker-8", "task claim ci_cache"),
    (13, "worker-3", "task claim rate_limit"),
    (7, "reaper", "task release token_cache"),
    (6, "you", "log 'Freeze on Friday'"),
    (
        4,
        "worker-1",
        r"task note schema 'DECISION: keep **UUID** keys.\n\n- `sessions.id` is one\n- no counters'",
    ),
];

const PANE: &str = "$ npm run build\n\x1b[31merror\x1b[0m dist is not empty\n\nRun rm -rf dist? (y/n)";

const PATCH: &str = "\
diff --git a/src/db/user.rs b/src/db/user.rs
index 3b18e51..a9c4f02 100644
--- a/src/db/user.rs
+++ b/src/db/user.rs
@@ -1,4 +1,5 @@
 pub struct User {
-    pub id: i64,
+    pub id: Uuid,
+    pub sessions: Vec<Session>,
     pub email: String,
 }
@@ -40,3 +41,3 @@ impl User {
     pub fn sign_out(&mut self) {
-        self.token = None;
+        self.sessions.clear();
     }
diff --git a/migrations/7_sessions.sql b/migrations/7_sessions.sql
new file mode 100644
--- /dev/null
+++ b/migrations/7_sessions.sql
@@ -0,0 +1,40 @@
+CREATE TABLE sessions (
";

static DATABASE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut story = Story::default();
    let line = |(id, title, impact, effort, blockers): (_, _, _, _, _)| {
        serde_json::json!({"id": id, "title": title, "impact": impact, "effortDays": effort, "blockedBy": blockers})
            .to_string()
    };
    story.tell(180, "you", "import - -w auth", &PLAN.map(line).join("\n"));
    story.tell(179, "you", "task add invoices --title 'Send invoices as PDF' -w billing", "");
    story.tell(178, "you", "task add tax --title 'Charge tax by country' -w support", "");
    hire(&connect(&story.home));
    for (minutes, actor, line) in STORY {
        story.tell(minutes, actor, &format!("{line} -w auth"), "");
    }
    // worker-5 has been reaped. The server of worker-6 has gone, which nobody has noticed yet.
    let deaths = format!(
        "UPDATE runs SET seen_at = state_since;
         DELETE FROM agents WHERE name = 'worker-5';
         UPDATE runs SET ended_at = '{}', end_cause = 'died', exit = 'signal 9' WHERE name = 'worker-5';
         INSERT INTO run_losses SELECT token, uid FROM runs, tasks WHERE name = 'worker-5' AND local_id = 'token_cache';
         UPDATE runs SET server_pid = {} WHERE name = 'worker-6'",
        ago(7),
        i32::MAX
    );
    connect(&story.home).execute_batch(&deaths).unwrap();
    story.database()
});

/// The dashboard on the workstream `auth`, with `billing` and `support` behind it.
pub fn dashboard() -> Fixture {
    dashboard_with(|_| {})
}

pub fn dashboard_with(change: impl FnOnce(&mut Options)) -> Fixture {
    open(&DATABASE, "auth", change)
}

/// A dashboard on nothing but what this command makes of the workstream `ledger`.
pub fn dashboard_after(line: &str, input: &str) -> Fixture {
    let mut story = Story::default();
    story.tell(30, "you", &format!("{line} -w ledger"), input);
    open(&story.database(), "ledger", |_| {})
}

impl Fixture {
    /// Runs a verb in `auth`, and shows the outcome.
    pub fn change(&mut self, line: &str) -> &mut Self {
        self.home.ok(&format!("{line} -w auth"));
        self.reload();
        self
    }

    pub fn report(&mut self, agent: &str, state: &str) -> Vec<Effect> {
        let sql = "UPDATE runs SET state = ?2, state_since = ?3, seen_at = ?3 WHERE name = ?1";
        self.tables().execute(sql, params![agent, state, self.now]).unwrap();
        self.reload()
    }

    pub fn tables(&self) -> Connection {
        connect(&self.home)
    }
}

impl Deref for Fixture {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        &self.driver
    }
}

impl DerefMut for Fixture {
    fn deref_mut(&mut self) -> &mut Driver {
        &mut self.driver
    }
}

fn open(database: &[u8], tab: &str, change: impl FnOnce(&mut Options)) -> Fixture {
    let home = Home::new();
    std::fs::create_dir(home.state()).unwrap();
    std::fs::write(home.db(), database).unwrap();
    let mut options = driver::options(Paths::in_folder(home.state()), tab);
    change(&mut options);
    let mut sources = Sources::new(&options.paths);
    (sources.facts, sources.invented) = (facts(tab == "auth"), invented);
    Fixture { driver: Driver::new(&options, sources, Shell::default(), NOW), home }
}

/// Commands, each with the real time at which it had ended and the time at which it is to have run.
struct Story {
    home: Home,
    times: Vec<(Time, Time)>,
}

impl Default for Story {
    fn default() -> Self {
        Self { home: Home::new(), times: Vec::new() }
    }
}

impl Story {
    fn tell(&mut self, minutes: i64, actor: &str, line: &str, input: &str) {
        finish(self.home.mu(line).env("MU_AGENT_NAME", actor), input).succeeded();
        self.times.push((sys::now(), ago(minutes)));
    }

    fn database(self) -> Vec<u8> {
        let db = connect(&self.home);
        let columns = [
            ("workstreams", "created_at"),
            ("tasks", "created_at"),
            ("tasks", "updated_at"),
            ("tasks", "claimed_at"),
            ("tasks", "closed_at"),
            ("task_notes", "created_at"),
            ("ops", "created_at"),
        ];
        for (real, pinned) in self.times {
            let sql = "UPDATE ops SET hlc = (?1 << 16) + seq, group_id = ?1,
                payload = replace(payload, created_at, ?4) WHERE created_at BETWEEN ?2 AND ?3";
            db.execute(sql, params![pinned.0, NOW, real, pinned]).unwrap();
            for (table, column) in columns {
                let sql = format!("UPDATE {table} SET {column} = ? WHERE {column} BETWEEN ? AND ?");
                db.execute(&sql, [pinned, NOW, real]).unwrap();
            }
        }
        db.execute_batch(
            "UPDATE runs SET socket = '/nowhere/tmux'; UPDATE workstream_places SET socket = NULL",
        )
        .unwrap();
        drop(db);
        std::fs::read(self.home.db()).unwrap()
    }
}

fn connect(home: &Home) -> Connection {
    let db = Connection::open(home.db()).unwrap();
    db.execute_batch("PRAGMA synchronous = OFF").unwrap();
    db
}

fn ago(minutes: i64) -> Time {
    Time(NOW.0 - minutes * 60_000)
}

fn auth() -> Uid {
    Uid::ROOT.child("auth", 0)
}

fn checkout(name: &str) -> String {
    format!("/srv/state/workspaces/auth/{name}")
}

/// Process 1 stands for the server and the panes, since it is always there.
fn hire(db: &Connection) {
    for (token, (name, cli, state, text, minutes)) in (1i64..).zip(AGENTS) {
        db.execute(
            "INSERT INTO runs (token, workstream, name, cli, harness, cwd, socket, server_pid, pane_id, pane_pid,
               pane_tty, state, detail, state_since, seen_at, started_at)
             VALUES (?1, ?2, ?3, ?4, nullif(?4, 'sh'), ?5, '/nowhere/tmux', 1, '%' || ?1, 1, '/dev/null', ?6, ?7, ?8, ?8, ?9)",
            params![token, auth(), name, cli, checkout(name), state, text, ago(minutes), ago(175)],
        )
        .unwrap();
    }
    let rest = format!(
        "INSERT INTO agents (workstream_id, name, cli, pane_id, role, created_at, run)
           SELECT 1, name, cli, pane_id, iif(name LIKE 'rev%', 'read-only', 'full-access'), started_at, token FROM runs;
         INSERT INTO vcs_workspaces (backend, is_ready, workstream_id, name, path, root, branch, base, parent_ref, created_at)
           SELECT 'git', 1, 1, name, cwd, '{ROOT}', 'mu/auth/' || name, 'main', '{}', started_at FROM runs WHERE token IN (1, 2, 3, 5);
         REPLACE INTO workstream_places (backend, workstream, root, base) VALUES ('git', {}, '{ROOT}', 'main')",
        commits()[2].sha,
        auth().0
    );
    db.execute_batch(&rest).unwrap();
}

fn commit(sha: &str, minutes: i64, author: &str, subject: &str) -> Commit {
    Commit { sha: sha.repeat(5), at: ago(minutes), author: author.into(), subject: subject.into() }
}

fn commits() -> Vec<Commit> {
    vec![
        commit(&NEWEST_COMMIT[..8], 62, "worker-3", "Pin the TLS crate"),
        commit("51d07e2c", 95, "worker-2", "Split the router"),
        commit("c08aa417", 150, "worker-1", "Add the auth RFC"),
        commit("7be2d940", 3000, "Ada", "Show the basket on every page"),
        commit("e41f6b85", 30_000, "Ada", "Start the shop"),
    ]
}

fn facts(has_trouble: bool) -> Facts {
    fn known<T>(value: T) -> Probed<T> {
        Probed { value: Some(value), failure: None }
    }
    let changes = |name, [ahead, behind, dirty, added, removed]: [usize; 5]| {
        (
            PathBuf::from(checkout(name)),
            known(Changes { ahead, behind, dirty, added, removed, ..Changes::default() }),
        )
    };
    let checkouts = [
        changes("worker-1", [2, 2, 1, 212, 40]),
        changes("worker-2", [2, 1, 0, 88, 9]),
        changes("worker-3", [1, 12, 0, 31, 2]),
        changes("worker-5", [0, 0, 3, 17, 0]),
    ];
    let trash = Check::new("trash", "empty", "A checkout that held work is kept here until you delete it.")
        .unless(!has_trouble, Level::Note, "1 checkout, 12 MB")
        .with([suggest::list_file("/srv/state/trash")]);
    let workspace = |name: &str| {
        let (workstream, path) = ("auth".into(), checkout(name).into());
        Arc::new(Workspace {
            workstream,
            name: name.into(),
            path,
            base: "main".into(),
            branch: format!("mu/auth/{name}"),
            ..Workspace::default()
        })
    };
    let files = vec!["src/db/user.rs".to_owned()];
    let clash = Clash { overlap: files.clone(), conflicts: Some(files) }.into();
    let conflict =
        Overlap { own: workspace("worker-1"), other: Some(workspace("worker-3")), clash, since: ago(4) };
    Facts {
        overlaps: Arc::new(has_trouble.then_some(conflict).into_iter().collect()),
        checkouts: checkouts.into(),
        commits: [(auth(), known(commits()))].into(),
        checks: vec![Check::new("tmux", "tmux 3.5", "Install tmux."), trash],
        ..Facts::default()
    }
}

fn invented(topic: &Topic) -> Option<Content> {
    let file = |path: &str, lines, is_uncommitted| ChangedFile {
        path: path.into(),
        is_untracked: Option::is_none(&lines),
        lines,
        is_uncommitted,
    };
    let turn = |minutes, state, text: &str| Turn { since: ago(minutes), state, detail: Some(text.into()) };
    Some(match topic {
        Topic::Task(..) | Topic::Entry(_) | Topic::Lanes(_) | Topic::Find(_) | Topic::Past(..) => {
            return None;
        }
        Topic::Messages(_) | Topic::Thread(_) => return None,
        Topic::Wall(runs) => {
            Content::Wall(runs.iter().map(|&run| (run, Ok(mu::mux::wall::rows(PANE)))).collect())
        }
        Topic::Run(_) => Content::Run {
            turns: vec![
                turn(9, AgentState::Busy, "Bash npm run build"),
                turn(2, AgentState::NeedsPermission, "Bash rm -rf dist"),
            ],
            usage: Default::default(),
            screen: Ok(PANE.into()),
        },
        Topic::Work(workspace) => {
            let commits = vec![
                commit("a9c4f02d", 10, "worker-1", "Give users their sessions"),
                commit("3b18e51f", 30, "worker-1", "Add the sessions table"),
            ];
            let files = vec![
                file("migrations/7_sessions.sql", Some((40, 0)), false),
                file("src/db/user.rs", Some((172, 40)), true),
            ];
            Content::Work(workspace.clone().into(), Work { fork: workspace.fork.clone(), commits, files })
        }
        Topic::Diff(_, diff) => {
            let head = match diff {
                Diff::Commit(sha) => {
                    format!("commit {sha}\nAuthor: Ada <you@example.invalid>\n\n    A subject\n\n")
                }
                _ => String::new(),
            };
            let columns: String = (1..40).map(|number| format!("+  column_{number} TEXT,\n")).collect();
            Content::Diff(format!("{head}{PATCH}{columns}"))
        }
    })
}
