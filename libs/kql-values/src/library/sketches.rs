//! What `hll` and `tdigest` make. Kusto's are estimates in a private form. These are exact, and only Muslin reads them.

use super::encodings::hash;
use crate::function::{Arguments, some};
use crate::{Error, Function, Result, Value};
use std::collections::BTreeSet;

const SKETCH: &str = "muslin-hll";
const DIGEST: &str = "muslin-tdigest";

/// The hashes of some values.
#[derive(Default)]
pub struct Sketch(pub BTreeSet<i64>);

/// Some values in order, each with its weight.
pub struct Digest(Vec<(Value, i64)>);

pub const FUNCTIONS: &[Function] = &[
    Function::new("hll_merge", "dynamic dynamic dynamic* -> dynamic", |a| {
        Some(a.check(Sketch::merged(a.values))?.value())
    }),
    Function::new("dcount_hll", "dynamic -> long", |a| some(a.check(Sketch::merged(a.values))?.0.len())),
    Function::new("merge_tdigest tdigest_merge", "dynamic dynamic dynamic* -> dynamic", |a| {
        Some(a.check(Digest::merged(a.values))?.value())
    }),
    Function::new("percentile_tdigest", "dynamic real -> dynamic", |a| Some(digest(a)?.percentile(a.real(1)?))),
    Function::new("percentiles_array_tdigest percentile_array_tdigest", "dynamic any any* -> dynamic", |a| {
        let digest = digest(a)?;
        Some(Value::array(a.rest(1).map(|it| Some(digest.percentile(it.as_real()?)))))
    }),
    Function::new("rank_tdigest", "dynamic any -> real", |a| some(digest(a)?.weight_up_to(a.any(1)) as f64)),
    Function::new("percentrank_tdigest", "dynamic any -> real", |a| {
        let digest = digest(a)?;
        some(100.0 * digest.weight_up_to(a.any(1)) as f64 / digest.weight() as f64)
    }),
];

fn digest(arguments: &Arguments) -> Option<Digest> {
    arguments.check(Digest::merged(&arguments.values[..1]))
}

/// What follows the mark in each that is not null.
fn contents<'a>(values: &'a [Value], mark: &str) -> Result<Vec<&'a [Value]>> {
    let content = |value: &'a Value| match value.as_array() {
        Some([Value::String(first), rest @ ..]) if first == mark => Ok(rest),
        _ => Err(Error::unsupported("an hll or a tdigest that it has not made itself")),
    };
    values.iter().filter(|it| !it.is_null()).map(content).collect()
}

impl Sketch {
    pub fn of(values: &[Value]) -> Self {
        Self(values.iter().filter(|it| !it.is_null()).map(|it| hash(it).cast_signed()).collect())
    }

    pub fn merged(sketches: &[Value]) -> Result<Self> {
        Ok(Self(contents(sketches, SKETCH)?.into_iter().flatten().filter_map(Value::as_long).collect()))
    }

    pub fn value(self) -> Value {
        Value::array([Value::from(SKETCH)].into_iter().chain(self.0.into_iter().map(Value::from)))
    }
}

impl Digest {
    pub fn of(weighted: impl Iterator<Item = (Value, i64)>) -> Self {
        let mut all = Vec::from_iter(weighted.filter(|it| !it.0.is_null() && it.1 > 0));
        all.sort_by(|a, b| a.0.order(&b.0));
        let alike = all.chunk_by(|a, b| a.0 == b.0);
        Self(alike.map(|run| (run[0].0.clone(), run.iter().map(|it| it.1).fold(0, i64::saturating_add))).collect())
    }

    pub fn merged(digests: &[Value]) -> Result<Self> {
        let pairs = contents(digests, DIGEST)?.into_iter().flat_map(|it| it.as_chunks().0);
        Ok(Self::of(pairs.map(|[value, weight]| (value.clone(), weight.as_long().unwrap_or(0)))))
    }

    pub fn value(self) -> Value {
        Value::array([Value::from(DIGEST)].into_iter().chain(self.0.into_iter().flat_map(|it| [it.0, it.1.into()])))
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: f64) -> Value {
        let (rank, mut seen) = (self.weight() as f64 * percent / 100.0 - 1e-9, 0.0);
        let reaches = |it: &&(Value, i64)| {
            seen += it.1 as f64;
            seen >= rank
        };
        self.0.iter().find(reaches).map(|it| &it.0).into()
    }

    fn weight(&self) -> i64 {
        self.0.iter().map(|it| it.1).fold(0, i64::saturating_add)
    }

    fn weight_up_to(&self, limit: &Value) -> i64 {
        self.0.iter().take_while(|it| it.0.order(limit).is_le()).map(|it| it.1).fold(0, i64::saturating_add)
    }
}
