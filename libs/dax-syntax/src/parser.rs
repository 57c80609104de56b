//! Expressions, by precedence, and queries.

use crate::ast::{Evaluate, Expr, Kind, Measure, Query};
use crate::lexer::{Token, tokens};
use dax_values::{Error, Operator, Result};

/// Of the tree, in which each operator of a chain counts.
const MAX_DEPTH: usize = 300;

/// How tightly each binds. `NOT` and the signs are prefixes.
const OPERATORS: [(&str, Operator, u8); 15] = [
    ("||", Operator::Or, 1),
    ("&&", Operator::And, 2),
    ("=", Operator::Equal, COMPARISON),
    ("==", Operator::Same, COMPARISON),
    ("<>", Operator::NotEqual, COMPARISON),
    ("<", Operator::Less, COMPARISON),
    ("<=", Operator::LessOrEqual, COMPARISON),
    (">", Operator::Greater, COMPARISON),
    (">=", Operator::GreaterOrEqual, COMPARISON),
    ("&", Operator::Concatenate, 4),
    ("+", Operator::Add, 5),
    ("-", Operator::Subtract, 5),
    ("*", Operator::Multiply, 6),
    ("/", Operator::Divide, 6),
    ("^", Operator::Power, POWER),
];
const COMPARISON: u8 = 3;
const POWER: u8 = 7;

const RESERVED: [&str; 7] = ["DEFINE", "EVALUATE", "IN", "MEASURE", "ORDER", "RETURN", "VAR"];

/// For a table and its column, the table that `Table[Column].[Other]` leads to.
pub type Variations<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

struct Parser<'a> {
    variations: Variations<'a>,
    /// Reversed, so that the next is the last.
    tokens: Vec<(Token<'a>, usize)>,
    depth: usize,
}

/// A formula of a model. An empty one is BLANK.
pub fn expression(text: &str, variations: Variations) -> Result<Expr> {
    Parser::whole(text, variations, |it| {
        if *it.peek() == Token::End { Ok(Expr::call("BLANK", Vec::new(), 0)) } else { it.expression(0) }
    })
}

pub fn query(text: &str, variations: Variations) -> Result<Query> {
    Parser::whole(text, variations, Parser::query)
}

impl<'a> Parser<'a> {
    fn whole<T>(text: &'a str, variations: Variations<'a>, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut parser = Self { variations, tokens: tokens(text)?.into_iter().rev().collect(), depth: 0 };
        let parsed = parse(&mut parser)?;
        if *parser.peek() == Token::End { Ok(parsed) } else { Err(parser.unexpected("the end")) }
    }

