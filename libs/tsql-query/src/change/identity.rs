//! The values of an identity column.

use super::Edit;
use crate::Env;
use crate::binder::{Binder, fail};
use crate::lowering::Callback;
use crate::query::Base;
use crate::typed::Typed;
use relational::plan::Expr;
use relational::store::Space;
use tsql_catalog::Identity;
use tsql_values::{Function, Result, SqlType, Timing, Value};

#[derive(Clone)]
pub(crate) struct Numbering {
    space: Space,
    counter: String,
    identity: Identity,
    data_type: SqlType,
}

impl Numbering {
    fn of(base: &Base) -> Option<Self> {
        let (identity, data_type) = (base.table().identity?, base.stored[base.identity_position()?].data_type);
        Some(Self { space: base.database.space.clone(), counter: base.table().counter(), identity, data_type })
    }

    pub fn next(&self, env: &Env, count: usize) -> Result<Vec<Value>> {
        let first = i128::from(env.store().reserve(&self.space, &self.counter, count as u64)?);
        let number = |index| i128::from(self.identity.seed) + index * i128::from(self.identity.step);
        let values =
            (first..first + count as i128).map(|index| self.value(number(index))).collect::<Result<Vec<_>>>()?;
        values.last().and_then(whole).inspect(|last| env.note_identity(*last));
        Ok(values)
    }

    fn value(&self, number: i128) -> Result<Value> {
        let fits = match self.data_type {
            SqlType::TinyInt => u8::try_from(number).is_ok(),
            SqlType::SmallInt => i16::try_from(number).is_ok(),
            SqlType::Int => i32::try_from(number).is_ok(),
            SqlType::Decimal { precision, .. } => number.abs() < relational::decimal::power_of_ten(precision),
            _ => true,
        };
        match i64::try_from(number) {
            Ok(number) if fits && self.data_type.is_integer() => Ok(Value::Integer(number)),
            Ok(_) if fits => Ok(Value::Wide(number)),
            _ => fail(
                8115,
                format_args!("Arithmetic overflow error converting IDENTITY to data type {}.", self.data_type.name()),
            ),
        }
    }
}

fn whole(value: &Value) -> Option<i64> {
    match *value {
        Value::Integer(number) => Some(number),
        Value::Wide(number) => number.try_into().ok(),
        _ => None,
    }
}

impl Binder {
    /// The engine asks for a batch of numbers at once.
    pub(super) fn next_identity(&mut self, base: &Base) -> Option<Typed> {
        let (numbering, env) = (Numbering::of(base)?, self.names.env.clone());
        let (function, data_type) = (self.register(Callback::Identity(numbering.clone())), numbering.data_type);
        let call = Expr::Call { function, arguments: Vec::new(), result: data_type.physical(), is_volatile: true };
        let next = Function::new(data_type, move |_| Ok(numbering.next(&env, 1)?.pop().unwrap_or_default()));
        Some(Typed::apply(
            "IDENTITY",
            Function { timing: Timing::EveryRow, ..next.with_native(move |_| call.clone()) },
            Vec::new(),
        ))
    }

    /// Moves the counter past the values that the statement has given itself.
    pub(super) fn pass_given_identities(&mut self, edit: &Edit) -> Result<()> {
        let (Some(numbering), Some(position)) = (Numbering::of(&edit.base), edit.base.identity_position()) else {
            return Ok(());
        };
        let (Numbering { space, counter, identity, .. }, env) = (numbering, self.names.env.clone());
        let (mut plan, mut furthest) = (edit.plan.clone(), -1);
        self.filter(&mut plan, &edit.is(&[super::Verb::Insert]));
        self.fetch(plan, vec![edit.new[position].0.clone()], |rows| {
            for number in rows.iter().flatten().filter_map(whole) {
                let steps = (i128::from(number) - i128::from(identity.seed)) * i128::from(identity.step.signum());
                furthest = steps.checked_div_euclid(i128::from(identity.step).abs()).unwrap_or(-1).max(furthest);
            }
            rows.iter().flatten().filter_map(whole).next_back().inspect(|last| env.note_identity(*last));
            Ok(())
        })?;
        // Taking the numbers between can only move it forward, whatever others take meanwhile.
        let next = i64::try_from(furthest + 1).unwrap_or(i64::MAX);
        let between = next.saturating_sub(env.store().reserve(&space, &counter, 0)?);
        env.store().reserve(&space, &counter, between.max(0).unsigned_abs())?;
        Ok(())
    }
}
