//! A client's messages as a session's requests.

use crate::collation::Dialect;
use crate::decoding;
use crate::fault::{Fault, Result};
use crate::packets::kind;
use crate::reading::{Reader, utf16};
use crate::tables::{self, within_limit};
use crate::types::{WireType, id};
use relational::session::{Argument, Request};

/// The procedures that can be called by number, from 1.
const NUMBERED: [&str; 15] = [
    "sp_cursor",
    "sp_cursoropen",
    "sp_cursorprepare",
    "sp_cursorexecute",
    "sp_cursorprepexec",
    "sp_cursorunprepare",
    "sp_cursorfetch",
    "sp_cursoroption",
    "sp_cursorclose",
    "sp_executesql",
    "sp_prepare",
    "sp_execute",
    "sp_prepexec",
    "sp_prepexecrpc",
    "sp_unprepare",
];

const ISOLATION_LEVELS: [&str; 5] =
    ["READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE", "SNAPSHOT"];

/// What parts one call from the next. The second says that the call before it is not to be run.
const NEXT_CALL: u8 = 0xFF;
const SKIP_CALL: u8 = 0xFE;

/// SQL Server's limit on parameters, and what `sp_prepexec` takes beside them.
const MAX_ARGUMENTS: usize = 2_103;

pub fn read(kind: u8, body: &[u8], dialect: Dialect) -> Result<Vec<Request>> {
    let mut input = Reader(body);
    if kind == kind::BULK_LOAD {
        return Ok(vec![tables::load(&mut input, dialect)?]);
    }
    let headers = input.u32()?.checked_sub(4).ok_or_else(|| Fault::malformed("a request has no headers"))?;
    input.bytes(headers as usize)?;
    match kind {
        kind::BATCH => Ok(vec![Request::Run(utf16(input.0)?)]),
        kind::CALLS => calls(&mut input, dialect),
        kind::TRANSACTION => Ok(vec![Request::Run(transaction(&mut input)?)]),
        _ => Err(Fault::malformed("a message came out of turn")),
    }
}

fn calls(input: &mut Reader, dialect: Dialect) -> Result<Vec<Request>> {
    let (mut calls, mut values) = (Vec::new(), 0);
    loop {
        let procedure = match input.u16()? {
            0xFFFF => {
                let name = NUMBERED.get(usize::from(input.u16()?).wrapping_sub(1));
                (*name.ok_or_else(|| Fault::malformed("no procedure has that number"))?).to_owned()
            }
            units => input.text(units.into())?,
        };
        // Its options only let a server save work: we may always send metadata, and never keep a plan.
        input.u16()?;
        let mut arguments = Vec::new();
        let separator = loop {
            let separator = input.skip_any(&[NEXT_CALL, SKIP_CALL]);
            if separator.is_some() || input.0.is_empty() {
                break separator;
            }
            if arguments.len() == MAX_ARGUMENTS {
                let text = "The incoming request has too many parameters. The server supports a maximum of 2100 \
                            parameters. Reduce the number of parameters and resend the request.";
                return Err(Fault::Refused(crate::fault::error(8003, 16, text)));
            }
            let argument = argument(input, dialect)?;
            values += argument.table.as_ref().map_or(1, |table| table.rows.len() * table.columns.len());
            within_limit(values)?;
            arguments.push(argument);
        };
        if separator == Some(SKIP_CALL) {
            return Err(Fault::unsupported("A call that is marked not to run"));
        }
        values += 1;
        within_limit(values)?;
        calls.push(Request::Call { procedure, arguments });
        if input.0.is_empty() {
            return Ok(calls);
        }
    }
}

fn argument(input: &mut Reader, dialect: Dialect) -> Result<Argument> {
    let (name, flags) = (input.short_text()?, input.u8()?);
    let [is_output, is_default, is_encrypted] = [1, 2, 8].map(|bit| flags & bit != 0);
    if is_encrypted {
        return Err(Fault::unsupported("An encrypted parameter"));
    }
    if input.skip_any(&[id::TABLE]).is_some() {
        let table = tables::parameter(input, dialect)?.filter(|_| !is_default);
        return Ok(Argument { column: WireType::Bit.column(name), value: None, is_output, table });
    }
    let (wire_type, value) = decoding::parameter(input, &name, dialect)?;
    Ok(Argument { column: wire_type.column(name), value: (!is_default).then_some(value), is_output, table: None })
}

/// A request to the transaction manager, as the statements that do the same.
fn transaction(input: &mut Reader) -> Result<String> {
    let statement = |verb: &str, input: &mut Reader| {
        let length = input.u8()?;
        Ok::<_, Fault>(match utf16(input.bytes(length.into())?)?.as_str() {
            "" => format!("{verb} TRANSACTION;"),
            name => format!("{verb} TRANSACTION [{}];", name.replace(']', "]]")),
        })
    };
    let begin = |input: &mut Reader| match input.u8()?.checked_sub(1).map(|it| ISOLATION_LEVELS.get(usize::from(it))) {
        None => statement("BEGIN", input),
        Some(Some(level)) => Ok(format!("SET TRANSACTION ISOLATION LEVEL {level}; {}", statement("BEGIN", input)?)),
        Some(None) => Err(Fault::malformed("there is no such isolation level")),
    };
    match input.u16()? {
        0 | 1 | 6 => Err(Fault::unsupported("A distributed transaction")),
        5 => begin(input),
        request @ (7 | 8) => {
            let end = statement(if request == 7 { "COMMIT" } else { "ROLLBACK" }, input)?;
            if input.u8()? & 1 == 0 { Ok(end) } else { Ok(format!("{end} {}", begin(input)?)) }
        }
        9 => statement("SAVE", input),
        other => Err(Fault::malformed(format_args!("the transaction manager has no request {other}"))),
    }
}
