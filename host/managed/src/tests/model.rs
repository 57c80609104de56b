//! Random transactions against a model, with savepoints, clones, time travel, publishing and reopening.

use super::*;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
struct Model {
    tables: BTreeMap<TableId, Modelled>,
    entries: BTreeMap<String, String>,
}

/// The first column is a number that is never repeated, whether or not it has a key.
#[derive(Clone)]
struct Modelled {
    definition: TableDefinition,
    rows: BTreeMap<i64, BTreeMap<u32, Value>>,
}

struct Run {
    fixture: Fixture,
    random: fastrand::Rng,
    space: Space,
    model: Model,
    history: Vec<(i64, Model)>,
    last: i64,
}

impl Modelled {
    fn under(&self, definition: &TableDefinition) -> Vec<Row> {
        let row = |values: &BTreeMap<u32, Value>| {
            definition.columns.iter().map(|column| values.get(&column.id).cloned().unwrap_or_default()).collect()
        };
        self.rows.values().map(row).collect()
    }
}

fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.iter_mut().for_each(|row| _ = row.pop());
    rows.sort_by_key(|row| number(&row[0]));
    rows
}

impl Run {
    fn fresh(&mut self) -> i64 {
        self.last += 1;
        self.last
    }

    fn values(&mut self, definition: &TableDefinition, key: i64) -> BTreeMap<u32, Value> {
        let values = definition.columns.iter().map(|column| match column.data_type {
            _ if column.id == 1 => key.into(),
            _ if self.random.u8(..5) == 0 => Value::Null,
            Type::Text => "x".repeat(self.random.usize(..30)).into(),
            _ => self.random.i64(..).into(),
        });
        definition.columns.iter().map(|column| column.id).zip(values).collect()
    }

    fn write(&mut self, it: &Connection, id: TableId, table: &mut Modelled) {
        let (modulus, count) = (self.random.i64(1..60), [0, 1, 1, 1, 1, 3, 40, 200, 400][self.random.usize(..9)]);
        let rest = self.random.i64(..modulus).rem_euclid(modulus * 2);
        let is_hit = |key: i64| if modulus < 4 { key % 4 != rest } else { key % modulus == rest };
        let (hit, updates) = (Vec::from_iter(table.rows.keys().copied().filter(|it| is_hit(*it))), self.random.bool());
        let keys = Vec::from_iter(hit.iter().copied().filter(|_| updates).chain((0..count).map(|_| self.fresh())));
        let added = keys.into_iter().map(|key| (key, self.values(&table.definition, key))).collect();
        let added = Modelled { definition: table.definition.clone(), rows: added };
        let (deleted, mut rows) = (ids(it, id, is_hit), added.under(&table.definition));
        let staying = table.under(&table.definition).into_iter().find(|row| !is_hit(number(&row[0])));
        if let Some(again) = staying.filter(|_| !table.definition.unique.is_empty() && self.random.u8(..4) == 0) {
            let expected = Fault::Duplicate { table: id, key: "pk".into(), values: vec![again[0].clone()] };
            rows.push(again);
            return assert_eq!(write(it, id, &deleted, rows), Err(expected));
        }
        write(it, id, &deleted, rows).unwrap();
        table.rows.retain(|key, _| !is_hit(*key));
        table.rows.extend(added.rows);
    }

    fn alter(&mut self, table: &mut Modelled) {
        let TableDefinition { columns, unique, published_as, .. } = &mut table.definition;
        let id = self.fresh();
        match self.random.u8(..5) {
            0 if columns.len() > 1 => _ = columns.remove(self.random.usize(1..columns.len())),
            1 if unique.is_empty() => *unique = keyed(Contention::Row).unique,
            1 => unique.clear(),
            2 => *published_as = Some(format!("s{}/t{id}", id % 2)),
            kind => {
                columns.push(column(id as u32, &format!("c{id}"), [Type::Text, Type::Int64][usize::from(kind % 2)]))
            }
        }
    }

    fn step(&mut self, it: &Connection) {
        let (choice, name) = (self.random.u8(..100), Some(format!("s0/t{}", self.fresh())));
        let picked = self.random.choice(&self.model.tables).map(|(id, table)| (*id, table.clone()));
        let has_room = self.model.tables.len() < 3;
        let Some((mut id, mut table)) = picked.filter(|_| choice > 1 || !has_room) else {
            let contention = [Contention::Row, Contention::Table][self.random.usize(..2)];
            let definition =
                TableDefinition { published_as: name, ..[plain, keyed][self.random.usize(..2)](contention) };
            let id = it.create_table(&self.space, &definition).unwrap();
            self.model.tables.insert(id, Modelled { definition, rows: BTreeMap::new() });
            return;
        };
        match choice {
            2 if !has_room => {
                self.model.tables.remove(&id);
                return it.drop_table(id).unwrap();
            }
            3 => {
                it.truncate_table(id).unwrap();
                table.rows.clear();
            }
            4..8 if has_room => {
                let past = self.random.choice(&self.history).filter(|_| self.space == item());
                let past = past.and_then(|(time, model)| Some((*time, model.tables.get(&id)?.rows.clone())));
                table.definition.published_as = name;
                id = it.clone_table(id, past.as_ref().map(|past| past.0), &table.definition).unwrap();
                table.rows = past.map_or(table.rows, |past| past.1);
            }
            8..14 => {
                self.alter(&mut table);
                it.alter_table(id, &table.definition).unwrap();
            }
            14..20 => {
                let (key, value) = (self.random.u8(..5).to_string(), name.filter(|_| self.random.bool()));
                it.put(&self.space, &key, value.as_deref()).unwrap();
                self.model.entries.remove(&key);
                self.model.entries.extend(value.map(|value| (key, value)));
            }
            _ => self.write(it, id, &mut table),
        }
        self.model.tables.insert(id, table);
    }

