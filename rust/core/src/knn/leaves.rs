//! Points centred, scaled, rounded to `f32` and laid out in leaves for the tile kernel.
//!
//! # The error bound
//!
//! Let `D` be the squared distance of two centred points, `A` and `B` their squared norms, `d` the
//! dimension and `u = 2^-24`. Rounding the coordinates moves `D` by at most `4u (A + B)`. Summing
//! the norms and twice the dot product in `f32` adds about `d u (A + B)` each, and combining them a
//! few `u (A + B)` more. `c = 2.04 (d + 16) u` exceeds the total, so the computed
//! `bound = (1 - c)(A + B) - 2 dot` lies between `D - 2c (A + B)` and `D`.
//! As `B <= 2A + 2D`, it follows that `D <= (bound + 6cA) / (1 - 4c)`, in which `B` is gone.
//! A bound over only the first coordinates is below `D` all the more. The code keeps half of each.
//!
//! Where points are far closer to each other than to the centre, `cA` swamps `D`. Then the bound is
//! `1 - c` times the sum of the rounded points' squared differences, and limits come from exact
//! distances: rounding adds at most `u (2 sqrt(A) + sqrt(D))` to `sqrt(D)`.

use std::f64::consts::FRAC_1_SQRT_2;

use fearless_simd::{dispatch, f32x8, prelude::*};

use super::Points;
use super::shortlist::{Accuracy, Judge, Shortlist};
use super::tree::Cell;
use crate::buffer::Buffer;
use crate::real::{Extent, power_of_two};
use crate::{Real, Result, Runtime};

/// The points in a leaf.
pub const LEAF: usize = 48;
/// A leaf is stored as strips of this many points, each strip coordinate by coordinate.
pub const STRIP: usize = 8;
/// Up to here `c` is small enough for the bound's first-order argument.
pub const MAX_DIM: usize = 1 << 16;
/// The number of points from which the centre and the variances are estimated.
const SAMPLE: usize = 128;

/// The coordinates that the search uses. Their choice affects its speed only.
pub struct Basis<T> {
    scale: T,
    /// Already scaled.
    center: Vec<T>,
    /// The place of each original coordinate. The largest variances come first, so that most of a
    /// distance shows early.
    rank: Vec<usize>,
    /// The numbers of coordinates after which a tile may be abandoned; the last is the dimension.
    pub stages: Vec<usize>,
    /// `c` of the error bound.
    error: f32,
}

impl<T: Real> Basis<T> {
    pub fn new(judge: &Judge<T>) -> Result<Self> {
        let &Judge { runtime, points, queries, is_graph, .. } = judge;
        let exponent =
            |x: &[T]| dispatch!(runtime.level, simd => Extent::of(simd, x)).map(Extent::exponent);
        let mut largest = exponent(points.values)?;
        if !is_graph {
            largest = largest.max(exponent(queries.values)?);
        }
        // Large, so that the small differences beside an outlier still have squares in `f32`.
        let scale: T = power_of_two(40 - largest);

        let (dim, size) = (points.dim, points.len().min(SAMPLE));
        let (mut sum, mut square) = (vec![0.0; dim], vec![0.0; dim]);
        dispatch!(runtime.level, _ => for i in 0..size {
            let row = points.row(i * points.len() / size);
            for ((sum, square), &x) in sum.iter_mut().zip(&mut square).zip(row) {
                *sum += (x * scale).wide();
                *square += (x * scale).wide().powi(2);
            }
        });
        square.iter_mut().zip(&sum).for_each(|(square, sum)| *square -= sum * sum / size as f64);
        let mut order: Vec<usize> = (0..dim).collect();
        order.sort_unstable_by(|&a, &b| square[b].total_cmp(&square[a]));
        let mut rank = vec![0; dim];
        order.iter().enumerate().for_each(|(position, &coordinate)| rank[coordinate] = position);

        let early =
            (4..).flat_map(|power| [2 << power, 3 << power]).take_while(|end| 4 * end <= 3 * dim);
        Ok(Self {
            scale,
            center: sum.iter().map(|sum| T::of(sum / size as f64)).collect(),
            rank,
            stages: early.chain([dim]).collect(),
            error: 1.02 * (dim + 16) as f32 * f32::EPSILON,
        })
    }

    /// An empty shortlist for a query with this `Leaf::norms` entry. The margins beyond 6 and 4
    /// cover the rounding of the limit, and bounds taken between rounded points or their cells.
    pub fn shortlist(&self, query: usize, k: usize, norm: f32) -> Shortlist {
        let accuracy = Accuracy {
            slack: 8.0 * self.error * norm,
            growth: 1.0 + 6.0 * self.error,
            unit: self.scale.wide() * FRAC_1_SQRT_2,
            blur: 1.5 * f32::EPSILON * norm.sqrt(),
        };
        Shortlist::new(query, k, accuracy)
    }

