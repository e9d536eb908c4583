//! A WHERE clause as users type it: terms with AND between them.

use crate::parquet_io::ParquetTable;
use crate::parquet_io::column::Column;
use crate::{InputError, Result};
use lanebench_kernels::column::ValueType;
use lanebench_kernels::filter::{Constant, Test};
use parquet::basic::Type;
use std::iter::Peekable;

const FORMS: &str =
    "terms are COLUMN with =, <, <=, >, >=, BETWEEN a AND b, IN (a, b), IS NULL or IS NOT NULL, with AND between them";

struct Tokens<'p>(Peekable<std::vec::IntoIter<&'p str>>);

fn unquoted(token: &str, quote: char) -> Option<String> {
    Some(token.strip_prefix(quote)?.strip_suffix(quote)?.replace(&format!("{quote}{quote}"), &quote.to_string()))
}

impl<'p> Tokens<'p> {
    fn new(text: &'p str) -> Self {
        let token = regex_lite::Regex::new(r#"'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|[<>=!]+|[^\s<>=!(),'"`]+|\S"#)
            .expect("it is valid");
        Self(token.find_iter(text).map(|found| found.as_str()).collect::<Vec<_>>().into_iter().peekable())
    }

    fn take(&mut self, word: &str) -> bool {
        self.0.next_if(|token| token.eq_ignore_ascii_case(word)).is_some()
    }

    fn unexpected(&mut self, wanted: &str) -> InputError {
        let found = self.0.peek().map_or("its end".into(), |token| format!("`{token}`"));
        InputError(format!("the predicate has {found} where it needs {wanted}; {FORMS}"))
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.take(word) { Ok(()) } else { Err(self.unexpected(word)) }
    }

    fn next(&mut self, wanted: &str) -> Result<&'p str> {
        self.0.next().ok_or_else(|| self.unexpected(wanted))
    }

    fn constant(&mut self, column: &Column) -> Result<Constant> {
        self.take("date");
        let token = self.next("a value")?;
        let refuse = |needed: &str| {
            InputError(format!("`{}` is {}, and {token} is not {needed}", column.name, column.signature()))
        };
        let logical = column.logical_type();
        match (column.descriptor.physical_type(), column.stored_type()) {
            (Type::BYTE_ARRAY, _) if !logical.starts_with("DECIMAL") => unquoted(token, '\'')
                .map(|text| Constant::Text(text.into()))
                .ok_or_else(|| refuse("text in single quotes")),
            (Type::INT32, _) if logical == "DATE" => {
                let days = unquoted(token, '\'').and_then(|text| crate::parquet_io::partition::days(&text));
                days.map(|days| Constant::Number(days.into())).ok_or_else(|| refuse("a date such as '2024-01-31'"))
            }
            (Type::INT32 | Type::INT64, _) | (_, Ok(ValueType::Fixed(..=16))) if logical.starts_with("DECIMAL") => {
                let scale = column.descriptor.type_scale().max(0) as usize;
                scaled(token, scale)
                    .ok_or_else(|| refuse(&format!("a number of up to 18 digits, {scale} of them after the point")))
            }
            (Type::INT32 | Type::INT64, _) if !["UINT_32", "UINT_64"].contains(&&logical[..]) => {
                scaled(token, 0).ok_or_else(|| refuse("a whole number"))
            }
            _ => Err(InputError(format!(
                "`{}` is {}; signed integers, decimals, dates and strings can be compared",
                column.name,
                column.signature()
            ))),
        }
    }

