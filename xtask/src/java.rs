//! Compiles, lints and tests the Java interface.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use crate::{
    build, setup,
    shell::{Checked, command, empty_folder, root, work_folder},
};

/// Writes the archive of classes that the AAR holds.
pub fn build_library(archive: &Path) -> Result<()> {
    setup::jdk()?;
    let classes = empty_folder(work_folder("java-classes")?)?;
    // Android's classes are read from their stand-ins, but not compiled.
    javac(&classes)
        .args(["-Xdoclint:all,-missing", "-implicit:none", "-parameters", "-sourcepath"])
        .arg(folder("platform"))
        .args(sources(&folder("main"))?)
        .run()?;
    zip(&classes, archive)
}

/// Packs all that a folder holds.
pub fn zip(contents: &Path, archive: &Path) -> Result<()> {
    let mut jar = command(["jar", "--create", "--no-manifest", "--file"]);
    jar.arg(archive).arg("-C").arg(contents).arg(".").run()
}

pub fn test() -> Result<()> {
    setup::jdk()?;
    lint(&folder(""))?;
    run_tests(&folder("test"), "java")
}

/// Runs a release's tests on today's classes and library.
pub fn test_release(release: &Path) -> Result<()> {
    run_tests(&release.join("bindings/android/java/test"), "java-release")
}

fn run_tests(tests: &Path, task: &str) -> Result<()> {
    let work = empty_folder(work_folder(task)?)?;
    let (library, junit) = (work.join("classes.jar"), Path::new(setup::junit()?));
    build_library(&library)?;

    let class_path = env::join_paths([&*library, junit, &work])?;
    let tests = sources(tests)?;
    let mut compile = javac(&work);
    compile.arg("-classpath").arg(&class_path).args(sources(&folder("platform"))?);
    compile.args(&tests).run()?;

    let built = build::bindings_for_tests(None)?;
    let names = tests.iter().filter_map(|path| path.file_stem().and_then(OsStr::to_str));
    let output = command(["java", "-Xcheck:jni", "--add-opens=java.base/java.io=ALL-UNNAMED"])
        // A fixed heap and no compiler keep the JVM's own memory out of the measurements.
        .args(["-Xint", "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"])
        .arg(format!("-Djava.library.path={}", built.display()))
        .arg(format!("-Dmodel={}", build::tiny_model(&built, &work)?.display()))
        .env("LC_ALL", "C.UTF-8")
        .envs(setup::vulkan::test_device()?)
        .arg("-classpath")
        .arg(class_path)
        .arg("org.junit.runner.JUnitCore")
        .args(names.filter(|name| name.ends_with("Test")).map(|name| format!("siskin.llm.{name}")))
        .output()?;

    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    print!("{printed}");
    ensure!(output.status.success(), "the Java tests failed ({})", output.status);
    ensure!(!printed.to_lowercase().contains("warning"), "the JVM found a misuse of JNI");
    Ok(())
}

/// Checks Google's style, whose faults Checkstyle only warns of.
pub fn lint(sources: &Path) -> Result<()> {
    let mut checkstyle = command([setup::program("checkstyle")?, "-c", "/google_checks.xml"]);
    let report = checkstyle.arg(sources).read()?;
    ensure!(!report.contains("[WARN]"), "Checkstyle objects:\n{report}");
    Ok(())
}

/// The compiler with all its lints, which writes to the folder `classes`.
pub fn javac(classes: &Path) -> Command {
    let mut javac = command(["javac", "--release", "8", "-encoding", "UTF-8", "-d"]);
    // Newer compilers warn that release 8 is old. It is what every Android build tool takes.
    javac.arg(classes).args(["-Xlint:all,-options", "-Werror"]);
    javac
}

fn folder(name: &str) -> PathBuf {
    root().join("bindings/android/java").join(name)
}

/// The Java files in a folder, at any depth.
pub fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(sources(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "java") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}
