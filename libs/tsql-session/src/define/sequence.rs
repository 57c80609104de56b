//! Sequences, each on a counter of the store.

use super::not_there;
use crate::names::invalid_object;
use crate::scope::Scope;
use tsql_catalog::{Object, ObjectKind, Sequence};
use tsql_syntax::ast::{ObjectName, TypeName};
use tsql_values::{Function, Nulls, Result, SqlError, SqlType, Timing, Value};

type SequenceOption = (String, Option<i128>);

/// A decimal's is cut to that of a `bigint`.
fn range_of(data_type: SqlType) -> Option<(i64, i64)> {
    match data_type {
        SqlType::TinyInt => Some((0, u8::MAX.into())),
        SqlType::SmallInt => Some((i16::MIN.into(), i16::MAX.into())),
        SqlType::Int => Some((i32::MIN.into(), i32::MAX.into())),
        SqlType::BigInt | SqlType::Decimal { precision: 19.., scale: 0, .. } => Some((i64::MIN, i64::MAX)),
        SqlType::Decimal { precision, scale: 0, .. } => Some(10_i64.pow(precision.into()) - 1).map(|it| (-it, it)),
        _ => None,
    }
}

/// Gives where it is to start, if an option says.
fn apply(sequence: &mut Sequence, name: &ObjectName, options: &[SequenceOption]) -> Result<Option<i64>> {
    let ((lowest, highest), mut start) = (range_of(sequence.data_type).unwrap_or_default(), None);
    for (option, value) in options {
        let fitting = |it: i128| {
            let text = format!("An invalid value was specified for argument '{option}' for the given data type.");
            let fits = |it: &i64| (lowest..=highest).contains(it) || option == "INCREMENT BY";
            i64::try_from(it).ok().filter(fits).ok_or_else(|| SqlError::new(11_708, text))
        };
        match (option.as_str(), value.filter(|_| option != "CACHE").map(fitting).transpose()?) {
            ("START WITH" | "RESTART" | "RESTART WITH", Some(value)) => (sequence.start, start) = (value, Some(value)),
            ("RESTART", None) => start = Some(sequence.start),
            ("INCREMENT BY", Some(0)) => {
                return Err(SqlError::new(
                    11_700,
                    format!("The increment for sequence object '{name}' cannot be zero."),
                ));
            }
            ("INCREMENT BY", Some(step)) => sequence.step = step,
            ("MINVALUE" | "NO MINVALUE", value) => sequence.minimum = value.unwrap_or(lowest),
            ("MAXVALUE" | "NO MAXVALUE", value) => sequence.maximum = value.unwrap_or(highest),
            ("CYCLE" | "NO CYCLE", _) => sequence.cycles = option == "CYCLE",
            _ => {}
        }
    }
    if sequence.minimum >= sequence.maximum {
        let text = format!("The minimum value for sequence object '{name}' must be less than its maximum value.");
        return Err(SqlError::new(11_705, text));
    }
    if start.is_some_and(|it| !(sequence.minimum..=sequence.maximum).contains(&it)) {
        let text = format!(
            "The start value for sequence object '{name}' must be between the minimum and maximum value of the sequence object."
        );
        return Err(SqlError::new(11_703, text));
    }
    Ok(start)
}

impl Scope {
    pub(super) fn create_sequence(
        &self,
        name: &ObjectName,
        written: Option<&TypeName>,
        options: &[SequenceOption],
    ) -> Result<()> {
        let data_type = written.map_or(Ok(SqlType::BigInt), |it| self.scalar_type(it, 1))?;
        let text = format!(
            "The sequence object '{name}' must be of data type int, bigint, smallint, tinyint, or decimal or numeric \
             with a scale of 0, or any user-defined data type that is based on one of the above integer data types."
        );
        let (minimum, maximum) = range_of(data_type).ok_or_else(|| SqlError::new(11_702, text))?;
        let mut sequence =
            Sequence { data_type, start: 0, step: 1, minimum, maximum, cycles: false, origin: 0, alterations: 0 };
        let start = apply(&mut sequence, name, options)?;
        sequence.start = start.unwrap_or(if sequence.step > 0 { sequence.minimum } else { sequence.maximum });
        sequence.origin = sequence.start.into();
        let (database, object) = self.place(name, "SEQUENCE")?;
        self.add_object(&database, Object { kind: ObjectKind::Sequence(sequence), ..object }).map(drop)
    }

    pub(super) fn alter_sequence(&self, name: &ObjectName, options: &[SequenceOption]) -> Result<()> {
        let found = self.find_to_alter(name)?;
        let Some((found, ObjectKind::Sequence(old))) = found.as_ref().map(|it| (it, &it.object.kind)) else {
            return Err(not_there("alter", "sequence", name));
        };
        let (store, space, id) = (self.state.access()?, &found.database.space, found.object.id);
        let mut sequence = Sequence { alterations: old.alterations + 1, ..old.clone() };
        sequence.origin = match (apply(&mut sequence, name, options)?, store.reserve(space, &old.counter(id), 0)?) {
            (Some(start), _) => start.into(),
            (None, 0) => old.origin,
            (None, next) => {
                old.value(next - 1).clamp(old.minimum.into(), old.maximum.into()) + i128::from(sequence.step)
            }
        };
        store.set_counter(space, &sequence.counter(id), Some(0))?;
        self.replace_object(found, Object { kind: ObjectKind::Sequence(sequence), ..(*found.object).clone() }).map(drop)
    }

    pub fn next_value(&self, name: &ObjectName) -> Result<Function> {
        let found = self.find(name)?.ok_or_else(|| invalid_object(name))?;
        let ObjectKind::Sequence(sequence) = found.object.kind.clone() else {
            return Err(SqlError::new(11_726, format!("Object '{name}' is not a sequence object.")));
        };
        self.require(&found, "UPDATE")?;
        let (state, data_type, counter) = (self.state.clone(), sequence.data_type, sequence.counter(found.object.id));
        let run = move |_: &[Value]| {
            let value = sequence.value(state.access()?.reserve(&found.database.space, &counter, 1)?);
            match i64::try_from(value).ok().filter(|it| (sequence.minimum..=sequence.maximum).contains(it)) {
                Some(value) if data_type.is_integer() => Ok(Value::Integer(value)),
                Some(_) => Ok(Value::Wide(value)),
                None => Err(SqlError::new(
                    11_728,
                    format!(
                        "The sequence object '{}' has reached its minimum or maximum value. Restart the sequence \
                         object to allow new values to be generated.",
                        found.object.name
                    ),
                )),
            }
        };
        Ok(Function { timing: Timing::EveryRow, nulls: Nulls::Never, ..Function::new(data_type, run) })
    }
}
