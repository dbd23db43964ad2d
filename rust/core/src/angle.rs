//! Band-limited interpolation at uneven positions, which is what resampling in angle comes to.

use std::f64::consts::PI;
use std::sync::LazyLock;

use fearless_simd::{dispatch, prelude::*};

use crate::buffer::Buffer;
use crate::lanes::{WIDEST, load};
use crate::{Real, Result, Runtime};

/// Zero crossings of the sinc to either side. With `BETA`, Kaiser's formulas give a gain within
/// 0.03% of one up to 0.43 of the lower of the two rates, and of zero from 0.57.
const LOBES: usize = 16;
const BETA: f64 = 7.0;
/// Entries of the table per sample. A line between two of them errs by less than the window does.
const PHASES: usize = 128;
/// Outputs per task.
const CHUNK: usize = 512;

/// The windowed sinc from its middle outwards, and two zeros.
static KERNEL: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let bessel = |x: f64| {
        let terms = (1..30).scan(1.0, |term, k| {
            *term *= (x / (2 * k) as f64).powi(2);
            Some(*term)
        });
        1.0 + terms.sum::<f64>()
    };
    let value = |i: usize| {
        let (t, edge) = (PI * i as f64 / PHASES as f64, i as f64 / (LOBES * PHASES) as f64);
        t.sin() / t * bessel(BETA * (1.0 - edge * edge).sqrt()) / bessel(BETA)
    };
    [1.0].into_iter().chain((1..LOBES * PHASES).map(value)).chain([0.0; 2]).collect()
});

/// The kernel at `distance` entries from its middle.
#[inline(always)]
fn kernel(table: &[f64], distance: f64) -> f64 {
    let distance = distance.abs().min((LOBES * PHASES) as f64);
    let i = distance as usize;
    table[i] + (distance - i as f64) * (table[i + 1] - table[i])
}

/// Writes each row of `n` samples at the ascending `positions`, which count samples from 0.
///
/// Where positions lie more than a sample apart, the kernel widens so that nothing aliases.
/// Beyond its ends a row keeps its first and last values.
pub fn interpolate<T: Real>(
    runtime: &Runtime,
    x: &[T],
    n: usize,
    positions: &[f64],
    out: &mut [T],
) -> Result<()> {
    let table = KERNEL.as_slice();
    // The unwidened kernel's taps for each phase, so that its weights come a vector at a time.
    let taps = 2 * LOBES;
    let tap = |i: usize| ((i % taps + 1) * PHASES) as f64 - (LOBES * PHASES + i / taps) as f64;
    let phases: Vec<T> = (0..(PHASES + 2) * taps).map(|i| T::of(kernel(table, tap(i)))).collect();

    let mut tasks: Vec<_> = positions.chunks(CHUNK).map(|_| Vec::new()).collect();
    for row in out.chunks_mut(positions.len()) {
        tasks.iter_mut().zip(row.chunks_mut(CHUNK)).for_each(|(task, piece)| task.push(piece));
    }
    let stretch = |i: usize| {
        let (before, after) = (i.saturating_sub(1), (i + 1).min(positions.len() - 1));
        ((positions[after] - positions[before]) / (after - before).max(1) as f64).max(1.0)
    };
    let widest = (0..positions.len()).map(stretch).fold(1.0, f64::max);
    let room = (taps as f64 * widest) as usize + 2 * WIDEST;
    runtime.for_each(
        tasks.into_iter().enumerate(),
        (positions.len() + n) * (10 + 4 * x.len() / n),
        || Ok((Buffer::<T>::new(room)?, Buffer::<T>::new(room)?)),
        |(weights, padded), (task, mut pieces)| {
            dispatch!(runtime.level, simd => {
                for j in 0..pieces[0].len() {
                    let (position, stretch) = (positions[task * CHUNK + j], stretch(task * CHUNK + j));
                    let reach = (LOBES as f64 * stretch).ceil() as usize;
                    let first = position.floor() as isize + 1 - reach as isize;
                    let weights = &mut weights[..(2 * reach).next_multiple_of(WIDEST)];
                    if reach == LOBES {
                        let phase = (position - position.floor()) * PHASES as f64;
                        let (low, high) = phases[phase as usize * taps..].split_at(taps);
                        let share = T::of(phase.fract());
                        for ((weight, &low), &high) in weights.iter_mut().zip(low).zip(high) {
                            *weight = low + share * (high - low);
                        }
                    } else {
                        let (offset, scale) = (first as f64 - position, PHASES as f64 / stretch);
                        for (k, weight) in weights.iter_mut().enumerate() {
                            *weight = T::of(kernel(table, (offset + k as f64) * scale));
                        }
                    }
                    let gain = T::one() / dot(simd, weights, None);
                    for (row, piece) in x.chunks(n).zip(&mut pieces) {
                        let inside = usize::try_from(first).ok();
                        let samples = match inside.and_then(|i| row.get(i..i + weights.len())) {
                            Some(samples) => samples,
                            None => {
                                for (k, sample) in (first..).zip(&mut padded[..weights.len()]) {
                                    *sample = row[k.clamp(0, n as isize - 1) as usize];
                                }
                                &padded[..weights.len()]
                            }
                        };
                        piece[j] = gain * dot(simd, weights, Some(samples));
                    }
                }
            });
            Ok(())
        },
    )
}

/// The sum of the weights, each times its sample if there are any.
#[inline(always)]
fn dot<S: Simd, T: Real>(simd: S, weights: &[T], samples: Option<&[T]>) -> T {
    let lanes = T::Vector::<S>::LEN;
    let mut sum = T::Vector::splat(simd, T::zero());
    for (i, weights) in weights.chunks_exact(lanes).enumerate() {
        let weights = load(simd, weights);
        sum = match samples {
            Some(samples) => weights.mul_add(load(simd, &samples[i * lanes..][..lanes]), sum),
            None => weights + sum,
        };
    }
    sum.reduce_sum()
}
