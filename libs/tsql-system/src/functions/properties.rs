//! The properties of objects, columns, indexes and types. One that does not apply to its subject is null.

use super::{Answer, Arguments, Outcome, Signature, Stop, answer, known};
use crate::catalog::Catalog;
use crate::item::Item;
use crate::types::TypeFacts;
use crate::views::constraints::columns_of;
use tsql_catalog::{Action, Constraint, Module, ModuleKind, ObjectKind, Rule};
use tsql_values::SqlError;

pub const FUNCTIONS: &[Signature] = &[
    Signature::new("OBJECTPROPERTY", "int text", "int", object_property),
    Signature {
        names: "OBJECTPROPERTYEX",
        parameters: "int text",
        result: Outcome::Property(extended_type),
        run: extended,
    },
    Signature::new("COLUMNPROPERTY", "int text text", "int", column_property),
    Signature::new("INDEXPROPERTY", "int text text", "int", index_property),
    Signature::new("INDEXKEY_PROPERTY", "int int int text", "int", key_property),
    Signature::new("TYPEPROPERTY", "text text", "int", type_property),
];

/// The properties that only ask what kind of object it is.
#[rustfmt::skip]
const KINDS: [(&str, &[&str]); 22] = [
    ("ISTABLE", &["U"]), ("ISUSERTABLE", &["U"]), ("ISVIEW", &["V"]), ("ISPROCEDURE", &["P"]), ("ISTRIGGER", &["TR"]),
    ("ISSCALARFUNCTION", &["FN"]), ("ISINLINEFUNCTION", &["IF"]), ("ISTABLEFUNCTION", &["IF", "TF"]),
    ("ISCONSTRAINT", &["PK", "UQ", "F", "C", "D"]), ("ISPRIMARYKEY", &["PK"]), ("ISUNIQUECNST", &["UQ"]),
    ("ISFOREIGNKEY", &["F"]), ("ISCHECKCNST", &["C"]), ("ISDEFAULTCNST", &["D"]), ("ISSEQUENCE", &["SO"]),
    ("ISEXECUTED", &["V", "P", "FN", "IF", "TF", "TR"]), ("ISDEFAULT", &[]), ("ISRULE", &[]), ("ISSYSTEMTABLE", &[]),
    ("ISEXTENDEDPROC", &[]), ("ISREPLPROC", &[]), ("ISQUEUE", &[]),
];

/// What no table here has or is.
#[rustfmt::skip]
const NEVER_OF_TABLES: [&str; 12] = [
    "TABLEHASACTIVEFULLTEXTINDEX", "TABLEHASCOLUMNSET", "TABLEHASROWGUIDCOL", "TABLEHASTEXTIMAGE", "TABLEHASTIMESTAMP",
    "TABLEHASVARDECIMALSTORAGEFORMAT", "TABLEISFAKE", "TABLEISLOCKEDONBULKLOAD", "TABLEISMEMORYOPTIMIZED",
    "TABLEISPINNED", "TABLETEMPORALTYPE", "TABLETEXTINROWLIMIT",
];

fn extended_type(property: &str) -> &'static str {
    match property {
        "BASETYPE" => "char(2)",
        "CARDINALITY" => "bigint",
        _ => "int",
    }
}

fn extended(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let item = known(catalog.by_id(arguments.number(0)?))?;
    match (arguments.capitals(1)?.as_str(), &item.object.kind) {
        ("BASETYPE", ObjectKind::Synonym(target)) => answer(known(catalog.by_name(target)?)?.1.kind()),
        ("BASETYPE", _) => answer(item.kind()),
        ("CARDINALITY", _) if item.is(&["U"]) => answer(catalog.inspector.count_rows(&catalog.database, &item.object)?),
        _ => object_property(catalog, arguments),
    }
}

fn object_property(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (item, property) = (known(catalog.by_id(arguments.number(0)?))?, arguments.capitals(1)?);
    if let Some((_, kinds)) = KINDS.iter().find(|(name, _)| *name == property) {
        return answer(item.is(kinds));
    }
    match (property.as_str(), item.constraint(), item.module()) {
        ("ISMSSHIPPED", ..) => answer(item.is_system()),
        ("SCHEMAID", ..) => answer(catalog.schema_id(item.schema())),
        ("OWNERID", ..) => answer(known(catalog.database.schema(item.schema()))?.owner),
        (_, Some(constraint), _) => constraint_property(catalog, &item, constraint, &property),
        (_, _, Some(module)) => module_property(&item, module, &property),
        _ if item.is(&["U"]) => table_property(catalog, &item, &property),
        _ => Err(Stop::Null),
    }
}

