//! Real FFTs of the rows of a matrix, with the conventions of `scipy.fft`.

mod cache;
mod complex;
mod dct;
mod even;
mod odd;
mod plan;

use bytemuck::Pod;
use ndarray::{ArrayView2, Axis};
use num_complex::Complex;

use crate::buffer::Buffer;
use crate::runtime::rows_per_task;
use crate::{Error, Real, Result, Runtime};
pub(crate) use cache::cached;
pub(crate) use complex::ComplexFft;
pub(crate) use dct::{Dct, DctScratch};
pub(crate) use plan::RealFft;

/// Writes the `n / 2 + 1` bins of each row of `n` samples.
pub fn rfft<T: Real>(runtime: &Runtime, x: ArrayView2<T>, out: &mut [Complex<T>]) -> Result<()> {
    let fft = RealFft::plan(runtime, x.ncols())?;
    map_rows(runtime, &fft, x, out, |row, next, bins, scratch| {
        fft.forward_before(runtime, row, Some(next), bins, scratch)?;
        // Bin 0 is the sum of the row, so it shows any bad sample at no cost.
        if bins[0].re.wide().is_finite() { Ok(()) } else { Err(Error::NotFinite) }
    })
}

/// Writes the `n` samples of each row of `n / 2 + 1` bins.
pub fn irfft<T: Real>(
    runtime: &Runtime,
    spectra: ArrayView2<Complex<T>>,
    out: &mut [T],
) -> Result<()> {
    let fft = RealFft::plan(runtime, out.len() / spectra.nrows())?;
    map_rows(runtime, &fft, spectra, out, |bins, _, row, scratch| {
        fft.inverse(runtime, bins, row, scratch)?;
        // Sample 0 shows any bad value but for the two that the transform ignores.
        let witnesses = [row[0], bins[0].im, bins[bins.len() - 1].im];
        if witnesses.iter().all(|x| x.wide().is_finite()) { Ok(()) } else { Err(Error::NotFinite) }
    })
}

/// Applies `transform` to each row, of any stride, and to the row after it if one is at hand.
fn map_rows<T: Real, In: Pod + Sync, Out: Send>(
    runtime: &Runtime,
    fft: &RealFft<T>,
    input: ArrayView2<In>,
    out: &mut [Out],
    transform: impl Fn(&[In], &[In], &mut [Out], &mut [Complex<T>]) -> Result<()> + Sync,
) -> Result<()> {
    let (n_rows, width) = input.dim();
    let out_width = out.len() / n_rows;
    let contiguous = input.row(0).is_standard_layout();
    // Columns that lie together in memory are read several cache lines at a time.
    let by_column = !contiguous && input.strides()[0].abs() < input.strides()[1].abs();
    let step = if contiguous {
        runtime.rows_per_stream(n_rows, fft.cost())
    } else {
        rows_per_task(fft.cost()).max(if by_column { 64 } else { 1 }).min(n_rows)
    };
    // The padding keeps the copied rows out of each other's cache sets.
    let padded = width + 16;
    runtime.for_each(
        input.axis_chunks_iter(Axis(0), step).zip(out.chunks_mut(step * out_width)),
        n_rows * fft.cost(),
        || Ok((fft.scratch()?, Buffer::new(if contiguous { 0 } else { step * padded })?)),
        |(scratch, copy), (rows, out)| {
            if !contiguous {
                gather(rows, copy, padded, by_column);
            }
            let row = |i: usize| {
                rows.index_axis_move(Axis(0), i)
                    .to_slice()
                    .unwrap_or_else(|| &copy[i * padded..][..width])
            };
            for (i, out) in out.chunks_mut(out_width).enumerate() {
                transform(row(i), row((i + 1).min(rows.nrows() - 1)), out, scratch)?;
            }
            Ok(())
        },
    )
}

/// Copies `rows` to `copy`, where they start `padded` apart.
fn gather<In: Copy>(rows: ArrayView2<In>, copy: &mut [In], padded: usize, by_column: bool) {
    if by_column {
        for (j, column) in rows.columns().into_iter().enumerate() {
            (0..column.len()).for_each(|i| copy[i * padded + j] = column[i]);
        }
    } else {
        for (row, copy) in rows.outer_iter().zip(copy.chunks_mut(padded)) {
            (0..row.len()).for_each(|j| copy[j] = row[j]);
        }
    }
}
