//! Reads the height of the ground from rows of numbers or a greyscale image.

use std::io::Cursor;

use throng_terrain::Grid;

use crate::assets::resolve;
use crate::syntax::{Value, quoted};
use crate::{Files, keys, limits};

/// A grid of height samples, row by row.
struct Samples {
    columns: usize,
    values: Vec<f32>,
}

/// Interpolates a height for each cell of `grid`. The corner samples fall on the grid's corner cells.
pub fn read(written: Value, grid: &Grid, files: &Files, cells_left: &mut usize) -> Option<Vec<f32>> {
    *cells_left = cells_left.checked_sub(grid.cells.len()).or_else(|| {
        let limit = limits::HEIGHT_CELLS;
        written.fail(format!("the maps with heights together have more cells than the limit of {limit}"))
    })?;
    let samples = if written.is_map() { read_image(written, files)? } else { read_rows(written)? };
    let (columns, rows) = (samples.columns, samples.values.len() / samples.columns);
    let between = |cell: u32, cells: u32, count: usize| {
        let at = f64::from(cell) * (count - 1) as f64 / f64::from((cells - 1).max(1));
        (at as usize, (at as usize + 1).min(count - 1), at.fract() as f32)
    };
    let height = |(x, y): (u32, u32)| {
        let ((left, right, across), (top, bottom, down)) =
            (between(x, grid.width, columns), between(y, grid.height, rows));
        let blend = |from: f32, to: f32, share: f32| from + (to - from) * share;
        let [upper, lower] = [top, bottom].map(|row| &samples.values[row * columns..]);
        blend(blend(upper[left], upper[right], across), blend(lower[left], lower[right], across), down)
    };
    Some((0..grid.height).flat_map(|y| (0..grid.width).map(move |x| (x, y))).map(height).collect())
}

fn metres(height: Value) -> Option<f32> {
    height.metres(-limits::HEIGHT_M..=limits::HEIGHT_M)
}

fn read_rows(written: Value) -> Option<Samples> {
    let Some(rows) = written.as_list().filter(|rows| !rows.is_empty()) else {
        return written.mismatch("rows of heights, such as `[[0, 2], [1, 5]]`, or an `image`");
    };
    let mut samples = Samples { columns: 0, values: Vec::new() };
    for row in rows {
        let heights =
            row.as_list().filter(|it| !it.is_empty()).or_else(|| row.mismatch("a row of heights"))?;
        if samples.columns != 0 && heights.len() != samples.columns {
            return row.fail(format!(
                "this row has {} heights, but the first has {}",
                heights.len(),
                samples.columns
            ));
        }
        samples.columns = heights.len();
        samples.values.extend(heights.into_iter().map(metres).collect::<Option<Vec<_>>>()?);
    }
    Some(samples)
}

fn read_image(written: Value, files: &Files) -> Option<Samples> {
    let fields = written.fields(keys::HEIGHTS)?;
    let (low_m, high_m) = (fields.or("low", 0.0, metres), fields.require("high").and_then(metres));
    let image = fields.require("image")?;
    let name = image.as_text().or_else(|| image.mismatch("the path of a PNG or PGM image"))?;
    let shares = resolve("", name).and_then(|path| match files.asset(&path)? {
        bytes @ [0x89, b'P', b'N', b'G', ..] => read_png(bytes),
        [b'P', form @ (b'2' | b'5'), rest @ ..] => read_pgm(rest, *form == b'5'),
        _ => Err("this is neither a PNG nor a PGM image".to_owned()),
    });
    let (mut samples, high_m) =
        image.check(shares.map_err(|it| format!("{}: {it}", quoted(name)))).zip(high_m)?;
    samples.values.iter_mut().for_each(|share| *share = low_m + (high_m - low_m) * *share);
    Some(samples)
}

fn check_size(columns: usize, rows: usize) -> Result<(), String> {
    let limit = limits::HEIGHT_IMAGE_SIDE;
    if columns.min(rows) == 0 || columns.max(rows) > limit {
        return Err(format!("the image is {columns} by {rows} pixels; the limit is 1 to {limit} a side"));
    }
    Ok(())
}

/// Decodes a PNG to samples from 0 for black to 1 for white. Grey is often saved as colour, so the first channel is
/// used.
fn read_png(bytes: &[u8]) -> Result<Samples, String> {
    let damaged = |error: png::DecodingError| format!("the image is cut short or damaged: {error}");
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let (columns, rows) = decoder.read_header_info().map_err(damaged)?.size();
    check_size(columns as usize, rows as usize)?;
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut pixels).map_err(damaged)?;
    let width_bytes = if frame.bit_depth == png::BitDepth::Sixteen { 2 } else { 1 };
    let white = big_endian(&[u8::MAX; 2][..width_bytes]);
    let pixels = pixels[..frame.buffer_size()].chunks_exact(width_bytes * frame.color_type.samples());
    let values = pixels.map(|pixel| big_endian(&pixel[..width_bytes]) / white).collect();
    check_size(frame.width as usize, frame.height as usize)?;
    Ok(Samples { columns: frame.width as usize, values })
}

fn big_endian(bytes: &[u8]) -> f32 {
    bytes.iter().fold(0.0, |sum, &byte| sum * 256.0 + f32::from(byte))
}

/// Decodes a PGM to samples from 0 for black to 1 for white. `rest` is what follows the magic number, `P2` or `P5`.
fn read_pgm(mut rest: &[u8], is_binary: bool) -> Result<Samples, String> {
    let header = [(); 3].map(|()| next_number(&mut rest));
    let [Some(columns), Some(rows), Some(white @ 1..=65_535)] = header else {
        return Err("the image's header is cut short or damaged".to_owned());
    };
    check_size(columns, rows)?;
    let count = columns * rows;
    let levels: Vec<f32> = if is_binary {
        let pixels = rest.get(1..).unwrap_or_default().chunks_exact(if white < 256 { 1 } else { 2 });
        pixels.map(big_endian).take(count).collect()
    } else {
        std::iter::from_fn(|| next_number(&mut rest)).map(|level| level as f32).take(count).collect()
    };
    if levels.len() < count {
        return Err(format!("the image is cut short: it has {} of its {count} pixels", levels.len()));
    }
    Ok(Samples { columns, values: levels.iter().map(|level| (level / white as f32).min(1.0)).collect() })
}

/// Reads the next number of a PGM file, skipping white space and comments.
fn next_number(rest: &mut &[u8]) -> Option<usize> {
    let mut take_while = |wanted: &mut dyn FnMut(u8) -> bool| {
        let taken;
        (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| wanted(byte)).count());
        taken
    };
    let mut is_comment = false;
    take_while(&mut |byte| {
        is_comment = byte == b'#' || is_comment && byte != b'\n' && byte != b'\r';
        is_comment || byte.is_ascii_whitespace()
    });
    str::from_utf8(take_while(&mut |byte| byte.is_ascii_digit())).ok()?.parse().ok()
}
