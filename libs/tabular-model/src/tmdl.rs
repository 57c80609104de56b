//! Reads TMDL into the JSON that `model.bim` would hold. Indentation gives the tree.

use serde_json::{Map, Value, json};
use std::iter::Peekable;

const MAX_DEPTH: usize = 32;
/// A tab's width in spaces, and the widest that one level is.
const TAB: usize = 4;

/// The objects that are kept: each keyword, its list, and the property that `=` sets.
const LISTED: [(&str, &str, &str); 13] = [
    ("table", "tables", ""),
    ("column", "columns", "expression"),
    ("variation", "variations", ""),
    ("measure", "measures", "expression"),
    ("partition", "partitions", "type"),
    ("calculationItem", "calculationItems", "expression"),
    ("relationship", "relationships", ""),
    ("role", "roles", ""),
    ("member", "members", ""),
    ("tablePermission", "tablePermissions", "filterExpression"),
    ("columnPermission", "columnPermissions", "metadataPermission"),
    ("expression", "expressions", "expression"),
    ("function", "functions", "expression"),
];

/// Properties whose values are names, which may be in quotes.
const REFERENCES: [&str; 3] = ["expressionSource", "relationship", "sortByColumn"];

struct Reader<'a, Lines: Iterator> {
    file: &'a str,
    /// Each with its number.
    lines: Peekable<Lines>,
    /// The width of one level.
    step: usize,
}

/// Of files' paths and texts.
pub fn from_tmdl(files: &[(String, String)]) -> Result<Value, String> {
    let mut model = Map::new();
    for (file, text) in files {
        let widths = text.lines().filter(|it| !it.trim().is_empty()).map(indentation);
        let step = widths.filter(|it| *it > 0).fold(TAB, usize::min);
        Reader { file, lines: (1..).zip(text.lines()).peekable(), step }.members(&mut model, 0)?;
    }
    Ok(json!({ "compatibilityLevel": model.remove("compatibilityLevel"), "model": model }))
}

fn indentation(line: &str) -> usize {
    line.chars().map_while(|it| [(' ', 1), ('\t', TAB)].iter().find(|known| known.0 == it)).map(|it| it.1).sum()
}

/// A name, and what follows it. A bare one runs up to any of `ends`.
fn name<'a>(text: &'a str, ends: &[char]) -> (String, &'a str) {
    let Some(mut rest) = text.strip_prefix('\'') else {
        let (name, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        return (name.trim().into(), rest);
    };
    let mut pieces = Vec::new();
    loop {
        let (piece, after) = rest.split_once('\'').unwrap_or((rest, ""));
        pieces.push(piece);
        let Some(more) = after.strip_prefix('\'') else { return (pieces.join("'"), after.trim_start()) };
        rest = more;
    }
}

fn set_property(object: &mut Map<String, Value>, key: &str, text: &str) {
    let value = match key {
        "fromColumn" | "toColumn" => {
            let (table, rest) = name(text, &['.']);
            object.insert(key.replace("Column", "Table"), table.into());
            name(rest.trim_start_matches('.'), &[]).0.into()
        }
        "compatibilityLevel" | "precedence" | "ordinal" => text.parse::<i64>().map_or(text.into(), Into::into),
        _ if REFERENCES.contains(&key) => name(text, &[]).0.into(),
        _ if key.starts_with("is") || key.starts_with("rely") => text.eq_ignore_ascii_case("true").into(),
        _ => text
            .strip_prefix('"')
            .and_then(|it| it.strip_suffix('"'))
            .map_or(text.into(), |it| it.replace("\"\"", "\""))
            .into(),
    };
    object.insert(key.into(), value);
}

/// An object may be declared in several places.
fn listed<'a>(parent: &'a mut Map<String, Value>, list: &str, name: &str) -> Option<&'a mut Map<String, Value>> {
    let list = parent.entry(list).or_insert(json!([])).as_array_mut()?;
    let position = list.iter().position(|it| it["name"] == name).unwrap_or_else(|| {
        list.push(json!({ "name": name, "memberName": name }));
        list.len() - 1
    });
    list[position].as_object_mut()
}

