//! The correlation of one run from each cell with the full scores, over many resamples.
//!
//! The generator's state is a counter, so all resamples advance side by side in vector lanes. The
//! picks of a few cells are packed into one index into a table of their sums. Each lane does the
//! same arithmetic in the same order at any vector width, so the results depend on no processor.

use multiversion::multiversion;

/// Mulberry32's step.
const STEP: u32 = 0x6D2B_79F5;
const MAX_TABLE: usize = 256;
/// So many resamples' sums stay in the fastest cache.
const BLOCK: usize = 512;

/// Σx, Σx² and Σxy, padded to the width of a vector.
type Sums = [f64; 4];

/// Some cells whose runs differ, with the sums for every way to pick from them.
struct Group {
    places: Vec<u32>,
    table: Vec<Sums>,
}

struct Resampling<'a> {
    groups: Vec<Group>,
    /// Of the cells that give the same whichever run is picked.
    fixed: Sums,
    cells: u32,
    runs: u32,
    y_squares: f64,
    seed: u32,
    correlations: &'a mut [f64],
}

/// Fills `correlations`. Each cell has its runs' values, as many as every other, and its full
/// score.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
pub fn fill(cells: &[(Vec<f64>, f64)], seed: u32, correlations: &mut [f64]) {
    Resampling::new(cells, seed, correlations).run();
}

impl<'a> Resampling<'a> {
    fn new(cells: &[(Vec<f64>, f64)], seed: u32, correlations: &'a mut [f64]) -> Self {
        let runs = cells[0].0.len();
        // Centred values keep the subtraction of sums exact enough.
        let x_mean =
            crate::stats::mean(cells.iter().flat_map(|(values, _)| values.iter().copied()));
        let y_mean = crate::stats::mean(cells.iter().map(|(_, y)| *y));
        let mut groups = Vec::<Group>::new();
        let mut fixed = Sums::default();
        for (place, (values, y)) in (0..).zip(cells) {
            let sums = |value: &f64| {
                [value - x_mean, (value - x_mean).powi(2), (value - x_mean) * (y - y_mean), 0.0]
            };
            if values.iter().all(|value| *value == values[0]) {
                fixed = add(fixed, sums(&values[0]));
                continue;
            }
            let open = groups.pop_if(|group| group.table.len() * runs <= MAX_TABLE);
            let Group { mut places, table } =
                open.unwrap_or(Group { places: vec![], table: vec![Sums::default()] });
            places.push(place);
            let table = table
                .iter()
                .flat_map(|earlier| values.iter().map(|value| add(*earlier, sums(value))));
            groups.push(Group { places, table: table.collect() });
        }
        let y_squares = cells.iter().map(|(_, y)| (y - y_mean).powi(2)).sum();
        Self {
            groups,
            fixed,
            cells: cells.len() as u32,
            runs: runs as u32,
            y_squares,
            seed,
            correlations,
        }
    }

    /// Adds the pick from the cell at `place` to each resample's index, from resample `first` on.
    #[inline(always)]
    fn pick(&self, indexes: &mut [u32], first: u32, place: u32, append: impl Fn(u32, u32) -> u32) {
        let stride = STEP.wrapping_mul(self.cells);
        let mut state = self
            .seed
            .wrapping_add(first.wrapping_mul(stride))
            .wrapping_add(STEP.wrapping_mul(place + 1));
        for index in indexes {
            *index = append(*index, mulberry32(state));
            state = state.wrapping_add(stride);
        }
    }

    /// Inlined into one copy for each instruction set, where the compiler vectorises its loops.
    #[inline(always)]
    fn run(mut self) {
        let runs = self.runs;
        let correlations = std::mem::take(&mut self.correlations);
        let bits = runs.trailing_zeros();
        let per_cell = 1.0 / f64::from(self.cells);
        for (first, block) in (0..).step_by(BLOCK).zip(correlations.chunks_mut(BLOCK)) {
            let mut sums = [self.fixed; BLOCK];
            for Group { places, table } in &self.groups {
                let mut indexes = [0; BLOCK];
                for place in places {
                    match runs {
                        // No vector instruction divides, but the compiler has a way round for a
                        // constant.
                        3 => self.pick(&mut indexes, first, *place, |index, random| {
                            index * 3 + random % 3
                        }),
                        5 => self.pick(&mut indexes, first, *place, |index, random| {
                            index * 5 + random % 5
                        }),
                        _ if runs.is_power_of_two() => {
                            self.pick(&mut indexes, first, *place, |index, random| {
                                index << bits | random & (runs - 1)
                            })
                        }
                        _ => self.pick(&mut indexes, first, *place, |index, random| {
                            index * runs + random % runs
                        }),
                    }
                }
                for (sums, index) in sums.iter_mut().zip(&indexes) {
                    *sums = add(*sums, table[*index as usize]);
                }
            }
            for (correlation, [x, xx, xy, _]) in block.iter_mut().zip(&sums) {
                let x_squares = xx - x * x * per_cell;
                let scale = (x_squares * self.y_squares).sqrt();
                // With either side constant, only rounding is left.
                let varies = (x_squares > 1e-12 * xx) & (scale > 1e-12);
                *correlation = if varies { xy / scale } else { 0.0 };
            }
        }
    }
}

#[inline(always)]
fn mulberry32(state: u32) -> u32 {
    let z = (state ^ (state >> 15)).wrapping_mul(state | 1);
    let z = z ^ z.wrapping_add((z ^ (z >> 7)).wrapping_mul(z | 61));
    z ^ (z >> 14)
}

#[inline(always)]
fn add(a: Sums, b: Sums) -> Sums {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::mean;

    fn plainly(cells: &[(Vec<f64>, f64)], state: &mut u32) -> f64 {
        let pick = |(values, y): &(Vec<f64>, f64)| {
            *state = state.wrapping_add(STEP);
            [values[mulberry32(*state) as usize % values.len()], *y]
        };
        let picks: Vec<[f64; 2]> = cells.iter().map(pick).collect();
        let centre = [0, 1].map(|side| mean(picks.iter().map(|pick| pick[side])));
        let product = |a: usize, b: usize| {
            picks.iter().map(|pick| (pick[a] - centre[a]) * (pick[b] - centre[b])).sum::<f64>()
        };
        let scale = (product(0, 0) * product(1, 1)).sqrt();
        if scale > 1e-12 { product(0, 1) / scale } else { 0.0 }
    }

    #[test]
    fn any_shape_gives_the_plain_loops_results_and_the_same_bits_without_vectors() {
        let mut random = fastrand::Rng::with_seed(6);
        for (runs, count) in [(1, 5), (2, 2), (3, 13), (4, 3), (4, 50), (5, 9), (7, 8), (300, 3)] {
            let mut cell = |_| {
                ((0..runs).map(|_| f64::from(random.u8(..5).min(3)) / 3.0).collect(), random.f64())
            };
            let cells: Vec<(Vec<f64>, f64)> = (0..count).map(&mut cell).collect();
            let mut fast = [0.0; 600];
            let mut scalar = [0.0; 600];
            let mut state = 77;
            fill(&cells, state, &mut fast);
            Resampling::new(&cells, state, &mut scalar).run();
            assert_eq!(fast, scalar);
            assert!(
                fast.iter().all(|ours| (ours - plainly(&cells, &mut state)).abs() < 1e-12),
                "{runs} × {count}"
            );
        }
    }
}
