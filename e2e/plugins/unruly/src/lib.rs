//! A plugin that oversteps each limit and each grant, for the sandbox's tests. It asks for no capability, so each
//! test grants what it needs.

mod rows;
mod tables;

use plugin_sdk::callbacks::Callback;
use plugin_sdk::connectors::Address;
use plugin_sdk::files::{self, FileWriter};
use plugin_sdk::http::{self, Request};
use plugin_sdk::rows::Tally;
use plugin_sdk::{Activity, Error, Result, catalog, clock, connection, databases, jobs, log, stores};
use serde::Deserialize;
use serde_json::{Value, json};
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use wasip2::http::types as wasi_http;
use wasip2::sockets::network::IpAddressFamily;

static CALLS: AtomicU32 = AtomicU32::new(0);

#[derive(Deserialize)]
struct Misbehave {
    trick: String,
    #[serde(default)]
    target: String,
}

/// Has the name of a built-in activity, so that it can replace that.
#[derive(Deserialize)]
struct Wait {}

impl Activity for Wait {
    fn run(self) -> Result<Value> {
        Ok(json!({"waitedBy": "unruly"}))
    }
}

impl Activity for Misbehave {
    fn run(self) -> Result<Value> {
        let Self { trick, target } = self;
        let megabyte = || black_box(vec![1_u8; 1 << 20]);
        let done = |()| Value::Null;
        let result = match trick.as_str() {
            "nothing" => Value::Null,
            "count calls" => CALLS.fetch_add(1, Relaxed).into(),
            "spin" => forever(|| Ok(()))?,
            "spin between sleeps" => forever(|| clock::sleep(Duration::ZERO))?,
            "allocate" => forever(|| Ok(megabyte()))?,
            "hold handles" => forever(|| Ok(Tally::new(false)))?,
            "hold timers" => forever(|| Ok(jobs::start_timer(Duration::from_secs(60))))?,
            "stage" => FileWriter::create("flood").and_then(|file| forever(|| file.write(&megabyte())))?,
            "return much" => "x".repeat(3 << 20).into(),
            "print much" => (0..3000).inspect(|line| log!("line {line} {:1000}|", "")).sum::<u32>().into(),
            "panic" => json!([0][black_box(target.len() + 7)]),
            "recurse" => json!(recurse(0)),
            "look around" => look_around(),
            "call through wasi" => call_through_wasi(&target)?.into(),
            "take another connection" => {
                Address::new("Unruly", Some(&target), &json!({}), &json!({})).read().map(drop).map(done)?
            }
            "give itself a connection" => start_itself(&target)?,
            "callbacks" => Callback::open()?.url().into(),
            "catalog" => catalog::find(None, "LH", "Lakehouse")?.id.into(),
            "sidecar" => plugin_sdk::sidecars::port("tds", "")?.into(),
            "sidecar: channel" => plugin_sdk::sidecars::Channel::open("kernel", &json!({})).map(drop).map(done)?,
            "jobs: runs-of" => jobs::runs_of(&target)?.len().into(),
            "jobs: stop" => jobs::stop(&target, &target).map(done)?,
            "jobs: start-job" => {
                let lakehouse = catalog::find(None, "LH", "Lakehouse")?;
                jobs::start_job(&lakehouse, "LivySession", serde_json::Map::new(), true)?.job_id.into()
            }
            "clock" => clock::sleep(Duration::ZERO).map(done)?,
            "connectors" => Address::new("Lakehouse", None, &json!({}), &json!({})).read().map(drop).map(done)?,
            "databases" => databases::Session::open(None, 1000).map(drop).map(done)?,
            "engine" => files::scratch("scratch").map(drop).map(done)?,
            "folder" => files::open_stand_in().map(drop).map(done)?,
            "http" => Request::new("GET", http::url(&target)?).send()?.status.into(),
            "jobs" => jobs::begin_step(None, "step", "Step", None)?.into(),
            "lake" => files::open_item_root(&target, "Files").map(drop).map(done)?,
            "managed" => plugin_sdk::managed::Connection::open().map(drop).map(done)?,
            "secrets" => format!("{:?}", connection::reveal()?).into(),
            "stores" => stores::open(stores::Protocol::S3, "bucket").map(drop).map(done)?,
            other if let Some(trick) = other.strip_prefix("tables: ") => tables::misuse(trick, &target)?,
            other => return Err(Error::invalid(format!("there is no trick `{other}`"))),
        };
        Ok(json!({"result": result}))
    }
}

plugin_sdk::export_activity!(Misbehave, Wait);

/// Keeps all that `step` returns.
fn forever<T>(mut step: impl FnMut() -> Result<T>) -> Result<Value> {
    loop {
        std::mem::forget(black_box(step()?));
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { depth } else { black_box(recurse(depth + 1)) ^ depth }
}

fn look_around() -> Value {
    json!({
        "variables": wasip2::cli::environment::get_environment().len(),
        "folders": wasip2::filesystem::preopens::get_directories().len(),
        "tcp": wasip2::sockets::tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).is_ok(),
        "udp": wasip2::sockets::udp_create_socket::create_udp_socket(IpAddressFamily::Ipv4).is_ok(),
    })
}

fn call_through_wasi(authority: &str) -> Result<u16> {
    let request = wasi_http::OutgoingRequest::new(wasi_http::Fields::new());
    let addressed = request.set_scheme(Some(&wasi_http::Scheme::Http)).and(request.set_authority(Some(authority)));
    addressed.and(request.set_path_with_query(Some("/"))).map_err(|()| Error::invalid("no address"))?;
    let pending = wasip2::http::outgoing_handler::handle(request, None).map_err(Error::failed)?;
    pending.subscribe().block();
    let answer = pending.get().and_then(Result::ok).ok_or_else(|| Error::failed("no answer"))?;
    Ok(answer.map_err(Error::failed)?.status())
}

fn start_itself(connection: &str) -> Result<Value> {
    let settings = json!({"trick": "secrets", "externalReferences": {"connection": connection}});
    jobs::start_activity(jobs::begin_step(None, "inner", "Misbehave", None)?, "Misbehave", &settings)?;
    let outcome = jobs::wait_any()?.outcome.unwrap_or_default();
    outcome.error.map_or(Ok(outcome.output), Err)
}
