//! Other systems let only an administrator see what a process does.

use super::Witness;

#[derive(Debug)]
pub enum Observer {}

impl Observer {
    pub fn around<T>(spawn: impl FnOnce() -> T, _: Witness) -> (T, Option<Self>) {
        (spawn(), None)
    }

    pub fn count(&self) -> usize {
        match *self {}
    }

    pub fn kill_all(&self) {
        match *self {}
    }
}
