//! Finds the near neighbours of each of many vectors, at a cost in line with their number.
//!
//! The vectors are halved again and again along the line between two of them, and only those that stay together are
//! compared. Several such trees mend each other's cuts.

const TREES: usize = 4;
/// So many vectors are all compared with each other.
const LEAF: usize = 192;
const MAX_NEIGHBOURS: usize = 3;

/// Eight sums side by side become vector instructions, which one sum may not.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// For each vector, the nearest that `may_pair` allows and whose cosine is at least `least`. An empty vector has none.
pub fn nearest(vectors: &[Vec<f32>], least: f32, may_pair: impl Fn(usize, usize) -> bool) -> Vec<Vec<(usize, f32)>> {
    let lengths: Vec<f32> = vectors.iter().map(|vector| dot(vector, vector).sqrt()).collect();
    let mut order: Vec<(f32, usize)> =
        (0..vectors.len()).filter(|one| lengths[*one] > 0.0).map(|one| (0.0, one)).collect();
    let (mut found, mut dice) = (vec![Vec::<(usize, f32)>::new(); vectors.len()], 0usize);
    for _ in 0..if order.len() > LEAF { TREES } else { 1 } {
        let mut open = vec![&mut order[..]];
        while let Some(part) = open.pop() {
            if part.len() > LEAF {
                let [from, to] = [(); 2].map(|()| {
                    dice = (dice * 1021 + 7919) % 1_000_003;
                    part[dice % part.len()].1
                });
                let line: Vec<f32> =
                    vectors[from].iter().zip(&vectors[to]).map(|(a, b)| a / lengths[from] - b / lengths[to]).collect();
                part.iter_mut().for_each(|(along, one)| *along = dot(&line, &vectors[*one]) / lengths[*one]);
                part.sort_by(|(a, _), (b, _)| a.total_cmp(b));
                open.extend(<[_; 2]>::from(part.split_at_mut(part.len() / 2)));
                continue;
            }
            for (place, (_, a)) in part.iter().enumerate() {
                for (_, b) in &part[..place] {
                    let cosine = dot(&vectors[*a], &vectors[*b]) / (lengths[*a] * lengths[*b]);
                    if cosine >= least && may_pair(*a, *b) {
                        offer(&mut found[*a], *b, cosine);
                        offer(&mut found[*b], *a, cosine);
                    }
                }
            }
        }
    }
    found
}

fn offer(nearest: &mut Vec<(usize, f32)>, other: usize, cosine: f32) {
    if nearest.iter().all(|(known, _)| *known != other) {
        nearest.insert(nearest.partition_point(|(_, known)| *known >= cosine), (other, cosine));
        nearest.truncate(MAX_NEIGHBOURS);
    }
}

#[cfg(test)]
mod tests {
    use lore_engine::Hash;

    #[test]
    fn twins_find_each_other_among_more_vectors_than_are_compared() {
        let numbers = |seed: usize| Hash::of(seed.to_le_bytes()).0.map(|byte| f32::from(byte) - 127.5);
        let twin =
            |n: usize| numbers(n / 2).iter().zip(numbers(n + 9000)).map(|(own, noise)| own + 0.1 * noise).collect();
        let found = super::nearest(&(0..2000).map(twin).collect::<Vec<_>>(), 0.9, |_, _| true);
        let met = (0..2000).filter(|n| found[*n].first().is_some_and(|(other, _)| *other == n ^ 1)).count();
        assert!(met >= 1990, "{met}");
    }
}
