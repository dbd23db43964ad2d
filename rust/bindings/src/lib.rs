//! `bearingfast._core`. The functions of `bearingfast.dsp` check the arguments and allocate the
//! results; these only borrow the arrays and choose the float type.

mod call;
mod envelope;
mod rows;

use pyo3::prelude::*;

/// Evaluates `$body` with `$T` as the float type of `$array`.
macro_rules! with_float {
    ($array:expr, $T:ident => $body:expr) => {{
        if $array.dtype().itemsize() == 4 {
            type $T = f32;
            $body
        } else {
            type $T = f64;
            $body
        }
    }};
}

#[pymodule]
mod _core {
    use bearingfast_core::frame::{Frames, Normalize};
    use bearingfast_core::knn::{Points, gaussian_weights};
    use bearingfast_core::vmd::{Options, Output};
    use bearingfast_core::{self as kernels, fft};
    use numpy::prelude::*;
    use numpy::{
        Element, PyArray2, PyArrayDyn, PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArray,
    };
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::call::default_threads;
    use crate::call::run;
    #[pymodule_export]
    use crate::envelope::{
        add_power, best_combs, best_path, divide_by_floor, log_envelopes, smear,
    };
    #[pymodule_export]
    use crate::rows::{parse_cell, parse_rows};

    type Array<'py> = Bound<'py, PyUntypedArray>;

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    fn read<'py, T: Element>(array: &Array<'py>) -> PyResult<PyReadonlyArrayDyn<'py, T>> {
        // A slice could also be had of Fortran order, and would then be misread.
        if !array.is_c_contiguous() {
            return Err(PyValueError::new_err("the array must be C-contiguous"));
        }
        Ok(array.cast::<PyArrayDyn<T>>()?.try_readonly()?)
    }

    fn write<'py, T: Element>(array: &Array<'py>) -> PyResult<PyReadwriteArrayDyn<'py, T>> {
        Ok(array.cast::<PyArrayDyn<T>>()?.try_readwrite()?)
    }

    fn last_axis(array: &Array) -> usize {
        array.shape().last().copied().unwrap_or(1)
    }

    #[pyfunction]
    fn all_finite(x: &Array) -> PyResult<bool> {
        with_float!(x, T => {
            let values = read::<T>(x)?;
            let values = values.as_slice()?;
            run(x.py(), Some(1), |runtime| Ok(kernels::all_finite(runtime, values)))
        })
    }

    #[pyfunction]
    fn interpolate<'py>(
        x: &Array<'py>,
        positions: &Array<'py>,
        out: &Array<'py>,
        n_threads: Option<usize>,
    ) -> PyResult<()> {
        let (positions, n) = (read::<f64>(positions)?, last_axis(x));
        let positions = positions.as_slice()?;
        with_float!(x, T => {
            let (rows, mut out) = (read::<T>(x)?, write(out)?);
            let (rows, out) = (rows.as_slice()?, out.as_slice_mut()?);
            run(x.py(), n_threads, |runtime| {
                kernels::angle::interpolate(runtime, rows, n, positions, out)
            })
        })
    }

    #[pyfunction]
    fn rfft(x: &Array, out: &Array, n_threads: Option<usize>) -> PyResult<()> {
        with_float!(x, T => {
            let (rows, mut out) = (x.cast::<PyArray2<T>>()?.try_readonly()?, write(out)?);
            let (rows, out) = (rows.as_array(), out.as_slice_mut()?);
            run(x.py(), n_threads, |runtime| fft::rfft(runtime, rows, out))
        })
    }

    #[pyfunction]
    fn irfft(bins: &Array, out: &Array, n_threads: Option<usize>) -> PyResult<()> {
        with_float!(out, T => {
            let (rows, mut out) = (bins.cast::<PyArray2<_>>()?.try_readonly()?, write::<T>(out)?);
            let (rows, out) = (rows.as_array(), out.as_slice_mut()?);
            run(bins.py(), n_threads, |runtime| fft::irfft(runtime, rows, out))
        })
    }

    #[pyfunction]
    #[allow(clippy::too_many_arguments)]
    fn frame(
        x: &Array,
        out: &Array,
        frame_length: usize,
        hop_length: usize,
        window: Option<&Array>,
        normalize: Option<&str>,
        spectra: bool,
        n_threads: Option<usize>,
    ) -> PyResult<()> {
        with_float!(x, T => {
            let (signals, window) = (read::<T>(x)?, window.map(read).transpose()?);
            let frames = Frames {
                signals: signals.as_slice()?,
                signal_length: last_axis(x),
                frame_length,
                hop_length,
                window: window.as_ref().map(|window| window.as_slice()).transpose()?,
                normalize: normalize.map(|name| match name {
                    "minmax" => Normalize::MinMax,
                    _ => Normalize::ZScore,
                }),
            };
            let mut out = write(out)?;
            let out = out.as_slice_mut()?;
            let kernel = if spectra { Frames::write_spectra } else { Frames::write };
            run(x.py(), n_threads, |runtime| kernel(&frames, runtime, out))
        })
    }

    #[pyfunction]
    #[allow(clippy::too_many_arguments)]
    fn vmd<'py>(
        x: &Array<'py>,
        out: [Array<'py>; 5],
        start: Vec<f64>,
        alpha: f64,
        tau: f64,
        tol: f64,
        max_iter: usize,
        dc: bool,
        n_threads: Option<usize>,
    ) -> PyResult<()> {
        let options = Options { start: &start, alpha, tau, tol, max_iter, dc };
        let (mut centers, mut n_iter, mut converged) =
            (write(&out[2])?, write(&out[3])?, write(&out[4])?);
        with_float!(x, T => {
            let signals = read::<T>(x)?;
            let (mut modes, mut residual) = (write(&out[0])?, write(&out[1])?);
            let signals = signals.as_slice()?;
            let output = Output {
                modes: modes.as_slice_mut()?,
                residual: residual.as_slice_mut()?,
                centers: centers.as_slice_mut()?,
                n_iter: n_iter.as_slice_mut()?,
                converged: converged.as_slice_mut()?,
            };
            run(x.py(), n_threads, |runtime| kernels::vmd::vmd(runtime, signals, &options, output))
        })
    }

    #[pyfunction]
    fn knn<'py>(
        points: &Array<'py>,
        queries: Option<&Array<'py>>,
        out: [Array<'py>; 3],
        bandwidth: Option<f64>,
        n_threads: Option<usize>,
    ) -> PyResult<f64> {
        let (py, dim, k) = (points.py(), last_axis(points), last_axis(&out[0]));
        with_float!(points, T => {
            let (points, queries) = (read::<T>(points)?, queries.map(read).transpose()?);
            let points = Points { values: points.as_slice()?, dim };
            let queries = queries.as_ref().map(|queries| queries.as_slice()).transpose()?;
            let queries = queries.map(|values| Points { values, dim });
            let mut indices = write(&out[0])?;
            let (mut distances, mut weights) = (write(&out[1])?, write(&out[2])?);
            let (indices, distances) = (indices.as_slice_mut()?, distances.as_slice_mut()?);
            let weights = weights.as_slice_mut()?;
            run(py, n_threads, |runtime| {
                kernels::knn::knn(runtime, points, queries, k, indices, distances)?;
                Ok(gaussian_weights(distances, bandwidth, weights))
            })
        })
    }
}
