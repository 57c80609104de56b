//! Values: operators, constants, columns and `CASE`.

use super::Parser;
use crate::ast::{BinaryOperator, Expr, Literal, UnaryOperator};
use crate::lexer::Kind;
use crate::{MAX_OPERATORS, Result};

/// SQL Server's.
const MAX_CASES: u32 = 10;

/// The reserved words that are calls without brackets.
pub(super) const BARE_FUNCTIONS: [&str; 6] =
    ["CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_USER", "SESSION_USER", "SYSTEM_USER", "USER"];

/// The reserved words that name functions.
const RESERVED_FUNCTIONS: [&str; 7] = ["COALESCE", "CONVERT", "IDENTITY", "LEFT", "NULLIF", "RIGHT", "TRY_CONVERT"];

pub(super) fn binary_operator(symbol: &str) -> Option<BinaryOperator> {
    Some(match symbol {
        "+" => BinaryOperator::Add,
        "-" => BinaryOperator::Subtract,
        "*" => BinaryOperator::Multiply,
        "/" => BinaryOperator::Divide,
        "%" => BinaryOperator::Modulo,
        "&" => BinaryOperator::BitAnd,
        "|" => BinaryOperator::BitOr,
        "^" => BinaryOperator::BitXor,
        "<<" => BinaryOperator::ShiftLeft,
        ">>" => BinaryOperator::ShiftRight,
        "||" => BinaryOperator::Concatenate,
        _ => return None,
    })
}

