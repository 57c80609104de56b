//! The aggregation functions. Each adds the engine's aggregates to a grouping, and is a scalar of their results.

mod gathered;

use crate::binder::Bound;
use crate::expressions::{Site, check_count};
use crate::scalar::{is_blank, is_null, not, nothing, or_else, when};
use crate::table::aggregate;
use crate::{Binder, Column, Scalar, Table, naming};
use kql_syntax::ast::Named;
use kql_values::{Error, Result, Type, Value};
use relational::plan::{Aggregate, AggregateFunction, Arithmetic, ColumnId, Comparison, Expr, QUANTILE_SCALE, SortKey};

/// Each with its other names, the start of its result's name, and the least and the most arguments before a condition.
const FUNCTIONS: [(&str, &str, usize, usize); 30] = [
    ("count", "count", 0, 1),
    ("sum", "sum", 1, 1),
    ("avg", "avg", 1, 1),
    ("min", "min", 1, 1),
    ("max", "max", 1, 1),
    ("dcount", "dcount", 1, 2),
    ("count_distinct", "count_distinct", 1, 1),
    ("stdev", "stdev", 1, 1),
    ("stdevp", "stdevp", 1, 1),
    ("variance", "variance", 1, 1),
    ("variancep", "variancep", 1, 1),
    ("covariance", "covariance", 2, 2),
    ("covariancep", "covariancep", 2, 2),
    ("take_any any", "any", 1, usize::MAX),
    ("arg_max argmax", "max", 2, usize::MAX),
    ("arg_min argmin", "min", 2, usize::MAX),
    ("percentiles percentile", "percentile", 2, usize::MAX),
    ("percentiles_array", "percentiles", 2, usize::MAX),
    ("percentilesw percentilew", "percentile", 3, usize::MAX),
    ("percentilesw_array", "percentiles", 3, usize::MAX),
    ("make_list makelist", "list", 1, 2),
    ("make_list_with_nulls", "list", 1, 1),
    ("make_set makeset", "set", 1, 2),
    ("make_bag make_dictionary", "bag", 1, 2),
    ("buildschema", "schema", 1, 1),
    ("binary_all_and binary_all_or binary_all_xor", "", 1, 1),
    ("hll", "hll", 1, 2),
    ("hll_merge", "", 1, 1),
    ("tdigest", "tdigest", 1, 2),
    ("tdigest_merge merge_tdigest", "merge_tdigests", 1, 1),
];

#[derive(Default)]
pub struct Grouping {
    pub aggregates: Vec<(ColumnId, Aggregate)>,
    /// What `*` leaves out.
    pub keys: Vec<String>,
    /// The rows that the next aggregates are of, if not all.
    pub only: Option<Expr>,
    /// The results so far that have names, which later ones may use outside their aggregation functions.
    pub results: Vec<(String, Scalar)>,
}

/// One call, with its arguments bound.
struct Call<'a, 'b> {
    binder: &'a mut Binder<'b>,
    table: &'a mut Table,
    grouping: &'a mut Grouping,
    /// Only the rows for which it is true count.
    condition: Option<Expr>,
}

impl Binder<'_> {
    pub(crate) fn aggregate(&mut self, written: &str, arguments: &[Named], site: &mut Site) -> Result<Option<Bound>> {
        let find = |name: &str| FUNCTIONS.iter().find(|it| it.0.split(' ').any(|it| it == name));
        let plain = written.strip_suffix("_if").or_else(|| written.strip_suffix("if")).unwrap_or(written);
        let Some((names, prefix, least, most)) = find(plain) else { return Ok(None) };
        if site.grouping.is_none() && (plain == "any" || kql_values::Function::named(written).is_some()) {
            return Ok(None);
        }
        let outside =
            || Error::semantic(format_args!("{written}() is an aggregation function, and cannot be called here"));
        let grouping = site.grouping.take().ok_or_else(outside)?;
        let conditions = usize::from(plain != written);
        check_count(written, arguments.len(), least + conditions..=most.saturating_add(conditions))?;
        let (mut values, mut condition) = (Vec::<(Option<String>, Scalar)>::new(), grouping.only.clone());
        for (position, Named { names, value }) in arguments.iter().enumerate() {
            if conditions == 1 && position == *least {
                let test = self.typed(value, Type::Bool, site)?;
                condition = Some(Expr::And(condition.into_iter().chain([self.condition(&test)]).collect()));
            } else if value.is_star() {
                let is_new = |it: &&Column| {
                    !grouping.keys.contains(&it.name) && values.iter().all(|own| own.0.as_ref() != Some(&it.name))
                };
                let rest = Vec::from_iter(
                    site.rows()?.columns.iter().filter(is_new).map(|it| (Some(it.name.clone()), it.scalar())),
                );
                values.extend(rest);
            } else {
                values
                    .push((names.first().cloned().or_else(|| naming::default_name(value)), self.scalar(value, site)?));
            }
        }
        let name = if prefix.is_empty() { plain } else { names.split(' ').next().unwrap_or_default() };
        let stem = values.first().and_then(|it| it.0.clone()).unwrap_or_default();
        let label = match (name, conditions) {
            ("take_any", _) if plain == name => stem,
            _ if prefix.is_empty() => {
                if name == "hll_merge" {
                    format!("hll_merge_{stem}")
                } else {
                    stem
                }
            }
            ("covariance" | "covariancep", _) => {
                format!("{written}_{stem}_{}", values[1].0.clone().unwrap_or_default())
            }
            (_, 1) if !written.ends_with("_if") => format!("{written}_{stem}"),
            _ => format!("{prefix}_{stem}"),
        };
        let results = Call { binder: self, table: site.rows()?, grouping, condition }.results(name, label, values);
        site.grouping = Some(grouping);
        results.map(|it| Some(Bound::Several(it))).map_err(|it| it.within(format_args!("{written}()")))
    }
}

