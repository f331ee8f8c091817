-- Notes which rows of the plan the user's SQL touches, for history::capture.

-- Without this, the rows that INSERT OR REPLACE removes would fire no trigger.
PRAGMA recursive_triggers = ON;

-- `id` is the row's id, `uid` its uid if it had one. An edge has the id of its blocker in `uid`
-- and of its blocked task in `other`.
DROP TABLE IF EXISTS temp.touched;
CREATE TEMP TABLE touched (entity TEXT, id INTEGER, uid INTEGER, other INTEGER);

CREATE TEMP TRIGGER workstream_in AFTER INSERT ON workstreams BEGIN
  SELECT raise(ABORT, 'only mu sets uid and wanted_name') WHERE coalesce(new.uid, new.wanted_name) NOTNULL;
  INSERT INTO touched VALUES ('workstream', new.id, NULL, NULL);
END;
CREATE TEMP TRIGGER workstream_set AFTER UPDATE ON workstreams BEGIN
  INSERT INTO touched VALUES ('workstream', new.id, new.uid, NULL);
END;
CREATE TEMP TRIGGER workstream_out AFTER DELETE ON workstreams BEGIN
  INSERT INTO touched VALUES ('workstream', old.id, old.uid, NULL);
END;

CREATE TEMP TRIGGER task_in AFTER INSERT ON tasks BEGIN
  SELECT raise(ABORT, 'only mu sets uid, wanted_name, holder, claim and open_blockers')
  WHERE coalesce(new.uid, new.wanted_name, new.holder, new.holder_machine, new.holder_run, new.claim) NOTNULL
    OR new.open_blockers != 0;
  INSERT INTO touched VALUES ('task', new.id, NULL, NULL);
END;
CREATE TEMP TRIGGER task_set
AFTER UPDATE OF local_id, title, status, substate, impact, effort_days, owner_id, created_at, updated_at, claimed_at, closed_at
ON tasks BEGIN
  INSERT INTO touched VALUES ('task', new.id, new.uid, NULL);
END;
CREATE TEMP TRIGGER task_out AFTER DELETE ON tasks BEGIN
  INSERT INTO touched VALUES ('task', old.id, old.uid, NULL);
END;

CREATE TEMP TRIGGER note_in AFTER INSERT ON task_notes BEGIN
  SELECT raise(ABORT, 'only mu sets uid') WHERE new.uid NOTNULL;
  INSERT INTO touched VALUES ('note', new.id, NULL, NULL);
END;
CREATE TEMP TRIGGER note_set AFTER UPDATE ON task_notes BEGIN
  INSERT INTO touched VALUES ('note', new.id, new.uid, NULL);
END;
CREATE TEMP TRIGGER note_out AFTER DELETE ON task_notes BEGIN
  INSERT INTO touched VALUES ('note', old.id, old.uid, NULL);
END;

CREATE TEMP TRIGGER edge_in AFTER INSERT ON task_edges BEGIN
  INSERT INTO touched VALUES ('edge', NULL, new.from_task_id, new.to_task_id);
END;
CREATE TEMP TRIGGER edge_set AFTER UPDATE ON task_edges BEGIN
  INSERT INTO touched VALUES ('edge', NULL, old.from_task_id, old.to_task_id), ('edge', NULL, new.from_task_id, new.to_task_id);
  UPDATE tasks SET open_blockers = (
    SELECT count(*) FROM task_edges e JOIN tasks b ON b.id = e.from_task_id
    WHERE e.to_task_id = tasks.id AND b.status != 'CLOSED'
  ) WHERE id IN (old.to_task_id, new.to_task_id);
END;
CREATE TEMP TRIGGER edge_out AFTER DELETE ON task_edges BEGIN
  INSERT INTO touched VALUES ('edge', NULL, old.from_task_id, old.to_task_id);
END;
