//! What one job has read and written. Whatever it writes may hold anything that it had read by then.

use super::Dataset;
use muslin_lake::within;
use parking_lot::Mutex;
use std::collections::BTreeSet;

/// More files than this are named by the folders that they share.
const MOST_FILES: usize = 12;

#[derive(Default)]
pub(crate) struct Trail(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// A file in one of them stands for that table.
    tables: BTreeSet<Dataset>,
    reads: BTreeSet<Dataset>,
    flows: Vec<Flow>,
    is_handed_on: bool,
    is_paused: bool,
}

#[derive(PartialEq)]
pub(crate) struct Flow {
    pub inputs: BTreeSet<Dataset>,
    pub outputs: BTreeSet<Dataset>,
}

impl Trail {
    pub fn knows(&self, table: Dataset) {
        self.0.lock().tables.insert(table);
    }

    pub fn pause(&self, is_paused: bool) {
        self.0.lock().is_paused = is_paused;
    }

    pub fn forget_reads(&self) {
        self.0.lock().reads.clear();
    }

    pub fn read(&self, dataset: Dataset) {
        let Seen { tables, reads, is_handed_on, is_paused: false, .. } = &mut *self.0.lock() else { return };
        if std::mem::take(is_handed_on) {
            reads.clear();
        }
        absorb(reads, tables.iter().find(|it| it.holds(&dataset)).cloned().unwrap_or(dataset));
    }

    pub fn wrote(&self, dataset: Dataset) {
        let Seen { tables, reads, flows, is_paused: false, .. } = &mut *self.0.lock() else { return };
        if dataset.is_table {
            flows.iter_mut().for_each(|flow| flow.outputs.retain(|it| it.is_table || !dataset.holds(it)));
            tables.insert(dataset.clone());
        } else if tables.iter().any(|it| it.holds(&dataset)) {
            return;
        }
        match flows.last_mut() {
            _ if reads.is_empty() => {}
            Some(flow) if flow.inputs == *reads => absorb(&mut flow.outputs, dataset),
            _ => flows.push(Flow { inputs: reads.clone(), outputs: [dataset].into() }),
        }
    }

    /// For rows that a plan will read, which then tells where they went. What is read next starts afresh.
    pub fn reads(&self) -> BTreeSet<Dataset> {
        let mut seen = self.0.lock();
        seen.is_handed_on = true;
        seen.reads.clone()
    }

    pub fn take_flows(&self) -> Vec<Flow> {
        std::mem::take(&mut self.0.lock().flows)
    }
}

impl Dataset {
    fn holds(&self, other: &Self) -> bool {
        self.item_id == other.item_id && within(&self.path, &other.path).is_some()
    }

    /// The deepest folder that holds both.
    fn shared_with(&self, other: &Self) -> Option<String> {
        let same = self.path.split('/').zip(other.path.split('/')).take_while(|(a, b)| a == b).map(|it| it.0);
        Some(Vec::from_iter(same).join("/")).filter(|it| self.item_id == other.item_id && !it.is_empty())
    }
}

fn absorb(all: &mut BTreeSet<Dataset>, mut new: Dataset) {
    let files = || all.iter().filter(|it| !it.is_table);
    if !new.is_table {
        if files().any(|it| it.holds(&new)) {
            return;
        }
        let nearest = files().filter_map(|it| it.shared_with(&new)).max_by_key(String::len);
        if let Some(folder) = nearest.filter(|_| files().count() >= MOST_FILES) {
            new.path = folder;
        }
    }
    all.retain(|it| it.is_table || !new.holds(it));
    all.insert(new);
}