    fn peek(&self) -> &Token<'a> {
        self.tokens.last().map_or(&Token::End, |it| &it.0)
    }

    fn at(&self) -> usize {
        self.tokens.last().map_or(0, |it| it.1)
    }

    fn is_at(&self, text: &str) -> bool {
        match self.peek() {
            Token::Symbol(found) => *found == text,
            Token::Word(found) => found.eq_ignore_ascii_case(text),
            _ => false,
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.is_at(text) && self.tokens.pop().is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("'{text}'"))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = match self.peek() {
            Token::End => {
                return Error::invalid(format_args!("The end of the input was reached, where {wanted} is expected."))
                    .at(self.at());
            }
            Token::Literal(value) => value.text().into_owned(),
            Token::Word(text) | Token::Symbol(text) => text.to_string(),
            Token::Quoted(name) | Token::Bracketed(name) => name.clone(),
        };
        Error::invalid(format_args!("The syntax for '{found}' is incorrect: {wanted} is expected.")).at(self.at())
    }

    fn query(&mut self) -> Result<Query> {
        let mut query = Query::default();
        while self.eat("DEFINE") {
            loop {
                if self.eat("VAR") {
                    query.variables.push(self.variable()?);
                } else if self.eat("MEASURE") {
                    let Expr { kind: Kind::Member(Some(table), name), .. } = self.operand()? else {
                        return Err(Error::invalid("A measure is defined as Table[Name].").at(self.at()));
                    };
                    self.expect("=")?;
                    query.measures.push(Measure { table, name, body: self.expression(0)? });
                } else if let Some(word) =
                    ["COLUMN", "FUNCTION", "MPARAMETER", "TABLE"].iter().find(|it| self.is_at(it))
                {
                    return Err(Error::unsupported(format_args!("DEFINE {word}")).at(self.at()));
                } else {
                    break;
                }
            }
        }
        while query.statements.is_empty() || self.is_at("EVALUATE") {
            self.expect("EVALUATE")?;
            let mut statement = Evaluate { table: self.expression(0)?, order: Vec::new(), start: Vec::new() };
            if self.eat("ORDER") {
                self.expect("BY")?;
                statement.order = self.list(|it| Ok((it.expression(0)?, !it.eat("ASC") && it.eat("DESC"))))?;
                if self.eat("START") {
                    self.expect("AT")?;
                    statement.start = self.list(|it| it.expression(0))?;
                }
            }
            query.statements.push(statement);
        }
        Ok(query)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Up to `end`. Any may be left out.
    fn items(&mut self, end: &str) -> Result<Vec<Expr>> {
        let item = |it: &mut Self| match it.is_at(",") || it.is_at(end) {
            true => Ok(Expr { kind: Kind::Missing, at: it.at() }),
            false => it.expression(0),
        };
        let items = if self.is_at(end) { Vec::new() } else { self.list(item)? };
        self.expect(end).map(|()| items)
    }

    fn variable(&mut self) -> Result<(String, Expr)> {
        let Token::Word(name) = *self.peek() else { return Err(self.unexpected("a name")) };
        self.tokens.pop();
        self.expect("=")?;
        Ok((name.into(), self.expression(0)?))
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(
                Error::invalid(format_args!("The expression is nested more than {MAX_DEPTH} deep.")).at(self.at())
            );
        }
        Ok(())
    }

    /// Of operators that bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<Expr> {
        let depth = self.depth;
        self.descend()?;
        let mut left = self.operand()?;
        loop {
            let at = self.at();
            if least <= COMPARISON && self.eat("IN") {
                left = Expr::call("IN", vec![left, self.expression(COMPARISON + 1)?], at);
            } else if let Some((_, operator, level)) = OPERATORS.iter().find(|it| it.2 >= least && self.is_at(it.0)) {
                self.tokens.pop();
                left = Expr { kind: Kind::Binary(*operator, left.into(), self.expression(level + 1)?.into()), at };
            } else {
                self.depth = depth;
                return Ok(left);
            }
            self.descend()?;
        }
    }

    fn operand(&mut self) -> Result<Expr> {
        let at = self.at();
        let kind = if self.eat("-") {
            Kind::Negation(self.expression(POWER)?.into())
        } else if self.eat("+") {
            return self.expression(POWER);
        } else if self.eat("NOT") {
            Kind::Call("NOT".into(), vec![self.expression(COMPARISON)?])
        } else if self.eat("{") {
            Kind::Rows(self.items("}")?)
        } else if self.eat("(") {
            match <[Expr; 1]>::try_from(self.items(")")?) {
                Ok([only]) => return Ok(only),
                Err(several) => Kind::Row(several),
            }
        } else if self.is_at("VAR") {
            let mut variables = Vec::new();
            while self.eat("VAR") {
                variables.push(self.variable()?);
            }
            self.expect("RETURN")?;
            Kind::Let(variables, self.expression(0)?.into())
        } else {
            self.reference()?
        };
        Ok(Expr { kind, at })
    }

    fn reference(&mut self) -> Result<Kind> {
        let kind = match self.peek().clone() {
            Token::Literal(value) => Kind::Literal(value),
            Token::Bracketed(name) => Kind::Member(None, name),
            Token::Quoted(name) => Kind::Table(name),
            Token::Word(word) if !RESERVED.iter().any(|it| self.is_at(it)) => Kind::Word(word.into()),
            Token::Symbol("@") => return Err(Error::unsupported("query parameters").at(self.at())),
            _ => return Err(self.unexpected("an expression")),
        };
        self.tokens.pop();
        match (kind, self.peek().clone()) {
            (Kind::Word(name), Token::Symbol("(")) => {
                self.tokens.pop();
                Ok(Kind::Call(name.to_uppercase(), self.items(")")?))
            }
            (Kind::Word(table) | Kind::Table(table), Token::Bracketed(name)) => {
                self.tokens.pop();
                if self.is_at(".") {
                    self.tokens.pop();
                    let (Some(other), Token::Bracketed(column)) =
                        ((self.variations)(&table, &name), self.peek().clone())
                    else {
                        return Err(Error::invalid(format_args!("The column {table}[{name}] has no such variation."))
                            .at(self.at()));
                    };
                    self.tokens.pop();
                    return Ok(Kind::Member(Some(other), column));
                }
                Ok(Kind::Member(Some(table).filter(|it| !it.is_empty()), name))
            }
            (kind, _) => Ok(kind),
        }
    }
}
