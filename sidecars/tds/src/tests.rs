//! The wire's formats, with no socket. The clients' own tests are in e2e.

use crate::collation::{Collation, Dialect};
use crate::encoding::{self, Cell};
use crate::fault::Fault;
use crate::login::{self, Credentials, Login};
use crate::packets::{Wire, kind};
use crate::reading::Reader;
use crate::response::{Form, Response};
use crate::tls::Prelogin;
use crate::types::WireType;
use crate::{decoding, requests};
use futures::FutureExt;
use relational::session::{Column, Event, Request};
use relational::{TICKS_PER_DAY, Type, Value};

fn dialect(reads_utf8: bool) -> Dialect {
    Dialect { reads_utf8, collation: Collation::named("Latin1_General_100_BIN2_UTF8") }
}

fn column(data_type: Type, declared: &str) -> Column {
    let (name, collation) = Default::default();
    Column { name, data_type, declared: declared.into(), collation, is_nullable: true, is_identity: false }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn samples() -> Vec<(Column, Value)> {
    let samples = [
        (Type::Boolean, "bit", true.into()),
        (Type::UInt8, "tinyint", 255.into()),
        (Type::Int16, "smallint", (-32_768).into()),
        (Type::Int32, "int", i32::MIN.into()),
        (Type::Int64, "bigint", i64::MAX.into()),
        (Type::Float32, "real", 0.5.into()),
        (Type::Float64, "float", (-1e300).into()),
        (Type::Decimal(10, 4), "smallmoney", Value::Wide(-2_147_483_648)),
        (Type::Decimal(19, 4), "money", Value::Wide(-4_294_967_297)),
        (Type::Decimal(9, 2), "decimal(9,2)", Value::Wide(-999_999_999)),
        (Type::Decimal(38, 0), "numeric(38,0)", Value::Wide(10_i128.pow(38) - 1)),
        (Type::Guid, "uniqueidentifier", Vec::from_iter(0..16).into()),
        (Type::Date, "date", (-719_162).into()),
        (Type::Time, "time(7)", (TICKS_PER_DAY - 1).into()),
        (Type::Timestamp, "smalldatetime", (-600_000_000).into()),
        (Type::Timestamp, "datetime", (-30_000).into()),
        (Type::Timestamp, "datetime", 70_000.into()),
        (Type::Timestamp, "datetime2(3)", (-10_000).into()),
        (Type::OffsetTimestamp, "datetimeoffset(0)", Value::offset_timestamp(-10_000_000, -840)),
        (Type::Text, "char(6)", "é😀".into()),
        (Type::Text, "nvarchar(3)", "é😀".into()),
        (Type::Text, "varchar(max)", "".into()),
        (Type::Text, "nvarchar(max)", "long".repeat(9).into()),
        (Type::Binary, "binary(2)", vec![0, 1].into()),
        (Type::Binary, "varbinary(max)", vec![7; 20].into()),
    ];
    samples.map(|(data_type, declared, value)| (column(data_type, declared), value)).into()
}

fn typed(column: &Column, value: &Value) -> Vec<u8> {
    let (wire_type, mut bytes) = (WireType::of(column, dialect(true)), Vec::new());
    wire_type.write(&mut bytes);
    encoding::encode(wire_type, value.into(), &mut bytes).unwrap();
    bytes
}

fn call() -> Vec<u8> {
    let arguments = samples().into_iter().flat_map(|(column, value)| [vec![0, 1], typed(&column, &value)]).flatten();
    [4, 0, 0, 0, 0xFF, 0xFF, 10, 0, 0, 0].into_iter().chain(arguments).collect()
}

fn load() -> Vec<u8> {
    let (columns, row): (Vec<_>, Vec<_>) = samples().into_iter().unzip();
    let mut response = Response::default();
    response.dialect = dialect(true);
    [Event::Columns(columns), Event::Rows(vec![row; 2])].into_iter().try_for_each(|it| response.event(it)).unwrap();
    response.finish()
}

fn login() -> Vec<u8> {
    let mut body = vec![0; 94];
    body[27] = 0x10;
    body[56..60].copy_from_slice(&[94, 0, 4, 0]);
    body[68..72].copy_from_slice(&[98, 0, 2, 0]);
    [body, vec![102, 0, 0, 0], utf16("db"), vec![2, 9, 0, 0, 0, 3, 4, 0, 0, 0], utf16("tk"), vec![0xFF]].concat()
}

#[test]
fn every_type_survives_the_wire_and_so_does_its_null() {
    for (column, sample) in samples() {
        for value in [sample, Value::Null] {
            let bytes = typed(&column, &value);
            let mut input = Reader(&bytes);
            let (wire_type, read) = decoding::parameter(&mut input, "", dialect(true)).unwrap();
            assert_eq!((wire_type.column(String::new()), read, input.0), (column.clone(), value, &[][..]));
        }
    }
}

#[test]
fn collations_have_sql_servers_bytes() {
    assert_eq!(Collation::named("SQL_Latin1_General_CP1_CI_AS").0, [0x09, 0x04, 0xD0, 0x00, 0x34]);
    assert_eq!(dialect(true).announced().0, [0x09, 0x04, 0x00, 0x26, 0x00]);
}

#[test]
fn text_is_encoded_as_the_client_can_read_it() {
    let sent = |collation: &str, reads_utf8| {
        let column = Column { collation: Some(collation.into()), ..column(Type::Text, "varchar(9)") };
        let mut bytes = Vec::new();
        encoding::encode(WireType::of(&column, dialect(reads_utf8)), Cell::Text("€Ω"), &mut bytes).unwrap();
        bytes.split_off(2)
    };
    assert_eq!(sent("Latin1_General_100_BIN2_UTF8", true), "€Ω".as_bytes());
    assert_eq!(sent("Latin1_General_100_BIN2_UTF8", false), utf16("€Ω"));
    assert_eq!(sent("SQL_Latin1_General_CP1_CI_AS", true), b"\x80?");
}

#[test]
fn a_variant_is_what_it_holds() {
    let bytes = [0x62, 0, 0, 0, 0, 9, 0, 0, 0, 0x6C, 2, 5, 2, 0, 1, 1, 0, 0];
    let (wire_type, value) = decoding::parameter(&mut Reader(&bytes), "", dialect(true)).unwrap();
    assert_eq!((wire_type.column(String::new()).declared.as_str(), value), ("numeric(5,2)", Value::Wide(-257)));
}

#[test]
fn requests_are_read_whole() {
    let twice = [call(), vec![0xFF], call().split_off(4)].concat();
    assert_eq!(requests::read(kind::CALLS, &twice, dialect(true)).unwrap().len(), 2);
    let loaded = requests::read(kind::BULK_LOAD, &load(), dialect(true)).unwrap();
    assert!(matches!(&loaded[..], [Request::Load { rows, .. }] if rows.len() == 2));
    let commit = requests::read(kind::TRANSACTION, &[4, 0, 0, 0, 7, 0, 0, 1, 0, 0], dialect(true)).unwrap();
    assert_eq!(commit, [Request::Run("COMMIT TRANSACTION; BEGIN TRANSACTION;".into())]);
    let Login { database, credentials, .. } = Login::read(&login()).unwrap();
    assert!(database == "db" && matches!(credentials, Credentials::Token(token) if token == "tk"));
}

#[test]
fn a_value_outside_its_type_fails_the_request_alone() {
    let not_a_number = [&[0x6D, 8, 8][..], &f64::NAN.to_le_bytes()].concat();
    for bytes in [&not_a_number[..], &[0x28, 3, 0xFF, 0xFF, 0xFF], &[0x6A, 5, 1, 0, 2, 1, 10]] {
        let fault = decoding::parameter(&mut Reader(bytes), "@p", dialect(true)).unwrap_err();
        assert!(matches!(fault, Fault::Refused(message) if message.number == 8023));
    }
}

/// The token and status of each DONE, for events that make no other token.
fn ends(form: Form, calls: &[&[Event]]) -> Vec<(u8, u8)> {
    let mut response = Response::default();
    response.begin(form);
    for events in calls {
        response.begin_call();
        events.iter().try_for_each(|event| response.event(event.clone())).unwrap();
        response.end_call();
    }
    response.finish().chunks(13).map(|done| (done[0], done[1])).collect()
}

#[test]
fn only_the_last_done_says_that_nothing_follows() {
    let insert = Event::Done { verb: "INSERT".into(), count: Some(1), has_failed: false };
    let aborted = [Event::Entered, insert.clone(), Event::Returned(None)];
    assert_eq!(ends(Form::Batch, &[&[]]), [(0xFD, 0)]);
    assert_eq!(ends(Form::Batch, &[&[insert.clone(), insert.clone()]]), [(0xFD, 0x11), (0xFD, 0x10)]);
    assert_eq!(ends(Form::Silent, &[&[insert]]), [(0xFD, 0)]);
    assert_eq!(ends(Form::Calls, &[&aborted, &[]]), [(0xFF, 0x11), (0xFE, 0x83), (0xFE, 0)]);
}

#[test]
fn an_oversized_message_is_fatal() {
    let packet = [&[kind::LOGIN, 0, 0x10, 0, 0, 0, 0, 0][..], &[0; 4088]].concat();
    let mut wire = Wire::new(std::io::Cursor::new(packet.repeat(40)));
    assert!(matches!(wire.receive().now_or_never(), Some(Err(Fault::Fatal(_)))));
}

#[test]
fn no_damage_to_a_message_makes_its_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1433);
    let prelogin = vec![0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xFF, 1, 2, 3, 4, 5, 6, 1];
    let transaction = [vec![4, 0, 0, 0, 8, 0, 2], utf16("a"), vec![1, 5, 0]].concat();
    let variant =
        vec![4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x62, 0, 0, 0, 0, 11, 0, 0, 0, 0xE7, 7, 9, 4, 0, 0, 0, 2, 0, 65, 0];
    let packets = [&[1, 0, 0, 10, 0, 0, 0, 0, 1, 2][..], &[1, 1, 0, 9, 0, 0, 0, 0, 3]].concat();
    let table =
        [&[4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xF3, 0, 0, 0, 1, 0][..], &[0, 0, 0, 0, 0, 0, 0x30, 0, 0, 1, 7, 0]].concat();
    assert!(requests::read(kind::CALLS, &table, dialect(true)).is_ok());
    let seeds = [table, call(), load(), login(), prelogin, transaction, variant, packets];
    for round in 0..50_000 {
        let mut bytes = seeds[round % seeds.len()].clone();
        for _ in 0..random.usize(1..5) {
            let place = random.usize(..bytes.len());
            match random.u8(..8) {
                0 => bytes.truncate(place + 1),
                1 => bytes.insert(place, random.u8(..)),
                2 | 3 => bytes[place] = [0, 0x7F, 0x80, 0xFF][random.usize(..4)],
                _ => bytes[place] = random.u8(..),
            }
        }
        for kind in [kind::BATCH, kind::CALLS, kind::TRANSACTION, kind::BULK_LOAD] {
            requests::read(kind, &bytes, dialect(random.bool())).ok();
        }
        _ = (Login::read(&bytes), login::read_token(&bytes), Prelogin::read(&bytes));
        Wire::new(std::io::Cursor::new(bytes)).receive().now_or_never();
    }
}
