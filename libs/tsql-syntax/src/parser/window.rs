//! `ORDER BY`, `OVER` and window frames.

use super::Parser;
use crate::Result;
use crate::ast::{OrderKey, WindowFrame, WindowSpec};
use std::cmp::Ordering;

/// One end of a frame: which side of the current row it is on, and how far if it is not unbounded.
type Bound = (Ordering, Option<i64>);

const CURRENT_ROW: Bound = (Ordering::Equal, Some(0));

impl Parser<'_> {
    /// Empty unless it is next.
    pub(super) fn order_by(&mut self) -> Result<Vec<OrderKey>> {
        if !self.eat("ORDER") {
            return Ok(Vec::new());
        }
        self.expect("BY")?;
        self.list(Self::order_key)
    }

    pub(super) fn order_key(&mut self) -> Result<OrderKey> {
        Ok(OrderKey { value: self.expression()?, is_descending: self.is_descending() })
    }

    pub(super) fn is_descending(&mut self) -> bool {
        self.eat_any(&["ASC", "DESC"]) == Some("DESC")
    }

    pub(super) fn over(&mut self) -> Result<WindowSpec> {
        if self.is_name() {
            return Ok(WindowSpec { base: Some(self.name()?), ..WindowSpec::default() });
        }
        self.bracketed(|parser| {
            // A frame needs something before it, and a window's name something after it.
            if matches!(parser.key(), "ROWS" | "RANGE") {
                return Err(parser.unexpected());
            }
            let is_name_alone = parser.is_name() && parser.ahead(1).key == ")";
            let window = parser.window()?;
            if is_name_alone { Err(parser.unexpected()) } else { Ok(window) }
        })
    }

    pub(super) fn named_window(&mut self) -> Result<(String, WindowSpec)> {
        let name = self.name()?;
        self.expect("AS")?;
        Ok((name, self.bracketed(Self::window)?))
    }

    fn window(&mut self) -> Result<WindowSpec> {
        let has_base = self.is_name() && !matches!(self.key(), "PARTITION" | "ROWS" | "RANGE");
        let base = if has_base { Some(self.name()?) } else { None };
        let partition = self.list_after("PARTITION BY", Self::expression)?;
        let order = self.order_by()?;
        let frame = self.eat_any(&["ROWS", "RANGE"]).map(|unit| self.frame(unit == "RANGE")).transpose()?;
        Ok(WindowSpec { base, partition, order, frame })
    }

    fn frame(&mut self, is_range: bool) -> Result<WindowFrame> {
        let (start, end) = if self.eat("BETWEEN") {
            let start = self.bound(&["PRECEDING"], &["PRECEDING", "FOLLOWING"])?;
            self.expect("AND")?;
            (start, self.bound(&["FOLLOWING"], &["PRECEDING", "FOLLOWING"])?)
        } else {
            (self.bound(&["PRECEDING"], &["PRECEDING"])?, CURRENT_ROW)
        };
        if is_range && [start, end].iter().any(|(side, rows)| side.is_ne() && rows.is_some()) {
            return Err(
                self.error(4194, "RANGE is only supported with UNBOUNDED and CURRENT ROW window frame delimiters.")
            );
        }
        if start.0 > end.0 && start.1 > end.1 {
            let name = |side: Ordering| match side {
                Ordering::Less => "... PRECEDING",
                Ordering::Equal => "CURRENT ROW",
                Ordering::Greater => "... FOLLOWING",
            };
            let frame = format!("BETWEEN {} AND {}", name(start.0), name(end.0));
            let message = format!("'{frame}' is not a valid window frame and cannot be used with the OVER clause.");
            return Err(self.error(4193, message));
        }
        Ok(WindowFrame { is_range, start: start.1, end: end.1 })
    }

    /// The arguments are the sides that may follow `UNBOUNDED`, and a number.
    fn bound(&mut self, unbounded: &[&'static str], counted: &[&'static str]) -> Result<Bound> {
        if self.eat("CURRENT ROW") {
            return Ok(CURRENT_ROW);
        }
        let rows = if self.eat("UNBOUNDED") { None } else { Some(i64::from(self.integer::<i32>()?)) };
        Ok(match self.expect_any(if rows.is_some() { counted } else { unbounded })? {
            "PRECEDING" => (Ordering::Less, rows.map(|rows| -rows)),
            _ => (Ordering::Greater, rows),
        })
    }
}
