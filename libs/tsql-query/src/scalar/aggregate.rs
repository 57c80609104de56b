//! Aggregates, each built from the few that the engine has. The same recipes serve groups, windows and `PIVOT`.

use super::argument_count;
use crate::binder::{Binder, fail, key, malformed};
use crate::scope::Clause;
use crate::typed::Typed;
use relational::plan::{Aggregate, AggregateFunction as Engine, ColumnId, SortKey, Window, WindowFunction};
use relational::store::Fault;
use tsql_syntax::ast::{Call, Expr};
use tsql_values::{Conversion, Result, SqlError, SqlType, TextType, Value};

const NAMES: [&str; 16] = [
    "ANY_VALUE",
    "APPROX_COUNT_DISTINCT",
    "AVG",
    "CHECKSUM_AGG",
    "COUNT",
    "COUNT_BIG",
    "JSON_ARRAYAGG",
    "JSON_OBJECTAGG",
    "MAX",
    "MIN",
    "STDEV",
    "STDEVP",
    "STRING_AGG",
    "SUM",
    "VAR",
    "VARP",
];

/// Over which rows an aggregate is computed.
pub(crate) enum Extent {
    /// The groups of the query at this level.
    Group { level: usize, is_distinct: bool, order: Vec<SortKey> },
    /// Its function and arguments are still to be set.
    Window(Window),
}

pub(crate) fn is_aggregate(name: &str) -> bool {
    NAMES.contains(&name)
}

impl Binder {
    pub(super) fn aggregate_call(&mut self, name: &str, call: &Call) -> Result<Option<Typed>> {
        if !is_aggregate(name) {
            return Ok(None);
        }
        if self.names.aggregated_levels.replace(Vec::new()).is_some() {
            return nested_aggregate();
        }
        let bound = self
            .aggregate_arguments(name, call)
            .and_then(|values| Ok((values, self.values(call.order.iter().map(|key| &key.value))?)));
        let levels = self.names.aggregated_levels.take().unwrap_or_default();
        let (values, keys) = bound?;
        let level = self.aggregating_level(&levels)?;

        let directions = Vec::from_iter(call.order.iter().map(|key| key.is_descending));
        let label = format!("{name} {} {:?} {directions:?}", call.is_distinct, call.skips_nulls);
        let written = Vec::from_iter(values.iter().chain(&keys).cloned());
        let is_same =
            |other: &[Typed]| other.len() == written.len() && other.iter().zip(&written).all(|(a, b)| a.is_same(b));
        let earlier = self.names.levels[level].aggregate_calls.iter().find(|it| it.0 == label && is_same(&it.1));
        if let Some((.., result)) = earlier {
            return Ok(Some(result.clone()));
        }
        let order = keys.into_iter().zip(directions).map(|(key, is_descending)| self.sort_key(key, is_descending));
        let extent = Extent::Group { level, is_distinct: call.is_distinct, order: order.collect::<Result<_>>()? };
        let result = self.aggregate(name, values, call.skips_nulls, &extent)?;
        self.names.levels[level].aggregate_calls.push((label, written, result.clone()));
        Ok(Some(result))
    }

    pub fn aggregate_arguments(&mut self, name: &str, call: &Call) -> Result<Vec<Typed>> {
        let ordered = ["STRING_AGG", "JSON_ARRAYAGG"].contains(&name);
        if !call.order.is_empty() && !ordered {
            return malformed(10757, format_args!("The function '{}' may not have a WITHIN GROUP clause.", call.name));
        }
        let written: &[Expr] = match name {
            "COUNT" | "COUNT_BIG" if call.has_star => &[],
            _ if call.has_star => return malformed(102, "Incorrect syntax near '*'."),
            "STRING_AGG" if call.is_distinct => return malformed(102, "Incorrect syntax near ','."),
            "STRING_AGG" | "JSON_OBJECTAGG" => argument_count::<2>(call)?,
            _ => argument_count::<1>(call)?,
        };
        self.values(written)
    }

