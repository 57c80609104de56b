//! Sets of columns, as bits.

use super::Column;

#[derive(Clone, Debug, Default)]
pub struct Set(Vec<u64>);

impl Set {
    pub fn insert(&mut self, column: Column) {
        if self.0.len() <= column / 64 {
            self.0.resize(column / 64 + 1, 0);
        }
        self.0[column / 64] |= 1 << (column % 64);
    }

    pub fn has(&self, column: Column) -> bool {
        self.word(column / 64) >> (column % 64) & 1 == 1
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|word| *word == 0)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(ours, theirs)| ours & theirs != 0)
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours &= !theirs);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = Column> {
        self.0.iter().enumerate().flat_map(|(index, word)| bits(*word).map(move |bit| index * 64 + bit))
    }

    fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }
}

/// The positions of the ones.
pub fn bits(word: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

impl Extend<Column> for Set {
    fn extend<T: IntoIterator<Item = Column>>(&mut self, columns: T) {
        columns.into_iter().for_each(|column| self.insert(column));
    }
}

impl FromIterator<Column> for Set {
    fn from_iter<T: IntoIterator<Item = Column>>(columns: T) -> Self {
        let mut set = Self::default();
        set.extend(columns);
        set
    }
}
