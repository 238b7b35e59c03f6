//! The front end for MCP clients: it reads a tool call, calls `ops` and words the result.
//!
//! Stdout carries the protocol and nothing else. Each call opens the project anew, as a command
//! does, so a change of settings or of session needs no restart.

mod arguments;
mod input;
mod tools;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use self::tools::{TOOLS, ToolSpec};
use crate::error::{Error, Kind, Result};
use crate::ops::{Options, Outcome, ToolCaller};
use crate::system::env::Env;

struct McpServer {
    calls: mpsc::Sender<QueuedCall>,
}

struct QueuedCall {
    tool: &'static ToolSpec,
    arguments: Map<String, Value>,
    caller: ToolCaller,
    answer: oneshot::Sender<Outcome<String>>,
}

/// Answers a client on stdin and stdout, until it closes stdin.
pub fn serve(env: Env, options: Options) -> Result<()> {
    let (calls, queue) = mpsc::channel();
    let has_left = &AtomicBool::new(false);
    // Calls run one at a time, so a recall sees the save that was sent before it. The scope waits
    // for the last of them, so no save is lost to a client that exits.
    thread::scope(|scope| {
        scope.spawn(move || {
            queue
                .iter()
                .for_each(|call| run(call, &env, &options, has_left))
        });
        let served = talk_to_client(McpServer { calls });
        has_left.store(true, Ordering::Relaxed);
        served
    })
}

fn run(call: QueuedCall, env: &Env, options: &Options, has_left: &AtomicBool) {
    let options = Options {
        caller: Some(call.caller),
        // Nobody waits for an answer, and the client may be about to kill us. The outbox is quick.
        offline: options.offline || has_left.load(Ordering::Relaxed),
        ..options.clone()
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        call.tool.call(env.clone(), options, call.arguments)
    }));
    let bug = |_| Error::new(Kind::Failure, "the tool hit a bug", "please report it").into();
    // The client may have gone.
    let _ = call.answer.send(outcome.unwrap_or_else(bug));
}

fn talk_to_client(server: McpServer) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    runtime.map_err(failure)?.block_on(async {
        match server.serve((input::stdin(), tokio::io::stdout())).await {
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
        let name = context.client_info().map(|client| client.name.clone());
        let (answer, answered) = oneshot::channel();
        let call = QueuedCall {
            tool,
            arguments: request.arguments.unwrap_or_default(),
            caller: ToolCaller::new(&name.unwrap_or_default(), meta),
            answer,
        };
        let stopped = || ErrorData::internal_error("the server is stopping", None);
        self.calls.send(call).map_err(|_| stopped())?;
        let outcome = answered.await.map_err(|_| stopped())?;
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
