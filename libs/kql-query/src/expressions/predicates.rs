//! Comparisons, tests of text, and membership.

use super::{Site, common_type};
use crate::binder::Bound;
use crate::scalar::{is_blank, is_null, literal, not, nothing, or_else, when};
use crate::{Binder, Scalar};
use kql_syntax::ast::{self, Membership, TextTest};
use kql_values::{Error, Result, Type, Value};
use relational::plan::{Comparison, Expr, Kernel};
use relational::search::{Edge, Search};
use std::cell::RefCell;
use std::collections::HashSet;

const HAS: TextTest = TextTest { start: Edge::Term, end: Edge::Term, ignores_case: true };

impl Scalar {
    pub fn compare(self, comparison: Comparison, other: Self) -> Result<Self> {
        let (a, b) = (self.data_type, other.data_type);
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let common = match (a.min(b), a.max(b)) {
            (Type::Bool, number) if number.is_number() => Some(number),
            (Type::String, Type::Guid) => Some(Type::Guid),
            _ => common_type([&self, &other]).ok(),
        };
        let Some(common) = common.filter(|it| *it != Type::Dynamic && (is_equality || *it != Type::String)) else {
            return Err(Error::semantic(format_args!(
                "Cannot compare values of types {a} and {b}. Try adding explicit casts"
            )));
        };
        // A dynamic number may have a fraction, or more digits than a `real` holds.
        if common.is_integer() && a.max(b) == Type::Dynamic {
            let number = |it: &Value| if it.as_str().is_some() { it.clone().convert(Type::Real) } else { it.clone() };
            let sides = [self, other].map(|it| if it.data_type == Type::Int { it.convert(Type::Long) } else { it });
            let compared = Self::apply(Type::Bool, sides.into(), move |it| {
                Ok(holds(comparison, &number(&it[0]), &number(&it[1])))
            });
            let whole = |it: &Expr, own| {
                if own == Type::Dynamic {
                    it.clone().through(Kernel::Parse(relational::Type::Int64))
                } else {
                    it.clone()
                }
            };
            return Ok(compared.mostly_native(move |it| whole(&it[0], a).compare(comparison, whole(&it[1], b))));
        }
        let sides = [self.convert(common), other.convert(common)];
        let is_plain = sides.each_ref().map(|it| it.as_constant().is_some_and(|it| it.compare(it).is_some()));
        let compared = Self::apply(Type::Bool, sides.into(), move |it| Ok(holds(comparison, &it[0], &it[1])));
        let plainly = move |it: &[Expr]| it[0].clone().compare(comparison, it[1].clone());
        // The engine has NaN above every number, and equal to itself.
        let higher = usize::from(matches!(comparison, Comparison::Less | Comparison::LessOrEqual));
        let is_number = |it: &Expr| it.clone().compare(Comparison::NotEqual, literal(f64::NAN, Type::Real));
        Ok(match (is_equality, common) {
            (_, Type::String) => compared.native(plainly),
            (false, Type::Real) if !is_plain[higher] => {
                compared.native_with_copies(move |it| Expr::And(vec![plainly(it), is_number(&it[higher])]))
            }
            (false, _) => compared.native(plainly),
            _ if is_plain.contains(&true) => {
                compared.native(move |it| or_else(plainly(it), comparison == Comparison::NotEqual, Type::Bool))
            }
            _ => compared.native_with_copies(move |it| {
                let mut same = it[0].clone().compare(Comparison::Same, it[1].clone());
                if common == Type::Real {
                    same = Expr::And(vec![same, is_number(&it[0])]);
                }
                let are_null = Expr::And(it.iter().cloned().map(is_null).collect());
                when(are_null, nothing(Type::Bool), if comparison == Comparison::Equal { same } else { not(same) })
            }),
        })
    }

    pub(crate) fn negated(self) -> Self {
        self.map(Type::Bool, |it| it.as_bool().map(|it| !it).into()).native(|it| not(it[0].clone()))
    }

    /// With `and`, or else with `or`.
    pub(crate) fn connect(all: Vec<Self>, is_or: bool) -> Self {
        if all.iter().any(|it| it.as_constant() == Some(&Value::Bool(is_or))) {
            return Self::of(is_or);
        }
        let run = move |it: &[Value]| {
            Ok(if it.contains(&is_or.into()) {
                is_or.into()
            } else {
                (!it.contains(&Value::Null)).then_some(!is_or).into()
            })
        };
        Self::apply(Type::Bool, all, run)
            .native(move |it| if is_or { Expr::Or(it.to_vec()) } else { Expr::And(it.to_vec()) })
    }

    pub(crate) fn null_test(self) -> Self {
        match self.data_type {
            Type::String => Self::of(false),
            _ => self.map(Type::Bool, |it| it.is_null().into()).native(|it| is_null(it[0].clone())),
        }
    }

    pub(crate) fn empty_test(self) -> Self {
        let own = self.data_type;
        self.map(Type::Bool, |it| it.is_empty().into()).native(move |it| match own {
            Type::Dynamic => or_else(it[0].clone().compare(Comparison::Equal, literal("", own)), true, Type::Bool),
            _ => is_blank(it[0].clone(), own),
        })
    }

