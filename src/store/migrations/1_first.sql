-- The plan. Its rows are folded from `ops` by history::project; nothing else writes them, apart from
-- `mu sql`, whose writes become ops before they commit. Times are ISO 8601 in UTC.

CREATE TABLE workstreams (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  created_at TEXT,
  uid INTEGER UNIQUE,
  wanted_name TEXT
);

CREATE TABLE tasks (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  workstream_id INTEGER NOT NULL REFERENCES workstreams ON DELETE CASCADE,
  local_id TEXT NOT NULL,
  title TEXT NOT NULL,
  status TEXT NOT NULL DEFAULT 'OPEN',
  substate TEXT,
  impact INTEGER NOT NULL DEFAULT 50,
  effort_days REAL NOT NULL DEFAULT 1,
  owner_id INTEGER REFERENCES agents ON DELETE SET NULL,
  created_at TEXT,
  updated_at TEXT,
  claimed_at TEXT,
  closed_at TEXT,
  holder TEXT,
  holder_machine TEXT,
  holder_run INTEGER,
  claim INTEGER,
  open_blockers INTEGER NOT NULL DEFAULT 0,
  uid INTEGER UNIQUE,
  -- Set while another row has the name that this one was given too; see history::names.
  wanted_name TEXT,
  UNIQUE (workstream_id, local_id)
);
CREATE INDEX tasks_ready ON tasks (workstream_id, impact / effort_days DESC, effort_days, local_id)
  WHERE substate = 'todo' AND open_blockers = 0;
CREATE INDEX tasks_owner ON tasks (owner_id) WHERE owner_id IS NOT NULL;
CREATE INDEX tasks_active ON tasks (workstream_id) WHERE substate = 'active';
CREATE INDEX tasks_displaced ON tasks (workstream_id, wanted_name) WHERE wanted_name IS NOT NULL;

-- from_task_id blocks to_task_id.
CREATE TABLE task_edges (
  from_task_id INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  to_task_id INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  created_at TEXT,
  PRIMARY KEY (from_task_id, to_task_id)
) WITHOUT ROWID;
CREATE INDEX task_edges_to ON task_edges (to_task_id);

CREATE TABLE task_notes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  task_id INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  author TEXT,
  content TEXT NOT NULL,
  created_at TEXT,
  uid INTEGER UNIQUE
);
CREATE INDEX task_notes_task ON task_notes (task_id);

-- open_blockers makes the best ready task one index look-up, however much of the plan is blocked.
CREATE TRIGGER edge_added AFTER INSERT ON task_edges
WHEN (SELECT status FROM tasks WHERE id = new.from_task_id) != 'CLOSED' BEGIN
  UPDATE tasks SET open_blockers = open_blockers + 1 WHERE id = new.to_task_id;
END;
CREATE TRIGGER edge_removed AFTER DELETE ON task_edges
WHEN (SELECT status FROM tasks WHERE id = old.from_task_id) != 'CLOSED' BEGIN
  UPDATE tasks SET open_blockers = open_blockers - 1 WHERE id = old.to_task_id;
END;
CREATE TRIGGER task_closed_or_reopened AFTER UPDATE OF status ON tasks
WHEN (old.status = 'CLOSED') != (new.status = 'CLOSED') BEGIN
  UPDATE tasks SET open_blockers = open_blockers + iif(new.status = 'CLOSED', -1, 1)
  WHERE id IN (SELECT to_task_id FROM task_edges WHERE from_task_id = new.id);
END;
-- The cascade would come too late: edge_removed needs the task's status.
CREATE TRIGGER task_removed BEFORE DELETE ON tasks BEGIN
  DELETE FROM task_edges WHERE from_task_id = old.id;
END;

CREATE VIEW ready AS SELECT * FROM tasks WHERE substate = 'todo' AND open_blockers = 0;
CREATE VIEW blocked AS SELECT * FROM tasks WHERE status = 'OPEN' AND open_blockers > 0;
CREATE VIEW goals AS SELECT * FROM tasks
  WHERE status != 'CLOSED' AND id NOT IN (SELECT from_task_id FROM task_edges);

