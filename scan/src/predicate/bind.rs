//! From a WHERE clause to a scan's terms.
//!
//! NOT is pushed down to the single tests, each of which fails for a NULL whichever way it is asked. What is left has
//! only AND and OR, under which "unknown" keeps a row no more than "false" does. That gives SQL's three-valued logic.

use super::domain::Domain;
use super::form::{Form, Input, lowercase};
use super::spans::Spans;
use super::syntax::{Condition, EQUAL, Literal, Operand, Ways};
use crate::error::{Error, Result};
use crate::file::ParquetFile;
use crate::file::column::Column;
use crate::file::table::Table;
use indexmap::IndexMap;
use lanebench_kernels::column::ValueType;
use lanebench_kernels::filter::{Constant, KeySet, Term, Test};

/// Up to this many values are compared one by one, and more are looked up in a set.
const MOST_COMPARED: usize = 8;
/// Ranges that hold up to this many numbers in all are listed in a set, if there are many ranges.
const MOST_LISTED: i128 = 1 << 20;

/// A WHERE clause as the kernels take it.
#[derive(Clone, Default)]
pub struct Filter {
    /// Their columns are places in `inputs`.
    pub terms: Vec<Term>,
    pub inputs: Vec<Input>,
}

impl Filter {
    /// Its terms for a scan of `inputs`, to which its own are added where they are missing.
    pub fn terms_among(&self, inputs: &mut Vec<Input>) -> Vec<Term> {
        fn moved(term: &Term, places: &[usize]) -> Term {
            let test = match &term.test {
                Test::Any(branches) => {
                    let branch = |terms: &Vec<Term>| terms.iter().map(|term| moved(term, places)).collect();
                    return Term { column: 0, test: Test::Any(branches.iter().map(branch).collect()) };
                }
                Test::Below(other) => Test::Below(places[*other]),
                Test::AtMost(other) => Test::AtMost(places[*other]),
                test => test.clone(),
            };
            Term { column: places[term.column], test }
        }
        let places: Vec<usize> = self.inputs.iter().map(|input| place_among(inputs, input.clone())).collect();
        self.terms.iter().map(|term| moved(term, &places)).collect()
    }

    /// Whether it holds for this file as it does for the table, whose types it was bound to.
    pub fn suits(&self, table: &Table, file: &ParquetFile) -> bool {
        self.inputs.iter().all(|Input { column, form }| match table.place_in(file, column) {
            Some(place) => file.columns[place].signature() == column.signature(),
            None => !matches!(form, Form::Struct(_)),
        })
    }
}

fn place_among(inputs: &mut Vec<Input>, input: Input) -> usize {
    inputs.iter().position(|known| known.is(&input)).unwrap_or_else(|| {
        inputs.push(input);
        inputs.len() - 1
    })
}

/// A condition without NOT. Columns go by their place in the scan.
enum Node {
    Keys(usize, Spans<Constant>),
    Term(Term),
    All(Vec<Node>),
    Any(Vec<Node>),
}

const NEVER: Node = Node::Any(Vec::new());

const ALWAYS: Node = Node::All(Vec::new());

struct Binder<'t> {
    table: &'t Table,
    /// Where a file has a column narrower than the table, the terms are for that file's type.
    file: Option<&'t ParquetFile>,
    inputs: Vec<Input>,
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

