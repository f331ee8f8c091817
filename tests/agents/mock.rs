//! A model server that is scripted by a marker anywhere in the newest prompt.
//!
//! | Marker | Answer |
//! |---|---|
//! | `[[slow]]` | `tick 1`, `tick 2` … until `release`, then `The slow reply is over` |
//! | `[[hang]]` | Nothing until `release`, then `The wait is over` |
//! | `[[slow 5]]`, `[[hang 5]]` | The same, for at most that many seconds |
//! | `[[run COMMAND]]` | A shell call, then `The command is over`; `touch …` opens a permission dialog |
//! | `[[tool NAME KEY=VALUE…]]` | A call of that tool of mu's, then `The command is over` |
//! | `[[script N]]` | The calls that were given to `script`, one after another |
//! | `[[error 400]]` | That HTTP status, with the message `scripted failure` |
//! | none | `You said: ` and the start of the prompt |

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiny_http::Server;

use crate::wire::{Format, Part, Stream};

pub struct Mock {
    pub url: String,
    server: Arc<Server>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<Request>>,
    releases: AtomicUsize,
    next_delay: Mutex<Duration>,
    scripts: Mutex<Vec<Vec<Reply>>>,
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub body: Value,
    pub conversation: Vec<Part>,
    pub reply: Reply,
    /// How many tokens its answer says were read.
    pub input: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Text(String),
    Slow(Duration),
    Hang(Duration),
    Run(String),
    Tool(String, Value),
    Script(usize),
    Error(u16),
    /// To a request that is no turn of the agent's, such as one for a title.
    Aside,
}

impl Mock {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let shared = Arc::new(Shared::default());
        let url = format!("http://{}", server.server_addr());
        let mock = Self { url, server: server.clone(), shared: shared.clone() };
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let shared = shared.clone();
                // It fails when the CLI hangs up, as an interrupted one does.
                std::thread::spawn(move || shared.serve(request).is_ok());
            }
        });
        mock
    }

    /// Ends the slow and hanging replies to the requests recorded so far.
    pub fn release(&self) {
        self.shared.releases.fetch_add(1, SeqCst);
    }

    /// Returns the marker that makes these calls of mu's tools.
    pub fn script<'a>(&self, calls: impl IntoIterator<Item = (&'a str, Value)>) -> String {
        let mut scripts = self.shared.scripts.lock().unwrap();
        scripts
            .push(calls.into_iter().map(|(name, arguments)| Reply::Tool(name.into(), arguments)).collect());
        format!("[[script {}]]", scripts.len() - 1)
    }

    /// Holds back the next reply, for a request that can carry no marker.
    pub fn delay_next(&self, delay: Duration) {
        *self.shared.next_delay.lock().unwrap() = delay;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The requests that belong to an agent's turns.
    pub fn turns(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.reply != Reply::Aside).collect()
    }

    /// The distinct user messages that held this text, oldest first, including what hooks added.
    ///
    /// Every request repeats the history, so a message is known by its text and by how many of the
    /// same precede it. Identical messages in separate conversations are therefore taken for one.
    pub fn messages_with(&self, text: &str) -> Vec<String> {
        let (mut seen, mut messages) = (HashSet::new(), Vec::new());
        for request in self.turns() {
            let held: Vec<_> = request.user_messages().filter(|message| message.contains(text)).collect();
            for (index, &message) in held.iter().enumerate() {
                let repeats = held[..index].iter().filter(|&&earlier| earlier == message).count();
                if seen.insert((message.to_owned(), repeats)) {
                    messages.push(message.to_owned());
                }
            }
        }
        messages
    }

    /// All that it has reported for the agents' turns.
    pub fn tokens(&self) -> usize {
        self.turns().iter().map(|turn| turn.input + 10).sum()
    }

    pub fn times_received(&self, text: &str) -> usize {
        self.messages_with(text).len()
    }

    /// Whether a user message of the latest turn's conversation held this text.
    pub fn in_conversation(&self, text: &str) -> bool {
        self.turns().last().is_some_and(|turn| turn.user_messages().any(|message| message.contains(text)))
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.release();
        self.server.unblock();
    }
}

impl Request {
    pub fn is_a_call(&self) -> bool {
        matches!(self.reply, Reply::Run(_))
    }

    pub fn user_messages(&self) -> impl Iterator<Item = &str> {
        self.conversation.iter().filter_map(|part| match part {
            Part::User(text) | Part::Injected(text) => Some(text.trim()),
            Part::Model | Part::ToolResult => None,
        })
    }
}

