//! Computes an expression for some rows of a batch. What is lazy narrows the rows for its later operands.

use super::{Batch, Job, Run, group, position};
use crate::kernels::{self, Vector};
use crate::tree::{Column, Expr, Op};
use crate::{Called, OrFault, faulty};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute;
use muslin_columnar::arrow_type;
use relational::plan::FunctionId;
use relational::store::{Fault, Result};
use relational::{Type, Value};
use std::sync::Arc;

/// With more than one row in this many open, testing them all is faster than picking those out.
const SPARSE: usize = 4;

/// Below this many rows, finding a call's equal arguments saves nothing.
const MIN_DEDUPLICATED_ROWS: usize = 64;

/// At least one.
pub struct Rows<'a> {
    run: &'a Arc<Run>,
    columns: &'a [Column],
    batch: &'a Batch,
    picked: Option<UInt32Array>,
}

/// Where it is true.
fn truths(array: &BooleanArray) -> BooleanBuffer {
    array.nulls().map_or_else(|| array.values().clone(), |valid| array.values() & valid.inner())
}

fn indices(mask: &BooleanBuffer) -> UInt32Array {
    let mut indices = Vec::with_capacity(mask.count_set_bits());
    indices.extend(mask.set_indices_u32());
    indices.into()
}

/// Gives each set bit of `open`, in turn, the next of `bits`.
fn scatter(open: &BooleanBuffer, bits: &BooleanBuffer) -> BooleanBuffer {
    let mut spread = BooleanBufferBuilder::new(open.len());
    spread.append_n(open.len(), false);
    let bytes = spread.as_slice_mut();
    open.set_indices().zip(bits).for_each(|(row, bit)| bytes[row / 8] |= u8::from(bit) << (row % 8));
    spread.finish()
}

fn is_sparse(open: usize, rows: usize) -> bool {
    open * SPARSE < rows
}

impl<'a> Rows<'a> {
    pub fn all(run: &'a Arc<Run>, columns: &'a [Column], batch: &'a Batch) -> Self {
        Self { run, columns, batch, picked: None }
    }

    fn len(&self) -> usize {
        self.picked.as_ref().map_or(self.batch.rows, Array::len)
    }

    fn pick(&self, mask: &BooleanBuffer) -> Self {
        let picked = match &self.picked {
            _ if mask.count_set_bits() == self.len() => self.picked.clone(),
            None => Some(indices(mask)),
            Some(picked) => Some(mask.set_indices().map(|it| picked.value(it)).collect::<Vec<_>>().into()),
        };
        Self { picked, ..*self }
    }

    pub fn column(&self, column: Column) -> Result<ArrayRef> {
        let array = &self.batch.arrays[position(self.columns, column)?];
        self.picked.as_ref().map_or_else(|| Ok(array.clone()), |rows| compute::take(array, rows, None).or_fault())
    }

    pub fn array(&self, expr: &Expr) -> Result<ArrayRef> {
        self.vector(expr)?.spread(self.len())
    }

    pub fn test(&self, condition: &Expr) -> Result<BooleanBuffer> {
        Ok(truths(self.array(condition)?.as_boolean()))
    }

    /// Those of `open`, which has `count`, that pass a test. One that can fail sees no other.
    pub fn narrow(
        &self,
        (open, count): (&BooleanBuffer, usize),
        can_fail: bool,
        test: impl FnOnce(&Self) -> Result<BooleanBuffer>,
    ) -> Result<BooleanBuffer> {
        match count {
            0 => Ok(open.clone()),
            _ if count == self.len() => test(self),
            _ if can_fail || is_sparse(count, self.len()) => Ok(scatter(open, &test(&self.pick(open))?)),
            _ => Ok(open & &test(self)?),
        }
    }

    pub fn passing(&self, conditions: &[Expr]) -> Result<BooleanBuffer> {
        conditions.iter().try_fold(BooleanBuffer::new_set(self.len()), |open, condition| {
            self.narrow((&open, open.count_set_bits()), condition.can_fail(), |rows| rows.test(condition))
        })
    }

    fn vector(&self, expr: &Expr) -> Result<Vector> {
        let args = || expr.args.iter().map(|it| self.vector(it)).collect::<Result<Vec<_>>>();
        match &expr.op {
            Op::Column(column) => self.column(*column).map(Vector::from),
            Op::Literal(value) => Vector::constant(value, expr.data_type),
            Op::And | Op::Or => self.connect(&expr.args, expr.op == Op::Or),
            Op::Case | Op::Coalesce => self.choose(expr),
            Op::Call { function, is_volatile } => self.call(*function, args()?, expr.data_type, *is_volatile),
            Op::TooManyRows => Err(Fault::TooManyRows),
            Op::Once { shared, column, .. } => {
                let held = self.run.shared(*shared)?;
                match (column, held.rows()) {
                    (None, rows) => Vector::constant(&Value::Boolean(rows > 0), Type::Boolean),
                    (Some(_), 0) => Vector::constant(&Value::Null, expr.data_type),
                    (Some(column), 1) => {
                        let array = held.batches[0].arrays[position(&held.columns, *column)?].clone();
                        Ok(Vector { array, is_constant: true })
                    }
                    (Some(_), _) => Err(Fault::TooManyRows),
                }
            }
            _ => kernels::apply(expr, &args()?),
        }
    }

