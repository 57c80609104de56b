//! Users, roles and permissions.

use super::Parser;
use super::definition::define;
use crate::Result;
use crate::ast::{Definition, ObjectName, Permit, StatementKind};
use crate::lexer::Kind;

/// No class of securable has more words than `XML SCHEMA COLLECTION`.
const MAX_CLASS_WORDS: usize = 3;

impl Parser<'_> {
    fn principal(&mut self) -> Result<String> {
        if self.eat("PUBLIC") { Ok("public".to_owned()) } else { self.name() }
    }

    pub(super) fn owner(&mut self) -> Result<Option<String>> {
        self.after("AUTHORIZATION", Self::principal)
    }

    pub(super) fn create_user(&mut self) -> Result<StatementKind> {
        let name = self.name()?;
        let mut options = Vec::new();
        if let Some(flag) = self.eat_any(&["FROM EXTERNAL PROVIDER", "FOR EXTERNAL PROVIDER", "WITHOUT LOGIN"]) {
            options.push((flag.replace("FOR", "FROM"), String::new()));
        } else if self.eat_any(&["FOR", "FROM"]).is_some() {
            options.push((self.expect_any(&["LOGIN", "CERTIFICATE", "ASYMMETRIC KEY"])?.to_owned(), self.name()?));
        }
        options.extend(self.list_after("WITH", |parser| {
            let option = parser.keyword()?;
            parser.expect("=")?;
            if matches!(parser.kind(), Kind::Symbol | Kind::Variable | Kind::End) {
                return Err(parser.unexpected());
            }
            Ok((option, parser.advance().value()))
        })?);
        Ok(define(Definition::CreateUser { name, options }))
    }

    pub(super) fn alter_role(&mut self) -> Result<StatementKind> {
        let name = self.principal()?;
        Ok(match self.expect_any(&["ADD MEMBER", "DROP MEMBER", "WITH NAME"])? {
            "WITH NAME" => self.skip_rest("ALTER ROLE WITH NAME"),
            action => {
                define(Definition::AlterRole { name, is_added: action == "ADD MEMBER", member: self.principal()? })
            }
        })
    }

    /// For `REVOKE`, `with_grant_option` means `GRANT OPTION FOR`.
    pub(super) fn permit(&mut self) -> Result<StatementKind> {
        let verb = self.advance().key;
        let mut with_grant_option = verb == "REVOKE" && self.eat("GRANT OPTION FOR");
        let mut permissions = self.list(|parser| Ok((parser.permission()?, parser.column_names()?)))?;
        let on = self.after("ON", Self::securable)?;
        let columns = self.column_names()?;
        permissions.iter_mut().for_each(|(_, own)| own.extend_from_slice(&columns));
        self.expect_any(if verb == "REVOKE" { &["TO", "FROM"] } else { &["TO"] })?;
        let principals = self.list(Self::principal)?;
        if verb == "GRANT" {
            with_grant_option = self.eat("WITH GRANT OPTION");
        } else {
            self.eat("CASCADE");
        }
        self.after("AS", Self::principal)?;
        Ok(define(Definition::Permit(Permit { verb: verb.to_owned(), permissions, on, principals, with_grant_option })))
    }

    fn permission(&mut self) -> Result<String> {
        let mut words = Vec::new();
        while self.is_word() && !matches!(self.key(), "ON" | "TO" | "FROM") {
            words.push(self.advance().key);
        }
        match words[..] {
            [] => Err(self.unexpected()),
            ["EXEC"] => Ok("EXECUTE".to_owned()),
            ["ALL", "PRIVILEGES"] => Ok("ALL".to_owned()),
            _ => Ok(words.join(" ")),
        }
    }

    fn securable(&mut self) -> Result<(String, ObjectName)> {
        let Some(count) = (1..=MAX_CLASS_WORDS).find(|count| self.ahead(*count).key == "::") else {
            return Ok(("OBJECT".to_owned(), self.object_name()?));
        };
        let class = (0..count).map(|_| self.keyword()).collect::<Result<Vec<_>>>()?.join(" ");
        self.advance();
        Ok((class, self.object_name()?))
    }
}