impl Call<'_, '_> {
    fn results(
        &mut self,
        name: &str,
        label: String,
        named: Vec<(Option<String>, Scalar)>,
    ) -> Result<Vec<(String, Scalar)>> {
        let values = Vec::from_iter(named.iter().map(|it| it.1.clone()));
        let first = values.first().cloned().unwrap_or(Scalar::of(true));
        let only = match name {
            "count" => self.count(&first),
            "sum" => self.sum(numeric(first)?),
            "avg" => self.average(first)?,
            "min" | "max" => self
                .fold(if name == "min" { AggregateFunction::Min } else { AggregateFunction::Max }, &comparable(first)?),
            "dcount" | "count_distinct" => {
                let value = self.column(&first);
                let counted = Aggregate {
                    distinct: Some(value.clone()),
                    ..aggregate(AggregateFunction::Count, value, Vec::new())
                };
                self.add(counted, Type::Long)
            }
            "stdev" | "stdevp" | "variance" | "variancep" => self.spread(name, first)?,
            "take_any" if values.len() == 1 => {
                let value = self.argument(&first);
                let filled = when(not(is_blank(value.clone(), first.data_type)), value, nothing(first.data_type));
                self.add(aggregate(AggregateFunction::First, filled, self.order()), first.data_type)
            }
            "take_any" | "arg_max" | "arg_min" => return self.pick(name, label, named),
            "percentiles" | "percentiles_array" | "percentilesw" | "percentilesw_array" => {
                return self.percentiles(name, &label, &values);
            }
            _ => self.gathered(name, values)?,
        };
        Ok(vec![(label, only)])
    }

    fn order(&self) -> Vec<SortKey> {
        if self.binder.is_in_view { Vec::new() } else { self.table.kept_order() }
    }

    /// Null in the rows that do not count.
    fn argument(&mut self, value: &Scalar) -> Expr {
        let expr = self.binder.lower(value);
        self.condition.iter().fold(expr, |expr, it| when(it.clone(), expr, nothing(value.data_type)))
    }

    fn column(&mut self, value: &Scalar) -> Expr {
        let expr = self.argument(value);
        Expr::Column(self.binder.compute(self.table, expr, value.data_type.stored()))
    }

    fn add(&mut self, aggregate: Aggregate, data_type: Type) -> Scalar {
        let earlier = self.grouping.aggregates.iter().find(|it| it.1 == aggregate).map(|it| it.0);
        let id = earlier.unwrap_or_else(|| self.binder.id(data_type.stored()));
        self.grouping.aggregates.extend(earlier.is_none().then_some((id, aggregate)));
        let result = Scalar::column(id, data_type);
        match data_type {
            Type::String => result.map(data_type, Value::clone).native(|it| or_else(it[0].clone(), "", Type::String)),
            _ => result,
        }
    }

    fn fold(&mut self, function: AggregateFunction, value: &Scalar) -> Scalar {
        let argument = self.argument(value);
        self.add(aggregate(function, argument, Vec::new()), value.data_type)
    }

    fn count(&mut self, value: &Scalar) -> Scalar {
        let arguments = Vec::from_iter(Some(self.argument(value)).filter(|it| *it != Expr::TRUE));
        self.add(
            Aggregate { function: AggregateFunction::Count, arguments, distinct: None, order: Vec::new() },
            Type::Long,
        )
    }

    fn sum(&mut self, value: Scalar) -> Scalar {
        let data_type = value.data_type;
        let total = self
            .fold(if data_type == Type::Decimal { AggregateFunction::Sum } else { AggregateFunction::Total }, &value);
        total.or(Value::Long(0).convert(data_type))
    }

