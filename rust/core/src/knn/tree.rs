//! A k-d tree whose leaves are tiles. It brings similar points together, and skips distant ones.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::Points;
use super::direct::squared_distances;
use super::leaves::{LEAF, STRIP};
use crate::{Real, Result, Runtime};

/// The leading coordinates that a cell bounds.
const CELL_DIM: usize = 8;
/// The points that a split looks at to choose its direction.
const SAMPLE: usize = 32;

/// Orders `ids` so that each aligned run of 1, 2, 4... leaves is a node of the tree.
pub fn sort_spatially<T: Real>(
    runtime: &Runtime,
    points: Points<T>,
    ids: &mut [u32],
) -> Result<()> {
    let cost = ids.len() * (points.dim / 16 + 10);
    let mut middle = LEAF * ids.len().div_ceil(LEAF).next_power_of_two() / 2;
    while middle >= LEAF {
        runtime.for_each(
            ids.chunks_mut(2 * middle),
            cost,
            || Ok(()),
            |(), node| {
                if node.len() > middle {
                    let mut keys = dispatch!(runtime.level, simd => positions(simd, points, node));
                    keys.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
                    node.iter_mut().zip(keys).for_each(|(id, key)| *id = key.1);
                }
                Ok(())
            },
        )?;
        middle /= 2;
    }
    Ok(())
}

/// Where each point of a node lies along a direction in which the node is wide.
#[inline(always)]
fn positions<S: Simd, T: Real>(simd: S, points: Points<T>, node: &[u32]) -> Vec<(f64, u32)> {
    let row = |id: u32| points.row(id as usize);
    let sample: [&[T]; SAMPLE] = std::array::from_fn(|i| row(node[i * node.len() / SAMPLE]));
    if points.dim <= CELL_DIM {
        // Splits along the axes keep the cells tight.
        let spread = |&axis: &usize| {
            let values = sample.iter().map(|point| point[axis].wide());
            let mean = values.clone().sum::<f64>() / SAMPLE as f64;
            values.map(|x| (x - mean).abs()).sum::<f64>().to_bits()
        };
        let axis = (0..points.dim).max_by_key(spread).unwrap_or(0);
        return node.iter().map(|&id| (row(id)[axis].wide(), id)).collect();
    }
    let means = two_means(simd, &sample);
    let mut keys = Vec::with_capacity(node.len());
    for &id in node {
        keys.push((side(simd, row(id), &means), id));
    }
    keys
}

/// How much nearer `point` is to the second mean than to the first.
#[inline(always)]
fn side<S: Simd, T: Real>(simd: S, point: &[T], [a, b]: &[Vec<T>; 2]) -> f64 {
    let [a, b] = squared_distances(simd, point, [a, b]);
    (a - b).wide()
}

/// The means of two halves of `sample`, after a few rounds of sorting it between them.
#[inline(always)]
fn two_means<S: Simd, T: Real>(simd: S, sample: &[&[T]; SAMPLE]) -> [Vec<T>; 2] {
    let mut means = [sample[0].to_vec(), sample[SAMPLE - 1].to_vec()];
    let mut sides = sample.map(|point| (0.0, point));
    for _ in 0..3 {
        for (key, point) in &mut sides {
            *key = side(simd, point, &means);
        }
        sides.select_nth_unstable_by(SAMPLE / 2, |a, b| a.0.total_cmp(&b.0));
        for (mean, half) in means.iter_mut().zip(sides.chunks(SAMPLE / 2)) {
            mean.fill(T::zero());
            for (_, point) in half {
                for (mean, &x) in mean.iter_mut().zip(*point) {
                    *mean += x * T::of(2.0 / SAMPLE as f64);
                }
            }
        }
    }
    means
}

/// A box around some points.
#[derive(Clone, Copy)]
pub struct Cell {
    low: [f32; CELL_DIM],
    high: [f32; CELL_DIM],
    /// The largest limit of those points' own shortlists, where they have any.
    pub reach: f32,
}

impl Cell {
    pub const EMPTY: Self =
        Self { low: [f32::INFINITY; CELL_DIM], high: [f32::NEG_INFINITY; CELL_DIM], reach: 0.0 };

    /// Grows to hold the first `count` points of a strip.
    pub fn include(&mut self, strip: &[[f32; STRIP]], count: usize) {
        for i in 0..CELL_DIM {
            for &x in &strip.get(i).unwrap_or(&[0.0; STRIP])[..count] {
                (self.low[i], self.high[i]) = (self.low[i].min(x), self.high[i].max(x));
            }
        }
    }

    fn union(mut self, other: &Self) -> Self {
        for i in 0..CELL_DIM {
            self.low[i] = self.low[i].min(other.low[i]);
            self.high[i] = self.high[i].max(other.high[i]);
        }
        Self { reach: self.reach.max(other.reach), ..self }
    }

    /// Half the squared gap between two boxes; then, for ties, how far apart their middles are.
    fn separation(&self, other: &Self) -> (f32, f32) {
        let (mut gap, mut apart) = (0.0, 0.0);
        for i in 0..CELL_DIM {
            let (above, below) = (other.low[i] - self.high[i], self.low[i] - other.high[i]);
            gap += above.max(below).max(0.0).powi(2);
            apart += (above - below).powi(2);
        }
        (0.5 * gap, apart)
    }
}

/// The cells of the leaves, of pairs of leaves, and so on up to the root.
pub struct Tree(Vec<Vec<Cell>>);

impl Tree {
    pub fn new(leaves: Vec<Cell>) -> Self {
        let parents = |cells: &Vec<Cell>| {
            let merge = |pair: &[Cell]| pair.iter().fold(Cell::EMPTY, Cell::union);
            (cells.len() > 1).then(|| cells.chunks(2).map(merge).collect())
        };
        Self(std::iter::successors(Some(leaves), parents).collect())
    }

    /// Visits, roughly nearest first, those of `leaves` that can matter to `from` or it to them.
    /// `visit` returns the new reach of `from`.
    pub fn walk(
        &self,
        mut from: Cell,
        leaves: Range<usize>,
        mut visit: impl FnMut(usize) -> Result<f32>,
    ) -> Result<()> {
        let mut stack = vec![(self.0.len() - 1, 0, (0.0, 0.0))];
        while let Some((height, index, (gap, _))) = stack.pop() {
            let outside = index << height >= leaves.end || (index + 1) << height <= leaves.start;
            if outside || gap >= from.reach.max(self.0[height][index].reach) {
                continue;
            }
            if height == 0 {
                from.reach = visit(index)?;
                continue;
            }
            let top = stack.len();
            for (child, cell) in self.0[height - 1].iter().enumerate().skip(2 * index).take(2) {
                stack.push((height - 1, child, from.separation(cell)));
            }
            if stack.len() == top + 2 && stack[top].2 <= stack[top + 1].2 {
                stack.swap(top, top + 1);
            }
        }
        Ok(())
    }
}
