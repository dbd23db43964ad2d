//! The kernels behind `bearingfast.physics`, which gives them float32 arrays of matching shapes.

use bearingfast_core::envelope::{self, Teeth};
use numpy::prelude::*;
use numpy::{Complex32, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::call::run;

type Rows<'py> = PyReadonlyArray2<'py, f32>;
type Out<'py> = PyReadwriteArray2<'py, f32>;

#[pyfunction]
pub fn log_envelopes(
    white: PyReadonlyArray1<Complex32>,
    bands: Vec<(usize, usize)>,
    mut out: Out,
    mut gaps: Out,
) -> PyResult<()> {
    let (bins, out, gaps) = (white.as_slice()?, out.as_slice_mut()?, gaps.as_slice_mut()?);
    run(white.py(), None, |runtime| envelope::log_envelopes(runtime, bins, &bands, out, gaps))
}

#[pyfunction]
pub fn add_power(
    rows: Rows,
    window: PyReadonlyArray1<f32>,
    padded: usize,
    mut total: Out,
) -> PyResult<()> {
    let (x, window, total) = (rows.as_slice()?, window.as_slice()?, total.as_slice_mut()?);
    run(rows.py(), None, |runtime| envelope::add_power(runtime, x, window, padded, total))
}

#[pyfunction]
pub fn divide_by_floor(
    mut power: Out,
    block: usize,
    scale: f32,
    least: Vec<f32>,
    mut floors: Out,
) -> PyResult<()> {
    let (py, power, floors) = (power.py(), power.as_slice_mut()?, floors.as_slice_mut()?);
    run(py, None, |runtime| envelope::divide_by_floor(runtime, power, block, scale, &least, floors))
}

#[pyfunction]
pub fn smear(heights: Rows, shape: [f32; 3], mut out: Out) -> PyResult<()> {
    let (x, columns, out) = (heights.as_slice()?, heights.shape()[1], out.as_slice_mut()?);
    run(heights.py(), None, |runtime| envelope::smear(runtime, x, columns, shape, out))
}

#[pyfunction]
pub fn best_combs(
    heights: Rows,
    multiples: Vec<f32>,
    needed: usize,
    first: usize,
    least: f32,
    mut out: Out,
) -> PyResult<()> {
    let (x, columns) = (heights.as_slice()?, heights.shape()[1]);
    let (teeth, out) = (Teeth { multiples: &multiples, needed }, out.as_slice_mut()?);
    let out = out.as_chunks_mut().0;
    heights.py().detach(|| envelope::best_combs(x, columns, &teeth, first, least, out));
    Ok(())
}

#[pyfunction]
pub fn best_path(
    mut scores: Out,
    costs: Vec<f32>,
    mut path: PyReadwriteArray1<i64>,
) -> PyResult<()> {
    envelope::best_path(scores.as_slice_mut()?, &costs, path.as_slice_mut()?);
    Ok(())
}
