//! The loop as a Model Context Protocol server, on standard I/O.

mod answers;
mod params;

use std::sync::Arc;

use anyhow::Context;
use rmcp::handler::server::common::schema_for_output;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::{Duration, sleep};

use super::tally::Tally;
use crate::control::wire::{EndWorkerParams, Method};
use crate::control::{Connector, Question};
use crate::engine::{Selection, Status, Verdict};
use crate::event::{Entry, Event, Record};
use crate::session::Options;
use answers::{Coverage, Summary, UnitDetail, Units};
use params::{CheckParams, CoverageParams, ListParams, RunParams, UnitParams, Wait, WorkerParams};

/// Between two reports of progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Ends when the host closes standard input.
pub async fn serve(options: Options) -> anyhow::Result<()> {
    let service = Tools { options }.serve(rmcp::transport::stdio()).await?;
    service.waiting().await?;
    Ok(())
}

/// Connects anew for each call, so it holds no loop alive and never speaks to one that is gone.
struct Tools {
    options: Options,
}

/// An error reaches the model as the tool's result, where it can act on it.
type Outcome<T> = Result<T, String>;

#[tool_handler(
    router = portable_tools(),
    name = "revloop",
    instructions = "Tests this Julia package in warm workers. Call `check` after editing: it gives \
        the verdict of a fresh `Pkg.test` for the files as they are now, usually within a second."
)]
impl ServerHandler for Tools {}

#[tool_router]
impl Tools {
    /// The test verdict for the files as they are now, never a stale one. Runs the suite only if
    /// something changed. If the status is `running`, call again to go on waiting for the same run.
    #[tool(output_schema = schema_for_output::<Summary>())]
    async fn check(
        &self,
        Parameters(params): Parameters<CheckParams>,
        context: RequestContext<RoleServer>,
    ) -> Outcome<CallToolResult> {
        let question = Question::Check {
            selection: params.units.into(),
            fresh: params.fresh,
        };
        self.judge(question, params.wait, context).await
    }

    /// Runs the chosen units, or all, even if nothing changed. If the status is `running`, call
    /// `check` with the same choice to go on waiting.
    #[tool(output_schema = schema_for_output::<Summary>())]
    async fn run(
        &self,
        Parameters(params): Parameters<RunParams>,
        context: RequestContext<RoleServer>,
    ) -> Outcome<CallToolResult> {
        self.judge(Question::Run(params.units.into()), params.wait, context)
            .await
    }

    /// Runs only the units that failed when they last ran. `check` gives the whole suite's verdict.
    #[tool(output_schema = schema_for_output::<Summary>())]
    async fn rerun_failed(
        &self,
        Parameters(wait): Parameters<Wait>,
        context: RequestContext<RoleServer>,
    ) -> Outcome<CallToolResult> {
        let failed = Selection {
            failed: true,
            ..Selection::default()
        };
        self.judge(Question::Run(failed), wait, context).await
    }

    /// The suite's units with their ids, a page at a time. Runs no test.
    #[tool(annotations(read_only_hint = true))]
    async fn list(&self, Parameters(params): Parameters<ListParams>) -> Outcome<Json<Units>> {
        let units = async { self.connector()?.ask(Method::List, (), None).await };
        let units = units.await.map_err(explain)?;
        Ok(Json(Units::page(
            units,
            &params.units.into(),
            params.offset,
        )))
    }

    /// One unit in the last finished run: its failures with backtraces, and what it printed.
    #[tool(annotations(read_only_hint = true))]
    async fn unit(&self, Parameters(params): Parameters<UnitParams>) -> Outcome<Json<UnitDetail>> {
        UnitDetail::of(&self.last_verdict().await?, &params.id).map(Json)
    }

    /// Line coverage of the last finished run, least covered files first, if it was measured.
    #[tool(annotations(read_only_hint = true))]
    async fn coverage(
        &self,
        Parameters(params): Parameters<CoverageParams>,
    ) -> Outcome<Json<Coverage>> {
        Coverage::of(&self.last_verdict().await?, &params.file).map(Json)
    }

    /// What the loop is doing, and its Julia workers with their memory and current units.
    #[tool(annotations(read_only_hint = true))]
    async fn workers(&self) -> Outcome<Json<Status>> {
        self.call(Method::Status, ()).await.map(Json)
    }

