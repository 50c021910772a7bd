//! Which node should hold which region.
//!
//! Each node has a share of the total load. A node under its share takes the regions nearest to those that it has,
//! from among the unowned and those of nodes over their share. So neighbours stay together, and a region moves
//! only when that evens things out.

use std::collections::BTreeMap;

use throng_spatial::Vec2;

/// About how many starting places are compared for a new node. Each costs a pass over the regions.
const PLACES_TRIED: usize = 64;

/// A region, to placement.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// `None` if it has no neighbours, and so is as near to one node as to another.
    pub centre: Option<Vec2>,
    /// Above 0.
    pub load: f32,
    /// A position in the list of capacities.
    pub node: Option<usize>,
    pub movable: bool,
}

/// Each node's load over its share: 1 for all when they are even.
pub fn fullness(pieces: &[Piece], capacities: &[f32]) -> Vec<f32> {
    let (loads, shares) = tally(pieces, capacities);
    loads.iter().zip(shares).map(|(load, share)| load / share).collect()
}

fn tally(pieces: &[Piece], capacities: &[f32]) -> (Vec<f32>, Vec<f32>) {
    let mut loads = vec![0.0; capacities.len()];
    for piece in pieces {
        piece.node.into_iter().for_each(|node| loads[node] += piece.load);
    }
    let per_capacity = pieces.iter().map(|piece| piece.load).sum::<f32>() / capacities.iter().sum::<f32>();
    (loads, capacities.iter().map(|capacity| capacity * per_capacity).collect())
}

/// Gives every piece a node, and moves those that are movable until the nodes are about even.
/// There must be at least one capacity.
pub fn place(pieces: &mut [Piece], capacities: &[f32]) {
    let (mut loads, shares) = tally(pieces, capacities);
    // A region that is most of its node's load would only take the trouble with it.
    let is_mainstay: Vec<bool> =
        pieces.iter().map(|piece| piece.node.is_some_and(|node| piece.load > loads[node] / 2.0)).collect();
    // The first round leaves no giver under its share. The second may, if that is still more even.
    for givers_keep_share in [true, false] {
        let mut takers: Vec<usize> = (0..shares.len()).filter(|&node| loads[node] < shares[node]).collect();
        // Those with regions go first, to get the ones beside their own.
        takers.sort_by_key(|&node| loads[node] == 0.0);
        for taker in takers {
            let is_spare = |&index: &usize| {
                let Piece { node, movable, .. } = pieces[index];
                node.is_none_or(|node| movable && !is_mainstay[index] && loads[node] > shares[node])
            };
            let spare: Vec<usize> = (0..pieces.len()).filter(is_spare).collect();
            for index in nearest_first(pieces, spare, taker) {
                let Piece { load, node, .. } = pieces[index];
                let may_give = |giver: usize| {
                    let kept = if givers_keep_share { loads[giver] - load / 2.0 } else { loads[giver] };
                    // The margin keeps a region from going back and forth between two nodes that are nearly even.
                    kept > shares[giver]
                        && (loads[taker] + 1.5 * load) / shares[taker] < loads[giver] / shares[giver]
                };
                if loads[taker] + load / 2.0 <= shares[taker] && node.is_none_or(may_give) {
                    node.into_iter().for_each(|giver| loads[giver] -= load);
                    (pieces[index].node, loads[taker]) = (Some(taker), loads[taker] + load);
                }
            }
        }
    }
    for piece in pieces.iter_mut().filter(|piece| piece.node.is_none()) {
        let fullness_with = |node: &usize| (loads[*node] + piece.load) / shares[*node];
        piece.node = (0..shares.len()).min_by(|a, b| fullness_with(a).total_cmp(&fullness_with(b)));
        piece.node.into_iter().for_each(|node| loads[node] += piece.load);
    }
}

fn nearest_first(pieces: &[Piece], mut spare: Vec<usize>, taker: usize) -> Vec<usize> {
    let own = pieces.iter().filter(|piece| piece.node == Some(taker));
    let Some(anchor) = middle(own).or_else(|| meeting_place(pieces, &spare)) else { return spare };
    let distance =
        |&index: &usize| pieces[index].centre.map_or(0.0, |centre| centre.distance_squared(anchor));
    spare.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    spare
}

