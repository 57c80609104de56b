//! Binds an expression to a scalar, a table or whatever else it names.

mod arithmetic;
mod conversions;
mod library;
mod predicates;
mod special;
mod windows;

pub use conversions::common_type;
pub use library::call;

use crate::aggregates::Grouping;
use crate::binder::Bound;
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::{Binary, Expr, Kind, Named};
use kql_values::{Error, Result, Type, Value};
use relational::plan::{Arithmetic, Comparison};

/// Where an expression stands.
pub struct Site<'a> {
    pub scope: Scope,
    /// The rows that it is computed for. A window function adds to their plan.
    pub table: Option<&'a mut Table>,
    /// Where aggregates go, if they may be called here.
    pub grouping: Option<&'a mut Grouping>,
    /// As in a function's body.
    pub hides_columns: bool,
    /// How many of the table's last columns the operator itself has added.
    pub added: usize,
}

impl<'a> Site<'a> {
    pub fn of(scope: &Scope) -> Self {
        Self { scope: scope.clone(), table: None, grouping: None, hides_columns: false, added: 0 }
    }

    pub fn over(table: &'a mut Table, scope: &Scope) -> Self {
        Self { table: Some(table), ..Self::of(scope) }
    }

    pub fn column(&self, name: &str) -> Option<Scalar> {
        Some(self.table.as_ref().filter(|_| !self.hides_columns)?.find(name)?.scalar())
    }

    /// What `*` stands for.
    pub fn inputs(&mut self) -> Result<Vec<Column>> {
        let (added, columns) = (self.added, &self.rows()?.columns);
        Ok(columns[..columns.len() - added].to_vec())
    }

    pub fn rows(&mut self) -> Result<&mut Table> {
        self.table.as_deref_mut().ok_or_else(|| Error::semantic("This needs the rows of a table"))
    }
}

/// The name of the column that stands for `owner.key`, where `owner` is a step of `scan` or a part of a graph.
pub fn qualified(owner: &str, key: &str) -> String {
    format!("{owner}\0{key}")
}

