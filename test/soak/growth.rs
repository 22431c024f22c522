//! Whether what the loop holds levels off.

use anyhow::{Error, anyhow};

use crate::support::site::Site;
use crate::support::{processes, table};

const MIB: u64 = 1 << 20;
/// With fewer, warming up cannot be told from a leak.
const FEWEST_SAMPLES: usize = 90;

/// Each with how far it may rise from the middle third of the soak to the last. A worker more or
/// less is no leak.
const MEASURES: [(&str, u64); 4] = [
    ("revloop's memory, MiB", 4),
    ("revloop's descriptors", 6),
    ("Other processes", 1),
    ("Their memory, MiB", 400),
];

#[derive(Debug, Default)]
pub struct Growth(Vec<[u64; MEASURES.len()]>);

impl Growth {
    pub fn sample(&mut self, site: &Site, pid: u32) {
        let mut others = processes::of_site(site);
        let Some(index) = others.iter().position(|it| it.pid == pid) else {
            return;
        };
        let own = others.remove(index);
        self.0.push([
            own.resident_bytes / MIB,
            own.open_files,
            others.len() as u64,
            others.iter().map(|it| it.resident_bytes).sum::<u64>() / MIB,
        ]);
    }

    /// Prints the medians, and returns what still grows.
    pub fn report(&self) -> Vec<Error> {
        table::head(&["Median", "First third", "Middle", "Last third", "Peak"]);
        let mut faults = Vec::new();
        for (index, (name, allowance)) in MEASURES.into_iter().enumerate() {
            let values: Vec<_> = self.0.iter().map(|sample| sample[index]).collect();
            let [first, middle, last] = [0, 1, 2].map(|third| {
                let bound = |third| third * values.len() / 3;
                let mut part = values[bound(third)..bound(third + 1)].to_vec();
                part.sort();
                part.get(part.len() / 2).copied().unwrap_or(0)
            });
            let peak = values.iter().max().unwrap_or(&0);
            table::row(&[&name, &first, &middle, &last, peak]);
            if values.len() >= FEWEST_SAMPLES && last > middle + allowance {
                faults.push(anyhow!("{name}: rose from {middle} to {last}"));
            }
        }
        faults
    }
}
