//! Shows a run on standard error as it goes: a live tree on a terminal, and plain lines anywhere else.

mod live;
mod plain;

use chrono::TimeDelta;
use console::Term;
use muslin_jobs::{Event, Node};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Fast enough to look live, and slow enough to cost a fast loop nothing.
const REFRESH: Duration = Duration::from_millis(80);

trait View: Send {
    fn update(&mut self, event: &Event);

    fn draw(&mut self, is_final: bool);
}

pub struct Progress(Arc<Mutex<Option<Box<dyn View>>>>);

impl Progress {
    pub fn start() -> Self {
        let terminal = Term::buffered_stderr();
        let is_live = terminal.is_term() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let view: Box<dyn View> =
            if is_live { Box::new(live::LiveTree::new(terminal)) } else { Box::<plain::Lines>::default() };
        let progress = Self(Arc::new(Mutex::new(Some(view))));
        let shared = progress.0.clone();
        std::thread::spawn(move || {
            while shared.lock().as_mut().map(|view| view.draw(false)).is_some() {
                std::thread::sleep(REFRESH);
            }
        });
        progress
    }

    pub fn show(&self, event: &Event) {
        if let Some(view) = self.0.lock().as_mut() {
            view.update(event);
        }
    }

    pub fn finish(&self) {
        if let Some(mut view) = self.0.lock().take() {
            view.draw(true);
        }
    }
}

/// The node's name and iteration. Names are the user's text, so they may not steer the terminal.
fn title(node: &Node) -> String {
    let label = node.label.as_ref().map(|label| format!(" [{label}]")).unwrap_or_default();
    format!("{}{label}", node.name).replace(char::is_control, " ")
}

/// A line that a plugin printed.
pub fn logged(plugin: &str, line: &str) -> String {
    format!("[{plugin}] {}", line.replace(|character: char| character.is_control() && character != '\t', " "))
}

/// How long it took and how many rows it read.
fn figures(node: &Node, elapsed: TimeDelta) -> String {
    let (milliseconds, seconds) = (elapsed.num_milliseconds(), elapsed.num_seconds());
    let time = match seconds {
        ..1 => format!("{milliseconds} ms"),
        1..60 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    };
    let time = if node.is_mocked.load(Relaxed) { time + ", mocked" } else { time };
    match node.rows.load(Relaxed) {
        0 => time,
        1 => format!("{time}, 1 row"),
        rows => format!("{time}, {rows} rows"),
    }
}
