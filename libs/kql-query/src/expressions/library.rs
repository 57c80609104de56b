//! Calls of the function library, and the native forms of its commonest functions.

use super::arithmetic::reinterpret;
use super::{Site, check_count, common_type};
use crate::binder::Bound;
use crate::scalar::{literal, or_else};
use crate::{Binder, Scalar, naming};
use kql_syntax::ast::{Kind, Named};
use kql_values::{Accepts, Function, Result, Returns, Type, Value, time};
use relational::lenient::Math;
use relational::plan::{Arithmetic, DatePart, Expr, Kernel, Unit};

impl Binder<'_> {
    pub(super) fn library(&mut self, name: &str, arguments: &[Named], site: &mut Site) -> Result<Option<Bound>> {
        let Some(function) = Function::named(name) else { return Ok(None) };
        let (wanted, given) = match arguments.split_last() {
            Some((Named { value: kql_syntax::ast::Expr { kind: Kind::TypeOf(wanted), .. }, .. }, rest)) => {
                (Some(*wanted), rest)
            }
            _ => (None, arguments),
        };
        let values = self.scalars(given, site)?;
        let (arrays, result) = (values.iter().filter(|it| it.data_type == Type::Dynamic).count(), call(name, values)?);
        let stem = |index: usize| given.get(index).and_then(|it| naming::default_name(&it.value)).unwrap_or_default();
        let parts: Vec<_> = match function.signature().returns {
            Returns::Columns(all) => all.iter().map(|it| (format!("{name}_{}_{}", stem(0), it.0), it.1)).collect(),
            _ if name.starts_with("array_sort") && arrays > 1 => {
                (0..arrays).map(|it| (format!("array{it}_sorted"), Type::Dynamic)).collect()
            }
            _ => {
                return Ok(Some(Bound::Scalar(match wanted {
                    Some(Type::Dynamic) => result.parse_json(),
                    Some(wanted) => result.convert(wanted),
                    None => result,
                })));
            }
        };
        let whole = match &mut site.table {
            Some(table) if result.as_constant().is_none() && site.grouping.is_none() => {
                self.define(table, "", &result).scalar()
            }
            _ => result,
        };
        let part = |(index, (name, data_type)): (usize, (String, Type))| {
            Ok((name, whole.clone().index(Scalar::of(index))?.convert(data_type)))
        };
        Ok(Some(Bound::Several(parts.into_iter().enumerate().map(part).collect::<Result<_>>()?)))
    }
}

/// Of a function of the library.
pub fn call(name: &str, given: Vec<Scalar>) -> Result<Scalar> {
    let function = Function::named(name).ok_or_else(|| super::special::unknown(name))?;
    let signature = function.signature();
    check_count(
        name,
        given.len(),
        signature.required..=if signature.repeats { usize::MAX } else { signature.parameters.len() },
    )?;
    let accepted = signature.parameters.iter().chain(signature.parameters.last().into_iter().cycle());
    let fit = |(index, (value, accepts)): (usize, (Scalar, &Accepts))| {
        let fitted = match accepts {
            Accepts::Only(data_type) => value.coerce(*data_type),
            Accepts::Text => Ok(value.convert(Type::String)),
            Accepts::Number if !value.data_type.is_number() && value.data_type != Type::TimeSpan => {
                value.coerce(Type::Real)
            }
            Accepts::Number | Accepts::Any => Ok(value),
        };
        fitted.map_err(|it| it.within(format_args!("{name}(): argument #{}", index + 1)))
    };
    let mut arguments = given.into_iter().zip(accepted).enumerate().map(fit).collect::<Result<Vec<_>>>()?;
    let data_type = match signature.returns {
        Returns::Only(data_type) => data_type,
        Returns::First => arguments[0].data_type,
        Returns::Columns(_) => Type::Dynamic,
        Returns::Common => {
            let common = common_type(&arguments)?;
            arguments = arguments.into_iter().map(|it| it.convert(common)).collect();
            common
        }
    };
    let constants = Vec::from_iter(arguments.iter().map(Scalar::as_constant));
    let native = native(function.name(), &constants, data_type)?;
    let result = Scalar::apply(data_type, arguments, |it| function.call(it));
    Ok(if let Some(native) = native { result.native(native) } else { result })
}

