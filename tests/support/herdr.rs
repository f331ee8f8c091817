//! A stand-in for a herdr server, written from its published socket schema. It is not herdr. Its
//! terminals are the panes of the home's tmux server: `w2:p7` is `%7`. Like herdr, it closes a pane whose
//! first process ends, and says nothing of cursors, terminals or exit statuses.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Map, Value, json};

use super::{Home, finish};

pub struct Herdr {
    pub socket: PathBuf,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub requests: Vec<Value>,
    /// By method, or `*`: a line that is sent in place of the answer, after the request was carried out.
    pub answers: HashMap<&'static str, &'static str>,
    /// By a workspace's id, or by a pane's name in tmux.
    pub tokens: HashMap<String, Map<String, Value>>,
    /// What it has detected in every pane.
    pub status: Option<&'static str>,
    /// Whether the user has scrolled every pane back.
    pub is_scrolled: bool,
    labels: HashMap<String, Value>,
    environment: Vec<(&'static str, String)>,
    tmux: PathBuf,
    workspaces: usize,
    is_stopped: bool,
}

type Answer = Result<Value, (&'static str, String)>;

/// Each method's parameters. Those with a `!` are required.
const METHODS: [(&str, &str); 18] = [
    ("ping", ""),
    ("session.snapshot", ""),
    ("workspace.create", "cwd label env focus"),
    ("workspace.get", "!workspace_id"),
    ("workspace.rename", "!workspace_id !label"),
    ("workspace.report_metadata", "!workspace_id !source !tokens"),
    ("tab.rename", "!tab_id !label"),
    ("layout.apply", "workspace_id tab_id tab_label focus !root"),
    ("pane.list", "workspace_id"),
    ("pane.get", "!pane_id"),
    ("pane.focus", "!pane_id"),
    ("pane.close", "!pane_id"),
    ("pane.process_info", "pane_id"),
    ("pane.move", "!pane_id !destination focus"),
    ("pane.read", "!pane_id !source lines format strip_ansi"),
    ("pane.send_input", "!pane_id text keys"),
    ("pane.send_keys", "!pane_id !keys"),
    ("pane.report_metadata", "!pane_id !source tokens"),
];
/// Gives a pane herdr's variables in place of tmux's. `$0` is its workspace.
const ENTER: &str = r#"export HERDR_ENV=1 HERDR_WORKSPACE_ID=$0 HERDR_PANE_ID=$0:p${TMUX_PANE#%}
    unset TMUX TMUX_PANE; exec "$@""#;
const PANE: &str = "#{pane_id}\t#S\t#{window_id}\t#{pane_pid}\t#{pane_current_command}\t#{pane_height}\t\
    #{pane_current_path}\t#{?#{==:#{pane_title},#{host}},,#{pane_title}}";

impl Herdr {
    /// As the session `name`, where herdr would put its socket.
    pub fn start(home: &Home, name: &str) -> Self {
        let socket = home.root.join(".config/herdr/sessions").join(name).join("herdr.sock");
        std::fs::create_dir_all(socket.parent().unwrap()).unwrap();
        let mut environment = home.variables();
        environment.retain(|(name, _)| !name.starts_with("MU_"));
        environment.push(("HERDR_SOCKET_PATH", socket.to_str().unwrap().into()));
        let state = State { environment, tmux: home.socket(), ..State::default() };
        let (listener, state) = (UnixListener::bind(&socket).unwrap(), Arc::new(Mutex::new(state)));
        let shared = state.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut line = String::new();
                let _ = BufReader::new((&stream).take(1 << 20)).read_line(&mut line);
                match shared.lock().unwrap() {
                    state if state.is_stopped => return,
                    mut state if line.ends_with('\n') => {
                        drop(stream.write_all(state.serve(&line).as_bytes()))
                    }
                    _ => {}
                }
            }
        });
        Self { socket, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// What a user would do in herdr.
    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        self.state().carry_out(method, &params).unwrap()
    }

    /// The parameters of each request for this method.
    pub fn asked(&self, method: &str) -> Vec<Value> {
        let state = self.state();
        state.requests.iter().filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
    }
}

