//! The machine's memory, as far as Linux tells it.

/// What is assumed where the system does not say.
const ASSUMED_MEMORY: usize = 3 << 30;

/// The bytes that this process could use: the machine's, or less in a container.
pub(crate) fn memory() -> usize {
    let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    let container = container.and_then(|text| text.trim().parse().ok());
    let limits = [kilobytes("/proc/meminfo", "MemTotal:"), container];
    limits.into_iter().flatten().min().unwrap_or(ASSUMED_MEMORY)
}

/// The bytes that this process uses now.
#[cfg(feature = "cli")]
pub(crate) fn resident_memory() -> Option<usize> {
    kilobytes("/proc/self/status", "VmRSS:")
}

/// Reads a line such as `MemTotal: 1024 kB`, and gives bytes.
fn kilobytes(path: &str, key: &str) -> Option<usize> {
    let text = std::fs::read_to_string(path).ok()?;
    let number = text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?;
    number.parse::<usize>().ok()?.checked_mul(1024)
}

/// One bit for each signal that this process ignores, where the system tells.
#[cfg(all(unix, feature = "cli"))]
pub(crate) fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16)
        .ok()
}
