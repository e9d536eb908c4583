//! From a WHERE clause to a scan's terms.
//!
//! NOT is pushed down to the single tests, each of which fails for a NULL whichever way it is asked. What is left has
//! only AND and OR, under which "unknown" keeps a row no more than "false" does. That gives SQL's three-valued logic.

use super::domain::Domain;
use super::recode;
use super::spans::Spans;
use super::syntax::{self, Condition, Literal, Operand};
use crate::parquet_io::ParquetTable;
use crate::parquet_io::column::Column;
use crate::{InputError, Result};
use indexmap::IndexMap;
use lanebench_kernels::column::ValueType;
use lanebench_kernels::filter::{Constant, Term, Test};
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// A condition without NOT. Columns go by their place in the scan.
enum Node {
    Keys(usize, Spans<Constant>),
    Term(Term),
    All(Vec<Node>),
    Any(Vec<Node>),
}

const NEVER: Node = Node::Any(Vec::new());

/// The columns of a scan, in order. A `None` stands for one that no term may use.
pub(crate) type Columns<'t> = Vec<Option<&'t Column>>;

struct Binder<'b, 't> {
    table: &'t ParquetTable,
    columns: &'b mut Columns<'t>,
}

fn describe(column: &Column) -> String {
    format!("`{}` is {}", column.name, column.signature())
}

/// The plain bytes with which a pattern starts, and the rest of it.
fn split_prefix(pattern: &str) -> (String, &str) {
    let mut prefix = String::new();
    let mut letters = pattern.chars();
    while !letters.as_str().starts_with(['%', '_'])
        && let Some(letter) = letters.next()
    {
        prefix.extend(if letter == '\\' { letters.next() } else { Some(letter) });
    }
    (prefix, letters.as_str())
}

