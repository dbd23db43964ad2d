//! Power spectra of envelopes.

use fearless_simd::dispatch;

use super::sum_of;
use crate::buffer::Buffer;
use crate::fft::RealFft;
use crate::{Result, Runtime};

/// Adds to each row of `total` the start of a row's squared spectrum, taken without its mean,
/// under `window`, and padded with zeros to `padded` samples.
pub fn add_power(
    runtime: &Runtime,
    rows: &[f32],
    window: &[f32],
    padded: usize,
    total: &mut [f32],
) -> Result<()> {
    let (n, fft) = (window.len(), RealFft::<f32>::plan(runtime, padded)?);
    let count = rows.len() / n;
    runtime.for_each(
        rows.chunks(n).zip(total.chunks_mut(total.len() / count)),
        count * fft.cost(),
        || Ok((Buffer::new(padded)?, Buffer::new(padded / 2 + 1)?, fft.scratch()?)),
        |(samples, bins, scratch), (row, total)| {
            dispatch!(runtime.level, _ => {
                let mean = sum_of(row, |x| x) / n as f32;
                for ((sample, x), weight) in samples.iter_mut().zip(row).zip(window) {
                    *sample = (x - mean) * weight;
                }
            });
            fft.forward(runtime, samples, bins, scratch)?;
            dispatch!(runtime.level, _ => {
                total.iter_mut().zip(bins.iter()).for_each(|(sum, bin)| *sum += bin.norm_sqr());
            });
            Ok(())
        },
    )
}
