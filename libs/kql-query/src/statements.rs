//! Statements, and calls of the functions that users define.

use crate::binder::Bound;
use crate::expressions::Site;
use crate::{Binder, Scalar, Scope, Table};
use kql_syntax::ast::{Expr, Function, Named, Parameter, ParameterKind, Statement};
use kql_values::{Error, Result, Type, Value};

impl Binder<'_> {
    /// The results, of which there is at least one.
    pub fn query(&mut self, statements: &[Statement], scope: &Scope) -> Result<Vec<Table>> {
        let mut site = Site::of(scope);
        for statement in statements {
            if let Some(result) = self.statement(statement, &mut site)? {
                let at = if let Statement::Expression(expr) = statement { expr.at } else { 0 };
                let table = self.table_from(result).and_then(Table::without_graph).map_err(|it| it.at(at))?;
                self.results.push(table);
            }
        }
        Some(std::mem::take(&mut self.results))
            .filter(|it| !it.is_empty())
            .ok_or_else(|| Error::semantic("No tabular expression statement found"))
    }

    /// What the statements' `let` gives a name.
    pub fn named_table(&mut self, statements: &[Statement], scope: &Scope, name: &str) -> Result<Table> {
        let mut site = Site::of(scope);
        self.body(statements, &mut site)?;
        self.name(name, &mut site).and_then(|it| self.table_from(it))
    }

    /// Binds a function for arguments of its parameters' types, to find its faults.
    pub fn check_function(&mut self, function: &Function, scope: &Scope) -> Result<Option<Table>> {
        let mut site = Site::of(scope);
        for Parameter { name, kind, .. } in &function.parameters {
            self.is_guessing = true;
            site.scope = match kind {
                ParameterKind::Scalar(data_type) => site.scope.with(name, Scalar::null(*data_type)),
                ParameterKind::Table(schema) => site.scope.with(name, self.values(schema, [])),
            };
        }
        Ok(if let Some(Bound::Table(table)) = self.body(&function.body, &mut site)? {
            Some((*table).clone())
        } else {
            None
        })
    }

    fn statement(&mut self, statement: &Statement, site: &mut Site) -> Result<Option<Bound>> {
        match statement {
            Statement::Let(name, value) | Statement::Alias(name, value) => {
                let bound = self.bind(value, site)?;
                site.scope = site.scope.with(name, bound);
            }
            Statement::Set(name, value) => {
                self.options.0.push((name.clone(), value.clone()));
                self.apply_options();
            }
            Statement::Parameters(all) => {
                for parameter in all {
                    let value = self.query_parameter(parameter, &site.scope)?;
                    site.scope = site.scope.with(&parameter.name, value);
                }
            }
            Statement::Pattern(name, cases) => {
                site.scope = site.scope.with(name, Bound::Pattern(cases.clone(), Vec::new(), site.scope.clone()));
            }
            Statement::Expression(expr) => return self.bind(expr, site).map(Some),
        }
        Ok(None)
    }

    pub fn apply_options(&mut self) {
        self.now = self
            .options
            .get("query_now")
            .and_then(|it| it.clone().convert(Type::DateTime).as_long())
            .unwrap_or(self.now);
    }

    fn query_parameter(&mut self, Parameter { name, kind, default }: &Parameter, scope: &Scope) -> Result<Scalar> {
        let ParameterKind::Scalar(data_type) = *kind else {
            return Err(Error::semantic("A query parameter must be a scalar"));
        };
        let Some(text) = self.parameters.get(name) else {
            let default = default
                .as_ref()
                .ok_or_else(|| Error::semantic(format_args!("The query parameter '{name}' has no value")))?;
            return self.scalar(default, &mut Site::of(scope))?.coerce(data_type);
        };
        // Only a literal is read, so that a value never runs as a query.
        let literal = || match kql_syntax::expression(text).ok()?.kind {
            kql_syntax::ast::Kind::Literal(value, _) => Some(value),
            _ => None,
        };
        let value = match data_type {
            Type::String => Some(text.as_str().into()),
            Type::Dynamic => literal().or_else(|| Value::from_json(text)),
            _ => Some(Value::from(text.as_str()).convert(data_type)).filter(|it| !it.is_null()).or_else(literal),
        };
        let refusal =
            || Error::semantic(format_args!("The value of the query parameter '{name}' is not of type {data_type}"));
        let value = value.filter(|it| it.is_null() || !it.clone().convert(data_type).is_null()).ok_or_else(refusal)?;
        Ok(Scalar::constant(value.convert(data_type), data_type))
    }

    pub(crate) fn body(&mut self, statements: &[Statement], site: &mut Site) -> Result<Option<Bound>> {
        statements.iter().try_fold(None, |last, it| Ok(self.statement(it, site)?.or(last)))
    }

    /// `first` is what `invoke` passes.
    pub(crate) fn arguments(
        &mut self,
        function: &Function,
        first: Option<Table>,
        given: &[Named],
        site: &mut Site,
    ) -> Result<Vec<Option<Bound>>> {
        let (mut all, skipped) = (vec![None; function.parameters.len()], usize::from(first.is_some()));
        if given.len() + skipped > all.len() {
            return Err(Error::semantic(format_args!("The function takes at most {} arguments", all.len())));
        }
        if let Some(table) = first {
            all[0] = Some(table.into());
        }
        for (position, Named { names, value }) in (skipped..).zip(given) {
            let find = |name: &String| function.parameters.iter().position(|it| it.name == *name);
            let unknown =
                || Error::semantic(format_args!("The function has no parameter '{}'", names.concat())).at(value.at);
            let position = names.first().map_or(Some(position), find).ok_or_else(unknown)?;
            all[position] =
                Some(self.argument(&function.parameters[position], value, site).map_err(|it| it.at(value.at))?);
        }
        Ok(all)
    }

    fn argument(&mut self, parameter: &Parameter, value: &Expr, site: &mut Site) -> Result<Bound> {
        match parameter.kind {
            ParameterKind::Scalar(data_type) => self.scalar(value, site)?.coerce(data_type).map(Bound::from),
            ParameterKind::Table(_) => self.table(value, &site.scope).map(Bound::from),
        }
    }

    pub(crate) fn enter(
        &mut self,
        function: &Function,
        scope: &Scope,
        arguments: Vec<Option<Bound>>,
        site: &mut Site,
    ) -> Result<Bound> {
        let mut inner = scope.clone();
        for (parameter, given) in function.parameters.iter().zip(arguments.into_iter().chain(std::iter::repeat(None))) {
            let name = &parameter.name;
            let value = match (given, &parameter.default) {
                (Some(given), _) => given,
                (None, Some(default)) => self.argument(parameter, default, &mut Site::of(scope))?,
                (None, None) => {
                    return Err(Error::semantic(format_args!("The function needs an argument for '{name}'")));
                }
            };
            inner = inner.with(name, self.fitted(parameter, value)?);
        }
        let outer = (std::mem::replace(&mut site.scope, inner), std::mem::replace(&mut site.hides_columns, true));
        let result = self.nested(|it| it.body(&function.body, site));
        (site.scope, site.hides_columns) = outer;
        result?.ok_or_else(|| Error::semantic("A function's body must end in an expression"))
    }

    fn fitted(&mut self, parameter: &Parameter, value: Bound) -> Result<Bound> {
        let ParameterKind::Table(schema) = &parameter.kind else { return value.into_scalar().map(Bound::from) };
        let mut table = self.table_from(value)?;
        for (name, data_type) in schema {
            let converted = table.column(name)?.scalar().coerce(*data_type)?;
            let column = self.define(&mut table, name, &converted);
            table.put(column);
        }
        Ok(table.into())
    }

    /// Binds something stored, whose faults are in a text of its own.
    pub(crate) fn stored<T>(&mut self, name: &str, text: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.active.iter().any(|it| it == text) {
            return Err(Error::semantic(format_args!("'{name}' is recursive")));
        }
        self.active.push(text.into());
        let outcome = work(self);
        self.active.pop();
        outcome.map_err(|it| it.located(text).within(format_args!("In '{name}'")))
    }

    /// A query that the user has not written, so that no place in it is worth naming.
    pub fn template(&mut self, text: &str, scope: &Scope) -> Result<Table> {
        let bound = kql_syntax::query(text).and_then(|it| self.body(&it, &mut Site::of(scope)));
        let bound = bound.map_err(|error| Error { offset: None, ..error })?;
        self.table_from(bound.unwrap_or_else(|| Table::unit().into()))
    }
}
