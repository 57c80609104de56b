//! `search` and `find`, which look in many tables at once.

use crate::expressions::Site;
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::{Binary, Expr, Kind, Named, Options, TextTest};
use kql_values::{Error, Result, Type, Value};
use relational::search::Edge;

impl Binder<'_> {
    pub(super) fn search(
        &mut self,
        tables: Vec<Table>,
        predicate: &Expr,
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let mut legs = self.matching_rows(tables, predicate, options.text("kind") != Some("case_sensitive"), scope)?;
        self.label(&mut legs, "$table", "search_arg");
        self.union(legs, false)
    }

    pub(super) fn find(
        &mut self,
        tables: Vec<Table>,
        predicate: &Expr,
        project: Option<&[Named]>,
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let mut legs = self.matching_rows(tables, predicate, true, scope)?;
        let is_shared =
            |it: &&Column| legs.iter().all(|leg| leg.find(&it.name).is_some()) || mentions(predicate, &it.name);
        let shown: Vec<String> = match project {
            Some(items) => items
                .iter()
                .filter_map(|it| it.value.name().or(it.names.first().map(String::as_str)))
                .map(Into::into)
                .collect(),
            None => legs.iter().flat_map(|it| &it.columns).filter(is_shared).map(|it| it.name.clone()).collect(),
        };
        let packs_all =
            project.is_some_and(|all| all.iter().any(|it| it.value.name().is_none() && it.names.is_empty()));
        let packs = packs_all
            || project.is_none() && legs.iter().flat_map(|it| &it.columns).any(|it| !shown.contains(&it.name));
        for leg in &mut legs {
            for item in project.into_iter().flatten() {
                if item.names.first().is_some_and(|it| leg.find(it).is_some()) {
                    self.extend(leg, std::slice::from_ref(item), scope)?;
                }
            }
            let packed = leg.columns.iter().filter(|it| packs_all || !shown.contains(&it.name));
            let (names, values): (Vec<_>, _) = packed.map(|it| (it.name.clone(), it.scalar())).unzip();
            let bag = self.define(
                leg,
                "pack_",
                &Scalar::apply(Type::Dynamic, values, move |it| Ok(Value::bag(names.iter().zip(it)))),
            );
            leg.columns = shown
                .iter()
                .flat_map(|name| leg.columns.extract_if(.., |it| it.name == *name).collect::<Vec<_>>())
                .chain(packs.then_some(bag))
                .collect();
        }
        self.label(&mut legs, options.text("withsource").unwrap_or("source_"), "find_arg");
        let mut found = self.union(legs, false)?;
        found.columns.sort_by_key(|it| it.name == "pack_");
        Ok(found)
    }

    /// A table that lacks a column of the predicate is passed over.
    fn matching_rows(
        &mut self,
        tables: Vec<Table>,
        predicate: &Expr,
        ignores_case: bool,
        scope: &Scope,
    ) -> Result<Vec<Table>> {
        let (mut legs, mut failure) = (Vec::new(), None);
        for mut table in tables {
            match self.terms(predicate, ignores_case, &mut Site::over(&mut table, scope)) {
                Ok(condition) => {
                    self.filter(&mut table, &condition);
                    legs.push(table);
                }
                Err(error) if is_missing(&error) => failure = Some(error),
                Err(error) => return Err(error),
            }
        }
        failure.filter(|_| legs.is_empty()).map_or(Ok(legs), Err)
    }

    fn terms(&mut self, expr: &Expr, ignores_case: bool, site: &mut Site) -> Result<Scalar> {
        let (columns, term) = match &expr.kind {
            Kind::And(all) | Kind::Or(all) => {
                let (is_or, all) = (
                    matches!(expr.kind, Kind::Or(_)),
                    Vec::from_iter(all.iter().map(|it| self.terms(it, ignores_case, site))),
                );
                let has_any = is_or && all.iter().any(Result::is_ok);
                let known = all.into_iter().filter(|it| !(has_any && it.as_ref().is_err_and(is_missing)));
                return Ok(Scalar::connect(known.collect::<Result<_>>()?, is_or));
            }
            Kind::Call(name, arguments) if name == "not" && arguments.len() == 1 => {
                return Ok(self.terms(&arguments[0].value, ignores_case, site)?.negated());
            }
            Kind::Wildcard(_) => return Ok(Scalar::of(true)),
            Kind::Binary(Binary::Holds, column, term) if column.is_star() => {
                (site.rows()?.scalars(), self.scalar(term, site)?)
            }
            Kind::Binary(Binary::Holds, column, term) => (vec![self.scalar(column, site)?], self.scalar(term, site)?),
            _ => match self.scalar(expr, site)? {
                test if test.data_type == Type::Bool => return Ok(test),
                term => (site.rows()?.scalars(), term),
            },
        };
        let term = term.value()?.text().into_owned();
        Ok(Scalar::connect(columns.into_iter().map(|it| holds(it, &term, ignores_case)).collect::<Result<_>>()?, true))
    }
}

fn is_missing(error: &Error) -> bool {
    error.message.starts_with("Failed to resolve")
}

fn holds(column: Scalar, term: &str, ignores_case: bool) -> Result<Scalar> {
    let core = term.trim_matches('*');
    if core.contains('*') {
        let pieces = Vec::from_iter(term.split('*').map(regex::escape)).join(".*");
        return column.matches(Scalar::of(format!(r"{}\b{pieces}\b", if ignores_case { "(?i)" } else { "" })));
    }
    let edge = |is_open| if is_open { Edge::Anywhere } else { Edge::Term };
    Ok(column.find(
        TextTest { start: edge(term.starts_with('*')), end: edge(term.ends_with('*')), ignores_case },
        Scalar::of(core),
    ))
}

fn mentions(expr: &Expr, name: &str) -> bool {
    match &expr.kind {
        Kind::Name(own) => own == name,
        Kind::And(all) | Kind::Or(all) => all.iter().any(|it| mentions(it, name)),
        Kind::Call(_, all) => all.iter().any(|it| mentions(&it.value, name)),
        Kind::Binary(_, left, right) => mentions(left, name) || mentions(right, name),
        Kind::Not(inner) | Kind::In(_, inner, _) | Kind::Member(inner, _) | Kind::Index(inner, _) => {
            mentions(inner, name)
        }
        Kind::Between(parts) => mentions(&parts[0], name),
        _ => false,
    }
}
