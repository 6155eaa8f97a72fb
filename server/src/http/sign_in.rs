//! Signing a browser in and out. These pages work before any wasm loads.

use axum::{
    extract::State,
    http::{HeaderMap, Method, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use jobdeck_model::{name, time::Period};
use jobdeck_store::CredentialKind;
use leptos::prelude::*;
use serde::Deserialize;

use super::{
    App, Caller, Result, Site, account, assets, blocking,
    extract::{Form, Query},
    pages,
};
use crate::accounts::SESSION_LIFE;

/// The page to open afterwards, below the sub-path.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Destination {
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entered {
    user: String,
    password: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LinkCode {
    code: String,
}

pub async fn page(State(app): State<App>, headers: HeaderMap, Query(to): Query<Destination>) -> Result<Response> {
    Ok(match Caller::identify(&app, &headers).await? {
        Some(_) => to.redirect(&app.site).into_response(),
        None => form(&app, &headers, &to, String::new(), None).await,
    })
}

pub async fn with_password(
    State(app): State<App>,
    headers: HeaderMap,
    Query(to): Query<Destination>,
    Form(entered): Form<Entered>,
) -> Result<Response> {
    let user = name::folded(entered.user.trim());
    let stored = if name::check(&user).is_ok() { account::password_hash(&app, user.clone()).await? } else { None };
    if app.accounts.passwords.verify(entered.password, stored).await? {
        return start_session(&app, user, &to).await;
    }
    Ok(form(&app, &headers, &to, entered.user, Some("The user or the password is wrong.")).await)
}

pub async fn with_link(
    State(app): State<App>,
    method: Method,
    headers: HeaderMap,
    Query(link): Query<LinkCode>,
) -> Result<Response> {
    // A program that only checks the link must not use it up.
    if method == Method::HEAD {
        return Ok(StatusCode::OK.into_response());
    }
    let to = Destination::default();
    match blocking(&app, move |app| Ok(app.accounts.redeem(&link.code)?)).await? {
        Some(user) => start_session(&app, user, &to).await,
        None if Caller::identify(&app, &headers).await?.is_some() => Ok(to.redirect(&app.site).into_response()),
        None => Ok(form(&app, &headers, &to, String::new(), Some("This link has been used, or has expired.")).await),
    }
}

pub async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response> {
    if let Some(Caller(session)) = Caller::identify(&app, &headers).await? {
        blocking(&app, move |app| Ok(app.accounts.revoke(&session.user, CredentialKind::Session, &session.id)?))
            .await?;
    }
    Ok((session_cookie(&app.site, String::new(), Period(0)), Redirect::to(&app.site.path("/sign-in"))).into_response())
}

/// The sign-in page's path, leading on to `next`.
pub fn path_to(site: &Site, next: &str) -> String {
    let encoded: String = url::form_urlencoded::byte_serialize(next.as_bytes()).collect();
    site.path(&if matches!(next, "" | "/") { "/sign-in".into() } else { format!("/sign-in?next={encoded}") })
}

impl Destination {
    /// Browsers read `//host` and `/\host` as another site.
    fn redirect(&self, site: &Site) -> Redirect {
        let is_local = self.next.starts_with('/')
            && !self.next[1..].starts_with(['/', '\\'])
            && self.next.chars().all(|c| c.is_ascii_graphic());
        Redirect::to(&site.path(if is_local { &self.next } else { "/" }))
    }
}

async fn start_session(app: &App, user: String, to: &Destination) -> Result<Response> {
    let (_, secret) = blocking(app, move |app| Ok(app.accounts.issue(&user, CredentialKind::Session, "")?)).await?;
    Ok((session_cookie(&app.site, secret, SESSION_LIFE), to.redirect(&app.site)).into_response())
}

fn session_cookie(site: &Site, secret: String, life: Period) -> [(header::HeaderName, String); 1] {
    let cookie = Cookie::build((site.session_cookie(), secret))
        .path(if site.base().is_empty() { "/" } else { site.base() })
        .http_only(true)
        .secure(site.is_secure())
        // Not Strict, so that a link in a mail or a chat opens signed in.
        .same_site(SameSite::Lax)
        .max_age(cookie::time::Duration::milliseconds(life.0));
    [(header::SET_COOKIE, cookie.to_string())]
}

async fn form(app: &App, headers: &HeaderMap, to: &Destination, user: String, fault: Option<&'static str>) -> Response {
    let (action, logo) = (path_to(&app.site, &to.next), assets::path(&app.site, "icon.svg"));
    let body = move || {
        view! {
            <body class="sign-in">
                <main class="card">
                    <img class="logo" src=logo.clone() alt="" />
                    <h1>"Sign in to Jobdeck"</h1>
                    {fault.map(|fault| view! { <p class="error" role="alert">{fault}</p> })}
                    <form method="post" action=action.clone()>
                        <label>
                            "User"
                            <input name="user" value=user.clone() autocomplete="username" autocapitalize="none" required autofocus />
                        </label>
                        <label>
                            "Password"
                            <input name="password" type="password" autocomplete="current-password" required />
                        </label>
                        <button class="button primary">"Sign in"</button>
                    </form>
                    <p class="hint">"No password? Run " <code>"jobdeck link"</code> " on the server for a link that signs you in."</p>
                </main>
            </body>
        }
        .into_any()
    };
    let page = pages::render(&app.site, headers, None, body).await;
    (if fault.is_some() { StatusCode::UNAUTHORIZED } else { StatusCode::OK }, page).into_response()
}
