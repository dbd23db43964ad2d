//! The steps that turn shorter complex FFTs into a real one of odd length `n = radix * len`.
//!
//! The bins `radix * k + r` are the FFT of one sequence of `len` points for each remainder `r`. A
//! real signal's spectrum is symmetric, so the remainders up to `radix / 2` are enough. A length
//! with no small factor has radix 1, and is transformed whole.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use num_complex::Complex;

use super::plan::phasors;
use crate::buffer::Buffer;
use crate::lanes::{Lanes, for_spans, load};
use crate::{Real, Result};

/// In order of preference. RustFFT has no vector code for primes above 11, so those go first.
const RADICES: [usize; 19] =
    [61, 59, 53, 47, 43, 41, 37, 31, 29, 23, 19, 17, 13, 15, 11, 9, 7, 5, 3];

pub struct Odd<T> {
    radix: usize,
    /// The points in each complex FFT.
    pub len: usize,
    /// `exp(-2 pi i r j / radix)` for `r` and `j` up to `radix / 2`.
    roots: Vec<Vec<Complex<T>>>,
    /// `exp(-2 pi i r t / n)` for each remainder `r` from 1, and `t` below `len`.
    twiddles: Vec<Buffer<Complex<T>>>,
}

impl<T: Real> Odd<T> {
    fn radix(n: usize) -> usize {
        // The sequences should still fill a vector.
        let fits = |&radix: &usize| n.is_multiple_of(radix) && n / radix >= 16;
        RADICES.into_iter().find(fits).unwrap_or(1)
    }

    pub fn new(n: usize) -> Result<Self> {
        let radix = Self::radix(n);
        let turns = phasors(0.0, -TAU / radix as f64, radix)?;
        let roots = (0..=radix / 2)
            .map(|r| (0..=radix / 2).map(|j| turns[r * j % radix]).collect())
            .collect();
        let twiddles = (1..=radix / 2).map(|r| phasors(0.0, -TAU * r as f64 / n as f64, n / radix));
        Ok(Self { radix, len: n / radix, roots, twiddles: twiddles.collect::<Result<_>>()? })
    }

    /// The points in all the sequences.
    pub fn total(&self) -> usize {
        (self.radix / 2 + 1) * self.len
    }

    /// From the samples to the sequences.
    #[inline(always)]
    pub fn before_forward<S: Simd>(&self, simd: S, x: &[T], sequences: &mut [Complex<T>]) {
        let Self { radix, len, .. } = *self;
        let zero = T::Vector::splat(simd, T::zero());
        for (r, roots) in self.roots.iter().enumerate() {
            let twiddles = r.checked_sub(1).map(|i| &*self.twiddles[i]);
            for_spans!((t, count) in len, T::Vector::<S>::LEN => {
                let mut sum = Lanes::<S, T> { re: load(simd, &x[t..t + count]), im: zero };
                for (j, root) in roots.iter().enumerate().skip(1) {
                    let a = load(simd, &x[j * len + t..][..count]);
                    let b = load(simd, &x[(radix - j) * len + t..][..count]);
                    sum.re = (a + b).mul_add(root.re, sum.re);
                    sum.im = (a - b).mul_add(root.im, sum.im);
                }
                if let Some(twiddles) = twiddles {
                    sum = sum * Lanes::load(simd, &twiddles[t..t + count]);
                }
                sum.store(&mut sequences[r * len + t..][..count]);
            });
        }
    }

    /// From the spectra of the sequences to that of the samples.
    pub fn after_forward(&self, spectra: &[Complex<T>], bins: &mut [Complex<T>]) {
        let Self { radix, len, .. } = *self;
        for (r, spectrum) in spectra.chunks(len).enumerate() {
            for k in len / 2 + 1..len {
                bins[radix * (len - k) - r] = spectrum[k].conj();
            }
            for k in 0..=len / 2 {
                bins[radix * k + r] = spectrum[k];
            }
        }
    }
}
