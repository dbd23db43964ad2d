//! The iteration on equally spaced frequencies: every bin, or the points of a coarse grid.

use fearless_simd::dispatch;

use super::Options;
use super::sweep::{Filter, Stripe, Sums};
use crate::buffer::Buffer;
use crate::lanes::WIDEST;
use crate::{Error, Real, Result, Runtime};

/// The most points in a stripe. Sums are kept per stripe, which makes them the same on any threads.
const STRIPE: usize = 4096;
const STRIPES_PER_TASK: usize = 4;
/// Between two centres closer than this many points, the gains steepen with every iteration until a
/// grid cannot follow them. On real recordings that happens in about one window of twenty.
const CROWDED: f64 = 4.0;

/// Equally spaced frequencies.
#[derive(Clone, Copy)]
pub struct Axis {
    pub points: usize,
    /// The points in one cycle per sample.
    pub per_cycle: f64,
    /// The place of frequency 0 among the points.
    pub origin: f64,
}

/// What the values given to [`Iteration::run`] are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// The signal's spectrum. The results are the modes' spectra.
    Spectrum,
    /// The weight of each point in every sum. The results are the modes' gains.
    Weights,
}

/// How an iteration ended.
pub struct Stop {
    pub iterations: usize,
    pub converged: bool,
    /// Whether it was on a grid, and two modes came too close for that.
    pub too_coarse: bool,
}

pub struct Iteration<'a, T> {
    runtime: &'a Runtime<'a>,
    options: &'a Options<'a>,
    axis: Axis,
    input: Input,
    filter: Filter<T>,
    /// The cost of a sweep, as far as threads are to share it.
    shared_cost: usize,
    /// The points in a stripe, padded with zeros to whole vectors.
    len: usize,
    /// The values in a stripe.
    stride: usize,
    stripes: Buffer<T>,
    sums: Vec<Sums>,
    /// In points.
    centers: Vec<f64>,
}

impl<'a, T: Real> Iteration<'a, T> {
    /// Threads share each sweep if `share` allows it and the sweep is long enough.
    pub fn new(
        runtime: &'a Runtime<'a>,
        options: &'a Options<'a>,
        axis: Axis,
        input: Input,
        share: bool,
    ) -> Result<Self> {
        let (n, n_modes) = (axis.points, options.start.len());
        let len = n.div_ceil(n.div_ceil(STRIPE)).next_multiple_of(WIDEST);
        let extra = usize::from(input == Input::Weights) + usize::from(options.tau > 0.0);
        let stride = len * (1 + n_modes + extra);
        Ok(Self {
            runtime,
            options,
            axis,
            input,
            filter: Filter::new(options.alpha, axis.per_cycle, len)?,
            shared_cost: if share { sweep_cost::<T>(n, n_modes) } else { 0 },
            len,
            stride,
            stripes: Buffer::new(n.div_ceil(len) * stride)?,
            sums: vec![Sums::default(); n.div_ceil(len) * n_modes],
            centers: vec![0.0; n_modes],
        })
    }

    /// `history` is as [`super::Output::centers`], with the modes in the order of their starts.
    pub fn run(&mut self, values: &[T], history: &mut [f64]) -> Result<Stop> {
        for (stripe, values) in self.stripes.chunks_mut(self.stride).zip(values.chunks(self.len)) {
            stripe.fill(T::zero());
            if self.input == Input::Weights {
                stripe[..values.len()].fill(T::one());
                stripe[self.stride - self.len..][..values.len()].copy_from_slice(values);
            } else {
                stripe[..values.len()].copy_from_slice(values);
            }
        }
        let Axis { per_cycle, origin, .. } = self.axis;
        let record = |row: &mut [f64], centers: &[f64]| {
            // Weights may be negative, so rounding could put a centre just outside the spectrum.
            let frequencies = centers.iter().map(|c| ((c - origin) / per_cycle).clamp(0.0, 0.5));
            row.iter_mut().zip(frequencies).for_each(|(to, from)| *to = from);
        };
        for (center, start) in self.centers.iter_mut().zip(self.options.start) {
            *center = origin + start * per_cycle;
        }
        let mut rows = history.chunks_mut(self.centers.len());
        let (mut iterations, mut converged, mut too_coarse) = (0, false, false);
        while iterations < self.options.max_iter && !converged && !too_coarse {
            if let Some(row) = rows.next() {
                record(row, &self.centers);
            }
            iterations += 1;
            self.sweep(iterations)?;
            converged = self.recenter()? <= self.options.tol;
            too_coarse = self.input == Input::Weights && self.is_crowded();
        }
        let last = history.len() - self.centers.len();
        record(&mut history[last..], &self.centers);
        Ok(Stop { iterations, converged, too_coarse })
    }

