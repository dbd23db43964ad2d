//! The decomposition of one signal at a time.

use fearless_simd::dispatch;

use super::grid::Grid;
use super::iteration::{Axis, Input, Iteration, Stop};
use super::{Options, Output};
use crate::fft::{Dct, DctScratch};
use crate::real::Extent;
use crate::{Error, Real, Result, Runtime};

/// How far a mode's power on the grid may be from that on all bins, as a share of `sqrt(tol)`. The
/// mode's own error is some five times that of its power, so it stays below the last step's size.
const AGREEMENT: f64 = 0.1;

pub struct Solver<'a, T> {
    runtime: &'a Runtime<'a>,
    dct: &'a Dct<T>,
    options: &'a Options<'a>,
    /// Whether threads may share a sweep.
    share: bool,
    on_grid: Option<(Grid<T>, Iteration<'a, T>)>,
    /// Made when a signal first needs it.
    on_bins: Option<Iteration<'a, T>>,
    /// The modes, by ascending centre.
    order: Vec<usize>,
    scratch: DctScratch<T>,
}

impl<'a, T: Real> Solver<'a, T> {
    pub fn new(
        runtime: &'a Runtime<'a>,
        dct: &'a Dct<T>,
        options: &'a Options<'a>,
        n: usize,
        share: bool,
    ) -> Result<Self> {
        let on_grid = Grid::new(n, options)?.map(|mut grid| {
            let per_cycle = (2 * n) as f64 / grid.spacing() as f64;
            let axis = Axis { points: grid.points().len(), per_cycle, origin: grid.origin() };
            Ok((grid, Iteration::new(runtime, options, axis, Input::Weights, share)?))
        });
        let (on_grid, scratch) = (on_grid.transpose()?, dct.scratch()?);
        Ok(Self { runtime, dct, options, share, on_grid, on_bins: None, order: vec![], scratch })
    }

    pub fn decompose(&mut self, signal: &[T], mut output: Output<T>) -> Result<()> {
        let (n, n_modes, level) = (signal.len(), self.options.start.len(), self.runtime.level);
        let extent = dispatch!(level, simd => Extent::of(simd, signal))?;
        if extent.low == extent.high {
            // Iterating on a constant would only chase rounding errors.
            (output.n_iter[0], output.converged[0]) = (0, true);
            output.modes.fill(T::zero());
            output.modes[..n].copy_from_slice(signal);
            output.residual.fill(T::zero());
            for row in output.centers.chunks_mut(n_modes) {
                row.copy_from_slice(self.options.start);
                row[0] = 0.0;
            }
            return Ok(());
        }

        // Until the end, the residual's place in the output holds the spectrum.
        let scale = extent.unit_scale();
        self.dct.forward(self.runtime, signal, scale, output.residual, &mut self.scratch)?;
        let stop = match self.solve_on_grid(&mut output, T::one() / scale) {
            Ok(Some(stop)) => stop,
            Ok(None) | Err(Error::NotFinite) => {
                self.solve_on_bins(&mut output, T::one() / scale)?
            }
            Err(error) => return Err(error),
        };
        (output.n_iter[0], output.converged[0]) = (stop.iterations as i64, stop.converged);

        for row in output.centers.chunks_mut(n_modes) {
            let unsorted = row.to_vec();
            row.iter_mut().zip(&self.order).for_each(|(center, &k)| *center = unsorted[k]);
        }
        let Output { modes, residual, .. } = output;
        residual.copy_from_slice(signal);
        dispatch!(level, _ => for mode in modes.chunks(n) {
            residual.iter_mut().zip(mode).for_each(|(residual, &mode)| *residual -= mode);
        });
        Ok(())
    }

    /// As [`Self::solve_on_bins`], unless there is no grid or it proves too coarse for this signal.
    fn solve_on_grid(&mut self, output: &mut Output<T>, unit: T) -> Result<Option<Stop>> {
        let Some((grid, iteration)) = &mut self.on_grid else { return Ok(None) };
        let (spectrum, level) = (&*output.residual, self.runtime.level);
        dispatch!(level, simd => grid.weigh(simd, spectrum));
        let stop = iteration.run(grid.points(), output.centers)?;
        if stop.too_coarse {
            return Ok(None);
        }
        sort(&mut self.order, output.centers, self.options.start.len());
        for (&k, mode) in self.order.iter().zip(output.modes.chunks_mut(spectrum.len())) {
            self.runtime.check()?;
            let expected = iteration.mode(k, grid.points());
            let (bins, power) = dispatch!(level, simd => grid.filter(simd, spectrum));
            let confirmed = (power - expected).abs() <= AGREEMENT * self.options.tol.sqrt() * power;
            if !confirmed {
                return Ok(None);
            }
            self.dct.inverse(self.runtime, bins, unit, mode, &mut self.scratch)?;
        }
        Ok(Some(stop))
    }

    /// Writes the modes and the centres.
    fn solve_on_bins(&mut self, output: &mut Output<T>, unit: T) -> Result<Stop> {
        let (runtime, n) = (self.runtime, output.residual.len());
        let axis = Axis { points: n, per_cycle: (2 * n) as f64, origin: 0.0 };
        let iteration = match &mut self.on_bins {
            Some(iteration) => iteration,
            none => none.insert(Iteration::new(
                runtime,
                self.options,
                axis,
                Input::Spectrum,
                self.share,
            )?),
        };
        let stop = iteration.run(output.residual, output.centers)?;
        sort(&mut self.order, output.centers, self.options.start.len());
        for (&k, mode) in self.order.iter().zip(output.modes.chunks_mut(n)) {
            runtime.check()?;
            iteration.mode(k, output.residual);
            self.dct.inverse(runtime, output.residual, unit, mode, &mut self.scratch)?;
        }
        Ok(stop)
    }
}

/// Lists the modes in ascending order of the last row of `history`.
fn sort(order: &mut Vec<usize>, history: &[f64], n_modes: usize) {
    let centers = &history[history.len() - n_modes..];
    order.clear();
    order.extend(0..n_modes);
    order.sort_by(|&a, &b| centers[a].total_cmp(&centers[b]));
}
