package siskin.llm;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.io.IOException;
import java.util.Objects;

/** What a file may be loaded as. Each way of opening one returns the address of a native object. */
enum ModelKind {
  // Rust knows these by their order.
  GENERATOR,
  EMBEDDER,
  RERANKER;

  long open(File file, LoadOptions options) {
    Objects.requireNonNull(options);
    return Native.openPath(ordinal(), Native.bytes(file.getPath()), options);
  }

  long open(ParcelFileDescriptor file, LoadOptions options) {
    return open(new AssetFileDescriptor(file, 0, AssetFileDescriptor.UNKNOWN_LENGTH), options);
  }

  long open(AssetFileDescriptor part, LoadOptions options) {
    Objects.requireNonNull(options);
    int descriptor = part.getParcelFileDescriptor().getFd();
    return Native.openDescriptor(
        ordinal(), part, descriptor, part.getStartOffset(), part.getDeclaredLength(), options);
  }

  long open(AssetManager assets, String name, LoadOptions options) {
    try (AssetFileDescriptor asset = assets.openFd(name)) {
      return open(asset, options);
    } catch (IOException cause) {
      String advice = ": it must be in the APK, uncompressed (add its extension to noCompress)";
      throw new SiskinException(SiskinException.Kind.IO, "cannot open " + name + advice, cause);
    }
  }
}
