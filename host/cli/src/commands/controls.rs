//! `muslin clock`, `fault` and `portal`, which ask the running server.

use crate::data_dir::{self, Access};
use crate::screen::print_line;
use crate::server::ClockChange;
use crate::settings::Settings;
use clap::{Args, Subcommand};
use muslin_error::{Error, OrFail, Result};
use reqwest::Method;
use serde_json::{Value, json};

#[derive(Args)]
pub struct Clock {
    /// Stop it, so that it moves only when it is advanced or set
    #[arg(long)]
    freeze: bool,

    /// Let it run again
    #[arg(long, conflicts_with = "freeze")]
    resume: bool,

    /// Put it at this time, such as 2026-03-02T09:00:00Z, which starts nothing
    #[arg(long, value_name = "TIME")]
    set: Option<chrono::DateTime<chrono::Utc>>,

    /// Move it on by 90s, 15m, 6h or 7d, ending the waits and running the schedules on the way
    #[arg(long, value_name = "SPAN", value_parser = seconds)]
    advance: Option<f64>,
}

#[derive(Subcommand)]
pub enum FaultCommand {
    /// Delay or fail the requests to a path
    Add {
        /// Such as /v1/workspaces/*/items, where * stands for any text
        path: String,
        #[arg(long)]
        method: Option<String>,
        /// 429 throttles, 403 denies, and 500 or 503 fails
        #[arg(long)]
        status: Option<u16>,
        /// The error code, in place of the status's usual one
        #[arg(long)]
        code: Option<String>,
        #[arg(long, value_name = "SECONDS")]
        retry_after: Option<u32>,
        #[arg(long, value_name = "MS")]
        delay_ms: Option<u32>,
        /// How many requests it applies to [default: all]
        #[arg(long, value_name = "N")]
        times: Option<u64>,
    },
    /// Print the faults, and how often each was hit
    List,
    /// Remove every fault
    Clear,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0)];
    let found = units.iter().find_map(|(unit, length)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * length));
    found.filter(|it| it.is_finite()).ok_or("write a number and then s, m, h or d")
}

pub async fn clock(settings: &Settings, Clock { freeze, resume, set, advance }: Clock) -> Result<()> {
    let change = ClockChange { frozen: (freeze || resume).then_some(freeze), now: set, advance_seconds: advance };
    ask(settings, Method::POST, "clock", json!(change)).await
}

pub async fn fault(settings: &Settings, command: FaultCommand) -> Result<()> {
    match command {
        FaultCommand::Add { path, method, status, code, retry_after, delay_ms, times } => {
            let fault = json!({"path": path, "method": method, "status": status, "code": code, "retryAfter": retry_after, "delayMs": delay_ms, "times": times});
            ask(settings, Method::POST, "faults", fault).await
        }
        FaultCommand::List => ask(settings, Method::GET, "faults", Value::Null).await,
        FaultCommand::Clear => ask(settings, Method::DELETE, "faults", Value::Null).await,
    }
}

pub async fn portal(settings: &Settings) -> Result<()> {
    if settings.principal != muslin_catalog::Principal::administrator().name {
        return Err(Error::unsupported(format!(
            "the portal acts as the administrator, not as `{}`",
            settings.principal
        )));
    }
    ask(settings, Method::POST, "portal/links", Value::Null).await
}

async fn ask(settings: &Settings, method: Method, route: &str, body: Value) -> Result<()> {
    data_dir::require(&settings.data_dir)?;
    let Access::Server(server) = data_dir::access(&settings.data_dir).await? else {
        return Err(
            Error::invalid("no server is running").with_hint("start one with `muslin up`, and the same --data-dir")
        );
    };
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().or_fail("the server")?;
    let request = client.request(method, format!("{}/_muslin/{route}", server.url)).bearer_auth(&server.client_secret);
    let response =
        request.header("content-type", "application/json").body(body.to_string()).send().await.or_fail("the server")?;
    let (status, text) = (response.status(), response.text().await.or_fail("the server")?);
    match serde_json::from_str::<Value>(&text) {
        Ok(Value::String(text)) if status.is_success() => print_line(text),
        Ok(reply) if status.is_success() => print_line(format!("{reply:#}")),
        Err(_) if status.is_success() => Ok(()),
        reply => Err(Error::invalid(reply.ok().as_ref().and_then(|it| it["message"].as_str()).unwrap_or(&text))),
    }
}