impl Drop for Herdr {
    fn drop(&mut self) {
        if let Ok(mut state) = self.state.lock() {
            state.is_stopped = true;
        }
        let _ = UnixStream::connect(&self.socket);
    }
}

/// A pane's name in tmux.
pub fn in_tmux(pane: &str) -> String {
    pane.split_once(":p").map_or(pane.into(), |(_, number)| format!("%{number}"))
}

impl State {
    fn serve(&mut self, line: &str) -> String {
        let request: Value = serde_json::from_str(line).unwrap();
        let (id, method) = (request["id"].as_str().unwrap(), request["method"].as_str().unwrap());
        let answer = match self.carry_out(method, &request["params"]) {
            Ok(result) => json!({ "id": id, "result": result }),
            Err((code, message)) => json!({ "id": id, "error": { "code": code, "message": message } }),
        };
        let instead = self.answers.get(method).or(self.answers.get("*")).map(|line| line.to_string());
        self.requests.push(request);
        instead.unwrap_or_else(|| format!("{answer}\n"))
    }

    fn carry_out(&mut self, method: &str, params: &Value) -> Answer {
        check(method, params.as_object().unwrap())?;
        let text = |name: &str| params[name].as_str().unwrap_or_default();
        let (pane, workspace) = (in_tmux(text("pane_id")), text("workspace_id"));
        let about = if pane.is_empty() { Value::Null } else { self.pane(&pane)? };
        let done = |_| json!({ "type": "ok" });
        Ok(match method {
            "ping" => json!({ "type": "pong", "version": "0.8.2", "protocol": 20 }),
            "session.snapshot" => self.snapshot(),
            "pane.list" => json!({ "type": "pane_list", "panes": self.snapshot()["snapshot"]["panes"] }),
            "pane.get" | "pane.focus" => json!({ "type": "pane_info", "pane": self.public(&about) }),
            "pane.close" => {
                self.tmux(&["kill-pane", "-t", &pane], "").map(done).unwrap_or(done(String::new()))
            }
            "workspace.create" => self.create_workspace(params)?,
            "layout.apply" => self.apply_layout(params)?,
            "workspace.get" => json!({ "type": "workspace_info", "workspace": self.workspace(workspace) }),
            "workspace.rename" | "tab.rename" => {
                self.labels.insert(format!("{workspace}{}", text("tab_id")), params["label"].clone());
                done(String::new())
            }
            "workspace.report_metadata" | "pane.report_metadata" => {
                let tokens = params["tokens"].as_object().unwrap().clone();
                assert!(
                    tokens
                        .iter()
                        .all(|(name, value)| name.len() <= 32 && value.as_str().unwrap().len() <= 80)
                );
                self.tokens.entry(format!("{workspace}{pane}")).or_default().extend(tokens);
                done(String::new())
            }
            "pane.process_info" => {
                let front = json!([{ "pid": about["pid"], "name": about["command"] }]);
                let info = json!({ "pane_id": about["pane_id"], "shell_pid": about["pid"],
                    "foreground_process_group_id": about["pid"], "foreground_processes": front });
                json!({ "type": "pane_process_info", "process_info": info })
            }
            "pane.move" => {
                let tab = params["destination"]["tab_id"].as_str().unwrap();
                self.tmux(&["join-pane", "-d", "-s", &pane, "-t", &window(tab)], "")?;
                json!({ "type": "pane_move", "move_result": { "changed": true, "pane": self.public(&self.pane(&pane)?) } })
            }
            "pane.read" => self.read(&pane, params)?,
            "pane.send_input" => self
                .tmux(&["load-buffer", "-", ";", "paste-buffer", "-dpr", "-t", &pane], text("text"))
                .map(done)?,
            _ => {
                let keys = params["keys"].as_array().unwrap().iter().map(|name| key(name.as_str().unwrap()));
                for key in keys.collect::<Result<Vec<_>, _>>()? {
                    self.tmux(&["send-keys", "-t", &pane, &key], "")?;
                }
                done(String::new())
            }
        })
    }

