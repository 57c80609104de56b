//! `mv-expand` and `mv-apply`.

use crate::expressions::Site;
use crate::naming::{default_name, unique};
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::{self, Expansion, Named, Options, Schema};
use kql_values::{Error, Result, Type, Value};
use relational::plan::{Expr, JoinKind};

impl Binder<'_> {
    pub(super) fn mv_expand(
        &mut self,
        table: &mut Table,
        expansion: &Expansion,
        options: &Options,
        scope: &Scope,
    ) -> Result<()> {
        let (inputs, schema) = self.expanded(table, expansion, scope)?;
        self.spread(table, &inputs, &schema, expansion, options, scope)
    }

    pub(super) fn mv_apply(
        &mut self,
        mut table: Table,
        expansion: &Expansion,
        query: &ast::Expr,
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let (inputs, schema) = self.expanded(&mut table, expansion, scope)?;
        let inputs = Vec::from_iter(inputs.iter().map(|it| self.define(&mut table, "", it).scalar()));
        // The subquery has its own copies of the row's columns, and those that it leaves alone are never made.
        let (mut part, mut copies) = (Table { is_serialized: true, ..Table::unit() }, Vec::new());
        for column in &table.columns {
            let id = self.id_like(column.id);
            copies.push((id, Expr::Column(column.id)));
            part.columns.push(Column { id, ..column.clone() });
        }
        let columns = copies.clone();
        part.then(|input| relational::plan::Plan::Extend { input, columns });
        self.spread(&mut part, &inputs, &schema, expansion, options, scope)?;
        let mut part = self.subquery(part, query, scope)?;
        let outputs = std::mem::take(&mut part.columns);
        table.join(JoinKind::Inner, part, Expr::TRUE);
        table.columns.retain(|column| {
            schema.iter().all(|it| it.0 != column.name) || outputs.iter().any(|it| it.name == column.name)
        });
        for mut column in outputs {
            if let Some((_, Expr::Column(outer))) = copies.iter().find(|it| it.0 == column.id) {
                column.id = *outer;
            }
            table.put(column);
        }
        Ok(table)
    }

    fn expanded(&mut self, table: &mut Table, expansion: &Expansion, scope: &Scope) -> Result<(Vec<Scalar>, Schema)> {
        let item = |(Named { names, value }, data_type): &(Named, Option<Type>)| {
            let input = self.scalar(value, &mut Site::over(table, scope))?;
            if input.data_type != Type::Dynamic {
                return Err(Error::semantic(format_args!(
                    "Only a dynamic value can be expanded, and not a {}",
                    input.data_type
                ))
                .at(value.at));
            }
            let name =
                names.first().cloned().or_else(|| default_name(value)).unwrap_or_else(|| unique(None, &table.columns));
            Ok((input, (name, data_type.unwrap_or(Type::Dynamic))))
        };
        expansion.items.iter().map(item).collect()
    }

    fn spread(
        &mut self,
        table: &mut Table,
        inputs: &[Scalar],
        schema: &Schema,
        expansion: &Expansion,
        options: &Options,
        scope: &Scope,
    ) -> Result<()> {
        let limit = expansion.limit.as_ref().map_or(Ok(u64::MAX), |it| self.count(it, scope))?;
        let gives_pairs = options.text("kind").or(options.text("bagexpansion")) == Some("array");
        let types = Vec::from_iter(schema.iter().map(|it| it.1));
        let mut added = self.expand(table, inputs, schema, move |values, sink| {
            let length = |it: &Value| it.as_bag().map_or(it.elements().len(), |it| it.len());
            let element = |value: &Value, index| match value.as_bag().map(|it| it.get_index(index)) {
                Some(Some((key, value))) if gives_pairs => Value::array([key.as_str().into(), value.clone()]),
                Some(entry) => entry.map(|it| Value::bag([it])).into(),
                None => value.elements().get(index).into(),
            };
            let count = values.iter().map(length).max().unwrap_or(0).min(limit.try_into().unwrap_or(usize::MAX));
            (0..count).try_for_each(|index| {
                sink.push(values.iter().zip(&types).map(|(value, to)| element(value, index).convert(*to)))
            })
        });
        let index =
            added.pop().zip(options.text("with_itemindex")).map(|(index, name)| Column { name: name.into(), ..index });
        added.into_iter().chain(index).for_each(|it| table.put(it));
        Ok(())
    }
}
