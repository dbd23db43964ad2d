//! Bounds on all distances between two leaves: a matrix product that stays in registers, and stops
//! as soon as no pair in it can be neighbours.

use fearless_simd::prelude::*;

use super::leaves::{LEAF, Leaf, STRIP};

/// Whether there are 32 vector registers. They hold a tile of 8 points by 3 vectors, where 16 hold
/// one of 4 by 2.
const fn is_roomy<S: Simd>() -> bool {
    S::f32s::LEN == 16 || cfg!(target_arch = "aarch64")
}

/// The home points across a full tile.
const fn across<S: Simd>() -> usize {
    S::f32s::LEN * if is_roomy::<S>() { 3 } else { 2 }
}

/// A point of the home leaf, one of the other leaf, and their bound.
#[derive(Clone, Copy)]
pub struct Hit {
    pub home: u16,
    pub other: u16,
    pub bound: f32,
}

/// One of the two leaves: the limits of its shortlists, and the pairs that come in under them.
pub struct Side {
    pub limits: [f32; LEAF],
    pub hits: Vec<Hit>,
}

/// Copies the home leaf into `columns`, one tile's width after another, coordinate by coordinate.
#[inline(always)]
pub fn widen<S: Simd>(_: S, home: &Leaf, columns: &mut [f32]) {
    let (across, dim) = (across::<S>(), columns.len() / LEAF);
    let piece = STRIP.min(S::f32s::LEN);
    for first in (0..home.ids.len()).step_by(piece) {
        let to = columns[first / across * across * dim..].chunks_exact_mut(across);
        for (to, from) in to.zip(&home.strips[first / STRIP * dim..][..dim]) {
            to[first % across..][..piece].copy_from_slice(&from[first % STRIP..][..piece]);
        }
    }
}

/// Two leaves to compare. `columns` is the home leaf after [`widen`].
pub struct Pair<'a> {
    pub home: &'a Leaf<'a>,
    pub columns: &'a [f32],
    pub other: &'a Leaf<'a>,
    pub stages: &'a [usize],
    /// To sum squared differences, times this factor, instead of products.
    pub differences: Option<f32>,
}

impl Pair<'_> {
    #[inline(always)]
    pub fn compare<S: Simd>(&self, simd: S, home: &mut Side, other: &mut Side) {
        match (const { is_roomy::<S>() }, self.differences.is_some()) {
            (true, false) => self.tiles::<S, STRIP, false>(simd, home, other),
            (false, false) => self.tiles::<S, { STRIP / 2 }, false>(simd, home, other),
            (_, true) => self.tiles::<S, { STRIP / 2 }, true>(simd, home, other),
        }
    }

    /// The bounds from the sums of two points' norms, and of their products or differences.
    #[inline(always)]
    fn bounds<S: Simd, const DIFFER: bool>(&self, norms: S::f32s, sums: S::f32s) -> S::f32s {
        if DIFFER {
            // The norms only keep the bound infinite where no point is.
            (sums * self.differences.unwrap_or(0.0)).max(norms - f32::MAX)
        } else {
            norms - sums
        }
    }

    #[inline(always)]
    fn tiles<S: Simd, const HEIGHT: usize, const DIFFER: bool>(
        &self,
        simd: S,
        home: &mut Side,
        other: &mut Side,
    ) {
        for row in (0..self.other.ids.len()).step_by(HEIGHT) {
            for column in (0..self.home.ids.len()).step_by(across::<S>()) {
                match (self.home.ids.len() - column).div_ceil(S::f32s::LEN) {
                    1 => self.tile::<S, HEIGHT, 1, DIFFER>(simd, row, column, home, other),
                    3.. if is_roomy::<S>() => {
                        self.tile::<S, HEIGHT, 3, DIFFER>(simd, row, column, home, other)
                    }
                    _ => self.tile::<S, HEIGHT, 2, DIFFER>(simd, row, column, home, other),
                }
            }
        }
    }

    /// `HEIGHT` points of the other leaf from `row`, against `WIDTH` vectors of home points.
    #[inline(always)]
    fn tile<S: Simd, const HEIGHT: usize, const WIDTH: usize, const DIFFER: bool>(
        &self,
        simd: S,
        row: usize,
        column: usize,
        home: &mut Side,
        other: &mut Side,
    ) {
        let (across, dim) = (across::<S>(), self.columns.len() / LEAF);
        let strip = &self.other.strips[row / STRIP * dim..][..dim];
        let columns = &self.columns[column * dim..][..across * dim];
        let other_limits = &other.limits[row..row + HEIGHT];

        let mut sums = [[S::f32s::splat(simd, 0.0); WIDTH]; HEIGHT];
        let mut start = 0;
        for (stage, &end) in self.stages.iter().enumerate() {
            sums = accumulate::<S, HEIGHT, WIDTH, DIFFER>(
                simd,
                sums,
                &strip[start..end],
                row,
                &columns[start * across..],
            );
            start = end;

            let other_norms = &self.other.norms[stage][row..row + HEIGHT];
            let norms = vectors::<S, WIDTH>(simd, &self.home.norms[stage][column..]);
            let limits = vectors::<S, WIDTH>(simd, &home.limits[column..]);
            let mut open = S::mask32s::splat(simd, false);
            for i in 0..HEIGHT {
                for j in 0..WIDTH {
                    let bounds = self.bounds::<S, DIFFER>(norms[j] + other_norms[i], sums[i][j]);
                    open |= bounds.simd_lt(limits[j].max(other_limits[i]));
                }
                if open.any_true() {
                    break;
                }
            }
            if !open.any_true() {
                return;
            }
        }
        self.report::<S, HEIGHT, WIDTH, DIFFER>(simd, sums, row, column, home, other);
    }

    /// Records the pairs of a finished tile that come in under either point's limit.
    #[inline(always)]
    fn report<S: Simd, const HEIGHT: usize, const WIDTH: usize, const DIFFER: bool>(
        &self,
        simd: S,
        sums: [[S::f32s; WIDTH]; HEIGHT],
        row: usize,
        column: usize,
        home: &mut Side,
        other: &mut Side,
    ) {
        let (lanes, last) = (S::f32s::LEN, self.stages.len() - 1);
        let norms = vectors::<S, WIDTH>(simd, &self.home.norms[last][column..]);
        let limits = vectors::<S, WIDTH>(simd, &home.limits[column..]);
        let mut tile = [[0.0; LEAF]; HEIGHT];
        let mut masks = [[0; HEIGHT]; 2];
        for i in 0..HEIGHT {
            for j in 0..WIDTH {
                let norms = norms[j] + self.other.norms[last][row + i];
                let bounds = self.bounds::<S, DIFFER>(norms, sums[i][j]);
                bounds.store_slice(&mut tile[i][j * lanes..][..lanes]);
                masks[0][i] |= bounds.simd_lt(limits[j]).to_bitmask() << (j * lanes);
                masks[1][i] |= bounds.simd_lt(other.limits[row + i]).to_bitmask() << (j * lanes);
            }
        }
        home.collect(&tile, &masks[0], row, column);
        other.collect(&tile, &masks[1], row, column);
    }
}