/// Where a node with nothing starts: as near as can be to every giver, which is a corner if there is only one.
fn meeting_place(pieces: &[Piece], spare: &[usize]) -> Option<Vec2> {
    let spare: Vec<_> =
        spare.iter().filter_map(|&index| Some((pieces[index].node, pieces[index].centre?))).collect();
    let remoteness = |place: Vec2| -> f32 {
        let mut nearest = BTreeMap::new();
        for &(node, centre) in &spare {
            let least = nearest.entry(node).or_insert(f32::MAX);
            *least = least.min(centre.distance_squared(place));
        }
        nearest.values().sum()
    };
    // An odd step, so that on most grids the places do not all fall in one column.
    let places = spare.iter().step_by((spare.len() / PLACES_TRIED) | 1).map(|&(_, centre)| centre);
    places.map(|place| (remoteness(place), place)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
}

fn middle<'a>(pieces: impl Iterator<Item = &'a Piece>) -> Option<Vec2> {
    let (sum, count) = pieces
        .filter_map(|piece| piece.centre)
        .fold((Vec2::ZERO, 0.0), |(sum, count), centre| (sum + centre, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(side: usize) -> Vec<Piece> {
        let centre = |index: usize| Vec2::new((index % side) as f32, (index / side) as f32);
        (0..side * side)
            .map(|index| Piece { centre: Some(centre(index)), load: 1.0, node: None, movable: true })
            .collect()
    }

    /// How many pieces changed from one node to another.
    fn replace(pieces: &mut [Piece], capacities: &[f32]) -> usize {
        let before = pieces.to_vec();
        place(pieces, capacities);
        before.iter().zip(pieces).filter(|(old, new)| old.node.is_some() && old.node != new.node).count()
    }

    #[test]
    fn each_new_node_takes_its_share_and_little_else_moves() {
        for side in [4, 5, 20] {
            let mut pieces = grid(side);
            for nodes in 1..=8 {
                let (capacities, share) = (vec![1.0; nodes], (side * side) as f32 / nodes as f32);
                let moved = replace(&mut pieces, &capacities);
                assert!(moved as f32 <= share + 1.0, "{moved} moved for node {nodes} of side {side}");
                for fullness in fullness(&pieces, &capacities) {
                    assert!(
                        (fullness - 1.0).abs() * share <= 1.0 + share / 20.0,
                        "{fullness} with {nodes} of side {side}"
                    );
                }
                assert_eq!(replace(&mut pieces, &capacities), 0, "a second look moves nothing");
            }
        }
    }

    #[test]
    fn neighbours_stay_together() {
        let mut pieces = grid(20);
        (1..=4).for_each(|nodes| place(&mut pieces, &vec![1.0; nodes]));
        let pairs = (0..400).flat_map(|index| {
            [(index % 20 < 19).then_some((index, index + 1)), (index < 380).then_some((index, index + 20))]
        });
        let split = pairs.flatten().filter(|&(a, b)| pieces[a].node != pieces[b].node).count();
        // Of 760 borders, quarters would split 40 and a random placement 570.
        assert!(split <= 110, "{split}");
    }

    #[test]
    fn load_and_capacity_count_rather_than_the_number_of_regions() {
        let mut pieces = grid(4);
        pieces[0].load = 15.0;
        place(&mut pieces, &[1.0, 1.0]);
        assert_eq!(pieces.iter().filter(|piece| piece.node == pieces[0].node).count(), 1);

        let mut pieces = grid(4);
        place(&mut pieces, &[1.0, 3.0]);
        assert_eq!(pieces.iter().filter(|piece| piece.node == Some(0)).count(), 4);
    }

    #[test]
    fn a_region_heavier_than_any_share_still_gets_a_node() {
        let mut pieces = grid(2);
        pieces[3].load = 1000.0;
        place(&mut pieces, &[1.0; 3]);
        assert!(pieces.iter().all(|piece| piece.node.is_some()));
    }
}
