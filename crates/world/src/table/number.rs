//! Rewrites numbers as spreadsheets and exporters write them, such as `1.234,5` or `3.0E+02`, in the form that world
//! files use.

use std::borrow::Cow;

use crate::syntax::quoted;

/// The separators of thousands that are never a decimal mark: spaces and apostrophes.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What is known about a table's decimal mark. It decides numbers such as `1,234`, which have two readings.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    /// The table's other numbers show the mark.
    Shown(DecimalMark),
    /// No number shows a mark, but tables with the same separator usually have this mark.
    Usual(DecimalMark),
    Unknown,
}

/// The parts of something that looks like a number.
struct WrittenNumber<'t> {
    is_negative: bool,
    /// The digits, with their marks.
    digits: &'t str,
    exponent: Option<i16>,
    unit: &'t str,
}

impl WrittenNumber<'_> {
    fn split(text: &str) -> Option<WrittenNumber<'_>> {
        let negated = text.strip_prefix(['-', '\u{2212}']);
        let unsigned = negated.or_else(|| text.strip_prefix('+')).unwrap_or(text);
        let rest = unsigned
            .trim_start_matches(|it: char| matches!(it, '0'..='9' | '.' | ',') || GROUP_MARKS.contains(&it));
        let digits = unsigned[..unsigned.len() - rest.len()].trim_end();
        let with_exponent = rest.strip_prefix(['e', 'E']).and_then(|rest| {
            let unit = rest.trim_start_matches(|it: char| matches!(it, '0'..='9' | '+' | '-'));
            Some((Some(rest[..rest.len() - unit.len()].parse().ok()?), unit.trim_start()))
        });
        let (exponent, unit) = with_exponent.unwrap_or((None, rest));
        let is_number = digits.contains(|it: char| it.is_ascii_digit())
            && unit.chars().all(|it| it.is_ascii_alphabetic() || "/%°".contains(it));
        is_number.then_some(WrittenNumber { is_negative: negated.is_some(), digits, exponent, unit })
    }

    /// The number as a world file has it. `None` if it cannot have this decimal mark.
    fn read(&self, mark: DecimalMark) -> Option<String> {
        let (decimal, group) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = self.digits.split_once(decimal).unwrap_or((self.digits, ""));
        let mut groups = whole.split(|it| it == group || GROUP_MARKS.contains(&it));
        let mut is_grouped = || {
            let is_first = |it: &str| (1..=3).contains(&it.len()) && are_digits(it) && !it.starts_with('0');
            groups.next().is_some_and(is_first) && groups.all(|it| it.len() == 3 && are_digits(it))
        };
        if !are_digits(fraction) || !(are_digits(whole) || self.exponent.is_none() && is_grouped()) {
            return None;
        }
        let mut number = String::from(if self.is_negative { "-" } else { "" });
        number.extend(whole.chars().filter(char::is_ascii_digit).chain(whole.is_empty().then_some('0')));
        let fraction = fraction.trim_end_matches('0');
        if !fraction.is_empty() {
            number.extend([".", fraction]);
        }
        if let Some(exponent) = self.exponent {
            let value = format!("{number}e{exponent}").parse::<f64>().ok().filter(|it| it.is_finite())?;
            number = value.to_string();
        }
        Some(number + self.unit)
    }
}

fn are_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The decimal mark that a cell shows its table to have. A cell with a unit shows nothing, because a spreadsheet saves
/// such a cell as it was typed.
pub fn shown_mark(text: &str) -> Option<DecimalMark> {
    let number = WrittenNumber::split(text).filter(|it| it.unit.is_empty() && !are_digits(it.digits))?;
    match (number.read(DecimalMark::Point), number.read(DecimalMark::Comma)) {
        (Some(_), None) => Some(DecimalMark::Point),
        (None, Some(_)) => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// Rewrites a number, or a range of two. Other text is left for the key's reader. Fails if the number has two readings
/// and nothing decides between them.
pub fn rewrite<'t>(
    text: &'t str,
    is_whole: bool,
    convention: &dyn Fn() -> Convention,
) -> Result<Cow<'t, str>, String> {
    let one = |text| rewrite_one(text, is_whole, convention);
    match text.split_once("..") {
        Some((min, max)) if !max.starts_with('.') => {
            Ok(format!("{}..{}", one(min.trim())?, one(max.trim())?).into())
        }
        _ => one(text),
    }
}

fn rewrite_one<'t>(
    text: &'t str,
    is_whole: bool,
    convention: &dyn Fn() -> Convention,
) -> Result<Cow<'t, str>, String> {
    let Some(number) = WrittenNumber::split(text).filter(|_| !are_digits(text)) else {
        return Ok(text.into());
    };
    let (with_point, with_comma) = match (number.read(DecimalMark::Point), number.read(DecimalMark::Comma)) {
        (Some(with_point), Some(with_comma)) if with_point != with_comma => (with_point, with_comma),
        (with_point, with_comma) => return Ok(with_point.or(with_comma).map_or(text.into(), Cow::Owned)),
    };
    // The number has one mark, with three digits after it.
    let (mark, decimal, thousands) = match text.contains('.') {
        true => (DecimalMark::Point, with_point, with_comma),
        false => (DecimalMark::Comma, with_comma, with_point),
    };
    let may_be_typed = mark == DecimalMark::Point && !number.unit.is_empty();
    match convention() {
        Convention::Shown(decimal_mark) | Convention::Usual(decimal_mark) if decimal_mark == mark => {
            Ok(decimal.into())
        }
        Convention::Shown(_) if !may_be_typed => Ok(thousands.into()),
        Convention::Usual(DecimalMark::Point) if is_whole => Ok(thousands.into()),
        _ if is_whole && decimal.contains('.') => Ok(thousands.into()),
        _ => Err(format!(
            "{} could be {decimal} or {thousands}; save numbers with no thousands separator, and with two or four \
             decimals instead of three",
            quoted(text)
        )),
    }
}

/// Rewrites a cell that may hold any text, such as a value in `data`. Only what a spreadsheet does to a value is
/// undone, so `007` and `1.10` stay as they are.
pub fn rewrite_scalar<'t>(text: &'t str, convention: &dyn Fn() -> Convention) -> Cow<'t, str> {
    if let Some(flag) = ["true", "false"].into_iter().find(|flag| flag.eq_ignore_ascii_case(text)) {
        return flag.into();
    }
    let Some(number) =
        WrittenNumber::split(text).filter(|it| it.exponent.is_some() || !are_digits(it.digits))
    else {
        return text.into();
    };
    let is_scientific = number.exponent.is_some() && text.trim_start_matches('-').contains(['+', '-']);
    let mark = match convention() {
        Convention::Shown(DecimalMark::Comma) if number.unit.is_empty() && number.exponent.is_none() => {
            DecimalMark::Comma
        }
        Convention::Shown(DecimalMark::Comma) | Convention::Usual(DecimalMark::Comma)
            if text.contains(',') =>
        {
            DecimalMark::Comma
        }
        _ if is_scientific => DecimalMark::Point,
        _ => return text.into(),
    };
    number.read(mark).map_or(text.into(), Cow::Owned)
}
