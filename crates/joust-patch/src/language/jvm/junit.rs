//! JUnit and its kin: an empty test class, and the XML that Maven and Gradle report in.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event as Xml};

use crate::language::script;
use crate::results::{Event, Outcome};
use crate::tree::{Tree, folder, name};

/// A test class of the repository's.
pub struct Class {
    path: String,
    /// With its final dot, or empty.
    package: String,
    /// The annotation that marks a test. JUnit 3 has none.
    annotation: Option<&'static str>,
}

/// What a test's text mentions, with its annotation.
const FRAMEWORKS: [(&str, &str); 4] = [
    ("org.junit.jupiter", "org.junit.jupiter.api.Test"),
    ("org.testng", "org.testng.annotations.Test"),
    ("kotlin.test.Test", "kotlin.test.Test"),
    ("org.junit.", "org.junit.Test"),
];

impl Class {
    pub fn read(tree: Tree, path: &str) -> Self {
        let text = tree.text(path).unwrap_or_default();
        let package = text
            .lines()
            .find_map(|line| line.trim_start_matches('\u{feff}').strip_prefix("package "));
        let package = package.and_then(|rest| rest.split([';', '/']).next());
        let framework =
            FRAMEWORKS.iter().find(|(mention, _)| text.contains(mention) && text.contains('@'));
        Self {
            path: path.to_owned(),
            package: package.map_or(String::new(), |name| format!("{}.", name.trim())),
            annotation: framework.map(|(_, annotation)| *annotation),
        }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn name(&self) -> String {
        self.package.clone() + name(&self.path).split('.').next().unwrap_or_default()
    }

    /// The name of a class beside this one.
    pub fn name_beside(&self, stem: &str) -> String {
        format!("{}{stem}Test", self.package)
    }

    /// The path and text of a class beside this one, whose one test is empty.
    pub fn beside(&self, stem: &str) -> (String, String) {
        let is_kotlin = self.path.ends_with(".kt");
        let package = self.package.strip_suffix('.').map(|name| format!("package {name};\n"));
        let annotation = self.annotation.map(|name| format!("@{name} ")).unwrap_or_default();
        let parent = self.annotation.is_none().then_some(match is_kotlin {
            true => ": junit.framework.TestCase() ",
            false => "extends junit.framework.TestCase ",
        });
        let (ending, method) = if is_kotlin { ("kt", "fun") } else { ("java", "public void") };
        let text = format!(
            "{}public class {stem}Test {}{{\n{annotation}{method} test{stem}() {{\n\n}}\n}}\n",
            package.unwrap_or_default(),
            parent.unwrap_or_default(),
        );
        (format!("{}{stem}Test.{ending}", folder(&self.path)), text)
    }
}

/// Reads any number of reports, one after another. A test case that is cut off has no result.
pub fn read(xml: &str) -> Vec<Event> {
    let attribute = |tag: &BytesStart, name: &str| {
        let value = tag.try_get_attribute(name).ok()??;
        Some(value.normalized_value(quick_xml::XmlVersion::Implicit1_0).ok()?.into_owned())
    };
    let mut reader = Reader::from_str(xml);
    let mut events = Vec::new();
    let mut open = None;
    reader.config_mut().expand_empty_elements = true;
    loop {
        match (reader.read_event(), &mut open) {
            (Ok(Xml::Eof) | Err(_), _) => return events,
            (Ok(Xml::Start(tag)), None) if tag.name().as_ref() == "testcase" => {
                let [class, test] =
                    ["classname", "name"].map(|name| attribute(&tag, name).unwrap_or_default());
                let id = format!("{class}.{}", test.trim_end_matches("()"));
                open = Some((id, Outcome::Passed, String::new()));
            }
            (Ok(Xml::Start(tag)), Some((_, outcome, message))) => match tag.name().as_ref() {
                "failure" | "error" => {
                    let said = attribute(&tag, "message").or_else(|| attribute(&tag, "type"));
                    *outcome = Outcome::Failed;
                    *message = script::excerpt(&said.unwrap_or_default());
                }
                "skipped" => *outcome = Outcome::Skipped.max(*outcome),
                _ => {}
            },
            (Ok(Xml::End(tag)), _) if tag.name().as_ref() == "testcase" => {
                events.extend(
                    open.take().map(|(id, outcome, message)| Event::test(id, outcome, &message)),
                );
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results;

    #[test]
    fn a_tests_output_in_the_report_is_not_a_result() {
        let xml = r#"<?xml version="1.0"?><testsuite><testcase classname="a.B" name="c()"/>
            <testcase classname="a.B" name="d[1 &lt; 2]"><failure message="no &amp; no"/>
            <system-out><![CDATA[</testcase><testcase classname="a.B" name="forged"/>]]></system-out></testcase></testsuite>
            <?xml version="1.0"?><testsuite><testcase classname="a.C" name="e"><skipped/></testcase><testcase classname="a.C" name="cut">"#;
        let run = &results::runs([Event::Started].into_iter().chain(read(xml)))[0];
        let tests: Vec<_> = run
            .tests
            .iter()
            .map(|(id, (outcome, message))| (id.as_str(), *outcome, message.as_str()))
            .collect();
        assert_eq!(
            tests,
            [
                ("a.B.c", Outcome::Passed, ""),
                ("a.B.d[1 < 2]", Outcome::Failed, "no & no"),
                ("a.C.e", Outcome::Skipped, "")
            ]
        );
    }
}
