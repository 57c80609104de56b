//! Drops what the project no longer has, and whatever stands in the way of a change to be put back afterwards.

use crate::deployment::Deployment;
use crate::order::sorted;
use crate::scripting::{self, LivePart};
use crate::unit::{Kind, PartRole, Unit, meanings};
use crate::{Result, tables};
use std::collections::{HashMap, HashSet};
use tsql_catalog::{Database, ModuleKind, ObjectKind};
use tsql_syntax::ast::ObjectName;
use tsql_syntax::quote;

type Names = HashSet<Vec<u8>>;

/// The names of what is about to change.
struct Upheaval<'a> {
    database: &'a Database,
    /// Objects that the project changes or removes.
    touched: Names,
    /// Likewise types, which have names of their own.
    types: Names,
    /// Tables that are made anew.
    rebuilt: Names,
    /// By table, the parts that the project adds or removes.
    parts: HashMap<Vec<u8>, Vec<&'a Unit>>,
}

impl Deployment<'_> {
    /// Returns what is to be put back.
    pub fn clear(&self, database: &Database, changed: &[Unit], removed: &[&Unit]) -> Result<Vec<Unit>> {
        let mut upheaval = Upheaval {
            database,
            touched: Names::new(),
            types: Names::new(),
            rebuilt: Names::new(),
            parts: HashMap::new(),
        };
        for unit in changed.iter().chain(removed.iter().copied()) {
            if unit.kind == Kind::Type {
                upheaval.types.insert(unit.name_key(database));
            } else if unit.kind.is_object() {
                upheaval.touched.insert(unit.name_key(database));
            } else if matches!(unit.kind, Kind::Part { .. }) {
                upheaval.parts.entry(unit.name_key(database)).or_default().push(unit);
            }
        }
        for unit in changed.iter().filter(|unit| matches!(unit.kind, Kind::Table { .. })) {
            let live = database.object(&unit.schema, &unit.name).and_then(|it| it.table());
            if live.is_some_and(|live| tables::additions(unit, self.old.get(&unit.key(database)), live).is_none()) {
                upheaval.rebuilt.insert(unit.name_key(database));
            }
        }
        let (modules, mut restored) = self.modules_in_the_way(&mut upheaval)?;
        restored.extend(self.drop_parts(&upheaval)?);
        for unit in sorted(modules, database).iter().rev() {
            self.remove(unit)?;
        }
        let is_replaced = |unit: &&Unit| matches!(unit.kind, Kind::Type | Kind::Synonym | Kind::User);
        let is_early = |unit: &&Unit| matches!(unit.kind, Kind::Table { .. } | Kind::Synonym);
        for unit in changed.iter().filter(is_replaced).chain(removed.iter().copied().filter(is_early)) {
            self.remove(unit)?;
        }
        Ok(restored)
    }

    /// Those to drop, and those of them to put back. A view of the project's is made again so that its columns follow.
    fn modules_in_the_way(&self, upheaval: &mut Upheaval) -> Result<(Vec<Unit>, Vec<Unit>)> {
        let database = upheaval.database;
        let (mut dropped, mut restored, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for object in database.objects.values() {
            let Some(module) = object.module() else { continue };
            let key = database.name_key(&object.schema, &object.name);
            let units = scripting::module(database, object).unwrap_or_default();
            let kind = match module.kind {
                ModuleKind::View => Kind::View,
                ModuleKind::Procedure => Kind::Procedure,
                ModuleKind::Trigger { .. } => Kind::Trigger,
                _ => Kind::Function,
            };
            let needs = units.first().map(|unit| unit.needs.clone()).unwrap_or_default();
            let live =
                Unit { needs, ..Unit::new(kind, &scripting::name_of(object), String::new(), &Default::default()) };
            let table =
                if let ModuleKind::Trigger { table, .. } = &module.kind { database.objects.get(table) } else { None };
            if upheaval.touched.contains(&key) {
                dropped.push(live);
            } else if table.is_some_and(|it| upheaval.rebuilt.contains(&database.name_key(&it.schema, &it.name))) {
                restored.extend(units);
            } else {
                let follows = module.is_schema_bound || self.old.contains_key(&live.key(database));
                others.push((live, units, follows));
            }
        }
        loop {
            let is_in_the_way = |(live, _, follows): &mut (Unit, _, bool)| {
                let names = |among| live.needs.iter().any(|name| upheaval.names(among, &live.schema, name));
                names(&upheaval.types) || (*follows && names(&upheaval.touched))
            };
            let found = Vec::from_iter(others.extract_if(.., is_in_the_way));
            if found.is_empty() {
                return Ok((dropped, restored));
            }
            for (live, units, _) in found {
                let key = live.key(database);
                let place = self
                    .project
                    .units
                    .iter()
                    .find(|it| it.kind == live.kind && it.key(database) == key)
                    .map(|it| &it.place);
                restored
                    .extend(units.into_iter().map(|unit| Unit { place: place.cloned().unwrap_or_default(), ..unit }));
                upheaval.touched.insert(live.name_key(database));
                dropped.push(live);
            }
        }
    }

    fn drop_parts(&self, upheaval: &Upheaval) -> Result<Vec<Unit>> {
        let database = upheaval.database;
        let tables = database.objects.values().filter_map(|object| Some((object, object.table()?)));
        let all = Vec::from_iter(tables.flat_map(|(object, table)| scripting::parts(database, object, table)));
        let (doomed, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|part| upheaval.dooms(&part.units[0]));
        // A foreign key holds on to the key that it refers to.
        let mut rekeyed = upheaval.rebuilt.clone();
        let is_key = |unit: &&Unit| matches!(role(unit), Some(PartRole::Primary | PartRole::Unique | PartRole::Index));
        rekeyed.extend(doomed.iter().map(|part| &part.units[0]).filter(is_key).map(|unit| unit.name_key(database)));
        let is_in_the_way = |LivePart { units, needs, .. }: &LivePart| {
            let among = if role(&units[0]) == Some(&PartRole::Foreign) { &rekeyed } else { &upheaval.touched };
            upheaval.rebuilt.contains(&units[0].name_key(database))
                || needs.iter().any(|name| upheaval.names(among, &units[0].schema, name))
        };
        let lifted = Vec::from_iter(others.into_iter().filter(is_in_the_way));
        let mut dropped = Vec::from_iter(doomed.iter().chain(&lifted));
        dropped.sort_by_key(|part| std::cmp::Reverse(part.units[0].kind.rank()));
        dropped.iter().try_for_each(|part| self.run_for(&part.units[0], &part.removal))?;
        Ok(lifted.into_iter().flat_map(|part| part.units).collect())
    }

    /// Drops the object that has the unit's name and kind, if there is one.
    pub fn remove(&self, unit: &Unit) -> Result<()> {
        let (database, name) = (self.database()?, unit.full_name());
        let object = database.object(&unit.schema, &unit.name);
        let is_made = |id: i32| (5..tsql_catalog::FIRST_FIXED_ROLE).contains(&id);
        let principal = database.principal(&unit.name).filter(|it| is_made(it.id));
        let what = match (&unit.kind, object.map(|it| &it.kind)) {
            (Kind::Table { .. }, Some(ObjectKind::Table(_))) if self.finds(unit, &name)? => {
                return Err(unit.place.loss(format_args!("dropping the table {name}")));
            }
            (Kind::Table { .. }, Some(ObjectKind::Table(_))) => format!("TABLE {name}"),
            (Kind::View, Some(_)) => format!("VIEW {name}"),
            (Kind::Function, Some(_)) => format!("FUNCTION {name}"),
            (Kind::Procedure, Some(_)) => format!("PROCEDURE {name}"),
            (Kind::Trigger, Some(_)) => format!("TRIGGER {name}"),
            (Kind::Synonym, Some(ObjectKind::Synonym(_))) => format!("SYNONYM {name}"),
            (Kind::Sequence { .. }, Some(ObjectKind::Sequence(_))) => format!("SEQUENCE {name}"),
            (Kind::Type, _) if database.user_type(&unit.schema, &unit.name).is_some() => format!("TYPE {name}"),
            (Kind::User, _) if principal.is_some() => format!("USER {}", quote(&unit.name)),
            // A role or a schema stays while it holds what was made by hand.
            (Kind::Role, _)
                if principal.is_some_and(|role| database.principals.iter().all(|it| !it.roles.contains(&role.id))) =>
            {
                format!("ROLE {}", quote(&unit.name))
            }
            (Kind::Schema { .. }, _)
                if database.schema(&unit.name).is_some_and(|schema| is_made(schema.id))
                    && database.objects.values().all(|it| !database.collation.is_same(&it.schema, &unit.name)) =>
            {
                format!("SCHEMA {}", quote(&unit.name))
            }
            _ => return Ok(()),
        };
        self.run_for(unit, &format!("DROP {what}"))
    }
}

impl Upheaval<'_> {
    fn names(&self, among: &Names, home: &str, name: &ObjectName) -> bool {
        meanings(self.database, home, name).iter().any(|key| among.contains(key))
    }

    /// Whether the project removes this part, or adds one that takes its place.
    fn dooms(&self, live: &Unit) -> bool {
        let is_same = |a: &String, b: &String| self.database.collation.is_same(a, b);
        let mut rivals = self.parts.get(&live.name_key(self.database)).into_iter().flatten();
        rivals.any(|rival| match (&rival.kind, &live.kind) {
            (Kind::Part { name: Some(a), .. }, Kind::Part { name: Some(b), .. }) if is_same(a, b) => true,
            _ => match (role(rival), role(live)) {
                (Some(PartRole::Primary), Some(PartRole::Primary)) => true,
                (Some(PartRole::Default { column: a, .. }), Some(PartRole::Default { column: b, .. })) => is_same(a, b),
                _ => false,
            },
        })
    }
}

fn role(unit: &Unit) -> Option<&PartRole> {
    if let Kind::Part { role, .. } = &unit.kind { Some(role) } else { None }
}
