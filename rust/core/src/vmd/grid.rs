//! A coarse grid of frequencies on which the iteration can stand in for that on every bin.
//!
//! After any number of iterations a mode is the spectrum times a gain, and the gain is as smooth as
//! the Wiener filters that built it. So the gains are iterated on every few bins only, and are
//! interpolated at the end. The iteration needs the spectrum only in sums of its power times smooth
//! functions, and those are sums over the grid with weights: the power, put through the transpose
//! of the interpolation.

use fearless_simd::prelude::*;

use super::Options;
use crate::buffer::Buffer;
use crate::lanes::{WIDEST, load, store};
use crate::{Real, Result};

/// Points of the grid within a filter's half-width. With 11 the gains of real recordings are right
/// to about 1e-8, and to 1e-4 where two modes overlap; with half as many, to 1e-2 there.
const POINTS_PER_HALF_WIDTH: f64 = 11.0;
/// On one bin in 32 the iteration already costs less than the transforms.
const MOST_HALVINGS: u32 = 5;
/// Fewer bins than this gain nothing, since each halving adds a margin.
const FEWEST_BINS: usize = 256;
/// A smaller tolerance asks for more than interpolation can confirm in `f32`.
const LEAST_TOL: f64 = 1e-10;

/// The points on each side that a value between two points is interpolated from.
const REACH: usize = 8;
/// Lagrange's weights for the middle of `2 * REACH` equally spaced points, outermost first.
const TAPS: [f64; REACH] = {
    let mut taps = [1.0; REACH];
    let mut i = 0;
    while i < 2 * REACH * REACH {
        let (tap, other) = (i / (2 * REACH), i % (2 * REACH));
        if tap != other {
            taps[tap] *= (REACH as f64 - 0.5 - other as f64) / (tap as f64 - other as f64);
        }
        i += 1;
    }
    taps
};
/// Values summed in the signal's own precision before the sum moves to `f64`.
const RUN: usize = 1024;

/// Values on all the bins, on every second one, and so on. Each level reaches `REACH - 1` of its
/// own points further than the one before, below the first bin and above the last.
pub struct Grid<T> {
    /// Each level's number of points, and its values, with room for whole vectors after them.
    levels: Vec<(usize, Buffer<T>)>,
    /// Room for the odd points of a level, between zeros.
    odd: Buffer<T>,
}

impl<T: Real> Grid<T> {
    /// The grid for `n` bins, unless none would save time.
    pub fn new(n: usize, options: &Options) -> Result<Option<Self>> {
        // Crowded modes have steeper gains than their filters: centres settle as close together as
        // a fifth of their mean distance.
        let half_width = (2.0 / options.alpha.sqrt()).min(0.2 / options.start.len() as f64);
        let spacing = (n as f64 * half_width / POINTS_PER_HALF_WIDTH) as usize;
        if spacing < 2 || n < FEWEST_BINS || options.tol < LEAST_TOL {
            return Ok(None);
        }
        let lengths = std::iter::successors(Some(n), |len| Some(len.div_ceil(2) + 2 * REACH - 1));
        let levels = lengths
            .take(1 + spacing.ilog2().min(MOST_HALVINGS) as usize)
            .map(|len| Ok((len, Buffer::new(len + 4 * WIDEST)?)))
            .collect::<Result<_>>()?;
        Ok(Some(Self { levels, odd: Buffer::new(n / 2 + 4 * REACH + 2 * WIDEST)? }))
    }

    /// The bins from one point to the next.
    pub fn spacing(&self) -> usize {
        1 << (self.levels.len() - 1)
    }

    /// The first bin's place among the points.
    pub fn origin(&self) -> f64 {
        (2 * (REACH - 1) * (self.spacing() - 1)) as f64 / self.spacing() as f64
    }

    /// The coarsest level: where [`Self::weigh`] leaves the weights and [`Self::filter`] finds gains.
    pub fn points(&mut self) -> &mut [T] {
        let (len, values) = self.levels.last_mut().expect("a grid has levels");
        &mut values[..*len]
    }