impl Reply {
    /// A prompt that failed or was interrupted stays unanswered in the history, so only the newest counts.
    fn to(conversation: &[Part], scripts: &[Vec<Self>]) -> Self {
        if let Some(at) = conversation.iter().rposition(|part| matches!(part, Part::User(_)))
            && let Part::User(prompt) = &conversation[at]
            && let Some(Self::Script(script)) = Self::marked(prompt)
        {
            let made = conversation[at..].iter().filter(|part| matches!(part, Part::ToolResult)).count();
            return scripts[script].get(made).cloned().unwrap_or(Self::Text("The script is over".into()));
        }
        let mut newest_first = conversation.iter().rev().take_while(|part| !matches!(part, Part::Model));
        let scripted = newest_first.find_map(|part| match part {
            Part::User(text) => Self::marked(text).or_else(|| Some(Self::echo(text))),
            Part::Injected(text) => Self::marked(text),
            Part::ToolResult => Some(Self::Text("The command is over".into())),
            Part::Model => None,
        });
        scripted.unwrap_or_else(|| Self::Text("Noted".into()))
    }

    fn marked(text: &str) -> Option<Self> {
        text.split("[[").skip(1).find_map(|rest| {
            let (marker, _) = rest.split_once("]]")?;
            let (verb, argument) = marker.split_once(' ').unwrap_or((marker, ""));
            let limit = Duration::from_secs(argument.parse().unwrap_or(600));
            match verb {
                "slow" => Some(Self::Slow(limit)),
                "hang" => Some(Self::Hang(limit)),
                "run" => Some(Self::Run(argument.into())),
                "script" => argument.parse().ok().map(Self::Script),
                "tool" => {
                    let (name, pairs) = argument.split_once(' ')?;
                    let value = |text: &str| serde_json::from_str(text).unwrap_or(json!(text));
                    let pairs = pairs.split(' ').filter_map(|pair| pair.split_once('='));
                    Some(Self::Tool(name.into(), pairs.map(|(key, text)| (key, value(text))).collect()))
                }
                "error" => argument.parse().ok().map(Self::Error),
                _ => None,
            }
        })
    }

    fn echo(text: &str) -> Self {
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Self::Text(format!("You said: {words:.100}"))
    }
}

impl Shared {
    fn serve(&self, mut http: tiny_http::Request) -> io::Result<()> {
        let path = http.url().split('?').next().unwrap_or_default().to_owned();
        let body: Value = serde_json::from_reader(io::BufReader::new(http.as_reader())).unwrap_or_default();
        let format = Format::at(&path);
        let conversation = format.map(|format| format.conversation(&body)).unwrap_or_default();
        let has_tools = body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let reply = if format.is_some() && has_tools {
            Reply::to(&conversation, &self.scripts.lock().unwrap())
        } else {
            Reply::Aside
        };

        let (releases, started) = (self.releases.load(SeqCst), Instant::now());
        let held = |limit| self.releases.load(SeqCst) == releases && started.elapsed() < limit;
        let (model, tools) = (body["model"].clone(), body["tools"].to_string());
        let input = 50 + self.requests.lock().unwrap().len();
        self.requests.lock().unwrap().push(Request {
            input,
            path: path.clone(),
            body,
            conversation,
            reply: reply.clone(),
        });

        let delay = std::mem::take(&mut *self.next_delay.lock().unwrap());
        std::thread::sleep(delay);

        let out = &mut *http.into_writer();
        let Some(format) = format else {
            // gemini repeats these without end unless they succeed.
            if path.ends_with(":generateContent") {
                let content = json!({"role": "model", "parts": [{"text": "{}"}]});
                return whole(
                    out,
                    200,
                    &json!({"candidates": [{"content": content, "finishReason": "STOP"}]}),
                );
            }
            return failure(out, 404, "no such endpoint");
        };
        let open = |out| Stream::open(out, format, model, input);
        match reply {
            Reply::Error(status) => failure(out, status, "scripted failure"),
            Reply::Aside => open(out)?.finish("Aside"),
            Reply::Text(text) => open(out)?.finish(&text),
            Reply::Run(command) => open(out)?.run(&command),
            Reply::Tool(name, arguments) => open(out)?.call_mu(&name, arguments, &tools),
            Reply::Script(_) => open(out)?.finish("That is no prompt"),
            Reply::Hang(limit) => {
                while held(limit) {
                    std::thread::sleep(Duration::from_millis(50));
                }
                open(out)?.finish("The wait is over")
            }
            Reply::Slow(limit) => {
                let mut stream = open(out)?;
                // Some CLIs draw only whole lines, and gemini ends a reply that repeats itself.
                for count in (1..).take_while(|_| held(limit)) {
                    stream.say(&format!("tick {count}\n\n"))?;
                    std::thread::sleep(Duration::from_millis(500));
                }
                stream.finish("The slow reply is over")
            }
        }
    }
}

fn failure(out: &mut dyn Write, status: u16, message: &str) -> io::Result<()> {
    let kind = if status < 500 { "invalid_request_error" } else { "api_error" };
    whole(out, status, &json!({"type": "error", "error": {"type": kind, "code": status, "message": message}}))
}

fn whole(out: &mut dyn Write, status: u16, body: &Value) -> io::Result<()> {
    let body = body.to_string();
    write!(out, "HTTP/1.1 {status} Mock\r\nconnection: close\r\ncontent-type: application/json\r\n")?;
    write!(out, "content-length: {}\r\n\r\n{body}", body.len())?;
    out.flush()
}
