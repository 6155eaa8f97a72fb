use jobdeck_model::{
    api::{ListQuery, Page},
    connection::{TestConnection, Tested},
    host::{
        Host, HostSpec,
        api::{ExportHosts, Freshness, HostAct, HostNames, HostResult, ImportHosts, Imported, Invitation},
    },
    list::HostRow,
};
use reqwest::Method;

use crate::{Client, Result};

impl Client {
    pub async fn hosts(&self, query: &ListQuery) -> Result<Page<HostRow>> {
        self.json(self.request(Method::GET, &["hosts"]).query(query)).await
    }

    pub async fn add_host(&self, host: &HostSpec) -> Result<Invitation> {
        self.json(self.request(Method::POST, &["hosts"]).json(host)).await
    }

    pub async fn host(&self, name: &str) -> Result<Host> {
        self.json(self.request(Method::GET, &["hosts", name])).await
    }

    pub async fn edit_host(&self, host: &HostSpec) -> Result<Host> {
        self.json(self.request(Method::PUT, &["hosts", &host.name]).json(host)).await
    }

    pub async fn import_hosts(&self, import: &ImportHosts) -> Result<Imported> {
        self.json(self.request(Method::POST, &["host-import"]).json(import)).await
    }

    pub async fn export_hosts(&self, export: &ExportHosts) -> Result<String> {
        let response = self.send(self.request(Method::GET, &["host-export"]).query(export)).await?;
        response.text().await.map_err(|error| self.unreachable(&error))
    }

    pub async fn invite_hosts(&self, hosts: &HostNames) -> Result<Vec<Invitation>> {
        self.json(self.request(Method::POST, &["host-tokens"]).json(hosts)).await
    }

    pub async fn act_on_hosts(&self, act: &HostAct) -> Result<Vec<HostResult>> {
        self.json(self.request(Method::POST, &["host-actions"]).json(act)).await
    }

    pub async fn test_on_host(&self, host: &str, test: &TestConnection) -> Result<Tested> {
        self.json(self.request(Method::POST, &["hosts", host, "connection-test"]).json(test)).await
    }

    pub async fn freshness(&self) -> Result<Freshness> {
        self.json(self.request(Method::GET, &["freshness"])).await
    }
}
