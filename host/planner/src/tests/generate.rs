//! Random plans over small tables of integers. Each has one right answer, so a limit follows a sort by every column.

use super::*;
use fastrand::Rng;
use relational::plan::*;

pub struct Case {
    pub tables: Vec<Table>,
    pub plan: Plan,
    pub output: Vec<ColumnId>,
    pub is_ordered: bool,
}

/// With its own columns, of which there is at least one.
type Made = (Plan, Vec<ColumnId>);

struct Maker {
    random: Rng,
    last_id: ColumnId,
}

const TABLES: u32 = 4;

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let is_large = random.bool();
    let tables = (0..TABLES).map(|_| {
        let (has_nulls, count) = (random.bool(), random.usize(..8));
        let mut value = || Some(random.i64(0..4)).filter(|_| !has_nulls || random.u8(..4) > 0).into();
        let rows = (0..count).map(|_| vec![value(), value()]).collect();
        Table { rows, claimed: if is_large { random.u64(1..1_000) << random.u32(..10) } else { count as u64 } }
    });
    let tables = tables.collect();
    let (depth, is_ordered) = (random.u8(1..5), random.u8(..4) == 0);
    let mut maker = Maker { random, last_id: 0 };
    let made = maker.plan(depth, &[]);
    let (plan, mut output) = if is_ordered { maker.ordered(made, 2, &[]) } else { made };
    output.retain(|_| maker.random.u8(..4) > 0);
    Case { tables, plan, output, is_ordered }
}

