//! Rows of delimited text to columns of numbers, with the width of every row checked.
//!
//! Nothing here is an error: a cell without a value is marked, and the caller judges the marks.

/// Stands for an empty cell.
pub const EMPTY: f64 = f64::NAN;
/// Stands for a cell that is no finite number, and for each cell of a row of the wrong width.
pub const BAD: f64 = f64::INFINITY;
/// The separator that means any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// A column to read.
pub struct Column {
    pub place: usize,
    /// Whether its cells are timestamps, which are read as seconds on a 12-hour dial.
    pub stamp: bool,
    /// Text that may stand before and behind each number, such as a name and a unit.
    pub around: [Vec<u8>; 2],
}

/// How the rows are written.
pub struct Format {
    pub separator: u8,
    pub decimal_comma: bool,
    /// The fewest cells of a row, and the place of the cell that a row too wide would fill.
    pub width: [usize; 2],
    /// In ascending order of place.
    pub columns: Vec<Column>,
}

/// What some lines hold.
pub struct Rows {
    /// For each column, one value per line that is not blank.
    pub columns: Vec<Vec<f64>>,
    /// The blank lines, counted from 0.
    pub blank_lines: Vec<usize>,
}

/// Reads whole lines of UTF-8.
pub fn parse(text: &[u8], format: &Format) -> Rows {
    let (mut text, mut separator) = (text, format.separator);
    let swapped;
    if format.decimal_comma {
        swapped = swap_marks(text);
        (text, separator) = (&swapped, swap_mark(separator));
    }
    let room = text.len() / (8 * format.width[0].max(1));
    let mut columns: Vec<_> = format.columns.iter().map(|_| Vec::with_capacity(room)).collect();
    let (mut blank_lines, mut line) = (Vec::new(), 0);
    while !text.is_empty() {
        if let Some(rest) = after_blank_line(text, separator, format.width[1] > 1) {
            blank_lines.push(line);
            text = rest;
        } else {
            text = parse_row(text, separator, format, &mut columns);
        }
        line += 1;
    }
    Rows { columns, blank_lines }
}

/// The value of one cell, `EMPTY` or `BAD`.
pub fn parse_cell(cell: &[u8], decimal_comma: bool) -> f64 {
    if decimal_comma { number(&swap_marks(cell)) } else { number(cell) }
}

fn swap_mark(byte: u8) -> u8 {
    if byte == b',' || byte == b'.' { byte ^ (b',' ^ b'.') } else { byte }
}

fn swap_marks(text: &[u8]) -> Vec<u8> {
    text.iter().map(|&byte| swap_mark(byte)).collect()
}

fn is_padding(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\0' | 0x1a)
}

fn skip_while(text: &[u8], test: impl Fn(u8) -> bool) -> &[u8] {
    &text[text.iter().position(|&byte| !test(byte)).unwrap_or(text.len())..]
}

/// Alone in a row, `""` is a missing sample. Among separators it is a spreadsheet's blank row.
fn after_blank_line(text: &[u8], separator: u8, several_columns: bool) -> Option<&[u8]> {
    match skip_while(text, |b| is_padding(b) || b == separator || (several_columns && b == b'"')) {
        [b'\n', rest @ ..] | rest @ [] => Some(rest),
        _ => None,
    }
}

