//! The `.map` and `.scen` files of the Moving AI Lab's grid benchmarks.

use std::fmt;

use crate::{Cell, Grid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MovingAiError {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for MovingAiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for MovingAiError {}

fn refuse<T>(line: usize, message: impl Into<String>) -> Result<T, MovingAiError> {
    Err(MovingAiError { line, message: message.into() })
}

/// The non-blank lines, trimmed, each with its line number.
fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let lines = text.trim_start_matches('\u{feff}').split(ending);
    lines.map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty())
}

/// The start of `text`, escaped and quoted for an error message.
fn quoted(text: &str) -> String {
    format!("`{}`", text.chars().take(40).collect::<String>().escape_debug())
}

impl Grid {
    /// `.`, `G` and `S` are open, `@`, `O` and `T` are walls, and `W` stops walking but not sight.
    pub fn from_moving_ai(text: &str, cell_m: f32) -> Result<Grid, MovingAiError> {
        let mut lines = lines(text);
        let (width, height, mut last_number) = read_header(&mut lines)?;
        let mut cells = Vec::with_capacity(text.len().min((width * height) as usize));
        for row in 0..height {
            let Some((line, number)) = lines.next() else {
                return refuse(
                    last_number,
                    format!("the map ends after {row} rows, but its height is {height}"),
                );
            };
            let count = line.chars().count();
            if count != width as usize {
                return refuse(number, format!("this row has {count} cells, but the width is {width}"));
            }
            for (symbol, column) in line.chars().zip(1..) {
                cells.push(match symbol.to_ascii_uppercase() {
                    '.' | 'G' | 'S' => Cell::Open,
                    '@' | 'O' | 'T' => Cell::Wall,
                    'W' => Cell::Pit,
                    _ => {
                        return refuse(
                            number,
                            format!("{symbol:?} in column {column} is none of . G S @ O T W"),
                        );
                    }
                });
            }
            last_number = number;
        }
        if let Some((_, number)) = lines.next() {
            return refuse(number, format!("the map has more rows than its height of {height}"));
        }
        Ok(Grid { width, height, cell_m, cells, heights: Vec::new(), doors: Vec::new() })
    }
}

/// The width, the height and the number of the header's last line.
fn read_header<'a>(
    lines: &mut impl Iterator<Item = (&'a str, usize)>,
) -> Result<(u32, u32, usize), MovingAiError> {
    let (mut width, mut height, mut last_number) = (None, None, 1);
    for (line, number) in lines {
        let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let side = || match value.trim().parse() {
            Ok(side @ 1..=Grid::MAX_SIDE) => Ok(Some(side)),
            _ => {
                let (limit, found) = (Grid::MAX_SIDE, quoted(value.trim()));
                refuse(number, format!("the {key} must be from 1 to the limit of {limit} cells, not {found}"))
            }
        };
        match (key.to_ascii_lowercase().as_str(), width, height) {
            ("type", ..) => {}
            ("width", ..) => width = side()?,
            ("height", ..) => height = side()?,
            ("map", Some(width), Some(height)) => return Ok((width, height, number)),
            ("map", ..) => return refuse(number, "`height` and `width` must come before `map`"),
            _ => {
                let found = quoted(line);
                return refuse(number, format!("expected `type`, `height`, `width` or `map`, found {found}"));
            }
        }
        last_number = number;
    }
    refuse(last_number, "the file ends before its `map` line")
}

/// One line of a `.scen` file. Positions are in cells, as x and y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Query {
    pub start: [u32; 2],
    pub goal: [u32; 2],
    /// The width and height of the map that the query was made for.
    pub map_size: [u32; 2],
    /// The shortest path's length in cells, moving in eight directions and cutting no corner.
    pub optimal_length: f64,
}

impl Query {
    pub fn read_all(text: &str) -> Result<Vec<Query>, MovingAiError> {
        let is_version = |line: &str| line.get(..7).is_some_and(|word| word.eq_ignore_ascii_case("version"));
        let queries = lines(text).skip_while(|(line, _)| is_version(line));
        queries.map(|(line, number)| Query::read(line, number)).collect()
    }

    fn read(line: &str, number: usize) -> Result<Query, MovingAiError> {
        // Read the fields from the end, because the map's name may contain spaces.
        let fields: Vec<&str> = line.split_whitespace().rev().take(9).collect();
        let [length, goal_y, goal_x, start_y, start_x, height, width, _, _] = fields[..] else {
            let expected = "bucket, map, width, height, start x and y, goal x and y, length";
            return refuse(number, format!("expected 9 fields ({expected}), found {}", fields.len()));
        };
        let whole = |field: &str, name: &str| {
            let message = || format!("the {name} must be a whole number, not {}", quoted(field));
            field.parse().or_else(|_| refuse(number, message()))
        };
        let Some(optimal_length) = length.parse().ok().filter(|length: &f64| length.is_finite()) else {
            return refuse(number, format!("the length must be a number, not {}", quoted(length)));
        };
        Ok(Query {
            map_size: [whole(width, "width")?, whole(height, "height")?],
            start: [whole(start_x, "start x")?, whole(start_y, "start y")?],
            goal: [whole(goal_x, "goal x")?, whole(goal_y, "goal y")?],
            optimal_length,
        })
    }
}
