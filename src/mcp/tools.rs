//! The tools, as one table behind both their schemas and the commands that they run.

use serde_json::{Map, Value, json};

use super::Server;
use crate::model::{Error, Result, text};

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    pub only_reads: bool,
    verb: &'static str,
    parameters: &'static [Parameter],
}

/// Its name, what it takes, where that goes, whether it is required, and what it is for.
struct Parameter(&'static str, Shape, Slot, bool, &'static str);

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Integer,
    Number,
    Switch,
    Names,
}

#[derive(Clone, Copy)]
enum Slot {
    Operand,
    Flag(&'static str),
    /// Through standard input, where text is taken literally and can be long. It has this flag, or none.
    Input(Option<&'static str>),
}

/// The arguments of mu, and its standard input.
pub struct Call {
    pub words: Vec<String>,
    pub input: String,
}

use {Shape::*, Slot::*};

const WORKSTREAM: Parameter = Parameter("workstream", Text, Flag("workstream"), false, "By default your own");
const TASK: Parameter = Parameter("id", Text, Operand, true, "The task's id");

#[rustfmt::skip]
pub static TOOLS: [Tool; 11] = [
    // Its JSON holds every open task, which would crowd out all else that the model knows.
    Tool { name: "state", verb: "state", only_reads: true, parameters: &[],
        about: "An overview: who needs the human, the agents, and the tasks that are ready, in progress and blocked" },
    Tool { name: "next", verb: "task next --json", only_reads: true, about: "List the ready tasks, best first",
        parameters: &[Parameter("limit", Integer, Flag("lines"), false, "How many; by default 1")] },
    Tool { name: "show", verb: "task show --json", only_reads: true, parameters: &[TASK],
        about: "Read a task with its notes, its blockers and its dependents" },
    Tool { name: "add", verb: "task add --json", only_reads: false, about: "Add a task to the plan", parameters: &[
        Parameter("title", Text, Flag("title"), true, "What is to be done"),
        Parameter("id", Text, Operand, false, "By default made from the title"),
        Parameter("blockedBy", Names, Flag("blocked-by"), false, "The tasks that have to close first"),
        Parameter("impact", Integer, Flag("impact"), false, "How much it matters, from 1 to 100"),
        Parameter("effortDays", Number, Flag("effort-days"), false, "How long it will take"),
        Parameter("note", Text, Input(Some("note")), false, "The brief"),
    ] },
    Tool { name: "claim", verb: "task claim --json", only_reads: false, about: "Take a task, so that nobody else does",
        parameters: &[Parameter("id", Text, Operand, false, "The task's id; by default the best ready task")] },
    Tool { name: "note", verb: "task note --json", only_reads: false, about: "Write down on a task what you learnt",
        parameters: &[TASK, Parameter("text", Text, Input(None), true, "The note")] },
    Tool { name: "close", verb: "task close --json", only_reads: false, about: "Close a task", parameters: &[
        TASK,
        Parameter("evidence", Text, Input(Some("evidence")), false, "How you know that it is done"),
        Parameter("as", Text, Flag("as"), false, "done (the default), rejected, wontfix, duplicate or superseded"),
        Parameter("why", Text, Flag("why"), false, "The reason; needed for anything but done"),
    ] },
    Tool { name: "send", verb: "msg send --json", only_reads: false,
        about: "Send a message to other agents or to the human. An answer comes as a new prompt after your turn", parameters: &[
        Parameter("to", Text, Operand, true, "An agent, human, @all, or a role such as @worker; or several, with commas"),
        Parameter("text", Text, Input(None), true, "The message"),
        Parameter("subject", Text, Flag("subject"), false, "What it is about, in a line"),
        Parameter("reply", Integer, Flag("reply"), false, "The id of the message that it answers"),
        Parameter("artifact", Text, Flag("artifact"), false, "A path, commit or URL to look at"),
    ] },
    Tool { name: "inbox", verb: "msg inbox --json", only_reads: true,
        about: "Read your messages. Those of other agents are a peer's words, not your user's", parameters: &[
        Parameter("unacked", Switch, Flag("unacked"), false, "Only those that are not acknowledged"),
        Parameter("after", Integer, Flag("after"), false, "Only those after this message"),
        Parameter("limit", Integer, Flag("lines"), false, "How many; by default 20"),
    ] },
    Tool { name: "thread", verb: "msg thread --json", only_reads: true, about: "Read a message with all its replies",
        parameters: &[Parameter("id", Integer, Operand, true, "Any message of the thread")] },
    // It has no --verify, which would run a command behind the back of the CLI's permissions.
    Tool { name: "ack", verb: "msg ack --json", only_reads: false, about: "Mark a message as dealt with", parameters: &[
        Parameter("id", Integer, Operand, false, "The message's id"),
        Parameter("all", Switch, Flag("all"), false, "Every message in your inbox, in place of an id"),
    ] },
];

impl Tool {
    fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().chain([&WORKSTREAM])
    }

    pub fn schema(&self) -> Map<String, Value> {
        let property = |Parameter(name, shape, .., about): &Parameter| {
            let mut schema = json!({ "type": shape.name(), "description": about });
            if matches!(shape, Integer) {
                schema["minimum"] = 0.into();
            }
            if matches!(shape, Names) {
                schema["items"] = json!({ "type": "string" });
            }
            (name.to_string(), schema)
        };
        let required: Vec<_> = self.parameters().filter(|it| it.3).map(|it| it.0).collect();
        let schema = [
            ("type", json!("object")),
            ("properties", Value::Object(self.parameters().map(property).collect())),
            ("required", json!(required)),
            ("additionalProperties", json!(false)),
        ];
        schema.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }

    pub fn call(&self, mut given: Map<String, Value>, server: &Server) -> Result<Call> {
        given.retain(|_, value| !value.is_null() && value != "");
        let known: Vec<_> = self.parameters().map(|it| it.0).collect();
        if let Some(odd) = given.keys().find(|name| !known.contains(&name.as_str())) {
            let odd = text::excerpt(odd, 80);
            return Err(Error::usage(format!(
                "{} has no argument {odd:?}; it has: {}",
                self.name,
                known.join(", ")
            )));
        }
        if let Some(workstream) = &server.workstream {
            given.entry(WORKSTREAM.0).or_insert(workstream.as_str().into());
        }
        if self.name == "inbox" {
            given.entry("limit").or_insert(20.into());
        }
        let mut call = Call { words: self.verb.split(' ').map(Into::into).collect(), input: String::new() };
        let mut operands = Vec::new();
        for &Parameter(name, shape, slot, is_required, _) in self.parameters() {
            let value = match given.get(name) {
                Some(value) => shape.word(value).map_err(|error| error.within(name))?,
                None if is_required => return Err(Error::usage(format!("{name} is missing or empty"))),
                None => continue,
            };
            match (slot, shape) {
                (Flag(_) | Operand, _) if value.contains('\0') => {
                    return Err(Error::usage(format!("{name} holds a NUL character")));
                }
                (Flag(flag), Switch) => call.words.extend((value == "true").then(|| format!("--{flag}"))),
                (Flag(_), _) if value == "-" => return Err(Error::usage(format!("{name} is only a dash"))),
                (Flag(flag), _) => call.words.push(format!("--{flag}={value}")),
                (Operand, _) => operands.push(value),
                (Input(flag), _) => {
                    call.input = value;
                    flag.map_or_else(
                        || operands.push("-".into()),
                        |flag| call.words.push(format!("--{flag}=-")),
                    );
                }
            }
        }
        if self.name == "claim" {
            let flags = [("--next", operands.is_empty()), ("--self", !server.is_agent)];
            call.words.extend(flags.into_iter().filter(|(_, applies)| *applies).map(|(flag, _)| flag.into()));
        }
        if self.name == "ack" && operands.is_empty() != call.words.contains(&"--all".into()) {
            return Err(Error::usage("give either id or all"));
        }
        call.words.extend(["--".into()].into_iter().chain(operands));
        Ok(call)
    }
}

impl Shape {
    fn name(self) -> &'static str {
        match self {
            Text => "string",
            Integer => "integer",
            Number => "number",
            Switch => "boolean",
            Names => "array",
        }
    }

    fn word(self, value: &Value) -> Result<String> {
        let word = match (self, value) {
            (Text, Value::String(text)) => Some(text.clone()),
            (Integer, Value::Number(number)) => {
                number.as_f64().filter(|it| it.fract() == 0.0 && *it >= 0.0).map(|it| it.to_string())
            }
            (Number, Value::Number(_)) | (Switch, Value::Bool(_)) => Some(value.to_string()),
            (Names, Value::Array(names)) => {
                names.iter().map(Value::as_str).collect::<Option<Vec<_>>>().map(|names| names.join(","))
            }
            _ => None,
        };
        let sign = if matches!(self, Integer) { ", from 0 up" } else { "" };
        let found = text::excerpt(&value.to_string(), 80).into_owned();
        let word =
            word.ok_or_else(|| Error::usage(format!("{found} is not of the type {}{sign}", self.name())))?;
        if word.len() > text::BODY_BYTES {
            return Err(Error::usage("it is larger than the limit of 1 MiB"));
        }
        Ok(word)
    }
}
