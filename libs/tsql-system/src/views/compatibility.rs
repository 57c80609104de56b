//! The views of SQL Server 2000.

use super::security::BUILT_IN_DATE;
use super::{View, each, each_of};
use crate::catalog::Catalog;
use crate::listing::{Row, joined, row};
use crate::types::TypeFacts;
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("sysobjects", &[OBJECT], objects),
    View::new("syscolumns", &[COLUMN], columns),
    View::new("systypes", &[TYPE], types),
    View::new("syscomments", &[COMMENT], comments),
    View::new("sysusers", &[USER], users),
    View::new("sysdatabases", &[DATABASE], databases),
];

/// The old number of each type that has one.
#[rustfmt::skip]
const USER_TYPES: [(&str, i16); 20] = [
    ("char", 1), ("varchar", 2), ("binary", 3), ("varbinary", 4), ("tinyint", 5), ("smallint", 6), ("int", 7),
    ("float", 8), ("numeric", 10), ("money", 11), ("datetime", 12), ("bit", 16), ("sysname", 18), ("text", 19),
    ("image", 20), ("smallmoney", 21), ("smalldatetime", 22), ("real", 23), ("decimal", 24), ("timestamp", 80),
];

impl TypeFacts {
    /// As on SQL Server, an id that is too large for these views is null.
    fn short_id(&self) -> Option<i16> {
        self.user_id.try_into().ok()
    }

    pub fn old_id(&self) -> i16 {
        USER_TYPES.iter().find(|(name, _)| *name == self.name).map_or(0, |(_, id)| *id)
    }

    fn old_size(&self) -> Option<i16> {
        self.size().try_into().ok()
    }
}

const OBJECT: &str = "name sysname, id int, xtype code(2), uid smallint?, info smallint?=0, \
    status|base_schema_ver|replinfo int?=0, parent_obj int, crdate datetime, ftcatid smallint?=0, \
    schema_ver|stats_schema_ver int?=0, type code(2)?, userstat|sysstat|indexdel smallint?=0, refdate datetime, \
    version|deltrig|instrig|updtrig|seltrig|category int?=0, cache smallint?=0";

fn objects(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.items(), |item| {
        let (kind, created) = (item.kind(), item.object.created);
        let old_kind = if item.is(&["PK", "UQ"]) { "K" } else { kind };
        row![item.name(), item.id(), kind, catalog.schema_id(item.schema()), item.parent(), created, old_kind, created]
    })
}

const COLUMN: &str = "name sysname?, id int, xtype tinyint, typestat tinyint?, xusertype smallint?, length smallint, \
    xprec|xscale tinyint, colid smallint?, xoffset smallint?=0, bitpos|reserved tinyint?=0, colstat smallint?, \
    cdefault int, domain int=0, number smallint?, colorder smallint?, autoval varbinary(8000)=NULL, \
    offset smallint?=0, collationid int=NULL, language int?=0, status tinyint?, type tinyint, usertype smallint?, \
    printfmt varchar(255)=NULL, prec smallint?, scale int?, iscomputed|isoutparam|isnullable int?, collation sysname?, \
    tdscollation binary(5)=NULL";

/// A procedure's parameters are here too.
fn columns(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        let describe = |name: &str, id: usize, it: &TypeFacts, default, flags: [bool; 4]| {
            let [is_identity, is_computed, is_output, is_nullable] = flags;
            let status = 128 * u8::from(is_identity) + 64 * u8::from(is_output) + 8 * u8::from(is_nullable);
            let start =
                row![name, item.id(), it.system_id, !is_nullable, it.short_id(), it.length, it.precision, it.scale];
            let middle =
                row![id, is_identity, default, item.is(&["P"]), id, status, it.storage_code(is_nullable), it.old_id()];
            [start, middle, row![it.old_size(), it.declared_scale(), is_computed, is_output, is_nullable, it.collation]]
                .concat()
        };
        let mut rows = Vec::new();
        for it in catalog.columns(&item).iter() {
            let flags = [item.is_identity(it.id), it.computed.is_some(), false, it.is_nullable];
            let default = item.default_of(it.id).map_or(0, |constraint| constraint.id);
            rows.push(describe(&it.name, it.id as usize, &catalog.type_of(it), default, flags));
        }
        let parameters = catalog.parameters(&item).into_iter();
        rows.extend(
            parameters.map(|it| describe(&it.name, it.id, &it.data_type, 0, [false, false, it.is_output, true])),
        );
        rows
    })
}

const TYPE: &str = "name sysname, xtype tinyint, status tinyint?, xusertype smallint?, length smallint, \
    xprec|xscale tinyint, tdefault|domain int=0, uid smallint?, reserved smallint?=0, collationid int=NULL, \
    usertype smallint?, variable bit, allownulls bit?, type tinyint, printfmt varchar(255)=NULL, prec smallint?, \
    scale tinyint?, collation sysname?";

fn types(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.types(), |it| {
        let start = row![
            it.name,
            it.system_id,
            !it.is_nullable,
            it.short_id(),
            it.length,
            it.precision,
            it.scale,
            it.schema_id
        ];
        let traits =
            row![it.old_id(), it.base.contains("var") && it.is_padded(), it.is_nullable, it.storage_code(false)];
        [start, traits, row![it.old_size(), it.declared_scale(), it.collation]].concat()
    })
}

const COMMENT: &str = "id int, number smallint?, colid smallint, status smallint=0, ctext varbinary(8000)=NULL, \
    texttype smallint?=2, language smallint?=0, encrypted|compressed bit=0, text nvarchar(4000)?";

fn comments(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.items(), |item| {
        let text = catalog.definition(&item).unwrap_or_default();
        let pieces = crate::procedures::pieces(&text, 4000).zip(1..);
        pieces.map(|(piece, place)| row![item.id(), item.is(&["P"]), place, piece]).collect::<Vec<_>>()
    })
}

const USER: &str = "uid smallint?, status smallint?=0, name sysname, sid varbinary(85)?, roles varbinary(2048)=NULL, \
    createdate|updatedate datetime, altuid smallint=NULL, password varbinary(256)=NULL, gid smallint?, \
    environ varchar(255)=NULL, hasdbaccess|islogin int?, isntname|isntgroup|isntuser int?=0, issqluser int?, \
    isaliased int?=0, issqlrole int?, isapprole int?=0";

fn users(catalog: &Catalog) -> Result<Vec<Row>> {
    each(&catalog.database.principals, |it| {
        let is_role = it.kind == 'R';
        let traits = row![
            if is_role { it.id } else { 0 },
            !is_role && !(2..=4).contains(&it.id),
            !is_role,
            it.kind == 'S',
            is_role
        ];
        joined(row![it.id, it.name, it.sid, BUILT_IN_DATE, BUILT_IN_DATE], traits)
    })
}

const DATABASE: &str = "name sysname, dbid smallint?, sid varbinary(85)=NULL, mode smallint?=0, status|status2 int?=0, \
    crdate datetime, reserved datetime=NULL, category int?=0, cmptlevel tinyint=160, filename nvarchar(260)=NULL, \
    version smallint=NULL";

fn databases(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.databases()?, |(id, name, _)| row![name, id, BUILT_IN_DATE])
}
