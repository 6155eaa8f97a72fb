//! Requests and their answers.

use std::fs;

use jobdeck_model::api::Problem;
use reqwest::{
    Method,
    blocking::{Client, RequestBuilder},
    header::HeaderMap,
    redirect::Policy,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{DEADLINE, Server};

/// Keeps no connection, so that none is stale after a restart.
pub fn client() -> Client {
    let builder = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
    builder.pool_max_idle_per_host(0).timeout(DEADLINE).build().unwrap()
}

impl Server {
    pub fn token(&self) -> String {
        fs::read_to_string(self.data_file("admin.token")).unwrap().trim().into()
    }

    /// Without a credential, for a path from the root.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, self.port.url() + path)
    }

    /// With the administrator's token, for a path below `/api/v1`.
    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        self.request(method, &format!("/api/v1{path}")).bearer_auth(self.token())
    }

    pub fn get(&self, path: &str) -> Reply {
        self.api(Method::GET, path).ask()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.api(Method::POST, path).json(&body).ask()
    }

    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.api(Method::PUT, path).json(&body).ask()
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.api(Method::DELETE, path).ask()
    }
}

pub trait Ask: Sized {
    /// Fails if the server gives no whole answer.
    fn try_ask(self) -> reqwest::Result<Reply>;

    fn ask(self) -> Reply {
        self.try_ask().unwrap()
    }
}

impl Ask for RequestBuilder {
    fn try_ask(self) -> reqwest::Result<Reply> {
        let response = self.send()?;
        let (url, status, headers) = (response.url().to_string(), response.status().into(), response.headers().clone());
        Ok(Reply { url, status, headers, body: response.bytes()?.into() })
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    url: String,
}

impl Reply {
    #[track_caller]
    pub fn has_status(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}: {}", self.url, self.text());
        self
    }

    /// The body of an answer that must be a success.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        assert!((200..300).contains(&self.status), "{}: {}", self.url, self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The body of an answer that must be an error with this status.
    #[track_caller]
    pub fn problem(self, status: u16) -> Problem {
        let reply = self.has_status(status);
        assert_eq!(reply.header("content-type"), "application/problem+json", "{}: {}", reply.url, reply.text());
        let problem: Problem = serde_json::from_slice(&reply.body).unwrap();
        assert!(problem.status == status && !problem.detail.is_empty(), "{problem:?}");
        problem
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("{} gave no {name}", self.url)).to_str().unwrap()
    }
}
