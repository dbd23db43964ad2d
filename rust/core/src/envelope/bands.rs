//! From a whitened spectrum to the envelope of each of its bands.

use fearless_simd::dispatch;
use num_complex::Complex;

use super::{ln, sum_of};
use crate::buffer::Buffer;
use crate::fft::{ComplexFft, cached};
use crate::{Result, Runtime};

/// A band with less than this share of a full band's power holds only rounding errors.
const EMPTY: f32 = 0.01;

/// Writes `ln(1 + p / mean(p))` of each band's squared envelope `p`, averaged down to a row of
/// `out`. The logarithm keeps a few large blows from ruling the row.
///
/// A band is a range of `white`, whose bins have a mean power of 1. `gaps` gets, for equal blocks
/// of each row, the logarithm of the arithmetic over the geometric mean of `p`.
pub fn log_envelopes(
    runtime: &Runtime,
    white: &[Complex<f32>],
    bands: &[(usize, usize)],
    out: &mut [f32],
    gaps: &mut [f32],
) -> Result<()> {
    let (length, n_blocks) = (out.len() / bands.len(), gaps.len() / bands.len());
    // The square is twice as wide as the band, but little of it folds back into the row's range.
    let size = |&(start, end): &(usize, usize)| {
        let factor = (end - start + length / 4).div_ceil(length);
        length
            * (factor..).find(|factor| 720 % (factor >> factor.trailing_zeros()) == 0).unwrap_or(1)
    };
    let plan = |size| cached(size, || ComplexFft::<f32>::new(runtime, size));
    let plans = bands.iter().map(|band| plan(size(band))).collect::<Result<Vec<_>>>()?;
    let longest = bands.iter().map(size).max().unwrap_or(0);
    let spare = plans.iter().map(|plan| plan.scratch_len()).max().unwrap_or(0).max(longest / 2 + 1);
    runtime.for_each(
        bands.iter().zip(&plans).zip(out.chunks_mut(length).zip(gaps.chunks_mut(n_blocks))),
        4 * bands.iter().map(size).sum::<usize>(),
        || Ok((Buffer::new(longest)?, Buffer::new(spare)?)),
        |(analytic, scratch), ((band, plan), (row, gaps))| {
            let (bins, analytic) = (&white[band.0..band.1], &mut analytic[..size(band)]);
            // Backwards, so that the forward transform inverts it but for a turning phase.
            analytic.iter_mut().zip(bins.iter().rev()).for_each(|(to, &bin)| *to = bin);
            analytic[bins.len()..].fill(Complex::ZERO);
            plan.run(runtime, None, analytic, scratch)?;
            let power = &mut bytemuck::cast_slice_mut::<_, f32>(scratch)[..analytic.len()];
            dispatch!(runtime.level, _ => {
                let total = sum_of(bytemuck::cast_slice(bins), |part| part * part);
                let scale = 1.0 / (total + EMPTY * bins.len() as f32);
                power.iter_mut().zip(&*analytic).for_each(|(p, z)| *p = z.norm_sqr() * scale);
                for (gap, block) in gaps.iter_mut().zip(power.chunks(power.len() / n_blocks)) {
                    let count = block.len() as f32;
                    let mean = sum_of(block, |p| p + 1e-6) / count;
                    *gap = ln(mean) - sum_of(block, |p| ln(p + 1e-6)) / count;
                }
                power.iter_mut().for_each(|p| *p = ln(1.0 + *p));
                match power.len() / length {
                    1 => row.copy_from_slice(power),
                    2 => average(power, 2, row),
                    3 => average(power, 3, row),
                    4 => average(power, 4, row),
                    factor => average(power, factor, row),
                }
            });
            Ok(())
        },
    )
}

/// Inlined, so that a constant `factor` vectorises.
#[inline(always)]
fn average(x: &[f32], factor: usize, out: &mut [f32]) {
    for (mean, group) in out.iter_mut().zip(x.chunks_exact(factor)) {
        *mean = group.iter().sum::<f32>() * (1.0 / factor as f32);
    }
}
