//! The cores of a Mac or an iPhone, from the performance levels in `sysctl`.

use super::{Core, MatrixUnit, Topology};

/// The cores of one type.
struct Level {
    physical: usize,
    logical: usize,
    /// How many share an L2 cache, and with it an SME unit.
    per_cluster: Option<usize>,
    little: bool,
}

impl Topology {
    /// `number` and `text` give the value of a name, if this version of the system has it.
    pub fn from_sysctl(
        number: impl Fn(&str) -> Option<u32>,
        text: impl Fn(&str) -> Option<String>,
    ) -> Option<Self> {
        let level = |prefix: &str, little| {
            let count = |key| Some(number(&format!("{prefix}.{key}")).filter(|&n| n > 0)? as usize);
            // Without `_max`, a count leaves out the cores that power management has switched off.
            let (physical, logical) = (count("physicalcpu_max")?, count("logicalcpu_max")?);
            Some(Level { physical, logical, per_cluster: count("cpusperl2"), little })
        };
        // The first level is the fastest, but the second need not be slow: an M5 Pro has "Super"
        // and "Performance" cores, and no "Efficiency" ones.
        let numbered = (0..number("hw.nperflevels").unwrap_or(0)).map(|index| {
            let prefix = format!("hw.perflevel{index}");
            let name = text(&format!("{prefix}.name"));
            level(&prefix, index > 0 && name.is_none_or(|name| name == "Efficiency"))
        });
        let levels = numbered.collect::<Option<Vec<_>>>().filter(|levels| !levels.is_empty());
        // Before macOS 12 there are only totals.
        let levels = levels.or_else(|| Some(vec![level("hw", false)?]))?;

        let mut cores = Vec::new();
        for Level { physical, logical, per_cluster, little } in levels {
            let first = cores.len();
            cores.extend((0..logical).map(|index| {
                let cluster = per_cluster.map(|size| (first + index / size) as u64);
                Core {
                    id: first + index,
                    physical: first + index * physical / logical,
                    little,
                    matrix_unit: cluster.map_or(MatrixUnit::Unknown, MatrixUnit::Shared),
                    ..Core::default()
                }
            }));
        }
        Some(Self { quota: cores.len(), cores, can_pin: false })
    }
}