impl<'t> Binder<'t> {
    /// Where a struct's field and a name with a dot collide, the table spells the name in quotes.
    fn find(&self, path: &[String]) -> Result<&'t Column> {
        let quoted: Vec<String> =
            path.iter().map(|part| if part.contains('.') { format!("\"{part}\"") } else { part.clone() }).collect();
        let exact = self.table.all_columns().iter().find(|column| column.name == quoted.join("."));
        exact.map_or_else(|| self.table.find(&path.join(".")), Ok)
    }

    fn stored<'c>(&'c self, column: &'c Column) -> &'c Column {
        self.file.and_then(|file| Some(&file.columns[self.table.place_in(file, column)?])).unwrap_or(column)
    }

    fn place(&mut self, column: &Column, form: Form) -> Result<usize> {
        let refuse = |cause| Error::Query(format!("the column `{}` cannot be scanned: {cause}", column.name));
        form.value_type(column).map_err(refuse)?;
        Ok(place_among(&mut self.inputs, Input { column: column.clone(), form }))
    }

    fn domain_of(&self, column: &Column) -> Domain {
        Some(Domain::of(column)).filter(|domain| domain.is_bytes()).unwrap_or(Domain::of(self.stored(column)))
    }

    fn domain(&self, place: usize) -> Domain {
        self.domain_of(&self.inputs[place].column)
    }

    /// What places literals among a column's keys, as [`Domain::place`] does. It gives `None` for NULL.
    fn placer<'c>(&self, column: &'c Column) -> impl Fn(&Literal) -> Result<Option<[Constant; 2]>> + use<'c> {
        let domain = self.domain_of(column);
        let is_widened = domain == Domain::Float && Domain::of(column) == Domain::Double;
        move |literal| {
            let keys = match literal {
                Literal::Null => return Ok(None),
                Literal::Number { text, .. } | Literal::Text(text) if is_widened => {
                    domain.place(&Literal::Number { text: text.clone(), is_double: true })
                }
                _ => domain.place(literal),
            };
            let refuse = || {
                format!(
                    "{}, which cannot be compared with {}; it needs {}",
                    describe(column),
                    literal.shown(),
                    domain.example()
                )
            };
            keys.map(Some).ok_or_else(|| Error::Query(refuse()))
        }
    }

    fn against_literal(&mut self, column: &Column, ways: Ways, literal: &Literal) -> Result<Node> {
        let place = self.place(column, Form::Compared)?;
        let Some([equal, above]) = self.placer(column)(literal)? else { return Ok(NEVER) };
        let spans =
            [(self.domain(place).least_key(), Some(equal.clone())), (equal, Some(above.clone())), (above, None)];
        Ok(Node::Keys(
            place,
            Spans::union(spans.into_iter().zip(ways).filter(|(_, holds)| *holds).map(|(span, _)| span)),
        ))
    }

    /// The forms in which two columns can be compared as they are, if there are any.
    fn common_forms(&self, columns: [&Column; 2]) -> Option<[Form; 2]> {
        let domains = columns.map(|column| self.domain_of(column));
        let [a, b] = columns.map(|column| Form::Compared.value_type(self.stored(column)).ok());
        let scaled = |unit: fn(Domain) -> Option<i128>| {
            let [first, second] = [unit(domains[0])?, unit(domains[1])?];
            Some([first, second].map(|unit| Form::Scaled(unit / first.min(second))))
        };
        // A number's unit, in the least that a decimal has.
        let of_numbers = |domain| match domain {
            Domain::Exact(places) => 10_i128.checked_pow((38 - places).try_into().ok()?),
            Domain::Unsigned => Some(10_i128.pow(38)),
            _ => None,
        };
        let is_number =
            |domain: Domain| matches!(domain, Domain::Exact(_) | Domain::Unsigned | Domain::Float | Domain::Double);
        if a == b && domains[0] == domains[1] && domains[0].is_stored_in_order()
            || domains.iter().all(|domain| domain.is_bytes())
        {
            return Some([Form::Compared; 2]);
        }
        let is_single = columns.iter().all(|column| Domain::of(column) != Domain::Double);
        scaled(of_numbers)
            .or_else(|| scaled(Domain::unit_of_instants))
            .or_else(|| scaled(|domain| if let Domain::Time(unit) = domain { Some(unit) } else { None }))
            .or(domains.into_iter().all(is_number).then_some([Form::Real { is_single }; 2]))
    }

    fn between_columns(&mut self, first: &Column, ways: Ways, second: &Column) -> Result<Node> {
        let refuse = || Error::Query(format!("{} and {}, which cannot be compared", describe(first), describe(second)));
        let forms = self.common_forms([first, second]).ok_or_else(refuse)?;
        let (a, b) = (self.place(first, forms[0])?, self.place(second, forms[1])?);
        let term = |column, test| Node::Term(Term { column, test });
        Ok(match ways {
            [true, false, false] => term(a, Test::Below(b)),
            [true, true, _] => term(a, Test::AtMost(b)),
            [false, false, _] => term(b, Test::Below(a)),
            [false, true, true] => term(b, Test::AtMost(a)),
            [false, true, false] => Node::All(vec![term(a, Test::AtMost(b)), term(b, Test::AtMost(a))]),
            [true, false, true] => Node::Any(vec![term(a, Test::Below(b)), term(b, Test::Below(a))]),
        })
    }

    fn compare(&mut self, first: &Operand, ways: Ways, second: &Operand) -> Result<Node> {
        match (first, second) {
            (Operand::Column(a), Operand::Column(b)) => self.between_columns(self.find(a)?, ways, self.find(b)?),
            (Operand::Column(path), Operand::Literal(literal)) => self.against_literal(self.find(path)?, ways, literal),
            (Operand::Literal(literal), Operand::Column(path)) => {
                self.against_literal(self.find(path)?, [ways[2], ways[1], ways[0]], literal)
            }
            (Operand::Literal(Literal::Null), _) | (_, Operand::Literal(Literal::Null)) => Ok(NEVER),
            (Operand::Literal(a), Operand::Literal(b)) => {
                let domains = [Domain::Text, Domain::Double, Domain::Boolean, Domain::Timestamp(1, true)];
                let way = domains.into_iter().find_map(|domain| Some(domain.place(a)?.cmp(&domain.place(b)?)));
                let way =
                    way.ok_or_else(|| Error::Query("the predicate compares two values of different kinds".into()))?;
                Ok(if ways[(way as i8 + 1) as usize] { ALWAYS } else { NEVER })
            }
        }
    }

    /// A long list of values goes straight into a set, without a span for each.
    fn long_list(&mut self, subject: &Operand, items: &[Operand], is_negated: bool) -> Result<Option<Node>> {
        let Operand::Column(path) = subject else { return Ok(None) };
        let column = self.find(path)?;
        if items.len() <= MOST_COMPARED || !self.domain_of(column).is_stored_in_order() {
            return Ok(None);
        }
        let (place, placer) = (self.place(column, Form::Compared)?, self.placer(column));
        let mut keys = Vec::with_capacity(items.len());
        for item in items {
            let Operand::Literal(literal) = item else { return Ok(None) };
            match placer(literal)? {
                Some([equal, above]) => keys.extend((equal != above).then_some(equal)),
                None if is_negated => return Ok(Some(NEVER)),
                None => {}
            }
        }
        Ok(Some(Node::Term(Term { column: place, test: Test::InSet(KeySet::new(keys).into(), !is_negated) })))
    }

    /// A struct is tested through one of its fields.
    fn is_null(&mut self, path: &[String]) -> Result<usize> {
        let is_a_leaf = self.find(path);
        let Some((mut leaves, depth)) = self.table.leaves_under(&path.join(".")).filter(|_| is_a_leaf.is_err()) else {
            return self.place(is_a_leaf?, Form::Compared);
        };
        let is_missing = |leaf: &Column| self.file.is_some_and(|file| self.table.place_in(file, leaf).is_none());
        leaves.sort_by_key(|leaf| (!leaf.item_levels.is_empty(), is_missing(leaf)));
        self.place(leaves[0], Form::Struct(depth))
    }

    /// A pattern that only asks for a prefix is a range, which statistics can rule out.
    fn like(&mut self, path: &[String], pattern: &str, form: Form, is_negated: bool) -> Result<Node> {
        let found = self.find(path)?;
        if !Domain::of(found).is_bytes() {
            return Err(Error::Query(format!("{}, and LIKE needs text", describe(found))));
        }
        let column = self.place(found, form)?;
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
                Node::Keys(column, set) => keys.entry(column).or_default().push(set),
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
                self.compare(first, ways.map(|holds| holds != is_negated), second)
            }
            Condition::In(subject, items) => {
                if let Some(node) = self.long_list(subject, items, is_negated)? {
                    return Ok(node);
                }
                let ways = EQUAL.map(|holds| holds != is_negated);
                let parts = items.iter().map(|item| self.compare(subject, ways, item)).collect::<Result<_>>()?;
                Ok(self.join(parts, is_negated))
            }
            Condition::IsNull(Operand::Literal(literal)) => {
                Ok(if matches!(literal, Literal::Null) != is_negated { ALWAYS } else { NEVER })
            }
            Condition::IsNull(Operand::Column(path)) => Ok(Node::Term(Term {
                column: self.is_null(path)?,
                test: if is_negated { Test::IsNotNull } else { Test::IsNull },
            })),
            Condition::Like { column, pattern, ignores_case: false } => {
                self.like(column, pattern, Form::Compared, is_negated)
            }
            Condition::Like { column, pattern, .. } => {
                self.like(column, &lowercase(pattern), Form::Lowercase, is_negated)
            }
        }
    }

    /// The simplest test that passes just these keys.
    fn test(&self, place: usize, keys: Spans<Constant>) -> Test {
        let Input { column, form } = &self.inputs[place];
        let bits = match form.value_type(self.stored(column)).unwrap_or(ValueType::String) {
            ValueType::String => return text_test(keys),
            ValueType::Fixed(len) => 8 * len,
            other => 8 * other.slot_size(),
        };
        let ranges = self.domain(place).stored_ranges(&keys, bits);
        let end = |high: i128| (high < i128::MAX >> (128 - bits)).then(|| Constant::Number(high + 1));
        let gaps: Vec<(i128, i128)> = ranges.windows(2).map(|pair| (pair[0].1 + 1, pair[1].0 - 1)).collect();
        let is_few = |ranges: &[(i128, i128)]| {
            ranges.iter().fold(0_i128, |sum, &(low, high)| sum.saturating_add(high.saturating_sub(low))) <= MOST_LISTED
        };
        let each =
            |ranges: &[(i128, i128)]| ranges.iter().flat_map(|&(low, high)| low..=high).map(Constant::Number).collect();
        match ranges[..] {
            _ if ranges.iter().all(|(low, high)| low == high) => one_of(each(&ranges)),
            [(low, high)] => Test::Between(Constant::Number(low), Constant::Number(high)),
            _ if ranges.len() > MOST_COMPARED && is_few(&ranges) => one_of(each(&ranges)),
            [(least, _), .., (_, most)]
                if gaps.len() > MOST_COMPARED
                    && is_few(&gaps)
                    && least == i128::MIN >> (128 - bits)
                    && end(most).is_none() =>
            {
                Test::InSet(KeySet::new(each(&gaps)).into(), false)
            }
            _ => Test::Ranges(ranges.iter().map(|&(low, high)| (Constant::Number(low), end(high))).collect()),
        }
    }

    fn terms(&self, node: Node) -> Vec<Term> {
        match node {
            Node::Keys(column, keys) => vec![Term { column, test: self.test(column, keys) }],
            Node::Term(term) => vec![term],
            Node::All(parts) => parts.into_iter().flat_map(|part| self.terms(part)).collect(),
            Node::Any(parts) => {
                vec![Term { column: 0, test: Test::Any(parts.into_iter().map(|part| self.terms(part)).collect()) }]
            }
        }
    }
}

fn one_of(values: Vec<Constant>) -> Test {
    if values.len() > MOST_COMPARED { Test::InSet(KeySet::new(values).into(), true) } else { Test::In(values) }
}

fn text_test(keys: Spans<Constant>) -> Test {
    let closed = |(low, end): &(Constant, Option<Constant>)| match end {
        Some(Constant::Text(end)) => Some((low.clone(), Constant::Text(end.strip_suffix(&[0])?.into()))),
        _ => None,
    };
    match keys.0.iter().map(closed).collect::<Option<Vec<_>>>().as_deref() {
        Some(all) if all.iter().all(|(low, high)| low == high) => {
            one_of(all.iter().map(|(value, _)| value.clone()).collect())
        }
        Some([(low, high)]) => Test::Between(low.clone(), high.clone()),
        _ => Test::Ranges(keys.0),
    }
}

/// For the table's types, or else for those that one of its files has.
pub fn bind(condition: &Condition, table: &Table, file: Option<&ParquetFile>) -> Result<Filter> {
    let mut binder = Binder { table, file, inputs: Vec::new() };
    let node = binder.bind(condition, false)?;
    Ok(Filter { terms: binder.terms(node), inputs: binder.inputs })
}
