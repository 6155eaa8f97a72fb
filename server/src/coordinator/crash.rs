//! Lets tests end a debug build at each step of a batch, as a crash would.

use std::{env, process, sync::LazyLock};

use jobdeck_model::work::{Order, Post};

/// `EX_SOFTWARE`, which no other ending uses.
const CRASHED: i32 = 70;

/// `JOBDECK_CRASH_AT=committed:start` ends the server once a batch that starts an attempt has committed, and
/// `committed:end` once one that ends an attempt has.
pub fn at(step: &str, orders: &[Order], post: &[(u64, Post)]) {
    let posted = post.iter().filter_map(|(_, post)| if let Post::Order(order, _) = post { Some(order) } else { None });
    static CHOSEN: LazyLock<Option<String>> = LazyLock::new(|| env::var("JOBDECK_CRASH_AT").ok());
    if cfg!(debug_assertions)
        && let Some((chosen_step, event)) = CHOSEN.as_deref().and_then(|chosen| chosen.split_once(':'))
        && chosen_step == step
        && orders
            .iter()
            .chain(posted)
            .any(|order| matches!((order, event), (Order::Start(_), "start") | (Order::Forget(_), "end")))
    {
        // Like an abort it runs no destructor, and it leaves no core file.
        process::exit(CRASHED);
    }
}