impl Binder<'_> {
    pub(crate) fn bind(&mut self, expr: &Expr, site: &mut Site) -> Result<Bound> {
        let bounded =
            |bound| if let Bound::Scalar(scalar) = bound { scalar.bounded().map(Bound::from) } else { Ok(bound) };
        self.nested(|it| it.bind_kind(&expr.kind, site)).and_then(bounded).map_err(|it| it.at(expr.at))
    }

    pub(crate) fn scalar(&mut self, expr: &Expr, site: &mut Site) -> Result<Scalar> {
        self.bind(expr, site)?.into_scalar().map_err(|it| it.at(expr.at))
    }

    pub(crate) fn typed(&mut self, expr: &Expr, data_type: Type, site: &mut Site) -> Result<Scalar> {
        self.scalar(expr, site)?.coerce(data_type).map_err(|it| it.at(expr.at))
    }

    pub(crate) fn scalars(&mut self, arguments: &[Named], site: &mut Site) -> Result<Vec<Scalar>> {
        arguments.iter().map(|it| self.scalar(&it.value, site)).collect()
    }

    pub(crate) fn constant(&mut self, expr: &Expr, data_type: Type, scope: &Scope) -> Result<Value> {
        self.typed(expr, data_type, &mut Site::of(scope))?.value().map_err(|it| it.at(expr.at))
    }

    pub(crate) fn count(&mut self, expr: &Expr, scope: &Scope) -> Result<u64> {
        let count = self.constant(expr, Type::Long, scope)?.as_long().and_then(|it| u64::try_from(it).ok());
        count.ok_or_else(|| Error::semantic("A number of rows cannot be negative or null").at(expr.at))
    }

    fn bind_kind(&mut self, kind: &Kind, site: &mut Site) -> Result<Bound> {
        Ok(Bound::Scalar(match kind {
            Kind::Literal(value, data_type) => Scalar::constant(value.clone(), *data_type),
            Kind::Name(name) => return self.name(name, site),
            Kind::Call(name, arguments) => return self.function_call(name, None, arguments, site),
            Kind::Member(owner, key) => return self.member(owner, key, site),
            Kind::Function(function) => return Ok(Bound::Function(function.clone(), site.scope.clone())),
            Kind::Pipe(first, stages) => {
                let input = first.as_ref().map(|it| self.table(it, &site.scope)).transpose()?;
                return self.pipe(input, stages, &mut site.scope).map(Bound::from);
            }
            Kind::Wildcard(_) | Kind::TypeOf(_) => return Err(Error::semantic("An expression is expected here")),
            Kind::Index(owner, key) => match self.bind(owner, site)? {
                // The arrays that are sorted together are themselves an array.
                Bound::Several(all) if matches!(&owner.kind, Kind::Call(name, _) if name.starts_with("array_sort")) => {
                    library::call("pack_array", all.into_iter().map(|it| it.1).collect())?
                        .index(self.scalar(key, site)?)?
                }
                owner => owner.into_scalar()?.index(self.scalar(key, site)?)?,
            },
            Kind::Negate(inner) => self.scalar(inner, site)?.calculate(Arithmetic::Multiply, Scalar::of(-1))?,
            Kind::Not(inner) => self.typed(inner, Type::Bool, site)?.negated(),
            Kind::And(all) | Kind::Or(all) => {
                let all = all.iter().map(|it| self.typed(it, Type::Bool, site)).collect::<Result<_>>()?;
                Scalar::connect(all, matches!(kind, Kind::Or(_)))
            }
            Kind::Binary(operator, left, right) if left.is_star() => {
                let (right, columns) = (self.scalar(right, site)?, site.rows()?.scalars());
                Scalar::connect(
                    columns.into_iter().filter_map(|it| binary(*operator, it, right.clone()).ok()).collect(),
                    true,
                )
            }
            Kind::Binary(operator, left, right) => {
                binary(*operator, self.scalar(left, site)?, self.scalar(right, site)?)?
            }
            Kind::In(test, subject, list) => self.membership(*test, subject, list, site)?,
            Kind::Between(parts) => {
                let [subject, low, high] = &**parts;
                let (subject, low, mut high) =
                    (self.scalar(subject, site)?, self.scalar(low, site)?, self.scalar(high, site)?);
                if (low.data_type, high.data_type) == (Type::DateTime, Type::TimeSpan) {
                    high = low.clone().calculate(Arithmetic::Add, high)?;
                }
                let above = subject.clone().compare(Comparison::GreaterOrEqual, low)?;
                Scalar::connect(vec![above, subject.compare(Comparison::LessOrEqual, high)?], false)
            }
        }))
    }

    pub(crate) fn name(&mut self, name: &str, site: &mut Site) -> Result<Bound> {
        match (site.column(name), site.scope.names.get(name).cloned()) {
            (Some(column), _) if site.grouping.is_none() => Ok(column.into()),
            (_, Some(Bound::Function(function, scope))) => self.enter(&function, &scope, Vec::new(), site),
            (_, Some(bound)) => Ok(bound),
            _ if let Some(earlier) = site.grouping.iter().flat_map(|it| &it.results).find(|it| it.0 == name) => {
                Ok(Bound::Scalar(earlier.1.clone()))
            }
            (Some(_), None) => {
                Err(Error::semantic(format_args!("The column '{name}' must be inside an aggregation function")))
            }
            (None, None) => {
                let kind = if site.table.is_some() { "scalar expression" } else { "table or column expression" };
                let found = self.entity((&site.scope.database.clone(), name), None, site)?;
                found.ok_or_else(|| Error::semantic(format_args!("Failed to resolve {kind} named '{name}'")))
            }
        }
    }

    /// `first` is what `invoke` passes.
    pub(crate) fn function_call(
        &mut self,
        name: &str,
        first: Option<Table>,
        arguments: &[Named],
        site: &mut Site,
    ) -> Result<Bound> {
        match site.scope.names.get(name).cloned() {
            Some(Bound::Function(function, scope)) => {
                let arguments = self.arguments(&function, first, arguments, site)?;
                return self.enter(&function, &scope, arguments, site);
            }
            Some(Bound::Pattern(cases, _, scope)) => {
                let keys = self.scalars(arguments, site)?.into_iter().map(|it| Ok(it.value()?.text().into()));
                return self.pattern(Bound::Pattern(cases, keys.collect::<Result<_>>()?, scope));
            }
            _ => {}
        }
        if first.is_none()
            && let Some(bound) = self.built_in(name, arguments, site)?
        {
            return Ok(bound);
        }
        let found = self.entity((&site.scope.database.clone(), name), Some((first, arguments)), site)?;
        found.ok_or_else(|| special::unknown(name))
    }

    fn built_in(&mut self, name: &str, arguments: &[Named], site: &mut Site) -> Result<Option<Bound>> {
        type Family<'a> = fn(&mut Binder<'a>, &str, &[Named], &mut Site) -> Result<Option<Bound>>;
        let families: [Family; 6] = [
            Self::aggregate,
            Self::of_context,
            Self::of_values,
            Self::window_function,
            Self::graph_function,
            Self::library,
        ];
        families.iter().find_map(|family| family(self, name, arguments, site).transpose()).transpose()
    }

    fn member(&mut self, owner: &Expr, key: &Expr, site: &mut Site) -> Result<Bound> {
        if let Some(column) = owner.name().zip(key.name()).and_then(|(owner, key)| site.column(&qualified(owner, key)))
        {
            return Ok(column.into());
        }
        match (self.bind(owner, site)?, &key.kind) {
            (Bound::Database(database), _) => {
                let scope = std::mem::replace(&mut site.scope.database, database);
                let found = match &key.kind {
                    Kind::Name(name) => self.name(name, &mut Site::of(&Scope::of(&site.scope.database))),
                    _ => self.bind(key, site),
                };
                site.scope.database = scope;
                found
            }
            (Bound::Pattern(cases, keys, scope), Kind::Name(path)) => {
                self.pattern(Bound::Pattern(cases, [keys, vec![path.clone()]].concat(), scope))
            }
            (owner, Kind::Name(key)) => owner.into_scalar()?.index(Scalar::of(key.as_str())).map(Bound::from),
            _ => Err(Error::semantic("The name of a property is expected here").at(key.at)),
        }
    }

    fn pattern(&mut self, pattern: Bound) -> Result<Bound> {
        let Bound::Pattern(cases, keys, scope) = &pattern else { return Ok(pattern) };
        match cases.iter().find(|it| it.keys.starts_with(keys)) {
            Some(case) if case.keys == *keys => Ok(self.body(&case.body, &mut Site::of(scope))?.unwrap_or(pattern)),
            Some(_) => Ok(pattern),
            None => Err(Error::semantic(format_args!("The pattern has no case for {keys:?}"))),
        }
    }
}

fn binary(operator: Binary, left: Scalar, right: Scalar) -> Result<Scalar> {
    match operator {
        Binary::Arithmetic(operation) => left.calculate(operation, right),
        Binary::Compare(comparison) => left.compare(comparison, right),
        Binary::Find(test) => Ok(left.find(test, right)),
        Binary::Matches => left.matches(right),
        Binary::Holds => Err(Error::semantic("':' must join a column and a term")),
    }
}

pub fn check_count(name: &str, given: usize, allowed: std::ops::RangeInclusive<usize>) -> Result<()> {
    let wanted = match (*allowed.start(), *allowed.end()) {
        _ if allowed.contains(&given) => return Ok(()),
        (least, usize::MAX) => format!("at least {least}"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    };
    Err(Error::semantic(format_args!("{name}() takes {wanted} argument(s), and was given {given}")))
}