    /// An operand that is `decisive` closes its row.
    fn connect(&self, operands: &[Expr], decisive: bool) -> Result<Vector> {
        let (mut open, mut unknown) = (BooleanBuffer::new_set(self.len()), BooleanBuffer::new_unset(self.len()));
        for operand in operands {
            let count = open.count_set_bits();
            if count == 0 {
                break;
            }
            let is_picked = count < self.len() && (is_sparse(count, self.len()) || operand.can_fail());
            let values = if is_picked { self.pick(&open).array(operand) } else { self.array(operand) }?;
            let placed = |bits: BooleanBuffer| if is_picked { scatter(&open, &bits) } else { bits };
            let values = values.as_boolean();
            let mut undecided = if decisive { !values.values() } else { values.values().clone() };
            if let Some(nulls) = values.nulls().map(|valid| !valid.inner()) {
                undecided = &undecided | &nulls;
                unknown = &unknown | &placed(nulls);
            }
            open = &open & &placed(undecided);
        }
        let nulls = Some(NullBuffer::new(!&(&open & &unknown))).filter(|it| it.null_count() > 0);
        Ok(Vector::from(Arc::new(BooleanArray::new(if decisive { !&open } else { open }, nulls)) as ArrayRef))
    }

    fn choose(&self, expr: &Expr) -> Result<Vector> {
        let mut open = BooleanBuffer::new_set(self.len());
        let (mut args, mut values, mut places) = (expr.args.iter(), Vec::new(), Vec::new());
        while let Some(first) = args.next().filter(|_| open.count_set_bits() > 0) {
            let rows = self.pick(&open);
            // `given` is the rows that `value` has, and `taken` those of them that it is the answer for.
            let (value, given, taken) = match (args.len(), &expr.op) {
                (0, _) => (rows.vector(first)?, open.clone(), open.clone()),
                (_, Op::Coalesce) => {
                    let value = rows.array(first)?;
                    let taken = value.nulls().map_or_else(|| open.clone(), |valid| scatter(&open, valid.inner()));
                    (Vector::from(value), open.clone(), taken)
                }
                _ => {
                    let passed = rows.test(first)?;
                    let taken = if passed.len() == open.len() { passed } else { scatter(&open, &passed) };
                    let Some(value) = args.next().filter(|_| taken.count_set_bits() > 0) else { continue };
                    (self.pick(&taken).vector(value)?, taken.clone(), taken)
                }
            };
            if taken.count_set_bits() == self.len() {
                return Ok(value);
            }
            places.resize(self.len(), (0, 0));
            // A row that is not taken yet is written over later.
            given.set_indices().enumerate().for_each(|(index, row)| places[row] = (values.len(), value.place(index)));
            values.push(value.array);
            open = &open & &!&taken;
        }
        compute::interleave(&Vec::from_iter(values.iter().map(|it| &**it)), &places).or_fault().map(Vector::from)
    }

    fn call(&self, function: FunctionId, args: Vec<Vector>, result: Type, is_volatile: bool) -> Result<Vector> {
        let varying = Vec::from_iter(args.iter().filter(|it| !it.is_constant).map(|it| it.array.clone()));
        let is_constant = varying.is_empty() && !is_volatile;
        let rows = if is_constant { 1 } else { self.len() };
        let batch = Batch { arrays: args.into_iter().map(|it| it.spread(rows)).collect::<Result<_>>()?, rows };
        let ask = |batch: &Batch| match self.run.job.call(function, batch, &[result])?.columns.pop() {
            Some(array) if array.len() == batch.rows => Ok(array),
            _ => Err(faulty("an answer has not as many rows as its call")),
        };
        // A table of groups takes the two zeros of a float for one.
        if is_volatile || rows < MIN_DEDUPLICATED_ROWS || varying.iter().any(|it| it.data_type().is_floating()) {
            return Ok(Vector { array: ask(&batch)?, is_constant });
        }
        let (firsts, places) = group::deduplicate(&varying)?;
        compute::take(&ask(&batch.take(&firsts)?)?, &places, None).or_fault().map(Vector::from)
    }
}

impl Job {
    pub fn call(&self, function: FunctionId, arguments: &Batch, results: &[Type]) -> Result<Called> {
        self.check()?;
        let called = self.surroundings.call(function, arguments.rows, &arguments.arrays, results)?;
        let fits = called.columns.iter().map(|it| it.data_type().clone()).eq(results.iter().map(|it| arrow_type(*it)));
        if fits { Ok(called) } else { Err(faulty(format_args!("an answer does not have the types {results:?}"))) }
    }
}
