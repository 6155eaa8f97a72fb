//! The OpenAPI document, generated from the routes.

use axum::{Router, http::header, routing::get};
use jobdeck_model::api::Problem;
use utoipa::{
    OpenApi,
    openapi::{
        Content, Ref, ResponseBuilder, Server,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::router::OpenApiRouter;

use super::{API, App, Site, problem};

#[derive(OpenApi)]
#[openapi(info(title = "Jobdeck"), components(schemas(Problem)), security(("token" = [])))]
struct Document;

/// The features' routes, and one more that describes them.
pub fn documented(features: impl IntoIterator<Item = OpenApiRouter<App>>, site: &Site) -> Router<App> {
    let merged = features.into_iter().fold(OpenApiRouter::with_openapi(Document::openapi()), OpenApiRouter::merge);
    let (router, mut document) = merged.split_for_parts();
    document.servers = Some(vec![Server::new(site.url(""))]);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);

    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure = ResponseBuilder::new()
        .description("What is wrong, and the cure")
        .content(problem::CONTENT_TYPE, content)
        .build();
    for (path, mut item) in std::mem::take(&mut document.paths.paths) {
        for operation in [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
        document.paths.paths.insert(format!("{API}{path}"), item);
    }
    let json = axum::body::Bytes::from(document.to_json().expect("the document is JSON"));
    router.route("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], json)))
}
