//! `revloop mcp`, with the official SDK's client.

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientRequest, ProgressNotificationParam, Request,
};
use rmcp::service::{NotificationContext, PeerRequestOptions};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::service::{SOURCE, Service, is_unit};
use crate::support::installation::JULIA;

struct Agent(mpsc::UnboundedSender<String>);

impl ClientHandler for Agent {
    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.send(report.message.unwrap()).unwrap();
    }
}

fn request(tool: &'static str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments).unwrap())
}

#[tokio::test]
async fn an_agent_checks_inspects_and_cancels() {
    let service = Service::new();
    let mut server = tokio::process::Command::from(service.command(&["mcp"]))
        .spawn()
        .unwrap();
    let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
    let (sender, mut progress) = mpsc::unbounded_channel();
    let agent = Agent(sender).serve(pipes).await.unwrap();
    let attempt = async |tool, arguments| -> CallToolResult {
        agent.call_tool(request(tool, arguments)).await.unwrap()
    };
    let call = async |tool, arguments| -> Value {
        let result = attempt(tool, arguments).await;
        assert_eq!(result.is_error, Some(false), "{result:?}");
        result.structured_content.unwrap_or_default()
    };

    let tools = agent.list_all_tools().await.unwrap();
    let names: Vec<_> = tools.iter().map(|tool| tool.name.as_ref()).collect();
    let expected = "cancel check coverage end_worker list rerun_failed run unit workers";
    assert_eq!(names.join(" "), expected);
    assert!(!json!(tools).to_string().contains("uint"));
    assert_eq!(
        attempt("unit", json!({ "id": "value" })).await.is_error,
        Some(true)
    );

    service.hold();
    assert_eq!(
        call("check", json!({ "timeout": 0.1 })).await["status"],
        "running"
    );
    service.release();
    assert_eq!(
        call("check", json!({ "timeout": 120 })).await["counts"]["passed"],
        3
    );

    service.set_value(r#"(println("a clue"); 2)"#);
    let failed = call("check", json!({})).await;
    assert_eq!(failed["status"], "failed");
    assert!(
        failed["report"].as_str().unwrap().contains("2 == 1"),
        "{failed}"
    );
    let id = &failed["failed_units"][0]["id"];
    let detail = &call("unit", json!({ "id": id })).await["results"][0];
    assert_eq!(detail["failures"][0]["line"], 3);
    assert!(
        detail["output"].as_str().unwrap().contains("a clue"),
        "{detail}"
    );
    let listed = call("list", json!({ "filters": ["gate"] })).await;
    assert!(is_unit(&listed["units"][0]["id"], "gate"), "{listed}");
    assert_eq!(
        call("run", json!({ "filters": ["gate"] })).await["counts"]["passed"],
        2
    );
    assert_eq!(call("rerun_failed", json!({})).await["counts"]["failed"], 1);
    assert_eq!(attempt("coverage", json!({})).await.is_error, Some(true));

    service.hold();
    while progress.try_recv().is_ok() {}
    let run = ClientRequest::CallToolRequest(Request::new(request("run", json!({}))));
    let run = agent
        .send_cancellable_request(run, PeerRequestOptions::no_options())
        .await
        .unwrap();
    while !progress.recv().await.unwrap().contains("1 failed") {}
    run.cancel(None).await.unwrap();
    service.status_when(|status| status["verdict"]["status"] == "cancelled");

    let worker = call("workers", json!({})).await["workers"][0]["id"].clone();
    call("end_worker", json!({ "id": worker })).await;
    assert_eq!(
        attempt("end_worker", json!({ "id": 9999 })).await.is_error,
        Some(true)
    );

    service.release();
    // Under coverage Julia 1.10 uses no compiled code, which takes half a minute.
    if JULIA.is_at_least("1.12") {
        let source =
            "module Demo\n\nvalue() = 1\nfunction unused(x)\n    x += 1\n    return x\nend\nend\n";
        service.tree.write(SOURCE, source);
        (service.tree).write("revloop.toml", "[profiles.default]\ncoverage = true\n");
        assert_eq!(
            call("check", json!({ "timeout": 600 })).await["status"],
            "success"
        );
        assert_eq!(
            call("coverage", json!({ "file": "src/" })).await["files"],
            json!([{ "file": "src/Demo.jl", "lines": 4, "lines_missed": 3, "gaps": [[4, 6]] }])
        );
    }

    agent.cancel().await.unwrap();
    assert!(server.wait().await.unwrap().success());
}
