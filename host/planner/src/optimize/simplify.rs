//! Folds constants, flattens logic, and drops columns that only repeat another. A constant that fails is left alone.

use crate::kernels::{self, Vector};
use crate::tree::{Column, Expr, Fold, Node, Op, Query, Question, Step};
use foldhash::HashMap;
use relational::collation::Collation;
use relational::plan::{AggregateFunction, Comparison, Kernel};
use relational::{Type, Value};
use std::mem::take;

struct Simplifier<'a> {
    query: &'a Query,
    aliases: HashMap<Column, Column>,
}

pub fn simplify(query: &Query, root: &mut Node, output: &mut [Column]) {
    let mut simplifier = Simplifier { query, aliases: HashMap::default() };
    simplifier.node(root);
    output.iter_mut().for_each(|it| simplifier.resolve(it));
}

impl Simplifier<'_> {
    fn resolve(&self, column: &mut Column) {
        *column = self.aliases.get(column).copied().unwrap_or(*column);
    }

    fn node(&mut self, node: &mut Node) {
        node.inputs_mut().into_iter().for_each(|it| self.node(it));
        node.references_mut().into_iter().for_each(|it| self.resolve(it));
        node.exprs_mut().into_iter().for_each(|it| self.expr(it));
        match node {
            Node::Step(input, Step::Where(conditions)) => *node = take(&mut **input).keep(factored(take(conditions))),
            Node::Step(input, Step::Extend(columns)) if columns.iter().any(|it| it.1.as_column().is_some()) => {
                // An outer column is not the same thing: an outer join may pad the one and not the other.
                let local = input.columns();
                columns.retain(|(column, expr)| self.is_new(*column, expr.as_column().filter(|it| local.has(*it))));
            }
            Node::Step(_, Step::Group { keys, folds }) => self.group(keys, folds),
            Node::Join(join) => join.on = factored(take(&mut join.on)),
            _ => {}
        }
    }

    fn is_new(&mut self, column: Column, original: Option<Column>) -> bool {
        self.aliases.extend(original.map(|it| (column, it)));
        original.is_none()
    }

    fn group(&mut self, keys: &mut Vec<(Column, Column)>, folds: &mut Vec<(Column, Fold)>) {
        for (column, key) in take(keys) {
            if self.is_new(column, keys.iter().find(|it| it.1 == key).map(|it| it.0)) {
                keys.push((column, key));
            }
        }
        for (column, mut fold) in take(folds) {
            use AggregateFunction::*;
            if fold.function == Count && fold.argument.is_some_and(|it| self.query.is_never_null(it)) {
                fold.argument = None;
            }
            if let (First, Some(argument), None, [only]) =
                (&fold.function, fold.argument, fold.distinct, &fold.order[..])
                && only.column == argument
            {
                fold = Fold::of(if only.is_descending { Max } else { Min }, Some(argument));
            }
            let key =
                keys.iter().find(|it| Some(it.1) == fold.argument && matches!(fold.function, First | Pick | Min | Max));
            if self.is_new(column, key.map(|it| it.0).or_else(|| folds.iter().find(|it| it.1 == fold).map(|it| it.0))) {
                folds.push((column, fold));
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.op {
            Op::Column(column) => self.resolve(column),
            Op::Subquery(subquery) => {
                self.node(&mut subquery.node);
                if let Question::Scalar(column) = &mut subquery.question {
                    self.resolve(column);
                }
            }
            _ => {}
        }
        expr.args.iter_mut().for_each(|it| self.expr(it));
        if !expr.args.is_empty() {
            *expr = self.reduced(take(expr));
        }
    }

    /// Its arguments are as simple as they get.
    fn reduced(&self, mut expr: Expr) -> Expr {
        if expr.is_strict() && expr.args.iter().any(|it| it.as_literal() == Some(&Value::Null)) && !expr.is_volatile() {
            return Expr::null(expr.data_type);
        }
        if let Some(value) = constant(&expr) {
            return Expr::literal(value, expr.data_type);
        }
        let is_trimmed = |column| self.query.statistics(column).is_some_and(|it| it.0.is_trimmed);
        match &expr.op {
            Op::And | Op::Or => connected(expr),
            Op::Not => negated(expr.args.swap_remove(0)),
            Op::Case => case(expr),
            Op::Coalesce => {
                let last = expr.args.iter().position(|it| it.as_literal().is_some_and(|it| !it.is_null()));
                expr.args.truncate(last.map_or(usize::MAX, |it| it + 1));
                expr.args.retain(|it| it.as_literal() != Some(&Value::Null));
                if expr.args.len() > 1 { expr } else { expr.args.pop().unwrap_or(Expr::null(expr.data_type)) }
            }
            Op::Kernel(Kernel::Key(Collation::Binary) | Kernel::Trim { start: false, .. })
                if expr.args[0].as_column().is_some_and(is_trimmed) =>
            {
                expr.args.swap_remove(0)
            }
            Op::Kernel(Kernel::Cast(to) | Kernel::Reinterpret(to)) if *to == expr.args[0].data_type => {
                expr.args.swap_remove(0)
            }
            Op::Compare(_) => narrowed(expr),
            _ => expr,
        }
    }
}

fn constant(expr: &Expr) -> Option<Value> {
    if !(expr.is_strict() || matches!(expr.op, Op::IsNull | Op::Compare(_))) {
        return None;
    }
    let values = expr.args.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>()?;
    let args = values.into_iter().zip(&expr.args).map(|(value, it)| Vector::constant(value, it.data_type).ok());
    let result = kernels::apply(expr, &args.collect::<Option<Vec<_>>>()?).ok()?;
    // An aligned decimal may be too large to be a literal.
    muslin_columnar::values(&result.array).ok()?.pop().filter(|it| Vector::constant(it, expr.data_type).is_ok())
}

fn connected(expr: Expr) -> Expr {
    let (Expr { op, args, .. }, mut operands) = (expr, Vec::new());
    let (neutral, decisive) = (Expr::truth(op == Op::And), Expr::truth(op == Op::Or));
    for operand in args.into_iter().filter(|it| *it != neutral) {
        if operand == decisive && !operands.iter().any(Expr::is_volatile) {
            return decisive;
        }
        if operand.op == op { operands.extend(operand.args) } else { operands.push(operand) }
    }
    Expr::connect(op, operands)
}

fn negated(mut operand: Expr) -> Expr {
    use Comparison::*;
    operand.op = Op::Compare(match operand.op {
        Op::Not => return operand.args.swap_remove(0),
        Op::And | Op::Or => {
            let op = if operand.op == Op::And { Op::Or } else { Op::And };
            return connected(Expr::test(op, Vec::from_iter(operand.args.into_iter().map(negated))));
        }
        Op::Compare(Equal) => NotEqual,
        Op::Compare(NotEqual) => Equal,
        Op::Compare(Less) => GreaterOrEqual,
        Op::Compare(LessOrEqual) => Greater,
        Op::Compare(Greater) => LessOrEqual,
        Op::Compare(GreaterOrEqual) => Less,
        _ => return operand.negated(),
    });
    operand
}

fn case(mut expr: Expr) -> Expr {
    let mut args = take(&mut expr.args).into_iter();
    while let Some(first) = args.next() {
        match (first.as_literal(), args.next()) {
            (_, None) => expr.args.push(first),
            (None, Some(value)) => expr.args.extend([first, value]),
            (Some(Value::Boolean(true)), Some(value)) => {
                expr.args.push(value);
                break;
            }
            (Some(_), Some(_)) => {}
        }
    }
    if expr.args.len() == 1 { expr.args.swap_remove(0) } else { expr }
}

/// Compares a widened number or date with a constant in its own type, where that type has the constant.
fn narrowed(mut expr: Expr) -> Expr {
    for (side, other) in [(0, 1), (1, 0)] {
        let (wide, limit) = (&expr.args[side], &expr.args[other]);
        let is_exact = |it: &Expr| {
            matches!(it.data_type, Type::UInt8 | Type::Int16 | Type::Int32 | Type::Int64 | Type::Decimal(..))
        };
        let scale = |it: &Expr| if let Type::Decimal(_, scale) = it.data_type { scale } else { 0 };
        if !matches!(wide.op, Op::Align | Op::Kernel(Kernel::Cast(_))) || limit.as_literal().is_none() {
            continue;
        }
        let narrow = &wide.args[0];
        let is_wider = is_exact(wide) && is_exact(narrow) && scale(narrow) <= scale(wide) && !wide.can_fail();
        if !is_wider && narrow.data_type != Type::Date {
            continue;
        }
        let cast = |from: &Expr, to| {
            let cast = Expr { op: Op::Kernel(Kernel::Cast(to)), args: vec![from.clone()], data_type: to };
            Some(Expr::literal(constant(&cast)?, to))
        };
        if let Some(fitted) = cast(limit, narrow.data_type)
            && cast(&fitted, limit.data_type).as_ref() == Some(limit)
        {
            expr.args[other] = fitted;
            expr.args[side] = expr.args[side].args.swap_remove(0);
            return narrowed(expr);
        }
    }
    expr
}

/// `a = b OR (a IS NULL AND b IS NULL)` as one comparison, which a join can use as a key.
fn as_sameness(condition: &Expr) -> Option<Expr> {
    let (Op::Or, [first, second]) = (&condition.op, &condition.args[..]) else { return None };
    let (equality, nulls) = if first.op == Op::And { (second, first) } else { (first, second) };
    let ((left, right, _), [one, other]) = (equality.as_equality()?, nulls.conjuncts()) else { return None };
    let tested = |it: &Expr| it.args.first().filter(|_| it.op == Op::IsNull)?.underlying();
    let (compared, tested) = ([left.underlying()?, right.underlying()?], [tested(one)?, tested(other)?]);
    (compared == tested || compared == [tested[1], tested[0]])
        .then(|| left.clone().compare(Comparison::Same, right.clone()))
}

/// Splits conditions into conjuncts, and takes out of each `Or` what all its operands ask for.
fn factored(conditions: Vec<Expr>) -> Vec<Expr> {
    let mut factored = Vec::new();
    for mut condition in conditions.into_iter().flat_map(Expr::into_conjuncts) {
        condition = as_sameness(&condition).unwrap_or(condition);
        if let (Op::Or, [first, others @ ..]) = (&condition.op, &condition.args[..]) {
            let is_common = |it: &&Expr| it.is_harmless() && others.iter().all(|other| other.conjuncts().contains(it));
            let common = Vec::from_iter(first.conjuncts().iter().filter(is_common).cloned());
            if !common.is_empty() && !condition.is_volatile() {
                for operand in &mut condition.args {
                    let rest = take(operand).into_conjuncts().into_iter().filter(|it| !common.contains(it));
                    *operand = Expr::connect(Op::And, rest.collect());
                }
                factored.extend(common);
                condition = connected(condition);
            }
        }
        factored.extend(condition.into_conjuncts());
    }
    factored
}