    /// Kills one worker. A unit that it is in fails as a crash.
    #[tool]
    async fn end_worker(&self, Parameters(params): Parameters<WorkerParams>) -> Outcome<String> {
        let id = params.id;
        match self.call(Method::EndWorker, EndWorkerParams { id }).await? {
            true => Ok(format!("Ended worker {id}.")),
            false => Err(format!("There is no worker {id}; `workers` lists them.")),
        }
    }

    /// Ends the run under way, if there is one.
    #[tool(annotations(idempotent_hint = true, destructive_hint = false))]
    async fn cancel(&self) -> Outcome<String> {
        self.call::<()>(Method::Cancel, ()).await?;
        Ok("Cancelled any run under way.".to_owned())
    }
}

impl Tools {
    async fn judge(
        &self,
        question: Question,
        wait: Wait,
        context: RequestContext<RoleServer>,
    ) -> Outcome<CallToolResult> {
        let connector = self.connector().map_err(explain)?;
        let patience = wait.patience()?;
        let is_rerun = matches!(question, Question::Run(_));
        let mut has_begun = false;
        let (tally, progress) = watch::channel(Tally::default());
        let mut on_event = |event: &Event| {
            has_begun |= matches!(
                event,
                Event::Log(Record {
                    entry: Entry::TestRunStart(_),
                    ..
                })
            );
            tally.send_if_modified(|tally| tally.count(event));
        };
        let summary = tokio::select! {
            verdict = connector.verdict(question, Some(&mut on_event)) => {
                Some(Summary::of(verdict.map_err(explain)?))
            }
            () = sleep(patience) => Some(Summary::running(*tally.borrow())),
            () = report_progress(progress, &context) => None,
            () = context.ct.cancelled() => None,
        };
        let Some(summary) = summary else {
            // The run that a `check` waits for is every client's, and goes on.
            if is_rerun && has_begun {
                self.call::<()>(Method::Cancel, ()).await?;
            }
            return Err("Cancelled.".to_owned());
        };
        let mut result = CallToolResult::structured(serde_json::json!(summary));
        result.content = vec![ContentBlock::text(summary.report)];
        Ok(result)
    }

    fn connector(&self) -> anyhow::Result<Connector> {
        Connector::new(self.options.clone())
    }

    async fn last_verdict(&self) -> Outcome<Verdict> {
        let verdict: Option<Verdict> = self.call(Method::LastVerdict, ()).await?;
        verdict.ok_or_else(|| "No run has finished yet; call `check` first.".to_owned())
    }

    /// Asks the loop that is running, and starts none.
    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        params: impl Serialize,
    ) -> Outcome<T> {
        let calling = async {
            let client = self.connector()?.connect_if_running().await?;
            let mut client = client.context("No loop is running; `check` starts one.")?;
            Ok(client.call(method, params).await?)
        };
        calling.await.map_err(explain)
    }
}

/// Without formats such as `uint64`, which JSON Schema does not define and hosts warn about.
fn portable_tools() -> ToolRouter<Tools> {
    let mut router = Tools::tool_router();
    for tool in router.map.values_mut().map(|route| &mut route.attr) {
        for object in tool
            .output_schema
            .iter_mut()
            .chain([&mut tool.input_schema])
        {
            let mut schema = Schema::from(object.as_ref().clone());
            RecursiveTransform(|part: &mut Schema| drop(part.remove("format")))
                .transform(&mut schema);
            *object = Arc::new(std::mem::take(schema.ensure_object()));
        }
    }
    router
}

/// Returns only once the host is gone.
async fn report_progress(mut tally: watch::Receiver<Tally>, context: &RequestContext<RoleServer>) {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    // The protocol wants a number that only rises, and a save can start the run over.
    let mut step = 0.0;
    while tally.changed().await.is_ok() {
        step += 1.0;
        let message = tally.borrow_and_update().to_string();
        let progress = ProgressNotificationParam::new(token.clone(), step).with_message(message);
        if context.peer.notify_progress(progress).await.is_err() {
            return;
        }
        sleep(PROGRESS_INTERVAL).await;
    }
}

fn explain(error: anyhow::Error) -> String {
    format!("{error:#}")
}
