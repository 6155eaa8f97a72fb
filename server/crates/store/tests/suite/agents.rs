use jobdeck_store::{Error, Key, Location, Store};

use crate::samples::open;

pub fn agents_are_sealed_counted_replaced_and_removed(location: &Location) {
    let store = open(location).unwrap();
    store.save_agents(&[(1, "old", 0), (2, "gone", 0)]).unwrap();
    store.save_agents(&[(1, "new", 0)]).unwrap();
    store.save_agent_counters(&[(1, Some(7)), (2, None), (3, Some(9))]).unwrap();
    drop(store);

    assert!(matches!(Store::open(location, Key::generate()), Err(Error::WrongKey(of)) if of == "the agent of host 1"));
    assert_eq!(open(location).unwrap().agents().unwrap(), [(1, "new".to_string(), 7)]);
}