    fn is_crowded(&self) -> bool {
        let mut centers = self.centers.iter().enumerate();
        centers.any(|(k, a)| self.centers[..k].iter().any(|b| (a - b).abs() < CROWDED))
    }

    /// Writes the spectrum or the gain of mode `k`, and returns the mode's power.
    pub fn mode(&self, k: usize, out: &mut [T]) -> f64 {
        for (stripe, out) in self.stripes.chunks(self.stride).zip(out.chunks_mut(self.len)) {
            out.copy_from_slice(&stripe[(1 + k) * self.len..][..out.len()]);
        }
        total(&self.sums, k, self.centers.len()).power
    }

    fn sweep(&mut self, iteration: usize) -> Result<()> {
        let Self { runtime, ref filter, len, stride, input, ref centers, .. } = *self;
        let tau = T::of(self.options.tau);
        let weights_at = stride - if input == Input::Weights { len } else { 0 };
        let run = |first: usize, stripes: &mut [T], sums: &mut [Sums]| {
            let stripes = stripes.chunks_mut(stride).zip(sums.chunks_mut(centers.len()));
            for (i, (values, sums)) in stripes.enumerate() {
                let (values, weights) = values.split_at_mut(weights_at);
                let stripe = Stripe { values, weights, len, first: (first + i) * len };
                dispatch!(runtime.level, simd => stripe.sweep(simd, filter, tau, centers, sums));
            }
            Ok(())
        };
        if self.sums.len() <= STRIPES_PER_TASK * centers.len() {
            // A short sweep takes not much longer than a look at the clock.
            if iteration.is_multiple_of(64) {
                runtime.check()?;
            }
            return run(0, &mut self.stripes, &mut self.sums);
        }
        let stripes = self.stripes.chunks_mut(STRIPES_PER_TASK * stride);
        let tasks = stripes.zip(self.sums.chunks_mut(STRIPES_PER_TASK * centers.len())).enumerate();
        runtime.for_each(
            tasks,
            self.shared_cost,
            || Ok(()),
            |(), (task, (stripes, sums))| run(task * STRIPES_PER_TASK, stripes, sums),
        )
    }

    /// Moves each centre to the centre of gravity of its mode's power; returns the relative change.
    fn recenter(&mut self) -> Result<f64> {
        let (n_modes, mut relative) = (self.centers.len(), 0.0);
        for (k, center) in self.centers.iter_mut().enumerate() {
            let Sums { power, moment, change } = total(&self.sums, k, n_modes);
            if !(moment + change).is_finite() {
                return Err(Error::NotFinite);
            }
            if power > 0.0 {
                relative += change / power;
                if k > 0 || !self.options.dc {
                    *center = moment / power;
                }
            }
        }
        Ok(relative)
    }
}

/// The rough cost of one sweep over `points`, in nanoseconds.
pub fn sweep_cost<T>(points: usize, n_modes: usize) -> usize {
    points * n_modes * size_of::<T>() / 64 + 20
}

/// The sums of mode `k` over all stripes.
#[inline(always)]
fn total(sums: &[Sums], k: usize, n_modes: usize) -> Sums {
    let (mut total, mut i) = (sums[k], k + n_modes);
    while let Some(Sums { power, moment, change }) = sums.get(i) {
        total.power += power;
        total.moment += moment;
        total.change += change;
        i += n_modes;
    }
    total
}