impl<'t> Binder<'_, 't> {
    fn place(&mut self, name: &str) -> Result<usize> {
        let column = self.table.find(name)?;
        recode::scanned_type(column)?;
        let known = self.columns.iter().position(|own| own.is_some_and(|own| own.name == column.name));
        Ok(known.unwrap_or_else(|| {
            self.columns.push(Some(column));
            self.columns.len() - 1
        }))
    }

    fn column(&self, place: usize) -> &'t Column {
        self.columns[place].expect("a term's column was placed by name")
    }

    fn domain(&self, place: usize) -> Domain {
        Domain::of(self.column(place))
    }

    fn against_literal(&mut self, name: &str, ways: &[Ordering], literal: &Literal) -> Result<Node> {
        let place = self.place(name)?;
        let domain = self.domain(place);
        let Some([equal, above]) = domain.place(literal) else {
            let typed = match literal {
                Literal::Null => return Ok(NEVER),
                Literal::Boolean(truth) => truth.to_string(),
                Literal::Number { text, .. } => text.clone(),
                Literal::Text(text) | Literal::Moment { text, .. } => format!("'{text}'"),
            };
            let column = describe(self.column(place));
            return Err(InputError(format!(
                "{column}, which cannot be compared with {typed}; it needs {}",
                domain.example()
            )));
        };
        let span = |way: &Ordering| match way {
            Less => (domain.least_key(), Some(equal.clone())),
            Equal => (equal.clone(), Some(above.clone())),
            Greater => (above.clone(), None),
        };
        Ok(Node::Keys(place, Spans::union(ways.iter().map(span))))
    }

    fn between_columns(&mut self, first: &str, ways: &[Ordering], second: &str) -> Result<Node> {
        let (a, b) = (self.place(first)?, self.place(second)?);
        let kind = |place: usize| (self.domain(place), recode::scanned_type(self.column(place)).ok());
        if kind(a) != kind(b) || !self.domain(a).is_stored_in_order() {
            return Err(InputError(format!(
                "{} and {}; two columns can be compared only if they have one type, which is not a float or unsigned",
                describe(self.column(a)),
                describe(self.column(b))
            )));
        }
        let term = |column, test| Node::Term(Term { column, test });
        Ok(match [Less, Equal, Greater].map(|way| ways.contains(&way)) {
            [true, false, false] => term(a, Test::Below(b)),
            [true, true, _] => term(a, Test::AtMost(b)),
            [false, false, _] => term(b, Test::Below(a)),
            [false, true, true] => term(b, Test::AtMost(a)),
            [false, true, false] => Node::All(vec![term(a, Test::AtMost(b)), term(b, Test::AtMost(a))]),
            [true, false, true] => Node::Any(vec![term(a, Test::Below(b)), term(b, Test::Below(a))]),
        })
    }

    fn compare(&mut self, first: &Operand, ways: &[Ordering], second: &Operand) -> Result<Node> {
        match (first, second) {
            (Operand::Column(a), Operand::Column(b)) => self.between_columns(a, ways, b),
            (Operand::Column(name), Operand::Literal(literal)) => self.against_literal(name, ways, literal),
            (Operand::Literal(literal), Operand::Column(name)) => {
                self.against_literal(name, &ways.iter().map(|way| way.reverse()).collect::<Vec<_>>(), literal)
            }
            (Operand::Literal(Literal::Null), _) | (_, Operand::Literal(Literal::Null)) => Ok(NEVER),
            (Operand::Literal(a), Operand::Literal(b)) => {
                let domains = [Domain::Text, Domain::Double, Domain::Boolean];
                let way = domains.into_iter().find_map(|domain| Some(domain.place(a)?.cmp(&domain.place(b)?)));
                let way =
                    way.ok_or_else(|| InputError("the predicate compares two values of different kinds".into()))?;
                Ok(if ways.contains(&way) { Node::All(Vec::new()) } else { NEVER })
            }
        }
    }

    /// A pattern that only asks for a prefix is a range, which statistics can rule out.
    fn like(&mut self, name: &str, pattern: &str, is_negated: bool) -> Result<Node> {
        let column = self.place(name)?;
        if self.domain(column) != Domain::Text {
            return Err(InputError(format!("{}, and LIKE needs text", describe(self.column(column)))));
        }
        let (prefix, rest) = split_prefix(pattern);
        let end = match (prefix.as_bytes(), rest.trim_start_matches('%')) {
            (whole, _) if rest.is_empty() => Some([whole, &[0]].concat()),
            // UTF-8 has no byte 0xff.
            (prefix, "") => prefix.split_last().map(|(last, before)| [before, &[last + 1]].concat()),
            _ => {
                let test = if is_negated { Test::NotLike } else { Test::Like }(pattern.into());
                return Ok(Node::Term(Term { column, test }));
            }
        };
        let keys = Spans::union([(Constant::Text(prefix.into()), end.map(Constant::Text))]);
        Ok(Node::Keys(column, if is_negated { keys.complement(&Domain::Text.least_key()) } else { keys }))
    }

    /// Flattens the parts, and makes one set of the keys that they ask of one column.
    fn join(&self, parts: Vec<Node>, needs_all: bool) -> Node {
        let mut keys = IndexMap::<usize, Vec<Spans<Constant>>>::new();
        let mut others = Vec::new();
        let flat = parts.into_iter().flat_map(|part| match (part, needs_all) {
            (Node::All(inner), true) | (Node::Any(inner), false) => inner,
            (part, _) => vec![part],
        });
        for part in flat {
            match part {
                Node::Keys(column, own) => keys.entry(column).or_default().push(own),
                other => others.push(other),
            }
        }
        let merge = |(column, sets): (usize, Vec<Spans<Constant>>)| match needs_all {
            true => Node::Keys(column, Spans::intersection(sets, &self.domain(column).least_key())),
            false => Node::Keys(column, Spans::union(sets.into_iter().flat_map(|set| set.0))),
        };
        match <[Node; 1]>::try_from(keys.into_iter().map(merge).chain(others).collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(parts) if needs_all => Node::All(parts),
            Err(parts) => Node::Any(parts),
        }
    }

    fn bind(&mut self, condition: &Condition, is_negated: bool) -> Result<Node> {
        match condition {
            Condition::Not(inner) => self.bind(inner, !is_negated),
            Condition::All(parts) | Condition::Any(parts) => {
                let parts = parts.iter().map(|part| self.bind(part, is_negated)).collect::<Result<_>>()?;
                Ok(self.join(parts, matches!(condition, Condition::All(_)) != is_negated))
            }
            Condition::Compare(first, ways, second) => {
                let ways: Vec<_> =
                    [Less, Equal, Greater].into_iter().filter(|way| ways.contains(way) != is_negated).collect();
                self.compare(first, &ways, second)
            }
            Condition::IsNull(name) => Ok(Node::Term(Term {
                column: self.place(name)?,
                test: if is_negated { Test::IsNotNull } else { Test::IsNull },
            })),
            Condition::Like(name, pattern) => self.like(name, pattern, is_negated),
        }
    }

    /// The simplest test that passes just these keys.
    fn test(&self, column: usize, keys: Spans<Constant>) -> Result<Test> {
        let bits = match recode::scanned_type(self.column(column))? {
            ValueType::String => return Ok(text_test(keys)),
            ValueType::Fixed(len) => 8 * len,
            other => 8 * other.slot_size(),
        };
        let ranges = self.domain(column).stored_ranges(&keys, bits);
        let end = |high: i128| (high < i128::MAX >> (128 - bits)).then(|| Constant::Number(high + 1));
        Ok(match ranges[..] {
            _ if ranges.iter().all(|(low, high)| low == high) => {
                Test::In(ranges.iter().map(|own| Constant::Number(own.0)).collect())
            }
            [(low, high)] => Test::Between(Constant::Number(low), Constant::Number(high)),
            _ => Test::Ranges(ranges.iter().map(|&(low, high)| (Constant::Number(low), end(high))).collect()),
        })
    }

    fn terms(&self, node: Node) -> Result<Vec<Term>> {
        let each = |parts: Vec<Node>| parts.into_iter().map(|part| self.terms(part)).collect::<Result<Vec<_>>>();
        Ok(match node {
            Node::Keys(column, keys) => vec![Term { column, test: self.test(column, keys)? }],
            Node::Term(term) => vec![term],
            Node::All(parts) => each(parts)?.concat(),
            Node::Any(parts) if parts.is_empty() => vec![Term { column: 0, test: Test::In(Vec::new()) }],
            Node::Any(parts) => vec![Term { column: 0, test: Test::Any(each(parts)?) }],
        })
    }
}

fn text_test(keys: Spans<Constant>) -> Test {
    let closed = |(low, end): &(Constant, Option<Constant>)| match end {
        Some(Constant::Text(end)) => Some((low.clone(), Constant::Text(end.strip_suffix(&[0])?.into()))),
        _ => None,
    };
    match keys.0.iter().map(closed).collect::<Option<Vec<_>>>().as_deref() {
        Some(all) if all.iter().all(|(low, high)| low == high) => {
            Test::In(all.iter().map(|own| own.0.clone()).collect())
        }
        Some([(low, high)]) => Test::Between(low.clone(), high.clone()),
        _ => Test::Ranges(keys.0),
    }
}

/// The terms of a WHERE clause. Columns that they test are added to `columns`, unless they are there.
pub(crate) fn terms<'t>(text: &str, table: &'t ParquetTable, columns: &mut Columns<'t>) -> Result<Vec<Term>> {
    let mut binder = Binder { table, columns };
    let node = binder.bind(&syntax::parse(text)?, false)?;
    binder.terms(node)
}
