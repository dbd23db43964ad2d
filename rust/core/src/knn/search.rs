//! The search by tiles. In a graph a pair of leaves is compared once, and both learn from it.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use fearless_simd::dispatch;

use super::Points;
use super::copies::{Thinned, thin};
use super::leaves::{Basis, LEAF, Leaf, Leaves};
use super::shortlist::{Judge, Shortlist};
use super::tile::{Pair, Side, widen};
use super::tree::{Tree, sort_spatially};
use crate::buffer::{Buffer, require_memory};
use crate::{Real, Result};

/// With fewer queries than this, a tree takes longer to build than it saves.
const WORTH_A_TREE: usize = 16 * LEAF;

struct Search<'a, T> {
    judge: &'a Judge<'a, T>,
    basis: &'a Basis<T>,
    queries: &'a Leaves,
    /// For each leaf of queries.
    lists: Vec<Mutex<Vec<Shortlist>>>,
}

pub fn search<T: Real>(judge: &Judge<T>, indices: &mut [i64], distances: &mut [T]) -> Result<()> {
    let &Judge { runtime, k, .. } = judge;
    let basis = Basis::new(judge)?;
    let use_tree = judge.queries.len() >= WORTH_A_TREE;
    // For the ids, and for the keys that sort them.
    require_memory(judge.points.len().max(judge.queries.len()) * 32)?;
    let lay_out = |points: Points<T>, mut ids: Vec<u32>| {
        if use_tree {
            sort_spatially(runtime, points, &mut ids)?;
        }
        Leaves::new(runtime, &basis, points, ids)
    };
    let Thinned { kept, surplus } = thin(judge.points, k + 1);
    let queries =
        if judge.is_graph { kept.clone() } else { (0..judge.queries.len() as u32).collect() };
    let queries = lay_out(judge.queries, queries)?;

    require_memory(judge.queries.len().saturating_mul(Shortlist::bytes(k)))?;
    let lists = (0..queries.cells.len()).map(|index| {
        let leaf = queries.leaf(index);
        let norms = leaf.ids.iter().zip(leaf.norms[leaf.norms.len() - 1]);
        Mutex::new(norms.map(|(&id, norm)| basis.shortlist(id as usize, k, norm)).collect())
    });
    let search = Search { judge, basis: &basis, queries: &queries, lists: lists.collect() };

    if judge.is_graph {
        // Close leaves come first, to give every point a limit that the others can rely on.
        let group = (4 * k).div_ceil(LEAF).next_power_of_two().max(2);
        search.walk(&queries, |home| home - home % group..home + 1)?;
        search.walk(&queries, |home| 0..home - home % group)?;
    } else if use_tree {
        let points = lay_out(judge.points, kept)?;
        search.walk(&points, |_| 0..points.cells.len())?;
    } else {
        search.stream(&kept)?;
    }
    search.finish(indices, distances)?;
    if judge.is_graph {
        for (point, copy) in surplus {
            let (from, to) = (copy as usize * k, point as usize * k);
            indices.copy_within(from..from + k, to);
            distances.copy_within(from..from + k, to);
        }
    }
    Ok(())
}

