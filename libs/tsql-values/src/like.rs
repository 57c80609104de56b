//! The patterns of `LIKE` and `PATINDEX`.

use crate::access::{Access, Memo};
use crate::error::truncated;
use crate::inputs::{Inputs, by_characters};
use crate::unify::collate;
use crate::{Function, Operand, Result, Settings, SqlType, TextType, Value, lower};
use relational::collation::{Collation, Weight};
use relational::plan::Kernel;
use std::rc::Rc;

/// Of the value, the pattern and perhaps the escape.
pub fn like(operands: &[Operand], settings: &Rc<Settings>) -> Result<Function> {
    if !(2..=3).contains(&operands.len()) {
        return Err(error!(189, "The like function requires 2 to 3 arguments."));
    }
    let kind = collate(settings.text(), operands.iter().map(|it| it.data_type), "like")?;
    let mut inputs = Inputs::new(operands, [SqlType::Text(kind); 3], settings)?;
    if let Some((pattern, is_open)) = for_engine(&operands[1..], kind) {
        let trims = !kind.is_unicode && !is_open;
        inputs = inputs.native_by_code_points(kind, SqlType::Bit, move |value| {
            if trims { lower::trim_end(value) } else { value }.through(Kernel::Like(pattern.clone()))
        });
    }
    let memo = Memo::new();
    let body = move |values: &[Value]| {
        if values[..2].iter().any(Value::is_null) {
            return Ok(Value::Null);
        }
        // A null escape is none.
        let escape = values.get(2).filter(|it| !it.is_null()).map(Access::text);
        let pattern = memo.get(&values[1..], || Pattern::new(values[1].text(), escape, kind))?;
        Ok(pattern.find(values[0].text()).is_some().into())
    };
    Ok(inputs.lenient(SqlType::Bit, by_characters(kind, SqlType::Bit, body)))
}

/// A constant pattern as the engine writes it, if it has no sets, and whether it ends in `%`.
fn for_engine(operands: &[Operand], kind: TextType) -> Option<(String, bool)> {
    let constants: Vec<&str> = operands.iter().map(Operand::constant_text).collect::<Option<_>>()?;
    if kind.rules() != Collation::Binary || constants.iter().any(|it| kind.encoding().admit(it) != *it) {
        return None;
    }
    let pattern = Pattern::new(constants.first()?, constants.get(1).copied(), kind).ok()?;
    let mut written = String::new();
    for part in &pattern.parts {
        match part {
            Part::Many => written.push('%'),
            Part::One => written.push('_'),
            Part::Letter(weight) => {
                let letter = char::from_u32(weight.letter)?;
                written.extend("%_\\".contains(letter).then_some('\\').into_iter().chain([letter]));
            }
            Part::Set { .. } => return None,
        }
    }
    // Otherwise it could match some of the value's trailing spaces and leave the rest.
    (kind.is_unicode || !written.ends_with([' ', '_'])).then(|| (written, pattern.parts.last() == Some(&Part::Many)))
}

#[derive(PartialEq)]
enum Part {
    Many,
    One,
    Letter(Weight),
    Set { ranges: Vec<(Weight, Weight)>, is_negated: bool },
}

pub(crate) struct Pattern {
    parts: Vec<Part>,
    kind: TextType,
}

impl Pattern {
    pub fn new(pattern: &str, escape: Option<&str>, kind: TextType) -> Result<Self> {
        if kind.encoding().size(pattern) > kind.longest().into() {
            return Err(truncated().with_state(10));
        }
        let invalid =
            |escape| error!(506, "The invalid escape character \"{escape}\" was specified in a LIKE predicate.");
        let escape = escape.map(|it| it.parse::<char>().map_err(|_| invalid(it))).transpose()?;
        let is_escape = |offset: usize| escape.is_some_and(|it| pattern[offset..].starts_with(it));
        let letters = letters(pattern, kind.rules());
        let mut letters = letters.iter().copied();
        // Gives a letter's first byte too, unless it is escaped.
        let mut next = || match letters.next()? {
            (offset, _) if is_escape(offset) => Some(letters.next().map_or((b'[', Weight::default()), |it| (0, it.1))),
            (offset, weight) => Some((pattern.as_bytes()[offset], weight)),
        };
        let mut parts = Vec::new();
        while let Some((byte, weight)) = next() {
            parts.push(match byte {
                b'%' => Part::Many,
                b'_' => Part::One,
                b'[' => set(&mut next).unwrap_or(Part::Set { ranges: Vec::new(), is_negated: false }),
                _ => Part::Letter(weight),
            });
        }
        Ok(Self { parts, kind })
    }

    /// If the whole text matches, the offset at which what follows a leading `%` does.
    pub fn find(&self, text: &str) -> Option<usize> {
        let letters = letters(text, self.kind.rules());
        let end = if self.kind.is_unicode { text.len() } else { text.trim_end_matches(' ').len() };
        let leading = self.parts.iter().take_while(|part| **part == Part::Many).count();
        let (mut part, mut at, mut start, mut retry) = (0, 0, 0, None);
        loop {
            if part == leading && part < self.parts.len() {
                start = at;
            }
            match (self.parts.get(part), letters.get(at)) {
                (None, letter) if letter.is_none_or(|(offset, _)| *offset >= end) => break,
                (Some(Part::Many), _) if part + 1 == self.parts.len() => break,
                (Some(Part::Many), _) => (part, retry) = (part + 1, Some((part + 1, at))),
                (Some(wanted), Some((_, weight))) if wanted.matches(*weight) => (part, at) = (part + 1, at + 1),
                _ => {
                    (part, at) = retry.filter(|(_, at)| *at < letters.len()).map(|(part, at)| (part, at + 1))?;
                    retry = Some((part, at));
                }
            }
        }
        Some(letters.get(start).map_or(0, |(offset, _)| *offset))
    }
}

impl Part {
    fn matches(&self, weight: Weight) -> bool {
        match self {
            Self::Many | Self::One => true,
            Self::Letter(letter) => *letter == weight,
            Self::Set { ranges, is_negated } => ranges.iter().any(|it| (it.0..=it.1).contains(&weight)) != *is_negated,
        }
    }
}

/// What follows `[`. There is none if it is never closed.
fn set(next: &mut impl FnMut() -> Option<(u8, Weight)>) -> Option<Part> {
    let mut members = Vec::new();
    while let Some(member) = Some(next()?).filter(|(byte, _)| *byte != b']') {
        members.push(member);
    }
    let is_negated = matches!(members[..], [(b'^', _), _, ..]);
    let (mut rest, mut ranges) = (&members[usize::from(is_negated)..], Vec::new());
    loop {
        let (low, high);
        (low, high, rest) = match rest {
            [low, (b'-', _), high, rest @ ..] => (low, high, rest),
            [only, rest @ ..] => (only, only, rest),
            [] => return Some(Part::Set { ranges, is_negated }),
        };
        ranges.push((low.1, high.1));
    }
}

/// One weight for each character, with its offset. The second letter of `æ` counts as an accent.
pub(crate) fn letters(text: &str, rules: Collation) -> Vec<(usize, Weight)> {
    let mut letters: Vec<(usize, Weight)> = Vec::with_capacity(text.len());
    rules.weigh(text, |offset, weight| match letters.last_mut() {
        Some((last, first)) if *last == offset => first.accent = first.accent.rotate_left(7) ^ weight.letter,
        _ => letters.push((offset, weight)),
    });
    letters
}
