//! The operators that compute, choose, rename and reorder columns.

use crate::binder::Bound;
use crate::expressions::Site;
use crate::naming::{default_name, is_like, unique};
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::{Expr, Named};
use kql_values::{Error, Result};

/// The columns that an item makes, each with its given or its default name.
pub(super) fn named(item: &Named, bound: Bound, default: Option<String>) -> Result<Vec<(Option<String>, Scalar)>> {
    let mut all = match bound {
        Bound::Several(all) => {
            all.into_iter().map(|(name, value)| (Some(name).filter(|it| !it.is_empty()), value)).collect()
        }
        single => vec![(default, single.into_scalar().map_err(|it| it.at(item.value.at))?)],
    };
    if item.names.len() > all.len() {
        return Err(Error::semantic(format_args!("{} names are given to {} values", item.names.len(), all.len()))
            .at(item.value.at));
    }
    all.iter_mut().zip(&item.names).for_each(|(column, name)| column.0 = Some(name.clone()));
    Ok(all)
}

impl Binder<'_> {
    /// An item sees the input's columns, and those before it whose names are new.
    pub(super) fn computed(
        &mut self,
        table: &mut Table,
        items: &[Named],
        replaces: bool,
        scope: &Scope,
    ) -> Result<Vec<Column>> {
        let (mut all, width) = (Vec::<Column>::new(), table.columns.len());
        for item in items {
            if item.value.is_star() {
                all.extend(Vec::from_iter(
                    table.columns.iter().filter(|new| all.iter().all(|it| it.name != new.name)).cloned(),
                ));
                continue;
            }
            let bound =
                self.bind(&item.value, &mut Site { added: table.columns.len() - width, ..Site::over(table, scope) })?;
            let is_several = matches!(bound, Bound::Several(_));
            let mut values = named(item, bound, default_name(&item.value))?;
            if is_several && !item.names.is_empty() {
                values.truncate(item.names.len());
            }
            for (name, value) in values {
                let name = match name {
                    Some(name) if replaces => name,
                    Some(name) if !item.names.is_empty() && all.iter().any(|it| it.name == name) => {
                        return Err(
                            Error::semantic(format_args!("The column '{name}' is named twice")).at(item.value.at)
                        );
                    }
                    None if replaces => unique(None, &table.columns),
                    name => unique(name.as_deref(), &all),
                };
                let column = self.define(table, &name, &value);
                table.columns.extend(table.find(&name).is_none().then(|| column.clone()));
                all.push(column);
            }
        }
        Ok(all)
    }

    pub(super) fn extend(&mut self, table: &mut Table, items: &[Named], scope: &Scope) -> Result<()> {
        self.computed(table, items, true, scope)?.into_iter().for_each(|it| table.put(it));
        Ok(())
    }

    pub(super) fn project(&mut self, table: &mut Table, items: &[Named], scope: &Scope) -> Result<()> {
        table.columns = self.computed(table, items, false, scope)?;
        Ok(())
    }

    pub(super) fn project_by_names(&mut self, table: &mut Table, names: &[Expr], scope: &Scope) -> Result<()> {
        let mut kept = Vec::new();
        for name in names {
            for pattern in self.scalar(name, &mut Site::of(scope))?.value()?.elements() {
                kept.extend(table.columns.extract_if(.., |it| is_like(&it.name, &pattern.text())));
            }
        }
        table.columns = kept;
        Ok(())
    }
}

impl Table {
    fn check_names<'a>(&self, patterns: impl IntoIterator<Item = &'a String>) -> Result<()> {
        patterns.into_iter().filter(|it| !it.contains('*')).try_for_each(|it| self.column(it).map(drop))
    }

    pub(super) fn keep_like(&mut self, patterns: &[String], keeps: bool) -> Result<()> {
        self.check_names(patterns)?;
        self.columns.retain(|column| patterns.iter().any(|it| is_like(&column.name, it)) == keeps);
        Ok(())
    }

    pub(super) fn rename(&mut self, items: &[Named]) -> Result<()> {
        let before = self.columns.clone();
        for Named { names, value } in items {
            let position = before.iter().position(|it| Some(it.name.as_str()) == value.name());
            let (Some(position), [name]) = (position, &names[..]) else {
                let old = value.name().unwrap_or_default();
                return Err(Error::semantic(format_args!(
                    "Failed to resolve column named '{old}' to give it a new name"
                ))
                .at(value.at));
            };
            self.columns[position].name.clone_from(name);
        }
        match self
            .columns
            .iter()
            .enumerate()
            .find(|(position, it)| self.columns[..*position].iter().any(|other| other.name == it.name))
        {
            Some((_, twice)) => Err(Error::semantic(format_args!("The column '{}' is named twice", twice.name))),
            None => Ok(()),
        }
    }

    pub(super) fn reorder(&mut self, patterns: &[(String, Option<&str>)]) -> Result<()> {
        self.check_names(patterns.iter().map(|it| &it.0))?;
        let mut first = Vec::new();
        for (pattern, order) in patterns {
            let mut found = Vec::from_iter(self.columns.extract_if(.., |it| is_like(&it.name, pattern)));
            if let Some(order) = order {
                found.sort_by_cached_key(|it| {
                    if order.starts_with("granny") { with_padded_numbers(&it.name) } else { it.name.clone() }
                });
                if order.ends_with("desc") {
                    found.reverse();
                }
            }
            first.extend(found);
        }
        self.columns.splice(..0, first);
        Ok(())
    }
}

/// So that `a20` sorts before `a100`.
fn with_padded_numbers(name: &str) -> String {
    let characters = Vec::from_iter(name.chars());
    let runs = characters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
    runs.map(|run| if run.starts_with(|it: char| it.is_ascii_digit()) { format!("{run:0>40}") } else { run }).collect()
}
