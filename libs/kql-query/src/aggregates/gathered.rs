//! The aggregates that are computed here, from all of a group's values.

use super::Call;
use crate::Scalar;
use crate::scalar::when;
use indexmap::{IndexMap, IndexSet};
use kql_values::{Bag, Digest, MAX_ELEMENTS, Result, Sketch, Type, Value};
use relational::plan::Expr;

type Finish = Box<dyn Fn(&[Value]) -> Result<Value>>;

impl Call<'_, '_> {
    pub(super) fn gather(&mut self, values: &[Scalar], is_ordered: bool, is_set: bool) -> Scalar {
        let order = if is_ordered { self.order() } else { Vec::new() };
        let is_distinct = is_set && order.is_empty();
        let ((id, mut gathering), all) = self.binder.gather(values, order);
        let absent = || Expr::Literal(relational::Value::Null, relational::Type::Binary);
        let packed =
            self.condition.iter().fold(gathering.arguments.remove(0), |packed, it| when(it.clone(), packed, absent()));
        let packed = Expr::Column(self.binder.compute(self.table, packed, relational::Type::Binary));
        (gathering.distinct, gathering.arguments) = (is_distinct.then(|| packed.clone()), vec![packed]);
        self.grouping.aggregates.push((id, gathering));
        all
    }

    pub(super) fn gathered(&mut self, name: &str, mut values: Vec<Scalar>) -> Result<Scalar> {
        let mut limit = MAX_ELEMENTS;
        match name {
            "covariance" | "covariancep" => {
                values = values.into_iter().map(|it| it.coerce(Type::Real)).collect::<Result<_>>()?
            }
            "tdigest" => {
                values = vec![
                    values[0].clone(),
                    values.get(1).map_or(Ok(Scalar::of(1)), |it| it.clone().coerce(Type::Long))?,
                ]
            }
            _ => {
                let given = values.drain(1..).next().map(|it| it.value()).transpose()?.and_then(|it| it.as_long());
                limit = given.map_or(limit, |it| it.clamp(0, limit as i64) as usize);
            }
        }
        let is_set = matches!(name, "make_set" | "hll" | "buildschema" | "binary_all_and" | "binary_all_or");
        let all = self.gather(&values, name.starts_with("make_") || name == "buildschema", is_set);
        let present =
            |all: &[Value]| Vec::from_iter(all.iter().filter(|it| !it.is_null()).flat_map(Value::elements).cloned());
        let bits = |fold: fn(i64, i64) -> i64| {
            all.clone().map(Type::Long, move |it| it.elements().iter().filter_map(Value::as_long).reduce(fold).into())
        };
        let dynamic =
            |finish: Finish| Scalar::apply(Type::Dynamic, vec![all.clone()], move |it| finish(it[0].elements()));
        Ok(match name {
            "make_list" => dynamic(Box::new(move |it| Ok(Value::array(present(it).into_iter().take(limit))))),
            "make_list_with_nulls" => dynamic(Box::new(move |it| Ok(Value::array(it.iter().take(limit))))),
            "make_set" => dynamic(Box::new(move |it| {
                Ok(Value::array(IndexSet::<Value>::from_iter(present(it)).into_iter().take(limit)))
            })),
            "make_bag" => dynamic(Box::new(move |it| {
                let mut bag = Bag::new();
                it.iter()
                    .filter_map(Value::as_bag)
                    .flatten()
                    .for_each(|(key, value)| _ = bag.entry(key.clone()).or_insert_with(|| value.clone()));
                bag.truncate(limit);
                Ok(bag.into())
            })),
            "buildschema" => dynamic(Box::new(|it| Ok(schema_of(it.iter().collect())))),
            "hll" => dynamic(Box::new(|it| Ok(Sketch::of(it).value()))),
            "hll_merge" => dynamic(Box::new(|it| Ok(Sketch::merged(it)?.value()))),
            "tdigest" => dynamic(Box::new(|it| Ok(digest(it).value()))),
            "tdigest_merge" => dynamic(Box::new(|it| Ok(Digest::merged(it)?.value()))),
            "binary_all_and" => bits(|a, b| a & b),
            "binary_all_or" => bits(|a, b| a | b),
            "binary_all_xor" => bits(|a, b| a ^ b),
            _ => {
                let lost = f64::from(u8::from(name == "covariance"));
                all.map(Type::Real, move |it| covariance(it.elements(), lost).into())
            }
        })
    }
}

/// Of values and weights by turns.
pub(super) fn digest(all: &[Value]) -> Digest {
    Digest::of(all.as_chunks().0.iter().map(|[value, weight]| (value.clone(), weight.as_long().unwrap_or(0))))
}

/// `lost` is the degrees of freedom that the means take.
fn covariance(all: &[Value], lost: f64) -> f64 {
    let pairs = Vec::from_iter(all.as_chunks().0.iter().filter_map(|[x, y]| x.as_real().zip(y.as_real())));
    let count = pairs.len() as f64;
    let (x, y) = pairs.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    let products: f64 = pairs.iter().map(|it| (it.0 - x / count) * (it.1 - y / count)).sum();
    if count > lost { products / (count - lost) } else { 0.0 }
}

/// The kinds of scalars, and then one bag for all the bags and arrays.
fn schema_of(values: Vec<&Value>) -> Value {
    let (mut kinds, mut members, mut has_members) = (IndexSet::new(), IndexMap::<&str, Vec<&Value>>::new(), false);
    for value in values {
        has_members |= matches!(value, Value::Bag(_) | Value::Array(_));
        match value {
            Value::Null => {}
            Value::Bag(entries) => entries.iter().for_each(|(key, value)| members.entry(key).or_default().push(value)),
            Value::Array(elements) => members.entry("`indexer`").or_default().extend(elements.iter()),
            scalar => _ = kinds.insert(scalar.kind()),
        }
    }
    let bag = has_members.then(|| Value::bag(members.into_iter().map(|(key, values)| (key, schema_of(values)))));
    let mut all = Vec::from_iter(kinds.into_iter().map(Value::from).chain(bag));
    if all.len() > 1 { all.into() } else { all.pop().into() }
}
