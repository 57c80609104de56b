//! Expressions, from the loosest operator to the tightest.

use crate::ast::{Binary, Expr, Kind, Membership, Named, TextTest};
use crate::cursor::Parser;
use kql_values::Result;
use relational::plan::{Arithmetic, Comparison};
use relational::search::Edge;

const EQUALITIES: [(&str, Comparison); 3] =
    [("==", Comparison::Equal), ("!=", Comparison::NotEqual), ("<>", Comparison::NotEqual)];
const RELATIONS: [(&str, Comparison); 4] = [
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];
const SUMS: [(&str, Arithmetic); 2] = [("+", Arithmetic::Add), ("-", Arithmetic::Subtract)];
const PRODUCTS: [(&str, Arithmetic); 3] =
    [("*", Arithmetic::Multiply), ("/", Arithmetic::Divide), ("%", Arithmetic::Remainder)];
const MEMBERSHIPS: [(&str, Membership); 4] = [
    ("in~", Membership::EqualIgnoringCase),
    ("in", Membership::Equal),
    ("has_any", Membership::HasAny),
    ("has_all", Membership::HasAll),
];
const TEXT_TESTS: [(&str, Edge, Edge); 6] = [
    ("has", Edge::Term, Edge::Term),
    ("hasprefix", Edge::Term, Edge::Anywhere),
    ("hassuffix", Edge::Anywhere, Edge::Term),
    ("contains", Edge::Anywhere, Edge::Anywhere),
    ("startswith", Edge::Text, Edge::Anywhere),
    ("endswith", Edge::Anywhere, Edge::Text),
];

fn binary(operator: Binary, left: Expr, right: Expr) -> Expr {
    Expr { at: left.at, kind: Kind::Binary(operator, Box::new(left), Box::new(right)) }
}

fn negated_if(is_negated: bool, expr: Expr) -> Expr {
    if is_negated { Expr { at: expr.at, kind: Kind::Not(Box::new(expr)) } } else { expr }
}

