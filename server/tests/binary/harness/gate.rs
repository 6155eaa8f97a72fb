use std::fs::File;

use super::Server;

/// Holds scripts at the command `flock -s NAME true` until it is opened, or the test has ended.
pub struct Gate(File);

impl Server {
    pub fn gate(&self, name: &str) -> Gate {
        let file = File::create(self.file(name)).unwrap();
        file.lock().unwrap();
        Gate(file)
    }
}

impl Gate {
    pub fn open(&self) {
        self.0.unlock().unwrap();
    }
}
