//! A page of any list, from the same index as the feed.

use axum::Json;
use jobdeck_model::{
    api::{DEFAULT_PAGE_ROWS, ListQuery, MAX_PAGE_ROWS, Page},
    feed::Window,
    list::Row,
    time::Timestamp,
};

use super::{App, Caller, Error, Result, blocking};

pub async fn page<R: Row>(app: &App, caller: Caller, query: ListQuery) -> Result<Json<Page<R>>> {
    let window = Window { offset: query.offset, limit: query.limit.unwrap_or(DEFAULT_PAGE_ROWS) };
    if window.limit > MAX_PAGE_ROWS {
        return Err(Error::bad_request(format!(
            "A page has at most {MAX_PAGE_ROWS} rows; get the rest with `offset`."
        )));
    }
    blocking(app, move |app| {
        app.lists
            .page(&query.q, &query.sort, window, caller.rights(), Timestamp::now())
            .map(Json)
            .map_err(Error::bad_request)
    })
    .await
}