    pub(crate) fn find(self, TextTest { start, end, ignores_case }: TextTest, needle: Self) -> Self {
        let search = move |needle: &Value| Search { needle: needle.text().into(), start, end, ignores_case };
        let (subject, needle) = (self.convert(Type::String), needle.convert(Type::String));
        let Some(fixed) = needle.as_constant().map(search) else {
            return Self::apply(Type::Bool, vec![subject, needle], move |it| {
                Ok(search(&it[1]).searcher().is_in(&it[0].text()).into())
            });
        };
        let searcher = RefCell::new(fixed.clone().searcher());
        let found = subject.map(Type::Bool, move |it| searcher.borrow_mut().is_in(&it.text()).into());
        found.native(move |it| it[0].clone().through(Kernel::Find(fixed.clone())))
    }

    pub(crate) fn matches(self, pattern: Self) -> Result<Self> {
        let pattern = pattern.coerce(Type::String)?.value()?.text().into_owned();
        let regex = kql_values::regex(&pattern)?;
        let found = self.convert(Type::String).map(Type::Bool, move |it| regex.is_match(&it.text()).into());
        Ok(found.native(move |it| it[0].clone().through(Kernel::Matches(pattern.clone()))))
    }

    fn among(self, list: Vec<Value>) -> Self {
        let widest = list.iter().filter(|it| !it.is_null()).map(Value::data_type).max().unwrap_or(Type::String);
        let common = match self.data_type {
            Type::Dynamic => widest.min(Type::Guid),
            own if own.is_number() && widest.is_number() => own.max(widest),
            own => own,
        };
        let set = HashSet::<Value>::from_iter(
            list.into_iter()
                .filter(|it| !it.is_null())
                .map(|it| it.convert(common))
                .filter(|it| it.compare(it).is_some()),
        );
        let stored = Vec::from_iter(set.iter().map(|it| it.clone().store(common)));
        let found = self.convert(common).map(Type::Bool, move |it| set.contains(it).into());
        found.native(move |it| match &stored[..] {
            [] => literal(false, Type::Bool),
            _ => or_else(Expr::InList(Box::new(it[0].clone()), stored.clone()), false, Type::Bool),
        })
    }
}

fn holds(comparison: Comparison, left: &Value, right: &Value) -> Value {
    let order = left.compare(right);
    match comparison {
        Comparison::Equal | Comparison::NotEqual | Comparison::Same => {
            let is_true = order.is_some_and(|it| it.is_eq()) == (comparison != Comparison::NotEqual);
            (!(left.is_null() && right.is_null())).then_some(is_true).into()
        }
        _ if left.is_null() || right.is_null() => Value::Null,
        Comparison::Less => order.is_some_and(|it| it.is_lt()).into(),
        Comparison::LessOrEqual => order.is_some_and(|it| it.is_le()).into(),
        Comparison::Greater => order.is_some_and(|it| it.is_gt()).into(),
        Comparison::GreaterOrEqual => order.is_some_and(|it| it.is_ge()).into(),
    }
}

/// With the elements of arrays, however deep.
fn flatten(value: &Value, all: &mut Vec<Value>) {
    match value.as_array() {
        Some(elements) => elements.iter().for_each(|it| flatten(it, all)),
        None => all.push(value.clone()),
    }
}

impl Binder<'_> {
    pub(super) fn membership(
        &mut self,
        test: Membership,
        subject: &ast::Expr,
        list: &[ast::Expr],
        site: &mut Site,
    ) -> Result<Scalar> {
        if subject.is_star() {
            let columns = site.rows()?.scalars().into_iter();
            return Ok(Scalar::connect(
                columns.map(|it| self.member_of(test, it, list, site)).collect::<Result<_>>()?,
                true,
            ));
        }
        let subject = self.scalar(subject, site)?;
        self.member_of(test, subject, list, site)
    }

    fn member_of(&mut self, test: Membership, subject: Scalar, list: &[ast::Expr], site: &mut Site) -> Result<Scalar> {
        let (mut constants, mut varying) = (Vec::new(), Vec::new());
        for item in list {
            match self.bind(item, site)? {
                table @ Bound::Table(_) => {
                    self.distinct_values(table)?.iter().for_each(|it| flatten(it, &mut constants))
                }
                other => match other.into_scalar()? {
                    scalar if scalar.as_constant().is_some() => flatten(&scalar.value()?, &mut constants),
                    scalar => varying.push(scalar),
                },
            }
        }
        let is_any = test != Membership::HasAll;
        let lowered = |it: &Value| Value::from(it.text().to_lowercase());
        let mut tests = match test {
            Membership::Equal => vec![subject.clone().among(constants)],
            Membership::EqualIgnoringCase => {
                vec![
                    super::library::call("tolower", vec![subject.clone()])?
                        .among(constants.iter().map(lowered).collect()),
                ]
            }
            _ => constants.iter().map(|it| subject.clone().find(HAS, Scalar::of(it.text()))).collect(),
        };
        let text_test = if test == Membership::EqualIgnoringCase {
            TextTest { start: Edge::Text, end: Edge::Text, ..HAS }
        } else {
            HAS
        };
        let fits = move |subject: &Value, item: &Value| match test {
            Membership::Equal => subject == item && !item.is_null(),
            _ => {
                Scalar::of(subject.text()).find(text_test, Scalar::of(item.text())).as_constant() == Some(&true.into())
            }
        };
        tests.extend(varying.into_iter().map(|item| {
            Scalar::apply(Type::Bool, vec![subject.clone(), item], move |it| {
                Ok((it[1].elements().iter().any(|item| fits(&it[0], item) == is_any) == is_any).into())
            })
        }));
        Ok(if tests.len() == 1 { tests.remove(0) } else { Scalar::connect(tests, is_any) })
    }
}
