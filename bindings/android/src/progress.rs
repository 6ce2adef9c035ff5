//! Telling a `LoadOptions.Listener` how long work goes.

use jni::JNIEnv;
use jni::objects::JObject;
use siskin_llm::Cancel;
use siskin_llm::files::Progress;

use crate::boundary::Result;

/// The listener raises `cancel` by returning false, or by throwing.
pub fn observer(
    env: &JNIEnv,
    listener: &JObject,
    cancel: &Cancel,
) -> Result<impl Fn(&Progress<'_>) + Send + Sync + use<>> {
    let (vm, listener, cancel) =
        (env.get_java_vm()?, env.new_global_ref(listener)?, cancel.clone());
    Ok(move |progress: &Progress<'_>| {
        let arguments = [progress.done(), progress.total()].map(|bytes| bytes.cast_signed().into());
        let ask = || vm.get_env()?.call_method(&listener, "onProgress", "(JJ)Z", &arguments)?.z();
        // Java may not be called again while an exception is on its way.
        if !cancel.is_cancelled() && !ask().unwrap_or(false) {
            cancel.cancel();
        }
    })
}
