//! The control activities that need no state of the pipeline that holds them.

mod child_pipeline;
mod fail;
mod notebook;
mod spark_job;
mod wait;

use child_pipeline::{ExecutePipeline, InvokePipeline};
use fail::Fail;
use notebook::TridentNotebook;
use spark_job::FabricSparkJobDefinition;
use wait::Wait;

plugin_sdk::export_activity!(ExecutePipeline, FabricSparkJobDefinition, Fail, InvokePipeline, TridentNotebook, Wait);
