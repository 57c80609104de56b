//! Verdicts as JUnit XML.

use crate::Verdict;

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let is_forbidden = |it: char| it.is_control() && !"\n\t".contains(it) || matches!(it, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_forbidden, "\u{fffd}")).into_owned()
}

/// `unreached` has a line for each step or branch that no test reached.
pub fn junit(suite: &str, verdicts: &[Verdict], unreached: &[String]) -> String {
    let count = |is_unreadable| {
        verdicts.iter().filter(|it| !it.failures.is_empty() && it.is_unreadable == is_unreadable).count()
    };
    let (suite, seconds) = (escaped(suite), verdicts.iter().map(|it| it.seconds).sum::<f64>());
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"{suite}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" time=\"{seconds:.3}\">\n",
        verdicts.len(),
        count(false),
        count(true)
    );
    for Verdict { name, seconds, failures, is_unreadable, .. } in verdicts {
        xml += &format!("<testcase classname=\"{suite}\" name=\"{}\" time=\"{seconds:.3}\">", escaped(name));
        if let Some(first) = failures.first() {
            let (tag, message) =
                (if *is_unreadable { "error" } else { "failure" }, escaped(first.lines().next().unwrap_or_default()));
            xml += &format!("<{tag} message=\"{message}\">{}</{tag}>", escaped(&failures.join("\n")));
        }
        xml += "</testcase>\n";
    }
    format!("{xml}<system-out>{}</system-out>\n</testsuite>\n</testsuites>\n", escaped(&unreached.join("\n")))
}
