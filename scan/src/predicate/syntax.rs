//! A WHERE clause as users type it.

pub use super::literal::Literal;
use super::literal::{from_hex, is_number};
use super::tokens::{parts_of_name, tokens, unquoted};
use crate::error::{Error, Result};
use serde::Serialize;

const FORMS: &str = "a column can be tested with =, !=, <, <=, >, >=, BETWEEN, IN, LIKE, ILIKE, IS NULL and IS DISTINCT \
                     FROM, and tests can be joined with AND, OR, NOT and parentheses";
/// Parsing and testing recurse this deep.
const MOST_DEPTH: usize = 64;
/// What may follow the operand of a test, besides an operator.
const AFTER_AN_OPERAND: [&str; 9] = ["is", "not", "between", "in", "like", "ilike", "isnull", "notnull", "::"];

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Operand {
    /// The parts of its path.
    Column(Vec<String>),
    Literal(Literal),
}

/// Whether a comparison holds if its first operand is less than its second, equal to it, and greater.
pub type Ways = [bool; 3];
pub(super) const EQUAL: Ways = [false, true, false];

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Compare(Operand, Ways, Operand),
    In(Operand, Vec<Operand>),
    IsNull(Operand),
    /// With a backslash as the pattern's escape character.
    Like {
        column: Vec<String>,
        pattern: String,
        ignores_case: bool,
    },
}

const AT_MOST: Ways = [true, true, false];
const AT_LEAST: Ways = [false, true, true];
const OPERATORS: [(&str, Ways); 8] = [
    ("=", EQUAL),
    ("==", EQUAL),
    ("!=", [true, false, true]),
    ("<>", [true, false, true]),
    ("<", [true, false, false]),
    ("<=", AT_MOST),
    (">", [false, false, true]),
    (">=", AT_LEAST),
];

fn negated_if(is_negated: bool, condition: Condition) -> Condition {
    if is_negated { Condition::Not(Box::new(condition)) } else { condition }
}

struct Parser<'p> {
    tokens: &'p [&'p str],
    depth: usize,
}

impl<'p> Parser<'p> {
    fn take(&mut self, word: &str) -> bool {
        let is_next = self.tokens.first().is_some_and(|token| token.eq_ignore_ascii_case(word));
        self.tokens = &self.tokens[usize::from(is_next)..];
        is_next
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = self.tokens.first().map_or("its end".into(), |token| format!("`{token}`"));
        Error::Query(format!("the predicate has {found} where it needs {wanted}; {FORMS}"))
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.take(word) { Ok(()) } else { Err(self.unexpected(word)) }
    }

    fn text(&mut self) -> Result<String> {
        let text = self.tokens.first().and_then(|token| unquoted(token, '\''));
        let text = text.ok_or_else(|| self.unexpected("text in single quotes"))?;
        self.tokens = &self.tokens[1..];
        Ok(text)
    }

