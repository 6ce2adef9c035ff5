//! Placement on the topologies of real devices. In a list of figures, 0 is an offline core.

use siskin_kernels::os::LogicalProcessor;

use super::*;

const CAPACITY: &str = "cpu_capacity";
const CLOCK: &str = "cpufreq/cpuinfo_max_freq";

const PIXEL_4: &[u64] = &[261, 261, 261, 261, 871, 871, 871, 1024];

/// A device, its cores' figures, and the mask of its fast cores.
type Recording = (&'static str, &'static [u64], &'static str);

/// `cpu_capacity`, as owners quoted it on the Linux kernel's mailing lists.
const CAPACITIES: &[Recording] = &[
    ("Pixel 4", PIXEL_4, "f0"),
    ("Lenovo Yoga C630", &[377, 377, 377, 377, 1024, 1024, 1024, 1024], "f0"),
    ("Pinebook Pro", &[381, 381, 381, 381, 1024, 1024], "30"),
    ("Mac mini M1", &[459, 459, 459, 459, 1024, 1024, 1024, 1024], "f0"),
    ("Samsung Chromebook 2", &[1024, 1024, 1024, 1024, 389, 389, 389, 389], "0f"),
    ("Arm Juno", &[446, 1024, 1024, 446, 446, 446], "06"),
];

/// `cpuinfo_max_freq`, from the device dumps in `test/mock` of github.com/pytorch/cpuinfo.
#[rustfmt::skip]
const CLOCKS: &[Recording] = &[
    ("Pixel 8", &[1704000, 1704000, 1704000, 1704000, 2367000, 2367000, 2367000, 2367000, 2914000], "1f0"),
    ("Huawei Mate 20", &[1805000, 1805000, 1805000, 1805000, 1901000, 1901000, 2600000, 2600000], "f0"),
    ("Galaxy A8 2018", &[1586000, 1586000, 1586000, 1586000, 1586000, 1586000, 2184000, 2184000], "c0"),
    ("Galaxy A8 2016", &[1459200, 1459200, 1459200, 0, 1113600, 1113600, 1113600, 1113600], "07"),
    ("Pixel", &[1593600, 1593600, 2150400, 2150400], "c"),
    ("Pixel C", &[1912500; 4], "f"),
    // A limit: half of these cores are little, but their clocks do not show it.
    ("Oppo R15", &[1989000; 8], "ff"),
];

fn mask(text: &str) -> CpuMask {
    text.parse().unwrap()
}

/// A machine with these files, on which the process may use the online cores of `allowed`.
fn machine(files: &[(&str, &[u64])], allowed: &str) -> Topology {
    let online = |&core: &usize| files[0].1.get(core).is_some_and(|&figure| figure != 0);
    let allowed: CpuMask = mask(allowed).iter().filter(online).collect();
    Topology::from_sysfs(&allowed, allowed.iter().count(), |core, name| {
        let (_, figures) = files.iter().find(|(file, _)| *file == name)?;
        Some(format!("{}\n", figures.get(core)?))
    })
}

/// The number of threads, and the cores that they are kept on.
fn place(topology: &Topology, threads: Option<usize>, asked: Option<&str>) -> (usize, CpuMask) {
    let placement = Placement::on(topology, threads, asked.map(mask).as_ref()).unwrap();
    let everywhere = || topology.cores.iter().map(Core::id).collect();
    (placement.threads, placement.cores.unwrap_or_else(everywhere))
}

#[test]
fn real_devices_get_a_thread_on_each_fast_core() {
    for (file, recordings) in [(CAPACITY, CAPACITIES), (CLOCK, CLOCKS)] {
        for &(device, figures, fast) in recordings {
            let placed = place(&machine(&[(file, figures)], "fff"), None, None);
            assert_eq!(placed, (mask(fast).iter().count(), mask(fast)), "{device}");
        }
    }
}

#[test]
fn little_cores_get_threads_only_by_default_and_within_the_quota() {
    let little = |quota, threads, asked: Option<&str>| {
        let topology = Topology { quota, ..machine(&[(CAPACITY, PIXEL_4)], "ff") };
        let placement = Placement::on(&topology, threads, asked.map(mask).as_ref()).unwrap();
        placement.little.map(|little| (little.threads, little.cores.unwrap()))
    };
    assert_eq!(little(8, None, None), Some((4, mask("0f"))));
    assert_eq!(little(5, None, None), Some((1, mask("0f"))));
    for none in [little(4, None, None), little(8, Some(4), None), little(8, None, Some("f0"))] {
        assert_eq!(none, None);
    }
}

#[test]
fn made_up_chips_get_a_thread_on_each_fast_core() {
    let check = |files: &[(&str, &[u64])], fast| {
        assert_eq!(place(&machine(files, "f"), None, None).1, mask(fast), "{files:?}");
    };
    // Two big clusters, and no little one.
    check(&[(CAPACITY, &[765, 765, 1024, 1024])], "f");
    check(&[(CLOCK, &[3500000, 3500000, 4300000, 4300000])], "f");
    // A middle cluster with under half the capacity, and two little clusters.
    check(&[(CAPACITY, &[160, 160, 498, 1024])], "c");
    check(&[(CAPACITY, &[300, 420, 1024, 1024])], "c");
    // Capacities outrank clocks, unless they are all the same.
    check(
        &[(CAPACITY, &[400, 400, 1024, 1024]), (CLOCK, &[2000000, 2000000, 1800000, 1800000])],
        "c",
    );
    check(&[(CAPACITY, &[1024; 4]), (CLOCK, &[1400000, 1400000, 1800000, 1800000])], "c");
    // The last core's file cannot be read.
    check(&[("online", &[1; 4]), (CAPACITY, &[400, 400, 1024])], "c");
}

#[test]
fn unreadable_files_leave_every_core_in_use() {
    for contents in [None, Some(""), Some("<unknown>\n"), Some("0\n"), Some("-1\n")] {
        let topology = Topology::from_sysfs(&mask("3d"), 8, |_, file| {
            contents.filter(|_| !file.starts_with("topology")).map(String::from)
        });
        assert_eq!(place(&topology, None, None), (5, mask("3d")));
    }
}

#[test]
fn the_affinity_mask_and_the_quota_are_respected() {
    let files = [(CAPACITY, PIXEL_4)];
    assert_eq!(place(&machine(&files, "3f"), None, None), (2, mask("30")));
    assert_eq!(place(&machine(&files, "0f"), None, None), (4, mask("0f")));
    assert_eq!(place(&machine(&files, "3f"), None, Some("f8")), (3, mask("38")));

    let contained = Topology { quota: 2, ..machine(&files, "ff") };
    assert_eq!(place(&contained, None, None), (2, mask("f0")));
    assert_eq!(place(&contained, None, Some("ff")), (2, mask("ff")));
    assert_eq!(place(&contained, Some(3), None), (3, mask("f0")));
}

#[test]
fn threads_spill_onto_little_cores_only_when_they_outnumber_the_fast_ones() {
    let phone = machine(&[(CAPACITY, PIXEL_4)], "ff");
    assert_eq!(place(&phone, Some(4), None), (4, mask("f0")));
    assert_eq!(place(&phone, Some(5), None), (5, mask("ff")));
    assert_eq!(place(&phone, Some(5), Some("03")), (5, mask("03")));
}

#[test]
fn hardware_threads_of_one_core_count_once() {
    for siblings in [["0-1", "0-1", "2-3", "2-3"], ["0,2", "1,3", "0,2", "1,3"]] {
        let topology = Topology::from_sysfs(&mask("f"), 4, |core, file| {
            (file == "topology/thread_siblings_list").then(|| format!("{}\n", siblings[core]))
        });
        assert_eq!(place(&topology, None, None), (2, mask("f")));
    }
}

#[test]
fn impossible_requests_are_refused() {
    let refusal = |topology: &Topology, threads, asked: Option<&str>| {
        Placement::on(topology, threads, asked.map(mask).as_ref()).unwrap_err().kind()
    };
    let phone = machine(&[(CAPACITY, PIXEL_4)], "0f");
    assert_eq!(refusal(&phone, Some(0), None), ErrorKind::InvalidInput);
    assert_eq!(refusal(&phone, Some(100_000), None), ErrorKind::InvalidInput);
    assert_eq!(refusal(&phone, None, Some("f0")), ErrorKind::InvalidInput);
    assert_eq!(refusal(&Topology::uniform(8), None, Some("1")), ErrorKind::Unsupported);
}

/// A phone whose `active` cores are running. Those of `offline` have lost their files.
fn android(file: &str, figures: &[u64], active: &str, offline: &str, allowed: &str) -> Topology {
    let (active, offline) = (mask(active), mask(offline));
    let read = |core: usize, name: &str| match name {
        "online" => Some(format!("{}\n", u8::from(!offline.contains(core)))),
        _ if offline.contains(core) => None,
        "cpufreq/related_cpus" => {
            let cluster = (0..figures.len()).filter(|&other| figures[other] == figures[core]);
            Some(cluster.map(|other| other.to_string()).collect::<Vec<_>>().join(" "))
        }
        _ => (name == file).then(|| figures[core].to_string()),
    };
    Topology::from_android(&active, Some(mask(allowed)), active.iter().count(), read)
}

#[test]
fn android_gets_its_fast_cores_whichever_are_parked_at_the_start() {
    for active in 1..=0xff {
        let phone = android(CAPACITY, PIXEL_4, &format!("{active:x}"), "0", "ff");
        assert_eq!(place(&phone, None, None), (4, mask("f0")), "{active:x}");
        assert_eq!(place(&phone, None, Some("c0")), (2, mask("c0")), "{active:x}");
    }
}

#[test]
fn android_gets_its_fast_cores_whichever_are_offline_at_the_start() {
    // The first core never goes offline.
    for offline in (0..=0xff).step_by(2) {
        let [active, offline] = [0xff ^ offline, offline].map(|bits| format!("{bits:x}"));
        let phone = android(CAPACITY, PIXEL_4, &active, &offline, "ff");
        assert_eq!(place(&phone, None, None), (4, mask("f0")), "{offline}");
    }
    // Clocks cannot show that the only cluster online is little, but no fast core is missed.
    let (_, mate_20, _) = CLOCKS[1];
    assert_eq!(place(&android(CLOCK, mate_20, "51", "ae", "ff"), None, None), (4, mask("f0")));
    assert_eq!(place(&android(CLOCK, mate_20, "0f", "f0", "ff"), None, None), (8, mask("ff")));
}

#[test]
fn android_keeps_to_a_threads_own_mask_and_to_a_quota() {
    assert_eq!(place(&android(CAPACITY, PIXEL_4, "03", "0", "0f"), None, None), (4, mask("0f")));
    assert_eq!(place(&android(CAPACITY, PIXEL_4, "4c", "0", "cc"), None, None), (2, mask("c0")));
    let contained = Topology::from_android(&mask("3f"), Some(mask("ff")), 2, |_, _| None);
    assert_eq!(place(&contained, None, None), (2, mask("ff")));
}

/// A performance level's name, physical and logical cores, and cores for each L2 cache.
type Level = (Option<&'static str>, u32, u32, Option<u32>);

/// The threads and SME units of a Mac. `totals` are its physical and logical cores.
fn mac(levels: &[Level], totals: [u32; 2]) -> (usize, usize) {
    let level = |name: &str| {
        let (index, key) = name.strip_prefix("hw.perflevel")?.split_once('.')?;
        Some((levels[index.parse::<usize>().unwrap()], key.to_owned()))
    };
    let number = |name: &str| match name {
        "hw.nperflevels" => (!levels.is_empty()).then_some(levels.len() as u32),
        "hw.physicalcpu_max" => Some(totals[0]),
        "hw.logicalcpu_max" => Some(totals[1]),
        _ => level(name).and_then(|((_, physical, logical, per_l2), key)| match &*key {
            "physicalcpu_max" => Some(physical),
            "logicalcpu_max" => Some(logical),
            "cpusperl2" => per_l2,
            _ => None,
        }),
    };
    let text = |name: &str| Some(level(name).filter(|(_, key)| key == "name")?.0.0?.to_owned());
    let topology = Topology::from_sysctl(number, text).unwrap();
    assert_eq!(topology.cores.len(), totals[1] as usize);
    let placement = Placement::on(&topology, None, None).unwrap();
    (placement.threads, placement.matrix_units)
}

#[test]
fn a_mac_gets_a_thread_on_all_but_its_efficiency_cores() {
    // As owners published them. Where they left out `cpusperl2`, so does this.
    let level = |name, cores, per_l2| (Some(name), cores, cores, per_l2);
    let m4_pro = [level("Performance", 10, Some(5)), level("Efficiency", 4, None)];
    assert_eq!(mac(&m4_pro, [14, 14]), (10, 2));
    let m5 = [level("Super", 4, None), level("Efficiency", 6, None)];
    assert_eq!(mac(&m5, [10, 10]), (4, 1));
    let m5_pro = [level("Super", 5, None), level("Performance", 10, None)];
    assert_eq!(mac(&m5_pro, [15, 15]), (15, 1));
    let m5_max = [level("Super", 6, Some(6)), level("Performance", 12, Some(6))];
    assert_eq!(mac(&m5_max, [18, 18]), (18, 3));
    let three =
        [level("Super", 2, None), level("Performance", 4, None), level("Efficiency", 6, None)];
    assert_eq!(mac(&three, [12, 12]), (6, 1));
    assert_eq!(mac(&[level("Standard", 3, None)], [3, 3]), (3, 1));
}

#[test]
fn made_up_macs_count_physical_cores_and_need_no_names() {
    assert_eq!(mac(&[(Some("Standard"), 8, 16, Some(2))], [8, 16]).0, 8);
    assert_eq!(mac(&[], [6, 12]).0, 6);
    assert_eq!(mac(&[(None, 8, 8, Some(4)), (None, 2, 2, Some(2))], [10, 10]), (8, 2));
    assert!(Topology::from_sysctl(|_| None, |_| None).is_none());
}

/// The threads on a Windows machine, whose groups have these numbers of cores with two hardware
/// threads and with one. They are made up from the documentation of `SYSTEM_CPU_SET_INFORMATION`.
fn windows(groups: &[(u8, u8)], mask: Option<u64>) -> Option<usize> {
    let mut all = Vec::new();
    for (group, &(double, single)) in (0..).zip(groups) {
        all.extend((0..2 * double + single).map(|index| {
            let core = if index < 2 * double { index & !1 } else { index };
            LogicalProcessor { group, index, core }
        }));
    }
    let topology = Topology::from_cpu_sets(&all, mask, all.len().min(64))?;
    Some(place(&topology, None, None).0)
}

#[test]
fn windows_gets_a_thread_on_each_physical_core_that_it_may_use() {
    assert_eq!(windows(&[(8, 0)], Some(0xffff)), Some(8));
    assert_eq!(windows(&[(6, 8)], None), Some(14));
    assert_eq!(windows(&[(0, 12)], Some(0xfff)), Some(12));
    assert_eq!(windows(&[(8, 0)], Some(0x0f)), Some(2));
    assert_eq!(windows(&[(8, 0)], Some(0x55)), Some(4));
    assert_eq!(windows(&[(24, 0), (24, 0)], Some(0)), Some(48));
    assert_eq!(windows(&[], None), None);
}

#[test]
fn sme_units_are_counted_among_the_chosen_cores() {
    // These registers are made up from the fields of `SMIDR_EL1`.
    let units = |registers: &[u64], threads, asked: &str| {
        let topology = Topology::from_sysfs(&mask("f"), 4, |core, file| {
            let register = registers.get(core).filter(|_| file.ends_with("smidr_el1"))?;
            Some(format!("{:#018x}\n", 0x4100_0000 | register))
        });
        Placement::on(&topology, threads, Some(&mask(asked))).unwrap().matrix_units()
    };
    assert_eq!(units(&[], None, "f"), 1);
    assert_eq!(units(&[0x6000; 4], None, "f"), 1);
    assert_eq!(units(&[0x4000; 4], None, "f"), 4);
    assert_eq!(units(&[0; 4], Some(3), "f"), 3);
    assert_eq!(units(&[1, 1, 2, 2], None, "f"), 2);
    assert_eq!(units(&[1, 1, 2, 2], None, "c"), 1);
    assert_eq!(units(&[0x6001, 0x6001, 0x1_0000_6001, 0x1_0000_6001], None, "f"), 2);
}