fn constraint_property(catalog: &Catalog, item: &Item, constraint: &Constraint, property: &str) -> Answer {
    let rule = &constraint.rule;
    answer(match property {
        "CNSTISDISABLED" | "CNSTISNOTTRUSTED" => !constraint.is_enforced,
        "CNSTISNOTREPL" => false,
        "CNSTISCOLUMN" => columns_of(catalog, item).len() == 1,
        "CNSTISCLUSTKEY" => matches!(rule, Rule::Key { is_clustered: true, .. }),
        "CNSTISNONCLUSTKEY" => matches!(rule, Rule::Key { is_clustered: false, .. }),
        "CNSTISDELETECASCADE" => matches!(rule, Rule::Foreign { on_delete: Action::Cascade, .. }),
        "CNSTISUPDATECASCADE" => matches!(rule, Rule::Foreign { on_update: Action::Cascade, .. }),
        _ => return Err(Stop::Null),
    })
}

fn fires_on(module: &Module, verb: &str) -> bool {
    matches!(&module.kind, ModuleKind::Trigger { events, .. } if events.iter().any(|event| event == verb))
}

fn module_property(item: &Item, module: &Module, property: &str) -> Answer {
    let is_trigger = item.is(&["TR"]);
    answer(match property {
        "EXECISANSINULLSON" | "ISANSINULLSON" => true,
        "EXECISQUOTEDIDENTON" | "ISQUOTEDIDENTON" => module.quoted_identifiers,
        "ISSCHEMABOUND" => module.is_schema_bound,
        "ISENCRYPTED" | "EXECISSTARTUP" | "EXECISWITHNATIVECOMPILATION" => false,
        "ISINDEXED" | "HASAFTERTRIGGER" | "HASINSTEADOFTRIGGER" if item.is(&["V"]) => false,
        "ISDETERMINISTIC" | "ISPRECISE" | "ISINDEXABLE" if module.is_schema_bound => return Err(unsupported(property)),
        "ISDETERMINISTIC" | "ISPRECISE" | "ISINDEXABLE" if !item.is(&["P", "TR"]) => false,
        "EXECISTRIGGERDISABLED" if is_trigger => matches!(module.kind, ModuleKind::Trigger { is_enabled: false, .. }),
        "EXECISAFTERTRIGGER" if is_trigger => true,
        "EXECISINSTEADOFTRIGGER" | "EXECISTRIGGERNOTFORREPL" if is_trigger => false,
        _ => match known(
            property.strip_prefix("EXECIS").and_then(|it| it.strip_suffix("TRIGGER")).filter(|_| is_trigger),
        )? {
            verb @ ("INSERT" | "UPDATE" | "DELETE") => fires_on(module, verb),
            order if order.starts_with("FIRST") || order.starts_with("LAST") => false,
            _ => return Err(Stop::Null),
        },
    })
}

fn unsupported(property: &str) -> Stop {
    SqlError::unsupported(format_args!("The property {property}")).into()
}

fn table_property(catalog: &Catalog, item: &Item, property: &str) -> Answer {
    let has = |kind| item.constraints().any(|constraint| constraint.kind() == kind);
    let triggers = || catalog.database.triggers(item.id()).filter_map(|trigger| trigger.module());
    let verb = ["INSERT", "UPDATE", "DELETE"].into_iter().find(|verb| property.contains(verb));
    let fired = || verb.map_or(0, |verb| triggers().filter(|trigger| fires_on(trigger, verb)).count());
    answer(match property {
        "TABLEHASPRIMARYKEY" => has("PK"),
        "TABLEHASUNIQUECNST" => has("UQ"),
        "TABLEHASFOREIGNKEY" => has("F"),
        "TABLEHASCHECKCNST" => has("C"),
        "TABLEHASDEFAULTCNST" => has("D"),
        "TABLEHASFOREIGNREF" => catalog.database.referring(item.id()).next().is_some(),
        "TABLEHASIDENTITY" => item.table().is_some_and(|table| table.identity.is_some()),
        "TABLEHASINDEX" | "ISINDEXED" => item.indexes().iter().any(|index| index.id > 0),
        "TABLEHASCLUSTINDEX" => item.indexes().iter().any(|index| index.id == 1),
        "TABLEHASNONCLUSTINDEX" => item.indexes().iter().any(|index| index.id > 1),
        "ISANSINULLSON" | "ISQUOTEDIDENTON" | "ISINDEXABLE" => true,
        "HASAFTERTRIGGER" => triggers().next().is_some(),
        "HASINSERTTRIGGER" | "HASUPDATETRIGGER" | "HASDELETETRIGGER" => fired() > 0,
        "TABLEHASINSERTTRIGGER" | "TABLEHASUPDATETRIGGER" | "TABLEHASDELETETRIGGER" => fired() > 0,
        "TABLEINSERTTRIGGERCOUNT" | "TABLEUPDATETRIGGERCOUNT" | "TABLEDELETETRIGGERCOUNT" => return answer(fired()),
        _ if property == "HASINSTEADOFTRIGGER" || NEVER_OF_TABLES.contains(&property) => false,
        _ => return Err(Stop::Null),
    })
}

