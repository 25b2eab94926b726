//! Answers the protocol's requests. Each call runs on a thread of its own and opens the vault as a command does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lore_app::context::{Context, VERSION};
use lore_app::find::embed::Written;
use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::{Semaphore, oneshot};

use super::parts::{Parts, ReadMore};
use super::tool::{self, Call, Tool, ToolEntry};
use super::{reply, tools};

/// Further calls wait, so that threads are always left for reading and writing messages.
const MAX_RUNNING_CALLS: u32 = 32;

pub(super) struct Server {
    root: Option<PathBuf>,
    tools: Vec<ToolEntry>,
    parts: Arc<Parts>,
    turns: Arc<Semaphore>,
}

impl Server {
    pub(super) fn new(root: Option<PathBuf>, budget: usize) -> Self {
        let turns = Arc::new(Semaphore::new(MAX_RUNNING_CALLS as usize));
        Self { root, tools: tools::all(), parts: Arc::new(Parts::new(budget)), turns }
    }

    /// Waits for the calls that are running.
    pub(super) async fn finish(&self) {
        let _ = self.turns.acquire_many(MAX_RUNNING_CALLS).await;
    }

    fn context_for(&self, tool: &str, client: Option<Implementation>) -> Context {
        let mut context = Context::new(self.root.clone(), format!("mcp {tool}"));
        // `LORE_ACTOR` outranks what a client says of itself.
        if let Some(client) = client.filter(|client| !client.name.is_empty() && context.actor == actor("lore", VERSION))
        {
            context.actor = actor(&client.name, &client.version);
        }
        context
    }
}

/// In OKF's form, `name/version`. With no colon, a client cannot pass for `human:…`.
fn actor(name: &str, version: &str) -> String {
    let plain = |text| shorten(text, 48).replace(|c: char| !c.is_alphanumeric() && !"._+".contains(c), "-");
    format!("{}/{}", plain(name), plain(version))
}

/// A panic fails its own call only.
fn surviving_panics(work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::internal(one_line(message.unwrap_or("a call panicked"))))
    })
}

fn result(outcome: Result<Value>, notices: Vec<String>, parts: &Parts) -> CallToolResult {
    let as_result = if outcome.is_ok() { CallToolResult::success } else { CallToolResult::error };
    parts
        .first(&reply::envelope(outcome, notices))
        .map_or_else(failed, |text| as_result(vec![ContentBlock::text(text)]))
}

/// For the server's own errors, which are short.
fn failed(error: Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(reply::envelope(Err(error), Vec::new()).to_string())])
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("lore", VERSION))
            .with_instructions(include_str!("instructions.md"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listings = self.tools.iter().map(|tool| tool.listing.clone()).chain([tool::listing::<ReadMore>()]);
        Ok(ListToolsResult::with_all_items(listings.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        from: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        if name == ReadMore::NAME {
            let part = tool::parse(arguments).and_then(|ReadMore { cursor }| self.parts.at(&cursor));
            return Ok(part.map_or_else(failed, |text| CallToolResult::success(vec![ContentBlock::text(text)])).into());
        }
        let Some(&ToolEntry { run, .. }) = self.tools.iter().find(|tool| tool.listing.name == name) else {
            let message = format!("there is no tool `{}`. See tools/list for their names.", shorten(&name, 100));
            return Err(ErrorData::invalid_params(message, None));
        };
        let turn = self.turns.clone().acquire_owned().await;
        if from.ct.is_cancelled() {
            return Err(ErrorData::invalid_request("the call was cancelled before it began", None));
        }
        let context = self.context_for(&name, from.client_info());
        let call = Arc::new(Call { context, budget: self.parts.budget, files: Default::default() });
        let (parts, watched) = (self.parts.clone(), call.clone());
        let (sender, answered) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let _ =
                sender.send(result(surviving_panics(|| run(arguments, &call)), call.context.take_notices(), &parts));
            // Embedding much takes longer than a client waits for an answer.
            Written::by(&call.context).into_iter().for_each(|written| written.embed(&|_, _| {}));
        });
        Ok(attend(answered, &watched, &from).await.into())
    }
}

/// Waits for a call's result. Meanwhile it sends progress, if that was asked for, and passes on a cancellation.
async fn attend(
    mut answered: oneshot::Receiver<CallToolResult>,
    call: &Call,
    from: &RequestContext<RoleServer>,
) -> CallToolResult {
    let mut seconds = 0.0;
    loop {
        match from.ct.run_until_cancelled(tokio::time::timeout(Duration::from_secs(1), &mut answered)).await {
            Some(Ok(answer)) => return answer.unwrap_or_else(|error| failed(Error::internal(error))),
            Some(Err(_)) => seconds += 1.0,
            None => {
                let cancelled = || Error::new(Code::Conflict, "the call was cancelled", "Call the tool again");
                call.context.stop_writes(cancelled());
                return failed(cancelled());
            }
        }
        if let Some(token) = from.meta.get_progress_token() {
            let message = match call.files.each_ref().map(|count| count.load(Relaxed)) {
                [_, 0] => format!("Working, for {seconds} s"),
                [done, total] => format!("{done} of {total} files"),
            };
            // It must rise each time, and the count of files may stand still.
            let _ =
                from.peer.notify_progress(ProgressNotificationParam::new(token, seconds).with_message(message)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let error = surviving_panics(|| panic!("row 7 is missing")).unwrap_err();
        assert_eq!((error.code, error.cause.ends_with("row 7 is missing")), (lore_engine::Code::Internal, true));
    }
}
