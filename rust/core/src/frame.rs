//! Overlapping frames of signals, normalised and windowed, and their magnitude spectra.

use fearless_simd::{dispatch, prelude::*};
use num_complex::Complex;

use crate::buffer::Buffer;
use crate::fft::RealFft;
use crate::lanes::{Lanes, for_spans, load, store};
use crate::real::Extent;
use crate::{Real, Result, Runtime};

/// Samples summed in the signal's own precision before the sum moves to `f64`.
const RUN: usize = 1024;

/// What is done to each frame before the window. A constant frame becomes zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Normalize {
    MinMax,
    ZScore,
}

/// Signals of `signal_length` samples each, and how to cut them.
pub struct Frames<'a, T> {
    pub signals: &'a [T],
    pub signal_length: usize,
    pub frame_length: usize,
    pub hop_length: usize,
    pub window: Option<&'a [T]>,
    pub normalize: Option<Normalize>,
}

impl<T: Real> Frames<'_, T> {
    /// Writes every frame of every signal.
    pub fn write(&self, runtime: &Runtime, out: &mut [T]) -> Result<()> {
        let width = self.frame_length;
        self.map(
            runtime,
            out,
            width,
            width / 2,
            || Ok(()),
            |(), samples, out| {
                dispatch!(runtime.level, simd => self.prepare(simd, samples, false, out)).map(drop)
            },
        )
    }

    /// Writes the `frame_length / 2 + 1` magnitudes of the spectrum of every frame.
    pub fn write_spectra(&self, runtime: &Runtime, out: &mut [T]) -> Result<()> {
        let fft = RealFft::plan(runtime, self.frame_length)?;
        let width = self.frame_length / 2 + 1;
        let scratch = || Ok((Buffer::new(self.frame_length)?, Buffer::new(width)?, fft.scratch()?));
        self.map(
            runtime,
            out,
            width,
            fft.cost(),
            scratch,
            |(frame, bins, scratch), samples, out| {
                let unit =
                    dispatch!(runtime.level, simd => self.prepare(simd, samples, true, frame))?;
                fft.forward(runtime, frame, bins, scratch)?;
                dispatch!(runtime.level, simd => magnitudes(simd, bins, unit, out));
                Ok(())
            },
        )
    }

    /// Calls `work` with the samples of each frame and its `width` values of `out`.
    fn map<Scratch>(
        &self,
        runtime: &Runtime,
        out: &mut [T],
        width: usize,
        cost: usize,
        scratch: impl Fn() -> Result<Scratch> + Sync,
        work: impl Fn(&mut Scratch, &[T], &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let per_signal = (self.signal_length - self.frame_length) / self.hop_length + 1;
        let n_frames = out.len() / width;
        let (step, total) = (runtime.rows_per_stream(n_frames, cost), n_frames * cost);
        let tasks = out.chunks_mut(step * width).enumerate();
        runtime.for_each(tasks, total, scratch, |scratch, (task, out)| {
            for (frame, out) in (task * step..).zip(out.chunks_mut(width)) {
                let start =
                    frame / per_signal * self.signal_length + frame % per_signal * self.hop_length;
                work(scratch, &self.signals[start..][..self.frame_length], out)?;
            }
            Ok(())
        })
    }

    /// Writes one frame and returns its unit, which is 1 unless `rescale` lets it be chosen so that
    /// squares neither overflow nor vanish.
    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, x: &[T], rescale: bool, out: &mut [T]) -> Result<T> {
        let extent = Extent::of(simd, x)?;
        let (zero, one, scale) = (T::zero(), T::one(), extent.unit_scale());
        let (low, high) = (extent.low * scale, extent.high * scale);
        // Each sample becomes (x * scale - shift - rest) / spread.
        let (scale, shift, rest, spread) = match self.normalize {
            None => (if rescale { scale } else { one }, zero, zero, one),
            Some(_) if low == high => (scale, low, zero, one),
            Some(Normalize::MinMax) => (scale, low, zero, high - low),
            Some(Normalize::ZScore) => {
                // The second pass recovers the digits that an offset takes from the first.
                let shift = T::of(moments(simd, x, scale, zero).0);
                let (rest, square) = moments(simd, x, scale, shift);
                (scale, shift, T::of(rest), T::of((square - rest * rest).sqrt()))
            }
        };
        for_spans!((t, count) in x.len(), T::Vector::<S>::LEN => {
            let mut value = (load(simd, &x[t..t + count]) * scale - shift - rest) / spread;
            if let Some(window) = self.window {
                value *= load(simd, &window[t..t + count]);
            }
            store::<S, T>(value, &mut out[t..t + count]);
        });
        Ok(if self.normalize.is_none() { one / scale } else { one })
    }
}

/// The mean and the mean square of `x * scale - shift`.
#[inline(always)]
fn moments<S: Simd, T: Real>(simd: S, x: &[T], scale: T, shift: T) -> (f64, f64) {
    let lanes = T::Vector::<S>::LEN;
    let (whole, rest) = x.split_at(x.len() - x.len() % (2 * lanes));
    let (mut sum, mut square) = (0.0, 0.0);
    for run in whole.chunks(RUN) {
        let zero = [T::Vector::splat(simd, T::zero()); 2];
        let (mut sums, mut squares) = (zero, zero);
        for chunk in run.chunks_exact(2 * lanes) {
            for i in 0..2 {
                let value = load(simd, &chunk[i * lanes..]).mul_sub(scale, shift);
                sums[i] += value;
                squares[i] = value.mul_add(value, squares[i]);
            }
        }
        sum += (sums[0] + sums[1]).reduce_sum().wide();
        square += (squares[0] + squares[1]).reduce_sum().wide();
    }
    for &sample in rest {
        let value = (sample * scale - shift).wide();
        sum += value;
        square += value * value;
    }
    (sum / x.len() as f64, square / x.len() as f64)
}

#[inline(always)]
fn magnitudes<S: Simd, T: Real>(simd: S, bins: &[Complex<T>], unit: T, out: &mut [T]) {
    for_spans!((k, count) in bins.len(), T::Vector::<S>::LEN => {
        let Lanes { re, im } = Lanes::load(simd, &bins[k..k + count]);
        store::<S, T>(re.mul_add(re, im * im).sqrt() * unit, &mut out[k..k + count]);
    });
}
