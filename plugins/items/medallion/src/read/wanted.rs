//! What an entity asks of its source's columns, and which column of a source answers to which name.

use crate::config::{Drift, Entity, Project};
use crate::load::{AUDIT, HISTORY};
use crate::sql::{self, is_same_name};
use plugin_sdk::rows::{Column, DataType};

pub struct Wanted {
    /// The contract's columns that come from the source.
    pub declared: Vec<Column>,
    pub optional: Vec<String>,
    /// The names that the entity's other settings use.
    pub used: Vec<String>,
    /// The columns of the table that the rows will join, which keep their names and types.
    pub kept: Vec<Column>,
    /// Those that a later step makes, so that the source's own do not count.
    pub made: Vec<String>,
    pub rename: Vec<(String, String)>,
    pub drift: Drift,
}

impl Wanted {
    /// For the rows that go into the contract: the source's, or else those of a custom step.
    pub fn of_contract(project: &Project, entity: &Entity, table: &[Column]) -> Self {
        let (mut made, mut used) = (Vec::<String>::new(), Vec::new());
        let mut uses = |made: &[String], names: Vec<String>| {
            used.extend(names.into_iter().filter(|name| !made.iter().any(|it| is_same_name(it, name))));
        };
        let has_step = entity.step.custom.is_some();
        uses(&[], entity.load.watermark.iter().filter(|_| !has_step).cloned().collect());
        for clean in &entity.clean {
            uses(&[], clean.column.iter().chain(clean.dedupe_keep.iter().flat_map(|it| &it.by)).cloned().collect());
        }
        uses(&[], entity.keys.iter().flat_map(|it| it.business_key.clone()).collect());
        made.extend(entity.keys.iter().map(|it| it.column()).chain(entity.hooks.adds.iter().cloned()));
        for derive in &entity.derive {
            uses(&made, sql::words(&derive.expr));
            made.push(derive.column.clone());
        }
        for lookup in &entity.lookup {
            let (on, column) = project.lookup_columns(lookup);
            uses(&made, on.iter().chain(&lookup.as_of).cloned().collect());
            made.push(column);
        }
        for check in &entity.check {
            uses(&made, check.column.iter().cloned().chain(check.expr.iter().flat_map(|it| sql::words(it))).collect());
        }
        let load = &entity.load;
        uses(
            &made,
            entity.contract.keys.iter().chain(load.track.iter().flatten()).chain(&load.effective).cloned().collect(),
        );
        made.extend(entity.surrogate_key());
        made.extend(HISTORY.iter().filter(|_| load.mode == crate::config::Mode::Scd2).map(|it| it.to_string()));
        made.extend(AUDIT.map(String::from));
        // What is derived from itself is read first.
        made.retain(|name| !used.iter().any(|it| is_same_name(it, name)));
        let declared = entity.contract.columns.iter().filter(|it| !made.contains(it.0));
        let is_plain = |it: &&Column| !made.contains(&it.name) && entity.derive.iter().all(|own| own.column != it.name);
        Self {
            declared: declared.map(|(name, kind)| sql::column(name, kind.0.clone())).collect(),
            optional: entity.contract.optional.clone(),
            kept: table.iter().filter(is_plain).cloned().collect(),
            rename: entity.source.rename.clone().into_iter().filter(|_| !has_step).collect(),
            drift: project.drift(entity),
            used,
            made,
        }
    }

    /// A custom step is given every column of the source.
    pub fn of_step(entity: &Entity) -> Self {
        let (used, rename) = (Vec::from_iter(entity.load.watermark.clone()), entity.source.rename.clone());
        let made = AUDIT.iter().map(|it| it.to_string()).filter(|it| !used.contains(it)).collect();
        let (declared, optional, kept) = Default::default();
        Self { declared, optional, used, kept, made, rename: rename.into_iter().collect(), drift: Drift::Evolve }
    }

    pub fn type_of(&self, name: &str) -> Option<DataType> {
        sql::type_of(&self.declared, name).or_else(|| sql::type_of(&self.kept, name))
    }

    pub fn is_used(&self, name: &str) -> bool {
        self.used.iter().any(|it| is_same_name(it, name))
    }

    /// Each heading that it knows, with the name that it stands for.
    fn known(&self) -> impl Iterator<Item = (&String, &String)> {
        let own = self.declared.iter().chain(&self.kept).map(|it| &it.name).chain(&self.used);
        self.rename.iter().map(|(from, to)| (from, to)).chain(own.map(|it| (it, it)))
    }

    pub fn recognises(&self, headings: &[String]) -> usize {
        let known = Vec::from_iter(self.known().map(|it| loose(it.0)));
        headings.iter().filter(|it| known.contains(&loose(it))).count()
    }

    /// `None` for a column that does not count. `Order ID` answers to `order_id`, unless another is spelled so.
    pub fn names_for(&self, headings: &[String]) -> Vec<Option<String>> {
        let mut names = vec![None; headings.len()];
        for is_exact in [true, false] {
            let key = |name: &str| if is_exact { name.to_owned() } else { loose(name) };
            let keys = Vec::from_iter(headings.iter().map(|it| key(it)));
            for (heading, name) in self.known() {
                let heading = key(heading);
                let free = (0..keys.len()).find(|at| names[*at].is_none() && keys[*at] == heading);
                if let Some(at) = free.filter(|_| !names.iter().flatten().any(|it: &String| is_same_name(it, name))) {
                    names[at] = Some(name.clone());
                }
            }
        }
        let unknown = |heading: &String| Some(tidy(heading)).filter(|name| !name.is_empty());
        let names = names.into_iter().zip(headings).map(|(name, heading)| name.or_else(|| unknown(heading)));
        names.map(|name| name.filter(|name| !self.made.iter().any(|it| is_same_name(it, name)))).collect()
    }
}

/// A leading `_` counts, which keeps `_run_id` and `run_id` apart.
pub fn loose(name: &str) -> String {
    let kept = name.trim().chars().enumerate().filter(|(at, it)| it.is_alphanumeric() || (*at, *it) == (0, '_'));
    kept.flat_map(|(_, it)| it.to_lowercase()).collect()
}

/// `Order Date` and `ORDER DATE` become `order_date`. `OrderDate` has a style of its own, and stays.
fn tidy(heading: &str) -> String {
    let letters = Vec::from_iter(heading.chars());
    let has_humps = letters.windows(2).any(|pair| pair[0].is_lowercase() && pair[1].is_uppercase());
    let name = heading.replace(|it: char| it.is_whitespace() || it.is_ascii_punctuation(), "_");
    if has_humps { name } else { name.to_lowercase() }
}
