//! The runtime as its users see it: it chooses each call's route, and sets the call up.

mod device_choice;
mod device_handle;
mod forecast;
mod resources;
mod route;
mod run;
mod status;
mod team_size;
mod watchdog;

pub use device_choice::Rates;
pub use device_handle::{BlockPair, DeviceCall, DeviceHandle, PendingDownload};
pub use forecast::Forecast;
pub use resources::Engine;
pub use route::{INLINE_FLOPS, Request};
