//! From the name of a model to its file.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::files::{Cache, FileOptions, FileType};

/// The file that `llm-cli -m` takes `model` to mean.
///
/// A name such as `hf:user/repo` is downloaded, and a folder of safetensors is converted to Q8_0,
/// unless the [cache](Cache::from_env) has it already. Any other path is given back as it is.
/// Downloading needs the feature `hub`.
pub fn locate(model: impl AsRef<Path>, options: &FileOptions) -> Result<PathBuf> {
    let model = model.as_ref();
    // `pull` says what to write in place of a web address.
    let is_remote = |name: &&str| name.starts_with("hf:") || is_on_hub(name) && !model.exists();
    match model.to_str().filter(is_remote) {
        #[cfg(feature = "hub")]
        Some(name) => crate::hub::Hub::from_env()?.pull(name, options),
        #[cfg(not(feature = "hub"))]
        Some(name) => {
            let cause = "this build has no `hub` feature; download the model and give its path";
            Err(crate::Error::invalid_input(cause).about(name))
        }
        None if model.is_dir() => Cache::from_env()?.resolve_folder(model, FileType::Q8_0, options),
        None => Ok(model.into()),
    }
}

fn is_on_hub(address: &str) -> bool {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    ["hf.co/", "huggingface.co/"]
        .iter()
        .any(|host| rest.trim_start_matches("www.").starts_with(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hubs_addresses_are_remote() {
        for address in ["hf.co/a/b", "https://huggingface.co/a/b", "http://www.huggingface.co/a/b"]
        {
            assert!(is_on_hub(address), "{address}");
        }
        for path in ["model.gguf", "models/hf.co/a.gguf", "https://example.com/hf.co/a"] {
            assert_eq!(locate(path, &FileOptions::new()).unwrap(), Path::new(path));
        }
    }
}