-- The history. history::Op describes the columns.

CREATE TABLE ops (
  seq INTEGER PRIMARY KEY,
  hlc INTEGER NOT NULL,
  writer INTEGER NOT NULL,
  group_id INTEGER NOT NULL,
  actor TEXT NOT NULL,
  intent TEXT,
  entity TEXT NOT NULL,
  op TEXT NOT NULL,
  key INTEGER NOT NULL,
  workstream INTEGER NOT NULL,
  task INTEGER,
  blocker INTEGER,
  label TEXT NOT NULL,
  kind TEXT,
  payload TEXT NOT NULL,
  created_at TEXT NOT NULL,
  follows INTEGER,
  UNIQUE (key, hlc, writer)
);
CREATE INDEX ops_group ON ops (group_id);
CREATE INDEX ops_workstream ON ops (workstream);
CREATE INDEX ops_task ON ops (task, hlc, writer) WHERE task IS NOT NULL;
CREATE INDEX ops_blocker ON ops (blocker) WHERE blocker IS NOT NULL;
CREATE INDEX ops_kind ON ops (workstream, kind) WHERE kind IS NOT NULL;

-- Everything below stays on this machine.

CREATE TABLE machine_identity (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  database_id INTEGER NOT NULL DEFAULT (random()),
  writer INTEGER NOT NULL DEFAULT (random()),
  clock INTEGER NOT NULL DEFAULT 0,
  seal TEXT
);
INSERT INTO machine_identity (id) VALUES (1);

-- store::Progress and store::Mark describe the columns.
CREATE TABLE sync_folders (folder INTEGER PRIMARY KEY, flushed INTEGER NOT NULL);
CREATE TABLE sync_files (
  folder INTEGER NOT NULL,
  name TEXT NOT NULL,
  stamp TEXT NOT NULL,
  length INTEGER NOT NULL,
  tail INTEGER NOT NULL,
  is_cut INTEGER NOT NULL,
  unreadable INTEGER NOT NULL,
  newest TEXT,
  is_own INTEGER NOT NULL,
  PRIMARY KEY (folder, name)
) WITHOUT ROWID;

-- The keys in which a merge has found a clash; see history::clashes.
CREATE TABLE contested (key INTEGER PRIMARY KEY);

-- Keyed by uid, so that it is still there when a teardown is undone.
CREATE TABLE workstream_places (
  workstream INTEGER PRIMARY KEY,
  backend TEXT,
  root TEXT,
  base TEXT,
  socket TEXT
);

CREATE TABLE runs (
  token INTEGER PRIMARY KEY,
  workstream INTEGER NOT NULL,
  name TEXT NOT NULL,
  cli TEXT NOT NULL,
  harness TEXT,
  cwd TEXT NOT NULL,
  socket TEXT NOT NULL,
  server_pid INTEGER NOT NULL,
  server_birthmark TEXT,
  pane_id TEXT NOT NULL,
  pane_pid INTEGER NOT NULL,
  pane_tty TEXT NOT NULL,
  adapter TEXT,
  conversation TEXT,
  -- The file in which the CLI records what its hooks do not tell.
  journal TEXT,
  model TEXT,
  turns INTEGER NOT NULL DEFAULT 0,
  -- What `turns` was when its latest prompt arrived, until a wait has seen that turn end.
  prompted_turn INTEGER,
  last_message TEXT,
  -- Names the dialog that it shows, so that an answer reaches no other.
  dialog INTEGER,
  source TEXT,
  state TEXT,
  detail TEXT,
  state_since TEXT NOT NULL,
  seen_at TEXT NOT NULL,
  started_at TEXT NOT NULL,
  ended_at TEXT,
  end_cause TEXT,
  exit TEXT
);
CREATE INDEX runs_name ON runs (workstream, name, started_at);
CREATE INDEX runs_ended ON runs (ended_at);

