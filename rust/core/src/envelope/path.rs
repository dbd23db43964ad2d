//! Viterbi's algorithm.

/// Writes the column of each row on the path with the highest sum of `scores`, where a move by
/// `d` columns from one row to the next costs `costs[d]`, and a longer one is barred.
///
/// `scores` is overwritten with the best sum that ends at each place.
pub fn best_path(scores: &mut [f32], costs: &[f32], path: &mut [i64]) {
    let columns = scores.len() / path.len();
    let mut best = vec![0.0; columns];
    for row in scores.chunks_mut(columns) {
        row.iter_mut().zip(&best).for_each(|(score, before)| *score += before);
        best.fill(f32::MIN);
        for (d, cost) in costs.iter().enumerate().take(columns) {
            let offer = |(best, sum): (&mut f32, &f32)| *best = best.max(sum - cost);
            best[d..].iter_mut().zip(&*row).for_each(offer);
            best.iter_mut().zip(&row[d..]).for_each(offer);
        }
    }
    let mut next: Option<usize> = None;
    for (row, place) in scores.chunks(columns).zip(path).rev() {
        let cost = |column: usize| {
            next.map_or(0.0, |next| costs.get(next.abs_diff(column)).map_or(f32::MAX, |&c| c))
        };
        next = (0..columns).max_by(|&a, &b| (row[a] - cost(a)).total_cmp(&(row[b] - cost(b))));
        *place = next.unwrap_or(0) as i64;
    }
}
