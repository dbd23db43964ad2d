//! Exact k nearest neighbours: those that direct `f64` differences give, ties by the lower index.
//!
//! Cheap distances with a proven error bound give each query a shortlist that must hold its
//! neighbours, and only the shortlist is measured exactly.

mod copies;
mod direct;
mod leaves;
mod search;
mod shortlist;
mod tile;
mod tree;

use crate::{Real, Result, Runtime};
use shortlist::Judge;

/// Points as the rows of a matrix.
#[derive(Clone, Copy)]
pub struct Points<'a, T> {
    pub values: &'a [T],
    pub dim: usize,
}

impl<'a, T> Points<'a, T> {
    fn len(&self) -> usize {
        self.values.len() / self.dim
    }

    #[inline(always)]
    fn row(&self, index: usize) -> &'a [T] {
        &self.values[index * self.dim..][..self.dim]
    }
}

/// Writes the `k` nearest points to each query, nearest first.
///
/// Without queries, each point is one, and is not its own neighbour. There must be at least `k`
/// points to choose from, and fewer than `u32::MAX`.
pub fn knn<T: Real>(
    runtime: &Runtime,
    points: Points<T>,
    queries: Option<Points<T>>,
    k: usize,
    indices: &mut [i64],
    distances: &mut [T],
) -> Result<()> {
    let is_graph = queries.is_none();
    let judge = Judge { runtime, points, queries: queries.unwrap_or(points), is_graph, k };
    // Laying the points out in tiles costs about as much as comparing them with this many others.
    if judge.queries.len().min(points.len()) <= 12 || points.dim > leaves::MAX_DIM {
        direct::search(&judge, indices, distances)
    } else {
        search::search(&judge, indices, distances)
    }
}

/// Writes `exp(-d^2 / (2 bandwidth^2))` for each distance and returns the bandwidth, which by
/// default is the median distance, or 1 where that is 0.
pub fn gaussian_weights<T: Real>(
    distances: &[T],
    bandwidth: Option<f64>,
    weights: &mut [T],
) -> f64 {
    let bandwidth = bandwidth.unwrap_or_else(|| {
        weights.copy_from_slice(distances);
        let by_value = |a: &T, b: &T| a.wide().total_cmp(&b.wide());
        let (below, upper, above) = weights.select_nth_unstable_by(distances.len() / 2, by_value);
        let even = below.len() > above.len();
        let lower = below.iter().copied().max_by(by_value).filter(|_| even).unwrap_or(*upper);
        let median = lower.wide().midpoint(upper.wide());
        if median > 0.0 { median } else { 1.0 }
    });
    for (weight, distance) in weights.iter_mut().zip(distances) {
        *weight = T::of((-0.5 * (distance.wide() / bandwidth).powi(2)).exp());
    }
    bandwidth
}
