//! Each kernel, on a column and on a constant.

use super::*;
use relational::collation::Collation;
use relational::decimal::{self, power_of_ten};
use relational::plan::{Aggregate, AggregateFunction, Arithmetic, Comparison, DatePart, Kernel, SortKey, Unit};

fn values(data_type: Type, values: &[Value]) -> Plan {
    Plan::Values { columns: vec![(1, data_type)], rows: values.iter().map(|it| vec![it.clone()]).collect() }
}

fn check(value: impl Into<Value>, from: Type, make: impl Fn(Expr) -> Expr, expected: Result<Value>) {
    let value = value.into();
    for operand in [Expr::Column(1), Expr::Literal(value.clone(), from)] {
        let plan = extend(values(from, &[value.clone(), Value::Null]), 2, make(operand));
        assert_eq!(run(&[], plan, &[2]).map(|rows| rows[0][0].clone()), expected, "of {value:?}");
    }
}

fn through(value: impl Into<Value>, from: Type, kernel: Kernel, expected: impl Into<Value>) {
    check(value, from, |it| it.through(kernel.clone()), Ok(expected.into()));
}

#[test]
fn decimal_arithmetic_follows_the_exact_rules() {
    use Arithmetic::*;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1_000 {
        let [(a, a_type), (b, b_type), (_, to)] = [(); 3].map(|()| {
            let (precision, scale) = (random.u8(6..=38), random.u8(..=3) * 2);
            let limit = power_of_ten(random.u8(..=precision));
            (random.i128(1 - limit..limit), (precision, scale))
        });
        let operation = [Add, Subtract, Multiply, Divide, Remainder][random.usize(..5)];
        let [left, right, result] = [a_type, b_type, to].map(|(precision, scale)| Type::Decimal(precision, scale));
        let expected = decimal::calculate(operation, (a, a_type.1), (b, b_type.1), to).map(Value::Wide);
        let fault = |it| if it == decimal::Problem::Overflow { Fault::Overflow(result) } else { Fault::DivideByZero };
        let other = Expr::Literal(Value::Wide(b), right);
        let kernel = Kernel::Arithmetic(operation, result);
        check(
            Value::Wide(a),
            left,
            |it| Expr::Kernel(kernel.clone(), vec![it, other.clone()]),
            expected.map_err(fault),
        );
        let is_less = decimal::compare((a, a_type.1), (b, b_type.1)).is_lt();
        check(Value::Wide(a), left, |it| it.compare(Comparison::Less, other.clone()), Ok(is_less.into()));
    }
}

#[test]
fn the_least_integer_cannot_be_divided_by_minus_one() {
    for operation in [Arithmetic::Divide, Arithmetic::Remainder] {
        check(i32::MIN, Type::Int32, |it| calculate(operation, it, int(-1)), Err(Fault::Overflow(Type::Int32)));
    }
}

#[test]
fn floats_are_never_infinite_and_have_one_zero() {
    let float = |it: f64| Expr::Literal(it.into(), Type::Float64);
    let with =
        |operation, other| move |it| Expr::Kernel(Kernel::Arithmetic(operation, Type::Float64), vec![it, float(other)]);
    check(1e308, Type::Float64, with(Arithmetic::Multiply, 10.0), Err(Fault::Overflow(Type::Float64)));
    check(0.0, Type::Float64, with(Arithmetic::Divide, -0.0), Err(Fault::DivideByZero));
    check(-0.0, Type::Float64, |it| it.compare(Comparison::Equal, float(0.0)), Ok(true.into()));
}

