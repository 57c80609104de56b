//! Lets one run's activities use an instance again, since making one costs more than most calls do.
//!
//! Invariant: an instance is kept only if its call returned, barely grew, and reached nothing but the clock. So no
//! connection, handle or secret passes from one call to the next, and nothing passes between runs.

use crate::Plugin;
use crate::instance::{Caller, Instance};
use muslin_error::Result;
use parking_lot::Mutex;
use std::sync::Arc;

/// At most one of each plugin. The instance that starts the activities owns them.
#[derive(Default)]
pub(crate) struct Spares(Mutex<Vec<Instance>>);

impl Caller {
    pub async fn activity_instance(&self, plugin: &Arc<Plugin>) -> Result<Instance> {
        let spare = self.spares().and_then(|spares| spares.0.lock().extract_if(.., |it| it.is_of(plugin)).next());
        let mut instance = match spare {
            Some(mut spare) => {
                spare.reassign(self);
                spare
            }
            None => Instance::new(self, plugin).await?,
        };
        instance.store.data_mut().is_activity = true;
        Ok(instance)
    }

    /// For an instance whose call did not trap.
    pub fn retire(&self, instance: Instance) {
        let Some(spares) = self.spares().filter(|_| instance.is_like_new()) else { return };
        let mut kept = spares.0.lock();
        if !kept.iter().any(|other| other.is_of(&instance.store.data().plugin)) {
            kept.push(instance);
        }
    }

    fn spares(&self) -> Option<Arc<Spares>> {
        self.assignment.as_ref()?.spares.upgrade()
    }
}
