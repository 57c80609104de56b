//! The plugins of `evaluate` that count users and roll over time. Each is a KQL query.

use crate::expressions::{Site, check_count};
use crate::{Binder, Column, Scope, Table};
use kql_syntax::ast::Named;
use kql_values::{Error, Result};

/// Each with its parameters, of which those with a capital are columns. `DIMS` stands for the columns after them.
const PLUGINS: [(&str, &str, &str); 4] = [
    (
        "rolling_percentile",
        "Value percent Index size bins",
        "let last = toscalar(T | summarize max(Index));
         T | mv-expand ahead = range(0, bins - 1) to typeof(long) | extend Index = bin(Index, size) + ahead * size
         | where Index <= last | summarize Value = percentile(Value, percent) by Index DIMS | sort by Index asc",
    ),
    (
        "activity_counts_metrics",
        "Id Index start end size",
        "let Seen = T | where Index between (start .. end) | summarize rows = count() by Id, Index = bin_at(Index, size, start) DIMS;
         Seen | join kind=inner (Seen | summarize first = min(Index) by Id DIMS) on Id DIMS
         | summarize ['count'] = sum(rows), dcount = count(), new_dcount = countif(Index == first) by Index DIMS
         | extend part = tostring(pack_array(0 DIMS)) | sort by part asc, Index asc
         | extend aggregated_dcount = row_cumsum(new_dcount, part != prev(part)) | project-away part",
    ),
    (
        "sliding_window_counts",
        "Id Index start end lookback size",
        "T | mv-expand ahead = range(0, tolong(lookback / size) - 1) to typeof(long)
         | extend Index = bin_at(Index, size, start) + ahead * size | where Index between (start .. end)
         | summarize Count = count(), Dcount = dcount(Id) by Index DIMS | sort by Index asc",
    ),
    (
        "active_users_count",
        "Id Index start end lookback period least size",
        "T | where Index <= end | summarize by Id, Period = bin_at(Index, period, start) DIMS
         | mv-expand ahead = range(0, tolong(lookback / period) - 1) to typeof(long) | extend Index = Period + ahead * period
         | where Index between (start .. end) | summarize periods = count() by Id, Index DIMS | where periods >= least
         | summarize dcount = dcount(Id) by Index = bin_at(Index, size, start) DIMS | sort by Index asc",
    ),
];

impl Binder<'_> {
    pub(super) fn analytics(
        &mut self,
        mut table: Table,
        plugin: &str,
        arguments: &[Named],
        outer: &Scope,
    ) -> Result<Table> {
        let (_, parameters, query) = PLUGINS
            .iter()
            .find(|it| it.0 == plugin)
            .ok_or_else(|| Error::unsupported(format_args!("the plugin '{plugin}'")))?;
        let parameters = Vec::from_iter(parameters.split(' '));
        check_count(plugin, arguments.len(), parameters.len()..=usize::MAX)?;
        let (mut scope, mut columns, mut names, mut constants) =
            (Scope::of(&outer.database), Vec::new(), Vec::new(), Vec::new());
        for (position, argument) in arguments.iter().enumerate() {
            let name = parameters.get(position).map_or(format!("Dimension{position}"), |it| it.to_string());
            if name.starts_with(char::is_uppercase) {
                let column = self.keys(&mut table, std::slice::from_ref(argument), outer)?.remove(0);
                names.push((name.clone(), column.name.clone()));
                columns.push(Column { name, ..column });
            } else {
                let value = self.scalar(&argument.value, &mut Site::of(outer))?;
                constants.push(value.value()?.text().into_owned());
                scope = scope.with(&name, value);
            }
        }
        if let ("rolling_percentile", [percent, _, bins]) = (plugin, &constants[..]) {
            names[0].1 = format!("rolling_{bins}_percentile_{}_{percent}", names[0].1);
        }
        let dimensions = String::from_iter((parameters.len()..arguments.len()).map(|it| format!(", Dimension{it}")));
        let mut result =
            self.template(&query.replace(" DIMS", &dimensions), &scope.with("T", Table { columns, ..table }))?;
        for column in &mut result.columns {
            column.name = names.iter().find(|it| it.0 == column.name).map_or(&column.name, |it| &it.1).clone();
        }
        Ok(result)
    }
}