    fn test(&mut self, column: &Column) -> Result<Test> {
        if self.take("is") {
            let test = if self.take("not") { Test::IsNotNull } else { Test::IsNull };
            return self.expect("NULL").map(|()| test);
        }
        if self.take("between") {
            let low = self.constant(column)?;
            self.expect("AND")?;
            return Ok(Test::Between(low, self.constant(column)?));
        }
        if self.take("in") {
            self.expect("(")?;
            let mut constants = vec![self.constant(column)?];
            while self.take(",") {
                constants.push(self.constant(column)?);
            }
            return self.expect(")").map(|()| Test::In(constants));
        }
        let operator = ["=", "==", "<", "<=", ">", ">="].into_iter().find(|operator| self.take(operator));
        let operator = operator.ok_or_else(|| self.unexpected("a comparison"))?;
        let between = |low: Option<i64>, high: Option<i64>| match low.zip(high) {
            Some((low, high)) => Test::Between(Constant::Number(low), Constant::Number(high)),
            None => Test::In(Vec::new()),
        };
        let is_wide =
            matches!(column.stored_type(), Ok(ValueType::Fixed(9..))) && column.descriptor.type_precision() > 18;
        match (operator, self.constant(column)?) {
            ("=" | "==", constant) => Ok(Test::In(vec![constant])),
            (_, Constant::Number(number)) if !is_wide => Ok(match operator {
                "<" => between(Some(i64::MIN), number.checked_sub(1)),
                "<=" => between(Some(i64::MIN), Some(number)),
                ">" => between(number.checked_add(1), Some(i64::MAX)),
                _ => between(Some(number), Some(i64::MAX)),
            }),
            _ => Err(InputError(format!(
                "`{}` is {}, whose range needs both ends: use BETWEEN",
                column.name,
                column.signature()
            ))),
        }
    }
}

/// A decimal without its point, unless it has more places than `scale`.
fn scaled(text: &str, scale: usize) -> Option<Constant> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    let has_digit = text.contains(|letter: char| letter.is_ascii_digit());
    (has_digit && fraction.len() <= scale)
        .then(|| format!("{whole}{fraction:0<scale$}").parse().ok().map(Constant::Number))?
}

/// The same test with constants that a column of 32 bits can hold, as lanebench.h promises.
fn within_type(test: Test, column: &Column) -> Test {
    let [least, most] = [i32::MIN, i32::MAX].map(|end| Constant::Number(end.into()));
    match test {
        _ if column.descriptor.physical_type() != Type::INT32 => test,
        Test::Between(low, high) if low > most || high < least => Test::In(Vec::new()),
        Test::Between(low, high) => Test::Between(low.max(least), high.min(most)),
        Test::In(constants) => Test::In(constants.into_iter().filter(|own| (&least..=&most).contains(&own)).collect()),
        _ => test,
    }
}

/// Each term's column and test.
pub(super) fn parse<'t>(text: &str, table: &'t ParquetTable) -> Result<Vec<(&'t Column, Test)>> {
    let mut tokens = Tokens::new(text);
    let mut terms = Vec::new();
    tokens.take("where");
    loop {
        let name = tokens.next("a column")?;
        let column = table.find(&unquoted(name, '"').or(unquoted(name, '`')).unwrap_or(name.into()))?;
        terms.push((column, within_type(tokens.test(column)?, column)));
        if tokens.0.peek().is_none() {
            return Ok(terms);
        }
        tokens.expect("AND")?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parquet_io::ParquetFile;
    use crate::workloads::tpcds::store_sales_file;

    #[test]
    fn terms_are_read_in_their_columns_units_or_refused_with_the_cause() {
        let table: ParquetTable = ParquetFile::over(store_sales_file(10).unwrap().into(), "t").unwrap().into();
        let tests =
            |text: &str| parse(text, &table).map(|terms| terms.into_iter().map(|(_, test)| test).collect::<Vec<_>>());
        let between = |low, high| Test::Between(Constant::Number(low), Constant::Number(high));
        assert_eq!(
            tests("WHERE ss_net_profit between -1.5 AND 20 and \"SS_QUANTITY\"<3 and ss_promo_sk in(1, 2) and ss_addr_sk is not null").unwrap(),
            [between(-150, 2000), between(i32::MIN.into(), 2), Test::In([1, 2].map(Constant::Number).into()), Test::IsNotNull]
        );
        for (text, cause) in [
            ("ss_quantity = 1 or ss_quantity = 2", "`or` where it needs AND"),
            ("ss_quantity = 1.5", "not a whole number"),
            ("ss_ext_tax = 0.125", "2 of them after the point"),
            ("ss_quantity <> 1", "needs a comparison"),
            ("ss_quantity in (1", "its end where it needs )"),
            ("nothing = 1", "nothing"),
        ] {
            assert!(tests(text).unwrap_err().0.contains(cause), "{text}");
        }
    }
}
