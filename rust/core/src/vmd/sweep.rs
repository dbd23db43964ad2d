//! One iteration of VMD over a stripe of frequency bins: where nearly all the time goes.

use fearless_simd::prelude::*;

use crate::buffer::Buffer;
use crate::{Real, Result};

/// What one stripe adds to the sums of one mode.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub power: f64,
    /// Power times bin number.
    pub moment: f64,
    /// Power of the difference from the previous iteration.
    pub change: f64,
}

/// The Wiener filter `1 / (1 + alpha (f - f_k)^2)`, with frequencies in units of `1 / sqrt(alpha)`.
pub struct Filter<T> {
    bin: f64,
    /// Of each bin of a stripe, from its first.
    frequencies: Buffer<T>,
    /// Whether two modes get their gains from one division and three products.
    share_division: bool,
}

impl<T: Real> Filter<T> {
    /// For stripes of `len` bins.
    pub fn new(alpha: f64, bins_per_cycle: f64, len: usize) -> Result<Self> {
        let (bin, mut frequencies) = (alpha.sqrt() / bins_per_cycle, Buffer::new(len)?);
        frequencies.iter_mut().enumerate().for_each(|(i, f)| *f = T::of(i as f64 * bin));
        // AMD's cores, the only ones with SSE4a, divide faster than the products take.
        #[cfg(target_arch = "x86_64")]
        let share_division = !is_x86_feature_detected!("sse4a");
        #[cfg(not(target_arch = "x86_64"))]
        let share_division = true;
        Ok(Self { bin, frequencies, share_division })
    }
}

/// The bins from `first` of the residual, then of each mode, then (if `tau > 0`) of `-lambda / 2`.
///
/// The residual is the signal minus all the modes and half the multiplier `lambda`. Adding a mode
/// back to it gives the numerator of that mode's update.
pub struct Stripe<'a, T> {
    pub values: &'a mut [T],
    /// Each bin's weight in the sums, or empty where they all count once.
    pub weights: &'a [T],
    pub len: usize,
    pub first: usize,
}

impl<T: Real> Stripe<'_, T> {
    /// Updates each mode in turn, then the multiplier. `centers` are in bins.
    #[inline(always)]
    pub fn sweep<S: Simd>(
        self,
        simd: S,
        filter: &Filter<T>,
        tau: T,
        centers: &[f64],
        sums: &mut [Sums],
    ) {
        let Self { first, weights, .. } = self;
        let (residual, rest) = self.values.split_at_mut(self.len);
        let (modes, multiplier) = rest.split_at_mut(centers.len() * self.len);
        let groups = modes.chunks_mut(2 * self.len).zip(centers.chunks(2));
        for ((modes, centers), sums) in groups.zip(sums.chunks_mut(2)) {
            let group = Group { first, weights, residual, modes, centers, sums };
            match weights {
                [] => group.choose::<S, false>(simd, filter),
                _ => group.choose::<S, true>(simd, filter),
            }
        }
        // Dual ascent.
        for (residual, multiplier) in residual.iter_mut().zip(multiplier) {
            let step = (*residual - *multiplier) * (tau * T::of(0.5));
            *multiplier += step;
            *residual += step;
        }
    }
}

/// One or two modes of a stripe, which are updated in a single pass.
struct Group<'a, T> {
    first: usize,
    weights: &'a [T],
    residual: &'a mut [T],
    modes: &'a mut [T],
    centers: &'a [f64],
    sums: &'a mut [Sums],
}