impl Side {
    /// Takes nothing.
    pub const EMPTY: Self = Self { limits: [f32::NEG_INFINITY; LEAF], hits: Vec::new() };

    /// Adds a hit for each set bit of each row's mask.
    #[inline(always)]
    fn collect(&mut self, tile: &[[f32; LEAF]], masks: &[u64], row: usize, column: usize) {
        // Most rows have none, and which do is not predictable.
        let rows = masks.iter().rev().fold(0, |rows, &mask| rows << 1 | u64::from(mask != 0));
        for i in set_bits(rows) {
            for j in set_bits(masks[i]) {
                let (home, other) = ((column + j) as u16, (row + i) as u16);
                self.hits.push(Hit { home, other, bound: tile[i][j] });
            }
        }
    }
}

/// Adds the terms of the coordinates that `strip` holds, for its `HEIGHT` points from `row`.
#[inline(always)]
fn accumulate<S: Simd, const HEIGHT: usize, const WIDTH: usize, const DIFFER: bool>(
    simd: S,
    mut sums: [[S::f32s; WIDTH]; HEIGHT],
    strip: &[[f32; STRIP]],
    row: usize,
    columns: &[f32],
) -> [[S::f32s; WIDTH]; HEIGHT] {
    // The `min` changes nothing, but spares the loop its bounds checks.
    let first = (row % STRIP).min(STRIP - HEIGHT);
    for (a, b) in strip.iter().zip(columns.chunks_exact(across::<S>())) {
        let b = vectors::<S, WIDTH>(simd, b);
        for i in 0..HEIGHT {
            let a = S::f32s::splat(simd, a[first + i]);
            for j in 0..WIDTH {
                let (a, b) = if DIFFER { (a - b[j], a - b[j]) } else { (a, b[j]) };
                sums[i][j] = a.mul_add(b, sums[i][j]);
            }
        }
    }
    sums
}

#[inline(always)]
fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

#[inline(always)]
fn vectors<S: Simd, const N: usize>(simd: S, x: &[f32]) -> [S::f32s; N] {
    let mut vectors = [S::f32s::splat(simd, 0.0); N];
    for (j, vector) in vectors.iter_mut().enumerate() {
        *vector = S::f32s::from_slice(simd, &x[j * S::f32s::LEN..][..S::f32s::LEN]);
    }
    vectors
}
