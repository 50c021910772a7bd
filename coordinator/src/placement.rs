//! Decides which node should own which region.
//!
//! Each node has a share of the total load. A node under its share takes the regions nearest to its own, from among the
//! unowned regions and those of nodes over their share. So neighbouring regions stay together, and a region moves only
//! when the move evens out the load.

use std::collections::BTreeMap;

use throng_spatial::Vec2;

/// About how many seed points are compared for a new node. Each costs a pass over the regions.
const SEED_POINTS_TRIED: usize = 64;

/// What placement needs to know of a region.
#[derive(Clone, Copy, Debug)]
pub struct RegionLoad {
    /// `None` if the region has no neighbours, and so is equally near to every node.
    pub centre: Option<Vec2>,
    /// Above 0.
    pub load: f32,
    /// The owner, as an index into the list of capacities.
    pub node: Option<usize>,
    pub movable: bool,
}

/// Each node's load divided by its share. Every ratio is 1 when the nodes are balanced.
pub fn load_ratios(region_loads: &[RegionLoad], capacities: &[f32]) -> Vec<f32> {
    let (loads, shares) = loads_and_shares(region_loads, capacities);
    loads.iter().zip(shares).map(|(load, share)| load / share).collect()
}

fn loads_and_shares(region_loads: &[RegionLoad], capacities: &[f32]) -> (Vec<f32>, Vec<f32>) {
    let mut loads = vec![0.0; capacities.len()];
    for region_load in region_loads {
        region_load.node.into_iter().for_each(|node| loads[node] += region_load.load);
    }
    let per_capacity =
        region_loads.iter().map(|region_load| region_load.load).sum::<f32>() / capacities.iter().sum::<f32>();
    (loads, capacities.iter().map(|capacity| capacity * per_capacity).collect())
}

/// Gives every region a node, and moves movable regions until the nodes are about balanced. `capacities` must not be
/// empty.
pub fn place(region_loads: &mut [RegionLoad], capacities: &[f32]) {
    let (mut loads, shares) = loads_and_shares(region_loads, capacities);
    // Never move a region that is most of its node's load, because that would only move the overload.
    let dominates_node: Vec<bool> = region_loads
        .iter()
        .map(|region_load| region_load.node.is_some_and(|node| region_load.load > loads[node] / 2.0))
        .collect();
    // The first round leaves no donor under its share. The second round may, if the result is still better balanced.
    for donors_keep_share in [true, false] {
        let mut receivers: Vec<usize> =
            (0..shares.len()).filter(|&node| loads[node] < shares[node]).collect();
        // Nodes that already have regions go first, so that they get the regions next to their own.
        receivers.sort_by_key(|&node| loads[node] == 0.0);
        for receiver in receivers {
            let is_spare = |&index: &usize| {
                let RegionLoad { node, movable, .. } = region_loads[index];
                node.is_none_or(|node| movable && !dominates_node[index] && loads[node] > shares[node])
            };
            let spare: Vec<usize> = (0..region_loads.len()).filter(is_spare).collect();
            for index in nearest_first(region_loads, spare, receiver) {
                let RegionLoad { load, node, .. } = region_loads[index];
                let may_give = |donor: usize| {
                    let kept = if donors_keep_share { loads[donor] - load / 2.0 } else { loads[donor] };
                    // The margin keeps a region from going back and forth between two nodes that are nearly even.
                    kept > shares[donor]
                        && (loads[receiver] + 1.5 * load) / shares[receiver] < loads[donor] / shares[donor]
                };
                if loads[receiver] + load / 2.0 <= shares[receiver] && node.is_none_or(may_give) {
                    node.into_iter().for_each(|donor| loads[donor] -= load);
                    (region_loads[index].node, loads[receiver]) = (Some(receiver), loads[receiver] + load);
                }
            }
        }
    }
    for region_load in region_loads.iter_mut().filter(|region_load| region_load.node.is_none()) {
        let ratio_with = |node: &usize| (loads[*node] + region_load.load) / shares[*node];
        region_load.node = (0..shares.len()).min_by(|a, b| ratio_with(a).total_cmp(&ratio_with(b)));
        region_load.node.into_iter().for_each(|node| loads[node] += region_load.load);
    }
}

