//! Property bags. A key that starts with `$` may be a JSON path.

use crate::function::some;
use crate::{Bag, Function, Value};
use indexmap::IndexSet;
use std::rc::Rc;

pub const FUNCTIONS: &[Function] = &[
    Function::new("parse_json todynamic parsejson toobject", "any -> dynamic", |a| match a.any(0) {
        Value::String(text) if !text.is_empty() => Value::from_json(text).or_else(|| some(a.any(0))),
        other => Some(other.clone()).filter(|it| !it.is_empty()),
    }),
    Function::new("extract_json extractjson", "string string -> string", |a| {
        let keys =
            Value::json_path(a.text(0)).or_else(|| a.fail(format_args!("'{}' is not a JSON path", a.text(0))))?;
        some(Value::from_json(a.text(1))?.at(&keys)?.text())
    }),
    Function::new("dynamic_to_json", "dynamic -> string", |a| some(sorted(a.any(0)).json())),
    Function::new("bag_pack pack pack_dictionary", "any* -> dynamic", |a| match a.values.as_chunks() {
        (pairs, []) => some(first_of_each(pairs.iter().map(|[key, value]| (key.text().into_owned(), value.clone())))),
        _ => a.fail("every key needs a value"),
    }),
    Function::new("bag_keys", "dynamic -> dynamic", |a| Some(Value::array(a.bag(0)?.keys().cloned()))),
    Function::new("bag_has_key", "dynamic string -> bool", |a| some(a.any(0).at(&keys(a.text(1))).is_some())),
    Function::new("bag_merge", "dynamic dynamic dynamic* -> dynamic", |a| {
        some(first_of_each(a.values.iter().filter_map(Value::as_bag).flat_map(Bag::clone)))
    }),
    Function::new("bag_remove_keys", "dynamic dynamic -> dynamic", |a| {
        let mut bag = Value::from(a.bag(0)?.clone());
        a.array(1)?.iter().filter_map(Value::as_str).for_each(|key| _ = change(&mut bag, &keys(key), None));
        Some(bag)
    }),
    Function::new("bag_set_key", "dynamic string any -> dynamic", |a| {
        let mut bag = Value::from(a.bag(0)?.clone());
        change(&mut bag, &keys(a.text(1)), Some(a.any(2))).map(|()| bag)
    }),
    Function::new("bag_zip", "dynamic dynamic -> dynamic", |a| {
        let entry = |(index, key): (usize, &Value)| Some((key.as_str()?.to_owned(), a.any(1).get(&index.into())));
        Some(Value::bag(a.array(0)?.iter().enumerate().filter_map(entry)))
    }),
    Function::new("treepath", "dynamic -> dynamic", |a| {
        let mut paths = IndexSet::new();
        list_paths(a.any(0), "", &mut paths);
        Some(Value::array(paths))
    }),
];

fn first_of_each(entries: impl Iterator<Item = (String, Value)>) -> Bag {
    let mut bag = Bag::new();
    entries.for_each(|(key, value)| _ = bag.entry(key).or_insert(value));
    bag
}

fn keys(key: &str) -> Vec<Value> {
    Value::json_path(key).filter(|it| !it.is_empty()).unwrap_or_else(|| vec![key.into()])
}

/// Sets what a path leads to, or removes it.
fn change(target: &mut Value, path: &[Value], new: Option<&Value>) -> Option<()> {
    let (Value::Bag(bag), [Value::String(key), rest @ ..]) = (target, path) else { return None };
    let bag = Rc::make_mut(bag);
    match (rest, new) {
        ([], Some(value)) => _ = bag.insert(key.clone(), value.clone()),
        ([], None) => _ = bag.shift_remove(key),
        (_, Some(_)) => change(bag.entry(key.clone()).or_insert_with(|| Bag::new().into()), rest, new)?,
        (_, None) => change(bag.get_mut(key)?, rest, new)?,
    }
    Some(())
}

fn sorted(value: &Value) -> Value {
    match value {
        Value::Array(all) => Value::array(all.iter().map(sorted)),
        Value::Bag(bag) => Value::bag(Bag::clone(bag).sorted_by(|a, _, b, _| a.cmp(b)).map(|it| (it.0, sorted(&it.1)))),
        other => other.clone(),
    }
}

fn list_paths(value: &Value, prefix: &str, paths: &mut IndexSet<String>) {
    let elements = value.as_array().into_iter().flatten().map(|it| (format!("{prefix}[0]"), it));
    let entries = value.as_bag().into_iter().flatten().map(|(key, it)| (format!("{prefix}['{key}']"), it));
    for (path, child) in elements.chain(entries) {
        paths.insert(path.clone());
        list_paths(child, &path, paths);
    }
}
