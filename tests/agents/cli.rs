//! Each CLI as a user would have it: installed, signed in to the mock, and trusting the project.

use std::path::{Path, PathBuf};

use serde_json::json;

/// claude records a key's approval by its last 20 characters, which is all of this one.
const KEY: &str = "not-a-key-0123456789";

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Cli {
    Pi,
    Claude,
    Codex,
    Opencode,
    Gemini,
}

/// What the user's configuration refers to.
pub struct Setting<'a> {
    pub project: &'a str,
    /// The mock's address.
    pub url: &'a str,
    /// The user's own hook adds a line to this file for each prompt.
    pub marker: &'a str,
}

impl Cli {
    /// Without install scripts, claude and opencode only have their platform's package to run.
    pub fn program(self, store: &Path) -> PathBuf {
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        store.join(format!("{self}/node_modules")).join(match self {
            Self::Claude => format!("@anthropic-ai/claude-code-linux-{arch}/claude"),
            Self::Opencode => format!("opencode-linux-{arch}/bin/opencode"),
            Self::Pi | Self::Codex | Self::Gemini => format!(".bin/{self}"),
        })
    }

    /// One that its configuration does not choose.
    pub fn other_model(self) -> &'static str {
        if self == Self::Gemini { "gemini-2.5-pro" } else { "mock-2" }
    }

    /// On the screen while it asks whether `touch` may run.
    pub fn permission_words(self) -> &'static str {
        match self {
            Self::Pi => "Run this command?",
            Self::Claude => "Do you want to proceed?",
            Self::Codex => "Would you like to run the following command?",
            Self::Opencode => "Permission required",
            Self::Gemini => "Allow execution of",
        }
    }

    pub fn variables(self, url: &str) -> Vec<(&'static str, String)> {
        let variables: &[_] = match self {
            Self::Pi => &[("PI_OFFLINE", "1"), ("PI_SKIP_VERSION_CHECK", "1"), ("PI_TELEMETRY", "0")],
            Self::Claude => &[
                ("ANTHROPIC_API_KEY", KEY),
                ("ANTHROPIC_BASE_URL", url),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("CLAUDE_CODE_MAX_RETRIES", "1"),
            ],
            Self::Codex => &[("MOCK_API_KEY", KEY)],
            Self::Opencode => &[
                ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ("npm_config_offline", "true"),
            ],
            Self::Gemini => &[("GEMINI_API_KEY", KEY), ("GOOGLE_GEMINI_BASE_URL", url)],
        };
        variables.iter().map(|&(name, value)| (name, value.into())).collect()
    }

    /// Files by their path in the home. They let every shell command run but `touch`, which asks.
    pub fn configuration(self, setting: &Setting) -> Vec<(&'static str, String)> {
        match self {
            Self::Pi => pi(setting),
            Self::Claude => claude(setting),
            Self::Codex => codex(setting),
            Self::Opencode => opencode(setting),
            Self::Gemini => gemini(setting),
        }
    }
}

fn user_hook(event: &str, marker: &str) -> serde_json::Value {
    json!({event: [{"hooks": [{"type": "command", "command": format!("echo prompt >>{marker}")}]}]})
}

fn pi(&Setting { project, url, marker }: &Setting) -> Vec<(&'static str, String)> {
    let provider = json!({
        "api": "openai-completions",
        "baseUrl": format!("{url}/v1"),
        "apiKey": KEY,
        "models": [{"id": "mock-1"}, {"id": "mock-2"}],
    });
    // By default a short conversation cannot be compacted.
    let settings =
        json!({"defaultProvider": "mock", "defaultModel": "mock-1", "compaction": {"keepRecentTokens": 100}});
    let extension = format!(
        r#"import {{ appendFileSync }} from "node:fs";
export default (pi) => {{
  pi.on("before_agent_start", () => appendFileSync({marker:?}, "prompt\n"));
  pi.on("tool_call", async ({{ input: {{ command }} }}, {{ ui }}) => {{
    if (!command?.startsWith("touch ")) return;
    const allowed = await ui.confirm("Run this command?", command);
    return allowed ? undefined : {{ block: true, reason: "The user refused" }};
  }});
}};
"#
    );
    vec![
        (".pi/agent/models.json", json!({"providers": {"mock": provider}}).to_string()),
        (".pi/agent/settings.json", settings.to_string()),
        (".pi/agent/trust.json", json!({project: true}).to_string()),
        (".pi/agent/extensions/user.ts", extension),
    ]
}

fn claude(&Setting { project, marker, .. }: &Setting) -> Vec<(&'static str, String)> {
    let state = json!({
        "hasCompletedOnboarding": true,
        // Or else it starts with a dialog that offers to leave manual mode.
        "hasSeenAutoDefaultNudge": true,
        "customApiKeyResponses": {"approved": [KEY], "rejected": []},
        "projects": {project: {"hasTrustDialogAccepted": true}},
    });
    let settings = json!({
        "permissions": {"defaultMode": "manual", "allow": ["Bash"], "ask": ["Bash(touch *)"]},
        "hooks": user_hook("UserPromptSubmit", marker),
    });
    vec![(".claude.json", state.to_string()), (".claude/settings.json", settings.to_string())]
}

/// codex asks only when the model wants out of its sandbox, so the mock wants that for `touch`.
fn codex(&Setting { project, url, marker }: &Setting) -> Vec<(&'static str, String)> {
    let config = format!(
        r#"model_provider = "mock"
model = "mock-1"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[model_providers.mock]
name = "Mock"
wire_api = "responses"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[projects.{project:?}]
trust_level = "trusted"
"#
    );
    let hooks = json!({"hooks": user_hook("UserPromptSubmit", marker)});
    vec![(".codex/config.toml", config), (".codex/hooks.json", hooks.to_string())]
}

fn opencode(&Setting { url, marker, .. }: &Setting) -> Vec<(&'static str, String)> {
    let config = json!({
        "autoupdate": false,
        "share": "disabled",
        "model": "mock/mock-1",
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"apiKey": KEY, "baseURL": format!("{url}/v1")},
            "models": {"mock-1": {}, "mock-2": {}},
        }},
        "permission": {"bash": {"*": "allow", "touch *": "ask"}},
    });
    let plugin = format!(
        r#"import {{ appendFileSync }} from "node:fs";
export const User = async () => ({{ "chat.message": async () => appendFileSync({marker:?}, "prompt\n") }});
"#
    );
    vec![(".config/opencode/opencode.json", config.to_string()), (".config/opencode/plugins/user.js", plugin)]
}

fn gemini(&Setting { project, marker, .. }: &Setting) -> Vec<(&'static str, String)> {
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "model": {"name": "gemini-2.5-flash"},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "hooks": user_hook("BeforeAgent", marker),
    });
    let policy = r#"[[rule]]
toolName = "run_shell_command"
decision = "allow"
allowRedirection = true
priority = 100

[[rule]]
toolName = "run_shell_command"
commandPrefix = "touch"
decision = "ask_user"
priority = 200
"#;
    vec![
        (".gemini/settings.json", settings.to_string()),
        (".gemini/trustedFolders.json", json!({project: "TRUST_FOLDER"}).to_string()),
        (".gemini/policies/shell.toml", policy.into()),
    ]
}
