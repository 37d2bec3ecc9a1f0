//! Keeps a static program away from the machine's name service modules.

/// Has glibc look users up in `/etc/passwd`, and hosts in `/etc/hosts` and DNS. It would otherwise load whatever
/// `nsswitch.conf` names, such as `libnss_systemd`, which crashes in a static program. Call it before any thread starts.
pub fn use_built_in_name_services() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    #[allow(unsafe_code, reason = "it has no wrapper, and only reads two constant strings")]
    {
        use std::ffi::{c_char, c_int};

        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        for (database, services) in [(c"passwd", c"files"), (c"group", c"files"), (c"hosts", c"files dns")] {
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
