//! Follows an assertion's expected side to the literals that it is made of.
//!
//! An input is never followed: a right answer may differ from the reference on another one.

use super::source::{Kind, Source, Span};
use super::words::is_named_expected;

/// Calls that only put their arguments in another form.
const WRAPPERS: [&str; 16] = [
    "repr",
    "str",
    "approx",
    "dedent",
    "escape",
    "of",
    "asList",
    "listOf",
    "setOf",
    "mapOf",
    "from",
    "set",
    "list",
    "tuple",
    "dict",
    "frozenset",
];
const CONVERTERS: [&str; 11] = [
    "to_string",
    "to_owned",
    "to_vec",
    "into",
    "as_str",
    "strip",
    "lstrip",
    "trim",
    "join",
    "encode",
    "raw",
];
const BOOLEANS: [&str; 4] = ["true", "false", "True", "False"];
/// How many variables in a row are followed.
const MOST_STEPS: usize = 2;
/// Brackets within brackets.
const DEEPEST: usize = 16;

impl Source<'_> {
    pub fn is_literal(&self, at: usize) -> bool {
        matches!(self.tokens[at].kind, Kind::Number | Kind::String)
            || BOOLEANS.contains(&self.word(at))
    }

    /// The places of the literals in a value.
    pub fn literals(&self, value: &Span) -> Vec<usize> {
        let leaves = self.leaves(value).into_iter().flatten();
        leaves.filter(|&at| self.is_literal(at)).collect()
    }

    /// A value's literals and names, through its containers and the variables that it is kept in.
    pub fn leaves(&self, value: &Span) -> Vec<Span> {
        let mut leaves = Vec::new();
        self.gather(value, MOST_STEPS, DEEPEST, &mut leaves);
        leaves
    }

    fn gather(&self, value: &Span, steps: usize, depth: usize, leaves: &mut Vec<Span>) {
        for part in self.split(value, &[",", ":", "=>", "=", "+", "@"]) {
            // A key, or a parameter's name.
            if part.len() == 1
                && !self.is_literal(part.start)
                && [":", "="].contains(&self.word(part.end))
                && part.end < value.end
            {
                continue;
            }
            let part = self.bare(part);
            let last = part.end - 1;
            let opens = self.tokens[last].partner;
            if part.clone().all(|at| self.is_literal(at)) {
                leaves.extend(part.map(|at| at..at + 1));
            } else if self.is_path(&part) {
                for value in self.values_of(&part).iter().filter(|_| steps > 0) {
                    self.gather(value, steps - 1, depth, leaves);
                }
                leaves.push(part);
            } else if opens < last && depth > 0 && self.is_container(&(part.start..opens)) {
                self.gather(&(opens + 1..last), steps, depth - 1, leaves);
            }
        }
    }

    /// Without a sign in front, or a conversion behind.
    fn bare(&self, Span { mut start, mut end }: Span) -> Span {
        while end - start > 1 && ["-", "&", "new"].contains(&self.word(start)) {
            start += 1;
        }
        loop {
            let opens = self.tokens[end - 1].partner;
            let is_conversion = opens > start + 2
                && opens < end - 1
                && self.word(opens - 2) == "."
                && CONVERTERS.contains(&self.before(opens));
            if !is_conversion {
                return start..end;
            }
            end = opens - 2;
        }
    }

    /// Such as `expected`, `test.want` or `Kind::Missing`.
    pub fn is_path(&self, span: &Span) -> bool {
        span.len() % 2 == 1
            && span.clone().enumerate().all(|(place, at)| match place % 2 {
                0 => self.tokens[at].kind == Kind::Word,
                _ => [".", "::"].contains(&self.word(at)),
            })
    }

    /// Whether a bracket after `head` holds a value's own parts, and not a call's input or an index.
    fn is_container(&self, head: &Span) -> bool {
        let name = self.before(head.end);
        let is_type = name.starts_with(char::is_uppercase);
        head.is_empty()
            || (self.word(head.end) == "{" && head.clone().all(|at| self.word(at) != "("))
            || (name == "!" && head.len() <= 4)
            || (self.word(head.end) == "("
                && self.is_path(head)
                && (is_type || WRAPPERS.contains(&name)))
    }

    /// What a variable or a field is given: by assignment, or in each row of a table.
    fn values_of(&self, path: &Span) -> Vec<Span> {
        let at = path.end - 1;
        let name = self.word(at);
        let test = self.test_around(at);
        let mentions = |span: Span| span.filter(move |&other| self.word(other) == name);
        if !is_named_expected(name) && mentions(test.clone()).any(|other| self.is_input(other, at))
        {
            return Vec::new();
        }
        let mut values = Vec::from_iter(test.clone().flat_map(|open| self.column(open, name)));
        if path.len() > 1 {
            let fields = mentions(test).filter(|&other| self.word(other + 1) == ":");
            values.extend(fields.filter_map(|other| self.assigned(other)));
        } else if values.is_empty() {
            let local = mentions(test.start..at).rev().find_map(|other| self.assigned(other));
            let shared =
                mentions(0..self.tokens.len()).filter(|&other| self.test_around(other).len() == 1);
            values.extend(
                local.or_else(|| shared.into_iter().find_map(|other| self.assigned(other))),
            );
        }
        values
    }

    /// Whether a mention of a variable, other than the `expected` one, hands it to the code under test.
    fn is_input(&self, mention: usize, expected: usize) -> bool {
        let brackets =
            std::iter::successors(self.tokens[mention].within, |&at| self.tokens[at].within);
        let mut calls =
            brackets.filter(|&open| self.word(open) == "(" && self.tokens[open].partner > mention);
        let is_passed = calls.next().is_some_and(|open| {
            let name = self.word(open.wrapping_sub(1 + usize::from(self.before(open) == "!")));
            let is_declared = ["def", "func", "fn"].contains(&self.word(open.wrapping_sub(2)));
            let only_checks = ["assert", "Error", "Fatal", "isinstance", "raises", "to"]
                .iter()
                .any(|start| name.starts_with(start));
            name.starts_with(char::is_alphabetic)
                && !is_declared
                && !only_checks
                && !WRAPPERS.contains(&name)
        });
        mention != expected && is_passed && self.assigned(mention).is_none()
    }

    /// The value that follows a name, as in `name = 1`, `name: Type = 1` or `{ name: 1 }`.
    pub fn assigned(&self, at: usize) -> Option<Span> {
        let bracket = self.tokens[at].within.and_then(|open| self.inside(open));
        let statement =
            self.ancestors(at).map(|node| self.span_of(node)).find(|it| it.end > at + 2)?;
        let rest = at + 1..statement.end.min(bracket.map_or(usize::MAX, |inside| inside.end));
        let item = self.split(&rest, &[",", ";"]).into_iter().next()?;
        let sign = match self.word(at + 1) {
            "=" | ":=" => at + 1,
            ":" => self.top_level(&item).find(|&at| self.word(at) == "=").unwrap_or(at + 1),
            _ => return None,
        };
        Some(sign + 1..item.end).filter(|value| !value.is_empty())
    }

    /// One column's cells, if a table that has it begins `at`.
    fn column(&self, at: usize, name: &str) -> Vec<Span> {
        let Some((names, rows)) = self.table(at) else { return Vec::new() };
        let Some(place) = names.iter().position(|known| *known == name) else { return Vec::new() };
        // The rows may be kept in a variable.
        let rows =
            if self.is_path(&rows) { self.values_of(&rows).pop().unwrap_or(rows) } else { rows };
        let cell = |row: Span| {
            let opens = self.tokens[row.end - 1].partner;
            let is_wrapped =
                self.before(opens) == "param" || (names.len() > 1 && opens == row.start);
            match is_wrapped {
                true => self.items(opens).into_iter().nth(place),
                false => (names.len() == 1).then_some(row),
            }
        };
        let cells = self.items(self.tokens[rows.end - 1].partner).into_iter().filter_map(cell);
        // A row that names its fields has them in any order.
        cells.filter(|cell| self.word(cell.start + 1) != ":").collect()
    }

    /// The names of its columns, and the list of its rows.
    fn table(&self, at: usize) -> Option<(Vec<&str>, Span)> {
        let firsts = |parts: Vec<Span>| Vec::from_iter(parts.iter().map(|it| self.word(it.start)));
        match self.word(at) {
            "parametrize" => {
                let [names, rows] = self.items(at + 1).first_chunk().cloned()?;
                let names = names.filter(|&at| self.tokens[at].kind == Kind::String);
                let names = names.flat_map(|at| self.word(at).trim_matches(['"', '\'']).split(','));
                Some((names.map(str::trim).filter(|name| !name.is_empty()).collect(), rows))
            }
            "each" => {
                let rows = self.items(at + 1).pop()?;
                let function = self.items(self.tokens[at + 1].partner + 1).into_iter().nth(1)?;
                let parameters = self.top_level(&function).find(|&at| self.word(at) == "(")?;
                Some((firsts(self.items(parameters)), rows))
            }
            "for" => {
                let statement = self.tokens[at].node.parent()?;
                let [names, rows] = ["left", "right"].map(|it| statement.child_by_field_name(it));
                let names = self.span_of(names?).filter(|&at| self.tokens[at].kind == Kind::Word);
                let rows = Some(self.span_of(rows?)).filter(|rows| !rows.is_empty())?;
                let is_list =
                    self.is_path(&rows) || self.tokens[rows.start].partner + 1 == rows.end;
                is_list.then(|| (names.map(|at| self.word(at)).collect(), rows))
            }
            "struct" => {
                let fields = self.inside(at + 1)?;
                let rows = self.inside(fields.end + 1)?;
                let names = self
                    .top_level(&fields)
                    .filter(|&at| self.tokens[at].node.kind() == "field_identifier");
                Some((names.map(|at| self.word(at)).collect(), rows.start - 1..rows.end + 1))
            }
            _ => None,
        }
    }
}