    fn create_workspace(&mut self, params: &Value) -> Answer {
        self.workspaces += 1;
        let (id, cwd) = (format!("w{}", self.workspaces), params["cwd"].as_str().unwrap_or("/"));
        self.labels.insert(id.clone(), params["label"].clone());
        let env = params["env"].as_object().into_iter().flatten();
        let env: Vec<_> = env.map(|(name, value)| format!("{name}={}", value.as_str().unwrap())).collect();
        let shell = ["env"].into_iter().chain(env.iter().map(String::as_str)).chain(["sh"]);
        let place = ["new-session", "-s", &id, "-c", cwd, "-x", "200", "-y", "50"];
        let pane = self.open(&place, &id, shell.collect())?;
        Ok(
            json!({ "type": "workspace_created", "workspace": self.workspace(&id), "root_pane": self.public(&pane) }),
        )
    }

    fn apply_layout(&mut self, params: &Value) -> Answer {
        let (root, replaced) = (&params["root"], params["tab_id"].as_str());
        let workspace = match (replaced, params["workspace_id"].as_str()) {
            (Some(tab), None) => tab.split(':').next().unwrap(),
            (None, Some(workspace)) => workspace,
            _ => return Err(("invalid_target", "name a tab or a workspace".into())),
        };
        assert_eq!(root["type"], "pane");
        let command = root["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let pane =
            self.open(&["new-window", "-t", &format!("={workspace}:")], workspace, command.collect())?;
        self.labels.insert(pane["tab_id"].as_str().unwrap().into(), params["tab_label"].clone());
        self.labels.insert(in_tmux(pane["pane_id"].as_str().unwrap()), root["label"].clone());
        replaced.map(|tab| self.tmux(&["kill-window", "-t", &window(tab)], "")).transpose()?;
        let root = json!({ "type": "pane", "pane_id": pane["pane_id"] });
        Ok(
            json!({ "type": "layout_apply", "layout": { "workspace_id": workspace, "tab_id": pane["tab_id"], "root": root } }),
        )
    }

    fn open(&mut self, place: &[&str], workspace: &str, command: Vec<&str>) -> Answer {
        let start = [place, &["-dP", "-F", PANE, "sh", "-c", ENTER, workspace], &command].concat();
        let pane = describe(
            self.tmux(&start, "").map_err(|(_, why)| ("workspace_not_found", why))?.trim_end_matches('\n'),
        );
        // tmux starts its numbers again after its last pane.
        self.tmux(&["set", "-g", "exit-empty", "off"], "").map(|_| pane)
    }

    fn read(&self, pane: &str, params: &Value) -> Answer {
        let lines = params["lines"].as_u64().unwrap_or(80).min(1000) as usize;
        let reach: &[&str] = match params["source"].as_str().unwrap() {
            "visible" if self.is_scrolled => return Ok(json!({ "read": { "text": "long ago" } })),
            "visible" => &[],
            "recent" => &["-S-1000"],
            "recent_unwrapped" => &["-S-1000", "-J"],
            other => return Err(("invalid_request", format!("unknown source {other}"))),
        };
        let capture = if params["format"] == "ansi" { "-pe" } else { "-p" };
        let text = self.tmux(&[&["capture-pane", capture, "-t", pane], reach].concat(), "")?;
        let rows: Vec<_> = text.trim_end().lines().collect();
        let text = rows[rows.len().saturating_sub(lines)..].join("\r\n");
        Ok(json!({ "type": "pane_read", "read": { "text": text, "truncated": rows.len() > lines } }))
    }

    fn snapshot(&self) -> Value {
        let panes: Vec<_> = self.panes().iter().map(|pane| self.public(pane)).collect();
        let distinct = |field: &str| {
            let ids = panes.iter().map(|pane| pane[field].as_str().unwrap());
            ids.collect::<std::collections::BTreeSet<_>>().into_iter()
        };
        let workspaces: Vec<_> = distinct("workspace_id").map(|id| self.workspace(id)).collect();
        let tab = |id| json!({ "tab_id": id, "label": self.labels.get(id).unwrap_or(&"1".into()) });
        let tabs: Vec<_> = distinct("tab_id").map(tab).collect();
        json!({ "type": "session_snapshot", "snapshot": { "workspaces": workspaces, "tabs": tabs, "panes": panes } })
    }

    fn workspace(&self, id: &str) -> Value {
        sparse(json!({ "workspace_id": id, "label": self.labels[id], "tokens": self.tokens.get(id) }))
    }

    fn panes(&self) -> Vec<Value> {
        let listed = self.tmux(&["list-panes", "-aF", PANE], "").unwrap_or_default();
        let ours = |pane: &Value| self.labels.contains_key(pane["workspace_id"].as_str().unwrap());
        listed.lines().map(describe).filter(ours).collect()
    }

    fn pane(&self, name: &str) -> Answer {
        let found = self.panes().into_iter().find(|pane| in_tmux(pane["pane_id"].as_str().unwrap()) == name);
        found.ok_or(("pane_not_found", format!("pane {name} not found")))
    }

    /// What herdr tells of a pane.
    fn public(&self, pane: &Value) -> Value {
        let (mut pane, name) = (pane.clone(), in_tmux(pane["pane_id"].as_str().unwrap()));
        (pane["pid"], pane["command"]) = (Value::Null, Value::Null);
        (pane["label"], pane["tokens"]) = (json!(self.labels.get(&name)), json!(self.tokens.get(&name)));
        pane["agent_status"] = self.status.unwrap_or("unknown").into();
        pane["scroll"]["offset_from_bottom"] = u32::from(self.is_scrolled).into();
        sparse(pane)
    }

    fn tmux(&self, args: &[&str], input: &str) -> Result<String, (&'static str, String)> {
        let mut tmux = Command::new("tmux");
        tmux.env_clear().envs(self.environment.iter().cloned()).arg("-uS").arg(&self.tmux).args(args);
        let outcome = finish(&mut tmux, input);
        if outcome.code == Some(0) { Ok(outcome.stdout) } else { Err(("pane_not_found", outcome.stderr)) }
    }
}

fn check(method: &str, params: &Map<String, Value>) -> Result<(), (&'static str, String)> {
    let known = METHODS.into_iter().find(|(name, _)| *name == method);
    let fields = known.ok_or(("invalid_request", format!("unknown method {method}")))?.1.split_whitespace();
    let is_complete =
        fields.clone().filter_map(|field| field.strip_prefix('!')).all(|field| params.contains_key(field));
    let are_known =
        params.keys().all(|name| fields.clone().any(|field| field.trim_start_matches('!') == name));
    if is_complete && are_known {
        Ok(())
    } else {
        Err(("invalid_request", format!("wrong parameters: {params:?}")))
    }
}

fn describe(line: &str) -> Value {
    let [pane, workspace, window, pid, command, rows, cwd, title] =
        line.splitn(8, '\t').collect::<Vec<_>>()[..]
    else {
        panic!("tmux listed {line:?}")
    };
    json!({
        "pane_id": format!("{workspace}:p{}", &pane[1..]), "workspace_id": workspace,
        "tab_id": format!("{workspace}:t{}", &window[1..]), "pid": pid.parse::<u32>().unwrap(), "command": command,
        "cwd": cwd, "terminal_title": Some(title).filter(|title| !title.is_empty()),
        "scroll": { "viewport_rows": rows.parse::<u32>().unwrap() },
    })
}

/// herdr leaves out a field that has no value.
fn sparse(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    object
}

fn window(tab: &str) -> String {
    format!("@{}", tab.split_once(":t").unwrap().1)
}

fn key(name: &str) -> Result<String, (&'static str, String)> {
    match (name, name.strip_prefix("ctrl+")) {
        ("enter", _) => Ok("Enter".into()),
        ("esc", _) => Ok("Escape".into()),
        (_, Some(letter)) => Ok(format!("C-{letter}")),
        _ if name.len() == 1 => Ok(name.into()),
        _ => Err(("invalid_key", format!("unsupported key {name}"))),
    }
}
