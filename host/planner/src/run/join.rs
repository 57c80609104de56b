//! A join uses [`KeyedRows`] if its held side turns out to allow it, and else DataFusion's hash join. One with no key
//! hashes a constant, so that all keep the probing side's order.

use super::evaluate::Rows;
use super::flow::{Flow, Part, after};
use super::keyed::KeyedRows;
use super::lower::lower;
use super::sieve::{Sieve, Sieves};
use super::{Batch, Run, fusion};
use crate::OrFault;
use crate::kernels::comparable;
use crate::tree::{Column, Expr, Join, Kind, Op, Set};
use arrow::array::{BooleanArray, RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::joins::{HashJoinExecBuilder, PartitionMode};
use muslin_columnar::arrow_type;
use relational::Type;
use relational::store::Result;
use std::fmt::{self, Formatter};
use std::sync::Arc;

/// Its batches have its columns and then its keys.
struct Side {
    flow: Flow,
    schema: SchemaRef,
}

/// The sieves that could not be passed on are left in `sieves`.
pub fn join(run: &Arc<Run>, join: Join, needed: &Set, wanted: &Set, sieves: &mut Sieves) -> Result<Flow> {
    let [mut left_sieves, mut right_sieves] = pass(&join, sieves);
    let Join { kind, left, right, on, keys, builds_left, .. } = join;
    let mut own = Vec::new();
    let drops_probed = kind != Kind::Full && (builds_left || matches!(kind, Kind::Inner | Kind::Semi));
    for (index, key) in keys.iter().enumerate().filter(|_| drops_probed && !run.job.query.is_small()) {
        let (probed, sieves) =
            if builds_left { (&key.right, &mut right_sieves) } else { (&key.left, &mut left_sieves) };
        if let Some(column) = probed.as_column() {
            let sieve = Sieve::new(key.matches_nulls);
            sieves.push((column, sieve.clone()));
            own.push((index, sieve));
        }
    }

    let matches_nulls = keys.iter().any(|it| it.matches_nulls);
    let strict = keys.iter().filter(|it| matches_nulls && !it.matches_nulls).map(|it| it.left.clone().null_test());
    let strict = Vec::from_iter(strict);
    let (mut left_keys, mut right_keys): (Vec<_>, Vec<_>) = keys.into_iter().map(|it| (it.left, it.right)).unzip();
    if !strict.is_empty() {
        // Nulls match in all keys or in none, so one more key parts the rows whose nulls must not.
        left_keys.push(Expr::connect(Op::Or, strict));
        right_keys.push(Expr::truth(false));
    } else if left_keys.is_empty() {
        [&mut left_keys, &mut right_keys].into_iter().for_each(|it| it.push(Expr::literal(0, Type::Int32)));
    }

    let (condition, count) = (Expr::connect(Op::And, on), left_keys.len());
    let (tested, mut kept) = (condition.uses(), wanted.clone());
    kept.extend(tested.iter());
    let left = side(run, lower(run, left, needed, left_sieves)?, left_keys, &kept)?;
    let right = side(run, lower(run, right, needed, right_sieves)?, right_keys, &kept)?;
    let (built, probed) = if builds_left { (left, right) } else { (right, left) };

    let named = |side: &Side| Vec::from_iter(side.flow.columns.iter().copied().map(Some).chain(vec![None; count]));
    let all = match kind {
        Kind::Inner | Kind::Left | Kind::Full => [named(&built), named(&probed)].concat(),
        Kind::Semi | Kind::Anti => named(if builds_left { &built } else { &probed }),
        Kind::Mark(mark) => [named(if builds_left { &built } else { &probed }), vec![Some(mark)]].concat(),
    };
    let chosen = all.iter().enumerate().filter_map(|(place, it)| Some((place, it.filter(|it| wanted.has(*it))?)));
    let (mut places, columns): (Vec<_>, Vec<_>) = chosen.unzip();
    // DataFusion loses count of rows that have no columns.
    places.extend(columns.is_empty().then_some(0));

    let key = |side: &Side, index| fusion::column(side.flow.columns.len() + index);
    let on = (0..count).map(|index| (key(&built, index), key(&probed, index))).collect();
    let filter = (condition != Expr::truth(true)).then(|| filter(run, condition, &tested, &built.flow, &probed.flow));
    let has_order = !builds_left && kind == Kind::Left && probed.flow.parts.len() == 1;
    let follows_probed = kind == Kind::Inner || kind == Kind::Left && !builds_left;
    let may_look_up = follows_probed && count == 1 && filter.is_none() && !matches_nulls;
    let (job, parts, wanted) = (run.job.clone(), probed.flow.parts.len(), wanted.clone());
    let prepare = move || {
        let (schema, held_columns) = (built.schema.clone(), built.flow.columns.clone());
        let whole = build(built, own)?;
        if let Some(held) = whole.as_ref().filter(|_| may_look_up)
            && let Some(lookup) =
                KeyedRows::new(&held.arrays[held_columns.len()], held.project(&places_of(&held_columns, &wanted)))?
        {
            return Ok(look_up(lookup, probed.flow, &wanted, kind == Kind::Left));
        }
        let probed = fusion::feed(&job, &probed.schema, probed.flow.parts, has_order)?;
        let built = fusion::feed(&job, &schema, vec![Box::new(whole.into_iter().map(Ok))], false)?;
        let nulls = if matches_nulls { NullEquality::NullEqualsNull } else { NullEquality::NullEqualsNothing };
        let operator = HashJoinExecBuilder::new(built, probed, on, join_type(kind, builds_left))
            .with_partition_mode(PartitionMode::CollectLeft)
            .with_null_equality(nulls)
            .with_filter(filter)
            .with_projection(Some(places));
        Ok(fusion::parts(&job, operator.build_exec().or_fault()?))
    };
    let flow = Flow { job: run.job.clone(), parts: after(parts, prepare, Ok), columns };
    Ok(if flow.columns.is_empty() { flow.map(Vec::new(), || |batch: Batch| Ok(batch.project(&[]))) } else { flow })
}

fn places_of(columns: &[Column], wanted: &Set) -> Vec<usize> {
    (0..columns.len()).filter(|it| wanted.has(columns[*it])).collect()
}

fn look_up(lookup: KeyedRows, probed: Flow, wanted: &Set, keeps_unmatched: bool) -> Vec<Part> {
    let (key, shared) = (probed.columns.len(), Arc::new((lookup, places_of(&probed.columns, wanted))));
    let joined = probed.map(Vec::new(), || {
        let shared = shared.clone();
        move |batch: Batch| shared.0.join(&batch.arrays[key], batch.project(&shared.1), keeps_unmatched)
    });
    joined.parts
}

/// DataFusion's left side is the one that it holds.
fn join_type(kind: Kind, builds_left: bool) -> JoinType {
    let join_type = match kind {
        Kind::Inner => JoinType::Inner,
        Kind::Left => JoinType::Left,
        Kind::Full => JoinType::Full,
        Kind::Semi => JoinType::LeftSemi,
        Kind::Anti => JoinType::LeftAnti,
        Kind::Mark(_) => JoinType::LeftMark,
    };
    if builds_left { join_type } else { join_type.swap() }
}

/// Hands each sieve to the side that has its column, and to the other as well if the column is a key.
fn pass(join: &Join, sieves: &mut Sieves) -> [Sieves; 2] {
    let mut passed = [Vec::new(), Vec::new()];
    if sieves.is_empty() || join.kind == Kind::Full || join.on.iter().any(Expr::is_volatile) {
        return passed;
    }
    let sides = [join.left.columns(), if join.kind == Kind::Inner { join.right.columns() } else { Set::default() }];
    let pairs = Vec::from_iter(join.keys.iter().filter_map(|it| Some([it.left.as_column()?, it.right.as_column()?])));
    for side in [0, 1] {
        for (column, sieve) in sieves.extract_if(.., |it| sides[side].has(it.0)) {
            passed[1 - side]
                .extend(pairs.iter().filter(|it| it[side] == column).map(|it| (it[1 - side], sieve.clone())));
            passed[side].push((column, sieve));
        }
    }
    passed
}

fn side(run: &Arc<Run>, input: Flow, keys: Vec<Expr>, kept: &Set) -> Result<Side> {
    let (all, columns) = (input.columns.clone(), input.among(kept));
    let key_types = keys.iter().map(|it| comparable(&new_empty_array(&arrow_type(it.data_type))).data_type().clone());
    let types = columns.iter().map(|it| arrow_type(run.job.query.type_of(*it))).chain(key_types);
    let fields = Vec::from_iter(types.enumerate().map(|(place, it)| Field::new(place.to_string(), it, true)));
    let shared = Arc::new((run.clone(), super::positions(&all, columns.clone())?, all, keys));
    let flow = input.map(columns, || {
        let shared = shared.clone();
        move |batch| {
            let (run, places, all, keys) = &*shared;
            let mut keyed = batch.project(places);
            for key in keys {
                keyed.arrays.push(comparable(&Rows::all(run, all, &batch).array(key)?));
            }
            Ok(keyed)
        }
    });
    Ok(Side { flow, schema: Arc::new(Schema::new(fields)) })
}

/// All of the side as one batch. The other side is not pulled until this has filled its sieves.
fn build(Side { flow, schema }: Side, sieves: Vec<(usize, Arc<Sieve>)>) -> Result<Option<Batch>> {
    let first_key = flow.columns.len();
    let whole = flow.hold()?.whole()?;
    for (index, sieve) in sieves {
        let none = || new_empty_array(schema.field(first_key + index).data_type());
        sieve.fill(&whole.as_ref().map_or_else(none, |it| it.arrays[first_key + index].clone()))?;
    }
    Ok(whole)
}

fn filter(run: &Arc<Run>, condition: Expr, tested: &Set, built: &Flow, probed: &Flow) -> JoinFilter {
    let sides = [(built, JoinSide::Left), (probed, JoinSide::Right)].into_iter().flat_map(|(flow, side)| {
        let used = flow.columns.iter().enumerate().filter(|it| tested.has(*it.1));
        used.map(move |(index, column)| (*column, ColumnIndex { index, side }))
    });
    let (columns, places): (Vec<_>, Vec<_>) = sides.unzip();
    let schema = run.job.schema(&columns);
    JoinFilter::new(Arc::new(Residual { run: run.clone(), columns, condition }), places, schema)
}

/// The conditions that are not keys, for DataFusion to test pairs with.
struct Residual {
    run: Arc<Run>,
    columns: Vec<Column>,
    condition: Expr,
}

impl PhysicalExpr for Residual {
    fn data_type(&self, _: &Schema) -> datafusion::error::Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> datafusion::error::Result<bool> {
        Ok(false)
    }

    fn evaluate(&self, pairs: &RecordBatch) -> datafusion::error::Result<ColumnarValue> {
        let (job, batch) = (&self.run.job, Batch::from(pairs.clone()));
        let passed =
            job.check().and_then(|()| Rows::all(&self.run, &self.columns, &batch).passing(self.condition.conjuncts()));
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(passed.map_err(|it| fusion::raise(job, it))?, None))))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        Vec::new()
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn PhysicalExpr>>,
    ) -> datafusion::error::Result<Arc<dyn PhysicalExpr>> {
        Ok(self)
    }

    fn fmt_sql(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str("residual")
    }
}

impl fmt::Display for Residual {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.fmt_sql(formatter)
    }
}

impl fmt::Debug for Residual {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.fmt_sql(formatter)
    }
}

impl PartialEq for Residual {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Residual {}

impl std::hash::Hash for Residual {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.columns.hash(state);
    }
}
