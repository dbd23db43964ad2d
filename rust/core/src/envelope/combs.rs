//! The best comb of lines that starts at each column of some spectra.

/// Spacings tried per column: the fifth tooth then moves by about a column at a time.
const SUBSTEPS: [f32; 5] = [0.0, -0.2, 0.2, -0.4, 0.4];
const MOST_TEETH: usize = 8;
/// Columns that are passed over together, where none holds a line.
const CHUNK: usize = 16;

/// The shape of a comb.
pub struct Teeth<'a> {
    /// Of the spacing, for each tooth but the first. At most eight.
    pub multiples: &'a [f32],
    /// How many of those must show a line.
    pub needed: usize,
}

/// The mean height of a comb's teeth, its spacing in columns, and the row that shows it.
pub type Comb = [f32; 3];

/// Writes the best comb of any row for each column from `first` on, unless it is under `least`.
///
/// No line counts for more than twice the weakest one needed, of which the first is one. So
/// neither a lone line nor the even harmonics of some other comb can carry the mean.
pub fn best_combs(
    heights: &[f32],
    columns: usize,
    teeth: &Teeth,
    first: usize,
    least: f32,
    out: &mut [Comb],
) {
    for (column, comb) in (first..).zip(out.iter_mut()) {
        *comb = [0.0, column as f32, 0.0];
    }
    for (index, row) in heights.chunks(columns).enumerate() {
        let chunks = row[first..].chunks(CHUNK).zip(out.chunks_mut(CHUNK));
        for (start, (lines, out)) in (first..).step_by(CHUNK).zip(chunks) {
            if !lines.iter().fold(false, |any, &line| any | (2.0 * line > least)) {
                continue;
            }
            for ((column, &line), best) in (start..).zip(lines).zip(out) {
                // A smeared line is level over many columns, of which one is enough.
                if 2.0 * line <= least.max(best[0]) || row[column.saturating_sub(1)] == line {
                    continue;
                }
                for spacing in SUBSTEPS.map(|step| column as f32 + step) {
                    let height = teeth.mean_height(row, line, spacing);
                    if height > least.max(best[0]) {
                        *best = [height, spacing, index as f32];
                    }
                }
            }
        }
    }
}

impl Teeth<'_> {
    #[inline(always)]
    fn mean_height(&self, row: &[f32], first: f32, spacing: f32) -> f32 {
        let mut lines = [0.0; MOST_TEETH];
        for (line, multiple) in lines.iter_mut().zip(self.multiples) {
            *line = row.get((spacing * multiple + 0.5) as u32 as usize).copied().unwrap_or(0.0);
        }
        let weakest = if self.needed == 1 {
            lines.iter().fold(0.0, |top, &line| if line > top { line } else { top })
        } else {
            *lines.select_nth_unstable_by(MOST_TEETH - self.needed, f32::total_cmp).1
        };
        let cap = 2.0 * first.min(weakest);
        // A trace of what is cut off settles ties, in favour of the lines' very tops.
        let counted = |line: f32| if line > cap { cap + 1e-4 * (line - cap) } else { line };
        (counted(first) + lines.map(counted).iter().sum::<f32>())
            / (self.multiples.len() + 1) as f32
    }
}
