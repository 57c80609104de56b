//! The built-in functions that need more than the values of their arguments.

use super::{Site, check_count, common_type};
use crate::binder::Bound;
use crate::{Binder, Column, Scalar, Scope, Table, naming, renumber};
use kql_syntax::ast::Named;
use kql_values::{Error, Result, Type, Value};
use relational::plan::{Arithmetic, Comparison, Expr};

/// The starts of the names of Kusto's functions that Muslin lacks.
const LACKING: [&str; 14] = [
    "geo_",
    "cursor_",
    "extent_",
    "current_cluster",
    "current_principal_",
    "cluster",
    "stored_query_result",
    "graph",
    "labels",
    "node_",
    "parse_user_agent",
    "series_uv_",
    "series_mv_",
    "entity_group",
];

pub(super) fn unknown(name: &str) -> Error {
    if LACKING.iter().any(|it| name.starts_with(it)) {
        return Error::unsupported(format_args!("the function '{name}'"));
    }
    Error::semantic(format_args!("Unknown function: '{name}'"))
}

impl Binder<'_> {
    /// Those of tables, databases and columns.
    pub(super) fn of_context(&mut self, name: &str, arguments: &[Named], site: &mut Site) -> Result<Option<Bound>> {
        let count = |allowed| check_count(name, arguments.len(), allowed);
        let scope = site.scope.clone();
        let mut text = |allowed| {
            count(allowed)
                .and_then(|()| Ok(self.constant(&arguments[0].value, Type::String, &scope)?.text().into_owned()))
        };
        Ok(Some(match name {
            "database" if arguments.is_empty() => Bound::Database(scope.database),
            "database" => {
                let name = text(1..=1)?;
                // Its schema may be applied after this one's.
                self.is_guessing = true;
                Bound::Database(self.surroundings.database(&name)?.into())
            }
            "table" => text(1..=2).and_then(|it| self.name(&it, &mut Site::of(&scope)))?,
            "materialized_view" => {
                text(1..=2).and_then(|it| self.name(&it, &mut Site::of(&Scope::of(&scope.database))))?
            }
            "external_table" => {
                let relation = text(1..=2).and_then(|it| self.surroundings.external_table(&scope.database, &it))?;
                self.read(&relation)?.into()
            }
            "materialize" | "toscalar" | "column_names_of" => {
                count(1..=1)?;
                match (name, self.bind(&arguments[0].value, &mut Site::of(&scope))?) {
                    ("materialize", bound) => {
                        self.table_from(bound).and_then(uncorrelated).and_then(|it| self.materialize(it))?.into()
                    }
                    ("toscalar", scalar @ Bound::Scalar(_)) => scalar,
                    ("toscalar", bound) => self.table_from(bound).and_then(|it| self.first_value(it))?.into(),
                    (_, bound) => {
                        Scalar::of(Value::array(self.table_from(bound)?.columns.into_iter().map(|it| it.name))).into()
                    }
                }
            }
            "column_ifexists" | "columnifexists" => {
                count(2..=2)?;
                let first = &arguments[0].value;
                let column = match first.name().filter(|it| !scope.names.contains_key(*it)) {
                    Some(column) => column.to_owned(),
                    None => self.constant(first, Type::String, &scope)?.text().into(),
                };
                site.column(&column).map_or_else(|| self.scalar(&arguments[1].value, site), Ok)?.into()
            }
            "ingestion_time" => {
                count(0..=0)?;
                site.rows()?
                    .ingested_at
                    .map_or(Scalar::null(Type::DateTime), |it| Scalar::column(it, Type::DateTime))
                    .into()
            }
            "pack_all" | "bag_pack_columns" => {
                let (all, mut skips_empty) =
                    if name == "pack_all" { (site.inputs()?, false) } else { Default::default() };
                let (mut keys, mut values): (Vec<_>, Vec<_>) =
                    all.iter().map(|it| (it.name.clone(), it.scalar())).unzip();
                for Named { value, .. } in arguments {
                    if name == "pack_all" {
                        skips_empty = self.constant(value, Type::Bool, &scope)? == true.into();
                    } else {
                        keys.push(naming::default_name(value).unwrap_or_default());
                        values.push(self.scalar(value, site)?);
                    }
                }
                let bag = move |it: &[Value]| {
                    Ok(Value::bag(keys.iter().zip(it).filter(|it| !(skips_empty && it.1.is_empty()))))
                };
                Scalar::apply(Type::Dynamic, values, bag).into()
            }
            "estimate_data_size" => {
                let is_all = arguments.iter().any(|it| it.value.is_star());
                let values = if is_all {
                    site.inputs()?.iter().map(Column::scalar).collect()
                } else {
                    self.scalars(arguments, site)?
                };
                let sizes = Vec::from_iter(values.iter().map(|it| fixed_size(it.data_type)));
                let total = move |it: &[Value]| {
                    it.iter().zip(&sizes).map(|(value, size)| size.unwrap_or_else(|| value.text().len())).sum::<usize>()
                };
                Scalar::apply(Type::Long, values, move |it| Ok(total(it).into())).into()
            }
            "current_database" => Scalar::of(self.surroundings.database_name(&scope.database)?).into(),
            "current_principal" => Scalar::of(self.surroundings.principal()).into(),
            _ => return Ok(None),
        }))
    }

    /// Those that are lazy, generic, or of the clock or of chance.
    pub(super) fn of_values(&mut self, name: &str, arguments: &[Named], site: &mut Site) -> Result<Option<Bound>> {
        let conversion = name.strip_prefix("to").and_then(Type::named).filter(|it| *it != Type::Dynamic);
        let allowed = match name {
            "new_guid" => 0..=0,
            "now" | "rand" => 0..=1,
            "ago" | "not" | "gettype" | "isnull" | "isnotnull" | "notnull" | "isempty" | "isnotempty" | "notempty"
            | "bin_auto" => 1..=1,
            _ if conversion.is_some() => 1..=1,
            "bin" | "floor" => 2..=2,
            "iff" | "iif" | "bin_at" | "around" => 3..=3,
            "case" => 3..=usize::MAX,
            "coalesce" => 2..=usize::MAX,
            _ => return Ok(None),
        };
        check_count(name, arguments.len(), allowed)?;
        let (all, random) = (self.scalars(arguments, site)?, self.surroundings.random());
        let (at, now) = (|index: usize| all[index].clone(), Scalar::of(Value::DateTime(self.now)));
        Ok(Some(Bound::Scalar(match name {
            "new_guid" => Scalar::volatile(Type::Guid, all, move |_| {
                uuid::Builder::from_random_bytes((u128::from(random()) << 64 | u128::from(random())).to_le_bytes())
                    .into_uuid()
                    .into()
            }),
            "rand" => Scalar::volatile(Type::Real, all, move |it| {
                let share = (random() >> 11) as f64 / (1_u64 << 53) as f64;
                it.first()
                    .and_then(Value::as_real)
                    .filter(|it| *it > 1.0)
                    .map_or(share, |it| (share * it).floor())
                    .into()
            }),
            "now" if all.is_empty() => now,
            "now" => now.calculate(Arithmetic::Add, at(0).coerce(Type::TimeSpan)?)?,
            "ago" => now.calculate(Arithmetic::Subtract, at(0).coerce(Type::TimeSpan)?)?,
            "not" => at(0).coerce(Type::Bool)?.negated(),
            "gettype" if at(0).data_type == Type::Dynamic => at(0).map(Type::String, |it| it.kind().into()),
            "gettype" => Scalar::of(at(0).data_type.name()),
            "isnull" => at(0).null_test(),
            "isnotnull" | "notnull" => at(0).null_test().negated(),
            "isempty" => at(0).empty_test(),
            "isnotempty" | "notempty" => at(0).empty_test().negated(),
            "bin" | "floor" | "bin_at" => at(0).bin(at(1), all.get(2).cloned())?,
            "bin_auto" => {
                let option = |name| self.options.get(name).map(Scalar::of);
                let size = option("query_bin_auto_size")
                    .ok_or_else(|| Error::semantic("bin_auto() needs the option query_bin_auto_size"))?;
                at(0).bin(size, option("query_bin_auto_at"))?
            }
            "around" => {
                let bound = |comparison, operation| at(0).compare(comparison, at(1).calculate(operation, at(2))?);
                Scalar::connect(
                    vec![
                        bound(Comparison::GreaterOrEqual, Arithmetic::Subtract)?,
                        bound(Comparison::LessOrEqual, Arithmetic::Add)?,
                    ],
                    false,
                )
            }
            "coalesce" => coalesce(all)?,
            "iff" | "iif" | "case" => {
                let (pairs, [otherwise]) = all.as_chunks() else {
                    return Err(Error::semantic("case() takes an odd number of arguments"));
                };
                let common = common_type(pairs.iter().map(|[_, value]| value).chain([otherwise]))?;
                let branch =
                    |[test, value]: &[Scalar; 2]| Ok((test.clone().coerce(Type::Bool)?, value.clone().convert(common)));
                Scalar::case(pairs.iter().map(branch).collect::<Result<_>>()?, otherwise.clone().convert(common))
            }
            _ => conversion.into_iter().fold(at(0), Scalar::convert),
        })))
    }

    pub(crate) fn first_value(&mut self, mut table: Table) -> Result<Scalar> {
        table.columns.truncate(1);
        let data_type = table.columns.first().ok_or_else(|| Error::semantic("The query has no column"))?.data_type;
        Ok(Scalar::constant(self.rows(uncorrelated(table)?.take(1))?.concat().pop(), data_type))
    }

    /// Of the first column.
    pub(crate) fn distinct_values(&mut self, table: Bound) -> Result<Vec<Value>> {
        let mut table = uncorrelated(self.table_from(table)?)?;
        table.columns.truncate(1);
        let keys = table.columns.clone();
        let distinct = self.summarize(table, keys, Default::default(), Vec::new());
        Ok(self.rows(distinct)?.concat())
    }
}

pub(crate) fn coalesce(all: Vec<Scalar>) -> Result<Scalar> {
    let common = common_type(&all)?;
    let mut all = Vec::from_iter(all.into_iter().map(|it| it.convert(common)));
    if common == Type::String {
        let last = all.pop().unwrap_or(Scalar::null(common));
        return Ok(Scalar::case(all.into_iter().map(|it| (it.clone().empty_test().negated(), it)).collect(), last));
    }
    Ok(Scalar::apply(common, all, |it| Ok(it.iter().find(|it| !it.is_null()).into()))
        .native(|it| Expr::Coalesce(it.to_vec())))
}

fn uncorrelated(mut table: Table) -> Result<Table> {
    if renumber::is_correlated(&mut table.plan) {
        return Err(Error::semantic("A query that is run first cannot use the columns of the query around it"));
    }
    Ok(table)
}

fn fixed_size(data_type: Type) -> Option<usize> {
    match data_type {
        Type::Bool => Some(1),
        Type::Int => Some(4),
        Type::Long | Type::Real | Type::DateTime | Type::TimeSpan => Some(8),
        Type::Decimal | Type::Guid => Some(16),
        Type::String | Type::Dynamic => None,
    }
}