-- Each row starts an interval that the run's next row, or its end, closes.
CREATE TABLE run_states (
  run INTEGER NOT NULL REFERENCES runs,
  since TEXT NOT NULL,
  state TEXT NOT NULL,
  detail TEXT,
  -- The last message of the turn that ended here.
  said TEXT
);
CREATE INDEX run_states_run ON run_states (run);

-- The tasks that a run held when it ended without being closed.
CREATE TABLE run_losses (
  run INTEGER NOT NULL REFERENCES runs,
  task INTEGER NOT NULL,
  PRIMARY KEY (run, task)
) WITHOUT ROWID;

-- model::Prompt describes the columns. The text is dropped once the prompt has arrived.
CREATE TABLE prompts (
  seq INTEGER PRIMARY KEY,
  id INTEGER NOT NULL UNIQUE,
  run INTEGER NOT NULL REFERENCES runs,
  text TEXT NOT NULL,
  mode TEXT NOT NULL,
  delivery TEXT NOT NULL,
  why TEXT,
  -- What runs.turns was just before the turn that it started or joined.
  turn INTEGER,
  needs_you INTEGER NOT NULL DEFAULT 0,
  sender TEXT NOT NULL,
  created_at TEXT NOT NULL
);
CREATE INDEX prompts_pending ON prompts (run) WHERE delivery IN ('queued', 'sending');
CREATE INDEX prompts_needing_you ON prompts (run) WHERE needs_you;

-- model::Message describes the columns. `workstream` is the uid of the recipients', `home` of the sender's.
CREATE TABLE messages (
  id INTEGER PRIMARY KEY,
  workstream INTEGER NOT NULL,
  home INTEGER NOT NULL,
  sender TEXT NOT NULL,
  addressed TEXT NOT NULL,
  subject TEXT,
  body TEXT NOT NULL,
  artifact TEXT,
  sender_commit TEXT,
  parent INTEGER,
  -- NULL for the first of a thread.
  thread INTEGER,
  depth INTEGER NOT NULL,
  created_at TEXT NOT NULL
);
CREATE INDEX messages_thread ON messages (thread) WHERE thread IS NOT NULL;
CREATE INDEX messages_sender ON messages (home, sender, created_at);