    /// An aggregate belongs to the query whose columns it uses, which may be an outer one.
    fn aggregating_level(&mut self, used: &[usize]) -> Result<usize> {
        self.level();
        let innermost = self.names.levels.len() - 1;
        let level = used.first().copied().unwrap_or(innermost);
        if used.iter().any(|other| *other != level) {
            return fail(
                8124,
                "Multiple columns are specified in an aggregated expression containing an outer reference. If an \
                 expression being aggregated contains an outer reference, then that outer reference must be the only \
                 column referenced in the expression.",
            );
        }
        match self.names.levels[level].clause {
            Clause::Having | Clause::Select | Clause::OrderBy | Clause::Window => Ok(level),
            Clause::Set => malformed(157, "An aggregate may not appear in the set list of an UPDATE statement."),
            Clause::Apply => {
                fail(4101, "Aggregates on the right side of an APPLY cannot reference columns from the left side.")
            }
            Clause::GroupBy => crate::query::subquery_in_group_by(),
            Clause::Where | Clause::Plain => malformed(
                147,
                "An aggregate may not appear in the WHERE clause unless it is in a subquery contained in a HAVING \
                 clause or a select list, and the column being aggregated is an outer reference.",
            ),
        }
    }

    pub fn aggregate(
        &mut self,
        name: &str,
        values: Vec<Typed>,
        skips_nulls: Option<bool>,
        over: &Extent,
    ) -> Result<Typed> {
        let Some(value) = values.first().cloned() else {
            let count = self.engine_aggregate(Engine::Count, None, SqlType::BigInt, over)?;
            return self.implicit(count, if name == "COUNT" { SqlType::Int } else { SqlType::BigInt });
        };
        let invalid = || {
            let type_name = if value.data_type == SqlType::Null { "NULL" } else { value.data_type.name() };
            fail(8117, format_args!("Operand data type {type_name} is invalid for {} operator.", name.to_lowercase()))
        };
        let sum_type = sum_types(value.data_type);
        match (name, sum_type) {
            ("JSON_ARRAYAGG" | "JSON_OBJECTAGG", _) => self.json_aggregate(values, skips_nulls, over),
            _ if value.data_type == SqlType::Null => invalid(),
            ("COUNT" | "COUNT_BIG", _) => {
                let count = self.engine_aggregate(Engine::Count, Some(value), SqlType::BigInt, over)?;
                self.implicit(count, if name == "COUNT" { SqlType::Int } else { SqlType::BigInt })
            }
            ("APPROX_COUNT_DISTINCT", _) => match over {
                Extent::Group { level, .. } => {
                    let exact = Extent::Group { level: *level, is_distinct: true, order: Vec::new() };
                    self.aggregate("COUNT_BIG", values, None, &exact)
                }
                Extent::Window(_) => Err(SqlError::unsupported("APPROX_COUNT_DISTINCT with OVER")),
            },
            ("ANY_VALUE", _) => {
                self.require_warehouse(name)?;
                let data_type = value.data_type;
                let value = if data_type == SqlType::Bit { self.implicit(value, SqlType::Int)? } else { value };
                let least = self.extreme(value, false, over)?;
                self.implicit(least, data_type)
            }
            ("MIN" | "MAX", _) if value.data_type != SqlType::Bit => self.extreme(value, name == "MAX", over),
            ("STRING_AGG", _) => self.string_aggregate(value, &values[1], over),
            ("CHECKSUM_AGG", _) if value.data_type == SqlType::Int => {
                self.engine_aggregate(Engine::Xor, Some(value), SqlType::Int, over)
            }
            ("SUM" | "AVG", Some([wide, result])) => {
                let summed = if wide == SqlType::Float { self.implicit(value, wide)? } else { value };
                let sum = self.engine_aggregate(Engine::Sum, Some(summed.clone()), wide, over)?;
                let sum = self.implicit(sum, result)?;
                if name == "SUM" {
                    return Ok(sum);
                }
                let count = self.engine_aggregate(Engine::Count, Some(summed), SqlType::BigInt, over)?;
                let count = self.implicit(count, if result == SqlType::Int { result } else { SqlType::BigInt })?;
                self.operator("/", vec![sum, count])
            }
            ("VAR" | "VARP" | "STDEV" | "STDEVP", Some(_)) => {
                let (function, value) =
                    (Engine::Variance { is_sample: !name.ends_with('P') }, self.implicit(value, SqlType::Float)?);
                let variance = self.engine_aggregate(function, Some(value), SqlType::Float, over)?;
                if name.starts_with("VAR") { Ok(variance) } else { self.built_in("SQRT", vec![variance]) }
            }
            _ => invalid(),
        }
    }

