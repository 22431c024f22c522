//! All that depends on the operating system.

mod child;
mod files;
mod group;
mod keyboard;
mod observer;
mod service;
mod signals;
mod stamp;
mod worker;

pub use child::{output_of_group, run_group};
pub use files::{
    SYSTEM_DIRS, WATCHES_TREES, create_private_dir, is_executable, make_executable, real_place,
    symlink,
};
pub use keyboard::Keyboard;
pub use observer::{Intent, Witness};
pub use service::{SHARED_TEMP_DIR, leave_terminal, private_socket_path};
pub use signals::{Interruption, interrupted};
pub use stamp::{FileStamp, is_own_output};
pub use worker::{Child, ChildOutput, fatal_signal};