    fn average(&mut self, value: Scalar) -> Result<Scalar> {
        let own = value.data_type;
        let value = if own == Type::Decimal { value } else { numeric(value.ticks())?.convert(Type::Real) };
        let mean = self.sum(value.clone()).calculate(Arithmetic::Divide, self.count(&value))?;
        Ok(if matches!(own, Type::DateTime | Type::TimeSpan) { mean.convert(Type::Long).into_time(own) } else { mean })
    }

    fn spread(&mut self, name: &str, value: Scalar) -> Result<Scalar> {
        let value = numeric(value)?.convert(Type::Real);
        let variance =
            self.fold(AggregateFunction::Variance { is_sample: !name.ends_with('p') }, &value).or(0.0.into());
        if name.starts_with("stdev") { crate::expressions::call("sqrt", vec![variance]) } else { Ok(variance) }
    }

    /// Values from one row: the greatest's, the least's or any.
    fn pick(
        &mut self,
        name: &str,
        label: String,
        named: Vec<(Option<String>, Scalar)>,
    ) -> Result<Vec<(String, Scalar)>> {
        let mut order = Vec::new();
        if let Some((_, key)) = named.first().filter(|_| name != "take_any") {
            let key = self.column(&comparable(key.clone())?);
            if name == "arg_min" {
                let is_missing = self.binder.compute(self.table, is_null(key.clone()), relational::Type::Boolean);
                order.push(crate::table::ascending(is_missing));
            }
            order.push(SortKey { value: key, is_descending: name == "arg_max" });
        }
        order.extend(self.order());
        let picked = |(own, value): (Option<String>, Scalar)| {
            let argument = self.argument(&value);
            (
                own.unwrap_or_else(|| label.clone()),
                self.add(aggregate(AggregateFunction::Pick, argument, order.clone()), value.data_type),
            )
        };
        Ok(named.into_iter().map(picked).collect())
    }

    fn percentiles(&mut self, name: &str, label: &str, values: &[Scalar]) -> Result<Vec<(String, Scalar)>> {
        let (operands, wanted) = values.split_at(1 + usize::from(name.starts_with("percentilesw")));
        let wanted = wanted.iter().map(Scalar::value).collect::<Result<Vec<_>>>()?;
        let percent = |it: &Value| {
            it.as_real()
                .filter(|it| (0.0..=100.0).contains(it))
                .ok_or_else(|| Error::semantic("A percentile is from 0 to 100"))
        };
        let percents = wanted.iter().flat_map(Value::elements).map(percent).collect::<Result<Vec<_>>>()?;
        let value =
            if operands[0].data_type == Type::DateTime { operands[0].clone() } else { numeric(operands[0].clone())? };
        let own = value.data_type;
        let found: Vec<_> = if operands.len() > 1 || self.binder.is_in_view || own == Type::Decimal {
            let weight = operands.get(1).map_or(Ok(Scalar::of(1)), |it| it.clone().coerce(Type::Long))?;
            let all = self.gather(&[value, weight], false, false);
            let at = |percent: f64| all.clone().map(own, move |it| gathered::digest(it.elements()).percentile(percent));
            percents.iter().copied().map(at).collect()
        } else {
            let share = |percent: f64| {
                AggregateFunction::Quantile((percent / 100.0 * f64::from(QUANTILE_SCALE)).round() as u32)
            };
            percents.iter().map(|it| self.fold(share(*it), &value)).collect()
        };
        if name.ends_with("array") {
            return Ok(vec![(label.into(), Scalar::apply(Type::Dynamic, found, |it| Ok(Value::array(it))))]);
        }
        Ok(percents.iter().map(|it| format!("{label}_{}", it.to_string().replace('.', "_"))).zip(found).collect())
    }
}

impl Scalar {
    fn or(self, default: Value) -> Self {
        let (data_type, fallback) = (self.data_type, default.clone());
        let filled = self.map(data_type, move |it| if it.is_null() { default.clone() } else { it.clone() });
        filled.native(move |it| or_else(it[0].clone(), fallback.clone(), data_type))
    }

    pub(crate) fn same_as(self, other: Self) -> Self {
        let same = Self::apply(Type::Bool, vec![self, other], |it| Ok((it[0] == it[1]).into()));
        same.native(|it| it[0].clone().compare(Comparison::Same, it[1].clone()))
    }
}

/// A `long`, a `real`, a `decimal` or a `timespan`.
fn numeric(value: Scalar) -> Result<Scalar> {
    match value.data_type {
        Type::Bool | Type::Int => Ok(value.convert(Type::Long)),
        Type::Long | Type::Real | Type::Decimal | Type::TimeSpan => Ok(value),
        other => {
            Err(Error::semantic(format_args!("A number or a timespan is expected, and not a value of type {other}")))
        }
    }
}

pub(crate) fn comparable(value: Scalar) -> Result<Scalar> {
    if value.data_type == Type::Dynamic {
        return Err(Error::semantic("A value of type dynamic cannot be a key. Convert it first, as with tostring()"));
    }
    Ok(value)
}
