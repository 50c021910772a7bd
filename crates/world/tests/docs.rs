use crate::harness::{compile, summary};

const PAGE: &str = include_str!("../../../docs/worlds.md");
const STOCK: &str = include_str!("../src/stock.yaml");

#[test]
fn every_example_in_the_reference_compiles() {
    let examples: Vec<&str> =
        PAGE.split("```yaml").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        compile(example).unwrap();
    }
}

#[test]
fn a_copy_of_the_stock_machine_compiles_to_the_same_thing() {
    let copy =
        format!("size: 1km\n{}archetypes: {{ wolf: {{ machine: mine }} }}", STOCK.replace("stock:", "mine:"));
    let original = "size: 1km\narchetypes: { wolf: {} }";
    assert_eq!(summary(&compile(&copy).unwrap()), summary(&compile(original).unwrap()));
}
