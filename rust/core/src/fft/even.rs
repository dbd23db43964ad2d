//! The steps that turn a complex FFT of half the length into a real one.
//!
//! The samples are read in pairs, as complex numbers, and the spectra of the even and the odd
//! samples are then told apart. The inverse is the forward transform of the bins in reverse order.

use std::f64::consts::{FRAC_PI_2, TAU};
use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use num_complex::Complex;
use prefetch_index::prefetch_index;

use super::plan::phasors;
use crate::buffer::{Buffer, CACHE_LINE};
use crate::lanes::{Lanes, for_spans};
use crate::{Real, Result};

/// The rows, in bytes, that gain by streaming. Shorter ones wait on arithmetic, and longer ones would
/// push each other out of the L1 cache.
const STREAMED: RangeInclusive<usize> = 1024..=8192;

pub struct Even<T> {
    /// `-i exp(-2 pi i k / n)` for `k` from 1.
    twiddles: Buffer<Complex<T>>,
}

impl<T: Real> Even<T> {
    pub fn new(n: usize) -> Result<Self> {
        let step = -TAU / n as f64;
        let len = if STREAMED.contains(&(n * size_of::<T>())) { n / 2 } else { n / 4 };
        Ok(Self { twiddles: phasors(step - FRAC_PI_2, step, len)? })
    }

    /// From the spectrum of the pairs to that of the samples. `next` is the next row of a batch.
    #[inline(always)]
    pub fn after_forward<S: Simd>(
        &self,
        simd: S,
        pairs: &[Complex<T>],
        bins: &mut [Complex<T>],
        next: Option<&[T]>,
    ) {
        bins[0] = (pairs[0].re + pairs[0].im).into();
        let (input, output) = (&pairs[1..], &mut bins[1..pairs.len()]);
        match next {
            Some(next) if STREAMED.contains(&size_of_val(pairs)) => {
                self.stream(simd, input, output, next)
            }
            _ => self.untangle::<S, false>(simd, input, output, T::of(0.5)),
        }
        bins[pairs.len()] = (pairs[0].re - pairs[0].im).into();
    }

    /// From the spectrum of the samples to what transforms into the pairs.
    #[inline(always)]
    pub fn before_inverse<S: Simd>(&self, simd: S, bins: &[Complex<T>], pairs: &mut [Complex<T>]) {
        let (len, scale) = (pairs.len(), T::of(0.5 / pairs.len() as f64));
        self.untangle::<S, true>(simd, &bins[1..len], &mut pairs[1..], scale);
        pairs[0] = Complex::new(bins[0].re + bins[len].re, bins[0].re - bins[len].re) * scale;
    }

    #[inline(always)]
    fn untangle<S: Simd, const INVERSE: bool>(
        &self,
        simd: S,
        input: &[Complex<T>],
        output: &mut [Complex<T>],
        scale: T,
    ) {
        let (len, twiddles) = (input.len(), &*self.twiddles);
        // A middle bin pairs with itself.
        for_spans!((k, count) in len.div_ceil(2), T::Vector::<S>::LEN => {
            let mirror = len - k - count;
            let low = Lanes::load(simd, &input[k..k + count]);
            let high = Lanes::load(simd, &input[mirror..mirror + count]).flip(count);
            let (a, b) = if INVERSE { (high, low) } else { (low, high) };
            let (low, high) = butterfly(a, b, Lanes::load(simd, &twiddles[k..k + count]), scale);
            low.store(&mut output[k..k + count]);
            high.flip(count).store(&mut output[mirror..mirror + count]);
        });
    }

    /// The forward [`Self::untangle`] for rows that wait on memory. It does the arithmetic twice, so
    /// as to write in ascending order, and fetches the `next` row meanwhile.
    #[inline(always)]
    fn stream<S: Simd>(
        &self,
        simd: S,
        input: &[Complex<T>],
        output: &mut [Complex<T>],
        next: &[T],
    ) {
        let (lanes, last) = (T::Vector::<S>::LEN, input.len() - T::Vector::<S>::LEN);
        let inputs = input.chunks_exact(lanes).zip(input.rchunks_exact(lanes));
        let outputs = output.chunks_exact_mut(lanes).zip(self.twiddles.chunks_exact(lanes));
        for (i, ((low, high), (bins, twiddles))) in inputs.zip(outputs).enumerate() {
            for sample in (0..2 * lanes).step_by(CACHE_LINE / size_of::<T>()) {
                prefetch_index(next, 2 * i * lanes + sample);
            }
            forward_bins(simd, low, high, twiddles).store(bins);
        }
        forward_bins(simd, &input[last..], &input[..lanes], &self.twiddles[last..])
            .store(&mut output[last..]);
    }
}

/// One whole vector of bins, from the pairs' spectrum there and at its mirror image.
#[inline(always)]
fn forward_bins<S: Simd, T: Real>(
    simd: S,
    low: &[Complex<T>],
    high: &[Complex<T>],
    twiddles: &[Complex<T>],
) -> Lanes<S, T> {
    let high = Lanes::load(simd, high).flip(T::Vector::<S>::LEN);
    butterfly(Lanes::load(simd, low), high, Lanes::load(simd, twiddles), T::of(0.5)).0
}

#[inline(always)]
fn butterfly<S: Simd, T: Real>(
    a: Lanes<S, T>,
    b: Lanes<S, T>,
    twiddles: Lanes<S, T>,
    scale: T,
) -> (Lanes<S, T>, Lanes<S, T>) {
    let (even, odd) = (a + b.conj(), (a - b.conj()) * twiddles);
    ((even + odd).scale(scale), (even - odd).conj().scale(scale))
}