    pub fn engine_aggregate(
        &mut self,
        function: Engine,
        value: Option<Typed>,
        result: SqlType,
        over: &Extent,
    ) -> Result<Typed> {
        let arguments = Vec::from_iter(value.iter().map(|value| self.lower(value)));
        let id = match over {
            Extent::Group { level, is_distinct, order } => {
                let distinct = value.filter(|_| *is_distinct).map(key).transpose()?.map(|key| self.lower(&key));
                self.add_aggregate(*level, Aggregate { function, arguments, distinct, order: order.clone() })
            }
            Extent::Window(_) if matches!(function, Engine::Concatenate(_)) => {
                return malformed(
                    4113,
                    "The function 'STRING_AGG' is not a valid windowing function, and cannot be used with the OVER clause.",
                );
            }
            Extent::Window(window) => self
                .add_window(0, Window { function: WindowFunction::Aggregate(function), arguments, ..window.clone() }),
        };
        Ok(Typed::column(id, result, true))
    }

    fn add_aggregate(&mut self, level: usize, aggregate: Aggregate) -> ColumnId {
        if let Some((id, _)) = self.names.levels[level].aggregates.iter().find(|(_, it)| *it == aggregate) {
            return *id;
        }
        let id = self.new_id();
        self.names.levels[level].aggregates.push((id, aggregate));
        id
    }

    fn extreme(&mut self, value: Typed, is_max: bool, over: &Extent) -> Result<Typed> {
        let (function, data_type) = (if is_max { Engine::Max } else { Engine::Min }, value.data_type);
        let sorted_by = key(value.clone())?;
        let sorts_as_stored = match data_type {
            SqlType::Text(text) => text.collation.rules() == relational::collation::Collation::Binary,
            other => other != SqlType::Guid,
        };
        match over {
            Extent::Group { level, .. } => {
                let order = if sorts_as_stored { Vec::new() } else { vec![self.sort_key(value.clone(), is_max)?] };
                let function = if sorts_as_stored { function } else { Engine::First };
                self.engine_aggregate(
                    function,
                    Some(value),
                    data_type,
                    &Extent::Group { level: *level, is_distinct: false, order },
                )
            }
            Extent::Window(_) if sorts_as_stored => self.engine_aggregate(function, Some(value), data_type, over),
            Extent::Window(_) => {
                let bytes = SqlType::Binary { length: None, is_fixed: false };
                let packed = Typed::computed("PACK", bytes, vec![sorted_by, value], pack);
                let extreme = self.engine_aggregate(function, Some(packed), bytes, over)?;
                Ok(Typed::computed("UNPACK", data_type, vec![extreme], unpack))
            }
        }
    }