    /// Gives each point its share of the power of `spectrum`.
    #[inline(always)]
    pub fn weigh<S: Simd>(&mut self, simd: S, spectrum: &[T]) {
        let lanes = T::Vector::<S>::LEN;
        self.levels[0].1.iter_mut().zip(spectrum).for_each(|(power, &bin)| *power = bin * bin);
        for level in 1..self.levels.len() {
            let [(len, fine), (coarse_len, coarse)] = &mut self.levels[level - 1..=level] else {
                unreachable!()
            };
            let (fine, coarse, odd) = (&mut **fine, &mut **coarse, &mut *self.odd);
            let pairs = len.div_ceil(2).next_multiple_of(lanes);
            fine[*len..].fill(T::zero());
            for i in (0..pairs).step_by(lanes) {
                let values = &fine[2 * i..][..2 * lanes];
                let (on, off) = load(simd, values).deinterleave(load(simd, &values[lanes..]));
                store::<S, T>(on, &mut coarse[i + REACH - 1..][..lanes]);
                store::<S, T>(off, &mut odd[i + 2 * REACH - 1..][..lanes]);
            }
            coarse[..REACH - 1].fill(T::zero());
            coarse[pairs + REACH - 1..].fill(T::zero());
            odd[pairs + 2 * REACH - 1..][..2 * REACH + lanes].fill(T::zero());
            for i in (0..*coarse_len).step_by(lanes) {
                let weights = &mut coarse[i..i + lanes];
                store::<S, T>(load(simd, weights) + middles(simd, &odd[i..]), weights);
            }
        }
    }

    /// Returns `spectrum` times the gains, interpolated to every bin, and the power of that.
    #[inline(always)]
    pub fn filter<S: Simd>(&mut self, simd: S, spectrum: &[T]) -> (&mut [T], f64) {
        let lanes = T::Vector::<S>::LEN;
        for level in (1..self.levels.len()).rev() {
            let [(len, fine), (_, coarse)] = &mut self.levels[level - 1..=level] else {
                unreachable!()
            };
            let pairs = fine[..len.next_multiple_of(2 * lanes)].chunks_exact_mut(2 * lanes);
            let coarse = &**coarse;
            for (i, values) in pairs.enumerate() {
                let near = &coarse[i * lanes..][..2 * REACH - 1 + lanes];
                let (low, high) = load(simd, &near[REACH - 1..]).interleave(middles(simd, near));
                store::<S, T>(low, values);
                store::<S, T>(high, &mut values[lanes..]);
            }
        }
        let (mode, mut power) = (&mut self.levels[0].1[..spectrum.len()], 0.0);
        for (mode, spectrum) in mode.chunks_mut(RUN).zip(spectrum.chunks(RUN)) {
            let mut sum = T::Vector::splat(simd, T::zero());
            for (mode, spectrum) in mode.chunks_mut(lanes).zip(spectrum.chunks(lanes)) {
                let bins = load(simd, mode) * load(simd, spectrum);
                sum += bins * bins;
                store::<S, T>(bins, mode);
            }
            power += sum.reduce_sum().wide();
        }
        (mode, power)
    }
}

/// For each lane `i`, the value in the middle of `x[i..i + 2 * REACH]`.
#[inline(always)]
fn middles<S: Simd, T: Real>(simd: S, x: &[T]) -> T::Vector<S> {
    let x = &x[..2 * REACH - 1 + T::Vector::<S>::LEN];
    let mut sum = T::Vector::splat(simd, T::zero());
    for (i, tap) in TAPS.into_iter().enumerate() {
        sum = (load(simd, &x[i..]) + load(simd, &x[2 * REACH - 1 - i..])).mul_add(T::of(tap), sum);
    }
    sum
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn a_smooth_gain_is_the_same_on_the_grid_and_on_every_bin() {
        let options =
            Options { start: &[0.0], alpha: 2e3, tau: 0.0, tol: 1e-7, max_iter: 1, dc: false };
        for n in [511, 1024, 2049, 20_001] {
            let mut grid = Grid::<f64>::new(n, &options).unwrap().unwrap();
            let gain = |bin: f64| 1.0 + (9.0 * bin / n as f64).sin();
            let (origin, spacing) = (grid.origin(), grid.spacing() as f64);
            let gains: Vec<_> =
                (0..grid.points().len()).map(|i| gain((i as f64 - origin) * spacing)).collect();
            let spectrum: Vec<_> = (0..n).map(|bin| (bin * bin % 7) as f64 - 2.0).collect();

            grid.points().copy_from_slice(&gains);
            let (mode, power) = dispatch!(Level::new(), simd => grid.filter(simd, &spectrum));
            assert!((0..n).all(|i| (mode[i] - spectrum[i] * gain(i as f64)).abs() < 1e-12));
            dispatch!(Level::new(), simd => grid.weigh(simd, &spectrum));
            let sum: f64 = grid.points().iter().zip(&gains).map(|(w, gain)| w * gain * gain).sum();
            assert!((sum / power - 1.0).abs() < 1e-12);
        }
    }
}
