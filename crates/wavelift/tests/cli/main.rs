//! The executable as users meet it, with the real compiler and the emulated runtime.

mod diagnosis;
mod differential;
mod faults;
mod hardship;
mod inspect;
mod integration;
mod kernel;
mod libraries;
mod limits;
mod manual;
mod matrix;
mod own_build;
mod port;
mod profile;
mod reports;
mod runtime;
mod sanitize;
mod setup;
mod support;
mod sycl;
mod variables;
mod verify;
mod workflows;
