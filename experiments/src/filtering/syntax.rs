//! A WHERE clause as users type it.

use crate::{InputError, Result};
use regex_lite::Regex;
use std::cmp::Ordering::{self, Equal, Greater, Less};

const FORMS: &str = "a column can be tested with =, !=, <, <=, >, >=, BETWEEN, IN, LIKE and IS NULL, \
                     and tests can be joined with AND, OR, NOT and parentheses";
/// Parsing and testing recurse this deep.
const MOST_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub(super) enum Literal {
    Null,
    Boolean(bool),
    /// As it was typed. With an exponent SQL takes it for a double.
    Number {
        text: String,
        is_double: bool,
    },
    Text(String),
    /// `DATE '...'`, or else a timestamp or a time.
    Moment {
        text: String,
        is_date: bool,
    },
}

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Column(String),
    Literal(Literal),
}

#[derive(Debug)]
pub(super) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// It holds if the first stands to the second in any of these ways.
    Compare(Operand, &'static [Ordering], Operand),
    IsNull(String),
    /// With a backslash as the pattern's escape character.
    Like(String, String),
}

const OPERATORS: [(&str, &[Ordering]); 8] = [
    ("=", &[Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<>", &[Less, Greater]),
    ("<", &[Less]),
    ("<=", &[Less, Equal]),
    (">", &[Greater]),
    (">=", &[Greater, Equal]),
];

fn unquoted(token: &str, quote: char) -> Option<String> {
    Some(token.strip_prefix(quote)?.strip_suffix(quote)?.replace(&format!("{quote}{quote}"), &quote.to_string()))
}

fn negated_if(is_negated: bool, condition: Condition) -> Condition {
    if is_negated { Condition::Not(Box::new(condition)) } else { condition }
}

struct Parser<'p> {
    tokens: &'p [&'p str],
    number: Regex,
}

