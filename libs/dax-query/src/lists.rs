//! Working on a list of contexts without doing the same work twice.

use dax_values::{ErrorKind, Result};
use indexmap::{IndexMap, IndexSet};
use std::hash::Hash;

pub type Map<K, V> = IndexMap<K, V, foldhash::fast::FixedState>;
pub type Set<K> = IndexSet<K, foldhash::fast::FixedState>;

/// The different keys, and which of them each is.
pub fn distinct<K: Eq + Hash>(keys: impl IntoIterator<Item = K>) -> (Set<K>, Vec<usize>) {
    let (mut found, mut last) = (Set::default(), 0);
    let place = |key| {
        // Neighbours are mostly alike, and comparing them is cheaper than hashing.
        if found.get_index(last) != Some(&key) {
            last = found.insert_full(key).0;
        }
        last
    };
    let places = keys.into_iter().map(place).collect();
    (found, places)
}

/// Has `work` answer for one item of each key.
pub fn once_each<'a, T, K: Eq + Hash, R: Clone>(
    items: &'a [T],
    key: impl Fn(&'a T) -> K,
    work: impl FnOnce(Vec<&'a T>) -> Result<Vec<R>>,
) -> Result<Vec<R>> {
    let (places, mut firsts) = (distinct(items.iter().map(key)).1, Vec::new());
    for (item, place) in items.iter().zip(&places) {
        if *place == firsts.len() {
            firsts.push(item);
        }
    }
    let results = work(firsts)?;
    Ok(if results.len() == items.len() { results } else { places.iter().map(|it| results[*it].clone()).collect() })
}

/// Has `work` answer for the items of each key together, given their positions.
pub fn by_kind<K: Eq + Hash, R>(
    keys: impl IntoIterator<Item = K>,
    mut work: impl FnMut(&K, &[usize]) -> Result<Vec<R>>,
) -> Result<Vec<R>> {
    let (kinds, places) = distinct(keys);
    let mut members = vec![Vec::new(); kinds.len()];
    places.iter().enumerate().for_each(|(position, place)| members[*place].push(position));
    let answer = |(kind, members): (&K, &Vec<usize>)| work(kind, members).map(Vec::into_iter);
    let mut results = kinds.iter().zip(&members).map(answer).collect::<Result<Vec<_>>>()?;
    Ok(places.iter().filter_map(|it| results[*it].next()).collect())
}

pub fn picked<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|it| items[*it].clone()).collect()
}

/// Finds the items for which a calculation fails, by halving the list.
pub fn each_or_error<T, R>(items: &[T], work: &impl Fn(&[T]) -> Result<Vec<R>>) -> Result<Vec<Result<R>>> {
    match work(items) {
        Ok(results) => Ok(results.into_iter().map(Ok).collect()),
        Err(error) if error.kind != ErrorKind::Value => Err(error),
        Err(error) if items.len() == 1 => Ok(vec![Err(error)]),
        Err(_) => {
            let (first, second) = items.split_at(items.len() / 2);
            Ok(each_or_error(first, work)?.into_iter().chain(each_or_error(second, work)?).collect())
        }
    }
}

/// Calls `visit` with each way of choosing one position below each size.
pub fn each_combination(sizes: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut chosen = vec![0; sizes.len()];
    while !sizes.contains(&0) {
        visit(&chosen);
        let Some(turning) = (0..sizes.len()).rfind(|it| chosen[*it] + 1 < sizes[*it]) else { return };
        chosen[turning] += 1;
        chosen[turning + 1..].fill(0);
    }
}

pub fn product(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product, it| product.saturating_mul(*it))
}
