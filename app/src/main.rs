//! The Jobdeck console. Each screen has a folder; `actions`, `browse`, `deliveries`, `feed`, `grid`, `hosts`,
//! `search`, `submit` and `ui` are what they share.

mod account;
mod actions;
mod address;
mod api;
mod browse;
mod calendars;
mod clock;
mod connections;
mod cookie;
mod deliveries;
mod editor;
mod feed;
mod format;
mod frame;
mod grid;
mod hosts;
mod jobs;
mod monitor;
mod queue;
mod search;
mod server;
mod settings;
mod submit;
mod transfers;
mod ui;

use leptos::prelude::*;
use leptos_router::{
    components::{FlatRoutes, Route, Router},
    path,
};

use crate::{
    account::{AccountScreen, SignedIn},
    calendars::CalendarsScreen,
    clock::Clock,
    connections::{ConnectionsScreen, TablesScreen},
    editor::{AddJobScreen, EditJobScreen, Unsaved},
    feed::Feed,
    frame::{Frame, NotFound},
    jobs::JobsScreen,
    monitor::{FreshnessScreen, HostViewScreen, MonitorScreen, RunLink},
    queue::QueueScreen,
    server::ServerScreen,
    settings::SettingsScreen,
    transfers::TransfersScreen,
    ui::Toasts,
};

fn main() {
    console_error_panic_hook::set_once();
    if let Some(loading) = document().get_element_by_id("loading") {
        loading.remove();
    }
    mount_to_body(Console);
}

#[component]
fn Console() -> impl IntoView {
    let clock = Clock::start();
    provide_context(clock);
    provide_context(Feed::connect(clock));
    provide_context(SignedIn::load());
    provide_context(Toasts::default());
    provide_context(Unsaved::default());

    view! {
        <Router base=address::base()>
            <Frame>
                <FlatRoutes fallback=NotFound>
                    <Route path=path!("") view=MonitorScreen />
                    <Route path=path!("runs/:id") view=RunLink />
                    <Route path=path!("hosts") view=HostViewScreen />
                    <Route path=path!("freshness") view=FreshnessScreen />
                    <Route path=path!("transfers") view=TransfersScreen />
                    <Route path=path!("queue") view=QueueScreen />
                    <Route path=path!("jobs") view=JobsScreen />
                    <Route path=path!("jobs/:name/edit") view=EditJobScreen />
                    <Route path=path!("add-job") view=AddJobScreen />
                    <Route path=path!("calendars") view=CalendarsScreen />
                    <Route path=path!("connections") view=ConnectionsScreen />
                    <Route path=path!("connections/:name") view=TablesScreen />
                    <Route path=path!("server") view=ServerScreen />
                    <Route path=path!("settings") view=SettingsScreen />
                    <Route path=path!("account") view=AccountScreen />
                </FlatRoutes>
            </Frame>
        </Router>
    }
}
