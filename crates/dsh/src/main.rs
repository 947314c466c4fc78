//! The `dsh` command.

mod demo;
mod shorthand;

/// A static glibc would load the system's name-service modules, which fit only the system's glibc.
#[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code)]
fn use_built_in_name_services() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in
        [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"services", c"files")]
    {
        // SAFETY: both are C strings, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_name_services();
    dsh_boot::main(&dsh::product(), |invocation| {
        shorthand::expand(invocation)?;
        demo::prepare(invocation)
    })
}
