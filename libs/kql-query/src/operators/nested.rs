//! `top-nested`. Each level keeps the rows of its best keys, and marks them with their aggregate.

use crate::naming::default_name;
use crate::table::ascending;
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::Level;
use kql_values::{Result, Type};
use relational::plan::{Comparison, Expr, JoinKind, WindowFunction};

impl Binder<'_> {
    pub(super) fn top_nested(&mut self, mut rows: Table, levels: &[Level], scope: &Scope) -> Result<Table> {
        let (mut keys, mut shown, mut ranks) = (Vec::<Column>::new(), Vec::new(), Vec::new());
        let mut is_other = Scalar::of(false);
        for level in levels {
            let key = self.keys(&mut rows, std::slice::from_ref(&level.of), scope)?.remove(0);
            keys.push(key.clone());
            let (mut value, mut rank) = self.ranked(&mut rows, &keys, level, scope)?;
            let count = level.count.as_ref().map_or(Ok(i64::MAX as u64), |it| self.count(it, scope))?;
            let is_top = rank.scalar().compare(Comparison::LessOrEqual, Scalar::of(count as i64))?;
            if let Some(others) = &level.others {
                is_other = Scalar::connect(vec![is_other, is_top.negated()], true);
                let label = Scalar::of(self.constant(others, key.data_type, scope)?).convert(key.data_type);
                let either = |other, top: &Column| Scalar::case(vec![(is_other.clone(), other)], top.scalar());
                keys.pop();
                keys.push(self.define(&mut rows, &key.name, &either(label, &key)));
                rank = self.define(&mut rows, "", &either(Scalar::of(i64::MAX), &rank));
                value = self.ranked(&mut rows, &keys, level, scope)?.0;
            } else {
                self.filter(&mut rows, &is_top);
            }
            let default = format!("aggregated_{}", default_name(&level.of.value).unwrap_or(key.name));
            shown.extend([
                keys[keys.len() - 1].clone(),
                Column { name: level.by.value.names.first().cloned().unwrap_or(default), ..value },
            ]);
            ranks.push(rank);
        }
        let width = shown.len();
        shown.extend(ranks);
        let mut table = self.summarize(rows, shown, Default::default(), Vec::new());
        table.order = table.columns.drain(width..).map(|it| ascending(it.id)).collect();
        Ok(Table { is_serialized: true, ..table })
    }

    /// Joins to each row the aggregate of its keys, and their rank among those that differ only in the last.
    fn ranked(&mut self, rows: &mut Table, keys: &[Column], level: &Level, scope: &Scope) -> Result<(Column, Column)> {
        let mut copy = self.copy(&Table { columns: [&rows.columns[..], keys].concat(), ..rows.clone() });
        let copied_keys = copy.columns.split_off(rows.columns.len());
        let (grouping, outputs) = self.aggregates(&mut copy, &[], [&level.by.value], scope)?;
        let mut groups = self.summarize(copy, copied_keys, grouping, outputs).bounded()?;
        let (value, own_keys) = (
            groups.columns[keys.len()].clone(),
            Vec::from_iter(groups.ids().into_iter().take(keys.len()).map(Expr::Column)),
        );
        groups.order = super::sort_keys(&value, &level.by)?;
        groups
            .order
            .extend(own_keys.iter().map(|it| relational::plan::SortKey { value: it.clone(), is_descending: false }));
        let id = self.window(
            &mut groups,
            (WindowFunction::RowNumber, Vec::new()),
            own_keys[..keys.len() - 1].to_vec(),
            Type::Long,
        );
        groups.order.clear();
        let on =
            keys.iter().zip(own_keys).map(|(ours, theirs)| Expr::Column(ours.id).compare(Comparison::Same, theirs));
        rows.join(JoinKind::Inner, groups, Expr::And(on.collect()));
        Ok((value, Column { name: String::new(), data_type: Type::Long, id }))
    }
}