    fn next(&mut self, wanted: &str) -> Result<&'p str> {
        let (token, rest) = self
            .tokens
            .split_first()
            .filter(|(token, _)| !token.starts_with(['(', ')', ',', '<', '>', '=', '!']))
            .ok_or_else(|| self.unexpected(wanted))?;
        self.tokens = rest;
        Ok(token)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(Error::Query(format!("the predicate is nested deeper than the limit of {MOST_DEPTH}")));
        }
        parse(self).inspect(|_| self.depth -= 1)
    }

    /// A type's name, and the places of a DECIMAL.
    fn type_name(&mut self) -> Result<(String, Option<i32>)> {
        let mut name = self.next("a type")?.to_lowercase();
        let mut places = None;
        if self.take("(") {
            let numbers = self.list(",", |parser| Ok(parser.next("a number")?.parse::<u8>().ok()))?;
            places = Some(numbers.get(1).copied().flatten().unwrap_or(0).min(38).into());
            self.expect(")")?;
        }
        self.take("precision");
        if let Some(word) = ["with", "without"].into_iter().find(|word| self.take(word)) {
            self.expect("TIME").and_then(|()| self.expect("ZONE"))?;
            name += if word == "with" { "tz" } else { "" };
        }
        Ok((name, places))
    }

    fn cast(&mut self, operand: Operand) -> Result<Operand> {
        let (name, places) = self.type_name()?;
        match operand {
            Operand::Literal(literal) => literal.cast(&name, places).map(Operand::Literal),
            Operand::Column(path) => {
                Err(Error::Query(format!("only a value can be cast, and `{}` is a column", path.join("."))))
            }
        }
    }

    fn plain_operand(&mut self) -> Result<Operand> {
        let is = |token: &str, word: &str| token.eq_ignore_ascii_case(word);
        let literal = match *self.tokens {
            [number, ..] if is_number(number) => {
                Literal::Number { text: self.next("")?.into(), is_double: number.contains(['e', 'E']) }
            }
            [sign @ ("-" | "+"), number, ..] if is_number(number) && !number.starts_with(['-', '+']) => {
                self.tokens = &self.tokens[2..];
                Literal::Number { text: format!("{sign}{number}"), is_double: number.contains(['e', 'E']) }
            }
            [text, ..] if text.starts_with('\'') => Literal::Text(self.text()?),
            [mark, digits, ..] if is(mark, "x") && digits.starts_with('\'') => {
                self.next("")?;
                Literal::Bytes(
                    from_hex(&self.text()?)
                        .ok_or_else(|| Error::Query(format!("X{digits} is not pairs of hexadecimal digits")))?,
                )
            }
            // `DATE '2024-01-31'`, or `TIMESTAMP WITH TIME ZONE '...'`.
            [_, next, ..] if next.starts_with('\'') || is(next, "with") || is(next, "without") => {
                let (name, places) = self.type_name()?;
                Literal::Text(self.text()?).cast(&name, places)?
            }
            [word, ..] if is(word, "null") => self.next("").map(|_| Literal::Null)?,
            [word, ..] if is(word, "true") || is(word, "false") => Literal::Boolean(is(self.next("")?, "true")),
            _ => return parts_of_name(self.next("a column or a value")?).map(Operand::Column),
        };
        Ok(Operand::Literal(literal))
    }

    fn operand(&mut self) -> Result<Operand> {
        let is_cast = self.tokens.get(1) == Some(&"(") && self.take("cast");
        let mut operand = if self.take("(") {
            let mut inner = self.nested(Self::operand)?;
            if is_cast {
                inner = self.expect("AS").and_then(|()| self.cast(inner))?;
            }
            self.expect(")").map(|()| inner)?
        } else {
            self.plain_operand()?
        };
        while self.take("::") {
            operand = self.cast(operand)?;
        }
        Ok(operand)
    }

    fn pattern(&mut self) -> Result<String> {
        let Operand::Literal(Literal::Text(typed)) = self.operand()? else {
            return Err(Error::Query("LIKE needs a pattern of text in single quotes".into()));
        };
        let escape = if self.take("escape") { self.text()?.parse::<char>().map(Some) } else { Ok(None) };
        let escape = escape.map_err(|_| Error::Query("ESCAPE needs one character".into()))?;
        let mut letters = typed.chars();
        let mut pattern = String::new();
        while let Some(letter) = letters.next() {
            let plain = if Some(letter) == escape { letters.next() } else { Some(letter) };
            pattern.extend((Some(letter) == escape || letter == '\\').then_some('\\'));
            pattern.push(
                plain.ok_or_else(|| Error::Query(format!("the pattern '{typed}' ends with its escape character")))?,
            );
        }
        Ok(pattern)
    }

    /// What follows `IS` or `IS NOT`. None of these is ever unknown.
    fn test_by_is(&mut self, subject: Operand) -> Result<Condition> {
        let is_null = |operand: &Operand| Condition::IsNull(operand.clone());
        let is_alike = |other: Operand| {
            let present = [&subject, &other].map(|operand| negated_if(true, is_null(operand)));
            let both_null = Condition::All(vec![is_null(&subject), is_null(&other)]);
            let equal = present.into_iter().chain([Condition::Compare(subject.clone(), EQUAL, other)]);
            Condition::Any(vec![Condition::All(equal.collect()), both_null])
        };
        if self.take("distinct") {
            self.expect("FROM")?;
            return Ok(negated_if(true, is_alike(self.operand()?)));
        }
        match ["true", "false"].into_iter().find(|word| self.take(word)) {
            Some(word) => Ok(is_alike(Operand::Literal(Literal::Boolean(word == "true")))),
            None if self.take("unknown") => Ok(is_null(&subject)),
            None => self.expect("NULL").map(|()| is_null(&subject)),
        }
    }

    fn test(&mut self) -> Result<Condition> {
        let subject = self.operand()?;
        let compare = |ways, other| Condition::Compare(subject.clone(), ways, other);
        if let Some((_, ways)) = OPERATORS.into_iter().find(|(operator, _)| self.take(operator)) {
            return Ok(compare(ways, self.operand()?));
        } else if let Some(word) = ["isnull", "notnull"].into_iter().find(|word| self.take(word)) {
            return Ok(negated_if(word == "notnull", Condition::IsNull(subject)));
        }
        let asks_is = self.take("is");
        let is_negated = self.take("not");
        let condition = if asks_is {
            self.test_by_is(subject)?
        } else if self.take("between") {
            let low = compare(AT_LEAST, self.operand()?);
            self.expect("AND")?;
            Condition::All(vec![low, compare(AT_MOST, self.operand()?)])
        } else if self.take("in") {
            self.expect("(")?;
            let items = self.list(",", Self::operand)?;
            self.expect(")").map(|()| Condition::In(subject, items))?
        } else if let Some(word) = ["like", "ilike"].into_iter().find(|word| self.take(word)) {
            let Operand::Column(column) = subject else {
                return Err(Error::Query("LIKE needs a column before it".into()));
            };
            Condition::Like { column, pattern: self.pattern()?, ignores_case: word == "ilike" }
        } else if !is_negated
            && self.tokens.first().is_none_or(|next| ["and", "or", ")"].contains(&&*next.to_lowercase()))
        {
            compare(EQUAL, Operand::Literal(Literal::Boolean(true)))
        } else {
            return Err(self.unexpected("a comparison"));
        };
        Ok(negated_if(is_negated, condition))
    }

    fn list<T>(&mut self, between: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(between) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Whether the parenthesis that comes next holds an operand, as in `(a) > 1`, and not a condition.
    fn starts_an_operand(&self) -> bool {
        let mut open = 0;
        let closing = self.tokens.iter().position(|&token| {
            open += i32::from(token == "(") - i32::from(token == ")");
            open == 0
        });
        closing.and_then(|place| self.tokens.get(place + 1)).is_some_and(|next| {
            OPERATORS
                .iter()
                .map(|(operator, _)| operator)
                .chain(&AFTER_AN_OPERAND)
                .any(|word| next.eq_ignore_ascii_case(word))
        })
    }

    fn factor(&mut self) -> Result<Condition> {
        if self.take("not") {
            Ok(negated_if(true, self.nested(Self::factor)?))
        } else if self.tokens.first() == Some(&"(") && !self.starts_an_operand() && self.take("(") {
            let inner = self.nested(Self::condition)?;
            self.expect(")").map(|()| inner)
        } else {
            self.test()
        }
    }

    fn condition(&mut self) -> Result<Condition> {
        self.list("or", |parser| parser.list("and", Self::factor).map(Condition::All)).map(Condition::Any)
    }
}

pub fn parse(text: &str) -> Result<Condition> {
    let mut parser = Parser { tokens: &tokens(text)?, depth: 0 };
    parser.take("where");
    let condition = parser.condition()?;
    if parser.tokens.is_empty() { Ok(condition) } else { Err(parser.unexpected("AND or OR")) }
}
