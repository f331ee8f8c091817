//! `mu mcp`: a worker's verbs as tools, over standard input and output. A call runs mu itself, so it
//! has the command line's rules and answers, and nothing that it does can end the server.

mod tools;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use subprocess::Exec;

use self::tools::{Call, TOOLS};
use crate::model::{Error, Kind, Result};
use crate::sys::paths;

#[derive(Clone)]
pub struct Server {
    /// For a call that names none.
    pub workstream: Option<String>,
    /// Anyone else claims with `--self`.
    pub is_agent: bool,
}

const INSTRUCTIONS: &str = "mu holds the plan that you share with other agents. Read a task with show, claim it before \
you work on it, note what you learn, and close it with evidence. send reaches other agents, and the human.";

impl Server {
    /// Until the client hangs up.
    pub fn run(self) -> Result<()> {
        let failed = |cause: &dyn std::error::Error| Error::new(Kind::Failed, "McpError", cause.to_string());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async {
            let session = self.serve(rmcp::transport::stdio()).await.map_err(|cause| failed(&cause))?;
            session.waiting().await.map(drop).map_err(|cause| failed(&cause))
        });
        runtime.shutdown_background();
        outcome
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mu", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let described = TOOLS.iter().map(|tool| {
            let hints =
                ToolAnnotations::new().read_only(tool.only_reads).destructive(false).open_world(false);
            Tool::new(tool.name, tool.about, tool.schema()).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(described.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None);
        let tool = TOOLS.iter().find(|tool| tool.name == request.name).ok_or_else(unknown)?;
        let call = tool.call(request.arguments.unwrap_or_default(), self);
        let answer = tokio::task::spawn_blocking(|| call.and_then(perform)).await;
        let answer = answer.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        Ok(match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.message)]),
        }
        .into())
    }
}

fn perform(Call { words, input }: Call) -> Result<String> {
    let done = Exec::cmd(paths::this_program()?).args(words).stdin(input.into_bytes()).capture()?;
    if done.success() {
        return Ok(done.stdout_str().trim_end().into());
    }
    // The command's flags mean nothing to the caller of a tool.
    let said = done.stderr_str();
    let envelope =
        said.lines().last().and_then(|line| serde_json::from_str::<serde_json::Map<_, _>>(line).ok());
    let message = envelope.map_or(said.trim_end().into(), |mut envelope| {
        envelope.shift_remove("usage");
        serde_json::Value::from(envelope).to_string()
    });
    Err(Error::new(Kind::Failed, "ToolError", message))
}