impl Maker {
    fn id(&mut self) -> ColumnId {
        self.last_id += 1;
        self.last_id
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// The later ones, which are nearer, are likelier.
    fn column(&mut self, visible: &[ColumnId]) -> Expr {
        let from = if self.random.bool() { visible.len().saturating_sub(3) } else { 0 };
        if visible.is_empty() { int(1) } else { Expr::Column(self.pick(&visible[from..])) }
    }

    fn plan(&mut self, depth: u8, outer: &[ColumnId]) -> Made {
        if depth == 0 {
            let ids = vec![self.id(), self.id()];
            return match self.random.u8(..12) {
                0 => (extend(unit(), ids[0], self.value(0, outer, true)), vec![ids[0]]),
                _ => (scan(self.random.u32(..TABLES), &ids), ids),
            };
        }
        let depth = depth - 1 - u8::from(depth > 1 && self.random.u8(..4) == 0);
        let (input, mut own) = self.plan(depth, outer);
        let (visible, id) = ([outer, &own].concat(), self.id());
        match self.random.u8(..20) {
            0..=4 => (filter(input, self.condition(depth + 1, &visible)), own),
            5..=7 => (extend(input, id, self.value(depth + 1, &visible, true)), [own, vec![id]].concat()),
            8..=11 => {
                use JoinKind::*;
                let kind = self.pick(&[Inner, Inner, Inner, Left, Left, Full, Semi, Anti]);
                let is_lateral = kind != Full && self.random.bool();
                let (right, added) = self.plan(depth, if is_lateral { &visible } else { outer });
                let key =
                    self.column(&own).compare(self.pick(&[Comparison::Equal, Comparison::Same]), self.column(&added));
                let other = self.condition(depth.min(2), &[visible, added.clone()].concat());
                let on = self.pick(&[Expr::TRUE, key.clone(), key.clone(), other.clone(), Expr::And(vec![key, other])]);
                own.extend(added.into_iter().filter(|_| !matches!(kind, Semi | Anti)));
                (join(kind, input, right, on), own)
            }
            12 => self.cross((input, own), outer),
            13 | 14 => self.aggregate(input, depth, &visible),
            15 => self.window((input, own), &visible),
            16 => self.ordered((input, own), depth, outer),
            17 => {
                let (other, theirs) = self.plan(depth, outer);
                let columns = vec![id, self.id()];
                let mut two = |ids: &[ColumnId]| vec![self.pick(ids), self.pick(ids)];
                (
                    Plan::Union { columns: columns.clone(), inputs: vec![(input, two(&own)), (other, two(&theirs))] },
                    columns,
                )
            }
            18 => {
                let (arguments, columns) = (vec![self.column(&visible)], vec![(id, Type::Int32)]);
                (Plan::Expand { input: Box::new(input), function: BELOW, arguments, columns }, [own, vec![id]].concat())
            }
            _ => {
                let (before, next) = (self.id(), self.id());
                let is_early = Expr::Column(before).compare(Comparison::Less, int(3));
                let condition = Expr::And(vec![is_early, self.condition(depth, &[outer, &[before]].concat())]);
                let step = filter(Plan::Previous { columns: vec![(before, Type::Int32)] }, condition);
                let step = extend(step, next, calculate(Arithmetic::Add, Expr::Column(before), int(1)));
                let (seed, step) = ((Box::new(input), vec![self.pick(&own)]), (Box::new(step), vec![next]));
                (Plan::Recursive { columns: vec![id], seed, step }, vec![id])
            }
        }
    }

    /// A list of tables under one condition.
    fn cross(&mut self, (mut plan, mut own): Made, outer: &[ColumnId]) -> Made {
        let mut conditions = Vec::new();
        for _ in 0..self.random.u8(1..4) {
            let (right, added) = self.plan(0, outer);
            conditions.push(self.column(&own).compare(Comparison::Equal, self.column(&added)));
            own.extend(added);
            conditions.extend(self.random.bool().then(|| self.condition(1, &[outer, &own].concat())));
            plan = join(JoinKind::Inner, plan, right, Expr::TRUE);
        }
        self.random.shuffle(&mut conditions);
        (filter(plan, Expr::And(conditions)), own)
    }

    fn keys(&mut self, ids: &[ColumnId]) -> Vec<SortKey> {
        ids.iter().map(|id| SortKey { value: Expr::Column(*id), is_descending: self.random.bool() }).collect()
    }

    fn ordered(&mut self, (plan, mut own): Made, depth: u8, outer: &[ColumnId]) -> Made {
        let mut plan = Plan::Sort { input: Box::new(plan), keys: self.keys(&own) };
        if self.random.u8(..3) == 0 {
            plan = filter(plan, self.condition(depth, &[outer, &own].concat()));
        }
        if self.random.u8(..3) == 0 {
            let id = self.id();
            plan = extend(plan, id, self.value(depth, &[outer, &own].concat(), true));
            own.push(id);
        }
        let (skip, take) = (self.pick(&[0, 0, 1]), self.pick(&[Some(1), Some(1), Some(3), Some(0), None]));
        (Plan::Limit { input: Box::new(plan), skip, take }, own)
    }

    fn narrowed(&mut self, plan: Plan, wide: ColumnId, mut own: Vec<ColumnId>) -> Made {
        own.push(self.id());
        (extend(plan, self.last_id, Expr::Column(wide).through(Kernel::Cast(Type::Int32))), own)
    }

    fn aggregate(&mut self, input: Plan, depth: u8, visible: &[ColumnId]) -> Made {
        use AggregateFunction::*;
        let groups = Vec::from_iter((0..self.pick(&[0, 0, 1, 2])).map(|_| (self.id(), self.column(visible))));
        let (function, argument, id) =
            (self.pick(&[Count, Count, Sum, Min, Max, First, Xor]), self.value(depth.min(1), visible, true), self.id());
        let order =
            [self.column(visible), argument.clone()].map(|value| SortKey { value, is_descending: self.random.bool() });
        let distinct = (function != First && self.random.u8(..4) == 0).then(|| argument.clone());
        let arguments =
            if function == Count && distinct.is_none() && self.random.bool() { Vec::new() } else { vec![argument] };
        let own = groups.iter().map(|it| it.0).collect();
        let aggregates = vec![(id, Aggregate { function, arguments, distinct, order: order.into() })];
        self.narrowed(Plan::Aggregate { input: Box::new(input), groups, aggregates }, id, own)
    }

    fn window(&mut self, (input, own): Made, visible: &[ColumnId]) -> Made {
        use WindowFunction::*;
        let (skips_nulls, id) = (self.random.bool(), self.id());
        let folded = self.pick(&[
            AggregateFunction::Count,
            AggregateFunction::Sum,
            AggregateFunction::Min,
            AggregateFunction::Max,
        ]);
        let shift = Shift { rows: self.pick(&[-2, -1, 1]), skips_nulls };
        let function =
            self.pick(&[RowNumber, Rank, DenseRank, shift, FirstValue { skips_nulls }, LastValue { skips_nulls }]);
        let function = if self.random.bool() { function } else { Aggregate(folded) };
        let has_peers = matches!(function, Rank | DenseRank | Aggregate(_)) && self.random.bool();
        let ends: &[_] = if has_peers { &[None, Some(0)] } else { &[None, Some(-2), Some(0), Some(1)] };
        let frame = Frame { start: self.pick(ends), end: self.pick(ends), has_peers };
        let (partition, order) =
            (self.random.bool().then(|| self.column(visible)), self.keys(if has_peers { &own[..1] } else { &own }));
        let window = Window {
            function,
            arguments: vec![self.column(visible)],
            partition: Vec::from_iter(partition),
            order,
            frame,
        };
        self.narrowed(Plan::Window { input: Box::new(input), columns: vec![(id, window)] }, id, own)
    }

    fn subquery(&mut self, depth: u8, outer: &[ColumnId]) -> Made {
        let (plan, own) = self.plan(depth - 1, outer);
        let key = self.column(&own).compare(Comparison::Equal, self.column(outer));
        (if self.random.bool() { filter(plan, key) } else { plan }, own)
    }

    /// What can fail is kept out of equalities, since a join's key may be computed for any row.
    fn value(&mut self, depth: u8, visible: &[ColumnId], may_fail: bool) -> Expr {
        let inner = depth.saturating_sub(1);
        match self.random.u8(..if depth == 0 { 6 } else { 16 }) {
            0 => self.pick(&[int(0), int(1), int(2), Expr::Literal(Value::Null, Type::Int32)]),
            6 => calculate(Arithmetic::Remainder, self.value(inner, visible, may_fail), int(2)),
            7 => Expr::Coalesce(vec![self.value(inner, visible, may_fail), self.value(depth, visible, may_fail)]),
            8 if may_fail => calculate(Arithmetic::Divide, int(6), self.value(inner, visible, true)),
            9 if may_fail => call(STRICT, self.value(inner, visible, true)),
            10 | 11 if may_fail => {
                let branches = vec![(self.condition(inner, visible), self.value(depth, visible, true))];
                Expr::Case { branches, otherwise: Box::new(self.value(inner, visible, true)) }
            }
            12..=15 if may_fail => {
                let (plan, own) = self.subquery(depth, visible);
                let (plan, own) = match self.random.u8(..4) {
                    0 => self.aggregate(plan, 0, &[visible, &own].concat()),
                    1 => self.ordered((plan, own), 0, visible),
                    _ => (plan, own),
                };
                Expr::Scalar(Box::new(plan), self.pick(&own))
            }
            _ => self.column(visible),
        }
    }

    fn condition(&mut self, depth: u8, visible: &[ColumnId]) -> Expr {
        use Comparison::*;
        let inner = depth.saturating_sub(1);
        match self.random.u8(..if depth == 0 { 6 } else { 16 }) {
            0..=2 => self
                .value(depth, visible, false)
                .compare(self.pick(&[Equal, Equal, Same, NotEqual]), self.column(visible)),
            3 | 6 => self
                .value(depth, visible, true)
                .compare(self.pick(&[Less, GreaterOrEqual]), self.value(0, visible, true)),
            4 => Expr::IsNull(Box::new(self.value(depth, visible, true))),
            5 => {
                Expr::InList(Box::new(self.column(visible)), (1..self.pick(&[2, 3, 12])).map(Value::Integer).collect())
            }
            7 | 8 => Expr::And(vec![self.condition(inner, visible), self.condition(depth, visible)]),
            9 => Expr::Or(vec![self.condition(inner, visible), self.condition(depth, visible)]),
            10 => {
                let common = self.condition(0, visible);
                Expr::Or(Vec::from_iter(
                    (0..2).map(|_| Expr::And(vec![common.clone(), self.condition(inner, visible)])),
                ))
            }
            11 | 12 => Expr::Not(Box::new(self.condition(depth, visible))),
            13 => Expr::Exists(Box::new(self.subquery(depth, visible).0)),
            _ => {
                let (plan, own) = self.subquery(depth, visible);
                let comparison = self.pick(&[Equal, Equal, Equal, NotEqual, Less, GreaterOrEqual]);
                let condition = self
                    .value(inner, visible, !matches!(comparison, Equal | NotEqual))
                    .compare(comparison, self.column(&own));
                Expr::Any { plan: Box::new(plan), condition: Box::new(condition) }
            }
        }
    }
}