/// Adds a value to each column, and returns the lines that follow.
fn parse_row<'a>(
    mut text: &'a [u8],
    separator: u8,
    format: &Format,
    columns: &mut [Vec<f64>],
) -> &'a [u8] {
    let ends_cell = |b: u8| b == separator || b == b'\n' || (separator == BLANKS && b == b'\t');
    let is_filler = |b: u8| is_padding(b) && (separator == BLANKS || b != separator);
    let (mut place, mut found, mut too_wide) = (0, 0, false);
    loop {
        text = skip_while(text, is_filler);
        if separator == BLANKS && matches!(text, [] | [b'\n', ..]) {
            break;
        }
        let column = format.columns.get(found).filter(|column| column.place == place);
        let plain = column.filter(|column| !column.stamp && separator != b'.').and_then(|_| {
            let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
            let rest = skip_while(&text[length..], |b| b == b'\r');
            (value.is_finite() && rest.first().is_none_or(|&b| ends_cell(b)))
                .then_some((value, rest))
        });
        let value;
        (value, text) = plain.unwrap_or_else(|| {
            let unquoted = match text {
                [b'"', quoted @ ..] => skip_while(quoted, |b| b != b'"' && b != b'\n'),
                _ => text,
            };
            let rest = skip_while(unquoted, |b| !ends_cell(b));
            let cell = &text[..text.len() - rest.len()];
            too_wide |= place == format.width[1] && !trim(cell).is_empty();
            (column.map_or(EMPTY, |column| column.value(cell)), rest)
        });
        if column.is_some() {
            columns[found].push(value);
            found += 1;
        }
        place += 1;
        match text {
            [] | [b'\n', ..] => break,
            [_, rest @ ..] => text = rest,
        }
    }
    columns[found..].iter_mut().for_each(|column| column.push(EMPTY));
    if too_wide || place < format.width[0] {
        columns.iter_mut().filter_map(|column| column.last_mut()).for_each(|value| *value = BAD);
    }
    text.get(1..).unwrap_or_default()
}

fn trim(cell: &[u8]) -> &[u8] {
    let kept = |byte: &u8| !is_padding(*byte) && *byte != b'"';
    let end = cell.iter().rposition(kept).map_or(0, |last| last + 1);
    &cell[cell.iter().position(kept).unwrap_or(end)..end]
}

impl Column {
    fn value(&self, cell: &[u8]) -> f64 {
        let cell = trim(cell);
        if self.stamp && !cell.is_empty() {
            return time_of_day(cell).unwrap_or(BAD);
        }
        let cell = cell.strip_prefix(&self.around[0][..]).unwrap_or(cell);
        number(trim(cell.strip_suffix(&self.around[1][..]).unwrap_or(cell)))
    }
}

/// A number with a decimal point, in any spelling of its sign, thousands and exponent.
fn number(cell: &[u8]) -> f64 {
    if cell.is_empty() {
        return EMPTY;
    }
    let value = fast_float2::parse::<f64, _>(cell).ok().or_else(|| {
        let respell = |c| match c {
            '\u{a0}' | '\u{2009}' | '\u{202f}' | '\'' | '\u{2019}' => None,
            '\u{2212}' => Some('-'),
            'd' | 'D' => Some('e'),
            c => Some(c),
        };
        let text: String = str::from_utf8(cell).ok()?.chars().filter_map(respell).collect();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        if let Some((first, groups)) = whole.trim_start_matches(['-', '+']).split_once(',') {
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            (leads && groups.split(',').all(|group| group.len() == 3)).then_some(())?;
        }
        (!fraction.contains(',')).then(|| fast_float2::parse(text.replace(',', "")).ok())?
    });
    value.filter(|value| value.is_finite()).unwrap_or(BAD)
}

/// The seconds in `h:mm:ss.f` or `mm:ss.f`, whatever stands around it, such as a date.
fn time_of_day(cell: &[u8]) -> Option<f64> {
    // The value of some digits, the power of ten above them, and what follows them.
    fn digits(text: &[u8]) -> Option<(f64, f64, &[u8])> {
        let rest = skip_while(text, |byte| byte.is_ascii_digit());
        let kept = &text[..(text.len() - rest.len()).min(15)];
        let value = kept.iter().fold(0, |value, byte| value * 10 + u64::from(byte - b'0'));
        (!kept.is_empty()).then(|| (value as f64, 10_u64.pow(kept.len() as u32) as f64, rest))
    }
    let colon = cell.iter().position(|&byte| byte == b':')?;
    let start =
        cell[..colon].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1);
    let (first, ..) = digits(&cell[start..])?;
    let (second, _, mut rest) = digits(&cell[colon + 1..])?;
    let mut seconds = first * 60.0 + second;
    if let [b':', more @ ..] = rest {
        let third;
        (third, _, rest) = digits(more)?;
        seconds = first % 12.0 * 3600.0 + second * 60.0 + third;
    }
    let fraction = match rest {
        [b'.' | b',' | b':', more @ ..] => digits(more),
        _ => None,
    };
    Some(seconds + fraction.map_or(0.0, |(value, power, _)| value / power))
}
