//! What surrounds every screen: navigation, the state of the connection, the theme and the shortcuts.

mod banner;
mod shortcuts;
mod theme;

use leptos::prelude::*;
use leptos_router::hooks::use_location;

use self::{banner::Banners, shortcuts::Shortcuts, theme::ThemeToggle};
use crate::{
    account::SignedIn,
    address::{
        self, ACCOUNT, ADD_JOB, CALENDARS, CONNECTIONS, FRESHNESS, HOST_VIEW, JOBS, MONITOR, QUEUE, SERVER, SETTINGS,
        TRANSFERS, href,
    },
    feed::{Connection, Feed},
    format,
    ui::{Empty, Icon, ToastArea, set_title},
};

#[component]
pub fn Frame(children: Children) -> impl IntoView {
    let (Feed { connection, transfers, .. }, signed_in) = (expect_context(), expect_context::<SignedIn>());
    let waiting = move || {
        let hosts = u64::from(transfers.get());
        let title = format!("Something waits for {}", format::counted(hosts, "host"));
        (hosts > 0).then(|| view! { <span class="badge caution" title=title>{format::count(hosts)}</span> })
    };
    let pathname = use_location().pathname;
    let screen = Memo::new(move |_| screen_of(pathname.read().strip_prefix(&address::base()).unwrap_or_default()));
    let link = move |path: &'static str, icon: Icon, words: &'static str| {
        view! {
            <a href=href(path) aria-current=move || (screen.get() == Some(path)).then_some("page")>
                {icon.view()}
                {words}
                {(path == TRANSFERS).then_some(waiting)}
            </a>
        }
    };
    let state = move || match connection.get() {
        Connection::Connecting => "Connecting",
        Connection::Connected => "Connected",
        Connection::Disconnected => "Disconnected",
    };

    view! {
        <header class="top-bar">
            <span class="brand">
                <img src=address::page_data("assets").unwrap_or_default() + "/icon.svg" alt="" />
                <span>"Jobdeck"</span>
            </span>
            <nav aria-label="Screens">
                {link(MONITOR, Icon::MONITOR, "Monitor")}
                {link(QUEUE, Icon::QUEUED, "Queue")}
                {link(TRANSFERS, Icon::TRANSFER, "Transfers")}
                {link(JOBS, Icon::JOBS, "Jobs")}
                {link(CALENDARS, Icon::CALENDAR, "Calendars")}
                {link(CONNECTIONS, Icon::DATABASE, "Connections")}
                {link(SERVER, Icon::HOST, "Server")}
                {link(SETTINGS, Icon::SETTINGS, "Settings")}
                {link(ACCOUNT, Icon::USER, "Account")}
            </nav>
            <Show when=move || signed_in.has_password.get() == Some(false)>
                <a class="notice" href=href(ACCOUNT) title="Without one, you need a new link each time you sign in.">
                    {Icon::KEY.view()}
                    <span>"Set a password"</span>
                </a>
            </Show>
            <span class="connection" role="status" aria-label="Connection" data-state=state><span>{state}</span></span>
            <Shortcuts />
            <ThemeToggle />
            <form method="post" action=href("/sign-out")>
                <button class="icon-button" aria-label="Sign out" title=format!("Sign out {}", SignedIn::user())>
                    {Icon::SIGN_OUT.view()}
                </button>
            </form>
        </header>
        <Show when=move || connection.get() == Connection::Disconnected>
            <p class="outage" role="alert">
                {Icon::WARNING.view()}
                "The server cannot be reached, so what you see may be out of date. Trying again…"
            </p>
        </Show>
        <Banners />
        <main>{children()}</main>
        <ToastArea />
    }
    .into_any()
}

/// The navigation's entry that a path belongs to.
fn screen_of(path: &str) -> Option<&'static str> {
    let under = |root: &str| path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let screens = [
        (QUEUE, under(QUEUE)),
        (TRANSFERS, under(TRANSFERS)),
        (JOBS, under(JOBS) || under(ADD_JOB)),
        (CALENDARS, under(CALENDARS)),
        (CONNECTIONS, under(CONNECTIONS)),
        (SERVER, under(SERVER)),
        (SETTINGS, under(SETTINGS)),
        (ACCOUNT, under(ACCOUNT)),
        (MONITOR, path.len() <= 1 || under(HOST_VIEW) || under(FRESHNESS)),
    ];
    screens.into_iter().find_map(|(screen, matches)| matches.then_some(screen))
}

#[component]
pub fn NotFound() -> impl IntoView {
    set_title("Not found");
    view! {
        <Empty icon=Icon::UNKNOWN title="There is no such page">
            <p>"Check the address, or start again from the monitor."</p>
            <a class="button primary" href=href(MONITOR)>"Open the monitor"</a>
        </Empty>
    }
    .into_any()
}
