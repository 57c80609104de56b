//! The tabular operators. Each takes a bound table and gives one.

mod analytics;
mod columns;
mod expansion;
mod graphs;
mod joins;
mod literal;
mod matching;
mod nested;
mod pairs;
mod parse;
mod plugins;
mod reduce;
mod scan;
mod search;
mod series;
mod summarize;
mod unions;

use crate::expressions::Site;
use crate::scalar::{is_null, literal};
use crate::{Binder, Scalar, Scope, Table};
use kql_syntax::ast::{self, Kind, Operator, Stage};
use kql_values::{Error, Result, Type};
use relational::plan::{Comparison, Expr, SortKey};

impl Binder<'_> {
    /// A subquery that starts with an operator, such as that of `mv-apply`, or what a command's result is piped to.
    pub fn subquery(&mut self, input: Table, query: &ast::Expr, scope: &Scope) -> Result<Table> {
        let Kind::Pipe(None, stages) = &query.kind else {
            return Err(Error::semantic("An operator is expected here").at(query.at));
        };
        self.pipe(Some(input), stages, &mut scope.clone())
    }

    pub(crate) fn pipe(&mut self, mut input: Option<Table>, stages: &[Stage], scope: &mut Scope) -> Result<Table> {
        for stage in stages {
            let output = self.nested(|it| match input {
                Some(table) => it.stage(table, stage, scope),
                None => it.first_stage(stage, scope),
            });
            input = Some(output.and_then(Table::bounded).map_err(|it| it.at(stage.at))?);
        }
        Ok(input.unwrap_or_else(Table::unit))
    }

    fn first_stage(&mut self, Stage { options, operator, .. }: &Stage, scope: &Scope) -> Result<Table> {
        match operator {
            Operator::Print(items) => self.print(items, scope),
            Operator::Range(name, bounds) => self.range(name, bounds, scope),
            Operator::DataTable(schema, cells) => self.data_table(schema, cells, scope),
            Operator::ExternalData(schema, locations) => {
                let locations = locations.iter().map(|it| Ok(self.constant(it, Type::String, scope)?.text().into()));
                let locations = locations.collect::<Result<Vec<_>>>()?;
                self.surroundings.external_data(self, schema, &locations, options)
            }
            Operator::Union(legs) => self.union_of(None, legs, options, scope),
            Operator::Search { tables, predicate } => {
                let tables =
                    if tables.is_empty() { self.tables_like("*", scope) } else { self.tables(tables, scope, false) }?;
                self.search(tables, predicate, options, scope)
            }
            Operator::Find { tables, predicate, project } => {
                let tables =
                    if tables.is_empty() { self.tables_like("*", scope) } else { self.tables(tables, scope, false) }?;
                self.find(tables, predicate, project.as_deref(), options, scope)
            }
            Operator::Evaluate { plugin, .. } => Err(Error::unsupported(format_args!("the plugin '{plugin}'"))),
            _ => Err(Error::semantic("This operator needs an input")),
        }
    }

    fn stage(&mut self, mut table: Table, stage: &Stage, scope: &mut Scope) -> Result<Table> {
        let Stage { options, operator, .. } = stage;
        if !matches!(operator, Operator::GraphMatch(_) | Operator::GraphToTable(_) | Operator::GraphMarkComponents) {
            table = table.without_graph()?;
        }
        let keeps_name = matches!(operator, Operator::Union(_) | Operator::Search { .. });
        match operator {
            Operator::Where(condition) => {
                let condition = self.typed(condition, Type::Bool, &mut Site::over(&mut table, scope))?;
                self.filter(&mut table, &condition);
            }
            Operator::Extend(items) => self.extend(&mut table, items, scope)?,
            Operator::Serialize(items) => {
                table.is_serialized = true;
                self.extend(&mut table, items, scope)?;
            }
            Operator::Project(items) => self.project(&mut table, items, scope)?,
            Operator::ProjectAway(patterns) => table.keep_like(patterns, false)?,
            Operator::ProjectKeep(patterns) => table.keep_like(patterns, true)?,
            Operator::ProjectRename(items) => table.rename(items)?,
            Operator::ProjectReorder(patterns) => table.reorder(patterns)?,
            Operator::ProjectByNames(names) => self.project_by_names(&mut table, names, scope)?,
            Operator::Sort(keys) => self.sort(&mut table, keys, scope)?,
            Operator::Top(count, keys) => {
                self.sort(&mut table, keys, scope)?;
                let count = self.count(count, scope)?;
                table = table.take(count);
                table.is_small |= count < crate::table::SMALL_ROWS;
            }
            Operator::Take(count) => table = table.take(self.count(count, scope)?),
            Operator::Sample(count) => {
                let random = self.surroundings.random();
                let chance = self.define(
                    &mut table,
                    "",
                    &Scalar::volatile(Type::Long, Vec::new(), move |_| random().cast_signed().into()),
                );
                (table.order, table.is_serialized) = (vec![crate::table::ascending(chance.id)], true);
                table = Table { is_serialized: false, ..table.take(self.count(count, scope)?) };
            }
            Operator::As(name) => {
                table.name = Some(name.clone());
                *scope = scope.with(name, self.copy(&table));
            }
            Operator::Render => table.rendering = Some(options.clone()),
            Operator::Parse { is_filter, subject, pattern } => {
                self.parse(&mut table, subject, pattern, *is_filter, options, scope)?
            }
            Operator::ParseKv(subject, keys) => self.parse_pairs(&mut table, subject, keys, options, scope)?,
            Operator::MvExpand(expansion) => self.mv_expand(&mut table, expansion, options, scope)?,
            _ => return self.reshaping_stage(Table { name: table.name.filter(|_| keeps_name), ..table }, stage, scope),
        }
        Ok(table)
    }

    fn reshaping_stage(
        &mut self,
        mut table: Table,
        Stage { options, operator, .. }: &Stage,
        scope: &Scope,
    ) -> Result<Table> {
        match operator {
            Operator::Summarize { aggregates, by } => self.summarize_by(table, aggregates, by, scope),
            Operator::Distinct(keys) => self.summarize_by(table, &[], keys, scope),
            Operator::Count(name) => Ok(self.count_rows(table, name)),
            Operator::SampleDistinct { count, of } => {
                Ok(self.summarize_by(table, &[], std::slice::from_ref(of), scope)?.take(self.count(count, scope)?))
            }
            Operator::TopHitters { count, of, by } => self.top_hitters(table, count, of, by.as_ref(), scope),
            Operator::TopNested(levels) => self.top_nested(table, levels, scope),
            Operator::Join { is_lookup, right, on } => self.join(table, right, on, *is_lookup, options, scope),
            Operator::Union(legs) => self.union_of(Some(table), legs, options, scope),
            Operator::MvApply(expansion, query) => self.mv_apply(table, expansion, query, options, scope),
            Operator::Partition(key, query) => self.partition(table, key, |it, part| it.subquery(part, query, scope)),
            Operator::MakeSeries(series) => self.make_series(table, series, options, scope),
            Operator::Scan { declared, steps } => self.scan_steps(table, declared, steps, options, scope),
            Operator::Search { predicate, .. } => self.search(vec![table], predicate, options, scope),
            Operator::Evaluate { plugin, arguments, output } => {
                self.evaluate(table, plugin, arguments, output.as_ref(), scope)
            }
            Operator::Invoke(call) => {
                let Kind::Call(name, arguments) = &call.kind else {
                    return Err(Error::semantic("A function call is expected here").at(call.at));
                };
                let result = self.function_call(name, Some(table), arguments, &mut Site::of(scope))?;
                self.table_from(result)
            }
            Operator::GetSchema => Ok(self.schema_of(&table)),
            Operator::Consume => {
                let mut counted = self.count_rows(table, "Count");
                counted.keep(literal(false, Type::Bool));
                Ok(counted)
            }
            Operator::Fork(branches) => {
                for ast::Named { names, value } in branches {
                    let input = self.copy(&table);
                    let output = self.subquery(input, value, scope)?;
                    self.results.push(Table { name: names.first().cloned(), ..output });
                }
                self.last_result()
            }
            Operator::Facet(names, query) => {
                if let Some(query) = query {
                    let input = self.copy(&table);
                    let output = self.subquery(input, query, scope)?;
                    self.results.push(output);
                }
                for name in names {
                    let (quoted, count) =
                        (kql_syntax::quoted_name(name), kql_syntax::quoted_name(&format!("count_{name}")));
                    let counts = self.template(
                        &format!("T | summarize {count} = count() by {quoted}"),
                        &scope.with("T", table.clone()),
                    )?;
                    self.results.push(counts);
                }
                self.last_result()
            }
            Operator::Reduce(subject) => {
                let subject = self.scalar(subject, &mut Site::over(&mut table, scope))?;
                self.reduce(table, subject, options)
            }
            Operator::MakeGraph(graph) => self.make_graph(table, graph, options, scope),
            Operator::GraphMatch(pattern) => self.graph_match(table, pattern, options, scope),
            Operator::GraphToTable(parts) => self.graph_to_table(&table, parts),
            Operator::GraphMarkComponents => self.mark_components(table, options),
            _ => Err(Error::semantic("This operator must be the first of its query")),
        }
    }

    fn last_result(&mut self) -> Result<Table> {
        self.results.pop().ok_or_else(|| Error::semantic("The operator needs a subquery"))
    }

    fn sort(&mut self, table: &mut Table, keys: &[ast::SortKey], scope: &Scope) -> Result<()> {
        let mut order = Vec::new();
        for key in keys {
            let value = self.scalar(&key.value.value, &mut Site::over(table, scope))?;
            let column = self.define(table, key.value.names.first().map_or("", |it| it), &value);
            order.extend(sort_keys(&column, key).map_err(|it| it.at(key.value.value.at))?);
            if !column.name.is_empty() {
                table.put(column);
            }
        }
        // Ties keep their order where that is cheap.
        order.extend(if table.is_small { std::mem::take(&mut table.order) } else { Vec::new() });
        (table.order, table.is_serialized) = (order, true);
        Ok(())
    }
}

/// NaN stands between null and the numbers.
fn sort_keys(column: &crate::Column, key: &ast::SortKey) -> Result<Vec<SortKey>> {
    crate::aggregates::comparable(column.scalar())?;
    let (value, mut all) = (Expr::Column(column.id), Vec::new());
    let apart = |value| SortKey { value, is_descending: key.has_nulls_first };
    if column.data_type == Type::Real {
        let is_nan = value.clone().compare(Comparison::Equal, literal(f64::NAN, Type::Real));
        all.push(SortKey { value: crate::scalar::not(is_nan), is_descending: !key.has_nulls_first });
    } else if key.has_nulls_first == key.is_descending {
        all.push(apart(if column.data_type == Type::String {
            crate::scalar::is_blank(value.clone(), Type::String)
        } else {
            is_null(value.clone())
        }));
    }
    all.push(SortKey { value, is_descending: key.is_descending });
    Ok(all)
}
