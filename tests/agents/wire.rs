//! The four model APIs, as far as the CLIs need them.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// Anthropic's, for claude.
    Messages,
    /// OpenAI's newer one, for codex.
    Responses,
    /// OpenAI's older one, for pi and opencode.
    Chat,
    Gemini,
}

/// One piece of a conversation.
#[derive(Clone, Debug)]
pub enum Part {
    User(String),
    /// Added by the CLI or one of its hooks.
    Injected(String),
    Model,
    ToolResult,
}

const REMINDER: &str = "<system-reminder>";
/// How the text starts that a CLI adds under the user's role.
const INJECTED: [&str; 7] = [
    REMINDER,
    "<environment_context",
    "<hook_context",
    "<session_context",
    "<tools-used",
    "<turn_aborted",
    "[Request interrupted",
];

impl Format {
    pub fn at(path: &str) -> Option<Self> {
        match path.rsplit(['/', ':']).next()? {
            "messages" => Some(Self::Messages),
            "responses" => Some(Self::Responses),
            "completions" => Some(Self::Chat),
            "streamGenerateContent" => Some(Self::Gemini),
            _ => None,
        }
    }

    pub fn conversation(self, body: &Value) -> Vec<Part> {
        let (list, content) = match self {
            Self::Messages | Self::Chat => ("messages", "content"),
            Self::Responses => ("input", "content"),
            Self::Gemini => ("contents", "parts"),
        };
        let mut parts = Vec::new();
        for message in blocks(&body[list]) {
            let content = blocks(&message[content]).iter();
            match message["role"].as_str().or(message["type"].as_str()) {
                Some("user") => parts.extend(content.flat_map(from_user)),
                Some("tool" | "function_call_output") => parts.push(Part::ToolResult),
                Some("assistant" | "model" | "function_call") => parts.push(Part::Model),
                // Before the first prompt, these are the system prompt.
                _ if parts.is_empty() => {}
                _ => parts.extend(content.filter_map(text_of).map(|text| Part::Injected(text.into()))),
            }
        }
        parts
    }
}

/// Content is a list of blocks, or a bare string.
fn blocks(content: &Value) -> &[Value] {
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)
}

fn text_of(block: &Value) -> Option<&str> {
    block.as_str().or(block["text"].as_str())
}

fn from_user(block: &Value) -> Vec<Part> {
    if block["type"] == "tool_result" || block["functionResponse"].is_object() {
        // claude can pass on a message as a reminder at the end of a tool's output.
        let output = blocks(&block["content"]).iter().filter_map(text_of);
        let reminders = output.filter_map(|text| Some(Part::Injected(text[text.find(REMINDER)?..].into())));
        return [Part::ToolResult].into_iter().chain(reminders).collect();
    }
    let part = |text: &str| match INJECTED.iter().any(|start| text.trim_start().starts_with(start)) {
        true => Part::Injected(text.into()),
        false => Part::User(text.into()),
    };
    text_of(block).map(part).into_iter().collect()
}

/// One answer, as server-sent events. It is chunked here, since tiny_http would hold chunks back.
pub struct Stream<'a> {
    out: &'a mut dyn Write,
    format: Format,
    model: Value,
    id: String,
    /// How many tokens it says that it has read, of which 7 were cached. It always says 10 for those written.
    input: usize,
    said: String,
}

impl<'a> Stream<'a> {
    pub fn open(out: &'a mut dyn Write, format: Format, model: Value, input: usize) -> io::Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let id = format!("mock_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        write!(out, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n")?;
        write!(out, "transfer-encoding: chunked\r\n\r\n")?;
        let mut stream = Self { out, format, model, id, input, said: String::new() };
        match format {
            Format::Messages => stream.event(json!({"type": "message_start", "message": {
                "type": "message",
                "id": stream.id,
                "model": stream.model,
                "role": "assistant",
                "content": [],
                "usage": {"input_tokens": input - 7, "cache_read_input_tokens": 7, "output_tokens": 0},
            }}))?,
            Format::Responses => {
                stream.event(json!({"type": "response.created", "response": {"id": stream.id}}))?
            }
            Format::Chat | Format::Gemini => {}
        }
        Ok(stream)
    }

    pub fn say(&mut self, text: &str) -> io::Result<()> {
        let first = self.said.is_empty();
        match self.format {
            Format::Messages => {
                if first {
                    self.start_block(json!({"type": "text", "text": ""}))?;
                }
                self.extend_block(json!({"type": "text_delta", "text": text}))?;
            }
            Format::Responses => {
                if first {
                    self.item("added", self.message())?;
                }
                self.event(json!({"type": "response.output_text.delta", "item_id": self.id, "delta": text}))?;
            }
            Format::Chat => self.choice(json!({"role": "assistant", "content": text}), None)?,
            Format::Gemini => self.candidate(json!({"text": text}), None)?,
        }
        self.said.push_str(text);
        Ok(())
    }

