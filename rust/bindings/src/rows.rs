//! The parser of delimited text.

use bearingfast_core::rows::{self, Column, Format};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

#[pyfunction]
pub fn parse_rows<'py>(
    py: Python<'py>,
    text: &[u8],
    separator: u8,
    decimal_comma: bool,
    width: [usize; 2],
    columns: Vec<(usize, bool, [String; 2])>,
) -> (Vec<Bound<'py, PyArray1<f64>>>, Vec<usize>) {
    let columns = columns
        .into_iter()
        .map(|(place, stamp, around)| Column { place, stamp, around: around.map(Vec::from) })
        .collect();
    let rows =
        py.detach(|| rows::parse(text, &Format { separator, decimal_comma, width, columns }));
    (rows.columns.into_iter().map(|column| column.into_pyarray(py)).collect(), rows.blank_lines)
}

#[pyfunction]
pub fn parse_cell(cell: &[u8], decimal_comma: bool) -> f64 {
    rows::parse_cell(cell, decimal_comma)
}