type Lower = Box<dyn Fn(&[Expr]) -> Expr>;

/// `constants` has an entry for each argument.
fn native(name: &str, constants: &[Option<&Value>], result: Type) -> Result<Option<Lower>> {
    let through = |kernel: Kernel| -> Lower { Box::new(move |it| it[0].clone().through(kernel.clone())) };
    let with = |kernel, left, right: i64| Expr::Kernel(kernel, vec![left, Expr::int64(right)]);
    let snapped = move |time: &Expr, step| with(Kernel::Snap, reinterpret(time, Type::Long), step);
    let is_real = result == Type::Real;
    Ok(Some(match (name, constants) {
        ("strlen", _) => through(Kernel::Length(Unit::CodePoints)),
        ("string_size", _) => through(Kernel::Length(Unit::Bytes)),
        ("tolower" | "toupper", _) => through(Kernel::LetterCase { is_lower: name == "tolower" }),
        ("strcat", _) => Box::new(|it| Expr::Kernel(Kernel::Concatenate, it.to_vec())),
        ("substring", [_, Some(Value::Long(0..)), Some(Value::Long(0..))]) => {
            Box::new(|it| Expr::Kernel(Kernel::Substring, it.to_vec()))
        }
        ("abs", _) if is_real => through(Kernel::Math(Math::Absolute)),
        ("ceiling", _) if is_real => through(Kernel::Math(Math::Ceiling)),
        ("round", [_]) if is_real => through(Kernel::Math(Math::Round(0))),
        ("round", [_, Some(Value::Long(digits @ -300..300))]) if is_real => {
            through(Kernel::Math(Math::Round(*digits as i32)))
        }
        ("extract", [Some(Value::String(pattern)), Some(Value::Long(group)), _]) => {
            let Some(group) = u32::try_from(*group).ok() else { return Ok(None) };
            if group as usize >= kql_values::regex(pattern)?.captures_len() {
                return Ok(None);
            }
            let kernel = Kernel::Capture(pattern.clone(), group);
            Box::new(move |it| or_else(it[2].clone().through(kernel.clone()), "", Type::String))
        }
        ("getyear", _) => through(Kernel::DatePart(DatePart::Year)),
        ("getmonth" | "monthofyear", _) => through(Kernel::DatePart(DatePart::Month)),
        ("dayofmonth", _) => through(Kernel::DatePart(DatePart::Day)),
        ("dayofyear", _) => through(Kernel::DatePart(DatePart::DayOfYear)),
        ("startofday", [_]) => Box::new(move |it| reinterpret(&snapped(&it[0], time::DAY), Type::DateTime)),
        ("hourofday", _) => Box::new(move |it| {
            let of_day = with(Kernel::Lenient(Arithmetic::Remainder), reinterpret(&it[0], Type::Long), time::DAY);
            with(Kernel::Lenient(Arithmetic::Divide), of_day, time::HOUR).through(Kernel::Cast(result.stored()))
        }),
        // 1970 began on a Thursday.
        ("dayofweek", _) => Box::new(move |it| {
            let since_sunday = with(Kernel::Lenient(Arithmetic::Add), snapped(&it[0], time::DAY), 4 * time::DAY);
            with(Kernel::Lenient(Arithmetic::Remainder), since_sunday, 7 * time::DAY)
        }),
        ("datetime_diff", [Some(Value::String(period)), ..])
            if ["day", "hour", "minute", "second"].contains(&period.as_str()) =>
        {
            let step = time::unit(period).unwrap_or(1);
            Box::new(move |it| {
                let ticks = Expr::Kernel(
                    Kernel::Lenient(Arithmetic::Subtract),
                    vec![snapped(&it[1], step), snapped(&it[2], step)],
                );
                Expr::Kernel(Kernel::Lenient(Arithmetic::Divide), vec![ticks, literal(step, Type::Long)])
            })
        }
        _ => return Ok(None),
    }))
}