impl<T: Real> Search<'_, T> {
    fn lists(&self, leaf: usize) -> MutexGuard<'_, Vec<Shortlist>> {
        self.lists[leaf].lock().expect("another thread panicked")
    }

    /// The largest limit in a leaf of queries.
    fn reach(&self, leaf: usize) -> f32 {
        self.lists(leaf).iter().fold(0.0, |reach, list| list.limit.max(reach))
    }

    /// The rough cost of comparing this many pairs of leaves, in nanoseconds.
    fn cost(&self, n_pairs: usize) -> usize {
        n_pairs.saturating_mul(20 * self.judge.points.dim + 5000)
    }

    /// Compares each leaf of queries with those of its `partners` in `points` that are in reach.
    fn walk(&self, points: &Leaves, partners: impl Fn(usize) -> Range<usize> + Sync) -> Result<()> {
        let &Judge { runtime, is_graph, queries, .. } = self.judge;
        let mut cells = points.cells.clone();
        if is_graph {
            cells.iter_mut().enumerate().for_each(|(leaf, cell)| cell.reach = self.reach(leaf));
        }
        let tree = Tree::new(cells);
        runtime.for_each(
            0..self.lists.len(),
            self.cost((0..self.lists.len()).map(|home| partners(home).len()).sum()),
            || Ok((Buffer::new(LEAF * queries.dim)?, [Side::EMPTY; 2])),
            |(columns, sides), home| {
                dispatch!(runtime.level, simd => widen(simd, &self.queries.leaf(home), columns));
                let mut cell = self.queries.cells[home];
                cell.reach = self.reach(home);
                tree.walk(cell, partners(home), |other| {
                    runtime.check()?;
                    self.compare(
                        home,
                        columns,
                        &points.leaf(other),
                        is_graph.then_some(other),
                        sides,
                    );
                    Ok(self.reach(home))
                })?;
                self.lists(home).iter_mut().for_each(|list| list.tighten(self.judge));
                Ok(())
            },
        )
    }

    /// Lays out one leaf of points at a time, and shows it to every query while it is in the cache.
    fn stream(&self, ids: &[u32]) -> Result<()> {
        let &Judge { runtime, points, .. } = self.judge;
        let mut columns = Buffer::new(self.lists.len() * LEAF * points.dim)?;
        for (home, columns) in columns.chunks_mut(LEAF * points.dim).enumerate() {
            dispatch!(runtime.level, simd => widen(simd, &self.queries.leaf(home), columns));
        }
        let leaves = ids.chunks(LEAF);
        let cost = self.cost(leaves.len() * self.lists.len());
        runtime.for_each(
            leaves,
            cost,
            || Ok([Side::EMPTY; 2]),
            |sides, ids| {
                let leaves = Leaves::new(runtime, self.basis, points, ids.to_vec())?;
                for (home, columns) in columns.chunks(LEAF * points.dim).enumerate() {
                    self.compare(home, columns, &leaves.leaf(0), None, sides);
                }
                Ok(())
            },
        )
    }

    /// Offers the points of `other` to a leaf of queries. If `other` is itself the leaf of queries
    /// numbered `twin`, it is offered theirs in return.
    fn compare(
        &self,
        home: usize,
        columns: &[f32],
        other: &Leaf,
        twin: Option<usize>,
        sides: &mut [Side; 2],
    ) {
        let is_self = twin == Some(home);
        let twin = twin.filter(|_| !is_self);
        let mut crowded = false;
        for (side, leaf) in sides.iter_mut().zip([Some(home), twin]) {
            side.limits = Side::EMPTY.limits;
            if let Some(leaf) = leaf {
                for (limit, list) in side.limits.iter_mut().zip(&*self.lists(leaf)) {
                    *limit = list.limit;
                    crowded |= list.crowded;
                }
            }
        }
        let home_leaf = self.queries.leaf(home);
        let differences = crowded.then(|| self.basis.difference_factor());
        let stages = &self.basis.stages;
        let pair = Pair { home: &home_leaf, columns, other, stages, differences };
        let [home_side, other_side] = sides;
        dispatch!(self.judge.runtime.level, simd => pair.compare(simd, home_side, other_side));

        let mut lists = self.lists(home);
        for hit in home_side.hits.drain(..).filter(|hit| !is_self || hit.home != hit.other) {
            lists[usize::from(hit.home)].offer(
                self.judge,
                hit.bound,
                other.ids[usize::from(hit.other)],
            );
        }
        drop(lists);
        if let Some(twin) = twin {
            let mut lists = self.lists(twin);
            for hit in other_side.hits.drain(..) {
                let point = home_leaf.ids[usize::from(hit.home)];
                lists[usize::from(hit.other)].offer(self.judge, hit.bound, point);
            }
        }
    }

    /// Settles the lists leaf by leaf, since neighbouring queries measure the same points.
    fn finish(self, indices: &mut [i64], distances: &mut [T]) -> Result<()> {
        let &Judge { runtime, k, queries, .. } = self.judge;
        let mut rows: Vec<_> =
            indices.chunks_mut(k).zip(distances.chunks_mut(k)).map(Some).collect();
        let tasks = self.lists.into_iter().map(|lists| {
            let lists = lists.into_inner().expect("another thread panicked");
            lists
                .into_iter()
                .filter_map(|list| rows[list.query].take().map(|row| (list, row)))
                .collect()
        });
        let cost = queries.len() * k * (queries.dim / 10 + 30);
        runtime.for_each(
            tasks,
            cost,
            || Ok(()),
            |(), task: Vec<_>| {
                task.into_iter()
                    .try_for_each(|(mut list, row)| list.finish(self.judge, row.0, row.1))
            },
        )
    }
}
