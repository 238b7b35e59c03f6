//! The front end for MCP clients: it reads a tool call, calls `ops` and words the result.
//!
//! Stdout carries the protocol and nothing else. Each call opens the project anew, as a command
//! does, so a change of settings or of session needs no restart.

mod arguments;
mod tools;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::Mutex;

use self::tools::{TOOLS, ToolSpec};
use crate::error::{Error, Kind, Result};
use crate::ops::{Options, Outcome, ToolCaller};
use crate::system::env::Env;

struct McpServer {
    env: Env,
    options: Options,
    /// Calls run one at a time, so a recall sees the save that was sent before it.
    turn: Mutex<()>,
}

/// Answers a client on stdin and stdout, until it closes stdin.
pub fn serve(env: Env, options: Options) -> Result<()> {
    let server = McpServer {
        env,
        options,
        turn: Mutex::new(()),
    };
    // Dropping the runtime waits for a call that is under way, so its save is finished.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    runtime.map_err(failure)?.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(failure),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // That error would quote the message.
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                Err(failure("the client did not begin with a request"))
            }
            Err(error) => Err(failure(error)),
        }
    })
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(
        Kind::Failure,
        format!("the MCP server stopped: {cause}"),
        "it is for an MCP client to start; `ckpt-issue init --mcp` sets that up",
    )
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let identity = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(identity)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            TOOLS.iter().map(ToolSpec::describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let Some(tool) = TOOLS.iter().find(|tool| tool.name == request.name) else {
            let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
            let message = format!("there is no such tool; use one of {}", names.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        };
        let meta = serde_json::to_value(&context.meta).unwrap_or_default();
        let options = Options {
            caller: context
                .client_info()
                .and_then(|client| ToolCaller::new(&client.name, meta)),
            ..self.options.clone()
        };
        let (env, arguments) = (self.env.clone(), request.arguments.unwrap_or_default());
        let _turn = self.turn.lock().await;
        let outcome = tokio::task::spawn_blocking(move || tool.call(env, options, arguments)).await;
        let outcome = outcome.unwrap_or_else(|_| {
            Error::new(Kind::Failure, "the tool hit a bug", "please report it").into()
        });
        Ok(tool_result(outcome).into())
    }
}

/// Gives the report or the error, and then the notices, as a terminal would show them.
///
/// There is no structured content, because some clients show the model nothing else beside that.
fn tool_result(Outcome { result, notices }: Outcome<String>) -> CallToolResult {
    let is_error = result.is_err();
    let first = result.unwrap_or_else(|error| format!("error: {error}\nhint: {}", error.hint));
    let notices = notices.iter().map(|notice| {
        let hint = notice.hint().map(|hint| format!("\nhint: {hint}"));
        format!("{}: {notice}{}", notice.label(), hint.unwrap_or_default())
    });
    let content = std::iter::once(first)
        .chain(notices)
        .map(ContentBlock::text)
        .collect();
    if is_error {
        CallToolResult::error(content)
    } else {
        CallToolResult::success(content)
    }
}
