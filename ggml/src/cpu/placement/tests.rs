//! Placement on the topologies of real devices. In a list of figures, 0 is an offline core.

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
    assert_eq!(
        refusal(&Topology::from_counts(8, None, None), None, Some("1")),
        ErrorKind::Unsupported
    );
}

#[test]
fn an_m4_pro_has_ten_fast_cores_and_two_sme_units() {
    // `hw.ncpu`, `hw.perflevel0.logicalcpu` and `hw.perflevel0.cpusperl2`, as owners published them.
    let placement = Placement::on(&Topology::from_counts(14, Some(10), Some(5)), None, None);
    assert_eq!(placement.unwrap(), Placement { threads: 10, cores: None, matrix_units: 2 });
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

#[test]
#[cfg(any(target_os = "linux", target_os = "android"))]
fn a_pinned_caller_gets_its_cores_back() {
    let before = affinity::get().unwrap();
    let last: CpuMask = before.iter().last().into_iter().collect();
    let placement = Placement::new(None, Some(&last)).unwrap();

    let pinned = placement.pin_caller();
    assert_eq!(affinity::get(), Some(last));
    assert_eq!(Placement::new(None, None).unwrap().threads(), 1);
    drop(pinned);
    assert_eq!(affinity::get(), Some(before));
}
