//! The server's own state, through the API.

use jobdeck_model::{
    run::RunId,
    server::{LogLine, ServerStatus},
    status::Status,
};

use super::Server;

impl Server {
    pub fn status(&self) -> ServerStatus {
        self.get("/server").json()
    }

    pub fn own_log(&self) -> String {
        self.get("/server/log").json::<Vec<LogLine>>().into_iter().map(|line| line.text + "\n").collect()
    }

    #[track_caller]
    pub fn assert_queued(&self, id: RunId, reason: &str) {
        let run = self.run(id).row;
        assert_eq!((run.status, run.reason.as_deref()), (Status::Queued, Some(reason)));
    }
}
