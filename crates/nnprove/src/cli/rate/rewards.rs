//! Gives each network its reward.

use std::path::Path;

use nnprove_formats::samples::{Reward, read_rewards};
use nnprove_formats::{File, InputError};

use crate::wording::count;

/// One reward for each network, in their order.
pub(super) fn read(path: &Path, networks: &[String]) -> Result<Vec<f64>, InputError> {
    let rewards = read_rewards(&File::read(path)?)?;
    if rewards.iter().any(|reward| reward.name.is_some()) {
        return networks.iter().map(|own| by_name(path, &rewards, own, networks)).collect();
    }
    if rewards.len() != networks.len() {
        let [values, networks] = [count(rewards.len(), "value"), count(networks.len(), "network")];
        let remedy = "give one reward for each network, or rows of `checkpoint,reward`";
        return Err(InputError::new(path, format!("it has {values} for {networks}"), remedy));
    }
    if let Some([earlier, later]) = out_of_order(networks) {
        let cause =
            format!("its rewards have no names, and the command has {earlier} before {later}");
        let remedy = "write rows of `checkpoint,reward`, or name the networks in ascending order";
        return Err(InputError::new(path, cause, remedy));
    }
    Ok(rewards.iter().map(|reward| reward.value).collect())
}

fn by_name(
    path: &Path,
    rewards: &[Reward],
    network: &str,
    networks: &[String],
) -> Result<f64, InputError> {
    let named = rewards.iter().filter_map(|own| Some((own.name.as_ref()?, own.value)));
    let mut rows = named.filter(|((name, _), _)| is_called(network, name));
    let Some(((name, line), value)) = rows.next() else {
        let remedy = "add one with the name of its file, with or without the ending";
        return Err(InputError::new(path, format!("no row names {network}"), remedy));
    };
    if let Some(((_, again), _)) = rows.next() {
        let cause = format!("{network} already has a reward, on line {line}");
        return Err(InputError::new(path, cause, "keep one row for each network").at_line(*again));
    }
    if let Some(other) = networks.iter().find(|&own| own != network && is_called(own, name)) {
        let cause = format!("`{name}` names both {network} and {other}");
        return Err(InputError::new(path, cause, "write more of each path").at_line(*line));
    }
    Ok(value)
}

fn is_called(network: &str, name: &str) -> bool {
    let path = Path::new(network);
    !name.is_empty() && (path.ends_with(name) || path.with_extension("").ends_with(name))
}

/// Two names that differ only in their numbers, the greater first, as a shell's `*` gives them.
fn out_of_order(networks: &[String]) -> Option<[&String; 2]> {
    let split = |name: &String| {
        let runs = name.split(|own: char| !own.is_ascii_digit());
        let numbers: Vec<u128> = runs.filter_map(|run| run.parse().ok()).collect();
        (name.replace(|own: char| own.is_ascii_digit(), ""), numbers)
    };
    let parts: Vec<_> = networks.iter().map(split).collect();
    parts.iter().enumerate().find_map(|(later, (text, numbers))| {
        let earlier = parts[..later].iter().position(|own| own.0 == *text && own.1 > *numbers)?;
        Some([&networks[earlier], &networks[later]])
    })
}