    fn string_aggregate(&mut self, value: Typed, separator: &Typed, over: &Extent) -> Result<Typed> {
        let invalid = |data_type: SqlType, position| {
            fail(
                8116,
                format_args!(
                    "Argument data type {} is invalid for argument {position} of string_agg function.",
                    data_type.name()
                ),
            )
        };
        let value = match value.data_type {
            SqlType::Text(_) => value,
            SqlType::Binary { .. } | SqlType::Guid => return invalid(value.data_type, 1),
            _ => self.convert(value, self.nvarchar(Some(4000)), Conversion::Explicit)?,
        };
        let SqlType::Text(text) = value.data_type else { return invalid(value.data_type, 1) };
        let separator = match (separator.data_type, separator.value()) {
            (SqlType::Text(own), _) if own.is_unicode && !text.is_unicode => return invalid(separator.data_type, 2),
            (SqlType::Text(_), Some(Value::Text(separator))) => separator.clone(),
            (SqlType::Text(_) | SqlType::Null, Some(_)) => String::new(),
            (SqlType::Text(_), None) => {
                return fail(8733, "Separator parameter for STRING_AGG must be a string literal or variable.");
            }
            (other, _) => return invalid(other, 2),
        };
        let whole = SqlType::Text(TextType { length: None, is_fixed: false, ..text });
        let joined = self.engine_aggregate(Engine::Concatenate(separator), Some(value), whole, over)?;
        if text.length.is_none() {
            return Ok(joined);
        }
        let result = SqlType::Text(TextType {
            length: Some(if text.is_unicode { 4000 } else { 8000 }),
            is_fixed: false,
            ..text
        });
        let bytes = self.built_in("DATALENGTH", vec![joined.clone()])?;
        let is_long = self.compare(bytes, relational::plan::Comparison::Greater, Typed::big(8000))?;
        let error = SqlError::new(
            9829,
            "STRING_AGG aggregation result exceeded the limit of 8000 bytes. Use LOB types to avoid result truncation.",
        );
        Ok(Typed::case(vec![(is_long, Typed::failure(error, result))], joined.retyped(result)))
    }

    /// Joins the insides of one-element arrays or objects.
    fn json_aggregate(&mut self, values: Vec<Typed>, skips_nulls: Option<bool>, over: &Extent) -> Result<Typed> {
        let (name, brackets) = if values.len() == 1 { ("JSON_ARRAY", ["[", "]"]) } else { ("JSON_OBJECT", ["{", "}"]) };
        let function =
            tsql_values::function(name, &crate::typed::operands(&values), skips_nulls, &self.names.settings)?;
        let single = Typed::apply(name, function.ok_or_else(|| SqlError::unsupported(name))?, values);
        let text = self.nvarchar(None);
        let inside = Typed::computed("INSIDE", text, vec![single], |values| match values {
            [Value::Text(json)] if json.len() > 2 => Ok(json[1..json.len() - 1].into()),
            _ => Ok(Value::Null),
        });
        let joined = self.engine_aggregate(Engine::Concatenate(",".to_owned()), Some(inside), text, over)?;
        let enclosed = Typed::computed(name, text, vec![joined], move |values| match values {
            [Value::Text(inside)] => Ok(brackets.join(inside.as_str()).into()),
            _ => Ok(brackets.concat().into()),
        });
        Ok(Typed { is_json: true, ..enclosed })
    }
}

pub(crate) fn nested_aggregate<T>() -> Result<T> {
    fail(130, "Cannot perform an aggregate function on an expression containing an aggregate or a subquery.")
}

/// The type of the engine's sum, and that of T-SQL's.
fn sum_types(data_type: SqlType) -> Option<[SqlType; 2]> {
    Some(match data_type {
        SqlType::TinyInt | SqlType::SmallInt | SqlType::Int => [SqlType::BigInt, SqlType::Int],
        SqlType::BigInt => [SqlType::BigInt; 2],
        SqlType::Decimal { scale, is_numeric, .. } => [SqlType::Decimal { precision: 38, scale, is_numeric }; 2],
        SqlType::SmallMoney | SqlType::Money => {
            [SqlType::Decimal { precision: 38, scale: 4, is_numeric: false }, SqlType::Money]
        }
        SqlType::Real | SqlType::Float => [SqlType::Float; 2],
        _ => return None,
    })
}

/// Bytes that sort as the key does, and carry the value. A 1 comes before each byte of the key, and a 0 after them.
fn pack(values: &[Value]) -> Result<Value> {
    let [Value::Bytes(key), value] = values else { return Ok(Value::Null) };
    let value = relational::encode(value).map_err(|error| Fault::Failed(error.to_string()))?;
    Ok(Value::Bytes(key.iter().flat_map(|byte| [1, *byte]).chain([0]).chain(value).collect()))
}

fn unpack(values: &[Value]) -> Result<Value> {
    let [Value::Bytes(packed)] = values else { return Ok(Value::Null) };
    let key_length = 2 * packed.iter().step_by(2).take_while(|mark| **mark == 1).count();
    Ok(relational::decode(&packed[key_length + 1..]).map_err(|error| Fault::Failed(error.to_string()))?)
}