pub(super) fn text(text: impl Into<String>) -> Expr {
    Expr::Literal(Literal::Text { text: text.into(), is_unicode: false })
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.chain(false)
    }

    pub(super) fn expression_or_default(&mut self) -> Result<Expr> {
        if self.eat("DEFAULT") { Ok(Expr::Default) } else { self.expression() }
    }

    /// For a place where a statement may also end.
    pub(super) fn starts_expression(&self) -> bool {
        let key = self.key();
        match self.kind() {
            Kind::Word => self.is_optional_name() && key != "THROW",
            Kind::Reserved => {
                matches!(key, "CASE" | "NULL") || BARE_FUNCTIONS.contains(&key) || RESERVED_FUNCTIONS.contains(&key)
            }
            Kind::Symbol => matches!(key, "(" | "+" | "-" | "~" | "{"),
            kind => kind != Kind::End,
        }
    }

    /// There are two precedences: `* / %`, and all the rest.
    fn chain(&mut self, is_product: bool) -> Result<Expr> {
        use BinaryOperator::{Divide, Modulo, Multiply};
        let operand = |parser: &mut Self| if is_product { parser.factor() } else { parser.chain(true) };
        let outer = std::mem::take(&mut self.height);
        let mut left = operand(self)?;
        while let Some(operator) = binary_operator(self.key())
            && matches!(operator, Multiply | Divide | Modulo) == is_product
        {
            self.advance();
            let right = operand(self)?;
            self.grow()?;
            left = Expr::Binary(operator, Box::new(left), Box::new(right));
        }
        self.height = self.height.max(outer);
        Ok(left)
    }

    fn grow(&mut self) -> Result<()> {
        self.height += 1;
        if self.height <= MAX_OPERATORS {
            return Ok(());
        }
        let message = "Internal error: Server stack limit has been reached. Please look for potentially deep nesting in \
                       your query, and try to simplify it.";
        Err(self.error(8631, message))
    }

    /// A sign binds as loosely as addition, so `a / -b * c` is `a / -(b * c)`.
    fn factor(&mut self) -> Result<Expr> {
        let operator = match self.key() {
            "-" => UnaryOperator::Minus,
            "+" => UnaryOperator::Plus,
            "~" => UnaryOperator::BitNot,
            _ => return self.with_suffixes(),
        };
        self.advance();
        let is_sign = operator != UnaryOperator::BitNot;
        let operand = self.nested(|parser| if is_sign { parser.chain(true) } else { parser.factor() })?;
        Ok(Expr::Unary(operator, Box::new(operand)))
    }

    fn with_suffixes(&mut self) -> Result<Expr> {
        let mut value = self.primary()?;
        loop {
            value = match self.key() {
                "COLLATE" => {
                    self.advance();
                    Expr::Collate(Box::new(value), self.name()?)
                }
                "AT" if self.eat("AT TIME ZONE") => Expr::AtTimeZone(Box::new(value), Box::new(self.primary()?)),
                "." | "::" if self.ahead(1).kind == Kind::Word => {
                    return Err(self.unsupported(format_args!("The method or property '{}'", self.ahead(1).text)));
                }
                _ => return Ok(value),
            };
            self.grow()?;
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let key = self.key();
        match self.kind() {
            Kind::Variable => self.variable().map(Expr::Variable),
            Kind::Word if self.eat("NEXT VALUE FOR") => self.next_value(),
            Kind::Word | Kind::Reserved if self.ahead(1).key == "(" && self.is_function_word() => self.built_in(),
            Kind::Word | Kind::Quoted => self.column_or_call(),
            Kind::Symbol if self.token().holds_query => Ok(Expr::Subquery(self.subquery()?)),
            Kind::Symbol if key == "(" => self.bracketed(Self::expression),
            Kind::Symbol if key == "{" => self.nested(Self::escape),
            Kind::Symbol if key == "." && self.ahead(1).kind != Kind::End => self.column_or_call(),
            Kind::Reserved if key == "CASE" => self.within_case(Self::case),
            Kind::Reserved if BARE_FUNCTIONS.contains(&key) => Ok(self.bare_call()),
            Kind::Pseudo | Kind::Reserved if key != "NULL" => {
                Ok(Expr::Column { table: None, line: self.line(), name: self.pseudo_column()? })
            }
            _ => self.literal().map(Expr::Literal),
        }
    }

    fn is_function_word(&self) -> bool {
        self.kind() == Kind::Word || RESERVED_FUNCTIONS.contains(&self.key())
    }

    fn next_value(&mut self) -> Result<Expr> {
        let name = self.object_name()?;
        if self.is("OVER") { Err(self.unsupported("NEXT VALUE FOR with OVER")) } else { Ok(Expr::NextValue(name)) }
    }

    fn pseudo_column(&mut self) -> Result<String> {
        let name = match self.key() {
            "$ACTION" => "$action",
            "IDENTITYCOL" | "$IDENTITY" => "IDENTITYCOL",
            key @ ("ROWGUIDCOL" | "$ROWGUID" | "$PARTITION" | "$NODE_ID" | "$EDGE_ID" | "$FROM_ID" | "$TO_ID") => {
                return Err(self.unsupported(key));
            }
            _ if self.kind() == Kind::Pseudo => {
                return Err(self.error(126, format_args!("Invalid pseudocolumn \"{}\".", self.near())));
            }
            _ => return Err(self.unexpected()),
        };
        self.advance();
        Ok(name.to_owned())
    }

    fn column_or_call(&mut self) -> Result<Expr> {
        let line = self.line();
        let mut parts = self.name_parts()?;
        if self.is("(") {
            return Ok(Expr::Call(self.call(self.name_from(parts)?, line)?));
        }
        if self.eat(".") {
            parts.push(self.pseudo_column()?);
        }
        let (table, name) = self.split_last(parts)?;
        Ok(Expr::Column { table, name, line })
    }

    pub(super) fn literal(&mut self) -> Result<Literal> {
        let token = *self.token();
        let literal = match token.kind {
            Kind::Number => Literal::Number(token.value()),
            Kind::Text => Literal::Text { text: token.value(), is_unicode: token.text.starts_with(['N', 'n']) },
            Kind::Binary => Literal::Binary(bytes(&token.value()[2..])),
            Kind::Money => {
                let amount: String = token.text.chars().skip(1).filter(|it| !matches!(it, ' ' | '+')).collect();
                Literal::Money(if amount.contains(|it: char| it.is_ascii_digit()) { amount } else { "0".to_owned() })
            }
            _ if token.key == "NULL" => Literal::Null,
            _ => return Err(self.unexpected()),
        };
        self.advance();
        Ok(literal)
    }

    /// For the places that take no expression: a variable, or a literal that may have a sign.
    pub(super) fn constant(&mut self) -> Result<Expr> {
        match self.key() {
            "{" => self.nested(Self::escape),
            sign @ ("-" | "+") if matches!(self.ahead(1).kind, Kind::Number | Kind::Money) => {
                self.advance();
                let number = Expr::Literal(self.literal()?);
                Ok(if sign == "-" { Expr::Unary(UnaryOperator::Minus, Box::new(number)) } else { number })
            }
            _ if self.kind() == Kind::Variable => self.variable().map(Expr::Variable),
            _ => self.literal().map(Expr::Literal),
        }
    }

    /// Likewise, where a name stands for its text.
    pub(super) fn constant_or_name(&mut self) -> Result<Expr> {
        if !self.is_name() {
            return self.constant();
        }
        Ok(Expr::Literal(Literal::Text { text: self.advance().value(), is_unicode: true }))
    }

    /// `IIF` counts as one too.
    pub(super) fn within_case(&mut self, rule: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        if self.cases >= MAX_CASES {
            return Err(self.error(125, format_args!("Case expressions may only be nested to level {MAX_CASES}.")));
        }
        self.cases += 1;
        let case = self.nested(rule)?;
        self.cases -= 1;
        Ok(case)
    }

    fn case(&mut self) -> Result<Expr> {
        self.advance();
        if self.is("WHEN") {
            let branches = self.branches(Self::condition)?;
            return Ok(Expr::SearchedCase { branches, otherwise: self.case_end()? });
        }
        let operand = Box::new(self.expression()?);
        Ok(Expr::SimpleCase { operand, branches: self.branches(Self::expression)?, otherwise: self.case_end()? })
    }

    fn branches<T>(&mut self, test: fn(&mut Self) -> Result<T>) -> Result<Vec<(T, Expr)>> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.is("WHEN") {
            self.expect("WHEN")?;
            let when = test(self)?;
            self.expect("THEN")?;
            branches.push((when, self.expression()?));
        }
        Ok(branches)
    }

    fn case_end(&mut self) -> Result<Option<Box<Expr>>> {
        let otherwise = self.after("ELSE", Self::expression)?;
        self.expect("END")?;
        Ok(otherwise.map(Box::new))
    }

    /// `=`, or an operator with it as in `+=`. The outer `None` means that neither is here.
    pub(super) fn assignment_at(&self, ahead: usize) -> Option<Option<BinaryOperator>> {
        self.ahead(ahead).key.strip_suffix('=').map(binary_operator)
    }

    pub(super) fn assignment_operator(&mut self) -> Result<Option<BinaryOperator>> {
        let operator = self.assignment_at(0).ok_or_else(|| self.unexpected())?;
        self.advance();
        Ok(operator)
    }
}

/// An odd digit is the first.
fn bytes(digits: &str) -> Vec<u8> {
    let value = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or_default() as u8;
    digits.as_bytes().rchunks(2).rev().map(|pair| pair.iter().fold(0, |byte, digit| byte << 4 | value(digit))).collect()
}
