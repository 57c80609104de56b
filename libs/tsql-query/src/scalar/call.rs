//! Calls: finds what a name means, and binds the functions that do not compute all their arguments.

use crate::binder::{Binder, fail, malformed};
use crate::typed::Typed;
use relational::plan::Comparison;
use tsql_syntax::ast::{Call, Expr};
use tsql_values::{Operand, Result, SqlError, SqlType};

const LACKING_AGGREGATES: &str =
    "APPROX_MEDIAN APPROX_PERCENTILE_CONT APPROX_PERCENTILE_DISC APPROX_QUANTILE MEDIAN PRODUCT QUANTILE";

/// The call's arguments, if it has exactly this many.
pub(crate) fn argument_count<const COUNT: usize>(call: &Call) -> Result<&[Expr; COUNT]> {
    let name = call.name.name.to_lowercase();
    <&[Expr; COUNT]>::try_from(&call.arguments[..])
        .or_else(|_| malformed(174, format_args!("The {name} function requires {COUNT} argument(s).")))
}

impl Binder {
    pub(super) fn call_of(&mut self, call: &Call) -> Result<Typed> {
        let name = if call.name.is_bare() { call.name.name.to_uppercase() } else { String::new() };
        if LACKING_AGGREGATES.split(' ').any(|it| it == name) {
            return Err(SqlError::unsupported(name));
        }
        if let Some(over) = &call.over {
            return self.windowed(&name, call, over);
        }
        if let Some(aggregate) = self.aggregate_call(&name, call)? {
            return Ok(aggregate);
        }
        super::window::require_no_over(&name)?;
        if call.is_distinct || !call.order.is_empty() {
            let word = if call.is_distinct { "DISTINCT" } else { "WITHIN" };
            return malformed(102, format_args!("Incorrect syntax near '{word}'."));
        }
        match &*name {
            "COALESCE" => self.coalesce(call),
            "ISNULL" => self.is_null(argument_count(call)?),
            "NULLIF" => self.null_if(argument_count(call)?),
            "CHOOSE" => self.choose(call),
            "GROUPING" => self.grouping_bits(argument_count::<1>(call)?, SqlType::TinyInt),
            "GROUPING_ID" => self.grouping_bits(&call.arguments, SqlType::Int),
            _ => self.function(&name, call),
        }
    }

    /// `DEFAULT` is a null that says what it is.
    pub fn arguments(&mut self, arguments: &[Expr]) -> Result<(Vec<Typed>, Vec<Operand>)> {
        let argument = |written: &Expr| match written {
            Expr::Default => Ok((Typed::null(SqlType::Null), Operand { is_default: true, ..SqlType::Null.into() })),
            _ => self.value(written).map(|value| (value.clone(), value.operand())),
        };
        arguments.iter().map(argument).collect()
    }

    fn function(&mut self, name: &str, call: &Call) -> Result<Typed> {
        let (values, operands) = match (call.has_star, name) {
            (false, _) => self.arguments(&call.arguments)?,
            (true, "CHECKSUM" | "BINARY_CHECKSUM") => {
                self.star(None)?.into_iter().map(|column| (column.value.clone(), column.value.operand())).unzip()
            }
            (true, _) => return malformed(102, "Incorrect syntax near '*'."),
        };
        if let Some(function) = tsql_values::function(name, &operands, call.skips_nulls, &self.names.settings)? {
            return Ok(Typed::apply(name, function, values));
        }
        match self.names.env.function(&call.name, &operands)? {
            Some(function) => Ok(Typed::apply(&call.name.to_string().to_uppercase(), function, values)),
            None if ["filename", "filepath"].iter().any(|it| it.eq_ignore_ascii_case(&call.name.name)) => {
                Err(SqlError::unsupported(format_args!("The function '{}' of OPENROWSET", call.name.name)))
            }
            None if call.name.is_bare() => {
                malformed(195, format_args!("'{}' is not a recognized built-in function name.", call.name))
            }
            None => fail(
                4121,
                format_args!(
                    "Cannot find either column \"{}\" or the user-defined function or aggregate \"{}\", or the name is ambiguous.",
                    call.name.schema.as_deref().unwrap_or_default(),
                    call.name
                ),
            ),
        }
    }

    fn coalesce(&mut self, call: &Call) -> Result<Typed> {
        if call.arguments.len() < 2 {
            return malformed(102, "Incorrect syntax near ')'.");
        }
        let values = self.values(&call.arguments)?;
        if values.iter().all(|value| value.data_type == SqlType::Null && value.is_literal) {
            let rule = "must be an expression that is not the NULL constant";
            return fail(4127, format_args!("At least one of the arguments to COALESCE {rule}."));
        }
        let (data_type, values) = self.unify(values)?;
        // It stands for a `CASE`, which is declared nullable if any of its results is.
        let is_nullable = values.iter().any(|value| value.is_nullable);
        Ok(Typed { is_nullable, ..Typed::coalesce(data_type, values) })
    }

    fn is_null(&mut self, [value, fallback]: &[Expr; 2]) -> Result<Typed> {
        let (value, fallback) = (self.value(value)?, self.value(fallback)?);
        let data_type = [value.data_type, fallback.data_type].into_iter().find(|it| *it != SqlType::Null);
        let data_type = data_type.unwrap_or(SqlType::Int);
        let values = vec![self.implicit(value, data_type)?, self.implicit(fallback, data_type)?];
        Ok(Typed::coalesce(data_type, values))
    }

    fn null_if(&mut self, [written, other]: &[Expr; 2]) -> Result<Typed> {
        let (value, other) = (self.value(written)?, self.value(other)?);
        if value.data_type == SqlType::Null && value.is_literal {
            let reason = "because the type of the first argument has to be known";
            return fail(
                4151,
                format_args!("The type of the first argument to NULLIF cannot be the NULL constant {reason}."),
            );
        }
        let compared = self.again(written, &value)?;
        let is_equal = self.compare(compared, Comparison::Equal, other)?;
        Ok(Typed::case(vec![(is_equal, Typed::null(value.data_type))], value).nullable())
    }

    fn choose(&mut self, call: &Call) -> Result<Typed> {
        let [written, results @ ..] = &call.arguments[..] else { return too_few_to_choose() };
        if results.is_empty() {
            return too_few_to_choose();
        }
        let index = self.value(written)?;
        let conditions = (1..=results.len() as i64).map(|position| {
            let index = self.again(written, &index)?;
            let index = self.implicit(index, SqlType::Int)?;
            self.compare(index, Comparison::Equal, Typed::constant(SqlType::Int, position))
        });
        let conditions = conditions.collect::<Result<_>>()?;
        self.case(conditions, results.iter(), None)
    }
}

fn too_few_to_choose() -> Result<Typed> {
    malformed(1076, "Function 'choose' requires at least 2 argument(s).")
}
