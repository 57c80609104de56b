//! Gives a fact the surrogate keys of its dimensions, as they were at its time.

use super::dimension::{END, IS_CURRENT, UNKNOWN, VALID_FROM};
use super::{Load, State};
use crate::config::Mode;
use crate::config::entity::Lookup;
use crate::sql::{self, quoted};
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::{DataType, RowStream};
use plugin_sdk::tables::{self, Version};
use plugin_sdk::{Error, Result};

const AS_OF: &str = "_as_of";

impl Load<'_> {
    pub(super) fn look_up(&self, rows: RowStream) -> Result<RowStream> {
        self.entity.lookup.iter().try_fold(rows, |rows, lookup| self.look_up_one(rows, lookup))
    }

    fn look_up_one(&self, rows: RowStream, lookup: &Lookup) -> Result<RowStream> {
        let (site, name) = (&self.run.site, &lookup.dimension);
        let table = site.table(site.project.entity(name)?)?;
        let described = tables::describe(&table)?;
        let (Some(State { keys, surrogate_key: Some(surrogate), mode, .. }), Some(described)) =
            (State::of(described.as_ref()), described)
        else {
            return Err(
                Error::failed(format!("`{name}` has not been loaded as a dimension yet")).with_hint("run it first")
            );
        };
        let (on, target) = site.project.lookup_columns(lookup);
        let as_of = lookup.as_of.as_ref().filter(|_| mode == Mode::Scd2);
        let mut output = rows.columns();
        output.retain(|it| it.name != target);

        // The keys are copied, so that they can take the dimension's types.
        let copies = Vec::from_iter((0..keys.len()).map(|at| format!("_key{at}")));
        let typed = |(copy, key): (&String, &String)| {
            sql::column(copy, sql::type_of(&described.columns, key).unwrap_or(DataType::Text))
        };
        let mut wanted = [output.clone(), copies.iter().zip(&keys).map(typed).collect()].concat();
        wanted.extend(as_of.map(|_| sql::column(AS_OF, DataType::Timestamp)));
        let copied = copies
            .iter()
            .zip(on)
            .map(|(copy, own)| (copy.clone(), quoted(own)))
            .chain(as_of.map(|it| (AS_OF.into(), quoted(it))));
        let mut rows = sql::conform(sql::set(rows, copied)?, &wanted)?;
        rows = sql::set(
            rows,
            as_of.map(|_| (AS_OF.into(), format!("coalesce({AS_OF}, {})", sql::typed(END, &DataType::Timestamp)))),
        )?;

        // A few new facts need only their own members.
        let mut sought = None;
        if !self.is_whole {
            let held = Frame::hold(rows)?;
            let as_keys = Vec::from_iter(keys.iter().cloned().zip(copies.iter().cloned()));
            (sought, rows) = (Some(Frame::hold(frames::compute(held.read(&copies)?, &as_keys, None)?)?), held.rows()?);
        }
        let history = [VALID_FROM, IS_CURRENT].map(String::from).into_iter().filter(|_| mode == Mode::Scd2);
        let read = Vec::from_iter(keys.iter().cloned().chain([surrogate.clone()]).chain(history));
        let members = tables::select(&table, Version::Number(described.version), &read, sought.as_ref())?;
        let mut columns = Vec::from_iter(copies.iter().cloned().zip(keys.iter().map(|it| quoted(it))));
        columns.push((target.clone(), quoted(&surrogate)));
        columns.extend(as_of.map(|_| (AS_OF.into(), VALID_FROM.into())));
        let members =
            frames::compute(members, &columns, (mode == Mode::Scd2 && as_of.is_none()).then_some(IS_CURRENT))?;
        let rows = frames::look_up(rows, &Frame::hold(members)?, &copies, as_of.map(|_| AS_OF))?;
        let rows = sql::set(rows, [(target.clone(), format!("coalesce({}, {UNKNOWN})", quoted(&target)))])?;
        output.push(sql::column(&target, sql::type_of(&described.columns, &surrogate).unwrap_or(DataType::Int64)));
        sql::conform(rows, &super::transform::declared(self.entity, output))
    }
}
