use crate::harness::*;

fn before() -> String {
    format!(
        "{TWO_REGIONS}archetypes: {{ wolf: {{ leash: 300m }} }}
spawners: [{{ name: pack, archetype: wolf, area: [450, 250], size: 3, spread: 4m }}]"
    )
}

/// Every table is in another order, and the wolf is tougher and plays other actions.
fn after() -> String {
    let archetypes = "archetypes:
  bear: {}
  wolf:
    health: 400
    leash: 300m
    attack: { damage: 33 }
    tree:
      selector:
        - { when: target.in_range, do: attack, plays: maul }
        - { do: chase, plays: stalk }
        - { do: stand }";
    before().replace("archetypes: { wolf: { leash: 300m } }", archetypes)
}

fn names(play: &mut Play, client: ClientIndex, npc: NpcId) -> (String, String) {
    let entity = play.seen(client, npc).unwrap();
    let (archetype, action) = (usize::from(entity.vitals().archetype), usize::from(entity.action().index));
    let welcome = play.session(client).welcome().unwrap();
    (welcome.archetypes[archetype].clone(), welcome.actions[action].clone())
}

#[test]
fn living_npcs_adopt_a_push_in_mid_chase_and_clients_see_no_seam() {
    let mut play = Play::new(&before());
    let (ids, client) = (play.ids(), play.join(1, at(460.0, 250.0)));
    play.seconds(2);
    play.hit(1, ids[1], 1, 25.0);
    play.walk(1, at(4.0, 0.0));
    play.seconds(7);
    let mut witness = Witness::new(&mut play, client, &ids);

    play.cluster.push(world(&after())).unwrap();
    (0..100).for_each(|_| witness.watch(&mut play));
    assert_eq!((play.npc(ids[1]).health, play.npc(ids[1]).target()), (300.0, Some(Who::Player(PlayerId(1)))));
    assert_eq!(play.find(ids[1]).unwrap().0, RegionId(1));
    play.walk(1, Vec2::ZERO);
    (0..60).for_each(|_| witness.watch(&mut play));
    assert_eq!(names(&mut play, client, ids[1]), ("wolf".to_owned(), "maul".to_owned()));
    assert_eq!(play.heard(|response| &response.attacks).pop().unwrap().damage, 33.0);

    play.cluster.push(world(&before())).unwrap();
    (0..30).for_each(|_| witness.watch(&mut play));
    assert_eq!((play.npc(ids[1]).health, names(&mut play, client, ids[1]).1.as_str()), (75.0, "attack"));
    assert!(witness.longest_step_m < 0.5, "{}", witness.longest_step_m);
}

#[test]
fn dormant_npcs_adopt_a_push_when_they_wake() {
    let mut play = Play::new(&before());
    let wolf = play.ids()[0];
    play.hit(0, wolf, 1, 25.0);
    play.seconds(70);
    assert!(play.find(wolf).is_none());
    play.cluster.push(world(&after())).unwrap();
    play.seconds(5);
    assert!(play.find(wolf).is_none(), "a push wakes nothing");
    play.place(1, at(400.0, 250.0));
    play.seconds(1);
    assert_eq!(play.npc(wolf).health, 300.0);
}

#[test]
fn push_does_not_show_a_death_that_is_not_yet_stored() {
    let mut play = Play::new(&before());
    let (wolf, client) = (play.ids()[0], play.join(1, at(400.0, 250.0)));
    play.seconds(2);
    play.cluster.store.loss = 1.0;
    play.hit(1, wolf, 1, 100.0);
    play.tick();
    play.cluster.push(world(&after())).unwrap();
    play.seconds(3);
    assert!(!play.seen(client, wolf).unwrap().is_dead());
    play.cluster.store.loss = 0.0;
    play.seconds(2);
    assert!(play.seen(client, wolf).unwrap().is_dead());
    assert_eq!(play.npc(play.ids()[1]).health, 400.0);
}

#[test]
fn region_that_is_never_done_appending_still_adopts_a_push() {
    let mut play = Play::new(&before());
    let wolf = play.ids()[0];
    play.place(1, at(400.0, 250.0));
    play.cluster.store.delay_us = 120_000;
    for tick in 0..40 {
        play.hit(0, wolf, 1, 0.5);
        play.tick();
        if tick == 10 {
            play.cluster.push(world(&after())).unwrap();
        }
    }
    assert!(play.npc(wolf).health > 300.0);
}

#[test]
fn group_in_handoff_stays_in_view_through_a_push() {
    let mut play = Play::new(&before());
    let (ids, client) = (play.ids(), play.join(1, at(460.0, 250.0)));
    play.seconds(2);
    play.walk(1, at(4.0, 0.0));
    play.until("it is at the border", |play| play.npc(ids[0]).motion.ground(play.cluster.now()).x > 507.0);
    let (mut witness, receiver) = (Witness::new(&mut play, client, &ids), play.owner(1));
    play.cluster.pause_node(&receiver, 1_400_000);
    while play.find(ids[0]).is_some() {
        witness.watch(&mut play);
    }
    play.cluster.push(world(&after())).unwrap();
    (0..30).for_each(|_| witness.watch(&mut play));
    assert_eq!(play.find(ids[0]).unwrap().0, RegionId(1));
}
