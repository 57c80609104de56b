//! The steps between a source's rows and the checks.

use super::{AUDIT, Load, clean, keys, repeats};
use crate::config::{Entity, listed};
use crate::python::{self, Call};
use crate::read::{Fitted, Piece, Readable, Wanted};
use crate::sql::{self, counted};
use plugin_sdk::frames::Frame;
use plugin_sdk::rows::{Column, DataType, RowStream};
use plugin_sdk::{Error, Result};

impl Load<'_> {
    /// Gives the rows, and those of their columns that the table does not get.
    pub(super) fn transform(&mut self, mut fitted: Fitted) -> Result<(RowStream, Vec<String>)> {
        let (site, entity) = (&self.run.site, self.entity);
        if let Some(function) = &entity.step.custom {
            let built = self.call(function, &entity.step.reads, fitted.all()?, None)?;
            self.say("step", format!("`{function}` gave {}", counted(built.count(), "row")));
            let piece = Piece::held(format!("the result of {function}"), built, &entity.source);
            fitted = Fitted::new(vec![piece], &Wanted::of_contract(site.project, entity, &self.kept_columns()))?;
        }
        if !fitted.ignored.is_empty() {
            self.say("contract", format!("{} not in the contract, so not loaded", listed(&fitted.ignored)));
        }
        let mut helpers = fitted.helpers.clone();
        helpers.retain(|name| entity.derive.iter().all(|it| it.column != *name));
        let cleaned = clean::Cleaned { rows: &fitted, entity };
        let mut rows = match entity.clean.iter().find_map(|it| it.dedupe_keep.as_ref()) {
            None => cleaned.all()?,
            Some(keep) => {
                let all = sql::names(&super::data_columns(cleaned.columns()));
                let keys = if entity.contract.keys.is_empty() { &all } else { &entity.contract.keys };
                let losers = repeats::losers(&cleaned, keys, keep, entity.contract.keys.is_empty())?;
                self.say("dedupe", format!("{} dropped", counted(losers.as_ref().map_or(0, Frame::count), "row")));
                repeats::without_rows(&cleaned, losers.as_ref())?
            }
        };
        for block in &entity.keys {
            let (issued, new) = keys::issue(site, block, &cleaned)?;
            self.say("keys", format!("{} in sk.{}", counted(new, "new key"), block.table));
            rows = keys::attach(rows, block, &issued)?;
        }
        rows = self.hook(&entity.hooks.after_clean, rows)?;
        for derive in &entity.derive {
            rows = derived(rows, entity, &derive.column, &derive.expr)?;
        }
        rows = self.look_up(rows)?;
        rows = self.hook(&entity.hooks.before_write, rows)?;
        let names = rows.names();
        if let Some(name) = entity.hooks.adds.iter().find(|it| !names.contains(it)) {
            return Err(Error::failed(format!("no hook added the column `{name}`, which `adds` lists")));
        }
        Ok((rows, helpers))
    }

    fn hook(&mut self, function: &Option<String>, rows: RowStream) -> Result<RowStream> {
        let Some(function) = function else { return Ok(rows) };
        let (entity, given) = (self.entity, rows.columns());
        let returned = self.call(function, &entity.hooks.reads, rows, None)?;
        self.say("hook", format!("`{function}` gave {}", counted(returned.count(), "row")));
        let names = returned.names();
        if let Some(lost) = given.iter().find(|it| !names.contains(&it.name)) {
            return Err(Error::failed(format!("`{function}` left out the column `{}`", lost.name)));
        }
        let added =
            Vec::from_iter(returned.columns().into_iter().filter(|it| sql::type_of(&given, &it.name).is_none()));
        if let Some(stray) = added.iter().find(|it| !entity.hooks.adds.contains(&it.name)) {
            return Err(Error::failed(format!("`{function}` added the column `{}`", stray.name))
                .with_hint("list it in `adds` under [hooks]"));
        }
        // pandas turns whole numbers with gaps into floats.
        sql::conform(returned.rows()?, &[given, declared(entity, added)].concat())
    }

    /// A check's verdicts come back as the column `verdict`.
    pub(super) fn call(
        &self,
        function: &str,
        reads: &[String],
        rows: RowStream,
        verdict: Option<&str>,
    ) -> Result<Frame> {
        let call = Call { entity: self.entity, function, reads, verdict, run_id: &self.run.id };
        python::call(&self.run.site, &call, &Frame::hold(rows)?)
    }
}

/// With the contract's types, where it has them.
pub fn declared(entity: &Entity, columns: Vec<Column>) -> Vec<Column> {
    let retyped = |Column { name, data_type }| {
        let declared = entity.contract.columns.get(&name).filter(|_| !AUDIT.contains(&name.as_str()));
        Column { data_type: declared.map_or(data_type, |it| it.0.clone()), name }
    };
    columns.into_iter().map(retyped).collect()
}

/// A decimal is rounded to its scale. Any other value must fit its type.
pub fn derived(rows: RowStream, entity: &Entity, name: &str, expression: &str) -> Result<RowStream> {
    let expression = match entity.contract.columns.get(name).map(|it| &it.0) {
        Some(decimal @ DataType::Decimal(_)) => sql::cast(expression, decimal),
        _ => expression.to_owned(),
    };
    let rows = sql::set(rows, [(name.to_owned(), expression)])?;
    let columns = declared(entity, rows.columns());
    sql::conform(rows, &columns)
}