impl<T: Real> Group<'_, T> {
    #[inline(always)]
    fn choose<S: Simd, const WEIGHTED: bool>(self, simd: S, filter: &Filter<T>) {
        match (self.centers.len(), filter.share_division) {
            (2, true) => self.update::<S, 2, true, WEIGHTED>(simd, filter),
            (2, false) => self.update::<S, 2, false, WEIGHTED>(simd, filter),
            _ => self.update::<S, 1, false, WEIGHTED>(simd, filter),
        }
    }

    #[inline(always)]
    fn update<S: Simd, const N: usize, const SHARE: bool, const WEIGHTED: bool>(
        self,
        simd: S,
        filter: &Filter<T>,
    ) {
        let Self { first, weights, residual, modes, centers, sums } = self;
        let (lanes, len) = (T::Vector::<S>::LEN, residual.len());
        let lane = T::Vector::from_fn(simd, |i| T::of(i as f64));
        let zero = [T::Vector::splat(simd, T::zero()); N];
        let (mut power, mut moment, mut change, mut middles) = (zero, zero, zero, zero);
        for k in 0..N {
            middles[k] = T::Vector::splat(simd, T::of((centers[k] - first as f64) * filter.bin));
        }
        let (unit, frequencies) = (T::Vector::splat(simd, T::one()), &filter.frequencies[..len]);
        let (one, other) = modes.split_at_mut(len);
        let other = &mut other[..(N - 1) * len];
        let weights = &weights[..usize::from(WEIGHTED) * len];

        for bins in (0..len / lanes).rev().map(|i| i * lanes..(i + 1) * lanes) {
            let frequency = T::Vector::from_slice(simd, &frequencies[bins.clone()]);
            let mut denominators = zero;
            for k in 0..N {
                denominators[k] = (frequency - middles[k]).mul_add(frequency - middles[k], unit);
            }
            let shared = unit / (denominators[0] * denominators[N - 1]);
            let mut rest = T::Vector::from_slice(simd, &residual[bins.clone()]);
            let weight =
                if WEIGHTED { T::Vector::from_slice(simd, &weights[bins.clone()]) } else { unit };
            for k in 0..N {
                let mode = if k == 0 { &mut one[bins.clone()] } else { &mut other[bins.clone()] };
                let old = T::Vector::from_slice(simd, mode);
                let numerator = rest + old;
                let new = if SHARE {
                    numerator * (shared * denominators[N - 1 - k])
                } else {
                    numerator / denominators[k]
                };
                new.store_slice(mode);
                rest = numerator - new;
                // From the top down, the running total of the running power is its moment.
                moment[k] += power[k];
                power[k] = new.mul_add(new * weight, power[k]);
                change[k] = (new - old).mul_add((new - old) * weight, change[k]);
            }
            rest.store_slice(&mut residual[bins]);
        }
        for k in 0..N {
            let total = power[k].reduce_sum().wide();
            let moment =
                moment[k].mul_add(T::of(lanes as f64), power[k] * lane).reduce_sum().wide();
            let change = change[k].reduce_sum().wide();
            sums[k] = Sums { power: total, moment: moment + total * first as f64, change };
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn both_ways_to_divide_give_the_wiener_filter() {
        for (alpha, share_division) in
            [1e-15, 2e3, 1e15].into_iter().flat_map(|a| [(a, true), (a, false)])
        {
            let filter = Filter { share_division, ..Filter::new(alpha, 128.0, 64).unwrap() };
            let mut values = [[1f32; 64], [0.0; 64], [0.0; 64]].concat();
            let stripe = Stripe { values: &mut values, weights: &[], len: 64, first: 0 };
            let (centers, mut sums) = ([0.0, 40.5], [Sums::default(); 2]);
            dispatch!(Level::new(), simd => stripe.sweep(simd, &filter, 0.0, &centers, &mut sums));
            for bin in 0..64 {
                let gain =
                    |k: usize| 1.0 / (1.0 + alpha * ((bin as f64 - centers[k]) / 128.0).powi(2));
                assert!((f64::from(values[64 + bin]) / gain(0) - 1.0).abs() < 1e-6);
                assert!((f64::from(values[128 + bin]) - (1.0 - gain(0)) * gain(1)).abs() < 2e-6);
            }
        }
    }
}
