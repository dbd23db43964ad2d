//! Variational mode decomposition (Dragomiretskiy and Zosso, 2014).
//!
//! The method mirrors the signal and filters its spectrum. That spectrum is the signal's DCT-II
//! times a fixed phase, and every filter is real, so the iteration runs on `n` real numbers a mode.

mod grid;
mod iteration;
mod solver;
mod sweep;

use crate::fft::Dct;
use crate::{Real, Result, Runtime};
use solver::Solver;

pub struct Options<'a> {
    /// Where each mode's centre frequency starts, in cycles per sample.
    pub start: &'a [f64],
    /// The bandwidth penalty: a mode is filtered by `1 / (1 + alpha (f - f_k)^2)`.
    pub alpha: f64,
    /// The step of the dual ascent.
    pub tau: f64,
    /// Stop once the sum over modes of `|change|^2 / |mode|^2` is at most this.
    pub tol: f64,
    pub max_iter: usize,
    /// Hold the first mode's centre at its start.
    pub dc: bool,
}

/// The results for a batch of signals, or for one. Modes are in ascending order of their centres.
pub struct Output<'a, T> {
    pub modes: &'a mut [T],
    pub residual: &'a mut [T],
    /// For each signal, one or more rows of centre frequencies in cycles per sample. Row `i` holds
    /// those after `i` iterations, except that the last row holds the final ones.
    pub centers: &'a mut [f64],
    pub n_iter: &'a mut [i64],
    pub converged: &'a mut [bool],
}

impl<'a, T> Output<'a, T> {
    fn rows(self) -> impl ExactSizeIterator<Item = Output<'a, T>> {
        fn split<V>(values: &mut [V], n_rows: usize) -> std::slice::ChunksMut<'_, V> {
            values.chunks_mut(values.len() / n_rows)
        }
        let n = self.n_iter.len();
        let signals = split(self.modes, n).zip(split(self.residual, n));
        let stops = split(self.n_iter, n).zip(split(self.converged, n));
        signals.zip(split(self.centers, n)).zip(stops).map(
            |(((modes, residual), centers), (n_iter, converged))| Output {
                modes,
                residual,
                centers,
                n_iter,
                converged,
            },
        )
    }
}

/// Decomposes each of the signals that lie end to end in `signals`.
pub fn vmd<T: Real>(
    runtime: &Runtime,
    signals: &[T],
    options: &Options,
    output: Output<T>,
) -> Result<()> {
    let n_rows = output.n_iter.len();
    let n = signals.len() / n_rows;
    let dct = Dct::plan(runtime, n)?;
    let sweep_cost = iteration::sweep_cost::<T>(n, options.start.len());
    // Threads share either the rows or the bins of each row. The result is the same.
    let by_row = n_rows >= runtime.threads || !runtime.would_share(sweep_cost);
    runtime.for_each(
        signals.chunks(n).zip(output.rows()),
        if by_row { n_rows * sweep_cost * options.max_iter.min(100) } else { 0 },
        || Solver::new(runtime, &dct, options, n, !by_row),
        |solver, (signal, output)| solver.decompose(signal, output),
    )
}