    fn transact(&mut self, it: &Connection) {
        it.begin().unwrap();
        let (initial, mut savepoints) = (self.model.clone(), Vec::new());
        for _ in 0..[1, 1, 2, 8][self.random.usize(..4)] {
            match self.random.u8(..8) {
                0 | 1 => savepoints.push((it.savepoint().unwrap(), self.model.clone())),
                2 if !savepoints.is_empty() => {
                    savepoints.truncate(self.random.usize(1..=savepoints.len()));
                    let (savepoint, model) = savepoints.last().unwrap().clone();
                    it.roll_back_to(savepoint).unwrap();
                    self.model = model;
                }
                3 => it.refresh().unwrap(),
                _ => {}
            }
            self.step(it);
        }
        self.check(it, &self.model);
        if self.random.u8(..8) == 0 {
            self.model = initial;
            return it.roll_back().unwrap();
        }
        self.fixture.pass(DAY / 2);
        it.commit().unwrap();
        self.history.push((self.fixture.job.now(), self.model.clone()));
        self.history.retain(|(time, _)| *time > self.fixture.job.now() - 29 * DAY);
    }

    fn check(&self, it: &Connection, model: &Model) {
        for (id, table) in &model.tables {
            assert_eq!(sorted(read_at(it, *id, None).unwrap()), table.under(&table.definition));
            assert_eq!(it.count_rows(*id), Ok(table.rows.len() as u64));
        }
        let keys = Vec::from_iter(it.keys(&self.space).unwrap().into_iter().map(|(key, _)| key));
        let values = it.get(&self.space, &keys).unwrap().into_iter().flatten();
        assert_eq!(BTreeMap::from_iter(keys.into_iter().zip(values)), model.entries);
    }

    fn check_the_past(&mut self) {
        let Some((time, then)) = self.random.choice(&self.history) else { return };
        let it = self.fixture.begin();
        for (id, table) in &self.model.tables {
            match (read_at(&it, *id, Some(*time)), then.tables.get(id)) {
                (rows, Some(then)) => assert_eq!(sorted(rows.unwrap()), then.under(&table.definition)),
                (rows, None) => assert_fails(rows, "did not exist"),
            }
        }
    }

    fn check_published(&self) {
        let (cx, root) = (self.fixture.job.context(), self.fixture.directory("Tables"));
        self.fixture.store.publish(&cx, "a", &root).unwrap();
        for table in self.model.tables.values() {
            let directory = root.child(table.definition.published_as.as_ref().unwrap()).unwrap();
            let mut rows = publishing::read(&self.fixture, &directory);
            rows.sort_by_key(|row| number(&row[0]));
            assert_eq!(rows, table.under(&table.definition));
        }
    }
}

fn run(seed: u64, space: Space) -> Run {
    let (fixture, random) = (Fixture::new(), fastrand::Rng::with_seed(seed));
    Run { fixture, random, space, model: Model::default(), history: Vec::new(), last: 10 }
}

/// More seeds make a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("MUSLIN_SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn an_item_follows_the_model() {
    for seed in seeds() {
        println!("seed {seed}");
        let mut run = run(seed, item());
        for _ in 0..6 {
            let (it, reader, then) = (run.fixture.connect(), run.fixture.begin(), run.model.clone());
            for _ in 0..20 {
                run.transact(&it);
                run.check_the_past();
            }
            run.check(&reader, &then);
            drop(reader);
            run.check_published();
            if run.random.bool() {
                run.fixture.reopen();
            }
        }
        run.fixture.store.remove("a").unwrap();
        run.fixture.reopen();
        run.check(&run.fixture.begin(), &Model::default());
        assert_eq!(run.fixture.files(), 0);
    }
}

#[test]
fn a_temporary_space_follows_the_model() {
    for seed in seeds() {
        let mut run = run(seed, Space::Temporary);
        let it = run.fixture.connect();
        (0..80).for_each(|_| run.transact(&it));
        assert_eq!(run.fixture.files(), 0);
    }
}
