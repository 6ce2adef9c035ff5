plugins { id("com.android.application") version "8.13.0" }

// `cargo xtask android` writes this folder.
val siskin = file("../../../target/android")

android {
    namespace = "siskin.sample"
    compileSdk = 36

    defaultConfig {
        minSdk = 24
        targetSdk = 36
        versionCode = 1
    }

    // The report comes from llm-cli. An app may start only what the installer has unpacked, and
    // that unpacks only files that are named as libraries.
    sourceSets.getByName("main").jniLibs.srcDir(siskin.resolve("jniLibs"))
    packaging.jniLibs.useLegacyPackaging = true
}

dependencies { implementation(files(siskin.resolve("siskin.aar"))) }