    /// Ends the turn with this text.
    pub fn finish(mut self, text: &str) -> io::Result<()> {
        self.say(text)?;
        match self.format {
            Format::Messages => self.end_message("end_turn")?,
            Format::Responses => self.end_response(self.message())?,
            Format::Chat => self.choice(json!({}), Some("stop"))?,
            Format::Gemini => self.candidate(json!({"text": ""}), Some("STOP"))?,
        }
        self.close()
    }

    /// Calls the CLI's shell tool.
    pub fn run(self, command: &str) -> io::Result<()> {
        let mut input = json!({"command": command, "description": "A scripted command"});
        let name = match self.format {
            Format::Messages => "Bash",
            Format::Chat => "bash",
            Format::Gemini => "run_shell_command",
            Format::Responses => {
                input = json!({"cmd": command});
                if command.starts_with("touch ") {
                    input["sandbox_permissions"] = "require_escalated".into();
                    input["justification"] = "A scripted command".into();
                }
                "exec_command"
            }
        };
        self.call(None, name, input)
    }

    /// Calls a tool of `mu mcp`, under the name by which the request's `tools` offer it.
    pub fn call_mu(self, tool: &str, input: Value, tools: &str) -> io::Result<()> {
        let is_offered = |name: &str| tools.contains(&format!(r#""name":"{name}""#));
        match [format!("mcp__mu__{tool}"), format!("mu_{tool}")].iter().find(|name| is_offered(name)) {
            Some(name) => self.call(None, name, input),
            None if is_offered("mcp__mu") => self.call(Some("mcp__mu"), tool, input),
            None => self.finish("No such tool is offered"),
        }
    }

    fn call(mut self, namespace: Option<&str>, name: &str, input: Value) -> io::Result<()> {
        match self.format {
            Format::Messages => {
                self.start_block(json!({"type": "tool_use", "id": self.id, "name": name, "input": {}}))?;
                self.extend_block(json!({"type": "input_json_delta", "partial_json": input.to_string()}))?;
                self.end_message("tool_use")?;
            }
            Format::Responses => self.end_response(json!({
                "type": "function_call",
                "call_id": self.id,
                "namespace": namespace,
                "name": name,
                "arguments": input.to_string(),
            }))?,
            Format::Chat => {
                let function = json!({"name": name, "arguments": input.to_string()});
                let call = json!({"type": "function", "index": 0, "id": self.id, "function": function});
                self.choice(json!({"role": "assistant", "tool_calls": [call]}), None)?;
                self.choice(json!({}), Some("tool_calls"))?;
            }
            Format::Gemini => {
                self.candidate(json!({"functionCall": {"name": name, "args": input}}), Some("STOP"))?
            }
        }
        self.close()
    }

    fn start_block(&mut self, block: Value) -> io::Result<()> {
        self.event(json!({"type": "content_block_start", "index": 0, "content_block": block}))
    }

    fn extend_block(&mut self, delta: Value) -> io::Result<()> {
        self.event(json!({"type": "content_block_delta", "index": 0, "delta": delta}))
    }

    fn end_message(&mut self, reason: &str) -> io::Result<()> {
        self.event(json!({"type": "content_block_stop", "index": 0}))?;
        self.event(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}))?;
        self.event(json!({"type": "message_stop"}))
    }

    fn message(&self) -> Value {
        let content = json!([{"type": "output_text", "text": self.said}]);
        json!({"type": "message", "id": self.id, "role": "assistant", "content": content})
    }

    fn item(&mut self, stage: &str, item: Value) -> io::Result<()> {
        self.event(json!({"type": format!("response.output_item.{stage}"), "output_index": 0, "item": item}))
    }

    fn end_response(&mut self, item: Value) -> io::Result<()> {
        self.item("done", item)?;
        let usage = json!({
            "input_tokens": self.input,
            "input_tokens_details": {"cached_tokens": 7},
            "output_tokens": 10,
            "total_tokens": self.input + 10,
        });
        self.event(json!({"type": "response.completed", "response": {"id": self.id, "usage": usage}}))
    }

    fn choice(&mut self, delta: Value, finish: Option<&str>) -> io::Result<()> {
        self.event(json!({
            "object": "chat.completion.chunk",
            "id": self.id,
            "model": self.model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
            "usage": finish.map(|_| json!({
                "prompt_tokens": self.input,
                "prompt_tokens_details": {"cached_tokens": 7},
                "completion_tokens": 10,
                "total_tokens": self.input + 10,
            })),
        }))
    }

    fn candidate(&mut self, part: Value, finish: Option<&str>) -> io::Result<()> {
        self.event(json!({
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": finish}],
            "usageMetadata": {
                "promptTokenCount": self.input,
                "cachedContentTokenCount": 7,
                "candidatesTokenCount": 10,
                "totalTokenCount": self.input + 10,
            },
        }))
    }

    fn event(&mut self, data: Value) -> io::Result<()> {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        self.chunk(&format!("{name}data: {data}\n\n"))
    }

    fn close(mut self) -> io::Result<()> {
        if self.format == Format::Chat {
            self.chunk("data: [DONE]\n\n")?;
        }
        self.chunk("")
    }

    fn chunk(&mut self, text: &str) -> io::Result<()> {
        write!(self.out, "{:x}\r\n{text}\r\n", text.len())?;
        self.out.flush()
    }
}
