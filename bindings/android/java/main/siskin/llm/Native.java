package siskin.llm;

import java.nio.charset.StandardCharsets;
import java.util.concurrent.CancellationException;

/** The methods that Rust implements. A prompt is the bytes of a text, or a Chat.Snapshot. */
final class Native {
  static {
    System.loadLibrary("siskin_jni");
  }

  private Native() {}

  static native long open(byte[] path, LoadOptions options);

  /** The owner is passed so that its finaliser cannot close the descriptor during the call. */
  static native long openDescriptor(
      Object owner, int descriptor, long offset, long length, LoadOptions options);

  static native int contextSize(long model);

  static native byte[] kernels(long model);

  static native byte[] device(long model);

  static native int gpuLayers(long model);

  static native long releaseMemory(long model);

  static native Gpu[] gpus(LoadOptions options);

  static native int countTokens(long model, Object prompt);

  static native byte[][] fit(long model, Chat.Snapshot chat, int room);

  static native void freeModel(long model);

  static native long newSession(long model);

  static native void start(long session, Object prompt, GenerateOptions options);

  static native Piece next(long session);

  static native void cancel(long session);

  static native void freeSession(long session);

  /** Makes the exception that Rust throws. */
  static RuntimeException failure(String kind, byte[] message) {
    if (kind.equals("CANCELLED")) {
      return new CancellationException(text(message));
    }
    return new SiskinException(SiskinException.Kind.valueOf(kind), text(message), null);
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  static int atLeast(int least, int value, String name) {
    if (value < least) {
      throw new IllegalArgumentException(name + " must be at least " + least + ", not " + value);
    }
    return value;
  }
}
