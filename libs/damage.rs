//! For the parsers' tests, which each include this file: valid texts with a little damage, the same in every run.

/// What is never closed, letters of several bytes, and numbers that fit no type.
const AWKWARD: [&str; 18] = [
    "",
    "'",
    "\"",
    "(",
    "[",
    "{",
    "/*",
    "//",
    "\\",
    "\n",
    "\t",
    "\0",
    "é",
    "€",
    "\u{a0}",
    "$",
    "0x",
    "9999999999999999999",
];

/// In each, up to three stretches are replaced by a piece of any valid text, or by something awkward.
pub fn damaged(valid: &[&str], count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = Vec::from_iter(valid.iter().flat_map(|it| it.split_inclusive([' ', '\n', '(', ')', ',', '.'])));
    let mut texts = Vec::from_iter(valid.iter().cycle().take(count).map(|it| it.to_string()));
    for text in &mut texts {
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + [0, 0, 1, 1, 8, 10_000][random.usize(..6)]);
            let from = if random.u8(..4) == 0 { &AWKWARD[..] } else { &pieces };
            text.replace_range(start..end, from[random.usize(..from.len())]);
        }
    }
    texts
}
