//! What each command does with a GPU that works.

use siskin_tests::device::{device, has_gpu};

use crate::program::Setup;

#[test]
fn run_and_bench_say_where_the_model_ran() {
    if !has_gpu() {
        return;
    }
    let (setup, name) = (Setup::new(), device().to_string());
    let run = |flags| {
        let ending =
            setup.call(&format!("{flags} -m tiny.gguf -p Once -n 4 --temp 0 -o json"), &[]);
        assert!(!ending.stderr().contains("warning"), "{}", ending.stderr());
        ending.json()
    };
    let expected = run("--device cpu run");
    for (flags, device, layers) in
        [("run", &*name, 2), ("run -ngl 1", &name, 1), ("run -ngl 0", "cpu", 0)]
    {
        let report = run(flags);
        assert_eq!(report["text"], expected["text"], "{flags}");
        assert!(report["device"] == device && report["n_gpu_layers"] == layers, "{report}");
    }

    let bench = "bench -m tiny.gguf -p 4 -n 0 -r 1";
    let row = setup.call(bench, &["-o", "json"]).json()[0].take();
    assert!(row["device"] == name && row["n_gpu_layers"] == 2, "{row}");
    let gpu = row["gpu"]["name"].as_str().unwrap();
    assert!(setup.call(bench, &[]).stdout().contains(gpu));
    assert!(setup.call("--list-devices", &[]).stdout().contains(gpu));
}

#[test]
fn doctor_tests_and_measures_the_gpu() {
    if !has_gpu() {
        return;
    }
    let report = Setup::new().call("doctor --json --peak -t 1", &[]).json();
    let gpu = &report["gpus"][0];
    assert!(gpu["device"] == device().to_string() && gpu["ok"] == true, "{gpu}");
    assert!(gpu["isolated"] == true && gpu["peak"]["read_gb_s"].as_f64() > Some(0.0), "{gpu}");
}