fn nearest_first(region_loads: &[RegionLoad], mut spare: Vec<usize>, receiver: usize) -> Vec<usize> {
    let own = region_loads.iter().filter(|region_load| region_load.node == Some(receiver));
    let Some(anchor) = centroid(own).or_else(|| seed_point(region_loads, &spare)) else { return spare };
    let distance =
        |&index: &usize| region_loads[index].centre.map_or(0.0, |centre| centre.distance_squared(anchor));
    spare.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    spare
}

/// The point around which a node with no regions starts: as near as possible to every donor. With only one donor, that
/// is a corner.
fn seed_point(region_loads: &[RegionLoad], spare: &[usize]) -> Option<Vec2> {
    let spare: Vec<_> = spare
        .iter()
        .filter_map(|&index| Some((region_loads[index].node, region_loads[index].centre?)))
        .collect();
    let total_distance = |place: Vec2| -> f32 {
        let mut nearest = BTreeMap::new();
        for &(node, centre) in &spare {
            let least = nearest.entry(node).or_insert(f32::MAX);
            *least = least.min(centre.distance_squared(place));
        }
        nearest.values().sum()
    };
    // An odd step, so that on most grids the candidates do not all fall in one column.
    let places = spare.iter().step_by((spare.len() / SEED_POINTS_TRIED) | 1).map(|&(_, centre)| centre);
    places
        .map(|place| (total_distance(place), place))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, place)| place)
}

fn centroid<'a>(region_loads: impl Iterator<Item = &'a RegionLoad>) -> Option<Vec2> {
    let (sum, count) = region_loads
        .filter_map(|region_load| region_load.centre)
        .fold((Vec2::ZERO, 0.0), |(sum, count), centre| (sum + centre, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(side: usize) -> Vec<RegionLoad> {
        let centre = |index: usize| Vec2::new((index % side) as f32, (index / side) as f32);
        (0..side * side)
            .map(|index| RegionLoad { centre: Some(centre(index)), load: 1.0, node: None, movable: true })
            .collect()
    }

    /// Runs placement again, and returns how many regions changed from one node to another.
    fn replace(region_loads: &mut [RegionLoad], capacities: &[f32]) -> usize {
        let before = region_loads.to_vec();
        place(region_loads, capacities);
        before
            .iter()
            .zip(region_loads)
            .filter(|(old, new)| old.node.is_some() && old.node != new.node)
            .count()
    }

    #[test]
    fn each_new_node_takes_its_share_and_little_else_moves() {
        for side in [4, 5, 20] {
            let mut region_loads = grid(side);
            for nodes in 1..=8 {
                let (capacities, share) = (vec![1.0; nodes], (side * side) as f32 / nodes as f32);
                let moved = replace(&mut region_loads, &capacities);
                assert!(moved as f32 <= share + 1.0, "{moved} moved for node {nodes} of side {side}");
                for ratio in load_ratios(&region_loads, &capacities) {
                    assert!(
                        (ratio - 1.0).abs() * share <= 1.0 + share / 20.0,
                        "{ratio} with {nodes} of side {side}"
                    );
                }
                assert_eq!(replace(&mut region_loads, &capacities), 0, "a second look moves nothing");
            }
        }
    }

    #[test]
    fn neighbours_stay_together() {
        let mut region_loads = grid(20);
        (1..=4).for_each(|nodes| place(&mut region_loads, &vec![1.0; nodes]));
        let pairs = (0..400).flat_map(|index| {
            [(index % 20 < 19).then_some((index, index + 1)), (index < 380).then_some((index, index + 20))]
        });
        let split = pairs.flatten().filter(|&(a, b)| region_loads[a].node != region_loads[b].node).count();
        // Of 760 borders, quarters would split 40 and a random placement 570.
        assert!(split <= 110, "{split}");
    }

    #[test]
    fn load_and_capacity_count_rather_than_the_number_of_regions() {
        let mut region_loads = grid(4);
        region_loads[0].load = 15.0;
        place(&mut region_loads, &[1.0, 1.0]);
        assert_eq!(
            region_loads.iter().filter(|region_load| region_load.node == region_loads[0].node).count(),
            1
        );

        let mut region_loads = grid(4);
        place(&mut region_loads, &[1.0, 3.0]);
        assert_eq!(region_loads.iter().filter(|region_load| region_load.node == Some(0)).count(), 4);
    }

    #[test]
    fn a_region_heavier_than_any_share_still_gets_a_node() {
        let mut region_loads = grid(2);
        region_loads[3].load = 1000.0;
        place(&mut region_loads, &[1.0; 3]);
        assert!(region_loads.iter().all(|region_load| region_load.node.is_some()));
    }
}
