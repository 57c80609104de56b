//! Hints on tables and queries.

use super::Parser;
use crate::Result;
use crate::ast::QueryOptions;
use crate::lexer::Kind;

/// Two hints of one of these three kinds conflict, unless they are the same hint.
const ISOLATIONS: [&str; 7] =
    ["NOLOCK", "READUNCOMMITTED", "READCOMMITTED", "READCOMMITTEDLOCK", "REPEATABLEREAD", "SERIALIZABLE", "HOLDLOCK"];
const GRAINS: [&str; 4] = ["ROWLOCK", "PAGLOCK", "TABLOCK", "TABLOCKX"];
const MODES: [&str; 2] = ["UPDLOCK", "XLOCK"];

const OTHER_HINTS: [&str; 9] = [
    "FORCESCAN",
    "IGNORE_CONSTRAINTS",
    "IGNORE_TRIGGERS",
    "KEEPDEFAULTS",
    "KEEPIDENTITY",
    "NOEXPAND",
    "NOWAIT",
    "READPAST",
    "SNAPSHOT",
];

fn is_table_hint(word: &str) -> bool {
    [&ISOLATIONS[..], &GRAINS, &MODES, &OTHER_HINTS].iter().any(|hints| hints.contains(&word))
}

/// The one name of a hint that has two.
pub(super) fn canonical(hint: &str) -> &str {
    match hint {
        "READUNCOMMITTED" => "NOLOCK",
        "HOLDLOCK" => "SERIALIZABLE",
        _ => hint,
    }
}

fn are_in_conflict(hints: &[String]) -> bool {
    let mut distinct: Vec<_> = hints.iter().map(|hint| canonical(hint)).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let count = |kind: &[&str]| distinct.iter().filter(|hint| kind.contains(hint)).count();
    let (isolations, grains, modes) = (count(&ISOLATIONS), count(&GRAINS), count(&MODES));
    isolations > 1 || grains > 1 || modes > 1 || (distinct.contains(&"NOLOCK") && grains + modes > 0)
}

/// The query hints that take nothing.
const PLAIN_HINTS: [&str; 26] = [
    "CONCAT UNION",
    "DISABLE EXTERNALPUSHDOWN",
    "DISABLE SCALEOUTEXECUTION",
    "DISABLE_OPTIMIZED_PLAN_FORCING",
    "EXPAND VIEWS",
    "FORCE DISTRIBUTED PLAN",
    "FORCE EXTERNALPUSHDOWN",
    "FORCE ORDER",
    "FORCE SCALEOUTEXECUTION",
    "FORCE SINGLE NODE PLAN",
    "HASH GROUP",
    "HASH JOIN",
    "HASH UNION",
    "IGNORE_NONCLUSTERED_COLUMNSTORE_INDEX",
    "KEEP PLAN",
    "KEEPFIXED PLAN",
    "LOOP JOIN",
    "MERGE JOIN",
    "MERGE UNION",
    "NO_PERFORMANCE_SPOOL",
    "OPTIMIZE FOR UNKNOWN",
    "ORDER GROUP",
    "PARAMETERIZATION FORCED",
    "PARAMETERIZATION SIMPLE",
    "RECOMPILE",
    "ROBUST PLAN",
];

/// SQL Server's.
const MAX_RECURSION: u32 = 32767;

impl Parser<'_> {
    /// Whether a hint without `WITH` is next, as in `t (NOLOCK)`.
    pub(super) fn is_bare_hint(&self) -> bool {
        self.is("(") && is_table_hint(self.ahead(1).key) && matches!(self.ahead(2).key, ")" | ",")
    }

    /// Empty unless they are next.
    pub(super) fn table_hints(&mut self) -> Result<Vec<String>> {
        if self.eat("HOLDLOCK") {
            return Ok(vec!["HOLDLOCK".to_owned()]);
        }
        if !(self.is_bare_hint() || (self.is("WITH (") && self.eat("WITH"))) {
            return Ok(Vec::new());
        }
        self.bracketed(|parser| {
            let mut hints = Vec::new();
            loop {
                hints.extend(parser.table_hint()?);
                // The commas are optional.
                if !parser.eat(",") && !parser.is_word() {
                    break;
                }
            }
            if are_in_conflict(&hints) {
                Err(parser.error(1047, "Conflicting locking hints specified."))
            } else {
                Ok(hints)
            }
        })
    }

    fn table_hint(&mut self) -> Result<Option<String>> {
        if self.is("SNAPSHOT") {
            return Err(self.error(367, "The hint 'SNAPSHOT' is valid only with memory optimized tables."));
        }
        if is_table_hint(self.key()) {
            return Ok(Some(self.keyword()?).filter(|hint| hint != "FORCESCAN"));
        }
        if self.eat_any(&["INDEX", "FORCESEEK", "SPATIAL_WINDOW_MAX_CELLS"]).is_none() {
            let unknown = self.error(321, format_args!("\"{}\" is not a recognized table hints option.", self.near()));
            return Err(if self.is_name() { unknown } else { self.unexpected() });
        }
        let has_value = self.eat("=");
        if self.is("(") {
            self.skip_bracket()?;
        } else if has_value {
            self.constant_or_name()?;
        }
        Ok(None)
    }

    pub(super) fn query_options(&mut self) -> Result<QueryOptions> {
        let mut options = QueryOptions::default();
        if self.eat("OPTION") {
            self.bracketed_list(|parser| parser.query_hint(&mut options))?;
        }
        Ok(options)
    }

    fn query_hint(&mut self, options: &mut QueryOptions) -> Result<()> {
        if options.as_of.is_none() && self.eat("FOR TIMESTAMP") {
            self.expect("AS OF")?;
            options.as_of = Some(self.take(Kind::Text)?);
        } else if self.eat("MAXRECURSION") {
            let limit = self.integer()?;
            if limit > MAX_RECURSION {
                let message = format!(
                    "The value {limit} specified for the MAXRECURSION option exceeds the allowed maximum of \
                     {MAX_RECURSION}."
                );
                return Err(self.error(310, message));
            }
            options.max_recursion = Some(limit);
        } else if self.eat_any(&["LABEL =", "USE PLAN"]).is_some() {
            self.take(Kind::Text)?;
        } else if self
            .eat_any(&["FAST", "MAXDOP", "QUERYTRACEON", "MAX_GRANT_PERCENT =", "MIN_GRANT_PERCENT ="])
            .is_some()
        {
            self.take(Kind::Number)?;
        } else if self.eat_any(&PLAIN_HINTS).is_none() {
            self.expect_any(&["OPTIMIZE FOR", "USE HINT", "TABLE HINT"])?;
            self.skip_bracket()?;
        }
        Ok(())
    }
}