impl<'a, Lines: Iterator<Item = (usize, &'a str)>> Reader<'a, Lines> {
    /// Reads the lines that are indented by at least `least`.
    fn members(&mut self, object: &mut Map<String, Value>, least: usize) -> Result<(), String> {
        let mut description = Vec::new();
        while let Some((number, line)) = self.lines.next_if(|it| it.1.trim().is_empty() || indentation(it.1) >= least) {
            let (text, depth) = (line.trim(), indentation(line));
            if let Some(comment) = text.strip_prefix("///") {
                description.push(comment.trim());
            } else if depth > MAX_DEPTH * self.step {
                return Err(format!("{}, line {number}: objects are nested more than {MAX_DEPTH} deep", self.file));
            } else if !text.is_empty() {
                let read = self.member(object, (number, text, depth), std::mem::take(&mut description))?;
                read.ok_or_else(|| format!("{}, line {number}: this is neither an object nor a property", self.file))?;
            }
        }
        Ok(())
    }

    fn member(
        &mut self,
        parent: &mut Map<String, Value>,
        (number, text, depth): (usize, &str, usize),
        description: Vec<&str>,
    ) -> Result<Option<()>, String> {
        let (keyword, rest) = text.split_at(text.find(|it: char| !it.is_ascii_alphanumeric()).unwrap_or(text.len()));
        let key = keyword.get(..1).unwrap_or_default().to_lowercase() + keyword.get(1..).unwrap_or_default();
        if key.is_empty() || !(rest.is_empty() || rest.starts_with([' ', '\t', ':', '='])) {
            return Ok(None);
        }
        if let Some(value) = rest.trim_start().strip_prefix(':') {
            set_property(parent, &key, value.trim());
            return Ok(Some(()));
        }
        let (name, rest) = name(rest.trim_start(), &['=']);
        let has_members = !name.is_empty() || key.ends_with("Definition") || key.ends_with("SelectionExpression");
        let formula = rest
            .strip_prefix('=')
            .map(|it| self.formula(number, it.trim(), depth + self.step * (1 + usize::from(has_members))));
        let (formula, mut ignored) = (formula.transpose()?, Map::new());
        let (object, assigned) = match LISTED.iter().find(|it| it.0 == key && !name.is_empty()) {
            Some((_, list, assigned)) => (listed(parent, list, &name), *assigned),
            None if key == "database" || key == "model" => (Some(parent), ""),
            None if !name.is_empty() => (Some(&mut ignored), ""),
            None if key.starts_with("is") || key.starts_with("rely") => {
                set_property(parent, &key, "true");
                return Ok(Some(()));
            }
            None if key == "expression" || key == "filterExpression" => (Some(parent), key.as_str()),
            None => (parent.entry(&key).or_insert(json!({})).as_object_mut(), "expression"),
        };
        let Some(object) = object else { return Ok(None) };
        match (assigned, formula) {
            ("", _) | (_, None) => None,
            ("type", Some(kind)) => object.insert("source".into(), json!({ "type": kind["text"] })),
            ("metadataPermission", Some(word)) => object.insert(assigned.into(), word["text"].clone()),
            (_, Some(formula)) => object.insert(assigned.into(), formula),
        };
        if !description.is_empty() {
            object.insert("description".into(), description.into());
        }
        self.members(object, depth + 1).map(Some)
    }

    /// What follows `=`: on its line, on lines that are indented by at least `least`, or between backticks.
    fn formula(&mut self, mut start: usize, first: &str, least: usize) -> Result<Value, String> {
        let mut lines = Vec::new();
        if first == "```" {
            lines.extend(std::iter::from_fn(|| self.lines.next_if(|it| it.1.trim() != "```")).map(|it| it.1));
            self.lines.next().ok_or_else(|| format!("{}, line {start}: the ``` is never closed", self.file))?;
        } else {
            let is_inside = |it: &(usize, &str)| it.1.trim().is_empty() || indentation(it.1) >= least;
            lines.extend(std::iter::from_fn(|| self.lines.next_if(is_inside)).map(|it| it.1));
        }
        let margin = |line: &&str| line.bytes().take_while(|it| b" \t".contains(it)).count();
        let margin = lines.iter().filter(|it| !it.trim().is_empty()).map(margin).min().unwrap_or(0);
        let mut text = Vec::from_iter(lines.iter().map(|it| it.get(margin..).unwrap_or_default()));
        if first.is_empty() || first == "```" {
            // An empty formula may have no next line.
            start += usize::from(!text.is_empty());
        } else {
            text.insert(0, first);
        }
        Ok(json!({ "text": text.join("\n").trim_end(), "origin": [self.file, start] }))
    }
}

#[cfg(test)]
mod tests {
    use super::from_tmdl;

    #[test]
    fn a_formula_may_be_the_first_thing_that_a_file_indents() {
        for level in ["\t", "  ", "    "] {
            let text = format!("expression E =\n{level}{level}let\n{level}{level}in 1\n{level}lineageTag: a\n");
            let read = from_tmdl(&[("file".into(), text)]).unwrap();
            assert_eq!(read["model"]["expressions"][0]["expression"]["text"], "let\nin 1");
        }
    }
}
