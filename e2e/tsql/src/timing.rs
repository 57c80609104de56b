//! Times a script's batches, for tuning the engine with no server in the way.

use crate::Result;
use crate::transcript::{Flags, transcript};
use crate::workspace::Workspace;
use std::path::PathBuf;
use std::time::Instant;
use tracing_subscriber::EnvFilter;

/// Each batch runs as soon as its `GO` line has been read.
pub fn run(files: &[PathBuf]) -> Result<Vec<String>> {
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::from_default_env())
        .with_ansi(false)
        .without_time()
        .with_target(false)
        .init();
    let workspace = Workspace::new()?;
    workspace.add("test", "warehouse")?;
    for path in files {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        workspace.engine.files.lock().insert(name.into(), std::fs::read(path)?);
    }
    let (client, mut batch) = (workspace.connect("test", None)?, String::new());
    let flags = Flags { has_names: false, has_types: false, has_counts: false, has_messages: true, is_sorted: false };
    for line in std::io::stdin().lines() {
        let line = line?;
        if line.trim() != "GO" {
            batch.extend([&line, "\n"]);
            continue;
        }
        let start = Instant::now();
        let (events, elapsed) = (client.run(&std::mem::take(&mut batch)), start.elapsed());
        transcript(&events, flags).iter().for_each(|line| println!("{line}"));
        println!("time: {:.3} ms", elapsed.as_secs_f64() * 1000.0);
    }
    Ok(Vec::new())
}
