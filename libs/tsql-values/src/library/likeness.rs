//! How alike two texts sound, or are spelled.

use super::{Call, Entry};
use crate::access::{Access, count};
use crate::text::{Encoding, split_at};
use crate::{Function, Result, SqlType, Value};
use relational::collation::Weight;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("SOUNDEX", 1..=1, |call| {
        let (kind, result) = (SqlType::Text(call.text(0)), SqlType::Text(call.varchar(Some(5))));
        Ok(call.takes([kind])?.strict(result, |it| Ok(soundex(it[0].text()).into())))
    }),
    ("DIFFERENCE", 2..=2, |call| {
        let kinds = [0, 1].map(|index| SqlType::Text(call.text(index)));
        Ok(call
            .takes(kinds)?
            .strict(SqlType::Int, |it| Ok(count(difference(&soundex(it[0].text()), &soundex(it[1].text()))))))
    }),
    ("EDIT_DISTANCE", 2..=3, |call| {
        fuzzy(call, SqlType::Int, |a, b, most| count(edits(a, b).min(most.map_or(usize::MAX, |most| most + 1))))
    }),
    ("EDIT_DISTANCE_SIMILARITY", 2..=2, |call| {
        fuzzy(call, SqlType::Int, |a, b, _| percent(1.0 - edits(a, b) as f64 / a.len().max(b.len()).max(1) as f64))
    }),
    ("JARO_WINKLER_DISTANCE", 2..=2, |call| fuzzy(call, SqlType::Float, |a, b, _| (1.0 - jaro_winkler(a, b)).into())),
    ("JARO_WINKLER_SIMILARITY", 2..=2, |call| fuzzy(call, SqlType::Int, |a, b, _| percent(jaro_winkler(a, b)))),
];

fn soundex(text: &str) -> String {
    // A letter beyond ASCII is as a vowel.
    let digit = |letter: char| {
        *b"01230120022455012623010202".get(letter.to_ascii_lowercase() as usize - 'a' as usize).unwrap_or(&b'0')
    };
    let text = Encoding::Latin.admit(split_at(text, 8000).0);
    let mut letters = text.chars().take_while(|it| it.is_alphabetic());
    let Some(first) = letters.next() else { return "0000".into() };
    let (mut code, mut last) = (String::from(first.to_uppercase().next().unwrap_or(first)), digit(first));
    // Only as capitals do these two fail to part consonants that sound alike.
    for next in letters.filter(|letter| !matches!(letter, 'H' | 'W')).map(digit) {
        code.extend((next != b'0' && next != last).then_some(char::from(next)));
        last = next;
    }
    format!("{code:0<4.4}")
}

/// Of two codes.
fn difference(a: &str, b: &str) -> usize {
    let [(a_letter, a), (b_letter, b)] = [a, b].map(|code| split_at(code, 1));
    let has = |part: std::ops::Range<usize>| b.contains(&a[part]);
    let digits = match () {
        () if has(0..3) => 3,
        () if has(1..3) || has(0..2) => 2,
        () => (0..3).filter(|at| has(*at..at + 1)).count(),
    };
    usize::from(a_letter == b_letter) + digits
}

fn percent(share: f64) -> Value {
    Value::Integer((share * 100.0).round() as i64)
}

fn fuzzy(call: &Call, result: SqlType, measure: fn(&[Weight], &[Weight], Option<usize>) -> Value) -> Result<Function> {
    call.require(0..2, |it| it.is_text() && !it.is_max())?;
    call.require([2], SqlType::is_integer)?;
    let kind = call.collate(0..2)?;
    Ok(call.takes([SqlType::Text(kind), SqlType::Text(kind), SqlType::Int])?.by_characters(kind, result, move |it| {
        let [a, b] = [&it[0], &it[1]].map(|text| {
            let mut weights = Vec::new();
            kind.rules().weigh(text.text().trim_end_matches(' '), |_, weight| weights.push(weight));
            weights
        });
        Ok(measure(&a, &b, it.get(2).and_then(|most| usize::try_from(most.int()).ok())))
    }))
}

/// To swap two neighbours is one edit.
fn edits(a: &[Weight], b: &[Weight]) -> usize {
    let mut rows: [Vec<usize>; 3] = std::array::from_fn(|_| (0..=b.len()).collect());
    for i in 0..a.len() {
        rows.rotate_left(1);
        let [older, old, new] = &mut rows;
        new[0] = i + 1;
        for j in 0..b.len() {
            let is_swap = i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j];
            let changed = if is_swap { old[j].min(older[j - 1]) } else { old[j] } + 1;
            new[j + 1] = if a[i] == b[j] { old[j] } else { changed.min(old[j + 1] + 1).min(new[j] + 1) };
        }
    }
    rows[2][b.len()]
}

fn jaro_winkler(a: &[Weight], b: &[Weight]) -> f64 {
    let (reach, mut is_taken) = ((a.len().max(b.len()) / 2).saturating_sub(1), vec![false; b.len()]);
    let mut partner = |(i, letter): (usize, &Weight)| {
        let j = (i.saturating_sub(reach)..b.len().min(i + reach + 1)).find(|j| !is_taken[*j] && b[*j] == *letter)?;
        is_taken[j] = true;
        Some(j)
    };
    let partners: Vec<usize> = a.iter().enumerate().filter_map(&mut partner).collect();
    if partners.is_empty() {
        return f64::from(a.is_empty() && b.is_empty());
    }
    let moved = (0..b.len()).filter(|j| is_taken[*j]).zip(&partners).filter(|(j, partner)| j != *partner).count();
    let (matched, swaps) = (partners.len() as f64, (moved / 2) as f64);
    let jaro = (matched / a.len() as f64 + matched / b.len() as f64 + (matched - swaps) / matched) / 3.0;
    let prefix = a.iter().zip(b).take(4).take_while(|(a, b)| a == b).count();
    jaro + prefix as f64 * 0.1 * (1.0 - jaro)
}
