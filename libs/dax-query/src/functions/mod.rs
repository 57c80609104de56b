//! The functions that need contexts or tables. Each binds its own arguments.

mod aggregates;
mod calculate;
mod constructors;
mod filtering;
mod info;
mod logic;
mod lookups;
mod ordering;
mod sets;
mod summarize;
mod summarize_columns;
mod tables;
mod time;
mod transition;
mod windows;

use crate::binder::{Binder, Bound};
use crate::bound::{Scalar, Table};
pub use constructors::unified;
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Function, Result, Value};
pub use ordering::{Blanks, Order};
pub use transition::Transition;

/// A name, the fewest and the most arguments, and how to bind them.
type Entry<T> = (&'static str, usize, usize, fn(&mut Binder, &[Expr]) -> Result<T>);

const ANY: usize = usize::MAX;

/// The functions of Microsoft's reference that are refused.
const ABSENT: &str = "ALLSELECTEDAPPLY ALLSELECTEDREMOVE ALWAYSAPPLY CLOSINGBALANCEWEEK COLLAPSE COLLAPSEALL \
    COLUMNSTATISTICS DATESWTD DEPENDON ENDOFWEEK EXPAND EXPANDALL EXTERNALMEASURE FILTERCLUSTER FIRST GROUPCROSSAPPLY \
    GROUPCROSSAPPLYTABLE ISATLEVEL LAST LINEST LINESTX LOOKUP LOOKUPWITHTOTALS MOVINGAVERAGE NEXT NEXTWEEK NONFILTER \
    OPENINGBALANCEWEEK PREVIOUS PREVIOUSWEEK RANGE ROLLUPISSUBTOTAL RUNNINGSUM SAMPLEAXISWITHLOCALMINMAX \
    SAMPLECARTESIANPOINTSBYCOVER SHADOWCLUSTER STARTOFWEEK TOTALWTD";

/// They mean something only as arguments of certain others.
const CLAUSES: &str = "ALLCROSSFILTERED CROSSFILTER IGNORE MATCHBY NONVISUAL ORDERBY PARTITIONBY REMOVEFILTERS ROLLUP \
    ROLLUPADDISSUBTOTAL ROLLUPGROUP ROLLUPISSUBTOTAL USERELATIONSHIP";

fn scalar_entry(name: &str) -> Option<&'static Entry<Scalar>> {
    let all = [
        aggregates::SCALARS,
        calculate::SCALARS,
        filtering::SCALARS,
        info::SCALARS,
        logic::SCALARS,
        lookups::SCALARS,
        time::SCALARS,
        windows::SCALARS,
    ];
    all.into_iter().flatten().find(|it| it.0 == name)
}

fn table_entry(name: &str) -> Option<&'static Entry<Table>> {
    let all = [
        calculate::TABLES,
        constructors::TABLES,
        filtering::TABLES,
        info::TABLES,
        sets::TABLES,
        summarize::TABLES,
        summarize_columns::TABLES,
        tables::TABLES,
        time::TABLES,
        windows::TABLES,
    ];
    all.into_iter().flatten().find(|it| it.0 == name)
}

/// The one that needs no context, if that is meant. `MAX` and `MIN` are of both kinds.
fn plain_function(name: &str, arguments: &[Expr]) -> Option<&'static Function> {
    Function::named(name).filter(|_| arguments.len() == 2 || scalar_entry(name).is_none())
}

impl Binder<'_> {
    pub fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Bound> {
        let check = |least: usize, most: usize| match arguments.len() {
            count if count < least => Err(Error::invalid(format_args!(
                "Too few arguments were passed to the {name} function. It takes at least {least}."
            ))),
            count if count > most => Err(Error::invalid(format_args!(
                "Too many arguments were passed to the {name} function. It takes at most {most}."
            ))),
            _ => Ok(()),
        };
        if let Some(function) = plain_function(name, arguments) {
            check(function.arity.0, function.arity.1)?;
            self.plain_call(function, arguments).map(Bound::Scalar)
        } else if let Some((_, least, most, bind)) = scalar_entry(name) {
            check(*least, *most).and_then(|()| bind(self, arguments)).map(Bound::Scalar)
        } else if let Some((_, least, most, bind)) = table_entry(name) {
            check(*least, *most).and_then(|()| bind(self, arguments)).map(Bound::Table)
        } else if name == "EVALUATEANDLOG" {
            check(1, 3).and_then(|()| self.bind(&arguments[0]))
        } else if CLAUSES.split(' ').any(|it| it == name) {
            Err(Error::invalid(format_args!("{name} cannot be used here.")))
        } else if self.schema.model.functions.iter().any(|it| tabular_model::same_name(&it.name, name)) {
            Err(Error::unsupported(format_args!("user-defined functions, such as {name}")))
        } else if name.starts_with("INFO.") || ABSENT.split(' ').any(|it| it == name) {
            Err(Error::unsupported(format_args!("the function {name}")))
        } else {
            Err(Error::invalid(format_args!("{name} is not a function.")))
        }
    }
}

fn call(name: &str, arguments: &[&Expr]) -> Expr {
    Expr::call(name, arguments.iter().map(|it| (*it).clone()).collect(), arguments.first().map_or(0, |it| it.at))
}

fn given(arguments: &[Expr], position: usize) -> Option<&Expr> {
    arguments.get(position).filter(|it| !it.is_missing())
}

fn text_literal(expr: &Expr) -> Option<&str> {
    if let Kind::Literal(Value::Text(text)) = &expr.kind { Some(text.as_str()) } else { None }
}

/// The value that one of some keywords stands for.
fn keyword<T: Copy>(expr: &Expr, choices: &[(&str, T)]) -> Result<T> {
    let found = expr.word().and_then(|word| choices.iter().find(|it| it.0 == word));
    let names = || Vec::from_iter(choices.iter().map(|it| it.0)).join(", ");
    found.map(|it| it.1).ok_or_else(|| Error::invalid(format_args!("One of {} is expected here.", names())).at(expr.at))
}

/// Arguments that are a name and an expression in turn.
fn named_pairs(arguments: &[Expr]) -> Result<Vec<(&str, &Expr)>> {
    let mut pairs = Vec::<(&str, &Expr)>::new();
    for pair in arguments.chunks(2) {
        let (Some(name), Some(value)) = (text_literal(&pair[0]), pair.get(1)) else {
            return Err(
                Error::invalid("A column's name in quotes, and its expression, are expected here.").at(pair[0].at)
            );
        };
        if pairs.iter().any(|it| tabular_model::same_name(it.0, name)) {
            return Err(Error::invalid(format_args!("There is already a column named [{name}].")).at(pair[0].at));
        }
        pairs.push((name, value));
    }
    Ok(pairs)
}
