//! A real FFT of one length, around RustFFT's complex one. One plan serves both directions.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::dispatch;
use num_complex::Complex;

use super::cache::cached;
use super::complex::ComplexFft;
use super::dct::fold;
use super::even::Even;
use super::odd::Odd;
use crate::buffer::Buffer;
use crate::lanes::{Lanes, WIDEST};
use crate::{Real, Result, Runtime};

/// How the real samples are packed into complex sequences, and their spectra unpacked.
enum Packing<T> {
    Even(Even<T>),
    Odd(Odd<T>),
}

pub struct RealFft<T> {
    packing: Packing<T>,
    fft: ComplexFft<T>,
    n: usize,
    /// The complex numbers in all the sequences.
    points: usize,
}

impl<T: Real> RealFft<T> {
    pub fn plan(runtime: &Runtime, n: usize) -> Result<Arc<Self>> {
        cached(n, || {
            let (len, points, packing) = if n.is_multiple_of(2) {
                (n / 2, n / 2, Packing::Even(Even::new(n)?))
            } else {
                let odd = Odd::new(n)?;
                (odd.len, odd.total(), Packing::Odd(odd))
            };
            Ok(Self { packing, fft: ComplexFft::new(runtime, len)?, n, points })
        })
    }

    /// The rough cost of one transform, in nanoseconds.
    pub fn cost(&self) -> usize {
        self.points * size_of::<T>() / 3 + 30
    }

    /// The room for the bins that an inverse through the forward transform needs.
    fn spare(&self) -> usize {
        (self.n / 2 + 1).next_multiple_of(WIDEST)
    }

    pub fn scratch(&self) -> Result<Buffer<Complex<T>>> {
        let spare = if self.n.is_multiple_of(2) { 0 } else { self.spare() };
        Buffer::new(spare + self.points + self.fft.scratch_len())
    }

    /// Writes the `n / 2 + 1` bins of `x`.
    pub fn forward(
        &self,
        runtime: &Runtime,
        x: &[T],
        bins: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) -> Result<()> {
        self.forward_before(runtime, x, None, bins, scratch)
    }

    /// [`Self::forward`] for one row of a batch. Give every row a `next`, if only itself, or none.
    pub fn forward_before(
        &self,
        runtime: &Runtime,
        x: &[T],
        next: Option<&[T]>,
        bins: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) -> Result<()> {
        let (staging, scratch) = scratch.split_at_mut(self.points);
        match &self.packing {
            Packing::Even(even) => {
                self.fft.run(runtime, Some(cast_slice(x)), staging, scratch)?;
                dispatch!(runtime.level, simd => even.after_forward(simd, staging, bins, next));
            }
            Packing::Odd(odd) => {
                dispatch!(runtime.level, simd => odd.before_forward(simd, x, staging));
                self.fft.run(runtime, None, staging, scratch)?;
                odd.after_forward(staging, bins);
            }
        }
        bins[0].im = T::zero();
        Ok(())
    }

    /// Writes the signal whose spectrum is `bins`.
    pub fn inverse(
        &self,
        runtime: &Runtime,
        bins: &[Complex<T>],
        x: &mut [T],
        scratch: &mut [Complex<T>],
    ) -> Result<()> {
        if let Packing::Even(even) = &self.packing {
            let (staging, scratch) = scratch.split_at_mut(self.points);
            dispatch!(runtime.level, simd => even.before_inverse(simd, bins, staging));
            return self.fft.run(runtime, Some(staging), cast_slice_mut(x), scratch);
        }
        // The Hartley transform is its own inverse.
        let (spare, scratch) = scratch.split_at_mut(self.spare());
        hartley(runtime, bins, T::of(1.0 / self.n as f64), x);
        self.forward(runtime, x, &mut spare[..bins.len()], scratch)?;
        hartley(runtime, spare, T::one(), x);
        Ok(())
    }
}

/// Writes `scale` times the Hartley transform of the signal whose spectrum is `bins`.
fn hartley<T: Real>(runtime: &Runtime, bins: &[Complex<T>], scale: T, x: &mut [T]) {
    let n = x.len();
    (x[0], x[n / 2]) = (bins[0].re * scale, bins[n / 2].re * scale);
    dispatch!(runtime.level, simd => fold(
        simd,
        &bins[1..n.div_ceil(2)],
        &mut x[1..],
        #[inline(always)]
        |z, _| Lanes { re: (z.re - z.im) * scale, im: (z.re + z.im) * scale },
    ));
}

/// `exp(i (start + k step))` for `k` below `len`, as products of two short tables.
pub fn phasors<T: Real>(start: f64, step: f64, len: usize) -> Result<Buffer<Complex<T>>> {
    let width = len.isqrt().max(1);
    let fine: Vec<_> = (0..width).map(|k| Complex::cis(k as f64 * step)).collect();
    let mut table = Buffer::new(len)?;
    for (row, chunk) in table.chunks_mut(width).enumerate() {
        let coarse = Complex::cis(start + (row * width) as f64 * step);
        for (entry, fine) in chunk.iter_mut().zip(&fine) {
            let z = coarse * fine;
            *entry = Complex::new(T::of(z.re), T::of(z.im));
        }
    }
    Ok(table)
}
