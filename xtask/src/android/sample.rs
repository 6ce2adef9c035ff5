//! Compiles the sample app without Gradle, and tests it on this machine's JVM.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::abi::API_LEVEL;
use crate::{
    build, java, setup,
    shell::{Checked, command, empty_folder, root, work_folder},
};

// These two are as in `build.gradle.kts`.
pub const PACKAGE: &str = "siskin.sample";
const TARGET_API_LEVEL: u32 = 36;

/// The parts of an APK that are the same for every ABI.
pub struct Compiled {
    /// An APK of the manifest and the resources alone.
    pub resources: PathBuf,
    /// The app's classes and the library's, as they go into `dex`.
    pub classes: PathBuf,
    pub dex: PathBuf,
}

pub fn test() -> Result<()> {
    setup::jdk()?;
    java::lint(&folder("src"))?;
    java::lint(&folder("test"))?;
    let work = empty_folder(work_folder("sample-test")?)?;
    let library = work.join("library.jar");
    java::build_library(&library)?;
    let app = compile(&library, &work)?;

    let (junit, platform) = (PathBuf::from(setup::junit()?), setup::android::platform()?);
    // The platform has stubs of JUnit's classes, so it comes last.
    let class_path = env::join_paths([&app.classes, &junit, &work, &platform])?;
    let tests = java::sources(&folder("test"))?;
    // It would warn that the desugared classes name their parameters, which Java 7's did not.
    java::javac(&work)
        .args(["-Xlint:-classfile", "-classpath"])
        .arg(&class_path)
        .args(tests)
        .run()?;

    let built = build::bindings_for_tests(None)?;
    command(["java", "-classpath"])
        .arg(class_path)
        .arg(format!("-Djava.library.path={}", built.display()))
        .arg(format!("-Dmodel={}", build::tiny_model(&built, &work)?.display()))
        .arg(format!("-Dcli={}", build::host_cli()?.display()))
        .args(["org.junit.runner.JUnitCore", &format!("{PACKAGE}.ConversationTest")])
        .run()
}

/// Compiles the app in `work`, against the AAR's archive of classes.
pub fn compile(library: &Path, work: &Path) -> Result<Compiled> {
    let platform = setup::android::platform()?;
    let generated = empty_folder(work.join("generated"))?;
    let resources = link_resources(&platform, &generated, work)?;

    let own = empty_folder(work.join("classes"))?;
    let mut javac = java::javac(&own);
    javac.arg("-classpath").arg(env::join_paths([library, &platform])?);
    javac.args(java::sources(&folder("src"))?).args(java::sources(&generated)?).run()?;

    let (classes, dex) = (work.join("app.jar"), work.join("classes.dex"));
    desugar(&[&own, library], &platform, &classes)?;
    let mut dx = setup::android::dx()?;
    dx.args(["--dex", &format!("--min-sdk-version={API_LEVEL}")]);
    dx.arg(format!("--output={}", dex.display())).arg(&classes).run()?;
    // It opens the file as ART does, which verifies its structure.
    command([setup::program("dexdump")?]).arg(&dex).read()?;
    Ok(Compiled { resources, classes, dex })
}

/// Returns an APK with no code, and writes `R.java` under `generated`.
fn link_resources(platform: &Path, generated: &Path, work: &Path) -> Result<PathBuf> {
    // Gradle adds the package, and warns of a manifest that has one.
    let manifest = fs::read_to_string(folder("src/main/AndroidManifest.xml"))?;
    let manifest = manifest.replace("<manifest ", &format!("<manifest package=\"{PACKAGE}\" "));
    fs::write(work.join("AndroidManifest.xml"), manifest)?;

    let aapt2 = setup::locate("aapt2", &["aapt"])?;
    let mut compile = command([&aapt2]);
    compile.args(["compile", "-o", "compiled.zip", "--dir"]).arg(folder("src/main/res"));
    compile.current_dir(work).run()?;
    command([&aapt2])
        .args(["link", "compiled.zip", "--manifest", "AndroidManifest.xml", "-o", "resources.apk"])
        .args(["--min-sdk-version", &API_LEVEL.to_string(), "--version-code", "1"])
        .args(["--target-sdk-version", &TARGET_API_LEVEL.to_string()])
        .args(["-I".as_ref(), platform, "--java".as_ref(), generated])
        .current_dir(work)
        .run()?;
    Ok(work.join("resources.apk"))
}

/// Turns lambdas into classes, as ART needs. Android's own D8 would, but Debian has only dx.
///
/// ProGuard also fails on any class or method that the platform lacks, and so on most that are
/// newer than the oldest Android which Siskin supports.
fn desugar(inputs: &[&Path], platform: &Path, output: &Path) -> Result<()> {
    let quoted = |path: &Path| format!("'{}'", path.display());
    let mut proguard = command([setup::locate("proguard", &["proguard-cli"])?]);
    for input in inputs {
        proguard.args(["-injars", &quoted(input)]);
    }
    proguard.args(["-libraryjars", &quoted(platform), "-outjars", &quoted(output)]);
    proguard.args(["-target", "7", "-dontshrink", "-dontoptimize", "-dontobfuscate", "-dontnote"]);
    // The platform is of API 23. The first two have what came with 24, and only lambdas use the last.
    proguard.args(["-dontwarn", "java.util.function.*,java.lang.Math,java.lang.invoke.*"]).run()
}

fn folder(name: &str) -> PathBuf {
    root().join("bindings/android/sample").join(name)
}
