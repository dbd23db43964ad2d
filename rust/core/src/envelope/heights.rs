//! From power spectra to heights over their own noise floor.

use fearless_simd::dispatch;

use super::ln;
use crate::{Result, Runtime};

/// The median of positive values, to within 2%. Bisecting by counts vectorises; selecting does not.
#[inline(always)]
fn median(values: &[f32]) -> f32 {
    const FINEST: u32 = 18;
    let mut bits = 0;
    for bit in (FINEST..31).rev() {
        let trial = f32::from_bits(bits | 1 << bit);
        let below: u32 = values.iter().map(|&value| u32::from(value < trial)).sum();
        bits |= u32::from(2 * below as usize <= values.len()) << bit;
    }
    f32::from_bits(bits | 1 << (FINEST - 1))
}

/// Divides each row by its floor, which it writes to `floors`.
///
/// The floor is `scale` times the medians of half-overlapping blocks of `block` columns, joined by
/// lines, plus that row's `least`.
pub fn divide_by_floor(
    runtime: &Runtime,
    power: &mut [f32],
    block: usize,
    scale: f32,
    least: &[f32],
    floors: &mut [f32],
) -> Result<()> {
    let columns = power.len() / least.len();
    let (block, cost) = (block.min(columns), power.len());
    let hop = (block / 2).max(1);
    runtime.for_each(
        power.chunks_mut(columns).zip(floors.chunks_mut(columns)).zip(least),
        cost,
        || Ok(()),
        |(), ((row, floor), least)| {
            dispatch!(runtime.level, _ => {
                let (mut done, mut before) = (0, None);
                for window in row.windows(block).step_by(hop) {
                    let level = scale * median(window) + least;
                    let start = before.replace(level).unwrap_or(level);
                    let slope = (level - start) / hop as f32;
                    for (i, floor) in floor[done..done + hop].iter_mut().enumerate() {
                        *floor = start + slope * i as i32 as f32;
                    }
                    done += hop;
                }
                floor[done..].fill(before.unwrap_or(1.0));
                row.iter_mut().zip(&*floor).for_each(|(x, floor)| *x /= floor);
            });
            Ok(())
        },
    )
}

/// Writes the height of a line that is spread over a share `reach` of its frequency to either
/// side, from rows whose mean under noise is at most `doubt`.
///
/// No value counts for more than `ceiling`, or each sharp line would pass for a spread one.
pub fn smear(
    runtime: &Runtime,
    heights: &[f32],
    columns: usize,
    [reach, ceiling, doubt]: [f32; 3],
    out: &mut [f32],
) -> Result<()> {
    let next = |&edge: &usize| Some(edge + (edge as f32 * reach / 3.0).max(1.0) as usize);
    let mut edges: Vec<_> =
        std::iter::successors(Some(0), next).take_while(|&e| e < columns).collect();
    edges.push(columns);
    let span = |cell: &[usize]| {
        let middle = (cell[0] + cell[1]) as f32 / 2.0;
        let first = edges.partition_point(|&edge| edge as f32 <= middle * (1.0 - reach) + 0.5) - 1;
        let last = edges.partition_point(|&edge| (edge as f32) < middle * (1.0 + reach) - 0.5);
        (first, last.clamp(first + 1, edges.len() - 1))
    };
    let spans: Vec<_> = edges.windows(2).map(span).collect();
    runtime.for_each(
        heights.chunks(columns).zip(out.chunks_mut(columns)),
        heights.len(),
        || Ok(vec![0.0; edges.len()]),
        |sums, (row, out)| {
            dispatch!(runtime.level, _ => {
                for (i, cell) in edges.windows(2).enumerate() {
                    let capped = |x| if x < ceiling { x } else { ceiling };
                    sums[i + 1] = sums[i] + row[cell[0]..cell[1]].iter().map(|&x| capped(x)).sum::<f32>();
                }
                for (cell, &(first, last)) in edges.windows(2).zip(&spans) {
                    let width = (edges[last] - edges[first]) as f32;
                    let mean = (sums[last] - sums[first]) / (doubt * width);
                    // Chernoff's bound for a mean of exponentials, of which one in four is free.
                    let height = if mean > 1.0 { width / 4.0 * (mean - 1.0 - ln(mean)) } else { 0.0 };
                    out[cell[0]..cell[1]].fill(height);
                }
            });
            Ok(())
        },
    )
}
