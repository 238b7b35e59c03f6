//! Tells which process started this one, and whether that has since ended.

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// A client reaches its hook through a shell and perhaps a launcher or two.
const MAX_ANCESTORS: usize = 6;

/// A process that was seen running. If its id is used again, it seems to live on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    id: u32,
    /// Where that id means this process: the host, and on Linux the namespace.
    host: String,
}

impl Process {
    /// Returns this process's parent, then the parent of that, and so on.
    pub fn ancestors() -> Vec<Self> {
        let (Ok(mut system), host) = (System::new(), host()) else {
            return Vec::new();
        };
        let own = Pid::from_u32(std::process::id());
        let chain = std::iter::successors(Some(own), |&id| look_up(&mut system, id)?.parent());
        let process = |id: Pid| Self {
            id: id.as_u32(),
            host: host.clone(),
        };
        chain.skip(1).take(MAX_ANCESTORS).map(process).collect()
    }

    /// Whether it is sure to have ended. From another machine or container, nothing is sure.
    pub fn is_gone(&self) -> bool {
        let Ok(mut system) = System::new() else {
            return false;
        };
        // A sandbox may hide every process but its own, and then hides the system's first too.
        let first = Pid::from_u32(if cfg!(windows) { 4 } else { 1 });
        self.host == host()
            && look_up(&mut system, first).is_some()
            && look_up(&mut system, Pid::from_u32(self.id))
                .is_none_or(|process| process.status() == ProcessStatus::Zombie)
    }
}

fn look_up(system: &mut System, id: Pid) -> Option<&sysinfo::Process> {
    let nothing_more = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, nothing_more);
    system.process(id)
}

fn host() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!(
        "{} {}",
        System::host_name().unwrap_or_default(),
        namespace.display()
    )
}
