//! Packs the sample app with an AAR, signs it, and checks the result.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::{pages::PAGE_BYTES, sample};
use crate::{
    setup,
    shell::{Checked, cache_folder, command, empty_folder, work_folder},
};

/// That of Android Studio's key for debugging. It guards nothing.
const PASSWORD: &str = "android";

/// Writes `apk`. `libraries` has a folder for each ABI, of the app's own native files.
pub fn build(aar: &Path, libraries: &Path, apk: &Path) -> Result<()> {
    let work = empty_folder(work_folder("sample-apk")?)?;
    let unpacked = empty_folder(work.join("aar"))?;
    command(["jar", "--extract", "--file"]).arg(aar).current_dir(&unpacked).run()?;
    let app = sample::compile(&unpacked.join("classes.jar"), &work)?;

    let contents = empty_folder(work.join("contents"))?;
    let mut files = vec![PathBuf::from("classes.dex")];
    fs::copy(&app.dex, contents.join(&files[0]))?;
    for source in [&unpacked.join("jni"), libraries] {
        for abi in fs::read_dir(source)? {
            let abi = abi?;
            let folder = Path::new("lib").join(abi.file_name());
            fs::create_dir_all(contents.join(&folder))?;
            for file in fs::read_dir(abi.path())? {
                let file = file?;
                fs::copy(file.path(), contents.join(&folder).join(file.file_name()))?;
                files.push(folder.join(file.file_name()));
            }
        }
    }
    let mut jar = command(["jar", "--update", "--no-compress", "--no-manifest", "--file"]);
    jar.arg(&app.resources).args(&files).current_dir(&contents).run()?;

    // Debian's zipalign has no `-P 16` for libraries alone, so all that is uncompressed is aligned.
    let (zipalign, page) = (setup::program("zipalign")?, PAGE_BYTES.to_string());
    command([zipalign, &page]).arg(&app.resources).arg(apk).run()?;
    let apksigner = setup::program("apksigner")?;
    let mut sign = command([apksigner, "sign", "--ks-pass", &format!("pass:{PASSWORD}")]);
    // API 24 needs only the second scheme. The first would add files, which are not aligned.
    sign.args(["--v1-signing-enabled=false", "--v4-signing-enabled=false", "--ks"]);
    sign.arg(keystore()?).arg(apk).run()?;

    command([apksigner, "verify", "-Werr"]).arg(apk).run()?;
    command([zipalign, "-c", &page]).arg(apk).run()?;
    check_badging(apk, &unpacked.join("jni"))
}

/// Checks that Android's own parser finds an app to launch, for each ABI that has a folder.
fn check_badging(apk: &Path, abis: &Path) -> Result<()> {
    let badging = command([setup::program("aapt")?, "dump", "badging"]).arg(apk).read()?;
    let mut wanted = vec![format!("launchable-activity: name='{}.", sample::PACKAGE)];
    for abi in fs::read_dir(abis)? {
        wanted.push(format!("'{}'", abi?.file_name().display()));
    }
    for words in wanted {
        ensure!(badging.contains(&words), "{} lacks {words}:\n{badging}", apk.display());
    }
    Ok(())
}

/// The key is kept, since Android updates an app only with one that has the same.
fn keystore() -> Result<PathBuf> {
    let file = cache_folder()?.join("sample.keystore");
    if !file.exists() {
        command(["keytool", "-genkeypair", "-keyalg", "RSA", "-validity", "10000"])
            .args(["-dname", "CN=Siskin sample", "-storepass", PASSWORD, "-keystore"])
            .arg(&file)
            .run()?;
    }
    Ok(file)
}
