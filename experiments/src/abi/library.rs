//! Loads a user's shared library.

use super::case::{CaseInC, RawCase};
use super::{Interface, Symbols};
use crate::{Case, Code, InputError, Result};
use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};
use serde::{Deserialize, Serialize};
use std::error::Error;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

/// A kernel or a workload, built.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Library {
    /// The file with the header's functions.
    pub path: PathBuf,
    /// Those that it was linked with by path. They are loaded first, so that the system's search cannot find
    /// another build with the same name.
    pub needs: Vec<PathBuf>,
}

/// A library's functions.
pub struct Loaded {
    /// Those of its interface.
    pub code: Code,
    supports: Option<unsafe extern "C-unwind" fn(&RawCase) -> c_int>,
}

impl Loaded {
    /// Whether the kernel is meant for this case, with a file of these bytes.
    pub fn supports(&self, case: &Case, data: &[u8]) -> bool {
        let Some(supports) = self.supports else { return true };
        // SAFETY: the case outlives the call.
        let ask = || unsafe { supports(CaseInC::new(case, 0, data).raw()) } != 0;
        // What it learns of the file must not reach the timed calls. If it crashes, it is to do so here too.
        if data.is_empty() { ask() } else { in_a_copy(ask).unwrap_or_else(ask) }
    }
}

/// The answer that a copy of this process gives, unless that dies first.
fn in_a_copy(ask: impl Fn() -> bool) -> Option<bool> {
    /// The exit codes for no and yes, which a library is unlikely to use.
    const CODES: [c_int; 2] = [96, 97];
    let mut status = 0;
    // SAFETY: the copy only asks and ends, without running any destructor, and `waitpid` writes only the status.
    let has_ended = unsafe {
        match libc::fork() {
            0 => libc::_exit(CODES[usize::from(ask())]),
            copy => copy > 0 && libc::waitpid(copy, &mut status, 0) == copy,
        }
    };
    let code = (has_ended && libc::WIFEXITED(status)).then(|| libc::WEXITSTATUS(status))?;
    CODES.contains(&code).then_some(code == CODES[1])
}

impl Library {
    /// Loads it for good.
    ///
    /// # Safety
    /// Each of its `lanebench_` symbols must be what the header declares, and do what it says. Otherwise anything may
    /// happen to this process.
    pub unsafe fn load(&self, interface: Interface) -> Result<Loaded> {
        // SAFETY: the caller's promise.
        let open =
            |path: &Path, scope| unsafe { unix::Library::open(Some(path), RTLD_NOW | scope) }.map(ManuallyDrop::new);
        // They may need each other, in any order. One that never loads is named by the error below.
        for needed in self.needs.iter().cycle().take(self.needs.len().pow(2)) {
            let _ = open(needed, RTLD_GLOBAL);
        }
        let library = open(&self.path, RTLD_LOCAL).map_err(|error| {
            let cause = error.source().unwrap_or(&error).to_string();
            InputError(format!("it cannot be loaded: {}", cause.replace(&format!("{}: ", self.path.display()), "")))
        })?;
        // SAFETY: only the symbol's address is taken.
        let lookup = |name: &str| NonNull::new(*unsafe { library.get::<*mut c_void>(name) }.ok()?);
        // SAFETY: the library is never unloaded, and follows the header by the caller's promise.
        let code = unsafe { interface.bind(&lookup) }?;
        Ok(Loaded { code, supports: Symbols(&lookup).optional("lanebench_supports") })
    }
}
