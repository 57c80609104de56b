//! Checks aggregates and windows, and computes their operands in a step before them.

use super::expr::is_integer;
use super::{Checked, Checker, Scope, name};
use crate::faulty;
use crate::tree::{Column, Expr, Fold, Lineage, Order, Step, Windowed};
use relational::Type;
use relational::plan::{self, Aggregate, AggregateFunction, ColumnId, Plan, SortKey, Window, WindowFunction};
use relational::store::Result;

type Computed = Vec<(Column, Expr)>;

impl Checker<'_> {
    fn operand(&mut self, expr: &plan::Expr, computed: &mut Computed) -> Result<Column> {
        let expr = self.expr(expr)?;
        let earlier = || computed.iter().find(|it| it.1 == expr && !expr.is_volatile()).map(|it| it.0);
        if let Some(column) = expr.as_column().or_else(earlier) {
            return Ok(column);
        }
        let column = self.query.define_as(&expr);
        computed.push((column, expr));
        Ok(column)
    }

    pub(super) fn operands(&mut self, exprs: &[plan::Expr], computed: &mut Computed) -> Result<Vec<Column>> {
        exprs.iter().map(|it| self.operand(it, computed)).collect()
    }

    fn argument(&mut self, exprs: &[plan::Expr], computed: &mut Computed) -> Result<Option<Column>> {
        match exprs {
            [] => Ok(None),
            [only] => self.operand(only, computed).map(Some),
            _ => Err(faulty("an aggregate or a window has several arguments")),
        }
    }

    pub(super) fn order(&mut self, keys: &[SortKey], computed: &mut Computed) -> Result<Vec<Order>> {
        let mut order = Vec::<Order>::new();
        for key in keys.iter().filter(|it| !matches!(it.value, plan::Expr::Literal(..))) {
            let column = self.operand(&key.value, computed)?;
            if order.iter().all(|it| it.column != column) {
                order.push(Order { column, is_descending: key.is_descending });
            }
        }
        Ok(order)
    }

    /// The result's column, and whether it can overflow.
    fn folded(&mut self, function: &AggregateFunction, argument: Option<Column>) -> Result<(Column, bool)> {
        use AggregateFunction::*;
        let (data_type, can_overflow) = match (function, argument.map(|it| self.query.type_of(it))) {
            (Count, _) => return Ok((self.query.define(Type::Int64, Lineage::NeverNull), false)),
            // A narrow type would take thousands of millions of rows.
            (Sum, Some(it)) if is_integer(it) => (Type::Int64, it == Type::Int64),
            (Sum, Some(Type::Decimal(precision, scale))) => (Type::Decimal(38, scale), precision > 28),
            (Sum, Some(it @ (Type::Float32 | Type::Float64))) => (Type::Float64, it == Type::Float64),
            (Min | Max | First | Pick, Some(it))
            | (Concatenate(_), Some(it @ (Type::Text | Type::Binary)))
            | (Total, Some(it @ (Type::Int64 | Type::Float64)))
            | (Quantile(_), Some(it @ (Type::Int64 | Type::Timestamp | Type::Float64))) => (it, false),
            (Variance { .. }, Some(Type::Float64)) => (Type::Float64, true),
            (Xor, Some(it)) if is_integer(it) => (it, false),
            (_, given) => return Err(faulty(format_args!("{function:?} does not take {given:?}"))),
        };
        Ok((self.query.define(data_type, Lineage::Unknown), can_overflow))
    }

    pub(super) fn group(
        &mut self,
        input: &Plan,
        groups: &[(ColumnId, plan::Expr)],
        aggregates: &[(ColumnId, Aggregate)],
    ) -> Result<Checked> {
        let (input, mut inner) = self.plan(input)?;
        let (mut scope, mut computed, mut keys, mut folds) = (Scope::default(), Vec::new(), Vec::new(), Vec::new());
        self.within(&mut inner, |this| {
            for (id, expr) in groups {
                let key = this.operand(expr, &mut computed)?;
                keys.push((name(&mut scope, *id, this.query.define_like(key))?, key));
            }
            for (id, Aggregate { function, arguments, distinct, order }) in aggregates {
                let argument = this.argument(arguments, &mut computed)?;
                let distinct = distinct.as_ref().map(|it| this.operand(it, &mut computed)).transpose()?;
                use AggregateFunction::{Concatenate, First, Pick};
                let is_ordered = matches!(function, First | Pick | Concatenate(_));
                let order = if is_ordered { this.order(order, &mut computed)? } else { Vec::new() };
                let (column, can_overflow) = this.folded(function, argument)?;
                let fold = Fold { function: function.clone(), argument, distinct, order, can_overflow };
                folds.push((name(&mut scope, *id, column)?, fold));
            }
            Ok(())
        })?;
        Ok((input.extend(computed).then(Step::Group { keys, folds }), scope))
    }

    fn windowed(&mut self, window: &Window, computed: &mut Computed) -> Result<(Column, Windowed)> {
        use AggregateFunction::{Concatenate, First, Pick, Quantile, Total};
        use WindowFunction::*;
        let Window { function, frame, .. } = window;
        let (argument, offset) = match (function, &window.arguments[..]) {
            (Shift { .. }, [value, offset]) => {
                (Some(self.operand(value, computed)?), Some(self.operand(offset, computed)?))
            }
            (_, arguments) => (self.argument(arguments, computed)?, None),
        };
        if offset.is_some_and(|it| self.query.type_of(it) != Type::Int64) {
            return Err(faulty("a shift's offset is not an `Int64`"));
        }
        let mut plain = |data_type| (self.query.define(data_type, Lineage::NeverNull), false);
        let (column, can_overflow) = match function {
            Tile(0) | Aggregate(First | Pick | Total | Quantile(_) | Concatenate(_)) => {
                return Err(faulty(format_args!("there is no window {function:?}")));
            }
            RowNumber | Rank | DenseRank | Tile(_) => plain(Type::Int64),
            PercentRank | CumulativeShare => plain(Type::Float64),
            Shift { .. } | FirstValue { .. } | LastValue { .. } => self.folded(&First, argument)?,
            Aggregate(function) => self.folded(function, argument)?,
        };
        if frame.has_peers && [frame.start, frame.end].into_iter().flatten().any(|rows| rows != 0) {
            return Err(faulty("a frame of peers has an offset"));
        }
        Ok((column, Windowed { function: function.clone(), argument, offset, frame: *frame, can_overflow }))
    }

    pub(super) fn window(&mut self, input: &Plan, windows: &[(ColumnId, Window)]) -> Result<Checked> {
        let (input, mut scope) = self.plan(input)?;
        let (mut computed, mut named, mut steps) = (Vec::new(), Vec::new(), Vec::<(_, Vec<_>)>::new());
        self.within(&mut scope, |this| {
            for (id, window) in windows {
                let keys =
                    (this.operands(&window.partition, &mut computed)?, this.order(&window.order, &mut computed)?);
                let column = this.windowed(window, &mut computed)?;
                named.push((*id, column.0));
                match steps.iter_mut().find(|it| it.0 == keys) {
                    Some((_, columns)) => columns.push(column),
                    None => steps.push((keys, vec![column])),
                }
            }
            Ok(())
        })?;
        named.into_iter().try_for_each(|(id, column)| name(&mut scope, id, column).map(drop))?;
        let steps = steps.into_iter().map(|((partition, order), columns)| Step::Window { partition, order, columns });
        Ok((steps.fold(input.extend(computed), |node, step| node.then(step)), scope))
    }
}