#[test]
fn casts_cut_round_and_overflow() {
    through(-2.9, Type::Float64, Kernel::Cast(Type::Int16), -2);
    through(Value::Wide(-299), Type::Decimal(5, 2), Kernel::Cast(Type::Int32), -2);
    through(Value::Wide(-295), Type::Decimal(5, 2), Kernel::Cast(Type::Decimal(2, 1)), Value::Wide(-30));
    through(true, Type::Boolean, Kernel::Cast(Type::Decimal(2, 1)), Value::Wide(10));
    through(-1, Type::Timestamp, Kernel::Cast(Type::Date), -1);
    through(5, Type::Date, Kernel::Reinterpret(Type::Int32), 5);
    for (value, from, to) in [
        (Value::Integer(-1), Type::Int32, Type::UInt8),
        (Value::Integer(100), Type::Int32, Type::Decimal(3, 1)),
        (Value::Float(1e39), Type::Float64, Type::Float32),
        (Value::Float(1e19), Type::Float64, Type::Int64),
    ] {
        check(value, from, |it| it.through(Kernel::Cast(to)), Err(Fault::Overflow(to)));
    }
}

#[test]
fn only_the_plainest_spellings_are_parsed() {
    let parse = |text: &str, to, expected: Value| through(text, Type::Text, Kernel::Parse(to), expected);
    parse("-12", Type::Int16, Value::Integer(-12));
    parse("-12.5", Type::Decimal(4, 2), Value::Wide(-1250));
    parse("1970-02-01", Type::Date, Value::Integer(31));
    parse("1970-01-01T00:00:01.5", Type::Timestamp, Value::Integer(15_000_000));
    for (text, to) in [
        (" 1", Type::Int32),
        ("256", Type::UInt8),
        ("1.0", Type::Int32),
        ("1.234", Type::Decimal(9, 2)),
        ("2021-02-29", Type::Date),
        ("2021-02-28 24:00:00", Type::Timestamp),
    ] {
        parse(text, to, Value::Null);
    }
}

#[test]
fn texts_are_counted_and_cut_by_code_point() {
    through("żółw ", Type::Text, Kernel::Length(Unit::CodePoints), 5);
    through(" żółw ", Type::Text, Kernel::Key(Collation::Binary), " żółw");
    through(-7, Type::Int16, Kernel::Print, "-7");
    through(59, Type::Date, Kernel::DatePart(DatePart::Month), 3);
    let cut = |it| Expr::Kernel(Kernel::Substring, vec![it, Expr::int64(1), Expr::int64(2)]);
    check("żółw", Type::Text, |it| Expr::Kernel(Kernel::Concatenate, vec![cut(it.clone()), it]), Ok("ółżółw".into()));
    for (pattern, matches) in
        [("ż_łw%", true), ("%ł%\\%", true), ("%_w_", true), ("żó%ółw%", false), ("żółw", false), ("%%", true)]
    {
        through("żółw%", Type::Text, Kernel::Like(pattern.into()), matches);
    }
}

#[test]
fn aggregates_keep_their_order_and_never_wrap() {
    let fold = |function, data_type, given: &[Value]| {
        let order = vec![SortKey { value: Expr::Column(1), is_descending: true }];
        let aggregates = vec![(2, Aggregate { function, arguments: vec![Expr::Column(1)], distinct: None, order })];
        let plan = Plan::Aggregate { input: Box::new(values(data_type, given)), groups: Vec::new(), aggregates };
        run(&[], plan, &[2]).map(|rows| rows[0][0].clone())
    };
    let texts = ["a".into(), Value::Null, "c".into(), "b".into()];
    assert_eq!(fold(AggregateFunction::Concatenate("-".into()), Type::Text, &texts), Ok("c-b-a".into()));
    assert_eq!(fold(AggregateFunction::Min, Type::Text, &texts), Ok("a".into()));
    assert_eq!(
        fold(AggregateFunction::Variance { is_sample: true }, Type::Float64, &[1.0.into(), 3.0.into()]),
        Ok(2.0.into())
    );
    for (data_type, largest) in
        [(Type::Int64, i64::MAX.into()), (Type::Decimal(38, 0), Value::Wide(power_of_ten(38) - 1))]
    {
        assert_eq!(fold(AggregateFunction::Sum, data_type, &vec![largest; 4]), Err(Fault::Overflow(data_type)));
    }
}