    /// What turns a sum of squared differences into a bound.
    pub fn difference_factor(&self) -> f32 {
        0.5 * (1.0 - self.error)
    }

    /// Writes up to `STRIP` points as one strip. `rows` is scratch space for as many points.
    #[inline(always)]
    fn pack<S: Simd>(
        &self,
        simd: S,
        points: Points<T>,
        ids: &[u32],
        rows: &mut [f32],
        strip: &mut [[f32; STRIP]],
    ) {
        let padded = rows.len() / STRIP;
        for (row, &id) in rows.chunks_exact_mut(padded).zip(ids) {
            for ((to, &x), &center) in row.iter_mut().zip(points.row(id as usize)).zip(&self.center)
            {
                *to = (x * self.scale - center).narrow();
            }
        }
        for (block, ranks) in self.rank.chunks(STRIP).enumerate() {
            let mut square = [f32x8::splat(simd, 0.0); STRIP];
            for (i, vector) in square.iter_mut().enumerate() {
                *vector = f32x8::from_slice(simd, &rows[i * padded + block * STRIP..][..STRIP]);
            }
            // Three rounds of interleaving transpose the square.
            for _ in 0..3 {
                let before = square;
                for i in 0..STRIP / 2 {
                    (square[2 * i], square[2 * i + 1]) =
                        before[i].interleave(before[i + STRIP / 2]);
                }
            }
            for (i, vector) in square.iter().enumerate() {
                if let Some(&rank) = ranks.get(i) {
                    vector.store_slice(&mut strip[rank]);
                }
            }
        }
    }

    /// Writes the `Leaf::norms` of the strip that starts at point `first` of its leaf.
    #[inline(always)]
    fn measure<S: Simd>(
        &self,
        simd: S,
        strip: &[[f32; STRIP]],
        first: usize,
        norms: &mut [[f32; LEAF]],
    ) {
        let (mut sum, mut start) = (f32x8::splat(simd, 0.0), 0);
        for (&end, norms) in self.stages.iter().zip(norms) {
            for values in &strip[start..end] {
                let values = f32x8::from_slice(simd, values);
                sum += values * values;
            }
            (sum * (0.5 * (1.0 - self.error))).store_slice(&mut norms[first..first + STRIP]);
            start = end;
        }
    }
}

/// Up to `LEAF` points that lie close together.
pub struct Leaf<'a> {
    pub ids: &'a [u32],
    pub strips: &'a [[f32; STRIP]],
    /// For each stage, `(1 - c) / 2` times the squared norms so far; infinite where no point is.
    pub norms: &'a [[f32; LEAF]],
}

/// A set of points, as leaves.
pub struct Leaves {
    ids: Vec<u32>,
    strips: Buffer<[f32; STRIP]>,
    norms: Buffer<[f32; LEAF]>,
    dim: usize,
    n_stages: usize,
    /// The box around each leaf.
    pub cells: Vec<Cell>,
}

impl Leaves {
    pub fn new<T: Real>(
        runtime: &Runtime,
        basis: &Basis<T>,
        points: Points<T>,
        ids: Vec<u32>,
    ) -> Result<Self> {
        let (dim, n_stages, n_leaves) = (points.dim, basis.stages.len(), ids.len().div_ceil(LEAF));
        let mut strips = Buffer::new(n_leaves * (LEAF / STRIP) * dim)?;
        let mut norms = Buffer::new(n_leaves * n_stages)?;
        let mut cells = vec![Cell::EMPTY; n_leaves];
        let parts = strips.chunks_mut(LEAF / STRIP * dim).zip(norms.chunks_mut(n_stages));
        runtime.for_each(
            ids.chunks(LEAF).zip(&mut cells).zip(parts),
            ids.len() * dim / 3,
            || Buffer::new(STRIP * dim.next_multiple_of(STRIP)),
            |rows, ((ids, cell), (strips, norms))| {
                for (i, (ids, strip)) in ids.chunks(STRIP).zip(strips.chunks_mut(dim)).enumerate() {
                    dispatch!(runtime.level, simd => {
                        basis.pack(simd, points, ids, rows, strip);
                        basis.measure(simd, strip, i * STRIP, norms);
                    });
                    cell.include(strip, ids.len());
                }
                norms.iter_mut().for_each(|norms| norms[ids.len()..].fill(f32::INFINITY));
                Ok(())
            },
        )?;
        Ok(Self { ids, strips, norms, dim, n_stages, cells })
    }

    pub fn leaf(&self, index: usize) -> Leaf<'_> {
        let size = LEAF / STRIP * self.dim;
        Leaf {
            ids: &self.ids[index * LEAF..self.ids.len().min((index + 1) * LEAF)],
            strips: &self.strips[index * size..][..size],
            norms: &self.norms[index * self.n_stages..][..self.n_stages],
        }
    }
}
