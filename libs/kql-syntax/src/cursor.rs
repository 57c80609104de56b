//! A place in the text, and the smallest things that can be read there.
//!
//! Invariant: between calls the place is never in white space or a comment.

use kql_values::{Error, Result, Value};

pub const MAX_NESTING: usize = 250;
pub const MAX_TEXT_BYTES: usize = 16 << 20;

/// Of operators above one another. A chain sinks its first operand, brackets and all, which the nesting does not see.
const MAX_HEIGHT: usize = 1000;

#[derive(Clone)]
pub struct Parser<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Where the last thing that was read ends.
    pub end: usize,
    pub depth: usize,
    /// How many operators stand above one another in the chain that is being read, with its operands.
    height: usize,
    /// A dot that starts a line starts the next command.
    pub is_script: bool,
    pub is_search: bool,
}

pub fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// A name as a query or a command must spell it.
pub fn quoted_name(name: &str) -> String {
    const RESERVED: &str = "and or by in of on to from step let set with has contains between kind range print \
        union search find datatable evaluate true false null view where project extend summarize join table time date";
    let is_plain = name.chars().all(is_name_part) && name.starts_with(|it: char| !it.is_numeric());
    let is_reserved = RESERVED.split(' ').any(|it| it == name);
    if is_plain && !is_reserved { name.into() } else { format!("[{}]", Value::from(name).json()) }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parser = Self { text, at: 0, end: 0, depth: 0, height: 0, is_script: false, is_search: false };
        parser.advance(0);
        parser
    }

    pub fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::limit(format_args!("The text is longer than {MAX_TEXT_BYTES} bytes")));
        }
        let mut parser = Self::new(text);
        let all = read(&mut parser).and_then(|it| if parser.is_done() { Ok(it) } else { parser.expected("the end") });
        all.map_err(|error| error.at(parser.at).located(text))
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    pub fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, mut rest) = self.rest().split_at(bytes);
        self.end = self.at + bytes;
        loop {
            rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
            let Some(comment) = rest.strip_prefix("//") else { break };
            rest = comment.split_once('\n').map_or("", |it| it.1);
        }
        self.at = self.text.len() - rest.len();
        taken
    }

    pub fn run(&self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|it| !belongs(it)).unwrap_or(rest.len())]
    }

    /// The bare name here, or nothing.
    pub fn word(&self) -> &'a str {
        let word = self.run(|it| is_name_part(it) || it == '$');
        // A name may start with digits, as `1KB` does, unless it reads as a number or a timespan.
        let is_digit = |it: char| it.is_ascii_digit();
        let suffix = word.trim_start_matches(is_digit);
        let is_number = suffix.len() < word.len()
            && (matches!(suffix, "" | "L" | "l")
                || word.starts_with("0x")
                || word.starts_with("0X")
                || suffix.starts_with(['e', 'E']) && suffix[1..].chars().all(is_digit)
                || kql_values::time::unit(suffix).is_some());
        if is_number { "" } else { word }
    }

    /// Likewise with hyphens.
    pub fn keyword(&self) -> &'a str {
        self.run(|it| is_name_part(it) || it == '-')
    }

    /// A token that ends in a letter must be a whole word.
    pub fn is_at(&self, token: &str) -> bool {
        let is_whole = |rest: &str| !(token.ends_with(is_name_part) && rest.starts_with(is_name_part));
        self.rest().strip_prefix(token).is_some_and(is_whole)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_here = self.is_at(token);
        if is_here {
            self.advance(token.len());
        }
        is_here
    }

    pub fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|it| self.eat(it))
    }

    /// An `=` that is not the start of a longer operator.
    pub fn eat_equals(&mut self) -> bool {
        !["==", "=~", "=>"].iter().any(|it| self.is_at(it)) && self.eat("=")
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("'{token}'")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let found = match (self.run(is_name_part), self.rest().chars().next()) {
            (_, None) => "the end".into(),
            ("", Some(symbol)) => format!("'{symbol}'"),
            (word, _) => format!("'{word:.40}'"),
        };
        Err(Error::syntax(format_args!("Expected {what}, but found {found}")).at(self.at))
    }

    /// Goes back if `read` finds nothing.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.clone();
        let found = read(self);
        if found.is_none() {
            *self = before;
        }
        found
    }

    pub fn after<T>(&mut self, token: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(token).then(|| read(self)).transpose()
    }

    pub fn then<T>(&mut self, token: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(token)?;
        read(self)
    }

    /// One or more, with commas between.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut all = vec![read(self)?];
        while self.eat(",") {
            all.push(read(self)?);
        }
        Ok(all)
    }

    /// Any number between a pair of brackets. A last comma is allowed.
    pub fn enclosed<T>(&mut self, pair: &str, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let (open, close) = pair.split_at(1);
        self.expect(open)?;
        let mut all = Vec::new();
        while !self.eat(close) {
            all.push(read(self)?);
            if !self.eat(",") && !self.is_at(close) {
                return self.expected(&format!("',' or '{close}'"));
            }
        }
        Ok(all)
    }

    /// Gives what [`Self::end_chain`] takes.
    pub fn start_chain(&mut self) -> (usize, usize) {
        (self.depth, std::mem::take(&mut self.height))
    }

    /// For each operator of a chain, such as `a + b + c` or `a.b.c`.
    pub fn lengthen_chain(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MAX_HEIGHT {
            return Err(Error::limit(format_args!("An expression is more than {MAX_HEIGHT} operators deep")));
        }
        self.deepen()
    }

    pub fn end_chain(&mut self, (depth, height): (usize, usize)) {
        (self.depth, self.height) = (depth, self.height.max(height));
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Error::limit(format_args!("The text is nested more than {MAX_NESTING} deep")));
        }
        Ok(())
    }

    /// Also gives back the depth that `read` takes with [`Self::deepen`].
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let found = self.deepen().and_then(|()| read(self));
        self.depth = depth;
        found
    }

    pub fn starts_line(&self) -> bool {
        self.text[self.end..self.at].contains('\n')
    }

    pub fn is_at_next_command(&self) -> bool {
        self.is_done() || self.is_script && self.is_at(".") && self.starts_line()
    }

    pub fn name(&mut self) -> Result<String> {
        if let Some(name) = self.bracketed_name() {
            return Ok(name);
        }
        match self.word() {
            "" => self.expected("a name"),
            word => Ok(self.advance(word.len()).into()),
        }
    }

    pub fn bracketed_name(&mut self) -> Option<String> {
        self.attempt(|it| it.eat("[").then(|| it.string().ok()).flatten().filter(|_| it.eat("]")))
    }

    /// A name that may have `*` in it.
    pub fn pattern(&mut self) -> Result<String> {
        match self.run(|it| is_name_part(it) || it == '*' || it == '$') {
            "" => self.name(),
            pattern => Ok(self.advance(pattern.len()).into()),
        }
    }
}