-- One for each recipient. A message is delivered when its prompt is.
CREATE TABLE message_marks (
  id INTEGER PRIMARY KEY,
  message INTEGER NOT NULL,
  workstream INTEGER NOT NULL,
  recipient TEXT NOT NULL,
  prompt INTEGER,
  acked_at TEXT,
  is_verified INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX message_marks_message ON message_marks (message);
-- It is split into eras of 4,096 marks, or a send would write one page for each of its recipients.
CREATE INDEX message_marks_inbox ON message_marks (id >> 12, recipient, acked_at, prompt, workstream);

-- model::Job describes the columns.
CREATE TABLE jobs (
  task INTEGER PRIMARY KEY,
  workstream INTEGER NOT NULL,
  is_on INTEGER NOT NULL,
  cli TEXT NOT NULL,
  workflow TEXT NOT NULL,
  max_tries INTEGER NOT NULL,
  lands INTEGER NOT NULL,
  place INTEGER NOT NULL,
  is_edited INTEGER NOT NULL,
  stage TEXT NOT NULL,
  phase TEXT NOT NULL,
  judges INTEGER NOT NULL,
  is_approved INTEGER NOT NULL,
  setbacks INTEGER NOT NULL,
  agent TEXT,
  run INTEGER,
  feedback TEXT,
  was_reminded INTEGER NOT NULL,
  hold TEXT,
  why TEXT NOT NULL,
  until TEXT,
  since TEXT NOT NULL,
  judged TEXT
);
CREATE INDEX jobs_open ON jobs (workstream) WHERE is_on AND stage != 'done';
CREATE INDEX jobs_in_hand ON jobs (workstream) WHERE is_on AND stage != 'done' AND (agent IS NOT NULL OR hold IS NOT NULL);
CREATE INDEX jobs_agent ON jobs (workstream, agent) WHERE agent IS NOT NULL;

CREATE TABLE executors (workstream INTEGER PRIMARY KEY, pid INTEGER NOT NULL, birthmark TEXT);
CREATE TABLE pauses (workstream INTEGER PRIMARY KEY, why TEXT NOT NULL);
-- The tasks that `human-needed` has made.
CREATE TABLE decisions (task INTEGER PRIMARY KEY, stops INTEGER NOT NULL);

-- One for each claim by an agent. `branch` is that of its checkout, until the work has landed.
CREATE TABLE stints (
  task INTEGER NOT NULL,
  run INTEGER NOT NULL,
  since TEXT NOT NULL,
  until TEXT,
  phase TEXT,
  branch TEXT
);
CREATE INDEX stints_task ON stints (task);
CREATE INDEX stints_run ON stints (run);
CREATE INDEX stints_unlanded ON stints (branch) WHERE branch IS NOT NULL;

-- store::Transcript and model::Spend describe the columns.
CREATE TABLE transcripts (
  path TEXT PRIMARY KEY,
  run INTEGER NOT NULL,
  position INTEGER NOT NULL DEFAULT 0,
  memo TEXT NOT NULL DEFAULT 'null'
);
CREATE INDEX transcripts_run ON transcripts (run);
CREATE TABLE usage (
  key INTEGER PRIMARY KEY,
  run INTEGER NOT NULL,
  at TEXT NOT NULL,
  model TEXT,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cost REAL
);
CREATE INDEX usage_run ON usage (run, at);

-- The journal of `agent spawn --task`, by which the same command again starts nothing new.
CREATE TABLE spawn_attempts (
  task INTEGER NOT NULL,
  key TEXT NOT NULL,
  -- A digest of what was asked for.
  request INTEGER NOT NULL,
  run INTEGER NOT NULL,
  prompt INTEGER NOT NULL,
  PRIMARY KEY (task, key)
) WITHOUT ROWID;

CREATE TABLE agents (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  workstream_id INTEGER NOT NULL REFERENCES workstreams ON DELETE CASCADE,
  name TEXT NOT NULL,
  cli TEXT NOT NULL,
  pane_id TEXT NOT NULL,
  role TEXT NOT NULL CHECK (role IN ('full-access', 'read-only')),
  tab TEXT,
  created_at TEXT NOT NULL,
  run INTEGER NOT NULL UNIQUE REFERENCES runs,
  UNIQUE (workstream_id, name)
);

CREATE TABLE vcs_workspaces (
  id INTEGER PRIMARY KEY,
  workstream_id INTEGER NOT NULL REFERENCES workstreams ON DELETE CASCADE,
  name TEXT NOT NULL,
  backend TEXT NOT NULL,
  path TEXT NOT NULL UNIQUE,
  root TEXT NOT NULL,
  branch TEXT NOT NULL,
  base TEXT NOT NULL,
  parent_ref TEXT NOT NULL,
  created_at TEXT NOT NULL,
  is_ready INTEGER NOT NULL,
  base_seen TEXT NOT NULL DEFAULT '',
  -- The task last claimed by an agent in it.
  last_task TEXT,
  -- Set from when a new agent picks it up with unlanded commits until that agent's first claim.
  inherited_commits INTEGER NOT NULL DEFAULT 0,
  UNIQUE (workstream_id, name)
);

-- Checkouts that were moved to `saved`. The other columns are as they were in vcs_workspaces.
CREATE TABLE workspace_trash (
  saved TEXT PRIMARY KEY,
  workstream TEXT NOT NULL,
  name TEXT NOT NULL,
  backend TEXT NOT NULL,
  path TEXT NOT NULL,
  root TEXT NOT NULL,
  -- Empty for a folder that was no workspace.
  branch TEXT NOT NULL,
  base TEXT NOT NULL,
  parent_ref TEXT NOT NULL,
  created_at TEXT NOT NULL
);