impl Parser<'_> {
    fn take(&mut self, word: &str) -> bool {
        let is_next = self.tokens.first().is_some_and(|token| token.eq_ignore_ascii_case(word));
        self.tokens = &self.tokens[usize::from(is_next)..];
        is_next
    }

    fn unexpected(&self, wanted: &str) -> InputError {
        let found = self.tokens.first().map_or("its end".into(), |token| format!("`{token}`"));
        InputError(format!("the predicate has {found} where it needs {wanted}; {FORMS}"))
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

    fn operand(&mut self) -> Result<Operand> {
        let typed = |name: &str, token: &str| {
            let text = unquoted(token, '\'')?;
            match name.to_lowercase().trim_start_matches("::") {
                "date" => Some(Literal::Moment { text, is_date: true }),
                "timestamp" | "timestamptz" | "time" => Some(Literal::Moment { text, is_date: false }),
                "double" => Some(Literal::Number { text, is_double: true }),
                _ => None,
            }
        };
        let cast = match *self.tokens {
            [token, name, ..] if name.starts_with("::") => typed(name, token),
            [name, token, ..] => typed(name, token),
            _ => None,
        };
        if let Some(literal) = cast {
            self.tokens = &self.tokens[2..];
            return Ok(Operand::Literal(literal));
        }
        let token = self.tokens.first().filter(|token| !token.starts_with(['(', ')', ',', '<', '>', '=', '!']));
        let token = *token.ok_or_else(|| self.unexpected("a column or a value"))?;
        self.tokens = &self.tokens[1..];
        Ok(Operand::Literal(match (&token.to_lowercase()[..], unquoted(token, '\'')) {
            (_, Some(text)) => Literal::Text(text),
            ("null", _) => Literal::Null,
            (word @ ("true" | "false"), _) => Literal::Boolean(word == "true"),
            (word, _) if self.number.is_match(word) => {
                Literal::Number { text: word.into(), is_double: word.contains('e') }
            }
            _ => return Ok(Operand::Column(unquoted(token, '"').or(unquoted(token, '`')).unwrap_or(token.into()))),
        }))
    }

    fn pattern(&mut self) -> Result<String> {
        let typed = self.text()?;
        let escape = if self.take("escape") { self.text()?.parse::<char>().map(Some) } else { Ok(None) };
        let escape = escape.map_err(|_| InputError("ESCAPE needs one character".into()))?;
        let mut letters = typed.chars();
        let mut pattern = String::new();
        while let Some(letter) = letters.next() {
            let plain = if Some(letter) == escape { letters.next() } else { Some(letter) };
            pattern.extend((Some(letter) == escape || letter == '\\').then_some('\\'));
            pattern.push(
                plain.ok_or_else(|| InputError(format!("the pattern '{typed}' ends with its escape character")))?,
            );
        }
        Ok(pattern)
    }

    fn test(&mut self) -> Result<Condition> {
        let subject = self.operand()?;
        let compare = |ways, other| Condition::Compare(subject.clone(), ways, other);
        let is_truth = |truth| compare(&[Equal], Operand::Literal(Literal::Boolean(truth)));
        let column = || match &subject {
            Operand::Column(name) => Ok(name.clone()),
            Operand::Literal(_) => Err(InputError("IS and LIKE need a column before them".into())),
        };
        if let Some((_, ways)) = OPERATORS.into_iter().find(|(operator, _)| self.take(operator)) {
            return Ok(compare(ways, self.operand()?));
        }
        let asks_is = self.take("is");
        let is_negated = self.take("not");
        let condition = if asks_is {
            let is_null = Condition::IsNull(column()?);
            match ["true", "false"].into_iter().find(|word| self.take(word)) {
                Some(word) => Condition::All(vec![negated_if(true, is_null), is_truth(word == "true")]),
                None => self.expect("NULL").map(|()| is_null)?,
            }
        } else if self.take("between") {
            let low = compare(&[Greater, Equal], self.operand()?);
            self.expect("AND")?;
            Condition::All(vec![low, compare(&[Less, Equal], self.operand()?)])
        } else if self.take("in") {
            self.expect("(")?;
            let items = self.list(",", |parser| Ok(compare(&[Equal], parser.operand()?)))?;
            self.expect(")").map(|()| Condition::Any(items))?
        } else if self.take("like") {
            Condition::Like(column()?, self.pattern()?)
        } else if !is_negated
            && self.tokens.first().is_none_or(|next| ["and", "or", ")"].contains(&&*next.to_lowercase()))
        {
            is_truth(true)
        } else {
            return Err(self.unexpected("a comparison"));
        };
        Ok(negated_if(is_negated, condition))
    }

    fn list(&mut self, between: &str, item: impl Fn(&mut Self) -> Result<Condition>) -> Result<Vec<Condition>> {
        let mut items = vec![item(self)?];
        while self.take(between) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn factor(&mut self, depth: usize) -> Result<Condition> {
        if depth > MOST_DEPTH {
            Err(InputError(format!("the predicate is nested deeper than the limit of {MOST_DEPTH}")))
        } else if self.take("not") {
            Ok(negated_if(true, self.factor(depth + 1)?))
        } else if self.take("(") {
            let inner = self.condition(depth + 1)?;
            self.expect(")").map(|()| inner)
        } else {
            self.test()
        }
    }

    fn condition(&mut self, depth: usize) -> Result<Condition> {
        self.list("or", |parser| parser.list("and", |parser| parser.factor(depth)).map(Condition::All))
            .map(Condition::Any)
    }
}

pub(super) fn parse(text: &str) -> Result<Condition> {
    let token =
        Regex::new(r#"'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|[<>=!]+|[^\s<>=!(),'"`]+|\S"#).expect("it is valid");
    let tokens: Vec<&str> =
        token.find_iter(text.trim_end().trim_end_matches(';')).map(|found| found.as_str()).collect();
    if let Some(quote) = tokens.iter().find(|token| ["'", "\"", "`"].contains(token)) {
        return Err(InputError(format!("the predicate has a {quote} that is never closed")));
    }
    let number = Regex::new(r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$").expect("it is valid");
    let mut parser = Parser { tokens: &tokens, number };
    parser.take("where");
    let condition = parser.condition(0)?;
    if parser.tokens.is_empty() { Ok(condition) } else { Err(parser.unexpected("AND or OR")) }
}