/// Those that a type has wherever it is used.
fn size_property(facts: &TypeFacts, property: &str) -> Answer {
    match property {
        "PRECISION" => answer(facts.size()),
        "SCALE" => answer(facts.declared_scale()),
        "USESANSITRIM" => answer((facts.is_padded() && !facts.is_unicode()).then_some(true)),
        _ => Err(Stop::Null),
    }
}

/// Also of a parameter.
fn column_property(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (item, name, property) =
        (known(catalog.by_id(arguments.number(0)?))?, arguments.text(1)?, arguments.capitals(2)?);
    let (facts, id, is_nullable, is_computed, is_output) = match catalog.column_named(&item, name) {
        Some(it) => (TypeFacts::of(it.data_type), it.id, it.is_nullable, it.computed.is_some(), false),
        None => {
            let it = known(catalog.parameters(&item).into_iter().find(|it| catalog.is_same(&it.name, name)))?;
            (it.data_type, it.id as u32, true, false, it.is_output)
        }
    };
    match property.as_str() {
        "ALLOWSNULL" => answer(is_nullable),
        "COLUMNID" => answer(id),
        "ORDINAL" => answer(catalog.columns(&item).iter().position(|column| column.id == id).map(|place| place + 1)),
        "ISIDENTITY" => answer(item.is_identity(id)),
        "ISCOMPUTED" => answer(is_computed),
        "ISOUTPARAM" => answer(is_output),
        "CHARMAXLEN" => answer(facts.is_padded().then(|| facts.size())),
        "OCTETMAXLEN" => answer(facts.is_padded().then_some(facts.length)),
        "ISDETERMINISTIC" | "ISPRECISE" | "ISINDEXABLE" if is_computed => Err(unsupported(&property)),
        "ISINDEXABLE" => answer(facts.length > 0),
        "GENERATEDALWAYSTYPE"
        | "ISCOLUMNSET"
        | "ISCURSORTYPE"
        | "ISFULLTEXTINDEXED"
        | "ISHIDDEN"
        | "ISIDNOTFORREPL"
        | "ISROWGUIDCOL"
        | "ISSPARSE"
        | "ISXMLINDEXABLE" => answer(false),
        _ => size_property(&facts, &property),
    }
}

/// Also of statistics.
fn index_property(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (item, name) = (known(catalog.by_id(arguments.number(0)?))?, arguments.text(1)?);
    let (id, _, _, is_statistics) = known(item.statistics().into_iter().find(|it| catalog.is_same(it.1, name)))?;
    let index = item.indexes().into_iter().find(|index| index.id == id).unwrap_or_default();
    match arguments.capitals(2)?.as_str() {
        "INDEXID" => answer(index.id),
        "ISCLUSTERED" => answer(index.is_clustered),
        "ISUNIQUE" => answer(index.is_unique),
        "ISCOLUMNSTORE" | "ISPAGELOCKDISALLOWED" | "ISROWLOCKDISALLOWED" => answer(index.is_columnstore),
        "ISSTATISTICS" => answer(is_statistics),
        "INDEXDEPTH"
        | "INDEXFILLFACTOR"
        | "ISAUTOSTATISTICS"
        | "ISDISABLED"
        | "ISFULLTEXTKEY"
        | "ISHYPOTHETICAL"
        | "ISOPTIMIZEDFORSEQUENTIALKEY"
        | "ISPADINDEX" => answer(0),
        _ => Err(Stop::Null),
    }
}

fn key_property(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (item, id, place) = (known(catalog.by_id(arguments.number(0)?))?, arguments.number(1)?, arguments.number(2)?);
    let index = known(item.indexes().into_iter().find(|index| index.id.cast_signed() == id))?;
    let (_, (column, is_descending)) = known((1..).zip(index.columns).find(|(own, _)| *own == place))?;
    match arguments.capitals(3)?.as_str() {
        "COLUMNID" => answer(column),
        "ISDESCENDING" => answer(is_descending),
        _ => Err(Stop::Null),
    }
}

fn type_property(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let facts = known(catalog.type_by_name(arguments.text(0)?))?;
    match arguments.capitals(1)?.as_str() {
        "ALLOWSNULL" => answer(facts.is_nullable),
        "OWNERID" => answer(known(catalog.database.schemas.iter().find(|it| it.id == facts.schema_id))?.owner),
        property => size_property(&facts, property),
    }
}
