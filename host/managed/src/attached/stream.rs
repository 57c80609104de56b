//! Streams of rows. One that a plan is sure to read once flows through it. Any other is first written to segments, as
//! a private table is, which also tells the planner its size.

use super::Readable;
use crate::fault::{failed, guarded, of_error, to_error};
use crate::scan::{self, Scan, Slice};
use crate::{arrays, outside, workers, writer};
use muslin_columnar::{Batches, ColumnStatistics, Source};
use muslin_engine::{Batch, Context, Part, Rows, parallel};
use muslin_error::Error;
use parking_lot::Mutex;
use relational::Type;
use relational::plan::{Expr, Field, Plan};
use relational::store::Result;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, mpsc};

/// Enough that the planner takes the stream for a large one.
const GUESSED_ROWS: u64 = 1_000_000;

/// A heavier part is a large row group, which a thread should not hold decoded.
const MAX_PART_BYTES: u64 = 8 << 20;

struct Flowing {
    cx: Context,
    readable: Readable,
    rows: Arc<Mutex<Option<Rows>>>,
}

pub fn source(cx: &Context, rows: Rows, is_one_pass: bool) -> Result<Arc<dyn Source>> {
    let flowing =
        Flowing { cx: cx.clone(), readable: Readable::of(&rows.schema), rows: Arc::new(Mutex::new(Some(rows))) };
    let columns = &flowing.readable.columns;
    if is_one_pass || columns.is_empty() {
        return Ok(Arc::new(flowing));
    }
    let batches = flowing.read(&Vec::from_iter(columns.iter().map(|(id, it)| (Field::Stored(*id), *it))))?;
    let segments = writer::write(cx, columns, batches, &AtomicU64::new(0))?;
    Ok(Arc::new(Scan::new(segments.into_iter().map(|segment| Slice::whole(segment)), columns.clone())))
}

/// Whether the plan is one chain from a source to its result. The planner may repeat any part of another.
pub fn is_one_pass(mut plan: &Plan) -> bool {
    let mut pending = Vec::new();
    loop {
        plan = match plan {
            Plan::Scan { .. } => break,
            Plan::Limit { input, .. } => input,
            Plan::Filter { input, condition } => {
                pending.push(condition);
                input
            }
            Plan::Extend { input, columns } => {
                pending.extend(columns.iter().map(|(_, value)| value));
                input
            }
            Plan::Expand { input, arguments, .. } => {
                pending.extend(arguments);
                input
            }
            Plan::Sort { input, keys } => {
                pending.extend(keys.iter().map(|key| &key.value));
                input
            }
            Plan::Aggregate { input, groups, aggregates } if aggregates.iter().all(|it| it.1.distinct.is_none()) => {
                pending.extend(groups.iter().map(|(_, value)| value));
                for (_, aggregate) in aggregates {
                    pending.extend(aggregate.arguments.iter().chain(aggregate.order.iter().map(|key| &key.value)));
                }
                input
            }
            Plan::Window { input, columns } => {
                for (_, window) in columns {
                    pending.extend(window.arguments.iter().chain(&window.partition));
                    pending.extend(window.order.iter().map(|key| &key.value));
                }
                input
            }
            _ => return false,
        };
    }
    while let Some(expression) = pending.pop() {
        match expression {
            Expr::Column(_) | Expr::Literal(..) => {}
            Expr::Not(operand) | Expr::IsNull(operand) | Expr::InList(operand, _) => pending.push(operand),
            Expr::Compare(_, left, right) => pending.extend([&**left, right]),
            Expr::And(operands) | Expr::Or(operands) | Expr::Coalesce(operands) => pending.extend(operands),
            Expr::Kernel(_, arguments) | Expr::Call { arguments, .. } => pending.extend(arguments),
            Expr::Case { branches, otherwise } => {
                pending.extend(branches.iter().flat_map(|(when, then)| [when, then]).chain([&**otherwise]));
            }
            Expr::Exists(_) | Expr::Scalar(..) | Expr::Any { .. } => return false,
        }
    }
    true
}

impl Flowing {
    /// The first pull starts other threads, which decode on every core and stop when the batches are dropped.
    fn read(&self, fields: &[(Field, Type)]) -> Result<Batches> {
        scan::check_fields(&self.readable.columns, fields)?;
        let wanted = fields.iter().map(|(field, data_type)| match field {
            Field::Stored(id) => Ok((self.readable.places[*id as usize], *data_type)),
            Field::RowId => Err(failed("a stream has no row ids")),
        });
        let (wanted, cx, rows) = (wanted.collect::<Result<Vec<_>>>()?, self.cx.clone(), self.rows.clone());
        let ((sender, receiver), schema) = (mpsc::sync_channel(2), arrays::schema(wanted.iter().map(|it| it.1)));
        let convert = move |Batch { data, .. }| {
            let columns = wanted.iter().map(|(place, data_type)| outside::inward(data.column(*place), *data_type));
            arrays::batch(&schema, columns.collect::<Result<_>>()?, data.num_rows())
        };
        let pump = move || {
            let pumped = guarded(|| {
                let rows = rows.lock().take().ok_or_else(|| failed("these rows have already been read"))?;
                let decode =
                    |share: parallel::Share<'_>| share.map(|batch| convert(batch?).map_err(to_error)).collect();
                let deliver = |batches: Vec<_>| {
                    batches.into_iter().try_for_each(|batch| sender.send(Ok(batch)).or(Err(Error::cancelled())))
                };
                parallel::drive(&cx, in_light_parts(rows), 1, decode, deliver).map_err(of_error)
            });
            pumped.or_else(|fault| sender.send(Err(fault))).ok();
        };
        let start = std::iter::once_with(|| workers::run(pump).err().map(Err));
        Ok(Box::new(start.flatten().chain(receiver)))
    }
}

fn in_light_parts(rows: Rows) -> Rows {
    let parts = rows.parts.flat_map(|part| -> Box<dyn Iterator<Item = _> + Send> {
        match part {
            Ok(part) if part.bytes > MAX_PART_BYTES => Box::new(part.batches.map(|batch| batch.map(Part::from))),
            part => Box::new(std::iter::once(part.map(|part| Part { bytes: part.bytes.max(1), ..part }))),
        }
    });
    Rows::new(rows.schema, parts)
}

impl Source for Flowing {
    fn rows(&self) -> u64 {
        GUESSED_ROWS
    }

    fn statistics(&self, _: Field) -> Result<ColumnStatistics> {
        Ok(ColumnStatistics::default())
    }

    fn scan(&self, fields: &[(Field, Type)]) -> Result<Vec<Batches>> {
        Ok(vec![self.read(fields)?])
    }
}