impl Parser<'_> {
    /// An expression that may have `|` in it.
    pub fn pipeline(&mut self) -> Result<Expr> {
        self.nested(|it| {
            let at = it.at;
            if it.is_at_source() {
                return it.stages();
            }
            let first = it.connected(true)?;
            if !it.is_at("|") {
                return Ok(first);
            }
            Ok(Expr { at, kind: Kind::Pipe(Some(Box::new(first)), it.then("|", Self::stage_list)?) })
        })
    }

    /// A pipeline that starts with an operator.
    pub fn stages(&mut self) -> Result<Expr> {
        Ok(Expr { at: self.at, kind: Kind::Pipe(None, self.nested(Self::stage_list)?) })
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|it| it.connected(true))
    }

    pub fn named(&mut self) -> Result<Named> {
        Ok(Named { names: self.names(), value: self.expression()? })
    }

    pub fn names(&mut self) -> Vec<String> {
        let names =
            |it: &mut Self| if it.is_at("(") { it.enclosed("()", Self::name) } else { it.name().map(|it| vec![it]) };
        self.attempt(|it| names(it).ok().filter(|_| it.eat_equals())).unwrap_or_default()
    }

    pub fn arguments(&mut self) -> Result<Vec<Named>> {
        self.enclosed("()", |it| Ok(Named { names: it.names(), value: it.pipeline()? }))
    }

    fn connected(&mut self, is_or: bool) -> Result<Expr> {
        let operand = |it: &mut Self| if is_or { it.connected(false) } else { it.equality() };
        let (at, mut all) = (self.at, vec![operand(self)?]);
        while self.eat(if is_or { "or" } else { "and" }) || !is_or && self.is_search && self.is_at_string() {
            all.push(operand(self)?);
        }
        Ok(if all.len() == 1 {
            all.remove(0)
        } else {
            Expr { at, kind: if is_or { Kind::Or(all) } else { Kind::And(all) } }
        })
    }

    fn operator_among<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let is_longer = self.is_at("<>");
        table.iter().find(|it| !(is_longer && it.0 == "<") && self.eat(it.0)).map(|it| it.1)
    }

    fn equality(&mut self) -> Result<Expr> {
        let (outer, mut left) = (self.start_chain(), self.relation()?);
        loop {
            let at = left.at;
            left = if let Some(comparison) = self.operator_among(&EQUALITIES) {
                binary(Binary::Compare(comparison), left, self.relation()?)
            } else if let Some((is_negated, test)) =
                self.attempt(|it| Some((it.eat("!"), it.operator_among(&MEMBERSHIPS)?)).filter(|_| it.is_at("(")))
            {
                let list = self.enclosed("()", Self::pipeline)?;
                negated_if(is_negated, Expr { at, kind: Kind::In(test, Box::new(left), list) })
            } else if let Some(word) = self.eat_any(&["between", "!between"]) {
                let all = [left, self.then("(", Self::expression)?, self.then("..", Self::expression)?];
                self.expect(")")?;
                negated_if(word != "between", Expr { at, kind: Kind::Between(Box::new(all)) })
            } else {
                self.end_chain(outer);
                return Ok(left);
            };
            self.lengthen_chain()?;
        }
    }

    fn chain<T: Copy>(
        &mut self,
        table: &[(&str, T)],
        operator: fn(T) -> Binary,
        operand: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let (outer, mut left) = (self.start_chain(), operand(self)?);
        while let Some(found) = self.operator_among(table) {
            self.lengthen_chain()?;
            left = binary(operator(found), left, operand(self)?);
        }
        self.end_chain(outer);
        Ok(left)
    }

    fn relation(&mut self) -> Result<Expr> {
        self.chain(&RELATIONS, Binary::Compare, Self::sum)
    }

    pub fn sum(&mut self) -> Result<Expr> {
        self.chain(&SUMS, Binary::Arithmetic, |it| it.chain(&PRODUCTS, Binary::Arithmetic, Self::text_test))
    }

    fn text_test(&mut self) -> Result<Expr> {
        let left = self.unary()?;
        match self.attempt(Self::text_operator) {
            Some((is_negated, operator)) => Ok(negated_if(is_negated, binary(operator, left, self.unary()?))),
            None => Ok(left),
        }
    }

    fn text_operator(&mut self) -> Option<(bool, Binary)> {
        let find = |start, end, ignores_case| Binary::Find(TextTest { start, end, ignores_case });
        if let Some(symbol) = self.eat_any(&["=~", "!~"]) {
            return Some((symbol == "!~", find(Edge::Text, Edge::Text, true)));
        }
        if self.is_search && self.eat(":") {
            return Some((false, Binary::Holds));
        }
        if self.eat("matches") {
            return self.eat("regex").then_some((false, Binary::Matches));
        }
        let (is_negated, word) = (self.eat("!"), self.advance(self.word().len()));
        let (is_negated, word) = word.strip_prefix("not").map_or((is_negated, word), |it| (true, it));
        let stem = word.strip_suffix("_cs").or_else(|| word.strip_suffix("cs"));
        let (_, start, end) = TEXT_TESTS.iter().find(|it| it.0 == stem.unwrap_or(word))?;
        Some((is_negated, find(*start, *end, stem.is_none())))
    }

    fn unary(&mut self) -> Result<Expr> {
        let at = self.at;
        match self.eat_any(&["-", "+"]) {
            Some("-") => Ok(Expr { at, kind: Kind::Negate(Box::new(self.nested(Self::unary)?)) }),
            Some(_) => self.nested(Self::unary),
            None => self.postfix(false),
        }
    }

    /// With `has_wildcards`, a `*` that touches a name is part of it.
    pub fn postfix(&mut self, has_wildcards: bool) -> Result<Expr> {
        let (at, outer, mut left) = (self.at, self.start_chain(), self.primary(has_wildcards)?);
        loop {
            let kind = if !self.is_at("..") && !self.is_at_next_command() && self.eat(".") {
                if self.is_at("[") && self.clone().bracketed_name().is_none() {
                    continue;
                }
                Kind::Member(Box::new(left), Box::new(self.reference(has_wildcards)?))
            } else if self.eat("[") {
                let key = self.expression()?;
                self.expect("]")?;
                Kind::Index(Box::new(left), Box::new(key))
            } else {
                self.end_chain(outer);
                return Ok(left);
            };
            self.lengthen_chain()?;
            left = Expr { at, kind };
        }
    }

    fn primary(&mut self, has_wildcards: bool) -> Result<Expr> {
        let at = self.at;
        if let Some((value, data_type)) = self.literal()? {
            return Ok(Expr { at, kind: Kind::Literal(value, data_type) });
        }
        let inner = if self.eat("(") {
            self.pipeline()?
        } else if self.eat("typeof") {
            Expr { at, kind: Kind::TypeOf(self.then("(", Self::data_type)?) }
        } else if !has_wildcards && self.eat("*") {
            return Ok(Expr { at, kind: Kind::Wildcard("*".into()) });
        } else if self.is_at("datatable") {
            return Ok(Expr { at, kind: Kind::Pipe(None, vec![self.stage()?]) });
        } else if self.word().is_empty() && !self.is_at("[") && !self.is_at("*") {
            return self.expected("an expression");
        } else {
            return self.reference(has_wildcards);
        };
        self.expect(")")?;
        Ok(inner)
    }

    fn reference(&mut self, has_wildcards: bool) -> Result<Expr> {
        let (at, name) = (self.at, if has_wildcards { self.pattern()? } else { self.name()? });
        let kind = if has_wildcards && name.contains('*') {
            Kind::Wildcard(name)
        } else if self.is_at("(") {
            Kind::Call(name, self.arguments()?)
        } else {
            Kind::Name(name)
        };
        Ok(Expr { at, kind })
    }
}
